package operator

import (
	"bytes"
	"container/heap"

	"github.com/txdb/txdb/planner/plan"
)

// stream lets an operator pull a node's rows, each as a key and a record, while it is itself fed by another node or
// pulls from several. The node runs as a coroutine, for a batch at a time. Batches start with one row and grow.
type stream struct {
	source *coroutine
	codec  *rowCodec
	// working keeps the node's slots between batches.
	working *slotCopy

	batch []streamedRow
	next  int    // in batch
	data  []byte // of batch; values alias it, so it is never overwritten
	size  int    // of the next batch
	ended bool
	err   error // what the node ended with, which follows the batch
}

type streamedRow struct{ key, record []byte }

const (
	maxStreamedRows  = 256
	maxStreamedBytes = 16 << 10
)

// stream compiles a node. key returns that of the row in the slots, or nil to leave the row out.
func (p *Program) stream(node plan.Node, cols []plan.Col, key func() ([]byte, error)) *stream {
	s := &stream{codec: p.rowCodec(cols)}
	s.source = p.pausingCoroutine(node, func() (pause bool, err error) {
		k, err := key()
		if k == nil || err != nil {
			return false, err
		}
		start := len(s.data)
		s.data = append(append(s.data, k...), s.codec.save()...)
		s.batch = append(s.batch, streamedRow{s.data[start:][:len(k)], s.data[start+len(k):]})
		return len(s.batch) == s.size || len(s.data) >= maxStreamedBytes, nil
	})
	s.working = p.slotCopy(plan.Filled(node).List())
	p.onRelease(s.close)
	return s
}

// restart makes the next row the node's first.
func (s *stream) restart() {
	s.close()
	s.source.restart()
	s.size = 1
	s.ended = false
}

// peek returns the next row, or nil at the end. It may overwrite the node's slots.
func (s *stream) peek() (*streamedRow, error) {
	if s.next == len(s.batch) && !s.ended {
		s.fill()
	}
	if s.next == len(s.batch) {
		return nil, s.err
	}
	return &s.batch[s.next], nil
}

// skip passes the row that peek has returned.
func (s *stream) skip() { s.next++ }

func (s *stream) fill() {
	s.batch = s.batch[:0]
	s.next = 0
	s.data = make([]byte, 0, min(2*len(s.data), maxStreamedBytes+maxStreamedBytes/8))
	if s.size > 1 {
		s.working.restore()
	}
	paused, err := s.source.advance()
	s.working.save()
	s.ended = !paused
	s.err = err
	s.size = min(2*s.size, maxStreamedRows)
}

func (s *stream) close() {
	s.source.close()
	s.batch = nil
	s.next = 0
	s.data = nil
	s.ended = true
	s.err = nil
}

// streamHead is a stream and the row that it is at.
type streamHead struct {
	row    *streamedRow
	stream *stream
}

// streamHeap is a heap.Interface, with the least key first.
type streamHeap []streamHead

func (h streamHeap) Len() int           { return len(h) }
func (h streamHeap) Less(i, j int) bool { return bytes.Compare(h[i].row.key, h[j].row.key) < 0 }
func (h streamHeap) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *streamHeap) Push(head any)     { *h = append(*h, head.(streamHead)) }

func (h *streamHeap) Pop() any {
	*h = (*h)[:len(*h)-1]
	return nil
}

// drain visits the records of all the streams in the order of their keys.
func (h *streamHeap) drain(visit func(record []byte) error) (err error) {
	for len(*h) > 0 {
		first := &(*h)[0]
		if err := visit(first.row.record); err != nil {
			return err
		}
		first.stream.skip()
		first.row, err = first.stream.peek()
		switch {
		case err != nil:
			return err
		case first.row == nil:
			heap.Pop(h)
		default:
			heap.Fix(h, 0)
		}
	}
	return nil
}
