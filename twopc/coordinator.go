// Package twopc makes a commit durable and atomic across shards. It is internal
// to txdb.
//
// The lowest-numbered shard that a transaction wrote coordinates; the others participate.
//
//  1. Each participant syncs a prepare record with its writes, in parallel.
//  2. The caller takes the commit timestamp, or aborts.
//  3. The coordinator syncs one batch with the decision and its own versions.
//     This is the commit point.
//  4. Each participant replaces its prepare record by versions, without a sync.
//  5. Later, once the participants have synced, the decision is deleted.
//
// Recovery repeats step 4 for each prepare record that has a decision and
// discards the others. It runs before any coordinator does, so a missing
// decision can never be one that is about to be written. With one shard there is
// only step 3, without a decision. model/commit.pml checks these steps.
package twopc

import (
	"sync"
	"time"

	"github.com/txdb/txdb/internal/stat"
	"github.com/txdb/txdb/mvcc"
	"github.com/txdb/txdb/storage"
)

// Coordinator commits transactions to a set of stores.
type Coordinator struct {
	Phases Phases
	stores []*storage.Store

	mu      sync.Mutex
	decided []decision // applied everywhere, but perhaps not durably
}

// Phases times the steps of commits that have participants.
type Phases struct{ Prepare, Decide, Apply, Abort stat.Timer }

// decision is where a decision record is.
type decision struct {
	txn   uint64
	shard int
}

// Part is a transaction's writes on one shard, one for each key.
type Part struct {
	Shard  int
	Writes []*mvcc.Write
}

// Commit is one transaction's state in the protocol. The caller fills the exported fields,
// and calls Prepare, then Abort or Decide, and after Decide, AwaitDurable.
type Commit struct {
	Txn   uint64 // unique since Recover
	Parts []Part // the first coordinates, and may have no writes
	// Records are changed on the coordinator, atomically with the commit.
	Records []storage.Record

	// A commit on one shard returns from Decide before its batch is synced.
	unsynced bool
	batch    storage.Batch
}

// Prepare is step 1.
func (c *Coordinator) Prepare(commit *Commit) {
	if len(commit.Parts) == 1 {
		return
	}
	defer c.Phases.Prepare.Since(time.Now())
	var batches []storage.Batch
	for _, part := range commit.Parts[1:] {
		b := c.stores[part.Shard].NewBatch()
		b.Put(prepareRecord(commit.Txn, commit.Parts[0].Shard, part.Writes))
		b.StartSync()
		batches = append(batches, b)
	}
	for _, b := range batches {
		b.AwaitSync()
	}
}

// Abort undoes Prepare. It needs no sync: without a decision, recovery aborts too.
func (c *Coordinator) Abort(commit *Commit) {
	if len(commit.Parts) > 1 {
		defer c.Phases.Abort.Since(time.Now())
	}
	for _, part := range commit.Parts[1:] {
		b := c.stores[part.Shard].NewBatch()
		b.Put(storage.Deletion(storage.PrepareRecord, recordName(commit.Txn)))
		b.Write()
	}
}

// Decide is steps 3 and 4. Afterwards all versions are in the stores, but the
// commit is known to be durable only after AwaitDurable.
func (c *Coordinator) Decide(commit *Commit, ts mvcc.Timestamp) {
	first := commit.Parts[0]
	b := c.stores[first.Shard].NewBatch()
	mvcc.Stage(b, first.Writes, ts)
	b.Put(commit.Records...)
	if len(commit.Parts) == 1 {
		b.StartSync()
		b.AwaitReadable()
		commit.batch = b
		commit.unsynced = true
		return
	}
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

// AwaitDurable waits until a decided commit would survive a crash.
func (commit *Commit) AwaitDurable() {
	if commit.unsynced {
		commit.batch.AwaitSync()
		commit.batch = storage.Batch{}
		commit.unsynced = false
	}
}

// applyBatch returns the batch of step 4, which replaces a prepare record by the part's versions.
func (c *Coordinator) applyBatch(txn uint64, part Part, ts mvcc.Timestamp) storage.Batch {
	b := c.stores[part.Shard].NewBatch()
	mvcc.Stage(b, part.Writes, ts)
	b.Put(storage.Deletion(storage.PrepareRecord, recordName(txn)))
	return b
}

// Forget is step 5, for all commits decided so far.
func (c *Coordinator) Forget() {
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

func (c *Coordinator) syncAll() {
	for _, store := range c.stores {
		store.Sync()
	}
}
