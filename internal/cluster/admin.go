package cluster

import (
	"cmp"
	"context"
	"slices"
	"strconv"

	"github.com/txdb/txdb/internal/cluster/placement"
	"github.com/txdb/txdb/internal/cluster/replica"
	"github.com/txdb/txdb/internal/cluster/verify"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/storage"
)

// Admin lets an engine's sessions see and change the cluster. A change is durable
// when its method returns, and is carried out afterwards.
type Admin struct {
	node  *Node
	epoch *epoch // nil on a standby
}

// OnStandby reports whether the engine is a standby. It may then change nothing, and Nodes
// and Shards return nothing except in an outage.
func (a *Admin) OnStandby() bool { return a.epoch == nil }

// Outage returns 57P03 while a shard is known to be unavailable. The Admin may be nil.
func (a *Admin) Outage() error {
	if a == nil {
		return nil
	}
	if o := a.node.currentOutage(); o != nil {
		return o.err()
	}
	return nil
}

// NodeInfo is a row of txdb_nodes.
type NodeInfo struct {
	Node                int
	Address, SQLAddress string
	State               string // live, down or leaving
	IsSQLLeader         bool
	Replicas, Leaders   int // how many shards it has a replica of, and leads
}

// ShardInfo is a row of txdb_shards. Nodes are given by number, and 0 is none.
type ShardInfo struct {
	Shard, Slots, Leader int
	Replicas             []int
	State                string // Filling, Purging, Draining, or a result of placement.State.Health
	Applied              uint64 // entries of its log
}

// The states of a shard that callers of Admin wait for.
const (
	Ready       = placement.Ready
	Unavailable = placement.Unavailable
	Draining    = "draining"
	Filling     = "filling"
	Purging     = "purging"
)

// Finding is a row of txdb_verify.
type Finding = verify.Finding

// Nodes returns the members.
func (a *Admin) Nodes() []NodeInfo {
	if !a.OnStandby() {
		return describeNodes(a.epoch.leader.state())
	}
	return cmp.Or(a.node.currentOutage(), &outage{}).nodes
}

func describeNodes(s placement.State) (nodes []NodeInfo) {
	shards := describeShards(s)
	for _, node := range s.Numbers() {
		info := NodeInfo{
			Node:        node,
			Address:     s.Nodes[node].Address,
			SQLAddress:  s.Status[node].SQLAddress,
			State:       "down",
			IsSQLLeader: node == s.SQLLeader,
		}
		if s.Nodes[node].Leaving {
			info.State = "leaving"
		} else if s.Status[node].Live {
			info.State = "live"
		}
		for _, shard := range shards {
			if slices.Contains(shard.Replicas, node) {
				info.Replicas++
			}
			if shard.Leader == node {
				info.Leaders++
			}
		}
		nodes = append(nodes, info)
	}
	return nodes
}

// Shards returns the shards, the one being filled included.
func (a *Admin) Shards() []ShardInfo {
	if !a.OnStandby() {
		return describeShards(a.epoch.leader.state())
	}
	return cmp.Or(a.node.currentOutage(), &outage{}).shards
}

func describeShards(s placement.State) (shards []ShardInfo) {
	for shard, slots := range s.SlotCounts() {
		group := replica.Group(shard)
		g := s.Group(group)
		info := ShardInfo{Shard: shard, Slots: slots, Leader: g.Leader, Replicas: placement.NodesOf(g.Voters), State: s.Health(group)}
		if g.Index > 0 {
			info.Applied = g.Index - s.FirstIndex[shard]
		}
		switch {
		case info.State == Unavailable:
		case shard == s.Shards:
			info.State = Filling
		case s.Purging && shard < s.Shards-1:
			info.State = Purging
		case s.Draining && shard == s.Shards-1:
			info.State = Draining
		}
		shards = append(shards, info)
	}
	return shards
}

// Remove starts to empty a node, given by number or peer address, and returns its number.
func (a *Admin) Remove(name string) (node int, err error) {
	err = a.epoch.leader.updateTopology(func(t *placement.Topology) error {
		node = findNode(t.Roster, name)
		if node == 0 {
			return pgerr.New(pgerr.UndefinedObject, "the cluster has no node %q", name).
				WithHint("txdb_nodes has their numbers and peer addresses.")
		}
		staying := 0
		for number, m := range t.Nodes {
			if number != node && !m.Leaving {
				staying++
			}
		}
		if staying < t.Replicas && !t.Nodes[node].Leaving {
			return pgerr.New(pgerr.ObjectNotInPrerequisiteState,
				"cannot remove node %d: %d would be left for %d replicas of each shard", node, staying, t.Replicas).
				WithHint("Let another node join first.")
		}
		t.MarkLeaving(node)
		return nil
	})
	return node, err
}

