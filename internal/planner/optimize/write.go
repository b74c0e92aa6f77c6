package optimize

import (
	"slices"

	"github.com/txdb/txdb/internal/planner/plan"
)

func (o *optimizer) lockRows(n *plan.LockRows, r request) plan.Node {
	out := &plan.LockRows{Targets: n.Targets, WhileCurrent: n.WhileCurrent}
	for _, target := range n.Targets {
		r.needed = r.needed.With(target.Table.Ref)
	}
	out.Recheck, r.needed = o.recheck(&plan.Filter{Input: n.Input, Condition: plan.Conjunction(r.filters)}, r.needed)
	r.bound = nil // a row that is skipped or fails its recheck is replaced by a later one
	out.Input = o.optimize(n.Input, r)
	return passing(out, out.Input, seekCost)
}

// recheck returns the steps that derive a node's row again from the rows of
// its tables, and adds to needed the columns that they read.
func (o *optimizer) recheck(node plan.Node, needed plan.ColSet) ([]plan.RecheckStep, plan.ColSet) {
	// The walk is from the top, so that only the columns in use are computed.
	var steps []plan.RecheckStep
	test := func(step plan.RecheckStep) {
		if step.Test != nil {
			needed, step.Test = needed.Union(step.Test.Cols()), o.finish(step.Test)
			steps = append(steps, step)
		}
	}
	var walk func(plan.Node)
	walk = func(node plan.Node) {
		switch n := node.(type) {
		case *plan.Filter:
			test(plan.RecheckStep{Test: n.Condition})
			walk(n.Input)
		case *plan.Project:
			compute, _ := partition(n.Compute, func(a plan.Assignment) bool { return needed.Has(a.Col) })
			for _, a := range compute {
				needed = needed.Union(a.Expr.Cols())
			}
			steps = append(steps, plan.RecheckStep{Compute: o.finishAssignments(compute)})
			walk(n.Input)
		case *plan.Join:
			switch n.Kind {
			case plan.InnerJoin:
				test(plan.RecheckStep{Test: n.On})
				walk(n.Right)
				walk(n.Left)
			case plan.LeftJoin:
				test(plan.RecheckStep{Test: n.On, Outer: true, Else: plan.Output(n.Right).List()})
				walk(n.Left)
			}
		case *plan.Sort:
			walk(n.Input)
		case *plan.Limit:
			walk(n.Input)
		}
	}
	walk(node)
	slices.Reverse(steps)
	return steps, needed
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
	needed := r.needed
	action := func(a plan.Action) plan.Action {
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
	case n.Merge != nil:
		out.Merge = new(*n.Merge)
		out.Merge.On, needed = o.finish(n.Merge.On), needed.Union(n.Merge.On.Cols()).With(n.Merge.InSource)
	case n.Old != nil:
		out.Recheck, needed = o.recheck(n.Input, needed)
	}
	out.Input = o.optimize(n.Input, request{needed: needed})
	return passing(out, out.Input, seekCost)
}
