package locks

import (
	"encoding/binary"

	"github.com/txdb/txdb/lockmgr"
)

// The modes of a lock on a transaction's id. As with PostgreSQL's transactionid locks,
// it gives others something to queue for when what blocks them has no queue of its
// own: a spilled write or a range lock. A transaction takes it only once it has those.
const (
	TxnRunning lockmgr.Mode = iota // held by the transaction itself
	TxnAwait                       // requested by those who wait for it
)

// TxnPolicy makes a waiter wait for the transaction only, and not for other waiters.
var TxnPolicy = &lockmgr.Policy{Conflicts: []lockmgr.Modes{
	TxnRunning: lockmgr.Set(),
	TxnAwait:   lockmgr.Set(TxnRunning),
}}

func txnKey(txn uint64) []byte { return binary.BigEndian.AppendUint64(nil, txn) }

// TxnOfKey returns the transaction that a lock under TxnPolicy is on.
func TxnOfKey(key string) uint64 { return binary.BigEndian.Uint64([]byte(key)) }

// LockTxn locks the id of the holder's own transaction, so that AwaitTxn waits for it.
func (h *Holder) LockTxn(txn uint64) {
	if h.txnLock == nil {
		h.txnLock = h.manager.txns.Install(h.Owner, txnKey(txn), TxnRunning)
	}
}

// UnlockTxn wakes those who wait for the transaction, and reports whether it was locked.
func (h *Holder) UnlockTxn() bool {
	if h.txnLock == nil {
		return false
	}
	h.txnLock.Release(h.Owner, lockmgr.Set(TxnRunning))
	h.txnLock = nil
	return true
}

// AwaitTxn waits until another transaction unlocks its id.
func (h *Holder) AwaitTxn(txn uint64) error {
	return h.manager.txns.Await(h.Owner, txnKey(txn), TxnAwait)
}
