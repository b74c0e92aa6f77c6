package builtins

import (
	"slices"

	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

func registerListAggregates(r *function.Registry) {
	r.Aggregate(each("string_agg($, $) $ nullable", "text", "bytea"), newStringAggregate)
	r.Aggregate("array_agg(anynonarray) anyarray nullable", collectThen(arrayOfValues))
	r.Aggregate("array_agg(anyarray) anyarray nullable", collectThen(arrayOfArrays))
}

// stringAggregate is string_agg.
type stringAggregate struct {
	text []byte // nil until the first value that is not NULL
}

func newStringAggregate(*function.Call) function.Aggregate { return &stringAggregate{} }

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

// collectThen makes a collector.
func collectThen(finish evalFunc) func(*function.Call) function.Aggregate {
	return func(c *function.Call) function.Aggregate { return &collector{call: c, finish: finish} }
}

// collector is an aggregate that keeps the arguments of all its rows in one list, and passes that list to finish.
type collector struct {
	call   *function.Call
	values []value
	finish evalFunc
}

func (c *collector) Add(args []value) (grew int, err error) {
	if len(c.values) >= types.MaxElems {
		return 0, types.ErrArraySize()
	}
	for _, v := range args {
		c.values = append(c.values, v.Clone())
		grew = grew + types.ValueSize + v.Size()
	}
	return grew, nil
}

func (c *collector) Result() (value, error) {
	if c.values == nil {
		return null, nil
	}
	return c.finish(c.call, slices.Clip(c.values))
}

func arrayOfValues(_ *function.Call, values []value) (value, error) {
	return types.ArrayOf(values), nil
}

// arrayOfArrays stacks arrays along a new first dimension.
func arrayOfArrays(_ *function.Call, arrays []value) (value, error) {
	if slices.ContainsFunc(arrays, value.IsNull) {
		return null, pgerr.New(pgerr.NullValueNotAllowed, "cannot accumulate null arrays")
	}
	if len(arrays[0].Array().Elems) == 0 {
		return null, pgerr.New(pgerr.ArraySubscriptError, "cannot accumulate empty arrays")
	}
	return types.NestArrays(arrays)
}
