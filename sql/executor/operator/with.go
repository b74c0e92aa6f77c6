package operator

import (
	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/executor/spill"
)

// materialized is the stored result of a WITH query, shared by its readers. The
// query runs only as far as one of them has read.
type materialized struct {
	p        *Program
	source   *coroutine
	rescan   *rescanCheck
	rowCodec *rowCodec
	rows     *spill.Buffer
	// writes is set for a data-modifying query, which runs to its end at once.
	// Its error is kept, so that it ends the statement even if a tentative condition ignores it.
	writes     step
	writeError error
}

func (p *Program) materialized(cte *plan.CTE) *materialized {
	if m := p.ctes[cte]; m != nil {
		return m
	}
	m := &materialized{p: p, rowCodec: p.rowCodec(cte.Cols), rescan: p.rescanCheck(cte.Input)}
	if cte.Writes {
		m.writes = p.build(cte.Input, m.fileNode)
	} else {
		m.source = p.coroutine(cte.Input)
	}
	p.onRelease(func() { m.rows.Close() })
	p.ctes[cte] = m
	return m
}

func (m *materialized) fileNode() error { return m.rows.Append(m.rowCodec.save()) }

// refresh starts the query, unless it has been started for the present outer row.
func (m *materialized) refresh() error {
	if !m.rescan.changed() {
		return m.writeError
	}
	m.rows.Close()
	m.rows = spill.NewBuffer(m.p.conn.Budget())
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
		if err := m.fileNode(); err != nil {
			return nil, false, err
		}
	}
	record, err = m.rows.Get(position)
	return record, err == nil, err
}

func (p *Program) cteScan(n *plan.CTEScan, emit step) step {
	m := p.materialized(n.CTE)
	rowCodec := p.rowCodec(n.Cols)
	// While a reader is suspended in a coroutine, another may have run the query for other outer values.
	correlated := !plan.Free(n).Empty()
	if p.readsAll && !correlated && !plan.Volatile(n.CTE.Input) { // it is faster to store all rows first
		fileNode := m.fileNode
		return func() error {
			if err := m.refresh(); err != nil {
				return err
			}
			if err := m.source.drain(fileNode); err != nil {
				return err
			}
			return rowCodec.replay(m.rows, emit)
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
			rowCodec.restore(record)
			if err := emit(); err != nil {
				return err
			}
		}
	}
}
