package txn

import (
	"bytes"

	"github.com/txdb/txdb/lockmgr/interval"
	"github.com/txdb/txdb/mvcc"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/storage"
	"github.com/txdb/txdb/storage/keyspace"
	"github.com/txdb/txdb/txn/shard"
	"github.com/txdb/txdb/txn/ssi"
)

// Update replaces a row that is locked. keyChanged says that a referencable key
// changed, in which case the lock is ForUpdate. As in PostgreSQL, any update
// under that lock counts as such a change.
func (v *View) Update(row Ref, value []byte, keyChanged bool) error {
	kind := mvcc.Updated
	if t := v.txn; keyChanged || t.lockedForUpdate && t.part(row.Place).Locks.Holds(t.state.Owner, row.Key, shard.ForUpdate) {
		kind = mvcc.KeyUpdated
	}
	return v.write(row.Key, mvcc.Content{Kind: kind, Place: row.Place, Live: true, Value: value}, row.replaced())
}

// Delete deletes a row that is locked ForUpdate.
func (v *View) Delete(row Ref) error {
	return v.write(row.Key, mvcc.Content{Kind: mvcc.Deleted, Place: row.Place}, row.replaced())
}

// replaced returns what SSI is told of the version that a write of the row replaces.
func (row Ref) replaced() Timestamp {
	if row.Version == 0 {
		return ssi.NoRow // the transaction's earlier write has left the mark
	}
	return row.Version
}

// Move ends a row that is locked ForUpdate, and tells later lockers where it
// went. The caller then inserts it there.
func (v *View) Move(row Ref, to Place, key []byte) error {
	return v.write(row.Key, mvcc.Content{Kind: mvcc.Moved, Place: row.Place, MovedTo: to, MovedKey: key}, row.replaced())
}

