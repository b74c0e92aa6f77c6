package txn

import (
	"bytes"
	"math"
	"slices"

	"github.com/txdb/txdb/lockmgr/interval"
	"github.com/txdb/txdb/mvcc"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/storage"
	"github.com/txdb/txdb/storage/keyspace"
	"github.com/txdb/txdb/txn/shard"
)

const (
	latest        = mvcc.Latest
	allStatements = math.MaxUint32
)

// View is one statement's window on the data. It sees the transaction's writes
// made through earlier Views only. Several may be open at once.
type View struct {
	txn       *Txn
	snapshot  Timestamp // taken at every level, if only to keep versions from being collected
	statement uint32
	method    method
	newest    bool
	quiet     bool
	// unrecorded exempts its reads from the marks of repeatable read.
	unrecorded bool
	visiting   *byte // the key that Scan is visiting, if it was read at snapshot
}

// Statement returns a View at the transaction's level. The first one takes the
// transaction's snapshot, and waits if it is deferrable.
func (t *Txn) Statement() (*View, error) { return t.statement(false) }

// WriteOnlyStatement is Statement for a write that returns no rows. It may build on
// a commit that is in the log but not yet synced, which lets writers of one row
// share syncs. Later Views, Commit and Rollback wait for that sync.
func (t *Txn) WriteOnlyStatement() (*View, error) { return t.statement(true) }

func (t *Txn) statement(quiet bool) (*View, error) {
	if !t.started {
		if err := t.start(); err != nil {
			return nil, err
		}
	}
	if t.statements >= allStatements-2 {
		return nil, pgerr.New(pgerr.ProgramLimitExceeded, "cannot have more than 2^32-2 commands in a transaction")
	}
	t.statements++
	v := &View{txn: t, snapshot: t.snapshot, statement: t.statements, method: t.method, quiet: quiet}
	if !t.UsesSnapshot() {
		if quiet {
			t.db.clock.AwaitApplied(t.seen)
		} else {
			t.db.clock.AwaitDurable(t.seen)
		}
		v.snapshot = max(t.client.pin.Acquire(), t.seen)
	}
	t.views = append(t.views, v)
	return v, nil
}

// Newest returns a View whose every read sees the newest commits and all of the
// transaction's own writes. It waits for no running transaction, leaves no SSI
// read marks, and locks rows by read-committed rules.
func (t *Txn) Newest() *View {
	v := &View{txn: t, snapshot: t.client.pin.Acquire(), statement: allStatements, newest: true}
	t.views = append(t.views, v)
	return v
}

// Close releases the View's snapshot. It may be called again, or after the
// transaction has ended.
func (v *View) Close() {
	t := v.txn
	i := slices.Index(t.views, v)
	if i < 0 {
		return
	}
	t.views = slices.Delete(t.views, i, i+1)
	oldest := latest
	for _, pinned := range [...]Timestamp{t.snapshot, t.oldestExport} {
		if pinned != 0 {
			oldest = min(oldest, pinned)
		}
	}
	for _, open := range t.views {
		oldest = min(oldest, open.snapshot)
	}
	if oldest == latest {
		t.client.pin.Release()
	} else {
		// A quiet View's snapshot can be ahead of those yet to be taken.
		t.client.pin.Advance(min(oldest, t.db.clock.Durable()))
	}
}

// Snapshot returns the time that the View reads at, or the greatestKey Timestamp if
// it reads the newest.
func (v *View) Snapshot() Timestamp {
	if v.newest || v.method > statementSnapshots && v.method < oneSnapshot {
		return latest
	}
	return v.snapshot
}

// LocksReads reports that this is locking repeatable read. Get and Scan then wait
// out other writers and return the newest rows, but take no lock: the caller
// locks, ForShare, the rows that pass its filter.
func (v *View) LocksReads() bool { return v.method == sharedLocks }

// AtNewSnapshot returns a View of the same statement that reads what is committed
// now, and waits for nobody. It needs no Close, and is good as long as v is.
func (v *View) AtNewSnapshot() *View {
	t := v.txn
	t.db.clock.AwaitDurable(t.seen)
	return &View{txn: t, snapshot: t.db.clock.Durable(), statement: v.statement, method: statementSnapshots}
}

