package builtins

import (
	"cmp"
	"math"
	"math/big"
	"slices"
	"time"

	"github.com/txdb/txdb/internal/pgerr"
	"github.com/txdb/txdb/internal/sql/types"
	"github.com/txdb/txdb/internal/sql/types/datetime"
	"github.com/txdb/txdb/internal/sql/types/numeric"
)

var otherUnits = []string{"epoch", "dow", "isodow", "doy", "isoyear", "julian", "timezone", "timezone_hour", "timezone_minute"}

func errUnit(word string, t *types.Type) error {
	unit := datetime.UnitName(word)
	if _, known := datetime.Units[unit]; known || slices.Contains(otherUnits, unit) {
		return pgerr.New(pgerr.FeatureNotSupported, `unit "%s" not supported for type %s`, lower(word), t)
	}
	return errParameter(`unit "%s" not recognized for type %s`, lower(word), t)
}

func clockField(unit string, micros int64) (number, bool) {
	switch unit {
	case "hour":
		return numeric.FromInt(micros / datetime.Hour), true
	case "minute":
		return numeric.FromInt(micros / datetime.Minute % 60), true
	}
	i := slices.Index([]string{"microsecond", "millisecond", "second"}, unit)
	return number{Small: micros % datetime.Minute, Scale: int32(3 * max(i, 0))}, i >= 0
}

// period numbers a year, century or millennium. There is no period zero.
func period(year, years int) int {
	if year > 0 {
		return (year + years - 1) / years
	}
	return -((years - year) / years)
}

func dateField(unit string, date int64) (int, bool) {
	t := datetime.Midnight(date)
	isoYear, week := t.ISOWeek()
	switch unit {
	case "day":
		return t.Day(), true
	case "month":
		return int(t.Month()), true
	case "quarter":
		return int(t.Month()+2) / 3, true
	case "year", "century", "millennium":
		return period(t.Year(), int(datetime.Units[unit].Months/12)), true
	case "decade":
		return int(math.Floor(float64(t.Year()) / 10)), true
	case "week":
		return week, true
	case "isoyear":
		return period(isoYear, 1), true
	case "dow":
		return int(t.Weekday()), true
	case "isodow":
		return int(t.Weekday()+6)%7 + 1, true
	}
	return t.YearDay(), unit == "doy"
}

func epoch(seconds, micros int64) number {
	total := big.NewInt(seconds)
	return numeric.FromBig(total.Add(total.Mul(total, big.NewInt(datetime.Second)), big.NewInt(micros)), 6)
}

func intervalField(unit string, iv interval) (number, bool) {
	months, days := int64(iv.Months), int64(iv.Days)
	if unit == "epoch" {
		return epoch(months/12*31557600+(months%12*30+days)*86400, iv.Micros), true
	}
	if n, ok := map[string]int64{
		"day": days, "week": days / 7, "month": months % 12, "quarter": months%12/3 + (months>>63 | 1),
		"year": months / 12, "decade": months / 120, "century": months / 1200, "millennium": months / 12000,
	}[unit]; ok {
		return numeric.FromInt(n), true
	}
	return clockField(unit, iv.Micros)
}

func timestampField(c *Call, unit string, t *types.Type, ts int64) (number, bool) {
	_, offset := datetime.Offset(ts, c.zone(t))
	date, clock := datetime.Split(ts + offset)
	if t == types.Date {
		date = ts
	}
	switch n, ok := dateField(unit, date); {
	case ok:
		return numeric.FromInt(int64(n)), true
	case t == types.Date && unit == "julian":
		return numeric.FromInt(date + datetime.JulianEpoch), true
	case t == types.Date:
		return numeric.FromInt(date*86400 + datetime.UnixEpoch), unit == "epoch"
	case unit == "epoch":
		return epoch(datetime.UnixEpoch, ts), true
	}
	offset /= datetime.Second
	if n, ok := map[string]int64{"timezone": offset, "timezone_hour": offset / 3600, "timezone_minute": offset / 60 % 60}[unit]; ok {
		return numeric.FromInt(n), t == types.Timestamptz
	}
	return clockField(unit, clock)
}

func extract(c *Call, word string, v value) (value, error) {
	unit, t, infinite := datetime.UnitName(word), c.ArgTypes[1], 0
	var x number
	var ok bool
	switch {
	case t == types.Interval:
		x, ok = intervalField(unit, v.Interval())
		infinite = v.Interval().Infinite()
	case t == types.Time && unit == "epoch":
		x, ok = epoch(0, v.Int()), true
	case t == types.Time:
		x, ok = clockField(unit, v.Int())
	default:
		if x, ok = timestampField(c, unit, t, v.Int()); datetime.IsInfinite(v.Int()) {
			infinite = cmp.Compare(v.Int(), 0)
		}
	}
	if !ok {
		return null, errUnit(word, t)
	}
	if infinite != 0 {
		unbounded := datetime.Units[unit].Months >= 12 || unit == "epoch" || unit == "isoyear" || unit == "julian"
		if !unbounded && (t != types.Interval || unit != "day" && unit != "hour") {
			return null, nil
		}
		x = numeric.FromFloat(math.Inf(infinite), 1)
	}
	if c.Result == types.Float8 {
		return types.NewFloat(x.Float64()), nil
	}
	return types.NewNumeric(x), nil
}

