package optimize

import (
	"math"
	"slices"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/types"
)

func (o *optimizer) renames(to, from []plan.Col) []plan.Assignment {
	assignments := make([]plan.Assignment, len(to))
	for i := range to {
		assignments[i] = plan.Assignment{Col: to[i], Expr: o.columns.Ref(from[i])}
	}
	return assignments
}

// through rewrites filters on computed columns as filters on what those are
// computed from. It keeps the ones that would repeat costly or volatile work.
func (o *optimizer) through(filters []*plan.Expr, compute []plan.Assignment) (kept, pushed []*plan.Expr) {
	if len(filters) == 0 {
		return nil, nil
	}
	var computed, opaque plan.ColSet
	definitions := map[plan.Col]*plan.Expr{}
	for _, a := range compute {
		definitions[a.Col], computed = a.Expr, computed.With(a.Col)
		if a.Expr.Volatile() || a.Expr.HasSubquery() || size(a.Expr) > maxInlined {
			opaque = opaque.With(a.Col)
		}
	}
	for _, e := range filters {
		readInSubquery := e.HasSubquery() && e.Find(func(e *plan.Expr) bool { return e.Sub != nil && plan.Free(e.Sub.Plan).Overlaps(computed) }) != nil
		switch {
		case !e.Cols().Overlaps(computed):
			pushed = append(pushed, e)
		case readInSubquery || e.Cols().Overlaps(opaque):
			kept = append(kept, e)
		default:
			if inlined := e.Substitute(definitions); size(inlined) > size(e) && size(inlined) > maxGrown {
				kept = append(kept, e)
			} else {
				pushed = append(pushed, o.movedConditions(inlined, e.Tentative)...)
			}
		}
	}
	return kept, pushed
}

// Inlining stops at these sizes, or nested views could double a filter at each level.
const (
	maxInlined = 100
	maxGrown   = 1000
)

func size(e *plan.Expr) int {
	n := 1
	for _, arg := range e.Args {
		n += size(arg)
	}
	return n
}

func (o *optimizer) project(n *plan.Project, r request) plan.Node {
	kept, pushed := o.through(r.filters, n.Compute)
	return o.withheld(r, kept, pushed, func(r request) plan.Node {
		var compute []plan.Assignment
		for _, a := range n.Compute {
			// A volatile expression runs for its effect even if nothing reads it.
			if r.needed.Has(a.Col) || a.Expr.Volatile() {
				compute = append(compute, plan.Assignment{Col: a.Col, Expr: o.finish(a.Expr)})
				r.needed = r.needed.Union(a.Expr.Cols())
			}
		}
		input := o.filtered(n.Input, r)
		if len(compute) == 0 {
			return input
		}
		return passing(&plan.Project{Input: input, Compute: compute}, input, computeCost)
	})
}

// filtered is optimize for filters that may have folded to false or may now suit a join.
func (o *optimizer) filtered(node plan.Node, r request) plan.Node {
	if len(r.filters) == 0 {
		return o.optimize(node, r)
	}
	return o.joinGraph(node, r)
}

func (o *optimizer) projectSet(n *plan.ProjectSet, r request) plan.Node {
	out := &plan.ProjectSet{Calls: slices.Clone(n.Calls), Ordinality: n.Ordinality}
	rows := 1.0
	for i, call := range n.Calls {
		e := o.finish(call.Expr)
		out.Calls[i].Expr, r.needed, rows = e, r.needed.Union(call.Expr.Cols()), max(rows, setRows(e))
	}
	r.bound = nil
	out.Input = o.optimize(n.Input, r)
	p := out.Input.Props()
	return estimated(out, p.Rows*rows, p.Cost+p.Rows*rows*computeCost)
}

func (o *optimizer) values(n *plan.Values) plan.Node {
	out := &plan.Values{Cols: n.Cols, Tuples: make([][]*plan.Expr, len(n.Tuples))}
	for i, tuple := range n.Tuples {
		out.Tuples[i] = o.finishAll(tuple)
	}
	return estimated(out, float64(len(n.Tuples)), float64(len(n.Tuples))*computeCost)
}

