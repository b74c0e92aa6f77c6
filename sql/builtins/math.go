package builtins

import (
	"cmp"
	"math"

	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/sql/types/numeric"
)

func floatSign(f float64) int { return types.CompareFloats(f, 0) }

func init() {
	for names, f := range map[string]func(float64) float64{
		"ceil|ceiling": math.Ceil, "floor": math.Floor, "round": math.RoundToEven, "trunc": math.Trunc, "cbrt": cbrt,
		"sin": sin, "cos": cos, "tan": tan, "asin": asin, "acos": acos, "atan": atan,
		"sind": sind, "cosd": cosd, "tand": tand, "cotd": cotd, "asind": asind, "acosd": acosd, "atand": atand,
		"sinh": sinh, "cosh": cosh, "tanh": tanh, "asinh": asinh, "acosh": acosh, "atanh": atanh, "erf": erf, "erfc": erfc,
		"cot": func(f float64) float64 { return 1 / tan(f) },
	} {
		def(names+"(float8) float8", try1(func(x float64) (float64, error) {
			if y := f(x); !math.IsNaN(y) || math.IsNaN(x) {
				return y, nil
			}
			return 0, pgerr.New(pgerr.NumericValueOutOfRange, "input is out of range")
		}))
	}
	def("||/(float8) float8", pure1(cbrt))
	def("atan2(float8, float8) float8", pure2(atan2))
	def("atan2d(float8, float8) float8", pure2(atan2d))
	def("degrees(float8) float8", try1(func(f float64) (float64, error) { return divideFloats(f, radiansPerDegree) }))
	def("radians(float8) float8", try1(func(f float64) (float64, error) { return multiplyFloats(f, radiansPerDegree) }))
	def("gamma(float8) float8", try1(func(f float64) (float64, error) {
		if y := gamma(f); !math.IsNaN(y) || math.IsNaN(f) {
			return checkFloat(y, isInf(f), false)
		}
		return checkFloat(math.Inf(1), false, false)
	}))
	def("lgamma(float8) float8", try1(func(f float64) (float64, error) { return checkFloat(logGamma(f), isInf(f), true) }))
	def("sign(float8) float8", pure1(func(f float64) float64 { return float64((floatSign(f) + cmp.Compare(f, 0)) / 2) }))
	def("pi() float8", func(*Call, []value) (value, error) { return types.NewFloat(math.Pi), nil })
	def("sqrt(float8) float8; |/(float8) float8", try1(func(f float64) (float64, error) {
		if f < 0 {
			return 0, pgerr.New(pgerr.InvalidArgumentForPowerFunction, "cannot take square root of a negative number")
		}
		return math.Sqrt(f), nil
	}))
	def("exp(float8) float8", try1(func(f float64) (float64, error) { return checkFloat(exp(f), isInf(f), isInf(f)) }))
	def("ln(float8) float8", try1(func(f float64) (float64, error) { return ln(f), numeric.ErrLogarithm(floatSign(f)) }))
	def("log|log10(float8) float8", try1(func(f float64) (float64, error) { return log10(f), numeric.ErrLogarithm(floatSign(f)) }))
	def("pow|power(float8, float8) float8; ^(float8, float8) float8", try2(func(x, y float64) (float64, error) {
		if err := numeric.ErrPower(floatSign(x), floatSign(y), math.Floor(y) == y || math.IsNaN(y)); err != nil {
			return 0, err
		}
		return checkFloat(pow(x, y), isInf(x) || isInf(y), x == 0 || isInf(x) || isInf(y))
	}))
	def("sqrt(numeric) numeric", try1(number.Sqrt))
	def("exp(numeric) numeric", try1(number.Exp))
	def("ln(numeric) numeric", try1(number.Ln))
	def("log|log10(numeric) numeric", try1(numeric.FromInt(10).Log))
	def("log(numeric, numeric) numeric", try2(number.Log))
	def("pow|power(numeric, numeric) numeric; ^(numeric, numeric) numeric", try2(number.Pow))
}
