package operator

import (
	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/eval"
	"github.com/txdb/txdb/sql/executor/table"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/txn"
)

// modifier runs INSERT, UPDATE, DELETE and MERGE.
type modifier struct {
	*plan.Modify
	p    *Program
	emit step
	// own is the store of the table that the statement names. children holds the others, and reached those that this run has used.
	own      *store
	children map[catalog.OID]*store
	reached  []*store
	actions  []*action
	// conflict is the action of ON CONFLICT.
	conflict *action
	// convertedParams holds the values of SET that only convert a parameter. See checkParameters.
	convertedParams []eval.Operand
	// qualifies is the recheck, and joins the condition of MERGE.
	qualifies, joins eval.Test
	backup           slotBackup
	rows             int64 // written in this run
}

// action is a compiled plan.Action.
type action struct {
	plan.Action
	condition eval.Test
	check     eval.Test
	prepare   step
	values    []eval.Operand
}

// checkPolicies tests the new row in a store against the policies of the table that the statement names.
func (m *modifier) checkPolicies(s *store, a *action) error {
	if m.Target.Family != nil { // the CHECK OPTION of a view may read it too
		m.p.Slots[m.Target.SystemCol(plan.TableOID)] = types.NewInt(int64(s.OID))
	}
	if a.Check == nil {
		return nil
	}
	if err := s.writer.Generate(); err != nil {
		return err
	}
	s.returnNewRow()
	_, err := a.check()
	return err
}

func (m *modifier) compileAction(a plan.Action) *action {
	compiled := &action{Action: a, condition: m.p.Test(a.Condition), check: m.p.Test(a.Check), prepare: m.p.Assign(a.Prepare)}
	compiled.values = make([]eval.Operand, len(a.Values))
	for i, e := range a.Values {
		if e == nil {
			continue
		}
		compiled.values[i] = m.p.Operand(e)
		if a.Kind == plan.DoUpdate && isConvertedParameter(e) {
			m.convertedParams = append(m.convertedParams, compiled.values[i])
		}
	}
	return compiled
}

func (p *Program) modify(n *plan.Modify, emit step) step {
	m := &modifier{Modify: n, p: p, emit: emit, own: newStore(&p.Compiler, p.conn, n.Target, n.Old), backup: slotBackup{p: p}}
	for _, a := range n.Actions {
		m.actions = append(m.actions, m.compileAction(a))
	}
	if n.Target.Family != nil {
		m.children = map[catalog.OID]*store{}
		p.onRelease(m.releaseChildren)
		p.familyWrites = append(p.familyWrites, m)
	}
	m.qualifies = p.recheck(n.Recheck)
	if n.Merge != nil {
		m.joins = p.Filter(n.Merge.On)
	}
	if n.OnConflict != nil {
		m.conflict = m.compileAction(n.OnConflict.Action)
	}
	m.compileTriggers(&p.Compiler, m.own)
	m.compileReservation(&p.Compiler, m.own)
	input := p.build(n.Input, func() error {
		defer m.backup.restore()
		err := m.process()
		if err != nil {
			m.noteRefusal()
		}
		return err
	})
	if n.OneRow {
		input = m.untilFirstRow(input)
	}
	if n.Target.Fired != nil {
		input = then(func() error { return m.fireForStatement(true) }, then(input, func() error { return m.fireForStatement(false) }))
	}
	if err := m.checkIdentity(n.Target.Relation); err != nil {
		input = func() error { return err }
	}
	return func() error {
		m.rows = 0
		if err := m.checkParameters(); err != nil {
			return err
		}
		err := input()
		m.own.reportWrites()
		for _, s := range m.reached {
			s.reportWrites()
		}
		if n == p.counted {
			p.written = m.rows
		}
		return err
	}
}

// untilFirstRow ends the input once a row has been written.
func (m *modifier) untilFirstRow(input step) step {
	enough := newStopError()
	m.emit = then(m.emit, func() error { return enough })
	return func() error { return ignoreStop(input(), enough) }
}

// checkParameters raises the error of a parameter that does not fit the column it is to update, even if no row is
// updated. A literal in its place would fail in planning, and the plan cache turns literals into parameters.
func (m *modifier) checkParameters() error {
	for _, value := range m.convertedParams {
		if _, err := value.Get(); err != nil {
			return err
		}
	}
	return nil
}

// isConvertedParameter reports whether e does nothing but convert a parameter, in a way that may fail.
func isConvertedParameter(e *plan.Expr) bool {
	if !e.MayFail() {
		return false
	}
	for e.Op == plan.Relabel || e.Op == plan.FitTypmod ||
		e.Op == plan.Call && e.Syntax == plan.AsImplicitCast && e.Func.Volatility == function.Immutable {
		e = e.Args[0]
	}
	return e.Op == plan.Param
}

// compute fills the statement's new row. Columns that the action leaves alone come from base, if any.
func (m *modifier) compute(a *action, base []types.Value) (err error) {
	row := m.own.writer.Row
	copied := copy(row, base)
	clear(row[copied:])
	if len(a.Prepare) > 0 {
		if err := a.prepare(); err != nil {
			return err
		}
	}
	for i := range a.values {
		if a.Values[i] == nil {
			continue
		}
		row[i], err = a.values[i].Get()
		if err != nil {
			return err
		}
	}
	return nil
}

