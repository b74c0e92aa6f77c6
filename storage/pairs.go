package storage

import (
	"iter"

	"google.golang.org/protobuf/encoding/protowire"
)

// Pairs is Pebble keys and their values, packed to be sent.
type Pairs []byte

// Append adds a pair.
func (p Pairs) Append(key, value []byte) Pairs {
	p = protowire.AppendBytes(p, key)
	return protowire.AppendBytes(p, value)
}

// All yields the pairs in the order they were added. It stops at one that is malformed.
func (p Pairs) All() iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		for len(p) > 0 {
			key, keySize := protowire.ConsumeBytes(p)
			if keySize < 0 {
				return
			}
			value, valueSize := protowire.ConsumeBytes(p[keySize:])
			if valueSize < 0 || !yield(key, value) {
				return
			}
			p = p[keySize+valueSize:]
		}
	}
}
