package ssi

import (
	"github.com/txdb/txdb/lockmgr/interval"
	"github.com/txdb/txdb/storage/keyspace"
)

// weight is what retaining tx counts against maxRetainedMarks.
func (tx *Tx) weight() int { return 2 + len(tx.reads.nodes) + len(tx.writes.nodes) }

// trim forgets the committed transactions that no snapshot, present or future,
// overlaps, and folds the oldest of the rest while there are too many.
func (tr *Tracker) trim() {
	oldest := tr.durable()
	if e := tr.active.Front(); e != nil {
		oldest = min(oldest, e.Value.(*Tx).Snapshot)
	}
	for len(tr.retained) > 0 && (tr.retained[0].committed <= oldest || tr.retainedMarks > maxRetainedMarks) {
		tx := tr.retained[0]
		tr.retained[0], tr.retained = nil, tr.retained[1:]
		tr.retainedMarks -= tx.weight()
		if tx.committed > oldest {
			tr.fold(tx)
		} else {
			tr.forgotten = max(tr.forgotten, tx.committed)
		}
		tr.forget(tx)
	}
	if tr.summary != nil && tr.summary.committed <= oldest {
		tr.forgotten = max(tr.forgotten, tr.summary.committed)
		tr.forget(tr.summary)
		tr.summary = nil
	}
}

// fold makes the summary stand for tx too. The summary has marked whole tables,
// was prepared as early and committed as late as any of its members, and has all
// their conflicts, so it can only add failures.
func (tr *Tracker) fold(tx *Tx) {
	if tr.summary == nil {
		tr.summary = &Tx{prepared: tx.prepared}
	}
	s := tr.summary
	s.prepared, s.committed = min(s.prepared, tx.prepared), tx.committed
	if tx.firstOut != 0 && (s.firstOut == 0 || tx.firstOut < s.firstOut) {
		s.firstOut, s.firstOutEdge = tx.firstOut, tx.firstOutEdge
	}
	tx.reads.each(func(n *interval.Node[mark]) { s.reads.widen(&tr.reads, keyspace.RelationOf(n.Start), s, AnyRow) })
	tx.writes.each(func(n *interval.Node[mark]) {
		s.writes.widen(&tr.writes, keyspace.RelationOf(n.Start), s, n.Value.replaced)
	})
	for reader, key := range tx.in {
		link(reader, s, key)
	}
	for writer, key := range tx.out {
		link(s, writer, key)
	}
}
