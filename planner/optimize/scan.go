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
		s := o.indexScan(&base, ix, filters, own)
		if s == nil {
			continue
		}
		if findsOneRow(s) { // no statistics are needed, so the plan stays valid as the table changes
			return withEstimates(s, 1, entryCost(s, 1)+seekCost)
		}
		candidates = append(candidates, s)
	}
	if !slices.ContainsFunc(candidates, func(s *plan.Scan) bool { return s.Index.Clustered() }) {
		candidates = append(candidates, &base)
	}

	tableRows := max(1, o.tableStatistics(t.Relation).Rows)
	rows := tableRows * o.selectivity(filters)
	for _, s := range candidates {
		if skipping := o.skipScan(s, filters, own); skipping != nil {
			candidates = append(candidates, skipping)
		}
	}
	for _, s := range candidates {
		o.estimateRange(s, tableRows)
		if s.Index != nil && s.Index.Where == nil { // a range may say more than the condition that it comes from
			rows = min(rows, s.Entries)
		}
	}
	var best *plan.Scan
	bestCost := math.Inf(1)
	for _, s := range []*plan.Scan{o.searchScan(base, filters, own, r, tableRows), o.unionScan(base, filters, own, tableRows)} {
		if s == nil {
			continue
		}
		rows = min(rows, s.Entries)
		s.Rows = rows
		if cost := o.costFor(s, r); cost < bestCost {
			best, bestCost = s, cost
		}
	}
	if best != nil && best.Search != nil && isGuessed(best.Search) {
		r.rows = 0 // another scan cannot count on stopping early, as there may be nothing to find
	}
	for _, s := range candidates {
		s.Rows = rows
		cost := o.costScan(s, r)
		if cost < bestCost {
			best, bestCost = s, cost
		}
	}
	return best
}

// indexScan returns the scan of the part of a btree that the filters allow, or nil if the index cannot be used.
func (o *optimizer) indexScan(base *plan.Scan, ix *plan.Index, filters []*plan.Expr, own plan.ColSet) *plan.Scan {
	if ix.Outdated || ix.Inverted() || !ix.Clustered() && !o.canRead(ix, filters) {
		return nil
	}
	s := new(*base)
	s.Index = ix
	s.IndexOnly = !ix.Clustered() && !ix.RunsCode && covers(ix, s.Table, s.Needed)
	if o.IndexScan {
		s.Range = o.matchIndex(ix, filters, own)
		o.narrowRange(s, filters, own)
	}
	return s
}

// canRead reports whether a secondary index may be used, and has an entry for every row that passes the filters.
func (o *optimizer) canRead(ix *plan.Index, filters []*plan.Expr) bool {
	return ix.Valid() && !slices.Contains(o.Unreadable, ix.OID) && o.implies(filters, ix.Where) && o.IndexScan
}

// estimateRange fills in what it takes to read all of a scan's range.
func (o *optimizer) estimateRange(s *plan.Scan, tableRows float64) {
	s.Entries = tableRows * o.selectivity(s.Range.Served)
	if s.Index != nil && s.Index.Where != nil {
		s.Entries *= o.conditionSelectivity(s.Index.Where)
	}
	seeks := 1.0
	var probes float64 // for the next value of a skipped key
	for i, m := range s.Range.Equal {
		if m.Any {
			seeks *= listLength(m.Value)
		} else if m.Skip {
			seeks *= o.distinctValues(s.Index.Exprs[i])
			probes += seeks
		}
	}
	s.Startup = rangeCost(tableRows)
	if s.Index != nil && s.Index.AlwaysUnique() && len(s.Range.Equal) == len(s.Index.Keys) {
		s.Startup = fetchCost(tableRows)
	}
	s.Cost = seeks*s.Startup + probes*rangeCost(tableRows) + s.Entries*entryCost(s, tableRows)
}

// readsAll reports whether a scan goes through an entry for every row of its table.
func readsAll(s *plan.Scan) bool {
	return len(s.Range.Served) == 0 && (s.Index == nil || s.Index.Where == nil)
}

// costScan follows estimateRange. It chooses the direction of s, and returns the cost of meeting the request with it.
func (o *optimizer) costScan(s *plan.Scan, r request) float64 {
	const forwards, inReverse = false, true
	s.Reverse = o.indexSortedKeys(s, inReverse, r.order) > o.indexSortedKeys(s, forwards, r.order)
	s.Ordered = o.presortedKeys(s, r.order) > 0
	s.Reverse = s.Reverse && s.Ordered
	if readsAll(s) {
		s.Cost += minScanCost
		if !o.SeqScan && !s.Ordered {
			s.Cost += disabledCost
		}
		if !s.Ordered && s.Index != nil && !s.Index.Clustered() {
			return math.Inf(1) // with no order to gain, a whole table is read in its own order
		}
	}
	if share := o.shareRead(s, r); share < 1 {
		s.Limit = int(min(math.Ceil(share*max(s.Entries, s.Rows)-1e-6), math.MaxInt32))
	}
	return o.costFor(s, r)
}

// entryCost is the cost of one index entry, with the lookup of its row if that is needed.
func entryCost(s *plan.Scan, tableRows float64) float64 {
	if s.Index == nil || s.Index.Clustered() || s.IndexOnly {
		return 1
	}
	return 1 + fetchCost(tableRows)
}

// findsOneRow reports whether a scan fixes every key of a unique index to one value other than NULL.
func findsOneRow(s *plan.Scan) bool {
	return s.Index.AlwaysUnique() && len(s.Range.Equal) == len(s.Index.Keys) &&
		every(s.Range.Equal, func(m plan.Match) bool { return !m.Any && m.Value != nil })
}

// covers reports whether a secondary index's entries hold all the needed columns.
func covers(ix *plan.Index, t *plan.Table, needed plan.ColSet) bool {
	var covered plan.ColSet
	for _, position := range slices.Concat(ix.Covered(), t.RowKeyColumns()) {
		covered = covered.With(t.Col(position))
	}
	return needed.SubsetOf(covered)
}