// reader returns what a read of the given key or span is to see.
func (v *View) reader(key []byte, forWrite bool) mvcc.Reader {
	t := v.txn
	r := mvcc.Reader{At: v.snapshot, Own: t.state.Spill, Before: v.statement}
	switch {
	case v.newest:
		t.db.clock.AwaitDurable(t.seen)
		r.At = t.db.clock.Durable()
	case v.method == dirtyReads && !forWrite:
		r.At, r.Dirty = latest, true
	case v.readsUnderLocks(key):
		r.At = latest
	}
	return r
}

func (v *View) readsUnderLocks(key []byte) bool {
	return (v.method == sharedLocks || v.method == rangeLocks) && !keyspace.IsCatalog(key)
}

// observe notes that the statement depends on the commit at ts, found by looking
// past its snapshot. Only a quiet statement may go on before that is durable.
func (v *View) observe(ts Timestamp) {
	if t := v.txn; ts > v.snapshot {
		t.seen = max(t.seen, ts)
		if !v.quiet {
			t.db.clock.AwaitDurable(ts)
		}
	}
}

// Get reads one key. forWrite says that the row is read in order to lock it.
func (v *View) Get(place Place, key []byte, forWrite bool) (Entry, bool, error) {
	defer pgerr.OnPanic(v.txn.db.stopProcess)
	p := v.txn.part(place)
	var row mvcc.Row
	var err error
	if v.readsUnderLocks(key) {
		row, err = v.getAfterWriters(p, key, forWrite)
	} else {
		r := v.reader(key, forWrite)
		row, err = p.Get(key, &r)
		err = storage.SQLError(err)
		if !r.Dirty {
			v.observe(r.Newest)
		}
	}
	if err == nil && v.marksReads(key) {
		err = v.markRead(interval.Range{Start: string(key)}, row.Change != nil)
	}
	if err != nil || !row.Change.Live() {
		return Entry{}, false, err
	}
	row.Key = bytes.Clone(key)
	return entryOf(&row), true, nil
}

func (v *View) getAfterWriters(p *shard.Participant, key []byte, forWrite bool) (row mvcc.Row, err error) {
	t := v.txn
	for {
		if v.method == rangeLocks {
			err = t.lockRange(p, interval.Range{Start: string(key)}, forWrite)
		} else {
			err = t.db.lockError(p.AwaitWriter(key))
		}
		if err != nil {
			return row, err
		}
		r := v.reader(key, forWrite)
		row, err = p.Get(key, &r)
		if err != nil || r.Blocker == nil {
			v.observe(r.Newest)
			return row, storage.SQLError(err)
		}
		if err := t.awaitTxn(r.Blocker.Txn); err != nil {
			return row, err
		}
	}
}

// marksReads reports whether a read of key leaves a serializable transaction's mark.
func (v *View) marksReads(key []byte) bool {
	return v.method == oneSnapshotWithRangeMarks && v.txn.tracks(key)
}

// tracks reports whether SSI follows the transaction, and others can write key.
func (t *Txn) tracks(key []byte) bool {
	return t.ssi != nil && !keyspace.IsCatalog(key) && !t.findRelation(key).isPrivate()
}

func (v *View) markRead(r interval.Range, foundRows bool) error {
	defer pgerr.OnPanic(v.txn.db.stopProcess)
	return v.txn.db.ssiError(v.txn.db.ssi.Read(v.txn.ssi, r, foundRows))
}

// range lock takes a range lock of two-phase locking.
func (t *Txn) lockRange(p *shard.Participant, r interval.Range, forWrite bool) error {
	t.touched = true
	t.client.locks.LockTxn(t.ID())
	mode := shard.Read
	if forWrite {
		mode = shard.ReadToWrite
	}
	for {
		var err error
		switch written, blocker := p.LockRange(r, mode); {
		case blocker != 0:
			err = t.awaitTxn(blocker)
		case written != nil:
			err = t.db.lockError(p.AwaitWriter(written))
		default:
			return nil
		}
		if err != nil {
			return err
		}
	}
}

// awaitTxn waits until another transaction ends or rolls back to a savepoint.
func (t *Txn) awaitTxn(id uint64) error { return t.db.lockError(t.client.locks.AwaitTxn(id)) }
