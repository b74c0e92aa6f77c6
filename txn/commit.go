package txn

import (
	"cmp"
	"slices"

	"github.com/txdb/txdb/storage"
	"github.com/txdb/txdb/storage/keyspace"
	"github.com/txdb/txdb/twopc"
)

// Commit ends the transaction. It returns once the writes are durable and every
// new snapshot holds them. After an error the transaction has rolled back.
func (t *Txn) Commit() error {
	defer t.db.stopOnPanic()
	if !t.active {
		return nil
	}
	t.withdrawExports()
	err := t.settle()
	if err == nil {
		err = t.decide()
	}
	if err != nil {
		t.Rollback()
	}
	return err
}

// settle does all that can fail before a commit or a PREPARE, apart from the SSI
// check.
func (t *Txn) settle() error {
	if t.db.cfg.Standby && (t.touched || len(t.stores)+len(t.messages.list) > 0) {
		return t.db.needPresent()
	}
	// The one batch of a commit holds up all later commits while it is written,
	// so it is kept much smaller than a spill.
	if t.state.Spill != nil || t.state.Bytes > t.db.cfg.SpillBytes/8 {
		if err := cmp.Or(t.spill(), t.awaitSpill()); err != nil {
			return err
		}
	}
	// Dropping a table is how a full disk is emptied.
	drops := slices.ContainsFunc(t.stores, func(s storeUse) bool { return s.dropped })
	if len(t.stores) > 0 && !drops {
		if err := t.checkSpace(); err != nil {
			return err
		}
	}
	return t.holdLeases()
}

// decide commits, changing the given records on shard 0 in the same step. It can
// fail only by SSI, and not if the transaction is prepared.
func (t *Txn) decide(records ...storage.Record) error {
	db, commit := t.db, &t.commit
	if !t.planCommit(records) {
		return t.commitWithoutWrites()
	}
	if len(db.shards) > 1 {
		// A commit that this one built on may be unsynced in another log.
		db.clock.AwaitDurable(t.seen)
	}
	db.commits.Prepare(commit)
	if err := t.takeTimestamp(); err != nil {
		db.commits.Abort(commit)
		return err
	}
	ts := t.ticket.Timestamp
	spill := t.state.Spill
	if spill != nil {
		commit.Records = append(commit.Records, spill.CommitRecord(ts))
	}
	if t.xid != 0 {
		commit.Records = append(commit.Records, t.xid.commitRecord(ts))
	}
	db.commits.Decide(commit, ts)
	for _, part := range commit.Parts {
		db.shards[part.Shard].Versions.Applied(part.Writes, ts)
	}
	if spill != nil {
		db.spills.Commit(spill, ts)
	}
	db.clock.Applied(&t.ticket)

	catalog := catalogChanges(commit.Parts[0], ts)
	if len(catalog) == 0 {
		for _, p := range t.parts {
			p.ReleaseWritten()
		}
	}
	commit.AwaitDurable()
	db.clock.Publish(&t.ticket)

	if len(catalog) > 0 && db.cfg.Watch != nil {
		db.watchMu.Lock()
		db.cfg.Watch(catalog)
		db.watchMu.Unlock()
	}
	t.scheduleUpkeep(ts)
	clear(commit.Parts)
	t.end()
	return nil
}

// planCommit fills t.commit, and reports whether there is anything to write.
func (t *Txn) planCommit(records []storage.Record) bool {
	if !t.touched && len(t.stores) == 0 && len(records) == 0 && t.xid == 0 {
		return false
	}
	commit := &t.commit
	commit.Txn, commit.Parts, commit.Records = t.ID(), commit.Parts[:0], records
	for i := range t.stores {
		if s := &t.stores[i]; s.dropped {
			commit.Records = append(commit.Records, storage.Record{Kind: storage.DropRecord, Name: string(s.prefix[:]), Value: []byte{}})
		}
	}
	needsHome := len(commit.Records) > 0 || t.state.Spill != nil || t.xid != 0
	for i, p := range t.parts {
		if writes := p.Writes(); len(writes) > 0 || i == 0 && needsHome {
			commit.Parts = append(commit.Parts, twopc.Part{Shard: i, Writes: writes})
		}
	}
	return len(commit.Parts) > 0
}

// takeTimestamp runs the SSI check and enters the commit order.
func (t *Txn) takeTimestamp() error {
	t.ticket.OnPublish = t.deliverer()
	begin := func() Timestamp { return t.db.clock.Begin(&t.ticket) }
	if t.ssi == nil {
		begin()
		return nil
	}
	return t.db.ssiError(t.db.ssi.Commit(t.ssi, begin))
}

func (t *Txn) commitWithoutWrites() error {
	db := t.db
	switch {
	case len(t.messages.list) > 0:
		if err := t.takeTimestamp(); err != nil {
			return err
		}
		db.clock.Publish(&t.ticket)
	case t.ssi != nil && !t.ssi.Safe():
		if err := db.ssi.Commit(t.ssi, db.clock.Tick); err != nil {
			return db.ssiError(err)
		}
	}
	db.clock.AwaitDurable(t.seen)
	t.end()
	return nil
}

func catalogChanges(part twopc.Part, ts Timestamp) (changes []Entry) {
	for _, w := range part.Writes {
		if keyspace.IsCatalog(w.Key) {
			change := Entry{Ref: Ref{Pinned(0), w.Key, ts}}
			if w.Change.Live() {
				change.Value = w.Change.Value()
			}
			changes = append(changes, change)
		}
	}
	return changes
}

// scheduleUpkeep counts a durable commit's writes and hands over its garbage.
func (t *Txn) scheduleUpkeep(ts Timestamp) {
	spill := t.state.Spill
	for i := range t.stores {
		s := &t.stores[i]
		if s.dropped {
			t.db.written.Delete(string(s.prefix[:]))
			t.db.janitor.drop(string(s.prefix[:]))
			continue
		}
		t.db.countWritten(string(s.prefix[:]), s.writes)
		if spill != nil && (s.replaces || len(spill.Undone()) > 0) {
			t.db.sweep(s.prefix[:], ts)
		}
	}
}
