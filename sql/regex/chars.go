package regex

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/txdb/txdb/sql/locale"
)

// span is an inclusive range of characters.
type span struct{ first, last rune }

// class is a named set of characters: those of the locale's classes, and some more.
type class struct {
	of      locale.Class
	more    []span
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

// charSet is what one character of the text must be in. Classes and the other cases of a range
// are looked up during the match, since listing them would take thousands of spans each.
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

// member is one character or, if class is set, a class.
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
		if p.fold && (c.of == locale.Lower || c.of == locale.Upper) {
			c.of = locale.Alpha
		}
		s.classes = append(s.classes, c)
	case p.fold:
		lower, upper := p.locale.LowerRune(m.char), p.locale.UpperRune(m.char)
		s.spans = append(s.spans, span{lower, lower}, span{upper, upper})
	default:
		s.spans = append(s.spans, span{m.char, m.char})
	}
}

func (p *parser) addRange(s *charSet, r span) {
	s.spans = append(s.spans, r)
	if p.fold {
		s.casesOf = append(s.casesOf, r)
	}
}

func (p *parser) oneOf(m member) *node {
	chars := &charSet{}
	p.add(chars, m)
	return &node{op: opChars, chars: chars}
}

func (p *parser) allBut(s *charSet) *node {
	if p.stopsAtNewline {
		s.spans = append(s.spans, span{'\n', '\n'})
	}
	s.negated = true
	return &node{op: opChars, chars: s}
}

// escape reads what follows a backslash.
func (p *parser) escape() member {
	const reason = `invalid escape \ sequence`
	number := func(digits string, base, least, most int) rune {
		size := min(most, len(p.rest)-len(strings.TrimLeft(p.rest, digits)))
		n, err := strconv.ParseInt(p.rest[:size], base, 32)
		if err != nil || size < least || n == 1<<31-1 {
			invalid(reason)
		} else if base == 8 && n > 0xFF {
			n, size = n/8, size-1
		}
		p.rest = p.rest[size:]
		return rune(n)
	}
	const hexDigits = "0123456789abcdefABCDEF"
	var r rune
	switch {
	case p.rest == "":
		invalid(reason)
	case p.rest[0]-'0' < 10:
		r = number("01234567", 8, 1, 3)
	case p.take("x"):
		r = number(hexDigits, 16, 1, 255)
	case p.take("u"):
		r = number(hexDigits, 16, 4, 4)
	case p.take("U"):
		r = number(hexDigits, 16, 8, 8)
	case len(p.rest) > 1 && p.take("c"):
		r = p.next() & 0x1F
	default:
		r = p.next()
		if name, ok := classEscapes[locale.C.LowerRune(r)]; ok {
			c := classes[name]
			c.negated = r < 'a'
			return member{class: &c}
		} else if i := strings.IndexRune("abBefnrtv", r); i >= 0 {
			r = rune("\a\b\\\x1b\f\n\r\t\v"[i])
		} else if locale.C.Is(r, locale.Alpha) {
			invalid(reason)
		}
	}
	return member{char: r}
}

// member reads one character or class of a bracket expression, and says whether it may bound a range.
func (p *parser) member() (_ member, bounds bool) {
	if p.take(`\`) {
		m := p.escape()
		return m, m.class == nil
	}
	kind := slices.IndexFunc([]string{"[:", "[.", "[="}, p.take)
	name, rest, closed := "", "", false
	if kind >= 0 {
		name, rest, closed = strings.Cut(p.rest, ":.="[kind:kind+1]+"]")
	}
	named, isClass := classes[name]
	switch {
	case p.rest == "" || kind >= 0 && !closed:
		invalid("brackets [] not balanced")
	case kind < 0:
		return member{char: p.next()}, true
	case kind == 0 && !isClass:
		invalid("invalid character class")
	case kind == 0:
		p.rest = rest
		return member{class: new(named)}, false
	case utf8.RuneCountInString(name) != 1:
		invalid("invalid collating element")
	}
	p.rest = rest
	return member{char: []rune(name)[0]}, kind == 1
}

func (p *parser) bracketExpression() *node {
	chars := &charSet{}
	negated := p.take("^")
	atDash := func() bool { return len(p.rest) > 1 && p.rest[0] == '-' && p.rest[1] != ']' }
	for first := true; first || !p.take("]"); first = false {
		if !first && atDash() {
			invalid("invalid character range")
		}
		low, bounds := p.member()
		if !bounds || !atDash() {
			p.add(chars, low)
			continue
		}
		p.take("-")
		high, bounds := p.member()
		if !bounds || high.char < low.char {
			invalid("invalid character range")
		}
		p.addRange(chars, span{low.char, high.char})
	}
	if negated {
		return p.allBut(chars)
	}
	return &node{op: opChars, chars: chars}
}
