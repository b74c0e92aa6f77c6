package twopc

// A commit in one round, which model/oneround.pml checks:
//
//  1. The caller takes the commit timestamp. Nothing can refuse the commit afterwards.
//  2. Each shard syncs one batch, in parallel: its versions, and a vote that names the
//     commit's shards and the keys written here. No snapshot reaches the timestamp yet.
//  3. The commit point is the moment at which the last of these batches is durable.
//  4. Later, each shard deletes its votes up to a time by which all commits are durable,
//     and stores that time as its settled time in the same batch. This needs no sync.
//
// Invariant: a commit has happened if and only if each of its shards has its vote, or any
// shard's settled time covers it. Recovery deletes the versions of every other commit
// that has a vote, and syncs that before a settled time can pass the commit.
//
// Votes are named by timestamp, because no timestamp is issued twice, even after a crash.

import (
	"slices"
	"time"

	"github.com/txdb/txdb/mvcc"
	"github.com/txdb/txdb/storage"
)

// ShardSet has a bit for each shard, of which there are at most storage.MaxShards.
type ShardSet uint64

// Has reports whether a shard is in the set.
func (set ShardSet) Has(shard int) bool { return set&(1<<shard) != 0 }

func (set *ShardSet) add(shard int) { *set |= 1 << shard }

// votes is where the votes of one commit are.
type votes struct {
	commit mvcc.Timestamp
	shards ShardSet
}

// addVotes completes the batches of step 2.
func (c *Coordinator) addVotes(commit *Commit, ts mvcc.Timestamp) {
	commit.votedAt = time.Now()
	var shards ShardSet
	for _, part := range commit.Parts {
		shards.add(part.Shard)
	}
	name := recordName(uint64(ts))
	for i, part := range commit.Parts {
		commit.vote = appendVote(commit.vote[:0], commit.Txn, shards, part.Writes)
		commit.unsynced[i].Put(storage.Record{Kind: storage.VoteRecord, Name: name, Value: commit.vote})
	}
	const maxReusedBytes = 4 << 10
	if cap(commit.vote) > maxReusedBytes {
		commit.vote = nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.voted = append(c.voted, votes{ts, shards})
}

// forgetVotes is step 4.
func (c *Coordinator) forgetVotes(durable mvcc.Timestamp) {
	settled := c.takeVotes(durable)
	var batches []storage.Batch
	for shard, store := range c.stores {
		isHere := func(v votes) bool { return v.shards.Has(shard) }
		if !slices.ContainsFunc(settled, isHere) {
			continue
		}
		b := store.NewBatch()
		for _, v := range settled {
			if isHere(v) {
				b.DeleteRecordSetOnce(storage.VoteRecord, recordName(uint64(v.commit)))
			}
		}
		b.Put(storage.NumberRecord(storage.SettledRecord, settledName(c.leftOut), uint64(durable)))
		batches = append(batches, b)
	}
	storage.OfferAll(batches...)
}

// takeVotes removes the commits up to the given time from c.voted, and returns them.
func (c *Coordinator) takeVotes(through mvcc.Timestamp) []votes {
	c.mu.Lock()
	defer c.mu.Unlock()
	all := c.voted
	c.voted = nil
	taken := all[:0]
	for _, v := range all {
		if v.commit <= through {
			taken = append(taken, v)
		} else {
			c.voted = append(c.voted, v)
		}
	}
	return taken
}

// recoverVotes undoes the commits that have not happened, without a sync. It leaves the others to
// forgetVotes, unless they name a left-out shard. It returns a time that is not before any of
// those, nor before any settled time.
func (c *Coordinator) recoverVotes(log []Entry) (newest mvcc.Timestamp, err error) {
	settled, err := c.loadSettledTimes()
	if err != nil {
		return 0, err
	}
	found := map[mvcc.Timestamp]ShardSet{}
	for _, e := range log {
		if e.Kind == storage.VoteRecord {
			found[e.Commit] |= 1 << e.Shard
		}
	}
	unconfirmed := c.unconfirmedVotes()
	newest = settled.latest()
	for _, e := range log {
		if e.Kind != storage.VoteRecord {
			continue
		}
		isSettled := settled.cover(e)
		lacksVote := found[e.Commit] != e.Shards&^c.leftOut
		switch {
		case !isSettled && (lacksVote || unconfirmed[recordName(uint64(e.Commit))]):
			c.undo(e)
		case e.Shards&c.leftOut == 0:
			c.voted = append(c.voted, votes{e.Commit, 1 << e.Shard})
			newest = max(newest, e.Commit)
		case !isSettled:
			c.inDoubt = append(c.inDoubt, e)
		}
	}
	return newest, nil
}

// undo deletes a vote and its versions. What they replaced is still there, because old
// versions are collected only behind commits that are durable.
func (c *Coordinator) undo(vote Entry) {
	b := c.stores[vote.Shard].NewBatch()
	for _, w := range vote.Writes {
		b.DeleteVersion(w.Key, uint64(vote.Commit))
	}
	b.DeleteRecordSetOnce(storage.VoteRecord, recordName(uint64(vote.Commit)))
	b.Write()
}
