package operator

import (
	"slices"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/eval"
	"github.com/txdb/txdb/sql/executor/table"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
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
	// converted holds the updates' values that only convert a parameter.
	converted []eval.Operand
	// old is the slots of the existing row, which decoder fills from a newer version.
	old     []types.Value
	decoder *table.Decoder
	// qualifies is the recheck or, for MERGE, the join condition.
	qualifies eval.Test
	detour    detour
	rows      int64
}

type action struct {
	plan.Action
	condition eval.Test
	prepare   step
	values    []eval.Operand
}

func (p *Program) action(a plan.Action) *action {
	compiled := &action{Action: a, condition: p.Test(a.Condition), prepare: p.Assign(a.Prepare), values: make([]eval.Operand, len(a.Values))}
	for i, e := range a.Values {
		if e != nil {
			compiled.values[i] = p.Operand(e)
		}
	}
	return compiled
}

func (p *Program) modify(n *plan.Modify, emit step) step {
	m := &modifier{Modify: n, p: p, emit: emit, writer: table.NewWriter(&p.Compiler, n.Target, p.host), detour: detour{p: p}}
	for _, a := range n.Actions {
		m.actions = append(m.actions, p.action(a))
	}
	if n.Old != nil {
		m.old, m.decoder = m.slotsOf(n.Old), table.NewDecoder(n.Old, n.Old.AllCols(), p.Slots)
	}
	m.qualifies = p.recheck(n.Recheck)
	if n.Merge != nil {
		m.qualifies = p.Filter(n.Merge.On)
	}
	if n.OnConflict != nil {
		m.conflict = p.action(n.OnConflict.Action)
	}
	for _, a := range append(slices.Clip(m.actions), m.conflict) {
		for i := 0; a != nil && a.Kind == plan.DoUpdate && i < len(a.Values); i++ {
			if isConvertedParameter(a.Values[i]) {
				m.converted = append(m.converted, a.values[i])
			}
		}
	}
	input := p.build(n.Input, func() error {
		defer m.detour.end()
		return m.process()
	})
	return func() error {
		m.rows = 0
		if err := m.checkParameters(); err != nil {
			return err
		}
		err := input()
		p.host.Wrote(n.Target.Relation, m.rows)
		if n == p.counted {
			p.written = m.rows
		}
		return err
	}
}

