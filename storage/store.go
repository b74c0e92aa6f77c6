package storage

import (
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/bloom"
	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/txdb/txdb/sql/pgerr"
)

// Store is one shard's Pebble store. It has one log, so a synced batch makes
// every earlier batch of the same store durable too. In a cluster, transactions
// get Stores that have a Backend in place of Pebble.
type Store struct {
	db      *pebble.DB
	backend Backend
	source  Source // one of those, or a view of it
	name    string
	opts    *pebble.Options
	dir     *Dir
	files   atomic.Uint64 // names the files that Loaders write

	corruptions atomic.Uint64

	reclaimer  *reclaimer
	tableBytes int64                    // its part of the directory's usage
	cuts       atomic.Pointer[[][]byte] // the keys that no new file may cross, in order
}

func (d *Dir) openStore(name string, shards int, cache *pebble.Cache, mayCreate, isNew bool) (*Store, error) {
	s := &Store{dir: d, name: name}
	log := pebbleLog{d.opts.Logger.With("store", name), d.opts.Fatal}
	s.reclaimer = newReclaimer(s)
	var fs vfs.FS = orderedFS{d.opts.FS}
	if d.OnDisk() {
		fs = sparingFS{fs, d}
	}
	opts := &pebble.Options{
		FS:                 fs,
		Cache:              cache,
		Comparer:           comparer,
		Logger:             log,
		FormatMajorVersion: pebble.FormatTableFormatV6,
		ErrorIfNotExists:   !mayCreate,
		ErrorIfNotPristine: isNew,
		// Pebble charges memtables to the block cache.
		MemTableSize:                uint64(min(max(d.opts.CacheBytes/8/int64(shards), 1<<20), 32<<20)),
		MemTableStopWritesThreshold: 4,
		L0CompactionThreshold:       4,
		L0StopWritesThreshold:       200,
		LBaseMaxBytes:               256 << 20,
		FlushDelayDeleteRange:       5 * time.Second,
		EventListener: &pebble.EventListener{
			BackgroundError: func(err error) {
				d.usage.failedAt.Store(time.Now().UnixNano())
				log.Error("background storage work failed", "error", err)
			},
			FlushEnd:      func(pebble.FlushInfo) { s.reclaimer.wakeUp() },
			TableIngested: func(pebble.TableIngestInfo) { s.reclaimer.wakeUp() },
			// The read fails too. The server goes on, so that the rest can be saved.
			DataCorruption: func(info pebble.DataCorruptionInfo) {
				s.corruptions.Add(1)
				log.Error("a data file is damaged", "file", info.Path, "error", info.Details)
			},
			WriteStallBegin: func(info pebble.WriteStallBeginInfo) { log.Warn("writes are stalled", "reason", info.Reason) },
		},
	}
	opts.TargetFileSizes[0] = 8 << 20
	opts.Experimental.SpanPolicyFunc = s.nextCut
	opts.Levels[0] = pebble.LevelOptions{
		BlockSize:      16 << 10,
		IndexBlockSize: 128 << 10,
		FilterPolicy:   bloom.FilterPolicy(10),
		Compression:    func() *sstable.CompressionProfile { return sstable.SnappyCompression },
	}
	opts.EnsureDefaults()
	db, err := pebble.Open(d.join(name), opts)
	if err != nil {
		return nil, err
	}
	s.db, s.source, s.opts = db, pebbleView{db}, opts
	// A new store's first log is in Pebble's oldest format, where damage reads as
	// the end of the log. A flush starts another.
	if isNew {
		if err := db.Flush(); err != nil {
			return nil, errors.Join(err, db.Close())
		}
	}
	d.usage.stores.Add(1)
	s.reclaimer.start()
	return s, nil
}

// closeFlushLimit bounds a wait that a failing disk would make endless.
const closeFlushLimit = 20 * time.Second

// close leaves nothing in the log of a store on disk, because damage to a log's
// last block cannot be told from a write that a crash cut short.
func (s *Store) close() error {
	if s.backend != nil {
		return nil
	}
	s.reclaimer.close()
	if s.dir.OnDisk() && s.dir.Space() != Critical {
		if flushed, err := s.db.AsyncFlush(); err == nil {
			select {
			case <-flushed:
			case <-time.After(closeFlushLimit):
			}
		}
	}
	return s.db.Close()
}

// Stats describes a store. Its counts run from the start of the server.
type Stats struct{ DiskBytes, CompactionDebt, LogBytes, Corruptions uint64 }

// Stats returns the current figures.
func (s *Store) Stats() Stats {
	if s.backend != nil {
		return s.backend.Stats()
	}
	m := s.db.Metrics()
	return Stats{m.DiskSpaceUsage(), m.Compact.EstimatedDebt, m.WAL.BytesWritten, s.corruptions.Load()}
}

// Range returns an iterator over all versions of the keys in [start, end).
func (s *Store) Range(start, end []byte) (Iterator, error) {
	bounds := AppendBare(AppendBare(make([]byte, 0, len(start)+len(end)+2), start), end)
	return s.source.Iterate(bounds[:len(start)+1], bounds[len(start)+1:])
}

// Iterate makes a Store a Source.
func (s *Store) Iterate(lower, upper []byte) (Iterator, error) { return s.source.Iterate(lower, upper) }

// Points returns an iterator meant for SeekPrefixGE.
func (s *Store) Points() (Iterator, error) { return s.source.Iterate(nil, nil) }

// Sync makes every batch written so far durable.
func (s *Store) Sync() {
	if s.backend != nil {
		return // they are
	}
	defer pgerr.OnPanic(s.stopProcess)
	s.check(s.db.LogData(nil, pebble.Sync))
}

func (s *Store) check(err error) {
	if err != nil {
		s.dir.opts.Fatal(fmt.Errorf("storage failed: %s: %w", s.name, err))
	}
}

// stopProcess is the handler for pgerr.OnPanic around writes. Pebble reports some
// failures of its log by panicking, and no caller may recover and carry on after one.
func (s *Store) stopProcess(p *pgerr.Panic) {
	s.check(fmt.Errorf("%v\n%s", p.Cause, p.Stack))
}

type pebbleLog struct {
	*slog.Logger
	fatal func(error)
}

func (l pebbleLog) Infof(format string, args ...any)  { l.Debug(fmt.Sprintf(format, args...)) }
func (l pebbleLog) Errorf(format string, args ...any) { l.Error(fmt.Sprintf(format, args...)) }
func (l pebbleLog) Fatalf(format string, args ...any) {
	l.fatal(fmt.Errorf("storage failed: "+format, args...))
}
