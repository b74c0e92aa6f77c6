package mysql

import (
	"regexp"
	"strings"

	"github.com/pingcap/tidb/pkg/parser/ast"
	"github.com/pingcap/tidb/pkg/parser/opcode"
)

// arithmeticTemplates has a template (see expand) for each arithmetic and bit operator.
var arithmeticTemplates = map[opcode.Op]string{
	opcode.Plus:       "($1 + $2)",
	opcode.Minus:      "($1 - $2)",
	opcode.Mul:        "($1 * 1::int8 * $2)", // widens integers to 64 bits, and leaves other types alone
	opcode.Div:        "mysql_divide($1, $2, " + shownDecimals + ")",
	opcode.Mod:        "($1 % nullif($2, 0))",
	opcode.IntDiv:     "div($n1, nullif($n2, 0))::int8",
	opcode.And:        "($b1 & $b2)",
	opcode.Or:         "($b1 | $b2)",
	opcode.Xor:        "($b1 # $b2)",
	opcode.LeftShift:  "mysql_shift($b1, $b2)",
	opcode.RightShift: "mysql_shift($b1, -$b2)",
}

// In MySQL, a quotient shows four more decimals than its dividend, but further steps
// of the calculation work with nine more. So 1 / 3 is 0.3333, and 1 / 3 * 3 is 1.0000.
const (
	shownDecimals    = "4"
	internalDecimals = "9"
)

// strictDivision replaces arithmeticTemplates within a value that is written to a column.
// Division by zero is an error there, and NULL elsewhere.
var strictDivision = map[opcode.Op]string{
	opcode.Div:    "mysql_divide($1, mysql_divisor($2), " + shownDecimals + ")",
	opcode.Mod:    "($1 % $2)",
	opcode.IntDiv: "div($n1, $n2)::int8",
}

var unaryTemplates = map[opcode.Op]string{opcode.Minus: "(- $1)", opcode.Plus: "$1", opcode.BitNeg: "(~ $b1)"}

func (l *lowerer) unaryOperation(n *ast.UnaryOperationExpr) string {
	operand := l.value(n.V)
	if operand == "NULL" {
		operand += "::int4"
	}
	return l.expand(unaryTemplates[n.Op], verbatim{sql: operand})
}

// verbatim wraps SQL that is already lowered, so that it can be passed where a node is expected.
type verbatim struct {
	ast.ExprNode
	sql string
}

// asArithmetic returns e if it is an arithmetic or a bit operation, and otherwise nil.
func asArithmetic(e ast.ExprNode) *ast.BinaryOperationExpr {
	if n, ok := unbracketed(e).(*ast.BinaryOperationExpr); ok && arithmeticTemplates[n.Op] != "" {
		return n
	}
	return nil
}

// containsDivision reports whether e is a tree of arithmetic operations with a / in it.
func containsDivision(e ast.ExprNode) bool {
	n := asArithmetic(e)
	return n != nil && (n.Op == opcode.Div || containsDivision(n.L) || containsDivision(n.R))
}

// arithmetic lowers a whole tree of arithmetic operations. If a quotient feeds a further step, the tree
// is computed with internalDecimals, and rounded to the scale that it has with shownDecimals.
func (l *lowerer) arithmetic(n *ast.BinaryOperationExpr) string {
	if containsDivision(n.L) || containsDivision(n.R) {
		return "mysql_round_like(" + l.calculate(n, internalDecimals) + ", " + l.calculate(n, shownDecimals) + ")"
	}
	return l.calculate(n, shownDecimals)
}

// withInternalDecimals returns e with its divisions carried to internalDecimals.
func (l *lowerer) withInternalDecimals(e ast.ExprNode) ast.ExprNode {
	if asArithmetic(e) == nil {
		return e
	}
	return verbatim{sql: l.calculate(e, internalDecimals)}
}

// numberText matches a string literal that arithmetic reads as a number.
var numberText = regexp.MustCompile(`^\s*[+-]?(\d+\.?\d*|\.\d+)\s*$`)

// calculate lowers a tree of arithmetic operations, whose divisions add the given number of decimals.
func (l *lowerer) calculate(e ast.ExprNode, decimals string) (sql string) {
	n := asArithmetic(e)
	if n == nil {
		text, _ := constant(e).(string)
		sql = l.value(e)
		return sql + when(sql == "NULL", "::int4") + when(numberText.MatchString(text), "::float8")
	}
	defer l.enter(&sql)()
	template := arithmeticTemplates[n.Op]
	if strict, ok := strictDivision[n.Op]; ok && l.inStoredValue {
		template = strict
	}
	if n.Op == opcode.Div {
		template = strings.Replace(template, shownDecimals, decimals, 1)
	}
	left := verbatim{sql: l.calculate(n.L, decimals)}
	right := verbatim{sql: l.calculate(n.R, decimals)}
	return l.expand(template, left, right)
}
