package shard

import (
	"slices"

	"github.com/txdb/txdb/lockmgr"
	"github.com/txdb/txdb/lockmgr/interval"
	"github.com/txdb/txdb/storage"
	"github.com/txdb/txdb/storage/keyspace"
)

const (
	// MaxRowLocks is how many locks a participant may keep across a spill
	// before they are escalated.
	MaxRowLocks = 1024
	// maxRangeLocks is how many range locks a participant places before it range locks whole tables.
	maxRangeLocks = 8192
)

// range lock is a lock on a range. It has no queue: others wait at its owner's gate.
// Two-phase locking reads under range locks, and escalated row locks become range locks.
type rangeLock struct {
	txn    uint64
	mode   lockmgr.Mode
	subtxn uint32
}

// stops reports whether another's range lock holds up a request.
func (f rangeLock) stops(mode lockmgr.Mode) bool {
	switch mode {
	case Write:
		return f.mode >= Read
	case ReadToWrite:
		return f.mode == ReadToWrite
	}
	return Policy.Conflicts[mode].Has(f.mode)
}

// findRangeBlocker returns a transaction whose range lock stops a request, or 0. p.mu
// must be held.
func (p *Participant) findRangeBlocker(r interval.Range, mode lockmgr.Mode) (blocker uint64) {
	p.rangeLocks.Overlaps(r, 0, func(n *interval.Node[rangeLock]) bool {
		if n.Value.txn != p.txn.ID && n.Value.stops(mode) {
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
	return p.findRangeBlocker(interval.Range{Start: view(key)}, mode)
}

// LockRange keeps others from writing in r until the transaction ends. If it cannot
// yet, it returns a key that another has written or a transaction to wait for.
func (p *Participant) LockRange(r interval.Range, mode lockmgr.Mode) (written []byte, blocker uint64) {
	store := keyspace.RelationOf(r.Start)
	if p.wholeRelations[store] {
		return nil, 0
	}
	widen := len(p.heldRanges) >= maxRangeLocks
	if widen {
		r = interval.Range{Start: store, End: string(storage.PrefixEnd([]byte(store)))}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	lacking := p.rangeLocks.Overlaps(r, 0, func(n *interval.Node[rangeLock]) bool {
		return n.Value.txn != p.txn.ID || n.Value.mode < mode || !n.Covers(r)
	})
	if !lacking {
		return nil, 0
	}
	p.intents.Ascend(r.Start, func(key string, in *intent) bool {
		if !r.Covers(interval.Range{Start: key}) {
			return false
		}
		if in.owner != p {
			written = in.Key
		}
		return written == nil
	})
	blocker = p.findRangeBlocker(r, mode)
	if written != nil || blocker != 0 {
		return written, blocker
	}
	p.addRangeLock(r, mode, 0)
	if widen {
		if p.wholeRelations == nil {
			p.wholeRelations = map[string]bool{}
		}
		p.wholeRelations[store] = true
	}
	return nil, 0
}

func (p *Participant) addRangeLock(r interval.Range, mode lockmgr.Mode, subtxn uint32) {
	p.heldRanges = append(p.heldRanges, p.rangeLocks.Insert(r, rangeLock{p.txn.ID, mode, subtxn}))
	p.rangeLockCount.Add(1)
}

// Escalate replaces row locks, if there are many, by one range lock for each table
// and mode, from the least key to the greatest. That never waits: whoever holds
// a key in between keeps it, and only new requests are stopped.
func (p *Participant) Escalate() {
	if len(p.locks) <= MaxRowLocks {
		return
	}
	type group struct {
		store string
		mode  lockmgr.Mode
	}
	type hull struct {
		least, greatest string
		subtxn          uint32
	}
	hulls := map[group]hull{}
	var replaced []heldLock
	p.locks = slices.DeleteFunc(p.locks, func(held heldLock) bool {
		key := held.lock.Key()
		if held.mode == Write {
			return false
		}
		g := group{keyspace.RelationOf(key), held.mode}
		h, ok := hulls[g]
		if !ok {
			h = hull{key, key, held.subtxn}
		}
		hulls[g] = hull{min(h.least, key), max(h.greatest, key), h.subtxn}
		replaced = append(replaced, held)
		return true
	})
	p.mu.Lock()
	for g, h := range hulls {
		p.addRangeLock(interval.Range{Start: h.least, End: h.greatest + "\x00"}, g.mode, h.subtxn)
	}
	p.mu.Unlock()
	p.release(replaced)
}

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

// RangeLock is a lock on a key or a range.
type RangeLock struct {
	interval.Range
	Mode lockmgr.Mode
	Txn  uint64
}

// RangeLocks lists the shard's range locks.
func (s *Shard) RangeLocks() (list []RangeLock) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.rangeLocks.Overlaps(interval.Range{End: "\xff"}, 0, func(n *interval.Node[rangeLock]) bool {
		list = append(list, RangeLock{n.Range, n.Value.mode, n.Value.txn})
		return true
	})
	return list
}
