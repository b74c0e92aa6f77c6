// Package statistics samples tables for the optimizer. Nobody has to run ANALYZE.
//
// Statistics are held in a Cache. Get gathers them when a plan first needs them, and again
// once enough rows have been written. It reads a small table at once. It reads a large one in the
// background, and meanwhile returns the previous statistics, or those of the table's first rows.
//
// What ANALYZE or a background scan has found is also stored, and restored at the next start. Nothing tells how much was
// written in between, so the first Get treats restored statistics as stale: it uses them while it samples the table again.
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
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/txn"
)

// A background scan reads batchRows rows at a time, and then pauses pauseFactor times as long
// as that took. So it holds no snapshot for long, and leaves the cores to queries.
const (
	batchRows   = 500_000
	pauseFactor = 9
)

// Cache holds the statistics of all tables.
type Cache struct {
	db     *txn.DB
	tables sync.Map // file node → *Table

	// One batch of a background scan runs at a time, on client.
	background sync.Mutex
	client     *txn.Client
	closing    chan struct{}
	running    sync.WaitGroup

	// storing orders the changes of records.
	storing sync.Mutex

	loans loans
}

// Table is one table's entry.
type Table struct {
	cache    *Cache
	fileNode uint32
	prefix   []byte
	// written counts rows as statements write them. changes adds txn's count of the same rows when they
	// commit, so statistics that were gathered between a write and its commit also go stale.
	written atomic.Int64
	current atomic.Pointer[Version]
	// published is the last version that covers the whole table and holds no uncommitted row.
	published atomic.Pointer[Version]
	scanning  atomic.Bool
	// stored says that the table has a record.
	stored atomic.Bool
}

