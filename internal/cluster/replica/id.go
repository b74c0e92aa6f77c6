package replica

import (
	"strconv"

	"github.com/txdb/txdb/storage"
)

// Group names a Raft group: it is a shard's number, or Members.
type Group int8

// Members is the group of all nodes, which keeps the cluster's topology. Its leader is the SQL leader.
const Members Group = -1

func (g Group) key() string { return string([]byte{byte(g)}) }

// folder names the group's store in a node's directory.
func (g Group) folder() string {
	if g == Members {
		return storage.MembersFolder
	}
	return storage.ShardFolder(int(g))
}

func (g Group) String() string {
	if g == Members {
		return "members"
	}
	return "shard " + strconv.Itoa(int(g))
}

// ID names a replica in its group by its node and the log index at which it was
// added. So a node's later replica has a higher ID, and none is used twice.
type ID uint64

const (
	nodeBits = 16
	nodeMask = 1<<nodeBits - 1
)

// NewID returns the ID of a replica added at the index.
func NewID(node int, index uint64) ID { return ID(index<<nodeBits) | ID(node) }

// Node returns the node that the replica is on.
func (id ID) Node() int { return int(id & nodeMask) }

// Index returns the log index at which the replica was added.
func (id ID) Index() uint64 { return uint64(id >> nodeBits) }
