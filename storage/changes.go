package storage

import (
	"iter"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/batchrepr"
)

// Changes yields the Pebble keys that an encoded batch sets, each with its value, and those
// that it deletes, with nil. It leaves out the deletions of whole ranges.
func Changes(encoded []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		for reader := batchrepr.Read(encoded); ; {
			kind, key, value, ok, _ := reader.Next() // a replica stops at a malformed batch, when it applies it
			if !ok {
				return
			}
			if kind == pebble.InternalKeyKindRangeDelete || kind == pebble.InternalKeyKindLogData {
				continue
			}
			if !yield(key, value) {
				return
			}
		}
	}
}

// Lookup asks for the newest version of each key in [Lower, Upper), which are bare Pebble keys.
// Without Upper it is for the one key Lower.
type Lookup struct{ Lower, Upper []byte }

// RecordLookup returns the Lookup of one record.
func RecordLookup(kind Kind, name string) Lookup { return Lookup{Lower: recordKey(kind, name)} }

// Covers reports whether a Pebble key is one that the Lookup asks for, or another version of one.
func (l Lookup) Covers(key []byte) bool {
	bare := key[:keyLen(key)]
	if len(l.Upper) == 0 {
		return string(bare) == string(l.Lower)
	}
	return string(l.Lower) <= string(bare) && string(bare) < string(l.Upper)
}

// The most that the answer to a Lookup holds.
const (
	MaxLookupKeys  = 128
	maxLookupBytes = 64 << 10
)

// Look answers a Lookup. It reports false if the answer would be too large.
func (s *Store) Look(l Lookup) (found Pairs, complete bool, err error) {
	if len(l.Upper) == 0 {
		return s.lookAtKey(l.Lower)
	}
	it, err := s.Iterate(l.Lower, l.Upper)
	if err != nil {
		return nil, false, err
	}
	count := 0
	for ok := it.First(); ok; ok = it.NextPrefix() {
		count++
		if count > MaxLookupKeys || len(found)+len(it.Value()) > maxLookupBytes {
			return nil, false, it.Close()
		}
		found = found.Append(it.Key(), it.Value())
	}
	return found, true, it.Close()
}

func (s *Store) lookAtKey(bare []byte) (found Pairs, complete bool, err error) {
	it, err := s.PointIterator()
	if err != nil {
		return nil, false, err
	}
	if it.SeekPrefixGE(bare) {
		if len(it.Value()) > maxLookupBytes {
			return nil, false, it.Close()
		}
		found = found.Append(it.Key(), it.Value())
	}
	return found, true, it.Close()
}
