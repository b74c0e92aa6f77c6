package template

import (
	"fmt"
	"strings"
	"time"

	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types/datetime"
)

var timeFields = strings.Fields(`A.D. A.M. AD AM B.C. BC CC DAY DDD DD DY D FF1 FF2 FF3 FF4 FF5 FF6 FX
	HH24 HH12 HH IDDD ID IW IYYY IYY IY I J MI MM MONTH MON MS OF P.M. PM Q RM SSSSS SSSS SS
	TZH TZM TZ US WW W Y,YYY YYYY YYY YY Y`)

// Time is a template for dates and times.
type Time []item

// NewTime reads a template.
func NewTime(template string) Time { return splitTemplate(template, timeFields, true) }

// timeParts holds the fields of a timestamp or of an interval.
type timeParts struct {
	year, month, day, yearDay, clock int64
	date                             time.Time
	isInterval                       bool
	zone                             string
	offset                           int64
}

// Print formats a finite timestamp. Without a zone it has no abbreviation.
func (t Time) Print(ts int64, zone *time.Location) (string, error) {
	var m timeParts
	if zone != nil {
		m.zone, m.offset = datetime.Offset(ts, zone)
	}
	date, clock := datetime.Split(ts + m.offset)
	m.date = datetime.Midnight(date)
	m.clock = clock
	m.year = int64(m.date.Year())
	m.month = int64(m.date.Month())
	m.day = int64(m.date.Day())
	m.yearDay = int64(m.date.YearDay())
	return t.print(m)
}

// PrintInterval formats a finite interval.
func (t Time) PrintInterval(iv datetime.Interval) (string, error) {
	months, days := int64(iv.Months), int64(iv.Days)
	m := timeParts{year: months / 12, month: months % 12, day: days, yearDay: months*30 + days, clock: iv.Micros, isInterval: true}
	m.date = datetime.Midnight(datetime.DateOf(int(m.year), int(m.month), int(m.day)))
	return t.print(m)
}

func (t Time) print(m timeParts) (string, error) {
	var out strings.Builder
	for _, it := range t {
		if it.name == "" {
			out.WriteString(it.written)
			continue
		}
		if text := m.number(it); text != "" {
			out.WriteString(text)
			if it.ordinal != "" {
				out.WriteString(inCaseOf(it.ordinal, ordinalSuffix(text)))
			}
			continue
		}
		text, needsDate := m.word(it)
		if needsDate && m.isInterval {
			return "", pgerr.New(pgerr.InvalidDatetimeFormat, "invalid format specification for an interval value").
				WithHint("Intervals are not tied to specific calendar dates.")
		}
		out.WriteString(text)
	}
	return out.String(), nil
}

// eraYear returns a year as it is printed, where year 0 is 1 BC.
func (m timeParts) eraYear(year int64) int64 {
	if year <= 0 && !m.isInterval {
		return 1 - year
	}
	return year
}

