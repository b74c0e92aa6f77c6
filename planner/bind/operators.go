package bind

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// builtinName drops the pg_catalog that may qualify a function or an operator.
func (b *binder) builtinName(nodes []*pg.Node, location int32) string {
	schema, name, err := Qualify(b.Catalog, Strings(nodes))
	check(location, err)
	switch {
	case schema == "" || schema == "pg_catalog":
		return name
	case b.Catalog.FindSchema(schema) == 0:
		fail(location, pgerr.InvalidSchemaName, `schema "%s" does not exist`, schema)
	}
	return schema + "." + name
}

// operator applies an operator. left is nil for a prefix one.
func (b *binder) operator(name string, left, right *plan.Expr, location int32) *plan.Expr {
	args := []*plan.Expr{right}
	var leftType *types.Type
	if left != nil {
		args, leftType = []*plan.Expr{left, right}, left.Type
	}
	resolved, err := b.Catalog.Registry.ResolveOperator(name, leftType, right.Type)
	check(location, err)
	return b.apply(resolved, plan.AsOperator, args, location)
}

func (b *binder) apply(resolved function.Resolved, syntax plan.Syntax, args []*plan.Expr, location int32) *plan.Expr {
	for i, arg := range args {
		args[i] = b.coerce(arg, resolved.ArgTypes[i])
	}
	e := at(location, plan.NewCall(resolved, syntax, args...))
	b.localize(e)
	if !holdsRecords(e.Type) {
		return e
	}
	e.Fields = resolved.Func.Columns
	if e.Fields == nil { // the records are those of an argument
		if i := slices.IndexFunc(args, func(arg *plan.Expr) bool { return arg.Fields != nil }); i >= 0 {
			e.Fields = args[i].Fields
		}
	}
	return e
}

func (b *binder) operatorExpr(s *scope, n *pg.A_Expr) *plan.Expr {
	name := b.builtinName(n.Name, n.Location)
	switch n.Kind {
	case pg.A_Expr_Kind_AEXPR_IN:
		return b.inList(s, name, n)
	case pg.A_Expr_Kind_AEXPR_OP_ANY:
		return b.arrayTest(plan.AnyOf, name, b.expr(s, n.Lexpr), b.expr(s, n.Rexpr), n.Location)
	case pg.A_Expr_Kind_AEXPR_OP_ALL:
		return b.arrayTest(plan.AllOf, name, b.expr(s, n.Lexpr), b.expr(s, n.Rexpr), n.Location)
	case pg.A_Expr_Kind_AEXPR_DISTINCT:
		return b.distinctFrom(s, n)
	case pg.A_Expr_Kind_AEXPR_NOT_DISTINCT:
		return not(b.distinctFrom(s, n))
	case pg.A_Expr_Kind_AEXPR_NULLIF:
		return b.nullIf(b.expr(s, n.Lexpr), b.expr(s, n.Rexpr), n.Location)
	case pg.A_Expr_Kind_AEXPR_BETWEEN, pg.A_Expr_Kind_AEXPR_BETWEEN_SYM:
		return b.between(s, n, plan.And, plan.Or, ">=", "<=")
	case pg.A_Expr_Kind_AEXPR_NOT_BETWEEN, pg.A_Expr_Kind_AEXPR_NOT_BETWEEN_SYM:
		return b.between(s, n, plan.Or, plan.And, "<", ">")
	}
	if n.Lexpr == nil {
		return b.operator(name, nil, b.expr(s, n.Rexpr), n.Location)
	}
	if sub := n.Rexpr.GetSubLink(); n.Lexpr.GetRowExpr() != nil && sub.GetSubLinkType() == pg.SubLinkType_EXPR_SUBLINK {
		return b.compareRowWithQuery(s, name, n.Lexpr, sub)
	}
	left, right := b.operands(s, n.Lexpr, n.Rexpr)
	return b.compare(name, left, right, n.Location)
}

// nullIf has the type of the equality's left operand. PostgreSQL compares dates
// and timestamps of either kind directly, so there the left one is converted only for the comparison.
func (b *binder) nullIf(left, right *plan.Expr, location int32) *plan.Expr {
	e := b.operator("=", left, right, location)
	e.Op, e.Type, e.Typmod, e.Fields = plan.NullIf, e.Args[0].Type, e.Args[0].Typmod, e.Args[0].Fields
	if left.Type == e.Type || left.Type != types.Date && left.Type != types.Timestamp {
		return e
	}
	return b.once(left, func(value *plan.Expr) *plan.Expr {
		equal := b.operator("=", value, right, location)
		result := plan.ColInfo{Type: left.Type, Typmod: left.Typmod}
		return combine(plan.Case, result, location, []*plan.Expr{equal, plan.Constant(left.Type, types.Null), value})
	})
}

// operands binds two sides: field by field if both are row constructors.
func (b *binder) operands(s *scope, left, right *pg.Node) (l, r []*plan.Expr) {
	if left.GetRowExpr() != nil && right.GetRowExpr() != nil {
		return b.expandedExprs(s, left.GetRowExpr().Args), b.expandedExprs(s, right.GetRowExpr().Args)
	}
	return []*plan.Expr{b.expr(s, left)}, []*plan.Expr{b.expr(s, right)}
}

