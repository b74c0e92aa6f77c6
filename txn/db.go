// Package txn runs transactions over ordered keys: it gives each isolation level
// its meaning and routes keys to shards. It knows no SQL, and is internal to txdb.
//
// A DB has Clients, a Client runs one Txn at a time, and a Txn reads and writes
// through Views, one for each statement. A Client and all that belongs to it are
// used by one goroutine at a time, except where noted. Errors meant for users
// are *pgerr.Error. docs/storage.md explains the design.
package txn

import (
	"cmp"
	"errors"
	"log/slog"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/txdb/txdb/internal/quota"
	"github.com/txdb/txdb/mvcc"
	"github.com/txdb/txdb/storage"
	"github.com/txdb/txdb/twopc"
	"github.com/txdb/txdb/txn/arbiter"
	"github.com/txdb/txdb/txn/shard"
	"github.com/txdb/txdb/txn/ssi"
)

const (
	defaultCacheBytes = 256 << 20
	defaultSpillBytes = 32 << 20
)

// Config describes a database to Open.
type Config struct {
	Dir    string
	Memory bool   // keep nothing on disk
	FS     vfs.FS // for tests
	// Replicas, in a cluster, takes the place of those.
	Replicas *storage.Dir
	// Standby says that Replicas is frozen, and can serve only Options.AsOf.
	Standby    bool
	Shards     int   // 0 means the directory's count, or 1
	CacheBytes int64 // all data caches together
	// TotalMemory bounds what clients can make the server hold besides. 0 means no limit.
	TotalMemory int64
	// SpillBytes is the memory that a transaction's writes and locks may take
	// before they go to the store. 0 means 32 MB.
	SpillBytes          int
	History             time.Duration // how far back Options.AsOf may go
	LockingSerializable bool          // two-phase locking in place of SSI
	Logger              *slog.Logger
	// Fatal is called when a log cannot be written or an invariant is broken, and
	// must not return. The default exits the process.
	Fatal func(error)

	// DescribeKey and DescribeTable name things in explanations, and may be
	// nil. DescribeKey may be given a bare store prefix. They must take no locks
	// of this package.
	DescribeKey   func(key []byte) (table, keyText string)
	DescribeTable func(id uint32) string
	// Watch gets each commit's changes to catalog keys (a nil Value is a
	// deletion) once they are durable, and before the transaction's locks are
	// released. Calls do not overlap.
	Watch func(changes []Entry)

	upkeepPeriod time.Duration // lets a test call Maintain itself
}

// DB is an open database. It is safe for concurrent use.
type DB struct {
	cfg     Config
	dir     *storage.Dir
	home    *storage.Store // shard 0, which keeps the records that are not per shard
	shards  []*shard.Shard
	spills  *mvcc.Spills
	arbiter *arbiter.Arbiter
	clock   *arbiter.Clock
	ssi     *ssi.Tracker
	commits *twopc.Coordinator
	tempDir string
	memory  *quota.Pool
	shares  shares

	lastTxn   atomic.Uint64
	delegated atomic.Uint64
	rowIDs    rowIDs
	xids      xids
	written   sync.Map // store prefix to *atomic.Int64
	watchMu   sync.Mutex
	leases    leases
	xa        preparedSet
	janitor   janitor
	// freezing is held by Freeze, and shared by whoever changes a counter or a prepared transaction.
	freezing sync.RWMutex

	mu       sync.Mutex
	clients  map[*Client]struct{}
	exported map[string]exportedSnapshot
}

// Open opens a database and finishes what a crash interrupted.
func Open(cfg Config) (*DB, error) {
	cfg.Logger = cmp.Or(cfg.Logger, slog.Default())
	cfg.CacheBytes = cmp.Or(cfg.CacheBytes, defaultCacheBytes)
	cfg.SpillBytes = cmp.Or(cfg.SpillBytes, defaultSpillBytes)
	dir, err := openDir(cfg)
	if err != nil {
		return nil, err
	}
	db := &DB{
		cfg: cfg, dir: dir, home: dir.Stores[0], tempDir: dir.TempPath(),
		clients: map[*Client]struct{}{}, exported: map[string]exportedSnapshot{},
	}
	db.divideMemory()
	err = db.recover()
	if err == nil && !dir.OnDisk() {
		db.tempDir, err = os.MkdirTemp("", "txdb-")
	}
	if err != nil {
		return nil, errors.Join(err, dir.Close())
	}
	if !cfg.Standby {
		db.startJanitor()
	}
	return db, nil
}

