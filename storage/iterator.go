package storage

import (
	"iter"

	"github.com/cockroachdb/pebble/v2"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/txdb/txdb/storage/keyspace"
)

// Iterator is the part of pebble.Iterator that txdb uses, with the same meaning.
// It shows a store as it was when the iterator was made.
type Iterator interface {
	First() bool
	Last() bool
	SeekGE(key []byte) bool
	SeekLT(key []byte) bool
	SeekPrefixGE(key []byte) bool
	Next() bool
	NextPrefix() bool
	Prev() bool
	Valid() bool
	Key() []byte
	Value() []byte
	ValueAndErr() ([]byte, error)
	Error() error
	Stats() pebble.IteratorStats
	Close() error
}

// Source is something that can be read by Pebble keys.
type Source interface {
	// Iterate covers [lower, upper). Without bounds it is meant for SeekPrefixGE.
	Iterate(lower, upper []byte) (Iterator, error)
}

// View is a Source that does not change.
type View interface {
	Source
	Close() error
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
func NextBare(encoded []byte) []byte { return AppendBare(nil, encoded[:split(encoded)]) }

// pebbleView reads a Pebble store, or a snapshot of one.
type pebbleView struct{ pebble.Reader }

var pointOptions = pebble.IterOptions{UseL6Filters: true}

func (v pebbleView) Iterate(lower, upper []byte) (Iterator, error) {
	opts := &pointOptions
	if upper != nil {
		opts = &pebble.IterOptions{LowerBound: lower, UpperBound: upper}
	}
	it, err := v.NewIter(opts)
	if err != nil {
		return nil, err
	}
	return it, nil
}

// Pairs is Pebble keys and their values, packed to be sent.
type Pairs []byte

// Append adds a pair.
func (p Pairs) Append(key, value []byte) Pairs {
	return protowire.AppendBytes(protowire.AppendBytes(p, key), value)
}

// All yields the pairs in the order they were added.
func (p Pairs) All() iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		for len(p) > 0 {
			key, n := protowire.ConsumeBytes(p)
			value, m := protowire.ConsumeBytes(p[max(n, 0):])
			if n < 0 || m < 0 || !yield(key, value) {
				return
			}
			p = p[n+m:]
		}
	}
}
