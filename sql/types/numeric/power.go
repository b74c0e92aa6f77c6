package numeric

import (
	"math"
	"math/big"

	"github.com/txdb/txdb/sql/pgerr"
)

// guardDigits are computed beyond those kept, so that rounding is right.
const guardDigits = 20

// log10 estimates the logarithm of |x| for any finite x.
func (x Number) log10() float64 {
	x = x.Abs()
	e := x.Exponent()
	mantissa := FromBig(new(big.Int).Set(x.coefficient()), int(x.Scale)+e) // at least 0.1, and below 1
	return math.Log10(mantissa.Round(18).Float64()) + float64(e)
}

// Sqrt returns the square root.
func (x Number) Sqrt() (Number, error) {
	weight, _ := x.leadingGroup()
	return x.SqrtTo(resultScale(2*weight+1, x, x))
}

// SqrtTo returns the square root at a given scale.
func (x Number) SqrtTo(scale int) (Number, error) {
	if x.Sign() < 0 {
		return nan, pgerr.New(pgerr.InvalidArgumentForPowerFunction, "cannot take square root of a negative number")
	}
	if x.Form != Finite {
		return x, nil
	}
	working := max(scale, int(x.Scale)) + 1
	return FromBig(new(big.Int).Sqrt(x.scaledTo(2*working)), working).Round(scale), nil
}

// ErrLogarithm refuses an argument of the given sign, unless that is positive.
func ErrLogarithm(sign int) error {
	if sign > 0 {
		return nil
	}
	return pgerr.New(pgerr.InvalidArgumentForLogarithm, "cannot take logarithm of %s", [...]string{"a negative number", "zero"}[sign+1])
}

// lnWeight estimates the decimal weight of ln x.
func (x Number) lnWeight() int {
	if near := x.AddFinite(FromInt(-1)); near.Abs().Cmp(Number{Small: 1, Scale: 1}) <= 0 {
		if near.IsZero() {
			return 0
		}
		return near.Exponent() - 1
	}
	return int(math.Log10(math.Abs(x.log10() * math.Ln10)))
}

// Ln returns the natural logarithm.
func (x Number) Ln() (Number, error) {
	if err := ErrLogarithm(x.Sign()); err != nil || x.Form != Finite {
		return x, err
	}
	scale := resultScale(x.lnWeight(), x, x)
	return roundFloat(x.ln(scale), scale), nil
}

// Log returns the logarithm of y to the base x.
func (x Number) Log(y Number) (Number, error) {
	if x.Form == NaN || y.Form == NaN {
		return nan, nil
	}
	if err := ErrLogarithm(min(x.Sign(), y.Sign())); err != nil {
		return nan, err
	}
	if x.Form != Finite || y.Form != Finite {
		return y.Div(x)
	}
	baseWeight, numberWeight := x.lnWeight(), y.lnWeight()
	weight := numberWeight - baseWeight
	scale := resultScale(weight, x, y)
	working := scale + max(weight, 0) + max(-baseWeight, 0)
	base := x.ln(working)
	if base.Sign() == 0 {
		return nan, errDivisionByZero()
	}
	return roundFloat(base.Quo(y.ln(working), base), scale), nil
}

// maxExpArgument bounds the work of exp.
const maxExpArgument = 6000

// exp sums the series for a small fraction of |x| and squares the sum back up.
func (x Number) exp(scale int) (Number, error) {
	const halvings = 20
	f := x.Float64()
	if f >= maxExpArgument {
		return nan, errOverflow()
	}
	if f <= -maxExpArgument {
		return Number{Scale: int32(scale)}, nil
	}
	working := scale + int(max(f*math.Log10E, 0)) + 2*guardDigits
	sum := FromInt(1)
	term := FromInt(1)
	fraction := x.Abs().Round(working)
	for i := int64(1); !term.IsZero(); i++ {
		term, _ = term.mulFinite(fraction).divide(FromInt(i<<halvings), working, roundHalfAway) // small, and over a positive divisor
		sum = sum.AddFinite(term)
	}
	for range halvings {
		sum = sum.mulFinite(sum).Round(working)
	}
	if x.Sign() < 0 {
		return FromInt(1).divide(sum, scale, roundHalfAway)
	}
	return sum.Round(scale), nil
}

