package mysql

import (
	"strings"

	"github.com/pingcap/tidb/pkg/parser/ast"
)

func (l *lowerer) aggregate(n *ast.AggregateFuncExpr) string {
	// Within the arguments, a name is a column and never an alias of the select list.
	outer := l.replaceColumn
	defer func() { l.replaceColumn = outer }()
	l.replaceColumn = nil
	l.aggregates++
	return l.aggregateCall(n.F, n.Distinct, n.Args, n.Order, "")
}

// aggregateCall lowers a call of an aggregate or a window function. over is the lowered OVER clause, or empty.
func (l *lowerer) aggregateCall(function string, distinct bool, args []ast.ExprNode, order *ast.OrderByClause, over string) string {
	call := func(function, arguments string) string {
		return function + "(" + when(distinct, "DISTINCT ") + arguments + ")" + over
	}
	function = strings.ToLower(function)
	switch function {
	case "group_concat":
		return l.groupConcat(distinct, args, order, over)
	case "count":
		if len(args) > 1 {
			return call("count", l.expand("CASE WHEN num_nulls($*) = 0 THEN ROW($*) END", args...))
		}
		if !distinct && constant(args[0]) != nil {
			return call("count", "*")
		}
	case "avg":
		arg := l.value(args[0])
		return "mysql_divide(" + call("sum", arg) + ", " + call("count", arg) + ", " + shownDecimals + ")"
	case "bit_or", "bit_xor":
		return "coalesce(" + call(function, l.expand("$b1", args...)) + ", 0)"
	case "bit_and":
		return "coalesce(" + call(function, l.expand("$b1", args...)) + ", -1)"
	case "var_pop", "var_samp", "stddev_pop", "stddev_samp":
		return call(function, l.expand("$f1", args...))
	case "json_arrayagg":
		function = "jsonb_agg"
	case "json_objectagg":
		function = "jsonb_object_agg"
	}
	return call(ident(function), l.expand("$*", args...))
}

// groupConcat lowers GROUP_CONCAT. The parser passes the separator as the last argument.
func (l *lowerer) groupConcat(distinct bool, args []ast.ExprNode, order *ast.OrderByClause, over string) string {
	values := args[:len(args)-1]
	separator := l.value(args[len(args)-1])
	item := l.concat(values)
	orderBy := l.orderBy(order)
	if order != nil {
		for _, by := range order.Items {
			_, positional := by.Expr.(*ast.PositionExpr)
			refuseIf(positional, "a position in the ORDER BY of GROUP_CONCAT")
		}
	}
	if distinct && len(values) == 1 {
		// With DISTINCT, PostgreSQL can order only by the argument itself, so the values are
		// collected before they become text. An empty result is NULL if no row had a value.
		collected := "array_agg(DISTINCT " + l.value(values[0]) + orderBy + ")" + over
		emptyIfNoValues := "CASE count(" + item + ")" + over + " WHEN 0 THEN '' END"
		return "nullif(array_to_string(" + collected + ", " + separator + "), " + emptyIfNoValues + ")"
	}
	return "string_agg(" + when(distinct, "DISTINCT ") + item + ", " + separator + orderBy + ")" + over
}
