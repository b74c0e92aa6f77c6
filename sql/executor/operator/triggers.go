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
	assigns   func(position int) bool
}

// foreignKeyTriggers starts the names of the triggers by which PostgreSQL enforces foreign keys.
const foreignKeyTriggers = "RI_ConstraintTrigger_"

// triggerSet holds the triggers that one kind of action fires on a table, each list in the order of their names.
type triggerSet struct {
	beforeRow, statement []trigger
	// These are the AFTER ROW triggers whose names put them before, and after, the foreign keys.
	beforeKeys, afterKeys []trigger
	// These say which transition tables the triggers have.
	keepsOld, keepsNew bool
}

// rowActions lists the kinds of action in the order in which their BEFORE STATEMENT triggers fire.
var rowActions = []plan.ActionKind{plan.DoInsert, plan.DoUpdate, plan.DoDelete}

func (m *modifier) allActions() []*action {
	if m.conflict == nil {
		return m.actions
	}
	return append(slices.Clip(m.actions), m.conflict)
}

func (m *modifier) compileTriggers(c *eval.Compiler, s *store) {
	for _, t := range s.Fired {
		assigns := func(position int) bool { return m.setsAny(s, []int{position}) }
		for _, kind := range rowActions {
			// An update of a partition may turn into a deletion or an insertion.
			performed := s.child != nil || slices.ContainsFunc(m.allActions(), func(a *action) bool { return a.Kind == kind })
			if performed && t.FiresOn(kind.Event(), s.conn.IsReplica()) && (kind != plan.DoUpdate || m.setsAny(s, t.Columns)) {
				s.triggers[kind].add(trigger{t.Trigger, c.Test(t.Condition), assigns})
			}
		}
	}
}

func (set *triggerSet) add(t trigger) {
	set.keepsOld = set.keepsOld || t.OldTable != ""
	set.keepsNew = set.keepsNew || t.NewTable != ""
	switch {
	case !t.ForEachRow:
		set.statement = append(set.statement, t)
	case t.Before:
		set.beforeRow = append(set.beforeRow, t)
	case t.Name < foreignKeyTriggers:
		set.beforeKeys = append(set.beforeKeys, t)
	default:
		set.afterKeys = append(set.afterKeys, t)
	}
}

// setsAny reports whether any of the statement's updates sets one of the columns of UPDATE OF. A generated
// column counts if one that it is computed from does, or if a BEFORE trigger could change that.
func (m *modifier) setsAny(s *store, columns []int) bool {
	var set plan.ColSet
	for _, a := range m.allActions() {
		for position, e := range m.valuesIn(s, a) {
			if e != nil && a.Kind == plan.DoUpdate {
				set = set.With(s.Col(position))
			}
		}
	}
	hasBefore := slices.ContainsFunc(s.Fired, func(t plan.Trigger) bool {
		return t.Before && t.ForEachRow && t.Events&catalog.OnUpdate != 0
	})
	for _, generated := range s.Generated {
		if hasBefore || generated.Expr.Cols().Overlaps(set) {
			set = set.With(generated.Col)
		}
	}
	return columns == nil || slices.ContainsFunc(columns, func(position int) bool { return set.Has(s.Col(position)) })
}

// fireForStatement fires the BEFORE triggers of the statement, or queues its AFTER triggers. Only the table that it names has any.
func (m *modifier) fireForStatement(before bool) error {
	kinds := slices.All(rowActions)
	if !before {
		kinds = slices.Backward(rowActions)
	}
	for _, kind := range kinds {
		for _, t := range m.own.triggers[kind].statement {
			if t.Before != before {
				continue
			}
			if err := when(t.condition, func() error { return m.p.conn.Queue(m.own.firing(kind, t).AsEvent()) })(); err != nil {
				return err
			}
		}
	}
	return nil
}

// firing describes a call of a trigger, with the rows that are in the slots.
func (s *store) firing(kind plan.ActionKind, t trigger) table.Firing {
	var old, updated []types.Value
	if t.ForEachRow && kind != plan.DoInsert {
		old = s.old
	}
	if t.ForEachRow && kind != plan.DoDelete {
		updated = s.writer.Row
	}
	return table.Firing{Table: s.Relation, Trigger: t.Trigger, Event: kind.Event(), Role: s.conn.CallingRole(), Old: old, New: updated}
}

// holdsFor tests a row trigger's WHEN.
func (s *store) holdsFor(t trigger) (bool, error) {
	if s.OldRow != nil {
		copy(s.slotsOf(s.OldRow), s.old)
	}
	return t.condition()
}

// fireBeforeRow lets each trigger replace the writer's row. It reports whether the write is to go on.
func (s *store) fireBeforeRow(kind plan.ActionKind) (proceed bool, err error) {
	triggers := s.triggers[kind].beforeRow
	if triggers != nil && kind != plan.DoDelete { // these are computed afterwards
		for _, generated := range s.Generated {
			s.slots[generated.Col] = types.Null
		}
	}
	for _, t := range triggers {
		holds, err := s.holdsFor(t)
		if err != nil {
			return false, err
		}
		if !holds {
			continue
		}
		firing := s.firing(kind, t)
		firing.Assigns = t.assigns
		row, err := s.conn.Fire(firing)
		if row == nil {
			return false, err
		}
		if kind != plan.DoDelete {
			copy(s.writer.Row, row)
		}
	}
	return true, nil
}

func (s *store) queueAfterRow(kind plan.ActionKind, triggers []trigger) error {
	for _, t := range triggers {
		holds, err := s.holdsFor(t)
		if err == nil && holds {
			err = s.conn.Queue(s.firing(kind, t).AsEvent())
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// aroundWrite calls write, which queues the work of foreign keys, and queues the AFTER ROW triggers before and after that.
func (s *store) aroundWrite(kind plan.ActionKind, write func() error) error {
	s.counts.add(kind)
	if s.Fired == nil {
		return write()
	}
	if err := s.queueAfterRow(kind, s.triggers[kind].beforeKeys); err != nil {
		return err
	}
	if err := write(); err != nil {
		return err
	}
	return s.queueAfterRow(kind, s.triggers[kind].afterKeys)
}

// keepForTransition adds the row that was written to the transition tables that some trigger has.
func (s *store) keepForTransition(kind plan.ActionKind) error {
	if s.triggers[kind].keepsOld {
		if err := s.conn.Queue(table.TransitionEvent(table.OldRow, s.OID, kind.Event(), s.old)); err != nil {
			return err
		}
	}
	if s.triggers[kind].keepsNew {
		return s.conn.Queue(table.TransitionEvent(table.NewRow, s.OID, kind.Event(), s.writer.Row))
	}
	return nil
}

// writeView leaves the write of a view's row to its INSTEAD OF triggers.
func (m *modifier) writeView(a *action) error {
	var base []types.Value
	if a.Kind != plan.DoInsert {
		base = m.own.old
	}
	if err := m.compute(a, base); err != nil {
		return err
	}
	if proceed, err := m.own.fireBeforeRow(a.Kind); !proceed {
		return err
	}
	if a.Kind != plan.DoDelete {
		if err := m.own.writer.CheckViews(); err != nil {
			return err
		}
	}
	return m.finishRow(m.own, a)
}
