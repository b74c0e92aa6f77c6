package operator

import (
	"slices"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/eval"
	"github.com/txdb/txdb/sql/executor/table"
	"github.com/txdb/txdb/sql/types"
)

// trigger is a compiled plan.Trigger.
type trigger struct {
	*catalog.Trigger
	condition eval.Test
}

// foreignKeyTriggers starts the names of the triggers by which PostgreSQL enforces foreign keys.
const foreignKeyTriggers = "RI_ConstraintTrigger_"

// compileTriggers gives each action the triggers that it may fire, in the order of their names.
func (m *modifier) compileTriggers() {
	m.allActions = slices.Clone(m.actions)
	if m.conflict != nil {
		m.allActions = append(m.allActions, m.conflict)
	}
	slices.SortStableFunc(m.allActions, func(a, b *action) int { return int(a.Kind) - int(b.Kind) })
	for _, a := range m.allActions {
		a.event = a.Kind.Event()
		for _, t := range m.Target.Fired {
			if !t.FiresOn(a.event, m.p.conn.IsReplica()) || a.Kind == plan.DoUpdate && !m.setsAny(t.Columns) {
				continue
			}
			a.keepsOld = a.keepsOld || t.OldTable != ""
			a.keepsNew = a.keepsNew || t.NewTable != ""
			compiled := trigger{t.Trigger, m.p.Test(t.Condition)}
			switch {
			case !t.ForEachRow:
				a.statementTriggers = append(a.statementTriggers, compiled)
			case t.Before:
				a.beforeRow = append(a.beforeRow, compiled)
			case t.Name < foreignKeyTriggers:
				a.beforeKeys = append(a.beforeKeys, compiled)
			default:
				a.afterKeys = append(a.afterKeys, compiled)
			}
		}
	}
}

// setsAny reports whether any of the statement's updates sets one of the columns of UPDATE OF. A generated
// column counts if one that it is computed from does, or if a BEFORE trigger could change that.
func (m *modifier) setsAny(columns []int) bool {
	var set plan.ColSet
	for _, a := range m.allActions {
		for position, e := range a.Values {
			if e != nil && a.Kind == plan.DoUpdate {
				set = set.With(m.Target.Col(position))
			}
		}
	}
	hasBefore := slices.ContainsFunc(m.Target.Fired, func(t plan.Trigger) bool {
		return t.Before && t.ForEachRow && t.Events&catalog.OnUpdate != 0
	})
	for _, generated := range m.Target.Generated {
		if hasBefore || generated.Expr.Cols().Overlaps(set) {
			set = set.With(generated.Col)
		}
	}
	return columns == nil || slices.ContainsFunc(columns, func(position int) bool { return set.Has(m.Target.Col(position)) })
}

// fireForStatement fires the BEFORE triggers of the statement, or queues its AFTER triggers.
func (m *modifier) fireForStatement(before bool) error {
	actions := slices.All(m.allActions)
	if !before {
		actions = slices.Backward(m.allActions)
	}
	for _, a := range actions {
		for _, t := range a.statementTriggers {
			if t.Before != before {
				continue
			}
			if err := when(t.condition, func() error { return m.p.conn.Queue(m.firing(a, t).AsEvent()) })(); err != nil {
				return err
			}
		}
	}
	return nil
}

// firing describes a call of a trigger, with the rows that are in the slots.
func (m *modifier) firing(a *action, t trigger) table.Firing {
	var old, updated []types.Value
	if t.ForEachRow && a.Kind != plan.DoInsert {
		old = m.old
	}
	if t.ForEachRow && a.Kind != plan.DoDelete {
		updated = m.writer.Row
	}
	return table.Firing{Table: m.Target.Relation, Trigger: t.Trigger, Event: a.event, Role: m.p.conn.CallingRole(), Old: old, New: updated}
}

// holdsFor tests a row trigger's WHEN.
func (m *modifier) holdsFor(t trigger) (bool, error) {
	if m.Target.OldRow != nil {
		copy(m.slotsOf(m.Target.OldRow), m.old)
	}
	return t.condition()
}

// fireBeforeRow lets each trigger replace the writer's row. It reports whether the write is to go on.
func (m *modifier) fireBeforeRow(a *action) (proceed bool, err error) {
	if a.beforeRow != nil && a.Kind == plan.DoUpdate { // these are computed afterwards
		for _, generated := range m.Target.Generated {
			m.p.Slots[generated.Col] = types.Null
		}
	}
	for _, t := range a.beforeRow {
		holds, err := m.holdsFor(t)
		if err != nil {
			return false, err
		}
		if !holds {
			continue
		}
		row, err := m.p.conn.Fire(m.firing(a, t))
		if row == nil {
			return false, err
		}
		if a.Kind != plan.DoDelete {
			copy(m.writer.Row, row)
		}
	}
	return true, nil
}

func (m *modifier) queueAfterRow(a *action, triggers []trigger) error {
	for _, t := range triggers {
		holds, err := m.holdsFor(t)
		if err == nil && holds {
			err = m.p.conn.Queue(m.firing(a, t).AsEvent())
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// queueWrite is called before a row is written. It adds the row to the transition tables that some
// trigger has, and queues the triggers that come before the foreign keys.
func (m *modifier) queueWrite(a *action) error {
	if a.keepsOld {
		if err := m.p.conn.Queue(table.TransitionEvent(table.OldRow, m.Target.OID, a.event, m.old)); err != nil {
			return err
		}
	}
	if a.keepsNew {
		if err := m.p.conn.Queue(table.TransitionEvent(table.NewRow, m.Target.OID, a.event, m.writer.Row)); err != nil {
			return err
		}
	}
	return m.queueAfterRow(a, a.beforeKeys)
}

// writeView leaves the write of a view's row to its INSTEAD OF triggers.
func (m *modifier) writeView(a *action) error {
	var base []types.Value
	if a.Kind != plan.DoInsert {
		base = m.old
	}
	if err := m.compute(a, base); err != nil {
		return err
	}
	if proceed, err := m.fireBeforeRow(a); !proceed {
		return err
	}
	if a.Kind == plan.DoDelete {
		return m.finishRow(a, nil)
	}
	return m.finishRow(a, m.writer.CheckViews())
}
