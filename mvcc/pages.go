package mvcc

import (
	"bytes"
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/tidwall/btree"

	"github.com/txdb/txdb/storage/keyspace"
)

// PageRows is the batch size from which a forward scan leaves pages behind.
const PageRows = 64

// pages caches what long scans have read, since a row costs many times less
// from here than from Pebble. Pages do not overlap.
//
// Invariant: a write patches or removes the page that covers its key, at the same point as
// it reaches the cache of single keys.
type pages struct {
	used atomic.Bool

	mu              sync.Mutex
	byStart         btree.Map[string, *page]
	drafts          []*page // being read: a write lowers the end
	bytes, maxBytes int
	evictions       uint64
}

func view(key []byte) string { return unsafe.String(unsafe.SliceData(key), len(key)) }

// holding needs ps.mu held.
func (ps *pages) holding(key string) (found *page) {
	ps.byStart.Descend(key, func(_ string, p *page) bool {
		if key < p.end {
			found = p
		}
		return false
	})
	return found
}

// endBefore lowers a draft's end to where the next page starts. It needs ps.mu held.
func (ps *pages) endBefore(draft *page) {
	ps.byStart.Ascend(draft.start, func(start string, _ *page) bool {
		draft.end = min(draft.end, start)
		return false
	})
}

// open returns a copy of the page that holds the start of span, which is zero if
// there is none to use. With fill it starts a draft instead of a missing page, and
// copies that. A draft must be opened before the iterator that fills it, so that
// each write is either seen there or reported here.
func (ps *pages) open(span Span, fill bool) (p page, draft *page) {
	if !ps.used.Load() {
		if !fill {
			return p, nil
		}
		ps.used.Store(true)
	}
	ps.mu.Lock()
	defer ps.mu.Unlock()
	if found := ps.holding(view(span.Start)); found != nil {
		found = ps.settled(found)
		if found != nil {
			found.credit = writesPerRead
			p = *found
		}
		return p, nil
	} else if !fill {
		return p, nil
	}
	draft = &page{start: string(span.Start), end: string(span.End)}
	ps.endBefore(draft)
	ps.drafts = append(ps.drafts, draft)
	return *draft, draft
}

// settled returns p with its commit time, or nil if it has none that holds for
// all rows. It needs ps.mu held.
func (ps *pages) settled(p *page) *page {
	if p.loadedBy == nil {
		return p
	}
	commit := Timestamp(p.loadedBy.commit.Load())
	if commit == 0 {
		return nil
	} else if len(p.loadedBy.Undone()) > 0 {
		ps.remove(p)
		return nil
	}
	p.unpack(commit)
	return p
}

func (ps *pages) remove(p *page) {
	ps.byStart.Delete(p.start)
	ps.bytes -= p.bytes
}

// add keeps a page that was not read from Pebble.
func (ps *pages) add(p *page) {
	ps.used.Store(true)
	ps.close(p, p.end)
}

// close ends a draft that was read up to end, and keeps the part that is still true.
func (ps *pages) close(draft *page, end string) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	ps.drafts = slices.DeleteFunc(ps.drafts, func(p *page) bool { return p == draft })
	draft.end = min(draft.end, end)
	ps.endBefore(draft)
	if draft.end <= draft.start || draft.bytes > ps.maxBytes || ps.holding(draft.start) != nil {
		return
	}
	draft.rows = draft.rows[:search(draft.rows, draft.end)]
	ps.bytes += draft.bytes
	ps.evict()
	ps.byStart.Set(draft.start, draft)
}

// evict scatters its victims: evicting by age would keep nothing of a table that
// is too large. It needs ps.mu held.
func (ps *pages) evict() {
	for ps.bytes > ps.maxBytes {
		const golden = 0x9E3779B97F4A7C15
		ps.evictions++
		_, victim, _ := ps.byStart.DeleteAt(int((ps.evictions * golden >> 32) % uint64(ps.byStart.Len())))
		ps.bytes -= victim.bytes
	}
}

// written reports writes that have reached the store. commit is 0 if they are not committed.
func (ps *pages) written(writes []*Write, commit Timestamp) {
	if !ps.used.Load() {
		return
	}
	ps.mu.Lock()
	defer ps.mu.Unlock()
	var bare page // a range found to meet no page, in which sorted writes mostly stay
	for _, w := range writes {
		key := view(w.Key)
		if key < bare.start || key >= bare.end {
			switch p := ps.holding(key); {
			case p != nil && commit != 0 && p.credit > 0 && p.patchBytes < p.bytes/2:
				ps.bytes += p.patch(w, commit)
			case p != nil:
				ps.remove(p)
			case len(writes) > PageRows:
				bare.start, bare.end = key, "\xff"
				ps.endBefore(&bare)
			}
		}
		for _, draft := range ps.drafts {
			if draft.start <= key && key < draft.end {
				draft.end = string(w.Key)
			}
		}
	}
	ps.evict()
}

// uncache frees the pages of a table or index.
func (s *Versions) uncache(store []byte) {
	ps := &s.pages
	ps.mu.Lock()
	defer ps.mu.Unlock()
	var doomed []*page
	ps.byStart.Ascend(view(store), func(start string, p *page) bool {
		if keyspace.RelationOf(start) == view(store) {
			doomed = append(doomed, p)
		}
		return keyspace.RelationOf(start) == view(store)
	})
	for _, p := range doomed {
		ps.remove(p)
	}
}

// scanPages is Scan for a forward span, through the pages.
func (s *Versions) scanPages(dst []Row, span Span, limit int, r *Reader) (rows []Row, more bool, err error) {
	for rows = dst; len(rows) == len(dst) && bytes.Compare(span.Start, span.End) < 0; {
		var end string // how far the span has been read
		switch p, draft := s.pages.open(span, limit >= PageRows); {
		case draft != nil:
			rows, end, err = s.fillPage(draft, dst, Span{Start: span.Start, End: []byte(p.end)}, limit, r)
		case p.end == "" || p.newest > r.At:
			return s.scanner(dst, limit, r).read(s, span)
		default:
			rows, end = p.read(dst, span, limit, r)
		}
		more = end < view(span.End)
		if err != nil || !more {
			return rows, false, err
		} else if len(rows) == len(dst) {
			span.Start = []byte(end)
		}
	}
	return rows, more, nil
}

func (s *Versions) fillPage(draft *page, dst []Row, span Span, limit int, r *Reader) (rows []Row, end string, err error) {
	kept := draft.start
	defer func() { s.pages.close(draft, kept) }()
	earlier := r.Newest
	r.Newest = 0
	sc := s.scanner(dst, limit, r)
	rows, more, err := sc.read(s, span)
	draft.newest, r.Newest = r.Newest, max(r.Newest, earlier)
	end = view(span.End)
	if more {
		end = after(rows[len(rows)-1].Key)
	}
	if err == nil && !sc.unsettled {
		kept, draft.rows = end, slices.Clone(rows[len(dst):])
		draft.bytes, draft.credit = pageBytes+sc.allocated+len(draft.rows)*rowBytes, writesPerRead
	}
	return rows, end, err
}
