package parser

import (
	"strings"

	"github.com/txdb/txdb/sql/pgerr"
)

const (
	// MaxQueryBytes bounds the text of one query.
	MaxQueryBytes = 256 << 20
	// maxTokens bounds the tree, which takes some hundred bytes a token.
	maxTokens = 4_000_000
	// maxDepth bounds the estimated height of the tree, which sizes the stack that it is parsed on.
	maxDepth = 4000
	// maxStoredDepth is for text that Deparse wrote, which may bracket every level.
	maxStoredDepth = maxDepth * (1 + bracketDepth)
	// bracketDepth is what a bracket, a CASE or a SELECT adds to the height.
	bracketDepth = 2
)

// nesting estimates the height of the tree inside one pair of brackets.
// Operators chain until a comma, AND, OR, ON or CASE arm starts the next member
// of a flat list. Joins and set operations chain right through those.
//
// The real height is at most a small multiple of the estimate. For that, only a
// reserved word may end a chain: any other could name a function or a type in it.
type nesting struct {
	opener    opener
	hasSelect bool
	inBetween bool // the next AND belongs to BETWEEN
	links     int  // joins and set operations
	operators int  // in the current member
	child     int  // the tallest bracket in the current member
	tallest   int  // among the members before it
}

// opener is what began a nesting.
type opener uint8

const (
	byBracket opener = iota
	byCase           // or by a column's label that is spelled so
	byAtomic         // BEGIN ATOMIC
)

func (n *nesting) height() int { return n.links + max(n.tallest, n.operators+n.child) }

func (n *nesting) nextMember() {
	n.tallest = max(n.tallest, n.operators+n.child)
	n.operators = 0
	n.child = 0
}

// nestings is a stack, with the statement at the bottom.
type nestings []nesting

func (s nestings) top() *nesting { return &s[len(s)-1] }

func (s nestings) pop() nestings {
	height := s.top().height() + bracketDepth
	s = s[:len(s)-1]
	s.top().child = max(s.top().child, height)
	return s
}

func (s nestings) punctuation(c byte) nestings {
	switch c {
	case '(', '[':
		return append(s, nesting{})
	case ')', ']':
		for s.top().opener != byBracket {
			s = s.pop()
		}
		if len(s) > 1 {
			return s.pop()
		}
	case ',':
		s.top().nextMember()
	case ';':
		for s.top().opener == byCase {
			s = s.pop()
		}
		s.top().nextMember()
		if len(s) == 1 {
			s[0] = nesting{}
		}
	}
	return s
}

func (s nestings) word(text, previous string) nestings {
	var lower [len("intersect")]byte
	if len(text) > len(lower) {
		return s
	}
	for i := range len(text) {
		lower[i] = text[i] | 0x20
	}
	switch n := s.top(); string(lower[:len(text)]) {
	case "case":
		return append(s, nesting{opener: byCase})
	case "atomic":
		if strings.EqualFold(previous, "begin") {
			return append(s, nesting{opener: byAtomic})
		}
	case "end":
		if n.opener == byCase || n.opener == byAtomic && (previous == ";" || strings.EqualFold(previous, "atomic")) {
			return s.pop()
		}
	case "select":
		if !n.hasSelect {
			n.hasSelect = true
			n.links += bracketDepth
		}
	case "union", "intersect", "except":
		n.links++
		n.nextMember()
	case "join":
		n.links++
	case "between":
		n.inBetween = true
		n.operators++
	case "and":
		if !n.inBetween {
			n.nextMember()
		}
		n.inBetween = false
	case "or", "on", "when", "then", "else":
		n.nextMember()
	case "not", "is", "isnull", "notnull", "in", "like", "ilike", "similar", "escape", "collate", "at", "operator":
		n.operators++
	}
	return s
}

// checkBounds refuses SQL whose tree would be too large or too tall, and estimates its height.
func checkBounds(sql string, maxHeight int) (height int, err error) {
	if len(sql) > MaxQueryBytes {
		return 0, tooLarge(MaxQueryBytes, "bytes")
	}
	stack := make(nestings, 1, 16)
	l := lexer{sql: sql}
	previous := ""
	for tokens := 0; tokens <= maxTokens; tokens++ {
		kind := l.next()
		switch kind {
		case tokenEnd:
			for len(stack) > 1 {
				stack = stack.pop()
			}
		case tokenWord:
			if previous != "." { // after a dot, a keyword is only a name
				stack = stack.word(l.text(), previous)
			}
		case tokenOperator:
			// PostgreSQL splits signs off a run: 1*-+-2 has four operators.
			stack.top().operators += 1 + strings.Count(l.text()[1:], "+") + strings.Count(l.text()[1:], "-")
		case tokenPunct:
			stack = stack.punctuation(sql[l.start])
		}
		height = max(height, (len(stack)-1)*bracketDepth+stack.top().height())
		if height > maxHeight {
			return 0, tooDeep()
		}
		if kind == tokenEnd {
			return height, nil
		}
		previous = l.text()
	}
	return 0, tooLarge(maxTokens, "tokens")
}

func tooLarge(limit int, unit string) error {
	return pgerr.New(pgerr.StatementTooComplex, "query is too large").
		WithDetail("A query may have at most %d %s.", limit, unit).
		WithHint("Split the query, or load the rows with COPY.")
}

func tooDeep() error {
	return pgerr.New(pgerr.StatementTooComplex, "stack depth limit exceeded").
		WithDetail("A statement may nest %d levels deep. Each operator, join and set operation in a chain is one level, and each bracket is %d.",
			maxDepth, bracketDepth)
}
