package shard

import (
	"github.com/txdb/txdb/lockmgr"
	"github.com/txdb/txdb/lockmgr/interval"
	"github.com/txdb/txdb/mvcc"
)

// Saved is what a prepared transaction must find again on a shard after a crash.
type Saved struct {
	Writes        []*mvcc.Write
	Locks, Fences []RangeLock
}

// Save returns the participant's state.
func (p *Participant) Save() Saved {
	saved := Saved{Writes: p.Writes()}
	for _, held := range p.locks {
		saved.Locks = append(saved.Locks, RangeLock{Range: interval.Range{Start: held.lock.Key()}, Mode: held.mode})
	}
	for _, n := range p.fenced {
		saved.Fences = append(saved.Fences, RangeLock{Range: n.Range, Mode: n.Value.mode})
	}
	return saved
}

// Restore brings back saved state, before any client is served.
func (p *Participant) Restore(saved Saved) {
	for _, l := range saved.Locks {
		p.locks = append(p.locks, heldLock{lock: p.Locks.Install(p.txn.Owner, []byte(l.Start), l.Mode), mode: l.Mode})
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, w := range saved.Writes {
		in := &intent{Write: *w, owner: p}
		p.log = append(p.log, in)
		p.intents.Set(view(in.Key), in)
	}
	for _, f := range saved.Fences {
		p.addFence(f.Range, f.Mode, 0)
	}
}

// HandOver moves the locks to the owner that the transaction is about to have.
func (p *Participant) HandOver(to *lockmgr.Owner) {
	for _, held := range p.locks {
		held.lock.Transfer(p.txn.Owner, to, held.mode)
	}
}
