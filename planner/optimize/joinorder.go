package optimize

import (
	"cmp"
	"math"
	"slices"

	"github.com/txdb/txdb/planner/plan"
)

// The search is greedy: from a first relation it keeps adding the connected
// one that leaves the fewest rows. Small joins try every first relation, and
// larger ones the smallest few, so planning is quadratic in the relations.
const (
	tryAllStartsUpTo = 6
	startsTried      = 2
)

// access is the ways to read a relation under some join predicates.
type access struct {
	joins []*plan.Expr
	// direct runs the relation for each outer row. hashed builds a Lookup once,
	// for buildCost. Either may be nil.
	direct, hashed plan.Node
	lookup         *plan.Lookup // in hashed
	buildCost      float64
	rows           float64
}

// cheapest returns the better way for so many outer rows, and its whole cost.
func (g *graph) cheapest(a *access, loops float64) (plan.Node, float64) {
	direct, hashed := math.Inf(1), math.Inf(1)
	if a.direct != nil {
		direct = loops * a.direct.Props().Cost
		if !g.o.NestLoop {
			direct += disabledCost
		}
	}
	if a.hashed != nil {
		hashed = a.buildCost + loops*a.hashed.Props().Cost
		if !g.o.HashJoin {
			hashed += disabledCost
		}
	}
	if a.hashed == nil || a.direct != nil && direct <= hashed {
		return a.direct, direct
	}
	return a.hashed, hashed
}

// access plans a relation that runs repeatedly, under its own conditions and the given ones.
func (g *graph) access(rel *relation, joins []*plan.Expr) *access {
	if i := slices.IndexFunc(rel.accesses, func(a *access) bool { return slices.Equal(a.joins, joins) }); i >= 0 {
		return rel.accesses[i]
	}
	o, a := g.o, &access{joins: joins}
	rel.accesses = append(rel.accesses, a)
	conditions := slices.Concat(rel.local, rel.on, joins)
	if rel.lateral {
		a.direct = o.repeatedly(guessedLoops, &plan.Filter{Input: rel.node}, request{filters: conditions, needed: rel.needed})
		a.rows = a.direct.Props().Rows
		return a
	}
	h := splitForHash(conditions, rel.output)
	if rel.stored == nil {
		reads := plan.ColsOf(h.keys...).Union(plan.ColsOf(h.rest...))
		rel.stored = o.repeatedly(1, &plan.Filter{Input: rel.node}, request{filters: h.local, needed: rel.needed.Union(reads)})
	}
	stored := rel.stored.Props()
	a.lookup = o.lookup(rel.stored, h, rel.needed)
	a.hashed, a.buildCost = o.filter(a.lookup, h.rest), stored.Cost+stored.Rows*hashCost
	a.rows = a.hashed.Props().Rows
	if len(h.local) < len(conditions) && isSimple(rel.node) {
		a.direct = o.repeatedly(1, &plan.Filter{Input: rel.node}, request{filters: conditions, needed: rel.needed})
		a.rows = min(a.rows, a.direct.Props().Rows)
	}
	return a
}

// first plans a relation as the outermost.
func (g *graph) first(rel *relation) plan.Node {
	r, h := g.request, splitForHash(rel.local, rel.output)
	volatile := plan.Volatile(rel.node) || slices.ContainsFunc(h.local, (*plan.Expr).Volatile)
	if g.o.loops > 1 && len(h.keys) > 0 && plan.Free(rel.node).Empty() && !volatile {
		// The relation is correlated with an outer query: hashing it once may beat running it each time.
		a := g.access(rel, nil)
		if node, cost := g.cheapest(a, g.o.loops); node == a.hashed {
			node.Props().Cost = cost / g.o.loops
			a.lookup.Otherwise = g.o.fallback(rel, h)
			return node
		}
	}
	if len(g.relations) > 1 {
		if !isSimple(rel.node) && len(h.local) == len(rel.local) {
			g.access(rel, nil)
			return rel.stored // planning it again would be exponential in the depth of nesting
		}
		r.bound = nil
		if !plan.SetOf(keyCols(r.order)...).SubsetOf(rel.output) {
			r.order, r.rows = nil, 0
		}
	}
	r.filters, r.needed = rel.local, rel.needed
	return g.o.optimize(rel.node, r)
}

