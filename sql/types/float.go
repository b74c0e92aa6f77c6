package types

import (
	"errors"
	"math"
	"strconv"
	"strings"

	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types/numeric"
)

var floatCodec = codec{parse: parseFloat, print: printFloat, receive: receiveFloat, send: sendFloat}

func receiveFloat(t *Type, s *Style, data []byte) (Value, error) {
	v, err := receiveInt(t, s, data)
	if t.Len == 4 {
		return NewFloat(float64(math.Float32frombits(uint32(v.n)))), err
	}
	return NewFloat(v.Float()), err
}

func sendFloat(t *Type, s *Style, buf []byte, v Value) []byte {
	if t.Len == 4 {
		v = NewInt(int64(math.Float32bits(float32(v.Float()))))
	}
	return sendInt(t, s, buf, v)
}

func parseFloat(t *Type, _ *Style, text string) (Value, error) {
	s := strings.Trim(text, spaces)
	if strings.ContainsAny(s, "xX") && !strings.ContainsAny(s, "pP") {
		s += "p0" // Go requires the exponent of a hexadecimal float
	}
	f, err := strconv.ParseFloat(s, 8*int(t.Len))
	if errors.Is(err, strconv.ErrSyntax) || strings.Contains(s, "_") {
		if unsigned, _ := numeric.CutSign(s); strings.EqualFold(unsigned, "nan") {
			return NewFloat(math.NaN()), nil
		}
		return Null, t.errSyntax(text)
	}
	if f == 0 || err != nil {
		if mantissa, _, _ := strings.Cut(strings.ToLower(s), "e"); strings.ContainsAny(mantissa, "123456789") {
			return Null, pgerr.New(pgerr.NumericValueOutOfRange, `"%s" is out of range for type %s`, s, t)
		}
	}
	return NewFloat(f), nil
}

func printFloat(t *Type, s *Style, buf []byte, v Value) []byte {
	f := v.Float()
	size := 8 * int(t.Len)
	digits := 15
	if size == 32 {
		digits = 6
	}
	switch {
	case math.IsInf(f, 1):
		return append(buf, "Infinity"...)
	case math.IsInf(f, -1):
		return append(buf, "-Infinity"...)
	case s.ExtraFloatDigits <= 0:
		return strconv.AppendFloat(buf, f, 'g', max(digits+s.ExtraFloatDigits, 1), 64)
	}
	smallest := 1e-4
	if size == 32 {
		smallest = float64(float32(smallest))
	}
	if abs := math.Abs(f); abs >= math.Pow10(digits) {
		return appendLargeFloat(buf, f, size)
	} else if abs != 0 && abs < smallest {
		return strconv.AppendFloat(buf, f, 'e', -1, size)
	}
	return strconv.AppendFloat(buf, f, 'f', -1, size)
}

// appendLargeFloat prints the shortest digits that lie strictly nearer to f than
// to its neighbours. Go also takes a tie, as in 1e23; PostgreSQL does not.
func appendLargeFloat(buf []byte, f float64, size int) []byte {
	text := strconv.FormatFloat(f, 'e', -1, size)
	for {
		mantissa, exponent, _ := strings.Cut(text, "e")
		_, fraction, _ := strings.Cut(mantissa, ".")
		exact, _ := numeric.Parse(text)
		above, _ := exact.Add(numeric.Number{Small: 1, Scale: 30})
		below, _ := exact.Sub(numeric.Number{Small: 1, Scale: 30})
		high, _ := strconv.ParseFloat(above.String(), size)
		low, _ := strconv.ParseFloat(below.String(), size)
		if high == low {
			return append(buf, mantissa+"e"+exponent...)
		}
		text = strconv.FormatFloat(f, 'e', len(fraction)+1, size)
	}
}
