package optimize

import (
	"slices"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/function"
)

// hashConditions is the conditions on a relation, sorted by their use in a hash join.
type hashConditions struct {
	// local conditions read only the relation, and are tested before its rows are hashed.
	local []*plan.Expr
	// equalities[i] is keys[i] = probes[i], where the key reads only the relation, and the probe only other columns.
	equalities, keys, probes []*plan.Expr
	// rest is tested on the rows that match.
	rest []*plan.Expr
}

// splitForHash sorts the conditions on a relation that has the columns own.
func splitForHash(conditions []*plan.Expr, own plan.ColSet) hashConditions {
	var h hashConditions
	for _, e := range conditions {
		if e.Cols().SubsetOf(own) {
			h.local = append(h.local, e)
			continue
		}
		key, probe := hashOperands(e, own)
		if key == nil {
			h.rest = append(h.rest, e)
			continue
		}
		h.equalities = append(h.equalities, e)
		h.keys = append(h.keys, key)
		h.probes = append(h.probes, probe)
	}
	return h
}

// hashOperands returns the two sides of an equality that a hash table can serve, or nils.
func hashOperands(e *plan.Expr, own plan.ColSet) (key, probe *plan.Expr) {
	if e.Comparison() != function.Eq || e.Volatile() {
		return nil, nil
	}
	for side, key := range e.Args {
		probe := e.Args[1-side]
		if !key.Cols().Empty() && key.Cols().SubsetOf(own) && !probe.Cols().Overlaps(own) {
			return key, probe
		}
	}
	return nil, nil
}

// lookup returns a hash table of a planned node's rows. Its estimates are for one probe, and leave out building it.
func (o *optimizer) lookup(input plan.Node, h hashConditions, needed plan.ColSet) *plan.Lookup {
	n := &plan.Lookup{Input: input, Equalities: h.equalities}
	for i, key := range h.keys {
		n.Keys = append(n.Keys, o.planSubqueries(key))
		n.Probes = append(n.Probes, o.planSubqueries(h.probes[i]))
	}
	needed = needed.Union(plan.ColsOf(h.rest...))
	if slices.ContainsFunc(h.equalities, (*plan.Expr).MayFail) {
		// The other conditions may guard the keys. A volatile one cannot be tested twice.
		_, guards := partition(h.rest, (*plan.Expr).Volatile)
		n.Condition = plan.Conjunction(o.planConditions(slices.Concat(h.equalities, guards)))
		needed = needed.Union(plan.ColsOf(h.keys...))
	}
	n.Keep = needed.Intersect(plan.Output(input)).List()
	rows := input.Props().Rows * o.selectivity(h.equalities)
	return withEstimates(n, rows, hashCost+rows*computeCost)
}

// fullJoin always hashes a side, as the executor finds the unmatched rows in the hash table.
// That is the right one, unless it is large and the left one far smaller.
func (o *optimizer) fullJoin(n *plan.Join, r request) plan.Node {
	conditions := o.foldConditions(n.On)
	below := request{needed: r.needed.Union(n.On.Cols())}
	left := o.optimize(o.withMarker(n.Left, n.LeftMarker), below)
	right := o.optimize(o.withMarker(n.Right, n.RightMarker), below)
	if isFarLarger(right, left) {
		left, right = right, left
	}
	out, lookup := o.keepingHashed(plan.FullJoin, left, right, conditions, r.needed)
	leftRows := left.Props().Rows
	out.Rows = max(leftRows*lookup.Rows, leftRows, right.Props().Rows)
	return out
}

// minReversedRows is the size up to which an outer join hashes the side that it is written with.
const minReversedRows = 250

// isFarLarger reports whether hashing a planned node would cost so much more than hashing another that it is worth avoiding.
func isFarLarger(node, other plan.Node) bool {
	return node.Props().Rows > max(minReversedRows, 2*other.Props().Rows)
}

// keepingHashed returns a full or right join of two planned nodes, which hashes the right one. It leaves Rows to the caller.
func (o *optimizer) keepingHashed(
	kind plan.JoinKind, left, right plan.Node, on []*plan.Expr, needed plan.ColSet,
) (*plan.Join, *plan.Lookup) {
	h := splitForHash(on, plan.Output(right))
	h.rest = append(h.rest, h.local...) // a row that fails them is still produced
	lookup := o.lookup(right, h, needed)
	out := &plan.Join{Kind: kind, Left: left, Right: lookup, On: plan.Conjunction(o.planConditions(h.rest))}
	built := right.Props().Cost + right.Props().Rows*storeCost
	out.Startup = left.Props().Startup + built
	out.Cost = left.Props().Cost + built + left.Props().Rows*lookup.Cost
	return out, lookup
}

// rightJoin returns the left join of rel to a planned node, as a right join that hashes the
// node. It returns nil unless rel is far larger, and all rows are wanted in any order.
func (g *joinGraph) rightJoin(left plan.Node, rel *relation, paths *accessPaths) *plan.Join {
	o, h := g.o, paths.conditions
	wantsAll := g.request.rows == 0 && len(g.request.order) == 0 && o.loops <= 1
	if !rel.nullable || !wantsAll || !o.HashJoin || len(h.keys) == 0 || len(rel.unverified) > 0 || !isFarLarger(rel.hashInput, left) {
		return nil
	}
	on := slices.Concat(h.equalities, h.rest)
	isUnsafe := func(e *plan.Expr) bool { return e.MayFail() || e.Volatile() }
	if slices.ContainsFunc(on, isUnsafe) || !isRepeatable(rel.node) || plan.Volatile(left) || plan.ReadsCTE(left) {
		return nil
	}
	var needed plan.ColSet
	for _, other := range g.relations {
		needed = needed.Union(other.needed)
	}
	join, lookup := o.keepingHashed(plan.RightJoin, rel.hashInput, left, on, needed)
	if len(lookup.Keys) == 0 || left.Props().Rows*o.storedBytes(lookup.Keep) > float64(o.HashMemory) {
		return nil
	}
	return join
}
