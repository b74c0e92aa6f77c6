package builtins

import (
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/sql/types/numeric"
)

func init() {
	def("+(numeric, numeric) numeric", try2(number.Add))
	def("-(numeric, numeric) numeric", try2(number.Sub))
	def("*(numeric, numeric) numeric", try2(number.Mul))
	def("/(numeric, numeric) numeric", try2(number.Div))
	def("%(numeric, numeric) numeric; mod(numeric, numeric) numeric", try2(number.Mod))
	def("div|numeric_div_trunc(numeric, numeric) numeric", try2(number.DivTrunc))
	def("numeric_inc(numeric) numeric", try1(numeric.FromInt(1).Add))
	def("-(numeric) numeric", pure1(number.Neg))
	def("@(numeric) numeric; abs(numeric) numeric", pure1(number.Abs))
	def("ceil|ceiling(numeric) numeric", pure1(number.Ceil))
	def("floor(numeric) numeric", pure1(number.Floor))
	def("round(numeric, int4=0) numeric", try2(func(x number, scale int64) (number, error) { return x.RoundChecked(int(scale)) }))
	def("trunc(numeric, int4=0) numeric", pure2(func(x number, scale int64) number { return x.Trunc(int(scale)) }))
	def("gcd(numeric, numeric) numeric", pure2(number.GCD))
	def("lcm(numeric, numeric) numeric", try2(number.LCM))
	def("factorial(int8) numeric", try1(numeric.Factorial))
	def("trim_scale(numeric) numeric", pure1(number.TrimScale))
	def("scale(numeric) int4", pure1(scaleOf))
	def("min_scale(numeric) int4", pure1(func(x number) value { return scaleOf(x.TrimScale()) }))
	def("sign(numeric) numeric", pure1(func(x number) number {
		if x.Form == numeric.NaN {
			return x
		}
		return numeric.FromInt(int64(x.Sign()))
	}))
}

func scaleOf(x number) value {
	if x.Form != numeric.Finite {
		return null
	}
	return types.NewInt(int64(x.Scale))
}
