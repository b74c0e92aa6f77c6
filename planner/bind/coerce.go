package bind

import (
	"fmt"
	"strings"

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
	if e.Type == types.Unknown && (e.Op == plan.Const || e.Op == plan.Param) {
		return b.typeLiteral(e, to)
	}
	fn, ok := b.Catalog.Registry.FindCast(e.Type, to, context)
	if !ok {
		return nil
	}
	cast := plan.New(plan.Relabel, to, e)
	cast.Location, cast.Syntax = e.Location, plan.AsImplicitCast
	if context == function.Explicit {
		cast.Syntax = plan.AsExplicitCast
	}
	if fn != nil {
		cast.Op, cast.Func = plan.Call, fn
	}
	return cast
}

// typeLiteral gives a type to a quoted literal, a NULL or a parameter.
func (b *binder) typeLiteral(e *plan.Expr, to *types.Type) *plan.Expr {
	typed := e.Copy()
	typed.Type = to
	switch {
	case e.Op == plan.Param:
		if known := b.statement.Params[e.Index]; known != types.Unknown && known.OID != to.OID {
			pgerr.Raise(pgerr.New(pgerr.AmbiguousParameter, "inconsistent types deduced for parameter $%d", e.Index+1).
				WithDetail("%s versus %s", known, to).At(e.Location))
		}
		b.statement.Params[e.Index] = to
	case e.Value.IsNull():
	case to == types.Regclass:
		typed.Value = b.regclass(e.Location, e.Value.Str())
	default:
		typed.Value = b.parseLiteral(e, to)
	}
	return typed
}

// parseLiteral keeps a literal of a stored definition as it was first read.
// Otherwise the time zone, DateStyle, the clock or a renamed label could change it.
func (b *binder) parseLiteral(e *plan.Expr, to *types.Type) types.Value {
	key := func() string { return fmt.Sprintf("%d %s", to.OID, e.Value.Str()) }
	if b.frozen != nil && b.frozen.Literals[key()] != nil {
		v, _ := types.DecodeValue(b.frozen.Literals[key()])
		return v
	}
	v := b.readLiteral(to, literalKey{typmod: -1, text: e.Value.Str()}, e.Location, func(style *types.Style) (types.Value, error) {
		return to.Parse(style, e.Value.Str())
	})
	if b.records() && strings.ContainsRune("DTEA", rune(to.Category)) { // dates, intervals, enums, arrays
		b.recording.Literals[key()] = types.AppendValue(nil, v)
	}
	return v
}

// coerce makes a conversion that resolution has already found to be possible.
func (b *binder) coerce(e *plan.Expr, to *types.Type) *plan.Expr {
	converted := b.tryCoerce(e, to, function.Implicit)
	if converted == nil {
		fail(e.Location, pgerr.CannotCoerce, "cannot cast type %s to %s", e.Type, to)
	}
	return converted
}

// known gives the type text to an expression whose type is still unknown.
func (b *binder) known(e *plan.Expr) *plan.Expr {
	if e.Type != types.Unknown {
		return e
	}
	if e.Op == plan.Param && b.statement.Params[e.Index] != types.Unknown {
		return b.typeLiteral(e, b.statement.Params[e.Index])
	}
	return b.coerce(e, types.Text)
}

func fitTypmod(e *plan.Expr, typmod int32, syntax plan.Syntax) *plan.Expr {
	if typmod < 0 || e.Typmod == typmod {
		return e
	}
	return &plan.Expr{Op: plan.FitTypmod, Syntax: syntax, Type: e.Type, Typmod: typmod, Location: e.Location, Args: []*plan.Expr{e}}
}

func (b *binder) cast(e *plan.Expr, to *types.Type, typmod, location int32) *plan.Expr {
	if to == types.Interval && typmod >= 0 && e.Type == types.Unknown && e.Op == plan.Const && !e.Value.IsNull() {
		// The fields of an interval's type say what a bare number in it counts.
		text := e.Value.Str()
		v := b.readLiteral(to, literalKey{typmod: typmod, text: text}, e.Location, func(style *types.Style) (types.Value, error) {
			return types.ParseInterval(style, text, typmod)
		})
		e = plan.Constant(to, v)
	}
	converted := b.tryCoerce(e, to, function.Explicit)
	if converted == nil {
		fail(location, pgerr.CannotCoerce, "cannot cast type %s to %s", e.Type, to)
	}
	if typmod < 0 && converted.Typmod >= 0 {
		return plan.New(plan.Relabel, to, converted)
	}
	return fitTypmod(converted, typmod, plan.AsExplicitCast)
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
			info.Fields = e.Fields
		}
	}
	info.Collation = plan.CollationOf(exprs...).Implicit()
	return info
}

func combine(op plan.Op, info plan.ColInfo, location int32, args []*plan.Expr) *plan.Expr {
	return &plan.Expr{Op: op, Type: info.Type, Typmod: info.Typmod, Fields: info.Fields, Location: location, Args: args}
}

// requireEquality refuses to group by a type that has no equality.
func requireEquality(e *plan.Expr) {
	if !e.Type.Ordered() {
		fail(e.Location, pgerr.UndefinedFunction, "could not identify an equality operator for type %s", e.Type)
	}
}

func requireOrder(e *plan.Expr) {
	if !e.Type.Ordered() {
		pgerr.Raise(pgerr.New(pgerr.UndefinedFunction, "could not identify an ordering operator for type %s", e.Type).
			WithHint("Use an explicit ordering operator or modify the query.").At(e.Location))
	}
}
