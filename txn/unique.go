package txn

import (
	"errors"

	"github.com/txdb/txdb/lockmgr"
	"github.com/txdb/txdb/mvcc"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/storage"
	"github.com/txdb/txdb/storage/keyspace"
	"github.com/txdb/txdb/txn/shard"
	"github.com/txdb/txdb/txn/ssi"
)

// Uniqueness is decided on a key's newest state, whatever the transaction's snapshot, under
// the key's Write lock. That lock conflicts only with other writers, so an insert does not
// wait for those who merely lock the existing row.

// Insert adds a row or an entry of a unique index, after waiting for other writers of the
// key. If it then finds a duplicate it writes nothing.
func (v *View) Insert(place Place, key, value []byte) (duplicate bool, err error) {
	return v.InsertEntry(place, key, value, nil)
}

// InsertEntry is Insert for an index entry, whose value rowOf turns into its row's key. Before
// it reports a duplicate it waits for a writer of that row, who may yet delete it.
func (v *View) InsertEntry(place Place, key, value []byte, rowOf func(value []byte) (Place, []byte)) (duplicate bool, err error) {
	defer pgerr.OnPanic(v.txn.db.stopProcess)
	p := v.txn.part(place)
	c := mvcc.Content{Kind: mvcc.Inserted, Place: place, Live: true, Value: value}
	var awaited Timestamp // the version of the entry whose row's writers were waited for
	for {
		existing, taken, err := v.lockAndReadNewest(p, key)
		if err != nil {
			return false, err
		}
		switch {
		case !existing.Change.Live():
			written, err := v.tryWrite(p, key, &c, ssi.NoRow, taken)
			if written || err != nil {
				return false, err
			}
		case rowOf != nil && existing.Commit != 0 && existing.Commit != awaited:
			awaited = existing.Commit
			undoWriteLock(p, key, taken)
			if err := v.awaitWriters(rowOf(existing.Change.Value())); err != nil {
				return false, err
			}
		default:
			err := v.readDuplicate(p, key, existing.Commit)
			undoWriteLock(p, key, taken)
			return err == nil, err
		}
	}
}

// lockAndReadNewest waits for other writers of key, and returns its newest state, own
// writes included. taken is as for takeWriteLock, and false after an error.
func (v *View) lockAndReadNewest(p *shard.Participant, key []byte) (row mvcc.Row, taken bool, err error) {
	t := v.txn
	t.touched = true
	relation := t.findRelation(key)
	if t.isUnwritten(relation, key) {
		return mvcc.Row{}, false, nil
	}
	for {
		taken, err = t.takeWriteLock(p, relation, key)
		if err != nil {
			return mvcc.Row{}, false, err
		}
		r := mvcc.Reader{At: latest, Own: t.state.Spill, Before: allStatements}
		row, err = p.Probe(key, &r)
		if err == nil && r.Blocker == nil {
			v.observe(r.Newest)
			return row, taken, nil
		}
		undoWriteLock(p, key, taken)
		if err != nil {
			return mvcc.Row{}, false, storage.SQLError(err)
		}
		// The writer has spilled, so its write has no lock to wait on.
		if err := t.awaitTxn(r.Blocker.Txn); err != nil {
			return mvcc.Row{}, false, err
		}
	}
}

// awaitWriters waits until no other transaction has written key, and keeps no new lock.
func (v *View) awaitWriters(place Place, key []byte) error {
	p := v.txn.part(place)
	_, taken, err := v.lockAndReadNewest(p, key)
	undoWriteLock(p, key, taken)
	return err
}

// readDuplicate makes a duplicate that is about to be reported count as a read.
func (v *View) readDuplicate(p *shard.Participant, key []byte, version Timestamp) error {
	t := v.txn
	t.db.clock.AwaitDurable(t.seen)
	if v.locksRanges(key) {
		return t.lockRange(p, singleKey(key), shard.Read)
	}
	if t.ssi == nil || t.method != oneSnapshotWithRangeMarks || keyspace.IsCatalog(key) {
		return nil
	}
	if err := t.db.ssi.Duplicate(t.ssi, singleKey(key)); err != nil {
		return t.db.ssiError(err)
	}
	if version > t.snapshot {
		// The error shows the client a commit that its snapshot lacks, so it
		// may not go on from a savepoint.
		t.db.ssi.Doom(t.ssi)
	}
	return nil
}

// Probe waits for other writers of a key, and returns its newest entry, own
// writes of any statement included. A Version above Snapshot is outside the
// snapshot. With reserve, nobody else can insert an absent key until Unreserve.
// It serves INSERT ... ON CONFLICT.
func (v *View) Probe(place Place, key []byte, reserve bool) (_ Entry, found bool, err error) {
	t := v.txn
	defer pgerr.OnPanic(t.db.stopProcess)
	p := t.part(place)
	if v.locksRanges(key) {
		if err := t.lockRange(p, singleKey(key), v.rangeLockMode(reserve)); err != nil {
			return Entry{}, false, err
		}
	}
	row, taken, err := v.lockAndReadNewest(p, key)
	if err != nil {
		return Entry{}, false, err
	}
	if v.marksRanges(key) {
		if err := v.markRead(singleKey(key), row.Change != nil); err != nil {
			undoWriteLock(p, key, taken)
			return Entry{}, false, err
		}
	}
	if row.Change.Live() {
		undoWriteLock(p, key, taken)
		return newEntry(key, v.withReservations(key, row.Change, row.Commit), row.Commit), true, nil
	}
	if !reserve {
		undoWriteLock(p, key, taken)
	}
	return Entry{}, false, nil
}

// Unreserve ends a reservation by Probe, unless the key has been written.
func (v *View) Unreserve(place Place, key []byte) {
	defer pgerr.OnPanic(v.txn.db.stopProcess)
	p := v.txn.part(place)
	if p.OwnIntent(key) == nil {
		p.UnlockKey(key, shard.Write)
	}
}

// LockValue locks a key that is never written, and stands for one value of a
// deferrable unique index. Without wait it does nothing if another has the lock.
//
// A reservation by Probe would not do. Write locks are released before their
// commit is visible, and the next holder could miss the entry that it made.
func (v *View) LockValue(place Place, key []byte, wait bool) error {
	t := v.txn
	defer pgerr.OnPanic(t.db.stopProcess)
	if t.findRelation(key).isPrivate() {
		return nil
	}
	t.touched = true
	p := t.part(place)
	for {
		taken, err := p.LockKey(key, shard.ForUpdate, wait)
		if errors.Is(err, lockmgr.ErrBusy) {
			return nil
		}
		if err != nil {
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

// IsDuplicate is the check of a deferrable unique index. It waits for the writers of an
// index entry and of its row, and reports whether the entry is still there. If so, that
// counts as a read, as it does for Insert.
func (v *View) IsDuplicate(entry, row Ref) (bool, error) {
	defer pgerr.OnPanic(v.txn.db.stopProcess)
	if err := v.awaitWriters(row.Place, row.Key); err != nil {
		return false, err
	}
	p := v.txn.part(entry.Place)
	newest, taken, err := v.lockAndReadNewest(p, entry.Key)
	undoWriteLock(p, entry.Key, taken)
	if err != nil || !newest.Change.Live() {
		return false, err
	}
	return true, v.readDuplicate(p, entry.Key, newest.Commit)
}
