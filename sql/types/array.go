package types

import (
	"math"
	"slices"

	"github.com/txdb/txdb/sql/pgerr"
)

// Array holds its elements in row-major order. An empty array has no dimensions.
type Array struct {
	Elems []Value
	Dims  []Dim
}

// Dim is one dimension of an array.
type Dim struct{ Len, Lower int32 }

const (
	// MaxDims is the most dimensions in an array.
	MaxDims = 6
	// MaxElems is the most elements in an array: as many as fit in MaxValueSize.
	MaxElems = MaxValueSize / ValueSize
)

// Upper returns the last subscript.
func (d Dim) Upper() int64 { return int64(d.Lower) + int64(d.Len) - 1 }

// countElems saturates just above MaxElems.
func countElems(dims []Dim) int {
	n := min(len(dims), 1)
	for _, d := range dims {
		n = min(n*int(d.Len), MaxElems+1)
	}
	return n
}

// ErrArraySize refuses an array of more than MaxElems elements.
func ErrArraySize() error {
	return pgerr.New(pgerr.ProgramLimitExceeded, "array size exceeds the maximum allowed (%d)", MaxElems)
}

// CheckDims returns the number of elements in an array of the given shape, if
// that shape is within the limits.
func CheckDims(dims []Dim) (int, error) {
	if len(dims) > MaxDims {
		return 0, pgerr.New(pgerr.ProgramLimitExceeded, "number of array dimensions (%d) exceeds the maximum allowed (%d)",
			len(dims), MaxDims)
	}
	n := countElems(dims)
	for _, d := range dims {
		if d.Len < 0 || n > MaxElems {
			return 0, ErrArraySize()
		}
		if d.Upper() >= math.MaxInt32 {
			return 0, pgerr.New(pgerr.ProgramLimitExceeded, "array lower bound is too large: %d", d.Lower)
		}
	}
	return n, nil
}

// ArrayOf returns a one-dimensional array that starts at 1. It keeps elems.
func ArrayOf(elems []Value) Value { return Shaped(elems, Dim{int32(len(elems)), 1}) }

// Shaped returns an array with the given dimensions, or the empty array.
func Shaped(elems []Value, dims ...Dim) Value {
	if len(elems) == 0 {
		return NewArray(&Array{})
	}
	return NewArray(&Array{Elems: elems, Dims: dims})
}

func errSubscript(message string) *pgerr.Error {
	return pgerr.New(pgerr.ArraySubscriptError, "%s", message)
}

// NestArrays stacks arrays of one shape along a new first dimension.
func NestArrays(subarrays []Value) (Value, error) {
	var inner []Dim
	for i, sub := range subarrays {
		var dims []Dim
		if !sub.IsNull() {
			dims = sub.Array().Dims
		}
		if i > 0 && !slices.Equal(dims, inner) {
			return Null, errSubscript("multidimensional arrays must have array expressions with matching dimensions")
		}
		inner = dims
	}
	if len(inner) == 0 {
		return ArrayOf(nil), nil
	}
	dims := append([]Dim{{int32(len(subarrays)), 1}}, inner...)
	n, err := CheckDims(dims)
	if err != nil {
		return Null, err
	}
	elems := make([]Value, 0, n)
	for _, sub := range subarrays {
		elems = append(elems, sub.Array().Elems...)
	}
	return Shaped(elems, dims...), nil
}

// Map returns an array of the same shape, with f applied to what is not NULL.
func (a *Array) Map(f func(Value) (Value, error)) (Value, error) {
	elems := make([]Value, len(a.Elems))
	for i, elem := range a.Elems {
		if !elem.IsNull() {
			var err error
			elems[i], err = f(elem)
			if err != nil {
				return Null, err
			}
		}
	}
	return Shaped(elems, a.Dims...), nil
}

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

// visit calls f with the offset of each element within box, in order.
func (a *Array) visit(box []Dim, base int, f func(offset int)) {
	if len(box) == 0 {
		f(base)
		return
	}
	d := a.Dims[len(a.Dims)-len(box)]
	for i := range int(box[0].Len) {
		a.visit(box[1:], base*int(d.Len)+int(box[0].Lower-d.Lower)+i, f)
	}
}

// Slice returns the elements within the bounds. A NULL bound is an omitted one.
func (a *Array) Slice(lower, upper []Value) Value {
	if len(lower) > len(a.Dims) || len(a.Dims) == 0 {
		return ArrayOf(nil)
	}
	box, dims := make([]Dim, len(a.Dims)), make([]Dim, len(a.Dims))
	for i, d := range a.Dims {
		low, high := a.bounds(i, lower, upper)
		low = max(low, int64(d.Lower))
		high = min(high, d.Upper())
		if low > high {
			return ArrayOf(nil)
		}
		box[i], dims[i] = Dim{int32(high - low + 1), int32(low)}, Dim{int32(high - low + 1), 1}
	}
	elems := make([]Value, 0, countElems(box))
	a.visit(box, 0, func(offset int) { elems = append(elems, a.Elems[offset]) })
	return Shaped(elems, dims...)
}

func spanning(low, high int64) Dim {
	return Dim{Len: int32(min(high-low+1, math.MaxInt32)), Lower: int32(low)}
}

// covering returns a copy of a that contains box. Only an empty or
// one-dimensional array can grow.
func (a *Array) covering(box []Dim) (*Array, error) {
	dims := a.Dims
	switch len(a.Dims) {
	case 0:
		dims = box
	case 1:
		dims = []Dim{spanning(int64(min(dims[0].Lower, box[0].Lower)), max(dims[0].Upper(), box[0].Upper()))}
	}
	n, err := CheckDims(dims)
	if err != nil {
		return nil, err
	}
	for i, d := range dims {
		if box[i].Lower < d.Lower || box[i].Upper() > d.Upper() {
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
	box := make([]Dim, len(subscripts))
	for i, s := range subscripts {
		box[i] = spanning(s, s)
	}
	a, err := a.covering(box)
	if err != nil {
		return Null, err
	}
	a.visit(box, 0, func(offset int) { a.Elems[offset] = v })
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
	box := make([]Dim, len(shape.Dims))
	for i := range box {
		low, high := shape.bounds(i, lower, upper)
		if low > high {
			return Null, errSubscript("upper bound cannot be less than lower bound")
		}
		box[i] = spanning(low, high)
	}
	source := v.Array().Elems
	if n := countElems(box); len(source) < n && n <= MaxElems {
		return Null, errSubscript("source array too small")
	}
	a, err := a.covering(box)
	if err != nil {
		return Null, err
	}
	a.visit(box, 0, func(offset int) { a.Elems[offset], source = source[0], source[1:] })
	return NewArray(a), nil
}
