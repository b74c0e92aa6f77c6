// Package template prints and reads dates and numbers by the templates of to_char, to_date, to_timestamp and
// to_number. It is internal to txdb.
//
// [NewTime] and [NewNumber] compile a template. The result has a Print and a Read method, and may be used many times.
// A "field" is what PostgreSQL's manual calls a template pattern, such as YYYY or 9.
package template

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// item is a field of a template or, if it has no name, one character of literal text.
type item struct {
	name    string // in upper case
	written string // as the template spells it, which decides the case of the output
	quoted  bool   // the character was in double quotes

	// The modifiers of a field of a date.
	fillMode bool   // FM: no padding at all
	unpadded bool   // FM or TM: no padding of the names of months and days
	ordinal  string // TH or th
}

// splitTemplate cuts a template into fields and literal text. In fields, a name must come before any name that is a prefix
// of it. modifiers says whether a field may have the prefixes and suffixes of dates, such as FM and TH.
func splitTemplate(template string, fields []string, modifiers bool) (items []item) {
	quoted := false
	for s := template; s != ""; {
		if !quoted {
			var field item
			field, s = cutField(s, fields, modifiers)
			if field.name != "" {
				items = append(items, field)
				continue
			}
		}
		if s == "" {
			break
		}
		if s[0] == '"' {
			quoted = !quoted
			s = s[1:]
			continue
		}
		if s[0] == '\\' && len(s) > 1 && (quoted || s[1] == '"') {
			s = s[1:]
		}
		_, size := utf8.DecodeRuneInString(s)
		items = append(items, item{written: s[:size], quoted: quoted})
		s = s[size:]
	}
	return items
}

// cutField reads the field that s starts with. If there is none the item has no name, but a prefix is still consumed.
func cutField(s string, fields []string, modifiers bool) (it item, rest string) {
	if modifiers {
		prefix := matchPrefix(s, "FM", "TM")
		it.fillMode = strings.EqualFold(prefix, "FM")
		it.unpadded = prefix != ""
		s = s[len(prefix):]
	}
	it.written = matchPrefix(s, fields...)
	it.name = strings.ToUpper(it.written)
	s = s[len(it.written):]
	if modifiers && it.name != "" {
		it.ordinal = matchPrefix(s, "TH")
		s = s[len(matchPrefix(s, "TH", "SP")):]
	}
	return it, s
}

// matchPrefix returns the start of s that spells one of the words, trying them in order, or "". The word must be all
// in one case or, for the names of days and months, capitalised.
func matchPrefix(s string, words ...string) string {
	for _, word := range words {
		if len(s) < len(word) || !strings.EqualFold(s[:len(word)], word) {
			continue
		}
		start := s[:len(word)]
		if start == word || start == strings.ToLower(word) ||
			slices.Contains([]string{"Day", "Dy", "Month", "Mon"}, start) {
			return start
		}
	}
	return ""
}

// inCaseOf spells a capitalised word in the case of a field.
func inCaseOf(field, word string) string {
	switch field {
	case strings.ToUpper(field):
		return strings.ToUpper(word)
	case strings.ToLower(field):
		return strings.ToLower(word)
	}
	return word
}

func ordinalSuffix(digits string) string {
	last := digits[len(digits)-1]
	if last < '1' || last > '3' || strings.HasSuffix(digits[:len(digits)-1], "1") {
		return "th"
	}
	return [...]string{"st", "nd", "rd"}[last-'1']
}

var numerals = []struct {
	text  string
	value int64
}{
	{"M", 1000}, {"CM", 900}, {"D", 500}, {"CD", 400},
	{"C", 100}, {"XC", 90}, {"L", 50}, {"XL", 40},
	{"X", 10}, {"IX", 9}, {"V", 5}, {"IV", 4}, {"I", 1},
}

const maxRoman = 3999

func roman(n int64) (text string) {
	for _, numeral := range numerals {
		text = text + strings.Repeat(numeral.text, int(n/numeral.value))
		n = n % numeral.value
	}
	return text
}

func isDigit(c byte) bool { return c-'0' < 10 }

func skipRune(s string) string {
	_, size := utf8.DecodeRuneInString(s)
	return s[size:]
}

func either[T any](condition bool, yes, no T) T {
	if condition {
		return yes
	}
	return no
}
