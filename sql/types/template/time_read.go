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

// slot is the part of a date or time that a field of the input gives.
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
	slotCount
)

// numberFields gives the slot and the usual width of each field that is a number.
var numberFields = map[string]struct {
	slot  slot
	width int
}{
	"YYYY": {year, 4}, "YYY": {year, 3}, "YY": {year, 2}, "Y": {year, 1},
	"IYYY": {year, 4}, "IYY": {year, 3}, "IY": {year, 2}, "I": {year, 1},
	"CC": {century, 2}, "Q": {ignored, 1}, "MM": {month, 2},
	"WW": {week, 2}, "IW": {week, 2}, "W": {weekOfMonth, 1},
	"DD": {day, 2}, "DDD": {yearDay, 3}, "IDDD": {yearDay, 3}, "D": {weekday, 1}, "ID": {weekday, 1}, "J": {julian, 1},
	"HH": {hour, 2}, "HH12": {hour, 2}, "HH24": {hour, 2}, "MI": {minute, 2},
	"SS": {second, 2}, "SSSS": {daySecond, 4}, "SSSSS": {daySecond, 5}, "MS": {milli, 3}, "US": {micro, 6},
	"FF1": {micro, 1}, "FF2": {micro, 2}, "FF3": {micro, 3}, "FF4": {micro, 4}, "FF5": {micro, 5}, "FF6": {micro, 6},
	"TZH": {offsetHour, 2}, "TZM": {offsetMinute, 2},
}

var (
	gregorianFields = strings.Fields("DDD DD D MM MONTH MON RM WW W Y,YYY YYYY YYY YY Y")
	wordFields      = strings.Fields("MONTH MON DAY DY RM AM PM A.M. P.M. AD BC A.D. B.C. TZ TZH OF FX")
)

const blanks = " \t\n\r\v\f"

// timeReader holds what has been read of a date and time.
type timeReader struct {
	settings       *datetime.Settings
	text, rest     string
	values         [slotCount]int64 // zero if the input has not given it
	iso, gregorian bool             // which conventions the fields so far belong to
	twelveHours    bool
	yearWidth      int
	digits         int   // of the fraction of a second, if the template limits them
	offsetSign     int64 // zero if the input has no numeric offset
	abbreviation   *datetime.Abbreviation
	skipped        int // blanks that were passed over, and that no character of the template has accounted for
}

func errFormat(format string, args ...any) *pgerr.Error {
	return pgerr.New(pgerr.InvalidDatetimeFormat, format, args...)
}

func isSeparator(s string) bool {
	return s[0] <= '~' && !unicode.IsLetter(rune(s[0])) && !isDigit(s[0]) && (s[0] >= ' ' || strings.Contains(blanks, s[:1]))
}

func (r *timeReader) skipBlanks() {
	rest := strings.TrimLeft(r.rest, blanks)
	r.skipped = r.skipped + len(r.rest) - len(rest)
	r.rest = rest
}

