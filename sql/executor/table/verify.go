package table

import (
	"bytes"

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
	w.key = types.Int8.AppendKey(appendPrefix(w.key[:0], w.target.FileNode), id, types.KeyOrder{})
	return txn.Ref{Place: PlaceOf(w.target.Relation, types.Int8, nil, id, &w.scratch), Key: w.key}, nil
}

// Indexed reports whether Row belongs in the writer's one secondary index, and
// whether the index holds the entry that writing the row would make.
func (w *Writer) Indexed(view *txn.View, row txn.Ref) (belongs, held bool, err error) {
	ix := w.indexes[0]
	if err := w.locate(ix, &ix.updated, row); err != nil || !ix.updated.present {
		return false, false, err
	}
	stored, found, err := view.Get(ix.updated.place, ix.updated.key, false)
	return true, found && stored.Place == ix.updated.place && bytes.Equal(stored.Value, w.entryValue(ix, row)), err
}
