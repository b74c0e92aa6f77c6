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

// fullJoin always hashes the right side, as the executor finds the unmatched rows in the hash table.
func (o *optimizer) fullJoin(n *plan.Join, r request) plan.Node {
	h := splitForHash(o.foldConditions(n.On), plan.Output(n.Right))
	h.rest = append(h.rest, h.local...) // a row that fails them is still produced
	below := request{needed: r.needed.Union(n.On.Cols())}
	left := o.optimize(o.withMarker(n.Left, n.LeftMarker), below)
	right := o.optimize(o.withMarker(n.Right, n.RightMarker), below)
	lookup := o.lookup(right, h, r.needed)
	out := &plan.Join{Kind: plan.FullJoin, Left: left, Right: lookup, On: plan.Conjunction(o.planConditions(h.rest))}

	leftRows := left.Props().Rows
	rows := max(leftRows*lookup.Rows, leftRows, right.Props().Rows)
	out.Startup = left.Props().Startup + right.Props().Cost
	return withEstimates(out, rows, left.Props().Cost+right.Props().Cost+leftRows*lookup.Cost)
}
