package builtins

import (
	"math"
	"time"

	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/sql/types/datetime"
)

func registerTimeRounding(r *function.Registry) {
	r.Scalar("date_trunc(text, timestamp) timestamp; date_trunc(text, timestamptz) timestamptz stable", with2(dateTrunc))
	r.Scalar("date_trunc(text, timestamptz, text) timestamptz tzdata", dateTruncInZone)
	r.Scalar("date_trunc(text, interval) interval", try2(truncateInterval))
	r.Scalar(each("date_bin(interval, $, $) $", "timestamp", "timestamptz"), try3(dateBin))
}

func dateTrunc(c *function.Call, unit string, ts int64) (int64, error) {
	return truncate(c, unit, ts, zoneOf(c, c.Result))
}

// truncate is date_trunc for a timestamp, by the calendar of a zone.
func truncate(c *function.Call, word string, ts int64, zone *time.Location) (int64, error) {
	unit, err := cached(c, word, func(word string) (datetime.Interval, error) {
		unit, ok := datetime.Units[datetime.UnitName(word)]
		if !ok {
			return unit, errUnit(word, c.Result)
		}
		return unit, nil
	})
	if err != nil {
		return 0, err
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

func dateTruncInZone(c *function.Call, args []value) (value, error) {
	zone, err := namedZone(args[2].Str())
	if err != nil {
		return null, err
	}
	ts, err := truncate(c, args[0].Str(), args[1].Int(), zone)
	return types.NewInt(ts), err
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

// dateBin returns the start of the bin that holds ts, where bins of width stride start at origin.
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
