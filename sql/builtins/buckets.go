package builtins

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/sql/types/numeric"
)

func registerBuckets(r *function.Registry) {
	r.Scalar("width_bucket(numeric, numeric, numeric, int4) int4", widthBucket(numericBucket))
	r.Scalar("width_bucket(float8, float8, float8, int4) int4", widthBucket(floatBucket))
	r.Scalar("width_bucket(anycompatible, anycompatiblearray) int4 orders", with2(thresholdBucket))
}

// widthBucket makes width_bucket for buckets of equal width. inside returns the bucket, counting from 0, of a value
// that lies between the bounds.
func widthBucket(inside func(x, low, high value, count int64) (int64, error)) evalFunc {
	return func(c *function.Call, args []value) (value, error) {
		t := c.ArgTypes[0]
		x := args[0]
		low := args[1]
		high := args[2]
		count := args[3].Int()
		invalid := func(message string) (value, error) {
			return null, pgerr.New(pgerr.InvalidArgumentForWidthBucketFunction, "%s", message)
		}
		isNaN := func(v value) bool {
			return t == types.Float8 && math.IsNaN(v.Float()) || t == types.Numeric && v.Numeric().Form == numeric.NaN
		}
		isInfinite := func(v value) bool {
			return t == types.Float8 && isInf(v.Float()) || t == types.Numeric && v.Numeric().IsInf()
		}
		switch direction := t.Compare(high, low); {
		case count <= 0:
			return invalid("count must be greater than zero")
		case slices.ContainsFunc(args[:3], isNaN):
			return invalid("operand, lower bound, and upper bound cannot be NaN")
		case isInfinite(low) || isInfinite(high):
			return invalid("lower and upper bounds must be finite")
		case direction == 0:
			return invalid("lower bound cannot equal upper bound")
		case t.Compare(x, low) == -direction:
			return types.NewInt(0), nil
		case t.Compare(x, high) != -direction:
			return fitInt(c.Result, count+1)
		}
		bucket, err := inside(x, low, high, count)
		return types.NewInt(min(bucket+1, count)), err
	}
}

func numericBucket(x, low, high value, count int64) (int64, error) {
	offset, offsetErr := x.Numeric().Sub(low.Numeric())
	width, widthErr := high.Numeric().Sub(low.Numeric())
	scaled, scaleErr := offset.Mul(numeric.FromInt(count))
	bucket, err := scaled.DivTrunc(width)
	return bucket.Small, cmp.Or(offsetErr, widthErr, scaleErr, err)
}

// floatBucket halves its operands if the distance between the bounds would overflow.
func floatBucket(x, low, high value, count int64) (int64, error) {
	scale := 1.0
	if isInf(high.Float() - low.Float()) {
		scale = 0.5
	}
	return int64(float64(count) * ((x.Float()*scale - low.Float()*scale) / (high.Float()*scale - low.Float()*scale))), nil
}

// thresholdBucket is width_bucket for a sorted array of lower bounds.
func thresholdBucket(c *function.Call, x value, thresholds *types.Array) (int64, error) {
	switch t := c.ArgTypes[0]; {
	case len(thresholds.Dims) > 1:
		return 0, pgerr.New(pgerr.ArraySubscriptError, "thresholds must be one-dimensional array")
	case slices.ContainsFunc(thresholds.Elems, value.IsNull):
		return 0, pgerr.New(pgerr.NullValueNotAllowed, "thresholds array must not contain NULLs")
	case !t.Ordered():
		return 0, function.Lt.ErrUndefinedFor(t)
	default:
		return int64(sort.Search(len(thresholds.Elems), func(i int) bool { return t.Compare(x, thresholds.Elems[i]) < 0 })), nil
	}
}
