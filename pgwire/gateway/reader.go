package gateway

import (
	"bytes"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/txdb/txdb/pgwire"
	"github.com/txdb/txdb/pgwire/protocol"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/session"
	"github.com/txdb/txdb/sql/session/failover"
	"github.com/txdb/txdb/sql/session/settings"
	"github.com/txdb/txdb/txn/readers"
)

// maxReaderOutput bounds what a round on a reader may send. It is held until the round is known to stand.
const maxReaderOutput = 1 << 20

// ReaderServer runs rounds that only read on this node's reader, for its own gateway.
type ReaderServer struct {
	sessions *session.Manager
	log      *slog.Logger

	mu       sync.Mutex
	backends map[*readerBackend]struct{} // nil once closed
}

// NewReaderServer returns a server, which must be closed.
func NewReaderServer(sessions *session.Manager, log *slog.Logger) *ReaderServer {
	return &ReaderServer{sessions: sessions, log: log, backends: map[*readerBackend]struct{}{}}
}

// Close ends all sessions. The rounds that are running go to the SQL leader.
func (s *ReaderServer) Close() {
	s.mu.Lock()
	backends := slices.Collect(maps.Keys(s.backends))
	s.backends = nil
	s.mu.Unlock()
	for _, b := range backends {
		b.session.Terminate()
	}
	for _, b := range backends {
		b.close()
	}
}

// open returns nil if the session cannot start.
func (s *ReaderServer) open(p *proxySession) *readerBackend {
	login, err := decodeLogin(p.credentials.login)
	if err != nil {
		return nil
	}
	login.Remote = &failover.Remote{PID: p.pid}
	b := &readerBackend{server: s, client: p.client}
	b.in = protocol.NewReader(&b.requests, batchBytes*2)
	b.out = protocol.NewWriter(b)
	b.handler = pgwire.NewHandler(b.in, b.out, b, s.log)

	s.mu.Lock()
	defer s.mu.Unlock()
	if s.backends == nil {
		return nil
	}
	b.session, err = s.sessions.OpenOnReader(b.handler, login, &p.state)
	if err != nil {
		return nil
	}
	b.handler.Attach(b.session)
	s.backends[b] = struct{}{}
	return b
}

// readerBackend has a client's session on a reader. It runs on the proxy's goroutine, and stands in for the socket.
type readerBackend struct {
	server   *ReaderServer
	client   *pgwire.Conn
	session  *session.Session
	handler  *pgwire.Handler
	requests bytes.Reader
	in       *protocol.Reader
	out      *protocol.Writer
	output   []byte // of the last round

	mu     sync.Mutex // held during a round
	closed atomic.Bool
}

func (b *readerBackend) close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.closeLocked()
}

func (b *readerBackend) closeLocked() {
	if b.closed.Swap(true) {
		return
	}
	b.session.Close()
	b.server.mu.Lock()
	defer b.server.mu.Unlock()
	delete(b.server.backends, b)
}

// attempt is the result of a round on a reader.
type attempt struct {
	session.AttemptResult
	unnamed *failover.Statement // if the round has replaced it
}

var notAttempted = attempt{AttemptResult: session.AttemptResult{Outcome: readers.Conflicted}}

// run tries a batch, which is a whole round. If that succeeds, b.output has the answer.
func (b *readerBackend) run(round *batch, state *failover.State, withSnapshot bool, spent time.Duration) (result attempt) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.closed.Load() {
		return notAttempted
	}
	b.output = b.output[:0]
	survives := true
	if b.session.BeginAttempt(state, withSnapshot) {
		b.session.Discount(spent)
		survives = b.handle(round, state)
	}
	result.AttemptResult = b.session.EndAttempt()
	if !survives {
		b.closeLocked()
		if result.Outcome == readers.Succeeded { // its output has no end
			result.Outcome = readers.Conflicted
		}
	} else if round.replacesUnnamed() {
		result.unnamed = b.session.UnnamedStatement()
	}
	return result
}

// handle reports whether the session can run another round.
func (b *readerBackend) handle(round *batch, state *failover.State) (survives bool) {
	defer pgerr.OnPanic(func(*pgerr.Panic) { b.session.GiveUp() }) // the SQL leader will meet it too, and report it
	for name := range round.usedStatements() {
		if b.session.AdoptStatement(state, name) != nil {
			b.session.GiveUp()
			return false
		}
	}
	b.requests.Reset(round.data)
	return b.handler.HandleRound() == nil && b.out.Flush() == nil
}

var errTooMuchOutput = errors.New("the output is too large to hold")

// WriteMessages holds output back.
func (b *readerBackend) WriteMessages(messages []byte) error {
	if len(b.output)+len(messages) > maxReaderOutput {
		b.session.GiveUp()
		return errTooMuchOutput
	}
	b.output = append(b.output, messages...)
	return nil
}

// releaseOutput frees a large buffer.
func (b *readerBackend) releaseOutput() {
	if cap(b.output) > protocol.InitialBufferBytes {
		b.output = nil
	}
}

// The rest of pgwire.Transport has nothing to do, as the session never waits for its client.

func (b *readerBackend) FlushBeforeRead() error  { return b.out.Err() }
func (b *readerBackend) EndRound(byte)           {}
func (b *readerBackend) Wake(bool)               {}
func (b *readerBackend) ResumeReading()          {}
func (b *readerBackend) TuneSocket(settings.TCP) {}
func (b *readerBackend) Disconnected() bool      { return b.client.Disconnected() }
