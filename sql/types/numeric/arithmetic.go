package numeric

import (
	"math"
	"math/big"
	"math/bits"

	"github.com/txdb/txdb/sql/pgerr"
)

var nan = Number{Form: NaN}

func errDivisionByZero() error { return pgerr.New(pgerr.DivisionByZero, "division by zero") }

// magnitude returns the absolute value of n, which is right for math.MinInt64 too.
func magnitude(n int64) uint64 {
	if n < 0 {
		return -uint64(n)
	}
	return uint64(n)
}

// mulSmall returns a * b, and whether that fits an int64.
func mulSmall(a, b int64) (int64, bool) {
	hi, lo := bits.Mul64(magnitude(a), magnitude(b))
	return a * b, hi == 0 && lo <= math.MaxInt64
}

// shiftSmall returns n * 10^places, and whether that fits an int64.
func shiftSmall(n int64, places int) (int64, bool) {
	if places >= len(smallPow10) {
		return 0, n == 0
	}
	return mulSmall(n, smallPow10[places])
}

// alignSmall returns both coefficients at the larger scale, if they fit.
func alignSmall(x, y Number) (a, b int64, ok bool) {
	a = x.Small
	b = y.Small
	ok = x.Big == nil && y.Big == nil
	if ok && x.Scale < y.Scale {
		a, ok = shiftSmall(a, int(y.Scale-x.Scale))
	} else if ok && x.Scale > y.Scale {
		b, ok = shiftSmall(b, int(x.Scale-y.Scale))
	}
	return a, b, ok
}

// AddFinite adds two finite numbers exactly. It does not check the size of the result.
func (x Number) AddFinite(y Number) Number {
	scale := max(x.Scale, y.Scale)
	if a, b, ok := alignSmall(x, y); ok {
		sum := a + b
		if fits := (sum > a) == (b > 0); fits {
			return Number{Small: sum, Scale: scale}
		}
	}
	sum := x.scaledTo(int(scale))
	return FromBig(sum.Add(sum, y.scaledTo(int(scale))), int(scale))
}

// mulFinite multiplies two finite numbers exactly. It does not check the size or scale of the result.
func (x Number) mulFinite(y Number) Number {
	if n, ok := mulSmall(x.Small, y.Small); ok && x.Big == nil && y.Big == nil {
		return Number{Small: n, Scale: x.Scale + y.Scale}
	}
	return FromBig(new(big.Int).Mul(x.coefficient(), y.coefficient()), int(x.Scale+y.Scale))
}

// Add returns x + y.
func (x Number) Add(y Number) (Number, error) {
	switch {
	case x.Form == Finite && y.Form == Finite:
		return x.AddFinite(y).checked()
	case x.Form == Finite:
		return y, nil
	case y.Form == Finite || x.Form == y.Form:
		return x, nil
	}
	return nan, nil
}

// Sub returns x - y.
func (x Number) Sub(y Number) (Number, error) { return x.Add(y.Neg()) }

// Mul returns x * y.
func (x Number) Mul(y Number) (Number, error) {
	switch {
	case x.Form == Finite && y.Form == Finite:
		product := x.mulFinite(y)
		if product.Scale > MaxScale {
			product = product.Round(MaxScale)
		}
		return product.checked()
	case x.Form == NaN || y.Form == NaN || x.IsZero() || y.IsZero():
		return nan, nil
	}
	return infinity(x.Sign() * y.Sign()), nil
}

// leadingGroup returns the position and value of x's first digit in base
// 10000, on which PostgreSQL's choice of scales depends.
func (x Number) leadingGroup() (weight, group int) {
	if x.IsZero() {
		return 0, 0
	}
	var buf [24]byte
	digits := x.AppendDigits(buf[:0])
	position := len(digits) - int(x.Scale) - 1
	for i := range position&3 + 1 {
		group *= 10
		if i < len(digits) {
			group += int(digits[i] - '0')
		}
	}
	return position >> 2, group
}

