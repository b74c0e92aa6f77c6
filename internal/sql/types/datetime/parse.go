package datetime

import (
	"cmp"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/txdb/txdb/internal/pgerr"
)

// Input is a date or time as it was written.
type Input struct {
	Date, Clock       int64 // Date may be infinite
	HasDate, HasClock bool
	Zone              *time.Location
}

var (
	clockField  = regexp.MustCompile(`^t?(\d+):(\d+)(?::(\d+)(\.\d*)?)?`)
	packedClock = regexp.MustCompile(`^t?(\d\d)(\d\d)(\d\d)?(\.\d+)?(?:$|[^0-9:])`)
	dateField   = regexp.MustCompile(`^(\d+|[a-z]{3,9})[-/.](\d+|[a-z]{3,9})[-/.](\d+)`)
	offsetField = regexp.MustCompile(`^([-+]) ?(\d\d??)(?::?(\d\d))?(?::(\d\d))?\b`)
	wordField   = regexp.MustCompile(`^(?:\d+|[a-z][a-z0-9/_+:-]*)`)
)

// atoi reads digits that a pattern matched. It saturates, and "" is 0.
func atoi(digits string) int {
	n, _ := strconv.ParseInt(digits, 10, 32)
	return int(n)
}

func fractionMicros(fraction string) int64 {
	f, _ := strconv.ParseFloat("0"+fraction, 64)
	return int64(math.RoundToEven(f * 1e6))
}

// MonthNumber returns the month that a lower-case word names, or 0.
func MonthNumber(word string) int {
	for m := time.January; m <= time.December; m++ {
		if name := strings.ToLower(m.String()); word == name || word == name[:3] || word == "sept" && m == time.September {
			return int(m)
		}
	}
	return 0
}

func isNoise(word string) bool {
	for d := time.Sunday; d <= time.Saturday; d++ {
		if len(word) >= 3 && strings.HasPrefix(strings.ToLower(d.String()), word) {
			return true
		}
	}
	return word == "at" || word == "on" || word == "ad"
}

func errSyntax(typeName, text string) error {
	return pgerr.New(pgerr.InvalidDatetimeFormat, `invalid input syntax for type %s: "%s"`, typeName, text)
}

func errField(text string) *pgerr.Error {
	return pgerr.New(pgerr.DatetimeFieldOverflow, `date/time field value out of range: "%s"`, text)
}

type parser struct {
	Input
	*Settings
	text, typeName string
	parts          []string // year, month and day, in the order written
	meridiem       string
	bc             bool
}

// Parse reads a date, a time of day, or both. typeName is "time" if only the
// time is needed, and otherwise names the type in errors.
func (s *Settings) Parse(text, typeName string) (Input, error) {
	p := parser{Settings: s, text: text, typeName: typeName}
	rest := strings.ToLower(strings.TrimSpace(text))
	switch rest {
	case "infinity", "+infinity":
		p.Date, p.HasDate, rest = Infinity, true, ""
	case "-infinity":
		p.Date, p.HasDate, rest = NegInfinity, true, ""
	}
	for rest != "" {
		size, err := p.field(rest)
		if err != nil {
			return p.Input, err
		}
		rest = strings.TrimLeft(rest[size:], " \t\r\n,")
	}
	if p.meridiem != "" {
		if p.Clock >= 13*Hour {
			return p.Input, errField(text)
		}
		if p.Clock %= 12 * Hour; p.meridiem == "pm" {
			p.Clock += 12 * Hour
		}
	}
	err := p.resolveDate()
	if err == nil && (typeName == "time" && !p.HasClock || typeName != "time" && !p.HasDate) {
		err = errSyntax(typeName, text)
	}
	return p.Input, err
}

