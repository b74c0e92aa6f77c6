package clock

import (
	"sync"
	"sync/atomic"

	"github.com/txdb/txdb/mvcc"
)

// Snapshots tracks the snapshots in use, in order to find the horizon: a time that no
// snapshot is below, or ever will be. Versions that only older snapshots could see
// may be collected. It is safe for concurrent use.
type Snapshots struct {
	clock *Clock

	mu      sync.Mutex
	pins    map[*Pin]struct{}
	horizon mvcc.Timestamp
}

// NewSnapshots returns a tracker for stores that were collected up to horizon.
func NewSnapshots(clock *Clock, horizon mvcc.Timestamp) *Snapshots {
	return &Snapshots{clock: clock, pins: map[*Pin]struct{}{}, horizon: horizon}
}

// AdvanceHorizon raises the horizon, at most to limit, and returns it. A snapshot
// exactly at the horizon is safe.
func (s *Snapshots) AdvanceHorizon(limit mvcc.Timestamp) mvcc.Timestamp {
	s.mu.Lock()
	defer s.mu.Unlock()
	horizon := min(limit, s.clock.Durable())
	for pin := range s.pins {
		if pinned := pin.Oldest(); pinned != 0 {
			horizon = min(horizon, pinned)
		}
	}
	s.horizon = max(s.horizon, horizon)
	return s.horizon
}

// Horizon returns the horizon without raising it.
func (s *Snapshots) Horizon() mvcc.Timestamp {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.horizon
}

// Pin holds the horizon at or below the oldest snapshot of one connection, as a
// backend's xmin does in PostgreSQL. One goroutine at a time may change it.
type Pin struct {
	snapshots *Snapshots
	oldest    atomic.Uint64 // 0 while no snapshot is in use
}

// NewPin returns a pin that holds nothing yet. It must be closed.
func (s *Snapshots) NewPin() *Pin {
	pin := &Pin{snapshots: s}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pins[pin] = struct{}{}
	return pin
}

// Close releases the pin for good.
func (p *Pin) Close() {
	p.snapshots.mu.Lock()
	defer p.snapshots.mu.Unlock()
	delete(p.snapshots.pins, p)
}

// Acquire returns the newest snapshot. That and every later one is protected until
// Advance or Release. It takes no mutex.
func (p *Pin) Acquire() mvcc.Timestamp {
	clock := p.snapshots.clock
	if p.oldest.Load() == 0 {
		p.oldest.Store(uint64(clock.Durable()))
	}
	// Read the clock again. An AdvanceHorizon that missed the pin has read the clock
	// already, so its horizon is not above the second reading.
	return clock.Durable()
}

// AcquireAt protects an earlier snapshot. It reports false if the horizon has passed it.
func (p *Pin) AcquireAt(ts mvcc.Timestamp) bool {
	p.snapshots.mu.Lock()
	defer p.snapshots.mu.Unlock()
	if ts < p.snapshots.horizon {
		return false
	}
	if pinned := p.Oldest(); pinned == 0 || ts < pinned {
		p.oldest.Store(uint64(ts))
	}
	return true
}

// Advance gives up the snapshots below oldest.
func (p *Pin) Advance(oldest mvcc.Timestamp) { p.oldest.Store(uint64(oldest)) }

// Release gives up all snapshots.
func (p *Pin) Release() { p.oldest.Store(0) }

// Oldest returns the oldest snapshot that is protected, or 0. Any goroutine may call it.
func (p *Pin) Oldest() mvcc.Timestamp { return mvcc.Timestamp(p.oldest.Load()) }
