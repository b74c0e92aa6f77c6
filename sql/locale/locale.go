// Package locale orders text, and says which characters have case and which classes they belong to. It is internal to txdb.
//
// A [Locale] classifies and converts characters. A [Collator] adds an order, and the rules of a language.
// A [Collation] names a Collator, and tracks which one an expression uses.
//
// The tables of C and Unicode are PostgreSQL's. Go's change with the compiler, which would change the keys of
// a stored index on an expression such as lower(name).
package locale

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// Locale is a set of rules for case and classes.
type Locale uint8

// The locales.
const (
	// C gives case and classes to ASCII alone.
	C Locale = iota
	// Unicode is C.UTF-8: Unicode's mappings of one character to one, and its classes in their POSIX form.
	Unicode
	// Full is ICU's and PG_UNICODE_FAST's. It differs from Unicode in that digits of every script count, and symbols are no punctuation.
	Full
)

// Class is a set of character classes.
type Class uint8

// The classes.
const (
	Alpha Class = 1 << iota
	Digit
	Graph
	Lower
	Print
	Punct
	Space
	Upper

	Alnum = Alpha | Digit
)

// Is reports whether r is in any of the classes.
func (l Locale) Is(r rune, classes Class) bool {
	switch {
	case l == Full && classes&Digit != 0 && unicode.IsDigit(r), l == Full && classes&Punct != 0 && unicode.IsPunct(r):
		return true
	case l == Full:
		classes &^= Punct
	}
	if r < utf8.RuneSelf {
		return classTable().ascii[r]&classes != 0
	}
	return l != C && classTable().find(r)&classes != 0
}

func (l Locale) casesOf(r rune) cases {
	switch {
	case 'A' <= r && r <= 'Z':
		return cases{lower: r + 'a' - 'A', upper: r, folded: r + 'a' - 'A'}
	case 'a' <= r && r <= 'z':
		return cases{lower: r, upper: r - 'a' + 'A', folded: r}
	case r >= utf8.RuneSelf && l != C:
		if found, ok := caseTable().of[r]; ok {
			return found
		}
	}
	return cases{r, r, r}
}

// LowerRune returns r in lower case.
func (l Locale) LowerRune(r rune) rune { return l.casesOf(r).lower }

// UpperRune returns r in upper case.
func (l Locale) UpperRune(r rune) rune { return l.casesOf(r).upper }

// HasCaseIn reports whether r is the lower or the upper case of another character in a range.
func (l Locale) HasCaseIn(r, first, last rune) bool {
	if l == C && r >= utf8.RuneSelf {
		return false
	}
	for _, source := range caseTable().sources[r] {
		if first <= source && source <= last && (l != C || source < utf8.RuneSelf) {
			return true
		}
	}
	return false
}

// Lower returns s in lower case.
func (l Locale) Lower(s string) string { return l.convert(s, 'A', 'a', l.LowerRune) }

// Upper returns s in upper case.
func (l Locale) Upper(s string) string { return l.convert(s, 'a', 'A', l.UpperRune) }

// Fold returns the form of s in which differences of case are gone.
func (l Locale) Fold(s string) string {
	return l.convert(s, 'A', 'a', func(r rune) rune { return l.casesOf(r).folded })
}

// convert changes the case of s. For ASCII it moves the 26 letters that start at from to those that
// start at to. It falls back on mapping if s has other characters and the locale gives them case.
func (l Locale) convert(s string, from, to byte, mapping func(rune) rune) string {
	converted := []byte(s)
	for i, c := range converted {
		if c-from < 26 {
			converted[i] = c - from + to
		} else if c >= utf8.RuneSelf && l != C {
			return strings.Map(mapping, s)
		}
	}
	return string(converted)
}

// Initcap returns s with the first character of each run of letters and digits in upper case, and the rest in lower.
func (l Locale) Initcap(s string) string {
	inWord := false
	return strings.Map(func(r rune) rune {
		wasInWord := inWord
		inWord = l.Is(r, Alnum)
		if inWord && !wasInWord {
			return l.UpperRune(r)
		}
		return l.LowerRune(r)
	}, s)
}
