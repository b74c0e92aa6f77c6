package parser

import (
	"strconv"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"
)

// callLike writes a function's call, or one of the constructs that look like it.
func (w *writer) callLike(node *pg.Node) {
	switch n := node.Node.(type) {
	case *pg.Node_FuncCall:
		w.call(n.FuncCall)
	case *pg.Node_NamedArgExpr:
		w.clause(quoted(n.NamedArgExpr.Name)+" => ", n.NamedArgExpr.Arg)
	case *pg.Node_CoalesceExpr:
		w.list("COALESCE(", n.CoalesceExpr.Args, w.expr, ")")
	case *pg.Node_MinMaxExpr:
		w.list(enumWords(n.MinMaxExpr.Op.String(), "IS_")+"(", n.MinMaxExpr.Args, w.expr, ")")
	case *pg.Node_GroupingFunc:
		w.list("GROUPING(", n.GroupingFunc.Args, w.expr, ")")
	case *pg.Node_SqlvalueFunction:
		keyword, hasPrecision := strings.CutSuffix(strings.TrimPrefix(n.SqlvalueFunction.Op.String(), "SVFOP_"), "_N")
		w.put(strings.ToLower(keyword))
		w.putIf(hasPrecision, "("+strconv.Itoa(int(n.SqlvalueFunction.Typmod))+")")
	case *pg.Node_JsonObjectConstructor:
		w.list("JSON_OBJECT(", n.JsonObjectConstructor.Exprs, w.expr, "")
		w.putIf(n.JsonObjectConstructor.AbsentOnNull, " ABSENT ON NULL")
		w.putIf(n.JsonObjectConstructor.Unique, " WITH UNIQUE KEYS")
		w.jsonOutput(n.JsonObjectConstructor.Output)
		w.put(")")
	case *pg.Node_JsonArrayConstructor:
		w.list("JSON_ARRAY(", n.JsonArrayConstructor.Exprs, w.expr, "")
		w.putIf(!n.JsonArrayConstructor.AbsentOnNull, " NULL ON NULL")
		w.jsonOutput(n.JsonArrayConstructor.Output)
		w.put(")")
	case *pg.Node_JsonKeyValue:
		w.operand(n.JsonKeyValue.Key)
		w.put(" : ")
		w.jsonValue(n.JsonKeyValue.Value)
	case *pg.Node_JsonValueExpr:
		w.jsonValue(n.JsonValueExpr)
	default:
		w.refuse(node)
	}
}

func (w *writer) jsonValue(n *pg.JsonValueExpr) {
	w.operand(n.RawExpr)
	w.jsonFormat(n.Format)
}

func (w *writer) jsonFormat(n *pg.JsonFormat) {
	if n.GetFormatType() == pg.JsonFormatType_JS_FORMAT_JSON {
		w.put(" FORMAT JSON")
		w.putIf(n.Encoding != pg.JsonEncoding_JS_ENC_DEFAULT, " ENCODING "+enumWords(n.Encoding.String(), "JS_ENC_"))
	}
}

func (w *writer) jsonOutput(n *pg.JsonOutput) {
	if n != nil {
		w.put(" RETURNING ")
		w.typeName(n.TypeName)
		w.jsonFormat(n.Returning.GetFormat())
	}
}

// keywordCalls gives the syntax of the functions that have their own, by the number of arguments.
var keywordCalls = map[string]map[int]string{
	"extract":          {2: "EXTRACT($1 FROM $2)"},
	"is_normalized":    {1: "$1 IS NORMALIZED", 2: "$1 IS #2 NORMALIZED"},
	"normalize":        {1: "NORMALIZE($1)", 2: "NORMALIZE($1, #2)"},
	"overlaps":         {4: "($1, $2) OVERLAPS ($3, $4)"},
	"overlay":          {3: "OVERLAY($1 PLACING $2 FROM $3)", 4: "OVERLAY($1 PLACING $2 FROM $3 FOR $4)"},
	"pg_collation_for": {1: "COLLATION FOR ($1)"},
	"position":         {2: "POSITION($2 IN $1)"},
	"substring":        {2: "SUBSTRING($1 FROM $2)", 3: "SUBSTRING($1 FROM $2 FOR $3)"},
	"system_user":      {0: "SYSTEM_USER"},
	"timezone":         {1: "$1 AT LOCAL", 2: "$2 AT TIME ZONE $1"},
	"btrim":            {1: "TRIM(BOTH FROM $1)", 2: "TRIM(BOTH $2 FROM $1)"},
	"ltrim":            {1: "TRIM(LEADING FROM $1)", 2: "TRIM(LEADING $2 FROM $1)"},
	"rtrim":            {1: "TRIM(TRAILING FROM $1)", 2: "TRIM(TRAILING $2 FROM $1)"},
}

