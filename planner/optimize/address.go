package optimize

import "github.com/txdb/txdb/planner/plan"

// scanByAddress plans a scan as the lookup of rows by their ctid. It returns nil unless a filter fixes that.
func (o *optimizer) scanByAddress(base *plan.Scan, filters []*plan.Expr, own plan.ColSet) plan.Node {
	address := base.Table.SystemCol(plan.CTID)
	if !base.Needed.Has(address) {
		return nil
	}
	for _, e := range filters {
		m, ok := equalTo(e, o.columns.Ref(address), own)
		if !ok || m.Value == nil {
			continue
		}
		base.Address = &m
		rows := 1.0
		if m.Any {
			rows = listLength(m.Value)
		}
		return withEstimates(base, rows, rows*(1+seekCost))
	}
	return nil
}
