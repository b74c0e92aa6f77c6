package types

import (
	"cmp"
	"slices"

	"github.com/txdb/txdb/sql/pgerr"
)

// Bound is one end of a range. Its Value is NULL if the range has no end there, and then it is not Inclusive.
type Bound struct {
	Value              Value
	Inclusive, IsUpper bool
}

// Range is a range that is not empty.
type Range struct{ Lower, Upper Bound }

// Ranges is the value of a multirange: ranges in order, that neither overlap nor touch. The value of a range type has at most one.
//
// It is held as an array with three elements for each range: its flags and its two bounds. This is a disk format.
type Ranges []Value

const valuesPerRange = 3

// The flags of a range, as in PostgreSQL's binary form. Ranges holds only the two that say which bounds are inclusive.
const (
	rangeEmpty = 1 << iota
	lowerInclusive
	upperInclusive
	lowerInfinite
	upperInfinite
)

// NewRanges returns a range or a multirange.
func NewRanges(rs Ranges) Value { return ArrayOf(rs) }

// Ranges returns the ranges that v holds.
func (v Value) Ranges() Ranges { return v.Array().Elems }

// Len returns the number of ranges.
func (rs Ranges) Len() int { return len(rs) / valuesPerRange }

// At returns one of the ranges.
func (rs Ranges) At(i int) Range {
	rs = rs[i*valuesPerRange:]
	flags := rs[0].n
	return Range{Bound{rs[1], flags&lowerInclusive != 0, false}, Bound{rs[2], flags&upperInclusive != 0, true}}
}

// Span returns the smallest range that contains all the ranges, of which there must be one.
func (rs Ranges) Span() Range { return Range{rs.At(0).Lower, rs.At(rs.Len() - 1).Upper} }

// List returns the ranges as a slice.
func (rs Ranges) List() []Range {
	list := make([]Range, rs.Len())
	for i := range list {
		list[i] = rs.At(i)
	}
	return list
}

// With appends a range.
func (rs Ranges) With(r Range) Ranges {
	return append(rs, NewInt(int64(r.inclusiveFlags())), r.Lower.Value, r.Upper.Value)
}

func (r Range) inclusiveFlags() (flags byte) {
	if r.Lower.Inclusive {
		flags |= lowerInclusive
	}
	if r.Upper.Inclusive {
		flags |= upperInclusive
	}
	return flags
}

// mapBounds returns a copy of a range or a multirange with f applied to each bound.
func mapBounds(v Value, f func(Value) Value) Value {
	mapped := slices.Clone(v.Ranges())
	for i := range mapped {
		if i%valuesPerRange != 0 {
			mapped[i] = f(mapped[i])
		}
	}
	return NewRanges(mapped)
}

// side says where the bound lies: just below its value (-1), at it (0) or just above it (1).
func (b Bound) side() int {
	switch {
	case b.Inclusive:
		return 0
	case b.IsUpper:
		return -1
	}
	return 1
}

// infinity is -1 or 1 for a missing lower or upper bound, and otherwise 0.
func (b Bound) infinity() int {
	if !b.Value.IsNull() {
		return 0
	}
	return -b.side()
}

// compareValues orders two bounds whether they are inclusive or not.
func (f *RangeFamily) compareValues(a, b Bound) int {
	if a.Value.IsNull() || b.Value.IsNull() {
		return cmp.Compare(a.infinity(), b.infinity())
	}
	return f.compared.Compare(a.Value, b.Value)
}

// Compare orders two bounds, lower or upper.
func (f *RangeFamily) Compare(a, b Bound) int {
	return cmp.Or(f.compareValues(a, b), cmp.Compare(a.side(), b.side()))
}

// Touch reports whether one range ends exactly where another starts.
func (f *RangeFamily) Touch(upper, lower Bound) bool {
	return f.compareValues(upper, lower) == 0 && upper.Inclusive != lower.Inclusive
}

// Make returns the range between two bounds in its canonical form, which may be empty.
func (f *RangeFamily) Make(lower, upper Bound) (_ Ranges, err error) {
	lower = Bound{lower.Value, lower.Inclusive && !lower.Value.IsNull(), false}
	upper = Bound{upper.Value, upper.Inclusive && !upper.Value.IsNull(), true}
	if f.compareValues(lower, upper) > 0 {
		return nil, pgerr.New(pgerr.DataException, "range lower bound must be less than or equal to range upper bound")
	}
	if f.next != nil && f.Compare(lower, upper) <= 0 {
		lower, err = f.canonical(lower)
		if err == nil {
			upper, err = f.canonical(upper)
		}
	}
	if err != nil || f.Compare(lower, upper) > 0 {
		return nil, err
	}
	return Ranges(nil).With(Range{lower, upper}), nil
}

func (f *RangeFamily) canonical(b Bound) (Bound, error) {
	if b.Value.IsNull() || b.Inclusive != b.IsUpper {
		return b, nil
	}
	next, err := f.next(b.Value.n)
	if next == b.Value.n {
		return b, err
	}
	return Bound{NewInt(next), !b.Inclusive, b.IsUpper}, err
}

func (f *RangeFamily) compareRange(a, b Range) int {
	return cmp.Or(f.Compare(a.Lower, b.Lower), f.Compare(a.Upper, b.Upper))
}

// Union returns the multirange that covers some ranges, which it sorts.
func (f *RangeFamily) Union(list []Range) (union Ranges) {
	slices.SortStableFunc(list, f.compareRange)
	for len(list) > 0 {
		joined := list[0]
		for list = list[1:]; len(list) > 0; list = list[1:] {
			next := list[0]
			if f.Compare(joined.Upper, next.Lower) < 0 && !f.Touch(joined.Upper, next.Lower) {
				break
			}
			joined = f.Merge(joined, next)
		}
		union = union.With(joined)
	}
	return union
}

// Merge returns the smallest range that contains two others.
func (f *RangeFamily) Merge(a, b Range) Range {
	if f.Compare(a.Lower, b.Lower) < 0 {
		b.Lower = a.Lower
	}
	if f.Compare(a.Upper, b.Upper) > 0 {
		b.Upper = a.Upper
	}
	return b
}

func (f *RangeFamily) compareRanges(a, b Ranges) int {
	for i := range min(a.Len(), b.Len()) {
		if order := f.compareRange(a.At(i), b.At(i)); order != 0 {
			return order
		}
	}
	return cmp.Compare(a.Len(), b.Len())
}

// appendKey writes each bound as its value and its side.
func (f *RangeFamily) appendKey(buf []byte, rs Ranges) []byte {
	for i := range rs.Len() {
		r := rs.At(i)
		for _, b := range []Bound{r.Lower, r.Upper} {
			buf = f.compared.AppendKey(buf, b.Value, KeyOrder{NullsFirst: !b.IsUpper})
			buf = append(buf, byte(2+b.side()))
		}
	}
	return append(buf, keyEnd)
}
