package regex

import (
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/txdb/txdb/sql/locale"
)

// span is an inclusive range of characters.
type span struct{ first, last rune }

// class is a named set of characters, such as [:alpha:] or \w.
type class struct {
	of      locale.Class // the locale's classes that it includes
	more    []span       // further characters
	negated bool
}

var classes = map[string]class{
	"alnum": {of: locale.Alnum}, "alpha": {of: locale.Alpha}, "digit": {of: locale.Digit}, "graph": {of: locale.Graph},
	"lower": {of: locale.Lower}, "print": {of: locale.Print}, "punct": {of: locale.Punct}, "space": {of: locale.Space},
	"upper": {of: locale.Upper}, "word": {of: locale.Alnum, more: []span{{'_', '_'}}},
	// These are the same in every locale.
	"ascii": {more: []span{{0, 0x7F}}}, "blank": {more: []span{{' ', ' '}, {'\t', '\t'}}},
	"cntrl": {more: []span{{0, 0x1F}, {0x7F, 0x9F}}}, "xdigit": {more: []span{{'0', '9'}, {'A', 'F'}, {'a', 'f'}}},
}

var classEscapes = map[rune]string{'d': "digit", 's': "space", 'w': "word"}

func inSpans(spans []span, r rune) bool {
	for _, s := range spans {
		if s.first <= r && r <= s.last {
			return true
		}
	}
	return false
}

func (c *class) has(l locale.Locale, r rune) bool {
	return (l.Is(r, c.of) || inSpans(c.more, r)) != c.negated
}

// charSet is the set of characters that an opChars node matches. Classes, and the other cases of a
// range, are looked up during the match, since listing them would take thousands of spans each.
type charSet struct {
	spans []span
	// casesOf holds ranges whose characters' lower and upper cases are in the set.
	casesOf []span
	classes []class
	negated bool
}

func (s *charSet) has(l locale.Locale, r rune) bool {
	if inSpans(s.spans, r) {
		return !s.negated
	}
	for i := range s.classes {
		if s.classes[i].has(l, r) {
			return !s.negated
		}
	}
	for _, source := range s.casesOf {
		if l.HasCaseIn(r, source.first, source.last) {
			return !s.negated
		}
	}
	return s.negated
}

// member is an item of a bracket expression: a class if that is set, and otherwise one character.
type member struct {
	char  rune
	class *class
}

// add puts a member in a set. As in PostgreSQL, a character whose case is ignored stands for
// its lower and upper case, which leaves out one in title case.
func (p *parser) add(s *charSet, m member) {
	switch {
	case m.class != nil:
		c := *m.class
		if p.ignoreCase && (c.of == locale.Lower || c.of == locale.Upper) {
			c.of = locale.Alpha
		}
		s.classes = append(s.classes, c)
	case p.ignoreCase:
		lower, upper := p.locale.LowerRune(m.char), p.locale.UpperRune(m.char)
		s.spans = append(s.spans, span{lower, lower}, span{upper, upper})
	default:
		s.spans = append(s.spans, span{m.char, m.char})
	}
}

func (p *parser) addRange(s *charSet, r span) {
	s.spans = append(s.spans, r)
	if p.ignoreCase {
		s.casesOf = append(s.casesOf, r)
	}
}

// oneOf returns a node that matches a member.
func (p *parser) oneOf(m member) *node {
	chars := &charSet{}
	p.add(chars, m)
	return &node{op: opChars, chars: chars}
}

// allBut returns a node that matches any character outside s.
func (p *parser) allBut(s *charSet) *node {
	if p.stopsAtNewline {
		s.spans = append(s.spans, span{'\n', '\n'})
	}
	s.negated = true
	return &node{op: opChars, chars: s}
}

const invalidEscape = `invalid escape \ sequence`

var characterEscapes = map[rune]rune{
	'a': '\a', 'b': '\b', 'B': '\\', 'e': '\x1b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t', 'v': '\v',
}

