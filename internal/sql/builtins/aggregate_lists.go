package builtins

import (
	"math"
	"slices"

	"github.com/txdb/txdb/internal/pgerr"
	"github.com/txdb/txdb/internal/sql/types"
)

// collector keeps all its rows, end to end, for finish to work on.
type collector struct {
	call   *Call
	values []value
	finish evalFunc
}

func collecting(finish evalFunc) func(*Call) Aggregate {
	return func(c *Call) Aggregate { return &collector{call: c, finish: finish} }
}

func (c *collector) Add(args []value) (grew int, err error) {
	if len(c.values) >= types.MaxElems {
		return 0, types.ErrArraySize()
	}
	for _, v := range args {
		c.values, grew = append(c.values, v.Clone()), grew+types.ValueSize+v.Size()
	}
	return grew, nil
}

func (c *collector) Result() (value, error) {
	if c.values == nil {
		return null, nil
	}
	return c.finish(c.call, slices.Clip(c.values))
}

type stringAggregate struct{ text []byte }

func (s *stringAggregate) Add(args []value) (int, error) {
	before := len(s.text)
	switch {
	case args[0].IsNull():
		return 0, nil
	case s.text == nil:
		s.text = []byte{}
	case !args[1].IsNull():
		s.text = append(s.text, args[1].Str()...)
	}
	s.text = append(s.text, args[0].Str()...)
	return len(s.text) - before, types.CheckSize(int64(len(s.text)))
}

func (s *stringAggregate) Result() (value, error) {
	if s.text == nil {
		return null, nil
	}
	return types.NewString(string(s.text)), nil
}

// percentile works on pairs of the fraction and a value.
func percentile(continuous bool) evalFunc {
	return func(_ *Call, pairs []value) (value, error) {
		fraction, n := pairs[0].Float(), float64(len(pairs)/2)
		if fraction < 0 || fraction > 1 || math.IsNaN(fraction) {
			return null, pgerr.New(pgerr.NumericValueOutOfRange, "percentile value %g is not between 0 and 1", fraction)
		}
		at := func(row float64) value { return pairs[2*int(row)+1] }
		if !continuous {
			return at(max(math.Ceil(fraction*n)-1, 0)), nil
		}
		row, part := math.Modf(fraction * (n - 1))
		if part == 0 {
			return at(row), nil
		}
		return types.NewFloat(at(row).Float() + part*(at(row+1).Float()-at(row).Float())), nil
	}
}

func mode(c *Call, sorted []value) (best value, err error) {
	start, longest := 0, 0
	for i, v := range sorted {
		if c.ArgTypes[0].Compare(v, sorted[start]) != 0 {
			start = i
		}
		if i-start >= longest {
			best, longest = sorted[start], i-start+1
		}
	}
	return best, nil
}

func init() {
	defAggregate(each("string_agg($, $) $ nullable", "text", "bytea"), func(*Call) Aggregate { return &stringAggregate{} })
	defAggregate("array_agg(anynonarray) anyarray nullable", collecting(func(_ *Call, values []value) (value, error) { return types.ArrayOf(values), nil }))
	defAggregate("array_agg(anyarray) anyarray nullable", collecting(func(_ *Call, values []value) (value, error) { return types.NestArrays(values) }))
	declare("percentile_cont(float8, float8) float8", Func{OrderedSet: true, NewAggregate: collecting(percentile(true))})
	declare("percentile_disc(float8, anyelement) anyelement", Func{OrderedSet: true, NewAggregate: collecting(percentile(false))})
	declare("mode(anyelement) anyelement", Func{OrderedSet: true, NewAggregate: collecting(mode)})
}
