// Package locks keeps the locks that belong to no single shard: table locks, advisory
// locks and locks on transaction ids. It is internal to txdb.
//
// Row locks and range locks are in txn/shard. Every kind is a lockmgr.Table of the one
// Manager.Graph, so a deadlock is found whatever kinds of lock and shards it spans.
//
// A connection takes its locks through a Holder. A transaction's lock is tagged with
// the number of the subtransaction that took it, so that RollbackTo can release it.
//
// Mutex order: Manager.mu, Holder.mu, then those of lockmgr.
package locks

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/txdb/txdb/lockmgr"
)

// Manager is shared by all connections.
type Manager struct {
	Graph lockmgr.Graph
	// CountExclusive, if set, is given 1 as an AccessExclusive lock on a table is asked for, and -1 as that
	// request fails or its lock is released. It must not block.
	CountExclusive func(table uint32, delta int)

	tables, advisory, txns *lockmgr.Table
	// strongCounts counts the strong table locks that are held or awaited, by a hash
	// of the table's id. See tableLock.
	strongCounts [1024]atomic.Int32
	watches      atomic.Uint64 // numbers the locks of WatchLockers

	mu      sync.Mutex
	holders map[*Holder]struct{}
}

// NewManager returns a manager with no locks.
func NewManager() *Manager {
	m := &Manager{holders: map[*Holder]struct{}{}}
	m.tables = m.Graph.NewTable(TablePolicy)
	m.advisory = m.Graph.NewTable(AdvisoryPolicy)
	m.txns = m.Graph.NewTable(TxnPolicy)
	return m
}

// Holder is the locks of one connection or prepared transaction.
// One goroutine at a time uses it.
type Holder struct {
	Owner *lockmgr.Owner

	manager *Manager

	mu     sync.Mutex // guards tables, whose fast-path locks other holders transfer
	tables tableLocks
	kept   tableLock // see KeepTable

	txnAdvisory     []txnAdvisoryLock // in the order taken
	sessionAdvisory map[advisoryRequest]*sessionAdvisoryLock
	txnLock         *lockmgr.Lock // on the id of its own transaction, or nil
}

// NewHolder returns a holder for the process with the given id. It must be closed.
func (m *Manager) NewHolder(pid int32) *Holder {
	h := &Holder{Owner: lockmgr.NewOwner(pid), manager: m}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.holders[h] = struct{}{}
	return h
}

// Close releases all of the holder's locks.
func (h *Holder) Close() {
	h.EndTransaction()
	h.UnlockAllAdvisory()
	h.manager.mu.Lock()
	defer h.manager.mu.Unlock()
	delete(h.manager.holders, h)
}

func (m *Manager) allHolders() []*Holder {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Collect(maps.Keys(m.holders))
}

// RollbackTo releases the transaction's locks that were taken in the given subtransaction or later.
func (h *Holder) RollbackTo(subtxn uint32) {
	h.releaseTables(subtxn)
	h.releaseTxnAdvisory(subtxn)
}

// EndTransaction releases all of the transaction's locks.
func (h *Holder) EndTransaction() {
	h.UnlockTxn()
	h.RollbackTo(0)
}

// Requests lists the locks, held or awaited, under one of this package's policies.
func (m *Manager) Requests(policy *lockmgr.Policy) []lockmgr.Request {
	switch policy {
	case AdvisoryPolicy:
		return m.advisory.Requests()
	case TxnPolicy:
		return m.txns.Requests()
	}
	requests := m.tables.Requests()
	for _, h := range m.allHolders() {
		requests = append(requests, h.fastPathRequests()...)
	}
	return requests
}
