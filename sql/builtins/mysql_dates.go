package builtins

import (
	"strings"
	"time"

	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types/datetime"
)

func registerMySQLDates(r *function.Registry) {
	r.Scalar("mysql_date_format(timestamp, text) text", try2(mysqlDateFormat))
	r.Scalar("mysql_date_template(text) text", try1(mysqlDateTemplate))
	r.Scalar("mysql_add_days(date, interval) date", try2(mysqlAddDays))
	r.Scalar("mysql_add_days(timestamp, interval) timestamp; mysql_add_days(timestamptz, interval) timestamptz stable", with2(addInterval))
	r.Scalar("mysql_timestamp_diff(interval, timestamp, timestamp) int8", try3(mysqlTimestampDiff))
}

// mysqlDateFields gives each field of DATE_FORMAT as a layout of Go's and a template of to_char's.
var mysqlDateFields = map[byte]struct{ layout, template string }{
	'Y': {"2006", "YYYY"},
	'y': {"06", "YY"},
	'm': {"01", "MM"},
	'c': {"1", "MM"},
	'd': {"02", "DD"},
	'e': {"2", "DD"},
	'j': {"002", "DDD"},
	'M': {"January", "Month"},
	'b': {"Jan", "Mon"},
	'W': {"Monday", "Day"},
	'a': {"Mon", "Dy"},
	'H': {"15", "HH24"},
	'k': {"15", "HH24"},
	'h': {"03", "HH12"},
	'I': {"03", "HH12"},
	'l': {"3", "HH12"},
	'i': {"04", "MI"},
	's': {"05", "SS"},
	'S': {"05", "SS"},
	'p': {"PM", "AM"},
	'f': {".000000", "US"},
	'T': {"15:04:05", "HH24:MI:SS"},
	'r': {"03:04:05 PM", "HH12:MI:SS AM"},
}

func mysqlDateFormat(ts int64, format string) (string, error) {
	return replaceDateFields(format, func(letter byte) string {
		text := strings.TrimPrefix(datetime.ToTime(ts).UTC().Format(mysqlDateFields[letter].layout), ".")
		if letter == 'k' {
			return strings.TrimPrefix(text, "0")
		}
		return text
	}, strings.Clone)
}

// replaceDateFields rewrites a DATE_FORMAT string. It calls field for each known %x, and other for every other byte.
func replaceDateFields(format string, field func(letter byte) string, other func(string) string) (string, error) {
	var out strings.Builder
	for i := 0; i < len(format); i++ {
		if format[i] == '%' && i+1 < len(format) {
			i++
			if strings.IndexByte("DUuVvXxw", format[i]) >= 0 {
				return "", pgerr.Unsupported("the date format %%%c", format[i])
			}
			if mysqlDateFields[format[i]].layout != "" {
				out.WriteString(field(format[i]))
				continue
			}
		}
		out.WriteString(other(format[i : i+1]))
	}
	return out.String(), nil
}

// mysqlDateTemplate converts a MySQL date format to a template of to_char's.
func mysqlDateTemplate(format string) (string, error) {
	return replaceDateFields(format, func(letter byte) string { return mysqlDateFields[letter].template }, func(other string) string {
		if letter := other[0] | 0x20; 'a' <= letter && letter <= 'z' {
			return `"` + other + `"`
		}
		return other
	})
}

func mysqlAddDays(date int64, iv interval) (int64, error) {
	ts, err := addToDate(date, iv)
	date, _ = datetime.Split(ts)
	if datetime.IsInfinite(ts) {
		return ts, err
	}
	return date, err
}

// mysqlTimestampDiff is TIMESTAMPDIFF: the number of whole units between two timestamps.
func mysqlTimestampDiff(unit interval, from, to int64) (int64, error) {
	_, err := datetime.Between(to, from)
	if err != nil || datetime.IsInfinite(from) || datetime.IsInfinite(to) || unit == (interval{}) {
		return 0, datetime.ErrRange("interval")
	}
	if unit.Months == 0 {
		days, micros := unit.Span()
		return (to - from) / max(days*datetime.Day+micros, 1), nil
	}
	if to < from {
		return -wholeMonths(to, from) / int64(unit.Months), nil
	}
	return wholeMonths(from, to) / int64(unit.Months), nil
}

// wholeMonths counts the complete calendar months between two timestamps, where from is not after to.
func wholeMonths(from, to int64) int64 {
	a, b := datetime.ToTime(from).UTC(), datetime.ToTime(to).UTC()
	intoMonth := func(t time.Time) time.Duration { return t.Sub(time.Date(t.Year(), t.Month(), 1, 0, 0, 0, 0, time.UTC)) }
	months := int64(b.Year()-a.Year())*12 + int64(b.Month()-a.Month())
	if intoMonth(b) < intoMonth(a) {
		months--
	}
	return months
}
