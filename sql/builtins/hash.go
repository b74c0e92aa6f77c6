package builtins

import (
	"crypto/md5"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/hex"
	"hash"
	"hash/crc32"

	"github.com/txdb/txdb/sql/function"
)

func registerHashes(r *function.Registry) {
	r.Scalar(each("md5($) text", "text", "bytea"), pure1(md5Hex))
	r.Scalar("sha224(bytea) bytea", digest(sha256.New224))
	r.Scalar("sha256(bytea) bytea", digest(sha256.New))
	r.Scalar("sha384(bytea) bytea", digest(sha512.New384))
	r.Scalar("sha512(bytea) bytea", digest(sha512.New))
	r.Scalar("crc32(bytea) int8", pure1(crc32IEEE))
	r.Scalar("crc32c(bytea) int8", pure1(crc32Castagnoli))
}

func md5Hex(s string) string {
	sum := md5.Sum([]byte(s))
	return hex.EncodeToString(sum[:])
}

func digest(newHash func() hash.Hash) evalFunc {
	return pure1(func(s string) string {
		h := newHash()
		h.Write([]byte(s))
		return string(h.Sum(nil))
	})
}

func crc32IEEE(s string) int64 {
	return int64(crc32.ChecksumIEEE([]byte(s)))
}

func crc32Castagnoli(s string) int64 {
	return int64(crc32.Checksum([]byte(s), crc32.MakeTable(crc32.Castagnoli)))
}
