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
		node := g.joinFrom(start)
		cost := g.o.costFor(node, g.request)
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
			starts = append(starts, joinStart{rel, g.planOutermost(rel, g.request.rows)})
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

// joinFrom joins all other relations to the first. If only some rows are wanted, a first plan tells what
// share of the join that is. The share then decides how the first relation is read, and the others are joined.
func (g *joinGraph) joinFrom(start joinStart) plan.Node {
	whole := g.joinRest(start, 1)
	if g.request.rows == 0 || len(g.relations) == 1 {
		return whole
	}
	if len(g.request.order) > 0 && g.o.presortedKeys(whole, g.request.order) == 0 {
		return whole
	}
	share := g.o.shareRead(whole, g.request)
	start.node = g.planOutermost(start.rel, share*start.node.Props().Rows)
	if len(g.request.order) > 0 && g.o.presortedKeys(start.node, g.request.order) == 0 {
		share = 1
	}
	return g.joinRest(start, share)
}

// planOutermost plans a relation as the first of the join, under its local conditions. rows is as in a request.
func (g *joinGraph) planOutermost(rel *relation, rows float64) plan.Node {
	h := splitForHash(rel.local, rel.output)
	if hashed := g.hashCorrelated(rel, h); hashed != nil {
		return hashed
	}
	r := g.request
	r.rows = rows
	if len(g.relations) > 1 {
		wantsPart := len(r.order) > 0 || r.rows > 0
		replans := isSimple(rel.node) || wantsPart && g.o.mayRepeat(rel.node)
		if !replans && len(h.local) == len(rel.local) {
			// Reuse its plan as an inner side. Planning it twice would be exponential in the depth of nesting.
			g.accessPaths(rel, nil)
			return rel.hashInput
		}
		r.bound = nil // the joins may remove rows
		if len(r.order) > 0 && len(orderWithin(r.order, rel.output)) == 0 {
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
	method := g.cheapestMethod(paths, g.o.loops)
	if method.node != paths.hashed {
		return nil
	}
	paths.hashed.Props().Cost = method.cost(g.o.loops) / g.o.loops
	paths.lookup.Fallback = g.o.fallback(rel, h)
	return paths.hashed
}

// joinRest joins all other relations to the first, by the methods that suit reading a share of the result.
func (g *joinGraph) joinRest(start joinStart, share float64) plan.Node {
	node := start.node
	remaining := slices.DeleteFunc(slices.Clone(g.relations), func(rel *relation) bool { return rel == start.rel })
	missing := g.output.Minus(start.rel.output) // the columns of the remaining relations
	for len(remaining) > 0 {
		var best joinStep
		for _, rel := range remaining {
			if rel.requires.Overlaps(missing) {
				continue
			}
			step := g.joinStep(node, rel, missing, share)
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
	// reversed, if set, is the whole join, with rel on its left.
	reversed *plan.Join
	// after holds the conditions to test on the result of a left join.
	after []*plan.Expr
	// connected is false for a cross join that multiplies the rows.
	connected bool
	// rows estimates the result, and kept the part of it that passes after. cost and startup are what the step adds.
	rows, kept, cost, startup float64
}

// joinStep plans the joining of rel to the rows of left, which lack the missing columns.
func (g *joinGraph) joinStep(left plan.Node, rel *relation, missing plan.ColSet, share float64) joinStep {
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
	outerRows := max(left.Props().Rows, 1)
	paths := g.accessPaths(rel, ready)
	// At least two rows are taken to be read, so that a LIMIT never makes it seem cheap to scan a table for each.
	// A hash table is shared by all runs of the join, so the method is chosen for all of them.
	probes := min(outerRows, max(2, outerRows*share)) * g.o.loops
	method := g.cheapestMethod(paths, probes)
	merge := g.mergeMethod(left, rel, paths)
	if merge.node != nil && merge.cost(probes) < method.cost(probes) {
		method = merge
	}
	step.right = method.node
	step.cost = method.cost(outerRows*g.o.loops) / g.o.loops
	step.startup = method.once / g.o.loops
	reversed := g.rightJoin(left, rel, paths)
	if reversed != nil && reversed.Cost-left.Props().Cost < step.cost {
		step.reversed = reversed
		step.cost = reversed.Cost - left.Props().Cost
		step.startup = reversed.Startup - left.Props().Startup
	}
	step.rows = min(outerRows*paths.rows, maxEstimate)
	step.kept = step.rows
	if rel.nullable {
		step.rows = max(step.rows, outerRows)
		step.kept = g.keptRows(&step, outerRows*max(leastUnmatched, 1-paths.rows))
	}
	step.connected = step.connected || paths.rows <= 1
	return step
}

// leastUnmatched is the least share of its left rows that a left join is taken to find no match for.
const leastUnmatched = 0.05

// keptRows estimates the rows of a left join that pass the conditions after it. IS NULL is taken to ask for the unmatched ones.
func (g *joinGraph) keptRows(step *joinStep, unmatched float64) float64 {
	asksUnmatched := func(e *plan.Expr) bool { return e.Op == plan.IsNull && becomesNull(e.Args[0], step.rel.output) }
	asking, others := partition(step.after, asksUnmatched)
	if len(asking) > 0 {
		return unmatched * g.o.selectivity(others)
	}
	return step.rows * g.o.selectivity(others)
}

func (s *joinStep) betterThan(other *joinStep) bool {
	if s.connected != other.connected {
		return s.connected
	}
	return s.kept < other.kept || s.kept == other.kept && s.cost < other.cost
}

func (g *joinGraph) applyStep(left plan.Node, step *joinStep) plan.Node {
	join := &plan.Join{Left: left, Right: g.o.addVerifyingFilter(step.right, step.rel.unverified)}
	if step.rel.nullable {
		join.Kind = plan.LeftJoin
	}
	if step.reversed != nil {
		join = step.reversed
	}
	withEstimates(join, step.rows, left.Props().Cost+step.cost)
	join.Startup = left.Props().Startup + step.startup
	filtered := g.o.filter(join, step.after)
	filtered.Props().Rows = step.kept
	return filtered
}
