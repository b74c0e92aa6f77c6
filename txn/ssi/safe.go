package ssi

import (
	"slices"

	"github.com/txdb/txdb/mvcc"
)

// A read-only transaction can be part of an anomaly only through a pivot that was running
// when it took its snapshot. Once all such writers have ended harmlessly, the snapshot is
// safe and needs no more tracking. DEFERRABLE transactions wait for that.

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
			put(&tx.awaitedWriters, writer, struct{}{})
			put(&writer.waitingReaders, tx, struct{}{})
		}
	}
	return len(tx.awaitedWriters) == 0
}

// endangers reports whether tx, now committed, could be the pivot between a
// read-only transaction and something that committed before its snapshot.
func (tx *Tx) endangers(reader *Tx) bool {
	return !tx.readOnly && tx.earliestOut != 0 && tx.earliestOut <= reader.Snapshot
}

// Safe reports that tx is read-only and can be part of no anomaly.
func (tx *Tx) Safe() bool { return tx.safe.Load() }

// TrySafeSnapshot returns the newest snapshot, and whether a read-only transaction could use it untracked.
func (tr *Tracker) TrySafeSnapshot() (snapshot mvcc.Timestamp, safe bool) {
	tx := &Tx{readOnly: true}
	tr.mu.Lock()
	defer tr.mu.Unlock()
	tx.Snapshot = tr.durable()
	safe = tr.watchWriters(tx)
	tx.stopWatching()
	return tx.Snapshot, safe
}

// Safety tells which writers a read-only transaction's snapshot still depends
// on. If there are none and it is not Safe, unsafeAfter is the commit to blame.
func (tr *Tracker) Safety(tx *Tx) (writers []Identity, unsafeAfter mvcc.Timestamp) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	for writer := range tx.awaitedWriters {
		writers = append(writers, writer.Identity)
	}
	return writers, tx.unsafeAfter
}

// informWaitingReaders tells the read-only transactions that wait for a writer that it has ended.
func (tr *Tracker) informWaitingReaders(writer *Tx) {
	for reader := range writer.waitingReaders {
		delete(reader.awaitedWriters, writer)
		if writer.committed != 0 && writer.endangers(reader) {
			reader.unsafeAfter = writer.committed
			reader.stopWatching()
		} else if len(reader.awaitedWriters) == 0 {
			reader.safe.Store(true)
			tr.deactivate(reader)
			tr.forget(reader)
		}
		if reader.wake != nil {
			reader.wake()
		}
	}
	writer.waitingReaders = nil
}

func (tx *Tx) stopWatching() {
	for writer := range tx.awaitedWriters {
		delete(writer.waitingReaders, tx)
	}
	tx.awaitedWriters = nil
}
