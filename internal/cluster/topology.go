package cluster

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"

	"github.com/txdb/txdb/internal/cluster/replica"
	"github.com/txdb/txdb/storage"
)

const topologyName = "topology"

// topology is the one record that the members keep. Each version is immutable.
type topology struct {
	roster
	Replicas int `json:"replicas"`
	// Founders is how many nodes must have joined before the cluster first serves.
	Founders int `json:"founders,omitempty"`

	Shards int   `json:"shards"` // that hold data
	Places []int `json:"places"`
	// Born has the log index at which each shard's group began, and one more while a
	// new shard is being filled. Replicas from before it belong to an abandoned try.
	Born []uint64 `json:"born"`
	// Purging says that the older shards may still hold what the newest one took.
	Purging bool `json:"purging,omitempty"`
}

// roster is who belongs to the cluster.
type roster struct {
	Nodes    map[int]member `json:"nodes"`
	LastNode int            `json:"last_node"` // numbers are never used again
}

type member struct {
	Address   string `json:"address"`
	Directory string `json:"directory"` // tells a repeated request to join from a new node's
	Leaving   bool   `json:"leaving,omitempty"`
}

func (r roster) numbers() []int { return slices.Sorted(maps.Keys(r.Nodes)) }

func (r roster) hasRemoved(node int) bool {
	_, present := r.Nodes[node]
	return node <= r.LastNode && !present
}

func (t topology) filling() bool { return len(t.Born) > t.Shards }

// owns reports whether a replica belongs to the present group of its number.
func (t topology) owns(group replica.Group, id replica.ID) bool {
	return group == replica.Members || int(group) < len(t.Born) && id.Index() >= t.Born[group]
}

func (t topology) clone() topology {
	t.Nodes, t.Places, t.Born = maps.Clone(t.Nodes), slices.Clone(t.Places), slices.Clone(t.Born)
	return t
}

func (t topology) record() storage.Record {
	return storage.Record{Kind: storage.NodeRecord, Name: topologyName, Value: toJSON(t)}
}

// slots returns how many each shard has.
func (t topology) slots() []int {
	counts := make([]int, len(t.Born))
	for _, shard := range t.Places[:storage.Slots] {
		counts[shard]++
	}
	return counts
}

// placesWithNewShard gives one more shard its share of the slots, from those that
// have the most. No other slot moves.
func (t topology) placesWithNewShard() []int {
	places, counts := slices.Clone(t.Places), t.slots()[:t.Shards]
	for range storage.Slots / (t.Shards + 1) {
		fullest := slices.Index(counts, slices.Max(counts))
		counts[fullest]--
		places[slices.Index(places, fullest)] = t.Shards
	}
	places[storage.Slots+t.Shards] = t.Shards
	return places
}

// storedTopology returns what this node's replica has, which may be old, or empty.
func (n *Node) storedTopology() (t topology) {
	var frozen *storage.Frozen
	if members := n.members(); members != nil {
		frozen = members.Freeze()
	}
	if frozen == nil {
		return t
	}
	t, err := loadTopology(frozen.Store())
	err = errors.Join(err, frozen.Close())
	if err != nil {
		n.dir.Fatal(err)
	}
	return t
}

func loadTopology(members *storage.Store) (t topology, err error) {
	saved, err := members.Load(storage.NodeRecord, topologyName)
	if saved == nil {
		return t, err
	}
	err = json.Unmarshal(saved, &t)
	return t, err
}
