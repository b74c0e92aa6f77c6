package template

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types/datetime"
)

// slot is what a field of the input gives.
type slot int

const (
	ignored slot = iota
	year
	century
	bc
	month
	week
	weekOfMonth
	day
	yearDay
	weekday
	julian
	hour
	pm
	minute
	second
	daySecond
	milli
	micro
	offsetHour
	offsetMinute
	slots
)

// numberFields gives the slot and the usual width of each field that is a number.
var numberFields = map[string]struct {
	slot  slot
	width int
}{
	"YYYY": {year, 4}, "YYY": {year, 3}, "YY": {year, 2}, "Y": {year, 1}, "IYYY": {year, 4}, "IYY": {year, 3}, "IY": {year, 2}, "I": {year, 1},
	"CC": {century, 2}, "Q": {ignored, 1}, "MM": {month, 2}, "WW": {week, 2}, "IW": {week, 2}, "W": {weekOfMonth, 1}, "DD": {day, 2},
	"DDD": {yearDay, 3}, "IDDD": {yearDay, 3}, "D": {weekday, 1}, "ID": {weekday, 1}, "J": {julian, 1},
	"HH": {hour, 2}, "HH12": {hour, 2}, "HH24": {hour, 2}, "MI": {minute, 2}, "SS": {second, 2}, "SSSS": {daySecond, 4}, "SSSSS": {daySecond, 5},
	"MS": {milli, 3}, "US": {micro, 6}, "FF1": {micro, 1}, "FF2": {micro, 2}, "FF3": {micro, 3}, "FF4": {micro, 4}, "FF5": {micro, 5}, "FF6": {micro, 6},
	"TZH": {offsetHour, 2}, "TZM": {offsetMinute, 2},
}

var (
	gregorianFields = strings.Fields("DDD DD D MM MONTH MON RM WW W Y,YYY YYYY YYY YY Y")
	wordFields      = strings.Fields("MONTH MON DAY DY RM AM PM A.M. P.M. AD BC A.D. B.C. TZ TZH OF FX")
)

const blanks = " \t\n\r\v\f"

// reader holds what has been read. A slot of zero has not been given.
type reader struct {
	settings       *datetime.Settings
	text, rest     string
	got            [slots]int64
	iso, gregorian bool
	twelveHours    bool
	yearWidth      int
	digits         int // of the seconds, if the template limits them
	offsetSign     int64
	abbreviation   *datetime.Abbreviation
	// skipped counts the blanks passed over that no character of the template accounts for.
	skipped int
}

func errFormat(format string, args ...any) *pgerr.Error {
	return pgerr.New(pgerr.InvalidDatetimeFormat, format, args...)
}

func isSeparator(s string) bool {
	return s[0] <= '~' && !unicode.IsLetter(rune(s[0])) && !isDigit(s[0]) && (s[0] >= ' ' || strings.Contains(blanks, s[:1]))
}

func (r *reader) skipBlanks() {
	rest := strings.TrimLeft(r.rest, blanks)
	r.skipped, r.rest = r.skipped+len(r.rest)-len(rest), rest
}

// Read reads a date and time. Under FX each character of the template stands
// for one of the input; otherwise blanks and separators are loosely matched.
func (t Time) Read(s *datetime.Settings, text string) (datetime.Input, error) {
	r, exact := &reader{settings: s, text: text, rest: text}, false
	for i, it := range t {
		if r.rest == "" {
			break
		}
		exact = exact || it.name == "FX"
		if !exact && (it.name != "" || i == 0) {
			r.skipBlanks()
		}
		switch {
		case it.name != "":
			if err := r.field(it, t.isDelimited(i)); err != nil {
				return datetime.Input{}, err
			}
			r.skipped = 0
			if !exact {
				r.skipBlanks()
			}
		case exact:
			r.rest = skipRune(r.rest)
		case !it.quoted && isSeparator(it.written) && r.rest != "" && isSeparator(r.rest):
			r.rest = r.rest[1:]
		case !it.quoted && isSeparator(it.written) || r.skipped > 0:
			r.skipped--
		default:
			r.rest = skipRune(r.rest)
		}
	}
	return r.result()
}

