package mvcc

import (
	"bytes"
	"slices"
	"sort"
	"sync"
	"sync/atomic"

	"github.com/txdb/txdb/storage"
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
	used atomic.Bool
	// horizon is a time that every snapshot is at or above.
	horizon atomic.Uint64

	mu       sync.Mutex
	tables   map[string]*tableGaps // by prefix
	searches uint64
}

// gap says that no key in [start, end) holds a value for snapshots from since on.
type gap struct {
	start, end string
	since      Timestamp
}

type tableGaps struct {
	list       []gap // in order, without overlap
	lastSearch uint64
	// search is the one under way, if any.
	search *gapSearch
}

// gapSearch looks for gaps in a range. It is registered before it opens an iterator,
// so each write there is either seen by it or added to written.
type gapSearch struct {
	start, end string
	written    []string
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
	tg := gs.tables[view(keyspace.RelationOf(span.Start))]
	if tg == nil {
		return span, Span{}
	}
	start, end := view(span.Start), view(span.End)
	from, to := tg.firstAfter(start), min(tg.firstAfter(end)+1, len(tg.list))
	each := slices.All[[]gap]
	if span.Reverse {
		each = slices.Backward[[]gap]
	}
	for _, g := range each(tg.list[from:to]) {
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
		r.Newest = max(r.Newest, g.since)
	}
	return spanOf(start, end, span.Reverse), Span{}
}

func spanOf(start, end string, reverse bool) Span { return Span{[]byte(start), []byte(end), reverse} }

// clip takes the keys that have just been given a value out of the gaps.
func (gs *gaps) clip(writes []*Write) {
	if !gs.used.Load() {
		return
	}
	gs.mu.Lock()
	defer gs.mu.Unlock()
	cuts := 0
	for _, w := range writes {
		tg, key := gs.tables[view(keyspace.RelationOf(w.Key))], view(w.Key)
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
			joined[n-1].end, joined[n-1].since = g.end, max(joined[n-1].since, g.since)
		} else {
			joined = append(joined, g)
		}
	}
	tg.list = joined
}

// shorten brings the list within maxGaps. The gaps between neighbouring writes are
// many and hold little, and their bounds are the most alike, so those go.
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
	if len(shared) > maxGaps*3/4 {
		narrow := shared[maxGaps*3/4]
		tg.list = slices.DeleteFunc(tg.list, func(g gap) bool { return g.sharedPrefix() >= narrow })
	}
}

func (g gap) sharedPrefix() (n int) {
	for n < min(len(g.start), len(g.end)) && g.start[n] == g.end[n] {
		n++
	}
	return n
}

// startSearch returns nil if the table is being searched already.
func (gs *gaps) startSearch(span Span) *tableGaps {
	gs.used.Store(true)
	gs.mu.Lock()
	defer gs.mu.Unlock()
	table := string(keyspace.RelationOf(span.Start))
	tg := gs.tables[table]
	if tg == nil {
		gs.makeRoom()
		tg = &tableGaps{}
		gs.tables[table] = tg
	}
	if tg.search != nil {
		return nil
	}
	gs.searches++
	tg.search, tg.lastSearch = &gapSearch{start: string(span.Start), end: string(span.End)}, gs.searches
	return tg
}

// makeRoom forgets the table that was searched longest ago, if there are too many.
func (gs *gaps) makeRoom() {
	if gs.tables == nil {
		gs.tables = map[string]*tableGaps{}
	}
	if len(gs.tables) < maxGapTables {
		return
	}
	oldest := ""
	for table, tg := range gs.tables {
		if oldest == "" || tg.lastSearch < gs.tables[oldest].lastSearch {
			oldest = table
		}
	}
	delete(gs.tables, oldest)
}

// endSearch adds the gaps that were found, which overlap no others.
func (gs *gaps) endSearch(tg *tableGaps, found []gap) {
	gs.mu.Lock()
	defer gs.mu.Unlock()
	written := tg.search.written
	tg.search = nil
	if len(written) > maxGapWrites {
		return // some are missing
	}
	for _, g := range found {
		tg.list = slices.Insert(tg.list, tg.firstAfter(g.start), g)
	}
	for _, key := range written {
		tg.cut(key)
	}
	tg.join(Timestamp(gs.horizon.Load()))
	tg.shorten()
}

// findGaps records the runs of span, outside the known gaps, that were deleted by the given time.
func (s *Versions) findGaps(span Span, at Timestamp) error {
	table := keyspace.RelationOf(span.Start)
	if len(table) < keyspace.RelationPrefixLen || bytes.Compare(span.End, storage.PrefixEnd(table)) > 0 {
		return nil
	}
	tg := s.gaps.startSearch(span)
	if tg == nil {
		return nil
	}
	finder := gapFinder{decoder: decoder{spills: s.spills}, at: at}
	var err error
	for rest := (Span{Start: span.Start, End: span.End}); err == nil && !rest.isEmpty() && finder.liveKeys < maxGapWrites; {
		var unknown Span
		unknown, rest = s.gaps.split(rest, &Reader{At: Latest})
		if !unknown.isEmpty() {
			err = finder.read(s.disk, unknown)
		}
	}
	if err != nil {
		finder.found = nil
	}
	s.gaps.endSearch(tg, finder.found)
	return err
}

type gapFinder struct {
	decoder
	at       Timestamp
	found    []gap
	liveKeys int
}

func (f *gapFinder) read(disk *storage.Store, span Span) error {
	it, err := disk.Range(span.Start, span.End)
	if err != nil {
		return err
	}
	g, stepsBefore := gap{start: string(span.Start)}, 0
	ok := it.First()
	for ok && f.liveKeys < maxGapWrites {
		key, stamp := storage.SplitVersioned(it.Key())
		v := f.decode(stamp, it.Value())
		if v.Change == nil {
			ok = it.Next()
			continue
		}
		if v.Live() || v.Commit == 0 || v.Commit > f.at {
			f.liveKeys++
			g.end = string(key)
			if g.start < g.end && (stepsOf(it)-stepsBefore >= iteratorSteps || g.start == view(span.Start)) {
				f.found = append(f.found, g)
			}
			g, stepsBefore = gap{start: after(key)}, stepsOf(it)
		} else {
			g.since = max(g.since, v.Commit)
		}
		ok = it.NextPrefix()
	}
	g.end = string(span.End)
	if !ok && g.start < g.end {
		f.found = append(f.found, g)
	}
	return it.Close()
}
