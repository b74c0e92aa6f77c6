package mvcc

import (
	"bytes"
	"slices"
	"sort"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/tidwall/btree"
)

// PageRows is the batch size from which a forward scan is served by pages, and leaves them behind.
const PageRows = 64

// What a page and each of its rows cost beyond keys and values.
const (
	pageBytes = 256
	rowBytes  = int(unsafe.Sizeof(Row{}))
)

// page is the live rows of the keys in [start, end), for every snapshot from newest on.
type page struct {
	start, end string
	newest     Timestamp
	rows       []Row
	bytes      int
	// loadedBy is set on a page made from a spill, until that is seen to have committed.
	loadedBy *Spill
}

// pages caches what long scans have read, since a row costs many times less
// from here than from Pebble. Pages do not overlap, and never change once read.
//
// Invariant: a write removes the page that covers its key, at the same point as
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

// open returns the page that holds the start of span, or nil if that cannot be
// used yet. If there is none it returns a draft, which must be opened before the
// iterator that fills it, so that each write is either seen there or reported here.
func (ps *pages) open(span Span) (p *page, isDraft bool) {
	ps.used.Store(true)
	ps.mu.Lock()
	defer ps.mu.Unlock()
	if p = ps.holding(view(span.Start)); p != nil {
		return ps.settled(p), false
	}
	p = &page{start: string(span.Start), end: string(span.End)}
	ps.drafts = append(ps.drafts, p)
	return p, true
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
	for i := range p.rows {
		p.rows[i].Commit = commit
	}
	p.newest, p.loadedBy = commit, nil
	return p
}

func (ps *pages) remove(p *page) {
	ps.byStart.Delete(p.start)
	ps.bytes -= p.bytes
}

// CacheLoad makes pages of inserts that were just spilled into tables that nobody
// else can reach, above all other keys there. New tables are soon read.
func (s *Store) CacheLoad(spill *Spill, writes []*Write) {
	const rowsPerPage = 512
	s.pages.used.Store(true)
	for len(writes) > 0 {
		p := &page{start: string(writes[0].Key), loadedBy: spill, bytes: pageBytes, rows: make([]Row, 0, min(len(writes), rowsPerPage))}
		var last []byte
		for ; len(writes) > 0 && len(p.rows) < cap(p.rows) && view(StoreOf(writes[0].Key)) == StoreOf(p.start); writes = writes[1:] {
			if w := writes[0]; w.Change.Live() {
				p.rows = append(p.rows, Row{Key: w.Key, Change: w.Change})
				p.bytes += rowBytes + len(w.Key) + len(w.Change)
			}
			last = writes[0].Key
		}
		if p.end = string(last) + "\x00"; len(writes) > 0 && view(StoreOf(writes[0].Key)) == StoreOf(p.start) {
			p.end = string(writes[0].Key)
		}
		s.pages.close(p, p.end)
	}
}

// close ends a draft that was read up to end, and keeps the part that is still true.
func (ps *pages) close(draft *page, end string) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	ps.drafts = slices.DeleteFunc(ps.drafts, func(p *page) bool { return p == draft })
	draft.end = min(draft.end, end)
	if ps.endBefore(draft); draft.end <= draft.start || draft.bytes > ps.maxBytes || ps.holding(draft.start) != nil {
		return
	}
	draft.rows = draft.rows[:draft.search(draft.end)]
	// Victims are scattered: evicting by age would keep nothing of a table that is too large.
	for ps.bytes += draft.bytes; ps.bytes > ps.maxBytes; {
		const golden = 0x9E3779B97F4A7C15
		ps.evictions++
		_, victim, _ := ps.byStart.DeleteAt(int((ps.evictions * golden >> 32) % uint64(ps.byStart.Len())))
		ps.bytes -= victim.bytes
	}
	ps.byStart.Set(draft.start, draft)
}

// invalidate reports writes that have reached the store.
func (ps *pages) invalidate(writes []*Write) {
	if !ps.used.Load() {
		return
	}
	ps.mu.Lock()
	defer ps.mu.Unlock()
	var bare page // a range found to meet no page, in which sorted writes mostly stay
	for _, w := range writes {
		key := view(w.Key)
		if key < bare.start || key >= bare.end {
			if p := ps.holding(key); p != nil {
				ps.remove(p)
			}
			if len(writes) > PageRows {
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
}

// Uncache frees the pages of a table or index that was dropped.
func (s *Store) Uncache(store []byte) {
	ps := &s.pages
	ps.mu.Lock()
	defer ps.mu.Unlock()
	var doomed []*page
	ps.byStart.Ascend(view(store), func(start string, p *page) bool {
		if StoreOf(start) == view(store) {
			doomed = append(doomed, p)
		}
		return StoreOf(start) == view(store)
	})
	for _, p := range doomed {
		ps.remove(p)
	}
}

// search returns how many of the page's rows lie below key.
func (p *page) search(key string) int {
	switch {
	case key <= p.start:
		return 0
	case len(p.rows) == 0 || key > view(p.rows[len(p.rows)-1].Key):
		return len(p.rows)
	}
	return sort.Search(len(p.rows), func(i int) bool { return view(p.rows[i].Key) >= key })
}

// scanPages is Scan for a forward span, through the pages.
func (s *Store) scanPages(dst []Row, span Span, limit int, r *Reader) (rows []Row, more bool, err error) {
	for bytes.Compare(span.Start, span.End) < 0 {
		p, isDraft := s.pages.open(span)
		if isDraft {
			return s.fillPage(p, dst, span, limit, r)
		} else if p == nil || p.newest > r.At {
			return s.scanner(dst, limit, r).read(s, span)
		}
		r.Newest = max(r.Newest, p.newest)
		if found := p.rows[p.search(view(span.Start)):p.search(view(span.End))]; len(found) > 0 {
			return append(dst, found[:min(len(found), limit)]...), len(found) > limit || p.end < view(span.End), nil
		}
		span.Start = []byte(p.end)
	}
	return dst, false, nil
}

func (s *Store) fillPage(draft *page, dst []Row, span Span, limit int, r *Reader) (rows []Row, more bool, err error) {
	end := draft.start
	defer func() { s.pages.close(draft, end) }()
	earlier := r.Newest
	r.Newest = 0
	sc := s.scanner(dst, limit, r)
	rows, more, err = sc.read(s, span)
	draft.newest, r.Newest = r.Newest, max(r.Newest, earlier)
	if err != nil || sc.unsettled {
		return rows, more, err
	}
	if end = string(span.End); more {
		end = string(rows[len(rows)-1].Key) + "\x00"
	}
	draft.rows = slices.Clone(rows[len(dst):])
	draft.bytes = pageBytes + sc.allocated + len(draft.rows)*rowBytes
	return rows, more, nil
}
