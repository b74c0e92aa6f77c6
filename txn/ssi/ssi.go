// Package ssi makes snapshot isolation serializable. It is internal to txdb.
//
// Every cycle among snapshot transactions has a pivot: a transaction with a
// read/write conflict coming in and another going out, to a transaction that
// committed first (Cahill; Ports and Grittner).
//
//	T0 --rw--> pivot --rw--> T2 (commits first)
//
// The rules for which transaction fails, and when, are PostgreSQL's. Finding the
// conflicts differs. A read leaves a mark, which is PostgreSQL's SIRead lock but on an
// exact key range. Here a write leaves a mark too, and both kinds stay until no
// overlapping transaction runs. Whichever of a read and a
// write comes second finds the other's mark, so nothing depends on what an
// iterator saw, on who wrote a stored version, or on which shard holds a key.
//
// Commit timestamps serve as the sequence numbers. A transaction counts as
// committed from the moment it has one, as nothing can fail it afterwards.
//
// REPEATABLE READ uses the same graph with fewer edges. Its read marks stand for
// the rows that its snapshot holds in a range, not for the range, so they conflict
// only with a write that replaces or deletes such a row.
//
// Reservations commute, so there is no order between two of them. Each conflicts, as any
// write does, with the reads of its row, except those that use nothing which it can change.
package ssi

import (
	"container/list"
	"sync"
	"sync/atomic"

	"github.com/txdb/txdb/lockmgr/interval"
	"github.com/txdb/txdb/mvcc"
)

// Tracker follows all serializable and repeatable read transactions.
type Tracker struct {
	durable func() mvcc.Timestamp

	mu            sync.Mutex
	reads, writes interval.Tree[mark]
	active        list.List // of *Tx, by snapshot
	retained      []*Tx     // committed, in commit order
	retainedMarks int
	// summary stands for committed transactions that there was no room to retain.
	summary *Tx
	// lastReleased is the latest commit whose marks are gone.
	lastReleased mvcc.Timestamp
}

// NewTracker returns a tracker that takes its snapshots from durable.
func NewTracker(durable func() mvcc.Timestamp) *Tracker { return &Tracker{durable: durable} }

// Identity names a transaction. The zero value is the summary of old ones.
type Identity struct {
	Txn uint64
	PID int32
}

// Tx is a tracked transaction. Its Tracker's mutex guards it.
type Tx struct {
	Identity
	Snapshot mvcc.Timestamp

	element  *list.Element // in Tracker.active; nil once it has ended
	readOnly bool          // declared so, or committed without writing
	rowsOnly bool          // see Options
	wrote    bool

	// doomed is set once the transaction must fail, at its next read, write or commit.
	doomed *Failure
	// failureOnWrite is a failure that the transaction escapes by never writing.
	failureOnWrite *Failure
	// prepared is when it passed the commit check, after which it cannot be made to fail.
	// Without PREPARE TRANSACTION, that is when it committed. Both are 0 until then.
	prepared, committed mvcc.Timestamp

	reads, writes markSet
	// in holds the readers that missed its writes, and out the writers whose writes it
	// missed. Each comes with a key that caused the conflict.
	in, out map[*Tx]string
	// unknownIn is the reader in that stands for those of FollowConcurrent, or nil.
	unknownIn *Tx
	// earliestOut is set at commit. Among the transactions that this one has a conflict
	// out to, and that committed before it, it is the earliest time of being prepared.
	earliestOut     mvcc.Timestamp
	earliestOutEdge Conflict
	// recovered means that its conflicts were lost in a restart, and any must be assumed.
	recovered bool

	// A read-only transaction's snapshot is safe once all the writers that ran
	// when it was taken have ended without a conflict out to an earlier commit.
	awaitedWriters map[*Tx]struct{} // of a read-only transaction
	waitingReaders map[*Tx]struct{} // of a writer: the inverse
	unsafeAfter    mvcc.Timestamp   // the commit that made the snapshot unsafe
	safe           atomic.Bool
	wake           func()
}

