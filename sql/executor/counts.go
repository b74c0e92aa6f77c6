package executor

import (
	"time"

	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/executor/counters"
	"github.com/txdb/txdb/sql/executor/statistics"
)

// Counters returns the totals of all tables, indexes and databases.
func (e *Engine) Counters() *counters.Server { return e.counters }

// Counts returns what the connection has counted in its present transaction.
func (c *Conn) Counts() *counters.Conn { return c.counts }

// Totals returns the counters of a table or an index.
func (c *Conn) Totals(oid catalog.OID) *counters.Totals { return c.engine.counters.Of(oid) }

// PublishCounts shows the other connections what a transaction that has just ended has counted and analyzed.
func (c *Conn) PublishCounts(committed bool, began time.Time) {
	if !committed && c.engine.db.Subscription() != nil {
		c.counts.Forget() // the SQL leader will do the work again
		return
	}
	c.counts.End(committed, began)
	if committed && c.analyzed != nil {
		c.engine.statistics.Publish(c.analyzed...)
	}
	c.analyzed = nil
}

// LiveRows returns a table's number of rows. That is counted if the table was created or analyzed since the server
// started. Otherwise it is the planner's estimate, or -1.
func (c *Conn) LiveRows(r *catalog.Relation) int64 {
	totals := c.Totals(r.FileNode)
	created := c.Catalog().CreateTS(r.FileNode)
	if created != 0 && created <= c.engine.lastCreateTS && totals.Time(counters.LastAnalyze).IsZero() {
		return int64(c.EstimatedRows(r))
	}
	return max(0, totals[counters.Live].Load())
}

// Sampled returns a table's last statistics that hold only committed rows, or nil.
func (c *Conn) Sampled(r *catalog.Relation) *statistics.Version {
	return c.engine.statistics.Published(r.FileNode)
}

// analyze samples a whole table, and counts that.
func (c *Conn) analyze(r *catalog.Relation) error {
	v, err := c.engine.statistics.Analyze(c.txn, c.Catalog().Snapshot, r)
	if err != nil {
		return err
	}
	c.analyzed = append(c.analyzed, v)
	table, rows, now := c.Totals(r.OID), c.Totals(r.FileNode), time.Now()
	table[counters.Analyses].Add(1)
	table[counters.ChangedSinceAnalyze].Store(0)
	table.Stamp(counters.LastAnalyze, now)
	rows[counters.Live].Store(int64(v.Rows) - c.counts.Pending(r.FileNode, counters.Live))
	rows.Stamp(counters.LastAnalyze, now)
	return nil
}

func (c *Conn) countVacuum(r *catalog.Relation) {
	table := c.Totals(r.OID)
	table[counters.Vacuums].Add(1)
	table[counters.InsertedSinceVacuum].Store(0)
	table.Stamp(counters.LastVacuum, time.Now())
}
