package storage

import (
	"bytes"
	"encoding/binary"

	"github.com/cockroachdb/pebble/v2"
)

// A Pebble key is one of
//
//	key 0x00                  bare: sorts before every version of key
//	key 0x00 ^stamp(8) 0x09   a version; the newest sorts first
//
// The last byte is the length of the suffix.
const suffixLen = 9

// AppendBare appends the Pebble key that precedes all versions of key.
func AppendBare(dst, key []byte) []byte { return append(append(dst, key...), 0) }

// AppendVersioned appends the Pebble key of one version of key.
func AppendVersioned(dst, key []byte, stamp uint64) []byte {
	return append(binary.BigEndian.AppendUint64(AppendBare(dst, key), ^stamp), suffixLen)
}

// SplitVersioned is the inverse of AppendVersioned.
func SplitVersioned(encoded []byte) (key []byte, stamp uint64) {
	n := len(encoded) - suffixLen
	return encoded[: n-1 : n-1], ^binary.BigEndian.Uint64(encoded[n:])
}

// PrefixEnd returns the least key above all that start with prefix, which must
// hold a byte other than 0xff.
func PrefixEnd(prefix []byte) []byte {
	n := len(prefix)
	for prefix[n-1] == 0xff {
		n--
	}
	end := bytes.Clone(prefix[:n])
	end[n-1]++
	return end
}

func split(k []byte) int {
	if len(k) == 0 {
		return 0
	}
	return len(k) - int(k[len(k)-1])
}

var comparer = &pebble.Comparer{
	Name:                 "txdb.versioned.1",
	Split:                split,
	Equal:                bytes.Equal,
	ComparePointSuffixes: bytes.Compare,
	CompareRangeSuffixes: bytes.Compare,
	Compare: func(a, b []byte) int {
		if len(a) == len(b) && split(a) == split(b) {
			return bytes.Compare(a, b)
		}
		i, j := split(a), split(b)
		if c := bytes.Compare(a[:i], b[:j]); c != 0 {
			return c
		}
		return bytes.Compare(a[i:], b[j:])
	},
	AbbreviatedKey: func(k []byte) uint64 { return pebble.DefaultComparer.AbbreviatedKey(k[:split(k)]) },
	Separator:      func(dst, a, _ []byte) []byte { return append(dst, a...) },
	Successor: func(dst, a []byte) []byte {
		if len(a) == 0 {
			return append(dst, 0)
		}
		return append(dst, a...)
	},
	ImmediateSuccessor: AppendBare,
}
