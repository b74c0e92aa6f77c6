package deparse

import (
	"regexp"
	"strings"

	"github.com/txdb/txdb/planner/plan"
)

// shape is what decides whether an expression needs brackets.
type shape int

const (
	atom     shape = iota
	subquery       // brings brackets of its own
	product
	sum
	test // any other operator, or IS ...
	quantified
	negation
	conjunction
	disjunction
)

func operatorShape(name string) shape {
	switch name {
	case "*", "/", "%":
		return product
	case "+", "-":
		return sum
	}
	return test
}

// enclose brackets every operation, unless the printer is pretty.
func (p *Printer) enclose(text string, s shape) string {
	if p.pretty || s <= subquery {
		return text
	}
	return "(" + text + ")"
}

// operand prints an argument of an operation of the given shape.
func (p *Printer) operand(e *plan.Expr, parent shape, first bool) string {
	text, s := p.print(e)
	if !p.pretty {
		return p.enclose(text, s)
	}
	bare := s == atom
	switch parent {
	case product, sum:
		bare = bare || s == product && parent == sum || s == parent && first
	case negation:
		bare = s <= test
	case conjunction, disjunction:
		bare = s <= parent && s != quantified
	}
	if bare {
		return text
	}
	return "(" + text + ")"
}

func (p *Printer) infix(args []*plan.Expr, operator string, s shape) (string, shape) {
	texts := make([]string, len(args))
	for i, arg := range args {
		texts[i] = p.operand(arg, s, i == 0)
	}
	return strings.Join(texts, " "+operator+" "), s
}

// lineBreak stands for a new line until breakLines. Unlike one, it cannot be part of a literal.
const lineBreak = "\x00"

var spacesAndBreak = regexp.MustCompile(" *" + lineBreak)

func breakLines(text string) string { return spacesAndBreak.ReplaceAllString(text, "\n") }

// line starts a line, indented by extra more than the present level.
func (p *Printer) line(extra int) string {
	if p.trace == nil {
		return " "
	}
	return lineBreak + strings.Repeat(" ", p.indent+extra)
}

func bracketed(text string) string { return "(" + text + ")" }

// prefixed returns nothing if text is empty.
func prefixed(prefix, text string) string {
	if text == "" {
		return ""
	}
	return prefix + text
}

func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}