// isDelimited reports whether field i ends where its digits do, rather than at its width.
func (t Time) isDelimited(i int) bool {
	if t[i].compact || t[i].ordinal != "" || i+1 == len(t) {
		return true
	} else if next := t[i+1]; next.name != "" {
		return slices.Contains(wordFields, next.name)
	}
	return !isDigit(t[i+1].written[0])
}

func (r *reader) set(it item, s slot, n int64) error {
	if r.got[s] != 0 && r.got[s] != n && s != ignored {
		return errFormat(`conflicting values for "%s" field in formatting string`, it.written).
			WithDetail("This value contradicts a previous setting for the same field type.")
	}
	r.got[s] = n
	return nil
}

// integer also returns how many characters it took.
func (r *reader) integer(it item, width int, delimited bool) (n int64, length int, err error) {
	const hint = `If your source string is not fixed-width, try using the "FM" modifier.`
	s := strings.TrimLeft(r.rest, blanks)
	window := s[:min(width, len(s))]
	if !delimited && len(window) < width {
		return 0, 0, errFormat(`source string too short for "%s" formatting field`, it.written).
			WithDetail("Field requires %d characters, but only %d remain.", width, len(window)).WithHint(hint)
	}
	source := either(delimited, s, window)
	unsigned := source[len(anyPrefix(source, "+", "-")):]
	after := strings.TrimLeft(unsigned, "0123456789")
	end := len(source) - len(after)
	if len(after) == len(unsigned) {
		return 0, 0, errFormat(`invalid value "%s" for "%s"`, strings.ToValidUTF8(window, ""), it.written).WithDetail("Value must be an integer.")
	} else if !delimited && end < width {
		return 0, 0, errFormat(`invalid value "%s" for "%s"`, strings.ToValidUTF8(window, ""), it.written).
			WithDetail("Field requires %d characters, but only %d could be parsed.", width, end).WithHint(hint)
	}
	n, err = strconv.ParseInt(s[:end], 10, 32)
	if err != nil {
		return 0, 0, pgerr.New(pgerr.DatetimeFieldOverflow, `value for "%s" in source string is out of range`, it.written).
			WithDetail("Value must be in the range -2147483648 to 2147483647.")
	}
	length, r.rest = len(r.rest)-len(s)+end, s[end:]
	return n, length, nil
}

func (r *reader) field(it item, delimited bool) error {
	r.iso, r.gregorian = r.iso || it.name[0] == 'I', r.gregorian || slices.Contains(gregorianFields, it.name)
	if r.iso && r.gregorian {
		return errFormat("invalid combination of date conventions").
			WithHint("Do not mix Gregorian and ISO week date conventions in a formatting template.")
	}
	spec, isNumber := numberFields[it.name]
	if !isNumber {
		return r.word(it)
	} else if it.name == "TZH" || it.name == "TZM" && r.offsetSign == 0 {
		r.sign(it.name == "TZH")
	}
	n, length, err := r.integer(it, spec.width, delimited)
	switch {
	case spec.slot == year:
		r.yearWidth = spec.width
		if spec.width < 4 && length < 4 && n < 1000 {
			// A short year is the nearest one to 2020.
			n += either[int64](n < 70 || n >= 100 && n < 520, 2000, either[int64](n < 100, 1900, 1000))
		}
	case spec.slot == milli || spec.slot == micro:
		n *= pow10(max(either(spec.slot == milli, 3, 6)-length, 0))
		if it.name[0] == 'F' {
			r.digits = spec.width
		}
	case it.name == "ID":
		n = either(n >= 7, 1, n+1)
	case it.name == "HH" || it.name == "HH12":
		r.twelveHours = true
	}
	r.skipOrdinal(it)
	return cmp.Or(err, r.set(it, spec.slot, n))
}

