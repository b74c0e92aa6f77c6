package optimize

import (
	"slices"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/types"
)

// joinGraph is a tree of filters, inner joins and left joins, flattened into relations and conditions.
// The relations may be joined in any order that respects what each requires.
type joinGraph struct {
	o         *optimizer
	request   request
	relations []*relation
	// conditions holds those of WHERE and of inner joins. A left join's belong to its relation.
	conditions []*plan.Expr
	output     plan.ColSet // of all relations
	// deferred holds the EXISTS conditions that a join only narrows. They are tested on the joined rows.
	// unverified holds those that a join stands for unless a tentative condition fails.
	deferred, unverified []*plan.Expr
}

// relation is a leaf of a joinGraph: a table, or a subquery that cannot be flattened.
type relation struct {
	node   plan.Node
	output plan.ColSet
	// preceding holds the conditions of the joins and subqueries that are written before it.
	preceding []*plan.Expr

	// nullable marks the right side of a left join, and on holds that join's conditions.
	nullable bool
	on       []*plan.Expr
	// unverified holds those of on that may fail, as they were before they became tentative.
	unverified []*plan.Expr

	// distribute fills in the next group.

	// local holds the conditions that read no other relation, and joins those that read this one and others.
	local, joins []*plan.Expr
	// requires holds the columns of other relations that must be joined before this one.
	requires plan.ColSet
	// lateral says that the node itself reads other relations.
	lateral bool
	// needed holds its columns that are read by anything but its local conditions.
	needed plan.ColSet

	// The search caches plans here. hashInput is the plan under the local conditions alone.
	hashInput plan.Node
	paths     []*accessPaths
}

// planJoins plans a node under the request's filters, with all the joins and filters at its top.
func (o *optimizer) planJoins(node plan.Node, r request) plan.Node {
	p := o.postpone(node)
	if len(p.compute) > 0 {
		return o.project(&plan.Project{Input: p.node, Compute: p.compute}, r)
	}
	g := &joinGraph{o: o, request: r}
	g.flatten(p.node, r.filters)
	g.conditions = append(g.conditions, r.filters...)
	if len(g.relations) > plan.MaxJoined {
		o.err = plan.TooManyJoins()
		return g.noRows()
	}
	if slices.ContainsFunc(g.conditions, isConst) { // the only constant that folding leaves is false
		return g.noRows()
	}
	g.pullUpSubqueries()
	if len(g.relations) == 1 && o.loops <= 1 { // there is nothing to order, and nothing to gain by hashing
		r.filters = g.conditions
		return o.optimize(g.relations[0].node, r)
	}
	// Any join may guard any condition.
	var unverified []*plan.Expr
	g.conditions, unverified = tentative(g.conditions)
	deferred, alsoUnverified := tentative(g.deferred)
	unverified = slices.Concat(unverified, alsoUnverified, g.unverified)
	g.request.needed = r.needed.Union(plan.ColsOf(unverified...)).Union(plan.ColsOf(deferred...))
	last := append(g.distribute(), deferred...)
	if len(last) > 0 {
		g.request.bound = nil
	}
	g.dropUnusedRelations()
	joined := g.bestOrder()
	return o.addVerifyingFilter(o.filter(joined, last), unverified)
}

func (g *joinGraph) noRows() plan.Node {
	return &plan.Values{Cols: g.request.needed.Intersect(g.output).List()}
}

// flatten adds a node's relations and conditions, the innermost conditions first.
// above holds the conditions that all of the node's rows must meet later.
func (g *joinGraph) flatten(node plan.Node, above []*plan.Expr) {
	switch n := node.(type) {
	case *plan.Filter:
		g.flattenUnder(n.Condition, above, n.Input)
	case *plan.Join:
		g.flattenJoin(n, above)
	default:
		g.add(node)
	}
}

func (g *joinGraph) flattenJoin(n *plan.Join, above []*plan.Expr) {
	if n.Kind == plan.FullJoin {
		g.add(n)
		return
	}
	right := g.o.withMarker(n.Right, n.RightMarker)
	// A left join is an inner join if a later condition rejects its rows of NULLs.
	rejectsMissing := func(e *plan.Expr) bool { return rejectsNulls(e, plan.Output(right)) }
	if n.Kind == plan.InnerJoin || slices.ContainsFunc(above, rejectsMissing) {
		g.flattenUnder(n.On, above, n.Left, right)
		return
	}
	g.flatten(n.Left, above)
	rel := g.add(right)
	rel.nullable = true
	rel.on, rel.unverified = tentative(g.o.foldConditions(n.On))
}

