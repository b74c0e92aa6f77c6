package operator

import (
	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/eval"
	"github.com/txdb/txdb/sql/executor/table"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/txn"
)

// compileReservation gives a store a reserver, if the statement is a reservation and the store's table can take it.
func (m *modifier) compileReservation(c *eval.Compiler, s *store) {
	if m.Old == nil || m.Old.Reservation == nil || s.Escrow == nil || !m.Old.Reservation.Suits(s.Relation) {
		return
	}
	unrounded := map[int]*types.Value{}
	for position, sum := range m.Actions[0].Sums {
		if sum != 0 && m.p.columns.Info[sum].Type == types.Numeric {
			unrounded[s.ColumnIndex(m.Target.Columns[position].Name)] = &m.p.Slots[sum]
		}
	}
	s.reserver = table.NewReserver(c, s.writer, unrounded)
}

// reserves reports whether the update of a row, which has just been computed, is a reservation.
// That of a row which the transaction has written is not, and waits for nobody either.
func (m *modifier) reserves(s *store, ref txn.Ref) (bool, error) {
	if s.reserver == nil || ref.Version == 0 || !s.DefinedBy(uint64(m.p.view.Snapshot())) {
		return false, nil
	}
	return s.reserver.Measure(s.old)
}

// reserve is write for a row that is locked ForReservation. Its triggers get the row as the transaction sees it.
func (m *modifier) reserve(s *store, a *action, ref txn.Ref) error {
	if s.triggers[plan.DoUpdate].beforeRow != nil {
		proceed, err := s.reserver.RequireUnchangedBy(func() (bool, error) { return s.fireBeforeRow(plan.DoUpdate) })
		if !proceed {
			return err
		}
	}
	s.returnNewRow()
	if err := m.checkPolicies(s, a); err != nil {
		return err
	}
	if err := s.aroundWrite(plan.DoUpdate, func() error { return s.reserver.Reserve(m.p.view, ref) }); err != nil {
		return err
	}
	return m.finishRow(s, a)
}

// noteRefusal follows an error for a row. That of a reservation may tell of the value, and a savepoint lets the client act on it.
func (m *modifier) noteRefusal() {
	if m.Old != nil && m.Old.Reservation != nil {
		m.p.view.MarkRefusal(table.RefOf(m.p.Slots[m.Old.Ref]).Key)
	}
}

// reader returns the view that the scan reads through in this run.
func (s *scanner) reader() *txn.View {
	view := s.p.view
	if !s.ignoresReservations || !s.Table.DefinedBy(uint64(view.Snapshot())) {
		return view
	}
	if s.derivedFrom != view {
		s.derivedFrom = view
		s.derived = view.IgnoringReservations()
	}
	return s.derived
}