func (r *reader) skipOrdinal(it item) {
	if it.ordinal != "" {
		r.rest = skipRune(skipRune(r.rest))
	}
}

// sign reads the sign of an offset. A minus may have been taken for a separator.
func (r *reader) sign(written bool) {
	r.offsetSign = 1
	if sign := anyPrefix(r.rest, "+", "-", " "); sign != "" && written {
		r.offsetSign, r.rest = either[int64](sign == "-", -1, 1), r.rest[1:]
	} else if written && strings.HasSuffix(r.text[:len(r.text)-len(r.rest)], "-") && r.skipped > 0 {
		r.offsetSign = -1
	}
}

func (r *reader) word(it item) error {
	var s slot
	var choices []string
	switch it.name {
	case "FX":
		return nil
	case "Y,YYY":
		return r.commaYear(it)
	case "TZ", "OF":
		return r.zone(it)
	case "AM", "PM", "A.M.", "P.M.":
		s, choices, r.twelveHours = pm, either(len(it.name) > 2, []string{"a.m.", "p.m."}, []string{"am", "pm"}), true
	case "AD", "BC", "A.D.", "B.C.":
		s, choices = bc, either(len(it.name) > 2, []string{"a.d.", "b.c."}, []string{"ad", "bc"})
	case "DAY", "DY":
		s, choices = weekday, []string{""}
		for d := range time.Weekday(7) {
			choices = append(choices, either(it.name == "DY", d.String()[:3], d.String()))
		}
	default:
		s, choices = month, []string{""}
		for m := time.January; m <= time.December; m++ {
			choices = append(choices, either(it.name == "RM", roman(int64(m)), either(it.name == "MON", m.String()[:3], m.String())))
		}
	}
	best, size := 0, 0
	for i, choice := range choices {
		if len(choice) > size && strings.EqualFold(r.rest[:min(len(choice), len(r.rest))], choice) {
			best, size = i, len(choice)
		}
	}
	if size == 0 {
		first, _, _ := strings.Cut(r.rest, " ")
		return errFormat(`invalid value "%s" for "%s"`, first, it.written).WithDetail("The given value did not match any of the allowed values for this field.")
	}
	r.rest = r.rest[size:]
	return r.set(it, s, int64(best))
}

func (r *reader) commaYear(it item) error {
	thousands, _, err := r.integer(it, 1, true)
	rest, found := strings.CutPrefix(r.rest, ",")
	digits := rest[:min(3, len(rest)-len(strings.TrimLeft(rest, "0123456789")))]
	units, _ := strconv.ParseInt(digits, 10, 64) // zero if there are none
	if err != nil {
		return err
	} else if !found || digits == "" {
		return errFormat(`invalid value "%s" for "Y,YYY"`, r.text)
	}
	r.rest, r.yearWidth = rest[len(digits):], 4
	r.skipOrdinal(it)
	return r.set(it, year, thousands*1000+units)
}

func (r *reader) zone(it item) (err error) {
	const longestAbbreviation = 10
	if it.name == "TZ" && r.rest != "" && !isSeparator(r.rest) && !isDigit(r.rest[0]) {
		for size := min(len(r.rest), longestAbbreviation); size > 0; size-- {
			if a, ok := r.settings.Abbreviation(strings.ToLower(r.rest[:size])); ok {
				r.abbreviation, r.offsetSign, r.rest = &a, 0, r.rest[size:]
				return nil
			}
		}
		return errFormat(`invalid value "%s" for "%s"`, r.rest, it.written).WithDetail("Time zone abbreviation is not recognized.")
	}
	r.sign(true)
	r.got[offsetHour], _, err = r.integer(it, 2, true)
	if err == nil && strings.HasPrefix(r.rest, ":") {
		r.rest = r.rest[1:]
		r.got[offsetMinute], _, err = r.integer(it, 2, true)
	}
	return err
}

