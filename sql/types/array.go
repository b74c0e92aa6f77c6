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

// countElems returns the number of elements in an array of a shape, or MaxElems+1 if there are more than MaxElems.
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

// Subarray returns item i, counting from 0, of the first dimension. In a
// one-dimensional array that is one element and no dimensions.
func (a *Array) Subarray(i int) Array {
	size := len(a.Elems) / int(a.Dims[0].Len)
	return Array{Elems: a.Elems[i*size : (i+1)*size], Dims: a.Dims[1:]}
}
