package builtins

import (
	"cmp"
	"math"
	"math/big"
	"slices"

	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/sql/types/datetime"
	"github.com/txdb/txdb/sql/types/numeric"
)

func registerTimeFields(r *function.Registry) {
	r.Scalar(each("extract(text, $) numeric; date_part(text, $) float8", "date", "time", "timetz", "timestamp", "interval"), with2(extract))
	r.Scalar("extract(text, timestamptz) numeric stable; date_part(text, timestamptz) float8 stable", with2(extract))
}

// extract is both extract and date_part, which differ in their result type.
func extract(c *function.Call, word string, v value) (value, error) {
	unit := datetime.UnitName(word)
	t := c.ArgTypes[1]
	x, ok := fieldOf(c, unit, t, v)
	if !ok && t == types.Date && c.Result == types.Float8 {
		// date_part takes a date for its midnight.
		midnight, err := addToDate(v.Int(), interval{})
		if err != nil {
			return null, err
		}
		ofTimestamp := &function.Call{Env: c.Env, ArgTypes: []*types.Type{types.Text, types.Timestamp}, Result: c.Result}
		return extract(ofTimestamp, word, types.NewInt(midnight))
	}
	if !ok {
		return null, errUnit(word, t)
	}
	if infinite := signIfInfinite(t, v); infinite != 0 {
		// Of an infinite value, the fields that grow without bound are infinite, and the cyclic ones are NULL.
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

// fieldOf returns a field of any date, time or interval, and whether the type has that field.
func fieldOf(c *function.Call, unit string, t *types.Type, v value) (number, bool) {
	switch {
	case t == types.Interval:
		return intervalField(unit, v.Interval())
	case t == types.Time && unit == "epoch":
		return epoch(0, v.Int()), true
	case t == types.Time:
		return clockField(unit, v.Int())
	case t == types.Timetz:
		clock, offset := datetime.ZonedClock(v.Int()).Parts()
		return zonedClockField(unit, clock, offset)
	}
	return timestampField(c, unit, t, v.Int())
}

const (
	secondsPerDay  = 86400
	secondsPerYear = 31557600 // at 365.25 days
)

func intervalField(unit string, iv interval) (number, bool) {
	months, days := int64(iv.Months), int64(iv.Days)
	switch unit {
	case "epoch":
		return epoch(months/12*secondsPerYear+(months%12*30+days)*secondsPerDay, iv.Micros), true
	case "day":
		return numeric.FromInt(days), true
	case "week":
		return numeric.FromInt(days / 7), true
	case "month":
		return numeric.FromInt(months % 12), true
	case "quarter":
		if months < 0 {
			return numeric.FromInt(months%12/3 - 1), true
		}
		return numeric.FromInt(months%12/3 + 1), true
	case "year", "decade", "century", "millennium":
		return numeric.FromInt(months / int64(datetime.Units[unit].Months)), true
	}
	return clockField(unit, iv.Micros)
}

// epoch returns seconds plus microseconds, as seconds with six decimals.
func epoch(seconds, micros int64) number {
	total := big.NewInt(seconds)
	total.Mul(total, big.NewInt(datetime.Second))
	total.Add(total, big.NewInt(micros))
	return numeric.FromBig(total, 6)
}

// clockField returns a field of a time of day, and whether the unit names one.
func clockField(unit string, micros int64) (number, bool) {
	switch unit {
	case "hour":
		return numeric.FromInt(micros / datetime.Hour), true
	case "minute":
		return numeric.FromInt(micros / datetime.Minute % 60), true
	case "second":
		return number{Small: micros % datetime.Minute, Scale: 6}, true
	case "millisecond":
		return number{Small: micros % datetime.Minute, Scale: 3}, true
	case "microsecond":
		return number{Small: micros % datetime.Minute}, true
	}
	return number{}, false
}

// zonedClockField is clockField for a time with an offset, which is in seconds east.
func zonedClockField(unit string, clock, offset int64) (number, bool) {
	switch unit {
	case "timezone":
		return numeric.FromInt(offset), true
	case "timezone_hour":
		return numeric.FromInt(offset / 3600), true
	case "timezone_minute":
		return numeric.FromInt(offset / 60 % 60), true
	case "epoch":
		return epoch(-offset, clock), true
	}
	return clockField(unit, clock)
}

// timestampField returns a field of a date or timestamp, and whether the type has that field.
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
		return numeric.FromInt(date*secondsPerDay + datetime.UnixEpoch), unit == "epoch"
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

// period returns the number of the year, century or millennium that holds a year, given its length in years. Year 0 is
// 1 BC, and no period has the number zero.
func period(year, years int) int {
	if year > 0 {
		return (year + years - 1) / years
	}
	return -((years - year) / years)
}

// otherUnits are the fields of extract that are not in datetime.Units.
var otherUnits = []string{"epoch", "dow", "isodow", "doy", "isoyear", "julian", "timezone", "timezone_hour", "timezone_minute"}

func errUnit(word string, t *types.Type) error {
	unit := datetime.UnitName(word)
	if _, known := datetime.Units[unit]; known || slices.Contains(otherUnits, unit) {
		return pgerr.New(pgerr.FeatureNotSupported, `unit "%s" not supported for type %s`, lowerASCII(word), t)
	}
	return errInvalidParameter(`unit "%s" not recognized for type %s`, lowerASCII(word), t)
}

// signIfInfinite returns 1 or -1 for an infinite date, timestamp or interval, and otherwise 0.
func signIfInfinite(t *types.Type, v value) int {
	switch {
	case t == types.Interval:
		return v.Interval().Infinite()
	case datetime.IsInfinite(v.Int()):
		return cmp.Compare(v.Int(), 0)
	}
	return 0
}
