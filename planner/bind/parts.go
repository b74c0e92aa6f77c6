package bind

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/builtins"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// partAssignment is the assignment of a value to a part of a column, as in SET a[1].x = value.
type partAssignment struct {
	b        *binder
	s        *scope
	name     string // of the column, or of the last field on the way
	value    *plan.Expr
	location int32
}

// into returns whole with the part that steps lead to replaced.
func (a partAssignment) into(whole *plan.Expr, typmod int32, steps []*pg.Node) *plan.Expr {
	t := whole.Type
	switch {
	case len(steps) == 0:
		return a.b.assign(a.value, a.name, t, typmod, "expression")
	case t.Base != nil:
		base := withoutDomain(whole)
		if whole.Func == function.ToDomain { // after several assignments to one column, only the result is checked
			base = whole.Args[0]
		}
		return toDomain(a.into(base, t.BaseTypmod, steps), t, plan.AsImplicitCast)
	case steps[0].GetAStar() != nil:
		fail(a.location, pgerr.FeatureNotSupported, `row expansion via "*" is not supported here`)
	case steps[0].GetAIndices() == nil:
		return a.intoField(whole, steps[0].GetString_().GetSval(), steps[1:])
	}
	count := countSubscripts(steps)
	return a.intoElement(whole, typmod, steps[:count], steps[count:])
}

func (a partAssignment) intoField(whole *plan.Expr, name string, rest []*pg.Node) *plan.Expr {
	const cannot = `cannot assign to field "%s" of column "%s" because `
	t := whole.Type
	if !t.IsComposite() {
		fail(a.location, pgerr.DatatypeMismatch, cannot+"its type %s is not a composite type", name, a.name, t)
	}
	position := a.b.findField(whole, name)
	if position < 0 {
		fail(a.location, pgerr.UndefinedColumn, cannot+"there is no such column in data type %s", name, a.name, t)
	}
	a.name = name
	rebuild := func(old *plan.Expr) *plan.Expr {
		values := make([]*plan.Expr, len(t.Fields))
		for i := range values {
			values[i] = fieldOf(old, i)
		}
		values[position] = a.into(values[position], t.Fields[position].Modifier(), rest)
		return compositeOf(t, values)
	}
	if whole.Op == plan.Row {
		return rebuild(whole)
	}
	return a.b.evaluateOnce(whole, rebuild)
}

func (a partAssignment) intoElement(whole *plan.Expr, typmod int32, subscripts, rest []*pg.Node) *plan.Expr {
	b, t := a.b, whole.Type
	if t == types.JSONB {
		args := []*plan.Expr{whole}
		for _, step := range subscripts {
			args = append(args, b.jsonbStep(a.s, step))
		}
		args = append(args, a.into(plan.Constant(t, types.Null), -1, rest))
		return b.applyExactly(builtins.AssignJSONB, args, a.location)
	}
	if of := b.Catalog.Registry.SubscriptsOf(t); of != nil {
		args := []*plan.Expr{whole, b.onlySubscript(a.s, of, subscripts), a.into(plan.Constant(of.Fetch.Result, types.Null), -1, rest)}
		return b.applyExactly(of.Assign, args, a.location)
	}
	bounds, slice := b.subscripts(a.s, whole, subscripts)
	get, set, part := plan.Element, plan.SetElem, t.Elem
	if slice {
		get, set, part = plan.Slice, plan.SetSlice, t
	}
	replace := func(operands []*plan.Expr) *plan.Expr {
		changed := a.into(plan.New(get, part, operands...), typmod, rest)
		return plan.New(set, t, append(slices.Clone(operands), changed)...)
	}
	operands := append([]*plan.Expr{whole}, bounds...)
	if len(rest) == 0 { // the old part is not read
		return replace(operands)
	}
	return b.evaluateEachOnce(operands, nil, replace)
}

// evaluateEachOnce is evaluateOnce for several values. done holds the stand-ins of those before them.
func (b *binder) evaluateEachOnce(values, done []*plan.Expr, body func([]*plan.Expr) *plan.Expr) *plan.Expr {
	if len(values) == 0 {
		return body(done)
	}
	return b.evaluateOnce(values[0], func(value *plan.Expr) *plan.Expr {
		return b.evaluateEachOnce(values[1:], append(done, value), body)
	})
}
