package regex

import (
	"cmp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/txdb/txdb/sql/locale"
	"github.com/txdb/txdb/sql/pgerr"
)

// options holds the flags of a pattern.
type options struct {
	ignoreCase       bool
	literal          bool // the whole pattern is plain text
	expanded         bool // white space and # comments are ignored
	stopsAtNewline   bool // . and [^...] do not match a newline
	anchorsAtNewline bool // ^ and $ also match beside a newline
}

// set applies one flag, and reports whether it is known.
func (o *options) set(flag rune) bool {
	switch flag {
	case 'i', 'c':
		o.ignoreCase = flag == 'i'
	case 'x', 't':
		o.expanded = flag == 'x'
	case 'q':
		o.literal = true
	case 'n', 'm', 'p', 'w', 's':
		o.stopsAtNewline = flag != 'w' && flag != 's'
		o.anchorsAtNewline = flag != 'p' && flag != 's'
	case 'b', 'e':
		pgerr.Raise(pgerr.Unsupported("the basic or extended syntax of regular expressions"))
	default:
		return false
	}
	return true
}

// invalid raises the error for a malformed pattern.
func invalid(reason string) {
	pgerr.Raise(pgerr.New(pgerr.InvalidRegularExpression, "invalid regular expression: %s", reason))
}

// parser reads a pattern by recursive descent.
type parser struct {
	options
	locale          locale.Locale
	rest            string  // the pattern that is still to be read
	groups          []*node // by number less one; nil until the group is closed
	depth           int     // of parentheses
	lookaroundDepth int
}

// take consumes prefix if it comes next.
func (p *parser) take(prefix string) (found bool) {
	p.rest, found = strings.CutPrefix(p.rest, prefix)
	return found
}

func (p *parser) next() rune {
	r, size := utf8.DecodeRuneInString(p.rest)
	p.rest = p.rest[size:]
	return r
}

