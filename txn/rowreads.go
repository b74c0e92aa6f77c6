package txn

import (
	"github.com/txdb/txdb/lockmgr/interval"
	"github.com/txdb/txdb/txn/ssi"
)

// maxRunsPerScan is how many marks one scan leaves before it marks the rows that
// it rejects too. That is far narrower than the mark on the whole table that SSI
// would soon fall back to.
const maxRunsPerScan = ssi.MaxMarks / 4

// RecordsRows reports that this is repeatable read by SSI. Get and Scan then leave
// no mark: the caller reports the rows that pass its filter to a RowReads.
func (v *View) RecordsRows() bool { return v.method == oneSnapshotWithRowMarks && !v.readsExempt }

// ExemptReads makes RecordsRows false, for the check of a constraint, which is
// kept true by its locks and tells the client nothing about the rows.
func (v *View) ExemptReads() { v.readsExempt = true }

// RowReads records the rows that one Get or Scan gave to a statement. Neighbouring
// rows share one mark. Marking late loses no conflict, as writes leave marks too,
// provided that Flush comes before the commit.
type RowReads struct {
	first, last []byte // the run of rows that is not marked yet
	runs        int
}

// Add reports that the next row was read. It keeps the key.
func (r *RowReads) Add(key []byte) {
	if r.first == nil {
		r.first = key
	}
	r.last = key
}

// Reject reports that the next row failed the filter, which ends the current run.
func (r *RowReads) Reject(v *View) error {
	if r.first == nil || r.runs >= maxRunsPerScan {
		return nil
	}
	err := v.recordRun(r.first, r.last)
	*r = RowReads{runs: r.runs + 1}
	return err
}

// Flush marks the remaining rows, and readies r for another scan.
func (r *RowReads) Flush(v *View) error {
	first, last := r.first, r.last
	*r = RowReads{}
	if first == nil {
		return nil
	}
	return v.recordRun(first, last)
}

// RecordRow is Add and Flush of one row, if the View RecordsRows.
func (v *View) RecordRow(key []byte) error {
	if !v.RecordsRows() {
		return nil
	}
	return v.recordRun(key, key)
}

// recordRun marks the rows from first to last, which may be in either order.
func (v *View) recordRun(first, last []byte) error {
	t := v.txn
	if !t.ssiTracks(first) {
		return nil
	}
	low, high := string(first), string(last)
	run := interval.Range{Start: min(low, high)}
	if low != high {
		run.End = max(low, high) + "\x00" // the least key above the last
	}
	err := v.markRead(run, true)
	if err != nil {
		t.db.ssi.Doom(t.ssi) // the client may have seen the rows, so no savepoint can take the read back
	}
	return err
}
