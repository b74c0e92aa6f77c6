package cluster

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/txdb/txdb/internal/cluster/link"
	pb "github.com/txdb/txdb/internal/cluster/nodepb"
	"github.com/txdb/txdb/internal/cluster/replica"
)

// acceptSession returns the function that runs a gateway's link on the SQL leader's Engine.
func (n *Node) acceptSession(gateway int) (run func(link.Link), err error) {
	_, run, err = n.acceptLink(gateway, Engine.Serve)
	return run, err
}

// acceptLink returns the epoch that is to serve another node, and the function that runs the link there until
// that node falls silent. Its errors are sentences, because a gateway shows them as a detail.
func (n *Node) acceptLink(caller int, serve func(Engine, link.Link)) (*epoch, func(link.Link), error) {
	lt := n.leading.Load()
	if lt == nil {
		return nil, nil, errNotNow("It has stepped down")
	}
	e, err := lt.awaitEpoch()
	if err != nil {
		return nil, nil, err
	}
	callerLiveness := lt.livenessOf(caller)
	if !callerLiveness.isLive() {
		return nil, nil, errNotNow("It cannot reach this node")
	}
	return e, func(l link.Link) {
		stop := context.AfterFunc(callerLiveness.ctx, l.Close) // a lost node's transactions must not keep their locks
		defer stop()
		serve(e.engine, &guardedLink{Link: l, epoch: e})
	}, nil
}

// guardedLink is the SQL leader's end of a session's link. It lets a reply out only if the
// epoch is alive, and if no other SQL leader had begun to serve when the request was sent.
// So a leader that has been replaced gives no stale read, and acknowledges no write that
// it gave up on.
//
// Row counts and errors tell of the data as rows do, and a client may act on them whether
// or not its transaction commits. So only a reply that SendBlind is given goes unchecked.
type guardedLink struct {
	link.Link
	epoch *epoch
	// unconfirmed is when the latest request arrived, unless this node is known to have led since.
	unconfirmed atomic.Pointer[time.Time]
	request     pb.SessionRequest // reused by Recv
}

var _ link.Guarded = (*guardedLink)(nil)

var errEpochEnded = errors.New("the arbiter's epoch has ended")

func (l *guardedLink) Recv() ([]byte, error) {
	defer l.request.Reset()
	if err := link.RecvProto(l.Link, &l.request); err != nil {
		return nil, err
	}
	lt := l.epoch.leader
	if !lt.isConfirmedBy(replica.ID(l.request.MemberId), l.request.MemberTerm) {
		l.unconfirmed.Store(new(time.Now()))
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
	arrived := l.unconfirmed.Load()
	if arrived != nil && !l.epoch.wasCurrentAt(*arrived) {
		l.Close()
		return errEpochEnded
	}
	l.unconfirmed.CompareAndSwap(arrived, nil)
	return l.SendBlind(message)
}

func (l *guardedLink) SendBlind(message []byte) error {
	if l.epoch.ctx.Err() != nil {
		l.Close()
		return errEpochEnded
	}
	return l.Link.Send(message)
}

// wasCurrentAt reports whether no later epoch had begun to serve at a past moment. One does so
// only after its barrier is in every shard that it cannot leave out, so a later write to such a
// shard is proof. That covers the replies to many commits. Otherwise a majority of shard 0's replicas, or of the members, is asked.
func (e *epoch) wasCurrentAt(moment time.Time) bool {
	for _, shard := range e.shards {
		if shard.WroteAfter(moment) && !e.canGoWithout(shard.Group()) { // in this order, as the second can change
			return true
		}
	}
	if isLargeCluster(e.leader.members) {
		check := e.checkAfter(moment)
		select {
		case <-check.done:
		case <-e.ctx.Done():
			return false
		}
		if check.isCurrent {
			return true
		}
	}
	confirmation := e.leader.members.Confirm(moment)
	select {
	case <-confirmation.Done(): // it needs no timeout: a leader that hears from no majority steps down
		return confirmation.Led(e.leader.term)
	case <-e.ctx.Done():
		return false
	}
}

// startConfirmation lets wasCurrentAt return sooner for the given moment, and for earlier ones.
func (e *epoch) startConfirmation(moment time.Time) {
	if isLargeCluster(e.leader.members) {
		e.checkAfter(moment)
	} else {
		e.leader.members.Confirm(moment)
	}
}
