package deparse

import (
	"cmp"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/parser"
	"github.com/txdb/txdb/sql/types"
)

const uniqueKeys = " WITH UNIQUE KEYS"

// sqlJSON prints e, which was written as one of the standard's JSON constructors or query functions.
// For other nodes it returns no text.
func (p *Printer) sqlJSON(e *plan.Expr, node *pg.Node) string {
	switch n := node.GetNode().(type) {
	case *pg.Node_JsonObjectConstructor:
		object := n.JsonObjectConstructor
		members := joinEach(object.Exprs, ", ", func(pair *pg.Node) string { return p.jsonMember(pair.GetJsonKeyValue()) })
		clauses := textIf(object.AbsentOnNull, " ABSENT ON NULL") + textIf(object.Unique, uniqueKeys)
		return "JSON_OBJECT" + parenthesized(members+clauses+p.returning(e, object.Output))
	case *pg.Node_JsonArrayConstructor:
		array := n.JsonArrayConstructor
		elements := joinEach(array.Exprs, ", ", func(element *pg.Node) string { return p.jsonValue(element.GetJsonValueExpr()) })
		return "JSON_ARRAY" + parenthesized(elements+textIf(!array.AbsentOnNull, " NULL ON NULL")+p.returning(e, array.Output))
	case *pg.Node_JsonArrayQueryConstructor:
		array := n.JsonArrayQueryConstructor
		query := p.query(array.Query.GetSelectStmt(), wantedOutputs{unnamed: true})
		return "JSON_ARRAY" + parenthesized(query+parser.JSONFormat(array.Format)+p.returning(e, array.Output))
	case *pg.Node_JsonObjectAgg:
		agg := n.JsonObjectAgg
		clauses := textIf(agg.AbsentOnNull, " ABSENT ON NULL") + textIf(agg.Unique, uniqueKeys)
		return "JSON_OBJECTAGG" + p.jsonAggregate(e, agg.Constructor, p.jsonMember(agg.Arg)+clauses)
	case *pg.Node_JsonArrayAgg:
		agg := n.JsonArrayAgg
		order := prefixed(" ORDER BY ", p.sortKeys(agg.Constructor.AggOrder, p.sortValue))
		return "JSON_ARRAYAGG" + p.jsonAggregate(e, agg.Constructor, p.jsonValue(agg.Arg)+order+textIf(!agg.AbsentOnNull, " NULL ON NULL"))
	case *pg.Node_JsonParseExpr:
		return "JSON" + parenthesized(p.jsonValue(n.JsonParseExpr.Expr)+textIf(n.JsonParseExpr.UniqueKeys, uniqueKeys))
	case *pg.Node_JsonScalarExpr:
		return "JSON_SCALAR" + parenthesized(p.node(n.JsonScalarExpr.Expr))
	case *pg.Node_JsonSerializeExpr:
		return "JSON_SERIALIZE" + parenthesized(p.jsonValue(n.JsonSerializeExpr.Expr)+p.returning(e, n.JsonSerializeExpr.Output))
	case *pg.Node_JsonFuncExpr:
		return p.jsonQueryFunction(e, n.JsonFuncExpr)
	}
	return ""
}

func (p *Printer) jsonMember(n *pg.JsonKeyValue) string {
	return p.node(n.Key) + " : " + p.jsonValue(n.Value)
}

// jsonValue leaves out a FORMAT JSON that the value's type implies.
func (p *Printer) jsonValue(n *pg.JsonValueExpr) string {
	t := p.trace.Exprs[n.RawExpr].Type
	return p.node(n.RawExpr) + textIf(t != types.JSON && t != types.JSONB, parser.JSONFormat(n.Format))
}

// returning prints the type of e, whether or not it was written. As in PostgreSQL, only jsonb keeps its FORMAT JSON.
func (p *Printer) returning(e *plan.Expr, n *pg.JsonOutput) string {
	format := textIf(e.Type == types.JSONB, parser.JSONFormat(n.GetReturning().GetFormat()))
	return " RETURNING " + p.Catalog.TypeName(e.Type, e.Typmod) + format
}

// jsonAggregate prints what follows the name of an aggregate, given what comes before its RETURNING.
func (p *Printer) jsonAggregate(e *plan.Expr, n *pg.JsonAggConstructor, arguments string) string {
	return parenthesized(arguments+p.returning(e, n.Output)) + p.filter(n.AggFilter) + p.over(n.Over)
}

func (p *Printer) isJSON(n *pg.JsonIsPredicate) string {
	kind := strings.TrimSuffix(" "+strings.TrimPrefix(n.ItemType.String(), "JS_TYPE_"), " ANY")
	return p.operand(p.trace.Exprs[n.Expr], precOperator, onLeft) + " IS JSON" + kind + textIf(n.UniqueKeys, uniqueKeys)
}

func (p *Printer) jsonQueryFunction(e *plan.Expr, n *pg.JsonFuncExpr) string {
	path := p.node(n.Pathspec)
	if p.trace.Exprs[n.Pathspec].Op == plan.Const {
		path = strings.TrimSuffix(path, "::jsonpath")
	}
	text := p.jsonValue(n.ContextItem) + ", " + path + prefixed(" PASSING ", joinEach(n.Passing, ", ", p.jsonArgument))
	text += textIf(n.Op != pg.JsonExprOp_JSON_EXISTS_OP, p.returning(e, n.Output))
	return strings.TrimSuffix(n.Op.String(), "_OP") + parenthesized(text+p.jsonOptions(n))
}

func (p *Printer) jsonArgument(node *pg.Node) string {
	return p.jsonValue(node.GetJsonArgument().Val) + " AS " + types.QuoteIdent(node.GetJsonArgument().Name)
}

// jsonOptions prints the clauses that follow RETURNING.
func (p *Printer) jsonOptions(n *pg.JsonFuncExpr) string {
	wrapping := cmp.Or(parser.JSONWrappers[n.Wrapper], parser.JSONWrappers[pg.JsonWrapper_JSW_NONE])
	if n.Quotes == pg.JsonQuotes_JS_QUOTES_OMIT {
		wrapping += " OMIT QUOTES"
	} else {
		wrapping += " KEEP QUOTES"
	}
	return textIf(n.Op == pg.JsonExprOp_JSON_QUERY_OP, wrapping) + p.jsonBehavior(n.OnEmpty, "EMPTY") + p.jsonBehavior(n.OnError, "ERROR")
}

// jsonBehavior leaves out NULL and FALSE, which are allowed only where they are implied.
func (p *Printer) jsonBehavior(n *pg.JsonBehavior, condition string) string {
	if n == nil || n.Btype == pg.JsonBehaviorType_JSON_BEHAVIOR_NULL || n.Btype == pg.JsonBehaviorType_JSON_BEHAVIOR_FALSE {
		return ""
	}
	return " " + parser.JSONBehavior(n) + prefixed(" ", p.node(n.Expr)) + " ON " + condition
}
