package numeric

import (
	"math"
	"math/big"

	"github.com/cockroachdb/apd/v3"

	"github.com/txdb/txdb/internal/pgerr"
)

// guardDigits are computed beyond those kept, so that rounding is right.
const guardDigits = 20

// log10 estimates the logarithm of |x| for any finite x.
func (x Number) log10() float64 {
	x = x.Abs()
	e := x.Exponent()
	return math.Log10(FromBig(new(big.Int).Set(x.coefficient()), int(x.Scale)+e).Round(18).Float64()) + float64(e)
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

// ln returns the logarithm of a positive x to some significant digits.
func (x Number) ln(digits int) (Number, error) {
	d := apd.NewWithBigInt(new(apd.BigInt).SetMathBigInt(x.coefficient()), -x.Scale)
	if _, err := apd.BaseContext.WithPrecision(uint32(digits+guardDigits)).Ln(d, d); err != nil {
		return nan, errOverflow()
	}
	return Parse(d.Text('f'))
}

// lnWeight estimates the decimal weight of ln x.
func (x Number) lnWeight() int {
	if near := x.plus(FromInt(-1)); near.Abs().Cmp(Number{Small: 1, Scale: 1}) <= 0 {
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
	ln, err := x.ln(scale)
	return ln.Round(scale), err
}

// Log returns the logarithm of y to the base x.
func (x Number) Log(y Number) (Number, error) {
	if err := ErrLogarithm(min(x.Sign(), y.Sign())); err != nil {
		return nan, err
	}
	if x.Form != Finite || y.Form != Finite {
		return y.Div(x)
	}
	weight := y.lnWeight() - x.lnWeight()
	scale := resultScale(weight, x, y)
	digits := min(scale+max(weight, 0), 2*maxResultScale)
	base, err := x.ln(digits)
	if err == nil {
		y, err = y.ln(digits)
	}
	if err != nil {
		return nan, err
	}
	return y.divide(base, scale, true)
}

// maxExpArgument bounds the work of exp.
const maxExpArgument = 6000

// exp sums the series for a small fraction of |x| and squares the sum back up.
func (x Number) exp(scale int) (Number, error) {
	const halvings = 20
	f := x.Float64()
	if f >= maxExpArgument {
		return nan, errOverflow()
	} else if f <= -maxExpArgument {
		return Number{Scale: int32(scale)}, nil
	}
	working := scale + int(max(f*math.Log10E, 0)) + 2*guardDigits
	sum, term, fraction := FromInt(1), FromInt(1), x.Abs().Round(working)
	for i := int64(1); !term.IsZero(); i++ {
		term, _ = term.times(fraction).divide(FromInt(i<<halvings), working, true) // small, over no zero
		sum = sum.plus(term)
	}
	for range halvings {
		sum = sum.times(sum).Round(working)
	}
	if f < 0 {
		return FromInt(1).divide(sum, scale, true)
	}
	return sum.Round(scale), nil
}

// Exp returns e to the power x.
func (x Number) Exp() (Number, error) {
	if x.Form == NegInf {
		return Number{}, nil
	} else if x.Form != Finite {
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
		return FromFloat(math.Pow(x.Float64(), y.Float64()), 15), nil
	}
	if x.IsZero() {
		return FromInt(int64(1 - y.Sign())).Round(resultScale(0, x, y)), nil
	}
	weight := min(max(x.log10()*y.Float64(), -2*MaxIntegerDigits), 2*MaxIntegerDigits)
	if weight > MaxIntegerDigits || math.IsNaN(weight) {
		return nan, errOverflow()
	}
	scale := resultScale(int(weight), x, y)
	if n, ok := y.Int64(); ok && y.IsInteger() && magnitude(n) <= uint64(4*MaxIntegerDigits/(x.coefficient().BitLen()+int(x.Scale))) {
		exact := FromBig(new(big.Int).Exp(x.coefficient(), big.NewInt(max(n, -n)), nil), int(x.Scale)*int(max(n, -n)))
		if n < 0 {
			return FromInt(1).divide(exact, scale, true)
		}
		return exact.RoundChecked(scale)
	}
	ln, err := x.Abs().ln(scale + int(min(max(weight, 0), maxExpArgument)))
	if err != nil {
		return nan, err
	}
	result, err := ln.times(y).exp(scale)
	if parity, _ := y.Mod(FromInt(2)); x.Sign() < 0 && !parity.IsZero() {
		result = result.Neg()
	}
	return result, err
}
