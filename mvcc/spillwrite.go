package mvcc

import (
	"bytes"

	"github.com/txdb/txdb/storage/keyspace"
)

// Spill stores writes durably as versions of a running transaction. They are
// sorted by key, the later write of a key first. The stamps from first to
// first+len(writes) must be unused and above all that were issued before.
func (vs *Versions) Spill(spill *Spill, writes []*Write, first Timestamp) error {
	loader := vs.disk.NewLoader()
	var value []byte
	for i, w := range writes {
		if i > 0 && !bytes.Equal(keyspace.RelationOf(w.Key), keyspace.RelationOf(writes[i-1].Key)) {
			loader.EndTable()
		}
		value = spill.appendTagged(value[:0], w)
		loader.Add(w.Key, uint64(first)+uint64(len(writes)-i), value)
	}
	err := loader.Finish()
	for _, w := range writes {
		vs.cache.forget(w.Key)
	}
	vs.spilled(writes)
	return err
}

// SpillRuns is Spill for relations that nobody else can reach. The runs are in the order of
// their relations. From first on there must be as many stamps as any of them asks for.
// SpilledRuns must follow, whatever the outcome.
func (vs *Versions) SpillRuns(spill *Spill, runs []*Run, first Timestamp) error {
	loader := vs.disk.NewLoader()
	var value []byte
	for _, run := range runs {
		// Keys share a stamp, which compresses well. Only the earlier writes of a key get lower ones.
		newest := uint64(first) + uint64(run.Stamps()) - 1
		var previousKey []byte
		var stamp uint64
		for w := range run.inKeyOrder() {
			if run.Unordered && bytes.Equal(w.Key, previousKey) {
				stamp--
			} else {
				stamp = newest
			}
			previousKey = w.Key
			value = spill.appendTagged(value[:0], w)
			loader.Add(w.Key, stamp, value)
		}
		loader.EndTable()
	}
	return loader.Finish()
}

// SpilledRuns tells the caches of a SpillRuns. Several of those may run at once, but they must be reported in order.
func (vs *Versions) SpilledRuns(spill *Spill, runs []*Run, succeeded bool) {
	for _, run := range runs {
		if succeeded && !run.Unordered {
			vs.spilledInOrder(spill, run)
			continue
		}
		for _, writes := range run.batches() {
			vs.spilled(writes)
		}
	}
}

// spilledInOrder is spilled for a run that it also puts in the page cache, since new tables
// are soon read. Each page reaches to the start of the next, as the relation has no other keys there.
func (vs *Versions) spilledInOrder(spill *Spill, run *Run) {
	var previous *page
	for chunk, writes := range run.batches() {
		vs.spilled(writes)
		p := loadedPage(spill, chunk, writes)
		if previous != nil {
			previous.end = p.start
			vs.pages.add(previous)
		}
		previous = p
	}
	vs.pages.add(previous)
}

// spilled tells the gaps, pages and filters of writes that have been spilled.
func (vs *Versions) spilled(writes []*Write) {
	vs.gaps.noteWrites(writes)
	vs.pages.written(writes, 0)
	vs.filters.add(writes)
}
