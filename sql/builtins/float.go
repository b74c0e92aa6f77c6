package builtins

import (
	"math"

	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

func registerFloats(r *function.Registry) {
	declareFloatOperator(r, "+", addFloats)
	declareFloatOperator(r, "-", func(a, b float64) (float64, error) { return addFloats(a, -b) })
	declareFloatOperator(r, "*", multiplyFloats)
	declareFloatOperator(r, "/", divideFloats)
	r.Scalar(each("-($) $", "float4", "float8"), pure1(func(f float64) float64 { return -f }))
	r.Scalar(each("@($) $; abs($) $", "float4", "float8"), pure1(math.Abs))
}

// declareFloatOperator declares an operator for each pair of float types. Only two float4 operands give a float4.
func declareFloatOperator(r *function.Registry, name string, op func(a, b float64) (float64, error)) {
	// This is written out, as try2 would add three indirect calls for each row.
	wide := func(_ *function.Call, args []value) (value, error) {
		f, err := op(args[0].Float(), args[1].Float())
		return types.NewFloat(f), err
	}
	narrow := func(a, b float64) (float64, error) {
		f, err := op(a, b)
		if err != nil {
			return 0, err
		}
		return narrowFloat(f)
	}
	r.Scalar(each(name+"($) float8", "float8, float8", "float4, float8", "float8, float4"), wide)
	r.Scalar(name+"(float4, float4) float4", try2(narrow))
}

// narrowFloat rounds to a float4.
func narrowFloat(f float64) (float64, error) {
	return checkFloat(float64(float32(f)), isInf(f), f == 0)
}

// checkFloat reports overflow or underflow. mayBeInf and mayBeZero say whether the operands make that result
// legitimate.
func checkFloat(f float64, mayBeInf, mayBeZero bool) (float64, error) {
	if isInf(f) && !mayBeInf {
		return 0, errFloatOverflow()
	}
	if f == 0 && !mayBeZero {
		return 0, pgerr.New(pgerr.NumericValueOutOfRange, "value out of range: underflow")
	}
	return f, nil
}

func isInf(f float64) bool { return math.IsInf(f, 0) }

func addFloats(a, b float64) (float64, error) { return checkFloat(a+b, isInf(a) || isInf(b), true) }

func multiplyFloats(a, b float64) (float64, error) {
	return checkFloat(a*b, isInf(a) || isInf(b), a == 0 || b == 0)
}

func divideFloats(a, b float64) (float64, error) {
	if b == 0 && !math.IsNaN(a) {
		return 0, errDivisionByZero()
	}
	return checkFloat(a/b, isInf(a), a == 0 || isInf(b))
}