// resultScale gives an inexact result of the given decimal weight enough
// significant digits, and no smaller a scale than its operands have.
func resultScale(weight int, x, y Number) int {
	return min(max(minSignificant-weight, int(x.Scale), int(y.Scale)), maxResultScale)
}

// DivScale returns the scale of x / y.
func DivScale(x, y Number) int {
	wx, gx := x.leadingGroup()
	wy, gy := y.leadingGroup()
	if gx <= gy {
		wx--
	}
	return resultScale((wx-wy)*4, x, y)
}

// Div returns x / y.
func (x Number) Div(y Number) (Number, error) { return x.divide(y, DivScale(x, y), roundHalfAway) }

// DivTrunc returns the integer part of x / y.
func (x Number) DivTrunc(y Number) (Number, error) { return x.divide(y, 0, roundTowardZero) }

// divide returns x / y at a given scale.
func (x Number) divide(y Number, scale int, mode rounding) (Number, error) {
	switch {
	case x.Form == NaN || y.Form == NaN || x.IsInf() && y.IsInf():
		return nan, nil
	case y.IsZero():
		return nan, errDivisionByZero()
	case x.IsInf():
		return infinity(x.Sign() * y.Sign()), nil
	case y.IsInf():
		return Number{}, nil
	}
	shift := scale + int(y.Scale-x.Scale)
	if a, ok := shiftSmall(x.Small, max(shift, 0)); ok && shift >= 0 && x.Big == nil && y.Big == nil {
		q := a / y.Small
		if mode == roundHalfAway && magnitude(a%y.Small)*2 >= magnitude(y.Small) {
			q += int64(x.Sign() * y.Sign())
		}
		return Number{Small: q, Scale: int32(scale)}, nil
	}
	a := x.scaledTo(int(x.Scale) + max(shift, 0))
	b := y.scaledTo(int(y.Scale) + max(-shift, 0))
	return FromBig(quotient(a, b, mode), scale).checked()
}

// Mod returns the remainder of x / y, which has the sign of x.
func (x Number) Mod(y Number) (Number, error) {
	switch {
	case x.Form == NaN || y.Form == NaN:
		return nan, nil
	case y.IsZero():
		return nan, errDivisionByZero()
	case x.IsInf():
		return nan, nil
	case y.IsInf():
		return x, nil
	}
	scale := max(x.Scale, y.Scale)
	if a, b, ok := alignSmall(x, y); ok {
		return Number{Small: a % b, Scale: scale}, nil
	}
	a := x.scaledTo(int(scale))
	return FromBig(a.Rem(a, y.scaledTo(int(scale))), int(scale)), nil
}

// GCD returns the greatest common divisor.
func (x Number) GCD(y Number) Number {
	if x.Form != Finite || y.Form != Finite {
		return nan
	}
	scale := int(max(x.Scale, y.Scale))
	return FromBig(new(big.Int).GCD(nil, nil, x.scaledTo(scale), y.scaledTo(scale)), scale)
}

// LCM returns the least common multiple.
func (x Number) LCM(y Number) (Number, error) {
	if x.Form != Finite || y.Form != Finite {
		return nan, nil
	}
	scale := int(max(x.Scale, y.Scale))
	if x.IsZero() || y.IsZero() {
		return Number{Scale: int32(scale)}, nil
	}
	q, err := x.DivTrunc(x.GCD(y))
	if err != nil {
		return nan, err
	}
	return q.mulFinite(y).Abs().Round(scale).checked()
}

// Factorial returns n!.
func Factorial(n int64) (Number, error) {
	const largest = 32177
	if n < 0 {
		return nan, pgerr.New(pgerr.NumericValueOutOfRange, "factorial of a negative number is undefined")
	}
	if n > largest {
		return nan, errOverflow()
	}
	return FromBig(new(big.Int).MulRange(1, n), 0), nil
}
