package deparse

import (
	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/types"
)

func (p *Printer) cast(e *plan.Expr) string {
	arg := e.Args[0]
	if e.Syntax == plan.AsImplicitCast && e.Op == plan.Relabel && e.Type == types.RecordType {
		return p.operand(arg, precOperator, onLeft)
	}
	if e.Op == plan.FitTypmod && arg.Op == plan.Const {
		return p.constant(arg, e.Typmod)
	}
	if e.Op == plan.FitTypmod && arg.Op != plan.FitTypmod && arg.Syntax == e.Syntax {
		arg = arg.Args[0] // one written cast was bound as a conversion and a FitTypmod
	}
	if e.Type.Base != nil {
		arg = p.withoutAddedCasts(arg)
	}
	if _, written := p.writtenAsCast(arg); !written && arg.Op == plan.Relabel && arg.Type == e.Type && arg.Args[0].Type.Base != nil {
		arg = arg.Args[0] // one cast was bound as two: to the base type, and to a modifier
	}
	text := p.operand(arg, precOperator, onLeft)
	if !p.pretty {
		text = "(" + text + ")"
	}
	if e.Op == plan.Relabel && arg.Type.Base != nil { // the modifier is the domain's, and no part of the cast
		return text + "::" + p.Catalog.TypeName(e.Type, -1)
	}
	return text + "::" + p.Catalog.TypeName(e.Type, e.Typmod)
}

// writtenAsCast reports whether the definition has e as a cast, and whether it has e at all.
func (p *Printer) writtenAsCast(e *plan.Expr) (isCast, written bool) {
	if p.castsWritten == nil && p.trace != nil {
		p.castsWritten = map[*plan.Expr]bool{}
		for node, bound := range p.trace.Exprs {
			p.castsWritten[bound] = p.castsWritten[bound] || node.GetTypeCast() != nil
		}
	}
	isCast, written = p.castsWritten[e]
	return isCast, written
}

// withoutAddedCasts leaves out the conversions to a domain's base type, which a cast to the domain implies.
func (p *Printer) withoutAddedCasts(e *plan.Expr) *plan.Expr {
	for p.trace != nil && (e.Syntax == plan.AsImplicitCast || e.Syntax == plan.AsExplicitCast) {
		if _, written := p.writtenAsCast(e); written {
			break
		}
		e = e.Args[0]
	}
	return e
}
