package operator

import (
	"bytes"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/executor/spill"
	"github.com/txdb/txdb/sql/types"
)

// mergeJoin is the inner side of a merge join. Each run emits the rows whose key equals the probe, and reads its sorted
// input only that far. A probe below the last one starts the input again, so the result never depends on the probes' order.
type mergeJoin struct {
	p      *Program
	emit   step
	input  *stream
	rescan *rescanCheck
	probe  func() ([]byte, error)

	// matches holds the records for the probe last, and more those that outgrew it.
	last    []byte
	matches [][]byte
	more    *spill.Buffer
}

// maxMatchBytes bounds mergeJoin.matches.
const maxMatchBytes = 64 << 10

func (p *Program) mergeJoin(n *plan.Lookup, emit step) step {
	// encoder returns nil for NULL, which equals nothing.
	encoder := func(e *plan.Expr) func() ([]byte, error) {
		operand := p.Operand(e)
		order := types.KeyOrder{Collator: n.Equalities[0].Collator()}
		var buf []byte
		return func() ([]byte, error) {
			v, err := operand.Get()
			if err != nil || v.IsNull() {
				return nil, err
			}
			buf = n.Keys[0].Type.AppendKey(buf[:0], v, order)
			return buf, nil
		}
	}
	m := &mergeJoin{p: p, emit: emit, rescan: p.rescanCheck(n.Input), probe: encoder(n.Probes[0])}
	m.input = p.stream(n.Input, n.Keep, encoder(n.Keys[0]))
	p.onRelease(func() {
		m.forget()
		m.matches = nil
	})
	return m.run
}

func (m *mergeJoin) run() error {
	probe, err := m.probe()
	if probe == nil || err != nil {
		return err
	}
	if m.rescan.changed() || len(m.last) == 0 || bytes.Compare(probe, m.last) < 0 {
		m.input.restart()
		m.forget()
	}
	if !bytes.Equal(probe, m.last) {
		if err := m.advanceTo(probe); err != nil {
			return err
		}
	}
	for _, record := range m.matches {
		m.input.codec.restore(record)
		if err := m.p.emitUnlessCanceled(m.emit); err != nil {
			return err
		}
	}
	if m.more == nil {
		return nil
	}
	return m.input.codec.replay(m.more, func() error { return m.p.emitUnlessCanceled(m.emit) })
}

// advanceTo reads the input up to the first key above probe, and keeps the rows that equal it.
func (m *mergeJoin) advanceTo(probe []byte) error {
	m.forget()
	held := 0
	for {
		row, err := m.input.peek()
		if err != nil {
			return err
		}
		order := 1
		if row != nil {
			order = bytes.Compare(row.key, probe)
		}
		switch {
		case order > 0:
			m.last = append(m.last, probe...)
			return nil
		case order < 0:
		case held < maxMatchBytes:
			held += len(row.record) + valueBytes
			m.matches = append(m.matches, row.record)
		default:
			if m.more == nil {
				m.more = spill.NewBuffer(m.p.conn.Budget())
			}
			if err := m.more.Append(row.record); err != nil {
				return err
			}
		}
		m.input.skip()
	}
}

func (m *mergeJoin) forget() {
	m.last = m.last[:0]
	m.matches = m.matches[:0]
	m.more.Close()
	m.more = nil
}
