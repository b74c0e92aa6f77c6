// Package pgwire serves PostgreSQL's wire protocol. It is internal to txdb.
//
// One goroutine does all of a connection's work: it reads the requests, runs
// them, and writes the replies to a round of them at once. The messages of that
// round are decoded and encoded in place, since pgproto3 allocates for each;
// pgproto3 encodes the rest.
package pgwire

import (
	"container/list"
	"context"
	"errors"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/txdb/txdb/internal/session"
)

const (
	// disconnectInterval is how often waiting sessions are checked for a lost client.
	disconnectInterval = 100 * time.Millisecond
	drainInterval      = 10 * time.Millisecond
	acceptRetryDelay   = 50 * time.Millisecond
)

// Server serves the connections of one listener.
type Server struct {
	listener *net.TCPListener
	sessions *session.Manager
	security Security
	log      *slog.Logger
	stop     chan struct{}
	workers  sync.WaitGroup

	stopListening func() error

	mu       sync.Mutex
	conns    map[*conn]*session.Session // nil during start-up
	arrivals list.List                  // of those in start-up, the oldest first
}

// Serve starts serving in the background.
func Serve(listener *net.TCPListener, sessions *session.Manager, security Security, log *slog.Logger) *Server {
	s := &Server{listener: listener, sessions: sessions, security: security, log: log, stop: make(chan struct{}), conns: map[*conn]*session.Session{}}
	s.stopListening = sync.OnceValue(listener.Close)
	s.workers.Go(s.accept)
	s.workers.Go(s.watchClients)
	return s
}

// Drain stops listening, and ends each connection once it is outside a
// transaction. It waits for that until ctx ends.
func (s *Server) Drain(ctx context.Context) {
	_ = s.stopListening() // Close reports it
	s.sessions.Drain()
	for s.sessions.Stats().Connections > 0 {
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
	for c, session := range s.conns {
		if session != nil {
			session.Terminate()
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
		socket, err := s.listener.AcceptTCP()
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil: // out of file descriptors, most likely
			s.log.Error("cannot accept a connection", "error", err)
			time.Sleep(acceptRetryDelay)
		default:
			s.workers.Go(newConn(s, socket).run)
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
			s.sessions.DropDisconnected()
		}
	}
}

// track records c for Close. It reports false if it is too late for that.
func (s *Server) track(c *conn) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	select {
	case <-s.stop:
		return false
	default:
		if s.conns[c] = c.session; c.session == nil {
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
	if delete(s.conns, c); c.arrival != nil {
		s.arrivals.Remove(c.arrival)
	}
}
