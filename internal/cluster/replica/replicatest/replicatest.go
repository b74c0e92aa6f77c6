// Package replicatest gives tests a real replica without a cluster. It is internal to txdb.
package replicatest

import (
	"log/slog"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/txdb/txdb/internal/cluster/replica"
	"github.com/txdb/txdb/storage"
)

// Node holds the only replica of shard 0, in memory.
type Node struct {
	Set     *replica.Set
	Replica *replica.Replica
	// Store is the replica's store, for changing it behind the back of its log.
	Store *storage.Store
}

// Start returns a node that stops with the test.
func Start(t *testing.T, number int) Node {
	must := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	log := slog.New(slog.DiscardHandler)
	dir, err := storage.OpenNode(storage.Options{Path: "/data", FS: vfs.NewMem(), CacheBytes: 1 << 20, Logger: log})
	must(err)
	t.Cleanup(func() { must(dir.Close()) })
	must(dir.Adopt())
	must(replica.Seed(dir, number, 0))
	set, err := replica.Open(replica.Config{Dir: dir, Node: number, Tick: 10 * time.Millisecond, LogBytes: 1 << 20, Logger: log})
	t.Cleanup(set.Close)
	must(err)
	store, err := dir.Shard(0)
	must(err)
	return Node{Set: set, Replica: set.Get(0), Store: store}
}