func openDir(cfg Config) (*storage.Dir, error) {
	if cfg.Replicas != nil {
		return cfg.Replicas, nil
	}
	fs, path := cfg.FS, cfg.Dir
	if cfg.Memory {
		fs, path = vfs.NewMem(), ""
	}
	if fs == nil {
		fs = vfs.Default
		if path == "" {
			return nil, errors.New("no data directory was given")
		}
	}
	return storage.Open(storage.Options{
		Path: cmp.Or(path, "/"), FS: fs, Shards: cfg.Shards, CacheBytes: StoreCacheBytes(cfg.CacheBytes), Logger: cfg.Logger, Fatal: cfg.Fatal,
	})
}

// StoreCacheBytes returns the stores' share of the caches. The rest is for versions.
func StoreCacheBytes(all int64) int64 { return all - all*7/12 }

func (db *DB) recover() (err error) {
	if !db.cfg.Standby {
		db.commits, err = twopc.Recover(db.dir.Stores)
		if err != nil {
			return err
		}
	}
	db.spills, err = mvcc.LoadSpills(db.home)
	if err != nil {
		return err
	}
	var versions []*mvcc.Versions
	cacheBytes := db.cfg.CacheBytes - StoreCacheBytes(db.cfg.CacheBytes)
	for _, disk := range db.dir.Stores {
		versions = append(versions, mvcc.NewVersions(disk, db.spills, cacheBytes/int64(len(db.dir.Stores))))
	}
	newClock := db.recoverClock
	if db.cfg.Standby {
		newClock = db.standbyClock
	}
	clock, horizon, err := newClock(versions)
	if err != nil {
		return err
	}
	db.clock, db.ssi, db.arbiter = clock, ssi.NewTracker(clock.Durable), arbiter.New(clock, horizon)
	db.arbiter.Hub.Memory = db.shares.notifications
	for _, store := range versions {
		db.shards = append(db.shards, shard.New(store, &db.arbiter.Graph))
	}
	if db.cfg.Standby {
		return nil
	}
	return errors.Join(db.recoverRowIDs(), db.recoverXIDs(), db.recoverPrepared(), db.recoverGarbage())
}

// recoverClock returns a clock above every time that was used, whatever the wall
// clock says, and the time up to which versions were collected.
func (db *DB) recoverClock(versions []*mvcc.Versions) (clock *arbiter.Clock, horizon Timestamp, err error) {
	for _, store := range versions {
		collected, err := store.Collected()
		if err != nil {
			return nil, 0, err
		}
		horizon = max(horizon, collected)
	}
	ceiling, err := db.home.LoadNumber(storage.ClockRecord, "")
	if err != nil {
		return nil, 0, err
	}
	clock = arbiter.NewClock(max(Timestamp(ceiling), horizon), func(ceiling Timestamp) {
		db.home.Save(storage.NumberRecord(storage.ClockRecord, "", uint64(ceiling)))
	})
	if db.cfg.Replicas != nil {
		clock.Tick() // saves a bound on the first snapshot, for a successor with a slower clock
	}
	return clock, horizon, nil
}

// Close closes the database. No client may be in use. Prepared transactions
// stay prepared.
func (db *DB) Close() error {
	if !db.cfg.Standby {
		db.stopJanitor()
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

// WrittenKeys counts the writes committed to a table or index since the start.
func (db *DB) WrittenKeys(storePrefix []byte) int64 {
	if count, ok := db.written.Load(string(storePrefix)); ok {
		return count.(*atomic.Int64).Load()
	}
	return 0
}

func (db *DB) countWritten(store string, n int64) {
	count, ok := db.written.Load(store)
	if !ok {
		count, _ = db.written.LoadOrStore(store, new(atomic.Int64))
	}
	count.(*atomic.Int64).Add(n)
}
