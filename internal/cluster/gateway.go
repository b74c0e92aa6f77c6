package cluster

import (
	"context"
	"encoding/binary"
	"math"
	"sync/atomic"
	"time"

	"github.com/txdb/txdb/internal/cluster/link"
	"github.com/txdb/txdb/sql/pgerr"
)

// allegiance is a node's belief in one arbiter. Its context, and so every link of
// a session, ends when another calls or this one falls silent.
type allegiance struct {
	node   int
	term   uint64
	ctx    context.Context
	cancel context.CancelFunc
	expiry *time.Timer
	last   atomic.Pointer[time.Time]
	// superseded is closed when the node has another.
	superseded chan struct{}
}

func (a *allegiance) heard() time.Time { return *a.last.Load() }

func noAllegiance() *allegiance {
	a := &allegiance{superseded: make(chan struct{})}
	a.ctx, a.cancel = context.WithCancel(context.Background())
	a.cancel()
	a.last.Store(new(time.Now()))
	return a
}

func (n *Node) allegiance() *allegiance {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.arbiter
}

// hear notes a call from an arbiter, and reports false if a later one is known.
func (n *Node) hear(node int, term uint64) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	old := n.arbiter
	if term < old.term {
		return false
	} else if term == old.term && old.expiry.Stop() {
		old.expiry.Reset(n.silence)
		old.last.Store(new(time.Now()))
		return true
	}
	a := &allegiance{node: node, term: term, superseded: make(chan struct{})}
	a.ctx, a.cancel = context.WithCancel(n.ctx)
	a.expiry = time.AfterFunc(n.silence, a.cancel)
	a.last.Store(new(time.Now()))
	n.arbiter = a
	old.cancel()
	close(old.superseded)
	n.log.Info("the arbiter is known", "node", node, "term", term)
	return true
}

// HasArbiter reports whether one has called lately.
func (n *Node) HasArbiter() bool { return n.allegiance().ctx.Err() == nil }

// DialLeader links to the arbiter's Host. It waits a few seconds for one, unless there
// has been none for that long already, and then fails with 57P03.
func (n *Node) DialLeader(ctx context.Context) (link.Link, error) {
	for start := time.Now(); ; {
		a := n.allegiance()
		failure := errNotNow("this node cannot reach a majority of the cluster").
			WithDetail("It has heard from no arbiter for %s.", time.Since(a.heard()).Round(time.Second))
		if a.ctx.Err() == nil {
			l, err := n.dial(a.ctx, n.locate(a.node), sessionService, nil, nil)
			if err == nil {
				return vouchingLink{l, n}, nil
			}
			failure = errNotNow("the cluster's arbiter, node %d, takes no sessions now", a.node).WithDetail("%s.", pgerr.From(err).Message)
		}
		if max(time.Since(start), time.Since(a.heard())) > n.patience || n.ctx.Err() != nil {
			return nil, failure.WithHint("Try again, or connect to another node.")
		}
		select {
		case <-a.superseded:
		case <-time.After(n.tick):
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// vouchBytes follow each request: the gateway's replica of the members, and its term.
const vouchBytes = 16

// vouchingLink tells the arbiter with each request that this node has elected no
// successor, which can spare it a round of asking.
type vouchingLink struct {
	link.Link
	node *Node
}

func (l vouchingLink) Send(message []byte) error {
	id, term := uint64(0), uint64(math.MaxUint64)
	if members := l.node.members(); members != nil {
		id, term = uint64(members.ID), members.Status().Term
	}
	return l.Link.Send(binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(message, id), term))
}
