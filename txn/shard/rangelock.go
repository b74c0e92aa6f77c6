package shard

import (
	"slices"

	"github.com/txdb/txdb/lockmgr"
	"github.com/txdb/txdb/lockmgr/interval"
	"github.com/txdb/txdb/storage"
	"github.com/txdb/txdb/storage/keyspace"
)

const (
	// MaxRowLocks is how many row locks a participant may keep across a spill
	// before they are escalated.
	MaxRowLocks = 1024
	// maxRangeLocks is how many range locks a participant takes before it locks whole relations.
	maxRangeLocks = 8192
)

// rangeLock is a lock on a range of keys. Two-phase locking reads under such locks, and
// row locks are escalated to them. It has no queue: whoever it blocks waits for its
// transaction's id instead (see package locks).
type rangeLock struct {
	txn    uint64
	mode   lockmgr.Mode
	subtxn uint32
}

// blocks reports whether the lock conflicts with another transaction's request.
func (l rangeLock) blocks(request lockmgr.Mode) bool {
	switch request {
	case Write:
		return l.mode == Read || l.mode == ReadToWrite || l.mode == ReadAround
	case Read:
		return l.mode == Reserve
	case ReadToWrite:
		return l.mode == ReadToWrite || l.mode == Reserve || l.mode == ReadAround
	case ReadAround:
		return l.mode == ReadToWrite
	case Reserve:
		return l.mode == Read || l.mode == ReadToWrite || Policy.Conflicts[Reserve].Has(l.mode)
	}
	return Policy.Conflicts[request].Has(l.mode)
}

// modesCovering returns the modes of the range locks that make a request needless.
func modesCovering(request lockmgr.Mode) lockmgr.Modes {
	if request == Read || request == ReadAround {
		return lockmgr.Set(request, Read, ReadToWrite)
	}
	return lockmgr.Set(request)
}

// findRangeBlocker returns a transaction whose range lock conflicts with a request, or 0.
// p.mu must be held.
func (p *Participant) findRangeBlocker(r interval.Range, mode lockmgr.Mode) (blocker uint64) {
	p.rangeLocks.Overlaps(r, 0, func(n *interval.Node[rangeLock]) bool {
		if n.Value.txn != p.txn.ID && n.Value.blocks(mode) {
			blocker = n.Value.txn
		}
		return blocker == 0
	})
	return blocker
}

// RangeLockBlocker returns a transaction whose escalated locks conflict with a row lock
// that has just been taken, or 0.
func (p *Participant) RangeLockBlocker(key []byte, mode lockmgr.Mode) (blocker uint64) {
	if p.rangeLockCount.Load() == 0 {
		return 0
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.findRangeBlocker(interval.Range{Start: borrowString(key)}, mode)
}

// LockRange keeps others from writing in r until the transaction ends. It never waits.
// If it cannot have the lock yet, it returns a key in r that another transaction has
// written, or a transaction with a conflicting range lock, or both.
func (p *Participant) LockRange(r interval.Range, mode lockmgr.Mode) (writtenKey []byte, blocker uint64) {
	relation := keyspace.RelationOf(r.Start)
	if whole := p.wholeRelations[relation]; whole&modesCovering(mode) != 0 || mode == ReadToWrite && whole.Has(Read) {
		return nil, 0
	}
	widen := len(p.heldRanges) >= maxRangeLocks
	if widen {
		r = interval.Range{Start: relation, End: string(storage.PrefixEnd([]byte(relation)))}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.holdsRange(r, mode) {
		return nil, 0
	}
	writtenKey = p.findOthersIntent(r)
	blocker = p.findRangeBlocker(r, mode)
	if writtenKey != nil || blocker != 0 {
		return writtenKey, blocker
	}
	p.addRangeLock(r, mode, wholeTxn) // what was read still counts after a rollback to a savepoint
	if widen {
		if p.wholeRelations == nil {
			p.wholeRelations = map[string]lockmgr.Modes{}
		}
		p.wholeRelations[relation] |= lockmgr.Set(mode)
	}
	return nil, 0
}

// holdsRange reports whether one of the transaction's range locks covers a request. p.mu must be held.
func (p *Participant) holdsRange(r interval.Range, mode lockmgr.Mode) (held bool) {
	p.rangeLocks.Overlaps(r, 0, func(n *interval.Node[rangeLock]) bool {
		held = n.Value.txn == p.txn.ID && modesCovering(mode).Has(n.Value.mode) && n.Covers(r)
		return !held
	})
	return held
}

// findOthersIntent returns a key in r that another transaction has written, or nil. p.mu must be held.
func (p *Participant) findOthersIntent(r interval.Range) (writtenKey []byte) {
	p.intents.Ascend(r.Start, func(key string, in *intent) bool {
		if !r.Covers(interval.Range{Start: key}) {
			return false
		}
		if in.owner != p {
			writtenKey = in.Key
		}
		return writtenKey == nil
	})
	return writtenKey
}

// addRangeLock needs p.mu held.
func (p *Participant) addRangeLock(r interval.Range, mode lockmgr.Mode, subtxn uint32) {
	node := p.rangeLocks.Insert(r, rangeLock{txn: p.txn.ID, mode: mode, subtxn: subtxn})
	p.heldRanges = append(p.heldRanges, node)
	p.rangeLockCount.Add(1)
}

// Escalate replaces row locks, if there are many, by one range lock for each relation
// and mode, from the least key to the greatest. That never waits: whoever holds
// a key in between keeps it, and only new requests are blocked.
func (p *Participant) Escalate() {
	if len(p.locks) <= MaxRowLocks {
		return
	}
	type group struct {
		relation string
		mode     lockmgr.Mode
	}
	type extent struct {
		least, greatest string
		subtxn          uint32 // of the group's first lock
	}
	extents := map[group]extent{}
	var replaced []heldLock
	p.locks = slices.DeleteFunc(p.locks, func(held heldLock) bool {
		if held.mode == Write || held.mode == Reserve {
			return false
		}
		key := held.lock.Key()
		g := group{keyspace.RelationOf(key), held.mode}
		e, known := extents[g]
		if !known {
			e = extent{least: key, greatest: key, subtxn: held.subtxn}
		}
		e.least = min(e.least, key)
		e.greatest = max(e.greatest, key)
		extents[g] = e
		replaced = append(replaced, held)
		return true
	})
	p.mu.Lock()
	for g, e := range extents {
		p.addRangeLock(interval.Range{Start: e.least, End: e.greatest + "\x00"}, g.mode, e.subtxn)
	}
	p.mu.Unlock()
	p.release(replaced) // only now that the range locks stand in for them
}

// releaseRangeLocks releases those of the given subtransaction and later ones.
func (p *Participant) releaseRangeLocks(subtxn uint32) {
	if len(p.heldRanges) == 0 {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.heldRanges = slices.DeleteFunc(p.heldRanges, func(n *interval.Node[rangeLock]) bool {
		if n.Value.subtxn < subtxn {
			return false
		}
		p.rangeLocks.Delete(n)
		p.rangeLockCount.Add(-1)
		return true
	})
}

// RangeLock describes a range lock, for listings.
type RangeLock struct {
	interval.Range
	Mode lockmgr.Mode
	Txn  uint64
}

// RangeLocks lists the shard's range locks.
func (s *Shard) RangeLocks() (list []RangeLock) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.rangeLocks.Overlaps(interval.AllKeys, 0, func(n *interval.Node[rangeLock]) bool {
		list = append(list, RangeLock{n.Range, n.Value.mode, n.Value.txn})
		return true
	})
	return list
}
