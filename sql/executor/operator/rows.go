package operator

import (
	"bytes"

	"github.com/txdb/txdb/internal/quota"
	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/executor/spill"
	"github.com/txdb/txdb/sql/types"
)

// rowCodec encodes some slots as a record, and restores them from one.
type rowCodec struct {
	slots  []types.Value
	cols   []plan.Col
	buf    []byte
	memory *quota.Account
	claim  quota.Scratch
}

func (p *Program) rowCodec(cols []plan.Col) *rowCodec {
	return &rowCodec{slots: p.Slots, cols: cols, memory: p.memory}
}

// save returns the slots' values, in a buffer that the next call reuses.
func (s *rowCodec) save() []byte {
	s.buf = s.buf[:0]
	for _, col := range s.cols {
		s.buf = types.AppendValue(s.buf, s.slots[col])
		if len(s.buf) > largeRow {
			claimRow(&s.claim, s.memory, s.buf)
		}
	}
	return s.buf
}

// largeRow is the size from which an encoded row is counted.
const largeRow = 1 << 20

// claimRow charges a large row to the account. Encoding cannot return an error, so a refusal is a panic, which ends the connection.
func claimRow(claim *quota.Scratch, memory *quota.Account, row []byte) {
	if err := claim.Resize(memory, int64(cap(row))); err != nil {
		panic(err)
	}
}

// restore fills the slots with values that alias record, which must not be save's own buffer.
func (s *rowCodec) restore(record []byte) {
	for _, col := range s.cols {
		s.slots[col], record = types.DecodeValue(record)
	}
}

// replay emits each saved row of a buffer.
func (s *rowCodec) replay(rows *spill.Buffer, emit step) error {
	return rows.Each(func(record []byte) error {
		s.restore(record)
		return emit()
	})
}

// slotCopy keeps the values of some slots while other code overwrites those.
type slotCopy struct {
	slots  []types.Value
	cols   []plan.Col
	values []types.Value
}

func (p *Program) slotCopy(cols []plan.Col) *slotCopy {
	c := &slotCopy{slots: p.Slots, cols: cols, values: make([]types.Value, len(cols))}
	p.onRelease(func() { clear(c.values) })
	return c
}

func (c *slotCopy) save() {
	for i, col := range c.cols {
		c.values[i] = c.slots[col]
	}
}

func (c *slotCopy) restore() {
	for i, col := range c.cols {
		c.slots[col] = c.values[i]
	}
}

// keyEncoder encodes some slots so that the bytes sort and compare as the values do.
type keyEncoder struct {
	p     *Program
	keys  []plan.SortKey
	buf   []byte
	claim quota.Scratch
}

func (p *Program) keyEncoder(keys []plan.SortKey) *keyEncoder { return &keyEncoder{p: p, keys: keys} }

// groupKeyEncoder returns an encoder for keys that are only compared for equality.
func (p *Program) groupKeyEncoder(cols []plan.Col) *keyEncoder {
	keys := make([]plan.SortKey, len(cols))
	for i, col := range cols {
		keys[i] = plan.SortKey{Col: col, Order: p.columns.GroupOrder(col)}
	}
	return p.keyEncoder(keys)
}

func (k *keyEncoder) appendTo(buf []byte) []byte {
	for _, key := range k.keys {
		buf = k.p.columns.Info[key.Col].Type.AppendKey(buf, k.p.Slots[key.Col], key.Order)
		if len(buf) > largeRow {
			claimRow(&k.claim, k.p.memory, buf)
		}
	}
	return buf
}

// key returns the encoding, in a buffer that the next call reuses.
func (k *keyEncoder) key() []byte {
	k.buf = k.appendTo(k.buf[:0])
	return k.buf
}

// keyChange tells where a sequence of keys changes its value.
type keyChange struct {
	previous []byte
	started  bool
}

// differs reports whether key is the first, or unlike that of the previous call.
func (c *keyChange) differs(key []byte) bool {
	if c.started && bytes.Equal(key, c.previous) {
		return false
	}
	c.previous = append(c.previous[:0], key...)
	c.started = true
	return true
}

// reset makes the next key the first.
func (c *keyChange) reset() { c.started = false }

// emitRow puts a row that came from outside the plan in the slots, and emits it.
func (p *Program) emitRow(cols []plan.Col, row []types.Value, emit step) error {
	for i, col := range cols {
		p.Slots[col] = row[i]
	}
	return p.emitUnlessCanceled(emit)
}

// emitUnlessCanceled is for an operator that may produce many rows without reading any, and so must check for cancellation itself.
func (p *Program) emitUnlessCanceled(emit step) error {
	if err := p.Env.Interrupted(); err != nil {
		return err
	}
	return emit()
}

func (p *Program) setNull(cols []plan.Col) {
	for _, col := range cols {
		p.Slots[col] = types.Null
	}
}

// copyColumns returns a step that copies the slots from to the slots to.
func (p *Program) copyColumns(to, from []plan.Col) step {
	return func() error {
		for i, col := range to {
			p.Slots[col] = p.Slots[from[i]]
		}
		return nil
	}
}

// What a Value, and a key in a Go map, take besides their contents.
const (
	valueBytes  = 24
	keyOverhead = 48
)
