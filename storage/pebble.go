package storage

import (
	"fmt"
	"log/slog"
	"math"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/bloom"
	"github.com/cockroachdb/pebble/v2/sstable"
)

// The bounds on the size of a memtable.
const (
	minMemTableBytes = 1 << 20
	maxMemTableBytes = 32 << 20
)

// memTableBytes returns the size of a memtable. Pebble charges them to the block cache, of
// which one for each store takes an eighth.
func (d *Dir) memTableBytes(stores int) int64 {
	return min(max(d.opts.CacheBytes/8/int64(stores), minMemTableBytes), maxMemTableBytes)
}

// pebbleOptions returns how Pebble is set up and tuned for a store.
func (s *Store) pebbleOptions(store storeOptions) *pebble.Options {
	d := s.dir
	log := pebbleLog{Logger: d.opts.Logger.With("store", s.name), fatal: d.opts.Fatal}
	opts := &pebble.Options{
		FS:                          d.storeFS(),
		Cache:                       store.cache,
		Comparer:                    comparer,
		Logger:                      log,
		EventListener:               s.eventListener(log.Logger),
		FormatMajorVersion:          pebble.FormatTableFormatV6,
		ErrorIfNotExists:            !store.mayCreate,
		ErrorIfNotPristine:          store.isNew,
		MemTableSize:                uint64(d.memTableBytes(store.sharedBy)),
		MemTableStopWritesThreshold: 4,
		L0CompactionThreshold:       4,
		L0StopWritesThreshold:       200,
		LBaseMaxBytes:               256 << 20,
		FlushDelayDeleteRange:       5 * time.Second,
	}
	if d.opts.isScratch {
		opts.DisableAutomaticCompactions = true
		opts.L0StopWritesThreshold = math.MaxInt32
	}
	opts.TargetFileSizes[0] = 8 << 20
	opts.Experimental.SpanPolicyFunc = s.nextBoundary
	opts.Levels[0] = pebble.LevelOptions{ // the other levels inherit these
		BlockSize:      BlockBytes,
		IndexBlockSize: 128 << 10,
		FilterPolicy:   bloom.FilterPolicy(10), // bits for each key
		Compression:    func() *sstable.CompressionProfile { return sstable.MinLZCompression },
	}
	opts.EnsureDefaults()
	return opts
}

func (s *Store) eventListener(log *slog.Logger) *pebble.EventListener {
	return &pebble.EventListener{
		BackgroundError: func(err error) {
			s.dir.usage.failedAt.Store(time.Now().UnixNano())
			log.Error("background storage work failed", "error", err)
		},
		// New files change the store's size, which the reclaimer measures.
		FlushEnd:      func(pebble.FlushInfo) { s.reclaimer.wakeUp() },
		TableIngested: func(pebble.TableIngestInfo) { s.reclaimer.wakeUp() },
		// The read fails too. The server goes on, so that the rest can be saved.
		DataCorruption: func(info pebble.DataCorruptionInfo) {
			s.corruptions.Add(1)
			log.Error("a data file is damaged", "file", info.Path, "error", info.Details)
		},
		WriteStallBegin: func(info pebble.WriteStallBeginInfo) { log.Warn("writes are stalled", "reason", info.Reason) },
	}
}

// pebbleLog passes Pebble's log to ours. Its routine messages become debug messages.
type pebbleLog struct {
	*slog.Logger
	fatal func(error)
}

func (l pebbleLog) Infof(format string, args ...any) { l.Debug(fmt.Sprintf(format, args...)) }

func (l pebbleLog) Errorf(format string, args ...any) { l.Error(fmt.Sprintf(format, args...)) }

func (l pebbleLog) Fatalf(format string, args ...any) {
	l.fatal(fmt.Errorf("storage failed: "+format, args...))
}
