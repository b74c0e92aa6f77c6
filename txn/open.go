package txn

import (
	"cmp"
	"errors"
	"log/slog"
	"os"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/txdb/txdb/mvcc"
	"github.com/txdb/txdb/storage"
	"github.com/txdb/txdb/twopc"
	"github.com/txdb/txdb/txn/clock"
	"github.com/txdb/txdb/txn/lease"
	"github.com/txdb/txdb/txn/locks"
	"github.com/txdb/txdb/txn/readers"
	"github.com/txdb/txdb/txn/shard"
	"github.com/txdb/txdb/txn/ssi"
	"github.com/txdb/txdb/txn/standby"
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
	// Replicas, in a cluster, takes the place of Dir, Memory and FS.
	Replicas *storage.Dir
	// Standby says that Replicas is frozen, and can serve only Options.AsOf.
	Standby bool
	// Reader, together with Standby, says instead that Replicas follow the SQL leader, and serve current reads.
	Reader *readers.Source

	Shards     int   // 0 means the directory's count, or 1
	CacheBytes int64 // all data caches together
	// TotalMemory bounds what clients can make the server hold beside the caches. 0 means no limit.
	TotalMemory int64
	// SpillBytes is the memory that a transaction's writes and locks may take
	// before they go to the stores. 0 means 32 MB.
	SpillBytes          int
	History             time.Duration // how far back Options.AsOf may go
	SlotKeepBytes       int64         // the most that a replication slot may hold; 0 means no limit
	LockingSerializable bool          // two-phase locking in place of SSI

	Logger *slog.Logger
	// Fatal is called when a log cannot be written or an invariant is broken, and
	// must not return. The default exits the process.
	Fatal func(error)

	// DescribeKey and DescribeTable name things in errors and listings, and may be
	// nil. DescribeKey may be given a bare relation prefix. They must take no locks
	// of this package.
	DescribeKey   func(key []byte) (table, keyText string)
	DescribeTable func(id uint32) string
	// Reservable is needed only by View.Reserve.
	Reservable ReservableRows
	// Watch gets each commit's changes to catalog keys (a nil Value is a
	// deletion) once they are durable, and before the transaction's locks are
	// released. Calls do not overlap.
	Watch func(changes []Entry)

	maintenancePeriod time.Duration // a long one lets a test call Maintain itself
	feedChunkBytes    int           // a small one lets a test have large transactions cheaply
	separateSyncs     bool          // lets a test crash between the syncs of different shards
}

// StoreCacheBytes returns the part of Config.CacheBytes that goes to Pebble. The rest
// is for the caches of package mvcc.
func StoreCacheBytes(all int64) int64 { return all - all*7/12 }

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
		cfg:      cfg,
		dir:      dir,
		shard0:   dir.Stores[0],
		tempDir:  dir.TempPath(),
		locks:    locks.NewManager(),
		clients:  map[*Client]struct{}{},
		exported: map[string]exportedSnapshot{},
	}
	db.divideMemory()
	switch {
	case cfg.Reader != nil:
		err = db.startReader()
	case cfg.Standby:
		err = db.startStandby()
	default:
		err = db.recover()
	}
	if err == nil && !dir.OnDisk() {
		db.tempDir, err = os.MkdirTemp("", "txdb-")
	}
	if err != nil {
		db.closeReaderLinks()
		return nil, errors.Join(err, dir.Close())
	}
	if !cfg.Standby {
		db.startMaintenance()
	}
	return db, nil
}