// findNode returns the newest node that has the given number or address, or 0.
func findNode(roster placement.Roster, name string) int {
	for _, node := range slices.Backward(roster.Numbers()) {
		if name == strconv.Itoa(node) || name == roster.Nodes[node].Address {
			return node
		}
	}
	return 0
}

// AddShard starts to add one, and returns its number.
func (a *Admin) AddShard() (shard int, err error) {
	err = a.epoch.leader.updateTopology(func(t *placement.Topology) error {
		if err := cmp.Or(a.epoch.checkAllShards(), refuseSecondMove(t)); err != nil {
			return err
		}
		if t.Shards == storage.MaxShards {
			return pgerr.New(pgerr.ProgramLimitExceeded, "a cluster can have at most %d shards", storage.MaxShards)
		}
		shard = t.Shards
		t.FirstIndex = append(t.FirstIndex, t.RemovedIndex) // each attempt to fill it raises this
		return nil
	})
	return shard, err
}

func refuseSecondMove(t *placement.Topology) error {
	last := len(t.FirstIndex) - 1
	switch {
	case t.IsFilling() || t.Purging:
		return pgerr.New(pgerr.ObjectInUse, "shard %d is still being added", last).WithHint("txdb_shards shows when it is ready.")
	case t.Draining:
		return pgerr.New(pgerr.ObjectInUse, "shard %d is still being removed", last).WithHint("txdb_shards shows when it is gone.")
	}
	return nil
}

// RemoveShard starts to move the slots of a shard, which must be the last, to the others.
// refuse is called once the cluster itself has no objection.
func (a *Admin) RemoveShard(shard int, refuse func() error) error {
	return a.epoch.leader.updateTopology(func(t *placement.Topology) error {
		if err := cmp.Or(a.epoch.checkAllShards(), refuseSecondMove(t)); err != nil {
			return err
		}
		last := t.Shards - 1
		switch {
		case shard < 0 || shard > last:
			return pgerr.New(pgerr.UndefinedObject, "the cluster has no shard %d", shard)
		case shard == 0:
			return pgerr.New(pgerr.ObjectNotInPrerequisiteState, "cannot remove shard 0, which holds the catalog")
		case shard != last:
			return pgerr.New(pgerr.ObjectNotInPrerequisiteState, "cannot remove shard %d before shard %d", shard, last).
				WithDetail("Shards are numbered without gaps, so only the last can be removed.")
		}
		t.Draining = true
		return refuse()
	})
}

// Verify compares the replicas of every shard. With repair, it rebuilds those that
// differ from a majority.
func (a *Admin) Verify(ctx context.Context, repair bool) (findings []Finding, err error) {
	lt := a.epoch.leader
	if err := a.epoch.checkAllShards(); err != nil {
		return nil, err
	}
	repaired := false
	for _, shard := range a.epoch.shards {
		voters := lt.state().Group(shard.Group()).Voters
		result, err := verify.Compare(ctx, shard.Writer, placement.NodesOf(voters))
		if err != nil {
			return nil, err
		}
		for _, id := range voters {
			if !repair || !slices.Contains(result.Repairable, id.Node()) {
				continue
			}
			if err := lt.rebuildReplica(ctx, shard.Group(), id); err != nil {
				return nil, err
			}
			markRepaired(result.Findings, id.Node())
			repaired = true
		}
		findings = append(findings, result.Findings...)
	}
	if repaired {
		notify(a.epoch.restart) // the engine may have cached what it read from the bad replica
	}
	return findings, nil
}

func markRepaired(findings []Finding, node int) {
	for i := range findings {
		if findings[i].Node == node {
			findings[i].Outcome = verify.Repaired
		}
	}
}

// rebuildReplica has the plan replace a replica by a new copy, and waits for that.
func (lt *leaderTerm) rebuildReplica(ctx context.Context, group replica.Group, id replica.ID) error {
	lt.log.Warn("rebuilding a replica that differs", "group", group, "node", id.Node())
	lt.mu.Lock()
	lt.evictions[group] = id
	lt.mu.Unlock()
	lt.awaitState(ctx, func(s placement.State) bool { return !s.Group(group).Has(id) && s.IsReplicated(group) })
	return context.Cause(ctx)
}
