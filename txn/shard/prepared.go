package shard

import (
	"github.com/txdb/txdb/lockmgr"
	"github.com/txdb/txdb/lockmgr/interval"
	"github.com/txdb/txdb/mvcc"
	"github.com/txdb/txdb/txn/xarecord"
)

// Save returns what a prepared transaction must find again on this shard after a restart.
func (p *Participant) Save() *xarecord.Shard {
	saved := &xarecord.Shard{}
	for _, w := range p.Writes() {
		saved.Writes = append(saved.Writes, &xarecord.Write{Key: w.Key, Change: w.Change})
	}
	for _, held := range p.locks {
		saved.KeyLocks = append(saved.KeyLocks, &xarecord.KeyLock{Start: []byte(held.lock.Key()), Mode: uint32(held.mode)})
	}
	for _, n := range p.heldRanges {
		lock := &xarecord.KeyLock{Start: []byte(n.Start), End: []byte(n.End), Mode: uint32(n.Value.mode)}
		saved.RangeLocks = append(saved.RangeLocks, lock)
	}
	return saved
}

// Restore brings back what Save returned, before any client is served.
func (p *Participant) Restore(saved *xarecord.Shard) {
	for _, l := range saved.KeyLocks {
		mode := lockmgr.Mode(l.Mode)
		lock := p.Locks.Install(p.txn.Owner, l.Start, mode)
		p.locks = append(p.locks, heldLock{lock: lock, mode: mode})
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, w := range saved.Writes {
		in := &intent{Write: mvcc.Write{Key: w.Key, Change: w.Change}, owner: p}
		p.log = append(p.log, in)
		p.intents.Set(borrowString(in.Key), in)
	}
	for _, l := range saved.RangeLocks {
		p.addRangeLock(interval.Range{Start: string(l.Start), End: string(l.End)}, lockmgr.Mode(l.Mode), wholeTxn)
	}
}

// HandOver moves the locks to the owner that the transaction is about to have.
func (p *Participant) HandOver(to *lockmgr.Owner) {
	for _, held := range p.locks {
		held.lock.Transfer(p.txn.Owner, to, held.mode)
	}
}
