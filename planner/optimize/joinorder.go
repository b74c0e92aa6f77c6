package optimize

import (
	"cmp"
	"slices"

	"github.com/txdb/txdb/planner/plan"
)

// The search for a join order is greedy, and builds left-deep trees: from a first relation it keeps
// adding the connected one that leaves the fewest rows. Small joins try every first relation, and
// larger ones the smallest few, so planning is quadratic in the number of relations.
const (
	tryAllStartsUpTo = 6
	startsTried      = 2
)

// maxEstimate keeps the product of many tables' sizes finite.
const maxEstimate = 1e100

// joinStart is a relation, with its plan as the outermost of the join.
type joinStart struct {
	rel  *relation
	node plan.Node
}

// bestOrder returns the cheapest of the joins that the greedy search finds.
func (g *joinGraph) bestOrder() plan.Node {
	var best plan.Node
	var bestCost float64
	for _, start := range g.starts() {
		node := g.joinRest(start)
		cost := g.costForRequest(node)
		if best == nil || cost < bestCost {
			best, bestCost = node, cost
		}
	}
	return best
}

// starts returns the relations to try first.
func (g *joinGraph) starts() []joinStart {
	var starts []joinStart
	for _, rel := range g.relations {
		if !rel.nullable && rel.requires.Empty() {
			starts = append(starts, joinStart{rel, g.planOutermost(rel)})
		}
	}
	// A recursion may be endless, so a join that is to stop early must go through it only once.
	recursive, _ := partition(starts, func(s joinStart) bool { return plan.ReadsRecursion(s.rel.node) })
	if len(recursive) > 0 && g.request.rows > 0 && len(g.request.order) == 0 {
		starts = recursive
	}
	if len(g.relations) > tryAllStartsUpTo {
		slices.SortStableFunc(starts, func(a, b joinStart) int { return cmp.Compare(a.node.Props().Rows, b.node.Props().Rows) })
		starts = starts[:min(len(starts), startsTried)]
	}
	return starts
}

// costForRequest adds the cost of a sort if a join lacks the wanted order. If it has that order, it may be read only in part.
func (g *joinGraph) costForRequest(node plan.Node) float64 {
	p, r := node.Props(), g.request
	switch {
	case !providesOrder(node, r.order):
		return p.Cost + sortCost(p.Rows)
	case r.rows > 0 && r.rows < p.Rows && len(r.order) > 0:
		return p.Cost * (r.rows / p.Rows)
	}
	return p.Cost
}

// planOutermost plans a relation as the first of the join, under its local conditions.
func (g *joinGraph) planOutermost(rel *relation) plan.Node {
	h := splitForHash(rel.local, rel.output)
	if hashed := g.hashCorrelated(rel, h); hashed != nil {
		return hashed
	}
	r := g.request
	if len(g.relations) > 1 {
		if !isSimple(rel.node) && len(h.local) == len(rel.local) {
			// Reuse its plan as an inner side. Planning it twice would be exponential in the depth of nesting.
			g.accessPaths(rel, nil)
			return rel.hashInput
		}
		r.bound = nil // the joins may remove rows
		if !producesKeys(rel.node, r.order) {
			r.order = nil
			r.rows = 0
		}
	}
	r.filters = rel.local
	r.needed = rel.needed
	return g.o.optimize(rel.node, r)
}

// hashCorrelated serves a relation whose conditions compare it with an outer query's columns. It returns
// a probe of a hash table that is built once, or nil if running the relation each time is as good.
func (g *joinGraph) hashCorrelated(rel *relation, h hashConditions) plan.Node {
	if g.o.loops <= 1 || len(h.keys) == 0 || !plan.Free(rel.node).Empty() {
		return nil
	}
	if plan.Volatile(rel.node) || slices.ContainsFunc(h.local, (*plan.Expr).Volatile) {
		return nil
	}
	paths := g.accessPaths(rel, nil)
	node, cost := g.cheapestPath(paths, g.o.loops)
	if node != paths.hashed {
		return nil
	}
	node.Props().Cost = cost / g.o.loops
	paths.lookup.Fallback = g.o.fallback(rel, h)
	return node
}

// joinRest joins all other relations to the first.
func (g *joinGraph) joinRest(start joinStart) plan.Node {
	node := start.node
	remaining := slices.DeleteFunc(slices.Clone(g.relations), func(rel *relation) bool { return rel == start.rel })
	missing := g.output.Minus(start.rel.output) // the columns of the remaining relations
	for len(remaining) > 0 {
		var best joinStep
		for _, rel := range remaining {
			if rel.requires.Overlaps(missing) {
				continue
			}
			step := g.joinStep(rel, missing, node.Props().Rows)
			if best.rel == nil || step.betterThan(&best) {
				best = step
			}
		}
		node = g.applyStep(node, &best)
		missing = missing.Minus(best.rel.output)
		remaining = slices.DeleteFunc(remaining, func(rel *relation) bool { return rel == best.rel })
	}
	return node
}

// joinStep is a candidate for the next relation to join.
type joinStep struct {
	rel   *relation
	right plan.Node
	// after holds the conditions to test on the result of a left join.
	after []*plan.Expr
	// connected is false for a cross join that multiplies the rows.
	connected bool
	// rows estimates the result, and cost what the step adds.
	rows, cost float64
}

// joinStep plans the joining of rel to so many outer rows, which lack the missing columns.
func (g *joinGraph) joinStep(rel *relation, missing plan.ColSet, outerRows float64) joinStep {
	var ready []*plan.Expr // the conditions that can be tested once rel is joined
	for _, e := range rel.joins {
		if e.Cols().Intersect(missing).SubsetOf(rel.output) {
			ready = append(ready, e)
		}
	}
	step := joinStep{rel: rel, connected: len(ready) > 0 || !rel.requires.Empty()}
	if rel.nullable {
		step.after = ready
		ready = nil
	}
	outerRows = max(outerRows, 1)
	paths := g.accessPaths(rel, ready)
	// A hash table is shared by all runs of the join, so the method is chosen for all of them.
	right, costOfAllRuns := g.cheapestPath(paths, outerRows*g.o.loops)
	step.right = right
	step.cost = costOfAllRuns / g.o.loops
	step.rows = min(outerRows*paths.rows, maxEstimate)
	if rel.nullable {
		step.rows = max(step.rows, outerRows)
	}
	step.connected = step.connected || paths.rows <= 1
	return step
}

func (s *joinStep) betterThan(other *joinStep) bool {
	if s.connected != other.connected {
		return s.connected
	}
	return s.rows < other.rows || s.rows == other.rows && s.cost < other.cost
}

func (g *joinGraph) applyStep(left plan.Node, step *joinStep) plan.Node {
	join := &plan.Join{Left: left, Right: g.o.addVerifyingFilter(step.right, step.rel.unverified)}
	if step.rel.nullable {
		join.Kind = plan.LeftJoin
	}
	withEstimates(join, step.rows, left.Props().Cost+step.cost)
	return g.o.filter(join, step.after)
}