func keyCols(keys []plan.SortKey) []plan.Col {
	cols := make([]plan.Col, len(keys))
	for i, key := range keys {
		cols[i] = key.Col
	}
	return cols
}

func sortCost(rows float64) float64 { return rows * (1 + math.Log2(rows+1)/8) }

func (o *optimizer) sort(n *plan.Sort, r request) plan.Node {
	input := o.optimize(n.Input, request{filters: r.filters, needed: r.needed.With(keyCols(n.Keys)...), order: n.Keys, rows: r.rows})
	if provides(input, n.Keys) {
		return input
	}
	p := input.Props()
	out := &plan.Sort{Input: input, Keys: n.Keys, Keep: r.needed.Intersect(plan.Output(input)).List(), Bound: r.bound}
	return estimated(out, p.Rows, p.Cost+sortCost(p.Rows))
}

// provides reports whether a planned node's rows come in the given order.
func provides(node plan.Node, order []plan.SortKey) bool {
	switch n := node.(type) {
	case *plan.Scan:
		return indexProvides(n.Index, n.Range.Equal, n.Reverse, order, n.Table)
	case *plan.Sort:
		return len(order) <= len(n.Keys) && slices.Equal(order, n.Keys[:len(order)])
	case *plan.Join:
		return n.Kind != plan.FullJoin && plan.SetOf(keyCols(order)...).SubsetOf(plan.Output(n.Left)) && provides(n.Left, order)
	case *plan.Filter:
		return provides(n.Input, order)
	case *plan.Project:
		return plan.SetOf(keyCols(order)...).SubsetOf(plan.Output(n.Input)) && provides(n.Input, order)
	case *plan.Limit:
		return provides(n.Input, order)
	case *plan.Window:
		return provides(n.Input, order)
	}
	return false
}

func (o *optimizer) distinct(n *plan.Distinct, r request) plan.Node {
	needed := r.needed.With(n.Keys...)
	input := o.optimize(n.Input, request{filters: r.filters, needed: needed})
	out := passing(&plan.Distinct{Input: input, Keys: n.Keys, Sorted: n.Sorted, Keep: needed.Intersect(plan.Output(input)).List()}, input, hashCost)
	out.Rows = o.groups(n.Keys, out.Rows)
	return out
}

func (o *optimizer) limit(n *plan.Limit, r request) plan.Node {
	out := &plan.Limit{Count: o.finish(n.Count), Offset: o.finish(n.Offset), Ties: n.Ties}
	number := func(e *plan.Expr) float64 {
		switch {
		case e == nil || e.IsNullConst():
			return 0
		case e.Op == plan.Const:
			return max(0, float64(e.Value.Int()))
		}
		return guessedLimit
	}
	below := request{needed: r.needed.With(keyCols(n.Ties)...)}
	count := number(out.Count)
	if count > 0 {
		below.rows = count + number(out.Offset)
		if n.Ties == nil && !out.Count.Volatile() && !out.Offset.Volatile() {
			below.bound = []*plan.Expr{out.Count, out.Offset}
		}
	}
	out.Input = o.optimize(n.Input, below)
	passing(out, out.Input, 0)
	if count > 0 {
		out.Rows = min(out.Rows, count)
	}
	return out
}

func (o *optimizer) aggregate(n *plan.Aggregate, r request) plan.Node {
	out := &plan.Aggregate{Keys: n.Keys, Carried: n.Carried, Sets: n.Sets, SetNumber: n.SetNumber}
	needed := plan.SetOf(n.Keys...).With(n.Carried...)
	input, calls := o.postponeAggregate(n)
	for _, call := range calls {
		if !r.needed.Has(call.Col) && !call.Call.Volatile() {
			continue
		}
		needed = needed.Union(plan.ColsOf(call.Call, call.Filter)).Union(plan.ColsOf(call.OrderBy...))
		call.Call, call.Filter, call.OrderBy = call.Call.MapArgs(o.finish), o.finish(call.Filter), o.finishAll(call.OrderBy)
		out.Calls = append(out.Calls, call)
	}
	below := request{filters: r.filters, needed: needed}
	out.Input = o.extremeByIndex(input, out, below)
	if out.Input == nil {
		out.Input = o.optimize(input, below)
	}
	passing(out, out.Input, hashCost)
	out.Rows = o.groups(n.Keys, out.Rows)
	return out
}

