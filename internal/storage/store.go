package storage

import (
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/bloom"
	"github.com/cockroachdb/pebble/v2/sstable"
)

// Store is one shard's Pebble store. It has one log, so a synced batch makes
// every earlier batch of the same store durable too.
type Store struct {
	db    *pebble.DB
	opts  *pebble.Options
	dir   *Dir
	shard int
	files atomic.Uint64 // names the files that Loaders write
}

func (d *Dir) openStore(shard, shards int, cache *pebble.Cache, isNew bool) (*Store, error) {
	log := pebbleLog{d.opts.Logger.With("shard", shard), d.opts.Fatal}
	opts := &pebble.Options{
		FS:                 orderedFS{d.opts.FS},
		Cache:              cache,
		Comparer:           comparer,
		Logger:             log,
		FormatMajorVersion: pebble.FormatTableFormatV6,
		ErrorIfNotExists:   !isNew,
		ErrorIfNotPristine: isNew,
		// Pebble charges memtables to the block cache.
		MemTableSize:                uint64(min(max(d.opts.CacheBytes/8/int64(shards), 1<<20), 32<<20)),
		MemTableStopWritesThreshold: 4,
		L0CompactionThreshold:       4,
		L0StopWritesThreshold:       200,
		LBaseMaxBytes:               256 << 20,
		FlushDelayDeleteRange:       5 * time.Second,
		EventListener: &pebble.EventListener{
			BackgroundError: func(err error) { log.Error("background storage work failed", "error", err) },
			WriteStallBegin: func(info pebble.WriteStallBeginInfo) { log.Warn("writes are stalled", "reason", info.Reason) },
		},
	}
	opts.TargetFileSizes[0] = 8 << 20
	opts.Levels[0] = pebble.LevelOptions{
		BlockSize:      16 << 10,
		IndexBlockSize: 128 << 10,
		FilterPolicy:   bloom.FilterPolicy(10),
		Compression:    func() *sstable.CompressionProfile { return sstable.SnappyCompression },
	}
	opts.EnsureDefaults()
	db, err := pebble.Open(d.join(fmt.Sprintf("shard-%d", shard)), opts)
	if err != nil {
		return nil, err
	}
	return &Store{db: db, opts: opts, dir: d, shard: shard}, nil
}

// Range returns an iterator over all versions of the keys in [start, end).
func (s *Store) Range(start, end []byte) (*pebble.Iterator, error) {
	bounds := AppendBare(AppendBare(make([]byte, 0, len(start)+len(end)+2), start), end)
	return s.db.NewIter(&pebble.IterOptions{LowerBound: bounds[:len(start)+1], UpperBound: bounds[len(start)+1:]})
}

var pointOptions = pebble.IterOptions{UseL6Filters: true}

// Points returns an iterator meant for SeekPrefixGE.
func (s *Store) Points() (*pebble.Iterator, error) { return s.db.NewIter(&pointOptions) }

// Sync makes every batch written so far durable.
func (s *Store) Sync() {
	defer s.stopOnPanic()
	s.check(s.db.LogData(nil, pebble.Sync))
}

func (s *Store) check(err error) {
	if err != nil {
		s.dir.opts.Fatal(fmt.Errorf("shard %d: %w", s.shard, err))
	}
}

// stopOnPanic, when deferred, makes fatal the panics with which Pebble reports
// some failures of its log, so that no caller's recover can carry on after one.
func (s *Store) stopOnPanic() {
	if cause := recover(); cause != nil {
		s.check(fmt.Errorf("%v\n%s", cause, debug.Stack()))
	}
}

type pebbleLog struct {
	*slog.Logger
	fatal func(error)
}

func (l pebbleLog) Infof(format string, args ...any)  { l.Debug(fmt.Sprintf(format, args...)) }
func (l pebbleLog) Errorf(format string, args ...any) { l.Error(fmt.Sprintf(format, args...)) }
func (l pebbleLog) Fatalf(format string, args ...any) { l.fatal(fmt.Errorf(format, args...)) }
