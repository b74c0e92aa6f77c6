package builtins

import (
	"fmt"
	"math"
	"strconv"

	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

var intTypes = []string{"int2", "int4", "int8"}

func errDivisionByZero() error { return pgerr.New(pgerr.DivisionByZero, "division by zero") }

func registerIntegers(r *function.Registry) {
	for i, left := range intTypes {
		for j, right := range intTypes {
			signature := fmt.Sprintf("(%s, %s) %s", left, right, intTypes[max(i, j)])
			r.Scalar("+"+signature, addInts)
			r.Scalar("-"+signature, subtractInts)
			r.Scalar("*"+signature, multiplyInts)
			r.Scalar("/"+signature, divideInts)
		}
	}
	r.Scalar(each("$pl($, $) $", intTypes...), addInts)
	r.Scalar(each("$mi($, $) $", intTypes...), subtractInts)
	r.Scalar(each("$mul($, $) $", intTypes...), multiplyInts)
	r.Scalar(each("$div($, $) $", intTypes...), divideInts)
	r.Scalar(each("%($, $) $; mod($, $) $", intTypes...), func(_ *function.Call, args []value) (value, error) {
		if args[1].Int() == 0 {
			return null, errDivisionByZero()
		}
		return types.NewInt(args[0].Int() % args[1].Int()), nil
	})
	r.Scalar(each("+($) $", "int2", "int4", "int8", "float4", "float8", "numeric"), identity)
	r.Scalar(each("-($) $", intTypes...), func(c *function.Call, args []value) (value, error) { return negateInt(c, args[0].Int()) })
	r.Scalar(each("@($) $; abs($) $", intTypes...), with1(absInt))
	r.Scalar(each("&($, $) $", intTypes...), pure2(func(a, b int64) int64 { return a & b }))
	r.Scalar(each("|($, $) $", intTypes...), pure2(func(a, b int64) int64 { return a | b }))
	r.Scalar(each("#($, $) $", intTypes...), pure2(func(a, b int64) int64 { return a ^ b }))
	r.Scalar(each("~($) $", intTypes...), pure1(func(a int64) int64 { return ^a }))
	// Shifts drop bits rather than overflow, and take their count modulo the width.
	r.Scalar("<<(int2, int4) int2", pure2(func(a, n int64) int64 { return int64(int16(a << (n & 31))) }))
	r.Scalar("<<(int4, int4) int4", pure2(func(a, n int64) int64 { return int64(int32(a << (n & 31))) }))
	r.Scalar("<<(int8, int4) int8", pure2(func(a, n int64) int64 { return a << (n & 63) }))
	r.Scalar(each(">>($, int4) $", "int2", "int4"), pure2(func(a, n int64) int64 { return a >> (n & 31) }))
	r.Scalar(">>(int8, int4) int8", pure2(func(a, n int64) int64 { return a >> (n & 63) }))
	r.Scalar(each("gcd($, $) $", "int4", "int8"), with2(func(c *function.Call, a, b int64) (value, error) { return absInt(c, gcd(a, b)) }))
	r.Scalar(each("lcm($, $) $", "int4", "int8"), with2(lcm))
	for name, base := range map[string]int{"to_bin": 2, "to_oct": 8, "to_hex": 16} {
		r.Scalar(name+"(int4) text", pure1(func(n int64) string { return strconv.FormatUint(uint64(uint32(n)), base) }))
		r.Scalar(name+"(int8) text", pure1(func(n int64) string { return strconv.FormatUint(uint64(n), base) }))
	}
}

func addInts(c *function.Call, args []value) (value, error) {
	a, b := args[0].Int(), args[1].Int()
	if sum := a + b; (sum > a) == (b > 0) {
		return fitInt(c.Result, sum)
	}
	return null, errRange(c.Result)
}

func subtractInts(c *function.Call, args []value) (value, error) {
	a, b := args[0].Int(), args[1].Int()
	if difference := a - b; (difference < a) == (b > 0) {
		return fitInt(c.Result, difference)
	}
	return null, errRange(c.Result)
}

func multiplyInts(c *function.Call, args []value) (value, error) {
	a, b := args[0].Int(), args[1].Int()
	product := a * b
	small := a == int64(int32(a)) && b == int64(int32(b))
	if !small && a != 0 && (product/a != b || a == -1 && b == math.MinInt64) {
		return null, errRange(c.Result)
	}
	return fitInt(c.Result, product)
}

func divideInts(c *function.Call, args []value) (value, error) {
	switch a, b := args[0].Int(), args[1].Int(); b {
	case 0:
		return null, errDivisionByZero()
	case -1:
		return negateInt(c, a)
	default:
		return types.NewInt(a / b), nil
	}
}

func negateInt(c *function.Call, n int64) (value, error) {
	if n == math.MinInt64 {
		return null, errRange(c.Result)
	}
	return fitInt(c.Result, -n)
}

func absInt(c *function.Call, n int64) (value, error) {
	if n < 0 {
		return negateInt(c, n)
	}
	return types.NewInt(n), nil
}

// gcd may be negative.
func gcd(a, b int64) int64 {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}

func lcm(c *function.Call, a, b int64) (value, error) {
	if a == 0 || b == 0 {
		return types.NewInt(0), nil
	}
	product, err := multiplyInts(c, []value{types.NewInt(a / gcd(a, b)), types.NewInt(b)})
	if err != nil {
		return null, err
	}
	return absInt(c, product.Int())
}
