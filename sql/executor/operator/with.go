package operator

import (
	"github.com/txdb/txdb/internal/quota"
	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/executor/spill"
	"github.com/txdb/txdb/sql/types"
)

// materialized is the stored result of a WITH query, shared by its readers. The
// query runs only as far as one of them has read.
type materialized struct {
	p       *Program
	source  *producer
	depends *dependence
	saver   *saver
	rows    *spill.Buffer
	// writes is set for a data-modifying query, which runs to its end at once.
	// Its error is kept, so that it ends the statement even if a condition passes over it.
	writes     step
	writeError error
}

func (p *Program) materialized(cte *plan.CTE) *materialized {
	if m := p.ctes[cte]; m != nil {
		return m
	}
	m := &materialized{p: p, saver: p.saver(cte.Cols), depends: p.dependence(cte.Input)}
	if cte.Writes {
		m.writes = p.build(cte.Input, m.store)
	} else {
		m.source = p.producer(cte.Input)
	}
	p.onRelease(func() { m.rows.Close() })
	p.ctes[cte] = m
	return m
}

func (m *materialized) store() error { return m.rows.Append(m.saver.save()) }

// refresh starts the query, unless it has been started for the present outer row.
func (m *materialized) refresh() error {
	if !m.depends.changed() {
		return m.writeError
	}
	m.rows.Close()
	m.rows = spill.NewBuffer(m.p.host.Budget())
	if m.writes != nil {
		m.writeError = m.writes()
		return m.writeError
	}
	m.source.restart()
	return nil
}

// row returns the row at a position, or found false past the last.
func (m *materialized) row(position int64) (record []byte, found bool, err error) {
	for position >= m.rows.Len() {
		if m.source == nil {
			return nil, false, nil
		}
		found, err = m.source.advance()
		if !found {
			return nil, false, err
		}
		if err := m.store(); err != nil {
			return nil, false, err
		}
	}
	record, err = m.rows.Get(position)
	return record, err == nil, err
}

func (p *Program) cteScan(n *plan.CTEScan, emit step) step {
	m, saver := p.materialized(n.CTE), p.saver(n.Cols)
	// While a reader is suspended in a producer, another may have run the query for other outer values.
	correlated := !plan.Free(n).Empty()
	if p.readsAll && !correlated && !plan.Volatile(n.CTE.Input) {
		store := m.store
		return func() error {
			if err := m.refresh(); err != nil {
				return err
			}
			if err := m.source.drain(store); err != nil {
				return err
			}
			return saver.replay(m.rows, emit)
		}
	}
	return func() error {
		for position := int64(0); ; position++ {
			if position == 0 || correlated {
				if err := m.refresh(); err != nil {
					return err
				}
			}
			record, found, err := m.row(position)
			if !found {
				return err
			}
			if err := p.Env.Interrupted(); err != nil {
				return err
			}
			saver.restore(record)
			if err := emit(); err != nil {
				return err
			}
		}
	}
}

func (p *Program) recursion(n *plan.Recursion, emit step) step {
	var previous, next *spill.Buffer
	var seen map[string]struct{}
	var seenBytes int64
	var claim quota.Claim
	var round int64
	saver, keyer := p.saver(n.Cols), p.groupKeyer(n.Cols)
	add := func() error {
		if n.Distinct {
			key := keyer.key()
			if _, again := seen[string(key)]; again {
				return nil
			}
			seen[string(key)] = struct{}{}
			seenBytes += int64(len(key)) + keyOverhead
			if err := claim.Cover(p.memory, 2*seenBytes); err != nil { // the map cannot spill, and grows by doubling
				return err
			}
		}
		if err := next.Append(saver.save()); err != nil {
			return err
		}
		return emit()
	}
	p.rounds[n.Round] = &previous
	start := p.build(n.Start.Input, then(p.copier(n.Cols, n.Start.Cols), add))
	advance := p.build(n.Step.Input, then(p.copier(n.Cols, n.Step.Cols), add))
	return func() error {
		previous, next, seen, seenBytes = spill.NewBuffer(p.host.Budget()), spill.NewBuffer(p.host.Budget()), map[string]struct{}{}, 0
		defer func() {
			previous.Close()
			next.Close()
			claim.Release()
			seen = nil
		}()
		err := start()
		for err == nil && next.Len() > 0 {
			previous.Close()
			previous, next, round = next, previous, round+1
			p.Slots[n.Round] = types.NewInt(round)
			err = advance()
		}
		return err
	}
}

func (p *Program) workScan(n *plan.WorkScan, emit step) step {
	previous, saver := p.rounds[n.Round], p.saver(n.Cols)
	return func() error { return saver.replay(*previous, emit) }
}
