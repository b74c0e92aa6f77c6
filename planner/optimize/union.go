package optimize

import (
	"slices"

	"github.com/txdb/txdb/planner/plan"
)

// unionScan returns the cheapest scan that finds the rows of each arm of an OR in an index, or nil if there is none.
func (o *optimizer) unionScan(base plan.Scan, filters []*plan.Expr, own plan.ColSet, tableRows float64) (best *plan.Scan) {
	if !o.IndexScan || !o.BitmapScan {
		return nil
	}
	for _, e := range filters {
		if e.Op != plan.Or {
			continue
		}
		// The other ORs are left out, so that the time to plan grows only with the product of two lists' lengths.
		_, others := partition(filters, func(other *plan.Expr) bool { return other.Op == plan.Or })
		s := new(base)
		s.Arms = o.arms(base.Table, e, others, own, tableRows)
		for _, arm := range s.Arms {
			s.Entries += arm.Entries
			s.Startup += arm.Cost + arm.Entries*storeCost
		}
		s.Cost = s.Startup + s.Entries*fetchCost(tableRows)
		if s.Arms != nil && (best == nil || s.Cost < best.Cost) {
			best = s
		}
	}
	return best
}

// arms returns the scans that together find the rows which meet an OR and the other conditions, or nil if some arm has no index.
func (o *optimizer) arms(t *plan.Table, or *plan.Expr, others []*plan.Expr, own plan.ColSet, tableRows float64) (scans []*plan.Scan) {
	for _, arm := range or.Args {
		conditions := slices.Concat(plan.Conjuncts(arm), others)
		base := plan.Scan{Table: t}
		best := o.searchScan(base, conditions, own, request{}, tableRows)
		for _, ix := range t.Indexed {
			s := o.indexScan(&base, ix, conditions, own)
			if s == nil || readsAll(s) {
				continue
			}
			o.estimateRange(s, tableRows)
			if best == nil || s.Entries < best.Entries {
				best = s
			}
		}
		if best == nil {
			return nil
		}
		scans = append(scans, best)
	}
	return scans
}
