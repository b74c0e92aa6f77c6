package operator

import (
	"errors"
	"slices"

	"github.com/txdb/txdb/internal/executor/table"
	"github.com/txdb/txdb/internal/pgerr"
	"github.com/txdb/txdb/internal/planner/eval"
	"github.com/txdb/txdb/internal/planner/plan"
	"github.com/txdb/txdb/internal/sql/types"
	"github.com/txdb/txdb/internal/txn"
)

// recheck compiles the test of whether a row still qualifies now that the slots hold newer versions.
func (p *Program) recheck(steps []plan.RecheckStep) eval.Test {
	var computes []step
	var tests []eval.Test
	return func() (bool, error) {
		for _, s := range steps[len(tests):] { // most statements never get here
			computes, tests = append(computes, p.Assign(s.Compute)), append(tests, p.Test(s.Test))
		}
		for i, s := range steps {
			if err := computes[i](); err != nil {
				return false, err
			}
			ok, err := tests[i]()
			if err != nil || !ok && !s.Outer {
				return false, err
			} else if !ok {
				p.setNull(s.Else)
			}
		}
		return true, nil
	}
}

// detour remembers the slots before newer versions overwrite them, since the
// joins below are still using the versions that they read.
type detour struct {
	slots, saved []types.Value
}

func (d *detour) begin() {
	if d.saved == nil {
		d.saved = slices.Clone(d.slots)
	}
}

func (d *detour) end() {
	copy(d.slots, d.saved)
	d.saved = nil
}

func (p *Program) lockRows(n *plan.LockRows, emit step) step {
	decoders := make([]*table.Decoder, len(n.Targets))
	for i, target := range n.Targets {
		decoders[i] = table.NewDecoder(target.Table, target.Table.AllCols(), p.Slots)
		if p.rowLocks == nil {
			p.rowLocks = map[plan.Col]txn.RowMode{}
		}
		p.rowLocks[target.Table.Ref] = max(txn.RowMode(target.Mode), txn.ForShare)
	}
	recheck, d := p.recheck(n.Recheck), &detour{slots: p.Slots}
	return p.build(n.Input, func() error {
		defer d.end()
		for i, target := range n.Targets {
			ref, mode := table.RefOf(p.Slots[target.Table.Ref]), txn.RowMode(target.Mode)
			if p.view.LocksReads() {
				mode = max(mode, txn.ForShare)
			}
			newer, outcome, err := p.view.Lock(ref, mode, txn.WaitPolicy(target.Wait))
			switch {
			case errors.Is(err, txn.ErrNotAvailable):
				return pgerr.New(pgerr.LockNotAvailable, `could not obtain lock on row in relation "%s"`, target.Table.Name)
			case err != nil:
				return err
			case outcome == txn.Changed:
				d.begin()
				decoders[i].Decode(newer)
				ref = newer.Ref
			case outcome == txn.SelfModified && n.WhileCurrent:
			case outcome != txn.Unchanged:
				return nil
			}
			if n.WhileCurrent {
				defer p.view.Unlock(ref)
			}
		}
		if d.saved != nil {
			return when(recheck, emit)()
		}
		return emit()
	})
}
