package parser

import (
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"
)

// JSONBehavior returns the keywords of an ON EMPTY or ON ERROR clause, such as EMPTY ARRAY.
func JSONBehavior(n *pg.JsonBehavior) string { return enumWords(n.Btype.String(), "JSON_BEHAVIOR_") }

// JSONFormat returns FORMAT JSON with its encoding and a leading space, or nothing if that was not written.
func JSONFormat(n *pg.JsonFormat) string {
	switch {
	case n.GetFormatType() != pg.JsonFormatType_JS_FORMAT_JSON:
		return ""
	case n.Encoding == pg.JsonEncoding_JS_ENC_DEFAULT:
		return " FORMAT JSON"
	}
	return " FORMAT JSON ENCODING " + enumWords(n.Encoding.String(), "JS_ENC_")
}

// JSONWrappers gives the keywords of each wrapper clause, with a leading space.
var JSONWrappers = map[pg.JsonWrapper]string{
	pg.JsonWrapper_JSW_NONE:          " WITHOUT WRAPPER",
	pg.JsonWrapper_JSW_CONDITIONAL:   " WITH CONDITIONAL WRAPPER",
	pg.JsonWrapper_JSW_UNCONDITIONAL: " WITH UNCONDITIONAL WRAPPER",
}

// sqlJSON writes the standard's JSON constructors and query functions, and refuses any other node.
func (d *deparser) sqlJSON(node *pg.Node) {
	switch n := node.Node.(type) {
	case *pg.Node_JsonObjectConstructor:
		object := n.JsonObjectConstructor
		d.list("JSON_OBJECT(", object.Exprs, func(pair *pg.Node) { d.jsonMember(pair.GetJsonKeyValue()) }, "")
		d.putIf(object.AbsentOnNull, " ABSENT ON NULL")
		d.putIf(object.Unique, " WITH UNIQUE KEYS")
		d.jsonOutput(object.Output)
	case *pg.Node_JsonArrayConstructor:
		array := n.JsonArrayConstructor
		d.list("JSON_ARRAY(", array.Exprs, func(element *pg.Node) { d.jsonValue(element.GetJsonValueExpr()) }, "")
		d.putIf(!array.AbsentOnNull, " NULL ON NULL")
		d.jsonOutput(array.Output)
	case *pg.Node_JsonArrayQueryConstructor:
		d.put("JSON_ARRAY(")
		d.query(n.JsonArrayQueryConstructor.Query.GetSelectStmt())
		d.put(JSONFormat(n.JsonArrayQueryConstructor.Format))
		d.jsonOutput(n.JsonArrayQueryConstructor.Output)
	case *pg.Node_JsonObjectAgg:
		d.jsonObjectAgg(n.JsonObjectAgg)
		return
	case *pg.Node_JsonArrayAgg:
		d.jsonArrayAgg(n.JsonArrayAgg)
		return
	case *pg.Node_JsonParseExpr:
		d.put("JSON(")
		d.jsonValue(n.JsonParseExpr.Expr)
		d.putIf(n.JsonParseExpr.UniqueKeys, " WITH UNIQUE KEYS")
	case *pg.Node_JsonScalarExpr:
		d.clause("JSON_SCALAR(", n.JsonScalarExpr.Expr)
	case *pg.Node_JsonSerializeExpr:
		d.put("JSON_SERIALIZE(")
		d.jsonValue(n.JsonSerializeExpr.Expr)
		d.jsonOutput(n.JsonSerializeExpr.Output)
	case *pg.Node_JsonFuncExpr:
		call := n.JsonFuncExpr
		d.put(strings.TrimSuffix(call.Op.String(), "_OP"), "(")
		d.jsonValue(call.ContextItem)
		d.put(", ")
		d.operand(call.Pathspec)
		d.listClause(" PASSING ", call.Passing, d.jsonArgument)
		d.jsonOutput(call.Output)
		d.jsonWrapping(call.Wrapper, call.Quotes)
		d.jsonBehaviors(call.OnEmpty, call.OnError)
	default:
		d.refuse(node)
	}
	d.put(")")
}

