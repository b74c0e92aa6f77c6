package twopc

import (
	"log/slog"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/txdb/txdb/mvcc"
	"github.com/txdb/txdb/storage"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// start recovers three stores, and counts the log entries that it found there.
func start(t *testing.T, fs vfs.FS) (c *Coordinator, entries int) {
	dir, err := storage.Open(storage.Options{Path: "/", FS: fs, Shards: 3, CacheBytes: 8 << 20, Logger: slog.New(slog.DiscardHandler)})
	must(t, err)
	t.Cleanup(func() { must(t, dir.Close()) })
	log, err := (&Coordinator{stores: dir.Stores}).Log()
	must(t, err)
	c, err = Recover(dir.Stores)
	must(t, err)
	return c, len(log)
}

func TestRecoveryAfterEachStep(t *testing.T) {
	fs := vfs.NewCrashableMem()
	c, _ := start(t, fs)
	key, commit := []byte("key"), &Commit{Txn: 1}
	for shard := range 3 {
		change := (&mvcc.Content{Live: true}).Append(nil)
		commit.Parts = append(commit.Parts, Part{shard, []*mvcc.Write{{Key: key, Change: change}}})
	}
	for _, step := range []struct {
		name            string
		run             func()
		entries, copies int
	}{
		{"prepare", func() { c.Prepare(commit) }, 2, 0},
		{"abort", func() { c.Abort(commit); c.syncAll() }, 0, 0},
		{"decide", func() { c.Prepare(commit); c.Decide(commit, 7) }, 3, 3},
		{"one participant syncs", c.stores[1].Sync, 2, 3},
		{"forget", func() { c.Forget(); c.stores[0].Sync() }, 0, 3},
	} {
		step.run()
		recovered, entries := start(t, fs.CrashClone(vfs.CrashCloneCfg{}))
		copies := 0
		for _, store := range recovered.stores {
			v, err := mvcc.NewVersions(store, &mvcc.Spills{}, 0).Get(key, &mvcc.Reader{At: 7})
			must(t, err)
			if v.Commit == 7 {
				copies++
			}
		}
		if entries != step.entries || copies != step.copies {
			t.Errorf("after %q: %d log entries and %d shards committed, want %d and %d",
				step.name, entries, copies, step.entries, step.copies)
		}
	}
}
