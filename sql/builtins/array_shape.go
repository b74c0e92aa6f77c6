package builtins

import (
	"math/rand/v2"
	"slices"

	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

func registerArrayShapes(r *function.Registry) {
	r.Scalar("array_fill(anyelement, int4[]) anyarray nullable; array_fill(anyelement, int4[], int4[]) anyarray nullable", fillArray)
	r.Scalar("trim_array(anyarray, int4) anyarray", try2(trimArray))
	r.Scalar("array_reverse(anyarray) anyarray", pure1(func(a *types.Array) value { return rearrangeItems(a, reverseItems) }))
	r.Scalar("array_shuffle(anyarray) anyarray volatile", with1(shuffleArray))
	r.Scalar("array_sample(anyarray, int4) anyarray volatile", with2(sampleArray))
	r.Scalar(each("array_sort(array anyarray$) anyarray orders", "", ", descending bool", ", descending bool, nulls_first bool"), sortArray)
}

// fillArray is array_fill. Its arguments are the element, the lengths and, optionally, the lower bounds.
func fillArray(_ *function.Call, args []value) (value, error) {
	for _, list := range args[1:] {
		switch {
		case list.IsNull():
			return null, pgerr.New(pgerr.NullValueNotAllowed, "dimension array or low bound array cannot be null")
		case len(list.Array().Dims) > 1 || len(list.Array().Elems) != len(args[1].Array().Elems):
			return null, pgerr.New(pgerr.ArraySubscriptError, "wrong number of array subscripts")
		case slices.ContainsFunc(list.Array().Elems, value.IsNull):
			return null, pgerr.New(pgerr.NullValueNotAllowed, "dimension values cannot be null")
		}
	}
	var dims []types.Dim
	for i, size := range args[1].Array().Elems {
		dims = append(dims, types.Dim{Len: int32(size.Int()), Lower: 1})
		if len(args) > 2 {
			dims[i].Lower = int32(args[2].Array().Elems[i].Int())
		}
	}
	n, err := types.CheckDims(dims)
	return types.Shaped(slices.Repeat(args[:1], n), dims...), err
}

func trimArray(a *types.Array, n int64) (value, error) {
	var size int64
	if len(a.Dims) > 0 {
		size = int64(a.Dims[0].Len)
	}
	if n < 0 || n > size {
		return null, pgerr.New(pgerr.ArraySubscriptError, "number of elements to trim must be between 0 and %d", size)
	}
	return a.Slice([]value{null}, []value{types.NewInt(int64(lowerBound(a)) + size - n - 1)}), nil
}

// rearrangeItems reorders or selects the items of an array's first dimension. arrange is given their indexes, from 0,
// and returns the indexes of the result.
func rearrangeItems(a *types.Array, arrange func(items []int) []int) value {
	if len(a.Dims) == 0 {
		return types.NewArray(a)
	}
	items := make([]int, a.Dims[0].Len)
	for i := range items {
		items[i] = i
	}
	items = arrange(items)
	elems := make([]value, 0, len(a.Elems))
	dims := slices.Clone(a.Dims)
	for _, i := range items {
		elems = append(elems, a.Subarray(i).Elems...)
	}
	dims[0].Len = int32(len(items))
	return types.Shaped(elems, dims...)
}

func reverseItems(items []int) []int {
	slices.Reverse(items)
	return items
}

func shuffleArray(c *function.Call, a *types.Array) (value, error) {
	return rearrangeItems(a, func(items []int) []int { return rand.New(c.Random()).Perm(len(items)) }), nil
}

func sampleArray(c *function.Call, a *types.Array, n int64) (value, error) {
	if _, err := trimArray(a, n); err != nil {
		return null, errInvalidParameter("sample size must be between 0 and the array's length")
	}
	sample := rearrangeItems(a, func(items []int) []int { return rand.New(c.Random()).Perm(len(items))[:n] })
	if n > 0 {
		sample.Array().Dims[0].Lower = 1
	}
	return sample, nil
}

func sortArray(c *function.Call, args []value) (value, error) {
	a := args[0].Array()
	t := c.ArgTypes[0].Elem
	descending := len(args) > 1 && args[1].Bool()
	nullsFirst := len(args) > 2 && args[2].Bool() || len(args) <= 2 && descending
	if !t.Ordered() && len(a.Elems) > 1 {
		return null, function.Lt.ErrUndefinedFor(t)
	}
	return rearrangeItems(a, func(items []int) []int {
		slices.SortStableFunc(items, func(i, j int) int {
			x, y := a.Subarray(i).Elems, a.Subarray(j).Elems
			flipped := descending
			if len(a.Dims) == 1 && (x[0].IsNull() || y[0].IsNull()) {
				flipped = nullsFirst
			}
			if flipped {
				x, y = y, x
			}
			return slices.CompareFunc(x, y, t.CompareNullsLast)
		})
		return items
	}), nil
}
