package cluster

// This file is what every node, the SQL leader included, does to follow the SQL leader.

import (
	"context"
	"time"

	"github.com/txdb/txdb/internal/cluster/link"
	pb "github.com/txdb/txdb/internal/cluster/nodepb"
	"github.com/txdb/txdb/internal/cluster/replica"
	"github.com/txdb/txdb/sql/pgerr"
)

// leaderContact tracks the current SQL leader and its heartbeat deadline. Its context,
// and so the link of every session, ends when that leader falls silent or another calls.
type leaderContact struct {
	*liveness
	node       int
	term       uint64
	superseded chan struct{} // closed when the node has a newer contact
}

func (n *Node) currentLeader() *leaderContact {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.leader
}

// HasSQLLeader reports whether one has sent a heartbeat lately.
func (n *Node) HasSQLLeader() bool { return n.currentLeader().isLive() }

// noteHeartbeat records a heartbeat from a SQL leader. It reports false if a later one is known.
func (n *Node) noteHeartbeat(leader int, term uint64) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	old := n.leader
	if term < old.term {
		return false
	}
	if term == old.term && old.renew() {
		return true
	}
	n.leader = &leaderContact{liveness: newLiveness(n.ctx, n.timing.down), node: leader, term: term, superseded: make(chan struct{})}
	old.expire()
	close(old.superseded)
	n.log.Info("the arbiter is known", "node", leader, "term", term)
	return true
}

// answerHeartbeat does what the SQL leader asks, and reports on this node. A stale leader's
// heartbeat is harmless: replica changes go through Raft, and the other fields are committed.
func (n *Node) answerHeartbeat(leader int, heartbeat *pb.Heartbeat) (*pb.Report, error) {
	if !n.noteHeartbeat(leader, heartbeat.Term) {
		return nil, errNotNow("a later arbiter has called")
	}
	n.learnRoster(decodeRoster(heartbeat.Roster))
	n.outage.Store(decodeOutage(heartbeat.Outage))
	n.learnRoutes(heartbeat.Routes)
	for group, id := range heartbeat.Obsolete {
		n.dropReplica(replica.Group(group), replica.ID(id))
	}
	report := &pb.Report{
		Replicas:   map[int32]*pb.ReplicaStatus{},
		Space:      int32(n.dir.Space()),
		SqlAddress: n.cfg.SQLAddress,
		Stopping:   n.stopping.Load(),
	}
	for group, r := range n.replicas.All() {
		if goal, ok := heartbeat.Goals[int32(group)]; ok {
			r.Reconcile(decodeGoal(goal))
		}
		report.Replicas[int32(group)] = encodeStatus(r.Status())
	}
	return report, nil
}

// DialLeader links to the SQL leader's Engine. It waits a few seconds for one, unless
// there has been none for that long already or a shard is unavailable, and then fails with 57P03.
func (n *Node) DialLeader(ctx context.Context) (link.Link, error) {
	start := time.Now()
	for {
		if o := n.currentOutage(); o != nil && o.noEngine {
			return nil, o.err()
		}
		leader := n.currentLeader()
		l, failure := n.dialSession(leader)
		if failure == nil {
			return l, nil
		}
		if max(time.Since(start), leader.silence()) > n.timing.election || n.ctx.Err() != nil {
			return nil, failure.WithHint("Try again, or connect to another node.")
		}
		select {
		case <-leader.superseded:
		case <-time.After(n.timing.tick):
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

func (n *Node) dialSession(leader *leaderContact) (link.Link, *pgerr.Error) {
	if !leader.isLive() {
		return nil, errNotNow("this node cannot reach a majority of the cluster").
			WithDetail("It has heard from no arbiter for %s.", leader.silence().Round(time.Second))
	}
	l, err := n.dial(leader.ctx, leader.node, sessionRequest)
	if err != nil {
		return nil, errNotNow("the cluster's arbiter, node %d, takes no sessions now", leader.node).
			WithDetail("%s.", pgerr.From(err).Message)
	}
	return gatewayLink{l, n}, nil
}

// gatewayLink is a gateway's end of a session's link. Each request carries this node's
// term in the members group, which can spare the SQL leader a round of Raft: see guardedLink.
type gatewayLink struct {
	link.Link
	node *Node
}

func (l gatewayLink) Send(message []byte) error {
	request := &pb.SessionRequest{Payload: message}
	if members := l.node.membersReplica(); members != nil {
		request.MemberId = uint64(members.ID)
		request.MemberTerm = members.Status().Term
	}
	return link.SendProto(l.Link, request)
}
