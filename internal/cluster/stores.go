package cluster

import (
	"cmp"
	"context"
	"slices"

	"github.com/txdb/txdb/internal/cluster/link"
	"github.com/txdb/txdb/internal/cluster/placement"
	"github.com/txdb/txdb/internal/cluster/remote"
	"github.com/txdb/txdb/internal/cluster/replica"
	"github.com/txdb/txdb/storage"
)

func newStoreConfig(lt *leaderTerm) *remote.Config {
	return &remote.Config{
		Cluster:      replicaLocator{lt},
		RetryDelay:   lt.timing.tick,
		WriteTimeout: lt.timing.call,
		ViewTimeout:  lt.timing.down,
		GiveUpAfter:  lt.timing.giveUp,
		CheckShard:   lt.checkShard,
		PieceBytes:   cmp.Or(lt.node.cfg.pieceBytes, defaultPieceBytes),
		OnWrite:      lt.node.cfg.onWrite,
	}
}

// storeOver returns a store that writes to a group's log, and whose reads hide nothing.
func (lt *leaderTerm) storeOver(w *remote.Writer) *storage.Store {
	return lt.node.dir.WithBackends([]storage.Backend{&remote.Store{Writer: w}}, nil, nil).Stores[0]
}

// replicaLocator tells package remote what the SQL leader knows of the replicas. It is a remote.Cluster.
type replicaLocator struct{ lt *leaderTerm }

func (l replicaLocator) LocalNode() int { return l.lt.node.Number() }

func (l replicaLocator) LocalReplica(group replica.Group) *replica.Replica {
	return l.lt.node.replicas.Get(group)
}

func (l replicaLocator) IsCurrent(group replica.Group, id replica.ID) bool {
	return l.lt.state().IsCurrent(group, id)
}

// Voters puts this node after the others that answer, because it is asked only when its own replica lags.
func (l replicaLocator) Voters(group replica.Group) []int {
	const groupLeader, follower, thisNode = 0, 1, 2
	s := l.lt.state()
	g := s.Group(group)
	rank := func(node int) int {
		lateness := int(s.Status[node].Silence / (2 * l.lt.timing.heartbeat))
		switch {
		case lateness > 0:
			return thisNode + lateness
		case node == s.SQLLeader:
			return thisNode
		case node == g.Leader:
			return groupLeader
		}
		return follower
	}
	nodes := placement.NodesOf(g.Voters)
	slices.SortStableFunc(nodes, func(a, b int) int { return cmp.Compare(rank(a), rank(b)) })
	return nodes
}

func (l replicaLocator) DialStore(ctx context.Context, node int) (link.Link, error) {
	ctx, cancel := context.WithCancel(ctx)
	stopWatching := context.AfterFunc(l.lt.livenessOf(node).ctx, cancel)
	context.AfterFunc(ctx, func() { stopWatching() })
	storeLink, err := l.lt.node.dial(ctx, node, storeRequest)
	if err != nil {
		cancel()
		return nil, err
	}
	return link.WithCleanup(storeLink, cancel), nil
}
