package locks

import (
	"encoding/binary"
	"iter"
	"sync/atomic"

	"github.com/txdb/txdb/lockmgr"
)

// The table lock modes, with PostgreSQL's numbers.
const (
	AccessShare lockmgr.Mode = iota + 1
	RowShare
	RowExclusive
	ShareUpdateExclusive
	Share
	ShareRowExclusive
	Exclusive
	AccessExclusive
)

// TablePolicy is PostgreSQL's table of conflicts.
var TablePolicy = &lockmgr.Policy{Queued: true, Conflicts: []lockmgr.Modes{
	AccessShare:          atLeast(AccessExclusive),
	RowShare:             atLeast(Exclusive),
	RowExclusive:         atLeast(Share),
	ShareUpdateExclusive: atLeast(ShareUpdateExclusive),
	Share:                atLeast(RowExclusive) &^ lockmgr.Set(Share),
	ShareRowExclusive:    atLeast(RowExclusive),
	Exclusive:            atLeast(RowShare),
	AccessExclusive:      atLeast(AccessShare),
}}

// atLeast returns the set of the given mode and all stronger ones.
func atLeast(mode lockmgr.Mode) (set lockmgr.Modes) {
	for ; mode <= AccessExclusive; mode++ {
		set |= lockmgr.Set(mode)
	}
	return set
}

// tableLock is a table lock of one Holder.
//
// The weak modes, which every statement takes, conflict only with the strong ones. So
// they have a fast path, as in PostgreSQL: while nobody holds or awaits a strong lock
// on the table, a weak one is recorded in its Holder alone. Whoever wants a strong lock
// first transfers all such locks to the shared lock table.
type tableLock struct {
	table  uint32
	mode   lockmgr.Mode
	subtxn uint32
	lock   *lockmgr.Lock // nil while it is on the fast path
	watch  *lockmgr.Lock // set once somebody waits for its end; see WatchLockers
}

// maxUnindexedLocks is how many table locks a Holder searches one by one.
const maxUnindexedLocks = 32

// tableLocks is the table locks of one Holder.
type tableLocks struct {
	list    []tableLock      // in the order taken
	byTable map[uint32][]int // positions in list; nil until it is long
}

func (ls *tableLocks) add(l tableLock) {
	ls.list = append(ls.list, l)
	switch {
	case ls.byTable != nil:
		ls.byTable[l.table] = append(ls.byTable[l.table], len(ls.list)-1)
	case len(ls.list) > maxUnindexedLocks:
		ls.byTable = map[uint32][]int{}
		for i, held := range ls.list {
			ls.byTable[held.table] = append(ls.byTable[held.table], i)
		}
	}
}

func (ls *tableLocks) removeLast() tableLock {
	last := ls.list[len(ls.list)-1]
	ls.list = ls.list[:len(ls.list)-1]
	if len(ls.list) == 0 {
		ls.byTable = nil
	} else if positions := ls.byTable[last.table]; positions != nil {
		ls.byTable[last.table] = positions[:len(positions)-1]
	}
	return last
}

// on yields the locks on one table.
func (ls *tableLocks) on(table uint32) iter.Seq[*tableLock] {
	return func(yield func(*tableLock) bool) {
		if ls.byTable != nil {
			for _, i := range ls.byTable[table] {
				if !yield(&ls.list[i]) {
					return
				}
			}
			return
		}
		for i := range ls.list {
			if ls.list[i].table == table && !yield(&ls.list[i]) {
				return
			}
		}
	}
}

func isWeak(mode lockmgr.Mode) bool   { return mode <= RowExclusive }
func isStrong(mode lockmgr.Mode) bool { return mode >= Share }

func tableKey(table uint32) []byte { return binary.BigEndian.AppendUint32(nil, table) }

// TableOfKey returns the table that a lock under TablePolicy is on.
func TableOfKey(key string) uint32 { return binary.BigEndian.Uint32([]byte(key)) }

func (m *Manager) strongCount(table uint32) *atomic.Int32 {
	return &m.strongCounts[int(table)%len(m.strongCounts)]
}

func (m *Manager) countStrong(table uint32, mode lockmgr.Mode, delta int32) {
	if isStrong(mode) {
		m.strongCount(table).Add(delta)
	}
	if mode == AccessExclusive && m.CountExclusive != nil {
		m.CountExclusive(table, int(delta))
	}
}

// LockTable locks a table until the transaction ends or the subtransaction is rolled back.
func (h *Holder) LockTable(table uint32, mode lockmgr.Mode, subtxn uint32, wait bool) error {
	if h.tryFastPath(table, mode, subtxn) {
		return nil
	}
	m := h.manager
	m.countStrong(table, mode, 1) // first, so that nobody takes the fast path after the transfer
	if isStrong(mode) {
		for _, other := range m.allHolders() {
			other.transferFastPathLocks(table)
		}
	} else {
		h.transferFastPathLocks(table) // the queue must know whom this holder blocks
	}
	lock, err := m.tables.Acquire(h.Owner, tableKey(table), mode, wait)
	if err != nil {
		m.countStrong(table, mode, -1)
		return err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.tables.add(tableLock{table: table, mode: mode, subtxn: subtxn, lock: lock})
	return nil
}

// InstallShare gives the holder an AccessShare lock that its transaction holds on another node already.
func (h *Holder) InstallShare(table uint32) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for range h.tables.on(table) {
		return
	}
	lock := h.manager.tables.Install(h.Owner, tableKey(table), AccessShare)
	h.tables.add(tableLock{table: table, mode: AccessShare, lock: lock})
}

// tryFastPath reports whether the lock was held already, or could be taken on the fast path.
func (h *Holder) tryFastPath(table uint32, mode lockmgr.Mode, subtxn uint32) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	for held := range h.tables.on(table) {
		if held.mode == mode {
			return true
		}
	}
	if h.keeps(table, mode) {
		return true
	}
	if !isWeak(mode) || h.manager.strongCount(table).Load() != 0 {
		return false
	}
	h.tables.add(tableLock{table: table, mode: mode, subtxn: subtxn})
	return true
}

// transferFastPathLocks puts the holder's locks on a table in the shared lock table.
func (h *Holder) transferFastPathLocks(table uint32) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for held := range h.tables.on(table) {
		h.leaveFastPath(held)
	}
}

// leaveFastPath puts one lock in the shared lock table. h.mu must be held.
func (h *Holder) leaveFastPath(held *tableLock) {
	if held.lock == nil {
		held.lock = h.manager.tables.Install(h.Owner, tableKey(held.table), held.mode)
	}
}

// fastPathRequests lists the locks that the shared lock table does not know of.
func (h *Holder) fastPathRequests() (requests []lockmgr.Request) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, held := range h.tables.list {
		if held.lock == nil {
			requests = append(requests, lockmgr.Request{Owner: h.Owner, Key: string(tableKey(held.table)), Mode: held.mode, Granted: true})
		}
	}
	return requests
}

// releaseTables releases the locks that were taken in the given subtransaction or later.
func (h *Holder) releaseTables(subtxn uint32) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for n := len(h.tables.list); n > 0 && h.tables.list[n-1].subtxn >= subtxn; n-- {
		held := h.tables.removeLast()
		if held.watch != nil {
			held.watch.Release(h.Owner, lockmgr.Set(TxnRunning))
		}
		if held.lock != nil && !h.keeps(held.table, held.mode) {
			held.lock.Release(h.Owner, lockmgr.Set(held.mode))
			h.manager.countStrong(held.table, held.mode, -1)
		}
	}
}
