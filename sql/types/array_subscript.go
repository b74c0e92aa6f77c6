package types

import (
	"math"
	"slices"
)

// offset returns the index in Elems of an element, if the subscripts name one.
func (a *Array) offset(subscripts []int64) (int, bool) {
	if len(subscripts) != len(a.Dims) {
		return 0, false
	}
	offset := 0
	for i, d := range a.Dims {
		if subscripts[i] < int64(d.Lower) || subscripts[i] > d.Upper() {
			return 0, false
		}
		offset = offset*int(d.Len) + int(subscripts[i]-int64(d.Lower))
	}
	return offset, len(a.Elems) > 0
}

// Get returns one element, or NULL if the subscripts name none.
func (a *Array) Get(subscripts []int64) Value {
	if i, ok := a.offset(subscripts); ok {
		return a.Elems[i]
	}
	return Null
}

// bounds returns the range that a slice names in dimension i.
func (a *Array) bounds(i int, lower, upper []Value) (low, high int64) {
	low = int64(a.Dims[i].Lower)
	high = a.Dims[i].Upper()
	if i < len(lower) && !lower[i].IsNull() {
		low = lower[i].n
	}
	if i < len(upper) && !upper[i].IsNull() {
		high = upper[i].n
	}
	return low, high
}

// visit calls f with the index in Elems of each element within a region, in order. Callers pass a base of 0.
func (a *Array) visit(region []Dim, base int, f func(offset int)) {
	if len(region) == 0 {
		f(base)
		return
	}
	d := a.Dims[len(a.Dims)-len(region)]
	for i := range int(region[0].Len) {
		a.visit(region[1:], base*int(d.Len)+int(region[0].Lower-d.Lower)+i, f)
	}
}

// Slice returns the elements within the bounds. A NULL bound is an omitted one.
func (a *Array) Slice(lower, upper []Value) Value {
	if len(lower) > len(a.Dims) || len(a.Dims) == 0 {
		return ArrayOf(nil)
	}
	region, dims := make([]Dim, len(a.Dims)), make([]Dim, len(a.Dims))
	for i, d := range a.Dims {
		low, high := a.bounds(i, lower, upper)
		low = max(low, int64(d.Lower))
		high = min(high, d.Upper())
		if low > high {
			return ArrayOf(nil)
		}
		region[i] = Dim{int32(high - low + 1), int32(low)}
		dims[i] = Dim{int32(high - low + 1), 1}
	}
	elems := make([]Value, 0, countElems(region))
	a.visit(region, 0, func(offset int) { elems = append(elems, a.Elems[offset]) })
	return Shaped(elems, dims...)
}

// dimBetween returns the dimension with the given first and last subscripts.
func dimBetween(low, high int64) Dim {
	return Dim{Len: int32(min(high-low+1, math.MaxInt32)), Lower: int32(low)}
}

// grownToCover returns a copy of a that contains region. Only an empty or
// one-dimensional array can grow.
func (a *Array) grownToCover(region []Dim) (*Array, error) {
	dims := a.Dims
	switch len(a.Dims) {
	case 0:
		dims = region
	case 1:
		dims = []Dim{dimBetween(int64(min(dims[0].Lower, region[0].Lower)), max(dims[0].Upper(), region[0].Upper()))}
	}
	n, err := CheckDims(dims)
	if err != nil {
		return nil, err
	}
	for i, d := range dims {
		if region[i].Lower < d.Lower || region[i].Upper() > d.Upper() {
			return nil, errSubscript("array subscript out of range")
		}
	}
	grown := &Array{Elems: make([]Value, n), Dims: dims}
	if len(a.Dims) > 0 {
		copy(grown.Elems[a.Dims[0].Lower-dims[0].Lower:], a.Elems)
	}
	return grown, nil
}

func arrayOrEmpty(v Value) *Array {
	if v.IsNull() {
		return &Array{}
	}
	return v.Array()
}

// SetElement returns the array, which may be NULL, with one element replaced or added.
func SetElement(array Value, subscripts []int64, v Value) (Value, error) {
	a := arrayOrEmpty(array)
	if len(a.Dims) > 0 && len(a.Dims) != len(subscripts) {
		return Null, errSubscript("wrong number of array subscripts")
	}
	region := make([]Dim, len(subscripts))
	for i, s := range subscripts {
		region[i] = dimBetween(s, s)
	}
	a, err := a.grownToCover(region)
	if err != nil {
		return Null, err
	}
	a.visit(region, 0, func(offset int) { a.Elems[offset] = v })
	return NewArray(a), nil
}

// SetSlice returns the array with the elements within the bounds taken from v.
func SetSlice(array Value, lower, upper []Value, v Value) (Value, error) {
	if v.IsNull() {
		return array, nil
	}
	a := arrayOrEmpty(array)
	shape := a
	if len(a.Dims) == 0 {
		if slices.ContainsFunc(slices.Concat(lower, upper), Value.IsNull) {
			return Null, errSubscript("array slice subscript must provide both boundaries").
				WithDetail("When assigning to a slice of an empty array value, slice boundaries must be fully specified.")
		}
		shape = &Array{Dims: make([]Dim, len(lower))}
	} else if len(lower) > len(a.Dims) {
		return Null, errSubscript("wrong number of array subscripts")
	}
	region := make([]Dim, len(shape.Dims))
	for i := range region {
		low, high := shape.bounds(i, lower, upper)
		if low > high {
			return Null, errSubscript("upper bound cannot be less than lower bound")
		}
		region[i] = dimBetween(low, high)
	}
	source := v.Array().Elems
	if n := countElems(region); len(source) < n && n <= MaxElems {
		return Null, errSubscript("source array too small")
	}
	a, err := a.grownToCover(region)
	if err != nil {
		return Null, err
	}
	a.visit(region, 0, func(offset int) {
		a.Elems[offset] = source[0]
		source = source[1:]
	})
	return NewArray(a), nil
}
