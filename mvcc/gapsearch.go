package mvcc

import (
	"bytes"
	"slices"

	"github.com/txdb/txdb/storage"
	"github.com/txdb/txdb/storage/keyspace"
)

// gapSearch looks for gaps in a range. It is registered before it opens an iterator,
// so each write there is either seen by it or added to written.
type gapSearch struct {
	start, end string
	written    []string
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
	tg.search = &gapSearch{start: string(span.Start), end: string(span.End)}
	tg.lastSearch = gs.searches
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
		return // not all writes were recorded, so the gaps may be wrong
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
func (vs *Versions) findGaps(span Span, at Timestamp) error {
	if vs.isUncached {
		return nil
	}
	table := keyspace.RelationOf(span.Start)
	if len(table) < keyspace.RelationPrefixLen || bytes.Compare(span.End, storage.PrefixEnd(table)) > 0 {
		return nil // the span is not within one relation
	}
	tg := vs.gaps.startSearch(span)
	if tg == nil {
		return nil
	}
	finder := gapFinder{decoder: decoder{spills: vs.spills}, at: at}
	var err error
	rest := Span{Start: span.Start, End: span.End} // forward, whatever the scan's direction
	for err == nil && !rest.isEmpty() && finder.liveKeys < maxGapWrites {
		var unknown Span
		unknown, rest = vs.gaps.split(rest, &Reader{At: Latest})
		if !unknown.isEmpty() {
			err = finder.read(vs.disk, unknown)
		}
	}
	if err != nil {
		finder.found = nil
	}
	vs.gaps.endSearch(tg, finder.found)
	return err
}

// gapFinder is the state of findGaps.
type gapFinder struct {
	decoder
	at       Timestamp // only deletions committed by this time make a gap
	found    []gap
	liveKeys int // how many keys have ended a gap
}

// read adds the gaps of a forward span to f.found.
func (f *gapFinder) read(disk *storage.Store, span Span) error {
	it, err := disk.Range(span.Start, span.End)
	if err != nil {
		return err
	}
	g := gap{start: string(span.Start)}
	stepsBefore := 0 // the iterator's count at the start of g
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
			// Skipping a gap in the middle of a span costs a new iterator.
			worthSkipping := stepsOf(it)-stepsBefore >= iteratorSteps || g.start == borrowString(span.Start)
			if g.start < g.end && worthSkipping {
				f.found = append(f.found, g)
			}
			g = gap{start: keyAfter(key)}
			stepsBefore = stepsOf(it)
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
