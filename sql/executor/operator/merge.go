package operator

import (
	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/txn"
)

// choose returns the action for the row in the slots, or nil.
func (m *modifier) choose() (*action, error) {
	if m.Merge == nil {
		return m.actions[0], nil
	}
	kind := plan.Matched
	if m.p.Slots[m.Old.Ref].IsNull() {
		kind = plan.OnlyInSource
	} else if m.p.Slots[m.Merge.InSource].IsNull() {
		kind = plan.OnlyInTarget
	}
	for _, a := range m.actions {
		if a.When == kind {
			if ok, err := a.condition(); ok || err != nil {
				return a, err
			}
		}
	}
	return nil, nil
}

// mergeAgain decides anew about a row whose target has changed. If the two no
// longer match, each is treated as a row that the other table lacks.
func (m *modifier) mergeAgain(s *store, newer txn.Entry, outcome txn.Outcome) error {
	if outcome == txn.SelfModified {
		return pgerr.New(pgerr.CardinalityViolation, "MERGE command cannot affect row a second time").
			WithHint("Ensure that not more than one source row matches any one target row.")
	}
	m.backup.take()
	inSource := !m.p.Slots[m.Merge.InSource].IsNull()
	inTarget := outcome == txn.Changed
	if inTarget {
		m.decodeOld(s, newer)
		var err error
		inTarget, err = m.qualifies() // the row may have left the view
		if err != nil {
			return err
		}
	}
	if inTarget {
		matches, err := m.joins()
		if err != nil {
			return err
		}
		if matches || !inSource {
			return m.process()
		}
		m.p.setNull(m.Merge.SourceCols)
		if err := m.process(); err != nil {
			return err
		}
		copy(m.p.Slots, m.backup.saved)
	}
	if !inSource {
		return nil
	}
	m.p.setNull(m.Old.AllCols().List())
	return m.process()
}
