package parser

import (
	"strings"

	"github.com/txdb/txdb/sql/pgerr"
)

const (
	// MaxQueryBytes bounds the text of one query.
	MaxQueryBytes = 256 << 20
	// maxTokens bounds the size of the tree, which takes a few hundred bytes for each token.
	maxTokens = 4_000_000
	// maxDepth bounds the estimated height of the tree, which sizes the stack that it is parsed on.
	maxDepth = 4000
	// maxStoredDepth is for text that Deparse wrote, which may bracket every level.
	maxStoredDepth = maxDepth * (1 + bracketDepth)
	// bracketDepth is what a bracket, a CASE or a SELECT adds to the height.
	bracketDepth = 2
)

// nesting estimates the height of the parse tree inside one pair of brackets, from the tokens alone.
//
// Each operator of a chain such as a + b + c adds a level. A comma, AND, OR, ON or an arm
// of CASE starts the next item of a flat list, whose height is that of its tallest item.
// Joins and set operations add levels across the items.
//
// Invariant: the real height is at most a small multiple of the estimate. So only a reserved
// word may end an item, since any other word could name a function or a type within it.
type nesting struct {
	opener    opener
	hasSelect bool
	inBetween bool // the next AND belongs to BETWEEN

	queryLevels  int // added by SELECT, joins and set operations
	operators    int // in the current item
	tallestChild int // the height of the tallest bracket in the current item
	tallestItem  int // the height of the tallest earlier item
}

// opener is what began a nesting.
type opener uint8

const (
	byBracket opener = iota
	byCase           // the word CASE, which may also be a column's label and then has no END
	byAtomic         // BEGIN ATOMIC
)

func (n *nesting) height() int { return n.queryLevels + max(n.tallestItem, n.operators+n.tallestChild) }

func (n *nesting) nextItem() {
	n.tallestItem = max(n.tallestItem, n.operators+n.tallestChild)
	n.operators = 0
	n.tallestChild = 0
}

// nestingStack holds the open nestings, with the statement at the bottom. Like append, its methods return the new stack.
type nestingStack []nesting

func (s nestingStack) top() *nesting { return &s[len(s)-1] }

// pop closes the innermost nesting, and counts its height in the one around it.
func (s nestingStack) pop() nestingStack {
	height := s.top().height() + bracketDepth
	s = s[:len(s)-1]
	s.top().tallestChild = max(s.top().tallestChild, height)
	return s
}

// punctuation accounts for a token of kind tokenPunct.
func (s nestingStack) punctuation(c byte) nestingStack {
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
		s.top().nextItem()
	case ';':
		for s.top().opener == byCase {
			s = s.pop()
		}
		s.top().nextItem()
		if len(s) == 1 {
			s[0] = nesting{}
		}
	}
	return s
}

// word accounts for a keyword or an identifier. previous is the token before it.
func (s nestingStack) word(text, previous string) nestingStack {
	var folded [len("intersect")]byte // the longest keyword below; an array avoids an allocation
	if len(text) > len(folded) {
		return s
	}
	for i := range len(text) {
		folded[i] = lower(text[i])
	}
	switch n := s.top(); string(folded[:len(text)]) {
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
			n.queryLevels += bracketDepth
		}
	case "union", "intersect", "except":
		n.queryLevels++
		n.nextItem()
	case "join":
		n.queryLevels++
	case "between":
		n.inBetween = true
		n.operators++
	case "and":
		if !n.inBetween {
			n.nextItem()
		}
		n.inBetween = false
	case "or", "on", "when", "then", "else":
		n.nextItem()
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
	stack := make(nestingStack, 1, 16)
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
		WithDetail("A statement may nest %d levels deep. "+
			"Each operator, join and set operation in a chain is one level, and each bracket is %d.", maxDepth, bracketDepth)
}
