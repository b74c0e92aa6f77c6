package builtins

import (
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/types"
)

// The functions of this file stand for pieces of syntax. The binder uses them directly, and no query can name them.

// SameRecord returns its argument. It stands for a call where FROM has another expression of a record.
var SameRecord = &function.Func{Args: []*types.Type{types.RecordType}, Result: types.RecordType, Eval: identity}

// Hypothetical returns rank or one of its relatives as an aggregate, or nil for
// another name. Its arguments are an imagined row and then a real one, in the given orders.
func Hypothetical(name string, orders []types.KeyOrder) *function.Func {
	result := map[string]*types.Type{
		"rank": types.Int8, "dense_rank": types.Int8, "percent_rank": types.Float8, "cume_dist": types.Float8,
	}[name]
	if result == nil {
		return nil
	}
	return &function.Func{Name: name, Result: result, OrderedSet: true, CalledOnNull: true,
		NewAggregate: func(c *function.Call) function.Aggregate {
			return &ranking{name: name, call: c, orders: orders}
		}}
}

type ranking struct {
	name   string
	call   *function.Call
	orders []types.KeyOrder
	// How many rows sort before the imagined one, how many different ones, and how many beside it.
	rows, before, groupsBefore, peers int64
	last                              string
}

func (r *ranking) key(row []value) string {
	var key []byte
	for i, order := range r.orders {
		key = r.call.ArgTypes[i].AppendKey(key, row[i], order)
	}
	return string(key)
}

func (r *ranking) Add(args []value) (int, error) {
	imagined, actual := r.key(args), r.key(args[len(r.orders):])
	r.rows++
	if actual == imagined {
		r.peers++
	} else if actual < imagined {
		r.before++
		if actual != r.last {
			r.groupsBefore = r.groupsBefore + 1
			r.last = actual
		}
	}
	return 0, nil
}

func (r *ranking) Result() (value, error) {
	switch r.name {
	case "rank":
		return types.NewInt(r.before + 1), nil
	case "dense_rank":
		return types.NewInt(r.groupsBefore + 1), nil
	case "percent_rank":
		return types.NewFloat(float64(r.before) / float64(max(r.rows, 1))), nil
	}
	return types.NewFloat(float64(r.before+r.peers+1) / float64(r.rows+1)), nil
}

// ClockPart drops an interval's months and days, which a RANGE frame over times of day ignores.
var ClockPart = &function.Func{
	Name: "clock_part", Args: []*types.Type{types.Interval}, Result: types.Interval,
	Eval: pure1(func(iv interval) interval { return interval{Micros: iv.Micros} }),
}
