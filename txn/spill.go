package txn

import (
	"slices"

	"github.com/txdb/txdb/storage"
	"github.com/txdb/txdb/storage/keyspace"
)

// A transaction keeps its writes and row locks in memory until they outgrow its share.
// Then it spills: the writes go to the stores as versions that nobody else sees yet (see
// package mvcc), and its remaining row locks are escalated to range locks.

// minSpillBytes is a transaction's share when its client is refused memory.
const minSpillBytes = 1 << 20

// limitMemory spills if the transaction has outgrown its share.
func (t *Txn) limitMemory() error {
	used := t.state.Bytes
	share := t.db.cfg.SpillBytes
	if err := t.memory.Cover(t.client.memory, int64(used)); err != nil {
		share = min(share, minSpillBytes)
	}
	// The load of a new relation spills sooner. Its spill runs in the background, and leaves
	// less for the commit to do.
	loadShare := share / 4
	if t.state.AppendedUnordered {
		loadShare = share / 2 // these files overlap, so they should be few
	}
	appended := t.state.AppendedBytes
	isLargeLoad := appended >= loadShare && used-appended <= share/64
	if used < share && !isLargeLoad {
		return nil
	}
	return t.spill()
}

// spill moves all writes but the catalog's to the stores, durably, and escalates
// the locks that remain. awaitSpill waits for the part that runs in the background.
func (t *Txn) spill() error {
	db := t.db
	t.client.locks.LockTxn(t.ID()) // those who meet a spilled write wait for the transaction
	if slices.ContainsFunc(t.relations, func(r relationUse) bool { return r.writes > 0 }) {
		if err := t.checkSpace(); err != nil {
			return err
		}
		if t.state.Spill == nil {
			id := db.clock.Reserve(1)
			t.state.Spill = db.spills.Start(id, t.ID())
		}
	}
	for _, p := range t.parts {
		if err := p.Spill([]byte{keyspace.Relations}, db.clock.Reserve); err != nil {
			return storage.SQLError(err)
		}
		p.Escalate()
	}
	t.state.Bytes = 0
	t.state.AppendedBytes = 0
	t.state.AppendedUnordered = false
	t.memory.Release()
	return nil
}

// awaitSpill waits for every shard, and returns the first failure.
func (t *Txn) awaitSpill() (failure error) {
	for _, p := range t.parts {
		if err := p.AwaitSpill(); failure == nil {
			failure = err
		}
	}
	return storage.SQLError(failure)
}

// discardSpilled schedules the removal of what an aborted transaction spilled.
func (t *Txn) discardSpilled() {
	for _, r := range t.relations {
		if r.private {
			t.db.maintenance.scheduleDrop(string(r.prefix[:]))
		} else {
			t.db.scheduleSweep(r.prefix[:], 0)
		}
	}
}
