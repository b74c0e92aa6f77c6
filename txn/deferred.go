package txn

import (
	"errors"

	"github.com/txdb/txdb/lockmgr"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/txn/shard"
)

// LockValue locks a key that is never written, and stands for one value of a
// deferrable unique index. Without wait it does nothing if another has the lock.
//
// A reservation by Probe would not do. Write locks are released before their
// commit is visible, and the next holder could miss the entry that it made.
func (v *View) LockValue(place Place, key []byte, wait bool) error {
	defer pgerr.OnPanic(v.txn.db.stopProcess)
	t := v.txn
	if t.findRelation(key).isPrivate() {
		return nil
	}
	t.touched = true
	p := t.part(place)
	for {
		taken, err := p.LockKey(key, shard.ForUpdate, wait)
		if errors.Is(err, lockmgr.ErrBusy) {
			return nil
		} else if err != nil {
			return t.db.lockError(err)
		}
		blocker := p.RangeLockBlocker(key, shard.ForUpdate)
		if blocker == 0 {
			return nil
		}
		if taken {
			p.UnlockKey(key, shard.ForUpdate)
		}
		if !wait {
			return nil
		}
		if err := t.awaitTxn(blocker); err != nil {
			return err
		}
	}
}

// IsDuplicate waits for the writers of an index entry and of its row, and
// reports whether the entry is still there. If so, that counts as it does for Insert.
func (v *View) IsDuplicate(entry, row Ref) (bool, error) {
	defer pgerr.OnPanic(v.txn.db.stopProcess)
	if err := v.awaitWriter(row.Place, row.Key); err != nil {
		return false, err
	}
	p := v.txn.part(entry.Place)
	newest, taken, err := v.claim(p, entry.Key)
	if taken {
		p.UnlockKey(entry.Key, shard.Write)
	}
	if err != nil || !newest.Change.Live() {
		return false, err
	}
	return true, v.readDuplicate(p, entry.Key, newest.Commit)
}
