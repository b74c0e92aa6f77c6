package builtins

import (
	"cmp"
	"strings"
	"time"

	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/sql/types/datetime"
)

func registerTimeZones(r *function.Registry) {
	r.Scalar("timezone(text, timestamptz) timestamp tzdata; timezone(text, timestamp) timestamptz tzdata", atTimeZone)
	r.Scalar("timezone(interval, timestamptz) timestamp; timezone(interval, timestamp) timestamptz", atTimeZone)
	r.Scalar("timezone(text, timetz) timetz stable; timezone(interval, timetz) timetz", atTimeZone)
	r.Scalar("timezone(timestamptz) timestamp stable; timezone(timestamp) timestamptz stable; timezone(timetz) timetz stable", atTimeZone)
	r.Scalar("date_add(timestamptz, interval) timestamptz stable; date_add(timestamptz, interval, text) timestamptz tzdata", addInZone)
	r.Scalar("date_subtract(timestamptz, interval) timestamptz stable; date_subtract(timestamptz, interval, text) timestamptz tzdata",
		withNegatedInterval(addInZone))
	r.Scalar("timeofday() text volatile", timeOfDay)

	r.Cast("timetz", "time", function.Assignment, function.Immutable, pure1(timetzToTime))
	r.Cast("time", "timetz", function.Implicit, function.Stable, with1(timeToTimetz))
	r.Cast("timestamptz", "timetz", function.Assignment, function.Stable, with1(timestamptzToTimetz))
	atZonedClock := try2(dateAtZonedClock)
	r.Scalar("+(date, timetz) timestamptz; timestamptz(date, timetz) timestamptz", atZonedClock)
	r.Scalar("+(timetz, date) timestamptz", commuted(atZonedClock))
}

// atTimeZone is AT TIME ZONE and AT LOCAL. The last argument is the time, and the one before it, if any, is the zone.
func atTimeZone(c *function.Call, args []value) (value, error) {
	zone, err := zoneArg(c, args, len(args)-2)
	if err != nil {
		return null, err
	}
	t := args[len(args)-1].Int()
	if c.ArgTypes[0] == types.Text && !datetime.IsInfinite(t) {
		zone = cmp.Or(abbreviatedZone(c, args[0].Str(), t), zone)
	}
	switch c.Result {
	case types.Timetz:
		_, offset := c.Env.TransactionTime().In(zone).Zone()
		clock, was := datetime.ZonedClock(t).Parts()
		_, clock = datetime.Split(clock + (int64(offset)-was)*datetime.Second)
		return types.NewZonedTime(clock, int64(offset))
	case types.Timestamp:
		t = datetime.ToLocal(t, zone)
		zone = time.UTC
	}
	t, err = datetime.FromLocal(t, zone)
	return types.NewInt(t), err
}

// abbreviatedZone returns the offset that an abbreviation stands for at the time that AT TIME ZONE converts, or nil if name is none.
// That can differ from the offset of its zone, as MSK does in the summers when Moscow was on MSD.
func abbreviatedZone(c *function.Call, name string, t int64) *time.Location {
	a, ok := datetime.Abbreviations()[strings.ToLower(name)]
	switch {
	case !ok:
		return nil
	case c.Result == types.Timestamptz:
		return a.Location(t)
	case c.Result == types.Timestamp:
		return time.FixedZone("", a.At(datetime.ToTime(t)).Seconds)
	}
	return time.FixedZone("", a.At(c.Env.TransactionTime()).Seconds)
}

// zoneArg returns the zone that argument i names or gives the offset of, or else the session's.
func zoneArg(c *function.Call, args []value, i int) (*time.Location, error) {
	if i < 0 || i >= len(args) {
		return c.Env.Style().Zone, nil
	}
	if c.ArgTypes[i] != types.Interval {
		return namedZone(args[i].Str())
	}
	switch iv := args[i].Interval(); {
	case iv.Infinite() != 0:
		return nil, errInvalidParameter(`interval time zone "%s" must be finite`, c.Text(i, args[i]))
	case iv.Months != 0 || iv.Days != 0:
		return nil, errInvalidParameter(`interval time zone "%s" must not include months or days`, c.Text(i, args[i]))
	default:
		return time.FixedZone("", int(iv.Micros/datetime.Second)), nil
	}
}

func namedZone(name string) (*time.Location, error) {
	if zone := datetime.LoadZone(name); zone != nil {
		return zone, nil
	}
	return nil, errInvalidParameter(`time zone "%s" not recognized`, name)
}

// addInZone adds an interval by the calendar of the zone in the third argument, or else of the session's.
func addInZone(c *function.Call, args []value) (value, error) {
	zone, err := zoneArg(c, args, 2)
	if err != nil {
		return null, err
	}
	ts, err := args[1].Interval().AddTo(args[0].Int(), zone)
	return types.NewInt(ts), err
}

func timeOfDay(c *function.Call, _ []value) (value, error) {
	return types.NewString(function.WallTime(c.Env).In(c.Env.Style().Zone).Format("Mon Jan 02 15:04:05.000000 2006 MST")), nil
}

func timetzToTime(t int64) int64 {
	clock, _ := datetime.ZonedClock(t).Parts()
	return clock
}

func timeToTimetz(c *function.Call, clock int64) (value, error) {
	return types.Timetz.Parse(c.Env.Style(), c.Text(0, types.NewInt(clock)))
}

func timestamptzToTimetz(c *function.Call, ts int64) (value, error) {
	if datetime.IsInfinite(ts) {
		return null, nil
	}
	_, offset := datetime.Offset(ts, c.Env.Style().Zone)
	_, clock := datetime.Split(ts + offset)
	return types.NewZonedTime(clock, offset/datetime.Second)
}

func dateAtZonedClock(date, t int64) (int64, error) {
	clock, offset := datetime.ZonedClock(t).Parts()
	return addToDate(date, interval{Micros: clock - offset*datetime.Second})
}

// addToTime adds the time part of an interval to a time of day, wrapping at midnight.
func addToTime(clock int64, iv interval) (int64, error) {
	if iv.Infinite() != 0 {
		return 0, pgerr.New(pgerr.DatetimeFieldOverflow, "cannot add infinite interval to time")
	}
	_, clock = datetime.Split(clock + iv.Micros%datetime.Day)
	return clock, nil
}

func addToZonedTime(t int64, iv interval) (value, error) {
	clock, offset := datetime.ZonedClock(t).Parts()
	clock, err := addToTime(clock, iv)
	if err != nil {
		return null, err
	}
	return types.NewZonedTime(clock, offset)
}
