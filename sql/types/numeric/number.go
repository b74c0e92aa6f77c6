// Package numeric is the arithmetic of the numeric type: exact decimals that
// carry a display scale, with PostgreSQL's rules for the scale of each result.
// It is internal to txdb.
package numeric

import (
	"cmp"
	"math"
	"math/big"

	"github.com/txdb/txdb/sql/pgerr"
)

// Form tells finite numbers from the rest. The forms are in sort order.
type Form int8

// The forms of a Number.
const (
	NegInf Form = iota - 1
	Finite
	PosInf
	NaN
)

const (
	// MaxScale is the most digits after the decimal point.
	MaxScale = 16383
	// MaxIntegerDigits is the most digits before the decimal point.
	MaxIntegerDigits = 131072
	// maxResultScale caps the scale chosen for an inexact result.
	maxResultScale = 1000
	// minSignificant is the least number of digits in an inexact result.
	minSignificant = 16
)

// Number is coefficient / 10^Scale, and immutable. The coefficient is Small
// whenever it fits, which keeps everyday arithmetic off the heap, and otherwise
// Big. Scale is never negative. The zero Number is 0.
type Number struct {
	Small int64
	Big   *big.Int
	Scale int32
	Form  Form
}

var smallPow10 = func() (p [19]int64) {
	p[0] = 1
	for i := 1; i < len(p); i++ {
		p[i] = p[i-1] * 10
	}
	return p
}()

func pow10(n int) *big.Int {
	if n < len(smallPow10) {
		return big.NewInt(smallPow10[n])
	}
	return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil)
}

// FromInt returns n with scale 0.
func FromInt(n int64) Number { return Number{Small: n} }

// FromBig returns c / 10^scale and takes over c. The scale may be negative.
func FromBig(c *big.Int, scale int) Number {
	if scale < 0 {
		c = c.Mul(c, pow10(-scale))
		scale = 0
	}
	if c.IsInt64() {
		return Number{Small: c.Int64(), Scale: int32(scale)}
	}
	return Number{Big: c, Scale: int32(scale)}
}

func infinity(sign int) Number {
	if sign < 0 {
		return Number{Form: NegInf}
	}
	return Number{Form: PosInf}
}

func errOverflow() error {
	return pgerr.New(pgerr.NumericValueOutOfRange, "value overflows numeric format")
}

// checked refuses a number with too many digits before the point.
func (x Number) checked() (Number, error) {
	if x.Big != nil && x.Big.BitLen() > 3*MaxIntegerDigits && x.Exponent() > MaxIntegerDigits {
		return Number{}, errOverflow()
	}
	return x, nil
}

// coefficient returns the coefficient as a big.Int, which the caller must not modify.
func (x Number) coefficient() *big.Int {
	if x.Big != nil {
		return x.Big
	}
	return big.NewInt(x.Small)
}

// scaledTo returns a new coefficient for x at a scale that is no smaller than its own.
func (x Number) scaledTo(scale int) *big.Int {
	p := pow10(scale - int(x.Scale))
	return p.Mul(p, x.coefficient())
}

// IsInf reports whether x is either infinity.
func (x Number) IsInf() bool { return x.Form == PosInf || x.Form == NegInf }

// IsZero reports whether x is zero at any scale.
func (x Number) IsZero() bool { return x.Form == Finite && x.Big == nil && x.Small == 0 }

// Sign returns -1, 0 or 1. NaN counts as positive.
func (x Number) Sign() int {
	switch {
	case x.Form != Finite:
		return cmp.Compare(x.Form, Finite)
	case x.Big != nil:
		return x.Big.Sign()
	}
	return cmp.Compare(x.Small, 0)
}

// Neg returns -x.
func (x Number) Neg() Number {
	switch {
	case x.Form == NaN:
	case x.IsInf():
		x.Form = -x.Form
	case x.Big != nil || x.Small == math.MinInt64:
		return FromBig(new(big.Int).Neg(x.coefficient()), int(x.Scale))
	default:
		x.Small = -x.Small
	}
	return x
}

// Abs returns |x|.
func (x Number) Abs() Number {
	if x.Sign() < 0 {
		return x.Neg()
	}
	return x
}

