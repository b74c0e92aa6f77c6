package spill

import (
	"bytes"
	"cmp"
	"container/heap"
	"encoding/binary"
	"slices"

	"github.com/txdb/txdb/internal/quota"
)

// Sorter returns records in the order of their keys, and of arrival among equal keys.
type Sorter struct {
	// Bound, if positive, is how many records will be read at most.
	Bound int64

	budget Budget
	batch  batch
	held   int64
	claim  quota.Claim
	// cutoff is a key that Bound records are already at or below.
	cutoff []byte
	file   file
	runs   []*Buffer

	reading bool
	merge   mergeHeap
}

// NewSorter returns an empty sorter.
func NewSorter(budget Budget) *Sorter { return &Sorter{budget: budget} }

// Wants reports whether a record with this key could still be among those read.
func (s *Sorter) Wants(key []byte) bool { return s.cutoff == nil || bytes.Compare(key, s.cutoff) < 0 }

// Add copies a record in.
func (s *Sorter) Add(key, value []byte) error {
	s.batch.add(key, value)
	s.held += int64(len(key)+len(value)) + entryOverhead
	if s.Bound > 0 && int64(len(s.batch.entries))/2 > s.Bound+16 {
		s.truncate()
	}
	if s.budget.Exceeded(&s.claim, s.held) {
		return s.writeRun()
	}
	return nil
}

// truncate keeps the first Bound records, in a fresh batch.
func (s *Sorter) truncate() {
	old := s.batch
	old.sort()
	s.batch, s.held = batch{entries: old.entries[:0]}, 0
	for _, e := range old.entries[:s.Bound] {
		s.batch.add(old.record(e))
		s.held += int64(e.size) + entryOverhead
	}
	last, _ := s.batch.record(s.batch.entries[s.Bound-1])
	s.cutoff = bytes.Clone(last)
}

func appendPair(buf, key, value []byte) []byte {
	return append(append(binary.AppendUvarint(buf, uint64(len(key))), key...), value...)
}

// newRun returns a list that keeps nothing in memory.
func (s *Sorter) newRun() *Buffer {
	budget := s.budget
	budget.Bytes = 0
	return &Buffer{budget: budget, blockSize: defaultBlockSize, file: &s.file, writeOnly: true}
}

func (s *Sorter) writeRun() error {
	s.batch.sort()
	run := s.newRun()
	var record []byte
	for _, e := range s.batch.entries {
		key, value := s.batch.record(e)
		record = appendPair(record[:0], key, value)
		if err := run.Append(record); err != nil {
			return err
		}
	}
	s.batch.reset()
	s.runs, s.held = append(s.runs, run), 0
	return cmp.Or(run.seal(), s.budget.Interrupted())
}

// Next returns the next record. Nothing may be added after the first call.
func (s *Sorter) Next() (key, value []byte, ok bool, err error) {
	if !s.reading {
		if err := s.startReading(); err != nil {
			return nil, nil, false, err
		}
	}
	if err := s.budget.Interrupted(); err != nil {
		return nil, nil, false, err
	}
	if len(s.batch.entries) > 0 {
		key, value = s.batch.record(s.batch.entries[0])
		s.batch.entries = s.batch.entries[1:]
		return key, value, true, nil
	}
	return s.nextMerged()
}

func (s *Sorter) nextMerged() (key, value []byte, ok bool, err error) {
	if len(s.merge) == 0 {
		return nil, nil, false, nil
	}
	top := s.merge[0]
	key, value = top.key, top.value
	if more, err := top.advance(); err != nil {
		return nil, nil, false, err
	} else if more {
		heap.Fix(&s.merge, 0)
	} else {
		heap.Pop(&s.merge)
	}
	return key, value, true, nil
}

// Each visits the records that remain.
func (s *Sorter) Each(visit func(key, value []byte) error) error {
	for {
		key, value, ok, err := s.Next()
		if err != nil || !ok {
			return err
		}
		if err := visit(key, value); err != nil {
			return err
		}
	}
}

func (s *Sorter) startReading() error {
	s.reading = true
	if len(s.runs) == 0 {
		s.batch.sort()
		return nil
	}
	if err := s.writeRun(); err != nil {
		return err
	}
	s.batch = batch{}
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
			merged, rest = append(merged, run), rest[n:]
		}
		s.runs = merged
	}
}

// leastMerge is the memory that a merge may want, however small the budget.
const leastMerge = 32 << 20

// startMerge starts reading as many of the first runs as there is room for, and returns how many that is.
func (s *Sorter) startMerge(runs []*Buffer) (int, error) {
	var held int64
	s.claim.Release()
	for i, run := range runs {
		if len(run.blocks) > 0 { // a reader holds one block, and the record before it
			held += 2 * int64(slices.MaxFunc(run.blocks, func(a, b block) int { return a.size - b.size }).size)
		}
		if err := s.claim.Resize(s.budget.Memory, held); i >= 2 && (err != nil || held > max(leastMerge, s.budget.Bytes)) {
			return i, nil
		} else if err != nil {
			return 0, err
		}
		reader := &runReader{cursor: cursor{buffer: run}, number: i}
		if more, err := reader.advance(); err != nil {
			return 0, err
		} else if more {
			heap.Push(&s.merge, reader)
		}
	}
	return len(runs), nil
}

// writeMerged makes one run of those being read.
func (s *Sorter) writeMerged() (*Buffer, error) {
	run := s.newRun()
	for record := []byte(nil); ; {
		key, value, ok, err := s.nextMerged()
		if err != nil || !ok {
			return run, cmp.Or(err, run.seal())
		}
		record = appendPair(record[:0], key, value)
		if err := cmp.Or(run.Append(record), s.budget.Interrupted()); err != nil {
			return nil, err
		}
	}
}

// Close frees the sorter. A nil Sorter is closed already.
func (s *Sorter) Close() {
	if s != nil {
		s.file.close()
		s.claim.Release()
	}
}

type runReader struct {
	cursor
	number     int
	key, value []byte
}

func (r *runReader) advance() (bool, error) {
	record, ok, err := r.next()
	if ok {
		r.key, r.value = cut(record)
	}
	return ok, err
}

type mergeHeap []*runReader

func (h mergeHeap) Len() int      { return len(h) }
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
