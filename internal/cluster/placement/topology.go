// Package placement decides where shards and their replicas belong. It is internal to txdb.
//
// A [Topology] is the durable record of the cluster's nodes and of the shard that holds
// each slot. A [State] adds what the nodes last reported of their replicas. [Plan] turns
// a State into a goal for each Raft group. All three are plain values: the SQL leader
// gathers the reports and carries out the goals.
package placement

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/txdb/txdb/internal/cluster/replica"
	"github.com/txdb/txdb/storage"
)

const topologyRecordName = "topology"

// Topology is the one record that the members group keeps. It is stored as JSON. Its maps
// and slices are shared, so Clone it before changing it.
type Topology struct {
	Roster
	// Replicas is the number of copies of each shard.
	Replicas int `json:"replicas"`
	// Founders is how many nodes must have joined before the cluster first serves. It is 0 afterwards.
	Founders int `json:"founders,omitempty"`

	// Shards counts those that hold data, and so not one that is being filled.
	Shards int `json:"shards"`
	// Places gives the shard of each slot, and then of each pinned table's place.
	Places []int `json:"places"`
	// FirstIndex has the log index at which each shard's group began, and one more while a
	// new shard is being filled. A replica from before it belongs to an abandoned attempt.
	FirstIndex []uint64 `json:"born"`
	// Purging says that the older shards may still hold what the newest one took.
	Purging bool `json:"purging,omitempty"`
	// Draining says that the last shard is being removed, and that the others may hold copies of its versions.
	Draining bool `json:"draining,omitempty"`
	// RemovedIndex is above every log index of the shards that were removed. A later shard begins above it.
	RemovedIndex uint64 `json:"removed_index,omitempty"`
	// Layout counts the changes of Places.
	Layout int `json:"layout,omitempty"`
	// MayLeaveOut says that an epoch may open without the shards that have no majority, apart from shard 0.
	MayLeaveOut bool `json:"may_leave_out,omitempty"`
}

// Roster lists the nodes of the cluster by number.
type Roster struct {
	Nodes    map[int]Member `json:"nodes"`
	LastNode int            `json:"last_node"` // numbers are never used again
}

// Member is a node's entry in the Roster.
type Member struct {
	Address string `json:"address"`
	// Directory is the random name of its data directory. It tells a repeated request to join from a new node's.
	Directory string `json:"directory"`
	Leaving   bool   `json:"leaving,omitempty"`
}

// Numbers returns the numbers of the nodes in order.
func (r Roster) Numbers() []int { return slices.Sorted(maps.Keys(r.Nodes)) }

// HasRemoved reports whether a node once joined and is no longer a member.
func (r Roster) HasRemoved(node int) bool {
	_, present := r.Nodes[node]
	return node <= r.LastNode && !present
}

// MarkLeaving records that a member's replicas must move to other nodes.
func (r Roster) MarkLeaving(node int) {
	m := r.Nodes[node]
	m.Leaving = true
	r.Nodes[node] = m
}

// IsFilling reports whether a new shard is being filled.
func (t Topology) IsFilling() bool { return len(t.FirstIndex) > t.Shards }

// IsCurrent reports whether a replica belongs to the present group of its number, and not to an abandoned one.
func (t Topology) IsCurrent(group replica.Group, id replica.ID) bool {
	return group == replica.Members || int(group) < len(t.FirstIndex) && id.Index() >= t.FirstIndex[group]
}

// Clone returns a copy that shares nothing.
func (t Topology) Clone() Topology {
	t.Nodes = maps.Clone(t.Nodes)
	t.Places = slices.Clone(t.Places)
	t.FirstIndex = slices.Clone(t.FirstIndex)
	return t
}

// SlotCounts returns how many slots each shard has, the one being filled included.
func (t Topology) SlotCounts() []int {
	counts := make([]int, len(t.FirstIndex))
	for _, shard := range t.Places[:storage.Slots] {
		counts[shard]++
	}
	return counts
}

// PlacesWithNewShard gives one more shard its share of the slots, from those that
// have the most. No other slot moves.
func (t Topology) PlacesWithNewShard() []int {
	newShard := t.Shards
	places := slices.Clone(t.Places)
	counts := t.SlotCounts()[:t.Shards]
	for range storage.Slots / (t.Shards + 1) {
		fullest := slices.Index(counts, slices.Max(counts))
		counts[fullest]--
		places[slices.Index(places, fullest)] = newShard
	}
	places[storage.Slots+newShard] = newShard // for the tables that will be pinned to it
	return places
}

// PlacesWithoutLastShard gives each slot of the last shard to the shard that has the fewest.
// No other slot moves. A pinned table goes where a restore would put it.
func (t Topology) PlacesWithoutLastShard() []int {
	last := t.Shards - 1
	places := slices.Clone(t.Places)
	counts := t.SlotCounts()[:last]
	for place, shard := range places {
		switch {
		case shard != last:
		case place >= storage.Slots:
			places[place] = (place - storage.Slots) % last
		default:
			emptiest := slices.Index(counts, slices.Min(counts))
			counts[emptiest]++
			places[place] = emptiest
		}
	}
	return places
}

// Record returns the topology as the members group stores it.
func (t Topology) Record() storage.Record {
	value, _ := json.Marshal(t) // plain data always encodes
	return storage.Record{Kind: storage.NodeRecord, Name: topologyRecordName, Value: value}
}

// LoadTopology reads the store of the members group, or a shard's copy from the start of its latest epoch.
// The topology is empty if that has none yet.
func LoadTopology(members *storage.Store) (t Topology, err error) {
	saved, err := members.Load(storage.NodeRecord, topologyRecordName)
	if saved == nil {
		return t, err
	}
	err = json.Unmarshal(saved, &t)
	return t, err
}
