package optimize

import (
	"slices"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/types"
)

func (o *optimizer) distinct(n *plan.Distinct, r request) plan.Node {
	needed := r.needed.With(n.Keys...)
	input := o.optimize(n.Input, request{filters: r.filters, needed: needed})
	out := &plan.Distinct{Input: input, Keys: n.Keys, Sorted: n.Sorted, Keep: needed.Intersect(plan.Output(input)).List()}
	withInputEstimates(out, input, hashCost)
	out.Rows = o.groups(n.Keys, out.Rows)
	return out
}

// aggregate plans an aggregation, without the calls that nothing reads.
func (o *optimizer) aggregate(n *plan.Aggregate, r request) plan.Node {
	out := &plan.Aggregate{Keys: n.Keys, Carried: n.Carried, Sets: n.Sets, SetNumber: n.SetNumber}
	needed := plan.SetOf(n.Keys...).With(n.Carried...)
	input, calls := o.postponeIntoAggregate(n)
	for _, call := range calls {
		if !r.needed.Has(call.Col) && !call.Call.Volatile() {
			continue
		}
		needed = needed.Union(plan.ColsOf(call.Call, call.Filter)).Union(plan.ColsOf(call.OrderBy...))
		call.Call = call.Call.MapArgs(o.planExpr)
		call.Filter = o.planExpr(call.Filter)
		call.OrderBy = o.planExprs(call.OrderBy)
		out.Calls = append(out.Calls, call)
	}
	below := request{filters: r.filters, needed: needed}
	out.Input = o.minMaxByIndex(input, out, below)
	if out.Input == nil {
		out.Input = o.optimize(input, below)
	}
	withInputEstimates(out, out.Input, hashCost)
	out.Rows = o.groups(n.Keys, out.Rows)
	return out
}

// minMaxByIndex plans the input of a lone min(x) or max(x) as "WHERE x IS NOT NULL ORDER BY x LIMIT 1".
// It returns nil if the aggregation is of another kind, or no index gives that order.
func (o *optimizer) minMaxByIndex(input plan.Node, n *plan.Aggregate, r request) plan.Node {
	if len(n.Keys) > 0 || n.Sets != nil || len(n.Calls) != 1 || n.Calls[0].Filter != nil || !isSimple(input) {
		return nil
	}
	call := n.Calls[0].Call
	isMax := call.Func.Name == "max"
	if !isMax && call.Func.Name != "min" {
		return nil
	}
	arg := call.Args[0].Bare()
	if arg.Op != plan.Column {
		return nil
	}
	r.filters = append(slices.Clip(r.filters), plan.New(plan.IsNotNull, types.Bool, arg))
	r.order = []plan.SortKey{{Col: arg.Col, Order: types.KeyOrder{Desc: isMax, NullsFirst: isMax, Collator: call.Collator()}}}
	r.rows = 1
	ordered := o.optimize(input, r)
	if !providesOrder(ordered, r.order) {
		return nil
	}
	first := &plan.Limit{Input: ordered, Count: plan.Constant(types.Int8, types.NewInt(1))}
	return withEstimates(first, 1, seekCost)
}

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
	out.Input = o.optimize(n.Input, request{filters: r.filters, needed: needed})
	out.Keep = needed.Intersect(plan.Output(out.Input)).List()
	return withInputEstimates(out, out.Input, hashCost)
}
