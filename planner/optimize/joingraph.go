package optimize

import (
	"slices"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/function"
)

// graph is a tree of inner and left joins flattened into relations, which may
// be joined in any order that respects their requirements.
type graph struct {
	o          *optimizer
	relations  []*relation
	predicates []*plan.Expr
	output     plan.ColSet
	request    request
}

// relation is a leaf of the graph.
type relation struct {
	node   plan.Node
	output plan.ColSet
	// requires holds the columns of other relations that must come first.
	requires plan.ColSet
	lateral  bool
	// An outer relation is the right side of a left join on the conditions on.
	outer bool
	on    []*plan.Expr
	// unverified holds those of on that may fail, as they were before they became tentative.
	unverified []*plan.Expr
	// preceding holds the conditions of the joins and subqueries that are written before it.
	preceding []*plan.Expr
	// local conditions read no other relation. The predicates of joins do.
	local, joins []*plan.Expr
	needed       plan.ColSet

	// stored is the plan for building a Lookup. accesses holds the plans
	// tried, by the join predicates that they apply.
	stored   plan.Node
	accesses []*access
}

// joinGraph plans a node under filters, joins included.
func (o *optimizer) joinGraph(node plan.Node, r request) plan.Node {
	p := o.postpone(node)
	if len(p.compute) > 0 {
		return o.project(&plan.Project{Input: p.node, Compute: p.compute}, r)
	}
	g := &graph{o: o, request: r}
	g.flatten(p.node, r.filters)
	g.predicates = append(g.predicates, r.filters...)
	if len(g.relations) > plan.MaxJoined {
		o.err = plan.TooManyJoins()
	}
	if len(g.relations) > plan.MaxJoined || slices.ContainsFunc(g.predicates, isConst) { // only false survives folding
		return &plan.Values{Cols: r.needed.Intersect(g.output).List()}
	}
	g.joinSubqueries()
	if len(g.relations) == 1 && o.loops <= 1 {
		r.filters = g.predicates
		return o.optimize(g.relations[0].node, r)
	}
	var unverified []*plan.Expr
	g.predicates, unverified = tentative(g.predicates)
	g.request.needed = r.needed.Union(plan.ColsOf(unverified...))
	last := g.distribute()
	return o.verified(o.filter(g.search(), last), unverified)
}

// flatten adds a node's relations and conditions, the innermost conditions first.
// above holds the conditions that all of the node's rows must meet later.
func (g *graph) flatten(node plan.Node, above []*plan.Expr) {
	switch n := node.(type) {
	case *plan.Filter:
		g.flattenUnder(n.Condition, above, n.Input)
		return
	case *plan.Join:
		if n.Kind == plan.FullJoin {
			break
		}
		right := g.o.marked(n.Right, n.RightMarker)
		rejectsMissing := func(e *plan.Expr) bool { return rejectsNulls(e, plan.Output(right)) }
		if n.Kind == plan.InnerJoin || slices.ContainsFunc(above, rejectsMissing) {
			g.flattenUnder(n.On, above, n.Left, right)
			return
		}
		g.flatten(n.Left, above)
		rel := g.add(right)
		rel.outer = true
		rel.on, rel.unverified = tentative(g.o.conditions(n.On))
		return
	}
	g.add(node)
}

func (g *graph) flattenUnder(condition *plan.Expr, above []*plan.Expr, inputs ...plan.Node) {
	conditions := g.o.conditions(condition)
	if len(above) == 0 {
		above = conditions
	} else if len(conditions) > 0 {
		above = slices.Concat(above, conditions)
	}
	for _, input := range inputs {
		g.flatten(input, above)
	}
	g.predicates = append(g.predicates, conditions...)
}

// marked returns a side of an outer join, with its marker if that is read.
func (o *optimizer) marked(side plan.Node, marker plan.Col) plan.Node {
	if !o.markers.Has(marker) {
		return side
	}
	return &plan.Project{Input: side, Compute: []plan.Assignment{{Col: marker, Expr: plan.Boolean(true)}}}
}

func (g *graph) add(node plan.Node) *relation {
	rel := &relation{node: node, output: plan.Output(node), preceding: slices.Clip(g.predicates)}
	g.relations, g.output = append(g.relations, rel), g.output.Union(rel.output)
	return rel
}

// joinSubqueries turns "x IN (query)" into a join with the query's distinct
// rows when x is indexed, so that the query can drive lookups. Any other IN is
// already hashed where it stands.
func (g *graph) joinSubqueries() {
	for i := 0; i < len(g.predicates); i++ {
		e := g.predicates[i]
		if e.Op != plan.AnyRow || len(e.Args) == 1 || e.Volatile() || plan.Free(e.Sub.Plan).Overlaps(g.output) ||
			plan.SetOf(e.Sub.Cols...).Overlaps(g.output) || !slices.ContainsFunc(e.Args[1:], g.isIndexed) {
			continue
		}
		g.add(&plan.Distinct{Input: e.Sub.Plan, Keys: e.Sub.Cols})
		tests := plan.Conjuncts(e.Args[0])
		if e.Tentative {
			tests, _ = tentative(tests)
		}
		g.predicates = slices.Concat(g.predicates[:i], tests, g.predicates[i+1:])
	}
}

