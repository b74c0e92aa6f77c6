package executor

import (
	"github.com/txdb/txdb/sql/executor/spill"
	"github.com/txdb/txdb/sql/types"
)

// RowBuffer holds rows, on disk past work_mem.
type RowBuffer struct {
	*spill.Buffer
	record []byte
	row    []types.Value
}

// NewRowBuffer returns an empty buffer, which must be closed.
func (c *Conn) NewRowBuffer() *RowBuffer {
	return &RowBuffer{Buffer: spill.NewBuffer(c.services.Budget())}
}

// Append adds a copy of a row.
func (b *RowBuffer) Append(row []types.Value) error {
	b.record = b.record[:0]
	for _, v := range row {
		b.record = types.AppendValue(b.record, v)
	}
	return b.Buffer.Append(b.record)
}

// Row returns row i, in a slice that the next call reuses.
func (b *RowBuffer) Row(i int64) ([]types.Value, error) {
	record, err := b.Get(i)
	for b.row = b.row[:0]; len(record) > 0; {
		var v types.Value
		v, record = types.DecodeValue(record)
		b.row = append(b.row, v)
	}
	return b.row, err
}

// EachRow visits the rows in order. visit's row is reused.
func (b *RowBuffer) EachRow(visit func(row []types.Value) error) error {
	for i := range b.Len() {
		row, err := b.Row(i)
		if err != nil {
			return err
		}
		if err := visit(row); err != nil {
			return err
		}
	}
	return nil
}
