package bind

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/builtins"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/sql/types/json"
)

// sqlJSON binds the standard's JSON constructors, query functions and IS JSON. It returns nil for other nodes.
func (b *binder) sqlJSON(s *scope, node *pg.Node) *plan.Expr {
	switch n := node.Node.(type) {
	case *pg.Node_JsonObjectConstructor:
		object := n.JsonObjectConstructor
		var args []*plan.Expr
		for _, pair := range object.Exprs {
			args = append(args, b.jsonMember(s, pair.GetJsonKeyValue())...)
		}
		builder := builtins.JSONBuilder{Object: true, SkipNulls: object.AbsentOnNull, UniqueKeys: object.Unique}
		out := b.constructorOutput(object.Output, args)
		return b.returnJSON(b.applyExactly(builder.Func(out.built()), args, object.Location), out)
	case *pg.Node_JsonArrayConstructor:
		array := n.JsonArrayConstructor
		var args []*plan.Expr
		for _, element := range array.Exprs {
			args = append(args, b.jsonValue(s, element.GetJsonValueExpr()))
		}
		builder := builtins.JSONBuilder{SkipNulls: array.AbsentOnNull}
		out := b.constructorOutput(array.Output, args)
		return b.returnJSON(b.applyExactly(builder.Func(out.built()), args, array.Location), out)
	case *pg.Node_JsonObjectAgg:
		agg := n.JsonObjectAgg
		builder := builtins.JSONBuilder{Object: true, SkipNulls: agg.AbsentOnNull, UniqueKeys: agg.Unique}
		return b.jsonAggregate(s, builder, agg.Constructor, func() []*plan.Expr { return b.jsonMember(s, agg.Arg) })
	case *pg.Node_JsonArrayAgg:
		agg := n.JsonArrayAgg
		builder := builtins.JSONBuilder{SkipNulls: agg.AbsentOnNull}
		return b.jsonAggregate(s, builder, agg.Constructor, func() []*plan.Expr { return []*plan.Expr{b.jsonValue(s, agg.Arg)} })
	case *pg.Node_JsonArrayQueryConstructor:
		return b.jsonArrayOfQuery(s, n.JsonArrayQueryConstructor)
	case *pg.Node_JsonParseExpr:
		return b.parseJSON(s, n.JsonParseExpr)
	case *pg.Node_JsonScalarExpr:
		return b.applyExactly(builtins.JSONScalar, []*plan.Expr{b.jsonOperand(s, n.JsonScalarExpr.Expr)}, n.JsonScalarExpr.Location)
	case *pg.Node_JsonSerializeExpr:
		return b.serializeJSON(s, n.JsonSerializeExpr)
	case *pg.Node_JsonIsPredicate:
		return b.isJSON(s, n.JsonIsPredicate)
	case *pg.Node_JsonFuncExpr:
		return b.jsonQueryFunction(s, n.JsonFuncExpr)
	}
	return nil
}

// jsonMember binds a key and its value.
func (b *binder) jsonMember(s *scope, n *pg.JsonKeyValue) []*plan.Expr {
	return []*plan.Expr{withoutDomain(b.resolveUnknown(b.expr(s, n.Key))), b.jsonValue(s, n.Value)}
}

// jsonAggregate binds JSON_OBJECTAGG or JSON_ARRAYAGG.
func (b *binder) jsonAggregate(s *scope, builder builtins.JSONBuilder, n *pg.JsonAggConstructor, bindArgs func() []*plan.Expr) *plan.Expr {
	setsBefore := len(s.sets)
	args := bindArgs()
	out := b.constructorOutput(n.Output, args)
	e := b.applyExactly(builder.AggregateFunc(out.built()), args, n.Location)
	clauses := &pg.FuncCall{AggOrder: n.AggOrder, AggFilter: n.AggFilter, Over: n.Over, Location: n.Location}
	if n.Over != nil {
		return b.returnJSON(b.windowCall(s, clauses, e), out)
	}
	if len(s.sets) > setsBefore {
		refuseSet(n.Location, "aggregate function calls cannot contain set-returning function calls")
	}
	return b.returnJSON(b.aggregateCall(s, clauses, e), out)
}

