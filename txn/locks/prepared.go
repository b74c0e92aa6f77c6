package locks

import (
	"github.com/txdb/txdb/lockmgr"
	"github.com/txdb/txdb/txn/xarecord"
)

// Save lists the transaction's table and advisory locks, for the record that prepares it.
func (h *Holder) Save() []*xarecord.Lock {
	h.mu.Lock()
	defer h.mu.Unlock()
	var saved []*xarecord.Lock
	for _, held := range h.tables.list {
		saved = append(saved, &xarecord.Lock{Key: tableKey(held.table), Mode: uint32(held.mode)})
	}
	for _, held := range h.txnAdvisory {
		saved = append(saved, &xarecord.Lock{Advisory: true, Key: []byte(held.lock.Key()), Mode: uint32(held.mode)})
	}
	return saved
}

// Restore takes saved locks again after a restart, before any client is served.
func (h *Holder) Restore(saved []*xarecord.Lock) {
	m := h.manager
	for _, l := range saved {
		mode := lockmgr.Mode(l.Mode)
		if l.Advisory {
			lock := m.advisory.Install(h.Owner, l.Key, mode)
			h.txnAdvisory = append(h.txnAdvisory, txnAdvisoryLock{lock: lock, mode: mode})
			continue
		}
		table := TableOfKey(string(l.Key))
		m.countStrong(table, mode, 1)
		lock := m.tables.Install(h.Owner, l.Key, mode)
		h.tables.add(tableLock{table: table, mode: mode, lock: lock})
	}
}

// HandOver moves the transaction's locks to another holder, which has none. No waiter
// gets a lock meanwhile. The session's advisory locks stay.
func (h *Holder) HandOver(to *Holder) {
	h.manager.mu.Lock() // so that WatchLockers finds the locks with one holder or the other
	defer h.manager.mu.Unlock()
	h.mu.Lock()
	tables := h.tables
	for i := range tables.list {
		held := &tables.list[i]
		h.leaveFastPath(held)
		held.lock.Transfer(h.Owner, to.Owner, held.mode)
		if held.watch != nil {
			held.watch.Transfer(h.Owner, to.Owner, TxnRunning)
		}
	}
	h.tables = tableLocks{}
	h.mu.Unlock()

	to.mu.Lock()
	to.tables = tables
	to.mu.Unlock()

	for _, held := range h.txnAdvisory {
		held.lock.Transfer(h.Owner, to.Owner, held.mode)
	}
	to.txnAdvisory = h.txnAdvisory
	h.txnAdvisory = nil

	if h.txnLock != nil {
		h.txnLock.Transfer(h.Owner, to.Owner, TxnRunning)
	}
	to.txnLock = h.txnLock
	h.txnLock = nil
}
