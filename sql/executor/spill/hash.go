package spill

import (
	"bytes"
	"sort"

	"github.com/txdb/txdb/internal/quota"
)

// Hash is a multimap from keys to records, for hash joins. Call Add for each record, then Finish, and then Probe or Each.
//
// Past its budget it sorts the records into a file and keeps only each block's first key in memory. A probe
// then reads about one block. Unlike a partitioned hash join, this lets the probing side keep its own order.
type Hash struct {
	budget Budget
	held   int64
	claim  quota.Claim

	// While the table is in memory, records holds them in order of arrival, and first gives the position of each key's first.
	arena   Arena
	first   Keys
	records []chainedRecord

	// Once it has spilled, sorter takes the records, and Finish moves them to sorted.
	sorter    *Sorter
	sorted    *Buffer
	firstKeys [][]byte // of each block of sorted
	// The last block read serves probes that come in key order.
	cachedBlock int
	cached      []byte
}

type chainedRecord struct {
	data      []byte // the key and then the value
	keyLength uint32
	next      int32 // or zero, since the first record follows none
	last      int32 // in a key's first record, the position of its last
}

const (
	hashOverhead  = 48
	hashBlockSize = 1 << 10
)

// NewHash returns an empty table.
func NewHash(budget Budget) *Hash { return &Hash{budget: budget} }

// Add copies a record in.
func (h *Hash) Add(key, value []byte) error {
	if h.sorter != nil {
		return h.sorter.Add(key, value)
	}
	n := int32(len(h.records))
	h.records = append(h.records, chainedRecord{data: h.arena.Join(key, value), keyLength: uint32(len(key)), last: n})
	if position, added := h.first.Put(key, int(n)); !added {
		first := &h.records[position]
		h.records[first.last].next = n
		first.last = n
	}
	h.held += int64(len(key)+len(value)) + hashOverhead
	if !h.budget.Exceeded(&h.claim, h.held+h.first.Bytes()) {
		return nil
	}
	return h.spill()
}

// spill moves the records from memory to a sorter.
func (h *Hash) spill() error {
	h.claim.Release()
	h.held = 0
	h.sorter = NewSorter(h.budget)
	for _, r := range h.records {
		if err := h.sorter.Add(r.data[:r.keyLength], r.data[r.keyLength:]); err != nil {
			return err
		}
	}
	h.first, h.records = Keys{}, nil
	return nil
}

// Spilled reports whether the records have outgrown memory.
func (h *Hash) Spilled() bool { return h.sorter != nil }

// Finish must come between the last Add and the first read of a table that has spilled.
func (h *Hash) Finish() error {
	if h.sorter == nil {
		return nil
	}
	defer h.sorter.Close()
	budget := h.budget
	budget.Bytes = min(budget.Bytes, budget.Memory.Room()/4) // the first keys need room too
	h.sorted = NewBuffer(budget)
	h.sorted.blockSize = hashBlockSize
	var record []byte
	return h.sorter.Each(func(key, value []byte) error {
		record = appendPair(record[:0], key, value)
		if err := h.sorted.Append(record); err != nil {
			return err
		}
		if len(h.sorted.blocks) == len(h.firstKeys) {
			return nil
		}
		// The record has started a block.
		h.firstKeys = append(h.firstKeys, bytes.Clone(key))
		h.held += int64(len(key)) + hashOverhead
		return h.claim.Cover(h.budget.Memory, h.held)
	})
}

// Len returns the number of records.
func (h *Hash) Len() int64 {
	if h.sorted != nil {
		return h.sorted.Len()
	}
	return int64(len(h.records))
}

// Probe visits a key's records in the order of arrival. Each has a number below Len.
// Several goroutines may probe at once, unless the table has spilled.
func (h *Hash) Probe(key []byte, visit func(number int64, value []byte) error) error {
	if h.sorted != nil {
		return h.probeSorted(key, visit)
	}
	first, ok := h.first.Find(key)
	for n := int32(first); ok; ok = n != 0 {
		r := &h.records[n]
		if err := visit(int64(n), r.data[r.keyLength:]); err != nil {
			return err
		}
		n = r.next
	}
	return nil
}

func (h *Hash) probeSorted(key []byte, visit func(int64, []byte) error) (err error) {
	start := sort.Search(len(h.firstKeys), func(i int) bool { return bytes.Compare(h.firstKeys[i], key) >= 0 })
	// The key's first records may be at the end of the block before.
	for n := max(0, start-1); n < len(h.firstKeys); n++ {
		if h.cached == nil || h.cachedBlock != n {
			h.cached, err = h.sorted.read(n)
			if err != nil {
				return err
			}
			h.cachedBlock = n
		}
		for data, number := h.cached, h.sorted.blocks[n].first; len(data) > 0; number++ {
			var record []byte
			record, data = cutRecord(data)
			have, value := cutRecord(record)
			order := bytes.Compare(have, key)
			if order > 0 {
				return nil
			}
			if order == 0 {
				if err := visit(number, value); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// Each visits every record, with the number that Probe gives it.
func (h *Hash) Each(visit func(number int64, value []byte) error) error {
	if h.sorted != nil {
		number := int64(-1)
		return h.sorted.Each(func(record []byte) error {
			_, value := cutRecord(record)
			number++
			return visit(number, value)
		})
	}
	for n := range h.records {
		if err := visit(int64(n), h.records[n].data[h.records[n].keyLength:]); err != nil {
			return err
		}
	}
	return nil
}

// Close frees the table. A nil Hash is closed already.
func (h *Hash) Close() {
	if h != nil {
		h.sorter.Close()
		h.sorted.Close()
		h.claim.Release()
	}
}