// Put writes a key that holds no value, without looking at it: a row with a hidden
// id, or an entry of a non-unique index. A catalog key may hold one.
func (v *View) Put(place Place, key, value []byte) error {
	kind := mvcc.Inserted
	if keyspace.IsCatalog(key) {
		kind = mvcc.Updated // may well replace a version, which must be collected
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

func (v *View) write(key []byte, c mvcc.Content, replaced Timestamp) error {
	defer pgerr.OnPanic(v.txn.db.stopProcess)
	t := v.txn
	t.touched = true
	p := t.part(c.Place)
	for {
		var taken bool
		if !t.findRelation(key).isPrivate() {
			var err error
			taken, err = p.LockKey(key, shard.Write, true)
			if err != nil {
				return t.db.lockError(err)
			}
		}
		if placed, err := v.place(p, key, &c, replaced, taken); placed || err != nil {
			return err
		}
	}
}

// place writes under the key's Write lock. If a range lock is in the way it gives the
// lock back, if that was just taken, and waits; the caller then starts again.
func (v *View) place(p *shard.Participant, key []byte, c *mvcc.Content, replaced Timestamp, taken bool) (placed bool, err error) {
	t := v.txn
	store := t.useRelation(key)
	statement := v.statement
	if v.newest {
		statement = t.statements // visible to the Views taken from now on
	}
	switch {
	case t.ssi == nil || store == nil:
	case !store.private:
		err = t.db.ssiError(t.db.ssi.Write(t.ssi, interval.Range{Start: string(key)}, t.state.Subtxn, replaced))
	case store.writes == 0:
		// One mark, which no rollback undoes, for those who read the new table
		// from an older snapshot.
		err = t.db.ssiError(t.db.ssi.Write(t.ssi, ssi.WholeRelation(string(store.prefix[:])), 0, ssi.NoRow))
	}
	var blocker uint64
	switch {
	case err != nil:
	case store.canAppend(key):
		p.Append(key, c, statement)
	default:
		blocker = p.Write(key, *c, statement)
	}
	if err == nil && blocker == 0 {
		store.recordWrite(key, c)
		return true, t.limitMemory()
	}
	if taken {
		p.UnlockKey(key, shard.Write)
	}
	if err != nil {
		return false, err
	}
	return false, t.awaitTxn(blocker)
}

// claim waits for other writers of key, and returns its newest state, own writes
// included. It takes the key's Write lock unless that was held already.
func (v *View) claim(p *shard.Participant, key []byte) (row mvcc.Row, taken bool, err error) {
	t := v.txn
	t.touched = true
	store := t.findRelation(key)
	if store.canAppend(key) {
		return row, false, nil
	}
	for {
		if !store.isPrivate() {
			taken, err = p.LockKey(key, shard.Write, true)
			if err != nil {
				return row, false, t.db.lockError(err)
			}
		}
		r := mvcc.Reader{At: latest, Own: t.state.Spill, Before: allStatements}
		row, err = p.Probe(key, &r)
		if err == nil && r.Blocker == nil {
			v.observe(r.Newest)
			return row, taken, nil
		}
		if taken {
			p.UnlockKey(key, shard.Write)
		}
		if err != nil {
			return row, false, storage.SQLError(err)
		}
		if err := t.awaitTxn(r.Blocker.Txn); err != nil {
			return row, false, err
		}
	}
}

// Insert adds a row or an entry of a unique index. It waits for other writers of
// the key, but not for those who merely lock it, and then looks at the newest
// state. If it finds a duplicate it writes nothing.
func (v *View) Insert(place Place, key, value []byte) (duplicate bool, err error) {
	return v.InsertEntry(place, key, value, nil)
}

// InsertEntry is Insert for an index entry, whose value leads to a row. Before it
// reports a duplicate it waits for a writer of that row, who may yet delete it.
func (v *View) InsertEntry(place Place, key, value []byte, rowOf func(value []byte) (Place, []byte)) (duplicate bool, err error) {
	defer pgerr.OnPanic(v.txn.db.stopProcess)
	var awaited Timestamp
	p := v.txn.part(place)
	c := mvcc.Content{Kind: mvcc.Inserted, Place: place, Live: true, Value: value}
	for {
		row, taken, err := v.claim(p, key)
		if err != nil {
			return false, err
		}
		if row.Change.Live() && rowOf != nil && row.Commit != awaited && row.Commit != 0 {
			awaited = row.Commit
			if taken {
				p.UnlockKey(key, shard.Write)
			}
			if err := v.awaitWriter(rowOf(row.Change.Value())); err != nil {
				return false, err
			}
			continue
		}
		if row.Change.Live() {
			err := v.readDuplicate(p, key, row.Commit)
			if taken {
				p.UnlockKey(key, shard.Write)
			}
			return err == nil, err
		}
		if placed, err := v.place(p, key, &c, ssi.NoRow, taken); placed || err != nil {
			return false, err
		}
	}
}

func (v *View) awaitWriter(place Place, key []byte) error {
	p := v.txn.part(place)
	_, taken, err := v.claim(p, key)
	if taken {
		p.UnlockKey(key, shard.Write)
	}
	return err
}

// readDuplicate makes a duplicate that is about to be reported count as a read.
func (v *View) readDuplicate(p *shard.Participant, key []byte, version Timestamp) error {
	t := v.txn
	t.db.clock.AwaitDurable(t.seen)
	r := interval.Range{Start: string(key)}
	if v.method == rangeLocks && !keyspace.IsCatalog(key) {
		return t.lockRange(p, r, false)
	}
	if t.ssi == nil || t.method != oneSnapshotWithRangeMarks || keyspace.IsCatalog(key) {
		return nil
	}
	err := t.db.ssi.Duplicate(t.ssi, r)
	if err == nil && version > t.snapshot {
		// The error shows the client a commit that its snapshot lacks, so it
		// may not go on from a savepoint.
		t.db.ssi.Doom(t.ssi)
	}
	return t.db.ssiError(err)
}

// Probe waits for other writers of a key, and returns its newest entry, own
// writes of any statement included. A Version above Snapshot is outside the
// snapshot. With reserve, nobody else can insert an absent key until Unreserve.
func (v *View) Probe(place Place, key []byte, reserve bool) (Entry, bool, error) {
	defer pgerr.OnPanic(v.txn.db.stopProcess)
	t := v.txn
	p := t.part(place)
	if v.method == rangeLocks && !keyspace.IsCatalog(key) {
		if err := t.lockRange(p, interval.Range{Start: string(key)}, reserve); err != nil {
			return Entry{}, false, err
		}
	}
	row, taken, err := v.claim(p, key)
	if err == nil && v.marksReads(key) {
		err = v.markRead(interval.Range{Start: string(key)}, row.Change != nil)
	}
	if taken && (err != nil || !reserve || row.Change.Live()) {
		p.UnlockKey(key, shard.Write)
	}
	if err != nil || !row.Change.Live() {
		return Entry{}, false, err
	}
	row.Key = bytes.Clone(key)
	return entryOf(&row), true, nil
}

// Unreserve ends a reservation, unless the key has been written.
func (v *View) Unreserve(place Place, key []byte) {
	defer pgerr.OnPanic(v.txn.db.stopProcess)
	p := v.txn.part(place)
	if w, _ := p.Intent(key, &mvcc.Reader{Before: allStatements}); w == nil {
		p.UnlockKey(key, shard.Write)
	}
}