func (g *graph) search() plan.Node {
	type start struct {
		rel  *relation
		node plan.Node
	}
	var starts []start
	for _, rel := range g.relations {
		if !rel.outer && rel.requires.Empty() {
			starts = append(starts, start{rel, g.first(rel)})
		}
	}
	// A recursion may be endless, so a join that is to stop early must go through it only once.
	recursive, _ := partition(starts, func(s start) bool { return plan.Recurs(s.rel.node) })
	if len(recursive) > 0 && g.request.rows > 0 && len(g.request.order) == 0 {
		starts = recursive
	}
	if len(g.relations) > tryAllStartsUpTo {
		slices.SortStableFunc(starts, func(a, b start) int { return cmp.Compare(a.node.Props().Rows, b.node.Props().Rows) })
		starts = starts[:min(len(starts), startsTried)]
	}
	var best plan.Node
	var bestCost float64
	for _, s := range starts {
		node := g.extend(s.rel, s.node)
		p, r := node.Props(), g.request
		cost := p.Cost
		if !provides(node, r.order) {
			cost += sortCost(p.Rows)
		} else if r.rows > 0 && r.rows < p.Rows && len(r.order) > 0 {
			cost *= r.rows / p.Rows
		}
		if best == nil || cost < bestCost {
			best, bestCost = node, cost
		}
	}
	return best
}

// step is the joining of one more relation.
type step struct {
	rel        *relation
	right      plan.Node
	after      []*plan.Expr // predicates that an outer join must test on its result
	connected  bool
	rows, cost float64
}

func (s *step) betterThan(other *step) bool {
	if s.connected != other.connected {
		return s.connected
	}
	return s.rows < other.rows || s.rows == other.rows && s.cost < other.cost
}

// extend joins all other relations to the first.
func (g *graph) extend(first *relation, node plan.Node) plan.Node {
	remaining := slices.DeleteFunc(slices.Clone(g.relations), func(rel *relation) bool { return rel == first })
	missing := g.output.Minus(first.output)
	for len(remaining) > 0 {
		var best step
		for _, rel := range remaining {
			if !rel.requires.Overlaps(missing) {
				if s := g.step(rel, missing, node.Props().Rows); best.rel == nil || s.betterThan(&best) {
					best = s
				}
			}
		}
		join := &plan.Join{Left: node, Right: g.o.verified(best.right, best.rel.unverified)}
		if best.rel.outer {
			join.Kind = plan.LeftJoin
		}
		node = g.o.filter(estimated(join, best.rows, node.Props().Cost+best.cost), best.after)
		missing = missing.Minus(best.rel.output)
		remaining = slices.DeleteFunc(remaining, func(rel *relation) bool { return rel == best.rel })
	}
	return node
}

// maxEstimate keeps the product of many tables' sizes finite.
const maxEstimate = 1e100

func (g *graph) step(rel *relation, missing plan.ColSet, rows float64) step {
	var ready []*plan.Expr
	for _, e := range rel.joins {
		if e.Cols().Intersect(missing).SubsetOf(rel.output) {
			ready = append(ready, e)
		}
	}
	s := step{rel: rel, connected: len(ready) > 0 || !rel.requires.Empty()}
	if rel.outer {
		s.after, ready = ready, nil
	}
	a, rows := g.access(rel, ready), max(rows, 1)
	s.right, s.cost = g.cheapest(a, rows*g.o.loops)
	s.cost, s.rows = s.cost/g.o.loops, min(rows*a.rows, maxEstimate)
	if rel.outer {
		s.rows = max(s.rows, rows)
	}
	s.connected = s.connected || a.rows <= 1
	return s
}
