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
	// maxFences is how many fences a participant places before it fences whole tables.
	maxFences = 8192
)

// fence is a lock on a range. It has no queue: others wait at its owner's gate.
// Two-phase locking reads under fences, and escalated row locks become fences.
type fence struct {
	txn   uint64
	mode  lockmgr.Mode
	epoch uint32
}

// stops reports whether another's fence holds up a request.
func (f fence) stops(mode lockmgr.Mode) bool {
	switch mode {
	case Write:
		return f.mode >= Read
	case ReadToWrite:
		return f.mode == ReadToWrite
	}
	return Policy.Conflicts[mode].Has(f.mode)
}

// fenceAgainst returns a transaction whose fence stops a request, or 0. p.mu
// must be held.
func (p *Participant) fenceAgainst(r interval.Range, mode lockmgr.Mode) (blocker uint64) {
	p.fences.Overlaps(r, 0, func(n *interval.Node[fence]) bool {
		if n.Value.txn != p.txn.ID && n.Value.stops(mode) {
			blocker = n.Value.txn
		}
		return blocker == 0
	})
	return blocker
}

// Fenced returns a transaction whose escalated locks conflict with a row lock
// that has just been taken, or 0.
func (p *Participant) Fenced(key []byte, mode lockmgr.Mode) (blocker uint64) {
	if p.nFences.Load() == 0 {
		return 0
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.fenceAgainst(interval.Range{Start: view(key)}, mode)
}

// Fence keeps others from writing in r until the transaction ends. If it cannot
// yet, it returns a key that another has written or a transaction to wait for.
func (p *Participant) Fence(r interval.Range, mode lockmgr.Mode) (written []byte, blocker uint64) {
	store := keyspace.RelationOf(r.Start)
	if p.wide[store] {
		return nil, 0
	}
	widen := len(p.fenced) >= maxFences
	if widen {
		r = interval.Range{Start: store, End: string(storage.PrefixEnd([]byte(store)))}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	lacking := p.fences.Overlaps(r, 0, func(n *interval.Node[fence]) bool {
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
	blocker = p.fenceAgainst(r, mode)
	if written != nil || blocker != 0 {
		return written, blocker
	}
	p.addFence(r, mode, 0)
	if widen {
		if p.wide == nil {
			p.wide = map[string]bool{}
		}
		p.wide[store] = true
	}
	return nil, 0
}

func (p *Participant) addFence(r interval.Range, mode lockmgr.Mode, epoch uint32) {
	p.fenced = append(p.fenced, p.fences.Insert(r, fence{p.txn.ID, mode, epoch}))
	p.nFences.Add(1)
}

// Escalate replaces row locks, if there are many, by one fence for each table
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
		epoch           uint32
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
			h = hull{key, key, held.epoch}
		}
		hulls[g] = hull{min(h.least, key), max(h.greatest, key), h.epoch}
		replaced = append(replaced, held)
		return true
	})
	p.mu.Lock()
	for g, h := range hulls {
		p.addFence(interval.Range{Start: h.least, End: h.greatest + "\x00"}, g.mode, h.epoch)
	}
	p.mu.Unlock()
	p.release(replaced)
}

func (p *Participant) releaseFences(epoch uint32) {
	if len(p.fenced) == 0 {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.fenced = slices.DeleteFunc(p.fenced, func(n *interval.Node[fence]) bool {
		if n.Value.epoch < epoch {
			return false
		}
		p.fences.Delete(n)
		p.nFences.Add(-1)
		return true
	})
}

// RangeLock is a lock on a key or a range.
type RangeLock struct {
	interval.Range
	Mode lockmgr.Mode
	Txn  uint64
}

// Fences lists the shard's fences.
func (s *Shard) Fences() (list []RangeLock) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.fences.Overlaps(interval.Range{End: "\xff"}, 0, func(n *interval.Node[fence]) bool {
		list = append(list, RangeLock{n.Range, n.Value.mode, n.Value.txn})
		return true
	})
	return list
}
