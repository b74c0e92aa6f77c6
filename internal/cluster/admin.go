package cluster

import (
	"slices"
	"strconv"

	"github.com/txdb/txdb/internal/cluster/replica"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/storage"
)

// Admin lets an epoch's sessions see and change the cluster. A change is durable
// when its method returns, and is carried out afterwards.
type Admin struct{ epoch *epoch }

// NodeInfo describes a member.
type NodeInfo struct {
	Node                int
	Address, SQLAddress string
	State               string // live, down or leaving
	Arbiter             bool
	Replicas, Leaders   int
}

// ShardInfo describes a shard. Nodes are given by number, and 0 is none.
type ShardInfo struct {
	Shard, Slots, Leader int
	Replicas             []int
	State                string
	Applied              uint64
}

// Nodes returns the members.
func (a *Admin) Nodes() (nodes []NodeInfo) {
	s := a.epoch.reign.survey()
	shards := s.shards()
	for _, node := range s.numbers() {
		info := NodeInfo{Node: node, Address: s.Nodes[node].Address, SQLAddress: s.nodes[node].SQLAddress, State: "down", Arbiter: node == s.arbiter}
		if s.Nodes[node].Leaving {
			info.State = "leaving"
		} else if s.nodes[node].live {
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

// Shards returns the shards, with the one being filled.
func (a *Admin) Shards() []ShardInfo { return a.epoch.reign.survey().shards() }

func (s survey) shards() (shards []ShardInfo) {
	for shard, slots := range s.slots() {
		group := replica.Group(shard)
		g := s.group(group)
		info := ShardInfo{Shard: shard, Slots: slots, Leader: g.leader, Replicas: nodesOf(g.Voters), State: s.health(group)}
		if g.Index > 0 {
			info.Applied = g.Index - s.Born[shard]
		}
		if shard == s.Shards {
			info.State = Filling
		} else if s.Purging && shard < s.Shards-1 {
			info.State = Purging
		}
		shards = append(shards, info)
	}
	return shards
}

// Remove starts to empty a node, given by number or peer address, and returns its number.
func (a *Admin) Remove(name string) (node int, err error) {
	err = a.epoch.reign.amend(func(t *topology) error {
		staying := 0
		for _, number := range t.numbers() {
			if name == strconv.Itoa(number) || name == t.Nodes[number].Address {
				node = number
			}
		}
		for number, m := range t.Nodes {
			if number != node && !m.Leaving {
				staying++
			}
		}
		m := t.Nodes[node]
		if node == 0 {
			return pgerr.New(pgerr.UndefinedObject, "the cluster has no node %q", name).WithHint("txdb_nodes has their numbers and peer addresses.")
		} else if staying < t.Replicas && !m.Leaving {
			return pgerr.New(pgerr.ObjectNotInPrerequisiteState, "cannot remove node %d: %d would be left for %d replicas of each shard", node, staying, t.Replicas).
				WithHint("Let another node join first.")
		}
		m.Leaving = true
		t.Nodes[node] = m
		return nil
	})
	return node, err
}

// AddShard starts to add one, and returns its number.
func (a *Admin) AddShard() (shard int, err error) {
	err = a.epoch.reign.amend(func(t *topology) error {
		if t.filling() || t.Purging {
			return pgerr.New(pgerr.ObjectInUse, "shard %d is still being added", len(t.Born)-1).WithHint("txdb_shards shows when it is ready.")
		} else if t.Shards == storage.MaxShards {
			return pgerr.New(pgerr.ProgramLimitExceeded, "a cluster can have at most %d shards", storage.MaxShards)
		}
		shard, t.Born = t.Shards, append(t.Born, 0)
		return nil
	})
	return shard, err
}
