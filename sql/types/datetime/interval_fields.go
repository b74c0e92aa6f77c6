package datetime

import "math"

// The bits by which the grammar names the fields of an interval type.
const (
	maskMonth  = 1 << 1
	maskYear   = 1 << 2
	maskDay    = 1 << 3
	maskHour   = 1 << 10
	maskMinute = 1 << 11
	maskSecond = 1 << 12
	// AllFields is the mask of a plain interval.
	AllFields = 0x7FFF
)

// FieldRanges spells each valid mask of interval fields.
var FieldRanges = map[int32]string{
	AllFields: "", maskYear: "year", maskMonth: "month", maskDay: "day",
	maskHour: "hour", maskMinute: "minute", maskSecond: "second",

	maskYear | maskMonth:                         "year to month",
	maskDay | maskHour:                           "day to hour",
	maskDay | maskHour | maskMinute:              "day to minute",
	maskDay | maskHour | maskMinute | maskSecond: "day to second",
	maskHour | maskMinute:                        "hour to minute",
	maskHour | maskMinute | maskSecond:           "hour to second",
	maskMinute | maskSecond:                      "minute to second",
}

// Constrain drops what is finer than the last field in the mask, and rounds
// the seconds to the given digits.
func (iv Interval) Constrain(fields int32, digits int) (Interval, error) {
	switch {
	case iv.Infinite() != 0:
	case fields&maskSecond != 0:
		rounded := RoundMicros(iv.Micros, digits)
		if math.Abs(float64(rounded)-float64(iv.Micros)) > float64(Hour) {
			return iv, ErrRange("interval")
		}
		iv.Micros = rounded
	case fields&maskMinute != 0:
		iv.Micros -= iv.Micros % Minute
	case fields&maskHour != 0:
		iv.Micros -= iv.Micros % Hour
	case fields&maskDay != 0:
		iv.Micros = 0
	case fields&maskMonth != 0:
		iv = Interval{Months: iv.Months}
	default:
		iv = Interval{Months: iv.Months / 12 * 12}
	}
	return iv, nil
}
