package spill

import (
	"encoding/binary"
	"sort"

	"github.com/txdb/txdb/internal/quota"
)

const defaultBlockSize = 32 << 10

// block is a sequence of records, each preceded by its length.
type block struct {
	first int64  // the number of its first record
	data  []byte // nil once it is in the file
	// offset and size locate it in the file.
	offset int64
	size   int
}

// decodedBlock is a block split into its records.
type decodedBlock struct {
	first   int64
	records [][]byte
	size    int // of the records, with their lengths
}

// Buffer is a list of records with random access.
type Buffer struct {
	budget    Budget
	blockSize int
	file      *file // the runs of a Sorter share one
	blocks    []block
	length    int64
	held      int64 // bytes in sealed blocks
	claim     quota.Claim
	// writeOnly promises that nothing is read before the last Append, so the memory of a written block can be reused.
	writeOnly bool
	// recent caches the blocks that Get used last. A window function reads at a few places at once.
	recent [4]decodedBlock
	// victim is the entry of recent that was replaced last.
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
		if err := b.startBlock(); err != nil {
			return err
		}
	}
	last := &b.blocks[len(b.blocks)-1]
	last.data = binary.AppendUvarint(last.data, uint64(len(record)))
	last.data = append(last.data, record...)
	b.length++
	return nil
}

// startBlock seals the last block and adds an empty one.
func (b *Buffer) startBlock() error {
	next := block{first: b.length}
	// The first block is not allocated ahead, since most buffers stay small.
	if n := len(b.blocks); n > 0 {
		previous := b.blocks[n-1].data
		if err := b.seal(); err != nil {
			return err
		}
		if b.writeOnly && b.blocks[n-1].data == nil {
			next.data = previous[:0]
		} else {
			next.data = make([]byte, 0, b.blockSize+b.blockSize/8)
		}
	}
	b.blocks = append(b.blocks, next)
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
		last.size = len(last.data)
		last.data = nil
	}
	return err
}

// read returns the bytes of block n.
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

// cutRecord splits off the length-prefixed record at the start of data.
func cutRecord(data []byte) (record, rest []byte) {
	length, n := binary.Uvarint(data)
	return data[n : n+int(length)], data[n+int(length):]
}

// Get returns record i.
func (b *Buffer) Get(i int64) ([]byte, error) {
	for r := range b.recent {
		if cached := &b.recent[r]; i >= cached.first && i-cached.first < int64(len(cached.records)) {
			return cached.records[i-cached.first], nil
		}
	}
	n := sort.Search(len(b.blocks), func(n int) bool { return b.blocks[n].first > i }) - 1
	data, err := b.read(n)
	if err != nil {
		return nil, err
	}
	// The block may have been cached before it grew. Then only its new records are decoded.
	cached := b.cacheEntry(b.blocks[n].first)
	for rest := data[cached.size:]; len(rest) > 0; {
		var record []byte
		record, rest = cutRecord(rest)
		cached.records = append(cached.records, record)
	}
	cached.size = len(data)
	return cached.records[i-cached.first], nil
}

// cacheEntry returns the entry of recent for the block that starts with record first. If there is none, it empties one.
func (b *Buffer) cacheEntry(first int64) *decodedBlock {
	for r := range b.recent {
		if cached := &b.recent[r]; cached.size > 0 && cached.first == first {
			return cached
		}
	}
	b.victim = (b.victim + 1) % len(b.recent)
	cached := &b.recent[b.victim]
	*cached = decodedBlock{first: first, records: cached.records[:0]}
	return cached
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
	record, c.data = cutRecord(c.data)
	return record, true, nil
}

// Each visits the records in order. visit must not append.
func (b *Buffer) Each(visit func(record []byte) error) error {
	c := cursor{buffer: b}
	for {
		record, ok, err := c.next()
		if err != nil {
			return err
		}
		if err := b.budget.Interrupted(); err != nil || !ok {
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
