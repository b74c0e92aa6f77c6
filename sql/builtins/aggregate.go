package builtins

import (
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/sql/types/numeric"
)

func registerAggregates(r *function.Registry) {
	r.Aggregate("count() int8; count(any) int8", func(*function.Call) function.Aggregate { return new(counter) })
	r.Aggregate(each("sum($) int8", "int2", "int4")+"; sum(int8) numeric", func(c *function.Call) function.Aggregate {
		return &intSum{result: c.Result}
	})
	r.Aggregate(each("avg($) numeric", intTypes...), func(c *function.Call) function.Aggregate {
		return &intSum{result: c.Result, average: true}
	})
	r.Aggregate("sum(numeric) numeric", func(*function.Call) function.Aggregate { return &numericSum{} })
	r.Aggregate("avg(numeric) numeric", func(*function.Call) function.Aggregate { return &numericSum{average: true} })
	r.Aggregate("sum(float8) float8", folding(try2(addFloats)))
	r.Aggregate("sum(float4) float4", folding(try2(func(a, b float64) (float64, error) { return narrowFloat(a + b) })))
	r.Aggregate(each("avg($) float8", "float4", "float8"), averaging(try2(addFloats), try2(divideFloats)))

	ordered := []string{
		"int2", "int4", "int8", "float4", "float8", "numeric", "oid", "xid8", "text", "bpchar", "bytea",
		"date", "time", "timetz", "inet", "timestamp", "timestamptz", "interval", "anyarray", "anyenum", "record",
	}
	r.Aggregate(each("min($) $", ordered...), func(c *function.Call) function.Aggregate { return &extreme{t: c.ArgTypes[0], sign: -1} })
	r.Aggregate(each("max($) $", ordered...), func(c *function.Call) function.Aggregate { return &extreme{t: c.ArgTypes[0], sign: 1} })
	and := folding(pure2(func(a, b int64) int64 { return a & b }))
	or := folding(pure2(func(a, b int64) int64 { return a | b }))
	r.Aggregate("bool_and|every(bool) bool;"+each("bit_and($) $", intTypes...), and)
	r.Aggregate("bool_or(bool) bool;"+each("bit_or($) $", intTypes...), or)
	r.Aggregate(each("bit_xor($) $", intTypes...), folding(pure2(func(a, b int64) int64 { return a ^ b })))
	r.Aggregate("any_value(anyelement) anyelement", folding(identity))

	r.Declare(`row_number|rank|dense_rank() int8; percent_rank|cume_dist() float8; ntile(int4) int4;
		lag|lead|first_value|last_value(anyelement) anyelement; lag|lead|nth_value(anyelement, int4) anyelement;
		lag|lead(anycompatible, int4, anycompatible) anycompatible`, function.Func{Window: true, CalledOnNull: true})
}

type counter int64

func (c *counter) Add([]value) (int, error) {
	*c++
	return 0, nil
}

func (c *counter) Result() (value, error) { return types.NewInt(int64(*c)), nil }

// intSum adds in 64 bits, and moves the sum to carried when it would overflow.
type intSum struct {
	sum, count int64
	carried    number
	result     *types.Type
	average    bool
}

func (s *intSum) Add(args []value) (_ int, err error) {
	n := args[0].Int()
	if (s.sum+n > s.sum) != (n > 0) {
		s.carried, err = s.carried.Add(numeric.FromInt(s.sum))
		s.sum = 0
	}
	s.sum += n
	s.count++
	return 0, err
}

func (s *intSum) Result() (value, error) {
	total, err := s.carried.Add(numeric.FromInt(s.sum))
	if err != nil || s.count == 0 {
		return null, err
	}
	if s.result == types.Int8 {
		return numericToInt(&function.Call{Result: s.result}, total)
	}
	return (&numericSum{sum: total, count: s.count, average: s.average}).Result()
}

type numericSum struct {
	sum     number
	count   int64
	average bool
}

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

// fold starts from the first value and combines the rest into it. With divide
// it gives the mean.
type fold struct {
	call            *function.Call
	combine, divide evalFunc
	operands        [2]value // the first is the state
	count           int64
}

func folding(combine evalFunc) func(*function.Call) function.Aggregate {
	return averaging(combine, nil)
}

func averaging(add, divideByFloat evalFunc) func(*function.Call) function.Aggregate {
	return func(c *function.Call) function.Aggregate { return &fold{call: c, combine: add, divide: divideByFloat} }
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

// extreme keeps the least or the greatest value.
type extreme struct {
	t    *types.Type
	sign int
	best value
}

func (e *extreme) Add(args []value) (int, error) {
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

func (e *extreme) Result() (value, error) { return e.best, nil }
