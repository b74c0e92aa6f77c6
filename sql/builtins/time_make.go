package builtins

import (
	"cmp"
	"math"
	"strings"
	"time"

	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/sql/types/datetime"
)

func registerTimeConstructors(r *function.Registry) {
	const fields = "year int4, month int4, mday int4, hour int4, min int4, sec float8"
	r.Scalar("make_date(year int4, month int4, day int4) date", try3(makeDate))
	r.Scalar("make_time(hour int4, min int4, sec float8) time", try3(makeTime))
	r.Scalar("make_timestamp("+fields+") timestamp", makeTimestamp)
	r.Scalar("make_timestamptz("+fields+") timestamptz stable", makeTimestamp)
	r.Scalar("make_timestamptz("+fields+", timezone text) timestamptz stable", makeTimestamp)
	r.Scalar("make_interval(years int4=0, months int4=0, weeks int4=0, days int4=0, hours int4=0, mins int4=0, secs float8=0) interval",
		makeInterval)
	r.Scalar("to_timestamp(float8) timestamptz", try1(fromUnixTime))
}

func makeDate(year, month, day int64) (int64, error) {
	y := int(year)
	if year < 0 {
		y++ // datetime counts 1 BC as year 0
	}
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

// offsetOrZone reads a zone as timestamp input does, where a bare offset counts eastward.
func offsetOrZone(c *function.Call, name string) (*time.Location, error) {
	if name == "" || strings.Trim(name, "+-:0123456789") != "" {
		return namedZone(name)
	}
	in, err := c.Env.Style().ParseClock("00:00 "+name, "")
	if err != nil || in.Zone == nil {
		return nil, errInvalidParameter(`invalid numeric time zone: "%s"`, name)
	}
	return in.Zone, nil
}

func makeInterval(_ *function.Call, args []value) (value, error) {
	months := 12*args[0].Int() + args[1].Int()
	days := 7*args[2].Int() + args[3].Int()
	micros := args[4].Int()*datetime.Hour + args[5].Int()*datetime.Minute
	seconds := args[6].Float()
	if math.IsNaN(seconds) || isInf(seconds) {
		return null, datetime.ErrRange("interval")
	}
	if _, err := multiplyFloats(seconds, 1e6); err != nil {
		return null, err
	}
	whole, wholeErr := datetime.MakeInterval(months, days, micros)
	rest, restErr := datetime.Units["second"].Mul(seconds)
	sum, err := whole.Add(rest)
	return types.NewInterval(sum), cmp.Or(wholeErr, restErr, err)
}

// fromUnixTime is to_timestamp for seconds since 1970.
func fromUnixTime(seconds float64) (int64, error) {
	iv, err := datetime.Units["second"].Mul(seconds - datetime.UnixEpoch)
	if err != nil {
		return 0, datetime.ErrRange("timestamp")
	}
	return iv.AddTo(0, time.UTC)
}
