package builtins

import (
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/sql/types/numeric"
)

func registerAggregates(r *function.Registry) {
	r.Aggregate("count() int8; count(any) int8", newRowCounter)
	r.Aggregate("sum(int2) int8; sum(int4) int8; sum(int8) numeric", newIntSum)
	r.Aggregate("sum(numeric) numeric", newNumericSum)
	r.Aggregate("sum(float8) float8", foldWith(try2(addFloats)))
	r.Aggregate("sum(float4) float4", foldWith(try2(func(a, b float64) (float64, error) { return narrowFloat(a + b) })))
	r.Aggregate(each("avg($) numeric", intTypes...), newIntAverage)
	r.Aggregate("avg(numeric) numeric", newNumericAverage)
	r.Aggregate(each("avg($) float8", "float4", "float8"), meanWith(try2(addFloats), try2(divideFloats)))
	r.Aggregate(each("min($) $ orders", minMaxTypes...), newMin)
	r.Aggregate(each("max($) $ orders", minMaxTypes...), newMax)
	r.Aggregate("bool_and|every(bool) bool;"+each("bit_and($) $", intTypes...), foldWith(pure2(bitAnd)))
	r.Aggregate("bool_or(bool) bool;"+each("bit_or($) $", intTypes...), foldWith(pure2(bitOr)))
	r.Aggregate(each("bit_xor($) $", intTypes...), foldWith(pure2(bitXor)))
	r.Aggregate("any_value(anyelement) anyelement", foldWith(identity))

	// The executor computes the window functions itself, so they have only signatures here.
	window := function.Func{Window: true, CalledOnNull: true}
	r.Declare("row_number|rank|dense_rank() int8; percent_rank|cume_dist() float8; ntile(int4) int4", window)
	r.Declare("lag|lead|first_value|last_value(anyelement) anyelement", window)
	r.Declare("lag|lead|nth_value(anyelement, int4) anyelement", window)
	r.Declare("lag|lead(anycompatible, int4, anycompatible) anycompatible", window)
}

// rowCounter is count.
type rowCounter int64

func newRowCounter(*function.Call) function.Aggregate { return new(rowCounter) }

func (c *rowCounter) Add([]value) (int, error) {
	*c++
	return 0, nil
}

func (c *rowCounter) Result() (value, error) { return types.NewInt(int64(*c)), nil }

// intSum is the sum or average of integers. It adds in 64 bits for speed, and the true total is sum + overflow.
type intSum struct {
	sum, count int64
	overflow   number // takes over sum whenever that would overflow
	result     *types.Type
	average    bool
}

func newIntSum(c *function.Call) function.Aggregate { return &intSum{result: c.Result} }

func newIntAverage(c *function.Call) function.Aggregate {
	return &intSum{result: c.Result, average: true}
}

func (s *intSum) Add(args []value) (_ int, err error) {
	n := args[0].Int()
	if (s.sum+n > s.sum) != (n > 0) {
		s.overflow, err = s.overflow.Add(numeric.FromInt(s.sum))
		s.sum = 0
	}
	s.sum += n
	s.count++
	return 0, err
}

func (s *intSum) Result() (value, error) {
	total, err := s.overflow.Add(numeric.FromInt(s.sum))
	if err != nil || s.count == 0 {
		return null, err
	}
	if s.result == types.Int8 {
		return numericToInt(&function.Call{Result: s.result}, total)
	}
	return (&numericSum{sum: total, count: s.count, average: s.average}).Result()
}

// numericSum is the sum or average of numerics.
type numericSum struct {
	sum     number
	count   int64
	average bool
}

func newNumericSum(*function.Call) function.Aggregate { return &numericSum{} }

func newNumericAverage(*function.Call) function.Aggregate { return &numericSum{average: true} }

func (s *numericSum) Add(args []value) (_ int, err error) {
	s.sum, err = s.sum.Add(args[0].Numeric())
	s.count++
	return 0, err
}

func (s *numericSum) Result() (value, error) {
	if s.count == 0 {
		return null, nil
	}
	if !s.average {
		return types.NewNumeric(s.sum), nil
	}
	mean, err := s.sum.Div(numeric.FromInt(s.count))
	return types.NewNumeric(mean), err
}

// foldWith makes an aggregate of a binary function.
func foldWith(combine evalFunc) func(*function.Call) function.Aggregate {
	return meanWith(combine, nil)
}

// meanWith makes an average of an addition and a division by a float8.
func meanWith(add, divideByFloat evalFunc) func(*function.Call) function.Aggregate {
	return func(c *function.Call) function.Aggregate { return &fold{call: c, combine: add, divide: divideByFloat} }
}

// fold is an aggregate that starts from the first value and combines each later one into it. If divide is set, the
// result is divided by the number of values.
type fold struct {
	call            *function.Call
	combine, divide evalFunc
	operands        [2]value // the first is the state
	count           int64
}

func (f *fold) Add(args []value) (_ int, err error) {
	f.count++
	if f.count == 1 {
		f.operands[0] = args[0].Clone()
		return args[0].Size(), nil
	}
	f.operands[1] = args[0]
	f.operands[0], err = f.combine(f.call, f.operands[:])
	return 0, err
}

func (f *fold) Result() (value, error) {
	if f.divide == nil || f.count == 0 {
		return f.operands[0], nil
	}
	return f.divide(f.call, []value{f.operands[0], types.NewFloat(float64(f.count))})
}

var minMaxTypes = []string{
	"int2", "int4", "int8", "float4", "float8", "numeric", "oid", "xid8", "pg_lsn", "text", "bpchar", "bytea", "tid",
	"date", "time", "timetz", "inet", "money", "timestamp", "timestamptz", "interval", "anyarray", "anyenum", "record",
}

// minMax keeps the least or the greatest value.
type minMax struct {
	t    *types.Type
	sign int // -1 for min, 1 for max
	best value
}

func newMin(c *function.Call) function.Aggregate { return &minMax{t: c.ArgTypes[0], sign: -1} }

func newMax(c *function.Call) function.Aggregate { return &minMax{t: c.ArgTypes[0], sign: 1} }

func (e *minMax) Add(args []value) (int, error) {
	if !e.best.IsNull() {
		// Of equal numbers, such as 1.0 and 1.00, PostgreSQL keeps the later.
		order := e.t.Compare(args[0], e.best) * e.sign
		if order < 0 || order == 0 && e.t.Category != types.CategoryNumeric {
			return 0, nil
		}
	}
	grew := args[0].Size() - e.best.Size()
	e.best = args[0].Clone()
	return grew, nil
}

func (e *minMax) Result() (value, error) { return e.best, nil }
