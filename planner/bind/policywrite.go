package bind

import (
	"cmp"
	"slices"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// protectedWrite is a write whose target's policies apply.
type protectedWrite struct {
	b *binder
	*protection
	*plan.Modify
	// reads says that the statement reads the target's columns, so that the policies for SELECT apply too.
	reads bool
}

// The errors for a row that a rule rejects. Each takes the rule's name, if it has one, and the table's.
const (
	newRowViolates      = `new row violates row-level security policy%s for table "%s"`
	conflictRowViolates = `new row violates row-level security policy%s (USING expression) for table "%s"`
	targetRowViolates   = `target row violates row-level security policy%s (USING expression) for table "%s"`
)

// withPolicies applies its target's policies to an INSERT, UPDATE, DELETE or MERGE that has just been bound.
func (b *binder) withPolicies(q *query) *query {
	if b.protected == nil {
		return q
	}
	node := q.node
	for project, ok := node.(*plan.Project); ok; project, ok = node.(*plan.Project) { // RETURNING
		node = project.Input
	}
	modify := node.(*plan.Modify)
	w := protectedWrite{b: b, protection: b.protected[modify.Target.Table], Modify: modify}
	if w.protection == nil {
		return q
	}
	w.reads = w.readsTarget()
	switch a := &modify.Actions[0]; {
	case modify.Merge != nil:
		w.protectMerge(len(q.cols) > 0)
	case a.Kind == plan.DoInsert:
		a.Check = w.checkNew(catalog.ForInsert, w.reads)
		w.protectConflict()
	case a.Kind == plan.DoUpdate:
		w.restrictScan(catalog.ForUpdate)
		a.Check = w.checkNew(catalog.ForUpdate, w.reads)
	default:
		w.restrictScan(catalog.ForDelete)
	}
	return q
}

// restrictScan leaves an UPDATE or a DELETE the rows that it may change.
func (w protectedWrite) restrictScan(command catalog.PolicyCommand) {
	rules := w.using(command)
	if !w.repeatsSelect(command, existingRow) {
		rules = append(rules, w.readable()...)
	}
	w.b.protected[w.Old].barrier.Condition = allOf(rules)
}

// repeatsSelect reports whether a command's rules are those of SELECT, as when all policies are FOR ALL.
func (w protectedWrite) repeatsSelect(command catalog.PolicyCommand, age rowAge) bool {
	return !slices.ContainsFunc(w.Target.Policies, func(p catalog.Policy) bool {
		applies := p.AppliesTo(command, w.role)
		return applies != p.AppliesTo(catalog.ForSelect, w.role) || applies && age == newRow && p.Check != nil
	})
}

func (w protectedWrite) readsTarget() bool {
	view := w.b.writtenThrough[w.Target.Table]
	for col, relation := range w.b.referenced {
		t := w.b.columns.Info[col].Table
		if t != nil && (t == w.Old || t == w.Target.Table) || view != nil && relation == view.OID {
			return true
		}
	}
	return false
}

// using returns the rules for the existing row.
func (w protectedWrite) using(command catalog.PolicyCommand) []rule {
	return w.b.rules(w.protection, w.Old, command, existingRow)
}

// readable returns the rules that hide existing rows from the statement's own expressions.
func (w protectedWrite) readable() []rule {
	if !w.reads {
		return nil
	}
	return w.using(catalog.ForSelect)
}

// checkNew returns the check of a new row. If the statement reads it, it must also be visible.
func (w protectedWrite) checkNew(command catalog.PolicyCommand, read bool) *plan.Expr {
	rules := w.b.rules(w.protection, w.Target.Table, command, newRow)
	if read && !w.repeatsSelect(command, newRow) {
		rules = append(rules, w.b.rules(w.protection, w.Target.Table, catalog.ForSelect, existingRow)...)
	}
	return w.enforce(rules, newRowViolates, plan.Boolean(true))
}

// protectConflict fails DO UPDATE for an existing row that it may not update. Its WHERE never sees a hidden row.
func (w protectedWrite) protectConflict() {
	if w.OnConflict == nil || w.OnConflict.Action.Kind != plan.DoUpdate {
		return
	}
	a := &w.OnConflict.Action
	updatable := onlyIf(a.Condition, w.enforce(w.using(catalog.ForUpdate), conflictRowViolates, plan.Boolean(true)))
	a.Condition = w.enforce(w.using(catalog.ForSelect), conflictRowViolates, updatable)
	a.Check = w.checkNew(catalog.ForUpdate, true)
}

// protectMerge joins the source with the visible rows, and fails an action on one that it may not change.
func (w protectedWrite) protectMerge(returnsRows bool) {
	w.b.protected[w.Old].barrier.Condition = allOf(w.readable())
	// A concurrent update may hide a row, and the newer version does not come through the barrier.
	w.Merge.On = onlyIf(allOf(w.readable()), w.Merge.On)
	for i := range w.Actions {
		a := &w.Actions[i]
		switch a.Kind {
		case plan.DoInsert:
			a.Check = w.checkNew(catalog.ForInsert, w.reads && returnsRows)
		case plan.DoUpdate:
			a.Condition = onlyIf(a.Condition, w.enforce(w.using(catalog.ForUpdate), targetRowViolates, plan.Boolean(true)))
			a.Check = w.checkNew(catalog.ForUpdate, w.reads)
		case plan.DoDelete:
			a.Condition = onlyIf(a.Condition, w.enforce(w.using(catalog.ForDelete), targetRowViolates, plan.Boolean(true)))
		}
		if a.When == plan.OnlyInTarget {
			a.Condition = onlyIf(allOf(w.readable()), a.Condition)
		}
	}
}

// onlyIf is AND for a second condition that must not be computed unless the first holds. Either may be nil.
func onlyIf(first, second *plan.Expr) *plan.Expr {
	if first == nil || second == nil {
		return cmp.Or(first, second)
	}
	return plan.New(plan.Case, types.Bool, first, second, plan.Boolean(false))
}

// enforce returns a condition that raises an error at the first rule that does not hold, and otherwise is next.
func (w protectedWrite) enforce(rules []rule, format string, next *plan.Expr) *plan.Expr {
	for _, r := range slices.Backward(rules) {
		name, table := "", w.Target.Name
		if r.name != "" {
			name = ` "` + r.name + `"`
		}
		violation := &function.Func{Name: "policy_violation", Result: types.Bool, Volatility: function.Volatile}
		violation.Eval = func(*function.Call, []types.Value) (types.Value, error) {
			return types.Null, pgerr.New(pgerr.InsufficientPrivilege, format, name, table)
		}
		next = plan.New(plan.Case, types.Bool, r.condition, next, internalCall(violation))
	}
	return next
}
