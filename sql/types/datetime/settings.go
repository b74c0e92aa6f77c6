// Package datetime implements the calendar behind date, time, timestamp and interval: their input forms, output
// styles, time zones and arithmetic. It is internal to txdb.
//
// A date counts days and a timestamp counts microseconds from 2000-01-01, in the proleptic Gregorian calendar.
// Both use Infinity and NegInfinity. A "clock" is a time of day, in microseconds since midnight.
//
// Text is read and printed through a session's [Settings]. Reading has two steps, as in PostgreSQL: tokens.go cuts
// the text into tokens, and parse.go or interval_parse.go decides what each one means.
package datetime

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/txdb/txdb/sql/pgerr"
)

// DateStyle is the output format of dates and timestamps.
type DateStyle uint8

// The date styles.
const (
	ISO DateStyle = iota
	SQL
	Postgres
	German
)

// DateOrder is the order of the fields of an ambiguous date.
type DateOrder uint8

// The date orders.
const (
	MDY DateOrder = iota
	DMY
	YMD
)

// IntervalStyle is the output format of intervals.
type IntervalStyle uint8

// The interval styles.
const (
	IntervalPostgres IntervalStyle = iota
	IntervalVerbose
	IntervalSQLStandard
	IntervalISO8601
)

// Settings are the parts of a session that dates and times depend on.
type Settings struct {
	Zone          *time.Location
	DateStyle     DateStyle
	DateOrder     DateOrder
	IntervalStyle IntervalStyle
	// Now gives the meaning of 'now' and 'today'.
	Now func() time.Time
}

func errSetting(name, text string) *pgerr.Error {
	return pgerr.New(pgerr.InvalidParameterValue, `invalid value for parameter "%s": "%s"`, name, text)
}

var (
	dateStyleNames = [...]string{"ISO", "SQL", "Postgres", "German"}
	dateOrderNames = [...]string{"MDY", "DMY", "YMD"}
	dateStyleWords = map[string]DateStyle{"iso": ISO, "sql": SQL, "postgres": Postgres, "german": German}
	dateOrderWords = map[string]DateOrder{
		"ymd": YMD, "dmy": DMY, "euro": DMY, "european": DMY, "mdy": MDY, "us": MDY, "noneuro": MDY, "noneuropean": MDY,
	}
)

// SetDateStyle applies a DateStyle setting and returns its canonical spelling.
func (s *Settings) SetDateStyle(text string) (string, error) {
	style, order := s.DateStyle, s.DateOrder
	var haveStyle, haveOrder, conflict bool
	for word := range strings.SplitSeq(strings.ToLower(text), ",") {
		word = strings.Trim(word, "\" \t")
		if v, ok := dateStyleWords[word]; ok {
			conflict = conflict || haveStyle && v != style
			style = v
			haveStyle = true
			if v == German && !haveOrder {
				order = DMY
			}
		} else if v, ok := dateOrderWords[word]; ok {
			conflict = conflict || haveOrder && v != order
			order = v
			haveOrder = true
		} else if word == "default" {
			if !haveStyle {
				style = ISO
			}
			if !haveOrder {
				order = MDY
			}
		} else {
			return "", errSetting("DateStyle", text).WithDetail(`Unrecognized key word: "%s".`, word)
		}
	}
	if conflict {
		return "", errSetting("DateStyle", text).WithDetail(`Conflicting "DateStyle" specifications.`)
	}
	s.DateStyle = style
	s.DateOrder = order
	return dateStyleNames[style] + ", " + dateOrderNames[order], nil
}

// SetIntervalStyle applies an IntervalStyle setting and returns its canonical spelling.
func (s *Settings) SetIntervalStyle(text string) (string, error) {
	names := []string{"postgres", "postgres_verbose", "sql_standard", "iso_8601"}
	i := slices.Index(names, strings.ToLower(text))
	if i < 0 {
		return "", errSetting("IntervalStyle", text).WithHint("Available values: %s.", strings.Join(names, ", "))
	}
	s.IntervalStyle = IntervalStyle(i)
	return names[i], nil
}

// SetTimeZone applies a TimeZone setting and returns its canonical spelling.
func (s *Settings) SetTimeZone(text string) (string, error) {
	zone := cmp.Or(NamedZone(text), LoadZone(text))
	if hours, err := strconv.ParseFloat(text, 64); err == nil && math.Abs(hours) < maxZoneHours {
		offset := int64(hours * 3600)
		zone = NamedZone(fmt.Sprintf("<%s>%s", appendOffset(nil, offset), appendOffset(nil, -offset)))
	}
	if zone == nil {
		return "", errSetting("TimeZone", text)
	}
	s.Zone = zone
	return zone.String(), nil
}
