package regex

import "cmp"

const (
	maxDepth  = 1000 // of nested parentheses
	maxRepeat = 255  // the largest count in {m,n}
	unbounded = -1   // as the maximum of a repeat
)

// op is the kind of a node.
type op uint8

const (
	opChars     op = iota // one character of a set
	opAssertion           // an anchor or a lookaround, which consumes nothing
	opBackref             // \1; the child is the group that it refers to
	opGroup               // a capturing group around the child
	opSequence            // the children, one after another
	opChoice              // any one of the children
	opRepeat              // the child, from min to max times
)

// assertion is what an opAssertion node tests at a position.
type assertion uint8

const (
	textStart       assertion = iota + 1 // \A
	textEnd                              // \Z
	lineStart                            // ^ in newline-sensitive mode
	lineEnd                              // $ in newline-sensitive mode
	wordStart                            // \m
	wordEnd                              // \M
	wordBoundary                         // \y
	notWordBoundary                      // \Y
	lookahead                            // (?=...), or (?!...) if the node is negated
	lookbehind                           // (?<=...), or (?<!...) if the node is negated
)

var assertionEscapes = map[byte]assertion{
	'A': textStart, 'Z': textEnd, 'm': wordStart, 'M': wordEnd, 'y': wordBoundary, 'Y': notWordBoundary,
}

// preference says which of several matches a node takes. PostgreSQL's manual calls it greediness.
type preference uint8

const (
	noPreference preference = iota
	longest
	shortest
)

func (p preference) conflictsWith(other preference) bool {
	return p != noPreference && other != noPreference && p != other
}

// node is a part of a parsed pattern.
type node struct {
	op      op
	prefers preference
	subs    []*node

	chars     *charSet  // of opChars
	assertion assertion // of opAssertion
	negated   bool      // of a lookaround
	group     int       // of opGroup and opBackref, from 1
	min, max  int       // of opRepeat

	// These cover the node and everything below it.
	hasGroup   bool
	hasBackref bool
}

// newNode returns a node that inherits from its children. Its preference is the first that one of them has.
func newNode(o op, subs ...*node) *node {
	n := &node{op: o, subs: subs}
	for _, sub := range subs {
		n.prefers = cmp.Or(n.prefers, sub.prefers)
		n.hasGroup = n.hasGroup || sub.hasGroup
		n.hasBackref = n.hasBackref || sub.hasBackref
	}
	return n
}
