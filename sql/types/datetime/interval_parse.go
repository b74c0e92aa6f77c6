package datetime

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/txdb/txdb/sql/pgerr"
)

// intervalSum adds up the amounts of an interval exactly, and records whether any field overflowed.
type intervalSum struct {
	years, months, days, micros int64
	overflow                    bool
}

// addProduct adds n*per to a field, which overflows if it no longer fits the given number of bits.
func (t *intervalSum) addProduct(field *int64, bits uint, n, per int64) {
	product := n * per
	sum := *field + product
	if product/per != n || (sum > *field) != (product > 0) || sum<<(64-bits)>>(64-bits) != sum {
		t.overflow = true
	}
	*field = sum
}

// add takes whole + part units. A part of a month or day spills into smaller fields.
func (t *intervalSum) add(unit string, whole int64, part float64) {
	size := Units[unit]
	switch {
	case size.Months >= 12:
		t.addProduct(&t.years, 32, whole, int64(size.Months/12))
		t.addProduct(&t.months, 32, int64(math.RoundToEven(part*float64(size.Months))), 1)
		return
	case size.Months > 0:
		t.addProduct(&t.months, 32, whole, 1)
		size.Days = 30
	case size.Days > 0:
		t.addProduct(&t.days, 32, whole, int64(size.Days))
	default:
		t.addProduct(&t.micros, 64, whole, size.Micros)
	}
	if size.Days > 0 {
		days, rest := math.Modf(part * float64(size.Days))
		t.addProduct(&t.days, 32, int64(days), 1)
		part = rest
		size.Micros = Day
	}
	micros, rest := math.Modf(part * float64(size.Micros))
	t.addProduct(&t.micros, 64, int64(micros+math.RoundToEven(rest)), 1)
}

func (t *intervalSum) negate() {
	old := *t
	*t = intervalSum{overflow: old.overflow}
	t.addProduct(&t.years, 32, -old.years, 1)
	t.addProduct(&t.months, 32, -old.months, 1)
	t.addProduct(&t.days, 32, -old.days, 1)
	t.micros = -old.micros
	t.overflow = t.overflow || old.micros == math.MinInt64
}

// ParseInterval reads an interval. A bare number is in the last of the fields.
func (s *Settings) ParseInterval(text string, fields int32) (Interval, error) {
	var t intervalSum
	tokens, problem := tokenize(nil, text)
	if len(tokens) == 1 && strings.TrimLeft(tokens[0].text, "+-") == "infinity" {
		if tokens[0].text[0] == '-' {
			return InfiniteInterval(-1), nil
		}
		return InfiniteInterval(1), nil
	}
	if strings.HasPrefix(text, "P") {
		problem = t.readISO(text[1:])
	} else if problem == nil {
		problem = t.read(tokens, fields, s.IntervalStyle == IntervalSQLStandard)
	}
	if problem == errField || problem == nil && t.overflow {
		return Interval{}, pgerr.New(pgerr.IntervalFieldOverflow, `interval field value out of range: "%s"`, text)
	}
	if problem != nil {
		return Interval{}, clientError(problem, "interval", text)
	}
	iv := Interval{t.micros, int32(t.days), int32(12*t.years + t.months)}
	if int64(iv.Months) != 12*t.years+t.months {
		return iv, ErrRange("interval")
	}
	return iv, nil
}

// read reads the tokens of an interval. It goes from right to left, since a unit follows its number. standard is set
// under IntervalStyle sql_standard.
func (t *intervalSum) read(tokens []token, fields int32, standard bool) error {
	ago := len(tokens) > 0 && tokens[len(tokens)-1].text == "ago"
	if ago {
		tokens = tokens[:len(tokens)-1]
	}
	if len(tokens) == 0 {
		return errFormat
	}
	// In the SQL standard, a leading minus that is the only sign covers every field.
	laterSign := slices.ContainsFunc(tokens[1:], func(t token) bool { return t.shape == signedToken })
	allNegative := standard && tokens[0].text[0] == '-' && !laterSign
	names := strings.Fields("second " + FieldRanges[fields])
	unit := names[len(names)-1]
	awaitsNumber := false
	var used []string
	for _, token := range slices.Backward(tokens) {
		if token.shape == wordToken {
			unit = UnitName(token.text)
			if awaitsNumber || Units[unit] == (Interval{}) || unit == "quarter" {
				return errFormat
			}
			awaitsNumber = true
			continue
		}
		text := token.text
		if allNegative && text[0] != '-' {
			text = "-" + text
		}
		stated, err := t.amount(text, unit, fields)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(stated, func(unit string) bool { return slices.Contains(used, unit) }) {
			return errFormat
		}
		used = append(used, stated...)
		unit = stated[0]
		awaitsNumber = false
		if unit == "hour" {
			unit = "day"
		}
	}
	if awaitsNumber {
		return errFormat
	}
	if ago {
		t.negate()
	}
	return nil
}