// compare applies an operator to two values, or compares two rows.
func (b *binder) compare(name string, left, right []*plan.Expr, location int32) *plan.Expr {
	switch {
	case len(left) != len(right):
		fail(location, pgerr.SyntaxError, "unequal number of entries in row expressions")
	case len(left) == 0:
		fail(location, pgerr.FeatureNotSupported, "cannot compare rows of zero length")
	case len(left) == 1:
		return b.operator(name, left[0], right[0], location)
	}
	pair := func(name string, i int) *plan.Expr { return b.operator(name, left[i], right[i], location) }
	logical := func(op plan.Op, args ...*plan.Expr) *plan.Expr {
		return at(location, plan.New(op, types.Bool, args...))
	}
	switch name {
	case "=", "<>":
		pairs := make([]*plan.Expr, len(left))
		for i := range pairs {
			pairs[i] = pair(name, i)
		}
		if name == "=" {
			return logical(plan.And, pairs...)
		}
		return logical(plan.Or, pairs...)
	case "<", "<=", ">", ">=":
		strict, e := name[:1], pair(name, len(left)-1)
		for i := len(left) - 2; i >= 0; i-- {
			// The first pair that is not equal decides, even if it is NULL.
			e = at(location, plan.New(plan.Case, types.Bool, pair("=", i), e, pair(strict, i)))
		}
		if left[0].Volatile() || right[0].Volatile() {
			return e
		}
		// This implied bound lets an index serve the comparison.
		return logical(plan.And, pair(strict+"=", 0), e)
	}
	pgerr.Raise(pgerr.New(pgerr.FeatureNotSupported, "could not determine interpretation of row comparison operator %s", name).
		WithHint("Row comparison operators must be associated with btree operator families.").At(location))
	return nil
}

func (b *binder) distinctFrom(s *scope, n *pg.A_Expr) *plan.Expr {
	left, right := b.operands(s, n.Lexpr, n.Rexpr)
	if len(left) != len(right) {
		fail(n.Location, pgerr.SyntaxError, "unequal number of entries in row expressions")
	}
	tests := make([]*plan.Expr, len(left))
	for i, l := range left {
		if r := right[i]; l.IsNullConst() && l.Type == types.Unknown && r.Type != types.RecordType {
			tests[i] = plan.New(plan.IsNotNull, types.Bool, r)
		} else if r.IsNullConst() && r.Type == types.Unknown && l.Type != types.RecordType {
			tests[i] = plan.New(plan.IsNotNull, types.Bool, l)
		} else {
			tests[i] = b.operator("=", l, r, n.Location)
			tests[i].Op = plan.IsDistinct
		}
	}
	if len(tests) == 1 {
		return tests[0]
	}
	return at(n.Location, plan.New(plan.Or, types.Bool, tests...))
}

func (b *binder) between(s *scope, n *pg.A_Expr, inner, outer plan.Op, lowOp, highOp string) *plan.Expr {
	bounds := n.Rexpr.GetList().Items
	build := func(side func(op string, bound int) *plan.Expr) *plan.Expr {
		e := at(n.Location, plan.New(inner, types.Bool, side(lowOp, 0), side(highOp, 1)))
		if n.Kind == pg.A_Expr_Kind_AEXPR_BETWEEN || n.Kind == pg.A_Expr_Kind_AEXPR_NOT_BETWEEN {
			return e
		}
		return at(n.Location, plan.New(outer, types.Bool, e, plan.New(inner, types.Bool, side(lowOp, 1), side(highOp, 0))))
	}
	if n.Lexpr.GetRowExpr() != nil {
		return build(func(op string, bound int) *plan.Expr {
			left, right := b.operands(s, n.Lexpr, bounds[bound])
			return b.compare(op, left, right, n.Location)
		})
	}
	value, limits := b.expr(s, n.Lexpr), b.exprs(s, bounds)
	return b.repeated(value, func(v *plan.Expr) *plan.Expr {
		return build(func(op string, bound int) *plan.Expr { return b.operator(op, v, limits[bound], n.Location) })
	})
}

// repeated lets body use value several times. A plain expression is simply
// repeated, so that an index on it still matches; one that is costly or itself
// repeats something is computed once, or nesting would grow exponentially.
func (b *binder) repeated(value *plan.Expr, body func(*plan.Expr) *plan.Expr) *plan.Expr {
	if value.Volatile() || value.HasSubquery() || value.Find(func(e *plan.Expr) bool { return e.Op == plan.And || e.Op == plan.Or }) != nil {
		return b.once(value, body)
	}
	return body(value)
}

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
	value, list := b.expr(s, n.Lexpr), b.exprs(s, nodes)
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
			tests = append(tests, b.operator(name, v, e, n.Location))
		}
		return join()
	}
	if len(list) == 0 {
		return body(value)
	}
	return b.repeated(value, body)
}

func (b *binder) listAsArray(value *plan.Expr, items []*plan.Expr) *plan.Expr {
	if len(items) < 2 {
		return nil
	}
	all := append([]*types.Type{value.Type}, typesOf(items)...)
	common, err := b.Catalog.Registry.CommonType("IN", all)
	if err != nil || common.Array == nil || common == types.RecordType || isArray(common) {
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

func (b *binder) arrayTest(op plan.Op, name string, value, array *plan.Expr, location int32) *plan.Expr {
	element := array.Type
	if element != types.Unknown {
		element = element.Elem
		if element == nil {
			fail(location, pgerr.WrongObjectType, "op ANY/ALL (array) requires array on right side")
		}
	}
	resolved, err := b.Catalog.Registry.ResolveOperator(name, value.Type, element)
	check(location, err)
	if resolved.Result != types.Bool {
		fail(location, pgerr.WrongObjectType, "op ANY/ALL (array) requires operator to yield boolean")
	}
	if element.OID != resolved.ArgTypes[1].OID {
		array = b.coerce(array, arrayOf(location, resolved.ArgTypes[1]))
	}
	e := at(location, plan.New(op, types.Bool, b.coerce(value, resolved.ArgTypes[0]), array))
	e.Func = resolved.Func
	b.localize(e)
	return e
}
