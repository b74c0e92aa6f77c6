package optimize

import (
	"slices"

	"github.com/txdb/txdb/planner/plan"
)

// postponed is a node without some of its computed columns, and the
// assignments that compute those from what the node still produces.
type postponed struct {
	node    plan.Node
	compute []plan.Assignment
}

// postpone takes the computations that can fail out of the subqueries under a node, as far down as projections,
// filters and joins reach. An expression that reads such a column gets the column's definition instead. So, as in
// PostgreSQL, the value is not computed for a row that a join removes, or in an arm of CASE that is not taken.
func (o *optimizer) postpone(node plan.Node) postponed {
	if !plan.HasPostponable(node) {
		return postponed{node: node}
	}
	switch n := node.(type) {
	case *plan.CTEScan:
		if n.CTE.Inlined() {
			return o.postpone(o.inline(n))
		}
	case *plan.Project:
		return o.postponeProject(n)
	case *plan.Filter:
		in := o.postpone(n.Input)
		in.keep(subqueryInputs(n.Condition))
		return postponed{&plan.Filter{Input: in.node, Condition: inlinePostponed(n.Condition, in.compute)}, in.compute}
	case *plan.Join:
		return o.postponeJoin(n)
	}
	return postponed{node: node}
}

func (o *optimizer) postponeProject(n *plan.Project) postponed {
	in := o.postpone(n.Input)
	for _, a := range n.Compute {
		in.keep(subqueryInputs(a.Expr))
	}
	var stay, moved []plan.Assignment
	for _, a := range n.Compute {
		a.Expr = inlinePostponed(a.Expr, in.compute)
		if a.Expr.Postponable() {
			moved = append(moved, a)
		} else {
			stay = append(stay, a)
		}
	}
	return postponed{projected(in.node, stay), slices.Concat(in.compute, moved)}
}

func (o *optimizer) postponeJoin(n *plan.Join) postponed {
	left, right := o.postpone(n.Left), o.postpone(n.Right)
	left.keep(plan.Free(n.Right).Union(subqueryInputs(n.On)))
	right.keep(subqueryInputs(n.On))
	if n.Kind != plan.InnerJoin {
		right.keepUnlessStrict()
	}
	if n.Kind == plan.FullJoin {
		left.keepUnlessStrict()
	}
	compute := slices.Concat(left.compute, right.compute)
	join := &plan.Join{
		Kind: n.Kind, Left: left.node, Right: right.node, On: inlinePostponed(n.On, compute),
		LeftMarker: n.LeftMarker, RightMarker: n.RightMarker,
	}
	return postponed{join, compute}
}

// keep moves the given columns back into the node, for a reader that cannot take their definitions.
func (p *postponed) keep(cols plan.ColSet) {
	kept, rest := partition(p.compute, func(a plan.Assignment) bool { return cols.Has(a.Col) })
	p.node = projected(p.node, kept)
	p.compute = rest
}

// keepUnlessStrict keeps the columns that would not be NULL if they were computed from an outer join's row of NULLs.
func (p *postponed) keepUnlessStrict() {
	var notStrict plan.ColSet
	for _, a := range p.compute {
		if !becomesNull(a.Expr, plan.Output(p.node)) {
			notStrict = notStrict.With(a.Col)
		}
	}
	p.keep(notStrict)
}

// whole returns a node that produces all the columns again.
func (p *postponed) whole() plan.Node { return projected(p.node, p.compute) }

func projected(input plan.Node, compute []plan.Assignment) plan.Node {
	if len(compute) == 0 {
		return input
	}
	return &plan.Project{Input: input, Compute: compute}
}

// subqueryInputs returns the columns that the subqueries in e read. Expr.Substitute does not replace them there.
func subqueryInputs(e *plan.Expr) (cols plan.ColSet) {
	if !e.HasSubquery() {
		return nil
	}
	for _, arg := range e.Args {
		cols = cols.Union(subqueryInputs(arg))
	}
	if e.Sub != nil {
		cols = cols.Union(plan.Free(e.Sub.Plan))
	}
	return cols
}

// replace puts the definitions of postponed columns into e, which may be nil. Its subqueries still read the columns.
func inlinePostponed(e *plan.Expr, compute []plan.Assignment) *plan.Expr {
	var definitions map[plan.Col]*plan.Expr
	for _, a := range compute {
		if e.Cols().Has(a.Col) {
			put(&definitions, a.Col, a.Expr)
		}
	}
	if definitions == nil {
		return e
	}
	return e.Substitute(definitions)
}

// isConditional reports whether e may leave some of its operands uncomputed. Only then
// is anything gained by copying a definition into an output or an aggregate.
func isConditional(e *plan.Expr) bool {
	return e.Find(func(e *plan.Expr) bool {
		return e.Op == plan.Case || e.Op == plan.Coalesce || e.Op == plan.And || e.Op == plan.Or
	}) != nil
}

// postponeIntoProjection copies the definitions of the input's postponed columns into a projection's conditional expressions.
func (o *optimizer) postponeIntoProjection(n *plan.Project) *plan.Project {
	conditional := func(a plan.Assignment) bool { return isConditional(a.Expr) }
	if !plan.HasPostponable(n.Input) || !slices.ContainsFunc(n.Compute, conditional) {
		return n
	}
	in := o.postpone(n.Input)
	compute := slices.Clone(n.Compute)
	for i, a := range compute {
		if isConditional(a.Expr) {
			compute[i].Expr = inlinePostponed(a.Expr, in.compute)
		}
	}
	return &plan.Project{Input: in.whole(), Compute: compute}
}

// postponeIntoAggregate does the same for the arguments of an aggregation.
func (o *optimizer) postponeIntoAggregate(n *plan.Aggregate) (plan.Node, []plan.AggregateCall) {
	conditional := func(call plan.AggregateCall) bool { return call.Filter != nil || isConditional(call.Call) }
	if !plan.HasPostponable(n.Input) || !slices.ContainsFunc(n.Calls, conditional) {
		return n.Input, n.Calls
	}
	in := o.postpone(n.Input)
	calls := slices.Clone(n.Calls)
	for i, call := range calls {
		if conditional(call) {
			calls[i].Call = inlinePostponed(call.Call, in.compute)
			calls[i].Filter = inlinePostponed(call.Filter, in.compute)
		}
	}
	return in.whole(), calls
}