func (w *writer) call(n *pg.FuncCall) {
	syntax := keywordCalls[lastPart(n.Funcname)][len(n.Args)]
	if n.Funcformat == pg.CoercionForm_COERCE_SQL_SYNTAX && syntax != "" {
		w.template(syntax, n.Args)
		return
	}
	w.objectName(n.Funcname)
	w.put("(")
	w.putIf(n.AggStar, "*")
	w.putIf(n.AggDistinct, "DISTINCT ")
	for i, arg := range n.Args {
		w.putIf(i > 0, ", ")
		w.putIf(n.FuncVariadic && i == len(n.Args)-1, "VARIADIC ")
		w.expr(arg)
	}
	w.putIf(n.AggWithinGroup, ") WITHIN GROUP (")
	w.listClause(" ORDER BY ", n.AggOrder, w.sortKey)
	w.clause(") FILTER (WHERE ", n.AggFilter)
	w.put(")")
	switch {
	case n.Over.GetName() != "":
		w.put(" OVER ", quoted(n.Over.Name))
	case n.Over != nil:
		w.put(" OVER ")
		w.window(n.Over)
	}
}

// Some bits of WindowDef.FrameOptions.
const (
	frameWritten      = 0x1
	frameBetween      = 0x10
	frameToCurrentRow = 0x400
)

// frameWords lists the bits of WindowDef.FrameOptions in the order of their words.
var frameWords = []struct {
	bit   int32
	words string
}{
	{0x2, "RANGE"}, {0x4, "ROWS"}, {0x8, "GROUPS"}, {frameBetween, "BETWEEN"},
	{0x20, "UNBOUNDED PRECEDING"}, {0x200, "CURRENT ROW"}, {0x800, "$1 PRECEDING"}, {0x2000, "$1 FOLLOWING"},
	{0x100, "AND UNBOUNDED FOLLOWING"}, {frameToCurrentRow, "AND CURRENT ROW"}, {0x1000, "AND $2 PRECEDING"}, {0x4000, "AND $2 FOLLOWING"},
	{0x8000, "EXCLUDE CURRENT ROW"}, {0x10000, "EXCLUDE GROUP"}, {0x20000, "EXCLUDE TIES"},
}

// FrameClause returns a window's frame as it was written, after a space, with $1 and $2 for its offsets.
func FrameClause(n *pg.WindowDef) string {
	options, text := n.FrameOptions, ""
	if options&frameWritten == 0 {
		return ""
	}
	if options&frameBetween == 0 {
		options &^= frameToCurrentRow
	}
	for _, part := range frameWords {
		if options&part.bit != 0 {
			text += " " + part.words
		}
	}
	return text
}

func (w *writer) window(n *pg.WindowDef) {
	w.put("(")
	w.putIf(n.Refname != "", quoted(n.Refname))
	w.listClause(" PARTITION BY ", n.PartitionClause, w.expr)
	w.listClause(" ORDER BY ", n.OrderClause, w.sortKey)
	w.template(FrameClause(n), []*pg.Node{n.StartOffset, n.EndOffset})
	w.put(")")
}

func (w *writer) sortKey(node *pg.Node) {
	n := node.GetSortBy()
	w.expr(n.Node)
	if n.SortbyDir != pg.SortByDir_SORTBY_DEFAULT {
		w.put(enumWords(n.SortbyDir.String(), "SORTBY"))
	}
	if len(n.UseOp) > 0 {
		w.put(" ")
		w.operator(n.UseOp)
	}
	if n.SortbyNulls != pg.SortByNulls_SORTBY_NULLS_DEFAULT {
		w.put(enumWords(n.SortbyNulls.String(), "SORTBY"))
	}
}
