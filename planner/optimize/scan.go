package optimize

import (
	"math"
	"slices"

	"github.com/txdb/txdb/planner/plan"
)

// scan picks the cheapest way to read a table.
//
// A table's rows are stored in its clustered index, which is the primary key, or else under hidden row ids.
// Every candidate tests all the filters. An index only narrows the rows that it reads.
func (o *optimizer) scan(n *plan.Scan, r request) plan.Node {
	t := n.Table
	if t.Family != nil {
		return o.scanFamily(n, r)
	}
	own := plan.Output(n)
	filters := o.planConditions(r.filters)
	base := plan.Scan{
		Table:      t,
		WillLock:   n.WillLock,
		NoLockWait: n.NoLockWait,
		Filter:     plan.Conjunction(filters),
		Needed:     r.needed.Union(plan.ColsOf(filters...)).Intersect(own),
	}
	if t.FileNode == 0 {
		return o.virtualScan(&base, filters, own)
	}
	if byAddress := o.scanByAddress(&base, filters, own); byAddress != nil {
		return byAddress
	}
	var candidates []*plan.Scan
	for _, ix := range t.Indexed {
		if ix.Outdated || ix.Inverted() || !ix.Clustered() && !o.canRead(ix, filters) {
			continue
		}
		s := new(base)
		s.Index = ix
		s.IndexOnly = !ix.Clustered() && !ix.RunsCode && covers(ix, t, base.Needed)
		if o.IndexScan {
			s.Range = o.matchIndex(ix, filters, own)
		}
		if findsOneRow(s) { // no statistics are needed, so the plan stays valid as the table changes
			return withEstimates(s, 1, entryCost(s)+seekCost)
		}
		candidates = append(candidates, s)
	}
	if !slices.ContainsFunc(candidates, func(s *plan.Scan) bool { return s.Index.Clustered() }) {
		candidates = append(candidates, &base)
	}

	tableRows := max(1, o.tableStatistics(t.Relation).Rows)
	rows := tableRows * o.selectivity(filters)
	var best *plan.Scan
	bestCost := math.Inf(1)
	if s := o.searchScan(base, filters, own, r); s != nil {
		rows = min(rows, tableRows*s.Search.Fraction)
		best, bestCost = s, costSearch(s, r, tableRows, rows)
		if isGuessed(s.Search) { // another scan cannot count on stopping early, as there may be nothing to find
			r.rows = 0
		}
	}
	for _, s := range candidates {
		if cost := o.costScan(s, r, tableRows, rows); cost < bestCost {
			best, bestCost = s, cost
		}
	}
	return best
}

// canRead reports whether a secondary index may be used, and has an entry for every row that passes the filters.
func (o *optimizer) canRead(ix *plan.Index, filters []*plan.Expr) bool {
	return ix.Valid() && !slices.Contains(o.Unreadable, ix.OID) && o.implies(filters, ix.Where) && o.IndexScan
}

// costScan fills in the estimates and the direction of s, which produces rows of a table's tableRows.
// It returns the scan's cost together with that of any sort above it.
func (o *optimizer) costScan(s *plan.Scan, r request, tableRows, rows float64) float64 {
	entries := tableRows * o.selectivity(s.Range.Served)
	partial := s.Index != nil && s.Index.Where != nil
	if partial {
		entries *= o.conditionSelectivity(s.Index.Where)
	}
	seeks := 1.0
	for _, m := range s.Range.Equal {
		if m.Any {
			seeks *= listLength(m.Value)
		}
	}
	const forwards, inReverse = false, true
	wantsOrder := len(r.order) > 0
	needsSort := !indexProvidesOrder(s, forwards, r.order)
	if needsSort && indexProvidesOrder(s, inReverse, r.order) {
		needsSort = false
		s.Reverse = true
	}
	s.Ordered = wantsOrder && !needsSort

	cost := seeks*seekCost + entries*entryCost(s)
	if readsAll := len(s.Range.Served) == 0 && !partial; readsAll {
		cost += minScanCost
		if !o.SeqScan && !s.Ordered {
			cost += disabledCost
		}
		if !wantsOrder && s.Index != nil && !s.Index.Clustered() {
			return math.Inf(1) // with no order asked for, a whole table is read in its own order
		}
	}
	withEstimates(s, rows, cost)
	if needsSort {
		return cost + sortCost(rows)
	}
	if r.rows > 0 && r.rows < rows { // it will stop early
		s.Limit = int(min(math.Ceil(r.rows*max(1, entries/rows)), math.MaxInt32))
		s.Cost = seekCost + cost*r.rows/rows
	}
	return s.Cost
}

// entryCost is the cost of one index entry, with the lookup of its row if that is needed.
func entryCost(s *plan.Scan) float64 {
	if s.Index == nil || s.Index.Clustered() || s.IndexOnly {
		return 1
	}
	return 1 + seekCost
}

// findsOneRow reports whether a scan fixes every key of a unique index to one value other than NULL.
func findsOneRow(s *plan.Scan) bool {
	return s.Index.AlwaysUnique() && len(s.Range.Equal) == len(s.Index.Keys) &&
		every(s.Range.Equal, func(m plan.Match) bool { return !m.Any && m.Value != nil })
}

// covers reports whether a secondary index's entries hold all the needed columns.
func covers(ix *plan.Index, t *plan.Table, needed plan.ColSet) bool {
	var covered plan.ColSet
	for _, position := range ix.Covered() {
		covered = covered.With(t.Col(position))
	}
	return needed.SubsetOf(covered)
}
