package builtins

import (
	"math"

	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

func registerOrderedSetAggregates(r *function.Registry) {
	r.Declare(each("percentile_cont(float8, $) $; percentile_cont(float8[], $) $[]", "float8", "interval"),
		function.Func{OrderedSet: true, NewAggregate: collectThen(percentileCont)})
	r.Declare("percentile_disc(float8, anyelement) anyelement; percentile_disc(float8[], anyelement) anyarray",
		function.Func{OrderedSet: true, NewAggregate: collectThen(percentileDisc)})
	r.Declare("mode(anyelement) anyelement equates", function.Func{OrderedSet: true, NewAggregate: collectThen(mode)})
}

func percentileCont(c *function.Call, pairs []value) (value, error) {
	return percentiles(c, pairs, true)
}

// percentiles calls percentile for the fraction, or for each one of an array of fractions.
func percentiles(c *function.Call, pairs []value, continuous bool) (value, error) {
	one := func(fraction value) (value, error) {
		return percentile(c.ArgTypes[1], pairs, fraction.Float(), continuous)
	}
	if c.ArgTypes[0].Elem != nil {
		return pairs[0].Array().Map(one)
	}
	return one(pairs[0])
}

// percentile takes rows that are sorted by value, each as two items of pairs: the fraction and the value.
// If continuous is set, it interpolates between the two nearest values.
func percentile(t *types.Type, pairs []value, fraction float64, continuous bool) (value, error) {
	if fraction < 0 || fraction > 1 || math.IsNaN(fraction) {
		return null, pgerr.New(pgerr.NumericValueOutOfRange, "percentile value %g is not between 0 and 1", fraction)
	}
	rows := float64(len(pairs) / 2)
	valueAt := func(row float64) value { return pairs[2*int(row)+1] }
	if !continuous {
		return valueAt(max(math.Ceil(fraction*rows)-1, 0)), nil
	}
	row, part := math.Modf(fraction * (rows - 1))
	if part == 0 {
		return valueAt(row), nil
	}
	low := valueAt(row)
	high := valueAt(row + 1)
	if t == types.Float8 {
		return types.NewFloat(low.Float() + part*(high.Float()-low.Float())), nil
	}
	iv, err := interpolateIntervals(low.Interval(), high.Interval(), part)
	return types.NewInterval(iv), err
}

func interpolateIntervals(low, high interval, part float64) (interval, error) {
	gap, err := high.Sub(low)
	if err != nil {
		return interval{}, err
	}
	step, err := gap.Mul(part)
	if err != nil {
		return interval{}, err
	}
	return step.Add(low)
}

func percentileDisc(c *function.Call, pairs []value) (value, error) {
	return percentiles(c, pairs, false)
}

// mode returns the most frequent of the sorted values, and the first of them if there is a tie.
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
