package txn

import (
	"cmp"
	"errors"
	"slices"

	"github.com/txdb/txdb/mvcc"
	"github.com/txdb/txdb/storage"
)

// Image is the whole database at one moment: the commits up to At, the
// transactions that were prepared then, and the records kept outside
// transactions. It holds no lock, so it delays nobody.
type Image struct {
	At Timestamp
	// PreparedStores holds the prefixes that prepared transactions have written under.
	PreparedStores [][]byte

	stores []*storage.Frozen
	spills *mvcc.Spills
}

// Freeze returns an image of the database, which must be closed.
func (db *DB) Freeze() (*Image, error) {
	defer db.stopOnPanic()
	if err := db.needPresent(); err != nil {
		return nil, err
	}
	im := &Image{}
	// Nothing may remove what At needs, or change a record that must agree with
	// it, until every shard is frozen.
	db.janitor.round.Lock()
	db.freezing.Lock()
	im.At = db.clock.Durable()
	for _, store := range db.dir.Stores {
		im.stores = append(im.stores, store.Freeze())
	}
	db.freezing.Unlock()
	db.janitor.round.Unlock()
	if err := im.loadSpills(); err != nil {
		return nil, storageError(errors.Join(err, im.Close()))
	}
	return im, nil
}

func (db *DB) saveBetweenFreezes(record storage.Record) {
	db.freezing.RLock()
	defer db.freezing.RUnlock()
	db.home.Save(record)
}

func (im *Image) loadSpills() (err error) {
	im.spills, err = mvcc.LoadSpills(im.stores[0])
	if err != nil {
		return err
	}
	prepared, err := loadRecords[savedTxn](im.stores[0], storage.XARecord)
	for _, saved := range prepared {
		for _, s := range saved.Stores {
			im.PreparedStores = append(im.PreparedStores, s.Prefix[:])
		}
		saved.resumeSpill(im.spills, 0)
	}
	return err
}

// localRecords mean something only beside the files that they were written with.
var localRecords = []storage.Kind{storage.DecisionRecord, storage.DropRecord, storage.GarbageRecord, storage.NodeRecord, storage.PrepareRecord, storage.ReplicaRecord, storage.SpillRecord}

// Records visits the records that a copy needs.
func (im *Image) Records(visit func(storage.Record) error) error {
	var failure error
	err := im.stores[0].Records(func(r storage.Record) error {
		if !slices.Contains(localRecords, r.Kind) && !isLaterCommit(r, im.At) {
			failure = visit(r)
		}
		return failure
	})
	return cmp.Or(failure, storageError(err))
}

// Versions visits in order the versions under prefix that a copy needs.
func (im *Image) Versions(prefix []byte, visit func(mvcc.Stored) error) error {
	var failure error
	err := mvcc.Export(im.stores, im.spills, im.At, prefix, func(v mvcc.Stored) error {
		failure = visit(v)
		return failure
	})
	return cmp.Or(failure, storageError(err))
}

// Close lets the stores remove what only the image needed.
func (im *Image) Close() (err error) {
	for _, store := range im.stores {
		err = errors.Join(err, store.Close())
	}
	return err
}
