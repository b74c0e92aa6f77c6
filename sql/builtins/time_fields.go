package builtins

import (
	"cmp"
	"math"
	"math/big"
	"slices"
	"time"

	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/sql/types/datetime"
	"github.com/txdb/txdb/sql/types/numeric"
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

func timestampField(c *function.Call, unit string, t *types.Type, ts int64) (number, bool) {
	_, offset := datetime.Offset(ts, zoneOf(c, t))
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
	case unit == "julian":
		part, _ := numeric.FromInt(clock).Div(numeric.FromInt(datetime.Day)) // neither can fail on such small numbers
		day, _ := part.Add(numeric.FromInt(date + datetime.JulianEpoch))
		return day, true
	case t == types.Timestamptz:
		return zonedClockField(unit, clock, offset/datetime.Second)
	}
	return clockField(unit, clock)
}

func zonedClockField(unit string, clock, offset int64) (number, bool) {
	if n, ok := map[string]int64{"timezone": offset, "timezone_hour": offset / 3600, "timezone_minute": offset / 60 % 60}[unit]; ok {
		return numeric.FromInt(n), true
	} else if unit == "epoch" {
		return epoch(-offset, clock), true
	}
	return clockField(unit, clock)
}

func extract(c *function.Call, word string, v value) (value, error) {
	unit := datetime.UnitName(word)
	t := c.ArgTypes[1]
	infinite := 0
	var x number
	var ok bool
	switch {
	case t == types.Interval:
		x, ok = intervalField(unit, v.Interval())
		infinite = v.Interval().Infinite()
	case t == types.Time && unit == "epoch":
		x = epoch(0, v.Int())
		ok = true
	case t == types.Timetz:
		clock, offset := datetime.ZonedClock(v.Int()).Parts()
		x, ok = zonedClockField(unit, clock, offset)
	case t == types.Time:
		x, ok = clockField(unit, v.Int())
	default:
		x, ok = timestampField(c, unit, t, v.Int())
		if datetime.IsInfinite(v.Int()) {
			infinite = cmp.Compare(v.Int(), 0)
		}
	}
	if !ok && t == types.Date && c.Result == types.Float8 {
		// date_part takes a date for its midnight.
		midnight, err := addToDate(v.Int(), interval{})
		if err != nil {
			return null, err
		}
		return extract(&function.Call{
			Env: c.Env, ArgTypes: []*types.Type{types.Text, types.Timestamp}, Result: c.Result,
		}, word, types.NewInt(midnight))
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

func truncateInterval(word string, iv interval) (interval, error) {
	switch unit, ok := datetime.Units[datetime.UnitName(word)]; {
	case !ok || unit.Days > 1:
		return iv, errUnit(word, types.Interval)
	case iv.Infinite() != 0:
	case unit.Micros > 0:
		iv.Micros -= iv.Micros % unit.Micros
	case unit.Days > 0:
		iv.Micros = 0
	default:
		iv = interval{Months: iv.Months - iv.Months%unit.Months}
	}
	return iv, nil
}

func truncate(c *function.Call, word string, ts int64, zone *time.Location) (int64, error) {
	unit, ok := datetime.Units[datetime.UnitName(word)]
	if !ok {
		return 0, errUnit(word, c.Result)
	}
	if datetime.IsInfinite(ts) {
		return ts, nil
	}
	date, clock := datetime.Split(datetime.ToLocal(ts, zone))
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
	return datetime.FromLocal(date*datetime.Day, zone)
}

func registerTimeFields(r *function.Registry) {
	r.Scalar(each("extract(text, $) numeric; date_part(text, $) float8", "date", "time", "timetz", "timestamp", "interval")+
		"; extract(text, timestamptz) numeric stable; date_part(text, timestamptz) float8 stable", with2(extract))
	r.Scalar("date_trunc(text, timestamp) timestamp; date_trunc(text, timestamptz) timestamptz stable",
		with2(func(c *function.Call, unit string, ts int64) (int64, error) {
			return truncate(c, unit, ts, zoneOf(c, c.Result))
		}))
	r.Scalar("date_trunc(text, timestamptz, text) timestamptz tzdata", func(c *function.Call, args []value) (value, error) {
		zone, err := namedZone(args[2].Str())
		if err != nil {
			return null, err
		}
		ts, err := truncate(c, args[0].Str(), args[1].Int(), zone)
		return types.NewInt(ts), err
	})
	r.Scalar("date_trunc(text, interval) interval", try2(truncateInterval))
}
