package builtins

import (
	"slices"

	"github.com/txdb/txdb/internal/pgerr"
	"github.com/txdb/txdb/internal/sql/types"
)

func fillArray(_ *Call, args []value) (value, error) {
	if args[1].IsNull() {
		return null, pgerr.New(pgerr.NullValueNotAllowed, "dimension array or low bound array cannot be null")
	}
	var dims []types.Dim
	for _, size := range args[1].Array().Elems {
		if size.IsNull() {
			return null, pgerr.New(pgerr.NullValueNotAllowed, "dimension values cannot be null")
		}
		dims = append(dims, types.Dim{Len: int32(size.Int()), Lower: 1})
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

func reverseArray(a *types.Array) value {
	var elems []value
	for i := 1; len(elems) < len(a.Elems); i++ {
		elems = append(elems, a.Subarray(int(a.Dims[0].Len)-i).Elems...)
	}
	return types.Shaped(elems, a.Dims...)
}

// enumRange returns the labels between two bounds, which may be NULL or absent.
func enumRange(c *Call, bounds []value) (value, error) {
	var labels []value
	for _, l := range c.ArgTypes[0].Labels {
		if len(bounds) < 2 || (bounds[0].IsNull() || l.Order >= bounds[0].Float()) && (bounds[1].IsNull() || l.Order <= bounds[1].Float()) {
			labels = append(labels, types.NewFloat(l.Order))
		}
	}
	return types.ArrayOf(labels), nil
}

func init() {
	def("array_fill(anyelement, int4[]) anyarray nullable", fillArray)
	def("trim_array(anyarray, int4) anyarray", try2(trimArray))
	def("array_reverse(anyarray) anyarray", pure1(reverseArray))
	def("enum_range(anyenum) anyarray stable nullable; enum_range(anyenum, anyenum) anyarray stable nullable", enumRange)
	for name, last := range map[string]int{"enum_first": 0, "enum_last": 1} {
		def(name+"(anyenum) anyenum stable nullable", func(c *Call, _ []value) (value, error) {
			labels := c.Result.Labels
			if len(labels) == 0 {
				return null, pgerr.New(pgerr.ObjectNotInPrerequisiteState, "enum %s contains no values", c.Result)
			}
			return types.NewFloat(labels[last*(len(labels)-1)].Order), nil
		})
	}
}
