package table

import (
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/sql/types/numeric"
	"github.com/txdb/txdb/txn"
	"github.com/txdb/txdb/txn/escrow"
	"github.com/txdb/txdb/txn/feed"
)

// ReservableRows is txn.ReservableRows for stored rows. It needs no connection, since COMMIT PREPARED has none to give.
//
// The committed descriptor of a table suits any reservation in it: a transaction that changes
// the descriptor writes its own reservations first, and waits for others' if the columns change.
type ReservableRows struct {
	Committed func() *catalog.Snapshot
}

func (rows ReservableRows) tableOf(key []byte) (*catalog.Snapshot, *catalog.Relation) {
	cat := rows.Committed()
	fileNode, _, _ := FileNodeOf(key)
	return cat, cat.TableOf(fileNode)
}

// Add returns a row with delta added, as written by t.
func (rows ReservableRows) Add(t *txn.Txn, key, row []byte, delta escrow.Delta) []byte {
	cat, r := rows.tableOf(key)
	const growth = 16
	updated := make([]byte, 0, len(row)+growth)
	for position := range r.Columns {
		var stored []byte
		stored, row = cutColumn(&r.Columns[position], row)
		if len(delta) == 0 || delta[0].Column != position {
			updated = append(updated, stored...)
			continue
		}
		v, _ := types.DecodeValue(stored)
		if cat.Type(r.Columns[position].Type).Underlying() == types.Numeric {
			v = types.NewNumeric(v.Numeric().AddFinite(delta[0].Value))
		} else {
			sum, _ := numeric.FromInt(v.Int()).AddFinite(delta[0].Value).Int64() // it was admitted, so it fits
			v = types.NewInt(sum)
		}
		updated = types.AppendValue(updated, v)
		delta = delta[1:]
	}
	return appendWriter(updated, t.WriterID())
}

// Difference returns what reservations have added to one version of a row to make another.
func (rows ReservableRows) Difference(key, older, newer []byte) (delta escrow.Delta) {
	cat, r := rows.tableOf(key)
	for position := range r.Columns {
		c := &r.Columns[position]
		var was, is []byte
		was, older = cutColumn(c, older)
		is, newer = cutColumn(c, newer)
		if !c.Reservable() || string(was) == string(is) {
			continue
		}
		base := cat.Type(c.Type).Underlying()
		delta = append(delta, escrow.Amount{Column: position, Value: storedNumber(base, is).AddFinite(storedNumber(base, was).Neg())})
	}
	return delta
}

// IsLogged reports whether the changes of a row go to the change feed.
func (rows ReservableRows) IsLogged(key []byte) bool {
	_, r := rows.tableOf(key)
	return r.Publishable()
}

// AsUpdate is Writer.captureUpdate for reservations. They change no key, so only the replica identity FULL needs the old row.
func (rows ReservableRows) AsUpdate(key, old, updated []byte) feed.Change {
	_, r := rows.tableOf(key)
	change := feed.Change{Kind: feed.Update, Object: r.OID, New: updated}
	if r.ReplicaIdentity != catalog.ReplicaFull {
		return change
	}
	for position := range r.Columns {
		var stored []byte
		stored, old = cutColumn(&r.Columns[position], old)
		change.Old = append(change.Old, stored...)
	}
	change.Old = append(change.Old, types.EndOfValues)
	return change
}

// cutColumn returns the stored form of the next column of a row, which may end before it, and the rest of the row.
func cutColumn(c *catalog.Column, row []byte) (stored, rest []byte) {
	switch {
	case HasColumn(row):
		rest = types.SkipValue(row)
		return row[:len(row)-len(rest)], rest
	case c.Missing != nil:
		return c.Missing, row
	}
	return types.AppendValue(nil, types.Null), row
}

func storedNumber(t *types.Type, stored []byte) numeric.Number {
	v, _ := types.DecodeValue(stored)
	n, _ := finiteNumber(t, v)
	return n
}

// finiteNumber returns a value of an integer type or numeric, unless it is NULL, NaN or infinite.
func finiteNumber(t *types.Type, v types.Value) (_ numeric.Number, isFinite bool) {
	switch {
	case v.IsNull():
		return numeric.Number{}, false
	case t == types.Numeric:
		return v.Numeric(), v.Numeric().Form == numeric.Finite
	}
	return numeric.FromInt(v.Int()), true
}
