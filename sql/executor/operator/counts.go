package operator

import (
	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/executor/counters"
)

// scanCounts is where a scan is counted: under its table, or under the indexes that it uses. Its rows go to the first.
type scanCounts struct {
	scans []*counters.Tally
	rows  *counters.Tally
	// perRow is the counter for a row of the table.
	perRow counters.Counter
}

func (p *Program) scanCounts(n *plan.Scan) scanCounts {
	c := scanCounts{perRow: counters.FetchedRows}
	for _, ix := range n.Indexes() {
		c.scans = append(c.scans, p.conn.Counts().Tally(ix.OID))
	}
	if c.scans == nil {
		c = scanCounts{scans: []*counters.Tally{p.conn.Counts().Tally(n.Table.OID)}, perRow: counters.ScannedRows}
	}
	c.rows = c.scans[0]
	if n.Table.Root().Concealed { // the number of rows that a condition finds would tell of the hidden ones
		c.rows = counters.Discard()
	}
	return c
}

func (c *scanCounts) addScan() {
	for _, tally := range c.scans {
		tally.Add(counters.Scans, 1)
	}
}

// writeCounts is where the writes of a table are counted.
type writeCounts struct{ writes, live *counters.Tally }

func newWriteCounts(conn Conn, target *plan.Target) writeCounts {
	w := writeCounts{conn.Counts().Tally(target.OID), conn.Counts().Tally(target.FileNode)}
	if target.Rebuilding {
		w.writes = counters.Discard()
	}
	return w
}

func (w writeCounts) add(kind plan.ActionKind) {
	switch kind {
	case plan.DoInsert:
		w.writes.Add(counters.Inserted, 1)
		w.live.Add(counters.Live, 1)
	case plan.DoUpdate:
		w.writes.Add(counters.Updated, 1)
	case plan.DoDelete:
		w.writes.Add(counters.Deleted, 1)
		w.live.Add(counters.Live, -1)
	}
}
