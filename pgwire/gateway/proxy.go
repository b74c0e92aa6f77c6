package gateway

import (
	"context"
	"errors"
	"os"
	"sync/atomic"
	"time"

	"github.com/txdb/txdb/pgwire"
	pb "github.com/txdb/txdb/pgwire/gateway/gatewaypb"
	"github.com/txdb/txdb/pgwire/protocol"
	"github.com/txdb/txdb/sql/parser"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/session"
	"github.com/txdb/txdb/sql/session/failover"
)

// proxySession forwards one client's requests to a backend. It is a pgwire.Session.
type proxySession struct {
	provider *proxyProvider
	client   *pgwire.Conn
	pid      int32
	secret   []byte

	// Other goroutines use these.
	ctx             context.Context // its cause is the error that ends the connection
	stop            context.CancelCauseFunc
	backend         atomic.Pointer[backendLink]             // nil while the session is detached
	reader          atomic.Pointer[readerBackend]           // nil until a round has gone to this node's reader
	stopSearch      atomic.Pointer[context.CancelCauseFunc] // set while it looks for a backend
	canceled        atomic.Bool                             // since the reader was first given the batch
	awaitingClient  atomic.Bool
	awaitingBackend atomic.Bool
	clientGone      chan struct{}

	credentials credentials
	greeting    *pb.BackendMessage // the first backend's answer, from Connect until Serve passes it on

	// What the proxy knows of the SQL session.
	state      failover.State
	status     byte // of the last ReadyForQuery
	readySince time.Time
	// inPipeline says that the status is that of a pipeline's implicit transaction, which the next Sync commits.
	inPipeline bool
	lost       failover.Loss // whether a block was lost, while the session is detached

	batch    batch
	inFlight bool // the batch has been sent, and the backend has not asked for another
	round    round

	isOnReader     bool          // the latest round was tried on the reader
	unnamedChanged bool          // by a round there, since the backend was last sent a batch
	spent          time.Duration // on the reader, by the batch
	shape          parser.Shape  // reused
}

// These end a session whose backend has already told the client why.
var (
	errSessionEnded     = errors.New("the session has ended")
	errBackendViolation = errors.New("the backend met a protocol violation")
)

func errTerminated() error {
	return protocol.Fatal(pgerr.AdminShutdown, "terminating connection due to administrator command")
}

func (p *proxySession) Serve() (violated bool) {
	defer p.close()
	stopWaking := context.AfterFunc(p.ctx, func() {
		p.client.Wake(true)
		if b := p.reader.Load(); b != nil {
			b.session.Terminate()
		}
	})
	defer stopWaking()

	err := p.forwardAll()
	switch {
	case errors.Is(err, errSessionEnded):
		return false
	case errors.Is(err, errBackendViolation):
		return true
	}
	p.client.Out.ReportFatal(err)
	return pgerr.Is(err, pgerr.ProtocolViolation)
}

// forwardAll returns why the session ends.
func (p *proxySession) forwardAll() error {
	if err := p.handleReply(p.greeting); err != nil {
		return err
	}
	p.greeting = nil
	for {
		if err := p.readBatch(); err != nil {
			return err
		}
		if err := p.forwardBatch(); err != nil {
			return err
		}
	}
}

func (p *proxySession) close() {
	p.stop(errSessionEnded)
	p.detach()
	p.closeReaderBackend()
	p.provider.unregister(p)
}

func (p *proxySession) Terminate() { p.stop(errTerminated()) }

func (p *proxySession) TerminateUnread() {
	p.stop(protocol.Fatal(pgerr.ConnectionFailure, "terminating connection because the client stopped reading"))
}

// cancel ends the running statement, or the search for a backend to run it. Any goroutine may call it.
func (p *proxySession) cancel() {
	if stopSearch := p.stopSearch.Load(); stopSearch != nil {
		(*stopSearch)(new(*session.ErrCanceled))
		return
	}
	p.canceled.Store(true)
	if b := p.reader.Load(); b != nil {
		b.session.Cancel()
	}
	if backend := p.backend.Load(); backend != nil {
		_ = backend.send(cancelMessage) // a broken link ends the statement too
	}
}

// wake makes a session that waits for its client call poll. Any goroutine may call it.
func (p *proxySession) wake() {
	if p.awaitingClient.Load() {
		p.client.Wake(false)
	}
}

// readBatch waits for the client's next batch. Meanwhile it passes on what the backend
// sends unasked, such as notifications.
func (p *proxySession) readBatch() error {
	p.awaitingClient.Store(true)
	defer p.awaitingClient.Store(false)
	for {
		if err := p.poll(); err != nil {
			return err
		}
		stopIdleTimer := p.startIdleTimer()
		err := p.batch.read(p.client)
		stopIdleTimer()
		switch {
		case err == nil && p.batch.lastKind == protocol.Terminate:
			return errSessionEnded
		case err == nil:
			return p.poll()
		case errors.Is(err, os.ErrDeadlineExceeded):
			p.client.ResumeReading()
		case pgerr.Is(err, pgerr.ProtocolViolation):
			return err
		default:
			return protocol.ErrClientLost
		}
	}
}

