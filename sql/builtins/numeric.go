package builtins

import (
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/sql/types/numeric"
)

func registerNumeric(r *function.Registry) {
	r.Scalar("+(numeric, numeric) numeric", try2(number.Add))
	r.Scalar("-(numeric, numeric) numeric", try2(number.Sub))
	r.Scalar("*(numeric, numeric) numeric", try2(number.Mul))
	r.Scalar("/(numeric, numeric) numeric", try2(number.Div))
	r.Scalar("%(numeric, numeric) numeric; mod(numeric, numeric) numeric", try2(number.Mod))
	r.Scalar("div|numeric_div_trunc(numeric, numeric) numeric", try2(number.DivTrunc))
	r.Scalar("numeric_inc(numeric) numeric", try1(numeric.FromInt(1).Add))
	r.Scalar("-(numeric) numeric", pure1(number.Neg))
	r.Scalar("@(numeric) numeric; abs(numeric) numeric", pure1(number.Abs))
	r.Scalar("ceil|ceiling(numeric) numeric", pure1(number.Ceil))
	r.Scalar("floor(numeric) numeric", pure1(number.Floor))
	r.Scalar("round(numeric, int4=0) numeric", try2(func(x number, scale int64) (number, error) { return x.RoundChecked(int(scale)) }))
	r.Scalar("trunc(numeric, int4=0) numeric", pure2(func(x number, scale int64) number { return x.Trunc(int(scale)) }))
	r.Scalar("gcd(numeric, numeric) numeric", pure2(number.GCD))
	r.Scalar("lcm(numeric, numeric) numeric", try2(number.LCM))
	r.Scalar("factorial(int8) numeric", try1(numeric.Factorial))
	r.Scalar("trim_scale(numeric) numeric", pure1(number.TrimScale))
	r.Scalar("scale(numeric) int4", pure1(scaleOf))
	r.Scalar("min_scale(numeric) int4", pure1(func(x number) value { return scaleOf(x.TrimScale()) }))
	r.Scalar("sign(numeric) numeric", pure1(signOfNumeric))
}

// scaleOf returns NULL for NaN and the infinities.
func scaleOf(x number) value {
	if x.Form != numeric.Finite {
		return null
	}
	return types.NewInt(int64(x.Scale))
}

func signOfNumeric(x number) number {
	if x.Form == numeric.NaN {
		return x
	}
	return numeric.FromInt(int64(x.Sign()))
}