// Exp returns e to the power x.
func (x Number) Exp() (Number, error) {
	if x.Form == NegInf {
		return Number{}, nil
	}
	if x.Form != Finite {
		return x, nil
	}
	return x.exp(resultScale(int(min(max(x.Float64()*math.Log10E, -2000), 2000)), x, x))
}

// ErrPower refuses a power that has no real value.
func ErrPower(baseSign, exponentSign int, wholeExponent bool) error {
	if baseSign == 0 && exponentSign < 0 {
		return pgerr.New(pgerr.InvalidArgumentForPowerFunction, "zero raised to a negative power is undefined")
	}
	if baseSign < 0 && !wholeExponent {
		return pgerr.New(pgerr.InvalidArgumentForPowerFunction, "a negative number raised to a non-integer power yields a complex result")
	}
	return nil
}

// Pow returns x to the power y.
func (x Number) Pow(y Number) (Number, error) {
	if err := ErrPower(x.Sign(), y.Sign(), y.IsInteger()); err != nil {
		return nan, err
	}
	if x.Form != Finite || y.Form != Finite {
		return FromFloat(math.Pow(x.representative(), y.representative()), 15), nil
	}
	if n, ok := y.Int64(); ok && y.IsInteger() && int64(int32(n)) == n {
		return x.integerPower(n, y)
	}
	if x.IsZero() {
		return Number{Scale: int32(resultScale(0, Number{}, Number{}))}, nil
	}
	result, err := x.Abs().realPower(y)
	if x.Sign() < 0 && y.isOdd() {
		result = result.Neg()
	}
	return result, err
}

func (x Number) isOdd() bool {
	return x.Form == Finite && x.IsInteger() && x.Trunc(0).coefficient().Bit(0) == 1
}

// representative returns a float that can replace x in a power whose other operand is not finite. Such a power depends
// only on the sign of x, on whether it is odd and on how it compares with 1. Rounding x to a float could lose these.
func (x Number) representative() float64 {
	size := x.Abs().Cmp(FromInt(1))
	switch {
	case x.Form != Finite || x.IsZero() || size == 0:
		return x.Float64()
	case size < 0:
		return float64(x.Sign()) / 2
	case x.isOdd():
		return float64(3 * x.Sign())
	}
	return float64(2 * x.Sign())
}

// integerPower returns x to the power n, which is the value of y.
func (x Number) integerPower(n int64, y Number) (Number, error) {
	if x.IsZero() {
		return FromInt(int64(1 - y.Sign())).Round(resultScale(0, x, y)), nil
	}
	weight := x.log10() * float64(n)
	if weight > MaxIntegerDigits+1 {
		return nan, errOverflow()
	}
	if weight+1 < -maxResultScale {
		return Number{Scale: maxResultScale}, nil
	}
	scale := resultScale(int(weight), x, y)
	largestExact := uint64(4 * MaxIntegerDigits / (x.coefficient().BitLen() + int(x.Scale))) // a higher power has too many digits
	if magnitude(n) > largestExact {
		return roundFloat(x.floatPower(n, scale+int(weight)), scale).checked()
	}
	exact := FromBig(new(big.Int).Exp(x.coefficient(), big.NewInt(max(n, -n)), nil), int(x.Scale)*int(max(n, -n)))
	if n < 0 {
		return FromInt(1).divide(exact, scale, roundHalfAway)
	}
	return exact.RoundChecked(scale)
}

// realPower returns a positive x to the power y. Like PostgreSQL, it takes the result's scale from an estimate of eight digits.
func (x Number) realPower(y Number) (Number, error) {
	lnWeight := x.lnWeight()
	rough := max(8-lnWeight, 0)
	estimate := roundFloat(x.ln(rough), rough).mulFinite(y).Round(rough).Float64()
	if estimate > maxExpArgument+1 {
		return nan, errOverflow()
	}
	if estimate < -maxExpArgument {
		return Number{Scale: maxResultScale}, nil
	}
	weight := int(estimate * math.Log10E)
	scale := resultScale(weight, x, y)
	digits := max(scale+weight, 0) + guardDigits
	exponent := x.ln(digits + max(-lnWeight, 0))
	exponent.Mul(exponent, y.toFloat(exponent.Prec()))
	return roundFloat(exponent, digits).exp(scale)
}
