package mvcc

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"iter"
	"slices"

	"github.com/txdb/txdb/storage/keyspace"
)

// sortEntry stands for a write of a Run. Sorting compares eight bytes of each key at a
// time, which are kept here so that a comparison does not wait for memory.
type sortEntry struct {
	digits        uint64
	chunk, offset uint32
}

const (
	digitsLen = 8
	// UnorderedWriteBytes is what a write in a Run that needs sorting costs beyond its key and change.
	UnorderedWriteBytes = packedHeaderLen + 16
	// Keys are compared whole if few of them have a long prefix in common, or if it is very long.
	minDigitSortLen, maxDigitSortDepth = 8, 64
)

// sorted returns an entry for each write, in the order of inKeyOrder.
func (r *Run) sorted() []sortEntry {
	order := make([]sortEntry, 0, r.appended)
	var w Write
	for i, chunk := range r.chunks {
		for rest := chunk; len(rest) > 0; rest = rest.next(&w) {
			order = append(order, sortEntry{chunk: uint32(i), offset: uint32(len(chunk) - len(rest))})
		}
	}
	r.sortFrom(order, keyspace.RelationPrefixLen)
	return order
}

// sortFrom sorts entries whose keys, if padded with zeros, agree in the first depth bytes.
func (r *Run) sortFrom(entries []sortEntry, depth int) {
	if len(entries) < minDigitSortLen || depth > maxDigitSortDepth {
		slices.SortFunc(entries, r.compare)
		return
	}
	for i := range entries {
		entries[i].digits = digitsAt(r.keyOf(entries[i]), depth)
	}
	slices.SortFunc(entries, func(a, b sortEntry) int { return cmp.Compare(a.digits, b.digits) })
	for len(entries) > 0 {
		tied := 1
		for tied < len(entries) && entries[tied].digits == entries[0].digits {
			tied++
		}
		if tied > 1 {
			r.sortFrom(entries[:tied], depth+digitsLen)
		}
		entries = entries[tied:]
	}
}

func digitsAt(key []byte, depth int) uint64 {
	if len(key) >= depth+digitsLen {
		return binary.BigEndian.Uint64(key[depth:])
	}
	var padded [digitsLen]byte
	copy(padded[:], key[min(depth, len(key)):])
	return binary.BigEndian.Uint64(padded[:])
}

// compare orders by key, and puts the later write of a key first.
func (r *Run) compare(a, b sortEntry) int {
	return cmp.Or(bytes.Compare(r.keyOf(a), r.keyOf(b)), cmp.Compare(b.chunk, a.chunk), cmp.Compare(b.offset, a.offset))
}

func (r *Run) keyOf(e sortEntry) []byte {
	p := r.chunks[e.chunk][e.offset:]
	return p[packedHeaderLen : packedHeaderLen+int(binary.LittleEndian.Uint16(p[packedKeyLenAt:]))]
}

// inKeyOrder yields the writes sorted by key, the later write of a key first. Each is valid until the next.
func (r *Run) inKeyOrder() iter.Seq[*Write] {
	return func(yield func(*Write) bool) {
		var w Write
		if !r.Unordered {
			for w = range r.Writes() {
				if !yield(&w) {
					return
				}
			}
			return
		}
		for _, e := range r.sorted() {
			r.chunks[e.chunk][e.offset:].next(&w)
			if !yield(&w) {
				return
			}
		}
	}
}
