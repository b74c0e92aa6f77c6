// Package regex matches PostgreSQL's advanced regular expressions. Go's own
// package lacks their lookaround and back references, and chooses other
// matches for groups and for non-greedy quantifiers. It is internal to txdb.
package regex

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/txdb/txdb/sql/locale"
	"github.com/txdb/txdb/sql/pgerr"
)

const (
	maxDepth  = 1000
	maxRepeat = 255
	unbounded = -1
)

type op uint8

const (
	opChars op = iota
	opCondition
	opReference
	opGroup
	opSequence
	opChoice
	opRepeat
)

// preference says which of several matches a node takes.
type preference uint8

const (
	indifferent preference = iota
	longest
	shortest
)

type node struct {
	op       op
	prefers  preference
	subs     []*node
	chars    *charSet
	anchor   byte // of a condition: one of ^$AZmMyY, or = and < for looking ahead and behind
	negated  bool
	group    int
	min, max int
	// It holds a group, or a back reference.
	captures, refers bool
}

func newNode(o op, subs ...*node) *node {
	n := &node{op: o, subs: subs}
	for _, sub := range subs {
		n.prefers = cmp.Or(n.prefers, sub.prefers)
		n.captures = n.captures || sub.captures
		n.refers = n.refers || sub.refers
	}
	return n
}

type options struct{ fold, literal, expanded, stopsAtNewline, anchorsAtNewline bool }

// set applies one flag, and reports whether it is known.
func (o *options) set(flag rune) bool {
	switch flag {
	case 'i', 'c':
		o.fold = flag == 'i'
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

// The parser and the compiler report a fault by panicking with its error.
func invalid(reason string) {
	pgerr.Raise(pgerr.New(pgerr.InvalidRegularExpression, "invalid regular expression: %s", reason))
}

type parser struct {
	options
	locale         locale.Locale
	rest           string
	groups         []*node // nil while open
	depth, looking int
}

func (p *parser) take(prefix string) (found bool) {
	p.rest, found = strings.CutPrefix(p.rest, prefix)
	return found
}

func (p *parser) next() rune {
	r, size := utf8.DecodeRuneInString(p.rest)
	p.rest = p.rest[size:]
	return r
}

func (p *parser) pattern() *node {
	if !p.literal && p.take("***=") {
		p.literal = true
	} else if !p.literal {
		p.take("***:")
	}
	if !p.literal && len(p.rest) > 2 && p.rest[:2] == "(?" && locale.C.Is(rune(p.rest[2]), locale.Alpha) {
		for p.rest = p.rest[2:]; !p.take(")"); {
			if !p.set(p.next()) {
				invalid("invalid embedded option")
			}
		}
	}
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

// branch gathers each run of plain items that prefer alike into one, since
// the run's length is settled as a whole.
func (p *parser) branch() *node {
	var items []*node
	var run *node
	for p.skipComments(); p.rest != "" && p.rest[0] != '|' && p.rest[0] != ')'; p.skipComments() {
		switch n := p.quantified(); {
		case n.captures || n.refers:
			items = append(items, n)
			run = nil
		case run != nil && run.prefers|n.prefers != longest|shortest:
			run.subs = append(run.subs, n)
			run.prefers = run.prefers | n.prefers
		default:
			run = newNode(opSequence, n)
			items = append(items, run)
		}
	}
	return newNode(opSequence, items...)
}

func (p *parser) atQuantifier() bool {
	return p.rest != "" && (strings.Contains("*+?", p.rest[:1]) || len(p.rest) > 1 && p.rest[0] == '{' && p.rest[1]-'0' < 10)
}

func (p *parser) count() int {
	digits := p.rest[:len(p.rest)-len(strings.TrimLeft(p.rest, "0123456789"))]
	p.rest = p.rest[len(digits):]
	n, err := strconv.Atoi(digits)
	if digits == "" {
		return unbounded
	}
	if err != nil || n > maxRepeat {
		invalid("invalid repetition count(s)")
	}
	return n
}

func (p *parser) quantified() *node {
	if p.atQuantifier() {
		invalid("quantifier operand invalid")
	}
	atom := p.atom()
	p.skipComments()
	if atom.op == opCondition || !p.atQuantifier() {
		return atom
	}
	n, exact := newNode(opRepeat, atom), false
	n.max = unbounded
	switch p.next() {
	case '+':
		n.min = 1
	case '?':
		n.max = 1
	case '{':
		n.min = p.count()
		n.max, exact = n.min, !p.take(",")
		if !exact {
			n.max = p.count()
		}
		if p.rest == "" {
			invalid("braces {} not balanced")
		} else if !p.take("}") || n.max != unbounded && n.max < n.min {
			invalid("invalid repetition count(s)")
		}
	}
	if lazy := p.take("?"); n.max == 0 {
		n.prefers = indifferent
	} else if lazy && !exact {
		n.prefers = shortest
	} else if !exact {
		n.prefers = longest
	}
	return n
}

func condition(anchor byte) *node { return &node{op: opCondition, anchor: anchor} }

func (p *parser) atom() *node {
	if p.take("[[:<:]]") {
		return condition('m')
	}
	if p.take("[[:>:]]") {
		return condition('M')
	}
	switch r := p.next(); r {
	case '(':
		return p.bracketed()
	case '[':
		return p.bracketExpression()
	case '.':
		return p.allBut(&charSet{})
	case '^', '$':
		if p.anchorsAtNewline {
			return condition(byte(r))
		}
		return condition(map[rune]byte{'^': 'A', '$': 'Z'}[r])
	case '\\':
		if p.rest != "" && strings.Contains("AZmMyY", p.rest[:1]) {
			return condition(byte(p.next()))
		}
		if n := p.reference(); n != nil {
			return n
		}
		return p.oneOf(p.escape())
	default:
		return p.oneOf(member{char: r})
	}
}

// reference reads \1 and its like. Several digits that number no group are left for an octal escape.
func (p *parser) reference() *node {
	digits := p.rest[:len(p.rest)-len(strings.TrimLeft(p.rest, "0123456789"))]
	group, _ := strconv.Atoi(digits) // saturates
	if digits == "" || digits[0] == '0' || len(digits) > 1 && group > len(p.groups) {
		return nil
	}
	if group > len(p.groups) || p.groups[group-1] == nil || p.looking > 0 {
		invalid("invalid backreference number")
	}
	p.rest = p.rest[len(digits):]
	return &node{op: opReference, group: group, refers: true, subs: []*node{p.groups[group-1]}}
}

func (p *parser) bracketed() (n *node) {
	switch form := slices.IndexFunc([]string{"?=", "?!", "?<=", "?<!"}, p.take); {
	case form >= 0:
		p.looking++
		n = &node{op: opCondition, anchor: "=<"[form/2], negated: form%2 == 1, subs: []*node{p.choice()}}
		p.looking--
	case p.take("?:") || p.looking > 0:
		n = p.choice()
	default:
		p.groups = append(p.groups, nil)
		group := len(p.groups)
		n = newNode(opGroup, p.choice())
		n.group, n.captures, p.groups[group-1] = group, true, n
	}
	if !p.take(")") {
		invalid("parentheses () not balanced")
	}
	return n
}
