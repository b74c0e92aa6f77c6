package mysql

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"github.com/pingcap/tidb/pkg/parser/ast"
	field "github.com/pingcap/tidb/pkg/parser/mysql"
	driver "github.com/pingcap/tidb/pkg/parser/test_driver"

	"github.com/txdb/txdb/sql/pgerr"
)

// constant returns the value of a literal. It returns nil for NULL and for any other expression.
func constant(e ast.ExprNode) any {
	if v, ok := unbracketed(e).(*driver.ValueExpr); ok {
		return v.GetValue()
	}
	return nil
}

// constantText lowers a literal.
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

// bitsText lowers a bit or hexadecimal literal that is used as a number.
func bitsText(data []byte) string {
	n, err := strconv.ParseUint(fmt.Sprintf("0%x", data), 16, 64)
	if err != nil {
		fail(pgerr.NumericValueOutOfRange, "a literal of more than 64 bits is not a number")
	}
	return fmt.Sprint(n)
}

// nonNumericText matches strings that clearly are no number or date: those that start with a letter, "", "-" and "?".
var nonNumericText = regexp.MustCompile(`^(\pL|[-?]?$)`)

// anyIsText reports whether one of several alternative results is a literal that can only be text.
// MySQL then converts all of them to text.
func anyIsText(results []ast.ExprNode) bool {
	return slices.ContainsFunc(results, func(e ast.ExprNode) bool {
		text, ok := constant(e).(string)
		return ok && nonNumericText.MatchString(text)
	})
}
