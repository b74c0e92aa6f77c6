package builtins

import (
	"cmp"
	"math"

	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/sql/types/numeric"
)

func floatSign(f float64) int { return types.CompareFloats(f, 0) }

func registerMath(r *function.Registry) {
	for names, f := range map[string]func(float64) float64{
		"ceil|ceiling": math.Ceil, "floor": math.Floor, "round": math.RoundToEven, "trunc": math.Trunc, "cbrt": cbrt,
		"sin": sin, "cos": cos, "tan": tan, "asin": asin, "acos": acos, "atan": atan,
		"sind": sind, "cosd": cosd, "tand": tand, "cotd": cotd, "asind": asind, "acosd": acosd, "atand": atand,
		"sinh": sinh, "cosh": cosh, "tanh": tanh, "asinh": asinh, "acosh": acosh, "atanh": atanh, "erf": erf, "erfc": erfc,
		"cot": func(f float64) float64 { return 1 / tan(f) },
	} {
		r.Scalar(names+"(float8) float8", try1(func(x float64) (float64, error) {
			if y := f(x); !math.IsNaN(y) || math.IsNaN(x) {
				return y, nil
			}
			return 0, pgerr.New(pgerr.NumericValueOutOfRange, "input is out of range")
		}))
	}
	r.Scalar("||/(float8) float8", pure1(cbrt))
	r.Scalar("atan2(float8, float8) float8", pure2(atan2))
	r.Scalar("atan2d(float8, float8) float8", pure2(atan2d))
	r.Scalar("degrees(float8) float8", try1(func(f float64) (float64, error) { return divideFloats(f, radiansPerDegree) }))
	r.Scalar("radians(float8) float8", try1(func(f float64) (float64, error) { return multiplyFloats(f, radiansPerDegree) }))
	r.Scalar("gamma(float8) float8", try1(func(f float64) (float64, error) {
		if y := gamma(f); !math.IsNaN(y) || math.IsNaN(f) {
			return checkFloat(y, isInf(f), false)
		}
		return checkFloat(math.Inf(1), false, false)
	}))
	r.Scalar("lgamma(float8) float8", try1(func(f float64) (float64, error) { return checkFloat(logGamma(f), isInf(f), true) }))
	r.Scalar("sign(float8) float8", pure1(func(f float64) float64 { return float64((floatSign(f) + cmp.Compare(f, 0)) / 2) }))
	r.Scalar("pi() float8", func(*function.Call, []value) (value, error) { return types.NewFloat(math.Pi), nil })
	r.Scalar("sqrt(float8) float8; |/(float8) float8", try1(func(f float64) (float64, error) {
		if f < 0 {
			return 0, pgerr.New(pgerr.InvalidArgumentForPowerFunction, "cannot take square root of a negative number")
		}
		return math.Sqrt(f), nil
	}))
	r.Scalar("exp(float8) float8", try1(func(f float64) (float64, error) { return checkFloat(exp(f), isInf(f), isInf(f)) }))
	r.Scalar("ln(float8) float8", try1(func(f float64) (float64, error) { return ln(f), numeric.ErrLogarithm(floatSign(f)) }))
	r.Scalar("log|log10(float8) float8", try1(func(f float64) (float64, error) { return log10(f), numeric.ErrLogarithm(floatSign(f)) }))
	r.Scalar("pow|power(float8, float8) float8; ^(float8, float8) float8", try2(func(x, y float64) (float64, error) {
		if err := numeric.ErrPower(floatSign(x), floatSign(y), math.Floor(y) == y || math.IsNaN(y)); err != nil {
			return 0, err
		}
		return checkFloat(pow(x, y), isInf(x) || isInf(y), x == 0 || isInf(x) || isInf(y))
	}))
	r.Scalar("sqrt(numeric) numeric", try1(number.Sqrt))
	r.Scalar("exp(numeric) numeric", try1(number.Exp))
	r.Scalar("ln(numeric) numeric", try1(number.Ln))
	r.Scalar("log|log10(numeric) numeric", try1(numeric.FromInt(10).Log))
	r.Scalar("log(numeric, numeric) numeric", try2(number.Log))
	r.Scalar("pow|power(numeric, numeric) numeric; ^(numeric, numeric) numeric", try2(number.Pow))
}
