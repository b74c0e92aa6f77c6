package ssi

import (
	"slices"

	"github.com/txdb/txdb/lockmgr/interval"
)

// Marks is what a prepared transaction must find again after a crash.
type Marks struct{ Reads, Writes []MarkedRange }

// MarkedRange is one of those. Commutes says that it is a reservation, or a read that no reservation affects.
type MarkedRange struct {
	interval.Range
	Commutes bool
}

// wroteAllThatItRead reports that every read is of a key that was also written.
// No concurrent transaction can commit a write there that the read missed, so there is no conflict out.
func (m *Marks) wroteAllThatItRead() bool {
	guarded := map[MarkedRange]bool{}
	for _, r := range m.Writes {
		guarded[r] = r.IsSingleKey()
		guarded[MarkedRange{r.Range, true}] = r.IsSingleKey()
	}
	return !slices.ContainsFunc(m.Reads, func(r MarkedRange) bool { return !guarded[r] })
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
		tx.reads.add(&tr.reads, r.Range, mark{tx: tx, commutes: r.Commutes})
	}
	for _, r := range marks.Writes {
		tx.writes.add(&tr.writes, r.Range, mark{tx: tx, commutes: r.Commutes})
	}
	return tx
}