// Version is a table's statistics at one time.
type Version struct {
	optimize.Statistics
	table   *Table
	changes int64 // the table's count of changes when the sampling began
	// restored says that it is from before the server started, and durable that it is worth storing.
	restored, durable bool
	// steady says that the writes before it left about as many rows as there were, as in a table of counters.
	steady bool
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

func (c *Cache) table(fileNode uint32) *Table {
	entry, ok := c.tables.Load(fileNode)
	if !ok {
		entry, _ = c.tables.LoadOrStore(fileNode, &Table{cache: c, fileNode: fileNode, prefix: table.Prefix(fileNode)})
	}
	return entry.(*Table)
}

// Wrote counts rows written to a file node.
func (c *Cache) Wrote(fileNode uint32, rows int64) { c.table(fileNode).written.Add(rows) }

// Rows returns the last estimate of a file node's rows, or -1 if there is none.
func (c *Cache) Rows(fileNode uint32) float64 {
	if t, ok := c.tables.Load(fileNode); ok {
		if v := t.(*Table).current.Load(); v != nil {
			return v.Rows
		}
	}
	return -1
}

// Published returns the last statistics of a file node that any user may see, or nil.
func (c *Cache) Published(fileNode uint32) *Version {
	if t, ok := c.tables.Load(fileNode); ok {
		return t.(*Table).published.Load()
	}
	return nil
}

// Publish says that all the rows behind some versions have committed, and stores the versions.
func (c *Cache) Publish(versions ...*Version) {
	for _, v := range versions {
		v.table.published.Store(v)
	}
	c.store(versions)
}

// Forget drops a file node's entry, and soon its record.
func (c *Cache) Forget(fileNode uint32) {
	entry, known := c.tables.LoadAndDelete(fileNode)
	if known && entry.(*Table).stored.Load() {
		c.running.Go(func() { c.deleteRecords(fileNode) }) // the caller is in the middle of a commit
	}
}

// changes returns a count that grows with every write to the table.
func (t *Table) changes() int64 { return t.written.Load() + t.cache.db.WrittenKeys(t.prefix) }

// Stale reports whether a plan made from v should be made again: there are newer statistics,
// or the table has changed by about half and no scan is under way.
func (v *Version) Stale() bool {
	t := v.table
	if t.current.Load() != v || v.restored {
		return true
	}
	allowance := min(v.Rows, smallTableChanges)
	if v.steady {
		allowance = max(steadyTableChanges, 2*v.Rows)
	}
	return !t.scanning.Load() && float64(t.changes()-v.changes) > allowance+v.Rows/2
}

// These raise the threshold of Stale, so that a small or steady table is not sampled, and its plans made again, after every few writes.
const (
	smallTableChanges  = 100
	steadyTableChanges = 1000
)

// isAsLargeAs reports whether v has within a tenth of the rows that this run has seen earlier. earlier may be nil.
func (v *Version) isAsLargeAs(earlier *Version) bool {
	return earlier != nil && !earlier.restored && math.Abs(v.Rows-earlier.Rows) < earlier.Rows/10
}

// Get returns a table's statistics, reading what it must through tx.
func (c *Cache) Get(tx *txn.Txn, cat *catalog.Snapshot, r *catalog.Relation) *Version {
	t := c.table(r.FileNode)
	old := t.current.Load()
	if old != nil && !old.Stale() {
		return old
	}
	if c.db.Subscription() != nil {
		return c.borrow(tx, t, r)
	}
	v, err := t.gather(tx, cat, r, sampleRows)
	v.steady = err == nil && v.isAsLargeAs(old)
	if errors.Is(err, errMoreRows) {
		if old != nil && old.Rows > sampleRows {
			v.Statistics = old.Statistics
		}
		v.Rows = max(v.Rows, 2*sampleRows, float64(t.written.Load()))
		defer c.scanInBackground(t, cat, r)
	}
	if pgerr.Is(err, pgerr.CannotConnectNow) {
		// A shard is lost. If the table looked empty, a lookup on another shard might be planned as a scan of all.
		v.Rows = max(v.Rows, 2*sampleRows)
		if old != nil {
			v.Statistics = old.Statistics
		}
	}
	if err == nil && !tx.NeedsXID() {
		t.published.Store(v)
	}
	// After any other error the sample is short, and the statement meets the error itself.
	t.current.Store(v)
	return v
}

// scanInBackground starts to sample a whole table, unless that is under way.
func (c *Cache) scanInBackground(t *Table, cat *catalog.Snapshot, r *catalog.Relation) {
	if !t.scanning.CompareAndSwap(false, true) {
		return
	}
	c.running.Go(func() {
		defer t.scanning.Store(false)
		c.scan(t, cat, r)
	})
}

func (c *Cache) scan(t *Table, cat *catalog.Snapshot, r *catalog.Relation) {
	s := newSampler(r)
	changes := t.changes()
	for {
		took, err := c.readBatch(s)
		more := errors.Is(err, errMoreRows)
		// If a table that Get found large is small here, its rows are not committed yet, and Get's estimate is better.
		complete := err == nil && s.rows > sampleRows
		// Part of a table gives a lower bound on its rows, which helps only while the estimate is far below it.
		improves := more && float64(s.rows) >= 2*c.Rows(r.FileNode)
		if complete || improves {
			v := &Version{Statistics: s.statistics(cat), table: t, changes: changes, durable: !r.Temporary}
			v.steady = complete && v.isAsLargeAs(t.published.Load())
			t.current.Store(v)
			if complete {
				c.Publish(v)
			}
		}
		if !more {
			return
		}
		select {
		case <-time.After(pauseFactor * took):
		case <-c.closing:
			return
		}
	}
}

func (c *Cache) readBatch(s *sampler) (time.Duration, error) {
	c.background.Lock()
	defer c.background.Unlock()
	tx := c.client.Begin(txn.Options{ReadOnly: true})
	defer tx.Rollback()
	start := time.Now()
	err := s.read(tx, batchRows)
	return time.Since(start), err
}

// Analyze reads a whole table now.
func (c *Cache) Analyze(tx *txn.Txn, cat *catalog.Snapshot, r *catalog.Relation) (*Version, error) {
	t := c.table(r.FileNode)
	v, err := t.gather(tx, cat, r, math.MaxInt)
	if err == nil {
		v.durable = !r.Temporary
		t.current.Store(v)
	}
	return v, err
}

// gather samples a table's first rows, and returns errMoreRows with them if there are more than limit.
func (t *Table) gather(tx *txn.Txn, cat *catalog.Snapshot, r *catalog.Relation, limit int) (*Version, error) {
	s := newSampler(r)
	changes := t.changes()
	err := s.read(tx, limit)
	return &Version{Statistics: s.statistics(cat), table: t, changes: changes}, err
}
