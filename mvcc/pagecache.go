package mvcc

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tidwall/btree"

	"github.com/txdb/txdb/storage/keyspace"
)

// PageRows is the batch size from which a forward scan leaves pages behind.
const PageRows = 64

// pageCache keeps what long forward scans have read, since a row costs many times less
// from here than from Pebble. Its pages do not overlap.
//
// Invariant: a write patches or removes the page that covers its key, at the same point as
// it reaches the keyCache.
type pageCache struct {
	used atomic.Bool // lets writes skip mu until there is a page

	mu      sync.Mutex
	byStart btree.Map[string, *page]
	// pending holds the pages that are being read from the store. A write to one of them
	// lowers its end to the written key.
	pending         []*page
	bytes, maxBytes int
	evictions       uint64
	hasUnread       bool // some page may have been loaded, and not read since
}

// findPage returns the page that covers key, or nil. pc.mu must be held.
func (pc *pageCache) findPage(key string) (found *page) {
	pc.byStart.Descend(key, func(_ string, p *page) bool {
		if key < p.end {
			found = p
		}
		return false
	})
	return found
}

// endBeforeNext lowers p's end to where the next cached page starts. pc.mu must be held.
func (pc *pageCache) endBeforeNext(p *page) {
	pc.byStart.Ascend(p.start, func(start string, _ *page) bool {
		p.end = min(p.end, start)
		return false
	})
}

// open returns a copy of the page that covers the start of span. Its end is empty if
// there is none to use.
//
// If there is no page and fill is set, open starts a pending page, and returns that as well
// as a copy. The caller must then read it and call close. It must open its iterator
// afterwards, so that each write is either seen there or reported here.
func (pc *pageCache) open(span Span, fill bool) (copied page, pending *page) {
	if !pc.used.Load() {
		if !fill {
			return page{}, nil
		}
		pc.used.Store(true)
	}
	pc.mu.Lock()
	defer pc.mu.Unlock()
	if found := pc.findPage(borrowString(span.Start)); found != nil {
		usable := pc.resolveSpill(found)
		if !usable {
			return page{}, nil
		}
		found.patchCredit = patchesPerRead
		return *found, nil
	}
	if !fill {
		return page{}, nil
	}
	pending = &page{start: string(span.Start), end: string(span.End)}
	pc.endBeforeNext(pending)
	pc.pending = append(pc.pending, pending)
	return *pending, pending
}

// resolveSpill unpacks a page that was made from a spill. It reports false if the spill
// has not committed, or if part of it was rolled back. pc.mu must be held.
func (pc *pageCache) resolveSpill(p *page) (usable bool) {
	if p.loadedBy == nil {
		return true
	}
	commit := Timestamp(p.loadedBy.commit.Load())
	if commit == 0 {
		return false
	}
	if len(p.loadedBy.Undone()) > 0 {
		pc.remove(p)
		return false
	}
	p.unpack(commit)
	return true
}

// remove needs pc.mu held.
func (pc *pageCache) remove(p *page) {
	pc.byStart.Delete(p.start)
	pc.bytes -= p.bytes
}

// add keeps a page that was not read from the store, if there is room. Otherwise the
// rewrite of a table would evict the very pages that it is about to read.
func (pc *pageCache) add(p *page) {
	pc.used.Store(true)
	pc.mu.Lock()
	defer pc.mu.Unlock()
	if pc.bytes+p.bytes <= pc.maxBytes {
		pc.keep(p)
		pc.hasUnread = true
	}
}

// unreadPageLife is how long after its commit a loaded page waits for a first read. A table
// that is scanned at all, if only to index it, mostly is so at once.
const unreadPageLife = Timestamp(5 * time.Second)

// DropUnreadPages frees the pages of loads that nobody has scanned in time.
func (vs *Versions) DropUnreadPages(now Timestamp) {
	pc := &vs.pages
	pc.mu.Lock()
	defer pc.mu.Unlock()
	if !pc.hasUnread {
		return
	}
	pc.hasUnread = false
	for _, p := range pc.byStart.Values() {
		if p.loadedBy == nil {
			continue
		}
		commit := Timestamp(p.loadedBy.commit.Load())
		if commit != 0 && commit+unreadPageLife <= now {
			pc.remove(p)
		} else {
			pc.hasUnread = true
		}
	}
}

// close ends a pending page that was read up to end, and keeps the part that is still true.
func (pc *pageCache) close(p *page, end string) {
	pc.mu.Lock()
	defer pc.mu.Unlock()
	pc.pending = slices.DeleteFunc(pc.pending, func(other *page) bool { return other == p })
	p.end = min(p.end, end)
	pc.keep(p)
}

// keep caches the part of p that no other page covers. pc.mu must be held.
func (pc *pageCache) keep(p *page) {
	pc.endBeforeNext(p)
	if p.end <= p.start || p.bytes > pc.maxBytes || pc.findPage(p.start) != nil {
		return
	}
	p.rows = p.rows[:search(p.rows, p.end)]
	pc.bytes += p.bytes
	pc.evict()
	pc.byStart.Set(p.start, p)
}

// evict brings the cache within its size. It picks pages pseudo-randomly: evicting the
// oldest would keep nothing of use of a table that is too large. pc.mu must be held.
func (pc *pageCache) evict() {
	const fibonacciMultiplier = 0x9E3779B97F4A7C15 // scatters consecutive numbers
	for pc.bytes > pc.maxBytes {
		pc.evictions++
		hash := (pc.evictions * fibonacciMultiplier) >> 32
		_, victim, _ := pc.byStart.DeleteAt(int(hash % uint64(pc.byStart.Len())))
		pc.bytes -= victim.bytes
	}
}

// written reports writes that have reached the store. commit is 0 if they are not committed.
func (pc *pageCache) written(writes []*Write, commit Timestamp) {
	if !pc.used.Load() {
		return
	}
	pc.mu.Lock()
	defer pc.mu.Unlock()
	// A range that is known to have no page. Many writes are sorted, and mostly stay in it.
	var uncached page
	for _, w := range writes {
		key := borrowString(w.Key)
		if key < uncached.start || key >= uncached.end {
			p := pc.findPage(key)
			switch {
			case p != nil && commit != 0 && p.worthPatching():
				pc.bytes += p.patch(w, commit)
			case p != nil:
				pc.remove(p)
			case len(writes) > PageRows:
				uncached.start = key
				uncached.end = "\xff"
				pc.endBeforeNext(&uncached)
			}
		}
		for _, pending := range pc.pending {
			if pending.start <= key && key < pending.end {
				pending.end = string(w.Key)
			}
		}
	}
	pc.evict()
}

// removeRelation frees the pages of a table or index.
func (pc *pageCache) removeRelation(prefix string) {
	pc.mu.Lock()
	defer pc.mu.Unlock()
	var found []*page
	pc.byStart.Ascend(prefix, func(start string, p *page) bool {
		if keyspace.RelationOf(start) != prefix {
			return false
		}
		found = append(found, p)
		return true
	})
	for _, p := range found {
		pc.remove(p)
	}
}
