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
	// the oldest transactions are merged into the summary.
	maxRetainedMarks = 200_000
	// recentMarks is how many of its latest marks a transaction tries to reuse.
	recentMarks = 8
)

// mark says that a transaction has read, or has written, a range of keys.
type mark struct {
	tx *Tx
	// commutes marks a reservation, or a read of nothing that a reservation changes. Two such marks do not conflict.
	commutes bool
	// These are set for a write.
	subtxn   uint32         // lets a rollback to a savepoint undo it
	replaced mvcc.Timestamp // when the oldest version that it replaces was committed
}

// mergedWith returns m with the conflicts of another mark too.
func (m mark) mergedWith(other mark) mark {
	m.replaced = min(m.replaced, other.replaced)
	m.commutes = m.commutes && other.commutes
	return m
}

type markTree = interval.Tree[mark]

// markSet is the read marks or the write marks of one transaction.
type markSet struct {
	nodes          []*interval.Node[mark]
	wholeRelations map[string]*interval.Node[mark] // marks on whole tables, by prefix
}

// WholeRelation returns the range of a table or index.
func WholeRelation(prefix string) interval.Range {
	return interval.Range{Start: prefix, End: string(storage.PrefixEnd([]byte(prefix)))}
}

// covers reports whether a new mark would add nothing. It may miss an old mark that makes it so.
func (ms *markSet) covers(r interval.Range, m mark) bool {
	implies := func(n *interval.Node[mark]) bool { return n.Value.mergedWith(m) == n.Value && n.Covers(r) }
	if whole := ms.wholeRelations[keyspace.RelationOf(r.Start)]; whole != nil && implies(whole) {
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

// coarsen halves the number of marks, which belong to tx. It drops repeated ones, and then
// replaces those of the busiest relations by marks on the whole relation.
func (ms *markSet) coarsen(tree *markTree, tx *Tx) {
	ms.removeRepeats(tree)
	for len(ms.nodes) > MaxMarks/2 {
		busiest := ms.busiestRelation()
		merged := mark{tx: tx, commutes: true, replaced: NoRow}
		ms.remove(tree, func(n *interval.Node[mark]) bool {
			if keyspace.RelationOf(n.Start) != busiest {
				return false
			}
			merged = merged.mergedWith(n.Value)
			return true
		})
		ms.widen(tree, busiest, tx, merged)
	}
}

// removeRepeats keeps the first of the marks on each range, and makes it stand for the others.
func (ms *markSet) removeRepeats(tree *markTree) {
	first := map[interval.Range]*mark{}
	ms.remove(tree, func(n *interval.Node[mark]) bool {
		kept := first[n.Range]
		if kept == nil {
			first[n.Range] = &n.Value
			return false
		}
		*kept = kept.mergedWith(n.Value)
		return true
	})
}

// busiestRelation returns the prefix of the relation with the most marks.
func (ms *markSet) busiestRelation() (busiest string) {
	counts := map[string]int{}
	for _, n := range ms.nodes {
		relation := keyspace.RelationOf(n.Start)
		counts[relation]++
		if counts[relation] > counts[busiest] {
			busiest = relation
		}
	}
	return busiest
}

// widen marks a whole table for tx, with the conflicts that m has. No rollback to a savepoint undoes that.
func (ms *markSet) widen(tree *markTree, relation string, tx *Tx, m mark) {
	if whole := ms.wholeRelations[relation]; whole != nil {
		whole.Value = whole.Value.mergedWith(m)
	} else {
		node := tree.Insert(WholeRelation(relation), mark{tx: tx, commutes: m.commutes, replaced: m.replaced})
		put(&ms.wholeRelations, relation, node)
	}
	if tx.committed != 0 {
		ms.wholeRelations[relation].Expire(uint64(tx.committed))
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
	for _, n := range ms.wholeRelations {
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

func (ms *markSet) ranges() (ranges []MarkedRange) {
	ms.each(func(n *interval.Node[mark]) { ranges = append(ranges, MarkedRange{n.Range, n.Value.commutes}) })
	return ranges
}
