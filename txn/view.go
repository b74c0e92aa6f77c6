package txn

import (
	"math"
	"slices"

	"github.com/txdb/txdb/mvcc"
	"github.com/txdb/txdb/sql/pgerr"
)

const (
	// latest is a time above every commit.
	latest = mvcc.Latest
	// allStatements is a statement number above every statement.
	allStatements = math.MaxUint32
)

// View is what one statement reads and writes through. Of its transaction's writes it
// sees only those made through earlier Views, as PostgreSQL's command ids arrange.
// Several may be open at once.
type View struct {
	txn       *Txn
	snapshot  Timestamp // taken at every level, if only to keep versions from being collected
	statement uint32    // its number in the transaction
	method    method

	newest      bool // made by Txn.Newest
	writeOnly   bool // made by Txn.WriteOnlyStatement
	readsExempt bool // see ExemptReads
	ofAttempt   bool // its snapshot is one that a reader can serve, which those of Newest and AtNewSnapshot are not

	ignoresReservations bool // made by IgnoringReservations

	// visiting points at the first byte of the key that Scan is visiting, if that row
	// was read at snapshot. See isUnchangedScanRow.
	visiting *byte
	// scans counts those that have not yet paid for a page. See fillPages.
	scans int
}

// Statement returns a View at the transaction's level. The first one takes the
// transaction's snapshot, and waits if it is deferrable.
func (t *Txn) Statement() (*View, error) { return t.newView(false) }

// WriteOnlyStatement is Statement for a write that returns no rows. It may build on
// a commit that is in the log but not yet synced, which lets writers of one row
// share syncs. Later Views, Commit and Rollback wait for that sync.
func (t *Txn) WriteOnlyStatement() (*View, error) { return t.newView(true) }

func (t *Txn) newView(writeOnly bool) (*View, error) {
	if !t.started {
		if err := t.start(); err != nil {
			return nil, err
		}
	}
	if t.statements >= allStatements-2 {
		return nil, pgerr.New(pgerr.ProgramLimitExceeded, "cannot have more than 2^32-2 commands in a transaction")
	}
	t.statements++
	v := &View{txn: t, snapshot: t.snapshot, statement: t.statements, method: t.method, writeOnly: writeOnly}
	if t.client.attempt != nil {
		return t.addAttemptView(v)
	}
	if !t.UsesSnapshot() {
		// The new snapshot must hold whatever earlier statements have come across.
		if writeOnly {
			t.db.clock.AwaitApplied(t.seen)
		} else {
			t.db.clock.AwaitDurable(t.seen)
		}
		newest := t.client.pin.Acquire()
		v.snapshot = max(newest, t.seen)
	}
	t.views = append(t.views, v)
	return v, nil
}

// Newest returns a View whose every read sees the newest commits and all of the
// transaction's own writes. It waits for no running transaction, leaves no SSI
// read marks, and locks rows by the rules of read committed.
func (t *Txn) Newest() *View {
	snapshot := t.client.pin.Acquire()
	v := &View{txn: t, snapshot: snapshot, statement: allStatements, newest: true}
	t.views = append(t.views, v)
	return v
}

// Again returns another View that sees exactly what v does. It is closed by itself.
func (v *View) Again() *View {
	again := *v
	again.visiting = nil
	again.readsExempt = false
	v.txn.views = append(v.txn.views, &again)
	return &again
}

// HasLater reports whether the transaction has begun another statement since this View's.
func (v *View) HasLater() bool { return v.txn.statements > v.statement }

// AtNewSnapshot returns a View of the same statement that reads what is committed
// now, and waits for nobody. It needs no Close, and is valid as long as v is.
func (v *View) AtNewSnapshot() *View {
	t := v.txn
	t.db.clock.AwaitDurable(t.seen)
	return &View{txn: t, snapshot: t.db.clock.Durable(), statement: v.statement, method: statementSnapshots}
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
	t.releaseUnusedSnapshots()
}

// releaseUnusedSnapshots moves the client's pin up to the oldest snapshot still in use.
func (t *Txn) releaseUnusedSnapshots() {
	oldest := latest
	for _, kept := range [...]Timestamp{t.snapshot, t.oldestExport} {
		if kept != 0 {
			oldest = min(oldest, kept)
		}
	}
	for _, v := range t.views {
		oldest = min(oldest, v.snapshot)
	}
	if oldest == latest {
		t.client.pin.Release()
		return
	}
	// A write-only View's snapshot can be ahead of those that are yet to be taken.
	t.client.pin.Advance(min(oldest, t.db.clock.Durable()))
}

// Snapshot returns the time that the View reads at, or the greatest Timestamp if
// it reads the newest versions.
func (v *View) Snapshot() Timestamp {
	if v.newest || v.method == dirtyReads || v.method.locksReads() {
		return latest
	}
	return v.snapshot
}

// LocksReads reports that this is locking repeatable read. Get and Scan then wait
// for other writers and return the newest rows, but take no lock: the caller
// locks, ForShare, the rows that pass its filter.
func (v *View) LocksReads() bool { return v.method == sharedLocks }

// observe notes that the statement depends on the commit at ts. If that is past its
// snapshot it may not be durable yet, and only a write-only statement goes on at once.
func (v *View) observe(ts Timestamp) {
	if ts <= v.snapshot {
		return
	}
	t := v.txn
	t.seen = max(t.seen, ts)
	if !v.writeOnly {
		t.db.clock.AwaitDurable(ts)
	}
}
