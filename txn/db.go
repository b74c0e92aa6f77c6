// Package txn runs transactions over ordered keys: it gives each isolation level
// its meaning and routes keys to shards. It knows no SQL, and is internal to txdb.
//
// A DB has Clients, a Client runs one Txn at a time, and a Txn reads and writes
// through Views, one for each statement. An UPDATE of one row looks like this:
//
//	t := client.Begin(Options{Level: ReadCommitted}) // txn.go
//	v, err := t.Statement()                          // view.go: takes the snapshot
//	row, found, err := v.Get(place, key, true)       // read.go, or v.Scan in scan.go
//	newer, outcome, err := v.LockRowToWrite(row.Ref, ForNoKeyUpdate) // rowlock.go
//	err = v.Update(row.Ref, value, false)            // write.go: leaves an intent in memory
//	v.Close()
//	err = t.Commit()                                 // commit.go
//
// A Client and all that belongs to it are used by one goroutine at a time, except
// where noted. Errors meant for users are *pgerr.Error.
//
// The subpackages keep the state that transactions share: clock has the timestamps and
// snapshots, shard the row locks and uncommitted writes, locks the table and advisory
// locks, ssi the conflicts between serializable transactions, and escrow the reservations.
// docs/storage.md explains the design.
package txn

import (
	"errors"
	"os"
	"sync"
	"sync/atomic"

	"github.com/txdb/txdb/internal/quota"
	"github.com/txdb/txdb/mvcc"
	"github.com/txdb/txdb/storage"
	"github.com/txdb/txdb/twopc"
	"github.com/txdb/txdb/txn/clock"
	"github.com/txdb/txdb/txn/escrow"
	"github.com/txdb/txdb/txn/feed"
	"github.com/txdb/txdb/txn/lease"
	"github.com/txdb/txdb/txn/locks"
	"github.com/txdb/txdb/txn/notify"
	"github.com/txdb/txdb/txn/readers"
	"github.com/txdb/txdb/txn/shard"
	"github.com/txdb/txdb/txn/ssi"
)

// DB is an open database. It is safe for concurrent use.
type DB struct {
	cfg     Config
	dir     *storage.Dir
	shard0  *storage.Store // also keeps the records that belong to no one shard
	tempDir string

	shards    []*shard.Shard
	spills    *mvcc.Spills
	clock     *clock.Clock
	snapshots *clock.Snapshots
	locks     *locks.Manager
	ssi       *ssi.Tracker
	commits   *twopc.Coordinator // nil on a standby
	prepared  preparedRegistry
	ledger    escrow.Ledger
	leases    *lease.Manager
	hub       notify.Hub
	feed      *feed.Feed // nil on a standby

	// In a cluster, the SQL leader has the first of these, and a reader the second.
	readers      *readers.Registry
	subscription *readers.Subscription

	maintenance maintenance
	memory      *quota.Pool
	shares      memoryShares

	lastTxnID       atomic.Uint64
	rowIDs          rowIDAllocator
	xids            xidAllocator
	delegatedPieces atomic.Uint64
	writeCounts     sync.Map // relation prefix to *atomic.Int64

	// watchMu keeps calls of Config.Watch from overlapping.
	watchMu sync.Mutex
	// freezing is held by Freeze, and shared by whoever changes a counter or a prepared transaction.
	freezing sync.RWMutex

	mu       sync.Mutex // guards the rest
	clients  map[*Client]struct{}
	exported map[string]exportedSnapshot
}

// Close closes the database. No client may be in use. Prepared transactions
// stay prepared.
func (db *DB) Close() error {
	db.closeReaderLinks()
	if !db.cfg.Standby {
		db.stopMaintenance()
		db.clock.Close()
	}
	return errors.Join(db.dir.Close(), db.removeTempDir())
}

func (db *DB) removeTempDir() error {
	if db.tempDir == db.dir.TempPath() {
		return nil // the next start empties it
	}
	return os.RemoveAll(db.tempDir)
}

// Shards returns the number of shards.
func (db *DB) Shards() int { return len(db.shards) }

// TempDir returns a directory of the operating system for spill files. It is
// empty at each start.
func (db *DB) TempDir() string { return db.tempDir }
