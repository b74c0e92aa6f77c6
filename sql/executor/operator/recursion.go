package operator

import (
	"github.com/txdb/txdb/internal/quota"
	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/executor/spill"
	"github.com/txdb/txdb/sql/types"
)

// recursion compiles WITH RECURSIVE. Each round reads the rows of the previous one, through a WorkScan, until a round adds none.
func (p *Program) recursion(n *plan.Recursion, emit step) step {
	var previous, next *spill.Buffer
	var seen map[string]struct{}
	var seenBytes int64
	var claim quota.Claim
	var round int64
	rowCodec := p.rowCodec(n.Cols)
	keyEncoder := p.groupKeyEncoder(n.Cols)
	add := func() error {
		if n.Distinct {
			key := keyEncoder.key()
			if _, again := seen[string(key)]; again {
				return nil
			}
			seen[string(key)] = struct{}{}
			seenBytes += int64(len(key)) + keyOverhead
			if err := claim.Cover(p.memory, 2*seenBytes); err != nil { // the map cannot spill, and grows by doubling
				return err
			}
		}
		if err := next.Append(rowCodec.save()); err != nil {
			return err
		}
		return emit()
	}
	p.rounds[n.Round] = &previous
	start := p.build(n.Start.Input, then(p.copyColumns(n.Cols, n.Start.Cols), add))
	advance := p.build(n.Step.Input, then(p.copyColumns(n.Cols, n.Step.Cols), add))
	return func() error {
		previous = spill.NewBuffer(p.conn.Budget())
		next = spill.NewBuffer(p.conn.Budget())
		seen = map[string]struct{}{}
		seenBytes = 0
		defer func() {
			previous.Close()
			next.Close()
			claim.Release()
			seen = nil
		}()
		if err := start(); err != nil {
			return err
		}
		for next.Len() > 0 {
			previous.Close()
			previous, next = next, previous
			round++
			p.Slots[n.Round] = types.NewInt(round)
			if err := advance(); err != nil {
				return err
			}
		}
		return nil
	}
}

func (p *Program) workScan(n *plan.WorkScan, emit step) step {
	previous := p.rounds[n.Round]
	rowCodec := p.rowCodec(n.Cols)
	return func() error { return rowCodec.replay(*previous, emit) }
}
