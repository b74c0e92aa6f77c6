package placement

import (
	"encoding/json"
	"fmt"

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

// OpenLogs returns the store of a node's Raft logs, and the identity in it. The store is nil
// if it is missing or has no identity, as in a new directory. It is not created.
func OpenLogs(dir *storage.NodeDir) (logs *storage.Store, id Identity, err error) {
	if !dir.Holds(storage.LogsFolder) {
		return nil, id, nil
	}
	logs, err = dir.Logs()
	if err != nil {
		return nil, id, err
	}
	saved, err := logs.Load(storage.NodeRecord, IdentityRecordName)
	if saved != nil {
		err = json.Unmarshal(saved, &id)
	}
	if err != nil {
		return nil, id, fmt.Errorf("cannot read %s/: %w", storage.LogsFolder, err)
	}
	if saved == nil {
		return nil, id, nil
	}
	return logs, id, nil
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
