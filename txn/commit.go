package txn

import (
	"slices"

	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/storage"
	"github.com/txdb/txdb/storage/keyspace"
	"github.com/txdb/txdb/twopc"
	"github.com/txdb/txdb/txn/shard"
)

// commitSpillDivisor gives the part of Config.SpillBytes above which a transaction spills
// before it commits. The one batch of a commit holds up all later commits while it is
// written, so it is kept much smaller than a spill.
const commitSpillDivisor = 8

// Commit ends the transaction. It returns once the writes are durable and every
// new snapshot holds them. After an error the transaction has rolled back.
func (t *Txn) Commit() error {
	defer pgerr.OnPanic(t.db.stopProcess)
	if !t.active {
		return nil
	}
	t.withdrawExports()
	err := t.preCommit(t.hasLargeWrites())
	if err == nil {
		err = t.commitWith()
	}
	if err != nil {
		t.Rollback()
	}
	return err
}

// HasChanges reports whether a commit would store or send anything. Locks do not count.
func (t *Txn) HasChanges() bool {
	if t.xid != 0 || len(t.relations) > 0 || t.outbox.Len() > 0 || t.capture.Len() > 0 {
		return true
	}
	return t.touched && slices.ContainsFunc(t.parts, (*shard.Participant).HasWrites)
}

func (t *Txn) isTooLargeForBatch(bytes int) bool {
	return bytes > t.db.cfg.SpillBytes/commitSpillDivisor
}

// hasLargeWrites leaves out the locks, which a commit does not store. Spilling a series of
// middling loads would leave many small files that overlap.
func (t *Txn) hasLargeWrites() bool {
	bytes := t.state.Bytes
	for i := 0; i < len(t.parts) && t.isTooLargeForBatch(bytes); i++ {
		bytes -= t.parts[i].LockBytes()
	}
	return t.isTooLargeForBatch(bytes)
}

// preCommit does all that can fail before a commit or a PREPARE, apart from the SSI check.
func (t *Txn) preCommit(isLarge bool) error {
	if t.db.cfg.Standby && (t.touched || len(t.relations) > 0 || t.outbox.Len() > 0) {
		return t.db.refuseOnStandby()
	}
	if err := t.checkCommittable(); err != nil {
		return err
	}
	if t.state.Spill != nil || isLarge {
		if err := t.spill(); err != nil {
			return err
		}
		if err := t.awaitSpill(); err != nil {
			return err
		}
	}
	// A transaction that drops something is let through, since that is how a full disk is emptied.
	drops := slices.ContainsFunc(t.relations, func(r relationUse) bool { return r.dropped })
	if len(t.relations) > 0 && !drops {
		if err := t.checkSpace(); err != nil {
			return err
		}
	}
	if err := t.completeCapture(); err != nil {
		return err
	}
	return t.db.leases.Hold(&t.leaseChecks)
}

// commitWith commits, and changes the given records on shard 0 in the same batch. It can
// fail only by the SSI check, and not at all if the transaction is prepared.
func (t *Txn) commitWith(records ...storage.Record) error {
	db := t.db
	commit := &t.commit
	t.applyReservations()
	hasWrites := t.planCommit(records)
	if !hasWrites {
		return t.commitWithoutWrites()
	}
	if len(db.shards) > 1 {
		// A commit that this one built on may be unsynced in another shard's log.
		db.clock.AwaitDurable(t.seen)
	}
	suspendsReaders := db.suspendReaders(commit.Parts[0])
	db.commits.Prepare(commit)
	if err := t.takeTimestamp(); err != nil {
		db.commits.Abort(commit)
		if suspendsReaders {
			db.resumeReaders(nil)
		}
		return err
	}

	// Nothing can fail from here on.
	ts := t.order.Timestamp
	t.writeVersions(ts)
	db.clock.Applied(&t.order)
	t.settleReservations(ts)

	// Releasing the written rows before the sync lets the writers of a hot row share
	// syncs. A change to the catalog keeps its locks until Watch has seen it.
	catalog := catalogChanges(commit.Parts[0], ts)
	if len(catalog) == 0 {
		for _, p := range t.parts {
			p.ReleaseWritten()
		}
	}
	db.commits.AwaitDurable(commit)
	db.clock.Publish(&t.order)

	if len(catalog) > 0 && db.cfg.Watch != nil {
		db.watchMu.Lock()
		db.cfg.Watch(catalog)
		db.watchMu.Unlock()
	}
	if suspendsReaders {
		db.resumeReaders(catalog)
	}
	t.scheduleMaintenance(ts)
	clear(commit.Parts)
	t.end()
	return nil
}

