package optimize

import (
	"math"
	"slices"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/function"
)

// GROUP BY and DISTINCT either hash their rows, or take them in an order that keeps each group together.

// fewGroups is the size up to which a hash table of groups stays in the processor's fastest cache.
const fewGroups = 1000

// overflowCost is that of sorting a row, in a temporary file, whose group does not fit in the hash table.
const overflowCost = 3

func (o *optimizer) overflowsHashTable(groups float64) bool {
	const leastGroupBytes = 100
	return groups*leastGroupBytes > float64(o.HashMemory)
}

// withGroupEstimates sets the estimates of a node that groups its input, and returns the node.
func (o *optimizer) withGroupEstimates(n, input plan.Node, keys []plan.Col, sorted bool) plan.Node {
	groups := o.groups(keys, input.Props().Rows)
	perRow := 3 * computeCost
	switch {
	case sorted:
	case groups <= fewGroups:
		perRow = 2 * computeCost
	default:
		perRow = hashCost + storeCost*groups/input.Props().Rows
		if o.overflowsHashTable(groups) {
			perRow += overflowCost
		}
	}
	withInputEstimates(n, input, perRow)
	n.Props().Rows = groups
	return n
}

func (o *optimizer) cheaperGrouping(hashed, sorted plan.Node, r request) plan.Node {
	if !o.HashAgg || o.costFor(sorted, r) < o.costFor(hashed, r) {
		return sorted
	}
	return hashed
}

// unfixedKeys returns the keys of a grouping node that the filters do not fix to one value.
func (o *optimizer) unfixedKeys(n plan.Node, keys []plan.Col, filters []*plan.Expr) []plan.Col {
	own := plan.Output(n)
	_, unfixed := partition(keys, func(key plan.Col) bool {
		return slices.ContainsFunc(filters, func(e *plan.Expr) bool {
			op, _ := comparedWith(e, o.columns.Ref(key), own)
			return op == function.Eq && !e.MayFail() && e.Collator().Equality() == o.columns.GroupOrder(key).Collator
		})
	})
	return unfixed
}

// groupedInput plans an input so that rows with equal keys come together, or returns nil if it would take a sort.
// hashed is the other way to group them. below is the request to the input, and r the one to the grouping.
func (o *optimizer) groupedInput(input plan.Node, keys []plan.Col, hashed plan.Node, below, r request) plan.Node {
	if len(keys) == 0 || !o.mayReplan() || !isRepeatable(input) {
		return nil
	}
	below.order = o.groupingOrder(input, keys, r.order)
	if _, isUnion := input.(*plan.Append); below.order == nil && isUnion && o.overflowsHashTable(hashed.Props().Rows) {
		for _, key := range keys { // the branches may have indexes for this order, and can then be merged
			below.order = append(below.order, orderKey{o.columns.Ref(key), o.columns.GroupOrder(key)})
		}
	}
	if below.order == nil {
		return nil
	}
	if len(r.order) == 0 || len(sortKeysAmong(r.order, keys)) > 0 {
		unordered := plan.PartsOf(hashed).Inputs[0]
		below.rows = r.rows * max(1, unordered.Props().Rows/hashed.Props().Rows)
	}
	ordered := o.optimize(input, below)
	if o.providesOrder(ordered, below.order) {
		return ordered
	}
	return nil
}

// groupingOrder returns an order that keeps groups together. It starts as the wanted one does, and goes
// on as an index of the other keys. It is nil if there is no such index, and the wanted order has not all keys.
func (o *optimizer) groupingOrder(input plan.Node, keys []plan.Col, wanted []orderKey) (order []orderKey) {
	rest := o.essentialKeys(input, keys)
	for _, key := range sortKeysAmong(wanted, keys) {
		if len(rest) == 0 || key.Order.Collator.Equality() != o.columns.GroupOrder(key.Col).Collator {
			break
		}
		order = append(order, orderKey{o.columns.Ref(key.Col), key.Order})
		_, rest = partition(rest, func(col plan.Col) bool { return col == key.Col })
	}
	if len(rest) == 0 {
		return order
	}
	indexed := o.indexOrder(rest)
	if indexed == nil {
		return nil
	}
	for _, key := range indexed {
		if len(order) > 0 && order[0].order.Desc {
			key.order = reversed(key.order)
		}
		order = append(order, key)
	}
	return order
}

// indexOrder returns some columns as they sort in the index that has them all earliest among its keys, or nil.
func (o *optimizer) indexOrder(cols []plan.Col) (best []orderKey) {
	t := o.columns.Info[cols[0]].Table
	if t == nil {
		return nil
	}
	bestEnd := math.MaxInt
	for _, ix := range t.Indexed {
		var order []orderKey
		var found plan.ColSet
		for i := 0; i < min(len(ix.Exprs), bestEnd) && !ix.Inverted(); i++ {
			e := ix.Exprs[i]
			isKey := e.Op == plan.Column && slices.Contains(cols, e.Col) && !found.Has(e.Col)
			if !isKey || ix.Collators[i].Equality() != o.columns.GroupOrder(e.Col).Collator {
				continue
			}
			found = found.With(e.Col)
			order = append(order, orderKey{e, ix.Order(i)})
			if plan.SetOf(cols...).SubsetOf(found) {
				best, bestEnd = order, i
			}
		}
	}
	return best
}

// essentialKeys leaves out the keys that follow from their table's primary key, where that is among them.
func (o *optimizer) essentialKeys(input plan.Node, keys []plan.Col) []plan.Col {
	_, essential := partition(keys, func(key plan.Col) bool {
		t := o.columns.Info[key].Table
		return t != nil && scansAsIs(input, t) && o.includesPrimaryKey(keys, t) && !plan.ColsOf(t.Clustered().Exprs...).Has(key)
	})
	return essential
}

// scansAsIs reports whether a node's columns of t come straight from a scan of it.
func scansAsIs(node plan.Node, t *plan.Table) bool {
	switch n := node.(type) {
	case *plan.Scan:
		return n.Table == t
	case *plan.Filter, *plan.Project, *plan.Barrier, *plan.Join:
		return slices.ContainsFunc(plan.PartsOf(n).Inputs, func(input plan.Node) bool { return scansAsIs(input, t) })
	}
	return false
}

// includesPrimaryKey reports whether no two rows of t are equal in some columns, because those include its primary key.
func (o *optimizer) includesPrimaryKey(cols []plan.Col, t *plan.Table) bool {
	ix := t.Clustered()
	if ix == nil || t.Family != nil || ix.Outdated || !ix.AlwaysUnique() {
		return false
	}
	return every(ix.Exprs, func(e *plan.Expr) bool {
		return slices.Contains(cols, e.Col) && o.columns.GroupOrder(e.Col).Collator == nil
	})
}

// isUniqueIn reports whether a node has at most one row for each row of a table whose primary key is among cols.
func (o *optimizer) isUniqueIn(node plan.Node, cols []plan.Col) bool {
	switch n := node.(type) {
	case *plan.Scan:
		return o.includesPrimaryKey(cols, n.Table)
	case *plan.Filter, *plan.Project, *plan.Barrier:
		return o.isUniqueIn(plan.PartsOf(n).Inputs[0], cols)
	}
	return false
}