// fullYear returns the year, in which 0 is 1 BC.
func (r *reader) fullYear() int64 {
	y, c, sign := r.got[year], r.got[century], 1-2*r.got[bc]
	if c == 0 || y != 0 && r.yearWidth > 2 {
		return y*sign - (y*sign)>>63
	}
	within := either(y == 0, either[int64](c*sign < 0, 100, 1), (y+99)%100+1)
	c *= sign
	if c > 0 {
		return (c-1)*100 + within
	}
	return (c+1)*100 - within + 1
}

func (r *reader) date() (int64, error) {
	got, outOfRange := r.got, datetime.ErrField(r.text)
	y, m, d := int(r.fullYear()), 1, 1
	if y != int(int32(y)) || int64(int32(7*got[week])) != 7*got[week] {
		return 0, outOfRange
	}
	switch {
	case got[week] != 0 && r.iso:
		y, m, d = datetime.Civil(datetime.ISOWeekStart(y, int(got[week])) + either(got[weekday] == 0, 0, (got[weekday]+5)%7))
	case got[week] != 0:
		got[yearDay] = 7*got[week] - 6
	case got[julian] != 0:
		y, m, d = datetime.Civil(got[julian] - datetime.JulianEpoch)
	}
	if got[weekOfMonth] != 0 {
		got[day] = 7*got[weekOfMonth] - 6
	}
	m, d = cmp.Or(int(got[month]), m), cmp.Or(int(got[day]), d)
	if n := got[yearDay]; n != 0 && (m <= 1 || d <= 1) {
		date := datetime.DateOf(y, 1, int(n))
		sameYear, dayMonth, dayDay := datetime.Civil(date)
		switch {
		case y == 0 && got[bc] == 0:
			return 0, errFormat("cannot calculate day of year without year information")
		case r.iso:
			return datetime.ISOWeekStart(y, 1) + n - 1, nil
		case sameYear != y:
			return 0, outOfRange
		}
		m, d = either(m <= 1, dayMonth, m), either(d <= 1, dayDay, d)
	}
	if m < 1 || m > 12 || d < 1 || d > datetime.DaysInMonth(y, m) {
		return 0, outOfRange
	}
	return datetime.DateOf(y, m, d), nil
}

func (r *reader) result() (in datetime.Input, err error) {
	got := r.got
	h, m, s := cmp.Or(got[hour], got[daySecond]/3600), cmp.Or(got[minute], got[daySecond]/60%60), cmp.Or(got[second], got[daySecond]%60)
	if r.twelveHours {
		if h < 1 || h > 12 {
			return in, errFormat(`hour "%d" is invalid for the 12-hour clock`, h).WithHint("Use the 24-hour clock, or give an hour between 1 and 12.")
		}
		h = h%12 + 12*got[pm]
	}
	micros := got[milli]*1000 + got[micro]
	in.Date, err = r.date()
	if err != nil {
		return in, err
	} else if min(h, m, s, micros) < 0 || h > 23 || m > 59 || s > 59 || micros >= datetime.Second {
		return in, datetime.ErrField(r.text)
	}
	in.Clock = datetime.RoundMicros(h*datetime.Hour+m*datetime.Minute+s*datetime.Second+micros, cmp.Or(r.digits, 6))
	if r.offsetSign != 0 {
		if min(got[offsetHour], got[offsetMinute]) < 0 || got[offsetHour] > 15 || got[offsetMinute] > 59 {
			return in, datetime.ErrOffset(r.text)
		}
		in.Zone = time.FixedZone("", int(r.offsetSign*(got[offsetHour]*3600+got[offsetMinute]*60)))
	} else if r.abbreviation != nil {
		local, _ := datetime.Join(in.Date, in.Clock)
		in.Zone = r.abbreviation.Location(local)
	}
	return in, nil
}
