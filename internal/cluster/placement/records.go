package placement

import (
	"encoding/json"

	"github.com/txdb/txdb/storage"
)

// IdentityRecordName names the storage.NodeRecord, beside a node's Raft logs, that has its Identity as JSON.
const IdentityRecordName = "identity"

// Identity is what a directory records of its node. Until the node is a member, it has only Directory.
type Identity struct {
	Directory string `json:"directory"` // a random name
	Cluster   string `json:"cluster,omitempty"`
	Node      int    `json:"node,omitempty"`
	Address   string `json:"address,omitempty"`
	Removed   bool   `json:"removed,omitempty"`
}

// LoadIdentity reads the store of a node's Raft logs. The identity is empty if that has none.
func LoadIdentity(logs *storage.Store) (id Identity, err error) {
	saved, err := logs.Load(storage.NodeRecord, IdentityRecordName)
	if saved == nil {
		return id, err
	}
	err = json.Unmarshal(saved, &id)
	return id, err
}

// shardCountName names the record, in every shard, of how many shards its latest writer
// knew. A reader uses it to notice that its topology is older than its data.
const shardCountName = "shards"

// ShardCountRecord returns the record that LoadShardCount reads.
func ShardCountRecord(shards int) storage.Record {
	return storage.NumberRecord(storage.NodeRecord, shardCountName, uint64(shards))
}

// LoadShardCount returns how many shards the latest writer of a shard knew, or 0.
func LoadShardCount(shard *storage.Store) (int, error) {
	shards, err := shard.LoadNumber(storage.NodeRecord, shardCountName)
	return int(shards), err
}
