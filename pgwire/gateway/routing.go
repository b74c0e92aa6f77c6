package gateway

import (
	"context"
	"time"

	"github.com/txdb/txdb/internal/cluster/link"
	pb "github.com/txdb/txdb/pgwire/gateway/gatewaypb"
	"github.com/txdb/txdb/pgwire/protocol"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/txn"
)

const (
	// searchTimeout bounds the search for a backend while those that are found turn the session away.
	searchTimeout = 15 * time.Second
	// The delay between two tries doubles from the first to the longest.
	firstRetryDelay   = 2 * time.Millisecond
	longestRetryDelay = 50 * time.Millisecond

	// anyMoment asks for a standby however far its replicas have got.
	anyMoment txn.Timestamp = 0
)

func errNoBackend() *pgerr.Error {
	return pgerr.New(pgerr.CannotConnectNow, "the cluster has no arbiter that takes sessions now").
		WithHint("The statement might succeed if retried.")
}

// route attaches the session to the backend that should run the round which the batch
// begins: a standby if the round only reads a moment that this node has, and otherwise
// the SQL leader.
func (p *proxySession) route() error {
	moment, now := p.pastMoment()
	current := p.backend.Load()
	if moment == 0 && current != nil {
		return nil
	}
	ctx, stopSearch := context.WithCancelCause(p.ctx)
	defer stopSearch(nil)
	p.stopSearch.Store(&stopSearch)
	defer p.stopSearch.Store(nil)

	state := p.state.Encode()
	opening := func(standby bool) *pb.GatewayMessage {
		resume := &pb.Resume{State: state, Lost: uint32(p.lost)}
		if standby && moment != 0 {
			resume.AsOf = now.UnixNano() // so that the standby reads exactly the moment that it was chosen for
		}
		return p.startMessage(standby, resume)
	}
	if moment != 0 {
		if answer := p.openOnStandby(ctx, moment, opening); answer != nil {
			if current != nil {
				current.close()
			}
			return p.state.Apply(answer.GetOutput().GetStateChanges())
		}
		if current != nil {
			return nil
		}
	}
	answer, err := p.openAnywhere(ctx, opening)
	if err != nil {
		return err
	}
	return p.state.Apply(answer.GetOutput().GetStateChanges())
}

// pastMoment returns the moment that the batch reads, if a standby could run it, and
// the time that a relative moment was counted back from. Otherwise the moment is 0.
func (p *proxySession) pastMoment() (moment txn.Timestamp, now time.Time) {
	if p.status != protocol.Idle {
		return 0, time.Time{}
	}
	argument := pastOnlyMoment(&p.batch, &p.state)
	if argument == "" || p.state.Pins() != "" {
		return 0, time.Time{}
	}
	now = time.Now()
	at, err := p.state.Moment(p.provider.defaults, argument, now)
	if err != nil || at.Unix() <= 0 || at.After(now) {
		return 0, time.Time{} // the SQL leader will say what is wrong with it
	}
	return txn.Timestamp(at.UnixNano()), now
}

// openingFunc returns the first message for a link to a standby, or to the SQL leader.
type openingFunc func(standby bool) *pb.GatewayMessage

// openAnywhere opens a link to the SQL leader or, failing that, to a standby. Its error
// is 57P03 if there is neither.
func (p *proxySession) openAnywhere(ctx context.Context, opening openingFunc) (*pb.BackendMessage, error) {
	answer, err := p.openOnLeader(ctx, opening)
	if !pgerr.Is(err, pgerr.CannotConnectNow) {
		return answer, err
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if answer := p.openOnStandby(ctx, anyMoment, opening); answer != nil {
		return answer, nil
	}
	return nil, err
}

// openOnLeader tries until a SQL leader accepts the opening or refuses it for good.
func (p *proxySession) openOnLeader(ctx context.Context, opening openingFunc) (*pb.BackendMessage, error) {
	const standby = false
	ctx, cancel := context.WithTimeout(ctx, searchTimeout)
	defer cancel()
	for delay := firstRetryDelay; ctx.Err() == nil; delay = min(2*delay, longestRetryDelay) {
		l, err := p.provider.dialer.DialLeader(ctx)
		if pgerr.Is(err, pgerr.CannotConnectNow) {
			return nil, err
		}
		if err != nil {
			break
		}
		answer, err := p.open(ctx, l, standby, opening(standby))
		if !pgerr.Is(err, pgerr.CannotConnectNow) {
			return answer, err
		}
		select {
		case <-ctx.Done():
		case <-time.After(delay):
		}
	}
	return nil, errNoBackend()
}

// openOnStandby returns nil unless a standby accepts the opening. Its refusal is not
// passed on, because its replicas may not know yet of a role or a database.
func (p *proxySession) openOnStandby(ctx context.Context, moment txn.Timestamp, opening openingFunc) *pb.BackendMessage {
	const standby = true
	l := p.provider.dialer.DialStandby(moment)
	if l == nil {
		return nil
	}
	answer, err := p.open(ctx, l, standby, opening(standby))
	if err != nil {
		return nil
	}
	return answer
}

// open sends the opening to one backend, and attaches the session to it if a session
// starts. Its error is 57P03 if another try may succeed.
func (p *proxySession) open(ctx context.Context, l link.Link, standby bool, opening *pb.GatewayMessage) (*pb.BackendMessage, error) {
	backend := newBackendLink(l)
	backend.standby = standby
	answer := backend.open(ctx, opening)
	if awaitsBatch(answer) {
		backend.startReceiving(p.ctx, p.wake)
		p.backend.Store(backend)
		p.credentials.noteAccepted(opening, standby)
		return answer, nil
	}
	l.Close()
	switch body := answer.GetBody().(type) {
	case *pb.BackendMessage_Identity:
		p.credentials.noteAccepted(opening, standby)
		return answer, nil
	case *pb.BackendMessage_Refused:
		refusal := body.Refused.Err()
		if refusal.Code != pgerr.CannotConnectNow {
			refusal.Severity = "FATAL"
		}
		return nil, refusal
	}
	return nil, errNoBackend()
}

// detach closes the link to the backend, if there is one. The next round needs a new backend.
func (p *proxySession) detach() {
	if backend := p.backend.Swap(nil); backend != nil {
		backend.close()
	}
}