// peekDigits returns the decimal digits that come next, without consuming them.
func (p *parser) peekDigits() string {
	return p.rest[:len(p.rest)-len(strings.TrimLeft(p.rest, "0123456789"))]
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// pattern reads the whole pattern.
func (p *parser) pattern() *node {
	p.leadingOptions()
	if p.literal {
		var chars []*node
		for _, r := range p.rest {
			chars = append(chars, p.oneOf(member{char: r}))
		}
		return newNode(opSequence, chars...)
	}
	n := p.choice()
	if p.rest != "" {
		invalid("parentheses () not balanced")
	}
	return n
}

// leadingOptions reads ***= or ***:, and then embedded options such as (?i).
func (p *parser) leadingOptions() {
	if p.literal || p.take("***=") {
		p.literal = true
		return
	}
	p.take("***:")
	hasOptions := len(p.rest) > 2 && p.rest[:2] == "(?" && locale.C.Is(rune(p.rest[2]), locale.Alpha)
	if !hasOptions {
		return
	}
	p.take("(?")
	for !p.take(")") {
		flag := p.next()
		if !p.set(flag) {
			invalid("invalid embedded option")
		}
	}
}

// skipComments passes over (?#...) and, in the expanded syntax, blanks and # lines.
func (p *parser) skipComments() {
	for {
		if p.expanded {
			p.rest = strings.TrimLeftFunc(p.rest, func(r rune) bool { return p.locale.Is(r, locale.Space) })
		}
		if p.take("(?#") {
			_, p.rest, _ = strings.Cut(p.rest, ")")
		} else if p.expanded && p.take("#") {
			_, p.rest, _ = strings.Cut(p.rest, "\n")
		} else {
			return
		}
	}
}

// choice reads branches separated by |.
func (p *parser) choice() *node {
	p.depth++
	if p.depth > maxDepth {
		invalid("regular expression is too complex")
	}
	branches := []*node{p.branch()}
	for p.take("|") {
		branches = append(branches, p.branch())
	}
	p.depth--
	if len(branches) == 1 {
		return branches[0]
	}
	n := newNode(opChoice, branches...)
	n.prefers = longest
	return n
}

// branch reads a sequence of items. Neighbors without groups or back references are gathered into
// one run unless their preferences conflict, since PostgreSQL settles such a run's length as a whole.
func (p *parser) branch() *node {
	var items []*node
	var run *node
	for p.skipComments(); p.rest != "" && p.rest[0] != '|' && p.rest[0] != ')'; p.skipComments() {
		switch n := p.quantified(); {
		case n.hasGroup || n.hasBackref:
			items = append(items, n)
			run = nil
		case run != nil && !run.prefers.conflictsWith(n.prefers):
			run.subs = append(run.subs, n)
			run.prefers = cmp.Or(run.prefers, n.prefers)
		default:
			run = newNode(opSequence, n)
			items = append(items, run)
		}
	}
	return newNode(opSequence, items...)
}

func (p *parser) atQuantifier() bool {
	if p.rest == "" {
		return false
	}
	if p.rest[0] == '{' {
		return len(p.rest) > 1 && isDigit(p.rest[1])
	}
	return strings.Contains("*+?", p.rest[:1])
}

// count reads a number in {m,n}. It returns unbounded if there is none.
func (p *parser) count() int {
	digits := p.peekDigits()
	if digits == "" {
		return unbounded
	}
	p.take(digits)
	n, err := strconv.Atoi(digits)
	if err != nil || n > maxRepeat {
		invalid("invalid repetition count(s)")
	}
	return n
}

// quantified reads an atom and its quantifier, if it has one.
func (p *parser) quantified() *node {
	if p.atQuantifier() {
		invalid("quantifier operand invalid")
	}
	atom := p.atom()
	p.skipComments()
	if atom.op == opAssertion || !p.atQuantifier() {
		return atom
	}
	n := newNode(opRepeat, atom)
	n.max = unbounded
	fixedCount := false
	switch p.next() {
	case '+':
		n.min = 1
	case '?':
		n.max = 1
	case '{':
		fixedCount = p.bounds(n)
	}
	nonGreedy := p.take("?")
	switch {
	case n.max == 0:
		n.prefers = noPreference
	case fixedCount: // keeps the atom's preference
	case nonGreedy:
		n.prefers = shortest
	default:
		n.prefers = longest
	}
	return n
}

// bounds reads the rest of {m}, {m,} or {m,n} into repeat, and reports whether it was {m}.
func (p *parser) bounds(repeat *node) (fixedCount bool) {
	repeat.min = p.count()
	repeat.max = repeat.min
	hasComma := p.take(",")
	if hasComma {
		repeat.max = p.count()
	}
	if p.rest == "" {
		invalid("braces {} not balanced")
	}
	closed := p.take("}")
	if !closed || repeat.max != unbounded && repeat.max < repeat.min {
		invalid("invalid repetition count(s)")
	}
	return !hasComma
}

func newAssertion(a assertion) *node { return &node{op: opAssertion, assertion: a} }

func (p *parser) atom() *node {
	if p.take("[[:<:]]") {
		return newAssertion(wordStart)
	}
	if p.take("[[:>:]]") {
		return newAssertion(wordEnd)
	}
	switch r := p.next(); r {
	case '(':
		return p.parenthesized()
	case '[':
		return p.bracketExpression()
	case '.':
		return p.allBut(&charSet{})
	case '^':
		if p.anchorsAtNewline {
			return newAssertion(lineStart)
		}
		return newAssertion(textStart)
	case '$':
		if p.anchorsAtNewline {
			return newAssertion(lineEnd)
		}
		return newAssertion(textEnd)
	case '\\':
		if p.rest != "" && assertionEscapes[p.rest[0]] != 0 {
			letter := byte(p.next())
			return newAssertion(assertionEscapes[letter])
		}
		if n := p.backref(); n != nil {
			return n
		}
		return p.oneOf(p.escape())
	default:
		return p.oneOf(member{char: r})
	}
}

// backref reads the number of a back reference, after its backslash. It returns nil if the
// escape is something else: several digits that number no group are an octal escape.
func (p *parser) backref() *node {
	digits := p.peekDigits()
	group, _ := strconv.Atoi(digits) // on overflow it returns the largest int, which numbers no group
	if digits == "" || digits[0] == '0' || len(digits) > 1 && group > len(p.groups) {
		return nil
	}
	if group > len(p.groups) || p.groups[group-1] == nil || p.lookaroundDepth > 0 {
		invalid("invalid backreference number")
	}
	p.rest = p.rest[len(digits):]
	return &node{op: opBackref, group: group, hasBackref: true, subs: []*node{p.groups[group-1]}}
}

// parenthesized reads what follows an opening parenthesis, through the closing one.
func (p *parser) parenthesized() *node {
	var n *node
	switch {
	case p.take("?="):
		n = p.lookaround(lookahead)
	case p.take("?!"):
		n = p.lookaround(lookahead)
		n.negated = true
	case p.take("?<="):
		n = p.lookaround(lookbehind)
	case p.take("?<!"):
		n = p.lookaround(lookbehind)
		n.negated = true
	case p.take("?:") || p.lookaroundDepth > 0: // parentheses in a lookaround never capture
		n = p.choice()
	default:
		n = p.capturingGroup()
	}
	if !p.take(")") {
		invalid("parentheses () not balanced")
	}
	return n
}

func (p *parser) lookaround(direction assertion) *node {
	n := newAssertion(direction)
	p.lookaroundDepth++
	n.subs = []*node{p.choice()}
	p.lookaroundDepth--
	return n
}

func (p *parser) capturingGroup() *node {
	p.groups = append(p.groups, nil) // groups are numbered by their opening parentheses
	number := len(p.groups)
	n := newNode(opGroup, p.choice())
	n.group = number
	n.hasGroup = true
	p.groups[number-1] = n
	return n
}