// jsonArrayOfQuery binds JSON_ARRAY(SELECT ...), which is JSON_ARRAYAGG over the query's rows.
func (b *binder) jsonArrayOfQuery(s *scope, n *pg.JsonArrayQueryConstructor) *plan.Expr {
	link := &pg.SubLink{SubLinkType: pg.SubLinkType_ARRAY_SUBLINK, Subselect: n.Query, Location: n.Location}
	q := b.subquery(s, link)
	if len(q.cols) != 1 {
		fail(n.Location, pgerr.SyntaxError, "subquery must return only one column")
	}
	args := []*plan.Expr{b.formatted(withoutDomain(b.columns.Ref(q.cols[0])), n.Format)}
	out := b.constructorOutput(n.Output, args)
	call := b.applyExactly(builtins.JSONBuilder{SkipNulls: n.AbsentOnNull}.AggregateFunc(out.built()), args, n.Location)
	col := b.columnFor(call.Func.Name, call)
	aggregate := &plan.Aggregate{Input: q.node, Calls: []plan.AggregateCall{{Col: col, Call: call}}}
	return b.returnJSON(withSubquery(plan.Scalar, call.Type, aggregate, []plan.Col{col}, n.Location), out)
}

// parseJSON binds JSON(...).
func (b *binder) parseJSON(s *scope, n *pg.JsonParseExpr) *plan.Expr {
	e := b.jsonOperand(s, n.Expr.RawExpr)
	checkEncoding(e, n.Expr.Format)
	e = b.decoded(e, n.Expr.Format)
	if !n.UniqueKeys {
		return b.returnJSON(b.cast(e, types.JSON, -1, e.Location), jsonOutput{t: types.JSON, typmod: -1})
	}
	if e.Type.Category != types.CategoryString {
		fail(n.Location, pgerr.DatatypeMismatch, "cannot use non-string types with WITH UNIQUE KEYS clause")
	}
	return b.applyExactly(builtins.UniqueJSON, []*plan.Expr{e}, n.Location)
}

// serializeJSON binds JSON_SERIALIZE.
func (b *binder) serializeJSON(s *scope, n *pg.JsonSerializeExpr) *plan.Expr {
	e := b.asDocument(b.jsonOperand(s, n.Expr.RawExpr), n.Expr.Format)
	out := b.jsonOutputOf(n.Output, types.Text)
	if out.t != types.Bytea && out.t.Category != types.CategoryString {
		pgerr.Raise(pgerr.New(pgerr.DatatypeMismatch, "cannot use type %s in RETURNING clause of JSON_SERIALIZE()", out.t).
			WithHint("Try returning a string type or bytea."))
	}
	return b.returnJSON(e, out)
}

var kindsOfItemType = map[pg.JsonValueType][]json.Kind{
	pg.JsonValueType_JS_TYPE_OBJECT: {json.Object},
	pg.JsonValueType_JS_TYPE_ARRAY:  {json.Array},
	pg.JsonValueType_JS_TYPE_SCALAR: {json.Null, json.String, json.Number, json.Boolean},
}

func (b *binder) isJSON(s *scope, n *pg.JsonIsPredicate) *plan.Expr {
	e := b.decoded(b.jsonOperand(s, n.Expr), n.Format)
	if e.Type.Category != types.CategoryString && !isDocument(e.Type) {
		fail(noLocation, pgerr.DatatypeMismatch, "cannot use type %s in IS JSON predicate", e.Type)
	}
	return b.applyExactly(builtins.IsJSON(kindsOfItemType[n.ItemType], n.UniqueKeys), []*plan.Expr{e}, n.Location)
}

// constructorOutput reads a constructor's RETURNING. Without one, the result is jsonb if an argument is, and else json.
func (b *binder) constructorOutput(n *pg.JsonOutput, args []*plan.Expr) jsonOutput {
	if slices.Contains(typesOf(args), types.JSONB) {
		return b.jsonOutputOf(n, types.JSONB)
	}
	return b.jsonOutputOf(n, types.JSON)
}
