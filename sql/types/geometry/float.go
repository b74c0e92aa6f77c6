// Package geometry has the values of PostgreSQL's geometric types: their text and binary forms, and what is computed from them.
//
// Its functions fail by pgerr.Raise, as any step of their arithmetic may overflow. The order of those steps decides how a
// result is rounded, and so whether it agrees with PostgreSQL's to the last digit.
package geometry

import (
	"math"

	"github.com/txdb/txdb/sql/pgerr"
)

// Tolerance is how far apart two numbers may be and still compare as equal.
const Tolerance = 1e-6

// Equal compares within the Tolerance. Like the five functions after it, it is false of NaN.
func Equal(a, b float64) bool { return a == b || math.Abs(a-b) <= Tolerance }

// Unequal reports whether two numbers differ by more than the Tolerance.
func Unequal(a, b float64) bool { return math.Abs(a-b) > Tolerance }

// Less reports whether a is below b by more than the Tolerance.
func Less(a, b float64) bool { return a+Tolerance < b }

// Greater reports whether a is above b by more than the Tolerance.
func Greater(a, b float64) bool { return Less(b, a) }

// AtMost reports whether a is below b, or within the Tolerance of it.
func AtMost(a, b float64) bool { return a <= b+Tolerance }

// AtLeast reports whether a is above b, or within the Tolerance of it.
func AtLeast(a, b float64) bool { return AtMost(b, a) }

func isZero(a float64) bool { return math.Abs(a) <= Tolerance }

func isInf(a float64) bool { return math.IsInf(a, 0) }

// before and identical are the exact order of float8, in which NaN is equal to itself and above every number.
func before(a, b float64) bool    { return a < b || math.IsNaN(b) && !math.IsNaN(a) }
func identical(a, b float64) bool { return a == b || math.IsNaN(a) && math.IsNaN(b) }

func least(a, b float64) float64 {
	if before(a, b) {
		return a
	}
	return b
}

func greatest(a, b float64) float64 {
	if before(b, a) {
		return a
	}
	return b
}

func withoutNegativeZero(a float64) float64 {
	if a == 0 {
		return 0
	}
	return a
}

// checked refuses a result that is infinite or zero although its operands do not make it so.
func checked(result float64, mayBeInf, mayBeZero bool) float64 {
	if isInf(result) && !mayBeInf {
		pgerr.Raise(pgerr.New(pgerr.NumericValueOutOfRange, "value out of range: overflow"))
	}
	if result == 0 && !mayBeZero {
		pgerr.Raise(pgerr.New(pgerr.NumericValueOutOfRange, "value out of range: underflow"))
	}
	return result
}

func add(a, b float64) float64 { return checked(a+b, isInf(a) || isInf(b), true) }
func sub(a, b float64) float64 { return checked(a-b, isInf(a) || isInf(b), true) }

// mul converts its product, which keeps the compiler from fusing it with a later addition.
func mul(a, b float64) float64 { return checked(float64(a*b), isInf(a) || isInf(b), a == 0 || b == 0) }

func div(a, b float64) float64 {
	if b == 0 && !math.IsNaN(a) {
		pgerr.Raise(pgerr.New(pgerr.DivisionByZero, "division by zero"))
	}
	return checked(a/b, isInf(a), a == 0 || isInf(b))
}

func hypot(a, b float64) float64 { return checked(math.Hypot(a, b), isInf(a) || isInf(b), true) }
