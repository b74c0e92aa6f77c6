package optimize

import (
	"slices"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/types"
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
	// conditions is how the hash join divides them. spills says that its table will not fit in memory.
	conditions hashConditions
	spills     bool

	// merged holds the merge join on each equality that has been tried, or nil if there is none.
	merged map[*plan.Expr]plan.Node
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
	paths.conditions = h
	paths.buildCost = input.Cost + input.Rows*storeCost
	paths.spills = len(h.keys) > 0 && input.Rows*o.storedBytes(paths.lookup.Keep) > float64(o.HashMemory)
	paths.rows = paths.hashed.Props().Rows

	// Running it again can only pay if some condition depends on the outer row.
	if len(h.local) < len(conditions) && o.mayRepeat(rel.node) {
		paths.nestedLoop = o.planRelation(rel, 1, request{filters: conditions, needed: rel.needed})
		paths.rows = min(paths.rows, paths.nestedLoop.Props().Rows)
	}
	return paths
}

// planRelation plans one relation by itself. The empty Filter sends it through planJoins, which considers hashing it if loops is high.
func (o *optimizer) planRelation(rel *relation, loops float64, r request) plan.Node {
	return o.optimizeRepeated(loops, &plan.Filter{Input: rel.node}, r)
}

// storedBytes estimates what a hash table takes for a row of some columns.
func (o *optimizer) storedBytes(cols []plan.Col) float64 {
	const overhead, guessedWidth = 100, 16
	bytes := overhead
	for _, col := range cols {
		if length := int(o.columns.Info[col].Type.Len); length > 0 {
			bytes += length
		} else if s := o.columnStatistics(o.columns.Ref(col)); s != nil {
			bytes += s.Width
		} else {
			bytes += guessedWidth
		}
	}
	return float64(bytes)
}

// joinMethod is an inner side of a join, with what it costs once and for each outer row.
type joinMethod struct {
	node       plan.Node
	once, each float64
}

func (m joinMethod) cost(loops float64) float64 { return m.once + loops*m.each }

// cheapestMethod chooses between a nested loop and a hash join, for so many outer rows.
func (g *joinGraph) cheapestMethod(paths *accessPaths, loops float64) joinMethod {
	loop, hash := joinMethod{node: paths.nestedLoop}, joinMethod{node: paths.hashed, once: paths.buildCost}
	if loop.node != nil {
		loop.each = loop.node.Props().Cost
		if !g.o.NestLoop {
			loop.once += disabledCost
		}
	}
	if hash.node == nil {
		return loop
	}
	hash.each = hash.node.Props().Cost
	if paths.spills {
		hash.each += spilledCost
	}
	if !g.o.HashJoin {
		hash.once += disabledCost
	}
	if loop.node != nil && loop.cost(loops) <= hash.cost(loops) {
		return loop
	}
	return hash
}

// mergeMethod returns a merge join, if both sides come in the order of an equality without a sort, and a hash join is
// not to be had in memory. Otherwise its node is nil.
func (g *joinGraph) mergeMethod(left plan.Node, rel *relation, paths *accessPaths) joinMethod {
	o, h := g.o, paths.conditions
	if !o.MergeJoin || o.HashJoin && !paths.spills || o.loops > 1 || paths.lookup == nil || paths.lookup.Condition != nil {
		return joinMethod{}
	}
	for i, e := range h.equalities {
		if !o.providesOrder(left, []orderKey{{h.probes[i], types.KeyOrder{Collator: e.Collator()}}}) {
			continue
		}
		if _, tried := paths.merged[e]; !tried {
			put(&paths.merged, e, o.mergeOn(rel, h, i))
		}
		if node := paths.merged[e]; node != nil {
			return joinMethod{node: node, once: node.Props().Startup, each: node.Props().Cost - node.Props().Startup}
		}
	}
	return joinMethod{}
}

// mergeOn plans the inner side of a merge join on equality i, or returns nil. Its Startup is that of all runs together.
func (o *optimizer) mergeOn(rel *relation, h hashConditions, i int) plan.Node {
	if !o.mayRepeat(rel.node) || slices.ContainsFunc(h.local, (*plan.Expr).Volatile) {
		return nil
	}
	on := hashConditions{
		equalities: h.equalities[i : i+1], keys: h.keys[i : i+1], probes: h.probes[i : i+1],
		rest: slices.Concat(h.equalities[:i], h.equalities[i+1:], h.rest),
	}
	order := []orderKey{{h.keys[i], types.KeyOrder{Collator: h.equalities[i].Collator()}}}
	needed := rel.needed.Union(h.keys[i].Cols()).Union(plan.ColsOf(on.rest...))
	input := o.planRelation(rel, 1, request{filters: h.local, needed: needed, order: order})
	if !o.providesOrder(input, order) {
		return nil
	}
	lookup := o.lookup(input, on, rel.needed)
	lookup.Merges = true
	lookup.Startup = input.Props().Cost + input.Props().Rows*hashCost
	lookup.Cost += lookup.Startup
	return o.filter(lookup, on.rest)
}

// mayRepeat reports whether a relation is to be planned again, to run for each outer row or in some order.
func (o *optimizer) mayRepeat(node plan.Node) bool {
	return isSimple(node) || o.mayReplan() && isRepeatable(node)
}

// isRepeatable reports whether a node may run any number of times, and be left unfinished.
func isRepeatable(node plan.Node) bool {
	switch n := node.(type) {
	case *plan.CTEScan:
		return n.CTE.Inlined() && isRepeatable(n.CTE.Input)
	case *plan.Scan, *plan.Values, *plan.Filter, *plan.Barrier, *plan.Project, *plan.Append, *plan.Join,
		*plan.Aggregate, *plan.Distinct, *plan.Window, *plan.Sort, *plan.Limit:
		return !plan.Volatile(n) && every(plan.PartsOf(n).Inputs, isRepeatable)
	}
	return false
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