// Read reads a date and time. Under FX each character of the template stands
// for one of the input; otherwise blanks and separators are loosely matched.
func (t Time) Read(s *datetime.Settings, text string) (datetime.Input, error) {
	r := &timeReader{settings: s, text: text, rest: text}
	fixedFormat := false
	for i, it := range t {
		if r.rest == "" {
			break
		}
		fixedFormat = fixedFormat || it.name == "FX"
		if !fixedFormat && (it.name != "" || i == 0) {
			r.skipBlanks()
		}
		switch {
		case it.name != "":
			if err := r.field(it, t.isDelimited(i)); err != nil {
				return datetime.Input{}, err
			}
			r.skipped = 0
			if !fixedFormat {
				r.skipBlanks()
			}
		case fixedFormat:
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
	if t[i].fillMode || t[i].ordinal != "" || i+1 == len(t) {
		return true
	}
	if next := t[i+1]; next.name != "" {
		return slices.Contains(wordFields, next.name)
	}
	return !isDigit(t[i+1].written[0])
}

func (r *timeReader) set(it item, s slot, n int64) error {
	if r.values[s] != 0 && r.values[s] != n && s != ignored {
		return errFormat(`conflicting values for "%s" field in formatting string`, it.written).
			WithDetail("This value contradicts a previous setting for the same field type.")
	}
	r.values[s] = n
	return nil
}

// integer reads the number of a field, and also returns how many characters it consumed. Unless the field is
// delimited, the number has exactly width characters.
func (r *timeReader) integer(it item, width int, delimited bool) (n int64, length int, err error) {
	const hint = `If your source string is not fixed-width, try using the "FM" modifier.`
	s := strings.TrimLeft(r.rest, blanks)
	window := s[:min(width, len(s))]
	if !delimited && len(window) < width {
		return 0, 0, errFormat(`source string too short for "%s" formatting field`, it.written).
			WithDetail("Field requires %d characters, but only %d remain.", width, len(window)).WithHint(hint)
	}
	source := either(delimited, s, window)
	unsigned := source[len(matchPrefix(source, "+", "-")):]
	after := strings.TrimLeft(unsigned, "0123456789")
	end := len(source) - len(after)
	if len(after) == len(unsigned) {
		return 0, 0, errFormat(`invalid value "%s" for "%s"`, strings.ToValidUTF8(window, ""), it.written).
			WithDetail("Value must be an integer.")
	} else if !delimited && end < width {
		return 0, 0, errFormat(`invalid value "%s" for "%s"`, strings.ToValidUTF8(window, ""), it.written).
			WithDetail("Field requires %d characters, but only %d could be parsed.", width, end).WithHint(hint)
	}
	n, err = strconv.ParseInt(s[:end], 10, 32)
	if err != nil {
		return 0, 0, pgerr.New(pgerr.DatetimeFieldOverflow, `value for "%s" in source string is out of range`, it.written).
			WithDetail("Value must be in the range -2147483648 to 2147483647.")
	}
	length = len(r.rest) - len(s) + end
	r.rest = s[end:]
	return n, length, nil
}

func (r *timeReader) field(it item, delimited bool) error {
	r.iso = r.iso || it.name[0] == 'I'
	r.gregorian = r.gregorian || slices.Contains(gregorianFields, it.name)
	if r.iso && r.gregorian {
		return errFormat("invalid combination of date conventions").
			WithHint("Do not mix Gregorian and ISO week date conventions in a formatting template.")
	}
	spec, isNumber := numberFields[it.name]
	if !isNumber {
		return r.word(it)
	}
	if it.name == "TZH" || it.name == "TZM" && r.offsetSign == 0 {
		r.sign(it.name == "TZH")
	}
	n, length, err := r.integer(it, spec.width, delimited)
	switch {
	case spec.slot == year:
		r.yearWidth = spec.width
		if spec.width < 4 && length < 4 && n < 1000 {
			n = nearestYear(n)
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

// nearestYear completes a year of up to three digits to the one that is nearest to 2020.
func nearestYear(n int64) int64 {
	switch {
	case n < 70:
		return 2000 + n
	case n < 100:
		return 1900 + n
	case n < 520:
		return 2000 + n
	}
	return 1000 + n
}

func (r *timeReader) skipOrdinal(it item) {
	if it.ordinal != "" {
		r.rest = skipRune(skipRune(r.rest))
	}
}

// sign reads the sign of an offset, if written says that the field has one. A minus sign may already have been
// consumed as a separator.
func (r *timeReader) sign(written bool) {
	r.offsetSign = 1
	if sign := matchPrefix(r.rest, "+", "-", " "); sign != "" && written {
		r.offsetSign = either[int64](sign == "-", -1, 1)
		r.rest = r.rest[1:]
	} else if written && strings.HasSuffix(r.text[:len(r.text)-len(r.rest)], "-") && r.skipped > 0 {
		r.offsetSign = -1
	}
}

// word reads a field that is not a plain number, such as the name of a month.
func (r *timeReader) word(it item) error {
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
		s = pm
		choices = either(len(it.name) > 2, []string{"a.m.", "p.m."}, []string{"am", "pm"})
		r.twelveHours = true
	case "AD", "BC", "A.D.", "B.C.":
		s = bc
		choices = either(len(it.name) > 2, []string{"a.d.", "b.c."}, []string{"ad", "bc"})
	case "DAY", "DY":
		s = weekday
		choices = []string{""}
		for d := range time.Weekday(7) {
			choices = append(choices, either(it.name == "DY", d.String()[:3], d.String()))
		}
	default:
		s = month
		choices = []string{""}
		for m := time.January; m <= time.December; m++ {
			name := either(it.name == "MON", m.String()[:3], m.String())
			choices = append(choices, either(it.name == "RM", roman(int64(m)), name))
		}
	}
	best, size := 0, 0
	for i, choice := range choices {
		if len(choice) > size && strings.EqualFold(r.rest[:min(len(choice), len(r.rest))], choice) {
			best = i
			size = len(choice)
		}
	}
	if size == 0 {
		first, _, _ := strings.Cut(r.rest, " ")
		return errFormat(`invalid value "%s" for "%s"`, first, it.written).
			WithDetail("The given value did not match any of the allowed values for this field.")
	}
	r.rest = r.rest[size:]
	return r.set(it, s, int64(best))
}

// commaYear reads the field Y,YYY.
func (r *timeReader) commaYear(it item) error {
	thousands, _, err := r.integer(it, 1, true)
	rest, found := strings.CutPrefix(r.rest, ",")
	digits := rest[:min(3, len(rest)-len(strings.TrimLeft(rest, "0123456789")))]
	units, _ := strconv.ParseInt(digits, 10, 64) // zero if there are none
	if err != nil {
		return err
	}
	if !found || digits == "" {
		return errFormat(`invalid value "%s" for "Y,YYY"`, r.text)
	}
	r.rest = rest[len(digits):]
	r.yearWidth = 4
	r.skipOrdinal(it)
	return r.set(it, year, thousands*1000+units)
}

func (r *timeReader) zone(it item) (err error) {
	const longestAbbreviation = 10
	if it.name == "TZ" && r.rest != "" && !isSeparator(r.rest) && !isDigit(r.rest[0]) {
		for size := min(len(r.rest), longestAbbreviation); size > 0; size-- {
			if a, ok := r.settings.Abbreviation(strings.ToLower(r.rest[:size])); ok {
				r.abbreviation = &a
				r.offsetSign = 0
				r.rest = r.rest[size:]
				return nil
			}
		}
		return errFormat(`invalid value "%s" for "%s"`, r.rest, it.written).WithDetail("Time zone abbreviation is not recognized.")
	}
	r.sign(true)
	r.values[offsetHour], _, err = r.integer(it, 2, true)
	if err == nil && strings.HasPrefix(r.rest, ":") {
		r.rest = r.rest[1:]
		r.values[offsetMinute], _, err = r.integer(it, 2, true)
	}
	return err
}
