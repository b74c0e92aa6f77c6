package table

// This file passes the rows that a Writer changes to the change feed, in their stored form.

import (
	"encoding/binary"
	"slices"

	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/txn"
	"github.com/txdb/txdb/txn/feed"
)

func (w *Writer) captures() bool { return w.isLogged && w.conn.Txn().Captures() }

// captureInsert follows the storing of Row, while w.value still holds it.
func (w *Writer) captureInsert() error {
	if !w.captures() {
		return nil
	}
	return w.conn.Txn().Capture(feed.Change{Kind: feed.Insert, Object: w.target.OID, New: w.value})
}

// captureUpdate is captureInsert for an update. Every column of a replica identity is referenceable, unless that is FULL.
func (w *Writer) captureUpdate(old []types.Value, mode txn.RowMode) error {
	if !w.captures() {
		return nil
	}
	change := feed.Change{Kind: feed.Update, Object: w.target.OID, New: w.value}
	if mode == txn.ForUpdate || w.hasFullIdentity() {
		change.Old = w.encodeIdentity(old)
	}
	return w.conn.Txn().Capture(change)
}

func (w *Writer) captureDelete() error {
	if !w.captures() {
		return nil
	}
	return w.conn.Txn().Capture(feed.Change{Kind: feed.Delete, Object: w.target.OID, Old: w.encodeIdentity(w.Row)})
}

func (w *Writer) hasFullIdentity() bool { return w.target.ReplicaIdentity == catalog.ReplicaFull }

// encodeIdentity returns a row that has NULL in the columns which cannot be part of the replica identity.
func (w *Writer) encodeIdentity(row []types.Value) []byte {
	encoded := w.oldScratch[:0]
	for i, v := range row {
		if !w.referenceable[i] && !w.hasFullIdentity() {
			v = types.Null
		}
		encoded = w.target.Types[i].AppendColumn(encoded, v)
	}
	w.oldScratch = append(encoded, types.EndOfValues) // so that it is not empty
	return w.oldScratch
}

// Truncation is a TRUNCATE in the change feed.
type Truncation struct {
	Tables                   []catalog.OID
	Cascade, RestartIdentity bool
}

// The bits of a truncation's options. They are part of the data format.
const (
	cascadeBit = 1 << iota
	restartIdentityBit
)

// Change encodes it.
func (t Truncation) Change() feed.Change {
	change := feed.Change{Kind: feed.Truncate}
	if t.Cascade {
		change.Object |= cascadeBit
	}
	if t.RestartIdentity {
		change.Object |= restartIdentityBit
	}
	for _, oid := range t.Tables {
		change.New = binary.BigEndian.AppendUint32(change.New, oid)
	}
	return change
}

// TruncationOf is the inverse of Truncation.Change.
func TruncationOf(change feed.Change) Truncation {
	const oidBytes = 4
	t := Truncation{Cascade: change.Object&cascadeBit != 0, RestartIdentity: change.Object&restartIdentityBit != 0}
	for oid := range slices.Chunk(change.New, oidBytes) {
		t.Tables = append(t.Tables, binary.BigEndian.Uint32(oid))
	}
	return t
}
