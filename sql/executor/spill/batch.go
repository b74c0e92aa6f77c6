package spill

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math/bits"
	"slices"
)

// batch is the records that a Sorter holds in memory. Its entries have no pointers, so the garbage collector does not scan them.
type batch struct {
	entries []entry
	chunks  [][]byte
	used    int // how many chunks hold records; the rest await reuse
}

// entry locates a record, which is a key and the value after it. A later record has a greater chunk or offset.
type entry struct {
	digits          uint64 // while sorting, the eight bytes of the key that are being compared
	chunk, offset   uint32
	keyLength, size uint32
}

const (
	entryOverhead = 32 // with the spare capacity of a growing slice
	maxChunk      = 64 << 10
)

// nextChunk returns an empty chunk with room for size bytes. Chunks double up to maxChunk, so a small container stays small.
func nextChunk(last []byte, size int) []byte {
	return make([]byte, 0, max(size, min(maxChunk, 2*cap(last)+256)))
}

func (b *batch) add(key, value []byte) {
	size := len(key) + len(value)
	var chunk []byte
	if b.used > 0 {
		chunk = b.chunks[b.used-1]
	}
	if b.used == 0 || cap(chunk)-len(chunk) < size {
		if b.used == len(b.chunks) {
			b.chunks = append(b.chunks, nil)
		}
		if spare := b.chunks[b.used]; cap(spare) > size {
			chunk = spare[:0]
		} else {
			chunk = nextChunk(chunk, size)
		}
		b.used++
	}
	last := b.used - 1
	if len(b.entries) == cap(b.entries) { // append would grow a large slice by only a quarter, and copy it many times
		b.entries = slices.Grow(b.entries, len(b.entries))
	}
	b.entries = append(b.entries, entry{chunk: uint32(last), offset: uint32(len(chunk)), keyLength: uint32(len(key)), size: uint32(size)})
	chunk = append(chunk, key...)
	b.chunks[last] = append(chunk, value...)
}

func (b *batch) record(e entry) (key, value []byte) {
	data := b.chunks[e.chunk][e.offset:]
	return data[:e.keyLength:e.keyLength], data[e.keyLength:e.size:e.size]
}

const prefetchedRecords = 32

// prefetch loads the records of the first entries into the processor's cache. Sorted records are scattered, and these loads
// overlap, whereas their reader would wait for them one by one. The result only keeps them from being optimized away.
//
//go:noinline
func (b *batch) prefetch(entries []entry) (sum byte) {
	for _, e := range entries[:min(len(entries), prefetchedRecords)] {
		if e.size > 0 {
			record := b.chunks[e.chunk][e.offset:]
			sum += record[0] + record[e.size-1]
		}
	}
	return sum
}

// reset empties the batch. Its records will be overwritten.
func (b *batch) reset() {
	b.chunks = slices.DeleteFunc(b.chunks, func(chunk []byte) bool { return cap(chunk) > maxChunk })
	b.entries = b.entries[:0]
	b.used = 0
}

// halves divides the memory of an empty batch between two.
func (b *batch) halves() (first, second batch) {
	entries, chunks := cap(b.entries)/2, len(b.chunks)/2
	first = batch{entries: b.entries[:0:entries], chunks: b.chunks[:chunks:chunks]}
	second = batch{entries: b.entries[entries:entries], chunks: b.chunks[chunks:]}
	return first, second
}

func (b *batch) compare(x, y entry) int {
	if x.digits != y.digits {
		return cmp.Compare(x.digits, y.digits)
	}
	if x.keyLength != y.keyLength || x.keyLength > 8 { // or else the digits have shown the keys to be equal
		xKey, _ := b.record(x)
		yKey, _ := b.record(y)
		if c := bytes.Compare(xKey, yKey); c != 0 {
			return c
		}
	}
	// Equal keys keep their order of arrival. An empty record has the same offset as the one after it, hence the sizes.
	return cmp.Or(cmp.Compare(x.chunk, y.chunk), cmp.Compare(x.offset, y.offset), cmp.Compare(x.size, y.size))
}

// Fewer entries than minRadixEntries, and keys alike in their first radixBytes, are sorted by comparison.
const (
	minRadixEntries = 48
	radixBytes      = 32
)

// sort orders the entries by key, and by arrival among equal keys.
func (b *batch) sort() { b.sortFrom(b.entries, 0) }

// sortFrom is an in-place radix sort of entries whose keys are alike before offset.
// It reads each key once for every eight bytes, where comparisons would miss the cache each time.
func (b *batch) sortFrom(entries []entry, offset int) {
	for i := range entries {
		key, _ := b.record(entries[i])
		entries[i].digits = digitsOf(key[min(offset, len(key)):])
	}
	b.sortByDigits(entries, offset)
}

// digitsOf returns a key's first eight bytes, padded with zeros. Where those of two keys differ, they give the keys' order.
func digitsOf(key []byte) uint64 {
	if len(key) >= 8 {
		return binary.BigEndian.Uint64(key)
	}
	var padded [8]byte
	copy(padded[:], key)
	return binary.BigEndian.Uint64(padded[:])
}

// sortByDigits splits the entries on the highest eight bits in which their digits differ, and sorts each part.
func (b *batch) sortByDigits(entries []entry, offset int) {
	var differing uint64
	for i := range entries {
		differing |= entries[i].digits ^ entries[0].digits
	}
	switch {
	case len(entries) < minRadixEntries || differing == 0 && offset+8 >= radixBytes:
		slices.SortFunc(entries, b.compare)
	case differing == 0:
		b.sortFrom(entries, offset+8)
	default:
		start := 0
		for _, end := range distribute(entries, max(0, bits.Len64(differing)-8)) {
			if end-start > 1 {
				b.sortByDigits(entries[start:end], offset)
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
