package gateway

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/txdb/txdb/internal/cluster/link"
	"github.com/txdb/txdb/pgwire"
	"github.com/txdb/txdb/sql/session"
)

// BackendServer runs, on one engine, the sessions of clients that are connected to gateways.
type BackendServer struct {
	sessions    *session.Manager
	log         *slog.Logger
	handingBack atomic.Bool
	stop        chan struct{} // closed by Close
	workers     sync.WaitGroup

	mu       sync.Mutex
	closed   bool
	backends map[*backend]struct{} // one for each link
	byPID    map[int32]*backend    // those that have asked for a session
}

// NewBackendServer returns a server, which must be closed.
func NewBackendServer(sessions *session.Manager, log *slog.Logger) *BackendServer {
	s := &BackendServer{
		sessions: sessions,
		log:      log,
		stop:     make(chan struct{}),
		backends: map[*backend]struct{}{},
		byPID:    map[int32]*backend{},
	}
	s.workers.Go(func() { s.repeat(pgwire.DisconnectCheckInterval, sessions.DropDisconnected) })
	s.workers.Go(func() { s.repeat(time.Second, sessions.CollectFromReaders) })
	return s
}

// Serve runs a gateway's link until it ends, and closes it. A link that breaks ends its session.
func (s *BackendServer) Serve(l link.Link) {
	defer l.Close()
	b := newBackend(s, l)
	if !s.register(b) {
		return
	}
	defer s.unregister(b)
	b.run()
}

// HandBack returns each session to its gateway once it is outside a transaction, and
// takes no new ones. It waits until none is left or ctx ends.
func (s *BackendServer) HandBack(ctx context.Context) {
	s.handingBack.Store(true)
	s.mu.Lock()
	for b := range s.backends {
		b.Wake(false)
	}
	s.mu.Unlock()
	pgwire.AwaitDrained(ctx, s.backendCount)
}

func (s *BackendServer) backendCount() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.backends)
}

// Close breaks all links and waits for their sessions to end.
func (s *BackendServer) Close() {
	s.mu.Lock()
	if !s.closed {
		s.closed = true
		close(s.stop)
	}
	for b := range s.backends {
		b.link.Close()
	}
	s.mu.Unlock()
	s.workers.Wait()
}

// register records a backend for Close to end. It reports false if Close has begun.
func (s *BackendServer) register(b *backend) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return false
	}
	s.backends[b] = struct{}{}
	s.workers.Add(1)
	return true
}

func (s *BackendServer) unregister(b *backend) {
	defer s.workers.Done()
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.backends, b)
	if s.byPID[b.pid] == b {
		delete(s.byPID, b.pid)
	}
	close(b.unregistered)
}

// claimPID ends any other backend with the same pid, and waits for it. The gateway has
// given that one up, though the break of its link may not have shown here yet.
func (s *BackendServer) claimPID(b *backend) {
	s.mu.Lock()
	previous := s.byPID[b.pid]
	s.byPID[b.pid] = b
	s.mu.Unlock()
	if previous != nil {
		previous.link.Close()
		<-previous.unregistered
	}
}

// repeat does some work regularly until Close.
func (s *BackendServer) repeat(interval time.Duration, work func()) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		select {
		case <-s.stop:
			return
		case <-ticker.C:
			work()
		}
	}
}
