package optimize

import (
	"slices"

	"github.com/txdb/txdb/planner/plan"
)

// append plans UNION ALL. Each branch gets its own copy of the filters, in terms of its own columns.
func (o *optimizer) append(n *plan.Append, r request) plan.Node {
	// Every branch only renames columns, so the first one shows which filters can move.
	kept, _ := o.pushThroughProjection(r.filters, o.renames(n.Cols, n.Branches[0].Cols))
	pushed := slices.DeleteFunc(slices.Clone(r.filters), func(e *plan.Expr) bool { return slices.Contains(kept, e) })
	return o.withFilters(r, kept, pushed, func(r request) plan.Node {
		if n.Order != nil {
			return o.planBranches(n, n.Order, r)
		}
		if len(r.order) == 0 {
			return o.planBranches(n, nil, r)
		}
		return o.mergeBranches(n, r)
	})
}

// planBranches asks each branch for an order, which may be nil. The result has that as its Order if they all deliver it.
func (o *optimizer) planBranches(n *plan.Append, order []plan.SortKey, r request) *plan.Append {
	out := &plan.Append{Order: order, Pruning: n.Pruning}
	out.Cols, _ = partition(n.Cols, r.needed.Has)
	for _, branch := range n.Branches {
		var cols []plan.Col
		for i, col := range n.Cols {
			if r.needed.Has(col) {
				cols = append(cols, branch.Cols[i])
			}
		}
		_, filters := o.pushThroughProjection(r.filters, o.renames(n.Cols, branch.Cols))
		wanted := o.orderOf(branchOrder(order, n.Cols, branch.Cols))
		input := o.optimizeFiltered(branch.Input, request{filters: filters, needed: plan.SetOf(cols...), order: wanted, rows: r.rows})
		for i, col := range cols {
			o.noteCopy(out.Cols[i], o.columns.Ref(col), input)
		}
		if !o.providesOrder(input, wanted) {
			out.Order = nil
		}
		out.Branches = append(out.Branches, plan.Branch{Input: input, Cols: cols})
	}
	return withBranchEstimates(out)
}

func withBranchEstimates(n *plan.Append) *plan.Append {
	share := prunedShare(n.Pruning)
	n.Rows, n.Cost, n.Startup = 0, 0, 0
	for i, branch := range n.Branches {
		in := branch.Input.Props()
		n.Rows += in.Rows * share
		n.Cost += in.Cost * share
		if i == 0 || n.Merges {
			n.Startup += in.Startup * share
		}
	}
	if n.Merges {
		n.Cost += n.Rows * hashCost
	}
	return n
}

// mergeBranches plans the branches for a wanted order. If some can deliver it, it sorts the others and merges them all.
func (o *optimizer) mergeBranches(n *plan.Append, r request) plan.Node {
	order := sortKeysAmong(r.order, n.Cols)
	if len(order) == 0 || !isRepeatable(n) {
		r.rows = 0
		return o.planBranches(n, nil, r)
	}
	r.needed = r.needed.With(keyCols(order)...)
	out := o.planBranches(n, order, r)
	isOrdered := func(b plan.Branch) bool {
		return o.sortedKeys(b.Input, o.orderOf(branchOrder(order, out.Cols, b.Cols))) > 0
	}
	if !slices.ContainsFunc(out.Branches, isOrdered) {
		return out
	}
	for i, b := range out.Branches {
		wanted := request{needed: plan.SetOf(b.Cols...), rows: r.rows}
		out.Branches[i].Input = o.sorted(b.Input, branchOrder(order, out.Cols, b.Cols), wanted)
	}
	out.Order = order
	out.Merges = true
	return withBranchEstimates(out)
}

// sortKeysAmong returns the first keys of an order, as many as are among some columns.
func sortKeysAmong(order []orderKey, cols []plan.Col) (keys []plan.SortKey) {
	for _, key := range order {
		if key.expr.Op != plan.Column || !slices.Contains(cols, key.expr.Col) {
			break
		}
		keys = append(keys, plan.SortKey{Col: key.expr.Col, Order: key.order})
	}
	return keys
}

// branchOrder restates an order on the columns of an Append in those of one of its branches.
func branchOrder(order []plan.SortKey, cols, branchCols []plan.Col) []plan.SortKey {
	order = slices.Clone(order)
	for i, key := range order {
		order[i].Col = branchCols[slices.Index(cols, key.Col)]
	}
	return order
}
