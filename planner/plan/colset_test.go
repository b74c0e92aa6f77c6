package plan

import (
	"slices"
	"testing"
)

// TestColSetAgreesWithAList uses columns on both sides of the bitmap's word boundaries.
func TestColSetAgreesWithAList(t *testing.T) {
	lists := [][]Col{nil, {1}, {63}, {64}, {1, 63, 64}, {2, 64, 200}, {1, 2, 63, 64, 200}}
	for _, a := range lists {
		for _, b := range lists {
			inB := func(c Col) bool { return slices.Contains(b, c) }
			onlyInA := slices.DeleteFunc(slices.Clone(a), inB)
			inBoth := slices.DeleteFunc(slices.Clone(a), func(c Col) bool { return !inB(c) })
			inEither := slices.Sorted(slices.Values(slices.Concat(onlyInA, b)))

			s, u := SetOf(a...), SetOf(b...)
			check := func(operation string, got ColSet, want []Col) {
				if !slices.Equal(got.List(), want) || got.Empty() != (len(want) == 0) {
					t.Errorf("%v %s %v is %v, want %v", a, operation, b, got.List(), want)
				}
			}
			check("minus", s.Minus(u), onlyInA)
			check("intersect", s.Intersect(u), inBoth)
			check("union", s.Union(u), inEither)
			if s.SubsetOf(u) != (len(onlyInA) == 0) || s.Overlaps(u) != (len(inBoth) > 0) {
				t.Errorf("%v and %v: SubsetOf is %t, and Overlaps is %t", a, b, s.SubsetOf(u), s.Overlaps(u))
			}
		}
	}
	if !SetOf(0).Empty() {
		t.Error("column 0 is in a set")
	}
}
