package mvcc

import (
	"bytes"
	"encoding/binary"
	"log/slog"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/txdb/txdb/storage"
	"github.com/txdb/txdb/storage/keyspace"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newStore(t *testing.T, cacheBytes int64) *Versions {
	dir, err := storage.Open(storage.Options{Path: "/", FS: vfs.NewMem(), CacheBytes: 8 << 20, Logger: slog.New(slog.DiscardHandler)})
	must(t, err)
	t.Cleanup(func() { must(t, dir.Close()) })
	return NewVersions(dir.Stores[0], &Spills{}, cacheBytes)
}

func key(k int) []byte { return binary.BigEndian.AppendUint32([]byte("table"), uint32(k)) }

// write returns a write of value, or a deletion if that is nil.
func write(k int, value []byte) []*Write {
	c := Content{Kind: Updated, Live: true, Value: value}
	if value == nil {
		c = Content{Kind: Deleted}
	}
	return []*Write{{Key: key(k), Change: c.Append(nil)}}
}

func (s *Versions) commit(writes []*Write, ts Timestamp) {
	b := s.disk.NewBatch()
	Stage(b, writes, ts)
	b.Write()
	s.Applied(writes, ts)
}

// The workload is a queue with a few hot keys behind it, so that it exercises
// the cache, gaps, seeks past many versions and collection at once.
func TestEverySnapshotAboveTheHorizonReadsItsPast(t *testing.T) {
	const keys = 400
	rng := rand.New(rand.NewPCG(3, 4))
	s := newStore(t, 1)
	s.pages.maxBytes = 400 << 10
	history := make([][keys][]byte, 1) // by timestamp
	horizon, head := 0, 0
	for ts := 1; ts < 4000; ts++ {
		state := history[ts-1]
		k, value := rng.IntN(keys), bytes.Repeat([]byte{byte(ts)}, 1+rng.IntN(2)*rng.IntN(9000))
		switch op := rng.IntN(20); {
		case op < 12:
			k, value, head = head, nil, (head+1)%(keys-2)
		case op < 18:
			k = keys - 1 - op%2
		}
		state[k] = value
		if rng.IntN(50) == 0 {
			// Stamps are doubled, to leave room for a spill's.
			spill := s.spills.Start(Timestamp(ts), 1)
			must(t, s.Spill(spill, write(k, value), Timestamp(2*ts-2)))
			s.spills.Commit(spill, Timestamp(2*ts))
		} else {
			s.commit(write(k, value), Timestamp(2*ts))
		}
		history = append(history, state)
		if rng.IntN(100) == 0 {
			horizon += rng.IntN(ts - horizon + 1)
			must(t, s.Collect(Timestamp(2*horizon)))
		}

		at := max(horizon, ts-rng.IntN(2)*rng.IntN(300))
		r := &Reader{At: Timestamp(2 * at)}
		v, err := s.Get(key(k), r)
		must(t, err)
		if want := history[at][k]; v.Live() != (want != nil) || v.Live() && !bytes.Equal(v.Value(), want) {
			t.Fatalf("at %d of %d: wrong value for key %d", at, ts, k)
		}
		reverse := rng.IntN(4) == 0
		rows, more, err := s.Scan(nil, Span{key(0), key(keys), reverse}, 3, r)
		must(t, err)
		var got, want [][]byte
		for _, row := range rows {
			got = append(got, row.Key, row.Change.Value())
		}
		for i := 0; i < keys && (!more || len(want) < max(len(got), 1)); i++ {
			k = i
			if reverse {
				k = keys - 1 - i
			}
			if history[at][k] != nil {
				want = append(want, key(k), history[at][k])
			}
		}
		if !slices.EqualFunc(got, want, bytes.Equal) {
			t.Fatalf("at %d of %d: wrong rows (reverse: %t)", at, ts, reverse)
		}
		from := rng.IntN(keys)
		to := from + rng.IntN(keys-from+1)
		if !slices.EqualFunc(scanByPages(t, s, from, to, r), history[at][from:to], bytes.Equal) {
			t.Fatalf("at %d of %d: wrong rows from pages", at, ts)
		}
		if ts%8 == 0 {
			s.FillPageAt(key(from), r.At)
		}
		to = min(to, from+ts%100)
		if !slices.EqualFunc(scanBackward(t, s, from, to, 1+ts%20, r), history[at][from:to], bytes.Equal) {
			t.Fatalf("at %d of %d: wrong rows from a short span backwards", at, ts)
		}
	}
	if len(s.gaps.tables["table"].list) == 0 || s.pages.byStart.Len() == 0 || s.pages.bytes > s.pages.maxBytes {
		t.Errorf("%d gaps, and %d pages of %d bytes", len(s.gaps.tables["table"].list), s.pages.byStart.Len(), s.pages.bytes)
	}
}

// scanByPages returns the value, or nil, of each key in [from, to).
func scanByPages(t *testing.T, s *Versions, from, to int, r *Reader) [][]byte {
	values := make([][]byte, to-from)
	for span := (Span{Start: key(from), End: key(to)}); ; {
		rows, more, err := s.Scan(nil, span, PageRows, r)
		must(t, err)
		for _, row := range rows {
			values[int(binary.BigEndian.Uint32(row.Key[keyspace.RelationPrefixLen:]))-from] = row.Change.Value()
		}
		if !more {
			return values
		}
		_, span = span.Cut(rows[len(rows)-1].Key)
	}
}

// scanBackward is scanByPages in the other direction, in batches of the given size.
func scanBackward(t *testing.T, s *Versions, from, to, limit int, r *Reader) [][]byte {
	values := make([][]byte, to-from)
	previous := to
	for span := (Span{Start: key(from), End: key(to), Reverse: true}); ; {
		rows, more, err := s.Scan(nil, span, limit, r)
		must(t, err)
		for _, row := range rows {
			k := int(binary.BigEndian.Uint32(row.Key[keyspace.RelationPrefixLen:]))
			if k >= previous || len(rows) > limit {
				t.Fatalf("key %d follows %d, among %d rows", k, previous, len(rows))
			}
			previous = k
			values[k-from] = row.Change.Value()
		}
		if !more {
			return values
		}
		_, span = span.Cut(rows[len(rows)-1].Key)
	}
}

func TestAWriteDuringAScanCutsItsPage(t *testing.T) {
	s := newStore(t, 1<<20)
	for k := range 10 {
		s.commit(write(k, []byte("old")), Timestamp(k+1))
	}
	span := Span{Start: key(0), End: key(10)}
	_, pending := s.pages.open(span, true)
	pending.rows, _, _ = s.scanner(nil, PageRows, &Reader{At: 10}).read(s, span)
	s.commit(write(5, []byte("new")), 11)
	s.pages.close(pending, string(span.End))
	if got := scanByPages(t, s, 0, 10, &Reader{At: 11}); string(got[5]) != "new" || len(pending.rows) != 5 {
		t.Errorf("read %q, with %d rows cached", got, len(pending.rows))
	}
}

func TestAPageThatIsReadFollowsWrites(t *testing.T) {
	const keys = 200
	rng, s := rand.New(rand.NewPCG(5, 6)), newStore(t, 1<<20)
	history, folded := make([][keys][]byte, 1), false
	for ts := 1; ts < 3000; ts++ {
		state, k := history[ts-1], rng.IntN(keys)
		state[k] = [][]byte{nil, {byte(ts)}, {0, byte(ts)}}[rng.IntN(3)]
		s.commit(write(k, state[k]), Timestamp(ts))
		history = append(history, state)
		at, from := max(0, ts-rng.IntN(2)*rng.IntN(40)), rng.IntN(keys)
		if !slices.EqualFunc(scanByPages(t, s, from, keys, &Reader{At: Timestamp(at)}), history[at][from:], bytes.Equal) {
			t.Fatalf("at %d of %d: wrong rows", at, ts)
		}
		folded = folded || slices.ContainsFunc(s.pages.byStart.Values(), func(p *page) bool { return p.patchBytes > 2*maxPatches*rowBytes })
	}
	if !folded {
		t.Error("no page outlived its first patches")
	}
}

func TestAStaleReadIsNotCached(t *testing.T) {
	c := newKeyCache(1 << 20)
	old, newer := write(1, []byte("old"))[0], write(1, []byte("new"))[0]
	_, generation := c.recent(make([]Version, 0, 1), old.Key, Latest)
	c.advance(newer.Key, Version{Change: newer.Change, Stamp: 2, Commit: 2})
	c.fill(old.Key, Version{Change: old.Change, Stamp: 1, Commit: 1}, generation)
	if cached, _ := c.recent(make([]Version, 0, 1), old.Key, Latest); len(cached) != 0 {
		t.Errorf("cached %q", cached[0].Value())
	}
}

func TestTheCacheIsBounded(t *testing.T) {
	const limit = 4 << 20
	c := newKeyCache(limit)
	for k := range 200_000 {
		c.fill(key(k), Version{Change: make([]byte, 50), Stamp: 1, Commit: 1}, 0)
	}
	size := 0
	for i := range c.stripes {
		size += len(c.stripes[i].chunks)*chunkBytes + c.stripes[i].index.bytes()
	}
	if size > limit*5/4 || size < limit/2 {
		t.Errorf("the cache takes %d bytes of %d", size, limit)
	}
}

func TestAnOverflowingQueueFallsBackToASweep(t *testing.T) {
	s := newStore(t, 1<<20)
	s.garbage.bytes = maxQueuedBytes + 1
	for ts := range Timestamp(50) {
		s.commit(write(int(ts%5), []byte("v")), ts+1)
	}
	s.commit(write(0, nil), 51)
	for _, horizon := range []Timestamp{20, 51} {
		must(t, s.Collect(horizon))
	}
	versions := 0
	must(t, s.All(key(0), key(5), func([]byte, Version) bool { versions++; return true }))
	if versions != 4 || s.HasGarbage() {
		t.Errorf("%d versions are left", versions)
	}
}

func TestLoadedPagesWaitOnlyAWhileForTheirFirstRead(t *testing.T) {
	s := newStore(t, 8<<20)
	run := &Run{Relation: "table"}
	const rows = 2000
	for k := range rows {
		run.Append(key(k), &Content{Live: true, Value: make([]byte, 100)}, 0, 0)
	}
	spill := s.spills.Start(1, 1)
	must(t, s.SpillRuns(spill, []*Run{run}, 2))
	s.SpilledRuns(spill, []*Run{run}, true)
	loaded := s.pages.byStart.Len()
	const commit = 10 * unreadPageLife
	s.DropUnreadPages(commit - 1)
	s.spills.Commit(spill, commit)
	s.DropUnreadPages(commit + 1)
	if n := s.pages.byStart.Len(); n != loaded || n < 2 {
		t.Fatalf("%d of %d pages are left too soon", n, loaded)
	}
	_, _, err := s.Scan(nil, Span{Start: key(0), End: key(1)}, 1, &Reader{At: commit})
	must(t, err)
	s.DropUnreadPages(commit + unreadPageLife)
	if n := s.pages.byStart.Len(); n != 1 {
		t.Errorf("%d pages are left, but one was read", n)
	}
}

func TestLoadedPagesEvictNothing(t *testing.T) {
	s := newStore(t, 1)
	s.pages.maxBytes = 100 << 10
	s.commit(write(0, []byte("old")), 1)
	scanByPages(t, s, 0, 1, &Reader{At: 1})
	run := &Run{Relation: "table"}
	const rows = 5000
	for k := 1; k < rows; k++ {
		run.Append(key(k), &Content{Live: true, Value: make([]byte, 100)}, 0, 0)
	}
	spill := s.spills.Start(2, 1)
	must(t, s.SpillRuns(spill, []*Run{run}, 3))
	s.SpilledRuns(spill, []*Run{run}, true)
	s.spills.Commit(spill, 4)
	if s.pages.evictions > 0 || s.pages.byStart.Len() < 2 {
		t.Errorf("%d pages after %d evictions", s.pages.byStart.Len(), s.pages.evictions)
	}
	if slices.ContainsFunc(scanByPages(t, s, 0, rows, &Reader{At: 4}), func(value []byte) bool { return value == nil }) {
		t.Error("a row is missing")
	}
}