// Cmp orders numbers, with NaN equal to itself and above all others.
func (x Number) Cmp(y Number) int {
	if x.Form != Finite || y.Form != Finite {
		return cmp.Compare(x.Form, y.Form)
	}
	if a, b, ok := alignSmall(x, y); ok {
		return cmp.Compare(a, b)
	}
	scale := int(max(x.Scale, y.Scale))
	return x.scaledTo(scale).Cmp(y.scaledTo(scale))
}

// Exponent returns the e for which 10^(e-1) <= |x| < 10^e, and 0 for zero.
func (x Number) Exponent() int {
	if x.IsZero() {
		return 0
	}
	var buf [24]byte
	return len(x.AppendDigits(buf[:0])) - int(x.Scale)
}

// Round rounds half away from zero to a scale, which may be negative.
func (x Number) Round(scale int) Number { return x.rescale(scale, roundHalfAway) }

// Trunc rounds toward zero to a scale, which may be negative.
func (x Number) Trunc(scale int) Number { return x.rescale(scale, roundTowardZero) }

// RoundChecked is Round for a scale that a client chose.
func (x Number) RoundChecked(scale int) (Number, error) { return x.Round(scale).checked() }

// rounding says what becomes of the digits that a result has no room for.
type rounding int

const (
	roundTowardZero rounding = iota
	roundHalfAway
)

func (x Number) rescale(scale int, mode rounding) Number {
	scale = min(max(scale, -MaxIntegerDigits-1), MaxScale)
	drop := int(x.Scale) - scale
	if x.Form != Finite || drop == 0 {
		return x
	}
	if drop < 0 {
		if n, ok := shiftSmall(x.Small, -drop); ok && x.Big == nil {
			return Number{Small: n, Scale: int32(scale)}
		}
		return FromBig(x.scaledTo(scale), scale)
	}
	if x.Big == nil && scale >= 0 && drop < len(smallPow10) {
		p := smallPow10[drop]
		q := x.Small / p
		if mode == roundHalfAway {
			q += x.Small % p * 2 / p
		}
		return Number{Small: q, Scale: int32(scale)}
	}
	return FromBig(quotient(x.coefficient(), pow10(drop), mode), scale)
}

func quotient(a, b *big.Int, mode rounding) *big.Int {
	q, r := new(big.Int).QuoRem(a, b, new(big.Int))
	if mode == roundHalfAway && r.Lsh(r, 1).CmpAbs(b) >= 0 {
		q.Add(q, big.NewInt(int64(a.Sign()*b.Sign())))
	}
	return q
}

// Floor returns the greatest integer not above x.
func (x Number) Floor() Number {
	t := x.Trunc(0)
	if t.Cmp(x) > 0 {
		return t.AddFinite(FromInt(-1))
	}
	return t
}

// Ceil returns the least integer not below x.
func (x Number) Ceil() Number { return x.Neg().Floor().Neg() }

// TrimScale drops trailing zeros after the point.
func (x Number) TrimScale() Number {
	if x.IsZero() {
		return Number{}
	}
	digits := x.AppendDigits(nil)
	scale := int(x.Scale)
	for i := len(digits) - 1; scale > 0 && digits[i] == '0'; i-- {
		scale--
	}
	return x.Trunc(scale)
}

// IsInteger reports whether x has no fraction. Infinities have none.
func (x Number) IsInteger() bool { return x.Trunc(0).Cmp(x) == 0 }

// Int64 rounds x to an integer, if one of 64 bits holds it.
func (x Number) Int64() (int64, bool) {
	x = x.Round(0)
	return x.Small, x.Form == Finite && x.Big == nil
}

// Constrain fits x to numeric(precision, scale).
func (x Number) Constrain(precision, scale int) (Number, error) {
	overflow := func() *pgerr.Error { return pgerr.New(pgerr.NumericValueOutOfRange, "numeric field overflow") }
	if x.IsInf() {
		return x, overflow().WithDetail("A field with precision %d, scale %d cannot hold an infinite value.", precision, scale)
	}
	x = x.Round(scale)
	if digits := precision - scale; x.Form == Finite && !x.IsZero() && x.Exponent() > digits {
		const detail = "A field with precision %d, scale %d must round to an absolute value less than "
		if digits == 0 {
			return x, overflow().WithDetail(detail+"1.", precision, scale)
		}
		return x, overflow().WithDetail(detail+"10^%d.", precision, scale, digits)
	}
	return x, nil
}
