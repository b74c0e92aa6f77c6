package operator

import (
	"github.com/txdb/txdb/internal/executor/spill"
	"github.com/txdb/txdb/internal/planner/plan"
	"github.com/txdb/txdb/internal/quota"
	"github.com/txdb/txdb/internal/sql/types"
)

// materialized is the stored result of a WITH query, shared by its readers.
type materialized struct {
	fill step
	rows *spill.Buffer
}

func (p *Program) materialized(cte *plan.CTE) *materialized {
	if m := p.ctes[cte]; m != nil {
		return m
	}
	m, saver, depends := &materialized{}, p.saver(cte.Cols), p.dependence(plan.Free(cte.Input))
	run := p.build(cte.Input, func() error { return m.rows.Append(saver.save()) })
	m.fill = func() error {
		if !depends.changed() {
			return nil
		}
		m.rows.Close()
		m.rows = spill.NewBuffer(p.host.Budget())
		return run()
	}
	p.onRelease(func() { m.rows.Close() })
	p.ctes[cte] = m
	return m
}

func (p *Program) cteScan(n *plan.CTEScan, emit step) step {
	m, saver := p.materialized(n.CTE), p.saver(n.Cols)
	return then(m.fill, func() error { return saver.replay(m.rows, emit) })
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
