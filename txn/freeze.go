package txn

import (
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/storage"
	"github.com/txdb/txdb/txn/image"
)

// Freeze returns an image of the database for a backup. The image must be closed.
func (db *DB) Freeze() (*image.Image, error) {
	defer pgerr.OnPanic(db.stopProcess)
	if err := db.refuseOnStandby(); err != nil {
		return nil, err
	}
	if err := db.dir.Outage(); err != nil {
		return nil, err
	}
	return image.New(db.freezeStores())
}

// freezeStores returns the newest snapshot and every store as it is now. Meanwhile nothing
// may remove what the snapshot needs, or change a record that must agree with it.
func (db *DB) freezeStores() (at Timestamp, stores []*storage.Frozen) {
	db.maintenance.running.Lock()
	defer db.maintenance.running.Unlock()
	db.freezing.Lock()
	defer db.freezing.Unlock()
	at = db.clock.Durable()
	for _, store := range db.dir.Stores {
		stores = append(stores, store.Freeze())
	}
	return at, stores
}

// saveBetweenFreezes durably changes a record that an image must see in step with its snapshot.
func (db *DB) saveBetweenFreezes(record storage.Record) {
	db.freezing.RLock()
	defer db.freezing.RUnlock()
	db.shard0.Save(record)
}
