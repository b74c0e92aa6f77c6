package mysql

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pingcap/tidb/pkg/parser/ast"
	field "github.com/pingcap/tidb/pkg/parser/mysql"
	"github.com/pingcap/tidb/pkg/parser/opcode"
	driver "github.com/pingcap/tidb/pkg/parser/test_driver"
)

// MySQL has no boolean type: a predicate is 1 or 0, and a number is a condition.
// So an expression is lowered either as a value or as a condition, and converted
// where it is of the other kind. Every result is bracketed where needed, so that
// it can be the operand of any operator.

func unbracketed(e ast.ExprNode) ast.ExprNode {
	for {
		inner, ok := e.(*ast.ParenthesesExpr)
		if !ok {
			return e
		}
		e = inner.Expr
	}
}

// value lowers an expression whose result is used as a value. A predicate becomes 1 or 0.
func (l *lowerer) value(e ast.ExprNode) (sql string) {
	defer l.enter(&sql)()
	if predicate, ok := l.predicate(unbracketed(e)); ok {
		return predicate + "::int4"
	}
	return l.scalar(unbracketed(e))
}

// condition lowers an expression to a boolean. A number is true unless it is zero.
func (l *lowerer) condition(e ast.ExprNode) (sql string) {
	defer l.enter(&sql)()
	if predicate, ok := l.predicate(unbracketed(e)); ok {
		return predicate
	}
	if n, ok := constant(e).(int64); ok {
		return strconv.FormatBool(n != 0)
	}
	return "mysql_truth(" + l.scalar(unbracketed(e)) + ")"
}

func (l *lowerer) optionalCondition(e ast.ExprNode) string {
	if e == nil {
		return ""
	}
	return l.condition(e)
}

// comparisonOperand lowers one side of a comparison. Unlike value, it leaves TRUE and FALSE
// untyped, so that they also suit a boolean column made in PostgreSQL's dialect.
func (l *lowerer) comparisonOperand(e ast.ExprNode) string {
	if v, ok := e.(*driver.ValueExpr); ok && v.Type.GetFlag()&field.IsBooleanFlag != 0 {
		return "'" + l.value(e) + "'"
	}
	return l.value(l.withInternalDecimals(e))
}

var comparisons = map[opcode.Op]string{
	opcode.EQ: "=", opcode.NE: "<>", opcode.LT: "<", opcode.LE: "<=", opcode.GT: ">", opcode.GE: ">=",
	opcode.NullEQ: "IS NOT DISTINCT FROM",
}

// predicate lowers e if it is boolean in PostgreSQL, and reports whether it is.
func (l *lowerer) predicate(e ast.ExprNode) (string, bool) {
	not := func(negated bool) string { return when(negated, " NOT") }
	var sql string
	switch n := e.(type) {
	case *ast.BinaryOperationExpr:
		switch {
		case n.Op == opcode.LogicAnd:
			sql = strings.Join(l.logicalOperands(n), " AND ")
		case n.Op == opcode.LogicOr:
			sql = strings.Join(l.logicalOperands(n), " OR ")
		case n.Op == opcode.LogicXor:
			sql = l.condition(n.L) + " <> " + l.condition(n.R)
		case comparisons[n.Op] != "":
			sql = l.comparisonOperand(n.L) + " " + comparisons[n.Op] + " " + l.comparisonOperand(n.R)
		}
	case *ast.UnaryOperationExpr:
		if n.Op == opcode.Not || n.Op == opcode.Not2 {
			sql = "NOT " + l.condition(n.V)
		}
	case *ast.BetweenExpr:
		sql = l.value(n.Expr) + not(n.Not) + " BETWEEN " + l.value(n.Left) + " AND " + l.value(n.Right)
	case *ast.IsNullExpr:
		sql = l.value(n.Expr) + " IS" + not(n.Not) + " NULL"
	case *ast.IsTruthExpr:
		sql = l.condition(n.Expr) + " IS" + not(n.Not) + " " + strconv.FormatBool(n.True != 0)
	case *ast.PatternInExpr:
		sql = l.value(n.Expr) + not(n.Not) + " IN "
		if n.Sel != nil {
			sql += l.value(n.Sel)
		} else {
			sql += "(" + commas(mapped(n.List, l.comparisonOperand)) + ")"
		}
	case *ast.PatternLikeOrIlikeExpr:
		operator := not(n.Not) + ifElse(n.IsLike, " LIKE ", " ILIKE ")
		sql = l.value(n.Expr) + "::text" + operator + l.value(n.Pattern) + "::text"
		if n.Escape != '\\' {
			sql += " ESCAPE " + literal(string(rune(n.Escape)))
		}
	case *ast.PatternRegexpExpr:
		sql = l.value(n.Expr) + "::text " + when(n.Not, "!") + "~ mysql_pattern(" + l.value(n.Pattern) + ")"
	case *ast.ExistsSubqueryExpr:
		sql = not(n.Not) + " EXISTS " + l.value(n.Sel)
	case *ast.CompareSubqueryExpr:
		refuseIf(n.Op == opcode.NullEQ, "<=> with ANY or ALL")
		sql = l.value(n.L) + " " + comparisons[n.Op] + ifElse(n.All, " ALL ", " ANY ") + l.value(n.R)
	}
	return "(" + sql + ")", sql != ""
}

