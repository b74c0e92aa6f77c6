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
	p       *Program
	emit    step
	writer  *table.Writer
	actions []*action
	// conflict is the action of ON CONFLICT.
	conflict *action
	// allActions is set for a table with triggers. It holds both of the above, in the order in which BEFORE STATEMENT triggers fire.
	allActions []*action
	// convertedParams holds the values of SET that only convert a parameter. See checkParameters.
	convertedParams []eval.Operand
	// old is the slots of the existing row, which decoder fills from a newer version.
	old     []types.Value
	decoder *table.Decoder
	// qualifies is the recheck or, for MERGE, the join condition.
	qualifies eval.Test
	backup    slotBackup
	rows      int64 // written in this run
}

// action is a compiled plan.Action.
type action struct {
	plan.Action
	condition eval.Test
	prepare   step
	values    []eval.Operand

	event                        catalog.TriggerEvents
	beforeRow, statementTriggers []trigger
	// These are the AFTER ROW triggers whose names put them before, and after, the foreign keys.
	beforeKeys, afterKeys []trigger
	// These say which transition tables the triggers have.
	keepsOld, keepsNew bool
}

func (m *modifier) compileAction(a plan.Action) *action {
	compiled := &action{Action: a, condition: m.p.Test(a.Condition), prepare: m.p.Assign(a.Prepare)}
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
	m := &modifier{Modify: n, p: p, emit: emit, writer: table.NewWriter(&p.Compiler, n.Target, p.conn), backup: slotBackup{p: p}}
	for _, a := range n.Actions {
		m.actions = append(m.actions, m.compileAction(a))
	}
	if n.Old != nil {
		m.old = m.slotsOf(n.Old)
	}
	if n.Old != nil && n.Target.Kind != catalog.KindView {
		m.decoder = table.NewDecoder(n.Old, n.Old.AllCols(), p.Slots)
	}
	m.qualifies = p.recheck(n.Recheck)
	if n.Merge != nil {
		m.qualifies = p.Filter(n.Merge.On)
	}
	if n.OnConflict != nil {
		m.conflict = m.compileAction(n.OnConflict.Action)
	}
	if n.Target.Fired != nil {
		m.compileTriggers()
	}
	input := p.build(n.Input, func() error {
		defer m.backup.restore()
		return m.process()
	})
	if n.Target.Fired != nil {
		input = then(func() error { return m.fireForStatement(true) }, then(input, func() error { return m.fireForStatement(false) }))
	}
	return func() error {
		m.rows = 0
		if err := m.checkParameters(); err != nil {
			return err
		}
		err := input()
		if n.Target.Kind != catalog.KindView {
			p.conn.Wrote(n.Target.Relation, m.rows)
		}
		if n == p.counted {
			p.written = m.rows
		}
		return err
	}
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

func (m *modifier) slotsOf(t *plan.Table) []types.Value {
	return m.p.Slots[t.First:t.Col(len(t.Columns))]
}

// compute fills the writer's row. Columns that the action leaves alone come from base, if any.
func (m *modifier) compute(a *action, base []types.Value) (err error) {
	row := m.writer.Row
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

// finishRow takes the result of writing a row. Unless that is an error, it counts the row and emits it for RETURNING.
func (m *modifier) finishRow(a *action, err error) error {
	if err != nil {
		return err
	}
	if err := m.queueAfterRow(a, a.afterKeys); err != nil {
		return err
	}
	m.rows++
	if m.Merge != nil {
		m.p.Slots[m.Merge.Performed] = types.NewString(a.Kind.String())
	}
	return m.emit()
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
	if err := m.compute(a, m.old); err != nil {
		return err
	}
	view := m.p.view
	ref := table.RefOf(m.p.Slots[m.Old.Ref])
	if a.Kind == plan.DoBackfill {
		return m.writer.Index(view, ref)
	}
	mode, err := m.lockMode(a)
	if err != nil {
		return err
	}
	newer, outcome, err := view.LockRowToWrite(ref, mode)
	switch {
	case err != nil:
		return err
	case outcome == txn.Unchanged:
		return m.write(a, ref, mode)
	case outcome == txn.ModifiedLater:
		return table.ErrWrittenMeanwhile(a.Kind)
	case m.Merge != nil:
		return m.mergeAgain(newer, outcome)
	case outcome != txn.Changed: // the row was deleted, or this statement has already written it
		return nil
	}
	m.backup.take()
	m.decoder.Decode(newer)
	return when(m.qualifies, m.process)()
}

// lockMode returns the lock that an update or a delete needs. Unless triggers may yet change the new row, it completes that.
func (m *modifier) lockMode(a *action) (txn.RowMode, error) {
	switch {
	case a.Kind == plan.DoDelete:
		return txn.ForUpdate, nil
	case a.beforeRow != nil:
		return m.writer.ModeFor(a.Values), nil
	}
	return m.writer.Compare(m.old)
}

// write updates or deletes a row that is locked in the mode that lockMode returned.
func (m *modifier) write(a *action, ref txn.Ref, mode txn.RowMode) (err error) {
	if proceed, err := m.fireBeforeRow(a); !proceed {
		return err
	}
	if a.beforeRow != nil && a.Kind == plan.DoUpdate {
		mode, err = m.writer.Compare(m.old) // if a trigger has changed a key, the writer takes the stronger lock
		if err != nil {
			return err
		}
	}
	if err := m.queueWrite(a); err != nil {
		return err
	}
	if a.Kind == plan.DoDelete {
		return m.finishRow(a, m.writer.Delete(m.p.view, ref))
	}
	return m.finishRow(a, m.writer.Update(m.p.view, ref, m.old, mode))
}
