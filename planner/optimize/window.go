package optimize

import (
	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/function"
)

// window plans window functions. The binder has already put a Sort below them.
func (o *optimizer) window(n *plan.Window, r request) plan.Node {
	out := &plan.Window{Partition: n.Partition, Order: n.Order}
	needed := r.needed.With(n.Partition...).With(keyCols(n.Order)...)
	for _, call := range n.Calls {
		needed = needed.Union(plan.ColsOf(call.Call, call.Filter))
		call.Call = call.Call.MapArgs(o.planExpr)
		call.Filter = o.planExpr(call.Filter)
		for _, edge := range []*plan.FrameEdge{&call.Frame.Start, &call.Frame.End} {
			edge.Offset = o.planExpr(edge.Offset)
			edge.Shifted = o.planExpr(edge.Shifted)
		}
		out.Calls = append(out.Calls, call)
	}
	below := request{filters: r.filters, needed: needed}
	hasOrder := len(r.order) == 0 || len(n.Partition) == 0 && commonKeys(n.Order, r.order) == len(r.order)
	if hasOrder && !out.LooksAhead() {
		below.rows = r.rows
	}
	out.Input = o.optimize(n.Input, below)
	out.Keep = needed.Intersect(plan.Output(out.Input)).List()
	return withInputEstimates(out, out.Input, hashCost)
}

// numberedUpTo returns the last row of a window without partitions that can pass a filter such as row_number <= 10, or zero.
func (o *optimizer) numberedUpTo(n *plan.Window, filters []*plan.Expr) int64 {
	if len(n.Partition) > 0 || plan.Volatile(n) {
		return 0
	}
	for _, call := range n.Calls {
		if f := call.Call.Func; !f.Window || f.Name != "row_number" {
			continue
		}
		for _, e := range filters {
			op, value := comparedWith(e, o.columns.Ref(call.Col), plan.Output(n))
			if (op == function.Eq || isUpperBound(op)) && isConst(value) && value.Value.Int() > 0 {
				return value.Value.Int()
			}
		}
	}
	return 0
}

// windowUpTo plans a window that stops after so many rows, or never if that is zero.
func (o *optimizer) windowUpTo(n *plan.Window, last int64, r request) plan.Node {
	if last == 0 {
		return o.window(n, r)
	}
	r.rows = float64(last)
	r.order = nil
	return firstRows(o.window(n, r), last)
}
