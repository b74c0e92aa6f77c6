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

// part is a set of the things that a value may state, once each.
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

type parser struct {
	*Settings
	timeOnly bool
	seen     part
	repeated bool
	label    string // "t" or "j", which says what the next token is

	year, month, day, dayOfYear           int
	shortYear, namedMonth, computed, bc   bool
	hour, micros                          int64
	meridiem, special                     string
	zone                                  *time.Location
	abbreviation                          Abbreviation
	isAbbreviated, zoneDependsOnTheSeason bool
}

// Parse reads a date with an optional time of day. typeName is for errors.
func (s *Settings) Parse(text, typeName string) (Input, error) {
	in, fault := (&parser{Settings: s}).parse(text)
	return in, describe(fault, typeName, text)
}

// ParseClock reads a time of day. Its Date is today if none is written.
func (s *Settings) ParseClock(text, typeName string) (Input, error) {
	in, fault := (&parser{Settings: s, timeOnly: true}).parse(text)
	return in, describe(fault, typeName, text)
}

func (p *parser) parse(text string) (Input, error) {
	tokens, err := tokenize(make([]token, 0, 8), text)
	if err != nil {
		return Input{}, err
	}
	for i, t := range tokens {
		dated := !p.timeOnly || i == 0 && len(tokens) > 1 && (tokens[len(tokens)-1].shape == joinedToken || tokens[1].shape == clockToken)
		if err := p.token(t, dated); err != nil {
			return Input{}, err
		} else if p.repeated {
			return Input{}, errFormat
		}
	}
	return p.finish()
}

func (p *parser) mark(parts part) {
	p.repeated = p.repeated || p.seen&parts != 0
	p.seen |= parts
}

// token reads one token. dated says whether it may be a date.
func (p *parser) token(t token, dated bool) (err error) {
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
		return p.bareNumber(t.text, dated)
	case label == "" && dated && p.seen&(monthPart|dayPart) != monthPart|dayPart:
		return p.joinedDate(t.text)
	case label == "" && !isDigit(t.text[0]):
		if !p.namedZone(t.text) {
			return pgerr.New(pgerr.InvalidParameterValue, `time zone "%s" not recognized`, t.text)
		}
		return nil
	}
	// What is left is a Julian day or a packed time, and perhaps an offset west.
	number, west, zoned := strings.Cut(t.text, "-")
	if zoned {
		err = p.offset("-" + west)
	}
	if label == "j" {
		return cmp.Or(err, p.julian(number))
	}
	return cmp.Or(err, p.packed(number, false))
}

func (p *parser) offset(text string) error {
	seconds, err := readOffset(text)
	p.mark(zonePart)
	p.zone = time.FixedZone("", seconds)
	return err
}

func (p *parser) namedZone(name string) bool {
	p.mark(zonePart)
	p.zone = NamedZone(name)
	if p.zone != nil {
		start, end := ToTime(0).In(p.zone).ZoneBounds()
		p.zoneDependsOnTheSeason = !start.IsZero() || !end.IsZero()
	}
	return p.zone != nil
}

func (p *parser) setDate(date int64) {
	p.mark(dateParts)
	p.year, p.month, p.day = Civil(date)
	p.computed = true
}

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
		p.micros, p.zone = clock, time.FixedZone("", offset)
	case "yesterday", "today", "tomorrow":
		date, _ := p.today()
		p.setDate(date + map[string]int64{"yesterday": -1, "tomorrow": 1}[word])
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
		p.day, p.month, p.namedMonth = p.month, month, true
	default:
		p.mark(monthPart)
		p.month, p.namedMonth = month, true
	}
	return nil
}

func (p *parser) bareNumber(text string, dated bool) error {
	point := strings.IndexByte(text, '.')
	switch {
	case point >= 0 && dated && p.seen&dateParts == 0:
		return p.joinedDate(text)
	case p.timeOnly || point > 2:
		return p.packed(text, false)
	case len(text) >= 6 && (p.seen&dateParts == 0 || p.seen&clockPart == 0):
		return p.packed(text, p.seen&dateParts != dateParts)
	}
	return p.dateNumber(text, p.namedMonth)
}

