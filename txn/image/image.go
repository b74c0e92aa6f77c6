// Package image reads out a whole database as of one moment, and builds a new data
// directory from what was read. It is internal to txdb. Package backup keeps that in a file.
//
// txn.DB.Freeze returns an Image. Its Records and Versions go to a Builder's AddRecord
// and AddVersion.
package image

import (
	"cmp"
	"encoding/binary"
	"errors"

	"github.com/txdb/txdb/mvcc"
	"github.com/txdb/txdb/storage"
	"github.com/txdb/txdb/txn/xarecord"
)

// Image is the whole database at one moment: the commits up to At, the
// transactions that were prepared then, and the records kept outside
// transactions. It holds no lock, so it delays nobody.
type Image struct {
	At mvcc.Timestamp
	// PreparedRelations holds the prefixes of the relations that prepared transactions
	// have used. The catalog at At does not name those that they created.
	PreparedRelations [][]byte

	stores []*storage.Frozen // by shard
	spills *mvcc.Spills
}

// New returns the image of stores that were frozen when at was the newest snapshot.
// It takes them over, and closes them if it fails.
func New(at mvcc.Timestamp, stores []*storage.Frozen) (*Image, error) {
	im := &Image{At: at, stores: stores}
	if err := im.loadSpills(); err != nil {
		return nil, storage.SQLError(errors.Join(err, im.Close()))
	}
	return im, nil
}

// loadSpills finds the spills that count: those of committed and of prepared transactions.
func (im *Image) loadSpills() (err error) {
	shard0 := im.stores[0]
	im.spills, err = mvcc.LoadSpills(shard0)
	if err != nil {
		return err
	}
	prepared, err := xarecord.LoadTransactions(shard0)
	if err != nil {
		return err
	}
	for _, saved := range prepared {
		for _, relation := range saved.Relations {
			im.PreparedRelations = append(im.PreparedRelations, relation.Prefix)
		}
		saved.ResumeSpill(im.spills, 0)
	}
	return nil
}

// needs reports whether a copy of the database needs a record.
func (im *Image) needs(r storage.Record) bool {
	switch r.Kind {
	case storage.DecisionRecord, storage.DropRecord, storage.GarbageRecord, storage.JournalRecord, storage.NodeRecord,
		storage.PrepareRecord, storage.ReplicaRecord, storage.SettledRecord, storage.SlotRecord, storage.SpillRecord,
		storage.StreamRecord, storage.VoteRecord:
		return false // these mean something only beside the files that they were written with
	case storage.XIDRecord:
		committedAt := mvcc.Timestamp(binary.BigEndian.Uint64(r.Value))
		return committedAt <= im.At
	}
	return true
}

// Records visits the records that a copy needs. It returns visit's error as it is.
func (im *Image) Records(visit func(storage.Record) error) error {
	var visitErr error
	readErr := im.stores[0].Records(func(r storage.Record) error {
		if im.needs(r) {
			visitErr = visit(r)
		}
		return visitErr
	})
	return cmp.Or(visitErr, storage.SQLError(readErr))
}

// Versions visits, in order, the versions under prefix that a copy needs. It returns
// visit's error as it is.
func (im *Image) Versions(prefix []byte, visit func(mvcc.Stored) error) error {
	var visitErr error
	readErr := mvcc.Export(im.stores, im.spills, im.At, prefix, func(v mvcc.Stored) error {
		visitErr = visit(v)
		return visitErr
	})
	return cmp.Or(visitErr, storage.SQLError(readErr))
}

// Close lets the stores remove what only the image needed.
func (im *Image) Close() (err error) {
	for _, store := range im.stores {
		err = errors.Join(err, store.Close())
	}
	return err
}
