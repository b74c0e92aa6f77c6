package placement

import (
	"slices"
	"time"

	"github.com/txdb/txdb/internal/cluster/replica"
	"github.com/txdb/txdb/storage"
)

// State is what the SQL leader knows of the cluster at one moment.
type State struct {
	Topology
	SQLLeader int
	Status    map[int]NodeStatus             // of each member
	Goals     map[replica.Group]replica.Goal // the latest plan, or nil before the first
	// Unavailable has the shards that were last found to have no majority, and those that the engine still runs without.
	Unavailable []replica.Group
}

// Report is what a node says of itself in answer to a heartbeat.
type Report struct {
	Replicas   map[replica.Group]replica.Status
	Space      storage.Space
	SQLAddress string
	Stopping   bool // it is shutting down, and should lead nothing
}

// NodeStatus is a node's latest report, and how old that is.
type NodeStatus struct {
	Report
	Silence time.Duration
	// Live says that the node answers heartbeats.
	Live bool
	// Down says that it has missed its deadline for that. At first a node is neither live nor down.
	Down bool
	// Gone says that it has been silent for so long that its replicas should be rebuilt elsewhere.
	Gone bool
}

// IsAvailable reports whether a node can take on replicas and leaders.
func (s State) IsAvailable(node int) bool {
	return s.Status[node].Live && !s.Status[node].Stopping && !s.Nodes[node].Leaving
}

// GroupState is the latest that any replica has said of its group.
type GroupState struct {
	replica.Applied
	Leader int // a live node, or 0
}

// Group combines the reports of a group's replicas.
func (s State) Group(group replica.Group) (g GroupState) {
	var leaderTerm uint64
	for node, nodeStatus := range s.Status {
		status, ok := nodeStatus.Replicas[group]
		if !ok || !s.IsCurrent(group, status.ID) {
			continue
		}
		if status.Applied.Index > g.Index {
			g.Applied = status.Applied
		}
		if nodeStatus.Live && status.Leads() && status.Term > leaderTerm {
			g.Leader = node
			leaderTerm = status.Term
		}
	}
	return g
}

// NodesOf returns the nodes that the replicas are on, in order.
func NodesOf(ids ...[]replica.ID) (nodes []int) {
	for _, id := range slices.Concat(ids...) {
		nodes = append(nodes, id.Node())
	}
	slices.Sort(nodes)
	return nodes
}

// anyLiveVoter reports whether a condition holds for what some live voter of a group has applied.
func (s State) anyLiveVoter(group replica.Group, holds func(replica.Applied) bool) bool {
	return slices.ContainsFunc(NodesOf(s.Group(group).Voters), func(node int) bool {
		return s.Status[node].Live && holds(s.Status[node].Replicas[group].Applied)
	})
}

// IsObsolete reports whether a replica will never again be part of its group, so that its
// data can go. Every live voter must know that, or it might yet need that replica's vote.
func (s State) IsObsolete(group replica.Group, id replica.ID) bool {
	if !s.IsCurrent(group, id) {
		return int(group) < len(s.FirstIndex) || id.Index() < s.RemovedIndex
	}
	mayInclude := func(a replica.Applied) bool { return a.Index < id.Index() || a.Has(id) }
	return !mayInclude(s.Group(group).Applied) && !s.anyLiveVoter(group, mayInclude)
}

// MayInclude reports whether a group may have a replica on a node, for all that any of its live voters knows.
func (s State) MayInclude(group replica.Group, node int) bool {
	g := s.Group(group)
	includes := func(a replica.Applied) bool { return slices.Contains(NodesOf(a.Voters, a.Learners), node) }
	return g.Leader == 0 || includes(g.Applied) || s.anyLiveVoter(group, includes)
}

// IsEmptied reports whether a node is leaving, and no shard has a replica on it any more.
func (s State) IsEmptied(node int) bool {
	if !s.Nodes[node].Leaving {
		return false
	}
	for shard := range s.FirstIndex {
		if s.MayInclude(replica.Group(shard), node) {
			return false
		}
	}
	return true
}

// IsReplicated reports whether a group has a leader and all its copies.
func (s State) IsReplicated(group replica.Group) bool {
	g := s.Group(group)
	return g.Leader != 0 && len(g.Voters) >= min(s.Replicas, len(s.Nodes))
}

// LacksMajority reports whether so many of a group's voters are down that the rest cannot commit.
func (s State) LacksMajority(group replica.Group) bool {
	voters := NodesOf(s.Group(group).Voters)
	if len(voters) == 0 { // no replica has reported, so all are on the nodes that have not
		isUnheard := func(node int) bool { return !s.Status[node].Live && !s.Status[node].Down }
		isDown := func(node int) bool { return s.Status[node].Down }
		return slices.ContainsFunc(s.Numbers(), isDown) && !slices.ContainsFunc(s.Numbers(), isUnheard)
	}
	up := 0
	for _, node := range voters {
		if !s.Status[node].Down {
			up++
		}
	}
	return up <= len(voters)/2
}

// The results of Health, as txdb_shards shows them.
const (
	Ready       = "ready"
	Rebalancing = "rebalancing"
	Degraded    = "degraded"
	Unavailable = "unavailable"
)

// Health says whether a group lacks a majority, lacks a copy or a leader, is moving towards its goal, or has reached it.
func (s State) Health(group replica.Group) string {
	g := s.Group(group)
	goal, planned := s.Goals[group]
	isMissing := func(id replica.ID) bool {
		status := s.Status[id.Node()]
		return !status.Live || status.Replicas[group].ID != id
	}
	switch {
	case slices.Contains(s.Unavailable, group):
		return Unavailable
	case !s.IsReplicated(group) || slices.ContainsFunc(g.Voters, isMissing):
		return Degraded
	case !planned || len(g.Learners) > 0 || !slices.Equal(NodesOf(g.Voters), goal.Nodes) || g.Has(goal.Evict):
		return Rebalancing
	}
	return Ready
}
