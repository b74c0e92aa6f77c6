package builtins

import (
	"cmp"
	"slices"

	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/sql/types/datetime"
)

func registerTimeSpans(r *function.Registry) {
	r.Scalar(each("age($) interval stable", "timestamp", "timestamptz"), with1(ageToday))
	r.Scalar(each("age($, $) interval", "timestamp", "timestamptz"), with2(age))
	r.Scalar("justify_hours(interval) interval", justify(carryHours))
	r.Scalar("justify_days(interval) interval", justify(carryDays))
	r.Scalar("justify_interval(interval) interval", justify(carryHours|carryDays))
	r.Scalar(each("overlaps($, $, $, $) bool nullable", "time", "timetz", "timestamp", "timestamptz"), overlaps)
	for _, params := range []string{"$, interval, $, interval", "$, $, $, interval", "$, interval, $, $"} {
		r.Scalar(each("overlaps("+params+") bool nullable", "time", "timestamp"), overlapsWithLengths)
		r.Scalar(each("overlaps("+params+") bool stable nullable", "timestamptz"), overlapsWithLengths)
	}
}

// ageToday is age with one argument, which counts from the start of the present day.
func ageToday(c *function.Call, ts int64) (interval, error) {
	today, err := c.ArgTypes[0].Parse(c.Env.Style(), "today")
	if err != nil {
		return interval{}, err
	}
	return age(c, today.Int(), ts)
}

// age returns a - b in years, months, days and time.
func age(c *function.Call, a, b int64) (interval, error) {
	if datetime.IsInfinite(a) || datetime.IsInfinite(b) {
		return datetime.Between(a, b)
	}
	zone := zoneOf(c, c.ArgTypes[0])
	sign := int64(cmp.Compare(a, b))
	lateDate, lateClock := datetime.Split(datetime.ToLocal(max(a, b), zone))
	earlyDate, earlyClock := datetime.Split(datetime.ToLocal(min(a, b), zone))
	y1, m1, d1 := datetime.Civil(lateDate)
	y0, m0, d0 := datetime.Civil(earlyDate)
	borrowed, micros := datetime.Split(lateClock - earlyClock)
	months := int64((y1-y0)*12 + m1 - m0)
	days := int64(d1-d0) + borrowed
	if days < 0 {
		months--
		days += int64(datetime.DaysInMonth(y0, m0))
	}
	return datetime.MakeInterval(sign*months, sign*days, sign*micros)
}

// carries is a set of the steps that justify takes.
type carries int

const (
	carryHours carries = 1 << iota // 24 hours become a day
	carryDays                      // 30 days become a month
)

// justify makes justify_hours, justify_days or justify_interval.
func justify(steps carries) evalFunc {
	return try1(func(iv interval) (interval, error) {
		if iv.Infinite() != 0 {
			return iv, nil
		}
		months, days := int64(iv.Months), int64(iv.Days)
		micros := iv.Micros
		if steps == carryHours|carryDays { // all three fields must end with one sign
			days += 30 * months
			months = 0
		}
		if steps&carryHours != 0 {
			days, micros = carry(days, micros, datetime.Day)
		}
		if steps&carryDays != 0 {
			months, days = carry(months, days, 30)
		}
		return datetime.MakeInterval(months, days, micros)
	})
}

// carry moves whole multiples of per from small to large, and leaves the two with the same sign.
func carry(large, small, per int64) (int64, int64) {
	large += small / per
	small %= per
	if sign := int64(cmp.Compare(large, 0)); sign*small < 0 {
		return large - sign, small + sign*per
	}
	return large, small
}

// overlaps takes the ends of two half-open periods, in either order.
func overlaps(_ *function.Call, args []value) (value, error) {
	order := types.Int8.CompareNullsLast
	a := slices.SortedFunc(slices.Values(args[:2]), order)
	b := slices.SortedFunc(slices.Values(args[2:]), order)
	if order(a[0], b[0]) > 0 {
		a, b = b, a
	}
	switch {
	case b[0].IsNull() || a[1].IsNull():
		return null, nil
	case a[0].Int() != b[0].Int() && b[0].Int() < a[1].Int():
		return types.NewBool(true), nil
	case b[1].IsNull():
		return null, nil
	}
	return types.NewBool(a[0].Int() == b[0].Int()), nil
}

// overlapsWithLengths is overlaps where the end of a period may be given as an interval from its start.
func overlapsWithLengths(c *function.Call, args []value) (value, error) {
	ends := slices.Clone(args)
	for i := 1; i < len(args); i += 2 {
		if c.ArgTypes[i] != types.Interval {
			continue
		}
		end, err := periodEnd(c, args[i-1], args[i])
		if err != nil {
			return null, err
		}
		ends[i] = end
	}
	return overlaps(c, ends)
}

func periodEnd(c *function.Call, start, length value) (value, error) {
	if start.IsNull() || length.IsNull() {
		return null, nil
	}
	if c.ArgTypes[0] == types.Time {
		end, err := addToTime(start.Int(), length.Interval())
		return types.NewInt(end), err
	}
	end, err := length.Interval().AddTo(start.Int(), zoneOf(c, c.ArgTypes[0]))
	return types.NewInt(end), err
}
