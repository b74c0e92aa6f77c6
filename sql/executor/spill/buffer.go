// Package spill holds byte records in memory up to a budget, and in a
// temporary file beyond it: as a list, in sorted order, or by key.
//
// Bytes that are handed out are never overwritten, so values decoded from them
// may alias them. Every type must be closed.
package spill

import (
	"encoding/binary"
	"errors"
	"os"
	"slices"
	"sort"
	"syscall"

	"github.com/txdb/txdb/internal/quota"
	"github.com/txdb/txdb/sql/pgerr"
)

// Budget says how much one container may hold in memory, and where the rest goes.
type Budget struct {
	Bytes int64
	Dir   string
	// Memory and Disk are charged. A container that is refused memory spills early.
	Memory, Disk *quota.Account
	// DiskFull, if set, reports that no more may be written.
	DiskFull func() bool
	// Interrupted is polled during long work.
	Interrupted func() error
}

// leastHeld is what a container may keep in memory even when it is refused, so that it still makes headway.
const leastHeld = 64 << 10

// Exceeded reports whether a container that holds so much should spill. It
// leaves as much room as it takes, for merging and for the rest of the query.
func (b *Budget) Exceeded(claim *quota.Claim, held int64) bool {
	return held > b.Bytes || held > leastHeld && held > b.Memory.Room() || claim.Cover(b.Memory, held) != nil && held > leastHeld
}

// file is an unnamed temporary file, made on first use.
type file struct {
	f     *os.File
	size  int64
	claim quota.Claim
}

func (f *file) append(budget *Budget, data []byte) (offset int64, err error) {
	if budget.DiskFull != nil && budget.DiskFull() {
		return 0, fileError(syscall.ENOSPC)
	} else if err := f.claim.Resize(budget.Disk, f.size+int64(len(data))); err != nil {
		return 0, err
	}
	if f.f == nil {
		f.f, err = os.CreateTemp(budget.Dir, "spill")
		if err != nil {
			return 0, fileError(err)
		}
		err = os.Remove(f.f.Name())
		if err != nil {
			return 0, fileError(err)
		}
	}
	_, err = f.f.WriteAt(data, f.size)
	if err != nil {
		return 0, fileError(err)
	}
	offset, f.size = f.size, f.size+int64(len(data))
	return offset, nil
}

func (f *file) close() {
	if f.f != nil {
		_ = f.f.Close() // nothing in it is wanted
	}
	f.claim.Release()
	*f = file{}
}

func fileError(err error) error {
	code := pgerr.IOError
	if errors.Is(err, syscall.ENOSPC) {
		code = pgerr.DiskFull
	}
	return pgerr.New(code, "could not use a temporary file: %v", err)
}

const defaultBlockSize = 32 << 10

// block is a run of records, each preceded by its length.
type block struct {
	first  int64  // the number of its first record
	data   []byte // nil once written out
	offset int64
	size   int
}

// loaded is a block split into its records.
type loaded struct {
	first   int64
	records [][]byte
	size    int // of the records, with their lengths
}

// Buffer is a list of records with random access.
type Buffer struct {
	budget    Budget
	blockSize int
	file      *file
	blocks    []block
	length    int64
	held      int64
	claim     quota.Claim
	// writeOnly promises that nothing is read before the last Append, so a block that is written out can be the next.
	writeOnly bool
	// A window function reads at a few places at once.
	recent [4]loaded
	victim int
}

// NewBuffer returns an empty list.
func NewBuffer(budget Budget) *Buffer {
	return &Buffer{budget: budget, blockSize: defaultBlockSize, file: &file{}}
}

// Len returns the number of records.
func (b *Buffer) Len() int64 { return b.length }

// Append adds a copy of a record.
func (b *Buffer) Append(record []byte) error {
	if n := len(b.blocks); n == 0 || len(b.blocks[n-1].data) >= b.blockSize || b.blocks[n-1].data == nil {
		var last []byte
		if n > 0 {
			last = b.blocks[n-1].data
		}
		if err := b.seal(); err != nil {
			return err
		}
		b.blocks = append(b.blocks, block{first: b.length})
		if b.writeOnly && n > 0 && b.blocks[n-1].data == nil {
			b.blocks[n].data = last[:0]
		} else if n > 0 {
			b.blocks[n].data = make([]byte, 0, b.blockSize+b.blockSize/8)
		}
	}
	last := &b.blocks[len(b.blocks)-1]
	last.data = append(binary.AppendUvarint(last.data, uint64(len(record))), record...)
	b.length++
	return nil
}

// seal ends the last block, writing it out if the budget is used up.
func (b *Buffer) seal() (err error) {
	if len(b.blocks) == 0 {
		return nil
	}
	last := &b.blocks[len(b.blocks)-1]
	b.held += int64(len(last.data))
	if last.data != nil && b.budget.Exceeded(&b.claim, b.held) {
		last.offset, err = b.file.append(&b.budget, last.data)
		last.size, last.data = len(last.data), nil
	}
	return err
}

func (b *Buffer) read(n int) ([]byte, error) {
	at := &b.blocks[n]
	if at.data != nil {
		return at.data, nil
	}
	data := make([]byte, at.size)
	if _, err := b.file.f.ReadAt(data, at.offset); err != nil {
		return nil, fileError(err)
	}
	return data, nil
}

func cut(data []byte) (record, rest []byte) {
	length, n := binary.Uvarint(data)
	return data[n : n+int(length)], data[n+int(length):]
}

// Get returns record i.
func (b *Buffer) Get(i int64) ([]byte, error) {
	for r := range b.recent {
		if at := &b.recent[r]; i >= at.first && i-at.first < int64(len(at.records)) {
			return at.records[i-at.first], nil
		}
	}
	n := sort.Search(len(b.blocks), func(n int) bool { return b.blocks[n].first > i }) - 1
	data, err := b.read(n)
	if err != nil {
		return nil, err
	}
	// The block may have been loaded before it grew.
	r := slices.IndexFunc(b.recent[:], func(at loaded) bool { return at.size > 0 && at.first == b.blocks[n].first })
	if r < 0 {
		b.victim = (b.victim + 1) % len(b.recent)
		r = b.victim
		b.recent[r] = loaded{first: b.blocks[n].first, records: b.recent[r].records[:0]}
	}
	at := &b.recent[r]
	data, at.size = data[at.size:], len(data)
	for len(data) > 0 {
		var record []byte
		record, data = cut(data)
		at.records = append(at.records, record)
	}
	return at.records[i-at.first], nil
}

// cursor reads a Buffer in order, from the start of a block.
type cursor struct {
	buffer *Buffer
	block  int
	data   []byte
}

func (c *cursor) next() (record []byte, ok bool, err error) {
	if len(c.data) == 0 {
		if c.block == len(c.buffer.blocks) {
			return nil, false, nil
		}
		c.data, err = c.buffer.read(c.block)
		if err != nil {
			return nil, false, err
		}
		c.block++
	}
	record, c.data = cut(c.data)
	return record, true, nil
}

// Each visits the records in order. visit must not append.
func (b *Buffer) Each(visit func(record []byte) error) error {
	c := cursor{buffer: b}
	for {
		record, ok, err := c.next()
		if err == nil {
			err = b.budget.Interrupted()
		}
		if err != nil || !ok {
			return err
		}
		if err := visit(record); err != nil {
			return err
		}
	}
}

// Close empties the buffer, which may then be used again. A nil Buffer is closed already.
func (b *Buffer) Close() {
	if b != nil {
		b.file.close()
		b.claim.Release()
		*b = Buffer{budget: b.budget, blockSize: b.blockSize, file: b.file}
	}
}