var clockUnits = []string{"hour", "minute", "second", "millisecond", "microsecond"}

// amount adds a number of units, a clock, or years-months. It returns the units that this states.
func (t *intervalSum) amount(text, unit string, fields int32) (stated []string, err error) {
	sign := int64(1)
	if text[0] == '-' {
		sign = -1
	}
	if strings.Contains(text, ":") {
		hours, micros, err := readClock(strings.TrimLeft(text, "+-"), fields == maskMinute|maskSecond)
		if err != nil && !isDigit(text[0]) {
			err = errFormat
		}
		t.add("hour", sign*hours, 0)
		t.add("microsecond", sign*micros, 0)
		return clockUnits, err
	}
	whole, rest, err := cutInt(strings.Replace(text, "-.", "-0.", 1), 64)
	if monthText, ok := strings.CutPrefix(rest, "-"); ok && err == nil {
		months, rest, err := cutInt(monthText, 32)
		if err != nil || months < 0 || months > 11 {
			return nil, errField
		}
		if rest != "" {
			return nil, errFormat
		}
		t.addProduct(&t.months, 32, whole, 12)
		t.add("month", sign*months, 0)
		return []string{"month"}, nil
	}
	part, badFraction := fraction(rest)
	t.add(unit, whole, float64(sign)*part)
	if unit == "second" && part != 0 {
		return clockUnits[2:], cmp.Or(err, badFraction)
	}
	return []string{unit}, cmp.Or(err, badFraction)
}

var isoNumber = regexp.MustCompile(`^-?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?`)

// readISO reads what follows the P of ISO 8601's forms: 1Y2M3DT4H, 0001-02-03T04:00:00 and 00010203T040000.
func (t *intervalSum) readISO(text string) error {
	if text == "" {
		return errFormat
	}
	date, clock, _ := strings.Cut(text, "T")
	if err := t.readISOHalf(date, "YMDW", "-", len("YYYYMMDD"), "year", "month", "day", "week"); err != nil {
		return err
	}
	return t.readISOHalf(clock, "HMS", ":", len("HHMMSS"), clockUnits...)
}

// readISOHalf reads the part before or after the T. That is numbers each followed by one of the designators, or
// numbers with separators between them, or one number of packedDigits digits. units names the fields, in the order of
// designators.
func (t *intervalSum) readISOHalf(text, designators, separator string, packedDigits int, units ...string) error {
	designated := strings.ContainsAny(text, designators)
	for i := 0; text != ""; i++ {
		number := isoNumber.FindString(text)
		f, err := strconv.ParseFloat(number, 64)
		if err != nil {
			return errFormat
		}
		if math.Abs(f) > 1e15 {
			return errField
		}
		integer, part := math.Modf(f)
		whole := int64(integer)
		rest := text[len(number):]
		digits, _, _ := strings.Cut(strings.TrimPrefix(number, "-"), ".")
		switch {
		case designated && rest != "" && strings.IndexByte(designators, rest[0]) >= 0:
			t.add(units[strings.IndexByte(designators, rest[0])], whole, part)
		case designated || i > 2 || rest != "" && (rest[:1] != separator || len(rest) == 1):
			return errFormat
		case i == 0 && rest == "" && len(digits) == packedDigits:
			t.add(units[0], whole/10000, 0)
			t.add(units[1], whole/100%100, 0)
			t.add(units[2], whole%100, 0)
			t.add(either(separator == "-", "day", "microsecond"), 0, part)
		default:
			t.add(units[i], whole, part)
		}
		text = rest[min(1, len(rest)):]
	}
	return nil
}
