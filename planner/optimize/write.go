package optimize

import (
	"slices"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/pgerr"
)

// lockRows lets all filters move below the locking, so that only rows which pass are locked. The recheck tests them again.
func (o *optimizer) lockRows(n *plan.LockRows, r request) plan.Node {
	out := &plan.LockRows{Targets: n.Targets, WhileCurrent: n.WhileCurrent}
	for _, target := range n.Targets {
		r.needed = r.needed.With(target.Table.Ref)
	}
	out.Recheck, r.needed = o.recheck(n.Input, r.needed.Union(plan.ColsOf(r.filters...)))
	if len(r.filters) > 0 {
		out.Recheck = append(out.Recheck, plan.RecheckStep{Test: plan.Conjunction(o.planConditions(r.filters))})
	}
	r.bound = nil // a row that is skipped or fails its recheck is replaced by a later one
	out.Input = o.optimize(n.Input, r)
	return withInputEstimates(out, out.Input, seekCost)
}

// modify plans INSERT, UPDATE, DELETE and MERGE.
func (o *optimizer) modify(n *plan.Modify, r request) plan.Node {
	out := &plan.Modify{Target: o.planTarget(n.Target), Old: n.Old, OneRow: n.OneRow}
	needed := r.needed
	in := o.postpone(n.Input)
	planAction := func(a plan.Action) plan.Action {
		if n.Merge != nil || slices.ContainsFunc(a.Values, isConditional) {
			a = inlineIntoAction(a, in.compute)
		}
		needed = needed.Union(actionCols(a))
		if n.Old != nil && n.Old.Reservation != nil {
			a = o.withSums(a)
		}
		a.Condition = o.planExpr(a.Condition)
		a.Check = o.planExpr(a.Check)
		a.Prepare = o.planAssignments(a.Prepare)
		a.Values = o.planExprs(a.Values)
		return a
	}
	for _, a := range n.Actions {
		out.Actions = append(out.Actions, planAction(a))
	}
	if n.Old != nil {
		needed = needed.Union(n.Old.AllCols())
	}
	switch {
	case n.OnConflict != nil:
		out.OnConflict = new(*n.OnConflict)
		out.OnConflict.Action = planAction(n.OnConflict.Action)
		out.OnConflict.Arbiters = o.arbiters(n.OnConflict)
	case n.Merge != nil: // its recheck is the join condition
		on := inlinePostponed(n.Merge.On, in.compute)
		out.Merge = new(*n.Merge)
		out.Merge.On = o.planExpr(on)
		needed = needed.Union(on.Cols()).With(n.Merge.InSource)
		if n.Merge.View != nil && n.Target.Kind != catalog.KindView {
			out.Recheck, needed = o.recheck(n.Merge.View, needed)
		}
	case n.Old != nil && n.Target.Kind != catalog.KindView: // a view's rows are not locked
		out.Recheck, needed = o.recheck(n.Input, needed)
	}
	out.Input = o.optimize(in.whole(), request{needed: needed})
	return withInputEstimates(out, out.Input, seekCost)
}

// planTarget plans the check options of the views that a table is written through. They may hold subqueries.
func (o *optimizer) planTarget(t *plan.Target) *plan.Target {
	if len(t.ViewChecks) == 0 {
		return t
	}
	planned := new(*t)
	planned.ViewChecks = slices.Clone(t.ViewChecks)
	for i, check := range t.ViewChecks {
		planned.ViewChecks[i].Condition = o.planExpr(check.Condition)
	}
	return planned
}

// inlineIntoAction is inlinePostponed for an action's condition and values.
func inlineIntoAction(a plan.Action, compute []plan.Assignment) plan.Action {
	a.Condition = inlinePostponed(a.Condition, compute)
	a.Values = slices.Clone(a.Values)
	for i, value := range a.Values {
		a.Values[i] = inlinePostponed(value, compute)
	}
	return a
}

// actionCols returns the columns that an action reads.
func actionCols(a plan.Action) plan.ColSet {
	cols := a.Condition.Cols().Union(plan.ColsOf(a.Values...))
	for _, shared := range a.Prepare {
		cols = cols.Union(shared.Expr.Cols())
	}
	return cols
}

// arbiters returns the unique indexes that ON CONFLICT stands for.
func (o *optimizer) arbiters(c *plan.OnConflict) []*plan.Index {
	arbiters := c.Arbiters
	if c.Keys != nil {
		keys := o.planExprs(c.Keys)
		where := o.foldConditions(c.Where)
		arbiters, _ = partition(arbiters, func(ix *plan.Index) bool {
			indexed := o.planExprs(ix.Exprs)
			return ix.Unique && containsAll(keys, indexed) && containsAll(indexed, keys) && o.implies(where, ix.Where)
		})
	}
	switch {
	case o.err != nil: // the first error is the one to report
	case c.Keys != nil && !slices.ContainsFunc(arbiters, func(ix *plan.Index) bool { return ix.Valid() }):
		o.err = pgerr.New(pgerr.InvalidColumnReference, "there is no unique or exclusion constraint matching the ON CONFLICT specification")
	case slices.ContainsFunc(arbiters, func(ix *plan.Index) bool { return ix.Deferrable() }):
		o.err = pgerr.New(pgerr.ObjectNotInPrerequisiteState,
			"ON CONFLICT does not support deferrable unique constraints/exclusion constraints as arbiters")
	}
	return arbiters
}
