package mvcc

import (
	"github.com/txdb/txdb/storage"
	"github.com/txdb/txdb/storage/keyspace"
)

// Two records of kind storage.GarbageRecord tell the next start how far collection has got.
const (
	// horizonName holds the time below which a snapshot may miss versions.
	horizonName = "horizon"
	// cleanName exists while a shard that was closed with no garbage left stays closed.
	cleanName = "tidy"
	// cleanValue is that record's value. Data format 1 wrote an empty value, and could
	// leave old versions of index entries behind, so such a shard is swept.
	cleanValue = "\x01"
)

// HorizonRecord returns the record that makes LoadHorizon return the given time.
func HorizonRecord(horizon Timestamp) storage.Record {
	return storage.NumberRecord(storage.GarbageRecord, horizonName, uint64(horizon))
}

// LoadHorizon returns the time below which a snapshot may miss versions in a store.
func LoadHorizon(store *storage.Store) (Timestamp, error) {
	horizon, err := store.LoadNumber(storage.GarbageRecord, horizonName)
	return Timestamp(horizon), err
}

// CleanRecord returns the record that says that a store which is being closed has no garbage.
func CleanRecord() storage.Record {
	return storage.Record{Kind: storage.GarbageRecord, Name: cleanName, Value: []byte(cleanValue)}
}

// UncleanRecord returns the change that makes the next start sweep a store.
func UncleanRecord() storage.Record { return storage.Deletion(storage.GarbageRecord, cleanName) }

// RecoverGarbage must precede the first write after a start. It removes the CleanRecord.
// If there was none, nobody knows where the garbage is, so it schedules a sweep of the
// whole store for when the horizon reaches now.
func (vs *Versions) RecoverGarbage(now Timestamp) error {
	clean, err := vs.disk.Load(storage.GarbageRecord, cleanName)
	if err != nil {
		return err
	}
	if clean != nil {
		vs.disk.Save(UncleanRecord())
	}
	if string(clean) == cleanValue {
		return nil
	}
	vs.Sweep([]byte{keyspace.Catalog}, now)
	if vs.mayHaveRelations() { // a new store's sweep would read its first load for nothing
		vs.Sweep([]byte{keyspace.Relations}, now)
	}
	return nil
}

// mayHaveRelations leaves errors for the sweep to report.
func (vs *Versions) mayHaveRelations() bool {
	it, err := vs.disk.Range([]byte{keyspace.Relations}, []byte{keyspace.Relations + 1})
	if err != nil {
		return true
	}
	found := it.First()
	return it.Close() != nil || found
}
