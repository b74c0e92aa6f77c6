package bind

import (
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// operator applies an operator. left is nil for a prefix one.
func (b *binder) operator(name string, left, right *plan.Expr, location int32) *plan.Expr {
	args := []*plan.Expr{right}
	var leftType *types.Type
	if left != nil {
		args = []*plan.Expr{left, right}
		leftType = left.Type
	}
	resolved := b.resolveOperator(name, leftType, right.Type, location)
	if resolved.Func.Comparison != function.NotComparison {
		for i, arg := range args {
			args[i] = b.comparedAs(arg, resolved.ArgTypes[i])
		}
	}
	return b.apply(resolved, plan.AsOperator, args, location)
}

// comparedAs converts an operand of a comparison. A date can be compared with a timestamp even if it is too large to be one.
func (b *binder) comparedAs(e *plan.Expr, to *types.Type) *plan.Expr {
	converted := b.coerce(e, to)
	if converted == e || converted.Op != plan.Call {
		return converted
	}
	if cast, _ := b.Catalog.Registry.DeclaredCast(e.Type, to); cast.Clamped != nil {
		converted.Func = cast.Clamped
	}
	return converted
}

// test applies an operator for a construct that needs it to be a condition.
func (b *binder) test(name string, left, right *plan.Expr, location int32) *plan.Expr {
	e := b.operator(name, left, right, location)
	if e.Type != types.Bool {
		fail(location, pgerr.DatatypeMismatch, "operator %s must yield type boolean here, not type %s", name, e.Type)
	}
	return e
}

// operatorExpr binds an operator, or a construct that the parser represents as one: IN, ANY, ALL, IS DISTINCT FROM, NULLIF and BETWEEN.
func (b *binder) operatorExpr(s *scope, n *pg.A_Expr) *plan.Expr {
	name := b.operatorName(n.Name, n.Location)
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
		return b.between(s, n, betweenForm{both: plan.And, either: plan.Or, low: ">=", high: "<="})
	case pg.A_Expr_Kind_AEXPR_NOT_BETWEEN, pg.A_Expr_Kind_AEXPR_NOT_BETWEEN_SYM:
		return b.between(s, n, betweenForm{both: plan.Or, either: plan.And, low: "<", high: ">"})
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
	_, symbol := splitOperator(name)
	qualifier := strings.TrimSuffix(name, symbol)
	pair := func(symbol string, i int) *plan.Expr {
		return b.test(qualifier+symbol, left[i], right[i], location)
	}
	logical := func(op plan.Op, args ...*plan.Expr) *plan.Expr {
		return at(location, plan.New(op, types.Bool, args...))
	}
	switch symbol {
	case "=", "<>":
		pairs := make([]*plan.Expr, len(left))
		for i := range pairs {
			pairs[i] = pair(symbol, i)
		}
		if symbol == "=" {
			return logical(plan.And, pairs...)
		}
		return logical(plan.Or, pairs...)
	case "<", "<=", ">", ">=":
		strict := symbol[:1]
		e := pair(symbol, len(left)-1)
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
		// A comparison with a bare NULL needs no equality operator.
		switch r := right[i]; {
		case l.IsNullConst() && l.Type == types.Unknown && !r.Type.IsRow():
			tests[i] = plan.New(plan.IsNotNull, types.Bool, r)
		case r.IsNullConst() && r.Type == types.Unknown && !l.Type.IsRow():
			tests[i] = plan.New(plan.IsNotNull, types.Bool, l)
		default:
			tests[i] = b.test("=", l, r, n.Location)
			tests[i].Op = plan.IsDistinct
		}
	}
	if len(tests) == 1 {
		return tests[0]
	}
	return at(n.Location, plan.New(plan.Or, types.Bool, tests...))
}

// betweenForm says how to write out BETWEEN or NOT BETWEEN.
type betweenForm struct {
	// low and high compare the value with each bound, and both joins those two tests.
	low, high string
	both      plan.Op
	// either joins the tests for the two orders of the bounds, with SYMMETRIC.
	either plan.Op
}

func (b *binder) between(s *scope, n *pg.A_Expr, form betweenForm) *plan.Expr {
	bounds := n.Rexpr.GetList().Items
	build := func(compare func(op string, bound int) *plan.Expr) *plan.Expr {
		e := at(n.Location, plan.New(form.both, types.Bool, compare(form.low, 0), compare(form.high, 1)))
		if n.Kind == pg.A_Expr_Kind_AEXPR_BETWEEN || n.Kind == pg.A_Expr_Kind_AEXPR_NOT_BETWEEN {
			return e
		}
		swapped := plan.New(form.both, types.Bool, compare(form.low, 1), compare(form.high, 0))
		return at(n.Location, plan.New(form.either, types.Bool, e, swapped))
	}
	if n.Lexpr.GetRowExpr() != nil {
		return build(func(op string, bound int) *plan.Expr {
			left, right := b.operands(s, n.Lexpr, bounds[bound])
			return b.compare(op, left, right, n.Location)
		})
	}
	value := b.expr(s, n.Lexpr)
	limits := b.exprs(s, bounds)
	return b.reuse(value, func(v *plan.Expr) *plan.Expr {
		return build(func(op string, bound int) *plan.Expr { return b.operator(op, v, limits[bound], n.Location) })
	})
}