// field reads the field that starts s, and returns its length.
func (p *parser) field(s string) (int, error) {
	if m := dateField.FindStringSubmatch(s); m != nil {
		p.parts = append(p.parts, m[1:]...)
		return len(m[0]), nil
	}
	if m := clockField.FindStringSubmatch(s); m != nil && !p.HasClock {
		return len(m[0]), p.setClock(m)
	}
	if m := packedClock.FindStringSubmatch(s); m != nil && !p.HasClock && (len(p.parts) == 3 || p.typeName == "time") {
		return len(strings.TrimRightFunc(m[0], func(r rune) bool { return r < '0' || r > '9' })), p.setClock(m)
	}
	if m := offsetField.FindStringSubmatch(s); m != nil && p.Input.Zone == nil {
		if atoi(m[2]) > 15 || atoi(m[3]) > 59 || atoi(m[4]) > 59 {
			return 0, pgerr.New(pgerr.InvalidTimeZoneDisplacementValue, `time zone displacement out of range: "%s"`, p.text)
		}
		p.Input.Zone = time.FixedZone("", offsetSeconds(m[1], m[2], m[3], m[4]))
		return len(m[0]), nil
	}
	word := wordField.FindString(s)
	days, relative := map[string]int64{"yesterday": -1, "today": 0, "tomorrow": 1}[word]
	switch {
	case word == "":
		return 0, errSyntax(p.typeName, p.text)
	case word[0] <= '9' && p.parts == nil && len(word) >= 6:
		n := len(word)
		p.parts, p.Settings = []string{word[:n-4], word[n-4 : n-2], word[n-2:]}, &Settings{DateOrder: YMD, Zone: p.Settings.Zone, Now: p.Now}
	case word[0] <= '9' || MonthNumber(word) > 0:
		p.parts = append(p.parts, word)
	case word == "am" || word == "pm":
		p.meridiem = word
	case word == "bc":
		p.bc = true
	case word == "epoch":
		p.Input = Input{Date: DateOf(1970, 1, 1), HasDate: true, Zone: time.UTC}
	case word == "allballs":
		p.HasClock, p.Input.Zone = true, time.UTC
	case word == "now":
		p.Date, p.Clock = Split(ToLocal(FromTime(p.Now()), p.Settings.Zone))
		p.HasDate, p.HasClock = true, true
	case relative:
		today, _ := Split(ToLocal(FromTime(p.Now()), p.Settings.Zone))
		p.Date, p.HasDate = today+days, true
	case isNoise(word):
	case p.Input.Zone == nil && LoadZone(word) != nil:
		p.Input.Zone = LoadZone(word)
	case strings.Contains(word, "/"):
		return 0, pgerr.New(pgerr.InvalidParameterValue, `time zone "%s" not recognized`, word)
	default:
		return 0, errSyntax(p.typeName, p.text)
	}
	return len(word), nil
}

func (p *parser) setClock(m []string) error {
	hour, minute, second := int64(atoi(m[1])), int64(atoi(m[2])), int64(atoi(m[3]))
	p.Clock, p.HasClock = hour*Hour+minute*Minute+second*Second+fractionMicros(m[4]), true
	if hour > 24 || minute > 59 || second > 60 || p.Clock > Day {
		return errField(p.text)
	}
	return nil
}

func (p *parser) resolveDate() error {
	if p.parts == nil {
		return nil
	}
	if len(p.parts) != 3 || p.HasDate {
		return errSyntax(p.typeName, p.text)
	}
	y, m, d := p.parts[0], p.parts[1], p.parts[2]
	switch yearFirst := len(y) > 2 || p.DateOrder == YMD && len(d) <= 2; {
	case MonthNumber(y) > 0:
		m, d, y = y, m, d
	case yearFirst:
	case p.DateOrder == DMY || MonthNumber(m) > 0:
		d, y = y, d
	default:
		m, d, y = y, m, d
	}
	if y[0] > '9' || d[0] > '9' || m[0] > '9' && MonthNumber(m) == 0 {
		return errSyntax(p.typeName, p.text)
	}
	year, month, day := atoi(y), cmp.Or(MonthNumber(m), atoi(m)), atoi(d)
	if len(y) <= 2 && !p.bc {
		year = 1970 + (year+30)%100
	}
	if year == 0 {
		return errField(p.text)
	}
	if p.bc {
		year = 1 - year
	}
	if month < 1 || month > 12 || day < 1 || day > 31 {
		return errField(p.text).WithHint(`Perhaps you need a different "DateStyle" setting.`)
	}
	if day > DaysInMonth(year, month) {
		return errField(p.text)
	}
	p.Date, p.HasDate = DateOf(year, month, day), true
	return nil
}
