package optimize

import (
	"slices"

	"github.com/txdb/txdb/planner/plan"
)

// withSums makes the action of a reservation keep each sum as it is before it is rounded for its column.
func (o *optimizer) withSums(a plan.Action) plan.Action {
	a.Prepare = slices.Clip(a.Prepare)
	a.Values = slices.Clone(a.Values)
	a.Sums = make([]plan.Col, len(a.Values))
	for position, value := range a.Values {
		var keep func(*plan.Expr) *plan.Expr
		keep = func(e *plan.Expr) *plan.Expr {
			if e.IsAssignmentCast() {
				return e.MapArgs(keep)
			}
			a.Sums[position] = o.columns.Add(plan.ColInfo{Name: "sum", Type: e.Type, Typmod: e.Typmod})
			a.Prepare = append(a.Prepare, plan.Assignment{Col: a.Sums[position], Expr: e})
			return o.columns.Ref(a.Sums[position])
		}
		if value != nil {
			a.Values[position] = keep(value)
		}
	}
	return a
}
