package numeric

import (
	"math"
	"math/big"
)

// Logarithms and large powers are computed in binary floating point, whose exponents reach far beyond those of a Number.

// bitsFor returns a precision that holds some decimal digits, and guardDigits more.
func bitsFor(digits int) uint { return uint(float64(max(digits, 0)+guardDigits)*math.Log2(10)) + 1 }

func newFloat(bits uint) *big.Float { return new(big.Float).SetPrec(bits) }

// toFloat converts a finite number.
func (x Number) toFloat(bits uint) *big.Float {
	f := newFloat(bits).SetInt(x.coefficient())
	return f.Quo(f, newFloat(bits).SetInt(pow10(int(x.Scale))))
}

// roundFloat rounds f half away from zero, to a scale that is not negative.
func roundFloat(f *big.Float, scale int) Number {
	shifted := newFloat(f.Prec()).SetInt(pow10(scale))
	shifted.Mul(shifted, f)
	shifted.Add(shifted, big.NewFloat(float64(f.Sign())/2))
	coefficient, _ := shifted.Int(nil) // truncates
	return FromBig(coefficient, scale)
}

// ln returns the logarithm of a positive x, right to some digits after the point. It takes
// square roots until z is near 1, where the series 2(t + t³/3 + …) in t = (z-1)/(z+1) is short.
func (x Number) ln(scale int) *big.Float {
	const mostForRange = 20 // square roots that bring any Number below 2
	wanted := bitsFor(scale)
	nearness := int(math.Sqrt(float64(wanted))) / 3
	bits := wanted + uint(nearness+mostForRange)
	z, one := x.toFloat(bits), big.NewFloat(1)
	t := newFloat(bits).Sub(z, one)
	roots := 0
	for ; t.Sign() != 0 && t.MantExp(nil) > -nearness; roots++ {
		z.Sqrt(z)
		t.Sub(z, one)
	}
	z.Add(z, one)
	t.Quo(t, z)
	square := newFloat(bits).Mul(t, t)
	sum := newFloat(bits)
	term := newFloat(bits)
	for divisor := 1.0; t.Sign() != 0 && t.MantExp(nil) > -int(bits); divisor += 2 {
		term.Quo(t, big.NewFloat(divisor))
		sum.Add(sum, term)
		t.Mul(t, square)
	}
	return sum.SetMantExp(sum, roots+1)
}

// floatPower raises x to a power by squaring, to some significant digits.
func (x Number) floatPower(n int64, digits int) *big.Float {
	const lostDigits = 10 // the error grows with n, which fits 32 bits
	bits := bitsFor(digits + lostDigits)
	result := newFloat(bits).SetInt64(1)
	square := x.toFloat(bits)
	for rest := magnitude(n); rest > 0; rest /= 2 {
		if rest%2 == 1 {
			result.Mul(result, square)
		}
		square.Mul(square, square)
	}
	if n < 0 {
		return result.Quo(big.NewFloat(1), result)
	}
	return result
}
