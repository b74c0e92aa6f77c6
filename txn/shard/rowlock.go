package shard

import (
	"slices"

	"github.com/txdb/txdb/lockmgr"
	"github.com/txdb/txdb/mvcc"
)

// lockBytes is what a lock is taken to cost beyond its key.
const lockBytes = 160

// heldLock is one mode in which a participant has locked a key.
type heldLock struct {
	lock   *lockmgr.Lock
	mode   lockmgr.Mode
	subtxn uint32
	// hasIntent, if set, spares a search for the intent that this Write lock was taken for.
	hasIntent bool
}

// LockKey takes a row lock, or a key's Write lock, until the transaction ends or the
// subtransaction is rolled back. taken is false if the mode was held already. The caller
// of a row lock must then ask RangeLockBlocker, since escalated locks are not in the queue.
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

// LockBytes returns the part of Txn.Bytes that the key locks held here take.
func (p *Participant) LockBytes() (total int) {
	for _, held := range p.locks {
		total += len(held.lock.Key()) + lockBytes
	}
	return total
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

// releaseLocks releases the key locks of the given subtransaction and later ones.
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

// ReleaseWritten drops the intents of a commit that is in the stores, and releases all
// locks on their keys. That is safe before the commit is visible, because whoever locks
// such a key next finds its new version. A key that was only locked has no such version,
// so its locks must stay until the commit is visible.
func (p *Participant) ReleaseWritten() {
	if !p.HasWrites() {
		return
	}
	p.undoWrites(wholeTxn)
	for _, held := range p.locks {
		if held.mode == Write {
			// The entries of p.locks stay: releasing what is not held does nothing.
			held.lock.Release(p.txn.Owner, lockmgr.AllModes)
		}
	}
}

// takeRedundantLocks removes from p.locks, and returns, the locks that a spill of the
// intents from the given key up makes needless. A spilled version blocks others itself.
func (p *Participant) takeRedundantLocks(from []byte) (redundant []heldLock) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.locks = slices.DeleteFunc(p.locks, func(held heldLock) bool {
		isRedundant := held.lock.Key() >= string(from) && (held.hasIntent || p.impliedByIntent(held))
		if isRedundant {
			redundant = append(redundant, held)
		}
		return isRedundant
	})
	return redundant
}

// impliedByIntent reports whether the transaction's write of a key blocks all that a
// lock on it does, for as long. p.mu must be held.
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
