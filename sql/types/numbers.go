package types

import (
	"errors"
	"math"
	"strconv"
	"strings"

	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types/numeric"
)

const spaces = " \t\n\r\v\f"

func isSpace(c byte) bool { return c == ' ' || c >= '\t' && c <= '\r' }

func errShortBinary() error {
	return pgerr.New(pgerr.ProtocolViolation, "insufficient data left in message")
}

func errBinary() error {
	return pgerr.New(pgerr.InvalidBinaryRepresentation, "incorrect binary data format")
}

func checkBinarySize(t *Type, data []byte) error {
	if len(data) < int(t.Len) {
		return errShortBinary()
	}
	if len(data) > int(t.Len) {
		return errBinary()
	}
	return nil
}

// signed reads a big-endian two's complement integer of any width.
func signed(data []byte) int64 {
	n := int64(int8(data[0]))
	for _, b := range data[1:] {
		n = n<<8 | int64(b)
	}
	return n
}

func receiveInt(t *Type, _ *Style, data []byte) (Value, error) {
	if err := checkBinarySize(t, data); err != nil {
		return Null, err
	}
	return NewInt(signed(data)), nil
}

func receiveUnsigned(t *Type, s *Style, data []byte) (Value, error) {
	v, err := receiveInt(t, s, data)
	v.n &= 1<<(8*t.Len) - 1
	return v, err
}

func sendInt(t *Type, _ *Style, buf []byte, v Value) []byte {
	for i := t.Len - 1; i >= 0; i-- {
		buf = append(buf, byte(v.n>>(8*i)))
	}
	return buf
}

func printInt(_ *Type, _ *Style, buf []byte, v Value) []byte { return strconv.AppendInt(buf, v.n, 10) }

// ParseBool reads any spelling of a boolean.
func ParseBool(text string) (value, ok bool) {
	s := strings.ToLower(strings.Trim(text, spaces))
	switch {
	case s == "":
		return false, false
	case strings.HasPrefix("true", s) || strings.HasPrefix("yes", s) || s == "on" || s == "1":
		return true, true
	}
	return false, strings.HasPrefix("false", s) || strings.HasPrefix("no", s) || s == "off" || s == "of" || s == "0"
}

var boolCodec = codec{
	parse: func(t *Type, _ *Style, text string) (Value, error) {
		b, ok := ParseBool(text)
		if !ok {
			return Null, t.errSyntax(text)
		}
		return NewBool(b), nil
	},
	print: func(_ *Type, _ *Style, buf []byte, v Value) []byte { return append(buf, "ft"[v.n]) },
	receive: func(t *Type, s *Style, data []byte) (Value, error) {
		v, err := receiveInt(t, s, data)
		return NewBool(v.Bool()), err
	},
	send: sendInt,
}

var intCodec = codec{parseInt, printInt, receiveInt, sendInt}

func (t *Type) errRange(text string) error {
	return pgerr.New(pgerr.NumericValueOutOfRange, `value "%s" is out of range for type %s`, text, t)
}

func parseInt(t *Type, _ *Style, text string) (Value, error) {
	if n, err := strconv.Atoi(text); err == nil && n>>(8*t.Len-1) == n>>63 {
		return NewInt(int64(n)), nil
	}
	unsigned, negative := numeric.CutSign(strings.Trim(text, spaces))
	digits, base, ok := numeric.SplitBase(unsigned)
	if !ok {
		return Null, t.errSyntax(text)
	}
	if negative {
		digits = "-" + digits
	}
	n, err := strconv.ParseInt(digits, base, 8*int(t.Len))
	if err != nil {
		return Null, t.errRange(text)
	}
	return NewInt(n), nil
}

var oidCodec = codec{parseOID, printInt, receiveUnsigned, sendInt}

func parseOID(t *Type, _ *Style, text string) (Value, error) {
	n, err := strconv.ParseInt(strings.Trim(text, spaces), 0, 64)
	if errors.Is(err, strconv.ErrSyntax) || strings.Contains(text, "_") {
		return Null, t.errSyntax(text)
	}
	if n < math.MinInt32 || n > math.MaxUint32 {
		return Null, t.errRange(text)
	}
	return NewInt(int64(uint32(n))), nil
}

var regCodec = codec{parseReg, printReg, receiveUnsigned, sendInt}

func parseReg(t *Type, s *Style, text string) (Value, error) {
	if text == "-" {
		return NewInt(0), nil
	}
	if s.Names == nil || text != "" && strings.Trim(text, "0123456789") == "" {
		return parseOID(t, s, text)
	}
	oid, err := s.Names.ObjectOID(t, text)
	return NewInt(int64(oid)), err
}

func printReg(t *Type, s *Style, buf []byte, v Value) []byte {
	if v.n == 0 {
		return append(buf, '-')
	}
	if s.Names != nil {
		if name, ok := s.Names.ObjectName(t, uint32(v.n)); ok {
			return append(buf, name...)
		}
	}
	return printInt(t, s, buf, v)
}

var floatCodec = codec{
	parse: parseFloat,
	print: printFloat,
	receive: func(t *Type, s *Style, data []byte) (Value, error) {
		v, err := receiveInt(t, s, data)
		if t.Len == 4 {
			return NewFloat(float64(math.Float32frombits(uint32(v.n)))), err
		}
		return NewFloat(v.Float()), err
	},
	send: func(t *Type, s *Style, buf []byte, v Value) []byte {
		if t.Len == 4 {
			v = NewInt(int64(math.Float32bits(float32(v.Float()))))
		}
		return sendInt(t, s, buf, v)
	},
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
	f, size, digits := v.Float(), 8*int(t.Len), 15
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

var numericCodec = codec{
	parse: func(_ *Type, _ *Style, text string) (Value, error) {
		x, err := numeric.Parse(text)
		return NewNumeric(x), err
	},
	print: func(_ *Type, _ *Style, buf []byte, v Value) []byte { return v.Numeric().Append(buf) },
	receive: func(_ *Type, _ *Style, data []byte) (Value, error) {
		x, err := numeric.ParseBinary(data)
		return NewNumeric(x), err
	},
	send: func(_ *Type, _ *Style, buf []byte, v Value) []byte { return v.Numeric().AppendBinary(buf) },
}
