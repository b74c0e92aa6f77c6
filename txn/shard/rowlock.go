package shard

import (
	"slices"

	"github.com/txdb/txdb/lockmgr"
	"github.com/txdb/txdb/mvcc"
)

// lockBytes is what a lock is taken to cost beyond its key.
const lockBytes = 160

type heldLock struct {
	lock   *lockmgr.Lock
	mode   lockmgr.Mode
	subtxn uint32
	// used, if set, spares a search for the intent that this Write lock was taken for.
	used bool
}

// Lock locks a key. taken is false if the mode was held already.
func (p *Participant) LockKey(key []byte, mode lockmgr.Mode, wait bool) (taken bool, err error) {
	lock, err := p.Locks.Acquire(p.txn.Owner, key, mode, wait)
	if lock != nil {
		p.locks = append(p.locks, heldLock{lock: lock, mode: mode, subtxn: p.txn.Subtxn})
		p.txn.Bytes += len(key) + lockBytes
	}
	return lock != nil, err
}

// Unlock releases one mode of a key, if it is held.
func (p *Participant) UnlockKey(key []byte, mode lockmgr.Mode) {
	for i, held := range slices.Backward(p.locks) {
		if held.mode == mode && held.lock.Key() == string(key) {
			held.lock.Release(p.txn.Owner, lockmgr.Set(mode))
			p.locks = slices.Delete(p.locks, i, i+1)
			p.txn.Bytes -= len(key) + lockBytes
			return
		}
	}
}

// AwaitWriter waits until no other transaction has an intent on key in memory.
func (p *Participant) AwaitWriter(key []byte) error {
	return p.Locks.Await(p.txn.Owner, key, Read)
}

func (p *Participant) release(locks []heldLock) {
	for _, held := range locks {
		held.lock.Release(p.txn.Owner, lockmgr.Set(held.mode))
	}
}

func (p *Participant) releaseLocks(subtxn uint32) {
	n := len(p.locks)
	for n > 0 && p.locks[n-1].subtxn >= subtxn {
		n--
	}
	// Newest first, so that whoever gets a row lock finds its Write lock free.
	slices.Reverse(p.locks[n:])
	p.release(p.locks[n:])
	p.locks = p.locks[:n]
}

// ReleaseWritten drops the intents of a commit that is in the stores, and the
// locks on their keys. Whoever takes one next learns of the commit from the
// key's new version. Other locks have no such witness, and must stay until the
// commit is visible.
func (p *Participant) ReleaseWritten() {
	if !p.hasWrites() {
		return
	}
	p.undoWrites(0)
	for _, held := range p.locks {
		if held.mode == Write {
			// The entries stay: releasing what is not held does nothing.
			held.lock.Release(p.txn.Owner, ^lockmgr.Modes(0))
		}
	}
}

// takeRedundantLocks removes from p.locks, and returns, those that the spilled
// form of the intents from the given key up will stand in for.
func (p *Participant) takeRedundantLocks(from []byte) (redundant []heldLock) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.locks = slices.DeleteFunc(p.locks, func(held heldLock) bool {
		if held.lock.Key() < string(from) || !held.used && !p.impliedByIntent(held) {
			return false
		}
		redundant = append(redundant, held)
		return true
	})
	return redundant
}

func (p *Participant) impliedByIntent(held heldLock) bool {
	in, _ := p.intents.Get(held.lock.Key())
	if in == nil || in.owner != p {
		return false
	}
	// A row lock from before a savepoint must outlive a write made after it.
	return held.mode == Write || held.subtxn == in.Subtxn && held.mode <= ModeOf(in.Change.Kind())
}

// ModeOf returns the row lock that a write with the given kind implies.
func ModeOf(kind mvcc.ChangeKind) lockmgr.Mode {
	if kind == mvcc.Updated {
		return ForNoKeyUpdate
	}
	return ForUpdate
}
