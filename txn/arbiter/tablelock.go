package arbiter

import (
	"encoding/binary"
	"iter"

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

func atLeast(mode lockmgr.Mode) lockmgr.Modes { return 1<<(AccessExclusive+1) - 1<<mode }

// tableLock is a table lock that a session holds.
//
// The weak modes, which every statement takes, conflict only with the strong
// ones. While no strong lock is about they are merely noted in the session, and
// a strong locker first installs such notes in the shared table.
type tableLock struct {
	table uint32
	mode  lockmgr.Mode
	epoch uint32
	lock  *lockmgr.Lock // nil while only noted
}

// maxUnindexedLocks is how many table locks a session searches one by one.
const maxUnindexedLocks = 32

// tableLocks is those of one session, in the order taken.
type tableLocks struct {
	list    []tableLock
	byTable map[uint32][]int // positions in list, once it is long
}

func (ls *tableLocks) add(l tableLock) {
	ls.list = append(ls.list, l)
	first := len(ls.list) - 1
	if ls.byTable == nil && len(ls.list) <= maxUnindexedLocks {
		return
	} else if ls.byTable == nil {
		ls.byTable, first = map[uint32][]int{}, 0
	}
	for i := first; i < len(ls.list); i++ {
		table := ls.list[i].table
		ls.byTable[table] = append(ls.byTable[table], i)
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

func (a *Arbiter) countStrong(table uint32, mode lockmgr.Mode, delta int32) {
	if isStrong(mode) {
		a.strong[int(table)%len(a.strong)].Add(delta)
	}
}

// LockTable locks a table until the transaction ends or the epoch is undone.
func (s *Session) LockTable(table uint32, mode lockmgr.Mode, epoch uint32, wait bool) error {
	if s.lockLocally(table, mode, epoch) {
		return nil
	}
	a := s.arbiter
	a.countStrong(table, mode, 1)
	if isStrong(mode) {
		for _, other := range a.allSessions() {
			other.installNotes(table)
		}
	} else {
		s.installNotes(table) // the queue must know whom this session blocks
	}
	lock, err := a.tables.Acquire(s.Owner, tableKey(table), mode, wait)
	if err != nil {
		a.countStrong(table, mode, -1)
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tables.add(tableLock{table, mode, epoch, lock})
	return nil
}

func (s *Session) lockLocally(table uint32, mode lockmgr.Mode, epoch uint32) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	for held := range s.tables.on(table) {
		if held.mode == mode {
			return true
		}
	}
	if strong := &s.arbiter.strong; !isWeak(mode) || strong[int(table)%len(strong)].Load() != 0 {
		return false
	}
	s.tables.add(tableLock{table, mode, epoch, nil})
	return true
}

func (s *Session) installNotes(table uint32) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for held := range s.tables.on(table) {
		s.install(held)
	}
}

func (s *Session) install(held *tableLock) {
	if held.lock == nil {
		held.lock = s.arbiter.tables.Install(s.Owner, tableKey(held.table), held.mode)
	}
}

func (s *Session) releaseTables(epoch uint32) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for n := len(s.tables.list); n > 0 && s.tables.list[n-1].epoch >= epoch; n-- {
		if held := s.tables.removeLast(); held.lock != nil {
			held.lock.Release(s.Owner, lockmgr.Set(held.mode))
			s.arbiter.countStrong(held.table, held.mode, -1)
		}
	}
}
