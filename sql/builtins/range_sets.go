package builtins

import (
	"sort"

	"github.com/txdb/txdb/sql/types"
)

// firstReaching returns the position of the first range that does not end before a bound, or the number of ranges.
func firstReaching(f rangeFamily, rs ranges, b types.Bound) int {
	return sort.Search(rs.Len(), func(i int) bool { return f.Compare(rs.At(i).Upper, b) >= 0 })
}

func containsRange(f rangeFamily, rs ranges, inner types.Range) bool {
	i := firstReaching(f, rs, inner.Upper)
	return i < rs.Len() && f.Compare(rs.At(i).Lower, inner.Lower) <= 0
}

func rangesContain(f rangeFamily, outer, inner ranges) bool {
	for i := range inner.Len() {
		if !containsRange(f, outer, inner.At(i)) {
			return false
		}
	}
	return true
}

func rangesOverlap(f rangeFamily, a, b ranges) bool {
	for i := range b.Len() {
		j := firstReaching(f, a, b.At(i).Lower)
		if j < a.Len() && f.Compare(a.At(j).Lower, b.At(i).Upper) <= 0 {
			return true
		}
	}
	return false
}

func uniteRanges(f rangeFamily, a, b ranges) ranges {
	return f.Union(append(a.List(), b.List()...))
}

func intersectRanges(f rangeFamily, a, b ranges) (common ranges) {
	for i, j := 0, 0; i < a.Len() && j < b.Len(); {
		both, other := a.At(i), b.At(j)
		if f.Compare(both.Lower, other.Lower) < 0 {
			both.Lower = other.Lower
		}
		if f.Compare(both.Upper, other.Upper) > 0 {
			both.Upper = other.Upper
			j++
		} else {
			i++
		}
		if f.Compare(both.Lower, both.Upper) <= 0 {
			common = common.With(both)
		}
	}
	return common
}

// subtractRanges returns what a has in common with the gaps of b.
func subtractRanges(f rangeFamily, a, b ranges) ranges {
	var gaps ranges
	var start types.Bound
	for _, r := range b.List() {
		if !r.Lower.Value.IsNull() {
			gaps = gaps.With(types.Range{Lower: start, Upper: facing(r.Lower)})
		}
		start = facing(r.Upper)
	}
	if b.Len() == 0 || !start.Value.IsNull() {
		gaps = gaps.With(types.Range{Lower: start, Upper: types.Bound{IsUpper: true}})
	}
	return intersectRanges(f, a, gaps)
}

// facing returns the bound at which a neighbouring range would touch b.
func facing(b types.Bound) types.Bound {
	return types.Bound{Value: b.Value, Inclusive: !b.Inclusive, IsUpper: !b.IsUpper}
}
