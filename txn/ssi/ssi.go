// Package ssi makes snapshot isolation serializable. It is internal to txdb.
//
// Every cycle among snapshot transactions has a pivot: a transaction with a
// read/write conflict coming in and another going out, to a transaction that
// committed first (Cahill; Ports and Grittner).
//
//	T0 --rw--> pivot --rw--> T2 (commits first)
//
// The rules for which transaction fails, and when, are PostgreSQL's. Finding the
// conflicts differs. Writes leave marks just as reads do, on exact key ranges,
// and both stay until no overlapping transaction runs. Whichever of a read and a
// write comes second finds the other's mark, so nothing depends on what an
// iterator saw, on who wrote a stored version, or on which shard holds a key.
//
// Commit timestamps serve as the sequence numbers. A transaction counts as
// committed from the moment it has one, as nothing can fail it afterwards.
//
// REPEATABLE READ uses the same graph with fewer edges. Its read marks stand for
// the rows that its snapshot holds in a range, not for the range, so they conflict
// only with a write that replaces or deletes such a row.
package ssi

import (
	"container/list"
	"slices"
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
	// forgotten is the latest commit whose marks are gone.
	forgotten mvcc.Timestamp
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

	element  *list.Element // in active
	readOnly bool          // declared so, or committed without writing
	rowsOnly bool          // see Options
	wrote    bool
	doomed   *Failure
	// ifWrites is a failure that the transaction escapes by never writing.
	ifWrites *Failure
	// From prepared on, the transaction cannot be made to fail.
	prepared, committed mvcc.Timestamp

	reads, writes markSet
	in, out       map[*Tx]string // conflicts, each with a key that caused it
	// firstOut is set at commit: when the earliest transaction that this one has
	// a conflict out to, and that committed before it, was prepared.
	firstOut     mvcc.Timestamp
	firstOutEdge Conflict
	// recovered means that its conflicts were lost, and any must be assumed.
	recovered bool

	// A read-only transaction's snapshot is safe once all the writers that ran
	// when it was taken have ended without a conflict out to an earlier commit.
	awaits, watchers map[*Tx]struct{}
	unsafeAfter      mvcc.Timestamp // the commit that made the snapshot unsafe
	safe             atomic.Bool
	wake             func()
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
	if tx.readOnly && tr.watchWriters(tx) {
		tx.safe.Store(true)
		return tx
	}
	if tx.rowsOnly && tx.Snapshot < tr.forgotten {
		// The snapshot came from a transaction that is not tracked, so nothing kept those marks.
		tx.ifWrites = &Failure{Reason: "Canceled on write from an imported snapshot that is older than the recorded conflicts."}
	}
	before := tr.active.Back()
	for before != nil && before.Value.(*Tx).Snapshot > tx.Snapshot {
		before = before.Prev()
	}
	if before == nil {
		tx.element = tr.active.PushFront(tx)
	} else {
		tx.element = tr.active.InsertAfter(tx, before)
	}
	return tx
}

// watchWriters finds the writers that could make a read-only transaction's
// snapshot unsafe, and reports whether it is safe already. As in PostgreSQL, it
// waits only for serializable writers.
func (tr *Tracker) watchWriters(tx *Tx) bool {
	// Some commits may have a timestamp and not yet be visible.
	for _, writer := range slices.Backward(tr.retained) {
		if writer.committed <= tx.Snapshot {
			break
		}
		if writer.endangers(tx) {
			tx.unsafeAfter = writer.committed
			return false
		}
	}
	if s := tr.summary; s != nil && s.committed > tx.Snapshot && s.endangers(tx) {
		tx.unsafeAfter = s.committed
		return false
	}
	for e := tr.active.Front(); e != nil; e = e.Next() {
		if writer := e.Value.(*Tx); !writer.readOnly && !writer.rowsOnly && writer.doomed == nil {
			put(&tx.awaits, writer, struct{}{})
			put(&writer.watchers, tx, struct{}{})
		}
	}
	return len(tx.awaits) == 0
}

// endangers reports whether tx, now committed, could be the pivot between a
// read-only transaction and something that committed before its snapshot.
func (tx *Tx) endangers(reader *Tx) bool {
	return !tx.readOnly && tx.firstOut != 0 && tx.firstOut <= reader.Snapshot
}

// Safe reports that tx is read-only and can be part of no anomaly.
func (tx *Tx) Safe() bool { return tx.safe.Load() }

// Safety tells which writers a read-only transaction's snapshot still depends
// on. If there are none and it is not Safe, unsafeAfter is the commit to blame.
func (tr *Tracker) Safety(tx *Tx) (awaits []Identity, unsafeAfter mvcc.Timestamp) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	for writer := range tx.awaits {
		awaits = append(awaits, writer.Identity)
	}
	return awaits, tx.unsafeAfter
}

// Prepare runs the commit check. On success it calls tick for a timestamp, and
// tx can no longer be made to fail.
func (tr *Tracker) Prepare(tx *Tx, tick func() mvcc.Timestamp) error {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	if err := tx.checkCommit(); err != nil {
		return err
	}
	tx.prepared, tx.PID = tick(), 0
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
	tx.settleConflicts()
	tx.reads.expire(tx.committed)
	tx.writes.expire(tx.committed)
	tr.retained = append(tr.retained, tx)
	tr.retainedMarks += tx.weight()
	tr.deactivate(tx)
	tr.trim()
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
		tr.trim()
	}
}

// deactivate ends tx's run, and tells the read-only transactions that watch it.
func (tr *Tracker) deactivate(tx *Tx) {
	tr.active.Remove(tx.element)
	tx.element = nil
	tx.stopWatching()
	for reader := range tx.watchers {
		delete(reader.awaits, tx)
		if tx.committed != 0 && tx.endangers(reader) {
			reader.unsafeAfter = tx.committed
			reader.stopWatching()
		} else if len(reader.awaits) == 0 {
			reader.safe.Store(true)
			tr.deactivate(reader)
			tr.forget(reader)
		}
		if reader.wake != nil {
			reader.wake()
		}
	}
	tx.watchers = nil
}

func (tx *Tx) stopWatching() {
	for writer := range tx.awaits {
		delete(writer.watchers, tx)
	}
	tx.awaits = nil
}

func (tr *Tracker) forget(tx *Tx) {
	tx.reads.clear(&tr.reads)
	tx.writes.clear(&tr.writes)
	for reader := range tx.in {
		delete(reader.out, tx)
	}
	for writer := range tx.out {
		delete(writer.in, tx)
	}
	tx.in, tx.out = nil, nil
}

// Conflicts lists the read/write conflicts that are being tracked.
func (tr *Tracker) Conflicts() []Conflict {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	var conflicts []Conflict
	for e := tr.active.Front(); e != nil; e = e.Next() {
		tx := e.Value.(*Tx)
		for writer := range tx.out {
			conflicts = append(conflicts, conflict(tx, writer))
		}
		for reader := range tx.in {
			if reader.committed != 0 {
				conflicts = append(conflicts, conflict(reader, tx))
			}
		}
	}
	return conflicts
}

func put[K comparable, V any](m *map[K]V, key K, value V) {
	if *m == nil {
		*m = map[K]V{}
	}
	(*m)[key] = value
}
