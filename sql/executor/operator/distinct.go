package operator

import (
	"github.com/txdb/txdb/internal/quota"
	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/executor/spill"
)

func (p *Program) distinct(n *plan.Distinct, emit step) step {
	if n.Sorted {
		return p.sortedDistinct(n, emit)
	}
	return p.hashDistinct(n, emit)
}

// sortedDistinct emits each row whose key differs from that of the row before.
func (p *Program) sortedDistinct(n *plan.Distinct, emit step) step {
	keys := p.groupKeyEncoder(n.Keys)
	var last keyChange
	input := p.build(n.Input, func() error {
		if !last.differs(keys.key()) {
			return nil
		}
		return emit()
	})
	return func() error {
		last.reset()
		return input()
	}
}

// hashDistinct emits a new row at once while the set of keys seen fits in memory.
// After that it sorts the rows whose keys are not in the set, and emits them last.
func (p *Program) hashDistinct(n *plan.Distinct, emit step) step {
	keys := p.groupKeyEncoder(n.Keys)
	codec := p.rowCodec(n.Keep)
	var (
		seen     spill.Keys
		full     bool
		budget   spill.Budget
		claim    quota.Claim
		overflow *spill.Sorter
		last     keyChange
	)
	input := p.build(n.Input, func() error {
		key := keys.key()
		if _, again := seen.Find(key); again {
			return nil
		}
		full = full || budget.Exceeded(&claim, seen.Bytes())
		if full {
			return overflow.Add(key, codec.save())
		}
		seen.Put(key, 0)
		return emit()
	})
	return func() error {
		full = false
		budget = p.hashBudget()
		overflow = spill.NewSorter(p.conn.Budget())
		last.reset()
		defer func() {
			overflow.Close()
			claim.Release()
			seen.Reset()
			overflow = nil
		}()
		if err := input(); err != nil {
			return err
		}
		return overflow.Each(func(key, record []byte) error {
			if !last.differs(key) {
				return nil
			}
			codec.restore(record)
			return emit()
		})
	}
}