// packed reads digits without separators, as a date if it may be one and otherwise as a time.
func (p *parser) packed(text string, mayBeDate bool) (err error) {
	rest := strings.TrimLeft(text, decimalDigits)
	digits := text[:len(text)-len(rest)]
	n := len(digits)
	if mayBeDate && rest == "" {
		p.mark(dateParts)
		p.year, p.month, p.day, p.shortYear = atoi(digits[:n-4]), atoi(digits[n-4:n-2]), atoi(digits[n-2:]), n == 6
		return nil
	} else if n != 4 && n != 6 {
		return errFormat
	}
	p.mark(clockPart)
	minute, second := int64(atoi(digits[2:4])), int64(atoi(digits[4:]))
	p.micros, err = fractionMicros(rest)
	p.hour, p.micros = int64(atoi(digits[:2])), p.micros+minute*Minute+second*Second
	if p.timeOnly && (minute > 59 || second > 60) {
		return errField
	}
	return err
}

// joinedDate reads a whole date from one token.
func (p *parser) joinedDate(text string) error {
	numbers, namedMonth := make([]string, 0, 3), false
	for text != "" {
		text = strings.TrimLeft(text, "+-/_.:")
		if text == "" {
			return errFormat
		}
		rest := strings.TrimLeft(text, pick(isDigit(text[0]), decimalDigits, letters))
		if piece := text[:len(text)-len(rest)]; isDigit(piece[0]) {
			numbers = append(numbers, piece)
		} else if p.month, namedMonth = months[piece], true; p.month == 0 {
			return errFormat
		} else {
			p.mark(monthPart)
		}
		text = rest[min(1, len(rest)):]
	}
	for _, number := range numbers {
		if err := p.dateNumber(number, namedMonth); err != nil {
			return err
		}
	}
	if p.seen&^zonePart != dateParts {
		return errFormat
	}
	return nil
}

// dateNumber gives a number to the field that comes next, by those seen so far and by DateOrder.
func (p *parser) dateNumber(text string, namedMonth bool) error {
	wide, rest, err := cutInt(text, 32)
	if err != nil {
		return err
	} else if rest != "" {
		return errFormat
	}
	n, next, yearLike := int(wide), dayPart, len(text) > 2 || p.DateOrder == YMD
	switch seen := p.seen & dateParts; {
	case seen == dateParts:
		return p.packed(text, false)
	case seen == yearPart|dayPart:
		return errFormat
	case seen == yearPart && len(text) == 3 && n >= 1 && n <= 366:
		p.mark(monthPart | dayPart)
		p.dayOfYear = n
		return nil
	case seen == yearPart|monthPart && namedMonth && len(text) > 2 && p.shortYear:
		// The number that was taken for the year is the day.
		p.year, n, p.shortYear = n, p.year, false
	case seen == monthPart|dayPart, yearLike && (seen == 0 || seen == monthPart && namedMonth):
		next = yearPart
	case seen == yearPart, seen == dayPart, seen == 0 && p.DateOrder != DMY:
		next = monthPart
	}
	p.mark(next)
	switch next {
	case yearPart:
		p.year, p.shortYear = n, len(text) <= 2
	case monthPart:
		p.month = n
	default:
		p.day = n
	}
	return nil
}

// date checks the fields that were written, even if some are missing.
func (p *parser) date() (int64, error) {
	year := p.year
	switch {
	case p.computed || p.seen&yearPart == 0:
	case p.shortYear && !p.bc:
		year = 1970 + (year+30)%100
	case year <= 0:
		return 0, errField
	case p.bc:
		year = 1 - year
	}
	switch {
	case p.dayOfYear != 0:
		return DateOf(year, 1, p.dayOfYear), nil
	case p.seen&monthPart != 0 && (p.month < 1 || p.month > 12), p.seen&dayPart != 0 && (p.day < 1 || p.day > 31):
		return 0, errOrder
	case p.seen&dateParts == dateParts && p.day > 28 && p.day > DaysInMonth(year, p.month):
		return 0, errField
	case p.seen&dateParts == dateParts:
		return DateOf(year, p.month, p.day), nil
	case !p.timeOnly || p.seen&dateParts != 0 || p.zoneDependsOnTheSeason:
		return 0, errFormat
	}
	date, _ := p.today()
	return date, nil
}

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
	in.Clock, in.Zone = p.hour*Hour+p.micros, p.zone
	if p.timeOnly && in.Clock > Day {
		return in, errField
	}
	if p.isAbbreviated {
		local, _ := Join(in.Date, in.Clock)
		in.Zone = p.abbreviation.Location(local)
	}
	if p.seen&daylightPart != 0 && !p.abbreviation.Daylight {
		if in.Zone == nil || p.zoneDependsOnTheSeason {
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
