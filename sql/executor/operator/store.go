package operator

import (
	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/eval"
	"github.com/txdb/txdb/sql/executor/table"
	"github.com/txdb/txdb/sql/types"
)

// store is the part of a write that belongs to one table: its writer and its triggers. A statement has
// one for the table that it names, and one more for each descendant that a row has reached.
type store struct {
	*plan.Target
	conn   Conn
	slots  []types.Value
	writer *table.Writer
	// reserver is set if the statement is a reservation, and this table can take it.
	reserver *table.Reserver
	// old is the slots of the existing row, which decoder fills from a newer version.
	old     []types.Value
	decoder *table.Decoder
	// triggers holds those of each kind of action.
	triggers [plan.DoBackfill + 1]triggerSet
	// key is set for a partitioned table.
	key *eval.List
	// child is set for a descendant.
	child *childRows
	// unidentified, for a descendant, says why the write may not change its rows. See checkIdentity.
	unidentified error
	// written counts the rows that reportWrites has yet to report.
	written int64
	counts  writeCounts
}

func newStore(c *eval.Compiler, conn Conn, target *plan.Target, old *plan.Table) *store {
	s := &store{Target: target, conn: conn, slots: c.Slots, writer: table.NewWriter(c, target, conn)}
	s.counts = newWriteCounts(conn, target)
	if old != nil {
		s.old = s.slotsOf(old)
	}
	if old != nil && target.Kind != catalog.KindView {
		s.decoder = table.NewDecoder(old, old.AllCols(), c.Slots)
	}
	if target.IsPartitioned() && target.Family != nil {
		s.key = c.List(target.Family.Key.Exprs)
	}
	return s
}

func (s *store) slotsOf(t *plan.Table) []types.Value { return s.slots[t.First:t.Col(len(t.Columns))] }

func (s *store) reportWrites() {
	if s.FileNode != 0 {
		s.conn.Wrote(s.Relation, s.written)
	}
	s.written = 0
}

// rowCopier copies a row between the columns of a table and those of a descendant.
type rowCopier struct {
	parentSlots, childSlots []types.Value
	// parentCols and childCols correspond.
	parentCols, childCols []plan.Col
}

func newRowCopier(cols plan.ColSet, parent, child *plan.Table, parentSlots, childSlots []types.Value) rowCopier {
	parentCols := cols.List()
	return rowCopier{parentSlots, childSlots, parentCols, parent.Counterparts(parentCols, child)}
}

func (c *rowCopier) down() {
	for i, col := range c.parentCols {
		c.childSlots[c.childCols[i]] = c.parentSlots[col]
	}
}

func (c *rowCopier) up() {
	for i, col := range c.parentCols {
		c.parentSlots[col] = c.childSlots[c.childCols[i]]
	}
}
