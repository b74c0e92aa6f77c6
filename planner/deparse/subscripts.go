package deparse

import (
	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/types"
)

// fieldBase prints what the name of a field follows.
func (p *Printer) fieldBase(e *plan.Expr) string {
	if e.Op == plan.Field || e.Op == plan.Element {
		return p.Expr(e)
	}
	return parenthesized(p.Expr(e))
}

// subscriptBase prints what a subscript follows. Only the name of a column or a field may go without
// parentheses, and a column can also stand for the result of an aggregate or a window function.
func (p *Printer) subscriptBase(e *plan.Expr) string {
	if e.Op == plan.Relabel && e.Syntax == plan.AsImplicitCast { // of a domain to its array type
		e = e.Args[0]
	}
	isName := e.Op == plan.Column && p.lets[e.Col] == nil && !p.inDomain || e.Op == plan.Param && p.routine == nil
	if p.trace != nil && p.trace.Written[e] != nil {
		isName = isName && p.trace.Written[e].GetColumnRef() != nil
	}
	if isName || e.Op == plan.Field {
		return p.Expr(e)
	}
	return parenthesized(p.Expr(e))
}

// subscripted prints the array e.Args[0] with subscripts. For a slice they come in pairs of bounds.
func (p *Printer) subscripted(e *plan.Expr, bounds []*plan.Expr) string {
	text := p.subscriptBase(e.Args[0])
	slice := e.Op == plan.Slice || e.Op == plan.SetSlice
	for i, bound := range bounds {
		before := "["
		value := ""
		after := "]"
		if slice && i%2 == 0 {
			after = ":"
		} else if slice {
			before = ""
		}
		if bound.Type != types.Void {
			value = p.Expr(bound)
		}
		text += before + value + after
	}
	return text
}
