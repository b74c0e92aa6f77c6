package optimize

import (
	"slices"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/partitioning"
	"github.com/txdb/txdb/sql/types"
)

// scanFamily plans the scan of a table with children, as UNION ALL of the scans of those that may have rows to give.
func (o *optimizer) scanFamily(n *plan.Scan, r request) plan.Node {
	t, family := n.Table, n.Table.Family
	own := plan.Output(n)
	// Each branch would run a subquery for itself, so one that is volatile stays above them.
	kept, pushed := partition(r.filters, func(e *plan.Expr) bool { return e.Volatile() && e.HasSubquery() })
	return o.withFilters(r, kept, pushed, func(r request) plan.Node {
		var ranges []plan.Range
		if family.Key != nil {
			ranges = o.keyRanges(family.Key, r.filters, own)
		}
		chosen := chooseMembers(family, ranges)
		if len(chosen) == 0 {
			return &plan.Values{Cols: r.needed.Intersect(own).List()}
		}
		all := &plan.Append{Cols: r.needed.Union(plan.ColsOf(r.filters...)).Intersect(own).List()}
		for _, i := range chosen {
			member, err := family.Bind(family.Members[i])
			if err != nil {
				o.err = err
				return &plan.Values{Cols: all.Cols}
			}
			scan := &plan.Scan{Table: member, WillLock: n.WillLock, NoLockWait: n.NoLockWait}
			all.Branches = append(all.Branches, plan.Branch{Input: scan, Cols: t.Counterparts(all.Cols, member)})
		}
		if slices.ContainsFunc(ranges, func(r plan.Range) bool { return !every(r.Values(), isKnown) }) {
			all.Pruning = &plan.Pruning{Set: family.Key.Set, Ranges: o.planRanges(ranges), Partitions: chosen}
		}
		if ordered := o.appendInOrder(all, family.Key, chosen, r); ordered != nil {
			return ordered
		}
		return o.append(all, r)
	})
}

// keyRanges returns ranges of a partition key that hold all rows which pass the filters, or nil if those allow any key.
func (o *optimizer) keyRanges(key *plan.PartitionKey, filters []*plan.Expr, own plan.ColSet) []plan.Range {
	if r := o.matchIndex(&plan.Index{Exprs: key.Exprs, Collators: key.Collators}, filters, own); r.IsSet() {
		return []plan.Range{r}
	}
	for _, e := range filters {
		if e.Op != plan.Or {
			continue
		}
		var all []plan.Range
		boundsEveryArm := every(e.Args, func(arm *plan.Expr) bool {
			ranges := o.keyRanges(key, plan.Conjuncts(arm), own)
			all = append(all, ranges...)
			return ranges != nil
		})
		if boundsEveryArm {
			return all
		}
	}
	return nil
}

// isKnown reports whether a part of a range, which may be nil, has its value before the statement runs.
func isKnown(e *plan.Expr) bool {
	isElement := func(item *plan.Expr) bool { return isConst(item) && item.Type.Elem == nil }
	return e == nil || isConst(e) || e.Op == plan.Array && every(e.Args, isElement)
}

// chooseMembers returns the positions of the members that the known parts of the ranges do not rule out.
func chooseMembers(family *plan.Family, ranges []plan.Range) (positions []int) {
	chosen := make([]bool, len(family.Members))
	for _, r := range ranges {
		family.Key.Set.Select(knownCondition(r), chosen)
	}
	for i := range chosen {
		if (chosen[i] || ranges == nil) && family.Members[i] != nil {
			positions = append(positions, i)
		}
	}
	return positions
}

// knownCondition leaves out the parts of a range that are not known, and what follows them in the key.
func knownCondition(r plan.Range) partitioning.Condition {
	if unknown := slices.IndexFunc(r.Equal, func(m plan.Match) bool { return !isKnown(m.Value) }); unknown >= 0 {
		r = plan.Range{Equal: r.Equal[:unknown]}
	}
	for _, end := range []*plan.Bound{&r.Low, &r.High} {
		if !isKnown(end.Value) {
			end.Value = nil
		}
	}
	var values []types.Value
	for _, e := range r.Values() {
		values = append(values, knownValue(e))
	}
	return r.Condition(values)
}

func knownValue(e *plan.Expr) types.Value {
	switch {
	case e == nil:
		return types.Null
	case isConst(e):
		return e.Value
	}
	list := &types.Array{Dims: []types.Dim{{Len: int32(len(e.Args)), Lower: 1}}}
	for _, item := range e.Args {
		list.Elems = append(list.Elems, item.Value)
	}
	return types.NewArray(list)
}

// planRanges returns the ranges with their subqueries planned.
func (o *optimizer) planRanges(ranges []plan.Range) []plan.Range {
	planned := make([]plan.Range, len(ranges))
	for i, r := range ranges {
		planned[i] = plan.Range{Equal: slices.Clone(r.Equal), Low: r.Low, High: r.High, Served: o.planConditions(r.Served)}
		for k, m := range r.Equal {
			planned[i].Equal[k].Value = o.planExpr(m.Value)
		}
		planned[i].Low.Value = o.planExpr(r.Low.Value)
		planned[i].High.Value = o.planExpr(r.High.Value)
	}
	return planned
}

// appendInOrder plans the partitions so that their rows come in the wanted order. That is possible if there is
// just one, or if they are ranges of the order's first column. It returns nil unless each can deliver the order.
func (o *optimizer) appendInOrder(all *plan.Append, key *plan.PartitionKey, chosen []int, r request) plan.Node {
	order := sortKeysAmong(r.order, all.Cols)
	if len(order) == 0 || key == nil {
		return nil
	}
	first := order[0]
	followsKey := key.Set.Strategy == partitioning.Range && len(key.Exprs) == 1 && !slices.Contains(chosen, key.Set.Default()) &&
		key.Exprs[0].Op == plan.Column && key.Exprs[0].Col == first.Col && key.Collators[0] == first.Order.Collator
	if !followsKey && len(chosen) > 1 {
		return nil
	}
	ordered := &plan.Append{Cols: all.Cols, Branches: slices.Clone(all.Branches), Pruning: all.Pruning, Order: order}
	if first.Order.Desc {
		slices.Reverse(ordered.Branches)
		if all.Pruning != nil {
			ordered.Pruning = new(*all.Pruning)
			ordered.Pruning.Partitions = slices.Clone(chosen)
			slices.Reverse(ordered.Pruning.Partitions)
		}
	}
	if planned := o.append(ordered, r); o.providesOrder(planned, r.order[:len(order)]) {
		return planned
	}
	return nil
}

// prunedShare estimates the share of its branches that an Append runs.
func prunedShare(p *plan.Pruning) float64 {
	if p == nil {
		return 1
	}
	branches := 0.0
	for _, r := range p.Ranges {
		if len(r.Equal) < len(p.Set.Keys) {
			return 1
		}
		branches++
	}
	return min(1, branches/float64(len(p.Partitions)))
}
