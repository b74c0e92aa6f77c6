package table

import (
	"slices"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/txn"
)

// FitsPartition reports whether Row belongs in the table. Any row does unless that is a partition.
func (w *Writer) FitsPartition() (bool, error) {
	if w.inPartition == nil {
		return true, nil
	}
	return w.inPartition()
}

// CheckPartition refuses a Row that does not belong in the table.
func (w *Writer) CheckPartition() error {
	if fits, err := w.FitsPartition(); fits || err != nil {
		return err
	}
	return w.rowViolation(pgerr.CheckViolation, `new row for relation "%s" violates partition constraint`, w.target.Name)
}

// ErrNoPartition is the error for a row of a partitioned table that has no partition for its key.
func (w *Writer) ErrNoPartition(key []types.Value) error {
	t := w.target
	err := Violation(pgerr.CheckViolation, t.Schema, t.Relation, "", `no partition of relation "%s" found for row`, t.Name)
	ix := &catalog.Index{}
	for _, column := range t.Partitioning.Keys {
		ix.Keys = append(ix.Keys, column.IndexKey)
	}
	if !w.conn.Catalog().User.MayBeShown(t.Relation, ix.KeyColumns()...) {
		return err
	}
	names := w.conn.KeyNames(t.Relation, ix)
	texts := make([]string, len(key))
	for i, v := range key {
		texts[i] = valueText(w.env.Style(), t.Family.Key.Exprs[i].Type, v)
	}
	return err.WithDetail("Partition key of the failing row contains %s = %s.", parenthesized(names), parenthesized(texts))
}

func isAmong(references []catalog.Reference, key *catalog.ForeignKey) bool {
	return slices.ContainsFunc(references, func(r catalog.Reference) bool { return r.Key.OID == key.OID })
}

// RequireMovable refuses to move a row from under a table that is referenced and lies between this partition and root.
func (w *Writer) RequireMovable(root *plan.Target) error {
	for _, r := range w.target.References {
		if r.Key.Parent != w.target.OID && !isAmong(root.References, r.Key) {
			return pgerr.New(pgerr.FeatureNotSupported, "cannot move tuple across partitions when a non-root ancestor "+
				"of the source partition is directly referenced in a foreign key")
		}
	}
	return nil
}

// MoveOut is Delete for a row that goes to another partition of root. For the foreign keys that refer
// to root that is an update, which QueueKeyChange reports.
func (w *Writer) MoveOut(view *txn.View, row txn.Ref, root *plan.Target) error {
	_, outcome, err := view.LockRowToWrite(row, txn.ForUpdate)
	if err != nil {
		return err
	}
	if outcome != txn.Unchanged {
		return ErrWrittenMeanwhile(plan.DoUpdate)
	}
	if err := view.Move(row, row.Place, Prefix(root.FileNode)); err != nil {
		return err
	}
	if err := w.captureDelete(); err != nil {
		return err
	}
	if err := w.unindex(view, row); err != nil {
		return err
	}
	own := slices.DeleteFunc(slices.Clone(w.target.References), func(r catalog.Reference) bool { return isAmong(root.References, r.Key) })
	return w.queueReferences(own, w.Row, nil)
}

// QueueKeyChange queues the actions of the foreign keys that refer to a partitioned table, for a row that has moved and is now Row.
func (w *Writer) QueueKeyChange(old []types.Value) error {
	w.noteChanges(old)
	return w.queueReferences(w.target.References, old, w.Row)
}