// number prints a field that is a number, and nothing for any other.
func (m timeParts) number(it item) string {
	plain := func(width int, n int64) string {
		if it.fillMode {
			width = 0
		}
		return fmt.Sprintf("%0*d", width, n)
	}
	// signed does not count a minus sign toward the width.
	signed := func(width int, n int64) string { return plain(either(n < 0, width+1, width), n) }
	isoYear, isoWeek := m.date.ISOWeek()
	hour := m.clock / datetime.Hour
	micros := m.clock % datetime.Second
	switch name := it.name; name {
	case "HH", "HH12":
		if hour%12 == 0 {
			return plain(either(hour < 0, 3, 2), 12)
		}
		return signed(2, hour%12)
	case "HH24":
		return signed(2, hour)
	case "MI":
		return signed(2, m.clock/datetime.Minute%60)
	case "SS":
		return signed(2, m.clock/datetime.Second%60)
	case "SSSS", "SSSSS":
		return plain(0, m.clock/datetime.Second)
	case "MS", "US", "FF1", "FF2", "FF3", "FF4", "FF5", "FF6":
		digits := fractionDigits(name)
		return fmt.Sprintf("%0*d", digits, micros/pow10(6-digits))
	case "YYYY", "YYY", "YY", "Y", "IYYY", "IYY", "IY", "I":
		year := m.eraYear(m.year)
		if name[0] == 'I' {
			year = m.eraYear(int64(isoYear))
		}
		if len(name) < 4 {
			year %= pow10(len(name))
		}
		return signed(len(name), year)
	case "Y,YYY":
		return fmt.Sprintf("%d,%03d", m.eraYear(m.year)/1000, m.eraYear(m.year)%1000)
	case "CC":
		if m.isInterval {
			return signed(2, m.year/100)
		}
		if m.year > 0 {
			return signed(2, (m.year+99)/100)
		}
		return signed(2, m.year/100-1)
	case "Q":
		if m.month != 0 {
			return plain(0, (m.month-1)/3+1)
		}
	case "MM":
		return signed(2, m.month)
	case "DDD":
		return plain(3, m.yearDay)
	case "IDDD":
		return plain(3, int64(isoWeek-1)*7+int64(m.date.Weekday()+6)%7+1)
	case "DD":
		return plain(2, m.day)
	case "WW":
		return plain(2, (m.yearDay-1)/7+1)
	case "IW":
		return plain(2, int64(isoWeek))
	case "W":
		return plain(0, (m.day-1)/7+1)
	case "J":
		return plain(0, (m.date.Unix()-datetime.UnixEpoch)/86400+datetime.JulianEpoch)
	case "D", "ID":
		if day := int64(m.date.Weekday()); !m.isInterval {
			return plain(0, either(name == "D", day, (day+6)%7)+1)
		}
	}
	return ""
}

// word prints a field that is not a number. needsDate says that the field has no meaning for an interval.
func (m timeParts) word(it item) (text string, needsDate bool) {
	dotted := func(word string) string {
		return inCaseOf(it.written, either(len(it.name) > 2, word[:1]+"."+word[1:]+".", word))
	}
	minutes := max(m.offset, -m.offset) / datetime.Minute
	sign := either(m.offset < 0, "-", "+")
	switch it.name {
	case "FX", "Q":
		return "", false
	case "AM", "PM", "A.M.", "P.M.":
		return dotted(either(m.clock/datetime.Hour%24 >= 12, "PM", "AM")), false
	case "RM":
		month := m.month
		if month == 0 && m.year == 0 {
			return "", false
		}
		if month <= 0 {
			month = either(month == 0 && m.year >= 0, 12, (month+12)%12+1)
		}
		return fmt.Sprintf("%-*s", either(it.fillMode, 0, 4), inCaseOf(it.written, roman(month))), false
	case "AD", "BC", "A.D.", "B.C.":
		text = dotted(either(m.year > 0, "AD", "BC"))
	case "MONTH", "DAY":
		name := m.date.Format(either(it.name == "DAY", "Monday", "January"))
		text = fmt.Sprintf("%-*s", either(it.unpadded, 0, len("September")), inCaseOf(it.written, name))
	case "MON", "DY":
		text = inCaseOf(it.written, m.date.Format(either(it.name == "DY", "Mon", "Jan")))
	case "TZ":
		text = either(it.written == "tz", strings.ToLower(m.zone), m.zone)
	case "TZH":
		text = fmt.Sprintf("%s%02d", sign, minutes/60)
	case "TZM":
		text = fmt.Sprintf("%02d", minutes%60)
	case "OF":
		text = strings.TrimSuffix(fmt.Sprintf("%s%0*d:%02d", sign, either(it.fillMode, 0, 2), minutes/60, minutes%60), ":00")
	}
	return text, true
}

func fractionDigits(field string) int {
	switch field {
	case "MS":
		return 3
	case "US":
		return 6
	}
	return int(field[len("FF")] - '0')
}

func pow10(exponent int) int64 { return [...]int64{1, 10, 100, 1e3, 1e4, 1e5, 1e6}[exponent] }
