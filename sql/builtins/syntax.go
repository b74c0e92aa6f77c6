package builtins

import (
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/types"
)

// The functions of this file stand for pieces of syntax. The binder uses them directly, and no query can name them.

// SameRecord returns its argument. The binder wraps a record expression in it where FROM needs a function call.
var SameRecord = &function.Func{Args: []*types.Type{types.RecordType}, Result: types.RecordType, Eval: identity}

// ClockPart drops an interval's months and days, which a RANGE frame over times of day ignores.
var ClockPart = &function.Func{
	Name: "clock_part", Args: []*types.Type{types.Interval}, Result: types.Interval,
	Eval: pure1(func(iv interval) interval { return interval{Micros: iv.Micros} }),
}
