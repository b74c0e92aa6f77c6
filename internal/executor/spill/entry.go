package spill

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math/bits"
	"slices"
)

// arena copies small records into chunks that grow with the total.
type arena struct{ chunk []byte }

const maxChunk = 64 << 10

func (a *arena) join(first, second []byte) []byte {
	size := len(first) + len(second)
	if cap(a.chunk)-len(a.chunk) < size {
		a.chunk = make([]byte, 0, max(size, min(maxChunk, 2*cap(a.chunk)+256)))
	}
	start := len(a.chunk)
	a.chunk = append(append(a.chunk, first...), second...)
	return a.chunk[start:len(a.chunk):len(a.chunk)]
}

type entry struct {
	digits    uint64 // while sorting, the eight bytes of the key that are being compared
	data      []byte // the key and then the value
	keyLength uint32
	arrival   uint32
}

const entryOverhead = 40

func (e *entry) key() []byte { return e.data[:e.keyLength] }

func compareEntries(a, b entry) int {
	if a.digits != b.digits {
		return cmp.Compare(a.digits, b.digits)
	}
	if c := bytes.Compare(a.key(), b.key()); c != 0 {
		return c
	}
	return cmp.Compare(a.arrival, b.arrival)
}

// Fewer entries than leastRadix, and keys alike in their first radixBytes, are sorted by comparison.
const (
	leastRadix = 48
	radixBytes = 32
)

// sortEntries is an in-place radix sort of entries whose keys are alike before offset.
// It reads each key once for every eight bytes, where comparisons would miss the cache each time.
func sortEntries(entries []entry, offset int) {
	for i := range entries {
		var digits [8]byte
		key := entries[i].key()
		copy(digits[:], key[min(offset, len(key)):])
		entries[i].digits = binary.BigEndian.Uint64(digits[:])
	}
	sortByDigits(entries, offset)
}

func sortByDigits(entries []entry, offset int) {
	var differing uint64
	for i := range entries {
		differing |= entries[i].digits ^ entries[0].digits
	}
	switch {
	case len(entries) < leastRadix || differing == 0 && offset+8 >= radixBytes:
		slices.SortFunc(entries, compareEntries)
	case differing == 0:
		sortEntries(entries, offset+8)
	default:
		start := 0
		for _, end := range distribute(entries, max(0, bits.Len64(differing)-8)) {
			if end-start > 1 {
				sortByDigits(entries[start:end], offset)
			}
			start = end
		}
	}
}

// distribute orders entries by the eight bits of their digits above shift, and returns where each value ends.
func distribute(entries []entry, shift int) (ends [256]int) {
	for i := range entries {
		ends[byte(entries[i].digits>>shift)]++
	}
	var next [256]int
	for b := 1; b < len(ends); b++ {
		next[b] = ends[b-1]
		ends[b] += ends[b-1]
	}
	for b, end := range ends {
		for next[b] < end {
			e := &entries[next[b]]
			home := byte(e.digits >> shift)
			*e, entries[next[home]] = entries[next[home]], *e
			next[home]++
		}
	}
	return ends
}
