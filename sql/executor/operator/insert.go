package operator

import (
	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/txn"
)

func (m *modifier) insert(a *action) error {
	if err := m.compute(a, nil); err != nil {
		return err
	}
	if proceed, err := m.fireBeforeRow(a); !proceed {
		return err
	}
	if err := m.writer.Complete(); err != nil {
		return err
	}
	for m.conflict != nil {
		existing, found, err := m.writer.FindConflict(m.p.view, m.OnConflict.Arbiters)
		if err != nil {
			return err
		}
		if !found {
			break
		}
		if again, err := m.resolveConflict(existing); !again || err != nil {
			return err
		}
	}
	if err := m.queueWrite(a); err != nil {
		return err
	}
	return m.finishRow(a, m.writer.Insert(m.p.view))
}

// resolveConflict applies ON CONFLICT to an existing row. again says that the row has changed, so the caller must search again.
func (m *modifier) resolveConflict(existing txn.Entry) (again bool, err error) {
	a := m.conflict
	view := m.p.view
	var unseen error // set if the transaction's snapshot does not show the row
	if m.p.conn.Txn().UsesSnapshot() && existing.Version > view.Snapshot() {
		unseen = pgerr.New(pgerr.SerializationFailure, "could not serialize access due to concurrent update").
			WithDetail(`The conflicting row of table "%s" was written after this transaction's snapshot was taken.`, m.Target.Name)
	}
	if unseen == nil {
		if err := view.RecordRow(existing.Key); err != nil {
			return false, err
		}
	}
	if a.Kind == plan.DoNothing {
		return false, unseen
	}
	switch _, outcome, err := view.LockRowToWrite(existing.Ref, m.writer.ModeFor(a.Values)); {
	case err != nil:
		return false, err
	case outcome == txn.SelfModified || outcome == txn.ModifiedLater:
		return false, pgerr.New(pgerr.CardinalityViolation, "ON CONFLICT DO UPDATE command cannot affect row a second time").
			WithHint("Ensure that no rows proposed for insertion within the same command have duplicate constrained values.")
	case outcome != txn.Unchanged:
		return true, nil
	case unseen != nil:
		return false, unseen
	}
	copy(m.slotsOf(m.OnConflict.Excluded), m.writer.Row)
	m.decoder.Decode(existing)
	if ok, err := a.condition(); !ok || err != nil {
		return false, err
	}
	if err := m.compute(a, m.old); err != nil {
		return false, err
	}
	mode, err := m.lockMode(a)
	if err != nil {
		return false, err
	}
	return false, m.write(a, existing.Ref, mode)
}
