package builtins

import (
	"slices"

	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/sql/types/json"
)

// The functions of this file stand for pieces of syntax. The binder uses them directly, and no query can name them.

// SameRecord returns its argument. The binder wraps a record expression in it where FROM needs a function call.
var SameRecord = &function.Func{Args: []*types.Type{types.RecordType}, Result: types.RecordType, Eval: identity}

// ClockPart drops an interval's months and days, which a RANGE frame over times of day ignores.
var ClockPart = &function.Func{
	Name: "clock_part", Args: []*types.Type{types.Interval}, Result: types.Interval,
	Eval: pure1(func(iv interval) interval { return interval{Micros: iv.Micros} }),
}

// IsJSON returns the predicate IS JSON. kinds lists the kinds of document that it accepts, and nil accepts all. With
// uniqueKeys, no object may have a key twice.
func IsJSON(kinds []json.Kind, uniqueKeys bool) *function.Func {
	return &function.Func{Name: "is_json", Result: types.Bool, Eval: with1(func(c *function.Call, v value) (bool, error) {
		text := v.Str()
		if c.ArgTypes[0] == types.JSONB {
			text = c.Text(0, v)
		}
		n, err := json.Parse(text)
		if pgerr.Is(err, pgerr.StatementTooComplex) {
			return false, err
		}
		return err == nil && (kinds == nil || slices.Contains(kinds, n.Kind())) && (!uniqueKeys || !n.RepeatsKey()), nil
	})}
}
