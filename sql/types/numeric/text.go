package numeric

import (
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/txdb/txdb/sql/pgerr"
)

// AppendDigits appends the digits of the coefficient, without a sign.
func (x Number) AppendDigits(buf []byte) []byte {
	if x.Big != nil {
		return append(buf, strings.TrimPrefix(x.Big.String(), "-")...)
	}
	return strconv.AppendUint(buf, magnitude(x.Small), 10)
}

// Append appends x as PostgreSQL prints it.
func (x Number) Append(buf []byte) []byte {
	if x.Sign() < 0 {
		buf = append(buf, '-')
	}
	if x.Form == NaN {
		return append(buf, "NaN"...)
	}
	if x.IsInf() {
		return append(buf, "Infinity"...)
	}
	var scratch [24]byte
	digits := x.AppendDigits(scratch[:0])
	whole := len(digits) - int(x.Scale)
	if whole > 0 {
		buf = append(buf, digits[:whole]...)
	} else {
		buf = append(buf, '0')
	}
	if x.Scale > 0 {
		buf = append(buf, '.')
		for ; whole < 0; whole++ {
			buf = append(buf, '0')
		}
		buf = append(buf, digits[whole:]...)
	}
	return buf
}

func (x Number) String() string { return string(x.Append(nil)) }

// Float64 returns the nearest float, which may be an infinity or zero.
func (x Number) Float64() float64 {
	if x.Form == Finite && x.Big == nil && magnitude(x.Small) < 1<<53 && int(x.Scale) < len(smallPow10) {
		return float64(x.Small) / float64(smallPow10[x.Scale])
	}
	f, _ := strconv.ParseFloat(x.String(), 64)
	return f
}

// FromFloat converts f, keeping the given number of significant digits.
func FromFloat(f float64, digits int) Number {
	if math.IsNaN(f) {
		return nan
	}
	x, _ := Parse(strconv.FormatFloat(f, 'g', digits, 64)) // every float is in range
	return x
}

// SplitBase cuts a 0x, 0o or 0b prefix from an unsigned literal, and the
// underscores between its digits. It fails unless only digits remain.
func SplitBase(s string) (digits string, base int, ok bool) {
	base = 10
	if len(s) > 2 && s[0] == '0' {
		if i := strings.IndexByte("box", s[1]|0x20); i >= 0 {
			base = [...]int{2, 8, 16}[i]
			s = strings.TrimPrefix(s[2:], "_")
		}
	}
	digits, ok = cleanDigits(s, base)
	return digits, base, ok && digits != ""
}

// cleanDigits removes the underscores between digits. It reports false if s holds anything else that is no digit of
// the base.
func cleanDigits(s string, base int) (string, bool) {
	for i := range len(s) {
		switch c := s[i]; {
		case c >= '0' && c <= '9' && int(c-'0') < base:
		case base == 16 && c|0x20 >= 'a' && c|0x20 <= 'f':
		case c == '_' && i > 0 && i < len(s)-1 && s[i-1] != '_':
		default:
			return "", false
		}
	}
	return strings.ReplaceAll(s, "_", ""), true
}

// CutSign removes a leading sign.
func CutSign(s string) (rest string, negative bool) {
	if s != "" && (s[0] == '-' || s[0] == '+') {
		return s[1:], s[0] == '-'
	}
	return s, false
}

// Parse reads the text form.
func Parse(text string) (Number, error) {
	trimmed := strings.Trim(text, " \t\n\r\v\f")
	s, negative := CutSign(trimmed)
	x, ok, err := parseUnsigned(s)
	switch {
	case ok:
	case strings.EqualFold(trimmed, "nan"):
		x = nan
	case strings.EqualFold(s, "inf") || strings.EqualFold(s, "infinity"):
		x = infinity(1)
	default:
		return x, pgerr.New(pgerr.InvalidTextRepresentation, `invalid input syntax for type numeric: "%s"`, text)
	}
	if negative {
		x = x.Neg()
	}
	return x, err
}

// parseUnsigned reads a finite number without a sign. err is set only if the number is well formed but out of range.
func parseUnsigned(s string) (x Number, wellFormed bool, err error) {
	if digits, base, ok := SplitBase(s); ok && base != 10 {
		digits = "0" + strings.TrimLeft(digits, "0")
		if len(digits) > 4*MaxIntegerDigits {
			return x, true, errOverflow()
		}
		c, _ := new(big.Int).SetString(digits, base)
		x, err = FromBig(c, 0).checked()
		return x, true, err
	}
	exponent := 0
	if i := strings.IndexAny(s, "eE"); i >= 0 {
		unsigned, negative := CutSign(s[i+1:])
		digits, ok := cleanDigits(unsigned, 10)
		if !ok || digits == "" {
			return x, false, nil
		}
		exponent, err = strconv.Atoi(digits)
		if err != nil || exponent > math.MaxInt32/2 {
			return x, true, errOverflow()
		}
		s = s[:i]
		if negative {
			exponent = -exponent
		}
	}
	whole, fraction, _ := strings.Cut(s, ".")
	whole, wholeOK := cleanDigits(whole, 10)
	fraction, fractionOK := cleanDigits(fraction, 10)
	if !wholeOK || !fractionOK || whole == "" && fraction == "" {
		return x, false, nil
	}
	x, err = FromDigits(whole+fraction, len(fraction)-exponent)
	return x, true, err
}

// FromDigits returns digits / 10^scale.
func FromDigits(digits string, scale int) (Number, error) {
	digits = strings.TrimLeft(digits, "0")
	switch {
	case scale > MaxScale || digits != "" && len(digits)-scale > MaxIntegerDigits:
		return nan, errOverflow()
	case digits == "":
		return Number{Scale: int32(max(scale, 0))}, nil
	case len(digits) < len(smallPow10) && scale >= 0:
		n, err := strconv.ParseInt(digits, 10, 64)
		return Number{Small: n, Scale: int32(scale)}, err
	}
	c, _ := new(big.Int).SetString(digits, 10)
	return FromBig(c, scale), nil
}
