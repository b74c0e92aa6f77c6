package bind

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// inList binds "x IN (list)", whose operator is =, or "x NOT IN (list)", whose operator is <>.
func (b *binder) inList(s *scope, name string, n *pg.A_Expr) *plan.Expr {
	op, arrayOp := plan.Or, plan.AnyOf
	if name == "<>" {
		op, arrayOp = plan.And, plan.AllOf
	}
	nodes := n.Rexpr.GetList().Items
	var tests []*plan.Expr
	join := func() *plan.Expr {
		if len(tests) == 1 {
			return tests[0]
		}
		return at(n.Location, plan.New(op, types.Bool, tests...))
	}
	if n.Lexpr.GetRowExpr() != nil {
		for _, node := range nodes {
			left, right := b.operands(s, n.Lexpr, node)
			tests = append(tests, b.compare(name, left, right, n.Location))
		}
		return join()
	}
	value := b.expr(s, n.Lexpr)
	list := b.exprs(s, nodes)
	// Items that read no column of this query go into one array, if they share a type.
	local := func(e *plan.Expr) bool {
		return e.Op != plan.Const && slices.ContainsFunc(e.Cols().List(), func(c plan.Col) bool { return b.owner[c] == s })
	}
	array := b.listAsArray(value, slices.DeleteFunc(slices.Clone(list), local))
	if array != nil {
		list = slices.DeleteFunc(list, func(e *plan.Expr) bool { return !local(e) })
	}
	body := func(v *plan.Expr) *plan.Expr {
		if array != nil {
			tests = append(tests, b.arrayTest(arrayOp, name, v, array, n.Location))
		}
		for _, e := range list {
			tests = append(tests, b.test(name, v, e, n.Location))
		}
		return join()
	}
	if len(list) == 0 {
		return body(value)
	}
	return b.reuse(value, body)
}

// listAsArray returns the items of an IN list as an array of the type that they share with value, or nil if that is not possible.
func (b *binder) listAsArray(value *plan.Expr, items []*plan.Expr) *plan.Expr {
	if len(items) < 2 {
		return nil
	}
	all := append([]*types.Type{value.Type.Underlying()}, typesOf(items)...)
	common, err := b.Catalog.Registry.CommonType("IN", all)
	if err != nil || common.Array == nil || common.IsRow() || isArray(common.Underlying()) {
		return nil
	}
	for _, t := range all {
		if t != common {
			if _, ok := b.Catalog.Registry.FindCast(t, common, function.Implicit); !ok {
				return nil
			}
		}
	}
	for i, e := range items {
		items[i] = b.coerce(e, common)
	}
	return plan.New(plan.Array, common.Array, items...)
}

// arrayTest binds "value op ANY (array)" or ALL.
func (b *binder) arrayTest(op plan.Op, name string, value, array *plan.Expr, location int32) *plan.Expr {
	array = withoutDomain(array)
	element := array.Type
	if element != types.Unknown {
		element = element.Elem
		if element == nil {
			fail(location, pgerr.WrongObjectType, "op ANY/ALL (array) requires array on right side")
		}
	}
	resolved := b.resolveOperator(name, value.Type, element, location)
	if resolved.Result != types.Bool {
		fail(location, pgerr.WrongObjectType, "op ANY/ALL (array) requires operator to yield boolean")
	}
	if element.OID != resolved.ArgTypes[1].OID {
		array = b.coerce(array, arrayOf(location, resolved.ArgTypes[1]))
	}
	e := at(location, plan.New(op, types.Bool, b.coerce(value, resolved.ArgTypes[0]), array))
	e.Func = resolved.Func
	b.applyCollation(e)
	return e
}
