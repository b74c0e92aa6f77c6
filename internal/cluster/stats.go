package cluster

import (
	"context"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/txdb/txdb/internal/cluster/link"
	"github.com/txdb/txdb/internal/cluster/replica"
	"github.com/txdb/txdb/storage"
)

// Stats is what one node knows of itself. Its counts run from the node's start.
type Stats struct {
	Node                      int
	IsSQLLeader, HasSQLLeader bool
	UnavailableShards         int
	DiskFull                  bool
	Logs                      storage.Stats // of the store of the Raft logs
	Replicas                  []ReplicaStats
	Peers                     map[int]bool // whether the last call to each node got through
	Sent, Received            Traffic
}

// ReplicaStats describes one of a node's replicas.
type ReplicaStats struct {
	Group            replica.Group
	Leads, HasLeader bool
	Term             uint64
	Applied          uint64 // counted as in ShardInfo
	Voters           int
	Store            storage.Stats
}

// Traffic counts what has gone one way between a node and the others.
type Traffic struct{ Messages, Bytes uint64 }

// Stats returns the current figures. The node must not have been closed.
func (n *Node) Stats() Stats {
	stats := Stats{
		Node:         n.Number(),
		IsSQLLeader:  n.leading.Load() != nil,
		HasSQLLeader: n.HasSQLLeader(),
		DiskFull:     n.dir.Space() != storage.Ample,
		Peers:        map[int]bool{},
		Sent:         n.traffic.sent.read(),
		Received:     n.traffic.received.read(),
	}
	if logs, err := n.dir.Logs(); err == nil {
		stats.Logs = logs.Stats()
	}
	if o := n.currentOutage(); o != nil {
		for _, shard := range o.shards {
			if shard.State == Unavailable {
				stats.UnavailableShards++
			}
		}
	}
	topology := n.storedTopology()
	replicas := n.replicas.All()
	for _, group := range slices.Sorted(maps.Keys(replicas)) {
		stats.Replicas = append(stats.Replicas, describeReplica(group, replicas[group], topology.FirstIndex))
	}
	for node, m := range topology.Nodes {
		reached, called := n.reached.Load(m.Address)
		if called && node != stats.Node {
			stats.Peers[node] = reached.(bool)
		}
	}
	return stats
}

func describeReplica(group replica.Group, r *replica.Replica, firstIndexes []uint64) ReplicaStats {
	status := r.Status()
	applied := status.Applied.Index
	if group != replica.Members && int(group) < len(firstIndexes) {
		applied -= min(applied, firstIndexes[group])
	}
	return ReplicaStats{
		Group: group, Leads: status.Leads(), HasLeader: status.Leader != 0, Term: status.Term,
		Applied: applied, Voters: len(status.Applied.Voters), Store: r.Stats(),
	}
}

type trafficCounter struct{ messages, bytes atomic.Uint64 }

func (c *trafficCounter) add(message []byte) {
	c.messages.Add(1)
	c.bytes.Add(uint64(len(message)))
}

func (c *trafficCounter) read() Traffic { return Traffic{c.messages.Load(), c.bytes.Load()} }

// countingNetwork counts the messages on all its links.
type countingNetwork struct {
	Network
	sent, received trafficCounter
}

func (c *countingNetwork) Dial(ctx context.Context, address string) (link.Link, error) {
	l, err := c.Network.Dial(ctx, address)
	if err != nil {
		return nil, err
	}
	return countingLink{l, c}, nil
}

func (c *countingNetwork) Accept(serve func(link.Link)) {
	c.Network.Accept(func(l link.Link) { serve(countingLink{l, c}) })
}

type countingLink struct {
	link.Link
	network *countingNetwork
}

func (l countingLink) Send(message []byte) error {
	l.network.sent.add(message)
	return l.Link.Send(message)
}

func (l countingLink) Recv() ([]byte, error) {
	message, err := l.Link.Recv()
	if err == nil {
		l.network.received.add(message)
	}
	return message, err
}
