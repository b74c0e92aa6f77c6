package arbiter

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/txdb/txdb/mvcc"
)

// ceilingLead is how far ahead of the timestamps their saved bound is put.
const ceilingLead = mvcc.Timestamp(time.Second)

// Clock issues timestamps and decides when commits become visible.
//
// Commits are published in timestamp order: Durable is a time up to which every
// commit is both in the stores and on disk. A snapshot is that one number, so a
// reader never has to wait for, or even look at, a transaction in flight.
type Clock struct {
	durable atomic.Uint64
	applied atomic.Uint64 // like durable, but the commits may not be on disk yet

	mu       sync.Mutex
	advanced sync.Cond
	last     mvcc.Timestamp
	ceiling  mvcc.Timestamp
	save     func(ceiling mvcc.Timestamp)
	pending  []*Ticket // in timestamp order
	nApplied int       // how many of pending the applied mark has passed
}

// Ticket is one commit's place in the order.
type Ticket struct {
	Timestamp mvcc.Timestamp
	// OnPublish, if set, runs as the commit becomes visible, in commit order.
	// It must not block or use the Clock.
	OnPublish func()

	applied, synced bool
}

// NewClock returns a clock that starts above the last ceiling saved. It calls
// save, which must be durable, before it issues anything above that.
func NewClock(ceiling mvcc.Timestamp, save func(mvcc.Timestamp)) *Clock {
	c := &Clock{last: max(ceiling, Now()), ceiling: ceiling, save: save}
	c.advanced.L = &c.mu
	c.durable.Store(uint64(c.last))
	c.applied.Store(uint64(c.last))
	return c
}

// StoppedClock returns a clock whose snapshots stay at the given time, for stores
// that nothing commits to.
func StoppedClock(at mvcc.Timestamp) *Clock {
	c := NewClock(at, func(mvcc.Timestamp) {})
	c.durable.Store(uint64(at))
	return c
}

// Skew is added to the wall clock, so that a test can make nodes disagree. It may
// be set only before anything is opened.
var Skew time.Duration

// WallTime returns the time by which leases expire and history is kept.
func WallTime() time.Time { return time.Now().Add(Skew) }

// Now returns the wall clock as a timestamp.
func Now() mvcc.Timestamp { return mvcc.Timestamp(WallTime().UnixNano()) }

// Close saves an exact ceiling, so that the next start is not ahead of time.
func (c *Clock) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.ceiling = c.last
	c.save(c.ceiling)
}

// Durable returns the newest snapshot. It holds every acknowledged commit.
func (c *Clock) Durable() mvcc.Timestamp { return mvcc.Timestamp(c.durable.Load()) }

func (c *Clock) issue(count int) mvcc.Timestamp {
	first := max(c.last+1, Now())
	c.last = first + mvcc.Timestamp(count-1)
	if c.last > c.ceiling {
		c.ceiling = c.last + ceilingLead
		c.save(c.ceiling)
	}
	return first
}

// Reserve returns the first of count timestamps that no commit will have.
func (c *Clock) Reserve(count int) mvcc.Timestamp {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.issue(count)
}

// Tick returns the timestamp of a commit that has nothing to write.
func (c *Clock) Tick() mvcc.Timestamp {
	c.mu.Lock()
	defer c.mu.Unlock()
	t := &Ticket{Timestamp: c.issue(1), applied: true, synced: true}
	c.pending = append(c.pending, t)
	c.advance()
	return t.Timestamp
}

// Begin gives t its timestamp. Later commits stay invisible until Publish(t),
// so nothing in between may fail or wait for a client.
func (c *Clock) Begin(t *Ticket) mvcc.Timestamp {
	c.mu.Lock()
	defer c.mu.Unlock()
	t.Timestamp, t.applied, t.synced = c.issue(1), false, false
	c.pending = append(c.pending, t)
	return t.Timestamp
}

// Applied reports that t's versions can be read on every shard.
func (c *Clock) Applied(t *Ticket) {
	c.mu.Lock()
	defer c.mu.Unlock()
	t.applied = true
	c.advance()
}

// Publish reports that t is applied and durable, and waits until new snapshots
// include it.
func (c *Clock) Publish(t *Ticket) {
	c.mu.Lock()
	defer c.mu.Unlock()
	t.applied, t.synced = true, true
	c.advance()
	for c.Durable() < t.Timestamp {
		c.advanced.Wait()
	}
}

func (c *Clock) advance() {
	before := c.nApplied
	for ; c.nApplied < len(c.pending) && c.pending[c.nApplied].applied; c.nApplied++ {
		c.applied.Store(uint64(c.pending[c.nApplied].Timestamp))
	}
	n := 0
	for ; n < len(c.pending) && c.pending[n].synced; n++ {
		c.durable.Store(uint64(c.pending[n].Timestamp))
		if publish := c.pending[n].OnPublish; publish != nil {
			publish()
		}
	}
	if n > 0 || c.nApplied > before {
		c.advanced.Broadcast()
	}
	c.pending = c.pending[:copy(c.pending, c.pending[n:])]
	c.nApplied -= n
}

// AwaitDurable waits until the commit at ts, and every earlier one, is durable.
func (c *Clock) AwaitDurable(ts mvcc.Timestamp) { c.await(&c.durable, ts) }

// AwaitApplied waits until the commit at ts, and every earlier one, can be read.
func (c *Clock) AwaitApplied(ts mvcc.Timestamp) { c.await(&c.applied, ts) }

func (c *Clock) await(mark *atomic.Uint64, ts mvcc.Timestamp) {
	if mark.Load() >= uint64(ts) {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for mark.Load() < uint64(ts) {
		c.advanced.Wait()
	}
}
