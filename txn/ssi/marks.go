package ssi

import (
	"github.com/txdb/txdb/lockmgr/interval"
	"github.com/txdb/txdb/mvcc"
	"github.com/txdb/txdb/storage/keyspace"
)

// Values for the version that a write replaces, besides a commit timestamp.
const (
	AnyRow mvcc.Timestamp = 0           // it may replace a row of any snapshot
	NoRow                 = mvcc.Latest // it replaces no committed row
)

// affectedBy reports whether a write that overlaps the read m changes what was read.
func (m mark) affectedBy(write mark) bool {
	switch {
	case m.commutes && write.commutes:
		return false
	case !m.tx.rowsOnly:
		return true
	case m.commutes: // the version that is replaced may differ from the one read by reservations alone
		return write.replaced != NoRow
	}
	return write.replaced <= m.tx.Snapshot
}

// narrower returns the better key by which to explain an overlap: a single key if
// either range is one, and otherwise the relation's prefix.
func narrower(a, b interval.Range) string {
	switch {
	case a.IsSingleKey():
		return a.Start
	case b.IsSingleKey():
		return b.Start
	}
	return keyspace.RelationOf(a.Start)
}

// Read marks a range as read, whether or not rows were found in it, and flags
// a conflict with every concurrent writer there.
func (tr *Tracker) Read(tx *Tx, r interval.Range, foundRows bool) error {
	return tr.read(mark{tx: tx}, r, foundRows)
}

// ReadAround is Read for a read of nothing that a reservation changes.
func (tr *Tracker) ReadAround(tx *Tx, r interval.Range, foundRows bool) error {
	return tr.read(mark{tx: tx, commutes: true}, r, foundRows)
}

func (tr *Tracker) read(read mark, r interval.Range, foundRows bool) (err error) {
	tx := read.tx
	if tx.Safe() {
		return nil
	}
	tr.mu.Lock()
	defer tr.mu.Unlock()
	if tx.Safe() { // it may have become so while we waited for the mutex
		return nil
	}
	if tx.doomed != nil && !foundRows {
		return nil // PostgreSQL notices only when it looks at a row
	}
	if err := tx.failIfDoomed("conflict out checking"); err != nil {
		return err
	}
	tx.reads.add(&tr.reads, r, read)
	tr.writes.Overlaps(r, uint64(tx.Snapshot), func(n *interval.Node[mark]) bool {
		writer := n.Value.tx
		if writer == tx || writer.doomed != nil || !read.affectedBy(n.Value) {
			return true
		}
		if foundRows && tr.implied(read, writer, r) {
			return true
		}
		err = tr.conflictOut(tx, writer, narrower(n.Range, r))
		return err == nil
	})
	return err
}

// Write flags a conflict with every concurrent reader of a range, and marks it
// as written. replaced is the commit time of the row that the write replaces, AnyRow or NoRow.
func (tr *Tracker) Write(tx *Tx, r interval.Range, subtxn uint32, replaced mvcc.Timestamp) error {
	return tr.write(mark{tx: tx, subtxn: subtxn, replaced: replaced}, r)
}

// Reserve is Write for a reservation.
func (tr *Tracker) Reserve(tx *Tx, r interval.Range, subtxn uint32, replaced mvcc.Timestamp) error {
	return tr.write(mark{tx: tx, commutes: true, subtxn: subtxn, replaced: replaced}, r)
}

// FollowConcurrent records that tx must come after some transaction that its snapshot lacks. For
// finding cycles that is as good as a conflict in, from a transaction of which nothing is known.
func (tr *Tracker) FollowConcurrent(tx *Tx) error {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	if tx.unknownIn == nil {
		tx.unknownIn = &Tx{}
	}
	return tr.addConflict(tx, tx.unknownIn, tx, "")
}

func (tr *Tracker) write(write mark, r interval.Range) error {
	tx := write.tx
	tr.mu.Lock()
	defer tr.mu.Unlock()
	if tx.readOnly {
		return nil // only temporary tables, which nobody else reads
	}
	if err := tr.conflictsIn(write, r); err != nil {
		return err
	}
	tx.writes.add(&tr.writes, r, write)
	return nil
}

// Duplicate handles an insert that found its key taken: it fails as the write
// would have, and otherwise counts as a read of the key.
func (tr *Tracker) Duplicate(tx *Tx, r interval.Range) error {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	if tx.readOnly {
		return nil
	}
	if err := tr.conflictsIn(mark{tx: tx, replaced: NoRow}, r); err != nil {
		return err
	}
	tx.reads.add(&tr.reads, r, mark{tx: tx, commutes: true})
	return nil
}

// conflictsIn adds a conflict from every concurrent reader of a range that is written.
func (tr *Tracker) conflictsIn(write mark, r interval.Range) error {
	tx := write.tx
	err := tx.failIfDoomed("conflict in checking")
	if err != nil {
		return err
	}
	if tx.failureOnWrite != nil {
		return tx.failureOnWrite
	}
	tx.wrote = true
	tr.reads.Overlaps(r, uint64(tx.Snapshot), func(n *interval.Node[mark]) bool {
		reader := n.Value.tx
		if reader != tx && reader.doomed == nil && n.Value.affectedBy(write) && !tr.implied(n.Value, tx, n.Range) {
			err = tr.addConflict(tx, reader, tx, narrower(r, n.Range))
		}
		return err == nil
	})
	return err
}

// implied reports that the read was of one key, and that another transaction
// wrote that key after the reader's snapshot and before the writer's. The reader
// has a conflict with that one, which precedes the writer, so a conflict with the
// writer would add only false alarms. PostgreSQL has none either, as its marks
// stay on the row version that was read.
func (tr *Tracker) implied(read mark, writer *Tx, r interval.Range) (found bool) {
	reader := read.tx
	if !r.IsSingleKey() || writer.Snapshot <= reader.Snapshot {
		return false
	}
	tr.writes.Overlaps(r, uint64(reader.Snapshot), func(n *interval.Node[mark]) bool {
		between := n.Value.tx
		commute := read.commutes && n.Value.commutes
		found = n.IsSingleKey() && !commute && between.committed != 0 && between.committed <= writer.Snapshot
		return !found
	})
	return found
}

// RollbackTo removes the write marks made in the given subtransaction or later. Read
// marks and conflicts stay, as the client may act on what it saw.
func (tr *Tracker) RollbackTo(tx *Tx, subtxn uint32) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	tx.writes.remove(&tr.writes, func(n *interval.Node[mark]) bool { return n.Value.subtxn >= subtxn })
}

// TransferReadMarks gives everyone with a read mark in one relation a mark on all of another.
func (tr *Tracker) TransferReadMarks(from, to string) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	readers := map[*Tx]bool{}
	tr.reads.Overlaps(WholeRelation(from), 0, func(n *interval.Node[mark]) bool {
		readers[n.Value.tx] = true
		return true
	})
	for tx := range readers {
		tx.reads.widen(&tr.reads, to, tx, mark{})
	}
}

// ReadMark is a range that a transaction has read.
type ReadMark struct {
	Identity
	interval.Range
}

// ReadMarks lists all read marks.
func (tr *Tracker) ReadMarks() (marks []ReadMark) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	tr.releaseOld() // the last commit could not, as it was not yet visible
	tr.reads.Overlaps(interval.AllKeys, 0, func(n *interval.Node[mark]) bool {
		marks = append(marks, ReadMark{n.Value.tx.Identity, n.Range})
		return true
	})
	return marks
}
