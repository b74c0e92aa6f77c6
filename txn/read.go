package txn

import (
	"github.com/txdb/txdb/lockmgr/interval"
	"github.com/txdb/txdb/mvcc"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/storage"
	"github.com/txdb/txdb/storage/keyspace"
	"github.com/txdb/txdb/txn/shard"
)

// Get reads one key. forWrite says that the row is read in order to lock it.
func (v *View) Get(place Place, key []byte, forWrite bool) (_ Entry, found bool, err error) {
	defer pgerr.OnPanic(v.txn.db.stopProcess)
	p := v.txn.part(place)
	var row mvcc.Row
	switch {
	case v.txn.client.attempt != nil:
		row, err = v.getInAttempt(place, key)
	case v.waitsForWriters(key):
		row, err = v.getAfterWriters(p, key, forWrite)
	default:
		row, err = v.getWithoutWaiting(p, key, forWrite)
	}
	if err != nil {
		return Entry{}, false, err
	}
	if v.marksRanges(key) {
		if err := v.markRead(singleKey(key), row.Change != nil); err != nil {
			return Entry{}, false, err
		}
	}
	if !row.Change.Live() {
		return Entry{}, false, nil
	}
	return newEntry(key, v.withReservations(key, row.Change, row.Commit), row.Commit), true, nil
}

func (v *View) getWithoutWaiting(p *shard.Participant, key []byte, forWrite bool) (mvcc.Row, error) {
	r := v.reader(key, forWrite)
	row, err := p.Get(key, &r)
	if !r.Dirty {
		v.observe(r.Newest)
	}
	return row, storage.SQLError(err)
}

// getAfterWriters reads a key at the locking levels, once no other transaction has written it.
func (v *View) getAfterWriters(p *shard.Participant, key []byte, forWrite bool) (mvcc.Row, error) {
	t := v.txn
	for {
		var err error
		if v.method == rangeLocks {
			err = t.lockRange(p, singleKey(key), v.rangeLockMode(forWrite))
		} else {
			err = t.awaitIntent(p, key)
		}
		if err != nil {
			return mvcc.Row{}, err
		}
		r := v.reader(key, forWrite)
		row, err := p.Get(key, &r)
		if err != nil || r.Blocker == nil {
			v.observe(r.Newest)
			return row, storage.SQLError(err)
		}
		// The writer has spilled, so its write has no lock to wait on.
		if err := t.awaitTxn(r.Blocker.Txn); err != nil {
			return mvcc.Row{}, err
		}
	}
}

// reader returns which versions a read of the given key, or of a span from it, is to see.
func (v *View) reader(key []byte, forWrite bool) mvcc.Reader {
	t := v.txn
	r := mvcc.Reader{At: v.snapshot, Own: t.state.Spill, Before: v.statement}
	switch {
	case v.newest:
		t.db.clock.AwaitDurable(t.seen)
		r.At = t.db.clock.Durable()
	case v.method == dirtyReads && !forWrite:
		r.At = latest
		r.Dirty = true
	case v.waitsForWriters(key):
		r.At = latest
	}
	return r
}

// waitsForWriters reports whether a read of key returns the newest version, after waiting
// for any transaction that has written it.
func (v *View) waitsForWriters(key []byte) bool {
	return v.method.locksReads() && !keyspace.IsCatalog(key)
}

// locksRanges reports whether a read of key takes a range lock.
func (v *View) locksRanges(key []byte) bool {
	return v.method == rangeLocks && !keyspace.IsCatalog(key)
}

// marksRanges reports whether a read of key leaves a serializable transaction's SSI mark.
func (v *View) marksRanges(key []byte) bool {
	return v.method == oneSnapshotWithRangeMarks && v.txn.ssiTracks(key)
}

// ssiTracks reports whether SSI follows the transaction, and others can write key.
func (t *Txn) ssiTracks(key []byte) bool {
	return t.ssi != nil && !keyspace.IsCatalog(key) && !t.findRelation(key).isPrivate()
}

// MarkRead makes a serializable transaction count as a reader of the keys from start up to end.
func (v *View) MarkRead(start, end []byte) error {
	if !v.marksRanges(start) {
		return nil
	}
	return v.markRead(interval.Range{Start: string(start), End: string(end)}, false)
}

// markRead tells SSI that a range was read.
func (v *View) markRead(r interval.Range, foundRows bool) error {
	t := v.txn
	defer pgerr.OnPanic(t.db.stopProcess)
	if v.ignoresReservations {
		return t.db.ssiError(t.db.ssi.ReadAround(t.ssi, r, foundRows))
	}
	return t.db.ssiError(t.db.ssi.Read(t.ssi, r, foundRows))
}
