// Package statistics samples tables for the optimizer, without being asked.
//
// Statistics live in memory. They are gathered when a plan first needs them,
// and again once enough rows have been written. A small table is read on the
// spot; a large one in the background, while plans use what its first rows show.
package statistics

import (
	"errors"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/txdb/txdb/planner/optimize"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/executor/table"
	"github.com/txdb/txdb/txn"
)

// A background scan reads stretchRows at a time, and then rests restFactor times as long
// as that took. So it holds no snapshot for long, and leaves the cores to queries.
const (
	stretchRows = 500_000
	restFactor  = 9
)

// Cache holds the statistics of all tables.
type Cache struct {
	db     *txn.DB
	tables sync.Map // store → *Table

	// One stretch of a background scan runs at a time, on client.
	background sync.Mutex
	client     *txn.Client
	closing    chan struct{}
	running    sync.WaitGroup
}

// Table is one table's entry.
type Table struct {
	cache  *Cache
	prefix []byte
	// written counts rows as statements write them. Commits are counted again
	// by txn, so statistics taken between the two also go stale.
	written  atomic.Int64
	current  atomic.Pointer[Version]
	scanning atomic.Bool
}

// Version is a table's statistics at one time.
type Version struct {
	optimize.Statistics
	table   *Table
	changes int64
}

// New returns an empty cache.
func New(db *txn.DB) *Cache {
	return &Cache{db: db, client: db.NewClient(0), closing: make(chan struct{})}
}

var errClosing = errors.New("server is closing")

// Close stops background work.
func (c *Cache) Close() {
	close(c.closing)
	c.client.Interrupt(errClosing)
	c.running.Wait()
	c.client.Close()
}

func (c *Cache) table(store uint32) *Table {
	entry, ok := c.tables.Load(store)
	if !ok {
		entry, _ = c.tables.LoadOrStore(store, &Table{cache: c, prefix: table.Prefix(store)})
	}
	return entry.(*Table)
}

// Wrote counts rows written to a store.
func (c *Cache) Wrote(store uint32, rows int64) { c.table(store).written.Add(rows) }

// Rows returns the last estimate of a store's rows, or -1 if there is none.
func (c *Cache) Rows(store uint32) float64 {
	if t, ok := c.tables.Load(store); ok {
		if v := t.(*Table).current.Load(); v != nil {
			return v.Rows
		}
	}
	return -1
}

// Forget drops a store's entry.
func (c *Cache) Forget(store uint32) { c.tables.Delete(store) }

func (t *Table) changes() int64 { return t.written.Load() + t.cache.db.WrittenKeys(t.prefix) }

// Stale reports whether a plan made from v should be made again.
func (v *Version) Stale() bool {
	t := v.table
	return t.current.Load() != v || !t.scanning.Load() && float64(t.changes()-v.changes) > min(v.Rows, 100)+v.Rows/2
}

// Get returns a table's statistics, reading what it must through tx.
func (c *Cache) Get(tx *txn.Txn, cat *catalog.Snapshot, r *catalog.Relation) *Version {
	t := c.table(r.Store)
	old := t.current.Load()
	if old != nil && !old.Stale() {
		return old
	}
	v, err := t.gather(tx, cat, r, sampleRows)
	if errors.Is(err, errMore) {
		if old != nil && old.Rows > sampleRows {
			v.Statistics = old.Statistics
		}
		v.Rows = max(v.Rows, 2*sampleRows, float64(t.written.Load()))
		defer c.scanLater(t, cat, r)
	}
	// After any other error the sample is short, and the statement meets the error itself.
	t.current.Store(v)
	return v
}

func (c *Cache) scanLater(t *Table, cat *catalog.Snapshot, r *catalog.Relation) {
	if !t.scanning.CompareAndSwap(false, true) {
		return
	}
	c.running.Go(func() {
		defer t.scanning.Store(false)
		s, changes := newSampler(r), t.changes()
		for {
			took, err := c.readStretch(s)
			more := errors.Is(err, errMore)
			// Too few rows means that the large ones are not committed yet. Part of a table
			// gives a least count, which is of use only while the estimate is far below it.
			if err == nil && s.rows > sampleRows || more && float64(s.rows) >= 2*c.Rows(r.Store) {
				t.current.Store(&Version{s.statistics(cat), t, changes})
			}
			if !more {
				return
			}
			select {
			case <-time.After(restFactor * took):
			case <-c.closing:
				return
			}
		}
	})
}

func (c *Cache) readStretch(s *sampler) (time.Duration, error) {
	c.background.Lock()
	defer c.background.Unlock()
	tx := c.client.Begin(txn.Options{ReadOnly: true})
	defer tx.Rollback()
	start := time.Now()
	err := s.read(tx, stretchRows)
	return time.Since(start), err
}

// Analyze reads a whole table now.
func (c *Cache) Analyze(tx *txn.Txn, cat *catalog.Snapshot, r *catalog.Relation) error {
	t := c.table(r.Store)
	v, err := t.gather(tx, cat, r, math.MaxInt)
	if err == nil {
		t.current.Store(v)
	}
	return err
}

// gather samples a table's first rows, and returns errMore with them if there are more than limit.
func (t *Table) gather(tx *txn.Txn, cat *catalog.Snapshot, r *catalog.Relation, limit int) (*Version, error) {
	s, changes := newSampler(r), t.changes()
	err := s.read(tx, limit)
	return &Version{s.statistics(cat), t, changes}, err
}
