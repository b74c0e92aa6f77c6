package ssi

import (
	"slices"

	"github.com/txdb/txdb/lockmgr/interval"
	"github.com/txdb/txdb/mvcc"
	"github.com/txdb/txdb/storage"
	"github.com/txdb/txdb/storage/keyspace"
)

const (
	// MaxMarks bounds one transaction's read marks, and its write marks. Beyond
	// it, those on its busiest table become one mark on the whole table.
	MaxMarks = 8192
	// maxRetainedMarks bounds the marks of committed transactions. Beyond it,
	// the oldest transactions are folded into the summary.
	maxRetainedMarks = 200_000
	// recentMarks is how many of its latest marks a transaction tries to reuse.
	recentMarks = 8
)

// Values for the version that a write replaces, besides a commit timestamp.
const (
	AnyRow mvcc.Timestamp = 0           // it may replace a row of any snapshot
	NoRow                 = mvcc.Latest // it replaces no committed row
)

type mark struct {
	tx *Tx
	// These are set for a write.
	subtxn   uint32         // lets a rollback to a savepoint undo it
	replaced mvcc.Timestamp // when the oldest version that it replaces was committed
}

// affectedBy reports whether a write that overlaps a read of tx changes what tx read.
func (tx *Tx) affectedBy(replaced mvcc.Timestamp) bool {
	return !tx.rowsOnly || replaced <= tx.Snapshot
}

type markTree = interval.Tree[mark]

// markSet is the read marks or the write marks of one transaction.
type markSet struct {
	nodes []*interval.Node[mark]
	wide  map[string]*interval.Node[mark] // marks on whole tables, by prefix
}

// WholeRelation returns the range of a table or index.
func WholeRelation(prefix string) interval.Range {
	return interval.Range{Start: prefix, End: string(storage.PrefixEnd([]byte(prefix)))}
}

func (ms *markSet) covers(r interval.Range, m mark) bool {
	implies := func(n *interval.Node[mark]) bool { return n.Value.replaced <= m.replaced && n.Covers(r) }
	if wide := ms.wide[keyspace.RelationOf(r.Start)]; wide != nil && implies(wide) {
		return true
	}
	recent := ms.nodes[max(len(ms.nodes)-recentMarks, 0):]
	return slices.ContainsFunc(recent, implies)
}

func (ms *markSet) add(tree *markTree, r interval.Range, m mark) {
	if ms.covers(r, m) {
		return
	}
	ms.nodes = append(ms.nodes, tree.Insert(r, m))
	if len(ms.nodes) > MaxMarks {
		ms.coarsen(tree, m.tx)
	}
}

// coarsen halves the number of marks, first by dropping repeated ones.
func (ms *markSet) coarsen(tree *markTree, tx *Tx) {
	first := map[interval.Range]*mark{}
	ms.remove(tree, func(n *interval.Node[mark]) bool {
		kept := first[n.Range]
		if kept == nil {
			first[n.Range] = &n.Value
			return false
		}
		kept.replaced = min(kept.replaced, n.Value.replaced)
		return true
	})
	for len(ms.nodes) > MaxMarks/2 {
		counts, busiest := map[string]int{}, ""
		for _, n := range ms.nodes {
			store := keyspace.RelationOf(n.Start)
			counts[store]++
			if counts[store] > counts[busiest] {
				busiest = store
			}
		}
		replaced := NoRow
		ms.remove(tree, func(n *interval.Node[mark]) bool {
			if keyspace.RelationOf(n.Start) != busiest {
				return false
			}
			replaced = min(replaced, n.Value.replaced)
			return true
		})
		ms.widen(tree, busiest, tx, replaced)
	}
}

// widen marks a whole table. No rollback to a savepoint undoes that.
func (ms *markSet) widen(tree *markTree, store string, tx *Tx, replaced mvcc.Timestamp) {
	if wide := ms.wide[store]; wide != nil {
		wide.Value.replaced = min(wide.Value.replaced, replaced)
	} else {
		put(&ms.wide, store, tree.Insert(WholeRelation(store), mark{tx: tx, replaced: replaced}))
	}
	if tx.committed != 0 {
		ms.wide[store].Expire(uint64(tx.committed))
	}
}

func (ms *markSet) remove(tree *markTree, drop func(*interval.Node[mark]) bool) {
	ms.nodes = slices.DeleteFunc(ms.nodes, func(n *interval.Node[mark]) bool {
		if !drop(n) {
			return false
		}
		tree.Delete(n)
		return true
	})
}