func (d *deparser) jsonObjectAgg(n *pg.JsonObjectAgg) {
	d.put("JSON_OBJECTAGG(")
	d.jsonMember(n.Arg)
	d.putIf(n.AbsentOnNull, " ABSENT ON NULL")
	d.putIf(n.Unique, " WITH UNIQUE KEYS")
	d.jsonOutput(n.Constructor.Output)
	d.endCall(n.Constructor.AggFilter, n.Constructor.Over)
}

func (d *deparser) jsonArrayAgg(n *pg.JsonArrayAgg) {
	d.put("JSON_ARRAYAGG(")
	d.jsonValue(n.Arg)
	d.listClause(" ORDER BY ", n.Constructor.AggOrder, d.sortKey)
	d.putIf(!n.AbsentOnNull, " NULL ON NULL")
	d.jsonOutput(n.Constructor.Output)
	d.endCall(n.Constructor.AggFilter, n.Constructor.Over)
}

func (d *deparser) jsonMember(n *pg.JsonKeyValue) {
	d.operand(n.Key)
	d.put(" : ")
	d.jsonValue(n.Value)
}

func (d *deparser) jsonValue(n *pg.JsonValueExpr) {
	d.operand(n.RawExpr)
	d.put(JSONFormat(n.Format))
}

func (d *deparser) jsonArgument(node *pg.Node) {
	d.jsonValue(node.GetJsonArgument().Val)
	d.put(" AS ", quoted(node.GetJsonArgument().Name))
}

func (d *deparser) jsonOutput(n *pg.JsonOutput) {
	if n != nil {
		d.put(" RETURNING ")
		d.typeName(n.TypeName)
		d.put(JSONFormat(n.Returning.GetFormat()))
	}
}

func (d *deparser) jsonWrapping(wrapper pg.JsonWrapper, quotes pg.JsonQuotes) {
	d.put(JSONWrappers[wrapper])
	d.putIf(quotes == pg.JsonQuotes_JS_QUOTES_KEEP, " KEEP QUOTES")
	d.putIf(quotes == pg.JsonQuotes_JS_QUOTES_OMIT, " OMIT QUOTES")
}

func (d *deparser) jsonBehaviors(onEmpty, onError *pg.JsonBehavior) {
	d.jsonBehavior(onEmpty, " ON EMPTY")
	d.jsonBehavior(onError, " ON ERROR")
}

func (d *deparser) jsonBehavior(n *pg.JsonBehavior, condition string) {
	if n != nil {
		d.put(" ", JSONBehavior(n))
		d.clause(" ", n.Expr)
		d.put(condition)
	}
}

func (d *deparser) jsonTable(n *pg.JsonTable) {
	d.putIf(n.Lateral, "LATERAL ")
	d.put("JSON_TABLE(")
	d.jsonValue(n.ContextItem)
	d.jsonPath(", ", n.Pathspec)
	d.listClause(" PASSING ", n.Passing, d.jsonArgument)
	d.list(" COLUMNS (", n.Columns, d.jsonColumn, ")")
	d.jsonBehaviors(nil, n.OnError)
	d.put(")")
	d.alias(n.Alias)
}

// jsonPath writes a keyword and a path of JSON_TABLE with its name, or nothing if there is no path.
func (d *deparser) jsonPath(keyword string, n *pg.JsonTablePathSpec) {
	d.clause(keyword, n.GetString_())
	d.putIf(n.GetName() != "", " AS "+quoted(n.GetName()))
}

func (d *deparser) jsonColumn(node *pg.Node) {
	switch n := node.GetJsonTableColumn(); n.Coltype {
	case pg.JsonTableColumnType_JTC_NESTED:
		d.jsonPath("NESTED PATH ", n.Pathspec)
		d.list(" COLUMNS (", n.Columns, d.jsonColumn, ")")
	case pg.JsonTableColumnType_JTC_FOR_ORDINALITY:
		d.put(quoted(n.Name), " FOR ORDINALITY")
	default:
		d.put(quoted(n.Name), " ")
		d.typeName(n.TypeName)
		d.put(JSONFormat(n.Format))
		isTest := n.Coltype == pg.JsonTableColumnType_JTC_EXISTS
		d.putIf(isTest, " EXISTS")
		d.jsonPath(" PATH ", n.Pathspec)
		if !isTest {
			d.jsonWrapping(n.Wrapper, n.Quotes)
		}
		d.jsonBehaviors(n.OnEmpty, n.OnError)
	}
}
