package mysql

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/txdb/txdb/sql/pgerr"
)

func (l *lowerer) call(n *ast.FuncCallExpr) string {
	function, args := n.FnName.L, n.Args
	if n.Schema.L != "" {
		return ident(n.Schema.L) + "." + ident(function) + l.expand("($*)", args...)
	}
	if oneOf(function, "rand", "uuid", "sysdate", "sleep") || function == "last_insert_id" && len(args) > 0 {
		l.volatile = true
	}
	if sql := l.specialCall(function, args); sql != "" {
		return sql
	}
	if template, ok := functions[fmt.Sprintf("%s/%d", function, len(args))]; ok {
		return l.expand(template, args...)
	}
	if template, ok := functions[function+"/*"]; ok && len(args) > 0 {
		return l.expand(template, args...)
	}
	if functionNames[function] && (len(args) == 0 || oneOf(function, "if", "ifnull", "nullif")) {
		fail(pgerr.UndefinedFunction, "wrong number of arguments for function %s", function)
	}
	if functionNames[function] || unsupportedFunction.MatchString(function) && !oneOf(function, "to_char", "to_regclass") {
		unsupported("this form of MySQL's function %s", strings.TrimSuffix(function, "_func"))
	}
	l.volatile = true // one of txdb's own functions, whose volatility is not known here
	return ident(function) + l.expand("($*)", args...)
}

// dateOnlyFormat matches a format of STR_TO_DATE that has no time of day, and so gives a date.
var dateOnlyFormat = regexp.MustCompile(`^[^%]*(%[YymcdejMbWa][^%]*)+$`)

// specialCall lowers the calls that no single template describes. It returns the empty string for any other.
func (l *lowerer) specialCall(function string, args []ast.ExprNode) string {
	if len(args) == 0 {
		return ""
	}
	last := args[len(args)-1]
	if unit, ok := last.(*ast.TimeUnitExpr); ok && len(args) == 3 { // DATE_ADD and its relatives
		sign := when(oneOf(function, "date_sub", "subdate"), "- ")
		return l.addInterval(args[0], sign, args[1], unit.Unit)
	}
	if side, ok := last.(*ast.TrimDirectionExpr); ok {
		leading := side.Direction != ast.TrimTrailing
		trailing := side.Direction != ast.TrimLeading
		return l.expand(fmt.Sprintf("mysql_trim($s1, $s2, %t, %t)", leading, trailing), args...)
	}
	switch {
	case function == "concat":
		return l.concat(args)
	case function == "if" && len(args) == 3 && anyIsText(args[1:]):
		return l.expand("CASE WHEN $c1 THEN $s2 ELSE $s3 END", args...)
	case (function == "coalesce" || function == "ifnull" && len(args) == 2) && anyIsText(args):
		return l.expand("coalesce($s*)", args...)
	case oneOf(function, "round", "truncate") && len(args) == 2:
		return l.round(function, args[0], args[1])
	case function == "str_to_date" && len(args) == 2 && dateOnlyFormat.MatchString(fmt.Sprint(constant(args[1]))):
		return l.expand("to_date($s1, mysql_date_template($s2))", args...)
	case function == "convert" && len(args) == 2:
		checkCharset(fmt.Sprint(constant(args[1])))
		return l.expand("$s1", args...)
	}
	if unit, ok := args[0].(*ast.TimeUnitExpr); ok {
		return l.callWithUnit(function, unit.Unit, args[1:])
	}
	return ""
}

// concat uses ||, which like MySQL's CONCAT and unlike PostgreSQL's gives NULL if an argument is NULL.
func (l *lowerer) concat(args []ast.ExprNode) string {
	texts := mapped(args, func(arg ast.ExprNode) string { return l.expand("$s1", arg) })
	return "(" + strings.Join(texts, " || ") + ")"
}

// round lowers ROUND or TRUNCATE to a number of digits.
func (l *lowerer) round(function string, x, digits ast.ExprNode) string {
	// Rounding to more digits than a quotient shows starts from the decimals that it shows.
	if n, ok := constant(digits).(int64); ok && n <= 4 {
		x = l.withInternalDecimals(x)
	}
	return l.expand(fmt.Sprintf("mysql_round($1 + 0::numeric, $i2, %t)", function == "round"), x, digits)
}

// callWithUnit lowers TIMESTAMPADD, TIMESTAMPDIFF or EXTRACT. args are the arguments after the unit.
func (l *lowerer) callWithUnit(function string, unit ast.TimeUnitType, args []ast.ExprNode) string {
	switch function {
	case "timestampadd":
		return l.addInterval(args[1], "", args[0], unit)
	case "timestampdiff":
		return l.expand("mysql_timestamp_diff("+unitInterval(unit)+", $t1, $t2)", args...)
	}
	// EXTRACT(YEAR FROM x) is YEAR(x).
	template, ok := functions[strings.ToLower(unit.String())+"/1"]
	refuseIf(!ok, "EXTRACT of "+unit.String())
	return l.expand(template, args[0])
}

// unitInterval returns an interval of one unit. Compound units such as DAY_HOUR, which the parser numbers after YEAR, are refused.
func unitInterval(unit ast.TimeUnitType) string {
	refuseIf(unit > ast.TimeUnitYear, "the interval unit "+unit.String())
	if unit == ast.TimeUnitQuarter {
		return "interval '3 month'"
	}
	return "interval '1 " + unit.String() + "'"
}

// interval lowers INTERVAL count unit. Only seconds may have a fraction.
func (l *lowerer) interval(count ast.ExprNode, unit ast.TimeUnitType) string {
	if unit == ast.TimeUnitSecond {
		return l.expand("($f1 * interval '1 second')", count)
	}
	return l.expand("(mysql_integer($1) * "+unitInterval(unit)+")", count)
}

// addInterval adds an interval to start, or subtracts it if sign is "- ". A date stays a date if the unit is a day or more.
func (l *lowerer) addInterval(start ast.ExprNode, sign string, count ast.ExprNode, unit ast.TimeUnitType) string {
	from := l.value(start)
	step := sign + l.interval(count, unit)
	text, isString := constant(start).(string)
	switch {
	case isString && !strings.Contains(text, ":"):
		from += "::date"
	case isString || from == "NULL":
		from += "::timestamp"
	}
	if unit < ast.TimeUnitDay {
		return "(" + from + " + " + step + ")"
	}
	return "mysql_add_days(" + from + ", " + step + ")"
}
