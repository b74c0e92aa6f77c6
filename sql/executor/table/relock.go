package table

import (
	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/txn"
)

// relock locks a row again if stored code may have run since it was locked. That code may have written it, and a trigger
// may have made the write need a stronger mode. A trigger that has run no statement leaves no trace in the view.
func (w *Writer) relock(view *txn.View, row txn.Ref, mode txn.RowMode, kind plan.ActionKind) error {
	if !view.HasLater() && w.target.Fired == nil {
		return nil
	}
	_, outcome, err := view.LockRowToWrite(row, mode)
	if err != nil || outcome == txn.Unchanged {
		return err
	}
	return ErrWrittenMeanwhile(kind)
}

// ErrWrittenMeanwhile refuses to write a row that stored code has written since it was read, as one of the two changes would be lost.
func ErrWrittenMeanwhile(kind plan.ActionKind) error {
	verb := "updated"
	if kind == plan.DoDelete {
		verb = "deleted"
	}
	return pgerr.New(pgerr.TriggeredDataChangeViolation,
		"tuple to be %s was already modified by an operation triggered by the current command", verb).
		WithHint("Consider using an AFTER trigger instead of a BEFORE trigger to propagate changes to other rows.")
}
