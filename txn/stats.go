package txn

import (
	"sync/atomic"

	"github.com/txdb/txdb/internal/stat"
	"github.com/txdb/txdb/storage"
	"github.com/txdb/txdb/twopc"
)

// LockWaits times the waits for locks that have ended.
func (db *DB) LockWaits() *stat.Timer { return &db.locks.Graph.Waits }

// CommitPhases times the steps of commits over several shards.
func (db *DB) CommitPhases() *twopc.Phases { return &db.commits.Phases }

// Delegated counts the pieces of scans that other nodes have done.
func (db *DB) Delegated() *atomic.Uint64 { return &db.delegatedPieces }

// StoreStats describes each shard's store.
func (db *DB) StoreStats() (stats []storage.Stats) {
	for _, store := range db.dir.Stores {
		stats = append(stats, store.Stats())
	}
	return stats
}

// DiskFull reports whether writes are being refused for lack of space.
func (db *DB) DiskFull() bool { return db.space() != storage.Ample }

// WrittenKeys counts the writes that were committed to a table or index since the start.
func (db *DB) WrittenKeys(prefix []byte) int64 {
	if count, ok := db.writeCounts.Load(string(prefix)); ok {
		return count.(*atomic.Int64).Load()
	}
	return 0
}

func (db *DB) countWrites(prefix string, n int64) {
	count, ok := db.writeCounts.Load(prefix)
	if !ok {
		count, _ = db.writeCounts.LoadOrStore(prefix, new(atomic.Int64))
	}
	count.(*atomic.Int64).Add(n)
}
