package deparse

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/txdb/txdb/planner/plan"
)

// precedence decides whether an expression needs parentheses. A lower one binds more tightly.
type precedence int

const (
	precAtom       precedence = iota // a name, a literal or a call
	precSubquery                     // has parentheses of its own
	precProduct                      // *, / and %
	precSum                          // + and -
	precOperator                     // any other operator, or IS ...
	precQuantified                   // ANY, ALL and COLLATE
	precNot
	precAnd
	precOr
)

// operandSide says on which side of its operator an operand stands.
type operandSide bool

const (
	onLeft  operandSide = true
	onRight operandSide = false
)

func operatorPrecedence(name string) precedence {
	switch name {
	case "*", "/", "%":
		return precProduct
	case "+", "-":
		return precSum
	}
	return precOperator
}

// enclose puts parentheses around any operation, unless the printer is pretty.
func (p *Printer) enclose(text string, s precedence) string {
	if p.pretty || s <= precSubquery {
		return text
	}
	return "(" + text + ")"
}

// operand prints an argument of an operation with the given precedence.
func (p *Printer) operand(e *plan.Expr, parent precedence, side operandSide) string {
	if parent >= precNot { // a condition's cast to boolean goes without saying
		e = withoutImplicitCasts(e)
	}
	text, s := p.print(e)
	if !p.pretty {
		return p.enclose(text, s)
	}
	bare := s == precAtom
	switch parent {
	case precProduct, precSum:
		bare = bare || s == precProduct && parent == precSum || s == parent && side == onLeft
	case precNot:
		bare = s <= precOperator
	case precAnd, precOr:
		bare = s <= parent && s != precQuantified
	}
	if bare {
		return text
	}
	return "(" + text + ")"
}

func (p *Printer) infix(args []*plan.Expr, operator string, s precedence) (string, precedence) {
	texts := make([]string, len(args))
	for i, arg := range args {
		texts[i] = p.operand(arg, s, i == 0)
	}
	return strings.Join(texts, " "+operator+" "), s
}

// lineBreak stands for a new line until breakLines. Unlike a real one it cannot occur
// in a literal, so the spaces before it can be removed without changing any value.
const lineBreak = "\x00"

var spacesAndBreak = regexp.MustCompile(" *" + lineBreak)

func breakLines(text string) string { return spacesAndBreak.ReplaceAllString(text, "\n") }

var breaksAndIndent = regexp.MustCompile(`\(? *\x00[ \x00]*\)?`)

// joinLines puts text on one line, with no space inside a parenthesis.
func joinLines(text string) string {
	return strings.TrimSpace(breaksAndIndent.ReplaceAllStringFunc(text, func(match string) string {
		return cmp.Or(strings.Trim(strings.ReplaceAll(match, lineBreak, ""), " "), " ")
	}))
}

// queryStart returns what precedes a query's first keyword.
func (p *Printer) queryStart() string {
	if p.flat {
		return lineBreak
	}
	return " "
}

// newline starts a line that is indented by extra more than the current level. Outside a stored definition it is a space.
func (p *Printer) newline(extra int) string {
	if p.trace == nil {
		return " "
	}
	return lineBreak + strings.Repeat(" ", p.indent+extra)
}

func parenthesized(text string) string { return "(" + text + ")" }

// prefixed returns nothing if text is empty.
func prefixed(prefix, text string) string {
	if text == "" {
		return ""
	}
	return prefix + text
}

// textIf returns text if the condition holds, and otherwise nothing.
func textIf(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

// joinEach prints each item, with a separator between them.
func joinEach[T any](items []T, separator string, print func(T) string) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = print(item)
	}
	return strings.Join(texts, separator)
}
