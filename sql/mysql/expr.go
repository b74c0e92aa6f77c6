package mysql

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pingcap/tidb/pkg/parser/ast"
	field "github.com/pingcap/tidb/pkg/parser/mysql"
	"github.com/pingcap/tidb/pkg/parser/opcode"
	driver "github.com/pingcap/tidb/pkg/parser/test_driver"

	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// MySQL has no boolean type: a predicate is 1 or 0, and a number is a condition.
// So an expression is lowered either as a value or as a condition, and converted
// where it is of the other kind. Every result can be an operand as it stands.

// enter counts a level of the tree. The function it returns counts what was written there.
func (l *lowerer) enter(sql *string) func() {
	l.depth++
	if l.depth > maxBrackets {
		pgerr.Raise(tooDeep())
	}
	return func() {
		l.depth = l.depth - 1
		l.bytes = l.bytes + len(*sql)
		if l.bytes > maxWritten && *sql != "" {
			pgerr.Raise(tooLarge())
		}
	}
}

func unbracketed(e ast.ExprNode) ast.ExprNode {
	for {
		inner, ok := e.(*ast.ParenthesesExpr)
		if !ok {
			return e
		}
		e = inner.Expr
	}
}

// constant returns the value of a literal, or nil for NULL and all else.
func constant(e ast.ExprNode) any {
	if v, ok := unbracketed(e).(*driver.ValueExpr); ok {
		return v.GetValue()
	}
	return nil
}

func (l *lowerer) value(e ast.ExprNode) (sql string) {
	defer l.enter(&sql)()
	if predicate, ok := l.predicate(unbracketed(e)); ok {
		return predicate + "::int4"
	}
	return l.scalar(unbracketed(e))
}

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

// operand is value, but leaves TRUE and FALSE untyped, so that they also suit a
// boolean column made in PostgreSQL's dialect.
func (l *lowerer) operand(e ast.ExprNode) string {
	if v, ok := e.(*driver.ValueExpr); ok && v.Type.GetFlag()&field.IsBooleanFlag != 0 {
		return "'" + l.value(e) + "'"
	}
	return l.value(l.precise(e))
}

var comparisons = map[opcode.Op]string{
	opcode.EQ: "=", opcode.NE: "<>", opcode.LT: "<", opcode.LE: "<=", opcode.GT: ">", opcode.GE: ">=",
	opcode.NullEQ: "IS NOT DISTINCT FROM",
}

func (l *lowerer) predicate(e ast.ExprNode) (string, bool) {
	not := func(negated bool) string { return when(negated, " NOT") }
	var sql string
	switch n := e.(type) {
	case *ast.BinaryOperationExpr:
		switch {
		case n.Op == opcode.LogicAnd:
			sql = strings.Join(l.chain(n), " AND ")
		case n.Op == opcode.LogicOr:
			sql = strings.Join(l.chain(n), " OR ")
		case n.Op == opcode.LogicXor:
			sql = l.condition(n.L) + " <> " + l.condition(n.R)
		case comparisons[n.Op] != "":
			sql = l.operand(n.L) + " " + comparisons[n.Op] + " " + l.operand(n.R)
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
			sql += "(" + commas(mapped(n.List, l.operand)) + ")"
		}
	case *ast.PatternLikeOrIlikeExpr:
		sql = l.value(n.Expr) + "::text" + not(n.Not) + cmp.Or(when(n.IsLike, " LIKE "), " ILIKE ") + l.value(n.Pattern) + "::text" +
			when(n.Escape != '\\', " ESCAPE "+literal(string(rune(n.Escape))))
	case *ast.PatternRegexpExpr:
		sql = l.value(n.Expr) + "::text " + when(n.Not, "!") + "~ mysql_pattern(" + l.value(n.Pattern) + ")"
	case *ast.ExistsSubqueryExpr:
		sql = not(n.Not) + " EXISTS " + l.value(n.Sel)
	case *ast.CompareSubqueryExpr:
		refuse(n.Op == opcode.NullEQ, "<=> with ANY or ALL")
		sql = l.value(n.L) + " " + comparisons[n.Op] + cmp.Or(when(n.All, " ALL "), " ANY ") + l.value(n.R)
	}
	return "(" + sql + ")", sql != ""
}

