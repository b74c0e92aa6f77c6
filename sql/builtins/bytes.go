package builtins

import (
	"math/bits"
	"slices"

	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
)

func registerBytes(r *function.Registry) {
	declareBitAccess(r, "byte", "int4", 8)
	declareBitAccess(r, "bit", "int8", 1)
	r.Scalar("btrim(bytea, bytea) bytea", trimBytes(leftSide|rightSide))
	r.Scalar("ltrim(bytea, bytea) bytea", trimBytes(leftSide))
	r.Scalar("rtrim(bytea, bytea) bytea", trimBytes(rightSide))
	r.Scalar("reverse(bytea) bytea", pure1(reverseBytes))
	r.Scalar("bit_count(bytea) int8", pure1(countSetBits))
}

// declareBitAccess declares get_byte and set_byte, or get_bit and set_bit. width is the number of bits in the unit.
// Bits are numbered from the least significant one of each byte.
func declareBitAccess(r *function.Registry, unit, indexType string, width int64) {
	mask := int64(1)<<width - 1
	r.Scalar("get_"+unit+"(bytea, "+indexType+") int4", try2(func(s string, i int64) (int64, error) {
		if err := checkIndex(i, len(s)*int(8/width)); err != nil {
			return 0, err
		}
		return int64(s[i*width/8]) >> (i * width % 8) & mask, nil
	}))
	r.Scalar("set_"+unit+"(bytea, "+indexType+", int4) bytea", try3(func(s string, i, to int64) (string, error) {
		if err := checkIndex(i, len(s)*int(8/width)); err != nil {
			return "", err
		} else if width == 1 && to&^1 != 0 {
			return "", errInvalidParameter("new bit must be 0 or 1")
		}
		b := []byte(s)
		at := i * width / 8
		shift := i * width % 8
		b[at] = b[at]&^byte(mask<<shift) | byte(to<<shift)
		return string(b), nil
	}))
}

func checkIndex(i int64, size int) error {
	if i < 0 || i >= int64(size) {
		return pgerr.New(pgerr.ArraySubscriptError, "index %d out of valid range, 0..%d", i, size-1)
	}
	return nil
}

func trimBytes(sides side) evalFunc {
	left, right := sides&leftSide != 0, sides&rightSide != 0
	return pure2(func(s, set string) string {
		var listed [256]bool
		for _, b := range []byte(set) {
			listed[b] = true
		}
		for left && s != "" && listed[s[0]] {
			s = s[1:]
		}
		for right && s != "" && listed[s[len(s)-1]] {
			s = s[:len(s)-1]
		}
		return s
	})
}

func reverseBytes(s string) string {
	b := []byte(s)
	slices.Reverse(b)
	return string(b)
}

func countSetBits(s string) (n int64) {
	for _, b := range []byte(s) {
		n += int64(bits.OnesCount8(b))
	}
	return n
}
