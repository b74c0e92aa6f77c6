package mvcc

import (
	"slices"
	"sort"
	"sync"
	"sync/atomic"

	"github.com/txdb/txdb/storage/keyspace"
)

const (
	// minGapSteps is how many steps from one row to the next make a scan look for gaps.
	minGapSteps = 64
	// iteratorSteps is what opening an iterator costs, counted in steps.
	iteratorSteps = 16
	// gapRows is how many rows into a batch a scan counts its steps.
	gapRows = 16

	maxGapTables = 64
	maxGaps      = 128 // of one table
	// maxGapWrites bounds the work that one commit, or one search, spends on live keys.
	maxGapWrites = 64
)

// gaps remembers runs of deleted keys, so that scans in either direction can skip
// them. Deletions pile up until a compaction at the head of a queue, or at each
// priority of one, and without this every poll would step over all of them.
//
// Invariant: a write of a value cuts its key out of the gaps before a snapshot can include it.
type gaps struct {
	used atomic.Bool // lets scans and writes skip mu until there has been a search
	// horizon is a time that every snapshot is at or above.
	horizon atomic.Uint64

	mu       sync.Mutex
	tables   map[string]*tableGaps // by the relation's prefix
	searches uint64                // how many have started
}

// gap says that no key in [start, end) holds a value for snapshots from since on.
type gap struct {
	start, end string
	since      Timestamp
}

// tableGaps is the gaps of one table or index.
type tableGaps struct {
	list       []gap  // in order, without overlap
	lastSearch uint64 // the value of gaps.searches when it was last searched
	// search is the one under way, if any.
	search *gapSearch
}

// firstAfter returns the index of the first gap that ends above key.
func (tg *tableGaps) firstAfter(key string) int {
	return sort.Search(len(tg.list), func(i int) bool { return tg.list[i].end > key })
}

// split returns the first part of span, in its direction, that is in no gap for r, and
// what follows it. Either may be empty.
func (gs *gaps) split(span Span, r *Reader) (first, rest Span) {
	if !gs.used.Load() {
		return span, Span{}
	}
	gs.mu.Lock()
	defer gs.mu.Unlock()
	tg := gs.tables[borrowString(keyspace.RelationOf(span.Start))]
	if tg == nil {
		return span, Span{}
	}
	start, end := borrowString(span.Start), borrowString(span.End)
	nearby := tg.list[tg.firstAfter(start):min(tg.firstAfter(end)+1, len(tg.list))]
	for i := range nearby {
		g := nearby[i]
		if span.Reverse {
			g = nearby[len(nearby)-1-i]
		}
		// Either keys come before the gap and are the first part, or the span starts in it and shrinks.
		switch {
		case g.since > r.At || g.start >= end:
			continue
		case !span.Reverse && g.start > start:
			return spanOf(start, g.start, false), spanOf(g.start, end, false)
		case span.Reverse && g.end < end:
			return spanOf(g.end, end, true), spanOf(start, g.end, true)
		case span.Reverse:
			end = g.start
		default:
			start = g.end
		}
		r.Newest = max(r.Newest, g.since) // skipping the gap relies on its deletions
	}
	return spanOf(start, end, span.Reverse), Span{}
}

// noteWrites takes the keys that have just been given a value out of the gaps. After
// maxGapWrites of them it drops whole gaps instead, which is cheaper.
func (gs *gaps) noteWrites(writes []*Write) {
	if !gs.used.Load() {
		return
	}
	gs.mu.Lock()
	defer gs.mu.Unlock()
	cuts := 0
	for _, w := range writes {
		key := borrowString(w.Key)
		tg := gs.tables[keyspace.RelationOf(key)]
		if tg == nil || !w.Change.Live() {
			continue
		}
		if s := tg.search; s != nil && s.start <= key && key < s.end && len(s.written) <= maxGapWrites {
			s.written = append(s.written, string(w.Key))
		}
		i := tg.firstAfter(key)
		if i == len(tg.list) || tg.list[i].start > key {
			continue
		}
		cuts++
		if cuts > maxGapWrites {
			tg.list = slices.Delete(tg.list, i, i+1)
		} else {
			tg.cut(string(w.Key))
			tg.shorten()
		}
	}
}

// cut takes a key out of the gap that holds it, if any, and keeps both sides.
func (tg *tableGaps) cut(key string) {
	i := tg.firstAfter(key)
	if i == len(tg.list) || tg.list[i].start > key {
		return
	}
	g := tg.list[i]
	sides := []gap{{g.start, key, g.since}, {key + "\x00", g.end, g.since}}
	sides = slices.DeleteFunc(sides, func(side gap) bool { return side.start >= side.end })
	tg.list = slices.Replace(tg.list, i, i+1, sides...)
}

// join makes one gap of those that touch and are valid for all snapshots from the given
// time on. Newer ones stay apart, or a slightly older snapshot could use none of it.
func (tg *tableGaps) join(upTo Timestamp) {
	joined := tg.list[:0]
	for _, g := range tg.list {
		n := len(joined)
		if n > 0 && joined[n-1].end == g.start && max(joined[n-1].since, g.since) <= upTo {
			joined[n-1].end = g.end
			joined[n-1].since = max(joined[n-1].since, g.since)
		} else {
			joined = append(joined, g)
		}
	}
	tg.list = joined
}

// shorten brings the list within maxGaps, by dropping the narrowest gaps. It takes a gap
// to be narrow if its bounds share a long prefix, as those between neighbouring writes do.
func (tg *tableGaps) shorten() {
	if len(tg.list) <= maxGaps {
		return
	}
	tg.join(Latest)
	shared := make([]int, len(tg.list))
	for i, g := range tg.list {
		shared[i] = g.sharedPrefix()
	}
	slices.Sort(shared)
	const keptGaps = maxGaps * 3 / 4
	if len(shared) > keptGaps {
		narrow := shared[keptGaps]
		tg.list = slices.DeleteFunc(tg.list, func(g gap) bool { return g.sharedPrefix() >= narrow })
	}
}

// sharedPrefix returns how many leading bytes the gap's bounds have in common.
func (g gap) sharedPrefix() (n int) {
	for n < min(len(g.start), len(g.end)) && g.start[n] == g.end[n] {
		n++
	}
	return n
}
