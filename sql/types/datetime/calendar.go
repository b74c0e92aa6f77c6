package datetime

import (
	"math"
	"time"
)

// Durations in microseconds.
const (
	Second int64 = 1_000_000
	Minute       = 60 * Second
	Hour         = 60 * Minute
	Day          = 24 * Hour
)

const secondsPerDay = 86400

// The infinite dates and timestamps.
const (
	Infinity    int64 = math.MaxInt64
	NegInfinity int64 = math.MinInt64
)

const (
	// JulianEpoch is the Julian day of 2000-01-01.
	JulianEpoch = 2451545
	// UnixEpoch is the Unix time of 2000-01-01, in seconds.
	UnixEpoch = 946684800

	minDate          = -JulianEpoch // 4714-11-24 BC
	endDate          = 2145031949   // 5874898-01-01
	endTimestampDate = 106751983    // 294277-01-01
)

// IsInfinite reports whether a date or timestamp is either infinity.
func IsInfinite(t int64) bool { return t == Infinity || t == NegInfinity }

// ValidDate reports whether a finite date is in range.
func ValidDate(date int64) bool { return date >= minDate && date < endDate }

// JustOutOfRange returns the first timestamp after the valid ones, or else the last before them.
func JustOutOfRange(after bool) int64 {
	if after {
		return endTimestampDate * Day
	}
	return minDate*Day - 1
}

// ValidTimestamp reports whether a finite timestamp is in range.
func ValidTimestamp(ts int64) bool { return ts >= minDate*Day && ts < endTimestampDate*Day }

func floorDiv(a, b int64) (quotient, remainder int64) {
	quotient = a / b
	remainder = a % b
	if remainder < 0 {
		return quotient - 1, remainder + b
	}
	return quotient, remainder
}

// Split returns a finite timestamp's date and time of day.
func Split(ts int64) (date, clock int64) { return floorDiv(ts, Day) }

// Join is the inverse of Split. It reports false for a result far out of
// range, leaving room for a zone's offset; ValidTimestamp is the exact check.
func Join(date, clock int64) (int64, bool) {
	carry, clock := floorDiv(clock, Day)
	date += carry
	return date*Day + clock, date >= minDate-7 && date <= endTimestampDate+1
}

// DateOf returns a day's number. Year 0 is 1 BC, and a month or day out of
// range carries over.
func DateOf(year, month, day int) int64 {
	return (time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC).Unix() - UnixEpoch) / secondsPerDay
}

// Midnight returns the start of a date, for reading calendar fields from.
func Midnight(date int64) time.Time { return time.Unix(date*secondsPerDay+UnixEpoch, 0).UTC() }

// Civil is the inverse of DateOf.
func Civil(date int64) (year, month, day int) {
	y, m, d := Midnight(date).Date()
	return y, int(m), d
}

// DaysInMonth returns the length of a month.
func DaysInMonth(year, month int) int { return int(DateOf(year, month+1, 1) - DateOf(year, month, 1)) }

// ISOWeekStart returns the Monday of an ISO 8601 week.
func ISOWeekStart(year, week int) int64 {
	fourth := DateOf(year, 1, 4)
	return fourth - int64(Midnight(fourth).Weekday()+6)%7 + int64(week-1)*7
}

// FromTime returns the timestamp of an instant.
func FromTime(t time.Time) int64 { return (t.Unix()-UnixEpoch)*Second + int64(t.Nanosecond()/1000) }

// ToTime returns the instant of a finite timestamp, in UTC.
func ToTime(ts int64) time.Time {
	seconds, micros := floorDiv(ts, Second)
	return time.Unix(seconds+UnixEpoch, micros*1000).UTC()
}

// RoundMicros rounds half away from zero to the given digits after the second.
func RoundMicros(n int64, digits int) int64 {
	unit := int64(math.Pow10(6 - digits))
	return (n/unit + n%unit*2/unit) * unit
}
