package txn

import (
	"sync"
	"sync/atomic"

	"github.com/txdb/txdb/storage"
)

// rowIDBlock is how many row ids are issued for each sync of their limit.
const rowIDBlock = 1 << 20

// rowIDAllocator issues the hidden keys of tables that have no primary key.
type rowIDAllocator struct {
	last  atomic.Int64
	limit atomic.Int64 // saved on disk; no id above it was handed out
	mu    sync.Mutex   // held to raise limit
}

func (db *DB) recoverRowIDs() error {
	limit, err := db.shard0.LoadNumber(storage.RowIDRecord, "")
	db.rowIDs.last.Store(int64(limit))
	db.rowIDs.limit.Store(int64(limit))
	return err
}

// NextRowID returns a hidden row id. They ascend, across restarts too.
func (db *DB) NextRowID() (int64, error) {
	ids := &db.rowIDs
	id := ids.last.Add(1)
	if id <= ids.limit.Load() {
		return id, nil
	}
	ids.mu.Lock()
	defer ids.mu.Unlock()
	if id > ids.limit.Load() {
		db.shard0.Save(storage.NumberRecord(storage.RowIDRecord, "", uint64(id+rowIDBlock)))
		ids.limit.Store(id + rowIDBlock)
	}
	return id, nil
}

// Counter returns what SetCounter stored, or nil.
func (db *DB) Counter(key string) ([]byte, error) {
	if err := db.refuseOnStandby(); err != nil {
		return nil, err
	}
	value, err := db.shard0.Load(storage.CounterRecord, key)
	return value, storage.SQLError(err)
}

// SetCounter stores a value durably, outside any transaction. nil deletes it.
func (db *DB) SetCounter(key string, value []byte) error {
	if err := db.refuseOnStandby(); err != nil {
		return err
	}
	db.saveBetweenFreezes(storage.Record{Kind: storage.CounterRecord, Name: key, Value: value})
	return nil
}
