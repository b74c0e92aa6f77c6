package datetime

import "strings"

// bareNumber reads a number that may be a field of a date, a whole date or a whole time.
func (p *parser) bareNumber(text string, mayBeDate bool) error {
	point := strings.IndexByte(text, '.')
	switch {
	case point >= 0 && mayBeDate && p.seen&dateParts == 0:
		return p.delimitedDate(text)
	case p.timeOnly || point > 2:
		return p.concatenated(text, false)
	case len(text) >= 6 && (p.seen&dateParts == 0 || p.seen&clockPart == 0):
		return p.concatenated(text, p.seen&dateParts != dateParts)
	}
	return p.dateNumber(text, p.namedMonth)
}

// concatenated reads digits without separators, as a date if it may be one and otherwise as a time.
func (p *parser) concatenated(text string, mayBeDate bool) (err error) {
	rest := strings.TrimLeft(text, decimalDigits)
	digits := text[:len(text)-len(rest)]
	n := len(digits)
	if mayBeDate && rest == "" {
		p.mark(dateParts)
		p.year = atoi(digits[:n-4])
		p.month = atoi(digits[n-4 : n-2])
		p.day = atoi(digits[n-2:])
		p.shortYear = n == 6
		return nil
	}
	if n != 4 && n != 6 {
		return errFormat
	}
	p.mark(clockPart)
	minute, second := int64(atoi(digits[2:4])), int64(atoi(digits[4:]))
	p.micros, err = fractionMicros(rest)
	p.hour = int64(atoi(digits[:2]))
	p.micros = p.micros + minute*Minute + second*Second
	if p.timeOnly && (minute > 59 || second > 60) {
		return errField
	}
	return err
}

// delimitedDate reads a whole date from one token.
func (p *parser) delimitedDate(text string) error {
	numbers := make([]string, 0, 3)
	namedMonth := false
	for text != "" {
		text = strings.TrimLeft(text, "+-/_.:")
		if text == "" {
			return errFormat
		}
		rest := strings.TrimLeft(text, either(isDigit(text[0]), decimalDigits, letters))
		if piece := text[:len(text)-len(rest)]; isDigit(piece[0]) {
			numbers = append(numbers, piece)
		} else {
			p.month = months[piece]
			if p.month == 0 {
				return errFormat
			}
			namedMonth = true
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
	}
	if rest != "" {
		return errFormat
	}
	n := int(wide)
	next := dayPart
	yearLike := len(text) > 2 || p.DateOrder == YMD
	switch seen := p.seen & dateParts; {
	case seen == dateParts:
		return p.concatenated(text, false)
	case seen == yearPart|dayPart:
		return errFormat
	case seen == yearPart && len(text) == 3 && n >= 1 && n <= 366:
		p.mark(monthPart | dayPart)
		p.dayOfYear = n
		return nil
	case seen == yearPart|monthPart && namedMonth && len(text) > 2 && p.shortYear:
		// The number that was taken for the year is the day.
		p.year, n = n, p.year
		p.shortYear = false
	case seen == monthPart|dayPart, yearLike && (seen == 0 || seen == monthPart && namedMonth):
		next = yearPart
	case seen == yearPart, seen == dayPart, seen == 0 && p.DateOrder != DMY:
		next = monthPart
	}
	p.mark(next)
	switch next {
	case yearPart:
		p.year = n
		p.shortYear = len(text) <= 2
	case monthPart:
		p.month = n
	default:
		p.day = n
	}
	return nil
}

// date returns the date. It checks the range of the fields that were written before it complains of missing ones.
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
	case !p.timeOnly || p.seen&dateParts != 0 || p.zoneOffsetVaries:
		return 0, errFormat
	}
	date, _ := p.today()
	return date, nil
}