func openDir(cfg Config) (*storage.Dir, error) {
	if cfg.Replicas != nil {
		return cfg.Replicas, nil
	}
	opts := storage.Options{
		Path:       cmp.Or(cfg.Dir, "/"),
		FS:         cfg.FS,
		Shards:     cfg.Shards,
		CacheBytes: StoreCacheBytes(cfg.CacheBytes),
		ShareSyncs: !cfg.Memory && !cfg.separateSyncs,
		Logger:     cfg.Logger,
		Fatal:      cfg.Fatal,
	}
	switch {
	case cfg.Memory:
		opts.Path = "/"
		opts.FS = vfs.NewMem()
	case cfg.FS == nil && cfg.Dir == "":
		return nil, errors.New("no data directory was given")
	case cfg.FS == nil:
		opts.FS = vfs.Default
	}
	return storage.Open(opts)
}

// recover settles the commits that were under way, and reads the state that the last run left.
func (db *DB) recover() (err error) {
	db.commits, err = twopc.Recover(db.dir.Stores)
	if err != nil {
		return err
	}
	horizon, err := db.loadHorizon()
	if err != nil {
		return err
	}
	db.clock, err = db.recoverClock(horizon)
	if err != nil {
		return err
	}
	if err := db.openShards(horizon); err != nil {
		return err
	}
	if err := db.openFeed(); err != nil {
		return err
	}
	db.refuseKeysInDoubt()
	db.admitReaders()
	return errors.Join(db.recoverRowIDs(), db.recoverXIDs(), db.recoverPrepared(), db.recoverGarbage())
}

// startStandby is recover for frozen replicas, which cannot be written. The clock
// stands at the latest moment that they all have.
func (db *DB) startStandby() error {
	oldest, newest, err := standby.ReadableTimes(db.dir.Stores)
	if errors.Is(err, standby.ErrReplicasApart) && db.cfg.History == 0 {
		// Nobody can read the past here, so only the catalog counts: all that shard 0 has of it.
		var bound uint64
		bound, err = db.shard0.LoadNumber(storage.ClockRecord, "")
		oldest, newest = Timestamp(bound), Timestamp(bound)
	}
	if err != nil {
		return err
	}
	db.clock = clock.Stopped(newest)
	return db.openShards(oldest)
}

// loadHorizon returns the time up to which old versions were collected on any shard.
func (db *DB) loadHorizon() (horizon Timestamp, err error) {
	for _, store := range db.dir.Stores {
		if store.IsLeftOut() {
			continue
		}
		collected, err := mvcc.LoadHorizon(store)
		if err != nil {
			return 0, err
		}
		horizon = max(horizon, collected)
	}
	return horizon, nil
}

// recoverClock returns a clock above every time that was used, whatever the wall clock says.
func (db *DB) recoverClock(horizon Timestamp) (*clock.Clock, error) {
	bound, err := db.shard0.LoadNumber(storage.ClockRecord, "")
	if err != nil {
		return nil, err
	}
	c := clock.New(max(Timestamp(bound), horizon), func(bound Timestamp) {
		db.shard0.Save(storage.NumberRecord(storage.ClockRecord, "", uint64(bound)))
	})
	if db.cfg.Replicas != nil {
		c.Tick() // saves a bound above the first snapshot, in case the next SQL leader's clock is slower
	}
	return c, nil
}

// openShards builds the shards, and all else that depends on db.clock.
func (db *DB) openShards(horizon Timestamp) (err error) {
	db.spills, err = mvcc.LoadSpills(db.shard0)
	if err != nil {
		return err
	}
	db.snapshots = clock.NewSnapshots(db.clock, horizon)
	db.openServices()
	for _, store := range db.dir.Stores {
		versions := mvcc.NewVersions(store, db.spills, db.versionCacheBytes()/int64(len(db.dir.Stores)))
		db.shards = append(db.shards, shard.New(versions, &db.locks.Graph))
	}
	return nil
}

func (db *DB) openServices() {
	db.ssi = ssi.NewTracker(db.clock.Durable)
	db.leases = lease.NewManager(db.shard0, db.clock, db.refuseOnStandby)
}

func (db *DB) versionCacheBytes() int64 {
	return db.cfg.CacheBytes - StoreCacheBytes(db.cfg.CacheBytes)
}