// poll handles the replies that have arrived, and returns an error if the session must end.
func (p *proxySession) poll() error {
	for {
		backend := p.backend.Load() // a reply may detach the session
		if backend == nil || len(backend.replies) == 0 {
			break
		}
		if err := p.handleReply(<-backend.replies); err != nil {
			return err
		}
	}
	if p.provider.draining.Load() && p.status == protocol.Idle && (!p.round.open || p.credentials.login.GetReplication()) {
		p.Terminate()
	}
	return context.Cause(p.ctx)
}

// startIdleTimer enforces the idle timeouts, except that of a transaction which a backend has.
func (p *proxySession) startIdleTimer() (stop func() bool) {
	limit, cause := p.state.IdleLimit(p.status != protocol.Idle)
	if limit == 0 || p.round.open || p.status != protocol.Idle && p.backend.Load() != nil {
		return func() bool { return false }
	}
	timer := time.AfterFunc(limit-time.Since(p.readySince), func() { p.stop(cause) })
	return timer.Stop
}

// forwardBatch has the batch run, and returns when it is the client's turn again. If the
// backend goes away, it sends the batch to the next one when that is certain to be safe.
func (p *proxySession) forwardBatch() error {
	// A backend that has the start of a long message must get the rest too.
	backendNeedsIt := p.batch.isContinuation && p.backend.Load() != nil
	if !p.round.open && p.batch.isNoOpBetweenRounds() && !backendNeedsIt {
		return p.skipRestOfMessage()
	}
	if answered, err := p.readLocally(); answered {
		return err
	}
	p.leaveReader()
	losses := 0
	for {
		beginsRound := !p.round.open && !p.batch.isContinuation
		if beginsRound {
			if err := p.route(); err != nil {
				return p.refuseRound(err)
			}
		}
		backend := p.backend.Load()
		p.addBatchToRound()
		if backend == nil {
			return p.abandonRound(p.errBackendLost())
		}
		p.round.onStandby = backend.standby
		sendErr := backend.sendBatch(p.batch.data, p.takeReaderChanges(), p.spent)
		lastReply, err := p.awaitTurn(backend)
		if err != nil || awaitsBatch(lastReply) {
			return err
		}

		// The link has broken, or the backend has handed the session back without reading the batch.
		if !p.round.open {
			return p.skipRestOfMessage()
		}
		if lastReply.GetHandedBack() == nil {
			losses++
			if sendErr == nil {
				p.updateForecast()
			}
			if !beginsRound || p.round.answered || p.round.inDoubt() || losses == maxLosses {
				return p.abandonRound(p.errBackendLost())
			}
		}
		p.round = round{} // nothing came of it, so it can be sent again
	}
}

// awaitTurn passes on replies until the backend wants another batch or is gone. It returns the last reply.
func (p *proxySession) awaitTurn(backend *backendLink) (*pb.BackendMessage, error) {
	p.awaitingBackend.Store(true)
	defer p.awaitingBackend.Store(false)
	p.inFlight = true
	defer func() { p.inFlight = false }()
	for {
		select {
		case <-p.ctx.Done():
			return nil, context.Cause(p.ctx)
		case <-p.clientGone:
			_ = backend.send(clientGoneMessage) // a broken link shows in the replies
		case reply := <-backend.replies:
			output := reply.GetOutput()
			if awaitsBatch(reply) && output.BatchesRead == backend.batchesSent {
				p.inFlight = false
			}
			if err := p.handleReply(reply); err != nil {
				return nil, err
			}
			if !p.inFlight || output == nil {
				return reply, nil
			}
		}
	}
}

// handleReply acts on a message from the backend, or on nil for a broken link.
func (p *proxySession) handleReply(reply *pb.BackendMessage) error {
	switch body := reply.GetBody().(type) {
	case *pb.BackendMessage_Output:
		return p.handleOutput(body.Output)
	case *pb.BackendMessage_Closed:
		p.client.Out.AppendRaw(body.Closed.Data...)
		if body.Closed.ProtocolViolation {
			return errBackendViolation
		}
		return errSessionEnded
	case *pb.BackendMessage_HandedBack:
		return p.loseBackend(noStatementRunning)
	}
	return p.loseBackend(p.round.open)
}

// handleOutput updates what the proxy knows of the session, and then lets the client see the output.
func (p *proxySession) handleOutput(output *pb.Output) error {
	backend := p.backend.Load()
	if output.Activity == pb.Output_AWAITING_COMMIT_PERMIT {
		p.round.mayCommit = true
		_ = backend.send(commitPermitMessage) // a broken link shows in the replies
	}
	p.trackRound(output)
	if err := p.state.Apply(output.StateChanges); err != nil {
		return err
	}
	if len(output.StateChanges) > 0 {
		p.client.TuneSocket(p.provider.defaults.TCPWith(p.state.Committed))
	}
	if backend.standby && output.ReadyStatus == protocol.Idle && !p.inFlight {
		p.detach() // a standby runs one transaction, and the next is routed anew
	}
	return p.client.Out.Forward(output.Data)
}
