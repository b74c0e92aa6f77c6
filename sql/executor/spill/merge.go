package spill

import (
	"bytes"
	"container/heap"
	"slices"
)

// mergeRuns merges groups of runs into longer ones until one merge can read all of them, and starts that merge.
func (s *Sorter) mergeRuns() error {
	for {
		var merged []*Buffer
		for rest := s.runs; len(rest) > 0; {
			n, err := s.startMerge(rest)
			if err != nil || n == len(s.runs) {
				return err
			}
			run, err := s.writeMerged()
			if err != nil {
				return err
			}
			merged = append(merged, run)
			rest = rest[n:]
		}
		s.runs = merged
	}
}

// minMergeBytes is the memory that a merge may want, however small the budget.
const minMergeBytes = 32 << 20

// startMerge starts reading as many of the first runs as there is room for, and returns how many that is.
func (s *Sorter) startMerge(runs []*Buffer) (int, error) {
	var held int64
	s.claim.Release()
	for i, run := range runs {
		if len(run.blocks) > 0 { // a reader holds one block, and the record before it
			held += 2 * int64(slices.MaxFunc(run.blocks, func(a, b block) int { return a.size - b.size }).size)
		}
		err := s.claim.Resize(s.budget.Memory, held)
		full := err != nil || held > max(minMergeBytes, s.budget.Bytes)
		if full && i >= 2 { // a merge of fewer runs would make no progress
			return i, nil
		}
		if err != nil {
			return 0, err
		}
		reader := &runReader{cursor: cursor{buffer: run}, number: i}
		more, err := reader.advance()
		if err != nil {
			return 0, err
		}
		if more {
			heap.Push(&s.merge, reader)
		}
	}
	return len(runs), nil
}

func (s *Sorter) nextMerged() (key, value []byte, ok bool, err error) {
	if len(s.merge) == 0 {
		return nil, nil, false, nil
	}
	top := s.merge[0]
	key, value = top.key, top.value
	more, err := top.advance()
	if err != nil {
		return nil, nil, false, err
	}
	if more {
		heap.Fix(&s.merge, 0)
	} else {
		heap.Pop(&s.merge)
	}
	return key, value, true, nil
}

// writeMerged makes one run of those being read.
func (s *Sorter) writeMerged() (*Buffer, error) {
	run := s.newRun()
	var record []byte
	for {
		key, value, ok, err := s.nextMerged()
		if err != nil {
			return nil, err
		}
		if !ok {
			return run, run.seal()
		}
		record = appendPair(record[:0], key, value)
		if err := run.Append(record); err != nil {
			return nil, err
		}
		if err := s.budget.Interrupted(); err != nil {
			return nil, err
		}
	}
}

// runReader is a position in a run, with the record that is there.
type runReader struct {
	cursor
	number     int // of the run; an earlier run wins among equal keys
	key, value []byte
}

func (r *runReader) advance() (bool, error) {
	record, ok, err := r.next()
	if ok {
		r.key, r.value = cutRecord(record)
	}
	return ok, err
}

// mergeHeap has the reader with the least key on top.
type mergeHeap []*runReader

func (h mergeHeap) Len() int { return len(h) }

func (h mergeHeap) Swap(i, j int) { h[i], h[j] = h[j], h[i] }

func (h mergeHeap) Less(i, j int) bool {
	c := bytes.Compare(h[i].key, h[j].key)
	return c < 0 || c == 0 && h[i].number < h[j].number
}

func (h *mergeHeap) Push(x any) { *h = append(*h, x.(*runReader)) }

func (h *mergeHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
