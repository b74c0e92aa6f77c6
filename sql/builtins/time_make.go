package builtins

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/sql/types/datetime"
)

func age(c *function.Call, a, b int64) (interval, error) {
	if datetime.IsInfinite(a) || datetime.IsInfinite(b) {
		return datetime.Between(a, b)
	}
	zone, sign := zoneOf(c, c.ArgTypes[0]), int64(cmp.Compare(a, b))
	lateDate, lateClock := datetime.Split(datetime.ToLocal(max(a, b), zone))
	earlyDate, earlyClock := datetime.Split(datetime.ToLocal(min(a, b), zone))
	y1, m1, d1 := datetime.Civil(lateDate)
	y0, m0, d0 := datetime.Civil(earlyDate)
	borrowed, micros := datetime.Split(lateClock - earlyClock)
	months, days := int64((y1-y0)*12+m1-m0), int64(d1-d0)+borrowed
	if days < 0 {
		months = months - 1
		days = days + int64(datetime.DaysInMonth(y0, m0))
	}
	return datetime.MakeInterval(sign*months, sign*days, sign*micros)
}

func makeDate(year, month, day int64) (int64, error) {
	y := int(year - year>>63)
	if year == 0 || month < 1 || month > 12 || day < 1 || day > int64(datetime.DaysInMonth(y, int(month))) {
		return 0, pgerr.New(pgerr.DatetimeFieldOverflow, "date field value out of range: %d-%02d-%02d", year, month, day)
	}
	return addDays(datetime.DateOf(y, int(month), int(day)), 0)
}

func makeTime(hour, minute int64, seconds float64) (int64, error) {
	clock := hour*datetime.Hour + minute*datetime.Minute + int64(math.RoundToEven(seconds*1e6))
	if hour < 0 || hour > 24 || minute < 0 || minute > 59 || math.IsNaN(seconds) || seconds < 0 || seconds > 60 || clock > datetime.Day {
		return 0, pgerr.New(pgerr.DatetimeFieldOverflow, "time field value out of range: %d:%02d:%02g", hour, minute, seconds)
	}
	return clock, nil
}

func makeTimestamp(c *function.Call, args []value) (value, error) {
	date, dateErr := makeDate(args[0].Int(), args[1].Int(), args[2].Int())
	clock, clockErr := makeTime(args[3].Int(), args[4].Int(), args[5].Float())
	local, rangeErr := addToDate(date, interval{Micros: clock})
	zone := zoneOf(c, c.Result)
	if len(args) > 6 {
		var err error
		zone, err = offsetOrZone(c, args[6].Str())
		if err != nil {
			return null, cmp.Or(dateErr, clockErr, err)
		}
	}
	ts, err := datetime.FromLocal(local, zone)
	return types.NewInt(ts), cmp.Or(dateErr, clockErr, rangeErr, err)
}

// offsetOrZone reads a zone as input does, where a bare offset counts eastward.
func offsetOrZone(c *function.Call, name string) (*time.Location, error) {
	if name == "" || strings.Trim(name, "+-:0123456789") != "" {
		return namedZone(name)
	}
	in, err := c.Env.Style().ParseClock("00:00 "+name, "")
	if err != nil || in.Zone == nil {
		return nil, errParameter(`invalid numeric time zone: "%s"`, name)
	}
	return in.Zone, nil
}

// justify carries whole days out of the time, whole months out of the days, or both.
func justify(hours, days bool) evalFunc {
	carry := func(large, small, per int64) (int64, int64) {
		large = large + small/per
		small = small % per
		if sign := int64(cmp.Compare(large, 0)); sign*small < 0 {
			return large - sign, small + sign*per
		}
		return large, small
	}
	return try1(func(iv interval) (interval, error) {
		if iv.Infinite() != 0 {
			return iv, nil
		}
		m, d, micros := int64(iv.Months), int64(iv.Days), iv.Micros
		if hours && days {
			m, d = 0, d+30*m
		}
		if hours {
			d, micros = carry(d, micros, datetime.Day)
		}
		if days {
			m, d = carry(m, d, 30)
		}
		return datetime.MakeInterval(m, d, micros)
	})
}

