package storage

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2"
	dto "github.com/prometheus/client_model/go"

	"github.com/txdb/txdb/sql/pgerr"
)

// Store is one shard's Pebble store. It has one log, so a synced batch makes
// every earlier batch of the same store durable too. In a cluster, transactions
// get Stores that have a Backend in place of Pebble.
type Store struct {
	name string
	dir  *Dir

	db         *pebble.DB // nil if there is a backend, or if the store is frozen
	backend    Backend
	replicated Replicated // backend, if it can have an outage
	source     Source     // what reads go to: db, backend, or a view of either

	// The rest is set only beside db.
	opts        *pebble.Options
	loadedFiles atomic.Uint64 // numbers the files that Loaders write
	corruptions atomic.Uint64
	reclaimer   *reclaimer
	growth      *blockCacheGrowth        // nil in a cluster
	tableBytes  int64                    // its part of the directory's usage
	boundaries  atomic.Pointer[[][]byte] // the keys that no new file may cross, in order

	journal   *journal // nil unless the directory's stores share their syncs
	shard     int
	order     sync.Mutex // gives batches one order in the store and the journal
	lastBatch uint64     // the JournalRecord's number; guarded by order
}

// storeOptions is the arguments of openStore.
type storeOptions struct {
	cache     *pebble.Cache
	sharedBy  int  // how many stores use the cache
	mayCreate bool // it is no error if the store is missing
	isNew     bool // it is an error if the store has data
}

func (d *Dir) openStore(name string, opts storeOptions) (*Store, error) {
	s := &Store{dir: d, name: name}
	s.reclaimer = newReclaimer(s)
	s.opts = s.pebbleOptions(opts)
	db, err := pebble.Open(d.join(name), s.opts)
	if err != nil {
		return nil, err
	}
	s.db = db
	s.source = pebbleView{db}
	// A new store's first log is in Pebble's oldest format, where damage reads as
	// the end of the log. A flush starts another.
	if opts.isNew {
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
		s.tryFlush()
	}
	return s.db.Close()
}

// tryFlush writes the memtables to files. If that fails, the log still has their data.
func (s *Store) tryFlush() {
	flushed, err := s.db.AsyncFlush()
	if err != nil {
		return
	}
	select {
	case <-flushed:
	case <-time.After(closeFlushLimit):
	}
}

// Stats describes a store. Its counts run from the start of the server.
type Stats struct {
	DiskBytes      uint64
	CompactionDebt uint64 // bytes that compactions have yet to rewrite
	LogBytes       uint64 // written to the log
	LogSyncs       uint64
	Corruptions    uint64 // reads that met a damaged file
}

// Stats returns the current figures.
func (s *Store) Stats() Stats {
	if s.backend != nil {
		return s.backend.Stats()
	}
	m := s.db.Metrics()
	var syncs dto.Metric
	_ = m.LogWriter.FsyncLatency.Write(&syncs) // a histogram never fails to
	return Stats{
		LogSyncs:       syncs.GetHistogram().GetSampleCount(),
		DiskBytes:      m.DiskSpaceUsage(),
		CompactionDebt: m.Compact.EstimatedDebt,
		LogBytes:       m.WAL.BytesWritten,
		Corruptions:    s.corruptions.Load(),
	}
}

// Range returns an iterator over all versions of the keys in [start, end).
func (s *Store) Range(start, end []byte) (Iterator, error) {
	bounds := make([]byte, 0, len(start)+len(end)+2) // one allocation for both
	bounds = AppendBare(bounds, start)
	middle := len(bounds)
	bounds = AppendBare(bounds, end)
	return s.source.Iterate(bounds[:middle], bounds[middle:])
}

// Iterate makes a Store a Source.
func (s *Store) Iterate(lower, upper []byte) (Iterator, error) { return s.source.Iterate(lower, upper) }

// PointIterator returns an iterator for looking up single keys with SeekPrefixGE.
func (s *Store) PointIterator() (Iterator, error) { return s.source.Iterate(nil, nil) }

// Sync makes every batch written so far durable.
func (s *Store) Sync() {
	switch {
	case s.backend != nil: // its batches are durable once they are written
	case s.journal != nil:
		s.NewBatch().Sync()
	default:
		s.syncLog()
	}
}

// syncLog syncs the store's own log.
func (s *Store) syncLog() {
	defer pgerr.OnPanic(s.stopProcess)
	s.check(s.db.LogData(nil, pebble.Sync))
}

// check stops the process if a write has failed.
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
