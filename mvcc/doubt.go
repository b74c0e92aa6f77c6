package mvcc

import (
	"bytes"
	"slices"
	"sort"
)

// doubts is the keys with a version that may or may not be committed, because only a shard
// that is lost can tell. They are neither read nor collected. The caches may hold them, so
// they are refused before any cache is asked.
type doubts struct {
	keys    [][]byte // in order
	refusal error
}

// SetInDoubt makes each read of the given keys fail with refusal. It must precede all other use.
func (vs *Versions) SetInDoubt(keys [][]byte, refusal error) {
	slices.SortFunc(keys, bytes.Compare)
	vs.doubts = doubts{keys, refusal}
}

// HasDoubts reports whether any key is in doubt.
func (vs *Versions) HasDoubts() bool { return len(vs.doubts.keys) > 0 }

// HasDoubtsIn reports whether a key of span is in doubt.
func (vs *Versions) HasDoubtsIn(span Span) bool { return len(vs.doubts.within(span)) > 0 }

func (d *doubts) has(key []byte) bool {
	if len(d.keys) == 0 {
		return false
	}
	i := d.search(key)
	return i < len(d.keys) && bytes.Equal(d.keys[i], key)
}

// search returns the position of the first key at or above the given one. With
// slices.BinarySearchFunc, the key of every read would escape to the heap.
func (d *doubts) search(key []byte) int {
	return sort.Search(len(d.keys), func(i int) bool { return bytes.Compare(d.keys[i], key) >= 0 })
}

func (d *doubts) within(span Span) [][]byte {
	from := d.search(span.Start)
	return d.keys[from:max(from, d.search(span.End))]
}

// scanUpToDoubt is Scan for a span that has keys in doubt. It fails only once the rows
// before the first of them are used up, so that a scan which stops early succeeds.
func (vs *Versions) scanUpToDoubt(dst []Row, span Span, limit int, r *Reader) (rows []Row, more bool, err error) {
	keys := vs.doubts.within(span)
	if span.Reverse {
		span.Start = []byte(keyAfter(keys[len(keys)-1]))
	} else {
		span.End = keys[0]
	}
	rows, _, err = vs.Scan(dst, span, limit, r)
	if err == nil && len(rows) == len(dst) {
		err = vs.doubts.refusal
	}
	return rows, err == nil, err
}
