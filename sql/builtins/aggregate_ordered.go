package builtins

import (
	"math"

	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// percentiles works on pairs of a fraction, or an array of them, and a value.
func percentiles(continuous bool) evalFunc {
	return func(c *function.Call, pairs []value) (value, error) {
		one := func(fraction value) (value, error) {
			return percentile(c.ArgTypes[1], pairs, fraction.Float(), continuous)
		}
		if c.ArgTypes[0].Elem != nil {
			return pairs[0].Array().Map(one)
		}
		return one(pairs[0])
	}
}

func percentile(t *types.Type, pairs []value, fraction float64, continuous bool) (value, error) {
	if fraction < 0 || fraction > 1 || math.IsNaN(fraction) {
		return null, pgerr.New(pgerr.NumericValueOutOfRange, "percentile value %g is not between 0 and 1", fraction)
	}
	n, at := float64(len(pairs)/2), func(row float64) value { return pairs[2*int(row)+1] }
	row, part := math.Modf(fraction * (n - 1))
	switch {
	case !continuous:
		return at(max(math.Ceil(fraction*n)-1, 0)), nil
	case part == 0:
		return at(row), nil
	case t == types.Float8:
		return types.NewFloat(at(row).Float() + part*(at(row+1).Float()-at(row).Float())), nil
	}
	iv, err := at(row + 1).Interval().Sub(at(row).Interval())
	if err == nil {
		iv, err = iv.Mul(part)
	}
	if err == nil {
		iv, err = iv.Add(at(row).Interval())
	}
	return types.NewInterval(iv), err
}

func mode(c *function.Call, sorted []value) (best value, err error) {
	start, longest := 0, 0
	for i, v := range sorted {
		if c.ArgTypes[0].Compare(v, sorted[start]) != 0 {
			start = i
		}
		if i-start >= longest {
			best = sorted[start]
			longest = i - start + 1
		}
	}
	return best, nil
}

func registerOrderedSetAggregates(r *function.Registry) {
	r.Declare(each("percentile_cont(float8, $) $; percentile_cont(float8[], $) $[]", "float8", "interval"),
		function.Func{OrderedSet: true, NewAggregate: collecting(percentiles(true))})
	r.Declare("percentile_disc(float8, anyelement) anyelement; percentile_disc(float8[], anyelement) anyarray",
		function.Func{OrderedSet: true, NewAggregate: collecting(percentiles(false))})
	r.Declare("mode(anyelement) anyelement", function.Func{OrderedSet: true, NewAggregate: collecting(mode)})
}
