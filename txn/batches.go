package txn

import (
	"slices"

	"github.com/txdb/txdb/mvcc"
	"github.com/txdb/txdb/txn/shard"
)

// Rows is a batch of a scan's rows. Any goroutine may read them.
type Rows []mvcc.Row

// Value returns that of row i.
func (r Rows) Value(i int) []byte { return r[i].Change.Value() }

// Entry returns row i.
func (r Rows) Entry(i int) Entry {
	row := &r[i]
	return Entry{Ref{Place: row.Change.Place(), Key: row.Key, Version: row.Commit}, row.Change.Value()}
}

// Bytes returns about the size of the values, without reading them.
func (r Rows) Bytes() (total int) {
	for i := range r {
		total += len(r[i].Change)
	}
	return total
}

// ReadsBatches reports whether ScanBatches can stand in for Scan. It cannot where the caller must lock or
// record the rows one by one, nor where some shard is on another node, which a Delegation serves better.
func (v *View) ReadsBatches() bool {
	isDistant := func(p *shard.Participant) bool { return p.Versions.Disk().Distant() }
	return !v.method.locksReads() && !v.RecordsRows() && !slices.ContainsFunc(v.txn.parts, isDistant)
}

// ScanBatches is Scan for a batch at a time. The slice is reused, but the bytes of its rows are not.
func (v *View) ScanBatches(span Span, visit func(Rows) error) error {
	return v.scanBatches(span, func(rows Rows, _ bool) error { return visit(rows) })
}

// ScanBatchesInAnyOrder is ScanBatches without the merging of shards, unless read marks are left, which follow the order of keys.
func (v *View) ScanBatchesInAnyOrder(span Span, visit func(Rows) error) error {
	if span.Place != Everywhere || v.marksRanges(span.Start) {
		return v.ScanBatches(span, visit)
	}
	for i := range v.txn.parts {
		span.Place = Pinned(i)
		if err := v.ScanBatches(span, visit); err != nil {
			return err
		}
	}
	return nil
}
