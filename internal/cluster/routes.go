package cluster

import (
	"context"
	"slices"

	"github.com/txdb/txdb/internal/cluster/link"
	pb "github.com/txdb/txdb/internal/cluster/nodepb"
	"github.com/txdb/txdb/internal/cluster/placement"
	"github.com/txdb/txdb/internal/cluster/replica"
)

// route says where a shard's replicas are, as of the last heartbeat. It only guides requests: a wrong one fails them.
type route struct {
	live   []int // the nodes of the voters that answer heartbeats in time
	voters int
}

func (lt *leaderTerm) encodeRoutes(s placement.State) (routes []*pb.Route) {
	for shard := range replica.Group(s.Shards) {
		voters := placement.NodesOf(s.Group(shard).Voters)
		r := &pb.Route{Voters: int32(len(voters))}
		for _, node := range voters {
			if s.Status[node].Silence < 2*lt.timing.heartbeat {
				r.Live = append(r.Live, int32(node))
			}
		}
		routes = append(routes, r)
	}
	return routes
}

func decodeRoutes(encoded []*pb.Route) *[]route {
	routes := make([]route, len(encoded))
	for i, r := range encoded {
		routes[i].voters = int(r.Voters)
		for _, node := range r.Live {
			routes[i].live = append(routes[i].live, int(node))
		}
	}
	return &routes
}

func (n *Node) routeOf(shard replica.Group) route {
	routes := n.routes.Load()
	if routes == nil || int(shard) >= len(*routes) {
		return route{}
	}
	return (*routes)[shard]
}

// routeLocator tells package remote what any node knows of the replicas. It is a remote.Cluster for reading.
type routeLocator struct{ node *Node }

func (l routeLocator) LocalNode() int { return l.node.Number() }
func (l routeLocator) LocalReplica(group replica.Group) *replica.Replica {
	return l.node.replicas.Get(group)
}
func (l routeLocator) IsCurrent(replica.Group, replica.ID) bool { return false }

// Voters starts each node with another replica, to spread the reads.
func (l routeLocator) Voters(group replica.Group) []int {
	live := l.node.routeOf(group).live
	if len(live) == 0 {
		return nil
	}
	first := l.node.Number() % len(live)
	return slices.Concat(live[first:], live[:first])
}

// DialStore returns a link that ends when the SQL leader says that the node is late, since only it would notice.
func (l routeLocator) DialStore(ctx context.Context, node int) (link.Link, error) {
	n := l.node
	ctx, cancel := context.WithCancel(ctx)
	stopWatching := context.AfterFunc(n.whileLive(node), cancel)
	context.AfterFunc(ctx, func() { stopWatching() })
	storeLink, err := n.dial(ctx, node, storeRequest)
	if err != nil {
		cancel()
		return nil, err
	}
	return link.WithCleanup(storeLink, cancel), nil
}

// livePeer is a node that some route names.
type livePeer struct {
	ctx  context.Context
	lose context.CancelFunc
}

// whileLive returns a context that ends when no route names a node any more.
func (n *Node) whileLive(node int) context.Context {
	n.mu.Lock()
	defer n.mu.Unlock()
	peer, ok := n.livePeers[node]
	if !ok {
		peer.ctx, peer.lose = context.WithCancel(n.ctx)
		n.livePeers[node] = peer
	}
	return peer.ctx
}

func (n *Node) learnRoutes(encoded []*pb.Route) {
	routes := decodeRoutes(encoded)
	n.routes.Store(routes)
	n.mu.Lock()
	defer n.mu.Unlock()
	for node, peer := range n.livePeers {
		if !slices.ContainsFunc(*routes, func(r route) bool { return slices.Contains(r.live, node) }) {
			peer.lose()
			delete(n.livePeers, node)
		}
	}
}
