package logical

import (
	"bytes"
	"slices"

	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/txn/feed"
)

// tableDecoder decodes the rows of one table. A row has a value for each of the Columns, dropped ones included.
type tableDecoder struct {
	*catalog.Relation
	types []*types.Type // nil for a dropped column
	// identity has the positions of the replica identity's columns.
	identity []int

	old, current     []types.Value
	oldForm, newForm []byte
}

func newTableDecoder(cat *catalog.Snapshot, r *catalog.Relation) *tableDecoder {
	return &tableDecoder{
		Relation: r, types: columnTypes(cat, r), identity: r.ReplicaIdentityColumns(),
		old: make([]types.Value, len(r.Columns)), current: make([]types.Value, len(r.Columns)),
	}
}

// columnTypes has nil for a dropped column.
func columnTypes(cat *catalog.Snapshot, r *catalog.Relation) []*types.Type {
	all := make([]*types.Type, len(r.Columns))
	for _, position := range r.LiveColumns() {
		all[position] = cat.Type(r.Columns[position].Type)
	}
	return all
}

// decode returns a change's rows as plugin.row takes them. They are valid until the next call.
func (t *tableDecoder) decode(change feed.Change) (old, current []types.Value) {
	if change.Kind != feed.Delete {
		current = t.decodeRow(t.current, change.New)
	}
	if len(change.Old) == 0 || len(t.identity) == 0 {
		return nil, current
	}
	old = t.decodeRow(t.old, change.Old)
	if t.ReplicaIdentity == catalog.ReplicaFull {
		return old, current
	}
	if current != nil && !t.changesIdentity() {
		return nil, current
	}
	for position := range old {
		if !slices.Contains(t.identity, position) {
			old[position] = types.Null
		}
	}
	return old, current
}

// decodeRow needs no column's default, since a row in the feed has all that its table then had.
func (t *tableDecoder) decodeRow(row []types.Value, stored []byte) []types.Value {
	for position, columnType := range t.types {
		row[position], stored = types.DecodeValue(stored)
		if columnType == nil {
			row[position] = types.Null
		} else {
			row[position] = columnType.FromColumn(row[position])
		}
	}
	return row
}

func (t *tableDecoder) changesIdentity() bool {
	return slices.ContainsFunc(t.identity, func(position int) bool {
		t.oldForm = types.AppendValue(t.oldForm[:0], t.old[position])
		t.newForm = types.AppendValue(t.newForm[:0], t.current[position])
		return !bytes.Equal(t.oldForm, t.newForm)
	})
}