// planCommit fills t.commit, and reports whether there is anything to write.
func (t *Txn) planCommit(records []storage.Record) bool {
	if !t.touched && len(t.relations) == 0 && len(records) == 0 && t.xid == 0 {
		return false
	}
	commit := &t.commit
	commit.Txn = t.ID()
	commit.Records = records
	for i := range t.relations {
		if r := &t.relations[i]; r.dropped {
			commit.Records = append(commit.Records, storage.Record{Kind: storage.DropRecord, Name: string(r.prefix[:]), Value: []byte{}})
		}
	}
	// Records are kept on shard 0. It comes first, so if it takes part it coordinates.
	commit.HasRecords = len(commit.Records) > 0 || t.state.Spill != nil || t.xid != 0 || t.capture.HasStream()
	commit.Parts = commit.Parts[:0]
	for i, p := range t.parts {
		writes := p.Writes()
		if len(writes) > 0 || i == 0 && commit.HasRecords {
			commit.Parts = append(commit.Parts, twopc.Part{Shard: i, Writes: writes})
		}
	}
	if len(commit.Parts) == 0 && t.capture.Len() > 0 {
		commit.Parts = append(commit.Parts, twopc.Part{Shard: 0})
	}
	t.planForOutages()
	return len(commit.Parts) > 0
}

// takeTimestamp runs the SSI check and enters the commit order.
func (t *Txn) takeTimestamp() error {
	t.order.OnPublish = t.outbox.Delivery(&t.db.hub, &t.client.listener)
	t.order.Preceding = t.capture.Count()
	enterOrder := func() Timestamp { return t.db.clock.Begin(&t.order) }
	if t.ssi == nil {
		enterOrder()
		return nil
	}
	err := t.db.ssi.Commit(t.ssi, enterOrder)
	return t.db.ssiError(err)
}

// writeVersions writes the commit's versions and records, and tells the caches. Afterwards
// the versions can be read on every shard, but may not be durable.
func (t *Txn) writeVersions(ts Timestamp) {
	db := t.db
	commit := &t.commit
	spill := t.state.Spill
	if spill != nil {
		commit.Records = append(commit.Records, spill.CommitRecord(ts))
	}
	if t.xid != 0 {
		commit.Records = append(commit.Records, t.xid.commitRecord(ts))
	}
	if t.capture.Len() > 0 {
		t.decideWithEntry(commit, ts)
	} else {
		db.commits.Decide(commit, ts)
	}
	for _, part := range commit.Parts {
		db.shards[part.Shard].Versions.Applied(part.Writes, ts)
	}
	if spill != nil {
		db.spills.Commit(spill, ts)
		if db.readers != nil {
			db.readers.SpillCommitted(spill.CommitRecord(ts))
		}
	}
}

// commitWithoutWrites takes a timestamp only if notifications or SSI need one.
func (t *Txn) commitWithoutWrites() error {
	db := t.db
	switch {
	case t.outbox.Len() > 0:
		if err := t.takeTimestamp(); err != nil {
			return err
		}
		db.clock.Publish(&t.order)
	case t.ssi != nil && !t.ssi.Safe():
		if err := db.ssi.Commit(t.ssi, db.clock.Tick); err != nil {
			return db.ssiError(err)
		}
	}
	db.clock.AwaitDurable(t.seen)
	t.end()
	return nil
}

// catalogChanges returns the writes to the catalog, in the form that Config.Watch takes.
func catalogChanges(part twopc.Part, ts Timestamp) (changes []Entry) {
	for _, w := range part.Writes {
		if !keyspace.IsCatalog(w.Key) {
			continue
		}
		change := Entry{Ref: Ref{Place: Pinned(0), Key: w.Key, Version: ts}}
		if w.Change.Live() {
			change.Value = w.Change.Value()
		}
		changes = append(changes, change)
	}
	return changes
}

// scheduleMaintenance counts a durable commit's writes, and schedules the removal of the
// relations that it dropped. Garbage that a spill left is in no queue, so it needs a sweep.
func (t *Txn) scheduleMaintenance(ts Timestamp) {
	db := t.db
	spill := t.state.Spill
	for i := range t.relations {
		r := &t.relations[i]
		if r.dropped {
			db.writeCounts.Delete(string(r.prefix[:]))
			db.maintenance.scheduleDrop(string(r.prefix[:]))
			continue
		}
		db.countWrites(string(r.prefix[:]), r.writes)
		if spill != nil && (r.replaces || len(spill.Undone()) > 0) {
			db.scheduleSweep(r.prefix[:], ts)
		}
	}
}
