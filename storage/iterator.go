package storage

import "github.com/cockroachdb/pebble/v2"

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

// pebbleView reads a Pebble store, or a snapshot of one.
type pebbleView struct{ pebble.Reader }

// pointOptions lets a lookup of one key use the Bloom filters of the last level too.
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
