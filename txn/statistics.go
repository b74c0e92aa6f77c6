package txn

import "github.com/txdb/txdb/storage"

// LoadStatistics returns all that SaveStatistics has stored, by name. A standby has none.
func (db *DB) LoadStatistics() (map[string][]byte, error) {
	if db.refuseOnStandby() != nil {
		return nil, nil
	}
	records, err := db.shard0.LoadAll(storage.StatsRecord)
	values := make(map[string][]byte, len(records))
	for _, r := range records {
		values[r.Name] = r.Value
	}
	return values, storage.SQLError(err)
}

// SaveStatistics stores the planner's statistics durably, outside any transaction. A nil value deletes
// its name. Since they can be gathered again, it does nothing on a standby or while the disk is full.
func (db *DB) SaveStatistics(values map[string][]byte) {
	if len(values) == 0 || db.refuseOnStandby() != nil || db.DiskFull() {
		return
	}
	var records []storage.Record
	for name, value := range values {
		records = append(records, storage.Record{Kind: storage.StatsRecord, Name: name, Value: value})
	}
	db.shard0.Save(records...)
}
