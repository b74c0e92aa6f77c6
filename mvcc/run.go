package mvcc

import (
	"encoding/binary"
	"iter"
)

const (
	// A packed write is: key length(2) change length(4) statement(4) subtxn(4) key change.
	packedHeaderLen = 14
	minRunChunk     = 512
	maxRunChunk     = 64 << 10
)

// Run is writes with ascending keys in one table or index. They are packed, so
// that a large load gives Go's collector no pointers to follow.
type Run struct {
	Store  string
	chunks []packed
}

// packed is one or more writes.
type packed []byte

// Append adds a write, whose subtransaction must not be below the last one's.
func (r *Run) Append(key []byte, c *Content, statement, subtxn uint32) {
	size, n := packedHeaderLen+len(key)+c.MaxSize(), len(r.chunks)
	if n == 0 || cap(r.chunks[n-1])-len(r.chunks[n-1]) < size {
		r.chunks = append(r.chunks, make(packed, 0, max(size, min(minRunChunk<<min(n, 16), maxRunChunk))))
		n++
	}
	chunk := r.chunks[n-1]
	header := chunk[len(chunk):][:packedHeaderLen]
	change := len(chunk) + packedHeaderLen + len(key)
	chunk = c.Append(append(chunk[:change-len(key)], key...))
	binary.LittleEndian.PutUint16(header, uint16(len(key)))
	binary.LittleEndian.PutUint32(header[2:], uint32(len(chunk)-change))
	binary.LittleEndian.PutUint32(header[6:], statement)
	binary.LittleEndian.PutUint32(header[10:], subtxn)
	r.chunks[n-1] = chunk
}

// next takes the first write apart.
func (p packed) next(w *Write) (rest packed) {
	middle := packedHeaderLen + int(binary.LittleEndian.Uint16(p))
	end := middle + int(binary.LittleEndian.Uint32(p[2:]))
	w.Key, w.Change = p[packedHeaderLen:middle:middle], Change(p[middle:end:end])
	w.Statement, w.Subtxn = binary.LittleEndian.Uint32(p[6:]), binary.LittleEndian.Uint32(p[10:])
	return p[end:]
}

// Undo removes the writes of the given subtransaction and later, and reports whether any are left.
func (r *Run) Undo(subtxn uint32) bool {
	var w Write
	for n := len(r.chunks); n > 0; n-- {
		chunk, kept := r.chunks[n-1], 0
		for rest := chunk; len(rest) > 0; kept = len(chunk) - len(rest) {
			rest = rest.next(&w)
			if w.Subtxn >= subtxn {
				break
			}
		}
		if kept > 0 {
			r.chunks[n-1] = chunk[:kept]
			return true
		}
		r.chunks = r.chunks[:n-1]
	}
	return false
}

// Writes yields the writes in order. The run must not change afterwards.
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

// batches yields each chunk with its writes, which are good until the next.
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
