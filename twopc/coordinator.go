// Package twopc makes a commit durable and atomic across shards. It is internal
// to txdb.
//
// A commit takes one of three ways:
//
//   - On one shard it is one synced batch.
//   - On several, each shard syncs its versions together with a vote, all in parallel, and
//     recovery undoes a commit that lacks a vote. See oneround.go.
//   - If it also changes records, which recovery could not undo, the shards prepare first
//     and one of them then decides. See tworounds.go.
//
// Recovery runs before any commit starts, and after the writes of earlier servers are
// shut out. So a vote or decision that it misses can never be one that is yet to arrive.
// A cluster may have to recover without some shards: see partial.go.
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

	// Recover sets these: see partial.go.
	leftOut ShardSet
	inDoubt []Entry // votes

	// What Forget has yet to delete.
	mu      sync.Mutex
	voted   []votes
	decided []decision // applied everywhere, but perhaps not durably
}

// Phases times the steps of commits over several shards. One round counts as Decide.
type Phases struct{ Prepare, Decide, Apply, Abort stat.Timer }

// Part is a transaction's writes on one shard, one for each key.
type Part struct {
	Shard  int
	Writes []*mvcc.Write
}

// Commit is one transaction's state in the protocol. The caller fills the exported fields,
// and calls Prepare, then Abort or Decide, and after Decide, AwaitDurable.
type Commit struct {
	Txn   uint64 // unique since the last Recover that left no shard out
	Parts []Part // by rising shard; the first coordinates, and may have no writes
	// Records are changed on the coordinator, atomically with the commit. They may be
	// added as late as Decide, but HasRecords must announce them before Prepare.
	Records    []storage.Record
	HasRecords bool

	unsynced []storage.Batch // what Decide has left for AwaitDurable
	votedAt  time.Time
	vote     []byte // reused to encode votes
}

func (commit *Commit) takesTwoRounds() bool { return len(commit.Parts) > 1 && commit.HasRecords }

// Decide writes the commit at ts. Afterwards all its versions can be read, but it is
// known to be durable only after AwaitDurable.
//
// If there are several stores, every commit that this one builds on must be durable
// already. A crash could otherwise keep this one alone.
func (c *Coordinator) Decide(commit *Commit, ts mvcc.Timestamp) {
	if len(commit.Records) > 0 && !commit.HasRecords {
		panic("twopc: a commit has records that it did not announce")
	}
	if commit.takesTwoRounds() {
		c.decideAndApply(commit, ts)
		return
	}
	for _, part := range commit.Parts {
		b := c.stores[part.Shard].NewBatch()
		mvcc.Stage(b, part.Writes, ts)
		commit.unsynced = append(commit.unsynced, b)
	}
	if len(commit.Parts) == 1 {
		commit.unsynced[0].Put(commit.Records...)
	} else {
		c.addVotes(commit, ts)
	}
	storage.StartSyncAll(commit.unsynced)
	for _, b := range commit.unsynced {
		b.AwaitReadable()
	}
}

// AwaitDurable waits until a decided commit would survive a crash.
func (c *Coordinator) AwaitDurable(commit *Commit) {
	for _, b := range commit.unsynced {
		b.AwaitSync()
	}
	if len(commit.unsynced) > 1 {
		c.Phases.Decide.Since(commit.votedAt)
	}
	clear(commit.unsynced)
	commit.unsynced = commit.unsynced[:0]
}

// Forget deletes the records that recovery no longer needs. Every commit up to the given
// time must be durable, and that time must never fall. Calls may not overlap.
func (c *Coordinator) Forget(durable mvcc.Timestamp) {
	c.forgetVotes(durable)
	c.forgetDecisions()
}

func (c *Coordinator) syncAll() {
	for _, store := range c.stores {
		store.Sync()
	}
}
