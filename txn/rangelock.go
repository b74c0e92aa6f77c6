package txn

import (
	"github.com/txdb/txdb/lockmgr"
	"github.com/txdb/txdb/lockmgr/interval"
	"github.com/txdb/txdb/txn/shard"
)

// rangeLockMode returns the mode in which two-phase locking locks what it reads.
func (v *View) rangeLockMode(forWrite bool) lockmgr.Mode {
	switch {
	case v.ignoresReservations:
		return shard.ReadAround
	case forWrite:
		return shard.ReadToWrite
	}
	return shard.Read
}

// lockRange takes a range lock of two-phase locking, after waiting for those who
// have written in the range or have a conflicting lock on it.
func (t *Txn) lockRange(p *shard.Participant, r interval.Range, mode lockmgr.Mode) error {
	t.touched = true
	t.client.locks.LockTxn(t.ID()) // a range lock has no queue, so others wait for the transaction
	for {
		writtenKey, blocker := p.LockRange(r, mode)
		var err error
		switch {
		case blocker != 0:
			err = t.awaitTxn(blocker)
		case writtenKey != nil:
			err = t.awaitIntent(p, writtenKey)
		default:
			return nil
		}
		if err != nil {
			return err
		}
	}
}

// awaitTxn waits until another transaction ends or rolls back to a savepoint.
func (t *Txn) awaitTxn(id uint64) error {
	err := t.client.locks.AwaitTxn(id)
	return t.db.lockError(err)
}

// awaitIntent waits until no other transaction has a write of key in memory.
func (t *Txn) awaitIntent(p *shard.Participant, key []byte) error {
	err := p.AwaitWriter(key)
	return t.db.lockError(err)
}