// finishRow counts a row that a store has written, and emits it for RETURNING.
func (m *modifier) finishRow(s *store, a *action) error {
	if s.child != nil && a.Kind != plan.DoDelete {
		if err := m.own.writer.CheckViews(); err != nil {
			return err
		}
	}
	if m.Target.Fired != nil {
		if err := m.own.keepForTransition(a.Kind); err != nil {
			return err
		}
	}
	if len(m.Target.SystemRead) > 0 {
		m.setSystemColumns(s, a)
	}
	if s.written == 0 {
		if err := s.writer.WroteChild(m.p.view); err != nil {
			return err
		}
	}
	m.rows++
	s.written++
	if m.Merge != nil {
		m.p.Slots[m.Merge.Performed] = types.NewString(a.Kind.String())
	}
	return m.emit()
}

// setSystemColumns describes the row that was written. As in PostgreSQL, it has an xmax if it is deleted or ON CONFLICT has updated it.
func (m *modifier) setSystemColumns(s *store, a *action) {
	writer := m.p.conn.Txn().WriterID()
	v := table.SystemValues{Table: s.OID, Key: s.writer.Written, XMin: writer}
	if a.Kind == plan.DoDelete || a == m.conflict {
		v.XMax = writer
	}
	if a.Kind == plan.DoDelete {
		v.XMin = txn.XID(m.p.Slots[m.Old.SystemCol(plan.XMin)].Int())
	}
	v.Fill(m.Target.Table, m.p.Slots)
}

// process handles the input row in the slots. UPDATE and DELETE lock the existing row first. If another
// transaction has changed it meanwhile, they recheck the newer version and process that instead.
func (m *modifier) process() error {
	a, err := m.choose()
	if err != nil || a == nil || a.Kind == plan.DoNothing {
		return err
	}
	if m.Target.Kind == catalog.KindView {
		return m.writeView(a)
	}
	if a.Kind == plan.DoInsert {
		return m.insert(a)
	}
	if err := m.compute(a, m.own.old); err != nil {
		return err
	}
	if system := m.Target.System; system != nil {
		if err := system.Update(m.p.Env, m.own.old, m.own.writer.Row); err != nil {
			return err
		}
		return m.finishRow(m.own, a)
	}
	view := m.p.view
	ref := table.RefOf(m.p.Slots[m.Old.Ref])
	s, err := m.holderOf(ref)
	if err != nil {
		return err
	}
	mode := txn.ForReservation
	reserves, err := m.reserves(s, ref)
	if err == nil && !reserves {
		mode, err = m.lockMode(s, a)
	}
	if err != nil {
		return err
	}
	newer, outcome, err := view.LockRowToWrite(ref, mode)
	switch {
	case err != nil:
		return err
	case outcome == txn.Unchanged && reserves:
		return m.reserve(s, a, ref)
	case outcome == txn.Unchanged:
		return m.write(s, a, ref, mode)
	case outcome == txn.ModifiedLater:
		return table.ErrWrittenMeanwhile(a.Kind)
	case outcome == txn.Relocated:
		return errMoved()
	case m.Merge != nil:
		return m.mergeAgain(s, newer, outcome)
	case outcome != txn.Changed: // the row was deleted, or this statement has already written it
		return nil
	}
	m.backup.take()
	m.decodeOld(s, newer)
	return when(m.qualifies, m.process)()
}

// lockMode returns the lock that an update or a delete needs. Unless triggers may yet change the new row, it completes that.
func (m *modifier) lockMode(s *store, a *action) (txn.RowMode, error) {
	switch {
	case a.Kind == plan.DoDelete:
		return txn.ForUpdate, nil
	case s.triggers[plan.DoUpdate].beforeRow != nil:
		return s.writer.ModeFor(m.valuesIn(s, a)), nil
	}
	return s.writer.Compare(s.old)
}

// write updates or deletes a row that is locked in the mode that lockMode returned.
func (m *modifier) write(s *store, a *action, ref txn.Ref, mode txn.RowMode) (err error) {
	if proceed, err := s.fireBeforeRow(a.Kind); !proceed {
		return err
	}
	if a.Kind == plan.DoDelete {
		if err := s.aroundWrite(plan.DoDelete, func() error { return s.writer.Delete(m.p.view, ref) }); err != nil {
			return err
		}
		return m.finishRow(s, a)
	}
	if s.triggers[plan.DoUpdate].beforeRow != nil {
		mode, err = s.writer.Compare(s.old) // if a trigger has changed a key, the writer takes the stronger lock
		if err != nil {
			return err
		}
	}
	s.returnNewRow()
	fits, err := s.writer.FitsPartition()
	if err != nil {
		return err
	}
	if !fits {
		return m.move(s, a, ref)
	}
	if err := m.checkPolicies(s, a); err != nil {
		return err
	}
	if err := s.aroundWrite(plan.DoUpdate, func() error { return s.writer.Update(m.p.view, ref, s.old, mode) }); err != nil {
		return err
	}
	return m.finishRow(s, a)
}
