package gateway

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/txdb/txdb/internal/cluster/link"
	"github.com/txdb/txdb/pgwire"
	pb "github.com/txdb/txdb/pgwire/gateway/gatewaypb"
	"github.com/txdb/txdb/pgwire/protocol"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/session"
	"github.com/txdb/txdb/sql/session/failover"
)

// lastReplyGrace is how long a backend waits for the gateway to take its last message.
const lastReplyGrace = 5 * time.Second

// backend is the end of a gateway's link at which the session runs. To its Handler it
// stands in for the client's socket: see backendtransport.go.
type backend struct {
	channel
	server       *BackendServer
	out          *protocol.Writer
	handler      *pgwire.Handler
	session      *session.Session // nil unless the link's opening started one
	pid          int32
	unregistered chan struct{} // closed when the server has forgotten it

	// Other goroutines reach the session's goroutine through these.
	batches       chan incomingBatch
	commitPermits chan struct{}
	woken         chan struct{}
	linkBroken    chan struct{} // closed once the session has been told of the break
	clientGone    atomic.Bool
	scheduleBreak sync.Once

	// The rest belongs to the session's goroutine.
	unread        []byte // of the last batch
	batchesRead   uint32
	askedForBatch bool
	readyStatus   byte   // of a ReadyForQuery that is still in out, or 0
	stateChanges  []byte // a buffer to reuse
	handedBack    bool
}

type incomingBatch struct {
	requests, stateChanges []byte
	spent                  time.Duration
}

func newBackend(server *BackendServer, l link.Link) *backend {
	b := &backend{
		channel:       channel{link: l, wrapChunk: wrapBackendChunk},
		server:        server,
		unregistered:  make(chan struct{}),
		batches:       make(chan incomingBatch, 1),
		commitPermits: make(chan struct{}, 1),
		woken:         make(chan struct{}, 1),
		linkBroken:    make(chan struct{}),
	}
	in := protocol.NewReader(b, int(server.sessions.Defaults().MaxMessage))
	b.out = protocol.NewWriter(b)
	b.handler = pgwire.NewHandler(in, b.out, b, server.log)
	return b
}

// run is the whole life of the link.
func (b *backend) run() {
	opening := &pb.GatewayMessage{}
	if b.receive(opening) != nil {
		return
	}
	lastReply := b.open(opening)

	var receiver sync.WaitGroup
	defer receiver.Wait()
	defer b.link.Close()
	receiver.Go(b.receiveMessages)
	if lastReply == nil {
		isResumed := opening.GetStartSession().GetResume() != nil
		lastReply = b.serveSession(isResumed)
	}

	// Closing the link could lose the last reply, so that is left to the gateway.
	timer := time.AfterFunc(lastReplyGrace, b.link.Close)
	defer timer.Stop()
	if b.send(lastReply) == nil {
		<-b.linkBroken
	}
}

// open acts on a link's first message. It returns the link's last reply, or nil if a session has started.
func (b *backend) open(opening *pb.GatewayMessage) (lastReply *pb.BackendMessage) {
	defer pgerr.OnPanic(func(p *pgerr.Panic) { lastReply = b.closeAfterPanic(p) })
	sessions := b.server.sessions
	if key := opening.GetCancelKey(); key != nil {
		sessions.Cancel(key.Pid, key.Secret)
		return closedMessage(&pb.Closed{})
	}
	if b.server.handingBack.Load() {
		return handedBackMessage
	}
	switch body := opening.Body.(type) {
	case *pb.GatewayMessage_SetSuperuserPassword:
		if err := sessions.SetSuperuserPassword(body.SetSuperuserPassword); err != nil {
			return refusedMessage(err)
		}
		return passwordStoredMessage
	case *pb.GatewayMessage_Identify:
		return b.identify(body.Identify)
	case *pb.GatewayMessage_StartSession:
		if err := b.startSession(body.StartSession); err != nil {
			return refusedMessage(err)
		}
		return nil
	}
	return refusedMessage(pgerr.New(pgerr.ProtocolViolation, "a link cannot open with %T", opening.Body))
}

