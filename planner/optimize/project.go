package optimize

import (
	"slices"

	"github.com/txdb/txdb/planner/plan"
)

// project plans a projection, without the columns that nothing reads.
func (o *optimizer) project(n *plan.Project, r request) plan.Node {
	kept, pushed := o.pushThroughProjection(r.filters, n.Compute)
	return o.withFilters(r, kept, pushed, func(r request) plan.Node {
		var compute []plan.Assignment
		for _, a := range n.Compute {
			// A volatile expression runs for its effect even if nothing reads it.
			if r.needed.Has(a.Col) || a.Expr.Volatile() {
				compute = append(compute, plan.Assignment{Col: a.Col, Expr: o.planExpr(a.Expr)})
				r.needed = r.needed.Union(a.Expr.Cols())
			}
		}
		r.order = orderBelow(r.order, compute)
		input := o.optimizeFiltered(n.Input, r)
		for _, a := range compute {
			o.noteCopy(a.Col, a.Expr, input)
		}
		if len(compute) == 0 {
			return input
		}
		return withInputEstimates(&plan.Project{Input: input, Compute: compute}, input, computeCost)
	})
}

// renames returns assignments that copy each column of from to its counterpart in to.
func (o *optimizer) renames(to, from []plan.Col) []plan.Assignment {
	assignments := make([]plan.Assignment, len(to))
	for i := range to {
		assignments[i] = plan.Assignment{Col: to[i], Expr: o.columns.Ref(from[i])}
	}
	return assignments
}

func (o *optimizer) projectSet(n *plan.ProjectSet, r request) plan.Node {
	out := &plan.ProjectSet{Calls: slices.Clone(n.Calls), Ordinality: n.Ordinality}
	rowsPerInput := 1.0
	for i, call := range n.Calls {
		out.Calls[i].Expr = o.planExpr(call.Expr)
		r.needed = r.needed.Union(call.Expr.Cols())
		rowsPerInput = max(rowsPerInput, setRows(out.Calls[i].Expr))
	}
	r.bound = nil // an input row may give no output row
	out.Input = o.optimize(n.Input, r)
	input := out.Input.Props()
	rows := input.Rows * rowsPerInput
	out.Startup = input.Startup
	return withEstimates(out, rows, input.Cost+rows*computeCost)
}

func (o *optimizer) values(n *plan.Values) plan.Node {
	out := &plan.Values{Cols: n.Cols, Tuples: make([][]*plan.Expr, len(n.Tuples)), Constants: n.Constants}
	for i, tuple := range n.Tuples {
		if n.Repeats(i) {
			out.Tuples[i] = out.Tuples[i-1]
		} else {
			out.Tuples[i] = o.planExprs(tuple)
		}
	}
	rows := float64(len(n.Tuples))
	return withEstimates(out, rows, rows*computeCost)
}
