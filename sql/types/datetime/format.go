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
	return appendSeconds(fmt.Appendf(buf, "%02d:%02d:", abs(micros/Hour), abs(micros%Hour/Minute)), abs(micros%Minute), 2)
}

func appendOffset(buf []byte, seconds int64) []byte {
	sign := byte('+')
	if seconds < 0 {
		sign = '-'
	}
	zero := []byte(":00")
	return append(append(buf, sign), bytes.TrimSuffix(bytes.TrimSuffix(AppendClock(nil, seconds*Second), zero), zero)...)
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
	date, clock, zoneName, offset := t, int64(0), "", int64(0)
	if zone != nil {
		zoneName, offset = Offset(t, zone)
	}
	if withClock {
		date, clock = Split(t + offset)
	}
	year, month, day := Civil(date)
	era, first, second, layout := "", month, day, "Mon Jan 02 "
	if year <= 0 {
		year, era = 1-year, " BC"
	}
	if s.DateOrder == DMY || s.DateStyle == German {
		first, second, layout = day, month, "Mon 02 Jan "
	}
	switch {
	case s.DateStyle == ISO:
		buf = fmt.Appendf(buf, "%04d-%02d-%02d", year, month, day)
	case s.DateStyle == Postgres && withClock:
		buf, withClock = fmt.Appendf(AppendClock(Midnight(date).AppendFormat(buf, layout), clock), " %04d", year), false
	default:
		separator := "-/-."[s.DateStyle]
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

// AppendInterval appends an interval in the session's style.
func (s *Settings) AppendInterval(buf []byte, iv Interval) []byte {
	if iv.Infinite() != 0 {
		return s.Append(buf, iv.Micros, false, nil)
	}
	fields := []int64{int64(iv.Months / 12), int64(iv.Months % 12), int64(iv.Days), iv.Micros / Hour, iv.Micros % Hour / Minute, iv.Micros % Minute}
	switch s.IntervalStyle {
	case IntervalISO8601:
		return appendISOInterval(buf, iv, fields)
	case IntervalVerbose:
		return appendVerboseInterval(buf, fields)
	case IntervalSQLStandard:
		return appendStandardInterval(buf, iv)
	}
	start, plus := len(buf), ""
	for i, n := range fields[:3] {
		if n != 0 {
			buf = fmt.Appendf(buf, "%"+plus+"d %s%s ", n, intervalWords[i], pick(n == 1, "", "s"))
			plus = pick(n < 0, "+", "")
		}
	}
	if iv.Micros == 0 && len(buf) > start {
		return buf[:len(buf)-1]
	}
	return AppendClock(append(buf, pick(iv.Micros < 0, "-", plus)...), iv.Micros)
}

var intervalWords = []string{"year", "mon", "day", "hour", "min", "sec"}

func pick(condition bool, yes, no string) string {
	if condition {
		return yes
	}
	return no
}

// intervalField prints field i of an interval; the last is in microseconds.
func intervalField(i int, n int64) string {
	if i < 5 {
		return fmt.Sprint(n)
	}
	return pick(n < 0, "-", "") + string(appendSeconds(nil, abs(n), 1))
}

func appendISOInterval(buf []byte, iv Interval, fields []int64) []byte {
	buf = append(buf, pick(iv == Interval{}, "PT0S", "P")...)
	for i, n := range fields {
		if i == 3 && iv.Micros != 0 {
			buf = append(buf, 'T')
		}
		if n != 0 {
			buf = append(append(buf, intervalField(i, n)...), "YMDHMS"[i])
		}
	}
	return buf
}

func appendVerboseInterval(buf []byte, fields []int64) []byte {
	buf = append(buf, '@')
	var sign int64
	for i, n := range fields {
		if n == 0 {
			continue
		}
		if sign == 0 {
			sign = n>>63 | 1
		}
		text := intervalField(i, n*sign)
		buf = fmt.Appendf(buf, " %s %s%s", text, intervalWords[i], pick(text == "1" || i == 5 && text == "-1", "", "s"))
	}
	return append(buf, [...]string{" ago", " 0", ""}[sign+1]...)
}

func appendStandardInterval(buf []byte, iv Interval) []byte {
	months, days := int64(iv.Months), int64(iv.Days)
	yearMonth := fmt.Sprintf("%d-%d", abs(months/12), abs(months%12))
	clock := bytes.TrimPrefix(AppendClock(nil, iv.Micros), []byte("0"))
	negative := min(months, days, iv.Micros) < 0
	switch minus := pick(negative, "-", ""); {
	case iv == Interval{}:
		return append(buf, '0')
	case negative && max(months, days, iv.Micros) > 0 || months != 0 && (days != 0 || iv.Micros != 0):
		return fmt.Appendf(buf, "%s%s %+d %s%s", pick(months < 0, "-", "+"), yearMonth, days, pick(iv.Micros < 0, "-", "+"), clock)
	case months != 0:
		return append(buf, minus+yearMonth...)
	case days != 0:
		return fmt.Appendf(buf, "%d %s", days, clock)
	default:
		return append(append(buf, minus...), clock...)
	}
}
