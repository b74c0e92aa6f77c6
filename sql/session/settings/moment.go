package settings

import (
	"time"

	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/sql/types/datetime"
)

// ParseMoment reads the argument of AS OF SYSTEM TIME: a timestamp, or an interval from now.
func (v *Values) ParseMoment(text string, now time.Time) (time.Time, error) {
	if timestamp, err := types.Timestamptz.Parse(v.Style, text); err == nil {
		return now.Add(datetime.Duration(datetime.SecondsBetween(now, timestamp.Int()))).Round(time.Microsecond), nil
	}
	if interval, err := types.Interval.Parse(v.Style, text); err == nil {
		return now.Add(datetime.Duration(interval.Interval().Seconds())), nil
	}
	return now, pgerr.New(pgerr.InvalidDatetimeFormat, `invalid value for AS OF SYSTEM TIME: "%s"`, text).
		WithHint("Give a timestamp, or a negative interval such as '-5 minutes'.")
}
