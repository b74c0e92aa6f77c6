package operator

import (
	"errors"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/executor/table"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/txn"
)

// lockRows compiles FOR UPDATE and its relatives. If a row has changed since the
// snapshot, it locks the newer version, and emits that only if it passes the recheck.
func (p *Program) lockRows(n *plan.LockRows, emit step) step {
	decoders := make([]func(txn.Entry), len(n.Targets))
	for i, target := range n.Targets {
		decoders[i] = p.familyDecoder(target.Table)
		if p.rowLocks == nil {
			p.rowLocks = map[plan.Col]txn.RowMode{}
		}
		p.rowLocks[target.Table.Ref] = max(txn.RowMode(target.Mode), txn.ForShare)
	}
	recheck := p.recheck(n.Recheck)
	backup := &slotBackup{p: p}
	return p.build(n.Input, func() error {
		defer backup.restore()
		for i, target := range n.Targets {
			ref := table.RefOf(p.Slots[target.Table.Ref])
			mode := txn.RowMode(target.Mode)
			if p.view.LocksReads() {
				mode = max(mode, txn.ForShare)
			}
			newer, outcome, err := p.view.LockRow(ref, mode, txn.WaitPolicy(target.Wait))
			switch {
			case errors.Is(err, txn.ErrNotAvailable):
				return pgerr.New(pgerr.LockNotAvailable, `could not obtain lock on row in relation "%s"`, target.Table.Name)
			case err != nil:
				return err
			case outcome == txn.Relocated:
				return errMoved()
			case outcome == txn.Changed:
				backup.take()
				decoders[i](newer)
				ref = newer.Ref
			case outcome == txn.ModifiedLater && n.WhileCurrent: // a cursor still shows a row that its own transaction has changed
			case outcome != txn.Unchanged: // the row is gone or skipped
				return nil
			}
			if n.WhileCurrent {
				defer p.view.UnlockRow(ref)
			}
		}
		if backup.saved != nil {
			return when(recheck, emit)()
		}
		return emit()
	})
}
