package cluster

import (
	"context"
	"encoding/binary"
	"errors"
	"slices"
	"sync/atomic"

	"github.com/txdb/txdb/internal/cluster/link"
	"github.com/txdb/txdb/internal/cluster/replica"
)

// acceptSession returns what runs a gateway's link on the arbiter's Host.
func (n *Node) acceptSession(gateway int) (func(link.Link), error) {
	r := n.reign.Load()
	if r == nil {
		return nil, errNotNow("It has stepped down")
	}
	e, err := r.awaitEpoch()
	if err != nil {
		return nil, err
	}
	present := r.presence(gateway)
	if present.Err() != nil {
		return nil, errNotNow("It cannot reach this node")
	}
	return func(l link.Link) {
		defer context.AfterFunc(present, l.Close)()
		e.host.Serve(&guardedLink{Link: l, epoch: e})
	}, nil
}

// guardedLink lets a reply out only if the epoch is alive, and if no other arbiter
// had been elected when the request was sent. So a deposed arbiter gives no stale
// read, and acknowledges no write that it gave up on.
type guardedLink struct {
	link.Link
	epoch   *epoch
	pending atomic.Pointer[replica.Confirmation]
}

var errDeposed = errors.New("the arbiter's epoch has ended")

func (l *guardedLink) Recv() ([]byte, error) {
	message, err := l.Link.Recv()
	if err != nil {
		return nil, err
	} else if len(message) < vouchBytes {
		return nil, errors.New("the message is cut short")
	}
	message, vouch := message[:len(message)-vouchBytes], message[len(message)-vouchBytes:]
	if r := l.epoch.reign; !r.vouchedFor(replica.ID(binary.BigEndian.Uint64(vouch)), binary.BigEndian.Uint64(vouch[8:])) {
		l.pending.Store(r.members.Confirm())
	}
	return message, nil
}

// vouchedFor reports whether this node and a witness, which was in the given term, are a majority.
func (r *reign) vouchedFor(witness replica.ID, term uint64) bool {
	status := r.members.Status()
	voters, agreeing := status.Applied.Voters, 1
	if witness != status.ID && term <= r.term && slices.Contains(voters, witness) {
		agreeing++
	}
	return status.Term == r.term && status.Leads() && agreeing > len(voters)/2
}

func (l *guardedLink) Send(message []byte) error {
	confirmed := true
	if c := l.pending.Load(); c != nil {
		select {
		case <-c.Done(): // a leader that hears no majority steps down
			confirmed = c.Led(l.epoch.reign.term)
		case <-l.epoch.ctx.Done():
		}
		if confirmed {
			l.pending.CompareAndSwap(c, nil)
		}
	}
	if !confirmed || l.epoch.ctx.Err() != nil {
		l.Close()
		return errDeposed
	}
	return l.Link.Send(message)
}
