package types

import (
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types/bitstring"
)

// NewBits returns a bit or a varbit.
func NewBits(s bitstring.Bits) Value { return NewString(string(s)) }

// Bits returns the bit string that v holds.
func (v Value) Bits() bitstring.Bits { return bitstring.Bits(v.Str()) }

var bitCodec = codec{parse: parseBits, print: printBits, receive: receiveBits, send: sendBits}

func parseBits(_ *Type, _ *Style, text string) (Value, error) {
	s, err := bitstring.Parse(text)
	return NewBits(s), err
}

func printBits(_ *Type, _ *Style, buf []byte, v Value) []byte { return v.Bits().AppendDigits(buf) }

// receiveBits reads the number of bits, and then their bytes.
func receiveBits(_ *Type, _ *Style, data []byte) (Value, error) {
	if len(data) < 4 {
		return Null, errShortBinary()
	}
	n := int(readSigned(data[:4]))
	data = data[4:]
	switch {
	case n < 0 || n > bitstring.MaxLen || len(data) > (n+7)/8:
		return Null, errBinary()
	case len(data) < (n+7)/8:
		return Null, errShortBinary()
	}
	return NewBits(bitstring.FromBytes(append([]byte(nil), data...), n)), nil
}

func sendBits(_ *Type, _ *Style, buf []byte, v Value) []byte {
	return append(appendUint32s(buf, uint32(v.Bits().Len())), v.Bits().Bytes()...)
}

// appendBitsKey writes the bytes, and then how many bits of the last one count.
func appendBitsKey(buf []byte, s bitstring.Bits) []byte {
	return append(appendBytesKey(buf, s.Bytes()), byte((s.Len()+7)%8))
}

// bitsTypmod is Typmod for bit and varbit. The modifier is the length itself.
func (t *Type) bitsTypmod(args []int32) (int32, error) {
	const most = 8 * maxStringLength
	switch {
	case len(args) > 1:
		return -1, pgerr.New(pgerr.InvalidParameterValue, "invalid type modifier")
	case args[0] < 1:
		return -1, pgerr.New(pgerr.InvalidParameterValue, "length for type %s must be at least 1", t.Name)
	case args[0] > most:
		return -1, pgerr.New(pgerr.InvalidParameterValue, "length for type %s cannot exceed %d", t.Name, most)
	}
	return args[0], nil
}

// fitBits checks the length of a bit(n) or a varbit(n). An explicit cast cuts or pads instead.
func (t *Type) fitBits(v Value, n int, explicit bool) (Value, error) {
	switch length := v.Bits().Len(); {
	case length == n || t == Varbit && length < n:
		return v, nil
	case explicit:
		return NewBits(v.Bits().Window(0, n)), nil
	case t == Varbit:
		return Null, pgerr.New(pgerr.StringDataRightTruncation, "bit string too long for type bit varying(%d)", n)
	default:
		return Null, pgerr.New(pgerr.StringDataLengthMismatch, "bit string length %d does not match type bit(%d)", length, n)
	}
}