// flattenUnder flattens the inputs of a filter or an inner join, and then adds its condition.
func (g *joinGraph) flattenUnder(condition *plan.Expr, above []*plan.Expr, inputs ...plan.Node) {
	conditions := g.o.foldConditions(condition)
	if len(above) == 0 {
		above = conditions
	} else if len(conditions) > 0 {
		above = slices.Concat(above, conditions)
	}
	for _, input := range inputs {
		g.flatten(input, above)
	}
	g.conditions = append(g.conditions, conditions...)
}

// withMarker returns a side of an outer join, which also computes its marker if that is read.
func (o *optimizer) withMarker(side plan.Node, marker plan.Col) plan.Node {
	if !o.markers.Has(marker) {
		return side
	}
	return &plan.Project{Input: side, Compute: []plan.Assignment{{Col: marker, Expr: plan.Boolean(true)}}}
}

func (g *joinGraph) add(node plan.Node) *relation {
	rel := &relation{node: node, output: plan.Output(node), preceding: slices.Clip(g.conditions)}
	g.relations = append(g.relations, rel)
	g.output = g.output.Union(rel.output)
	return rel
}

// distribute hands each condition to the relations that it reads, and works out what each relation requires
// and must produce. It returns the volatile conditions that read no relation, which are tested on the joined rows.
func (g *joinGraph) distribute() (last []*plan.Expr) {
	needed := g.request.needed
	for _, e := range g.conditions {
		reads := e.Cols().Intersect(g.output)
		if reads.Empty() && e.Volatile() {
			last = append(last, e)
			continue
		}
		// A condition on no relation at all goes to the first, which is never nullable.
		only := slices.IndexFunc(g.relations, func(rel *relation) bool { return reads.SubsetOf(rel.output) })
		if only >= 0 && !g.relations[only].nullable {
			g.relations[only].local = append(g.relations[only].local, e)
			continue
		}
		needed = needed.Union(reads)
		for _, rel := range g.relations {
			if reads.Overlaps(rel.output) {
				rel.joins = append(rel.joins, e)
			}
			if implied := restriction(e, rel); implied != nil {
				rel.local = append(rel.local, implied)
			}
		}
	}
	for _, rel := range g.relations {
		lateralReads := plan.Free(rel.node).Intersect(g.output)
		onReads := plan.ColsOf(rel.on...).Intersect(g.output).Minus(rel.output)
		rel.lateral = !lateralReads.Empty()
		rel.requires = lateralReads.Union(onReads)
		needed = needed.Union(rel.requires).Union(plan.ColsOf(rel.unverified...))
		// An error in a left join's condition or in a lateral relation is raised as
		// soon as that relation is joined, so the joins that may guard it come first.
		if len(rel.unverified) > 0 || rel.lateral && plan.MayFail(rel.node) {
			rel.requires = g.withGuards(rel.requires, rel.preceding)
		}
	}
	for _, rel := range g.relations {
		rel.needed = needed.Intersect(rel.output)
	}
	return last
}

// restriction returns what an OR over several relations implies for one of them, or nil. For a, that of
// (a.x = 1 AND b.y = 2) OR (a.x = 3 AND b.y = 4) is a.x = 1 OR a.x = 3.
func restriction(e *plan.Expr, rel *relation) *plan.Expr {
	if e.Op != plan.Or || rel.nullable || e.Volatile() {
		return nil
	}
	var arms []*plan.Expr
	for _, arm := range e.Args {
		own, _ := partition(plan.Conjuncts(arm), func(c *plan.Expr) bool {
			return c.Cols().Overlaps(rel.output) && c.Cols().SubsetOf(rel.output) && !c.MayFail() && !c.HasSubquery()
		})
		if len(own) == 0 {
			return nil
		}
		arms = append(arms, plan.Conjunction(own))
	}
	return plan.New(plan.Or, types.Bool, arms...)
}