func dateBin(stride interval, ts, origin int64) (int64, error) {
	days, micros := stride.Span()
	switch {
	case datetime.IsInfinite(ts):
		return ts, nil
	case datetime.IsInfinite(origin):
		return 0, datetime.ErrRange("origin")
	case stride.Infinite() != 0:
		return 0, pgerr.New(pgerr.DatetimeFieldOverflow, "timestamps cannot be binned into infinite intervals")
	case stride.Months != 0:
		return 0, pgerr.New(pgerr.FeatureNotSupported, "timestamps cannot be binned into intervals containing months or years")
	case days < 0 || days == 0 && micros == 0:
		return 0, pgerr.New(pgerr.DatetimeFieldOverflow, "stride must be greater than zero")
	case days >= math.MaxInt64/datetime.Day || (ts-origin < ts) != (origin > 0):
		return 0, datetime.ErrRange("interval")
	}
	width := days*datetime.Day + micros
	past := (ts - origin) % width
	if past < 0 {
		past += width
	}
	return interval{Micros: -past}.AddTo(ts, time.UTC)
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

func registerTimeConstructors(r *function.Registry) {
	r.Scalar(each("age($) interval stable", "timestamp", "timestamptz"), with1(func(c *function.Call, ts int64) (interval, error) {
		today, err := c.ArgTypes[0].Parse(c.Env.Style(), "today")
		if err != nil {
			return interval{}, err
		}
		return age(c, today.Int(), ts)
	}))
	r.Scalar(each("age($, $) interval", "timestamp", "timestamptz"), with2(age))
	r.Scalar("make_date(year int4, month int4, day int4) date", try3(makeDate))
	r.Scalar("make_time(hour int4, min int4, sec float8) time", try3(makeTime))
	r.Scalar(each("make_$(year int4, month int4, mday int4, hour int4, min int4, sec float8) $", "timestamp", "timestamptz")+" stable;"+
		"make_timestamptz(year int4, month int4, mday int4, hour int4, min int4, sec float8, timezone text) timestamptz stable", makeTimestamp)
	r.Scalar("make_interval(years int4=0, months int4=0, weeks int4=0, days int4=0, hours int4=0, mins int4=0, secs float8=0) interval",
		func(_ *function.Call, a []value) (value, error) {
			if seconds := a[6].Float(); math.IsNaN(seconds) || isInf(seconds) {
				return null, datetime.ErrRange("interval")
			} else if _, err := multiplyFloats(seconds, 1e6); err != nil {
				return null, err
			}
			calendar, calendarErr := datetime.MakeInterval(12*a[0].Int()+a[1].Int(), 7*a[2].Int()+a[3].Int(), a[4].Int()*datetime.Hour+a[5].Int()*datetime.Minute)
			seconds, secondsErr := datetime.Units["second"].Mul(a[6].Float())
			sum, err := calendar.Add(seconds)
			return types.NewInterval(sum), cmp.Or(calendarErr, secondsErr, err)
		})
	r.Scalar(each("date_bin(interval, $, $) $", "timestamp", "timestamptz"), try3(dateBin))
	r.Scalar(each("overlaps($, $, $, $) bool nullable", "time", "timetz", "timestamp", "timestamptz"), overlaps)
	const withLengths = "overlaps($, interval, $, interval) bool nullable; overlaps($, $, $, interval) bool nullable;" +
		"overlaps($, interval, $, $) bool nullable"
	inZone := strings.ReplaceAll(each(withLengths, "timestamptz"), "bool", "bool stable")
	r.Scalar(each(withLengths, "time", "timestamp")+";"+inZone, func(c *function.Call, args []value) (_ value, err error) {
		ends := slices.Clone(args)
		for i := 1; i < len(ends) && err == nil; i += 2 {
			var end int64
			switch t := c.ArgTypes[0]; {
			case c.ArgTypes[i] != types.Interval:
			case args[i-1].IsNull() || args[i].IsNull():
				ends[i] = null
			case t == types.Time:
				end, err = addToTime(args[i-1].Int(), args[i].Interval())
				ends[i] = types.NewInt(end)
			default:
				end, err = args[i].Interval().AddTo(args[i-1].Int(), zoneOf(c, t))
				ends[i] = types.NewInt(end)
			}
		}
		if err != nil {
			return null, err
		}
		return overlaps(c, ends)
	})
	r.Scalar("justify_hours(interval) interval", justify(true, false))
	r.Scalar("justify_days(interval) interval", justify(false, true))
	r.Scalar("justify_interval(interval) interval", justify(true, true))
	r.Scalar("to_timestamp(float8) timestamptz", try1(func(seconds float64) (int64, error) {
		iv, err := datetime.Units["second"].Mul(seconds - datetime.UnixEpoch)
		if err != nil {
			return 0, datetime.ErrRange("timestamp")
		}
		return iv.AddTo(0, time.UTC)
	}))
}
