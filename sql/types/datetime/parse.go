package datetime

import (
	"cmp"
	"strings"
	"time"

	"github.com/txdb/txdb/sql/pgerr"
)

// Input is a date or time as it was written.
type Input struct {
	Date, Clock int64 // Date may be infinite
	Zone        *time.Location
}

// part is a set of the parts of a date or time. An input may state each of them once.
type part uint

const (
	yearPart part = 1 << iota
	monthPart
	dayPart
	clockPart
	zonePart
	eraPart
	meridiemPart
	weekdayPart
	daylightPart
	specialPart
	dateParts = yearPart | monthPart | dayPart
)

// parser holds what the tokens of a date or time have said so far.
type parser struct {
	*Settings
	timeOnly bool // the input is for time or timetz
	seen     part
	repeated bool   // some part was stated twice
	label    string // "t" or "j", which says that the next token is a time or a Julian day

	year, month, day, dayOfYear int
	shortYear                   bool // the year was written with one or two digits
	namedMonth                  bool // the month was written as a word
	computed                    bool // the date comes from a Julian day or a word such as "today"
	bc                          bool

	hour     int64
	micros   int64  // past the hour
	meridiem string // "am" or "pm"
	special  string // "epoch" or an infinity

	zone             *time.Location
	zoneOffsetVaries bool // the zone has had more than one offset
	abbreviation     Abbreviation
	isAbbreviated    bool
}

// Parse reads a date with an optional time of day. typeName is for errors.
func (s *Settings) Parse(text, typeName string) (Input, error) {
	p := parser{Settings: s}
	in, problem := p.parse(text)
	return in, clientError(problem, typeName, text)
}

// ParseClock reads a time of day. Its Date is today if none is written.
func (s *Settings) ParseClock(text, typeName string) (Input, error) {
	p := parser{Settings: s, timeOnly: true}
	in, problem := p.parse(text)
	return in, clientError(problem, typeName, text)
}

func (p *parser) parse(text string) (Input, error) {
	tokens, err := tokenize(make([]token, 0, 8), text)
	if err != nil {
		return Input{}, err
	}
	for i, t := range tokens {
		// Only the first token of a time can be a date, and only if a time or a zone follows.
		mayBeDate := !p.timeOnly || i == 0 && len(tokens) > 1 &&
			(tokens[len(tokens)-1].shape == delimitedToken || tokens[1].shape == clockToken)
		if err := p.token(t, mayBeDate); err != nil {
			return Input{}, err
		}
		if p.repeated {
			return Input{}, errFormat
		}
	}
	return p.finish()
}

// mark records that the input has stated some parts.
func (p *parser) mark(parts part) {
	p.repeated = p.repeated || p.seen&parts != 0
	p.seen |= parts
}

// token reads one token.
func (p *parser) token(t token, mayBeDate bool) (err error) {
	label := p.label
	p.label = ""
	switch {
	case label != "" && (t.shape == wordToken || t.shape == signedToken || t.shape == clockToken && label != "t"):
		return errFormat
	case t.shape == wordToken:
		return p.word(t.text)
	case t.shape == signedToken:
		return p.offset(t.text)
	case t.shape == clockToken:
		p.mark(clockPart)
		p.hour, p.micros, err = readClock(t.text, false)
		if err == nil && (p.hour > 24 || p.hour*Hour+p.micros > Day) {
			err = errField
		}
		return err
	case t.shape == numberToken && label == "":
		return p.bareNumber(t.text, mayBeDate)
	case label == "" && mayBeDate && p.seen&(monthPart|dayPart) != monthPart|dayPart:
		return p.delimitedDate(t.text)
	case label == "" && !isDigit(t.text[0]):
		if !p.namedZone(t.text) {
			return pgerr.New(pgerr.InvalidParameterValue, `time zone "%s" not recognized`, t.text)
		}
		return nil
	}
	// What is left is a Julian day or a time without separators, and perhaps an offset west.
	number, west, zoned := strings.Cut(t.text, "-")
	if zoned {
		err = p.offset("-" + west)
	}
	if label == "j" {
		return cmp.Or(err, p.julian(number))
	}
	return cmp.Or(err, p.concatenated(number, false))
}

// offset reads a numeric zone such as -08:00.
func (p *parser) offset(text string) error {
	seconds, err := readOffset(text)
	p.mark(zonePart)
	p.zone = time.FixedZone("", seconds)
	return err
}

