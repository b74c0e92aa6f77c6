package optimize

import "github.com/txdb/txdb/planner/plan"

// builder plans one node, given a request that holds only the filters which may move below it.
type builder func(request) plan.Node

// filter puts a Filter on top of a planned node, if there are any conditions.
func (o *optimizer) filter(input plan.Node, filters []*plan.Expr) plan.Node {
	if len(filters) == 0 {
		return input
	}
	n := &plan.Filter{Input: input, Condition: plan.Conjunction(o.planConditions(filters))}
	withInputEstimates(n, input, computeCost)
	n.Rows *= o.selectivity(filters)
	return n
}

// withFilters builds a node with the pushed filters below it and the kept ones above it. They replace the request's.
func (o *optimizer) withFilters(r request, kept, pushed []*plan.Expr, build builder) plan.Node {
	if len(kept) > 0 { // the pushed filters overtake these, which may guard them
		return o.withTentativeFilters(r, kept, pushed, build)
	}
	r.filters = pushed
	return build(r)
}

// withTentativeFilters is withFilters where the kept filters, or the node itself, may guard the pushed ones.
func (o *optimizer) withTentativeFilters(r request, kept, pushed []*plan.Expr, build builder) plan.Node {
	var unverified []*plan.Expr
	r.filters, unverified = tentative(pushed)
	r.needed = r.needed.Union(plan.ColsOf(kept...)).Union(plan.ColsOf(unverified...))
	if len(kept) > 0 {
		r.bound = nil // a LIMIT counts only the rows that pass the kept filters
		if r.rows > 0 {
			r.rows /= o.selectivity(kept)
		}
	}
	return o.addVerifyingFilter(o.filter(build(r), kept), unverified)
}

// withFiltersAbove builds a node that no filter may move below.
func (o *optimizer) withFiltersAbove(r request, build builder) plan.Node {
	return o.withFilters(r, r.filters, nil, build)
}

// withKeyFiltersBelow builds a node that treats each group of rows with equal keys on its own.
// A filter on the keys removes whole groups, so it may move below.
func (o *optimizer) withKeyFiltersBelow(n plan.Node, keys []plan.Col, r request, build builder) plan.Node {
	// A filter can tell apart strings that a nondeterministic collation puts in one group.
	keys, _ = partition(keys, func(col plan.Col) bool { return o.columns.GroupOrder(col).Collator == nil })
	kept, pushed := splitFilters(r.filters, plan.Output(n).Minus(plan.SetOf(keys...)))
	return o.withFilters(r, kept, pushed, build)
}

// splitFilters keeps the filters that are volatile or read a blocked column.
func splitFilters(filters []*plan.Expr, blocked plan.ColSet) (kept, pushed []*plan.Expr) {
	return partition(filters, func(e *plan.Expr) bool { return e.Volatile() || e.Cols().Overlaps(blocked) })
}

// Limits on inlining, in nodes of an expression. Without them, nested views could double a filter at each level.
const (
	maxInlinedDefinition = 100
	maxInlinedFilter     = 1000
)

// pushThroughProjection replaces the computed columns in filters by their definitions, so that the filters
// can move below the projection. It keeps the ones for which that would repeat costly or volatile work.
func (o *optimizer) pushThroughProjection(filters []*plan.Expr, compute []plan.Assignment) (kept, pushed []*plan.Expr) {
	if len(filters) == 0 {
		return nil, nil
	}
	var computed, notInlinable plan.ColSet
	definitions := map[plan.Col]*plan.Expr{}
	for _, a := range compute {
		definitions[a.Col] = a.Expr
		computed = computed.With(a.Col)
		if a.Expr.Volatile() || a.Expr.HasSubquery() || size(a.Expr) > maxInlinedDefinition {
			notInlinable = notInlinable.With(a.Col)
		}
	}
	for _, e := range filters {
		if !e.Cols().Overlaps(computed) {
			pushed = append(pushed, e)
			continue
		}
		if e.Cols().Overlaps(notInlinable) || subqueryInputs(e).Overlaps(computed) {
			kept = append(kept, e)
			continue
		}
		inlined := e.Substitute(definitions)
		if size(inlined) > max(size(e), maxInlinedFilter) {
			kept = append(kept, e)
		} else {
			pushed = append(pushed, o.movedConditions(inlined, e.Tentative)...)
		}
	}
	return kept, pushed
}

// size counts the nodes of an expression.
func size(e *plan.Expr) int {
	n := 1
	for _, arg := range e.Args {
		n += size(arg)
	}
	return n
}
