package optimize

import (
	"slices"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/types"
)

// sort asks its input for the order, and adds a Sort only if it does not get it.
func (o *optimizer) sort(n *plan.Sort, r request) plan.Node {
	input := o.optimize(n.Input, request{filters: r.filters, needed: r.needed.With(keyCols(n.Keys)...), order: n.Keys, rows: r.rows})
	if providesOrder(input, n.Keys) {
		return input
	}
	out := &plan.Sort{Input: input, Keys: n.Keys, Keep: r.needed.Intersect(plan.Output(input)).List(), Bound: r.bound}
	rows := input.Props().Rows
	return withEstimates(out, rows, input.Props().Cost+sortCost(rows))
}

func keyCols(keys []plan.SortKey) []plan.Col {
	cols := make([]plan.Col, len(keys))
	for i, key := range keys {
		cols[i] = key.Col
	}
	return cols
}

// providesOrder reports whether a planned node's rows come in the given order.
func providesOrder(node plan.Node, order []plan.SortKey) bool {
	switch n := node.(type) {
	case *plan.Scan:
		return indexProvidesOrder(n, n.Reverse, order)
	case *plan.Sort:
		return len(order) <= len(n.Keys) && slices.Equal(order, n.Keys[:len(order)])
	case *plan.Append:
		return len(order) <= len(n.Order) && slices.Equal(order, n.Order[:len(order)])
	case *plan.Join:
		if one, ok := n.Left.(*plan.Values); ok && len(one.Tuples) == 1 && n.Kind == plan.InnerJoin && producesKeys(n.Right, order) {
			return providesOrder(n.Right, order)
		}
		return n.Kind != plan.FullJoin && producesKeys(n.Left, order) && providesOrder(n.Left, order)
	case *plan.Filter:
		return providesOrder(n.Input, order)
	case *plan.Project:
		return producesKeys(n.Input, order) && providesOrder(n.Input, order)
	case *plan.Limit:
		return providesOrder(n.Input, order)
	case *plan.Window:
		return providesOrder(n.Input, order)
	}
	return false
}

func producesKeys(node plan.Node, keys []plan.SortKey) bool {
	return plan.SetOf(keyCols(keys)...).SubsetOf(plan.Output(node))
}

// indexProvidesOrder reports whether reading a scan's range, forwards or in reverse, gives an order.
func indexProvidesOrder(s *plan.Scan, reverse bool, order []plan.SortKey) bool {
	ix, fixed := s.Index, s.Range.Equal
	if ix == nil {
		return len(order) == 0
	}
	isKey := func(i int, col plan.Col) bool { return ix.Keys[i].Expr == nil && s.Table.Col(ix.Keys[i].Column) == col }
	// A key that the range fixes to one value affects neither the index's order nor the wanted one.
	isConstant := func(i int) bool { return i < len(fixed) && !fixed[i].Any }
	isConstantColumn := func(wanted plan.SortKey) bool {
		for i := range fixed {
			if isConstant(i) && isKey(i, wanted.Col) && (ix.Collators[i].Equality() == nil || ix.Collators[i] == wanted.Order.Collator) {
				return true
			}
		}
		return false
	}
	next := 0 // the key of the index that must match next
	for _, wanted := range order {
		if isConstantColumn(wanted) {
			continue
		}
		for isConstant(next) {
			next++
		}
		if next == len(ix.Keys) || !isKey(next, wanted.Col) || ix.Collators[next] != wanted.Order.Collator {
			return false
		}
		have := ix.Order(next)
		if reverse {
			have = types.KeyOrder{Desc: !have.Desc, NullsFirst: !have.NullsFirst}
		}
		nullable := !s.Table.Columns[ix.Keys[next].Column].NotNull
		if have.Desc != wanted.Order.Desc || nullable && have.NullsFirst != wanted.Order.NullsFirst {
			return false
		}
		next++
	}
	return true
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
	}
	return out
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
