package twopc

// A commit in two rounds, which model/commit.pml checks. The lowest-numbered shard that
// the transaction wrote coordinates; the others participate.
//
//  1. Each participant syncs a prepare record with its writes, in parallel.
//  2. The caller takes the commit timestamp, or aborts.
//  3. The coordinator syncs one batch with the decision, its own versions and the
//     commit's records. This is the commit point.
//  4. Each participant replaces its prepare record by versions, without a sync.
//  5. Later, once the participants have synced, the decision is deleted.
//
// Recovery repeats step 4 for each prepare record that has a decision, and discards the others.

import (
	"time"

	"github.com/txdb/txdb/mvcc"
	"github.com/txdb/txdb/storage"
)

// decision is where a decision record is.
type decision struct {
	txn   uint64
	shard int
}

// Prepare is step 1. It does nothing for a commit that takes one round.
func (c *Coordinator) Prepare(commit *Commit) {
	if !commit.takesTwoRounds() {
		return
	}
	defer c.Phases.Prepare.Since(time.Now())
	var batches []storage.Batch
	for _, part := range commit.Parts[1:] {
		b := c.stores[part.Shard].NewBatch()
		b.Put(prepareRecord(commit.Txn, commit.Parts[0].Shard, part.Writes))
		batches = append(batches, b)
	}
	storage.StartSyncAll(batches)
	for _, b := range batches {
		b.AwaitSync()
	}
}

// Abort undoes Prepare. It needs no sync: without a decision, recovery aborts too.
func (c *Coordinator) Abort(commit *Commit) {
	if !commit.takesTwoRounds() {
		return
	}
	defer c.Phases.Abort.Since(time.Now())
	for _, part := range commit.Parts[1:] {
		b := c.stores[part.Shard].NewBatch()
		b.Put(storage.Deletion(storage.PrepareRecord, recordName(commit.Txn)))
		b.Write()
	}
}

// decideAndApply is steps 3 and 4.
func (c *Coordinator) decideAndApply(commit *Commit, ts mvcc.Timestamp) {
	first := commit.Parts[0]
	b := c.stores[first.Shard].NewBatch()
	mvcc.Stage(b, first.Writes, ts)
	b.Put(commit.Records...)
	b.Put(storage.NumberRecord(storage.DecisionRecord, recordName(commit.Txn), uint64(ts)))
	start := time.Now()
	b.Sync() // before any participant applies
	c.Phases.Decide.Since(start)
	defer c.Phases.Apply.Since(time.Now())
	batches := make([]storage.Batch, 0, 4)
	for _, part := range commit.Parts[1:] {
		batches = append(batches, c.applyBatch(commit.Txn, part, ts))
	}
	storage.WriteAll(batches...)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.decided = append(c.decided, decision{commit.Txn, first.Shard})
}

// applyBatch returns the batch of step 4, which replaces a prepare record by the part's versions.
func (c *Coordinator) applyBatch(txn uint64, part Part, ts mvcc.Timestamp) storage.Batch {
	b := c.stores[part.Shard].NewBatch()
	mvcc.Stage(b, part.Writes, ts)
	b.Put(storage.Deletion(storage.PrepareRecord, recordName(txn)))
	return b
}

// forgetDecisions is step 5, for all commits decided so far.
func (c *Coordinator) forgetDecisions() {
	c.mu.Lock()
	decided := c.decided
	c.decided = nil
	c.mu.Unlock()
	if len(decided) == 0 {
		return
	}
	c.syncAll() // before the decisions go
	for shard, store := range c.stores {
		b := store.NewBatch()
		for _, d := range decided {
			if d.shard == shard {
				b.Put(storage.Deletion(storage.DecisionRecord, recordName(d.txn)))
			}
		}
		b.Write()
	}
}

// recoverPrepares applies or discards each prepare record, and leaves the decisions to
// forgetDecisions unless a shard is left out.
func (c *Coordinator) recoverPrepares(log []Entry) {
	commits := map[uint64]mvcc.Timestamp{}
	for _, e := range log {
		if e.Kind != storage.DecisionRecord {
			continue
		}
		commits[e.Txn] = e.Commit
		if c.leftOut == 0 {
			c.decided = append(c.decided, decision{e.Txn, e.Shard})
		}
	}
	for _, e := range log {
		if e.Kind != storage.PrepareRecord {
			continue
		}
		part := Part{Shard: e.Shard} // without a decision, it only deletes the prepare record
		if commits[e.Txn] != 0 {
			part.Writes = e.Writes
		}
		c.applyBatch(e.Txn, part, commits[e.Txn]).Write()
	}
}
