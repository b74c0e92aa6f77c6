// Package arbiter holds what needs a view of all shards: timestamps, the oldest
// snapshot, table and advisory locks, the waits-for graph and notifications.
// It is internal to txdb.
package arbiter

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/txdb/txdb/lockmgr"
	"github.com/txdb/txdb/mvcc"
)

// Arbiter is shared by all connections. Lock order: Arbiter.mu, Session.mu,
// then those of lockmgr.
type Arbiter struct {
	Clock *Clock
	Graph lockmgr.Graph
	Hub   Hub

	tables, advisory, gates *lockmgr.Table
	// strong counts the strong table locks held or awaited, by table id.
	strong [1024]atomic.Int32

	mu       sync.Mutex
	sessions map[*Session]struct{}
	horizon  mvcc.Timestamp
}

// New returns an arbiter for stores that were collected up to horizon.
func New(clock *Clock, horizon mvcc.Timestamp) *Arbiter {
	a := &Arbiter{Clock: clock, sessions: map[*Session]struct{}{}, horizon: horizon}
	a.tables = a.Graph.NewTable(TablePolicy)
	a.advisory = a.Graph.NewTable(AdvisoryPolicy)
	a.gates = a.Graph.NewTable(GatePolicy)
	return a
}

// Session is the arbiter's record of a connection or a prepared transaction.
// One goroutine at a time uses it.
type Session struct {
	Owner *lockmgr.Owner

	arbiter *Arbiter
	pinned  atomic.Uint64 // the oldest snapshot in use, or 0

	mu     sync.Mutex // lets strong lockers move entries of tables
	tables tableLocks

	txnAdvisory     []advisoryLock
	sessionAdvisory map[advisoryRequest]*advisoryCount
	gate            *lockmgr.Lock
}

// NewSession registers a session.
func (a *Arbiter) NewSession(pid int32) *Session {
	s := &Session{Owner: lockmgr.NewOwner(pid), arbiter: a}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.sessions[s] = struct{}{}
	return s
}

// Close releases all that the session holds.
func (s *Session) Close() {
	s.EndTransaction()
	s.UnlockAllAdvisory()
	s.arbiter.mu.Lock()
	defer s.arbiter.mu.Unlock()
	delete(s.arbiter.sessions, s)
}

func (a *Arbiter) allSessions() []*Session {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Collect(maps.Keys(a.sessions))
}

// Pin protects every snapshot from the returned time on, until Repin.
func (s *Session) Pin() mvcc.Timestamp {
	if s.pinned.Load() == 0 {
		s.pinned.Store(uint64(s.arbiter.Clock.Durable()))
	}
	// Read again: a horizon that missed the pin was computed before this.
	return s.arbiter.Clock.Durable()
}

// PinPast protects an earlier snapshot, unless the horizon has passed it.
func (s *Session) PinPast(ts mvcc.Timestamp) bool {
	s.arbiter.mu.Lock()
	defer s.arbiter.mu.Unlock()
	if ts < s.arbiter.horizon {
		return false
	}
	if pinned := s.Pinned(); pinned == 0 || ts < pinned {
		s.pinned.Store(uint64(ts))
	}
	return true
}

// Repin gives up the snapshots below oldest, or all of them if it is 0.
func (s *Session) Repin(oldest mvcc.Timestamp) { s.pinned.Store(uint64(oldest)) }

// Pinned returns the oldest snapshot that is protected, or 0.
func (s *Session) Pinned() mvcc.Timestamp { return mvcc.Timestamp(s.pinned.Load()) }

// AdvanceHorizon raises the horizon, at most to limit, and returns it. No
// snapshot is below the horizon or ever will be; one exactly at it is safe.
func (a *Arbiter) AdvanceHorizon(limit mvcc.Timestamp) mvcc.Timestamp {
	a.mu.Lock()
	defer a.mu.Unlock()
	horizon := min(limit, a.Clock.Durable())
	for s := range a.sessions {
		if pinned := s.Pinned(); pinned != 0 {
			horizon = min(horizon, pinned)
		}
	}
	a.horizon = max(a.horizon, horizon)
	return a.horizon
}

// RollbackTo releases the transaction's locks taken in the given epoch or later.
func (s *Session) RollbackTo(epoch uint32) {
	s.releaseTables(epoch)
	n := len(s.txnAdvisory)
	for ; n > 0 && s.txnAdvisory[n-1].epoch >= epoch; n-- {
		held := s.txnAdvisory[n-1]
		held.lock.Release(s.Owner, lockmgr.Set(held.mode))
	}
	s.txnAdvisory = slices.Delete(s.txnAdvisory, n, len(s.txnAdvisory))
	if n == 0 {
		s.txnAdvisory = nil
	}
}

// EndTransaction releases the transaction's locks and snapshots.
func (s *Session) EndTransaction() {
	s.OpenGate()
	s.RollbackTo(0)
	s.Repin(0)
}

// SavedLock is a table or advisory lock of a prepared transaction.
type SavedLock struct {
	Advisory bool
	Key      []byte
	Mode     lockmgr.Mode
}

// SavedLocks lists the transaction's locks.
func (s *Session) SavedLocks() []SavedLock {
	s.mu.Lock()
	defer s.mu.Unlock()
	var saved []SavedLock
	for _, held := range s.tables.list {
		saved = append(saved, SavedLock{false, tableKey(held.table), held.mode})
	}
	for _, held := range s.txnAdvisory {
		saved = append(saved, SavedLock{true, []byte(held.lock.Key()), held.mode})
	}
	return saved
}

// Restore takes saved locks again, before any client is served.
func (s *Session) Restore(saved []SavedLock) {
	for _, l := range saved {
		if l.Advisory {
			s.txnAdvisory = append(s.txnAdvisory, advisoryLock{s.arbiter.advisory.Install(s.Owner, l.Key, l.Mode), l.Mode, 0})
			continue
		}
		table := TableOfKey(string(l.Key))
		s.arbiter.countStrong(table, l.Mode, 1)
		s.tables.add(tableLock{table, l.Mode, 0, s.arbiter.tables.Install(s.Owner, l.Key, l.Mode)})
	}
}

// HandOver moves the transaction's locks to another session, which holds none.
func (s *Session) HandOver(to *Session) {
	s.mu.Lock()
	tables := s.tables
	for i := range tables.list {
		held := &tables.list[i]
		s.install(held)
		held.lock.Transfer(s.Owner, to.Owner, held.mode)
	}
	s.tables = tableLocks{}
	s.mu.Unlock()

	to.mu.Lock()
	to.tables = tables
	to.mu.Unlock()
	for _, held := range s.txnAdvisory {
		held.lock.Transfer(s.Owner, to.Owner, held.mode)
	}
	if s.gate != nil {
		s.gate.Transfer(s.Owner, to.Owner, GateClosed)
	}
	to.txnAdvisory, s.txnAdvisory = s.txnAdvisory, nil
	to.gate, s.gate = s.gate, nil
}

// Requests lists the locks under one of this package's policies.
func (a *Arbiter) Requests(policy *lockmgr.Policy) []lockmgr.Request {
	switch policy {
	case AdvisoryPolicy:
		return a.advisory.Requests()
	case GatePolicy:
		return a.gates.Requests()
	}
	list := a.tables.Requests()
	for _, s := range a.allSessions() {
		s.mu.Lock()
		for _, held := range s.tables.list {
			if held.lock == nil {
				list = append(list, lockmgr.Request{Owner: s.Owner, Key: string(tableKey(held.table)), Mode: held.mode, Granted: true})
			}
		}
		s.mu.Unlock()
	}
	return list
}