func truncate(c *Call, word string, ts int64) (int64, error) {
	unit, ok := datetime.Units[datetime.UnitName(word)]
	if !ok {
		return 0, errUnit(word, c.Result)
	} else if datetime.IsInfinite(ts) {
		return ts, nil
	}
	date, clock := datetime.Split(datetime.ToLocal(ts, c.zone(c.Result)))
	year, month, _ := datetime.Civil(date)
	switch span := int(unit.Months); {
	case unit.Micros > 0:
		return ts - clock%unit.Micros, nil
	case unit.Days == 7:
		date = datetime.ISOWeekStart(datetime.Midnight(date).ISOWeek())
	case span > 0:
		// Centuries and millennia start in year 1, decades in year 0.
		months := (year-min(span/1200, 1))*12 + month - 1
		date = datetime.DateOf(year, month-(months%span+span)%span, 1)
	}
	return datetime.FromLocal(date*datetime.Day, c.zone(c.Result))
}

func age(c *Call, a, b int64) (interval, error) {
	if datetime.IsInfinite(a) || datetime.IsInfinite(b) {
		return datetime.Between(a, b)
	}
	zone, sign := c.zone(c.ArgTypes[0]), int64(cmp.Compare(a, b))
	lateDate, lateClock := datetime.Split(datetime.ToLocal(max(a, b), zone))
	earlyDate, earlyClock := datetime.Split(datetime.ToLocal(min(a, b), zone))
	y1, m1, d1 := datetime.Civil(lateDate)
	y0, m0, d0 := datetime.Civil(earlyDate)
	borrowed, micros := datetime.Split(lateClock - earlyClock)
	months, days := int64((y1-y0)*12+m1-m0), int64(d1-d0)+borrowed
	if days < 0 {
		months, days = months-1, days+int64(datetime.DaysInMonth(y0, m0))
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

func makeTimestamp(c *Call, args []value) (value, error) {
	date, dateErr := makeDate(args[0].Int(), args[1].Int(), args[2].Int())
	clock, clockErr := makeTime(args[3].Int(), args[4].Int(), args[5].Float())
	local, rangeErr := addToDate(date, interval{Micros: clock})
	ts, err := datetime.FromLocal(local, c.zone(c.Result))
	return types.NewInt(ts), cmp.Or(dateErr, clockErr, rangeErr, err)
}

// justify carries whole days out of the time, whole months out of the days, or both.
func justify(hours, days bool) evalFunc {
	carry := func(large, small, per int64) (int64, int64) {
		large, small = large+small/per, small%per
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
func overlaps(_ *Call, args []value) (value, error) {
	order := types.Int8.CompareNullsLast
	a, b := slices.SortedFunc(slices.Values(args[:2]), order), slices.SortedFunc(slices.Values(args[2:]), order)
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

func init() {
	def(each("extract(text, $) numeric; date_part(text, $) float8", "date", "time", "timestamp", "interval")+
		"; extract(text, timestamptz) numeric stable; date_part(text, timestamptz) float8 stable", with2(extract))
	def("date_trunc(text, timestamp) timestamp; date_trunc(text, timestamptz) timestamptz stable", with2(truncate))
	def(each("age($, $) interval", "timestamp", "timestamptz"), with2(age))
	def("make_date(year int4, month int4, day int4) date", try3(makeDate))
	def("make_time(hour int4, min int4, sec float8) time", try3(makeTime))
	def(each("make_$(year int4, month int4, mday int4, hour int4, min int4, sec float8) $", "timestamp", "timestamptz")+" stable", makeTimestamp)
	def("make_interval(years int4=0, months int4=0, weeks int4=0, days int4=0, hours int4=0, mins int4=0, secs float8=0) interval",
		func(_ *Call, a []value) (value, error) {
			calendar, calendarErr := datetime.MakeInterval(12*a[0].Int()+a[1].Int(), 7*a[2].Int()+a[3].Int(), a[4].Int()*datetime.Hour+a[5].Int()*datetime.Minute)
			seconds, secondsErr := datetime.Units["second"].Mul(a[6].Float())
			sum, err := calendar.Add(seconds)
			return types.NewInterval(sum), cmp.Or(calendarErr, secondsErr, err)
		})
	def(each("date_bin(interval, $, $) $", "timestamp", "timestamptz"), try3(dateBin))
	def(each("overlaps($, $, $, $) bool nullable", "time", "timestamp", "timestamptz"), overlaps)
	def(each("overlaps($, interval, $, interval) bool stable nullable", "timestamp", "timestamptz"), func(c *Call, args []value) (value, error) {
		ends := []value{args[0], null, args[2], null}
		for i := 0; i < len(ends); i += 2 {
			if !args[i].IsNull() && !args[i+1].IsNull() {
				end, err := args[i+1].Interval().AddTo(args[i].Int(), c.zone(c.ArgTypes[0]))
				if err != nil {
					return null, err
				}
				ends[i+1] = types.NewInt(end)
			}
		}
		return overlaps(c, ends)
	})
	def("justify_hours(interval) interval", justify(true, false))
	def("justify_days(interval) interval", justify(false, true))
	def("justify_interval(interval) interval", justify(true, true))
	def("to_timestamp(float8) timestamptz", try1(func(seconds float64) (int64, error) {
		iv, err := datetime.Units["second"].Mul(seconds - datetime.UnixEpoch)
		if err != nil {
			return 0, datetime.ErrRange("timestamp")
		}
		return iv.AddTo(0, time.UTC)
	}))
}
