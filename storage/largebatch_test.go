package storage

import (
	"bytes"
	"fmt"
	"log/slog"
	"slices"
	"testing"

	"github.com/cespare/xxhash/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
)

func TestWriteLargeEqualsWrite(t *testing.T) {
	large := bytes.Repeat([]byte("01234567"), largeValueBytes/8)
	record := func(name string) Record { return Record{CounterRecord, name, []byte(name)} }
	key := func(n byte) []byte { return []byte{2, n} }
	open := func(disk vfs.FS) *Dir {
		d, err := Open(Options{Path: "/", FS: disk, CacheBytes: 8 << 20, Logger: slog.New(slog.DiscardHandler)})
		must(t, err)
		t.Cleanup(func() { must(t, d.Close()) })
		return d
	}
	contents := func(s *Store) (pairs []string) {
		it, err := s.Iterate(FirstKey, EndKey)
		must(t, err)
		for ok := it.First(); ok; ok = it.Next() {
			pairs = append(pairs, fmt.Sprintf("%q=%x", it.Key(), xxhash.Sum64(it.Value())))
		}
		must(t, it.Close())
		return pairs
	}
	for name, c := range map[string]struct {
		more       func(Batch)
		isIngested bool
	}{
		"alone": {func(Batch) {}, true},
		"with others": {func(b Batch) {
			b.SetVersion(key(9), 2, []byte("after"))
			b.SetVersion(key(5), 1, []byte("older"))
			b.DeleteVersion(key(1), 1)
			b.Put(record("z"), Deletion(CounterRecord, "a"), Record{CounterRecord, "large", large})
			b.DeleteRecords(CounterRecord, "p", "q")
		}, true},
		"a repeated key":  {func(b Batch) { b.Put(record("z"), Deletion(CounterRecord, "z")) }, false},
		"a deleted key":   {func(b Batch) { b.Put(record("p2")); b.DeleteRecords(CounterRecord, "p", "q") }, false},
		"a deleted table": {func(b Batch) { b.DeletePrefix(key(1)) }, false},
	} {
		run := func(write func(Batch)) (*Store, *vfs.MemFS) {
			disk := vfs.NewCrashableMem()
			s := open(disk).Stores[0]
			b := s.NewBatch()
			b.Put(record("a"), record("b"), record("p1"))
			b.SetVersion(key(1), 1, []byte("before"))
			b.Write()
			b = s.NewBatch()
			b.SetVersion(key(5), 2, large)
			c.more(b)
			write(b)
			return s, disk
		}
		plain, _ := run(Batch.Write)
		s, disk := run(Batch.WriteLarge)
		want := contents(plain)
		if got := contents(s); !slices.Equal(got, want) {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
		if isIngested := s.db.Metrics().Ingest.Count > 0; isIngested != c.isIngested {
			t.Errorf("%s: ingested: %t", name, isIngested)
		}
		if !c.isIngested {
			continue
		}
		// The files are durable, and so must be the unsynced batch that came before them.
		if got := contents(open(disk.CrashClone(vfs.CrashCloneCfg{})).Stores[0]); !slices.Equal(got, want) {
			t.Errorf("%s: a crash leaves %s, want %s", name, got, want)
		}
	}
}
