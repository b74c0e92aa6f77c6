package ssi

import (
	"github.com/txdb/txdb/lockmgr/interval"
	"github.com/txdb/txdb/storage/keyspace"
)

// A committed transaction's marks and conflicts are retained while a snapshot from before
// its commit is in use. If they grow too many, the oldest transactions are merged into one
// summary transaction, as PostgreSQL does when it runs out of shared memory.

// retainedCost is what retaining tx counts against maxRetainedMarks.
func (tx *Tx) retainedCost() int {
	const txCost = 2 // the Tx itself takes about the memory of two marks
	return txCost + len(tx.reads.nodes) + len(tx.writes.nodes)
}

// releaseOld forgets the committed transactions that no snapshot, present or future,
// overlaps. It summarizes the oldest of the rest while there are too many.
func (tr *Tracker) releaseOld() {
	oldestSnapshot := tr.durable()
	if e := tr.active.Front(); e != nil {
		oldestSnapshot = min(oldestSnapshot, e.Value.(*Tx).Snapshot)
	}
	for len(tr.retained) > 0 {
		tx := tr.retained[0]
		needed := tx.committed > oldestSnapshot
		if needed && tr.retainedMarks <= maxRetainedMarks {
			break
		}
		tr.retained[0] = nil // or the array would keep tx in memory
		tr.retained = tr.retained[1:]
		tr.retainedMarks -= tx.retainedCost()
		if needed {
			tr.summarize(tx)
		} else {
			tr.lastReleased = max(tr.lastReleased, tx.committed)
		}
		tr.forget(tx)
	}
	if tr.summary != nil && tr.summary.committed <= oldestSnapshot {
		tr.lastReleased = max(tr.lastReleased, tr.summary.committed)
		tr.forget(tr.summary)
		tr.summary = nil
	}
}

// summarize makes the summary stand for tx too. The summary has marked whole relations,
// was prepared as early and committed as late as any of its members, and has all
// their conflicts. So it can add failures, but never lose one.
func (tr *Tracker) summarize(tx *Tx) {
	if tr.summary == nil {
		tr.summary = &Tx{prepared: tx.prepared}
	}
	summary := tr.summary
	summary.prepared = min(summary.prepared, tx.prepared)
	summary.committed = tx.committed
	if tx.earliestOut != 0 && (summary.earliestOut == 0 || tx.earliestOut < summary.earliestOut) {
		summary.earliestOut = tx.earliestOut
		summary.earliestOutEdge = tx.earliestOutEdge
	}
	tx.reads.each(func(n *interval.Node[mark]) {
		summary.reads.widen(&tr.reads, keyspace.RelationOf(n.Start), summary, n.Value)
	})
	tx.writes.each(func(n *interval.Node[mark]) {
		summary.writes.widen(&tr.writes, keyspace.RelationOf(n.Start), summary, n.Value)
	})
	for reader, key := range tx.in {
		link(reader, summary, key)
	}
	for writer, key := range tx.out {
		link(summary, writer, key)
	}
}
