package builtins

import (
	"time"

	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/sql/types/datetime"
)

// zone returns the zone whose calendar values of t follow.
func (c *Call) zone(t *types.Type) *time.Location {
	if t == types.Timestamptz {
		return c.Env.Style().Zone
	}
	return time.UTC
}

// convertTime casts among date, time and the timestamps, by way of local time.
func convertTime(c *Call, t int64) (value, error) {
	from, to := c.ArgTypes[0], c.Result
	switch {
	case datetime.IsInfinite(t) && to == types.Time:
		return null, nil
	case datetime.IsInfinite(t):
		return types.NewInt(t), nil
	case from != types.Date:
		t = datetime.ToLocal(t, c.zone(from))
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
	t, err := datetime.FromLocal(t, c.zone(to))
	return types.NewInt(t), err
}

func addInterval(c *Call, t int64, iv interval) (int64, error) { return iv.AddTo(t, c.zone(c.Result)) }

func addToDate(date int64, iv interval) (int64, error) {
	start, err := convertTime(&Call{ArgTypes: []*types.Type{types.Date}, Result: types.Timestamp}, date)
	if err != nil {
		return 0, err
	}
	return iv.AddTo(start.Int(), time.UTC)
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

// subtracting turns the addition of an interval into its subtraction.
func subtracting(add evalFunc) evalFunc {
	return func(c *Call, args []value) (value, error) {
		negated, err := args[1].Interval().Neg()
		if err != nil {
			return null, err
		}
		return add(c, append([]value{args[0], types.NewInterval(negated)}, args[2:]...))
	}
}

func init() {
	convert := with1(convertTime)
	defCast("date", "timestamp", Implicit, Immutable, convert)
	defCast("date timestamp", "timestamptz", Implicit, Stable, convert)
	defCast("timestamp", "date time", Assignment, Immutable, convert)
	defCast("timestamptz", "date time timestamp", Assignment, Stable, convert)
	defCast("time", "interval", Implicit, Immutable, pure1(func(t int64) interval { return interval{Micros: t} }))
	defCast("interval", "time", Assignment, Immutable, try1(func(iv interval) (int64, error) { return addToTime(0, iv) }))
	def("-(interval, interval) interval", try2(interval.Sub))
	def("+(interval, interval) interval", try2(interval.Add))
	for _, op := range []struct {
		left, result string
		add          evalFunc
	}{
		{"timestamp", "timestamp", with2(addInterval)}, {"timestamptz", "timestamptz stable", with2(addInterval)},
		{"date", "timestamp", try2(addToDate)}, {"time", "time", try2(addToTime)}, {"timetz", "timetz", try2(addToZonedTime)},
	} {
		def("+("+op.left+", interval) "+op.result, op.add)
		def("-("+op.left+", interval) "+op.result, subtracting(op.add))
		def("+(interval, "+op.left+") "+op.result, swapped(op.add))
	}
	atClock := try2(func(date, clock int64) (int64, error) { return addToDate(date, interval{Micros: clock}) })
	def("+(date, time) timestamp; timestamp(date, time) timestamp", atClock)
	def("+(time, date) timestamp", swapped(atClock))
	def("+(date, int4) date", try2(addDays))
	def("+(int4, date) date", swapped(try2(addDays)))
	def("-(date, int4) date", try2(func(date, days int64) (int64, error) { return addDays(date, -days) }))
	def("-(date, date) int4", try2(func(a, b int64) (int64, error) {
		if datetime.IsInfinite(a) || datetime.IsInfinite(b) {
			return 0, pgerr.New(pgerr.DatetimeFieldOverflow, "cannot subtract infinite dates")
		}
		return a - b, nil
	}))
	def(each("-($, $) interval", "timestamp", "timestamptz"), try2(datetime.Between))
	def("-(time, time) interval", pure2(func(a, b int64) interval { return interval{Micros: a - b} }))
	def("-(interval) interval", try1(interval.Neg))
	def("*(interval, float8) interval", try2(interval.Mul))
	def("*(float8, interval) interval", swapped(try2(interval.Mul)))
	def("/(interval, float8) interval", try2(interval.Div))
	defAggregate("sum(interval) interval", folding(try2(interval.Add)))
	defAggregate("avg(interval) interval", averaging(try2(interval.Add), try2(interval.Div)))

	for signature, clock := range map[string]func(Env) time.Time{
		"now|transaction_timestamp() timestamptz stable": Env.TransactionTime,
		"statement_timestamp() timestamptz stable":       Env.StatementTime,
		"clock_timestamp() timestamptz volatile":         func(Env) time.Time { return time.Now() },
	} {
		def(signature, func(c *Call, _ []value) (value, error) { return types.NewTimestamp(clock(c.Env)), nil })
	}
	def(each("isfinite($) bool", "date", "timestamp", "timestamptz"), pure1(func(t int64) bool { return !datetime.IsInfinite(t) }))
	def("isfinite(interval) bool", pure1(func(iv interval) bool { return iv.Infinite() == 0 }))
}
