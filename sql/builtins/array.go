package builtins

import (
	"slices"
	"strings"

	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

func registerArrays(r *function.Registry) {
	r.Scalar(each("$(anycompatiblearray, anycompatible) anycompatiblearray nullable", "array_append", "||"), arrayAppend)
	r.Scalar(each("$(anycompatible, anycompatiblearray) anycompatiblearray nullable", "array_prepend", "||"), arrayPrepend)
	r.Scalar(each("$(anycompatiblearray, anycompatiblearray) anycompatiblearray nullable", "array_cat", "||"), concatArrays)
	r.Scalar("cardinality(anyarray) int4", pure1(func(a *types.Array) int64 { return int64(len(a.Elems)) }))
	r.Scalar("array_length(anyarray, int4) int4", ofDimension(func(d types.Dim) int64 { return int64(d.Len) }))
	r.Scalar("array_lower(anyarray, int4) int4", ofDimension(func(d types.Dim) int64 { return int64(d.Lower) }))
	r.Scalar("array_upper(anyarray, int4) int4", ofDimension(types.Dim.Upper))
	r.Scalar("array_ndims(anyarray) int4", pure1(arrayNDims))
	r.Scalar("array_dims(anyarray) text", pure1(arrayDims))
	r.Scalar("array_to_string(anyarray, text) text stable; array_to_string(anyarray, text, text) text stable nullable", arrayToString)
	r.Scalar(each("string_to_array(text, $) text[] nullable equates", "text", "text, text"), splitString)
	r.Set(each("string_to_table(text, $) text nullable equates", "text", "text, text"), elementsAsRows(splitString))
	r.Set("unnest(anyarray) anyelement", elementsAsRows(identity))
}

func arrayAppend(_ *function.Call, args []value) (value, error) {
	return extendArray(args[0], nil, args[1:])
}

// extendArray adds one element, which is given either in front or in back, to a one-dimensional array.
func extendArray(array value, front, back []value) (value, error) {
	a := arrayOrEmpty(array)
	if len(a.Dims) > 1 {
		return null, pgerr.New(pgerr.DataException, "argument must be empty or one-dimensional array")
	}
	return checkedArray(slices.Concat(front, a.Elems, back), []types.Dim{{Len: int32(len(a.Elems) + 1), Lower: lowerBound(a)}})
}

// arrayOrEmpty treats NULL as the empty array.
func arrayOrEmpty(v value) *types.Array {
	if v.IsNull() {
		return &types.Array{}
	}
	return v.Array()
}

// checkedArray returns an array of the given shape, or an error if that shape is past the limits.
func checkedArray(elems []value, dims []types.Dim) (value, error) {
	_, err := types.CheckDims(dims)
	return types.Shaped(elems, dims...), err
}

// lowerBound returns the first subscript of the first dimension, which is 1 for an empty array.
func lowerBound(a *types.Array) int32 {
	if len(a.Dims) == 0 {
		return 1
	}
	return a.Dims[0].Lower
}

func arrayPrepend(_ *function.Call, args []value) (value, error) {
	return extendArray(args[1], args[:1], nil)
}

// concatArrays joins two arrays along their first dimension. If one has a dimension fewer, it becomes one item of the
// other.
func concatArrays(_ *function.Call, args []value) (value, error) {
	a, b := arrayOrEmpty(args[0]), arrayOrEmpty(args[1])
	if args[1].IsNull() || len(b.Dims) == 0 && !args[0].IsNull() {
		return args[0], nil
	}
	if len(a.Dims) == 0 {
		return args[1], nil
	}
	dims, other := a.Dims, b.Dims
	if len(other) > len(dims) {
		dims, other = other, dims
	}
	dims = slices.Clone(dims)
	if len(dims) == len(other) {
		dims[0].Len += other[0].Len
		other = other[1:]
	} else {
		dims[0].Len++
	}
	if !slices.Equal(dims[1:], other) {
		return null, pgerr.New(pgerr.ArraySubscriptError, "cannot concatenate incompatible arrays")
	}
	return checkedArray(slices.Concat(a.Elems, b.Elems), dims)
}

// ofDimension makes a function of an array and the number of a dimension. It gives NULL if there is no such dimension.
func ofDimension(get func(types.Dim) int64) evalFunc {
	return pure2(func(a *types.Array, dim int64) value {
		if dim < 1 || dim > int64(len(a.Dims)) {
			return null
		}
		return types.NewInt(get(a.Dims[dim-1]))
	})
}

func arrayNDims(a *types.Array) value {
	if len(a.Dims) == 0 {
		return null
	}
	return types.NewInt(int64(len(a.Dims)))
}

func arrayDims(a *types.Array) value {
	if len(a.Dims) == 0 {
		return null
	}
	return types.NewString(string(types.AppendDims(nil, a.Dims)))
}

func arrayToString(c *function.Call, args []value) (value, error) {
	if args[0].IsNull() || args[1].IsNull() {
		return null, nil
	}
	nullText := null
	if len(args) > 2 {
		nullText = args[2]
	}
	return joinText(args[0].Array().Elems, args[1].Str(), nullText, func(_ int, v value) string {
		return c.ArgTypes[0].Elem.Text(c.Env.Style(), v)
	})
}

// splitString is string_to_array. A NULL separator splits into characters, and an empty one does not split. Parts that
// equal the optional third argument become NULL.
func splitString(c *function.Call, args []value) (value, error) {
	if args[0].IsNull() {
		return null, nil
	}
	s := args[0].Str()
	separator := ""
	if s == "" {
		return types.ArrayOf(nil), nil
	}
	if !args[1].IsNull() {
		separator = args[1].Str()
		if separator == "" {
			separator = neverInText
		}
	}
	if c.Nondeterministic() != nil && !args[1].IsNull() {
		parts, err := collatedSplit(c, s, args[1].Str())
		if err != nil {
			return null, err
		}
		s, separator = strings.Join(parts, neverInText), neverInText
	}
	if strings.Count(s, separator) >= types.MaxElems {
		return null, types.ErrArraySize()
	}
	var parts []value
	for part := range strings.SplitSeq(s, separator) {
		parts = append(parts, types.NewString(part))
		if len(args) > 2 && !args[2].IsNull() && c.Nondeterministic().Compare(args[2].Str(), part) == 0 {
			parts[len(parts)-1] = null
		}
	}
	return types.ArrayOf(parts), nil
}
