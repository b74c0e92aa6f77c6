package ssi

import (
	"slices"

	"github.com/txdb/txdb/lockmgr/interval"
)

// Marks is what a prepared transaction must find again after a crash.
type Marks struct{ Reads, Writes []interval.Range }

// wroteAllThatItRead reports that every read is of a key that was also written.
// No concurrent transaction can commit a write there, so there is no conflict out.
func (m *Marks) wroteAllThatItRead() bool {
	written := map[interval.Range]bool{}
	for _, r := range m.Writes {
		written[r] = r.IsSingleKey()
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
	tx.prepared = tx.Snapshot
	tx.wrote = len(marks.Writes) > 0
	tx.recovered = !tx.rowsOnly || !marks.wroteAllThatItRead()
	for _, r := range marks.Reads {
		tx.reads.add(&tr.reads, r, mark{tx: tx})
	}
	for _, r := range marks.Writes {
		tx.writes.add(&tr.writes, r, mark{tx: tx})
	}
	return tx
}
