package operator

import (
	"cmp"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/txn"
)

func (m *modifier) insert(a *action) error {
	if err := m.compute(a, nil); err != nil {
		return err
	}
	s, err := m.route()
	if err != nil {
		return err
	}
	if m.conflict != nil && s.unidentified != nil {
		return s.unidentified
	}
	if proceed, err := m.completeInsert(s, a); !proceed {
		return err
	}
	for m.conflict != nil {
		existing, found, err := s.writer.FindConflict(m.p.view, m.arbitersIn(s))
		if err != nil {
			return err
		}
		if !found {
			break
		}
		if again, err := m.resolveConflict(s, existing); !again || err != nil {
			return err
		}
	}
	if err := s.aroundWrite(plan.DoInsert, func() error { return s.writer.Insert(m.p.view) }); err != nil {
		return err
	}
	return m.finishRow(s, a)
}

// completeInsert takes the new row in a store through its BEFORE triggers and its checks. It reports whether to insert it.
func (m *modifier) completeInsert(s *store, a *action) (proceed bool, err error) {
	if proceed, err := s.fireBeforeRow(plan.DoInsert); !proceed {
		return false, err
	}
	if s != m.own && s.triggers[plan.DoInsert].beforeRow != nil {
		if fits, err := s.writer.FitsPartition(); !fits {
			return false, cmp.Or[error](err, pgerr.New(pgerr.FeatureNotSupported,
				"moving row to another partition during a BEFORE FOR EACH ROW trigger is not supported"))
		}
	}
	if err := m.checkPolicies(s, a); err != nil {
		return false, err
	}
	err = s.writer.Complete()
	if err == nil && s == m.own {
		err = s.writer.CheckPartition()
	}
	s.returnNewRow()
	return err == nil, err
}

// resolveConflict applies ON CONFLICT to an existing row. again says that the row has changed, so the caller must search again.
func (m *modifier) resolveConflict(s *store, existing txn.Entry) (again bool, err error) {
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
	switch _, outcome, err := view.LockRowToWrite(existing.Ref, s.writer.ModeFor(m.valuesIn(s, a))); {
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
	copy(m.own.slotsOf(m.OnConflict.Excluded), m.own.writer.Row)
	m.decodeOld(s, existing)
	if ok, err := a.condition(); !ok || err != nil {
		return false, err
	}
	if err := m.compute(a, m.own.old); err != nil {
		return false, err
	}
	s.takeNewRow()
	mode, err := m.lockMode(s, a)
	if err != nil {
		return false, err
	}
	return false, m.write(s, a, existing.Ref, mode)
}
