package table

import (
	"bytes"
	"slices"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/txn"
)

// FindConflict looks for a row that Row would duplicate or conflict with in one of the given
// indexes. If there is none, the keys stay reserved for Insert.
func (w *Writer) FindConflict(view *txn.View, arbiters []*plan.Index) (row txn.Entry, found bool, err error) {
	for again := true; again && err == nil; {
		row, found, again, err = w.probeArbiters(view, arbiters)
	}
	return row, found, err
}

// probeArbiters is one attempt of FindConflict. again says that the row which it came upon has changed meanwhile.
func (w *Writer) probeArbiters(view *txn.View, arbiters []*plan.Index) (row txn.Entry, found, again bool, err error) {
	var reserved []*entry
	unreserve := func() {
		for _, e := range reserved {
			view.Unreserve(e.place, e.key)
		}
	}
	var exclusions []*index
	for _, arbiter := range arbiters {
		ix := w.primary
		if !arbiter.Clustered() {
			ix = w.indexes[slices.IndexFunc(w.indexes, func(ix *index) bool { return ix.Index == arbiter })]
		}
		if ix.exclusion != nil {
			ix.claimed = false
			exclusions = append(exclusions, ix)
			continue
		}
		if err := w.locate(ix, &ix.updated, txn.Ref{}); err != nil {
			return row, false, false, err
		}
		if !ix.updated.present || !ix.updated.unique {
			continue
		}
		row, found, err = view.Probe(ix.updated.place, ix.updated.key, true)
		if err != nil {
			return row, false, false, err
		}
		if !found {
			reserved = append(reserved, &ix.updated)
			continue
		}
		unreserve()
		if ix.Clustered() {
			return row, true, false, nil
		}
		row, found, err = w.rowOfDuplicate(view, ix, row)
		return row, found, !found, err
	}
	if exclusions == nil {
		return row, false, false, nil
	}
	// These come last, since a claim cannot be taken back.
	ix, rival, err := w.claimAhead(view, exclusions)
	if rival == nil || err != nil {
		return row, false, false, err
	}
	unreserve()
	if stands, err := view.Stands(rival, ix.exclusion.rowOf); !stands || err != nil {
		return row, false, true, err
	}
	row, found, err = w.rowOfEntry(view, ix, rival.Ref, ix.exclusion.rowOf(rival.Entry))
	return row, found, !found, err
}

func (w *Writer) rowOfDuplicate(view *txn.View, ix *index, e txn.Entry) (txn.Entry, bool, error) {
	place, key := w.rowOf(e.Value)
	return w.rowOfEntry(view, ix, e.Ref, txn.Ref{Place: place, Key: key})
}

// rowOfEntry returns the newest version of a row, if the entry that was found to lead to it still does.
func (w *Writer) rowOfEntry(view *txn.View, ix *index, e, ref txn.Ref) (row txn.Entry, found bool, err error) {
	row, found, err = view.Probe(ref.Place, ref.Key, false)
	if err != nil {
		return row, false, err
	}
	now, stands, err := view.Probe(e.Place, e.Key, false)
	if stands && !ix.Inverted() {
		_, key := w.rowOf(now.Value)
		stands = bytes.Equal(key, ref.Key)
	}
	if stands && !found && now.Version == e.Version {
		return row, false, pgerr.New(pgerr.IndexCorrupted, `index "%s" has an entry for a row that does not exist`, ix.Name).
			WithHint("A function that it calls may not be immutable. Run REINDEX.")
	}
	return row, found && stands, err
}
