package xarecord

import (
	"github.com/txdb/txdb/mvcc"
	"github.com/txdb/txdb/storage"
)

// Reshard spreads the transaction over the shards of dir, if any slot has moved since
// it was prepared. A restore can move slots and keep the number of shards.
//
// A write says where its key lives, but a lock does not. So every shard gets a copy of
// each lock, unless it is on a key that was also written.
func (t *Transaction) Reshard(dir *storage.Dir) error {
	if t.Layout == dir.Layout() && len(t.Shards) == len(dir.Stores) {
		return nil
	}
	shards := make([]*Shard, len(dir.Stores))
	for i := range shards {
		shards[i] = &Shard{}
	}
	shardOfKey := map[string]*Shard{}
	var keyLocks, rangeLocks []*KeyLock
	for _, old := range t.Shards {
		for _, w := range old.Writes {
			i, err := mvcc.Stored{Key: w.Key, Value: w.Change}.Shard(dir)
			if err != nil {
				return err
			}
			shards[i].Writes = append(shards[i].Writes, w)
			shardOfKey[string(w.Key)] = shards[i]
		}
		keyLocks = append(keyLocks, old.KeyLocks...)
		rangeLocks = append(rangeLocks, old.RangeLocks...)
	}
	keyLocks = distinct(keyLocks)
	rangeLocks = distinct(rangeLocks)
	for _, shard := range shards {
		shard.RangeLocks = rangeLocks
		for _, l := range keyLocks {
			if owner, written := shardOfKey[string(l.Start)]; !written || owner == shard {
				shard.KeyLocks = append(shard.KeyLocks, l)
			}
		}
	}
	t.Shards = shards
	t.Layout = dir.Layout()
	return nil
}

// distinct removes the copies of a lock that several shards had.
func distinct(locks []*KeyLock) (kept []*KeyLock) {
	type identity struct {
		start, end string
		mode       uint32
	}
	seen := map[identity]bool{}
	for _, l := range locks {
		id := identity{string(l.Start), string(l.End), l.Mode}
		if !seen[id] {
			seen[id] = true
			kept = append(kept, l)
		}
	}
	return kept
}
