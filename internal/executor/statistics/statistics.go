// Package statistics samples tables for the optimizer, without being asked.
//
// Statistics live in memory. They are gathered when a plan first needs them,
// and again once enough rows have been written. A small table is read on the
// spot; a large one in the background, while plans use what its first rows show.
package statistics

import (
	"errors"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/txdb/txdb/internal/executor/table"
	"github.com/txdb/txdb/internal/planner/optimize"
	"github.com/txdb/txdb/internal/sql/catalog"
	"github.com/txdb/txdb/internal/sql/types"
	"github.com/txdb/txdb/internal/txn"
)

const (
	// sampleRows is the size of a sample, and of a table that is read on the spot.
	sampleRows = 2048
	keptValues = 256
	// Wider values are left out of samples, and counted as all different.
	maxValueBytes = 256
)

// Cache holds the statistics of all tables.
type Cache struct {
	db     *txn.DB
	tables sync.Map // store → *Table

	// One background scan runs at a time, on client.
	background sync.Mutex
	client     *txn.Client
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
func New(db *txn.DB) *Cache { return &Cache{db: db, client: db.NewClient(0)} }

var errClosing = errors.New("server is closing")

// Close stops background work.
func (c *Cache) Close() {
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
	if errors.Is(err, errLarge) {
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
		c.background.Lock()
		defer c.background.Unlock()
		tx := c.client.Begin(txn.Options{ReadOnly: true})
		defer tx.Rollback()
		// Too few rows means that the large ones are not committed yet.
		if v, err := t.gather(tx, cat, r, 0); err == nil && v.Rows > sampleRows {
			t.current.Store(v)
		}
	})
}

// Analyze reads a whole table now.
func (c *Cache) Analyze(tx *txn.Txn, cat *catalog.Snapshot, r *catalog.Relation) error {
	t := c.table(r.Store)
	v, err := t.gather(tx, cat, r, 0)
	if err == nil {
		t.current.Store(v)
	}
	return err
}

var errLarge = errors.New("table has more rows than asked for")

// gather samples a table, giving up with errLarge past a limit that is not zero.
func (t *Table) gather(tx *txn.Txn, cat *catalog.Snapshot, r *catalog.Relation, limit int) (*Version, error) {
	v := &Version{table: t, changes: t.changes()}
	view := tx.Newest()
	defer view.Close()
	random := rand.New(rand.NewPCG(uint64(r.Store), 0))
	var sample [][]types.Value
	rows := 0
	err := view.Scan(table.Whole(r), func(e txn.Entry) error {
		if rows++; limit > 0 && rows > limit {
			return errLarge
		}
		if len(sample) < sampleRows {
			sample = append(sample, decode(r, e.Value))
		} else if i := random.IntN(rows); i < sampleRows {
			sample[i] = decode(r, e.Value)
		}
		return nil
	})
	v.Rows, v.Columns = float64(rows), make([]optimize.ColumnStatistics, len(r.Columns))
	for _, position := range r.LiveColumns() {
		v.Columns[position] = summarize(cat.Type(r.Columns[position].Type), sample, position, v.Rows)
	}
	return v, err
}

// wide stands in a sample for a value that is too large to keep.
var wide = types.NewArray(&types.Array{})

func decode(r *catalog.Relation, value []byte) []types.Value {
	row := make([]types.Value, len(r.Columns))
	for i := 0; i < len(row) && len(value) > 0; i++ {
		if rest := types.SkipValue(value); len(value)-len(rest) > maxValueBytes {
			row[i], value = wide, rest
		} else {
			row[i], value = types.DecodeValue(value)
			row[i] = row[i].Clone()
		}
	}
	return row
}

func summarize(t *types.Type, sample [][]types.Value, position int, rows float64) (s optimize.ColumnStatistics) {
	var values []types.Value
	var nulls, distinct, singles float64
	for _, row := range sample {
		if v := row[position]; v.IsNull() {
			nulls++
		} else if v == wide || !t.Ordered() {
			distinct, singles = distinct+1, singles+1
		} else {
			values = append(values, v)
		}
	}
	slices.SortFunc(values, t.Compare)
	for i, run := 0, 1; i < len(values); i, run = i+1, run+1 {
		if i+1 == len(values) || t.Compare(values[i], values[i+1]) != 0 {
			if distinct++; run == 1 {
				singles++
			}
			run = 0
		}
	}
	s.NullFraction = nulls / max(1, float64(len(sample)))
	if n, total := float64(len(sample))-nulls, rows*(1-s.NullFraction); n > 0 {
		s.Distinct = n * distinct / (n - singles + singles*n/total) // Haas and Stokes' estimator
	}
	kept := min(len(values), keptValues)
	for i := range kept {
		s.Sample = append(s.Sample, values[(2*i+1)*len(values)/(2*kept)])
	}
	return s
}
