package pgwire

import (
	"errors"
	"log/slog"
	"os"

	"github.com/txdb/txdb/pgwire/protocol"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/session"
	"github.com/txdb/txdb/sql/session/settings"
)

// Transport is what lies under a Handler's reader and writer: the client's socket, or
// a link to the gateway that has the socket.
type Transport interface {
	// FlushBeforeRead makes sure that the client gets the buffered output before the
	// Handler next waits for input or returns. It need not send the output at once.
	FlushBeforeRead() error
	// EndRound is FlushBeforeRead for output that ends in ReadyForQuery with this status.
	EndRound(status byte)

	// Wake fails the current or next read with os.ErrDeadlineExceeded. If closing, it also
	// stops waiting for a client that does not read. Any goroutine may call it.
	Wake(closing bool)
	// ResumeReading lets reads wait again after Wake has failed one.
	ResumeReading()
	// Disconnected reports whether the client has gone. Any goroutine may call it.
	Disconnected() bool
	// TuneSocket sets the options of the client's socket.
	TuneSocket(settings.TCP)
}

// Handler runs a client's requests on a SQL session. It is that session's
// [session.Wire]: the Writer encodes its results, and the Transport wakes it.
type Handler struct {
	*protocol.Writer
	Transport
	in      *protocol.Reader
	log     *slog.Logger
	session *session.Session

	copyIn   *copyReader // of the running COPY FROM
	skipping bool        // an error was reported, so requests are ignored until Sync
	idle     bool        // there is no transaction, and no round has begun

	// Buffers that are reused from one request to the next.
	binding   session.Binding
	paramOIDs []uint32
}

// NewHandler returns a Handler to connect or resume a session with. Pass that session to Serve.
func NewHandler(in *protocol.Reader, out *protocol.Writer, transport Transport, log *slog.Logger) *Handler {
	return &Handler{Writer: out, Transport: transport, in: in, log: log}
}

// Skipping reports whether the round has failed, so that its requests are ignored until Sync.
func (h *Handler) Skipping() bool { return h.skipping }

// Idle reports whether the session is outside a transaction and no part of a round has arrived.
func (h *Handler) Idle() bool { return h.idle && h.in.IsEmpty() }

// Serve sends a new session's first ReadyForQuery, answers requests until the session
// ends, and closes it. It reports whether the end was a protocol violation.
func (h *Handler) Serve(s *session.Session) (violated bool) { return h.serve(s, h.endRound) }

// ServeResumed is Serve for a session that began on another node, whose client is not
// waiting for ReadyForQuery.
func (h *Handler) ServeResumed(s *session.Session) (violated bool) {
	return h.serve(s, func() { h.idle = s.Idle() })
}

func (h *Handler) serve(s *session.Session, begin func()) (violated bool) {
	h.Attach(s)
	defer s.Close()
	defer pgerr.OnPanic(h.reportPanic) // runs before Close, so that a second panic there cannot hide the first
	begin()
	var err error
	for err == nil {
		err = h.HandleRound()
	}
	return pgerr.Is(err, pgerr.ProtocolViolation)
}

// Attach takes the place of Serve, for a caller that calls HandleRound and closes the session itself.
func (h *Handler) Attach(s *session.Session) {
	h.session = s
	h.in.ChargeTo(s.Memory())
	h.ChargeTo(s.Memory())
}

func (h *Handler) reportPanic(p *pgerr.Panic) {
	h.ReportPanic(p, h.log)
	_ = h.FlushBeforeRead()
}

// errTerminate stands for the client's request to end the session.
var errTerminate = errors.New("the client has ended the session")

// HandleRound answers requests up to the next ReadyForQuery. An error means that the session must end, and
// the client has been told what it can be.
func (h *Handler) HandleRound() error {
	for h.Err() == nil {
		kind, body, err := h.receive(h.poll)
		switch {
		case err != nil && kind == noMessage:
			h.session.Fail(err)
			return err
		case kind == protocol.Terminate:
			return errTerminate
		case h.skipping && kind != protocol.Sync:
			continue
		}
		h.idle = h.idle && protocol.IsNoOpBetweenRounds(kind)
		if err == nil {
			err = h.dispatch(kind, body)
		}
		if err != nil {
			survives := h.session.Fail(err)
			if !survives {
				return err
			}
			h.copyIn = nil
			h.skipping = true
			_ = h.FlushBeforeRead()
		}
		if protocol.EndsRound(kind) {
			h.endRound()
			return nil
		}
		_ = h.FlushIfFull()
	}
	return h.Err()
}

func (h *Handler) endRound() {
	h.skipping = false
	status := h.session.Ready()
	h.ReadyForQuery(status)
	h.idle = status == protocol.Idle
	h.EndRound(status)
}

// poll lets a session that was woken between requests send notifications, or end.
func (h *Handler) poll() error {
	if err := h.session.Poll(); err != nil {
		return err
	}
	return h.Flush()
}

// noMessage is the message type that receive returns when no more can be read.
const noMessage = 0

// receive returns the next message, whose body is valid until the next call. It calls
// onWake after each Wake, and gives up if that returns an error. An error comes with
// a real type only if that message was skipped for want of memory.
func (h *Handler) receive(onWake func() error) (kind byte, body []byte, err error) {
	for {
		kind, body, err = h.in.Message()
		switch {
		case err == nil:
			return kind, body, nil
		case errors.Is(err, os.ErrDeadlineExceeded):
			h.ResumeReading() // first, so that a Wake that comes during onWake is not lost
			if err := onWake(); err != nil {
				return noMessage, nil, err
			}
		case pgerr.Is(err, pgerr.OutOfMemory):
			return kind, nil, err
		case pgerr.Is(err, pgerr.ProtocolViolation):
			return noMessage, nil, err
		default:
			return noMessage, nil, protocol.ErrClientLost
		}
	}
}