func (ms *markSet) each(visit func(*interval.Node[mark])) {
	for _, n := range ms.nodes {
		visit(n)
	}
	for _, n := range ms.wide {
		visit(n)
	}
}

// expire hides the marks from transactions whose snapshots include the commit.
func (ms *markSet) expire(commit mvcc.Timestamp) {
	ms.each(func(n *interval.Node[mark]) { n.Expire(uint64(commit)) })
}

func (ms *markSet) clear(tree *markTree) {
	ms.each(tree.Delete)
	*ms = markSet{}
}

func (ms *markSet) ranges() (ranges []interval.Range) {
	ms.each(func(n *interval.Node[mark]) { ranges = append(ranges, n.Range) })
	return ranges
}

// narrower returns the better key by which to explain an overlap.
func narrower(a, b interval.Range) string {
	if a.End == "" {
		return a.Start
	} else if b.End == "" {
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
	if tx.Safe() {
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
		if writer != tx && writer.doomed == nil && tx.affectedBy(n.Value.replaced) && (!foundRows || !tr.implied(tx, writer, r)) {
			err = tr.conflictOut(tx, writer, narrower(n.Range, r))
		}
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

func (tr *Tracker) conflictsIn(tx *Tx, r interval.Range, replaced mvcc.Timestamp) error {
	err := tx.failIfDoomed("conflict in checking")
	if err != nil {
		return err
	}
	if tx.ifWrites != nil {
		return tx.ifWrites
	}
	tx.wrote = true
	tr.reads.Overlaps(r, uint64(tx.Snapshot), func(n *interval.Node[mark]) bool {
		reader := n.Value.tx
		if reader != tx && reader.doomed == nil && reader.affectedBy(replaced) && !tr.implied(reader, tx, n.Range) {
			err = tr.flag(tx, reader, tx, narrower(r, n.Range))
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
func (tr *Tracker) implied(reader, writer *Tx, read interval.Range) bool {
	if read.End != "" || writer.Snapshot <= reader.Snapshot {
		return false
	}
	return !tr.writes.Overlaps(read, uint64(reader.Snapshot), func(n *interval.Node[mark]) bool {
		between := n.Value.tx
		return n.End != "" || between.committed == 0 || between.committed > writer.Snapshot
	})
}

// RollbackTo removes the write marks made in the given subtransaction or later. Read
// marks and conflicts stay, as the client may act on what it saw.
func (tr *Tracker) RollbackTo(tx *Tx, subtxn uint32) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	tx.writes.remove(&tr.writes, func(n *interval.Node[mark]) bool { return n.Value.subtxn >= subtxn })
}

// TransferReadMarks gives everyone with a read mark in one store a mark on all of another.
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

// Marks is what a prepared transaction must find again after a crash.
type Marks struct{ Reads, Writes []interval.Range }

// wroteAllThatItRead reports that every read is of a key that was also written.
// No concurrent transaction can commit a write there, so there is no conflict out.
func (m *Marks) wroteAllThatItRead() bool {
	written := map[interval.Range]bool{}
	for _, r := range m.Writes {
		written[r] = r.End == ""
	}
	return !slices.ContainsFunc(m.Reads, func(r interval.Range) bool { return !written[r] })
}

// Marks returns tx's marks.
func (tr *Tracker) Marks(tx *Tx) *Marks {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	return &Marks{tx.reads.ranges(), tx.writes.ranges()}
}

// Recover tracks a prepared transaction again, before any client is served.
func (tr *Tracker) Recover(opts Options, marks *Marks) *Tx {
	tx := tr.Begin(opts)
	tr.mu.Lock()
	defer tr.mu.Unlock()
	tx.prepared, tx.wrote = tx.Snapshot, len(marks.Writes) > 0
	tx.recovered = !tx.rowsOnly || !marks.wroteAllThatItRead()
	for _, r := range marks.Reads {
		tx.reads.add(&tr.reads, r, mark{tx: tx})
	}
	for _, r := range marks.Writes {
		tx.writes.add(&tr.writes, r, mark{tx: tx})
	}
	return tx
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
	tr.trim() // the last commit could not, as it was not yet visible
	tr.reads.Overlaps(interval.Range{End: "\xff"}, 0, func(n *interval.Node[mark]) bool {
		marks = append(marks, ReadMark{n.Value.tx.Identity, n.Range})
		return true
	})
	return marks
}
