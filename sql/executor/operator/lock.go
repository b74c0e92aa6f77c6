package operator

import (
	"errors"
	"slices"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/eval"
	"github.com/txdb/txdb/sql/executor/table"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/txn"
)

// recheck compiles the test of whether a row still qualifies now that the slots hold newer versions.
func (p *Program) recheck(steps []plan.RecheckStep) eval.Test {
	var test eval.Test
	return func() (bool, error) {
		if test == nil { // most statements never get here
			test = p.recheckSteps(steps)
		}
		return test()
	}
}

func (p *Program) recheckSteps(steps []plan.RecheckStep) eval.Test {
	tests := make([]eval.Test, len(steps))
	for i, s := range steps {
		switch {
		case s.Test != nil:
			tests[i] = p.Filter(s.Test)
		case s.Compute != nil:
			compute := p.Assign(s.Compute)
			tests[i] = func() (bool, error) { return true, compute() }
		default:
			matches := p.recheckSteps(s.Outer)
			tests[i] = func() (bool, error) {
				ok, err := matches()
				if !ok {
					p.setNull(s.Else)
				}
				return true, err
			}
		}
	}
	return func() (bool, error) {
		for _, test := range tests {
			if ok, err := test(); !ok || err != nil {
				return false, err
			}
		}
		return true, nil
	}
}

// detour remembers the slots before newer versions overwrite them, since the
// joins below are still using the versions that they read.
type detour struct {
	p     *Program
	saved []types.Value
}

func (d *detour) begin() {
	if d.saved == nil {
		d.saved = slices.Clone(d.p.Slots)
		d.p.detours = append(d.p.detours, d)
	}
}

func (d *detour) end() {
	if d.saved != nil {
		copy(d.p.Slots, d.saved)
		d.saved = nil
		d.p.detours = slices.DeleteFunc(d.p.detours, func(other *detour) bool { return other == d })
	}
}

// keepChanges makes the given detours leave the slots that differ from before as they are now.
func (p *Program) keepChanges(detours []*detour, before []types.Value) {
	for i, v := range p.Slots {
		if v != before[i] {
			for _, d := range detours {
				d.saved[i] = v
			}
		}
	}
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
	recheck, d := p.recheck(n.Recheck), &detour{p: p}
	return p.build(n.Input, func() error {
		defer d.end()
		for i, target := range n.Targets {
			ref, mode := table.RefOf(p.Slots[target.Table.Ref]), txn.RowMode(target.Mode)
			if p.view.LocksReads() {
				mode = max(mode, txn.ForShare)
			}
			newer, outcome, err := p.view.LockRow(ref, mode, txn.WaitPolicy(target.Wait))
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
				defer p.view.UnlockRow(ref)
			}
		}
		if d.saved != nil {
			return when(recheck, emit)()
		}
		return emit()
	})
}
