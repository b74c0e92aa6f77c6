package parser

import (
	"strings"

	"github.com/txdb/txdb/internal/pgerr"
)

const (
	// MaxQueryBytes bounds the text of one query.
	MaxQueryBytes = 256 << 20
	// maxTokens bounds the tree, which takes some hundred bytes a token.
	maxTokens = 4_000_000
	// maxDepth bounds the height of the tree. The C code that serialises it
	// recurses without checking its stack, and an overflow kills the process.
	maxDepth = 4000
	// bracketDepth is what a bracket, a CASE or a SELECT adds to the height.
	bracketDepth = 2
)

// nesting estimates the height of the tree inside one pair of brackets.
// Operators chain until a comma, AND, OR or CASE arm starts the next member of
// a flat list. Joins and set operations chain right through those.
type nesting struct {
	isCase    bool
	hasSelect bool
	inBetween bool // the next AND belongs to BETWEEN
	links     int  // joins and set operations
	operators int  // in the current member
	child     int  // the tallest bracket in the current member
	tallest   int  // among the members before it
}

func (n *nesting) height() int { return n.links + max(n.tallest, n.operators+n.child) }

func (n *nesting) nextMember() {
	n.tallest = max(n.tallest, n.operators+n.child)
	n.operators, n.child = 0, 0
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
		if len(s) > 1 {
			return s.pop()
		}
	case ',':
		s.top().nextMember()
	case ';':
		if len(s) == 1 {
			s[0] = nesting{}
		}
	}
	return s
}

func (s nestings) word(text string) nestings {
	var lower [len("intersect")]byte
	if len(text) > len(lower) {
		return s
	}
	for i := range len(text) {
		lower[i] = text[i] | 0x20
	}
	switch n := s.top(); string(lower[:len(text)]) {
	case "case":
		return append(s, nesting{isCase: true})
	case "end":
		if n.isCase {
			return s.pop()
		}
	case "select":
		if !n.hasSelect {
			n.hasSelect = true
			n.links += bracketDepth
		}
	case "union", "intersect", "except", "join":
		n.links++
		n.nextMember()
	case "between":
		n.inBetween = true
		n.operators++
	case "and":
		if !n.inBetween {
			n.nextMember()
		}
		n.inBetween = false
	case "or", "when", "then", "else":
		n.nextMember()
	case "not", "is", "isnull", "notnull", "in", "like", "ilike", "similar", "escape", "collate", "at", "operator":
		n.operators++
	}
	return s
}

// checkBounds refuses SQL whose tree would be too large or too tall.
func checkBounds(sql string) error {
	if len(sql) > MaxQueryBytes {
		return tooLarge(MaxQueryBytes, "bytes")
	}
	stack := make(nestings, 1, 16)
	l := lexer{sql: sql}
	isName := false // after a dot, a keyword is only a name
	for tokens := 0; tokens <= maxTokens; tokens++ {
		kind := l.next()
		switch kind {
		case tokenEnd:
			for len(stack) > 1 {
				stack = stack.pop()
			}
		case tokenWord:
			if !isName {
				stack = stack.word(l.text())
			}
		case tokenOperator:
			// PostgreSQL splits signs off a run: 1*-+-2 has four operators.
			stack.top().operators += 1 + strings.Count(l.text()[1:], "+") + strings.Count(l.text()[1:], "-")
		case tokenPunct:
			stack = stack.punctuation(sql[l.start])
		}
		if (len(stack)-1)*bracketDepth+stack.top().height() > maxDepth {
			return tooDeep()
		}
		if kind == tokenEnd {
			return nil
		}
		isName = kind == tokenPunct && sql[l.start] == '.'
	}
	return tooLarge(maxTokens, "tokens")
}

func tooLarge(limit int, unit string) error {
	return pgerr.New(pgerr.StatementTooComplex, "query is too large").
		WithDetail("A query may have at most %d %s.", limit, unit).
		WithHint("Split the query, or load the rows with COPY.")
}

func tooDeep() error {
	return pgerr.New(pgerr.StatementTooComplex, "stack depth limit exceeded").
		WithDetail("A statement may nest %d levels deep. Each operator, join and set operation in a chain is one level, and each bracket is %d.", maxDepth, bracketDepth)
}
