package regex

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// charSet is a list of inclusive ranges.
type charSet [][2]rune

func (s charSet) has(r rune) bool {
	for _, span := range s {
		if span[0] <= r && r <= span[1] {
			return true
		}
	}
	return false
}

func (s charSet) folded() charSet {
	s = slices.Clip(s)
	for _, span := range s {
		for _, first := range []rune{'A', 'a'} {
			if low, high := max(span[0], first), min(span[1], first+25); low <= high {
				s = append(s, [2]rune{low ^ ' ', high ^ ' '})
			}
		}
	}
	return s
}

func (s charSet) complement() (others charSet) {
	var next rune
	for _, span := range slices.SortedFunc(slices.Values(s), func(a, b [2]rune) int { return cmp.Compare(a[0], b[0]) }) {
		others, next = append(others, [2]rune{next, span[0] - 1}), max(next, span[1]+1)
	}
	return append(others, [2]rune{next, utf8.MaxRune})
}

// spans makes a set from pairs of first and last characters.
func spans(pairs string) (s charSet) {
	for pair := range slices.Chunk([]rune(pairs), 2) {
		s = append(s, [2]rune(pair))
	}
	return s
}

var classes = map[string]charSet{
	"alnum": spans("09AZaz"), "alpha": spans("AZaz"), "ascii": spans("\x00\x7f"), "blank": spans("  \t\t"), "cntrl": spans("\x00\x1f\x7f\u009f"),
	"digit": spans("09"), "graph": spans("!~"), "lower": spans("az"), "print": spans(" ~"), "punct": spans("!/:@[`{~"),
	"space": spans("  \t\r"), "upper": spans("AZ"), "word": spans("09AZaz__"), "xdigit": spans("09AFaf"),
}

func (p *parser) allBut(s charSet) charSet {
	if p.stopsAtNewline {
		s = append(s, [2]rune{'\n', '\n'})
	}
	return s.complement()
}

// escape reads what follows a backslash, and says whether it is one character.
func (p *parser) escape() (_ charSet, single bool) {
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
		if class, ok := map[rune]string{'d': "digit", 's': "space", 'w': "word"}[r|' ']; ok && r >= 'a' {
			return classes[class], false
		} else if ok {
			return classes[class].complement(), false
		} else if i := strings.IndexRune("abBefnrtv", r); i >= 0 {
			r = rune("\a\b\\\x1b\f\n\r\t\v"[i])
		} else if classes["alpha"].has(r) {
			invalid(reason)
		}
	}
	return charSet{{r, r}}, true
}

// member reads one character or class of a bracket expression.
func (p *parser) member() (_ charSet, single bool) {
	if p.take(`\`) {
		return p.escape()
	}
	kind := slices.IndexFunc([]string{"[:", "[.", "[="}, p.take)
	name, rest, closed := "", "", false
	if kind >= 0 {
		name, rest, closed = strings.Cut(p.rest, ":.="[kind:kind+1]+"]")
	}
	switch {
	case p.rest == "" || kind >= 0 && !closed:
		invalid("brackets [] not balanced")
	case kind < 0:
		r := p.next()
		return charSet{{r, r}}, true
	case kind == 0 && classes[name] == nil:
		invalid("invalid character class")
	case kind == 0:
		p.rest = rest
		return classes[name], false
	case utf8.RuneCountInString(name) != 1:
		invalid("invalid collating element")
	}
	p.rest = rest
	return spans(name + name), kind == 1
}

func (p *parser) bracketExpression() *node {
	var chars charSet
	negated := p.take("^")
	atDash := func() bool { return len(p.rest) > 1 && p.rest[0] == '-' && p.rest[1] != ']' }
	for first := true; first || !p.take("]"); first = false {
		if !first && atDash() {
			invalid("invalid character range")
		}
		low, single := p.member()
		if single && atDash() {
			p.take("-")
			high, single := p.member()
			if !single || high[0][0] < low[0][0] {
				invalid("invalid character range")
			}
			low[0][1] = high[0][0]
		}
		chars = append(chars, low...)
	}
	n := p.oneOf(chars)
	if negated {
		n.chars = p.allBut(n.chars)
	}
	return n
}
