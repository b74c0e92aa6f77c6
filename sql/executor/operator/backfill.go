package operator

import (
	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/executor/table"
	"github.com/txdb/txdb/txn"
)

// backfill compiles a statement from bind.Backfill, which adds all of a table's rows to a new index.
func (p *Program) backfill(n *plan.Modify) step {
	writer := table.NewWriter(&p.Compiler, n.Target, p.conn)
	counts := p.scanCounts(&plan.Scan{Table: n.Old})
	return func() error {
		builder := table.NewBuilder(writer, p.Slots, p.conn.Budget())
		defer builder.Close()
		counts.addScan()
		err := p.view.Scan(table.Whole(n.Old.Relation), func(row txn.Entry) error {
			counts.rows.Add(counts.perRow, 1)
			p.conn.Backfilled()
			return builder.Add(p.view, row)
		})
		if err != nil {
			return err
		}
		return builder.Flush(p.view)
	}
}
