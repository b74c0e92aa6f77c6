package storage

import (
	"bytes"
	"encoding/binary"

	"github.com/cockroachdb/pebble/v2"

	"github.com/txdb/txdb/storage/keyspace"
)

// A Pebble key is one of
//
//	key 0x00                  bare: sorts before every version of key
//	key 0x00 ^stamp(8) 0x09   a version; the newest sorts first
//
// The last byte is the length of the suffix, which is what follows the 0x00. Package
// keyspace says what key itself starts with.
const suffixLen = 9

// VersionSuffixLen is by how much AppendVersioned lengthens a key.
const VersionSuffixLen = 1 + suffixLen

// AppendBare appends the Pebble key that precedes all versions of key.
func AppendBare(dst, key []byte) []byte { return append(append(dst, key...), 0) }

// AppendVersioned appends the Pebble key of one version of key.
func AppendVersioned(dst, key []byte, stamp uint64) []byte {
	dst = AppendBare(dst, key)
	dst = binary.BigEndian.AppendUint64(dst, ^stamp)
	return append(dst, suffixLen)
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

// keyLen returns the length of a Pebble key without its suffix.
func keyLen(k []byte) int {
	if len(k) == 0 {
		return 0
	}
	return len(k) - int(k[len(k)-1])
}

// comparer orders Pebble keys by key and then by suffix. Pebble stores its name, and
// refuses to open a store with another.
var comparer = &pebble.Comparer{
	Name:                 "txdb.versioned.1",
	Split:                keyLen,
	Equal:                bytes.Equal,
	ComparePointSuffixes: bytes.Compare,
	CompareRangeSuffixes: bytes.Compare,
	Compare: func(a, b []byte) int {
		if len(a) == len(b) && keyLen(a) == keyLen(b) {
			return bytes.Compare(a, b)
		}
		i, j := keyLen(a), keyLen(b)
		if c := bytes.Compare(a[:i], b[:j]); c != 0 {
			return c
		}
		return bytes.Compare(a[i:], b[j:])
	},
	AbbreviatedKey: func(k []byte) uint64 { return pebble.DefaultComparer.AbbreviatedKey(k[:keyLen(k)]) },
	Separator:      func(dst, a, _ []byte) []byte { return append(dst, a...) },
	Successor: func(dst, a []byte) []byte {
		if len(a) == 0 {
			return append(dst, 0)
		}
		return append(dst, a...)
	},
	ImmediateSuccessor: AppendBare,
}

// The bounds of every Pebble key that a store can hold, and of the versions among them.
var (
	FirstKey     = []byte{keyspace.Records}
	FirstVersion = []byte{keyspace.Catalog, 0}
	EndKey       = []byte{0xff, 0}
)

// Compare orders Pebble keys.
func Compare(a, b []byte) int { return comparer.Compare(a, b) }

// NextBare returns the least Pebble key above every version of the given one's key.
func NextBare(encoded []byte) []byte { return AppendBare(nil, encoded[:keyLen(encoded)]) }
