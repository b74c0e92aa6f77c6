package pgwire

import (
	"container/list"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"log/slog"
	"net"
	"os"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/txdb/txdb/internal/quota"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/session"
)

// closingGrace is how long a connection that must close waits for its client to read.
const closingGrace = time.Second

// conn is one connection. It is its session's Wire. In a cluster it has two
// halves: the gateway's has no session, and the host's has no server or socket.
type conn struct {
	server  *Server
	tenant  tenant
	hosted  *hosted // set in a host's half
	log     *slog.Logger
	socket  *net.TCPConn
	stream  net.Conn             // the socket, or TLS over it
	tls     *tls.ConnectionState // nil without TLS
	session *session.Session
	in      input
	// certificate is the one that the handshake showed, which the server may since have replaced.
	certificate *x509.Certificate

	out      []byte
	outStart int   // of the message being written
	outErr   error // once set, nothing more is sent

	outMemory quota.Scratch
	writes    atomic.Uint64

	// These are the server's, under its mutex.
	seen    progress
	arrival *list.Element
	evicted atomic.Bool

	copyIn   *copyReader // of the running COPY FROM
	skipping bool        // an error was reported; requests are ignored until Sync
	atRest   bool        // there is no transaction, and no round has begun

	// Buffers for the parts of a request.
	binding session.Binding
	oids    []uint32
}

func newConn(server *Server, socket *net.TCPConn) *conn {
	c := &conn{server: server, log: server.log, socket: socket, stream: socket, in: input{source: socket, limit: int(server.defaults.MaxMessage)}}
	c.tenant = server.backend.newTenant(c)
	return c
}

func fatal(code pgerr.Code, format string, args ...any) *pgerr.Error {
	e := pgerr.New(code, format, args...)
	e.Severity = "FATAL"
	return e
}

var errClientLost = fatal(pgerr.ConnectionFailure, "connection to client lost")

func (c *conn) run() {
	defer c.server.forget(c)
	defer func() { _ = c.stream.Close() }()
	defer pgerr.OnPanic(c.survivePanic)
	if !c.server.track(c, false) {
		return
	}
	if connected, err := c.startUp(); err != nil {
		c.refuse(err)
	} else if connected {
		if !c.server.track(c, true) {
			c.tenant.terminate()
		}
		if c.tenant.serve() {
			c.linger()
		}
	}
	_ = c.flush()
}

// survivePanic keeps a bug that one query meets from ending other connections. A
// panic in the state that transactions share never gets here: txn stops the process.
func (c *conn) survivePanic(p *pgerr.Panic) {
	e, isLimit := p.Cause.(*pgerr.Error) // met where no error can be returned
	if !isLimit {
		c.log.Error("panic while serving a connection", "cause", p.Cause, "stack", string(p.Stack))
		e = pgerr.New(pgerr.InternalError, "internal error: %v", p)
	}
	e.Severity = "FATAL"
	c.out = c.out[:c.outStart]
	c.Report(e, 0)
	_ = c.flushBeforeRead()
}

// serve reports whether it ended by refusing a message, whose rest may be on its way.
func (c *conn) serve(greet func()) (refused bool) {
	defer c.session.Close()
	defer pgerr.OnPanic(c.survivePanic) // first, so that a second panic in Close cannot hide it
	c.in.memory = c.session.Memory()
	for greet(); c.outErr == nil; {
		kind, body, err := c.receive(c.poll)
		switch {
		case err != nil && kind == 0:
			c.session.Fail(err)
			return pgerr.Is(err, pgerr.ProtocolViolation)
		case kind == 'X':
			return false
		case c.skipping && kind != 'S':
			continue
		}
		c.atRest = c.atRest && isStray(kind)
		if err == nil {
			err = c.handle(kind, body)
		}
		if err != nil {
			if !c.session.Fail(err) {
				return pgerr.Is(err, pgerr.ProtocolViolation)
			}
			c.copyIn, c.skipping = nil, true
			_ = c.flushBeforeRead()
		}
		if endsRound(kind) {
			c.skipping = false
			c.ready()
		} else if len(c.out) >= flushBytes {
			_ = c.flush()
		}
	}
	return false
}

func (c *conn) ready() {
	status := c.session.Ready()
	c.out = append(c.out, 'Z', 0, 0, 0, 5, status)
	c.atRest = status == idle
	if c.hosted != nil {
		c.hosted.status = status
	}
	_ = c.flushBeforeRead() // a failure stays in outErr
}

func (c *conn) poll() error {
	if err := c.session.Poll(); err != nil {
		return err
	}
	return c.flush()
}

// receive returns the next message, whose body is valid until the next call.
// It calls woken after each Wake, and gives up if that returns an error.
// An error comes with a kind if the message was skipped for want of memory.
func (c *conn) receive(woken func() error) (kind byte, body []byte, err error) {
	for {
		kind, body, err = c.in.message()
		switch {
		case err == nil:
			return kind, body, nil
		case errors.Is(err, os.ErrDeadlineExceeded):
			// Rearm first: a Wake that comes during woken must not be lost.
			c.rearm()
			if err := woken(); err != nil {
				return 0, nil, err
			}
		case pgerr.Is(err, pgerr.OutOfMemory):
			return kind, nil, err
		case pgerr.Is(err, pgerr.ProtocolViolation):
			return 0, nil, err
		default:
			return 0, nil, errClientLost
		}
	}
}

// Wake fails the current or next read with a timeout. Setting a deadline fails
// only on a closed socket, which needs no waking.
func (c *conn) Wake(closing bool) {
	_ = c.socket.SetReadDeadline(time.Unix(1, 0))
	if closing {
		_ = c.socket.SetWriteDeadline(time.Now().Add(closingGrace))
	}
}

// rearm undoes Wake.
func (c *conn) rearm() {
	if c.socket != nil {
		_ = c.socket.SetReadDeadline(time.Time{})
	}
}

// Disconnected asks the kernel, since unread requests may stand before the end of the stream.
func (c *conn) Disconnected() (gone bool) {
	raw, err := c.socket.SyscallConn()
	if err == nil {
		err = raw.Control(func(fd uintptr) {
			ready, _ := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: pollHangUp}}, 0)
			gone = ready > 0
		})
	}
	return gone || err != nil
}
