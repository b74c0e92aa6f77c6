package operator

import (
	"slices"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/eval"
	"github.com/txdb/txdb/sql/types"
)

// recheck compiles the test of whether a row still qualifies, now that the slots hold newer versions of its tables' rows.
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

// slotBackup is a copy of the slots, taken before a recheck overwrites them with newer row versions. The joins
// below are still working with the versions that they read, so the slots are restored once the row is handled.
type slotBackup struct {
	p     *Program
	saved []types.Value
}

// take copies the slots, unless it has done so since the last restore.
func (b *slotBackup) take() {
	if b.saved == nil {
		b.saved = slices.Clone(b.p.Slots)
		b.p.backups = append(b.p.backups, b)
	}
}

// restore puts the slots back, if a copy was taken.
func (b *slotBackup) restore() {
	if b.saved != nil {
		copy(b.p.Slots, b.saved)
		b.saved = nil
		b.p.backups = slices.DeleteFunc(b.p.backups, func(other *slotBackup) bool { return other == b })
	}
}

// updateBackups copies into the backups each slot that differs from before, so that restoring them keeps its new value.
func (p *Program) updateBackups(backups []*slotBackup, before []types.Value) {
	for i, v := range p.Slots {
		if v != before[i] {
			for _, b := range backups {
				b.saved[i] = v
			}
		}
	}
}
