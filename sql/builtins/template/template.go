// Package template prints and reads dates and numbers by the templates of
// to_char, to_date, to_timestamp and to_number. It is internal to txdb.
package template

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// item is a field of a template or, without a name, one character of its text.
type item struct {
	name    string // in upper case
	written string
	quoted  bool
	// The modifiers of a date's field.
	compact, unpadded bool
	ordinal           string
}

// split cuts a template into the given fields, longest first, and text.
func split(template string, fields []string, modifiers bool) (items []item) {
	quoted := false
	for s := template; s != ""; {
		var it item
		if modifiers && !quoted {
			prefix := anyPrefix(s, "FM", "TM")
			it.compact, it.unpadded, s = strings.EqualFold(prefix, "FM"), prefix != "", s[len(prefix):]
		}
		if !quoted {
			it.written = anyPrefix(s, fields...)
		}
		s = s[len(it.written):]
		if it.written != "" {
			it.name = strings.ToUpper(it.written)
			if modifiers {
				it.ordinal = anyPrefix(s, "TH")
				s = s[max(len(it.ordinal), len(anyPrefix(s, "SP"))):]
			}
			items = append(items, it)
		} else if strings.HasPrefix(s, `"`) {
			quoted, s = !quoted, s[1:]
		} else if s != "" {
			if s[0] == '\\' && len(s) > 1 && (quoted || s[1] == '"') {
				s = s[1:]
			}
			_, size := utf8.DecodeRuneInString(s)
			items, s = append(items, item{written: s[:size], quoted: quoted}), s[size:]
		}
	}
	return items
}

// anyPrefix returns the start of s that spells the first possible of the
// words, all in one case or, for the names of days and months, capitalised.
func anyPrefix(s string, words ...string) string {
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
}{{"M", 1000}, {"CM", 900}, {"D", 500}, {"CD", 400}, {"C", 100}, {"XC", 90}, {"L", 50}, {"XL", 40}, {"X", 10}, {"IX", 9}, {"V", 5}, {"IV", 4}, {"I", 1}}

func roman(n int64) (text string) {
	for _, numeral := range numerals {
		text, n = text+strings.Repeat(numeral.text, int(n/numeral.value)), n%numeral.value
	}
	return text
}

func isDigit(c byte) bool { return c-'0' < 10 }

func skipRune(s string) string {
	_, size := utf8.DecodeRuneInString(s)
	return s[size:]
}
