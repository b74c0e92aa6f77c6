package mvcc

import (
	"bytes"
	"slices"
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
	return len(d.keys) > 0 && d.search(key)
}

func (d *doubts) search(key []byte) bool {
	_, found := slices.BinarySearchFunc(d.keys, key, bytes.Compare)
	return found
}

func (d *doubts) within(span Span) [][]byte {
	from, _ := slices.BinarySearchFunc(d.keys, span.Start, bytes.Compare)
	to, _ := slices.BinarySearchFunc(d.keys, span.End, bytes.Compare)
	return d.keys[from:max(from, to)]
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
