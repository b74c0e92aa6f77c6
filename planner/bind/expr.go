package bind

import (
	"strconv"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/parser"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// expr binds an expression in the current clause of s.
func (b *binder) expr(s *scope, node *pg.Node) *plan.Expr {
	b.descend()
	e := b.untracedExpr(s, node)
	b.depth--
	if b.tracing() {
		return b.trace.addExpr(node, e)
	}
	return e
}

func (b *binder) untracedExpr(s *scope, node *pg.Node) *plan.Expr {
	switch n := node.Node.(type) {
	case *pg.Node_AConst:
		e := b.constant(n.AConst)
		e.Location = n.AConst.Location
		return e
	case *pg.Node_ColumnRef:
		return b.columnRef(s, n.ColumnRef)
	case *pg.Node_ParamRef:
		return b.param(n.ParamRef)
	case *pg.Node_AExpr:
		return b.operatorExpr(s, n.AExpr)
	case *pg.Node_BoolExpr:
		return b.boolExpr(s, n.BoolExpr)
	case *pg.Node_FuncCall:
		return b.funcCall(s, n.FuncCall)
	case *pg.Node_TypeCast:
		return b.typeCast(s, n.TypeCast)
	case *pg.Node_SubLink:
		return b.subLink(s, n.SubLink)
	case *pg.Node_CaseExpr:
		return b.caseExpr(s, n.CaseExpr)
	case *pg.Node_NullTest:
		return b.nullTest(s, n.NullTest)
	case *pg.Node_BooleanTest:
		return b.booleanTest(s, n.BooleanTest)
	case *pg.Node_CoalesceExpr:
		return b.coalesce(s, n.CoalesceExpr)
	case *pg.Node_MinMaxExpr:
		return b.minMax(s, n.MinMaxExpr)
	case *pg.Node_AArrayExpr:
		return b.arrayExpr(s, n.AArrayExpr, nil)
	case *pg.Node_RowExpr:
		return b.rowExpr(s, n.RowExpr)
	case *pg.Node_AIndirection:
		return b.indirection(s, b.expr(s, n.AIndirection.Arg), n.AIndirection.Indirection)
	case *pg.Node_CollateClause:
		return b.collate(s, n.CollateClause)
	case *pg.Node_SqlvalueFunction:
		return b.keyword(n.SqlvalueFunction)
	case *pg.Node_GroupingFunc:
		return b.groupingFunc(s, n.GroupingFunc)
	case *pg.Node_MergeSupportFunc:
		return b.mergeActionFunc(s, n.MergeSupportFunc)
	case *pg.Node_SetToDefault:
		fail(n.SetToDefault.Location, pgerr.SyntaxError, "DEFAULT is not allowed in this context")
	}
	e := b.sqlJSON(s, node)
	if e == nil {
		unsupported(noLocation, "%s", parser.FeatureName(node))
	}
	return e
}

func (b *binder) exprs(s *scope, nodes []*pg.Node) []*plan.Expr {
	exprs := make([]*plan.Expr, len(nodes))
	for i, n := range nodes {
		exprs[i] = b.expr(s, n)
	}
	return exprs
}

// expandedExprs binds a list in which t.* stands for t's columns.
func (b *binder) expandedExprs(s *scope, nodes []*pg.Node) []*plan.Expr {
	exprs := make([]*plan.Expr, 0, len(nodes))
	for _, n := range nodes {
		if _, values, ok := b.expandStar(s, n); ok {
			exprs = append(exprs, values...)
		} else {
			exprs = append(exprs, b.expr(s, n))
		}
	}
	return exprs
}

// condition binds a boolean clause, which may be absent. It may always have subqueries, and besides them what allowed says.
func (b *binder) condition(s *scope, node *pg.Node, name string, allowed allow) *plan.Expr {
	if node == nil {
		return nil
	}
	defer s.enter(name, allowed|allowSubqueries)()
	if name == joinClause { // PostgreSQL's messages name this clause in two ways
		name = "JOIN/ON"
	}
	return b.argumentOf(name, b.expr(s, node), types.Bool)
}

func not(e *plan.Expr) *plan.Expr { return at(e.Location, plan.New(plan.Not, types.Bool, e)) }

// at sets the location of an expression that was just made, and returns it.
func at(location int32, e *plan.Expr) *plan.Expr {
	e.Location = location
	return e
}

func (b *binder) boolExpr(s *scope, n *pg.BoolExpr) *plan.Expr {
	op, name := plan.And, "AND"
	switch n.Boolop {
	case pg.BoolExprType_OR_EXPR:
		op, name = plan.Or, "OR"
	case pg.BoolExprType_NOT_EXPR:
		op, name = plan.Not, "NOT"
	}
	args := make([]*plan.Expr, len(n.Args))
	for i, arg := range n.Args {
		args[i] = b.argumentOf(name, b.expr(s, arg), types.Bool)
	}
	return at(n.Location, plan.New(op, types.Bool, args...))
}

func (b *binder) nullTest(s *scope, n *pg.NullTest) *plan.Expr {
	op := plan.IsNull
	if n.Nulltesttype == pg.NullTestType_IS_NOT_NULL {
		op = plan.IsNotNull
	}
	return at(n.Location, plan.New(op, types.Bool, b.expr(s, n.Arg)))
}

func (b *binder) booleanTest(s *scope, n *pg.BooleanTest) *plan.Expr {
	name := strings.ReplaceAll(n.Booltesttype.String(), "_", " ") // such as "IS NOT TRUE"
	op := plan.IsNull                                             // for UNKNOWN
	if strings.HasSuffix(name, "TRUE") {
		op = plan.IsTrue
	} else if strings.HasSuffix(name, "FALSE") {
		op = plan.IsFalse
	}
	arg := b.argumentOf(name, b.expr(s, n.Arg), types.Bool)
	e := at(n.Location, plan.New(op, types.Bool, arg))
	if strings.Contains(name, "NOT") {
		return not(e)
	}
	return e
}

// evaluateOnce calls body with a stand-in for value, which body may use many times. The result computes value only once.
func (b *binder) evaluateOnce(value *plan.Expr, body func(*plan.Expr) *plan.Expr) *plan.Expr {
	if value.Op == plan.Const || value.Op == plan.Param || value.Op == plan.Column {
		return body(value)
	}
	col := b.columnFor("", value)
	result := body(at(value.Location, b.columns.Ref(col)).WithCollation(value.Collation()))
	let := plan.New(plan.Let, result.Type, value, result)
	let.Col = col
	let.Typmod = result.Typmod
	let.Fields = result.Fields
	let.Location = result.Location
	return let
}

func (b *binder) typeCast(s *scope, n *pg.TypeCast) *plan.Expr {
	to, typmod := b.typeOf(n.TypeName)
	// In ARRAY[...]::type[], each element is cast by itself.
	if array, base := n.Arg.GetAArrayExpr(), to.Underlying(); array != nil && base.Elem != nil {
		if base.Elem.Array.OID != base.OID {
			return b.cast(asVector(b.arrayExpr(s, array, base.Elem.Array), base), to, typmod, n.Location)
		}
		return b.cast(b.arrayExpr(s, array, base), to, typmod, n.Location)
	}
	return b.cast(b.expr(s, n.Arg), to, typmod, n.Location)
}

// clockKeywords gives the type of each keyword that reads the time.
var clockKeywords = map[string]*types.Type{
	"current_date": types.Date, "current_timestamp": types.Timestamptz, "current_time": types.Timetz,
	"localtime": types.Time, "localtimestamp": types.Timestamp,
}

// maxTimePrecision is the number of digits of a second that a time can hold.
const maxTimePrecision = 6

// keyword binds CURRENT_DATE, CURRENT_USER and their relatives.
func (b *binder) keyword(n *pg.SQLValueFunction) *plan.Expr {
	name := keywordName(n)
	var e *plan.Expr
	switch name {
	case "current_role", "user":
		e = b.call("current_user", n.Location)
	case "current_catalog":
		e = b.call("current_database", n.Location)
	case "current_user", "session_user", "current_schema":
		e = b.call(name, n.Location)
	default:
		e = b.cast(b.call("now", n.Location), clockKeywords[name], min(n.Typmod, maxTimePrecision), n.Location)
	}
	e.Syntax = plan.AsKeyword
	e.Name = strings.ToUpper(name)
	if n.Typmod >= 0 {
		e.Name += "(" + strconv.Itoa(int(n.Typmod)) + ")"
	}
	return e
}

// reuse is evaluateOnce where an index may serve the result. A plain expression is simply repeated, so that an index on it
// still matches. One that is costly, or that may itself repeat something, is computed once, or nesting would grow exponentially.
func (b *binder) reuse(value *plan.Expr, body func(*plan.Expr) *plan.Expr) *plan.Expr {
	isLogical := func(e *plan.Expr) bool { return e.Op == plan.And || e.Op == plan.Or }
	if value.Volatile() || value.HasSubquery() || value.Find(isLogical) != nil {
		return b.evaluateOnce(value, body)
	}
	return body(value)
}
