package txn

import (
	"github.com/txdb/txdb/lockmgr"
	"github.com/txdb/txdb/mvcc"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/storage/keyspace"
	"github.com/txdb/txdb/txn/shard"
	"github.com/txdb/txdb/txn/ssi"
)

// Update replaces a row that is locked. keyChanged says that a referencable key
// changed, in which case the lock is ForUpdate. As in PostgreSQL, any update
// under that lock counts as such a change.
func (v *View) Update(row Ref, value []byte, keyChanged bool) error {
	kind := mvcc.Updated
	if keyChanged || v.txn.holdsForUpdate(row) {
		kind = mvcc.KeyUpdated
	}
	return v.write(row.Key, mvcc.Content{Kind: kind, Place: row.Place, Live: true, Value: value}, row.replaced())
}

func (t *Txn) holdsForUpdate(row Ref) bool {
	return t.lockedForUpdate && t.part(row.Place).Locks.Holds(t.state.Owner, row.Key, shard.ForUpdate)
}

// Delete deletes a row that is locked ForUpdate.
func (v *View) Delete(row Ref) error {
	return v.write(row.Key, mvcc.Content{Kind: mvcc.Deleted, Place: row.Place}, row.replaced())
}

// Move ends a row that is locked ForUpdate, and tells later lockers where it
// went. The caller then inserts it there, unless that is in another relation, where it is not followed.
func (v *View) Move(row Ref, to Place, key []byte) error {
	return v.write(row.Key, mvcc.Content{Kind: mvcc.Moved, Place: row.Place, MovedTo: to, MovedKey: key}, row.replaced())
}

// replaced returns what SSI is told of the version that a write of the row replaces.
func (row Ref) replaced() Timestamp {
	if row.Version == 0 {
		return ssi.NoRow // the transaction's earlier write has left the mark
	}
	return row.Version
}

// Put writes a key that holds no value, without looking at it: a row with a hidden
// id, or an entry of a non-unique index. A catalog key may hold one.
func (v *View) Put(place Place, key, value []byte) error {
	kind := mvcc.Inserted
	if keyspace.IsCatalog(key) {
		kind = mvcc.Updated // it may replace a version, which must then be collected
	}
	return v.write(key, mvcc.Content{Kind: kind, Place: place, Live: true, Value: value}, ssi.NoRow)
}

// Replace gives a new value to an index entry of a row that is locked.
func (v *View) Replace(place Place, key, value []byte) error {
	return v.write(key, mvcc.Content{Kind: mvcc.Updated, Place: place, Live: true, Value: value}, ssi.AnyRow)
}

// Remove deletes an index entry of a row that is locked.
func (v *View) Remove(place Place, key []byte) error {
	return v.write(key, mvcc.Content{Kind: mvcc.Deleted, Place: place}, ssi.AnyRow)
}

// write takes the key's Write lock and leaves an intent. replaced is for ssi.Tracker.Write.
func (v *View) write(key []byte, c mvcc.Content, replaced Timestamp) error {
	t := v.txn
	defer pgerr.OnPanic(t.db.stopProcess)
	t.touched = true
	p := t.part(c.Place)
	for {
		taken, err := t.takeWriteLock(p, t.findRelation(key), key)
		if err != nil {
			return err
		}
		written, err := v.tryWrite(p, key, &c, replaced, taken)
		if written && t.reserved != nil {
			v.absorbReservations(key)
		}
		if written || err != nil {
			return err
		}
	}
}

// takeWriteLock waits for the Write lock of a key in the given relation, unless that is
// private. taken is false if no lock was needed or it was held already.
func (t *Txn) takeWriteLock(p *shard.Participant, relation *relationUse, key []byte) (taken bool, err error) {
	if relation.isPrivate() {
		return false, nil
	}
	taken, err = p.LockKey(key, shard.Write, lockmgr.Wait)
	if err != nil {
		return false, t.db.lockError(err)
	}
	return taken, nil
}

// undoWriteLock gives back a Write lock, if takeWriteLock has just taken it.
func undoWriteLock(p *shard.Participant, key []byte, taken bool) {
	if taken {
		p.UnlockKey(key, shard.Write)
	}
}

// tryWrite leaves an intent, under the key's Write lock. If another transaction's range
// lock is in the way it undoes the Write lock and waits. The caller then starts again.
func (v *View) tryWrite(p *shard.Participant, key []byte, c *mvcc.Content, replaced Timestamp, taken bool) (written bool, err error) {
	t := v.txn
	if err := t.db.checkWritable(p, key); err != nil {
		undoWriteLock(p, key, taken)
		return false, err
	}
	relation := t.useRelation(key)
	if t.ssi != nil && relation != nil {
		if err := t.markWrite(relation, key, replaced); err != nil {
			undoWriteLock(p, key, taken)
			return false, err
		}
	}
	statement := v.statement
	if v.newest {
		statement = t.statements // visible to the Views taken from now on
	}
	var blocker uint64
	appended := relation.isAboveAll(key)
	if appended {
		p.Append(key, c, statement)
	} else if relation.isPrivate() && c.Kind == mvcc.Inserted {
		appended = p.TryAppendUnordered(key, c, statement)
	}
	if !appended {
		blocker = p.Write(key, *c, statement)
	}
	if blocker != 0 {
		undoWriteLock(p, key, taken)
		return false, t.awaitTxn(blocker)
	}
	if relation == nil {
		if err := t.captureCatalog(key, c); err != nil {
			return true, err
		}
	}
	relation.recordWrite(key, c)
	if relation.isPrivate() {
		t.addHash(relation, key)
	}
	return true, t.limitMemory()
}

// MarkWrite makes a serializable transaction count as a writer of a key that is never stored.
func (v *View) MarkWrite(key []byte) error {
	t := v.txn
	defer pgerr.OnPanic(t.db.stopProcess)
	if !t.ssiTracks(key) {
		return nil
	}
	return t.db.ssiError(t.db.ssi.Write(t.ssi, singleKey(key), t.state.Subtxn, ssi.NoRow))
}

// markWrite tells SSI of a write.
func (t *Txn) markWrite(relation *relationUse, key []byte, replaced Timestamp) error {
	var err error
	switch {
	case !relation.private:
		err = t.db.ssi.Write(t.ssi, singleKey(key), t.state.Subtxn, replaced)
	case relation.writes == 0:
		// A new relation gets one mark, for those who read it from an older snapshot.
		// It belongs to subtransaction 0, so no rollback to a savepoint undoes it.
		err = t.db.ssi.Write(t.ssi, ssi.WholeRelation(string(relation.prefix[:])), 0, ssi.NoRow)
	}
	return t.db.ssiError(err)
}
