package builtins

import (
	"bytes"
	"math"

	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/sql/types/bitstring"
)

func registerBits(r *function.Registry) {
	r.Cast("bit varbit", "bit varbit", function.Implicit, function.Immutable, nil)
	r.Cast("int4 int8", "bit", function.Explicit, function.Immutable, pure1(func(n int64) value { return intToBits(n, 1) }))
	r.Cast("bit", "int4 int8", function.Explicit, function.Immutable, with1(bitsToInt))
	// The binder calls these for a cast to bit(n).
	r.Scalar(each("bit($, int4) bit", "int4", "int8"), with2(func(c *function.Call, number, length int64) (value, error) {
		if length > bitstring.MaxLen {
			length = 1
		}
		if err := c.Reserve(length / 8); err != nil {
			return null, err
		}
		return intToBits(number, length), nil
	}))
	declareComparisons(r, compareByType, "bit")
	declareComparisons(r, compareByType, "varbit")
	r.Scalar("bitcmp(bit, bit) int4; varbitcmp(varbit, varbit) int4", threeWayCompare)

	for _, op := range []struct {
		operator, aggregate, verb string
		combine                   func(x, y byte) byte
	}{{"&", "bit_and", "AND", andBytes}, {"|", "bit_or", "OR", orBytes}, {"#", "bit_xor", "XOR", xorBytes}} {
		r.Scalar(op.operator+"(bit, bit) bit", combineBits(op.verb, op.combine))
		r.Aggregate(op.aggregate+"(bit) bit", foldWith(combineBits(op.verb, op.combine)))
	}
	r.Scalar("~(bit) bit", pure1(func(v value) value { return types.NewBits(bitstring.Combine(v.Bits(), v.Bits(), notByte)) }))
	r.Scalar("<<(bit, int4) bit", pure2(shiftBitsLeft))
	r.Scalar(">>(bit, int4) bit", pure2(func(v value, n int64) value { return shiftBitsLeft(v, -n) }))
	r.Scalar("||(varbit, varbit) varbit", try2(concatBits))
	r.Scalar("length|bit_length(bit) int4", pure1(func(v value) int64 { return int64(v.Bits().Len()) }))
	r.Scalar("octet_length(bit) int4", pure1(func(v value) int64 { return int64(len(v.Bits().Bytes())) }))
	r.Scalar("bit_count(bit) int8", pure1(func(v value) int64 { return int64(v.Bits().Ones()) }))
	r.Scalar("substring(bit, int4, int4) bit", try3(bitSubstring))
	r.Scalar("substring(bit, int4) bit", try2(bitsFrom))
	r.Scalar("overlay(bit, bit, int4) bit; overlay(bit, bit, int4, int4) bit", overlayBits)
	r.Scalar("position(bit, bit) int4", with2(bitPosition))
	r.Scalar("get_bit(bit, int4) int4", try2(getBitOfBits))
	r.Scalar("set_bit(bit, int4, int4) bit", try3(setBitOfBits))
}

func andBytes(x, y byte) byte { return x & y }
func orBytes(x, y byte) byte  { return x | y }
func xorBytes(x, y byte) byte { return x ^ y }
func notByte(x, _ byte) byte  { return ^x }

func threeWayCompare(c *function.Call, args []value) (value, error) {
	return types.NewInt(int64(c.ArgTypes[0].Compare(args[0], args[1]))), nil
}

func intToBits(number, length int64) value {
	return types.NewBits(bitstring.FromInt(number, int(max(length, 1))))
}

func bitsToInt(c *function.Call, v value) (int64, error) {
	width := 8 * int(c.Result.Len)
	if v.Bits().Len() > width {
		return 0, errRange(c.Result)
	}
	return int64(v.Bits().Uint()) << (64 - width) >> (64 - width), nil
}

func combineBits(verb string, combine func(x, y byte) byte) evalFunc {
	return try2(func(a, b value) (value, error) {
		if a.Bits().Len() != b.Bits().Len() {
			return null, pgerr.New(pgerr.StringDataLengthMismatch, "cannot %s bit strings of different sizes", verb)
		}
		return types.NewBits(bitstring.Combine(a.Bits(), b.Bits(), combine)), nil
	})
}

func shiftBitsLeft(v value, n int64) value {
	return types.NewBits(v.Bits().Window(int(n), v.Bits().Len()))
}

func concatBits(a, b value) (value, error) {
	joined, err := bitstring.Concat(a.Bits(), b.Bits())
	return types.NewBits(joined), err
}

func errNegativeSubstring() error {
	return pgerr.New(pgerr.SubstringError, "negative substring length not allowed")
}

// bitSubstring counts from 1, and leaves out what lies outside the string.
func bitSubstring(v value, start, count int64) (value, error) {
	if count < 0 {
		return null, errNegativeSubstring()
	}
	from := max(start-1, 0)
	to := min(start-1+count, int64(v.Bits().Len()))
	return types.NewBits(v.Bits().Window(int(from), int(max(to-from, 0)))), nil
}

func bitsFrom(v value, start int64) (value, error) { return bitSubstring(v, start, 2*math.MaxUint32) }

func overlayBits(_ *function.Call, args []value) (_ value, err error) {
	defer pgerr.Catch(&err)
	start := args[2].Int()
	count := int64(args[1].Bits().Len())
	if len(args) > 3 {
		count = args[3].Int()
	}
	head := pgerr.Must(bitSubstring(args[0], 1, start-1))
	if start+count > math.MaxInt32 {
		return null, errRange(types.Int4)
	}
	tail := pgerr.Must(bitsFrom(args[0], start+count))
	return concatBits(pgerr.Must(concatBits(head, args[1])), tail)
}

func bitPosition(c *function.Call, v, sought value) (int64, error) {
	if err := c.Reserve(int64(v.Bits().Len() + sought.Bits().Len())); err != nil || v.Bits().Len() == 0 {
		return 0, err
	}
	return int64(bytes.Index(v.Bits().AppendDigits(nil), sought.Bits().AppendDigits(nil)) + 1), nil
}

func getBitOfBits(v value, i int64) (int64, error) {
	if length := int64(v.Bits().Len()); i < 0 || i >= length {
		return 0, pgerr.New(pgerr.ArraySubscriptError, "bit index %d out of valid range (0..%d)", i, length-1)
	}
	return int64(v.Bits().At(int(i))), nil
}

func setBitOfBits(v value, i, bit int64) (value, error) {
	if _, err := getBitOfBits(v, i); err != nil {
		return null, err
	}
	if bit != 0 && bit != 1 {
		return null, errInvalidParameter("new bit must be 0 or 1")
	}
	return types.NewBits(v.Bits().With(int(i), byte(bit))), nil
}
