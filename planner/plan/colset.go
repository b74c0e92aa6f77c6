package plan

import (
	"iter"
	"math/bits"
	"slices"
)

// ColSet is an immutable set of columns, as a bitmap. Nil is the empty set.
type ColSet []uint64

// SetOf returns the set of the given columns.
func SetOf(cols ...Col) ColSet { return ColSet(nil).With(cols...) }

// With returns s and the given columns, less any zero.
func (s ColSet) With(cols ...Col) ColSet {
	if len(cols) == 0 {
		return s
	}
	out := make(ColSet, max(len(s), int(slices.Max(cols))/64+1))
	copy(out, s)
	for _, c := range cols {
		out[c/64] |= 1 << (c % 64)
	}
	out[0] &^= 1 // Col 0 is no column
	return out
}

// Has reports whether c is in the set.
func (s ColSet) Has(c Col) bool { return s.word(int(c/64))&(1<<(c%64)) != 0 }

// word returns the bits of columns 64*i to 64*i+63.
func (s ColSet) word(i int) uint64 {
	if i < len(s) {
		return s[i]
	}
	return 0
}

// Union returns the columns in either set.
func (s ColSet) Union(t ColSet) ColSet {
	if t.SubsetOf(s) {
		return s
	}
	if s.SubsetOf(t) {
		return t
	}
	out := make(ColSet, max(len(s), len(t)))
	for i := range out {
		out[i] = s.word(i) | t.word(i)
	}
	return out
}

// Minus returns the columns of s that are not in t.
func (s ColSet) Minus(t ColSet) ColSet {
	if !s.Overlaps(t) {
		return s
	}
	out := make(ColSet, len(s))
	for i := range out {
		out[i] = s[i] &^ t.word(i)
	}
	return out
}

// Intersect returns the columns in both sets.
func (s ColSet) Intersect(t ColSet) ColSet {
	if s.SubsetOf(t) {
		return s
	}
	out := make(ColSet, min(len(s), len(t)))
	for i := range out {
		out[i] = s[i] & t[i]
	}
	return out
}

// SubsetOf reports whether t has every column of s.
func (s ColSet) SubsetOf(t ColSet) bool {
	for i, w := range s {
		if w&^t.word(i) != 0 {
			return false
		}
	}
	return true
}

// Overlaps reports whether the sets share a column.
func (s ColSet) Overlaps(t ColSet) bool {
	for i := range min(len(s), len(t)) {
		if s[i]&t[i] != 0 {
			return true
		}
	}
	return false
}

// Empty reports whether the set has no column.
func (s ColSet) Empty() bool { return s.SubsetOf(nil) }

// All yields the columns in ascending order.
func (s ColSet) All() iter.Seq[Col] {
	return func(yield func(Col) bool) {
		for i, w := range s {
			for ; w != 0; w &= w - 1 {
				if !yield(Col(i*64 + bits.TrailingZeros64(w))) {
					return
				}
			}
		}
	}
}

// List returns the columns in ascending order.
func (s ColSet) List() []Col { return slices.Collect(s.All()) }
