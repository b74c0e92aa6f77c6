package optimize

import (
	"slices"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/types"
)

// orderKey is a part of a wanted order. Unlike a plan.SortKey it can be an expression, and so can move below a projection.
type orderKey struct {
	expr  *plan.Expr
	order types.KeyOrder
}

func (o *optimizer) orderOf(keys []plan.SortKey) []orderKey {
	order := make([]orderKey, len(keys))
	for i, key := range keys {
		order[i] = orderKey{o.columns.Ref(key.Col), key.Order}
	}
	return order
}

func keyCols(keys []plan.SortKey) []plan.Col {
	cols := make([]plan.Col, len(keys))
	for i, key := range keys {
		cols[i] = key.Col
	}
	return cols
}

// orderWithin returns the first keys of an order, as many as read only the given columns.
func orderWithin(order []orderKey, cols plan.ColSet) []orderKey {
	for i, key := range order {
		if !key.expr.Cols().SubsetOf(cols) {
			return order[:i]
		}
	}
	return order
}

// orderBelow restates an order in the columns below a projection, where it can.
func orderBelow(order []orderKey, compute []plan.Assignment) []orderKey {
	if len(order) == 0 {
		return nil
	}
	inlinable, _ := partition(compute, func(a plan.Assignment) bool { return !a.Expr.Volatile() && !a.Expr.HasSubquery() })
	below := slices.Clone(order)
	for i, key := range order {
		if e := inlinePostponed(key.expr, inlinable); size(e) <= maxInlinedDefinition {
			below[i].expr = e
		}
	}
	return below
}

// providesOrder reports whether a planned node's rows come in the given order.
func (o *optimizer) providesOrder(node plan.Node, order []orderKey) bool {
	return o.sortedKeys(node, order) == len(order)
}

// sortedKeys returns how many of an order's first keys a planned node's rows are sorted by.
func (o *optimizer) sortedKeys(node plan.Node, order []orderKey) int {
	if len(order) == 0 {
		return 0
	}
	switch n := node.(type) {
	case *plan.Scan:
		return o.indexSortedKeys(n, n.Reverse, order)
	case *plan.Sort:
		return commonKeys(n.Keys, order)
	case *plan.Append:
		return commonKeys(n.Order, order)
	case *plan.Join:
		side := n.Left
		if one, ok := n.Left.(*plan.Values); ok && len(one.Tuples) == 1 && n.Kind == plan.InnerJoin {
			side = n.Right
		}
		if n.FollowsLeft() {
			return o.sortedKeys(side, orderWithin(order, plan.Output(side)))
		}
	case *plan.Filter:
		return o.sortedKeys(n.Input, order)
	case *plan.Project:
		return o.sortedKeys(n.Input, orderBelow(order, n.Compute))
	case *plan.Limit:
		return o.sortedKeys(n.Input, order)
	case *plan.Window:
		return o.sortedKeys(n.Input, order)
	case *plan.Distinct:
		if n.Sorted {
			return o.sortedKeys(n.Input, order)
		}
	case *plan.Aggregate:
		if n.Sorted {
			return o.sortedKeys(n.Input, orderWithin(order, plan.SetOf(n.Keys...)))
		}
	}
	return 0
}

// commonKeys returns how many keys two orders start alike with.
func commonKeys(have []plan.SortKey, wanted []orderKey) int {
	for i, key := range wanted {
		if i == len(have) || key.expr.Op != plan.Column || key.expr.Col != have[i].Col || key.order != have[i].Order {
			return i
		}
	}
	return len(wanted)
}

// entryKeys returns what an index's entries are sorted by: its keys and, in a secondary index, then the primary key.
func (o *optimizer) entryKeys(t *plan.Table, ix *plan.Index) []orderKey {
	var keys []orderKey
	for i, e := range ix.Exprs {
		if ix.Keys[i].Expr != nil && ix.RunsCode { // its entries may disagree with the expression
			return keys
		}
		keys = append(keys, orderKey{o.fold(e), ix.Order(i)})
	}
	if primary := t.Clustered(); primary != nil && primary != ix && !primary.Outdated {
		keys = append(keys, o.entryKeys(t, primary)...)
	}
	return keys
}

// indexSortedKeys is sortedKeys for reading a scan's range forwards or in reverse.
func (o *optimizer) indexSortedKeys(s *plan.Scan, reverse bool, order []orderKey) int {
	if s.Index == nil || len(order) == 0 {
		return 0
	}
	// A key that the range fixes to one value affects neither the index's order nor the wanted one.
	var fixed, varying []orderKey
	for i, key := range o.entryKeys(s.Table, s.Index) {
		if i < len(s.Range.Equal) && s.Range.Equal[i].IsOneValue() {
			fixed = append(fixed, key)
		} else {
			varying = append(varying, key)
		}
	}
	sorted := 0
	for i, wanted := range order {
		if isConst(wanted.expr) || slices.ContainsFunc(fixed, wanted.isFixedBy) {
			continue
		}
		if len(varying) == 0 || !varying[0].follows(reverse, wanted, s.Table) {
			return sorted
		}
		varying = varying[1:]
		sorted = i + 1
	}
	return len(order)
}

// isFixedBy reports whether k has one value among the entries that are equal in an index's key.
func (k orderKey) isFixedBy(key orderKey) bool {
	return isKeyOperand(k.expr, key.expr) && (key.order.Collator.Equality() == nil || key.order.Collator == k.order.Collator)
}

// follows reports whether a key of one of t's indexes, read forwards or in reverse, sorts as wanted.
func (k orderKey) follows(reverse bool, wanted orderKey, t *plan.Table) bool {
	have := k.order
	if reverse {
		have = reversed(have)
	}
	if isNeverNull(k.expr, t) {
		have.NullsFirst = wanted.order.NullsFirst
	}
	return have == wanted.order && isKeyOperand(wanted.expr, k.expr)
}

func reversed(order types.KeyOrder) types.KeyOrder {
	return types.KeyOrder{Desc: !order.Desc, NullsFirst: !order.NullsFirst, Collator: order.Collator}
}

// isNeverNull reports whether e is a column of t that is declared NOT NULL.
func isNeverNull(e *plan.Expr, t *plan.Table) bool {
	return e.Op == plan.Column && e.Col >= t.First && t.Columns[e.Col-t.First].NotNull
}
