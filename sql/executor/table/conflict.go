package table

import (
	"bytes"
	"slices"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/txn"
)

// FindConflict looks for a row that Row would duplicate in one of the given
// indexes. If there is none, the keys stay reserved for Insert.
func (w *Writer) FindConflict(view *txn.View, arbiters []*plan.Index) (row txn.Entry, found bool, err error) {
	var reserved []*entry
	for _, arbiter := range arbiters {
		ix := w.primary
		if !arbiter.Clustered() {
			ix = w.indexes[slices.IndexFunc(w.indexes, func(ix *index) bool { return ix.Index == arbiter })]
		}
		if err := w.locate(ix, &ix.updated, txn.Ref{}); err != nil {
			return row, false, err
		}
		if !ix.updated.present || !ix.updated.unique {
			continue
		}
		row, found, err = view.Probe(ix.updated.place, ix.updated.key, true)
		if err != nil {
			return row, false, err
		}
		if !found {
			reserved = append(reserved, &ix.updated)
			continue
		}
		for _, e := range reserved {
			view.Unreserve(e.place, e.key)
		}
		if ix.Clustered() {
			return row, true, nil
		}
		place, key, _ := ReadEntry(w.target.Relation, row.Value, nil)
		row, found, err = view.Probe(place, key, false)
		if err != nil || found && w.stillConflicts(view, ix, key) {
			return row, found, err
		}
		return w.FindConflict(view, arbiters) // the row changed between the two probes
	}
	return row, false, nil
}

// stillConflicts reports whether the index's entry for Row still leads to the given row.
func (w *Writer) stillConflicts(view *txn.View, ix *index, rowKey []byte) bool {
	e, found, err := view.Probe(ix.updated.place, ix.updated.key, false)
	if err != nil || !found {
		return false // an error comes again when the search is repeated
	}
	_, key, _ := ReadEntry(w.target.Relation, e.Value, nil)
	return bytes.Equal(key, rowKey)
}
