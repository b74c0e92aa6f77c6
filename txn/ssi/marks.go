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

// affectedBy reports whether a write that overlaps a read of tx changes what tx read.
func (tx *Tx) affectedBy(replaced mvcc.Timestamp) bool {
	return !tx.rowsOnly || replaced <= tx.Snapshot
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
func (tr *Tracker) Read(tx *Tx, r interval.Range, foundRows bool) (err error) {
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
	tx.reads.add(&tr.reads, r, mark{tx: tx})
	tr.writes.Overlaps(r, uint64(tx.Snapshot), func(n *interval.Node[mark]) bool {
		writer := n.Value.tx
		if writer == tx || writer.doomed != nil || !tx.affectedBy(n.Value.replaced) {
			return true
		}
		if foundRows && tr.implied(tx, writer, r) {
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
	tr.mu.Lock()
	defer tr.mu.Unlock()
	if tx.readOnly {
		return nil // only temporary tables, which nobody else reads
	}
	if err := tr.conflictsIn(tx, r, replaced); err != nil {
		return err
	}
	tx.writes.add(&tr.writes, r, mark{tx, subtxn, replaced})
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
	if err := tr.conflictsIn(tx, r, NoRow); err != nil {
		return err
	}
	tx.reads.add(&tr.reads, r, mark{tx: tx})
	return nil
}

// conflictsIn adds a conflict from every concurrent reader of a range that tx writes.
func (tr *Tracker) conflictsIn(tx *Tx, r interval.Range, replaced mvcc.Timestamp) error {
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
		if reader != tx && reader.doomed == nil && reader.affectedBy(replaced) && !tr.implied(reader, tx, n.Range) {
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
func (tr *Tracker) implied(reader, writer *Tx, read interval.Range) (found bool) {
	if !read.IsSingleKey() || writer.Snapshot <= reader.Snapshot {
		return false
	}
	tr.writes.Overlaps(read, uint64(reader.Snapshot), func(n *interval.Node[mark]) bool {
		between := n.Value.tx
		found = n.IsSingleKey() && between.committed != 0 && between.committed <= writer.Snapshot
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
		tx.reads.widen(&tr.reads, to, tx, AnyRow)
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
