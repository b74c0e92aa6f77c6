package datetime

import (
	"bytes"
	"cmp"
	"fmt"
)

// AppendInterval appends an interval in the session's style.
func (s *Settings) AppendInterval(buf []byte, iv Interval) []byte {
	if iv.Infinite() != 0 {
		return s.Append(buf, iv.Micros, false, nil)
	}
	fields := []int64{ // in the order of intervalWords
		int64(iv.Months / 12), int64(iv.Months % 12), int64(iv.Days),
		iv.Micros / Hour, iv.Micros % Hour / Minute, iv.Micros % Minute,
	}
	switch s.IntervalStyle {
	case IntervalISO8601:
		return appendISOInterval(buf, iv, fields)
	case IntervalVerbose:
		return appendVerboseInterval(buf, fields)
	case IntervalSQLStandard:
		return appendStandardInterval(buf, iv)
	}
	return appendPostgresInterval(buf, iv, fields)
}

// appendPostgresInterval prints the default style, in which a positive field after a negative one has a plus sign.
func appendPostgresInterval(buf []byte, iv Interval, fields []int64) []byte {
	start := len(buf)
	plus := ""
	for i, n := range fields[:3] {
		if n != 0 {
			buf = fmt.Appendf(buf, "%"+plus+"d %s%s ", n, intervalWords[i], either(n == 1, "", "s"))
			plus = either(n < 0, "+", "")
		}
	}
	if iv.Micros == 0 && len(buf) > start {
		return buf[:len(buf)-1]
	}
	return AppendClock(append(buf, either(iv.Micros < 0, "-", plus)...), iv.Micros)
}

var intervalWords = []string{"year", "mon", "day", "hour", "min", "sec"}

// The indexes of two of the intervalWords.
const hoursField, secondsField = 3, 5

// intervalField prints field i of an interval; the last is in microseconds.
func intervalField(i int, n int64) string {
	if i != secondsField {
		return fmt.Sprint(n)
	}
	return either(n < 0, "-", "") + string(appendSeconds(nil, abs(n), 1))
}

func appendISOInterval(buf []byte, iv Interval, fields []int64) []byte {
	buf = append(buf, either(iv == Interval{}, "PT0S", "P")...)
	for i, n := range fields {
		if i == hoursField && iv.Micros != 0 {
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
	var sign int64 // of the first field that is not zero
	for i, n := range fields {
		if n == 0 {
			continue
		}
		if sign == 0 {
			sign = int64(cmp.Compare(n, 0))
		}
		text := intervalField(i, n*sign)
		buf = fmt.Appendf(buf, " %s %s%s", text, intervalWords[i], either(text == "1" || i == secondsField && text == "-1", "", "s"))
	}
	switch sign {
	case -1:
		return append(buf, " ago"...)
	case 0:
		return append(buf, " 0"...)
	}
	return buf
}

func appendStandardInterval(buf []byte, iv Interval) []byte {
	months, days := int64(iv.Months), int64(iv.Days)
	yearMonth := fmt.Sprintf("%d-%d", abs(months/12), abs(months%12))
	clock := bytes.TrimPrefix(AppendClock(nil, iv.Micros), []byte("0"))
	negative := min(months, days, iv.Micros) < 0
	switch minus := either(negative, "-", ""); {
	case iv == Interval{}:
		return append(buf, '0')
	case negative && max(months, days, iv.Micros) > 0 || months != 0 && (days != 0 || iv.Micros != 0):
		return fmt.Appendf(buf, "%s%s %+d %s%s", either(months < 0, "-", "+"), yearMonth, days, either(iv.Micros < 0, "-", "+"), clock)
	case months != 0:
		return append(buf, minus+yearMonth...)
	case days != 0:
		return fmt.Appendf(buf, "%d %s", days, clock)
	default:
		return append(append(buf, minus...), clock...)
	}
}