// extremeByIndex plans the input of a lone min or max as the first row in an
// index's order. It returns nil if that does not apply.
func (o *optimizer) extremeByIndex(input plan.Node, n *plan.Aggregate, r request) plan.Node {
	if len(n.Keys) > 0 || n.Sets != nil || len(n.Calls) != 1 || n.Calls[0].Filter != nil || !isSimple(input) {
		return nil
	}
	call := n.Calls[0].Call
	if name := call.Func.Name; name != "min" && name != "max" || call.Args[0].Bare().Op != plan.Column {
		return nil
	}
	arg, desc := call.Args[0].Bare(), call.Func.Name == "max"
	r.filters, r.rows = append(slices.Clip(r.filters), plan.New(plan.IsNotNull, types.Bool, arg)), 1
	r.order = []plan.SortKey{{Col: arg.Col, Order: types.KeyOrder{Desc: desc, NullsFirst: desc}}}
	ordered := o.optimize(input, r)
	if !provides(ordered, r.order) {
		return nil
	}
	return estimated(&plan.Limit{Input: ordered, Count: plan.Constant(types.Int8, types.NewInt(1))}, 1, seekCost)
}

func (o *optimizer) window(n *plan.Window, r request) plan.Node {
	out := &plan.Window{Partition: n.Partition, Order: n.Order}
	needed := r.needed.With(n.Partition...).With(keyCols(n.Order)...)
	for _, call := range n.Calls {
		needed = needed.Union(plan.ColsOf(call.Call, call.Filter))
		call.Call, call.Filter = call.Call.MapArgs(o.finish), o.finish(call.Filter)
		for _, edge := range []*plan.FrameEdge{&call.Frame.Start, &call.Frame.End} {
			edge.Offset, edge.Shifted = o.finish(edge.Offset), o.finish(edge.Shifted)
		}
		out.Calls = append(out.Calls, call)
	}
	out.Input = o.optimize(n.Input, request{filters: r.filters, needed: needed})
	out.Keep = needed.Intersect(plan.Output(out.Input)).List()
	return passing(out, out.Input, hashCost)
}

func (o *optimizer) append(n *plan.Append, r request) plan.Node {
	kept, _ := o.through(r.filters, o.renames(n.Cols, n.Branches[0].Cols))
	pushed := slices.DeleteFunc(slices.Clone(r.filters), func(e *plan.Expr) bool { return slices.Contains(kept, e) })
	return o.withheld(r, kept, pushed, func(r request) plan.Node {
		out := &plan.Append{Cols: slices.DeleteFunc(slices.Clone(n.Cols), func(c plan.Col) bool { return !r.needed.Has(c) })}
		for _, branch := range n.Branches {
			var cols []plan.Col
			for i, col := range n.Cols {
				if r.needed.Has(col) {
					cols = append(cols, branch.Cols[i])
				}
			}
			_, filters := o.through(r.filters, o.renames(n.Cols, branch.Cols))
			input := o.filtered(branch.Input, request{filters: filters, needed: plan.SetOf(cols...), rows: r.rows})
			out.Branches = append(out.Branches, plan.Branch{Input: input, Cols: cols})
			out.Rows, out.Cost = out.Rows+input.Props().Rows, out.Cost+input.Props().Cost
		}
		return out
	})
}

func (o *optimizer) recursion(n *plan.Recursion) plan.Node {
	out := &plan.Recursion{Cols: n.Cols, Start: n.Start, Step: n.Step, Distinct: n.Distinct, Round: n.Round}
	out.Start.Input = o.optimize(n.Start.Input, request{needed: plan.SetOf(n.Start.Cols...)})
	out.Step.Input = o.repeatedly(guessedRounds, n.Step.Input, request{needed: plan.SetOf(n.Step.Cols...)})
	start, step := out.Start.Input.Props(), out.Step.Input.Props()
	return estimated(out, start.Rows+guessedRounds*step.Rows, start.Cost+guessedRounds*step.Cost)
}
