package pgwire

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/txdb/txdb/internal/cluster/link"
	"github.com/txdb/txdb/sql/session"
)

// Host runs the sessions of clients that are connected to gateways.
type Host struct {
	sessions   *session.Manager
	log        *slog.Logger
	dismissing atomic.Bool
	stop       chan struct{}
	workers    sync.WaitGroup

	mu     sync.Mutex
	closed bool
	links  map[*hosted]bool
	byPID  map[int32]*hosted
}

// NewHost returns a host, which must be closed.
func NewHost(sessions *session.Manager, log *slog.Logger) *Host {
	h := &Host{sessions: sessions, log: log, stop: make(chan struct{}), links: map[*hosted]bool{}, byPID: map[int32]*hosted{}}
	h.workers.Go(h.watchClients)
	return h
}

// Serve runs one link until it ends, and closes it. A link that breaks ends its session.
func (h *Host) Serve(l link.Link) {
	defer l.Close()
	s := newHosted(h, l)
	if h.add(s) {
		defer h.remove(s)
		s.run()
	}
}

// Dismiss hands each session back to its gateway once it is outside a transaction,
// and takes no more. It returns when none is left or ctx ends.
func (h *Host) Dismiss(ctx context.Context) {
	h.dismissing.Store(true)
	h.mu.Lock()
	for s := range h.links {
		s.Wake(false)
	}
	h.mu.Unlock()
	awaitNone(ctx, func() int {
		h.mu.Lock()
		defer h.mu.Unlock()
		return len(h.links)
	})
}

// Close breaks all links and waits for their sessions to end.
func (h *Host) Close() {
	h.mu.Lock()
	if !h.closed {
		h.closed = true
		close(h.stop)
	}
	for s := range h.links {
		s.channel.link.Close()
	}
	h.mu.Unlock()
	h.workers.Wait()
}

func (h *Host) add(s *hosted) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if !h.closed {
		h.links[s] = true
		h.workers.Add(1)
	}
	return !h.closed
}

func (h *Host) remove(s *hosted) {
	defer h.workers.Done()
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.links, s)
	if h.byPID[s.pid] == s {
		delete(h.byPID, s.pid)
	}
	close(s.removed)
}

// claimPID ends any other link with the same pid. Its gateway has given it up,
// though the break may not have shown here yet.
func (h *Host) claimPID(s *hosted) {
	h.mu.Lock()
	old := h.byPID[s.pid]
	h.byPID[s.pid] = s
	h.mu.Unlock()
	if old != nil {
		old.channel.link.Close()
		<-old.removed
	}
}

func (h *Host) watchClients() {
	ticker := time.NewTicker(disconnectInterval)
	defer ticker.Stop()
	for {
		select {
		case <-h.stop:
			return
		case <-ticker.C:
			h.sessions.DropDisconnected()
		}
	}
}
