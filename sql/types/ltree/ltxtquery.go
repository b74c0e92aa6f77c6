package ltree

import (
	"slices"
	"strings"

	"github.com/txdb/txdb/sql/pgerr"
)

// condition is a node of an ltxtquery. A word is true of a path if it matches any label.
type condition struct {
	operator    byte // !, &, |, or zero for a word
	word        word
	left, right *condition // ! has only left
	height      int
}

// maxDepth bounds both the height of a condition and the nesting of its parentheses.
const maxDepth = 10000

// ParseTextQuery reads an ltxtquery, such as europe & (city@ | town*) & !draft.
func ParseTextQuery(text string) (_ Pattern, err error) {
	defer pgerr.Catch(&err)
	s := scanPattern("ltxtquery", text)
	c := s.disjunction(0)
	s.end()
	return c, nil
}

func checkDepth(depth int) {
	if depth > maxDepth {
		pgerr.Raise(pgerr.New(pgerr.StatementTooComplex, "stack depth limit exceeded"))
	}
}

func newCondition(operator byte, left, right *condition) *condition {
	c := &condition{operator: operator, left: left, right: right, height: left.height + 1}
	if right != nil {
		c.height = max(c.height, right.height+1)
	}
	checkDepth(c.height)
	return c
}

// token is accept after any spaces.
func (s *scanner) token(symbol string) bool {
	s.rest = strings.TrimLeft(s.rest, " \t\n\r\v\f")
	return s.accept(symbol)
}

func (s *scanner) disjunction(depth int) *condition {
	checkDepth(depth)
	c := s.conjunction(depth)
	for s.token("|") {
		c = newCondition('|', c, s.conjunction(depth))
	}
	return c
}

func (s *scanner) conjunction(depth int) *condition {
	c := s.operand(depth)
	for s.token("&") {
		c = newCondition('&', c, s.operand(depth))
	}
	return c
}

func (s *scanner) operand(depth int) (c *condition) {
	negations := 0
	for s.token("!") {
		negations++
	}
	if s.token("(") {
		c = s.disjunction(depth + 1)
		if !s.token(")") {
			s.fail()
		}
	} else if s.rest != "" && strings.IndexFunc(s.rest, isLabelChar) != 0 {
		pgerr.Raise(pgerr.New(pgerr.SyntaxError, "operand syntax error"))
	} else {
		c = &condition{word: s.word()}
	}
	for range negations {
		c = newCondition('!', c, nil)
	}
	return c
}

func (c *condition) String() string {
	var b strings.Builder
	c.writeTo(&b, false)
	return b.String()
}

func (c *condition) writeTo(b *strings.Builder, enclosed bool) {
	if enclosed {
		b.WriteString("( ")
	}
	switch c.operator {
	case 0:
		c.word.writeTo(b)
	case '!':
		b.WriteByte('!')
		c.left.writeTo(b, c.left.operator != 0)
	default:
		c.left.writeTo(b, c.left.operator == '|')
		b.Write([]byte{' ', c.operator, ' '})
		c.right.writeTo(b, c.right.operator == '|')
	}
	if enclosed {
		b.WriteString(" )")
	}
}

func (c *condition) Matches(p Path, interrupted func() error) (_ bool, err error) {
	defer pgerr.Catch(&err)
	return c.holds(&matcher{interrupted: interrupted}, p.Labels()), nil
}

func (c *condition) holds(m *matcher, labels []string) bool {
	switch c.operator {
	case '!':
		return !c.left.holds(m, labels)
	case '&':
		return c.left.holds(m, labels) && c.right.holds(m, labels)
	case '|':
		return c.left.holds(m, labels) || c.right.holds(m, labels)
	}
	return slices.ContainsFunc(labels, func(label string) bool { return m.matches(c.word, label) })
}
