package optimize

import (
	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/types"
)

// sort asks its input for the order, and adds a Sort only if it does not get all of it.
func (o *optimizer) sort(n *plan.Sort, r request) plan.Node {
	below := request{filters: r.filters, needed: r.needed.With(keyCols(n.Keys)...), order: o.orderOf(n.Keys), rows: r.rows}
	return o.sorted(o.optimize(n.Input, below), n.Keys, r)
}

// sorted returns a planned node's rows in the order of keys.
func (o *optimizer) sorted(input plan.Node, keys []plan.SortKey, r request) plan.Node {
	r.order = o.orderOf(keys)
	presorted := o.presortedKeys(input, r.order)
	if presorted == len(keys) {
		boundMergedSorts(input, r.bound)
		return input
	}
	out := &plan.Sort{Input: input, Keys: keys, Keep: r.needed.Intersect(plan.Output(input)).List(), Bound: r.bound, Presorted: presorted}
	out.Properties = o.sortEstimates(input, r, presorted)
	return out
}

// boundMergedSorts passes the bound of a LIMIT on to the sorts whose rows a freshly planned node merges.
func boundMergedSorts(node plan.Node, bound []*plan.Expr) {
	switch n := node.(type) {
	case *plan.Project:
		boundMergedSorts(n.Input, bound)
	case *plan.Append:
		for _, branch := range n.Branches {
			if sort, ok := branch.Input.(*plan.Sort); ok && n.Merges && sort.Bound == nil {
				sort.Bound = bound
			}
			boundMergedSorts(branch.Input, bound)
		}
	}
}

// presortedKeys is sortedKeys, but zero for a part of the order if incremental sorts are turned off.
func (o *optimizer) presortedKeys(node plan.Node, order []orderKey) int {
	if sorted := o.sortedKeys(node, order); sorted == len(order) || o.IncrementalSort {
		return sorted
	}
	return 0
}

// runLength estimates how many of a node's rows are equal in some keys.
func (o *optimizer) runLength(node plan.Node, keys []orderKey) float64 {
	rows := node.Props().Rows
	runs := 1.0
	for _, key := range keys {
		runs *= o.distinctValues(key.expr)
	}
	return min(rows, max(1, rows/runs))
}

// sortEstimates describes a sort of input for a request, given that each run of rows with equal presorted keys is sorted by itself.
func (o *optimizer) sortEstimates(input plan.Node, r request, presorted int) plan.Properties {
	in := input.Props()
	run := o.runLength(input, r.order[:presorted])
	compared := max(1, run)
	if r.rows > 0 { // a row is compared only with those that are kept
		compared = min(compared, r.rows)
	}
	perRow := sortCost(compared) / compared
	return plan.Properties{Rows: in.Rows, Cost: in.Cost + in.Rows*perRow, Startup: partialCost(input, run) + run*perRow}
}

// costFor is the cost of the rows that a request wants of a planned node, with that of any sort above it.
func (o *optimizer) costFor(node plan.Node, r request) float64 {
	presorted := o.presortedKeys(node, r.order)
	if presorted == len(r.order) {
		return partialCost(node, r.rows)
	}
	return partialCost(&plan.Sort{Properties: o.sortEstimates(node, r, presorted)}, r.rows)
}

// shareRead estimates the share of a planned node's rows that is read to meet a request.
func (o *optimizer) shareRead(node plan.Node, r request) float64 {
	if r.rows <= 0 {
		return 1
	}
	read := r.rows
	if presorted := o.presortedKeys(node, r.order); presorted < len(r.order) {
		read += o.runLength(node, r.order[:presorted])
	}
	return read / max(read, node.Props().Rows)
}

// limit tells its input how many rows will be read, which favors an index's order and lets a sort discard rows.
func (o *optimizer) limit(n *plan.Limit, r request) plan.Node {
	out := &plan.Limit{Count: o.planExpr(n.Count), Offset: o.planExpr(n.Offset), Ties: n.Ties}
	below := request{needed: r.needed.With(keyCols(n.Ties)...)}
	count := limitValue(out.Count)
	if count > 0 {
		below.rows = count + limitValue(out.Offset)
		// A sort computes the bound again, so it must come out the same.
		if n.Ties == nil && !out.Count.Volatile() && !out.Offset.Volatile() {
			below.bound = []*plan.Expr{out.Count, out.Offset}
		}
	}
	out.Input = o.optimize(n.Input, below)
	withInputEstimates(out, out.Input, 0)
	if count > 0 {
		out.Rows = min(out.Rows, count)
		out.Cost = partialCost(out.Input, below.rows)
	}
	return out
}

// firstRows returns at most count rows of a planned node.
func firstRows(input plan.Node, count int64) plan.Node {
	first := &plan.Limit{Input: input, Count: plan.Constant(types.Int8, types.NewInt(count))}
	return blocking(withEstimates(first, min(float64(count), input.Props().Rows), partialCost(input, float64(count))))
}

// firstRowIfAny returns the first row for a test of existence. Half of those are taken to find nothing, after reading all there is.
func firstRowIfAny(input plan.Node) plan.Node {
	first := firstRows(input, 1)
	if scan, ok := input.(*plan.Scan); !ok || len(scan.Residual()) > 0 {
		first.Props().Cost = (first.Props().Cost + input.Props().Cost) / 2
	}
	return blocking(first)
}

// limitValue estimates the argument of LIMIT or OFFSET. It returns zero if there is none.
func limitValue(e *plan.Expr) float64 {
	switch {
	case e == nil || e.IsNullConst():
		return 0
	case isConst(e):
		return max(0, float64(e.Value.Int()))
	}
	return guessedLimit
}