// escape reads what follows a backslash, other than an assertion or a back reference.
func (p *parser) escape() member {
	if p.rest == "" {
		invalid(invalidEscape)
	}
	switch {
	case isDigit(p.rest[0]):
		return member{char: p.codePoint(8, 1, 3)}
	case p.take("x"):
		return member{char: p.codePoint(16, 1, 255)}
	case p.take("u"):
		return member{char: p.codePoint(16, 4, 4)}
	case p.take("U"):
		return member{char: p.codePoint(16, 8, 8)}
	case len(p.rest) > 1 && p.take("c"): // a control character: the low five bits of the next one
		return member{char: p.next() & 0x1F}
	}
	r := p.next()
	if name, ok := classEscapes[locale.C.LowerRune(r)]; ok {
		c := classes[name]
		c.negated = locale.C.Is(r, locale.Upper)
		return member{class: &c}
	}
	if char, ok := characterEscapes[r]; ok {
		return member{char: char}
	}
	if locale.C.Is(r, locale.Alpha) {
		invalid(invalidEscape)
	}
	return member{char: r}
}

// codePoint reads the digits of a numeric escape, in base 8 or 16.
func (p *parser) codePoint(base, minDigits, maxDigits int) rune {
	alphabet := "01234567"
	if base == 16 {
		alphabet = "0123456789abcdefABCDEF"
	}
	digits := min(maxDigits, len(p.rest)-len(strings.TrimLeft(p.rest, alphabet)))
	n, err := strconv.ParseInt(p.rest[:digits], base, 32)
	if err != nil || digits < minDigits || n == math.MaxInt32 {
		invalid(invalidEscape)
	}
	if base == 8 && n > 0xFF { // an octal escape is one byte, so the last digit is not part of it
		n /= 8
		digits--
	}
	p.rest = p.rest[digits:]
	return rune(n)
}

// member reads one character or class of a bracket expression, and reports whether it may be an end of a range.
func (p *parser) member() (m member, canBoundRange bool) {
	switch {
	case p.rest == "":
		invalid("brackets [] not balanced")
	case p.take(`\`):
		m = p.escape()
		return m, m.class == nil
	case p.take("[:"):
		named, ok := classes[p.takeThrough(":]")]
		if !ok {
			invalid("invalid character class")
		}
		return member{class: &named}, false
	case p.take("[."):
		return collatingElement(p.takeThrough(".]")), true
	case p.take("[="): // an equivalence class, which holds only the character itself
		return collatingElement(p.takeThrough("=]")), false
	}
	return member{char: p.next()}, true
}

// takeThrough consumes the pattern through closer, and returns the text before it.
func (p *parser) takeThrough(closer string) string {
	text, rest, closed := strings.Cut(p.rest, closer)
	if !closed {
		invalid("brackets [] not balanced")
	}
	p.rest = rest
	return text
}

func collatingElement(name string) member {
	if utf8.RuneCountInString(name) != 1 {
		invalid("invalid collating element")
	}
	char, _ := utf8.DecodeRuneInString(name)
	return member{char: char}
}

// bracketExpression reads what follows a [. A ] or a - that comes first stands for itself.
func (p *parser) bracketExpression() *node {
	chars := &charSet{}
	negated := p.take("^")
	atDash := func() bool { return len(p.rest) > 1 && p.rest[0] == '-' && p.rest[1] != ']' }
	for first := true; first || !p.take("]"); first = false {
		if !first && atDash() {
			invalid("invalid character range")
		}
		low, canBoundRange := p.member()
		if !canBoundRange || !atDash() {
			p.add(chars, low)
			continue
		}
		p.take("-")
		high, canBoundRange := p.member()
		if !canBoundRange || high.char < low.char {
			invalid("invalid character range")
		}
		p.addRange(chars, span{low.char, high.char})
	}
	if negated {
		return p.allBut(chars)
	}
	return &node{op: opChars, chars: chars}
}