// chain lowers the operands of a run of AND or of OR, without nesting them.
func (l *lowerer) chain(n *ast.BinaryOperationExpr) []string {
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

// A client of PostgreSQL's protocol may number its parameters, as $1.
var parameterName = regexp.MustCompile(`^\$[1-9]\d{0,4}$`)

func (l *lowerer) scalar(e ast.ExprNode) string {
	switch n := e.(type) {
	case *driver.ValueExpr:
		return constantText(n)
	case *driver.ParamMarkerExpr:
		i, _ := slices.BinarySearch(l.markers, n.Offset)
		if i < len(l.arguments) {
			return l.arguments[i]
		}
		return fmt.Sprintf("$%d", i+1)
	case *ast.ColumnNameExpr:
		if n.Name.Table.L == "" && parameterName.MatchString(n.Name.Name.L) {
			return n.Name.Name.L
		}
		if l.column != nil {
			if sql, ok := l.column(n.Name); ok {
				return sql
			}
		}
		return columnName(n.Name)
	case *ast.PositionExpr:
		refuse(n.P != nil, "a parameter as a column's position")
		return strconv.Itoa(n.N)
	case *ast.BinaryOperationExpr:
		return l.arithmetic(n)
	case verbatim:
		return n.sql
	case *ast.UnaryOperationExpr:
		operand := l.value(n.V)
		return l.expand(map[opcode.Op]string{
			opcode.Minus: "(- $1)", opcode.Plus: "$1", opcode.BitNeg: "(~ $b1)",
		}[n.Op], verbatim{sql: operand + when(operand == "NULL", "::int4")})
	case *ast.CaseExpr:
		return l.caseExpr(n)
	case *ast.RowExpr:
		return "ROW(" + commas(mapped(n.Values, l.value)) + ")"
	case *ast.SubqueryExpr:
		return "(" + l.query(n) + ")"
	case *ast.ValuesExpr:
		refuse(!l.inUpsert, "VALUES() outside ON DUPLICATE KEY UPDATE")
		return "excluded." + name(n.Column.Name.Name.L)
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
		refuse(n.IgnoreNull || n.FromLast, "IGNORE NULLS or FROM LAST")
		return l.summary(n.Name, n.Distinct, n.Args, nil, " OVER "+l.window(&n.Spec))
	case *ast.DefaultExpr:
		unsupported("DEFAULT within an expression")
	case *ast.MatchAgainst:
		unsupported("MATCH ... AGAINST")
	}
	unsupported("this kind of expression")
	return ""
}

func columnName(n *ast.ColumnName) string {
	return when(n.Table.L != "", name(n.Table.L)+".") + name(n.Name.L)
}

func constantText(n *driver.ValueExpr) string {
	switch v := n.GetValue().(type) {
	case nil:
		return "NULL"
	case string:
		if n.Type.GetCharset() == "binary" {
			return bytesText(v)
		}
		return literal(v)
	case float64:
		return literal(strconv.FormatFloat(v, 'g', -1, 64)) + "::float8"
	case driver.BinaryLiteral:
		if n.Type.GetFlag()&field.UnsignedFlag != 0 { // written in hexadecimal
			return bytesText(string(v))
		}
		return bitsText(v)
	case int64, uint64, decimal:
		return fmt.Sprint(v)
	}
	unsupported("this kind of literal")
	return ""
}

func bytesText(data string) string { return fmt.Sprintf(`'\x%x'::bytea`, data) }

func bitsText(data []byte) string {
	n, err := strconv.ParseUint(fmt.Sprintf("0%x", data), 16, 64)
	if err != nil {
		fail(pgerr.NumericValueOutOfRange, "a literal of more than 64 bits is not a number")
	}
	return fmt.Sprint(n)
}

func (l *lowerer) caseExpr(n *ast.CaseExpr) string {
	parts, test := []string{"CASE"}, l.condition
	if n.Value != nil {
		parts = append(parts, l.value(n.Value))
		test = l.operand
	}
	results := []ast.ExprNode{n.ElseClause}
	for _, arm := range n.WhenClauses {
		results = append(results, arm.Result)
	}
	cast := when(anyWord(results), "::text")
	for _, arm := range n.WhenClauses {
		parts = append(parts, "WHEN", test(arm.Expr), "THEN", l.value(arm.Result)+cast)
	}
	if n.ElseClause != nil {
		parts = append(parts, "ELSE", l.value(n.ElseClause)+cast)
	}
	return strings.Join(append(parts, "END"), " ")
}

var wordText = regexp.MustCompile(`^(\pL|[-?]?$)`)

// anyWord reports whether one of several results can only be text, which makes them all text.
func anyWord(results []ast.ExprNode) bool {
	return slices.ContainsFunc(results, func(e ast.ExprNode) bool {
		text, ok := constant(e).(string)
		return ok && wordText.MatchString(text)
	})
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
		refuse(t.GetFlen() >= 0, "CAST AS BINARY with a length")
		return l.expand("convert_to($s1, 'UTF8')", n.Expr)
	case kind == field.TypeVarString && t.GetFlen() < 0:
		return l.expand("$s1", n.Expr)
	}
	if t.GetType() == field.TypeNewDecimal {
		return l.value(l.precise(n.Expr)) + "::" + typeName(t)
	}
	return l.value(n.Expr) + "::" + typeName(t)
}

func (l *lowerer) variable(n *ast.VariableExpr) string {
	variable := strings.ToLower(n.Name)
	switch {
	case n.IsSystem:
		return systemVariable(variable, n.IsGlobal)
	case n.Value != nil:
		l.written[variable] = true
		l.volatile = true
		return l.assign(variable, n.Value)
	}
	l.read[variable] = true
	switch v := l.env.Variable(variable); {
	case v.Type == nil:
		return "NULL"
	case v.Type.Category == types.Text.Category:
		return literal(v.Text)
	default:
		return literal(v.Text) + "::" + l.env.Catalog().TypeName(v.Type, -1)
	}
}

func (l *lowerer) assign(variable string, e ast.ExprNode) string {
	sql := l.value(e)
	if sql == "NULL" || strings.HasSuffix(sql, "'") || parameterName.MatchString(sql) { // untyped
		sql += "::text"
	}
	return "mysql_assign(" + literal(variable) + ", " + sql + ")"
}