// checkParameters raises the error of a parameter that does not fit the column
// that it is to update, even if no row is. A literal in its place fails in
// planning, and the plan cache turns one into the other.
func (m *modifier) checkParameters() error {
	for _, value := range m.converted {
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

// choose returns the action for the row in the slots, or nil.
func (m *modifier) choose() (*action, error) {
	if m.Merge == nil {
		return m.actions[0], nil
	}
	kind := plan.Matched
	if m.p.Slots[m.Old.Ref].IsNull() {
		kind = plan.OnlyInSource
	} else if m.p.Slots[m.Merge.InSource].IsNull() {
		kind = plan.OnlyInTarget
	}
	for _, a := range m.actions {
		if a.When == kind {
			if ok, err := a.condition(); ok || err != nil {
				return a, err
			}
		}
	}
	return nil, nil
}

// compute fills the writer's row. Columns that the action leaves alone come from base, if any.
func (m *modifier) compute(a *action, base []types.Value) (err error) {
	row := m.writer.Row
	clear(row[copy(row, base):])
	if len(a.Prepare) > 0 {
		err = a.prepare()
	}
	for i := 0; i < len(a.values) && err == nil; i++ {
		if a.Values[i] != nil {
			row[i], err = a.values[i].Get()
		}
	}
	return err
}

// done counts and emits a row, unless writing it failed.
func (m *modifier) done(a *action, err error) error {
	if err != nil {
		return err
	}
	m.rows++
	if m.Merge != nil {
		m.p.Slots[m.Merge.Performed] = types.NewString(a.Kind.String())
	}
	return m.emit()
}

func (m *modifier) process() error {
	a, err := m.choose()
	if err != nil || a == nil || a.Kind == plan.DoNothing {
		return err
	}
	if a.Kind == plan.DoInsert {
		return m.insert(a)
	}
	if err := m.compute(a, m.old); err != nil {
		return err
	}
	view, ref, mode := m.p.view, table.RefOf(m.p.Slots[m.Old.Ref]), txn.ForUpdate
	switch a.Kind {
	case plan.DoBackfill:
		return m.writer.Index(view, ref)
	case plan.DoUpdate:
		mode, err = m.writer.Compare(m.old)
		if err != nil {
			return err
		}
	}
	newer, outcome, err := view.LockRowToWrite(ref, mode)
	switch {
	case err != nil:
		return err
	case outcome == txn.Unchanged && a.Kind == plan.DoUpdate:
		return m.done(a, m.writer.Update(view, ref, m.old, mode))
	case outcome == txn.Unchanged:
		return m.done(a, m.writer.Delete(view, ref))
	case m.Merge != nil:
		return m.mergeAgain(newer, outcome)
	case outcome != txn.Changed:
		return nil
	}
	m.detour.begin()
	m.decoder.Decode(newer)
	return when(m.qualifies, m.process)()
}

// mergeAgain decides anew about a row whose target has changed. If the two no
// longer match, each is treated as a row that the other table lacks.
func (m *modifier) mergeAgain(newer txn.Entry, outcome txn.Outcome) error {
	if outcome == txn.SelfModified {
		return pgerr.New(pgerr.CardinalityViolation, "MERGE command cannot affect row a second time").
			WithHint("Ensure that not more than one source row matches any one target row.")
	}
	m.detour.begin()
	inSource := !m.p.Slots[m.Merge.InSource].IsNull()
	if outcome == txn.Changed {
		m.decoder.Decode(newer)
		if matches, err := m.qualifies(); err != nil {
			return err
		} else if matches || !inSource {
			return m.process()
		}
		m.p.setNull(m.Merge.SourceCols)
		if err := m.process(); err != nil {
			return err
		}
		copy(m.p.Slots, m.detour.saved)
	}
	if !inSource {
		return nil
	}
	m.p.setNull(m.Old.AllCols().List())
	return m.process()
}

func (m *modifier) insert(a *action) error {
	if err := m.compute(a, nil); err != nil {
		return err
	}
	if err := m.writer.Complete(); err != nil {
		return err
	}
	for m.conflict != nil {
		existing, found, err := m.writer.FindConflict(m.p.view, m.OnConflict.Arbiters)
		if err != nil {
			return err
		} else if !found {
			break
		}
		if again, err := m.resolveConflict(existing); !again || err != nil {
			return err
		}
	}
	return m.done(a, m.writer.Insert(m.p.view))
}

// resolveConflict applies ON CONFLICT. again asks for a new search, as the row has changed.
func (m *modifier) resolveConflict(existing txn.Entry) (again bool, err error) {
	a, view := m.conflict, m.p.view
	var unseen error
	if m.p.host.Txn().UsesSnapshot() && existing.Version > view.Snapshot() {
		unseen = pgerr.New(pgerr.SerializationFailure, "could not serialize access due to concurrent update").
			WithDetail(`The conflicting row of table "%s" was written after this transaction's snapshot was taken.`, m.Target.Name)
	}
	if unseen == nil {
		if err := view.RecordRow(existing.Key); err != nil {
			return false, err
		}
	}
	if a.Kind == plan.DoNothing {
		return false, unseen
	}
	switch _, outcome, err := view.LockRowToWrite(existing.Ref, m.writer.ModeFor(a.Values)); {
	case err != nil:
		return false, err
	case outcome == txn.SelfModified:
		return false, pgerr.New(pgerr.CardinalityViolation, "ON CONFLICT DO UPDATE command cannot affect row a second time").
			WithHint("Ensure that no rows proposed for insertion within the same command have duplicate constrained values.")
	case outcome != txn.Unchanged:
		return true, nil
	case unseen != nil:
		return false, unseen
	}
	copy(m.slotsOf(m.OnConflict.Excluded), m.writer.Row)
	m.decoder.Decode(existing)
	if ok, err := a.condition(); !ok || err != nil {
		return false, err
	}
	if err := m.compute(a, m.old); err != nil {
		return false, err
	}
	mode, err := m.writer.Compare(m.old)
	if err == nil {
		err = m.writer.Update(view, existing.Ref, m.old, mode)
	}
	return false, m.done(a, err)
}
