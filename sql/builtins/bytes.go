package builtins

import (
	"hash/crc32"
	"math/bits"
	"slices"

	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
)

func checkIndex(i int64, size int) error {
	if i < 0 || i >= int64(size) {
		return pgerr.New(pgerr.ArraySubscriptError, "index %d out of valid range, 0..%d", i, size-1)
	}
	return nil
}

// addBits declares the functions that get and set a run of bits, counted from the right of each byte.
func addBits(r *function.Registry, unit, indexType string, width int64) {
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
			return "", errParameter("new bit must be 0 or 1")
		}
		b, at, shift := []byte(s), i*width/8, i*width%8
		b[at] = b[at]&^byte(mask<<shift) | byte(to<<shift)
		return string(b), nil
	}))
}

func trimBytes(left, right bool) evalFunc {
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

func registerBytes(r *function.Registry) {
	addBits(r, "byte", "int4", 8)
	addBits(r, "bit", "int8", 1)
	r.Scalar("btrim(bytea, bytea) bytea", trimBytes(true, true))
	r.Scalar("ltrim(bytea, bytea) bytea", trimBytes(true, false))
	r.Scalar("rtrim(bytea, bytea) bytea", trimBytes(false, true))
	r.Scalar("reverse(bytea) bytea", pure1(func(s string) string {
		b := []byte(s)
		slices.Reverse(b)
		return string(b)
	}))
	r.Scalar("bit_count(bytea) int8", pure1(func(s string) (n int64) {
		for _, b := range []byte(s) {
			n += int64(bits.OnesCount8(b))
		}
		return n
	}))
	r.Scalar("crc32(bytea) int8", pure1(func(s string) int64 { return int64(crc32.ChecksumIEEE([]byte(s))) }))
	r.Scalar("crc32c(bytea) int8", pure1(func(s string) int64 {
		return int64(crc32.Checksum([]byte(s), crc32.MakeTable(crc32.Castagnoli)))
	}))
}
