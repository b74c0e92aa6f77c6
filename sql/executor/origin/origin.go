// Package origin stores how far a subscription has come in its publisher's stream.
//
// That is kept in ordinary versioned keys, in a file node of the subscription's own. So it
// commits together with the rows that were applied, and a backup holds the two as of one moment.
//
//	key                     value
//	'p'                     the end of the last transaction that was applied
//	't' and a table's OID   the position that the table was copied at, and its SubscribedTable.Copy
package origin

import (
	"encoding/binary"

	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/storage/keyspace"
	"github.com/txdb/txdb/txn"
)

// Prefix returns the bytes that all of a subscription's keys start with.
func Prefix(sub *catalog.Subscription) []byte { return keyspace.AppendRelationPrefix(nil, sub.OID) }

func place() txn.Place { return txn.Pinned(0) }

func positionKey(sub *catalog.Subscription) []byte { return append(Prefix(sub), 'p') }

func tableKey(sub *catalog.Subscription, table catalog.SubscribedTable) []byte {
	return binary.BigEndian.AppendUint32(append(Prefix(sub), 't'), table.OID)
}

func get(t *txn.Txn, key []byte) (_ txn.Entry, found bool, _ error) {
	view := t.Newest()
	defer view.Close()
	return view.Get(place(), key, false)
}

// set needs no lock, as a subscription has one worker.
func set(t *txn.Txn, key, value []byte) error {
	view := t.Newest()
	defer view.Close()
	_, found, err := view.Get(place(), key, true)
	switch {
	case err != nil:
		return err
	case found:
		return view.Replace(place(), key, value)
	}
	return view.Put(place(), key, value)
}

// Position returns the end of the last transaction that was applied, and when that was committed here. Both are zero at first.
func Position(t *txn.Txn, sub *catalog.Subscription) (remote uint64, local txn.Timestamp, _ error) {
	entry, found, err := get(t, positionKey(sub))
	if !found {
		return 0, 0, err
	}
	return binary.BigEndian.Uint64(entry.Value), entry.Version, nil
}

// Advance records that the transaction applies all of the publisher's up to a position.
func Advance(t *txn.Txn, sub *catalog.Subscription, position uint64) error {
	return set(t, positionKey(sub), binary.BigEndian.AppendUint64(nil, position))
}

// Start returns the position from which the publisher's transactions apply to a table. It is not ready while it awaits its copy.
func Start(t *txn.Txn, sub *catalog.Subscription, table catalog.SubscribedTable) (position uint64, ready bool, _ error) {
	if table.Copy == 0 {
		return 0, true, nil
	}
	entry, found, err := get(t, tableKey(sub, table))
	if !found || binary.BigEndian.Uint32(entry.Value[8:]) != table.Copy {
		return 0, false, err
	}
	return binary.BigEndian.Uint64(entry.Value), true, nil
}

// Copied records that the transaction copies a table as it was at a position.
func Copied(t *txn.Txn, sub *catalog.Subscription, table catalog.SubscribedTable, position uint64) error {
	return set(t, tableKey(sub, table), binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint64(nil, position), table.Copy))
}