func (g *graph) isIndexed(e *plan.Expr) bool {
	e = e.Bare()
	if e.Op != plan.Column || !g.output.Has(e.Col) {
		return false
	}
	t := g.o.columns.Info[e.Col].Table
	if t != nil && t.System != nil {
		return slices.Contains(t.System.Keyed, g.o.columns.Info[e.Col].Name)
	}
	return t != nil && slices.ContainsFunc(t.Indexed, func(ix *plan.Index) bool { return plan.Equal(ix.Exprs[0], e) })
}

// distribute hands each predicate to the relations that it reads, and returns
// those that read none, to be tested last.
func (g *graph) distribute() (last []*plan.Expr) {
	shared := g.request.needed
	for _, e := range g.predicates {
		reads := e.Cols().Intersect(g.output)
		if reads.Empty() && e.Volatile() {
			last = append(last, e)
			continue
		}
		// A condition on no relation at all goes to the first, which is never an outer one.
		home := slices.IndexFunc(g.relations, func(rel *relation) bool { return reads.SubsetOf(rel.output) })
		if home >= 0 && !g.relations[home].outer {
			g.relations[home].local = append(g.relations[home].local, e)
			continue
		}
		shared = shared.Union(reads)
		for _, rel := range g.relations {
			if reads.Overlaps(rel.output) {
				rel.joins = append(rel.joins, e)
			}
		}
	}
	for _, rel := range g.relations {
		outside := plan.Free(rel.node).Intersect(g.output)
		rel.lateral, rel.requires = !outside.Empty(), outside.Union(plan.ColsOf(rel.on...).Intersect(g.output).Minus(rel.output))
		shared = shared.Union(rel.requires).Union(plan.ColsOf(rel.unverified...))
		// Errors in these are raised at once, so the joins that may guard them come first.
		if len(rel.unverified) > 0 || rel.lateral && plan.MayFail(rel.node) {
			rel.requires = g.guardsOf(rel.requires, rel.preceding)
		}
	}
	for _, rel := range g.relations {
		rel.needed = shared.Intersect(rel.output)
	}
	return last
}

// isSimple reports whether a node is cheap to plan again and may be run again for each outer row.
func isSimple(node plan.Node) bool {
	switch n := node.(type) {
	case *plan.Scan:
		return true
	case *plan.Filter:
		return !n.Condition.Volatile() && isSimple(n.Input)
	case *plan.Project:
		return !plan.Volatile(n) && isSimple(n.Input)
	case *plan.Append:
		return !slices.ContainsFunc(n.Branches, func(b plan.Branch) bool { return !isSimple(b.Input) })
	}
	return false
}

// hashable sorts conditions on a relation's columns into those that read
// nothing else, equalities with values from outside, and the rest.
type hashable struct {
	local, keys, probes, equalities, rest []*plan.Expr
}

func splitForHash(conditions []*plan.Expr, own plan.ColSet) (h hashable) {
next:
	for _, e := range conditions {
		if e.Cols().SubsetOf(own) {
			h.local = append(h.local, e)
			continue
		}
		if e.Comparison() == function.Eq && !e.Volatile() {
			for side, key := range e.Args {
				if probe := e.Args[1-side]; !key.Cols().Empty() && key.Cols().SubsetOf(own) && !probe.Cols().Overlaps(own) {
					h.keys, h.probes, h.equalities = append(h.keys, key), append(h.probes, probe), append(h.equalities, e)
					continue next
				}
			}
		}
		h.rest = append(h.rest, e)
	}
	return h
}

func (o *optimizer) lookup(input plan.Node, h hashable, needed plan.ColSet) *plan.Lookup {
	n := &plan.Lookup{Input: input}
	for i, key := range h.keys {
		n.Keys, n.Probes = append(n.Keys, o.planSubqueries(key)), append(n.Probes, o.planSubqueries(h.probes[i]))
	}
	needed = needed.Union(plan.ColsOf(h.rest...))
	if slices.ContainsFunc(h.equalities, (*plan.Expr).MayFail) {
		_, guards := partition(h.rest, (*plan.Expr).Volatile)
		n.Condition = plan.Conjunction(o.finishConditions(slices.Concat(h.equalities, guards)))
		needed = needed.Union(plan.ColsOf(h.keys...))
	}
	n.Keep = needed.Intersect(plan.Output(input)).List()
	rows := input.Props().Rows * o.selectivity(h.equalities)
	return estimated(n, rows, hashCost+rows*computeCost)
}

func (o *optimizer) fullJoin(n *plan.Join, r request) plan.Node {
	h := splitForHash(o.conditions(n.On), plan.Output(n.Right))
	h.rest = append(h.rest, h.local...) // a row that fails them is still produced
	below := request{needed: r.needed.Union(n.On.Cols())}
	left := o.optimize(o.marked(n.Left, n.LeftMarker), below)
	right := o.optimize(o.marked(n.Right, n.RightMarker), below)
	out := &plan.Join{Kind: plan.FullJoin, Left: left, Right: o.lookup(right, h, r.needed), On: plan.Conjunction(o.finishConditions(h.rest))}
	l, stored, probe := left.Props(), right.Props(), out.Right.Props()
	return estimated(out, max(l.Rows*probe.Rows, l.Rows, stored.Rows), l.Cost+stored.Cost+l.Rows*probe.Cost)
}
