// Package pgwire serves PostgreSQL's wire protocol. It is internal to txdb.
//
// One goroutine does all of a connection's work: it reads the requests, runs
// them, and writes the replies to a round of them at once. The messages of that
// round are decoded and encoded in place, since pgproto3 allocates for each;
// pgproto3 encodes the rest.
//
// In a cluster a Gateway has the socket and a Host has the session. They take
// turns on a link: the gateway sends a batch of requests, and the host replies
// until it needs more. Each reply brings the gateway's copy of the session's
// state up to date, so the session can go on at another host.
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
	// disconnectInterval is how often waiting sessions are checked for a lost client.
	disconnectInterval = 100 * time.Millisecond
	drainInterval      = 10 * time.Millisecond
	acceptRetryDelay   = 50 * time.Millisecond
)

// backend is where a server's sessions run.
type backend interface {
	newTenant(c *conn) tenant
	cancel(pid int32, secret []byte)
	// dropDisconnected ends the sessions that wait on behalf of a client that has gone.
	dropDisconnected()
	// drain ends each session once it is outside a transaction.
	drain()
	connections() int
	setSuperuserPassword(ctx context.Context, verifier string) error
}

// tenant is one connection's session, as its server sees it.
type tenant interface {
	// identify is session.Manager's Identify.
	identify(login *session.Login, exposed bool) (verifier string, err error)
	// connect starts the session. If it succeeds, serve must follow.
	connect(login session.Login) (pid int32, secret []byte, err error)
	// serve reports whether it ended by refusing a message, whose rest may be on its way.
	serve() (refused bool)
	// Any goroutine may call these two after connect.
	terminate()
	terminateUnread()
}

// Server serves the connections of one listener.
type Server struct {
	listener net.Listener
	backend  backend
	defaults *settings.Values
	security Security
	log      *slog.Logger
	stop     chan struct{}
	workers  sync.WaitGroup

	stopListening func() error

	mu       sync.Mutex
	conns    map[*conn]bool // false during start-up
	arrivals list.List      // of those in start-up, the oldest first
}

// Serve starts serving in the background.
func Serve(listener *net.TCPListener, sessions *session.Manager, security Security, log *slog.Logger) *Server {
	return serve(listener, local{sessions}, sessions.Defaults(), security, log)
}

func serve(listener net.Listener, backend backend, defaults *settings.Values, security Security, log *slog.Logger) *Server {
	s := &Server{listener: listener, backend: backend, defaults: defaults, security: security, log: log, stop: make(chan struct{}), conns: map[*conn]bool{}}
	s.stopListening = sync.OnceValue(listener.Close)
	s.workers.Go(s.accept)
	s.workers.Go(s.watchClients)
	return s
}

// Drain stops listening, and ends each connection once it is outside a
// transaction. It waits for that until ctx ends.
func (s *Server) Drain(ctx context.Context) {
	_ = s.stopListening() // Close reports it
	s.backend.drain()
	awaitNone(ctx, s.backend.connections)
}

// SetSuperuserPassword stores the verifier of the first role.
func (s *Server) SetSuperuserPassword(ctx context.Context, verifier string) error {
	return s.backend.setSuperuserPassword(ctx, verifier)
}

// awaitNone waits until count returns zero or ctx ends.
func awaitNone(ctx context.Context, count func() int) {
	for count() > 0 {
		select {
		case <-ctx.Done():
			return
		case <-time.After(drainInterval):
		}
	}
}

// Close stops listening, terminates every connection, and waits for them.
func (s *Server) Close() error {
	close(s.stop)
	err := s.stopListening()
	s.mu.Lock()
	for c, connected := range s.conns {
		if connected {
			c.tenant.terminate()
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
			s.workers.Go(newConn(s, socket.(*net.TCPConn)).run)
		}
	}
}

func (s *Server) watchClients() {
	ticker := time.NewTicker(disconnectInterval)
	defer ticker.Stop()
	for {
		select {
		case <-s.stop:
			return
		case now := <-ticker.C:
			s.dropUnread(now)
			s.backend.dropDisconnected()
		}
	}
}

// track records c for Close. It reports false if it is too late for that.
func (s *Server) track(c *conn, connected bool) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	select {
	case <-s.stop:
		return false
	default:
		s.conns[c] = connected
		if !connected {
			s.arrive(c)
		} else {
			s.arrivals.Remove(c.arrival)
		}
		return true
	}
}

func (s *Server) forget(c *conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.conns, c)
	if c.arrival != nil {
		s.arrivals.Remove(c.arrival)
	}
}
