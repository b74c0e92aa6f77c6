// Package backup writes one consistent state of a server to a file, and makes a
// data directory from such a file. It is internal to txdb. docs/backup.md
// describes the format.
package backup

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"slices"

	"github.com/txdb/txdb/mvcc"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/executor/origin"
	"github.com/txdb/txdb/sql/executor/table"
	"github.com/txdb/txdb/storage"
	"github.com/txdb/txdb/storage/keyspace"
	"github.com/txdb/txdb/txn"
	"github.com/txdb/txdb/txn/image"
)

// The kinds of entry. Each has a number, a name and a value.
const (
	headerEntry  = 'h' // the value is a Header
	recordEntry  = 'r' // the number is its storage.Kind
	versionEntry = 'v' // the number is its stamp, and the name its key
)

// Header describes a backup.
type Header struct {
	// DataFormat is the version of the data directory whose encodings the entries have.
	DataFormat int           `json:"data_format"`
	Shards     int           `json:"shards"`
	Snapshot   txn.Timestamp `json:"snapshot"`
}

// writer encodes entries into blocks.
type writer struct {
	*blockWriter
	head []byte // reused for the start of each entry
}

func (w *writer) entry(kind byte, number uint64, name, value []byte) error {
	w.head = append(w.head[:0], kind)
	w.head = binary.AppendUvarint(w.head, number)
	w.head = binary.AppendUvarint(w.head, uint64(len(name)))
	w.head = binary.AppendUvarint(w.head, uint64(len(value)))
	return w.write(w.head, name, value)
}

func (w *writer) record(r storage.Record) error {
	return w.entry(recordEntry, uint64(r.Kind), []byte(r.Name), r.Value)
}

func (w *writer) version(v mvcc.Stored) error {
	return w.entry(versionEntry, uint64(v.Stamp), v.Key, v.Value)
}

// Write encodes an image as a backup file, and passes the file to emit piece by piece.
func Write(im *image.Image, shards int, emit func(piece []byte) error) error {
	blocks, err := newBlockWriter(emit)
	if err != nil {
		return err
	}
	w := &writer{blockWriter: blocks}
	header, err := json.Marshal(Header{DataFormat: storage.FormatVersion, Shards: shards, Snapshot: im.At})
	if err != nil {
		return err
	}
	if err := w.entry(headerEntry, 0, nil, header); err != nil {
		return err
	}
	if err := im.Records(w.record); err != nil {
		return err
	}
	prefixes, err := w.catalog(im)
	if err != nil {
		return err
	}
	for _, prefix := range prefixes {
		if err := im.Versions(prefix, w.version); err != nil {
			return err
		}
	}
	return w.close()
}

// catalog writes the catalog, and returns in order the prefixes of the relations that are in use.
func (w *writer) catalog(im *image.Image) (prefixes [][]byte, err error) {
	var records []catalog.Record
	err = im.Versions([]byte{keyspace.Catalog}, func(v mvcc.Stored) error {
		records = append(records, catalog.Record{Key: bytes.Clone(v.Key), Value: bytes.Clone(v.Change().Value()), Version: uint64(v.Stamp)})
		v, err := withSubscriptionDisabled(v)
		if err != nil {
			return err
		}
		return w.version(v)
	})
	if err != nil {
		return nil, err
	}
	cat, err := catalog.NewSnapshot(catalog.NewRegistry()).Apply(records...)
	if err != nil {
		return nil, err
	}
	prefixes = slices.Clone(im.PreparedRelations)
	for r := range cat.Tables() {
		for _, store := range r.FileNodes() {
			prefixes = append(prefixes, table.Prefix(store))
		}
	}
	for sub := range cat.Subscriptions() {
		prefixes = append(prefixes, origin.Prefix(sub))
	}
	for object := range cat.Dependents(0) {
		if database, ok := object.(*catalog.Database); ok {
			prefixes = append(prefixes, table.Prefix(database.OID)) // its sagas
		}
	}
	slices.SortFunc(prefixes, bytes.Compare)
	return slices.CompactFunc(prefixes, bytes.Equal), nil
}

// withSubscriptionDisabled returns any other version of the catalog as it is. A copy that went on by itself
// would take the original's slot, and miss what the original has applied since.
func withSubscriptionDisabled(v mvcc.Stored) (mvcc.Stored, error) {
	change := v.Change()
	object, err := catalog.Record{Key: v.Key, Value: change.Value()}.Object()
	sub, isSubscription := object.(*catalog.Subscription)
	if !isSubscription || err != nil {
		return v, err
	}
	sub.Enabled = false
	value, err := catalog.Encode(sub)
	content := mvcc.Content{Kind: change.Kind(), Place: change.Place(), Live: true, Value: value}
	v.Value = content.Append(nil)
	return v, err
}
