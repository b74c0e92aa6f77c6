package partitioning

import (
	"slices"
	"sort"

	"github.com/txdb/txdb/sql/types"
)

// Condition is what a query requires of a key: one of some values for each of its first columns, and then a range for the next.
type Condition struct {
	// Equal holds the choices for each column. NULL stands for IS NULL.
	Equal     [][]types.Value
	Low, High *End
}

// End is one end of a Condition's range.
type End struct {
	Value     types.Value
	Inclusive bool
}

// Select marks, in chosen, every partition that may hold a key which meets the condition.
func (s *Set) Select(c Condition, chosen []bool) {
	if c.Low != nil && c.Low.Value.IsNull() || c.High != nil && c.High.Value.IsNull() {
		return
	}
	s.selectWithPrefix(nil, c, func(i int) {
		if i != None {
			chosen[i] = true
		}
	})
}

func (s *Set) selectWithPrefix(prefix []types.Value, c Condition, choose func(int)) {
	hasRange := c.Low != nil || c.High != nil
	switch {
	case len(prefix) == len(s.Keys):
		choose(s.Find(prefix))
	case len(prefix) < len(c.Equal):
		for _, v := range c.Equal[len(prefix)] {
			s.selectWithPrefix(append(prefix, v), c, choose)
		}
	case s.Strategy == Hash || len(prefix) == 0 && !hasRange:
		for i := range s.Bounds {
			choose(i)
		}
	case s.Strategy == List:
		s.selectListed(c, choose)
	case slices.ContainsFunc(prefix, types.Value.IsNull):
		choose(s.fallback)
	default:
		if !hasRange || len(prefix)+1 < len(s.Keys) { // a later column may be NULL
			choose(s.fallback)
		}
		s.selectRanges(c.Low.after(prefix, MinValue), c.High.after(prefix, MaxValue), choose)
	}
}

// after returns where an end, which may be nil, lies among the keys that start with prefix. side is MinValue for a low end.
func (e *End) after(prefix []types.Value, side Limit) (end []Datum) {
	for _, v := range prefix {
		end = append(end, Datum{Value: v})
	}
	if e == nil {
		return append(end, Datum{Limit: side})
	}
	if !e.Inclusive {
		side = -side
	}
	return append(end, Datum{Value: e.Value}, Datum{Limit: side})
}

// selectRanges chooses the ranges that overlap the given one, and the default partition if they leave a gap in it.
func (s *Set) selectRanges(low, high []Datum, choose func(int)) {
	if s.Compare(low, high) >= 0 {
		return
	}
	ranges := s.bounded()
	covered := low
	first := sort.Search(len(ranges), func(i int) bool { return s.Compare(ranges[i].To, low) > 0 })
	for i := first; i < len(ranges) && s.Compare(ranges[i].From, high) < 0; i++ {
		choose(i)
		if s.Compare(ranges[i].From, covered) <= 0 {
			covered = ranges[i].To
		}
	}
	if s.Compare(covered, high) < 0 {
		choose(s.fallback)
	}
}

func (s *Set) selectListed(c Condition, choose func(int)) {
	choose(s.fallback)
	low, high := c.Low.after(nil, MinValue), c.High.after(nil, MaxValue)
	for _, l := range s.listed {
		at := []Datum{{Value: l.value}}
		if !l.value.IsNull() && s.Compare(low, at) <= 0 && s.Compare(at, high) < 0 {
			choose(l.partition)
		}
	}
}
