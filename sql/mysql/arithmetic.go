package mysql

import (
	"regexp"
	"strings"

	"github.com/pingcap/tidb/pkg/parser/ast"
	"github.com/pingcap/tidb/pkg/parser/opcode"
)

var arithmetic = map[opcode.Op]string{
	opcode.Plus: "($1 + $2)", opcode.Minus: "($1 - $2)", opcode.Mul: "($1 * 1::int8 * $2)", opcode.Div: "mysql_divide($1, $2, 4)",
	opcode.Mod: "($1 % nullif($2, 0))", opcode.IntDiv: "div($n1, nullif($n2, 0))::int8",
	opcode.And: "($b1 & $b2)", opcode.Or: "($b1 | $b2)", opcode.Xor: "($b1 # $b2)",
	opcode.LeftShift: "mysql_shift($b1, $b2)", opcode.RightShift: "mysql_shift($b1, -$b2)",
}

// Division by zero gives NULL, but fails in a value that is stored.
var strictDivision = map[opcode.Op]string{
	opcode.Div: "mysql_divide($1, mysql_divisor($2), 4)", opcode.Mod: "($1 % $2)", opcode.IntDiv: "div($n1, $n2)::int8",
}

// verbatim is an operand that is lowered already.
type verbatim struct {
	ast.ExprNode
	sql string
}

// calculation returns e if it is an arithmetic or a bit operation.
func calculation(e ast.ExprNode) *ast.BinaryOperationExpr {
	if n, ok := unbracketed(e).(*ast.BinaryOperationExpr); ok && arithmetic[n.Op] != "" {
		return n
	}
	return nil
}

func divides(e ast.ExprNode) bool {
	n := calculation(e)
	return n != nil && (n.Op == opcode.Div || divides(n.L) || divides(n.R))
}

// arithmetic lowers a whole calculation. A quotient shows four more decimals
// than its dividend, but further steps work with nine more: 1 / 3 * 3 is 1.0000.
func (l *lowerer) arithmetic(n *ast.BinaryOperationExpr) string {
	if divides(n.L) || divides(n.R) {
		return "mysql_round_like(" + l.calculate(n, true) + ", " + l.calculate(n, false) + ")"
	}
	return l.calculate(n, false)
}

// precise is value, with all the decimals that a division keeps.
func (l *lowerer) precise(e ast.ExprNode) ast.ExprNode {
	if calculation(e) == nil {
		return e
	}
	return verbatim{sql: l.calculate(e, true)}
}

var numberText = regexp.MustCompile(`^\s*[+-]?(\d+\.?\d*|\.\d+)\s*$`)

func (l *lowerer) calculate(e ast.ExprNode, precise bool) (sql string) {
	n := calculation(e)
	if n == nil {
		text, _ := constant(e).(string)
		sql = l.value(e)
		return sql + when(sql == "NULL", "::int4") + when(numberText.MatchString(text), "::float8")
	}
	defer l.enter(&sql)()
	template := arithmetic[n.Op]
	if strict, ok := strictDivision[n.Op]; ok && l.storing {
		template = strict
	}
	if n.Op == opcode.Div && precise {
		template = strings.Replace(template, "4", "9", 1)
	}
	return l.expand(template, verbatim{sql: l.calculate(n.L, precise)}, verbatim{sql: l.calculate(n.R, precise)})
}