// logicalOperands lowers the operands of a run of AND or of OR. It does not recurse
// along the run, which may be longer than the limit on depth.
func (l *lowerer) logicalOperands(n *ast.BinaryOperationExpr) []string {
	operands := []ast.ExprNode{n.R}
	for {
		left, ok := n.L.(*ast.BinaryOperationExpr)
		if !ok || left.Op != n.Op {
			break
		}
		n = left
		operands = append(operands, left.R)
	}
	operands = append(operands, n.L)
	slices.Reverse(operands)
	return mapped(operands, l.condition)
}

// parameterName matches a parameter such as $1, which the TiDB parser takes for a column's name.
var parameterName = regexp.MustCompile(`^\$[1-9]\d{0,4}$`)

// scalar lowers an expression that is not a predicate.
func (l *lowerer) scalar(e ast.ExprNode) string {
	switch n := e.(type) {
	case *driver.ValueExpr:
		return constantText(n)
	case *driver.ParamMarkerExpr:
		return l.parameter(n)
	case *ast.ColumnNameExpr:
		return l.columnReference(n.Name)
	case *ast.PositionExpr:
		refuseIf(n.P != nil, "a parameter as a column's position")
		return strconv.Itoa(n.N)
	case *ast.BinaryOperationExpr:
		return l.arithmetic(n)
	case verbatim:
		return n.sql
	case *ast.UnaryOperationExpr:
		return l.unaryOperation(n)
	case *ast.CaseExpr:
		return l.caseExpr(n)
	case *ast.RowExpr:
		return "ROW(" + commas(mapped(n.Values, l.value)) + ")"
	case *ast.SubqueryExpr:
		return "(" + l.query(n) + ")"
	case *ast.ValuesExpr:
		refuseIf(!l.inUpsert, "VALUES() outside ON DUPLICATE KEY UPDATE")
		return "excluded." + ident(n.Column.Name.Name.L)
	case *ast.VariableExpr:
		return l.variable(n)
	case *ast.SetCollationExpr:
		checkCollation(n.Collate)
		return l.value(n.Expr)
	case *ast.FuncCastExpr:
		return l.cast(n)
	case *ast.FuncCallExpr:
		return l.call(n)
	case *ast.AggregateFuncExpr:
		return l.aggregate(n)
	case *ast.WindowFuncExpr:
		refuseIf(n.IgnoreNull || n.FromLast, "IGNORE NULLS or FROM LAST")
		over := " OVER " + l.window(&n.Spec)
		return l.aggregateCall(n.Name, n.Distinct, n.Args, nil, over)
	case *ast.DefaultExpr:
		unsupported("DEFAULT within an expression")
	case *ast.MatchAgainst:
		unsupported("MATCH ... AGAINST")
	}
	unsupported("this kind of expression")
	return ""
}

// parameter lowers a question mark to its argument of EXECUTE, or else to a numbered parameter.
func (l *lowerer) parameter(n *driver.ParamMarkerExpr) string {
	i, _ := slices.BinarySearch(l.paramOffsets, n.Offset)
	if i < len(l.arguments) {
		return l.arguments[i]
	}
	return fmt.Sprintf("$%d", i+1)
}

func (l *lowerer) columnReference(n *ast.ColumnName) string {
	if n.Table.L == "" && parameterName.MatchString(n.Name.L) {
		return n.Name.L
	}
	if l.replaceColumn != nil {
		if sql, ok := l.replaceColumn(n); ok {
			return sql
		}
	}
	return columnName(n)
}

func columnName(n *ast.ColumnName) string {
	return when(n.Table.L != "", ident(n.Table.L)+".") + ident(n.Name.L)
}

func (l *lowerer) caseExpr(n *ast.CaseExpr) string {
	parts := []string{"CASE"}
	lowerWhen := l.condition
	if n.Value != nil {
		parts = append(parts, l.value(n.Value))
		lowerWhen = l.comparisonOperand
	}
	results := []ast.ExprNode{n.ElseClause}
	for _, arm := range n.WhenClauses {
		results = append(results, arm.Result)
	}
	cast := when(anyIsText(results), "::text")
	for _, arm := range n.WhenClauses {
		parts = append(parts, "WHEN", lowerWhen(arm.Expr), "THEN", l.value(arm.Result)+cast)
	}
	if n.ElseClause != nil {
		parts = append(parts, "ELSE", l.value(n.ElseClause)+cast)
	}
	return strings.Join(append(parts, "END"), " ")
}

func (l *lowerer) cast(n *ast.FuncCastExpr) string {
	t := n.Tp
	switch kind := t.GetType(); {
	case n.FunctionType == ast.CastBinaryOperator: // strings compare by their bytes anyway
		return l.expand("$s1", n.Expr)
	case t.IsArray():
		unsupported("CAST AS ... ARRAY")
	case kind == field.TypeLonglong && field.HasUnsignedFlag(t.GetFlag()):
		return l.expand("mysql_unsigned(mysql_integer($1))", n.Expr)
	case kind == field.TypeLonglong:
		return l.expand("mysql_integer($1)", n.Expr)
	case (kind == field.TypeVarString || kind == field.TypeString) && t.GetCharset() == "binary":
		refuseIf(t.GetFlen() >= 0, "CAST AS BINARY with a length")
		return l.expand("convert_to($s1, 'UTF8')", n.Expr)
	case kind == field.TypeVarString && t.GetFlen() < 0:
		return l.expand("$s1", n.Expr)
	}
	if t.GetType() == field.TypeNewDecimal {
		return l.value(l.withInternalDecimals(n.Expr)) + "::" + typeName(t)
	}
	return l.value(n.Expr) + "::" + typeName(t)
}
