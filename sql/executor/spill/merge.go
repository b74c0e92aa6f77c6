package spill

import (
	"bytes"
	"cmp"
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
			at, _ := slices.BinarySearchFunc(s.merge, reader, (*runReader).compare)
			s.merge = slices.Insert(s.merge, at, reader) // a sorted slice is a heap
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
	if !more {
		last := len(s.merge) - 1
		s.merge[0] = s.merge[last]
		s.merge = s.merge[:last]
	}
	s.merge.fixTop()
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
	digits     uint64 // of key
}

func (r *runReader) advance() (bool, error) {
	record, ok, err := r.next()
	if ok {
		r.key, r.value = cutRecord(record)
		r.digits = digitsOf(r.key)
	}
	return ok, err
}

func (r *runReader) compare(other *runReader) int {
	return cmp.Or(bytes.Compare(r.key, other.key), r.number-other.number)
}

func (r *runReader) precedes(other *runReader) bool {
	return r.digits < other.digits || r.digits == other.digits && r.compare(other) < 0
}

// mergeHeap has the reader with the least key on top.
type mergeHeap []*runReader

// fixTop moves the top down to its place. container/heap would make several indirect calls for each record.
func (h mergeHeap) fixTop() {
	for parent, child := 0, 1; child < len(h); parent, child = child, 2*child+1 {
		if child+1 < len(h) && h[child+1].precedes(h[child]) {
			child++
		}
		if !h[child].precedes(h[parent]) {
			return
		}
		h[parent], h[child] = h[child], h[parent]
	}
}
