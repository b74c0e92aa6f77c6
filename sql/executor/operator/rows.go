package operator

import (
	"bytes"
	"cmp"
	"encoding/binary"

	"github.com/txdb/txdb/internal/quota"
	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/executor/spill"
	"github.com/txdb/txdb/sql/types"
)

// saver moves some slots to and from bytes.
type saver struct {
	slots  []types.Value
	cols   []plan.Col
	buf    []byte
	memory *quota.Account
	claim  quota.Scratch
}

func (p *Program) saver(cols []plan.Col) *saver {
	return &saver{slots: p.Slots, cols: cols, memory: p.memory}
}

// save returns the slots' values, in a buffer that the next call reuses.
func (s *saver) save() []byte {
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

// claimRow ends the connection if the row does not fit, since encoding cannot fail.
func claimRow(claim *quota.Scratch, memory *quota.Account, row []byte) {
	if err := claim.Resize(memory, int64(cap(row))); err != nil {
		panic(err)
	}
}

// restore fills the slots with values that alias record, which must not be save's own buffer.
func (s *saver) restore(record []byte) {
	for _, col := range s.cols {
		s.slots[col], record = types.DecodeValue(record)
	}
}

// replay emits each saved row of a buffer.
func (s *saver) replay(rows *spill.Buffer, emit step) error {
	return rows.Each(func(record []byte) error {
		s.restore(record)
		return emit()
	})
}

// keyer encodes some slots so that the bytes sort and compare as the values do.
type keyer struct {
	p     *Program
	keys  []plan.SortKey
	buf   []byte
	claim quota.Scratch
}

func (p *Program) keyer(keys []plan.SortKey) *keyer { return &keyer{p: p, keys: keys} }

func (p *Program) groupKeyer(cols []plan.Col) *keyer {
	keys := make([]plan.SortKey, len(cols))
	for i, col := range cols {
		keys[i].Col = col
	}
	return p.keyer(keys)
}

func (k *keyer) appendTo(buf []byte) []byte {
	for _, key := range k.keys {
		buf = k.p.columns.Info[key.Col].Type.AppendKey(buf, k.p.Slots[key.Col], key.Order)
		if len(buf) > largeRow {
			claimRow(&k.claim, k.p.memory, buf)
		}
	}
	return buf
}

// key returns the encoding, in a buffer that the next call reuses.
func (k *keyer) key() []byte {
	k.buf = k.appendTo(k.buf[:0])
	return k.buf
}

// boundary tells where a key differs from the one before.
type boundary struct {
	previous []byte
	started  bool
}

func (b *boundary) crossed(key []byte) bool {
	if b.started && bytes.Equal(key, b.previous) {
		return false
	}
	b.previous, b.started = append(b.previous[:0], key...), true
	return true
}

// dependence tells when something computed from a node must be computed again:
// in a new statement, or when a column that it reads from outside has changed.
// For a volatile node, every new outer row is a change, even with equal values.
type dependence struct {
	outer *saver
	runs  []*int64
	boundary
}

func (p *Program) dependence(node plan.Node) *dependence {
	d := &dependence{outer: p.saver(plan.Free(node).List())}
	for _, col := range d.outer.cols {
		if runs := p.runs[col]; runs != nil && plan.Volatile(node) {
			d.runs = append(d.runs, runs)
		}
	}
	p.onRelease(d.forget)
	return d
}

// correlated is build for a node that runs for each outer row. It counts the
// runs for the volatile nodes inside, under those of the outer columns that no
// node around it counts already.
func (p *Program) correlated(node plan.Node, emit step) step {
	if !plan.Volatile(node) {
		return p.build(node, emit)
	}
	runs, around := new(int64), p.runs
	p.runs = map[plan.Col]*int64{}
	for col := range plan.Free(node).All() {
		p.runs[col] = cmp.Or(around[col], runs)
	}
	run := p.build(node, emit)
	p.runs = around
	return func() error {
		*runs++
		return run()
	}
}

func (d *dependence) changed() bool {
	key := d.outer.save()
	for _, runs := range d.runs {
		key = binary.AppendVarint(key, *runs)
	}
	return d.crossed(key)
}

func (d *dependence) forget() { d.started = false }

func (p *Program) setNull(cols []plan.Col) {
	for _, col := range cols {
		p.Slots[col] = types.Null
	}
}

// copier returns a step that copies the slots from to the slots to.
func (p *Program) copier(to, from []plan.Col) step {
	return func() error {
		for i, col := range to {
			p.Slots[col] = p.Slots[from[i]]
		}
		return nil
	}
}
