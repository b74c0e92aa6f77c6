package mvcc

import (
	"encoding/binary"
	"iter"
)

// A packed write is a header, the key and the change. These are the offsets of the
// header's fields, which are little-endian.
const (
	packedKeyLenAt    = 0 // 2 bytes
	packedChangeLenAt = 2 // 4 bytes, as are the rest
	packedStatementAt = 6
	packedSubtxnAt    = 10
	packedHeaderLen   = 14
)

// A run's chunks double in size, from minRunChunk up to so many times.
const (
	minRunChunk       = 512
	maxChunkDoublings = 7
)

// Run is uncommitted writes in one relation. They are packed, so that a large load gives
// Go's garbage collector no pointers to follow.
type Run struct {
	Relation string // its prefix
	// Unordered must be set unless each key is above all that the relation had before it.
	Unordered bool

	chunks   []packed
	appended int // how many writes it has had, undone ones included
}

// packed is one or more packed writes.
type packed []byte

// Append adds a write, whose subtransaction must not be below the last one's.
func (r *Run) Append(key []byte, c *Content, statement, subtxn uint32) {
	r.appended++
	size := packedHeaderLen + len(key) + c.MaxSize()
	n := len(r.chunks)
	if n == 0 || cap(r.chunks[n-1])-len(r.chunks[n-1]) < size {
		r.chunks = append(r.chunks, make(packed, 0, max(size, minRunChunk<<min(n, maxChunkDoublings))))
		n++
	}
	chunk := r.chunks[n-1]
	start := len(chunk)
	chunk = append(chunk[:start+packedHeaderLen], key...)
	keyEnd := len(chunk)
	chunk = c.Append(chunk)

	header := chunk[start : start+packedHeaderLen]
	binary.LittleEndian.PutUint16(header[packedKeyLenAt:], uint16(len(key)))
	binary.LittleEndian.PutUint32(header[packedChangeLenAt:], uint32(len(chunk)-keyEnd))
	binary.LittleEndian.PutUint32(header[packedStatementAt:], statement)
	binary.LittleEndian.PutUint32(header[packedSubtxnAt:], subtxn)
	r.chunks[n-1] = chunk
}

// next decodes the first write into w, and returns the others.
func (p packed) next(w *Write) (rest packed) {
	keyEnd := packedHeaderLen + int(binary.LittleEndian.Uint16(p[packedKeyLenAt:]))
	end := keyEnd + int(binary.LittleEndian.Uint32(p[packedChangeLenAt:]))
	w.Key = p[packedHeaderLen:keyEnd:keyEnd]
	w.Change = Change(p[keyEnd:end:end])
	w.Statement = binary.LittleEndian.Uint32(p[packedStatementAt:])
	w.Subtxn = binary.LittleEndian.Uint32(p[packedSubtxnAt:])
	return p[end:]
}

// before returns the writes of p that are from before the given subtransaction.
func (p packed) before(subtxn uint32) packed {
	var w Write
	for rest := p; len(rest) > 0; {
		start := len(p) - len(rest)
		rest = rest.next(&w)
		if w.Subtxn >= subtxn {
			return p[:start]
		}
	}
	return p
}

// Undo removes the writes of the given subtransaction and later ones.
func (r *Run) Undo(subtxn uint32) {
	for last := len(r.chunks) - 1; last >= 0; last-- {
		r.chunks[last] = r.chunks[last].before(subtxn)
		if len(r.chunks[last]) > 0 {
			return
		}
		r.chunks = r.chunks[:last]
	}
}

// IsEmpty reports whether the run has no writes.
func (r *Run) IsEmpty() bool { return len(r.chunks) == 0 }

// Stamps returns how many stamps a spill of the run may need.
func (r *Run) Stamps() int {
	if r.Unordered {
		return r.appended // if all are of one key
	}
	return 1
}

// Writes yields the writes in the order that they were made. Their bytes last until an Undo.
func (r *Run) Writes() iter.Seq[Write] {
	return func(yield func(Write) bool) {
		var w Write
		for _, chunk := range r.chunks {
			for len(chunk) > 0 {
				chunk = chunk.next(&w)
				if !yield(w) {
					return
				}
			}
		}
	}
}

// batches yields each chunk with its writes, which are valid until the next.
func (r *Run) batches() iter.Seq2[packed, []*Write] {
	return func(yield func(packed, []*Write) bool) {
		var writes []*Write
		for _, chunk := range r.chunks {
			n := 0
			for rest := chunk; len(rest) > 0; n++ {
				if n == len(writes) {
					writes = append(writes, new(Write))
				}
				rest = rest.next(writes[n])
			}
			if !yield(chunk, writes[:n]) {
				return
			}
		}
	}
}
