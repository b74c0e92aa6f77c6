package builtins

import (
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

func registerEnums(r *function.Registry) {
	r.Scalar("enum_range(anyenum) anyarray stable nullable; enum_range(anyenum, anyenum) anyarray stable nullable", enumRange)
	r.Scalar("enum_first(anyenum) anyenum stable nullable", enumFirst)
	r.Scalar("enum_last(anyenum) anyenum stable nullable", enumLast)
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

func enumFirst(c *function.Call, _ []value) (value, error) { return enumLabelAt(c.Result, 0) }

func enumLabelAt(enum *types.Type, i int) (value, error) {
	if len(enum.Labels) == 0 {
		return null, pgerr.New(pgerr.ObjectNotInPrerequisiteState, "enum %s contains no values", enum)
	}
	return types.NewFloat(enum.Labels[i].Order), nil
}

func enumLast(c *function.Call, _ []value) (value, error) {
	return enumLabelAt(c.Result, len(c.Result.Labels)-1)
}
