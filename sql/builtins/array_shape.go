package builtins

import (
	"math/rand/v2"
	"slices"

	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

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

// rearranged returns an array of some items of a's first dimension, which arrange picks by editing their numbers.
func rearranged(a *types.Array, arrange func(items []int) []int) value {
	if len(a.Dims) == 0 {
		return types.NewArray(a)
	}
	items := make([]int, a.Dims[0].Len)
	for i := range items {
		items[i] = i
	}
	items = arrange(items)
	elems, dims := make([]value, 0, len(a.Elems)), slices.Clone(a.Dims)
	for _, i := range items {
		elems = append(elems, a.Subarray(i).Elems...)
	}
	dims[0].Len = int32(len(items))
	return types.Shaped(elems, dims...)
}

func reversed(items []int) []int {
	slices.Reverse(items)
	return items
}

func shuffled(items []int) []int { return rand.Perm(len(items)) }

func sampleArray(a *types.Array, n int64) (value, error) {
	if _, err := trimArray(a, n); err != nil {
		return null, errParameter("sample size must be between 0 and the array's length")
	}
	sample := rearranged(a, func(items []int) []int { return shuffled(items)[:n] })
	if n > 0 {
		sample.Array().Dims[0].Lower = 1
	}
	return sample, nil
}

func sortArray(c *function.Call, args []value) (value, error) {
	a, t := args[0].Array(), c.ArgTypes[0].Elem
	descending := len(args) > 1 && args[1].Bool()
	nullsFirst := len(args) > 2 && args[2].Bool() || len(args) <= 2 && descending
	if !t.Ordered() && len(a.Elems) > 1 {
		return null, function.Lt.ErrUndefinedFor(t)
	}
	return rearranged(a, func(items []int) []int {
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

// enumRange returns the labels between two bounds, which may be NULL or absent.
func enumRange(c *function.Call, bounds []value) (value, error) {
	var labels []value
	for _, l := range c.ArgTypes[0].Labels {
		if len(bounds) < 2 || (bounds[0].IsNull() || l.Order >= bounds[0].Float()) && (bounds[1].IsNull() || l.Order <= bounds[1].Float()) {
			labels = append(labels, types.NewFloat(l.Order))
		}
	}
	return types.ArrayOf(labels), nil
}

func registerArrayShapes(r *function.Registry) {
	r.Scalar("array_fill(anyelement, int4[]) anyarray nullable; array_fill(anyelement, int4[], int4[]) anyarray nullable", fillArray)
	r.Scalar("trim_array(anyarray, int4) anyarray", try2(trimArray))
	r.Scalar("array_reverse(anyarray) anyarray", pure1(func(a *types.Array) value { return rearranged(a, reversed) }))
	r.Scalar("array_shuffle(anyarray) anyarray volatile", pure1(func(a *types.Array) value { return rearranged(a, shuffled) }))
	r.Scalar("array_sample(anyarray, int4) anyarray volatile", try2(sampleArray))
	r.Scalar(each("array_sort(array anyarray$) anyarray", "", ", descending bool", ", descending bool, nulls_first bool"), sortArray)
	r.Scalar("enum_range(anyenum) anyarray stable nullable; enum_range(anyenum, anyenum) anyarray stable nullable", enumRange)
	for name, last := range map[string]int{"enum_first": 0, "enum_last": 1} {
		r.Scalar(name+"(anyenum) anyenum stable nullable", func(c *function.Call, _ []value) (value, error) {
			labels := c.Result.Labels
			if len(labels) == 0 {
				return null, pgerr.New(pgerr.ObjectNotInPrerequisiteState, "enum %s contains no values", c.Result)
			}
			return types.NewFloat(labels[last*(len(labels)-1)].Order), nil
		})
	}
}
