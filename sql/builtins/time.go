package builtins

import (
	"time"

	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/sql/types/datetime"
)

func registerTime(r *function.Registry) {
	convert := with1(convertTime)
	r.Cast("date", "timestamp", function.Implicit, function.Immutable, convert)
	r.Cast("date timestamp", "timestamptz", function.Implicit, function.Stable, convert)
	r.ClampCast(types.Date, types.Timestamp, with1(clampTime))
	r.ClampCast(types.Date, types.Timestamptz, with1(clampTime))
	r.ClampCast(types.Timestamp, types.Timestamptz, with1(clampTime))
	r.Cast("timestamp", "date time", function.Assignment, function.Immutable, convert)
	r.Cast("timestamptz", "date time timestamp", function.Assignment, function.Stable, convert)
	r.Cast("time", "interval", function.Implicit, function.Immutable, pure1(func(t int64) interval { return interval{Micros: t} }))
	r.Cast("interval", "time", function.Assignment, function.Immutable, try1(intervalToTime))
	r.Scalar("-(interval, interval) interval", try2(interval.Sub))
	r.Scalar("+(interval, interval) interval", try2(interval.Add))
	declareIntervalArithmetic(r, "timestamp", "timestamp", with2(addInterval))
	declareIntervalArithmetic(r, "timestamptz", "timestamptz stable", with2(addInterval))
	declareIntervalArithmetic(r, "date", "timestamp", try2(addToDate))
	declareIntervalArithmetic(r, "time", "time", try2(addToTime))
	declareIntervalArithmetic(r, "timetz", "timetz", try2(addToZonedTime))
	atClock := try2(dateAtClock)
	r.Scalar("+(date, time) timestamp; timestamp(date, time) timestamp", atClock)
	r.Scalar("+(time, date) timestamp", commuted(atClock))
	r.Scalar("+(date, int4) date", try2(addDays))
	r.Scalar("+(int4, date) date", commuted(try2(addDays)))
	r.Scalar("-(date, int4) date", try2(func(date, days int64) (int64, error) { return addDays(date, -days) }))
	r.Scalar("-(date, date) int4", try2(subtractDates))
	r.Scalar(each("-($, $) interval", "timestamp", "timestamptz"), try2(datetime.Between))
	r.Scalar("-(time, time) interval", pure2(func(a, b int64) interval { return interval{Micros: a - b} }))
	r.Scalar("-(interval) interval", try1(interval.Neg))
	r.Scalar("*(interval, float8) interval", try2(interval.Mul))
	r.Scalar("*(float8, interval) interval", commuted(try2(interval.Mul)))
	r.Scalar("/(interval, float8) interval", try2(interval.Div))
	r.Aggregate("sum(interval) interval", foldWith(try2(interval.Add)))
	r.Aggregate("avg(interval) interval", meanWith(try2(interval.Add), try2(interval.Div)))

	r.Scalar("now|transaction_timestamp() timestamptz stable", readClock(function.Env.TransactionTime))
	r.Scalar("statement_timestamp() timestamptz stable", readClock(function.Env.StatementTime))
	r.Scalar("clock_timestamp() timestamptz volatile", readClock(function.WallTime))
	r.Scalar(each("isfinite($) bool", "date", "timestamp", "timestamptz"), pure1(func(t int64) bool { return !datetime.IsInfinite(t) }))
	r.Scalar("isfinite(interval) bool", pure1(func(iv interval) bool { return iv.Infinite() == 0 }))
}

// convertTime casts among date, time and the timestamps, by way of local time.
func convertTime(c *function.Call, t int64) (value, error) {
	from := c.ArgTypes[0]
	to := c.Result
	switch {
	case datetime.IsInfinite(t) && to == types.Time:
		return null, nil
	case datetime.IsInfinite(t):
		return types.NewInt(t), nil
	case from != types.Date:
		t = datetime.ToLocal(t, zoneOf(c, from))
	default:
		var ok bool
		t, ok = datetime.Join(t, 0)
		if !ok {
			return null, pgerr.New(pgerr.DatetimeFieldOverflow, "date out of range for timestamp")
		}
	}
	switch date, clock := datetime.Split(t); to {
	case types.Date:
		return types.NewInt(date), nil
	case types.Time:
		return types.NewInt(clock), nil
	}
	t, err := datetime.FromLocal(t, zoneOf(c, to))
	return types.NewInt(t), err
}

// clampTime is convertTime, but gives a value just outside the range of timestamps for any that is outside it.
func clampTime(c *function.Call, t int64) (value, error) {
	converted, err := convertTime(c, t)
	if pgerr.Is(err, pgerr.DatetimeFieldOverflow) {
		return types.NewInt(datetime.JustOutOfRange(t > 0)), nil
	}
	return converted, err
}

// zoneOf returns the zone whose calendar values of t follow: the session's for timestamptz, and otherwise UTC.
func zoneOf(c *function.Call, t *types.Type) *time.Location {
	if t == types.Timestamptz {
		return c.Env.Style().Zone
	}
	return time.UTC
}

func intervalToTime(iv interval) (int64, error) { return addToTime(0, iv) }

// declareIntervalArithmetic declares the sum, in either order, and the difference of a type and an interval.
// result is the end of the signatures.
func declareIntervalArithmetic(r *function.Registry, typeName, result string, add evalFunc) {
	r.Scalar("+("+typeName+", interval) "+result, add)
	r.Scalar("-("+typeName+", interval) "+result, withNegatedInterval(add))
	r.Scalar("+(interval, "+typeName+") "+result, commuted(add))
}

// withNegatedInterval turns the addition of an interval into its subtraction.
func withNegatedInterval(add evalFunc) evalFunc {
	return func(c *function.Call, args []value) (value, error) {
		negated, err := args[1].Interval().Neg()
		if err != nil {
			return null, err
		}
		return add(c, append([]value{args[0], types.NewInterval(negated)}, args[2:]...))
	}
}

func addInterval(c *function.Call, t int64, iv interval) (int64, error) {
	return iv.AddTo(t, zoneOf(c, c.Result))
}

func addToDate(date int64, iv interval) (int64, error) {
	start, err := convertTime(&function.Call{ArgTypes: []*types.Type{types.Date}, Result: types.Timestamp}, date)
	if err != nil {
		return 0, err
	}
	return iv.AddTo(start.Int(), time.UTC)
}

func dateAtClock(date, clock int64) (int64, error) {
	return addToDate(date, interval{Micros: clock})
}

func addDays(date, days int64) (int64, error) {
	if datetime.IsInfinite(date) {
		return date, nil
	}
	if !datetime.ValidDate(date + days) {
		return 0, datetime.ErrRange("date")
	}
	return date + days, nil
}

func subtractDates(a, b int64) (int64, error) {
	if datetime.IsInfinite(a) || datetime.IsInfinite(b) {
		return 0, pgerr.New(pgerr.DatetimeFieldOverflow, "cannot subtract infinite dates")
	}
	return a - b, nil
}

func readClock(clock func(function.Env) time.Time) evalFunc {
	return func(c *function.Call, _ []value) (value, error) { return types.NewTimestamp(clock(c.Env)), nil }
}
