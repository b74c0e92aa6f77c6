package builtins

import (
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/sql/types/numeric"
)

// The mysql_* functions are what MySQL's dialect is translated to where PostgreSQL has no equivalent.
// Views and constraints store their names, so they cannot be renamed.

func registerMySQLNumbers(r *function.Registry) {
	r.Scalar("mysql_truth(bool) bool; mysql_bytes(bytea) bytea; mysql_bytes(text) bytea", identity)
	r.Scalar(each("mysql_bytes($) bytea", "int4", "int8", "numeric"), mysqlNumberBytes)
	r.Scalar(each("mysql_truth($) bool", intTypes...), pure1(func(n int64) bool { return n != 0 }))
	r.Scalar("mysql_truth(numeric) bool", pure1(func(x number) bool { return !x.IsZero() }))
	r.Scalar("mysql_truth(float8) bool", pure1(func(f float64) bool { return f != 0 }))
	r.Scalar("mysql_truth(text) bool", pure1(mysqlTextTruth))

	r.Scalar(each("mysql_integer($) int8", "int2", "int4", "int8", "bool"), identity)
	r.Scalar("mysql_integer(numeric) int8", try1(roundedInteger))
	r.Scalar("mysql_integer(float8) int8", try1(mysqlFloatToInteger))
	r.Scalar("mysql_integer(text) int8", try1(mysqlTextToInteger))
	r.Scalar("mysql_unsigned(int8) int8", try1(mysqlUnsigned))

	r.Scalar("mysql_round_like(int8, int8) int8; mysql_round_like(float8, float8) float8", identity)
	r.Scalar("mysql_round_like(numeric, numeric) numeric", pure2(func(x, model number) number { return x.Round(int(model.Scale)) }))
	r.Scalar("mysql_divide(numeric, numeric, int4) numeric", try3(divideDecimal))
	r.Scalar(each("mysql_divide($, numeric, int4) numeric", intTypes...), try3(mysqlDivideInteger))
	r.Scalar("mysql_divide(float8, float8, int4) float8", try2(mysqlDivideFloat))
	r.Scalar(each("mysql_divisor($) $", "int2", "int4", "int8", "numeric", "float8"), mysqlDivisor)
	r.Scalar("mysql_shift(int8, int8) int8", pure2(mysqlShift))
	r.Scalar("mysql_nonnegative(float8) float8", pure1(mysqlNonnegative))
	r.Scalar("mysql_round(numeric, int4, bool) numeric", try3(mysqlRoundNumeric))
	r.Scalar("mysql_round(float8, int4, bool) float8", try3(mysqlRoundFloat))
}

func mysqlNumberBytes(c *function.Call, args []value) (value, error) {
	return types.NewString(c.Text(0, args[0])), nil
}

var (
	leadingNumber  = regexp.MustCompile(`^\s*[+-]?(\d+\.?\d*|\.\d+)`)
	leadingInteger = regexp.MustCompile(`^\s*[+-]?\d+`)
)

// mysqlTextTruth reports whether the number that a string starts with is not zero.
func mysqlTextTruth(s string) bool {
	return strings.ContainsAny(leadingNumber.FindString(s), "123456789")
}

func roundedInteger(x number) (int64, error) {
	if n, ok := x.Round(0).Int64(); ok {
		return n, nil
	}
	return 0, errRange(types.Int8)
}

func mysqlFloatToInteger(f float64) (int64, error) {
	return roundedInteger(numeric.FromFloat(math.RoundToEven(f), 19))
}

// mysqlTextToInteger returns the integer that a string starts with, or 0.
func mysqlTextToInteger(s string) (int64, error) {
	digits := strings.TrimSpace(leadingInteger.FindString(s))
	n, err := strconv.ParseInt(digits, 10, 64)
	if err != nil && digits != "" {
		return 0, errRange(types.Int8)
	}
	return n, nil
}

func mysqlUnsigned(n int64) (int64, error) {
	if n < 0 {
		return 0, errRange(types.Int8)
	}
	return n, nil
}

// divideDecimal divides as MySQL does: the result has extraDigits more decimals than x, and is NULL if y is zero.
func divideDecimal(x, y number, extraDigits int64) (value, error) {
	if y.IsZero() {
		return null, nil
	}
	const maxExtraDigits, guardDigits = 30, 9
	scale := int(x.Scale) + int(min(max(extraDigits, 0), maxExtraDigits))
	quotient, err := x.Round(scale + guardDigits).Div(y)
	return types.NewNumeric(quotient.Round(scale)), err
}

func mysqlDivideInteger(n int64, y number, extraDigits int64) (value, error) {
	return divideDecimal(numeric.FromInt(n), y, extraDigits)
}

func mysqlDivideFloat(a, b float64) (value, error) {
	if b == 0 {
		return null, nil
	}
	if math.IsInf(a/b, 0) {
		return null, errFloatOverflow()
	}
	return types.NewFloat(a / b), nil
}

// mysqlDivisor returns its argument, or an error if that is zero.
func mysqlDivisor(c *function.Call, args []value) (value, error) {
	if strings.Trim(c.Text(0, args[0]), "-0.") == "" {
		return null, errDivisionByZero()
	}
	return args[0], nil
}

// mysqlShift shifts left, or right without sign extension if the count is negative.
func mysqlShift(n, left int64) int64 {
	if left < 0 {
		return int64(uint64(n) >> uint64(-left))
	}
	return n << left
}

// mysqlNonnegative returns NULL for a negative number.
func mysqlNonnegative(f float64) value {
	if f < 0 {
		return null
	}
	return types.NewFloat(f)
}

func mysqlRoundNumeric(x number, digits int64, rounds bool) (number, error) {
	return roundOrTruncate(x, digits, rounds), nil
}

// roundOrTruncate keeps at most the given decimals. Unlike PostgreSQL's round, it never adds zeros.
func roundOrTruncate(x number, digits int64, rounds bool) number {
	scale := int(min(digits, int64(x.Scale)))
	if rounds {
		return x.Round(scale)
	}
	return x.Trunc(scale)
}

func mysqlRoundFloat(f float64, digits int64, rounds bool) (float64, error) {
	return roundOrTruncate(numeric.FromFloat(f, float8Digits), digits, rounds).Float64(), nil
}