// Options describes a transaction to Begin.
type Options struct {
	Identity
	ReadOnly bool
	// RowsOnly makes its read marks conflict only with writes of rows that its snapshot holds.
	RowsOnly bool
	// Snapshot, if not 0, is that of another transaction that is still running.
	Snapshot mvcc.Timestamp
	// Wake, if set, is called when Safety may have a new answer.
	Wake func()
}

// Begin takes a snapshot and starts tracking.
func (tr *Tracker) Begin(opts Options) *Tx {
	tx := &Tx{Identity: opts.Identity, Snapshot: opts.Snapshot, readOnly: opts.ReadOnly, rowsOnly: opts.RowsOnly, wake: opts.Wake}
	tr.mu.Lock()
	defer tr.mu.Unlock()
	if tx.Snapshot == 0 {
		tx.Snapshot = tr.durable()
	}
	if tx.readOnly {
		safe := tr.watchWriters(tx)
		if safe {
			tx.safe.Store(true)
			return tx
		}
	}
	if tx.rowsOnly && tx.Snapshot < tr.lastReleased {
		// The snapshot came from a transaction that is not tracked, so nothing kept those marks.
		tx.failureOnWrite = &Failure{Reason: "Canceled on write from an imported snapshot that is older than the recorded conflicts."}
	}
	tr.activate(tx)
	return tx
}

// activate puts tx in the list of running transactions, which is ordered by snapshot.
func (tr *Tracker) activate(tx *Tx) {
	before := tr.active.Back()
	for before != nil && before.Value.(*Tx).Snapshot > tx.Snapshot {
		before = before.Prev()
	}
	if before == nil {
		tx.element = tr.active.PushFront(tx)
	} else {
		tx.element = tr.active.InsertAfter(tx, before)
	}
}

// Prepare runs the commit check. On success it calls tick for a timestamp, and
// tx can no longer be made to fail.
func (tr *Tracker) Prepare(tx *Tx, tick func() mvcc.Timestamp) error {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	if err := tx.checkCommit(); err != nil {
		return err
	}
	tx.prepared = tick()
	tx.PID = 0 // it no longer has a connection
	return nil
}

// Commit runs the commit check, unless Prepare did. On success it calls begin
// for the commit timestamp, in the same critical section.
func (tr *Tracker) Commit(tx *Tx, begin func() mvcc.Timestamp) error {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	if tx.prepared == 0 {
		if err := tx.checkCommit(); err != nil {
			return err
		}
	}
	tx.committed = begin()
	if tx.Safe() {
		return nil
	}
	if tx.prepared == 0 {
		tx.prepared = tx.committed
	}
	tx.readOnly = !tx.wrote
	tx.pruneConflicts()
	tx.reads.expire(tx.committed)
	tx.writes.expire(tx.committed)
	tr.retained = append(tr.retained, tx)
	tr.retainedMarks += tx.retainedCost()
	tr.deactivate(tx)
	tr.releaseOld()
	return nil
}

// Abort forgets a transaction that did not commit.
func (tr *Tracker) Abort(tx *Tx) {
	if tx.Safe() {
		return
	}
	tr.mu.Lock()
	defer tr.mu.Unlock()
	if tx.element != nil {
		tr.deactivate(tx)
		tr.forget(tx)
		tr.releaseOld()
	}
}

// deactivate takes tx out of the running transactions.
func (tr *Tracker) deactivate(tx *Tx) {
	tr.active.Remove(tx.element)
	tx.element = nil
	tx.stopWatching()
	tr.informWaitingReaders(tx)
}

// forget removes tx's marks and conflicts.
func (tr *Tracker) forget(tx *Tx) {
	tx.reads.clear(&tr.reads)
	tx.writes.clear(&tr.writes)
	for reader := range tx.in {
		delete(reader.out, tx)
	}
	for writer := range tx.out {
		delete(writer.in, tx)
	}
	tx.in = nil
	tx.out = nil
}

// put sets a key in a map that may still be nil.
func put[K comparable, V any](m *map[K]V, key K, value V) {
	if *m == nil {
		*m = map[K]V{}
	}
	(*m)[key] = value
}
