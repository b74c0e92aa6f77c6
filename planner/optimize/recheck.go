package optimize

import (
	"slices"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/types"
)

// recheck plans what PostgreSQL calls EvalPlanQual. When locking finds a newer version of a row, the executor must
// decide whether the query would still produce it. recheck returns the steps that derive a node's row again from
// the rows of its tables, and returns needed with the columns that those steps read.
func (o *optimizer) recheck(node plan.Node, needed plan.ColSet) ([]plan.RecheckStep, plan.ColSet) {
	r := &rechecker{o: o, needed: needed}
	p := o.postpone(node)
	r.walk(p.whole())
	slices.Reverse(r.steps)
	return r.steps, r.needed
}

// rechecker walks from the top, so that only the columns in use are computed.
// It gathers the steps from last to first.
type rechecker struct {
	o      *optimizer
	needed plan.ColSet
	steps  []plan.RecheckStep
}

// walk adds the steps of a node. It enters the subqueries that PostgreSQL flattens into the
// locking query. Any other subquery is not run again, and keeps the row that it produced.
func (r *rechecker) walk(node plan.Node) {
	switch n := node.(type) {
	case *plan.Filter:
		r.test(n.Condition)
		r.walk(n.Input)
	case *plan.Barrier:
		r.test(n.Condition)
		r.walk(n.Input)
	case *plan.Project:
		if !slices.ContainsFunc(n.Compute, func(a plan.Assignment) bool { return a.Expr.Volatile() }) || readsLockedTable(n) {
			r.compute(n.Compute)
			r.walk(n.Input)
		}
	case *plan.Values:
		if len(n.Tuples) == 1 && !plan.Volatile(n) {
			row := make([]plan.Assignment, len(n.Cols))
			for i, col := range n.Cols {
				row[i] = plan.Assignment{Col: col, Expr: n.Tuples[0][i]}
			}
			r.compute(row)
		}
	case *plan.Join:
		switch n.Kind {
		case plan.InnerJoin:
			r.test(n.On)
			r.walk(n.Right)
			r.walk(n.Left)
		case plan.LeftJoin:
			r.leftJoinRight(n)
			r.walk(n.Left)
		}
	case *plan.Sort, *plan.Limit:
		if readsLockedTable(n) {
			r.walk(plan.PartsOf(n).Inputs[0])
		}
	}
}

func (r *rechecker) test(condition *plan.Expr) {
	if condition != nil {
		r.needed = r.needed.Union(condition.Cols())
		r.steps = append(r.steps, plan.RecheckStep{Test: r.o.planExpr(condition)})
	}
}

func (r *rechecker) compute(assignments []plan.Assignment) {
	wanted, _ := partition(assignments, func(a plan.Assignment) bool { return r.needed.Has(a.Col) })
	for _, a := range wanted {
		r.needed = r.needed.Union(a.Expr.Cols())
	}
	if len(wanted) > 0 {
		r.steps = append(r.steps, plan.RecheckStep{Compute: r.o.planAssignments(wanted)})
	}
}

// leftJoinRight derives the right side of a left join again. No other row of its tables is looked
// for. So a side that had no match stays NULL, unless it is computed from the left side alone.
func (r *rechecker) leftJoinRight(n *plan.Join) {
	around := r.steps
	r.steps = nil
	r.test(n.On)
	switch {
	case plan.Free(n.Right).Empty(): // its row does not depend on the left side's
	case isOneRow(n.Right):
		r.walk(r.o.withMarker(n.Right, n.RightMarker))
	default: // the steps run in reverse, so the marker is tested first
		r.walk(n.Right)
		r.o.markers = r.o.markers.With(n.RightMarker)
		r.test(plan.New(plan.IsNotNull, types.Bool, r.o.columns.Ref(n.RightMarker)))
	}
	slices.Reverse(r.steps)
	r.steps = append(around, plan.RecheckStep{Outer: r.steps, Else: plan.Output(n.Right).With(n.RightMarker).List()})
}

// isOneRow reports whether a node only computes and tests one row, which comes from no table.
func isOneRow(node plan.Node) bool {
	switch n := node.(type) {
	case *plan.Values:
		return len(n.Tuples) == 1 && !plan.Volatile(n)
	case *plan.Project, *plan.Filter, *plan.Join:
		return !plan.Volatile(n) && every(plan.PartsOf(n).Inputs, isOneRow)
	}
	return false
}

func readsLockedTable(node plan.Node) bool {
	if scan, ok := node.(*plan.Scan); ok {
		return scan.WillLock
	}
	return slices.ContainsFunc(plan.PartsOf(node).Inputs, readsLockedTable)
}
