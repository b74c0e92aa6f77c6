package table

import (
	"slices"

	"github.com/txdb/txdb/txn"
)

// The functions here write the claims of exclusion constraints. See exclusion.go.

// replaceClaims replaces the claims of ix.old by those of ix.updated, unless another row's conflict with them.
func (w *Writer) replaceClaims(view *txn.View, ix *index) error {
	old, updated := &ix.old, &ix.updated
	if ix.claimed || sameRow(old, updated) && slices.Equal(old.claims, updated.claims) {
		ix.claimed = false
		return nil
	}
	if old.present {
		for _, claim := range old.claims {
			if err := view.Remove(old.place, w.termKey(old, claim)); err != nil {
				return err
			}
		}
	}
	if !updated.present || len(updated.claims) == 0 {
		return nil
	}
	if ix.Deferrable() && !w.target.Rebuilding {
		return w.claimDeferrably(view, ix)
	}
	for {
		_, rival, err := w.tryClaim(view, ix)
		if rival == nil || err != nil {
			return err
		}
		stands, err := view.Stands(rival, ix.exclusion.rowOf)
		if err != nil {
			return err
		}
		if stands {
			return ix.exclusion.violation(w.conn, w.env.Style(), updated.values, rival.Entry, w.target.Rebuilding)
		}
	}
}

// claimDeferrably writes the claims of ix.updated in any case, and queues a check if they have a rival.
func (w *Writer) claimDeferrably(view *txn.View, ix *index) error {
	_, rival, err := w.tryClaim(view, ix)
	if rival == nil || err != nil {
		return err
	}
	if err := w.putClaims(view, ix); err != nil {
		return err
	}
	first := txn.Ref{Place: ix.updated.place, Key: w.termKey(&ix.updated, ix.updated.claims[0])}
	return w.conn.Queue(Event{Kind: CheckExclusion, Table: w.target.OID, Constraint: ix.Constraint.OID, Row: first})
}

// tryClaim writes the claims of ix.updated for all the given indexes, or else for none and returns a rival and its index.
func (w *Writer) tryClaim(view *txn.View, indexes ...*index) (*index, *txn.Rival, error) {
	for _, ix := range indexes {
		group := []byte(ix.exclusion.group(ix.updated.values))
		release, err := view.Latch(txn.SlotOf(group), group)
		if err != nil {
			return nil, nil, err
		}
		defer release()
		if rival, err := ix.exclusion.findRival(w.env, view, ix.updated.values, nil); rival != nil || err != nil {
			return ix, rival, err
		}
	}
	for _, ix := range indexes {
		if err := w.putClaims(view, ix); err != nil {
			return nil, nil, err
		}
	}
	return nil, nil, nil
}

func (w *Writer) putClaims(view *txn.View, ix *index) error {
	e := &ix.updated
	w.value = w.termValue(e)
	for i, key := range ix.Terms {
		w.value = key.Type.AppendColumn(w.value, e.values[i])
	}
	for _, claim := range e.claims {
		if err := view.Put(e.place, w.termKey(e, claim), w.value); err != nil {
			return err
		}
	}
	return nil
}

// claimAhead is tryClaim for a Row that ON CONFLICT is about to insert.
func (w *Writer) claimAhead(view *txn.View, indexes []*index) (*index, *txn.Rival, error) {
	row, err := w.placeRow()
	if err != nil {
		return nil, nil, err
	}
	var claiming []*index
	for _, ix := range indexes {
		if err := w.locate(ix, &ix.updated, row); err != nil {
			return nil, nil, err
		}
		if ix.updated.present && len(ix.updated.claims) > 0 {
			claiming = append(claiming, ix)
		}
	}
	contested, rival, err := w.tryClaim(view, claiming...)
	if rival != nil {
		w.nextID = 0 // or a much later row might sort among these
	}
	for _, ix := range claiming {
		ix.claimed = rival == nil && err == nil
	}
	return contested, rival, err
}
