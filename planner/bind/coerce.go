package bind

import (
	"cmp"
	"slices"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// tryCoerce converts e to a type, or returns nil if the context has no such cast.
func (b *binder) tryCoerce(e *plan.Expr, to *types.Type, context function.CastContext) *plan.Expr {
	if e.Type.OID == to.OID {
		return e
	}
	switch {
	case to.Base != nil:
		return b.tryCoerceToDomain(e, to, context)
	case e.Type == types.Unknown && (e.Op == plan.Const || e.Op == plan.Param):
		return b.typeLiteral(e, to)
	case e.Type.Base != nil && e.Type.Base.OID == to.OID:
		base := withoutDomain(e)
		base.Syntax = castSyntax(context)
		return base
	case to.IsComposite() && b.isRecord(e):
		return b.castRecord(e, to, context)
	}
	fn, ok := b.Catalog.Registry.FindCast(e.Type, to, context)
	if !ok {
		return nil
	}
	b.recordCast(e.Type, to)
	cast := plan.New(plan.Relabel, to, e)
	cast.Location = e.Location
	cast.Syntax = castSyntax(context)
	if holdsRecords(to) {
		cast.Fields = e.RowFields()
	}
	if fn != nil {
		cast.Op = plan.Call
		cast.Func = fn
	}
	return cast
}

func castSyntax(context function.CastContext) plan.Syntax {
	if context == function.Explicit {
		return plan.AsExplicitCast
	}
	return plan.AsImplicitCast
}

// isRecord reports whether e is a row of known fields that may be cast to any composite type. A view
// that was stored when every row was a record may do that with a relation's row too.
func (b *binder) isRecord(e *plan.Expr) bool {
	return e.Type == types.RecordType && (e.Fields != nil || e.Op == plan.Row) || b.definition != nil && e.Type.IsComposite()
}

// coerce makes a conversion that resolution has already found to be possible.
func (b *binder) coerce(e *plan.Expr, to *types.Type) *plan.Expr {
	converted := b.tryCoerce(e, to, function.Implicit)
	if converted == nil {
		fail(e.Location, pgerr.CannotCoerce, "cannot cast type %s to %s", e.Type, to)
	}
	return converted
}

// resolveUnknown gives the type text to an expression whose type is still unknown. A parameter gets its type, if that is known by now.
func (b *binder) resolveUnknown(e *plan.Expr) *plan.Expr {
	if e.Type != types.Unknown {
		return e
	}
	if e.Op == plan.Param && b.statement.Params[e.Index] != types.Unknown {
		return b.typeLiteral(e, b.statement.Params[e.Index])
	}
	return b.coerce(e, types.Text)
}

// fitTypmod applies a type modifier, such as the length of varchar(10), unless e has it already.
func fitTypmod(e *plan.Expr, typmod int32, syntax plan.Syntax) *plan.Expr {
	if typmod < 0 || e.Typmod == typmod {
		return e
	}
	return &plan.Expr{Op: plan.FitTypmod, Syntax: syntax, Type: e.Type, Typmod: typmod, Location: e.Location, Args: []*plan.Expr{e}}
}

// intervalLiteral reads a literal that is to become an interval, as the fields of that type say
// what a bare number in it counts. It returns any other expression as it is.
func (b *binder) intervalLiteral(e *plan.Expr, to *types.Type, typmod int32) *plan.Expr {
	if to != types.Interval || typmod < 0 || e.Type != types.Unknown || e.Op != plan.Const || e.Value.IsNull() {
		return e
	}
	text := e.Value.Str()
	v := b.readLiteral(to, literalKey{typmod: typmod, text: text}, e.Location, func(style *types.Style) (types.Value, error) {
		return types.ParseInterval(style, text, typmod)
	})
	return plan.Constant(to, v)
}

// cast binds an explicit cast.
func (b *binder) cast(e *plan.Expr, to *types.Type, typmod, location int32) *plan.Expr {
	e = b.integerAsBits(e, to, typmod)
	converted := b.tryCoerce(b.intervalLiteral(e, to, typmod), to, function.Explicit)
	if converted == nil {
		fail(location, pgerr.CannotCoerce, "cannot cast type %s to %s", e.Type, to)
	}
	if typmod < 0 && converted.Typmod >= 0 { // the cast drops the modifier
		return plan.New(plan.Relabel, to, converted)
	}
	return fitTypmod(converted, typmod, plan.AsExplicitCast)
}

// integerAsBits binds the explicit cast of an integer to bit(n), which keeps its last n bits and so needs n.
// It returns the operand of any other cast as it is.
func (b *binder) integerAsBits(e *plan.Expr, to *types.Type, typmod int32) *plan.Expr {
	if typmod < 0 || cmp.Or(to.Elem, to) != types.Bit {
		return e
	}
	from := e.Type.Underlying()
	if integers := cmp.Or(from.Elem, from).Underlying(); integers != types.Int4 && integers != types.Int8 {
		return e
	}
	if from.Elem != nil || to.Elem != nil {
		unsupported(e.Location, "a cast from %s to %s", from, to.Format(typmod))
	}
	bits := b.call("bit", e.Location, e, integer(int64(typmod)))
	bits.Syntax = plan.AsExplicitCast
	bits.Typmod = typmod
	return bits
}

// argumentOf converts a clause's expression to the type that the clause needs.
func (b *binder) argumentOf(construct string, e *plan.Expr, to *types.Type) *plan.Expr {
	converted := b.tryCoerce(e, to, function.Assignment)
	if converted == nil {
		fail(e.Location, pgerr.DatatypeMismatch, "argument of %s must be type %s, not type %s", construct, to, e.Type)
	}
	return converted
}

// assign converts a value for storing in a column. what is "expression" or "default expression".
func (b *binder) assign(e *plan.Expr, name string, to *types.Type, typmod int32, what string) *plan.Expr {
	if to == types.Interval && e.Type == types.Unknown {
		return b.cast(e, to, typmod, e.Location)
	}
	converted := b.tryCoerce(e, to, function.Assignment)
	if converted == nil {
		pgerr.Raise(pgerr.New(pgerr.DatatypeMismatch, `column "%s" is of type %s but %s is of type %s`, name, to, what, e.Type).
			WithHint("You will need to rewrite or cast the expression.").At(e.Location))
	}
	return fitTypmod(converted, typmod, plan.AsImplicitCast)
}

func typesOf(exprs []*plan.Expr) []*types.Type {
	ts := make([]*types.Type, len(exprs))
	for i, e := range exprs {
		ts[i] = e.Type
	}
	return ts
}

// unify converts the expressions, in place, to their common type. It returns a
// template for the result: that type, with the modifier that all share.
func (b *binder) unify(construct string, exprs []*plan.Expr) plan.ColInfo {
	common, err := b.Catalog.Registry.CommonType(construct, typesOf(exprs))
	if err != nil && b.definition != nil && slices.ContainsFunc(exprs, b.isRecord) { // see isRecord
		common, err = types.RecordType, nil
	}
	check(exprs[len(exprs)-1].Location, err)
	info := plan.ColInfo{Type: common, Typmod: exprs[0].Typmod}
	for i, e := range exprs {
		exprs[i] = b.tryCoerce(e, common, function.Implicit)
		if exprs[i] == nil {
			fail(e.Location, pgerr.CannotCoerce, "%s could not convert type %s to %s", construct, e.Type, common)
		}
		if exprs[i].Typmod != info.Typmod {
			info.Typmod = -1
		}
		if info.Fields == nil {
			info.Fields = exprs[i].Fields
		}
	}
	info.Collation = b.merged(exprs...).Implicit()
	return info
}

// combine makes an expression such as COALESCE or CASE, whose type is what unify returned.
func combine(op plan.Op, info plan.ColInfo, location int32, args []*plan.Expr) *plan.Expr {
	return &plan.Expr{Op: op, Type: info.Type, Typmod: info.Typmod, Fields: info.Fields, Location: location, Args: args}
}

// requireEquality refuses to group by a type that has no equality, or by conflicting collations.
func (b *binder) requireEquality(e *plan.Expr) {
	b.sortCollator(e)
	if !e.Type.Ordered() {
		fail(e.Location, pgerr.UndefinedFunction, "could not identify an equality operator for type %s", e.Type)
	}
}

// requireOrder refuses to sort by a type that has no order.
func requireOrder(e *plan.Expr) {
	if !e.Type.Ordered() {
		pgerr.Raise(pgerr.New(pgerr.UndefinedFunction, "could not identify an ordering operator for type %s", e.Type).
			WithHint("Use an explicit ordering operator or modify the query.").At(e.Location))
	}
}
