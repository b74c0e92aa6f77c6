package table

import (
	"bytes"
	"slices"

	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/storage/keyspace"
	"github.com/txdb/txdb/txn"
)

// Home returns the place and the key that Row should be stored under. A hidden id
// is taken from the key that it has.
func (w *Writer) Home(key []byte) (txn.Ref, error) {
	if ix := w.primary; ix != nil {
		err := w.locate(ix, &ix.updated, txn.Ref{})
		return txn.Ref{Place: ix.updated.place, Key: ix.updated.key}, err
	}
	id, _, _ := types.Int8.DecodeKey(key[keyspace.RelationPrefixLen:], types.KeyOrder{})
	return w.withHiddenID(id), nil
}

// Indexed returns how many entries writing Row would make in the writer's one secondary index, and how many of those the index holds.
func (w *Writer) Indexed(view *txn.View, row txn.Ref) (wanted, held int, err error) {
	ix := w.indexes[0]
	e := &ix.updated
	if err := w.locate(ix, e, row); err != nil || !e.present {
		return 0, 0, err
	}
	look := func(key []byte, matches func(value []byte) bool) error {
		stored, found, err := view.Get(e.place, key, false)
		wanted++
		if found && stored.Place == e.place && matches(stored.Value) {
			held++
		}
		return err
	}
	if !ix.Inverted() {
		err = look(e.key, func(value []byte) bool { return bytes.Equal(value, w.entryValue(ix, row)) })
		return wanted, held, err
	}
	for _, term := range slices.Concat(e.terms, e.claims) {
		if err := look(w.termKey(e, term), func(value []byte) bool { return bytes.HasPrefix(value, w.termValue(e)) }); err != nil {
			return 0, 0, err
		}
	}
	return wanted, held, nil
}

// RowOfEntry returns the row that an entry of a secondary index leads to.
func RowOfEntry(r *catalog.Relation, ix *catalog.Index, e txn.Entry) txn.Ref {
	if ix.Inverted() {
		return RowOfTerm(r, e)
	}
	place, key, _ := ReadEntry(r, e.Value, nil)
	return txn.Ref{Place: place, Key: key}
}
