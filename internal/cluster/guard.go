package cluster

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"github.com/txdb/txdb/internal/cluster/link"
	pb "github.com/txdb/txdb/internal/cluster/nodepb"
	"github.com/txdb/txdb/internal/cluster/replica"
)

// acceptSession returns the function that runs a gateway's link on the SQL leader's Engine.
// Its errors are sentences, because the gateway shows them as a detail.
func (n *Node) acceptSession(gateway int) (run func(link.Link), err error) {
	lt := n.leading.Load()
	if lt == nil {
		return nil, errNotNow("It has stepped down")
	}
	e, err := lt.awaitEpoch()
	if err != nil {
		return nil, err
	}
	gatewayLiveness := lt.livenessOf(gateway)
	if !gatewayLiveness.isLive() {
		return nil, errNotNow("It cannot reach this node")
	}
	return func(l link.Link) {
		stop := context.AfterFunc(gatewayLiveness.ctx, l.Close) // a lost gateway's transactions must not keep their locks
		defer stop()
		e.engine.Serve(&guardedLink{Link: l, epoch: e})
	}, nil
}

// guardedLink is the SQL leader's end of a session's link. It lets a reply out only if the
// epoch is alive, and if no other SQL leader had been elected when the request was sent.
// So a leader that has been replaced gives no stale read, and acknowledges no write that
// it gave up on.
type guardedLink struct {
	link.Link
	epoch *epoch
	// pending is the check of leadership that the next reply must wait for. It starts when
	// a request arrives, so that it runs while the request does.
	pending atomic.Pointer[replica.Confirmation]
	request pb.SessionRequest // reused by Recv
}

var errEpochEnded = errors.New("the arbiter's epoch has ended")

func (l *guardedLink) Recv() ([]byte, error) {
	defer l.request.Reset()
	if err := link.RecvProto(l.Link, &l.request); err != nil {
		return nil, err
	}
	lt := l.epoch.leader
	if !lt.isConfirmedBy(replica.ID(l.request.MemberId), l.request.MemberTerm) {
		l.pending.Store(lt.members.Confirm())
	}
	return l.request.Payload, nil
}

// isConfirmedBy reports whether this node and one other replica of the members, which was
// in the given term, are a majority that has elected no later leader.
func (lt *leaderTerm) isConfirmedBy(other replica.ID, otherTerm uint64) bool {
	status := lt.members.Status()
	voters := status.Applied.Voters
	agreeing := 1
	if other != status.ID && otherTerm <= lt.term && slices.Contains(voters, other) {
		agreeing++
	}
	return status.Term == lt.term && status.Leads() && agreeing > len(voters)/2
}

func (l *guardedLink) Send(message []byte) error {
	if !l.awaitConfirmation() || l.epoch.ctx.Err() != nil {
		l.Close()
		return errEpochEnded
	}
	return l.Link.Send(message)
}

// awaitConfirmation reports whether this node still led after the latest request arrived.
func (l *guardedLink) awaitConfirmation() bool {
	confirmation := l.pending.Load()
	if confirmation == nil {
		return true
	}
	select {
	case <-confirmation.Done(): // it needs no timeout: a leader that hears from no majority steps down
	case <-l.epoch.ctx.Done():
		return false
	}
	if !confirmation.Led(l.epoch.leader.term) {
		return false
	}
	l.pending.CompareAndSwap(confirmation, nil)
	return true
}
