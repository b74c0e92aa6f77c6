package builtins

import (
	"slices"

	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/sql/types/numeric"
)

func registerSeries(r *function.Registry) {
	const withOptionalStep = "generate_series($, $) $; generate_series($, $, $) $"
	r.Set(each(withOptionalStep, "int4", "int8"), generateIntSeries)
	r.Set(each(withOptionalStep, "numeric"), series(try2(number.Add), types.NewNumeric(number{})))
	r.Set(each("generate_series($, $, interval) $ stable", "timestamp", "timestamptz"), timestampSeries(with2(addInterval)))
	r.Set("generate_series(timestamptz, timestamptz, interval, text) timestamptz tzdata", generateSeriesInZone)
	r.Set("generate_subscripts(anyarray, int4) int4; generate_subscripts(anyarray, int4, bool) int4", generateSubscripts)
}

func generateIntSeries(_ *function.Call, args []value, emit emitFunc) error {
	if len(args) > 2 {
		return intSeries(args[0].Int(), args[1].Int(), args[2].Int(), emit)
	}
	return intSeries(args[0].Int(), args[1].Int(), 1, emit)
}

func intSeries(from, to, step int64, emit emitFunc) error {
	if step == 0 {
		return errInvalidParameter("step size cannot equal zero")
	}
	emitValue := emitEach(emit)
	for n := from; step > 0 && n <= to || step < 0 && n >= to; n += step {
		if err := emitValue(types.NewInt(n)); err != nil {
			return err
		}
		if overflows := (n+step > n) != (step > 0); overflows {
			break
		}
	}
	return nil
}

// series makes generate_series for numerics or timestamps. add takes one step, and zero is the zero of the step's
// type.
func series(add evalFunc, zero value) rowsFunc {
	return func(c *function.Call, args []value, emit emitFunc) (err error) {
		v := args[0]
		end := args[1]
		step := types.NewNumeric(number{Small: 1})
		direction := 1
		if len(args) > 2 {
			step = args[2]
			direction = c.ArgTypes[2].Compare(args[2], zero)
		}
		if direction == 0 {
			return errInvalidParameter("step size cannot equal zero")
		}
		if c.Result != types.Numeric && step.Interval().Infinite() != 0 {
			return errInvalidParameter("step size cannot be infinite")
		}
		if c.Result == types.Numeric && slices.ContainsFunc(args, func(v value) bool { return v.Numeric().Form != numeric.Finite }) {
			return errInvalidParameter("start, stop and step values cannot be NaN or infinity")
		}
		for c.Result.Compare(v, end) != direction {
			if err := emit([]value{v}); err != nil {
				return err
			}
			v, err = add(c, []value{v, step})
			if err != nil {
				return err
			}
		}
		return nil
	}
}

func timestampSeries(add evalFunc) rowsFunc { return series(add, types.NewInterval(interval{})) }

func generateSeriesInZone(c *function.Call, args []value, emit emitFunc) error {
	zone, err := zoneArg(c, args, 3)
	if err != nil {
		return err
	}
	add := try2(func(ts int64, step interval) (int64, error) { return step.AddTo(ts, zone) })
	return timestampSeries(add)(c, args, emit)
}

func generateSubscripts(_ *function.Call, args []value, emit emitFunc) error {
	dims := args[0].Array().Dims
	i := int(args[1].Int()) - 1
	if i < 0 || i >= len(dims) {
		return nil
	}
	if len(args) > 2 && args[2].Bool() {
		return intSeries(dims[i].Upper(), int64(dims[i].Lower), -1, emit)
	}
	return intSeries(int64(dims[i].Lower), dims[i].Upper(), 1, emit)
}
