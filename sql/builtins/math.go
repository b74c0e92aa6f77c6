package builtins

import (
	"math"

	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/sql/types/numeric"
)

func registerMath(r *function.Registry) {
	r.Scalar("ceil|ceiling(float8) float8", checkDomain(math.Ceil))
	r.Scalar("floor(float8) float8", checkDomain(math.Floor))
	r.Scalar("round(float8) float8", checkDomain(math.RoundToEven))
	r.Scalar("trunc(float8) float8", checkDomain(math.Trunc))
	r.Scalar("cbrt(float8) float8", checkDomain(cbrt))
	r.Scalar("sin(float8) float8", checkDomain(sin))
	r.Scalar("cos(float8) float8", checkDomain(cos))
	r.Scalar("tan(float8) float8", checkDomain(tan))
	r.Scalar("cot(float8) float8", checkDomain(cot))
	r.Scalar("asin(float8) float8", checkDomain(asin))
	r.Scalar("acos(float8) float8", checkDomain(acos))
	r.Scalar("atan(float8) float8", checkDomain(atan))
	r.Scalar("sind(float8) float8", checkDomain(sind))
	r.Scalar("cosd(float8) float8", checkDomain(cosd))
	r.Scalar("tand(float8) float8", checkDomain(tand))
	r.Scalar("cotd(float8) float8", checkDomain(cotd))
	r.Scalar("asind(float8) float8", checkDomain(asind))
	r.Scalar("acosd(float8) float8", checkDomain(acosd))
	r.Scalar("atand(float8) float8", checkDomain(atand))
	r.Scalar("sinh(float8) float8", checkDomain(sinh))
	r.Scalar("cosh(float8) float8", checkDomain(cosh))
	r.Scalar("tanh(float8) float8", checkDomain(tanh))
	r.Scalar("asinh(float8) float8", checkDomain(asinh))
	r.Scalar("acosh(float8) float8", checkDomain(acosh))
	r.Scalar("atanh(float8) float8", checkDomain(atanh))
	r.Scalar("erf(float8) float8", checkDomain(erf))
	r.Scalar("erfc(float8) float8", checkDomain(erfc))
	r.Scalar("||/(float8) float8", pure1(cbrt))
	r.Scalar("atan2(float8, float8) float8", pure2(atan2))
	r.Scalar("atan2d(float8, float8) float8", pure2(atan2d))
	r.Scalar("degrees(float8) float8", try1(func(f float64) (float64, error) { return divideFloats(f, radiansPerDegree) }))
	r.Scalar("radians(float8) float8", try1(func(f float64) (float64, error) { return multiplyFloats(f, radiansPerDegree) }))
	r.Scalar("gamma(float8) float8", try1(checkedGamma))
	r.Scalar("lgamma(float8) float8", try1(checkedLogGamma))
	r.Scalar("sign(float8) float8", pure1(signOfFloat))
	r.Scalar("pi() float8", func(*function.Call, []value) (value, error) { return types.NewFloat(math.Pi), nil })
	r.Scalar("sqrt(float8) float8; |/(float8) float8", try1(checkedSqrt))
	r.Scalar("exp(float8) float8", try1(checkedExp))
	r.Scalar("ln(float8) float8", try1(checkedLn))
	r.Scalar("log|log10(float8) float8", try1(checkedLog10))
	r.Scalar("pow|power(float8, float8) float8; ^(float8, float8) float8", try2(checkedPow))
	r.Scalar("sqrt(numeric) numeric", try1(number.Sqrt))
	r.Scalar("exp(numeric) numeric", try1(number.Exp))
	r.Scalar("ln(numeric) numeric", try1(number.Ln))
	r.Scalar("log|log10(numeric) numeric", try1(numeric.FromInt(10).Log))
	r.Scalar("log(numeric, numeric) numeric", try2(number.Log))
	r.Scalar("pow|power(numeric, numeric) numeric; ^(numeric, numeric) numeric", try2(number.Pow))
}

// checkDomain adapts a function that returns NaN for an argument outside its domain, and makes that an error.
func checkDomain(f func(float64) float64) evalFunc {
	return try1(func(x float64) (float64, error) {
		y := f(x)
		if math.IsNaN(y) && !math.IsNaN(x) {
			return 0, pgerr.New(pgerr.NumericValueOutOfRange, "input is out of range")
		}
		return y, nil
	})
}

func cot(x float64) float64 { return 1 / tan(x) }

func checkedGamma(f float64) (float64, error) {
	y := gamma(f)
	if math.IsNaN(y) && !math.IsNaN(f) { // at a pole
		return 0, errFloatOverflow()
	}
	return checkFloat(y, isInf(f), false)
}

func checkedLogGamma(f float64) (float64, error) {
	return checkFloat(logGamma(f), isInf(f), true)
}

// signOfFloat returns -1, 0 or 1, and 0 for NaN.
func signOfFloat(f float64) float64 {
	if math.IsNaN(f) {
		return 0
	}
	return float64(floatSign(f))
}

// floatSign returns -1, 0 or 1. NaN counts as positive.
func floatSign(f float64) int { return types.CompareFloats(f, 0) }

func checkedSqrt(f float64) (float64, error) {
	if f < 0 {
		return 0, pgerr.New(pgerr.InvalidArgumentForPowerFunction, "cannot take square root of a negative number")
	}
	return math.Sqrt(f), nil
}

func checkedExp(f float64) (float64, error) {
	return checkFloat(exp(f), isInf(f), isInf(f))
}

func checkedLn(f float64) (float64, error) {
	return ln(f), numeric.ErrLogarithm(floatSign(f))
}

func checkedLog10(f float64) (float64, error) {
	return log10(f), numeric.ErrLogarithm(floatSign(f))
}

func checkedPow(x, y float64) (float64, error) {
	if err := numeric.ErrPower(floatSign(x), floatSign(y), math.Floor(y) == y || math.IsNaN(y)); err != nil {
		return 0, err
	}
	return checkFloat(pow(x, y), isInf(x) || isInf(y), x == 0 || isInf(x) || isInf(y))
}
