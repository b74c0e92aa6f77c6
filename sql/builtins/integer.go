package builtins

import (
	"fmt"
	"math"
	"strconv"

	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/types"
)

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
	r.Scalar(each("%($, $) $; mod($, $) $", intTypes...), modInts)
	r.Scalar(each("+($) $", "int2", "int4", "int8", "float4", "float8", "numeric"), identity)
	r.Scalar(each("-($) $", intTypes...), with1(negateInt))
	r.Scalar(each("@($) $; abs($) $", intTypes...), with1(absInt))
	r.Scalar(each("&($, $) $", intTypes...), pure2(bitAnd))
	r.Scalar(each("|($, $) $", intTypes...), pure2(bitOr))
	r.Scalar(each("#($, $) $", intTypes...), pure2(bitXor))
	r.Scalar(each("~($) $", intTypes...), pure1(func(a int64) int64 { return ^a }))
	// Shifts drop bits rather than overflow, and take their count modulo the width.
	r.Scalar("<<(int2, int4) int2", pure2(func(a, n int64) int64 { return int64(int16(a << (n & 31))) }))
	r.Scalar("<<(int4, int4) int4", pure2(func(a, n int64) int64 { return int64(int32(a << (n & 31))) }))
	r.Scalar("<<(int8, int4) int8", pure2(func(a, n int64) int64 { return a << (n & 63) }))
	r.Scalar(each(">>($, int4) $", "int2", "int4"), pure2(func(a, n int64) int64 { return a >> (n & 31) }))
	r.Scalar(">>(int8, int4) int8", pure2(func(a, n int64) int64 { return a >> (n & 63) }))
	r.Scalar(each("gcd($, $) $", "int4", "int8"), with2(gcdInts))
	r.Scalar(each("lcm($, $) $", "int4", "int8"), with2(lcm))
	declareToBase(r, "to_bin", 2)
	declareToBase(r, "to_oct", 8)
	declareToBase(r, "to_hex", 16)
}

var intTypes = []string{"int2", "int4", "int8"}

func addInts(c *function.Call, args []value) (value, error) {
	a, b := args[0].Int(), args[1].Int()
	sum := a + b
	if fits := (sum > a) == (b > 0); fits {
		return fitInt(c.Result, sum)
	}
	return null, errRange(c.Result)
}

func subtractInts(c *function.Call, args []value) (value, error) {
	a, b := args[0].Int(), args[1].Int()
	difference := a - b
	if fits := (difference < a) == (b > 0); fits {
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

func modInts(_ *function.Call, args []value) (value, error) {
	if args[1].Int() == 0 {
		return null, errDivisionByZero()
	}
	return types.NewInt(args[0].Int() % args[1].Int()), nil
}

func absInt(c *function.Call, n int64) (value, error) {
	if n < 0 {
		return negateInt(c, n)
	}
	return types.NewInt(n), nil
}

func bitAnd(a, b int64) int64 {
	return a & b
}

func bitOr(a, b int64) int64 {
	return a | b
}

func bitXor(a, b int64) int64 {
	return a ^ b
}

func gcdInts(c *function.Call, a, b int64) (value, error) {
	return absInt(c, gcd(a, b))
}

// gcd returns the greatest common divisor, or its negation.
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

// declareToBase declares a function that prints an integer in a base, and a negative one in two's complement.
func declareToBase(r *function.Registry, name string, base int) {
	r.Scalar(name+"(int4) text", pure1(func(n int64) string { return strconv.FormatUint(uint64(uint32(n)), base) }))
	r.Scalar(name+"(int8) text", pure1(func(n int64) string { return strconv.FormatUint(uint64(n), base) }))
}
