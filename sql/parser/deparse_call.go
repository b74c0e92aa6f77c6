package parser

import (
	"strconv"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"
)

// callLike writes a function's call, or one of the constructs that look like it.
func (d *deparser) callLike(node *pg.Node) {
	switch n := node.Node.(type) {
	case *pg.Node_FuncCall:
		d.call(n.FuncCall)
	case *pg.Node_NamedArgExpr:
		d.clause(quoted(n.NamedArgExpr.Name)+" => ", n.NamedArgExpr.Arg)
	case *pg.Node_CoalesceExpr:
		d.list("COALESCE(", n.CoalesceExpr.Args, d.expr, ")")
	case *pg.Node_MinMaxExpr:
		d.list(enumWords(n.MinMaxExpr.Op.String(), "IS_")+"(", n.MinMaxExpr.Args, d.expr, ")")
	case *pg.Node_GroupingFunc:
		d.list("GROUPING(", n.GroupingFunc.Args, d.expr, ")")
	case *pg.Node_SqlvalueFunction:
		keyword, hasPrecision := strings.CutSuffix(strings.TrimPrefix(n.SqlvalueFunction.Op.String(), "SVFOP_"), "_N")
		d.put(strings.ToLower(keyword))
		d.putIf(hasPrecision, "("+strconv.Itoa(int(n.SqlvalueFunction.Typmod))+")")
	default:
		d.sqlJSON(node)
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

func (d *deparser) call(n *pg.FuncCall) {
	syntax := keywordCalls[lastPart(n.Funcname)][len(n.Args)]
	if n.Funcformat == pg.CoercionForm_COERCE_SQL_SYNTAX && syntax != "" {
		d.template(syntax, n.Args)
		return
	}
	d.objectName(n.Funcname)
	d.put("(")
	d.putIf(n.AggStar, "*")
	d.putIf(n.AggDistinct, "DISTINCT ")
	for i, arg := range n.Args {
		d.putIf(i > 0, ", ")
		d.putIf(n.FuncVariadic && i == len(n.Args)-1, "VARIADIC ")
		d.expr(arg)
	}
	d.putIf(n.AggWithinGroup, ") WITHIN GROUP (")
	d.listClause(" ORDER BY ", n.AggOrder, d.sortKey)
	d.endCall(n.AggFilter, n.Over)
}

// endCall closes a call's arguments, and writes its FILTER and OVER.
func (d *deparser) endCall(filter *pg.Node, over *pg.WindowDef) {
	d.clause(") FILTER (WHERE ", filter)
	d.put(")")
	switch {
	case over.GetName() != "":
		d.put(" OVER ", quoted(over.Name))
	case over != nil:
		d.put(" OVER ")
		d.window(over)
	}
}
