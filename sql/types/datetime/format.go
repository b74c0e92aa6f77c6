package datetime

import (
	"bytes"
	"fmt"
	"time"
)

func abs(n int64) uint64 { return uint64(max(n, 0)) - uint64(min(n, 0)) }

func appendSeconds(buf []byte, micros uint64, width int) []byte {
	buf = fmt.Appendf(buf, "%0*d", width, micros/1e6)
	if micros%1e6 != 0 {
		buf = bytes.TrimRight(fmt.Appendf(buf, ".%06d", micros%1e6), "0")
	}
	return buf
}

// AppendClock appends hours, minutes and seconds, without a sign.
func AppendClock(buf []byte, micros int64) []byte {
	buf = fmt.Appendf(buf, "%02d:%02d:", abs(micros/Hour), abs(micros%Hour/Minute))
	return appendSeconds(buf, abs(micros%Minute), 2)
}

// appendOffset appends an offset in seconds east, without the minutes or seconds that are zero at its end.
func appendOffset(buf []byte, seconds int64) []byte {
	buf = append(buf, either(seconds < 0, "-", "+")...)
	clock := AppendClock(nil, seconds*Second)
	clock = bytes.TrimSuffix(clock, []byte(":00"))
	clock = bytes.TrimSuffix(clock, []byte(":00"))
	return append(buf, clock...)
}

// Append appends a date or, with withClock, a timestamp. A timestamp with a
// zone is shown in it.
func (s *Settings) Append(buf []byte, t int64, withClock bool, zone *time.Location) []byte {
	switch t {
	case Infinity:
		return append(buf, "infinity"...)
	case NegInfinity:
		return append(buf, "-infinity"...)
	}
	date := t
	var clock, offset int64
	var zoneName string
	if zone != nil {
		zoneName, offset = Offset(t, zone)
	}
	if withClock {
		date, clock = Split(t + offset)
	}
	year, month, day := Civil(date)
	era := ""
	first := month
	second := day
	layout := "Mon Jan 02 "
	if year <= 0 {
		year = 1 - year
		era = " BC"
	}
	if s.DateOrder == DMY || s.DateStyle == German {
		first = day
		second = month
		layout = "Mon 02 Jan "
	}
	switch {
	case s.DateStyle == ISO:
		buf = fmt.Appendf(buf, "%04d-%02d-%02d", year, month, day)
	case s.DateStyle == Postgres && withClock:
		buf = Midnight(date).AppendFormat(buf, layout)
		buf = AppendClock(buf, clock)
		buf = fmt.Appendf(buf, " %04d", year)
		withClock = false // it has been printed, before the year
	default:
		separator := [...]byte{SQL: '/', Postgres: '-', German: '.'}[s.DateStyle]
		buf = fmt.Appendf(buf, "%02d%c%02d%c%04d", first, separator, second, separator, year)
	}
	if withClock {
		buf = AppendClock(append(buf, ' '), clock)
	}
	if zone != nil && s.DateStyle == ISO {
		buf = appendOffset(buf, offset/Second)
	} else if zone != nil {
		buf = append(append(buf, ' '), zoneName...)
	}
	return append(buf, era...)
}

func either(condition bool, yes, no string) string {
	if condition {
		return yes
	}
	return no
}
