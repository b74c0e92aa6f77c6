package spill

import (
	"bytes"
	"encoding/binary"
	"sync"

	"github.com/txdb/txdb/internal/quota"
)

// Sorter returns records in the order of their keys, and of arrival among equal keys.
//
// It is an external merge sort: whenever the records in memory exceed the budget, it sorts them
// and writes them out as a run. Reading merges the runs, in several passes if memory is short.
// After the first run it divides the budget between two batches, and another goroutine sorts one while the other is filled.
type Sorter struct {
	// Bound, if positive, is how many records will be read at most. The sorter may discard the others.
	Bound int64

	budget Budget
	batch  batch
	added  Size
	held   int64 // bytes in batch
	claim  quota.Claim
	// cutoff, if set, is a key that Bound records are already at or below.
	cutoff, cutoffValue []byte
	file                file
	runs                []*Buffer
	// full is the batch before this one, until it is written. It belongs to the goroutine that sorts it until sorting is done.
	full    batch
	sorting sync.WaitGroup

	reading bool
	merge   mergeHeap
}

// truncateSlack keeps a sorter with a small Bound from sorting after every few records.
const truncateSlack = 16

// NewSorter returns an empty sorter.
func NewSorter(budget Budget) *Sorter { return &Sorter{budget: budget} }

// Expect makes room at once for about as many records as an earlier sorter had, if that is little. It must precede Add.
func (s *Sorter) Expect(earlier Size) {
	const spare = 8 // an eighth
	if earlier.bytes > 0 && earlier.bytes+earlier.records*entryOverhead < maxChunk/4*3 {
		s.batch.entries = make([]entry, 0, earlier.records+earlier.records/spare)
		s.batch.chunks = [][]byte{make([]byte, 0, earlier.bytes+earlier.bytes/spare)}
	}
}

// Size is how much was added to a Sorter.
type Size struct{ records, bytes int }

// Added returns the size of all that was added.
func (s *Sorter) Added() Size { return s.added }

// Wants reports whether a record with this key could still be among those read.
func (s *Sorter) Wants(key []byte) bool { return s.cutoff == nil || bytes.Compare(key, s.cutoff) < 0 }

// NearsDiskLimit reports whether more records may soon take more temporary disk than the budget's account has left.
// It leaves room for the records that are still in memory, and for merging in a few passes.
func (s *Sorter) NearsDiskLimit() bool {
	maySpill := len(s.runs) > 0 || s.held > s.budget.Bytes/2
	return maySpill && s.budget.Disk.Room()/4 < s.file.size+s.budget.Bytes
}

// Cutoff returns the value of the record whose key Wants compares with, or nil if there is none yet.
func (s *Sorter) Cutoff() []byte { return s.cutoffValue }

// Add copies a record in.
func (s *Sorter) Add(key, value []byte) error {
	s.batch.add(key, value)
	s.added.records++
	s.added.bytes += len(key) + len(value)
	s.held += int64(len(key)+len(value)) + entryOverhead
	if s.Bound > 0 && int64(len(s.batch.entries))/2 > s.Bound+truncateSlack {
		s.truncate()
	}
	switch {
	case len(s.runs) == 0 && s.budget.Exceeded(&s.claim, s.held):
		if err := s.writeBatch(); err != nil {
			return err
		}
		s.batch, s.full = s.batch.halves()
	case len(s.runs) > 0 && s.budget.Exceeded(&s.claim, 2*s.held):
		return s.swapBatches()
	}
	return nil
}

// swapBatches writes the full batch, and starts to sort the one that was being filled.
func (s *Sorter) swapBatches() error {
	if err := s.writeFull(); err != nil {
		return err
	}
	s.batch, s.full = s.full, s.batch
	s.held = 0
	if len(s.full.entries) < minBackgroundEntries {
		s.full.sort()
		return s.writeFull()
	}
	s.sorting.Go(s.full.sort)
	return nil
}

// minBackgroundEntries is the least batch that another goroutine sorts. A smaller one may be of a few huge records.
const minBackgroundEntries = 512

func (s *Sorter) writeFull() error {
	s.sorting.Wait()
	if len(s.full.entries) == 0 {
		return nil
	}
	return s.writeRun(&s.full)
}

// writeBatch sorts and writes the batch that is being filled.
func (s *Sorter) writeBatch() error {
	s.batch.sort()
	if err := s.writeFull(); err != nil {
		return err
	}
	s.held = 0
	return s.writeRun(&s.batch)
}

// truncate keeps the first Bound records, in a fresh batch.
func (s *Sorter) truncate() {
	old := s.batch
	old.sort()
	s.batch = batch{entries: old.entries[:0]}
	s.held = 0
	for _, e := range old.entries[:s.Bound] {
		s.batch.add(old.record(e))
		s.held += int64(e.size) + entryOverhead
	}
	key, value := s.batch.record(s.batch.entries[s.Bound-1])
	s.cutoff, s.cutoffValue = bytes.Clone(key), bytes.Clone(value)
}

// appendPair encodes a key and a value as one record, which cutRecord splits again.
func appendPair(buf, key, value []byte) []byte {
	buf = binary.AppendUvarint(buf, uint64(len(key)))
	buf = append(buf, key...)
	return append(buf, value...)
}

// newRun returns a list that keeps nothing in memory.
func (s *Sorter) newRun() *Buffer {
	budget := s.budget
	budget.Bytes = 0
	return &Buffer{budget: budget, blockSize: defaultBlockSize, file: &s.file, writeOnly: true}
}

// writeRun moves the records of a sorted batch to a new run.
func (s *Sorter) writeRun(sorted *batch) error {
	run := s.newRun()
	var record []byte
	for i, e := range sorted.entries {
		if i%prefetchedRecords == 0 {
			sorted.prefetch(sorted.entries[i:])
		}
		key, value := sorted.record(e)
		record = appendPair(record[:0], key, value)
		if err := run.Append(record); err != nil {
			return err
		}
	}
	sorted.reset()
	s.runs = append(s.runs, run)
	if err := run.seal(); err != nil {
		return err
	}
	return s.budget.Interrupted()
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
		if len(s.batch.entries)%prefetchedRecords == 0 {
			s.batch.prefetch(s.batch.entries)
		}
		key, value = s.batch.record(s.batch.entries[0])
		s.batch.entries = s.batch.entries[1:]
		return key, value, true, nil
	}
	return s.nextMerged()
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
	if err := s.writeBatch(); err != nil {
		return err
	}
	s.batch, s.full = batch{}, batch{}
	return s.mergeRuns()
}

// Close frees the sorter. A nil Sorter is closed already.
func (s *Sorter) Close() {
	if s != nil {
		s.sorting.Wait()
		s.file.close()
		s.claim.Release()
	}
}
