package optimize

import (
	"slices"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/types"
)

// manyRows is the size from which an input is worth aggregating on several cores.
const manyRows = 50_000

func (o *optimizer) distinct(n *plan.Distinct, r request) plan.Node {
	below := request{filters: r.filters, needed: r.needed.With(n.Keys...)}
	keys := o.unfixedKeys(n, n.Keys, r.filters)
	build := func(input plan.Node, sorted bool) plan.Node {
		out := &plan.Distinct{Input: input, Keys: n.Keys, Sorted: sorted, Keep: below.needed.Intersect(plan.Output(input)).List()}
		return o.withGroupEstimates(out, input, keys, sorted)
	}
	switch {
	case len(keys) == 0 && len(n.Keys) > 0 && !plan.Volatile(n):
		below.rows = 1
		return firstRowIfAny(o.optimize(n.Input, below))
	case n.Sorted: // DISTINCT ON, which the binder has put a Sort below
		below.rows = r.rows * guessedListLength
		return build(o.optimize(n.Input, below), true)
	case o.isUniqueIn(n.Input, n.Keys):
		r.needed = below.needed
		return o.optimize(n.Input, r)
	}
	input := o.optimize(n.Input, below)
	hashed := build(input, false)
	readsOnlyKeys := below.needed.Intersect(plan.Output(input)).SubsetOf(plan.SetOf(n.Keys...))
	if r.rows == 0 && input.Props().Rows > manyRows && readsOnlyKeys && isRepeatable(n.Input) {
		hashed = blocking(o.withGroupEstimates(&plan.Aggregate{Input: input, Keys: n.Keys}, input, keys, false))
	}
	ordered := o.groupedInput(n.Input, keys, hashed, below, r)
	if ordered != nil {
		return o.cheaperGrouping(hashed, build(ordered, true), r)
	}
	return hashed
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
	if out.Input.Props().Rows > manyRows && o.mayReplan() {
		twice := o.groupTwice(input, n, calls)
		if twice != nil {
			return o.aggregate(twice, r)
		}
	}
	keys := o.unfixedKeys(n, n.Keys, r.filters)
	blocking(o.withGroupEstimates(out, out.Input, keys, false))
	if n.Sets != nil {
		return out
	}
	ordered := o.groupedInput(input, keys, out, below, r)
	if ordered == nil {
		return out
	}
	sorted := &plan.Aggregate{Input: ordered, Keys: n.Keys, Carried: n.Carried, Calls: out.Calls, Sorted: true}
	return o.cheaperGrouping(out, o.withGroupEstimates(sorted, ordered, keys, true), r)
}

// groupTwice rewrites an aggregation that only counts the distinct values of one expression, so that it groups by
// that first. It can then use an index's order or several cores. For any other aggregation it returns nil.
func (o *optimizer) groupTwice(input plan.Node, n *plan.Aggregate, calls []plan.AggregateCall) *plan.Aggregate {
	if len(calls) != 1 || n.Sets != nil || !isRepeatable(input) {
		return nil
	}
	call := calls[0]
	if !call.Distinct || call.Call.Func.Name != "count" || call.Call.Func.OID != 0 || call.Filter != nil || len(call.OrderBy) > 0 {
		return nil
	}
	arg := call.Call.Args[0]
	col := arg.Col
	if arg.Op != plan.Column || !plan.Output(input).Has(col) {
		col = o.columns.Add(plan.ColInfo{Type: arg.Type, Typmod: arg.Typmod, Fields: arg.Fields})
		input = &plan.Project{Input: input, Compute: []plan.Assignment{{Col: col, Expr: arg}}}
	}
	if call.ArgOrders[0].Collator.Equality() != o.columns.GroupOrder(col).Collator || slices.Contains(n.Keys, col) {
		return nil
	}
	call.Distinct = false
	call.Call = withArgs(call.Call, []*plan.Expr{o.columns.Ref(col)})
	values := &plan.Aggregate{Input: input, Keys: append(slices.Clip(n.Keys), col), Carried: n.Carried}
	return &plan.Aggregate{Input: values, Keys: n.Keys, Carried: n.Carried, Calls: []plan.AggregateCall{call}}
}

// minMaxByIndex plans the input of an aggregation that has only min and max, as one row for each: the result of
// "WHERE x IS NOT NULL ORDER BY x LIMIT 1". It returns nil for any other aggregation, or if no index gives some order.
func (o *optimizer) minMaxByIndex(input plan.Node, n *plan.Aggregate, r request) plan.Node {
	if len(n.Keys) > 0 || n.Sets != nil || len(n.Calls) == 0 || !every(n.Calls, isMinOrMax) || !isSimple(input) {
		return nil
	}
	all := &plan.Append{Cols: r.needed.Intersect(plan.Output(input)).List()}
	for _, call := range n.Calls {
		arg, isMax := call.Call.Args[0].Bare(), call.Call.Func.Name == "max"
		extreme := request{
			filters: append(slices.Clip(r.filters), plan.New(plan.IsNotNull, types.Bool, arg)), needed: r.needed, rows: 1,
			order: []orderKey{{call.Call.Args[0], types.KeyOrder{Desc: isMax, NullsFirst: isMax, Collator: call.Call.Collator()}}},
		}
		ordered := o.optimize(input, extreme)
		if !o.providesOrder(ordered, extreme.order) {
			return nil
		}
		all.Branches = append(all.Branches, plan.Branch{Input: firstRows(ordered, 1), Cols: all.Cols})
	}
	if len(all.Branches) == 1 {
		return all.Branches[0].Input
	}
	return withBranchEstimates(all)
}

// isMinOrMax recognizes the built-in min or max of a column. A row with some NULL fields would fail IS NOT NULL.
func isMinOrMax(call plan.AggregateCall) bool {
	f := call.Call.Func
	if f.Name != "min" && f.Name != "max" || f.OID != 0 || call.Filter != nil || len(call.OrderBy) > 0 {
		return false
	}
	arg := call.Call.Args[0].Bare()
	return arg.Op == plan.Column && !arg.Type.IsRow()
}
