package optimize

import (
	"slices"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/pgerr"
)

func (o *optimizer) lockRows(n *plan.LockRows, r request) plan.Node {
	out := &plan.LockRows{Targets: n.Targets, WhileCurrent: n.WhileCurrent}
	for _, target := range n.Targets {
		r.needed = r.needed.With(target.Table.Ref)
	}
	out.Recheck, r.needed = o.recheck(n.Input, r.needed.Union(plan.ColsOf(r.filters...)))
	if len(r.filters) > 0 {
		out.Recheck = append(out.Recheck, plan.RecheckStep{Test: plan.Conjunction(o.finishConditions(r.filters))})
	}
	r.bound = nil // a row that is skipped or fails its recheck is replaced by a later one
	out.Input = o.optimize(n.Input, r)
	return passing(out, out.Input, seekCost)
}

func (o *optimizer) modify(n *plan.Modify, r request) plan.Node {
	out := &plan.Modify{Target: n.Target, Old: n.Old}
	if len(n.Target.ViewChecks) > 0 {
		out.Target = new(*n.Target)
		out.Target.ViewChecks = slices.Clone(n.Target.ViewChecks)
		for i, c := range n.Target.ViewChecks {
			out.Target.ViewChecks[i].Condition = o.finish(c.Condition)
		}
	}
	needed, in := r.needed, o.postpone(n.Input)
	action := func(a plan.Action) plan.Action {
		if n.Merge != nil || slices.ContainsFunc(a.Values, hasArms) {
			a.Condition, a.Values = replace(a.Condition, in.compute), slices.Clone(a.Values)
			for i, value := range a.Values {
				a.Values[i] = replace(value, in.compute)
			}
		}
		needed = needed.Union(a.Condition.Cols()).Union(plan.ColsOf(a.Values...))
		for _, shared := range a.Prepare {
			needed = needed.Union(shared.Expr.Cols())
		}
		a.Condition, a.Prepare, a.Values = o.finish(a.Condition), o.finishAssignments(a.Prepare), o.finishAll(a.Values)
		return a
	}
	for _, a := range n.Actions {
		out.Actions = append(out.Actions, action(a))
	}
	if n.Old != nil {
		needed = needed.Union(n.Old.AllCols())
	}
	switch {
	case n.OnConflict != nil:
		out.OnConflict = new(*n.OnConflict)
		out.OnConflict.Action = action(n.OnConflict.Action)
		out.OnConflict.Arbiters = o.arbiters(n.OnConflict)
	case n.Merge != nil:
		out.Merge = new(*n.Merge)
		on := replace(n.Merge.On, in.compute)
		out.Merge.On, needed = o.finish(on), needed.Union(on.Cols()).With(n.Merge.InSource)
	case n.Old != nil:
		out.Recheck, needed = o.recheck(n.Input, needed)
	}
	out.Input = o.optimize(in.whole(), request{needed: needed})
	return passing(out, out.Input, seekCost)
}

// arbiters returns the unique indexes that ON CONFLICT stands for.
func (o *optimizer) arbiters(c *plan.OnConflict) []*plan.Index {
	arbiters := c.Arbiters
	if c.Keys != nil {
		keys, where := o.finishAll(c.Keys), o.conditions(c.Where)
		arbiters, _ = partition(arbiters, func(ix *plan.Index) bool {
			indexed := o.finishAll(ix.Exprs)
			return containsAll(keys, indexed) && containsAll(indexed, keys) && o.implies(where, ix.Where)
		})
	}
	switch {
	case o.err != nil:
	case c.Keys != nil && len(arbiters) == 0:
		o.err = pgerr.New(pgerr.InvalidColumnReference, "there is no unique or exclusion constraint matching the ON CONFLICT specification")
	case slices.ContainsFunc(arbiters, func(ix *plan.Index) bool { return ix.Deferrable() }):
		o.err = pgerr.New(pgerr.ObjectNotInPrerequisiteState,
			"ON CONFLICT does not support deferrable unique constraints/exclusion constraints as arbiters")
	}
	return arbiters
}

func containsAll(have, wanted []*plan.Expr) bool {
	return every(wanted, func(e *plan.Expr) bool { return contains(have, e) })
}
