package twopc

// A cluster recovers without the shards that have no majority, which are then left out until a
// later recovery. Shard 0 never is. model/outage.pml checks what follows.
//
// A commit in one round that names a left-out shard is:
//
//   - committed, if a settled time covers it. Its votes stay, for the shard's return.
//   - undone, if a shard that is present lacks its vote, or if the previous engine is known not
//     to have seen it durable. The vote that is then missing decides it for good.
//   - otherwise in doubt. Its votes and versions stay, and nobody may read its keys.
//
// Recovery cannot undo what is on a left-out shard. So each settled time is filed under the set
// of shards that its engine left out, and covers no commit that names one of them.
//
// A commit in two rounds is never in doubt, since shard 0 has its decision. All decisions that
// recovery finds stay, as a left-out shard may have yet to apply them. Commit.Txn must then
// differ from that of every commit of an earlier engine.

import (
	"encoding/binary"
	"fmt"

	"github.com/txdb/txdb/mvcc"
	"github.com/txdb/txdb/storage"
)

// LeftOut returns the shards that recovery went without.
func (c *Coordinator) LeftOut() ShardSet { return c.leftOut }

// InDoubt returns the keys that commits in doubt have written on a shard.
func (c *Coordinator) InDoubt(shard int) (keys [][]byte) {
	for _, vote := range c.inDoubt {
		if vote.Shard != shard {
			continue
		}
		for _, w := range vote.Writes {
			keys = append(keys, w.Key)
		}
	}
	return keys
}

// settledTimes has the latest settled time for each set of shards that was left out.
type settledTimes map[ShardSet]mvcc.Timestamp

// cover reports whether a vote's commit is known to be durable on all its shards.
func (times settledTimes) cover(vote Entry) bool {
	for leftOut, settled := range times {
		if vote.Commit <= settled && vote.Shards&leftOut == 0 {
			return true
		}
	}
	return false
}

func (times settledTimes) latest() (latest mvcc.Timestamp) {
	for _, settled := range times {
		latest = max(latest, settled)
	}
	return latest
}

// settledName names the settled time of the engines that leave out the given shards.
func settledName(leftOut ShardSet) string {
	if leftOut == 0 {
		return ""
	}
	return recordName(uint64(leftOut))
}

// loadSettledTimes reads those of the shards that are present.
func (c *Coordinator) loadSettledTimes() (settledTimes, error) {
	times := settledTimes{}
	for shard, store := range c.stores {
		if c.leftOut.Has(shard) {
			continue
		}
		records, err := store.LoadAll(storage.SettledRecord)
		if err != nil {
			return nil, err
		}
		for _, r := range records {
			var leftOut ShardSet
			if len(r.Name) == numberLen {
				leftOut = ShardSet(binary.BigEndian.Uint64([]byte(r.Name)))
			}
			if r.Name != settledName(leftOut) || len(r.Value) != numberLen {
				return nil, fmt.Errorf("the settled time %x on shard %d is damaged", r.Name, shard)
			}
			times[leftOut] = max(times[leftOut], mvcc.Timestamp(binary.BigEndian.Uint64(r.Value)))
		}
	}
	return times, nil
}

// unconfirmedVotes returns the names of the votes that the previous engine sent to left-out
// shards and never saw durable. Nobody has seen those commits.
func (c *Coordinator) unconfirmedVotes() map[string]bool {
	names := map[string]bool{}
	for _, store := range c.stores {
		for _, r := range store.UnconfirmedRecords(storage.VoteRecord) {
			names[r.Name] = true
		}
	}
	return names
}

// requireCoordinators fails if a prepare record's decision would be on a left-out shard. Only
// data formats 1 to 3 had coordinators other than shard 0.
func (c *Coordinator) requireCoordinators(log []Entry) error {
	for _, e := range log {
		if e.Kind == storage.PrepareRecord && c.leftOut.Has(e.Coordinator) {
			return c.stores[e.Coordinator].Outage()
		}
	}
	return nil
}
