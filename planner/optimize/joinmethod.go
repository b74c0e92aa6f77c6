package optimize

import (
	"math"
	"slices"

	"github.com/txdb/txdb/planner/plan"
)

// accessPaths holds the ways to read a relation as the inner side of a join, under some join conditions.
type accessPaths struct {
	joins []*plan.Expr
	// rows estimates the matches for one outer row.
	rows float64

	// nestedLoop runs the relation again for each outer row, with the join conditions pushed into it. It may be nil.
	nestedLoop plan.Node

	// hashed probes lookup, which is built once for buildCost. It is nil for a lateral relation.
	hashed    plan.Node
	lookup    *plan.Lookup
	buildCost float64
}

// accessPaths plans a relation that runs repeatedly, under its own conditions and the given ones.
func (g *joinGraph) accessPaths(rel *relation, joins []*plan.Expr) *accessPaths {
	if i := slices.IndexFunc(rel.paths, func(p *accessPaths) bool { return slices.Equal(p.joins, joins) }); i >= 0 {
		return rel.paths[i]
	}
	o := g.o
	paths := &accessPaths{joins: joins}
	rel.paths = append(rel.paths, paths)
	conditions := slices.Concat(rel.local, rel.on, joins)
	if rel.lateral {
		paths.nestedLoop = o.planRelation(rel, guessedLoops, request{filters: conditions, needed: rel.needed})
		paths.rows = paths.nestedLoop.Props().Rows
		return paths
	}

	h := splitForHash(conditions, rel.output)
	if rel.hashInput == nil {
		reads := plan.ColsOf(h.keys...).Union(plan.ColsOf(h.rest...))
		rel.hashInput = o.planRelation(rel, 1, request{filters: h.local, needed: rel.needed.Union(reads)})
	}
	input := rel.hashInput.Props()
	paths.lookup = o.lookup(rel.hashInput, h, rel.needed)
	paths.hashed = o.filter(paths.lookup, h.rest)
	paths.buildCost = input.Cost + input.Rows*hashCost
	paths.rows = paths.hashed.Props().Rows

	// Running it again can only pay if some condition depends on the outer row.
	if len(h.local) < len(conditions) && isSimple(rel.node) {
		paths.nestedLoop = o.planRelation(rel, 1, request{filters: conditions, needed: rel.needed})
		paths.rows = min(paths.rows, paths.nestedLoop.Props().Rows)
	}
	return paths
}

// planRelation plans one relation by itself. The empty Filter sends it through planJoins, which considers hashing it if loops is high.
func (o *optimizer) planRelation(rel *relation, loops float64, r request) plan.Node {
	return o.optimizeRepeated(loops, &plan.Filter{Input: rel.node}, r)
}

// cheapestPath chooses the join method for so many outer rows, and returns its whole cost.
func (g *joinGraph) cheapestPath(paths *accessPaths, loops float64) (plan.Node, float64) {
	loopCost, hashedCost := math.Inf(1), math.Inf(1)
	if paths.nestedLoop != nil {
		loopCost = loops * paths.nestedLoop.Props().Cost
		if !g.o.NestLoop {
			loopCost += disabledCost
		}
	}
	if paths.hashed != nil {
		hashedCost = paths.buildCost + loops*paths.hashed.Props().Cost
		if !g.o.HashJoin {
			hashedCost += disabledCost
		}
	}
	if paths.hashed == nil || paths.nestedLoop != nil && loopCost <= hashedCost {
		return paths.nestedLoop, loopCost
	}
	return paths.hashed, hashedCost
}

// isSimple reports whether a node is cheap to plan again and may be run again for each outer row.
func isSimple(node plan.Node) bool {
	switch n := node.(type) {
	case *plan.Scan:
		return true
	case *plan.Filter:
		return !n.Condition.Volatile() && isSimple(n.Input)
	case *plan.Barrier:
		return isSimple(&plan.Filter{Input: n.Input, Condition: n.Condition})
	case *plan.Project:
		return !plan.Volatile(n) && isSimple(n.Input)
	case *plan.Append:
		return every(n.Branches, func(b plan.Branch) bool { return isSimple(b.Input) })
	}
	return false
}
