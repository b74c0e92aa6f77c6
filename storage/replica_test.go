package storage

import (
	"fmt"
	"log/slog"
	"slices"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
)

func TestReplacementOfSeveralFilesLeavesNothingElse(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	dir, err := OpenNode(Options{Path: "/data", FS: vfs.NewMem(), CacheBytes: 1 << 20, Logger: slog.New(slog.DiscardHandler)})
	must(err)
	defer func() { must(dir.Close()) }()
	store, err := dir.Shard(0)
	must(err)
	b := store.NewBatch()
	b.Put(NumberRecord(ClockRecord, "", 1))
	for key := range byte(40) {
		for stamp := range uint64(6) {
			b.SetVersion([]byte{2, key}, stamp, []byte("old"))
		}
	}
	b.Write()

	r := store.NewReplacement()
	defer r.Discard()
	r.fileBytes = 50
	var want, got []string
	for key := byte(3); key < 36; key += 2 {
		for _, stamp := range []uint64{4, 2, 1} {
			encoded := AppendVersioned(nil, []byte{2, key}, stamp)
			must(r.Add(encoded, []byte("new")))
			want = append(want, fmt.Sprintf("%x new", encoded))
		}
	}
	must(r.Seal())
	if len(r.loader.paths) < 5 {
		t.Errorf("it has only %d files", len(r.loader.paths))
	}
	r.Install()

	it, err := store.Iterate(FirstKey, EndKey)
	must(err)
	for it.First(); it.Valid(); it.Next() {
		got = append(got, fmt.Sprintf("%x %s", it.Key(), it.Value()))
	}
	must(it.Close())
	if !slices.Equal(got, want) {
		t.Errorf("the store has\n%q, want\n%q", got, want)
	}
}
