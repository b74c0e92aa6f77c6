package datetime

import (
	"math"
	"strconv"
	"strings"
	"time"
)

// shape is the form of a token of a date, time or interval.
type shape int

const (
	numberToken    shape = iota // 12, 1.5, 19990108
	clockToken                  // 04:05:06.7
	delimitedToken              // 1999-01-08, jan/8/99, europe/rome, 040506-08
	signedToken                 // -08:00, +3
	wordToken                   // january, -infinity
)

type token struct {
	shape shape
	text  string
}

// maxTokens is PostgreSQL's limit for one value.
const maxTokens = 25

const (
	decimalDigits = "0123456789"
	letters       = "abcdefghijklmnopqrstuvwxyz"
	blanks        = " \t\n\r\v\f"
)

func isDigit(c byte) bool { return c-'0' < 10 }

func isLetter(c byte) bool { return c-'a' < 26 }

// tokenize appends the pieces of text in lower case. Other punctuation only separates them.
func tokenize(tokens []token, text string) ([]token, error) {
	s := strings.ToLower(text)
	for s != "" {
		var t token
		rest := s[1:]
		switch c := s[0]; {
		case isDigit(c):
			t.shape, rest = afterDigits(strings.TrimLeft(s, decimalDigits))
		case c == '.':
			rest = strings.TrimLeft(rest, decimalDigits)
		case isLetter(c):
			t.shape = wordToken
			rest = strings.TrimLeft(s, letters)
			word := s[:len(s)-len(rest)]
			if rest != "" && (strings.IndexByte("-/.", rest[0]) >= 0 || (rest[0] == '+' || isDigit(rest[0])) && !isKeyword(word)) {
				t.shape = delimitedToken
				rest = strings.TrimLeft(rest, "+-/_.:"+decimalDigits+letters)
			}
		case c == '+' || c == '-':
			body := strings.TrimLeft(rest, blanks)
			t.shape = wordToken
			rest = strings.TrimLeft(body, letters)
			if body != "" && isDigit(body[0]) {
				t.shape = signedToken
				rest = strings.TrimLeft(body, ":.-"+decimalDigits)
			} else if rest == body {
				return nil, errFormat
			}
			s = s[:1] + body[:len(body)-len(rest)]
			t.text = s
		case c > '~' || c < ' ' && strings.IndexByte(blanks, c) < 0:
			return nil, errFormat
		default:
			s = rest
			continue
		}
		if t.text == "" {
			t.text = s[:len(s)-len(rest)]
		}
		tokens = append(tokens, t)
		s = rest
		if len(tokens) > maxTokens {
			return nil, errFormat
		}
	}
	return tokens, nil
}

// afterDigits finds the shape and the end of a token from what follows its first digits.
func afterDigits(s string) (shape, string) {
	switch {
	case s == "":
		return numberToken, s
	case s[0] == ':':
		return clockToken, strings.TrimLeft(s, ":."+decimalDigits)
	case strings.IndexByte("-/.", s[0]) < 0:
		return numberToken, s
	}
	separator := s[:1]
	rest := strings.TrimLeft(s[1:], decimalDigits)
	switch {
	case len(rest) == len(s)-1:
		return delimitedToken, strings.TrimLeft(rest, separator+decimalDigits+letters)
	case strings.HasPrefix(rest, separator):
		return delimitedToken, strings.TrimLeft(rest, separator+decimalDigits)
	case separator == ".":
		return numberToken, rest
	}
	return delimitedToken, rest
}

// months gives the number of each month's name or abbreviation.
var months = func() map[string]int {
	numbers := map[string]int{"sept": 9}
	for m := time.January; m <= time.December; m++ {
		name := strings.ToLower(m.String())
		numbers[name] = int(m)
		numbers[name[:3]] = int(m)
	}
	return numbers
}()

// weekdays holds the names of the days and their abbreviations.
var weekdays = func() map[string]bool {
	names := map[string]bool{"tues": true, "weds": true, "thur": true, "thurs": true}
	for d := time.Sunday; d <= time.Saturday; d++ {
		name := strings.ToLower(d.String())
		names[name] = true
		names[name[:3]] = true
	}
	return names
}()

// isKeyword is true of the words that may touch the number after them.
func isKeyword(word string) bool {
	switch word {
	case "t", "j", "jd", "julian", "y", "m", "d", "h", "mm", "s", "am", "pm", "ad", "bc", "at", "on", "dst":
		return true
	}
	return months[word] != 0 || weekdays[word]
}

// atoi reads digits that are known to be such. It saturates, and "" is 0.
func atoi(digits string) int {
	n, _ := strconv.ParseInt(digits, 10, 32)
	return int(n)
}

// cutInt reads an optionally signed integer of some bits. No digits give zero.
func cutInt(s string, bits int) (n int64, rest string, err error) {
	body := s
	if s != "" && (s[0] == '-' || s[0] == '+') {
		body = s[1:]
	}
	rest = strings.TrimLeft(body, decimalDigits)
	if len(rest) == len(body) {
		return 0, s, nil
	}
	n, err = strconv.ParseInt(s[:len(s)-len(rest)], 10, bits)
	if err != nil {
		err = errField
	}
	return n, rest, err
}

// fraction reads a point and digits, or nothing.
func fraction(s string) (float64, error) {
	if s == "" {
		return 0, nil
	}
	if s[0] != '.' || strings.TrimLeft(s[1:], decimalDigits) != "" {
		return 0, errFormat
	}
	return strconv.ParseFloat("0"+s, 64)
}

func fractionMicros(s string) (int64, error) {
	f, err := fraction(s)
	return int64(math.RoundToEven(f * 1e6)), err
}

// readClock returns the hours of a clock token, and the microseconds of the rest.
// Two numbers are minutes and seconds if they have a fraction, or if noHours is set.
func readClock(s string, noHours bool) (hours, micros int64, err error) {
	var fields [3]int64
	count := 0
	for more := true; more; count++ {
		if count == len(fields) {
			return 0, 0, errFormat
		}
		fields[count], s, err = cutInt(s, 64)
		if err != nil {
			return 0, 0, err
		}
		s, more = strings.CutPrefix(s, ":")
	}
	micros, err = fractionMicros(s)
	if err != nil {
		return 0, 0, err
	}
	if count < 2 {
		return 0, 0, errFormat
	}
	if count == 2 && (noHours || s != "") {
		fields = [3]int64{0, fields[0], fields[1]}
	}
	hours = fields[0]
	minutes, seconds := fields[1], fields[2]
	if min(hours, minutes, seconds) < 0 || minutes > 59 || seconds > 60 {
		return 0, 0, errField
	}
	return hours, minutes*Minute + seconds*Second + micros, nil
}

// readOffset returns the seconds east of a signed token.
func readOffset(s string) (int, error) {
	hours, rest, err := cutInt(s[1:], 32)
	var small [2]int64 // minutes and seconds
	if rest == "" && len(s) > 3 {
		small[0] = hours % 100
		hours = hours / 100
	}
	for i := 0; err == nil && i < len(small) && strings.HasPrefix(rest, ":"); i++ {
		small[i], rest, err = cutInt(rest[1:], 32)
	}
	if err != nil || min(hours, small[0], small[1]) < 0 || hours > 15 || max(small[0], small[1]) > 59 {
		return 0, errOffset
	}
	if rest != "" {
		return 0, errFormat
	}
	seconds := int(hours*3600 + small[0]*60 + small[1])
	if s[0] == '-' {
		return -seconds, nil
	}
	return seconds, nil
}
