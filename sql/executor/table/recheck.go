package table

import (
	"bytes"
	"errors"

	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/txn"
)

// RowIsIn reports whether the event's Row is in the given file node. It is not once the table or index has been rebuilt.
func (e *Event) RowIsIn(fileNode uint32) bool {
	own, _, ok := FileNodeOf(e.Row.Key)
	return ok && own == fileNode
}

// RowHolds reports whether the row of a CheckParent event is still there, with the event's values in the given columns.
func (e *Event) RowHolds(view *txn.View, columns []int) (bool, error) {
	row, found, err := view.Get(e.Row.Place, e.Row.Key, false)
	if err != nil || !found {
		return false, err
	}
	var want []byte
	for i, position := range columns {
		stored := row.Value
		for range position {
			stored = types.SkipValue(stored)
		}
		want = types.AppendValue(want[:0], e.Values[i])
		if !bytes.HasPrefix(stored, want) {
			return false, nil
		}
	}
	return true, nil
}

var errFound = errors.New("found")

// FindDuplicate reports whether the entry of a CheckUnique event is still there
// beside another with its value. view must read the newest commits.
//
// Every writer of a value holds the value's lock from before this search to the
// end of its transaction. So the second of two writers finds the first one's entry.
func (e *Event) FindDuplicate(view *txn.View, r *catalog.Relation) (bool, error) {
	_, found, err := view.Get(e.Row.Place, e.Row.Key, false)
	if err != nil || !found {
		return false, err
	}
	if err := view.LockValue(e.Value.Place, e.Value.Key, true); err != nil {
		return false, err
	}
	span := txn.Span{Place: placeOfAll(r), Start: e.Value.Key, End: append(bytes.Clone(e.Value.Key), afterColumns)}
	err = view.Scan(span, func(other txn.Entry) error {
		if bytes.Equal(other.Key, e.Row.Key) {
			return nil
		}
		place, key, _ := ReadEntry(r, other.Value, nil)
		duplicate, err := view.IsDuplicate(other.Ref, txn.Ref{Place: place, Key: key})
		if err == nil && duplicate {
			return errFound
		}
		return err
	})
	if errors.Is(err, errFound) {
		return true, nil
	}
	return false, err
}
