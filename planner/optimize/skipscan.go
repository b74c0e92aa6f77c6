package optimize

import (
	"slices"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/types"
)

// maxSkipped bounds the values that a skip scan expects to go through.
const maxSkipped = 1000

// skipScan extends a scan's range past the keys that have no condition, to a later one that has.
// The scan then seeks once for each value of the keys between. It returns nil if there is no such key.
func (o *optimizer) skipScan(s *plan.Scan, filters []*plan.Expr, own plan.ColSet) *plan.Scan {
	ix, r := s.Index, s.Range
	if ix == nil || !o.IndexScan || r.Low.Value != nil || r.High.Value != nil || r.NotNull {
		return nil
	}
	equal := slices.Clone(r.Equal)
	values := 1.0
	for len(equal)+1 < len(ix.Keys) && canSkip(ix, len(equal)) {
		next := len(equal) + 1
		equal = append(equal, plan.Match{Skip: true})
		values *= o.distinctValues(ix.Exprs[next-1])
		if values > maxSkipped {
			return nil
		}
		rest := o.matchIndex(&plan.Index{Exprs: ix.Exprs[next:], Collators: ix.Collators[next:]}, filters, own)
		isList := func(m plan.Match) bool { return m.Any }
		if !rest.IsSet() || slices.ContainsFunc(equal, isList) && slices.ContainsFunc(rest.Equal, isList) {
			continue
		}
		skipping := new(*s)
		skipping.Range = rest
		skipping.Range.Equal = append(equal, rest.Equal...)
		skipping.Range.Served = slices.Concat(r.Served, rest.Served)
		return skipping
	}
	return nil
}

// canSkip reports whether the values of an index's key can be read back from its entries' keys.
func canSkip(ix *plan.Index, i int) bool {
	switch t := ix.Exprs[i].Type; {
	case ix.Keys[i].Expr != nil || ix.Collators[i].Equality() != nil:
		return false
	case t.Category == types.CategoryEnum:
		return true
	default:
		return slices.Contains(skippable, t)
	}
}

var skippable = []*types.Type{
	types.Bool, types.Int2, types.Int4, types.Int8, types.Date, types.Timestamp, types.Timestamptz, types.UUID, types.Text, types.Varchar,
}
