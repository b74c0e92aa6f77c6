package operator

import (
	"cmp"
	"slices"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/eval"
	"github.com/txdb/txdb/sql/executor/table"
	"github.com/txdb/txdb/sql/partitioning"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/txn"
)

// A write to a table with children computes each new row in the columns of that table. The row is then copied
// to the store of the descendant that holds it, written there, and copied back for RETURNING.

// childRows links the store of a descendant to the statement.
type childRows struct {
	newRow, oldRow rowCopier
	// hasMoreColumns says that the statement's old row is only a part of this table's.
	hasMoreColumns bool
	// decoded is the Ref of the row that the store's decoder last read.
	decoded types.Value
	// locked says that this run has locked the table, and has found its descriptor unchanged.
	locked bool
	// transient says that the store suits one run only. See plan.Child.
	transient bool
}

// storeOf returns the store of the statement's table or a descendant, which it locks.
func (m *modifier) storeOf(oid catalog.OID) (*store, error) {
	if oid == m.Target.OID {
		return m.own, nil
	}
	s := m.children[oid]
	if s != nil && s.child.locked {
		return s, nil
	}
	var known *catalog.Relation
	if s != nil && !s.child.transient {
		known = s.Relation
	}
	bound, err := m.p.conn.LockChild(m.Target.OID, oid, known, m.command())
	if err != nil {
		return nil, err
	}
	if bound != nil {
		s = m.newChildStore(bound)
		m.children[oid] = s
	}
	s.child.locked = true
	m.reached = append(m.reached, s)
	return s, nil
}

func (m *modifier) command() string {
	if slices.ContainsFunc(m.actions, func(a *action) bool { return a.Kind != plan.DoDelete }) {
		return "UPDATE"
	}
	return "DELETE"
}

func (m *modifier) newChildStore(bound *plan.Child) *store {
	c := &eval.Compiler{Env: m.p.Env, Slots: make([]types.Value, len(bound.Columns.Info))}
	rows := &childRows{
		newRow:         newRowCopier(m.Target.DataCols(), m.Target.Table, bound.Target.Table, m.p.Slots, c.Slots),
		hasMoreColumns: len(bound.Old.LiveColumns()) > len(m.Target.LiveColumns()),
		transient:      bound.Transient,
	}
	if m.Old != nil {
		bound.Old.ReadSystemColumnsOf(m.Old)
		rows.oldRow = newRowCopier(m.Old.AllCols(), m.Old, bound.Old, m.p.Slots, c.Slots)
	}
	s := newStore(c, m.p.conn, bound.Target, bound.Old)
	s.child = rows
	s.unidentified = m.checkIdentity(s.Relation)
	m.compileTriggers(c, s)
	m.compileReservation(c, s)
	return s
}

// releaseChildren ends a run.
func (m *modifier) releaseChildren() {
	for _, s := range m.reached {
		clear(s.slots)
		s.child.locked = false
		s.child.decoded = types.Null
	}
	m.reached = m.reached[:0]
}

