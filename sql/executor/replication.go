package executor

import (
	"encoding/binary"
	"time"
)

const systemIDCounter = "system id"

// SystemID returns the number by which replication clients tell this database from others. It is chosen when first asked for.
func (e *Engine) SystemID() (uint64, error) {
	e.oidMu.Lock()
	defer e.oidMu.Unlock()
	stored, err := e.db.Counter(systemIDCounter)
	if stored == nil && err == nil {
		stored = binary.BigEndian.AppendUint64(nil, uint64(time.Now().UnixNano()))
		err = e.db.SetCounter(systemIDCounter, stored)
	}
	if err != nil {
		return 0, err
	}
	return binary.BigEndian.Uint64(stored), nil
}

// dropOrphanedSlots removes the replication slots of databases that are gone. One that cannot go now does at the next call.
func (e *Engine) dropOrphanedSlots() {
	feed, err := e.db.Feed()
	if err != nil {
		return
	}
	const internalPID = -1
	for _, info := range feed.Slots() {
		if e.catalog.Load().Object(info.Database) != nil {
			continue
		}
		slot, err := feed.Acquire(info.Name, internalPID)
		if err == nil {
			_ = slot.Drop()
		}
	}
}