func (b *backend) closeAfterPanic(p *pgerr.Panic) *pb.BackendMessage {
	b.out.ReportPanic(p, b.server.log)
	return closedMessage(&pb.Closed{Data: b.out.Buffered()})
}

func (b *backend) identify(request *pb.Identify) *pb.BackendMessage {
	login, err := decodeLogin(request.Login)
	if err != nil {
		return refusedMessage(err)
	}
	verifier := b.server.sessions.Identify(&login, request.Exposed)
	identity := &pb.Identity{Role: login.Role, Verifier: verifier}
	return &pb.BackendMessage{Body: &pb.BackendMessage_Identity{Identity: identity}}
}

func (b *backend) startSession(request *pb.StartSession) error {
	login, err := decodeLogin(request.Login)
	if err != nil {
		return err
	}
	login.Remote = &failover.Remote{
		PID:         request.Key.GetPid(),
		Secret:      request.Key.GetSecret(),
		Past:        request.Standby,
		Lost:        failover.Loss(request.Resume.GetLost()),
		Unconfirmed: request.Recheck != nil,
		Forewarn:    b.awaitCommitPermit,
	}
	if asOf := request.Resume.GetAsOf(); asOf != 0 {
		login.Remote.AsOf = time.Unix(0, asOf)
	}
	b.pid = login.Remote.PID
	b.server.claimPID(b)

	if request.Recheck != nil && !b.loginStillHolds(login, request.Recheck) {
		return pgwire.ErrWrongPassword(login.User)
	}
	if request.Resume == nil {
		b.session, err = b.server.sessions.Connect(b.handler, login)
	} else {
		b.session, err = b.server.sessions.Resume(b.handler, login, request.Resume.State)
	}
	return err
}

// loginStillHolds reports whether the role and the password that a standby accepted are the current ones.
func (b *backend) loginStillHolds(login session.Login, accepted *pb.Recheck) bool {
	acceptedRole := login.Role
	verifier := b.server.sessions.Identify(&login, accepted.Exposed)
	return verifier == accepted.Verifier && login.Role == acceptedRole
}

// serveSession returns the link's last reply, once the session has closed.
func (b *backend) serveSession(isResumed bool) (lastReply *pb.BackendMessage) {
	defer pgerr.OnPanic(func(p *pgerr.Panic) { lastReply = b.closeAfterPanic(p) })
	serve := b.handler.Serve
	if isResumed {
		serve = b.handler.ServeResumed
	}
	violated := serve(b.session)
	if b.handedBack {
		return handedBackMessage // without the session's error for the end of its input
	}
	return closedMessage(&pb.Closed{Data: b.out.Buffered(), ProtocolViolation: violated})
}

// receiveMessages takes in the gateway's messages until the link breaks, and then ends the
// session. The two ends take turns, so it never waits for the session and sees a break at once.
func (b *backend) receiveMessages() {
	defer close(b.linkBroken)
	message := &pb.GatewayMessage{}
	for b.receive(message) == nil {
		if b.session != nil && !b.deliver(message) {
			b.link.Close()
		}
	}
	if b.session != nil {
		b.session.Terminate()
	}
}

// deliver passes a message to the session. It reports false if the message is out of turn.
func (b *backend) deliver(message *pb.GatewayMessage) bool {
	switch body := message.Body.(type) {
	case *pb.GatewayMessage_Batch:
		return trySend(b.batches, incomingBatch{body.Batch, message.StateChanges, time.Duration(message.Spent)})
	case *pb.GatewayMessage_CommitPermit:
		return trySend(b.commitPermits, struct{}{})
	case *pb.GatewayMessage_Cancel:
		b.session.Cancel()
		return true
	case *pb.GatewayMessage_ClientGone:
		b.clientGone.Store(true)
		return true
	}
	return false
}

// trySend reports false, without waiting, if the channel is full.
func trySend[T any](c chan<- T, value T) bool {
	select {
	case c <- value:
		return true
	default:
		return false
	}
}