// route returns the store for the new row, with that row in it.
func (m *modifier) route() (*store, error) {
	s := m.own
	if s.key != nil {
		if err := s.writer.CheckPartition(); err != nil {
			return nil, err
		}
	}
	for s.key != nil {
		key, _, err := s.key.Get()
		if err != nil {
			return nil, err
		}
		set := s.Family.Key.Set
		found := set.Find(key)
		if found == partitioning.None || s.Family.Members[found] == nil {
			return nil, s.writer.ErrNoPartition(key)
		}
		s, err = m.storeOf(set.Bounds[found].OID)
		if err != nil {
			return nil, err
		}
		s.child.newRow.down()
		if found != set.Default() {
			continue
		}
		// A partition for this key may have been attached since the statement was planned.
		if err := s.writer.CheckPartition(); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// holderOf returns the store of an existing row, with that row and the new one in it.
func (m *modifier) holderOf(ref txn.Ref) (*store, error) {
	fileNode, _, _ := table.FileNodeOf(ref.Key)
	if fileNode == m.Target.FileNode {
		return m.own, nil
	}
	s, err := m.storeOf(m.p.conn.Catalog().TableOf(fileNode).OID)
	if err != nil {
		return nil, err
	}
	if s.unidentified != nil {
		return nil, s.unidentified
	}
	if s.child.hasMoreColumns && s.child.decoded != m.p.Slots[m.Old.Ref] {
		view := m.p.view
		if s.reserver != nil { // the scan's mark stands for what the statement reads
			view = view.IgnoringReservations()
		}
		row, _, err := view.Get(ref.Place, ref.Key, true)
		if err != nil {
			return nil, err
		}
		s.decoder.Decode(row)
	}
	s.child.oldRow.down()
	s.takeNewRow()
	return s, nil
}

// takeNewRow makes the store's new row from its old one and the columns that the statement has computed.
func (s *store) takeNewRow() {
	if s.child != nil {
		copy(s.writer.Row, s.old)
		s.child.newRow.down()
	}
}

// returnNewRow gives the statement the row as the store has changed it, by triggers and generated columns.
func (s *store) returnNewRow() {
	if s.child != nil {
		s.child.newRow.up()
	}
}

// decodeOld makes a version of a row the old row of both the store and the statement.
func (m *modifier) decodeOld(s *store, row txn.Entry) {
	s.decoder.Decode(row)
	if s.child != nil {
		s.child.oldRow.up()
		s.child.decoded = m.p.Slots[m.Old.Ref]
	}
}

// valuesIn returns an action's values by the positions of a store's columns.
func (m *modifier) valuesIn(s *store, a *action) []*plan.Expr {
	if s.child == nil || a.Values == nil {
		return a.Values
	}
	values := make([]*plan.Expr, len(s.Columns))
	for position, e := range a.Values {
		if e != nil {
			values[s.ColumnIndex(m.Target.Columns[position].Name)] = e
		}
	}
	return values
}

// arbitersIn returns the indexes of a store that stand for those of ON CONFLICT.
func (m *modifier) arbitersIn(s *store) (arbiters []*plan.Index) {
	if s.child == nil {
		return m.OnConflict.Arbiters
	}
	cat := m.p.conn.Catalog()
	for _, ix := range s.Indexed {
		whole := cmp.Or(s.Index(ix.TwinOf), ix.Index)
		for whole.AttachedTo != 0 && m.Target.Index(whole.OID) == nil {
			whole = cat.TableOf(whole.AttachedTo).Index(whole.AttachedTo)
		}
		isArbiter := func(arbiter *plan.Index) bool { return arbiter.OID == whole.OID }
		excludes := ix.Exclusion != nil && !ix.Deferrable() && m.OnConflict.Action.Kind == plan.DoNothing
		anyWillDo := m.OnConflict.AnyKey && (ix.AlwaysUnique() || excludes)
		if ix.Ready() && (anyWillDo || slices.ContainsFunc(m.OnConflict.Arbiters, isArbiter)) {
			arbiters = append(arbiters, ix)
		}
	}
	return arbiters
}

// move carries out an update that takes a row out of its partition, as a deletion there and an insertion into another.
func (m *modifier) move(from *store, a *action, ref txn.Ref) error {
	switch {
	case from == m.own:
		return from.writer.CheckPartition()
	case a == m.conflict:
		return pgerr.New(pgerr.FeatureNotSupported, "invalid ON UPDATE specification").
			WithDetail("The result tuple would appear in a different partition than the original tuple.")
	}
	if err := m.own.writer.CheckPartition(); err != nil {
		return err
	}
	if err := from.writer.RequireMovable(m.Target); err != nil {
		return err
	}
	copy(from.writer.Row, from.old)
	if proceed, err := from.fireBeforeRow(plan.DoDelete); !proceed {
		return err
	}
	if err := from.aroundWrite(plan.DoDelete, func() error { return from.writer.MoveOut(m.p.view, ref, m.Target) }); err != nil {
		return err
	}
	to, err := m.route()
	if err != nil {
		return err
	}
	if proceed, err := m.completeInsert(to, a); !proceed {
		return err
	}
	if err := to.aroundWrite(plan.DoInsert, func() error { return to.writer.Insert(m.p.view) }); err != nil {
		return err
	}
	if err := m.own.writer.QueueKeyChange(m.own.old); err != nil {
		return err
	}
	return m.finishRow(to, a)
}

// errMoved is the error for a row that another transaction has moved to another partition, where it is not followed.
func errMoved() error {
	return pgerr.New(pgerr.SerializationFailure, "tuple to be locked was already moved to another partition due to concurrent update")
}

// familyDecoder returns what decodes a row of a table, or of any descendant that the statement scans, into the table's columns.
func (p *Program) familyDecoder(t *plan.Table) func(txn.Entry) {
	if t.Family == nil {
		return table.NewDecoder(t, t.AllCols(), p.Slots).Decode
	}
	return func(row txn.Entry) {
		fileNode, _, _ := table.FileNodeOf(row.Key)
		member := t.Family.Scanned[fileNode]
		table.NewDecoder(member, member.AllCols(), p.Slots).Decode(row)
		copier := newRowCopier(t.AllCols(), t, member, p.Slots, p.Slots)
		copier.up()
	}
}
