package locks

import (
	"encoding/binary"

	"github.com/txdb/txdb/lockmgr"
)

// KeepTable makes the holder's ShareUpdateExclusive lock on a table outlast its transaction. After release the
// lock ends with the transaction of that time. A holder keeps one table at most.
func (h *Holder) KeepTable(table uint32) (release func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for held := range h.tables.on(table) {
		if held.mode == ShareUpdateExclusive {
			h.kept = tableLock{table: table, mode: held.mode, lock: held.lock}
		}
	}
	return func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		kept := h.kept
		h.kept = tableLock{}
		for held := range h.tables.on(table) {
			if held.mode == kept.mode {
				return
			}
		}
		h.tables.add(kept)
	}
}

func (h *Holder) keeps(table uint32, mode lockmgr.Mode) bool {
	return h.kept.table == table && h.kept.mode == mode
}

// Watch is a lock that a transaction was made to hold for as long as one of its table locks.
type Watch struct {
	PID int32
	key []byte
}

// AnyTable makes WatchLockers look at the locks on all tables.
const AnyTable = 0

// WatchLockers returns a Watch for each other holder of a lock on a table that conflicts with mode. Waiting for
// them, unlike asking for the mode, holds up no later request. txns has the transaction of each process, for listings.
func (h *Holder) WatchLockers(table uint32, mode lockmgr.Mode, txns map[int32]uint64) (watches []Watch) {
	h.manager.mu.Lock()
	defer h.manager.mu.Unlock()
	for other := range h.manager.holders {
		if other == h {
			continue
		}
		if watch, found := other.watch(table, mode, txns[other.Owner.PID]); found {
			watches = append(watches, watch)
		}
	}
	return watches
}

func (h *Holder) watch(table uint32, mode lockmgr.Mode, txn uint64) (_ Watch, found bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for i := range h.tables.list { // the first is the last to be released
		held := &h.tables.list[i]
		if table != AnyTable && held.table != table || !TablePolicy.Conflicts[mode].Has(held.mode) {
			continue
		}
		if held.watch == nil {
			key := binary.BigEndian.AppendUint64(txnKey(txn), h.manager.watches.Add(1))
			held.watch = h.manager.txns.Install(h.Owner, key, TxnRunning)
		}
		return Watch{h.Owner.PID, []byte(held.watch.Key())}, true
	}
	return Watch{}, false
}

// Await waits until the watched lock is released.
func (h *Holder) Await(w Watch) error { return h.manager.txns.Await(h.Owner, w.key, TxnAwait) }
