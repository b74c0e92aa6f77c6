package mvcc

import (
	"bytes"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/txdb/txdb/internal/storage"
)

const (
	// minGapSteps is how many dead entries make a gap worth remembering.
	minGapSteps = 64
	// gapRows is how many rows into a batch a scan looks for gaps.
	gapRows     = 16
	maxGaps     = 16
	maxGapParts = 16
)

// gaps remembers runs of deleted keys near the start of scans. A queue is read
// from its head, where deletions pile up until a compaction; without this every
// poll would step over all of them.
type gaps struct {
	used atomic.Bool
	mu   sync.Mutex
	list []*gap
}

// gap is a run of keys, from start, of which none holds a value.
type gap struct {
	start []byte
	parts []gapPart // ends and times ascend
	// While the gap is being extended, limit is the least key written meanwhile.
	limit []byte
}

// gapPart says that the keys below end are absent to snapshots from since on.
type gapPart struct {
	end   []byte
	since Timestamp
}

func (g *gap) end() []byte {
	if len(g.parts) == 0 {
		return g.start
	}
	return g.parts[len(g.parts)-1].end
}

func (gs *gaps) holding(key []byte) *gap {
	for _, g := range gs.list {
		if bytes.Compare(g.start, key) <= 0 && bytes.Compare(key, g.end()) <= 0 {
			return g
		}
	}
	return nil
}

// within returns, in order, the runs of span in which r would find nothing.
func (gs *gaps) within(span Span, r *Reader) (runs []Span) {
	if !gs.used.Load() {
		return nil
	}
	gs.mu.Lock()
	defer gs.mu.Unlock()
	for _, g := range gs.list {
		if bytes.Compare(g.start, span.End) >= 0 || bytes.Compare(g.end(), span.Start) <= 0 {
			continue
		}
		for _, part := range slices.Backward(g.parts) {
			if part.since <= r.At {
				runs, r.Newest = append(runs, Span{Start: g.start, End: part.end}), max(r.Newest, part.since)
				break
			}
		}
	}
	slices.SortFunc(runs, func(a, b Span) int { return bytes.Compare(a.Start, b.Start) })
	return runs
}

// clip ends gaps at keys that have just been given a value.
func (gs *gaps) clip(writes []*Write) {
	if !gs.used.Load() {
		return
	}
	gs.mu.Lock()
	defer gs.mu.Unlock()
	for _, g := range gs.list {
		for _, w := range writes {
			if !w.Change.Live() || bytes.Compare(w.Key, g.start) < 0 {
				continue
			}
			if bytes.Compare(w.Key, g.limit) < 0 {
				g.limit = bytes.Clone(w.Key)
			}
			if bytes.Compare(w.Key, g.end()) < 0 {
				i := slices.IndexFunc(g.parts, func(p gapPart) bool { return bytes.Compare(w.Key, p.end) < 0 })
				g.parts = append(g.parts[:i], gapPart{bytes.Clone(w.Key), g.parts[i].since})
			}
		}
	}
}

// claim returns the gap to extend for a scan of span, or nil if it is taken.
func (gs *gaps) claim(span Span) (g *gap, from []byte) {
	gs.used.Store(true)
	gs.mu.Lock()
	defer gs.mu.Unlock()
	if g = gs.holding(span.Start); g == nil {
		g = &gap{start: bytes.Clone(span.Start)}
	}
	// The list is in order of last use.
	gs.list = slices.DeleteFunc(gs.list, func(other *gap) bool { return other == g })
	gs.list = append(gs.list[max(len(gs.list)+1-maxGaps, 0):], g)
	if g.limit != nil || bytes.Compare(g.end(), span.End) >= 0 {
		return nil, nil
	}
	g.limit = bytes.Clone(span.End)
	return g, g.end()
}

func (gs *gaps) extend(g *gap, part gapPart) {
	gs.mu.Lock()
	defer gs.mu.Unlock()
	if bytes.Compare(g.limit, part.end) < 0 {
		part.end = g.limit
	}
	g.limit = nil
	if bytes.Compare(part.end, g.end()) > 0 {
		if n := len(g.parts); n > 0 {
			part.since = max(part.since, g.parts[n-1].since)
		}
		g.parts = append(g.parts[max(len(g.parts)+1-maxGapParts, 0):], part)
	}
}

// learnGap records how far the keys from the start of span were deleted by the
// given time. It claims the gap before it opens its iterator, so each write is
// either seen here or reported to clip.
func (s *Store) learnGap(span Span, at Timestamp) error {
	g, from := s.gaps.claim(span)
	if g == nil {
		return nil
	}
	var learnt gapPart
	defer func() { s.gaps.extend(g, learnt) }()
	it, err := s.disk.Range(from, span.End)
	if err != nil {
		return err
	}
	d := decoder{spills: s.spills}
	part := gapPart{end: bytes.Clone(span.End)}
	for ok := it.First(); ok; {
		key, stamp := storage.SplitVersioned(it.Key())
		v := d.decode(stamp, it.Value())
		if v.Change == nil {
			ok = it.Next()
			continue
		}
		if v.Live() || v.Commit == 0 || v.Commit > at {
			part.end = bytes.Clone(key)
			break
		}
		part.since = max(part.since, v.Commit)
		ok = it.NextPrefix()
	}
	if err = it.Close(); err == nil {
		learnt = part
	}
	return err
}