// namedZone looks up a zone by name, and reports whether it exists.
func (p *parser) namedZone(name string) bool {
	p.mark(zonePart)
	p.zone = NamedZone(name)
	if p.zone != nil {
		start, end := ToTime(0).In(p.zone).ZoneBounds()
		p.zoneOffsetVaries = !start.IsZero() || !end.IsZero()
	}
	return p.zone != nil
}

func (p *parser) setDate(date int64) {
	p.mark(dateParts)
	p.year, p.month, p.day = Civil(date)
	p.computed = true
}

// julian reads a Julian day, whose fraction gives the time.
func (p *parser) julian(text string) error {
	day, rest, err := cutInt(text, 32)
	f, badFraction := fraction(rest)
	p.setDate(day - JulianEpoch)
	if rest != "" {
		p.mark(clockPart)
		p.micros = int64(f * float64(Day))
	}
	return cmp.Or(err, badFraction)
}

func (p *parser) today() (date, clock int64) { return Split(ToLocal(FromTime(p.Now()), p.Zone)) }

var daysFromToday = map[string]int64{"yesterday": -1, "today": 0, "tomorrow": 1}

func (p *parser) word(word string) error {
	switch word {
	case "at", "on":
	case "t":
		p.label = word
		if !p.timeOnly && p.seen&dateParts != dateParts {
			return errFormat
		}
	case "j", "jd", "julian":
		p.label = "j"
	case "am", "pm":
		p.mark(meridiemPart)
		p.meridiem = word
	case "ad", "bc":
		p.mark(eraPart)
		p.bc = word == "bc"
	case "dst":
		p.mark(daylightPart)
	case "allballs":
		p.mark(clockPart | zonePart)
		p.zone = time.UTC
	case "now":
		date, clock := p.today()
		_, offset := p.Now().In(p.Zone).Zone()
		p.setDate(date)
		p.mark(clockPart | zonePart)
		p.micros = clock
		p.zone = time.FixedZone("", offset)
	case "yesterday", "today", "tomorrow":
		date, _ := p.today()
		p.setDate(date + daysFromToday[word])
	case "epoch", "infinity", "+infinity", "-infinity":
		p.mark(specialPart | dateParts | zonePart)
		p.special = word
		if p.timeOnly {
			return errFormat
		}
		p.mark(clockPart)
	default:
		return p.name(word)
	}
	return nil
}

// name reads the name of a month, weekday or zone.
func (p *parser) name(word string) error {
	switch month := months[word]; {
	case p.timeOnly && (month != 0 || weekdays[word]):
		return errFormat
	case weekdays[word]:
		p.mark(weekdayPart)
	case month == 0:
		p.abbreviation, p.isAbbreviated = p.Abbreviation(word)
		if p.abbreviation.Daylight {
			p.mark(zonePart | daylightPart)
		} else if p.isAbbreviated {
			p.mark(zonePart)
		} else if !p.namedZone(word) {
			return errFormat
		}
	case p.seen&(monthPart|dayPart) == monthPart && !p.namedMonth && p.month >= 1 && p.month <= 31:
		// The number that was taken for the month is the day.
		p.mark(dayPart)
		p.day = p.month
		p.month = month
		p.namedMonth = true
	default:
		p.mark(monthPart)
		p.month = month
		p.namedMonth = true
	}
	return nil
}

// finish combines what the tokens have said.
func (p *parser) finish() (in Input, err error) {
	switch p.special {
	case "":
	case "epoch":
		return Input{Date: DateOf(1970, 1, 1), Zone: time.UTC}, nil
	case "-infinity":
		return Input{Date: NegInfinity}, nil
	default:
		return Input{Date: Infinity}, nil
	}
	in.Date, err = p.date()
	if err != nil {
		return in, err
	}
	if p.meridiem != "" {
		if p.hour > 12 {
			return in, errField
		}
		p.hour %= 12
		if p.meridiem == "pm" {
			p.hour += 12
		}
	}
	in.Clock = p.hour*Hour + p.micros
	in.Zone = p.zone
	if p.timeOnly && in.Clock > Day {
		return in, errField
	}
	if p.isAbbreviated {
		local, _ := Join(in.Date, in.Clock)
		in.Zone = p.abbreviation.Location(local)
	}
	if p.seen&daylightPart != 0 && !p.abbreviation.Daylight {
		if in.Zone == nil || p.zoneOffsetVaries {
			return in, errFormat
		}
		_, offset := Offset(0, in.Zone)
		in.Zone = time.FixedZone("", int((offset+Hour)/Second))
	}
	if p.label != "" || p.timeOnly && p.seen&clockPart == 0 {
		return in, errFormat
	}
	return in, nil
}
