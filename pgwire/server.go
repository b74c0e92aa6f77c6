// Package pgwire serves PostgreSQL's wire protocol. It is internal to txdb.
//
// A [Server] accepts sockets. For each, a [Conn] does the start-up, TLS and
// authentication, and then hands over to a [Session]. In a single process, which
// [Serve] sets up, that is a [Handler] reading straight from the Conn: one goroutine
// reads the requests, runs them, and writes the replies to a whole round at once.
//
// In a cluster the two halves are on different nodes. Package gateway puts a proxy
// behind the Conn, and a Handler behind the proxy's link. Package protocol has the
// encoding that all of them share.
package pgwire

import (
	"container/list"
	"context"
	"errors"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/txdb/txdb/sql/session"
	"github.com/txdb/txdb/sql/session/settings"
)

const (
	// DisconnectCheckInterval is how often waiting sessions are checked for a client that has gone.
	DisconnectCheckInterval = 100 * time.Millisecond

	drainCheckInterval = 10 * time.Millisecond
	acceptRetryDelay   = 50 * time.Millisecond
)

// SessionProvider gives a Server's connections their sessions, in this process or elsewhere.
type SessionProvider interface {
	// NewSession returns the session, not yet started, of a new connection.
	NewSession(c *Conn) Session
	// Cancel carries out a client's CancelRequest.
	Cancel(pid int32, secret []byte)
	// DropDisconnected ends the sessions that wait on behalf of a client that has gone.
	DropDisconnected()
	// Drain ends each session once it is outside a transaction.
	Drain()
	// Connections counts the sessions that have started and not ended.
	Connections() int
	// SetSuperuserPassword stores the verifier of the first role.
	SetSuperuserPassword(ctx context.Context, verifier string) error
}

// Session is what serves one connection. The connection's goroutine calls Identify,
// Connect and Serve, in that order.
type Session interface {
	// Identify sets the login's role, and returns the verifier that the client must
	// satisfy, or "" if it is trusted. See [session.Manager.Identify].
	Identify(login *session.Login, exposed bool) (verifier string, err error)
	// Connect starts the session, and returns its cancel key. If it succeeds, Serve must follow.
	Connect(login session.Login) (pid int32, secret []byte, err error)
	// Serve answers requests until the session ends. It reports whether the end was a
	// protocol violation, in which case the client may still be sending the bad message.
	Serve() (violated bool)

	// Terminate ends the session with 57P01. Any goroutine may call it after Connect.
	Terminate()
	// TerminateUnread is Terminate for a client that has stopped reading its replies.
	TerminateUnread()
}

// Server serves the connections of one listener.
type Server struct {
	listener      net.Listener
	closeListener func() error // may be called more than once
	sessions      SessionProvider
	defaults      *settings.Values
	security      Security
	log           *slog.Logger
	stop          chan struct{} // closed by Close
	workers       sync.WaitGroup

	mu        sync.Mutex
	conns     map[*Conn]struct{}
	loggingIn list.List // of the *Conn that have no session yet, the oldest first
}

// NewServer starts serving a TCP listener in the background.
func NewServer(listener net.Listener, sessions SessionProvider, defaults *settings.Values, security Security, log *slog.Logger) *Server {
	s := &Server{
		listener:      listener,
		closeListener: sync.OnceValue(listener.Close),
		sessions:      sessions,
		defaults:      defaults,
		security:      security,
		log:           log,
		stop:          make(chan struct{}),
		conns:         map[*Conn]struct{}{},
	}
	s.workers.Go(s.accept)
	s.workers.Go(s.watchClients)
	return s
}

// SetSuperuserPassword stores the verifier of the first role.
func (s *Server) SetSuperuserPassword(ctx context.Context, verifier string) error {
	return s.sessions.SetSuperuserPassword(ctx, verifier)
}

// Drain stops listening, and ends each connection once it is outside a
// transaction. It waits for that until ctx ends.
func (s *Server) Drain(ctx context.Context) {
	_ = s.closeListener() // Close reports the error
	s.sessions.Drain()
	AwaitDrained(ctx, s.sessions.Connections)
}

// AwaitDrained waits until no session is left, or ctx ends.
func AwaitDrained(ctx context.Context, sessionsLeft func() int) {
	for sessionsLeft() > 0 {
		select {
		case <-ctx.Done():
			return
		case <-time.After(drainCheckInterval):
		}
	}
}

// Close stops listening, terminates every connection, and waits for them.
func (s *Server) Close() error {
	close(s.stop)
	err := s.closeListener()
	s.mu.Lock()
	for c := range s.conns {
		if c.loggedIn {
			c.session.Terminate()
		} else {
			_ = c.socket.Close()
		}
	}
	s.mu.Unlock()
	s.workers.Wait()
	return err
}

func (s *Server) accept() {
	for {
		socket, err := s.listener.Accept()
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil: // out of file descriptors, most likely
			s.log.Error("cannot accept a connection", "error", err)
			time.Sleep(acceptRetryDelay)
		default:
			c := newConn(s, socket.(*net.TCPConn))
			s.workers.Go(c.run)
		}
	}
}

// watchClients ends the sessions of clients that have gone or have stopped reading.
func (s *Server) watchClients() {
	ticker := time.NewTicker(DisconnectCheckInterval)
	defer ticker.Stop()
	for {
		select {
		case <-s.stop:
			return
		case now := <-ticker.C:
			s.dropStalledClients(now)
			s.sessions.DropDisconnected()
		}
	}
}

func (s *Server) isClosing() bool {
	select {
	case <-s.stop:
		return true
	default:
		return false
	}
}

// register records a new connection for Close to end. It reports false if Close has begun.
func (s *Server) register(c *Conn) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.isClosing() {
		return false
	}
	s.conns[c] = struct{}{}
	c.loginEntry = s.loggingIn.PushBack(c)
	s.limitLogins()
	return true
}

// markLoggedIn records that a connection has a session. It reports false if Close has
// begun, which then does not terminate that session.
func (s *Server) markLoggedIn(c *Conn) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.isClosing() {
		return false
	}
	c.loggedIn = true
	s.loggingIn.Remove(c.loginEntry)
	return true
}

func (s *Server) unregister(c *Conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.conns, c)
	s.loggingIn.Remove(c.loginEntry) // does nothing if it was removed before
}
