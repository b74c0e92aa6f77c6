// Package clock issues timestamps, decides when commits become visible, and tracks
// the oldest snapshot in use. It is internal to txdb.
//
// A committing transaction calls Begin for its timestamp, Applied once its versions
// can be read, and Publish once they are on disk. Commits are published in timestamp
// order, so Durable is a time up to which every commit is both readable and synced.
// A snapshot is that one number: a reader never has to wait for, or even look at, a
// transaction in flight.
//
// A reader takes its snapshot through a Pin, which keeps the versions that it needs
// from being collected.
package clock

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/txdb/txdb/mvcc"
)

// boundLead is how far ahead of the issued timestamps their saved bound is put.
const boundLead = mvcc.Timestamp(time.Second)

// Clock is the one source of timestamps for all shards. It is safe for concurrent use.
type Clock struct {
	durable atomic.Uint64 // every commit up to this time is readable and on disk
	applied atomic.Uint64 // every commit up to this time is readable

	mu           sync.Mutex
	advanced     sync.Cond      // signalled when durable or applied rises
	last         mvcc.Timestamp // the latest timestamp issued
	bound        mvcc.Timestamp // saved on disk; nothing above it has been issued
	isBusy       bool           // something was issued since the last SaveAhead
	pending      []*Commit      // not yet published, in timestamp order
	appliedCount int            // how many of pending are at or below applied

	saving    sync.Mutex     // keeps the saved bound from falling; is taken after mu
	saved     mvcc.Timestamp // bound, or one that is about to replace it
	saveBound func(mvcc.Timestamp)
}

// Commit is one transaction's place in the commit order.
type Commit struct {
	Timestamp mvcc.Timestamp
	// Preceding is how many timestamps just before its own are to be issued to nobody else.
	Preceding int
	// OnPublish, if set, runs as the commit becomes visible, in commit order.
	// It must not block or use the Clock.
	OnPublish func()

	applied, synced bool
}

// New returns a clock that starts at or above the bound that was last saved, whatever
// the wall clock says. It calls saveBound, which must be durable, before it issues
// anything above that bound.
func New(bound mvcc.Timestamp, saveBound func(mvcc.Timestamp)) *Clock {
	c := &Clock{last: max(bound, Now()), bound: bound, saved: bound, saveBound: saveBound}
	c.advanced.L = &c.mu
	c.durable.Store(uint64(c.last))
	c.applied.Store(uint64(c.last))
	return c
}

// Stopped returns a clock whose snapshots stay at the given time, for stores
// that nothing commits to.
func Stopped(at mvcc.Timestamp) *Clock {
	c := New(at, func(mvcc.Timestamp) {})
	c.durable.Store(uint64(at))
	return c
}

// Advance moves the snapshots of a stopped clock on, to a time that another clock has made durable.
// One goroutine at a time may call it.
func (c *Clock) Advance(to mvcc.Timestamp) {
	if to > c.Durable() {
		c.applied.Store(uint64(to))
		c.durable.Store(uint64(to))
	}
}

// Skew is added to the wall clock, so that a test can make nodes disagree. It may
// be set only before anything is opened.
var Skew time.Duration

// WallTime returns the time by which leases expire and history is kept.
func WallTime() time.Time { return time.Now().Add(Skew) }

// Now returns the wall clock as a timestamp.
func Now() mvcc.Timestamp { return mvcc.Timestamp(WallTime().UnixNano()) }

// Close saves an exact bound, so that the next start is not ahead of the wall clock.
func (c *Clock) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.saving.Lock()
	defer c.saving.Unlock()
	c.bound = c.last
	c.saved = c.last
	c.saveBound(c.bound)
}

// Durable returns the newest snapshot. It holds every acknowledged commit.
func (c *Clock) Durable() mvcc.Timestamp { return mvcc.Timestamp(c.durable.Load()) }

// issue returns the first of count new timestamps. c.mu must be held.
func (c *Clock) issue(count int) mvcc.Timestamp {
	first := max(c.last+1, Now())
	c.last = first + mvcc.Timestamp(count-1)
	c.isBusy = true
	if c.last > c.bound {
		c.bound = c.raiseSaved(c.last, c.last+boundLead)
	}
	return first
}

// raiseSaved saves a new bound, unless the saved one reaches needed. It returns the saved one.
func (c *Clock) raiseSaved(needed, bound mvcc.Timestamp) mvcc.Timestamp {
	c.saving.Lock()
	defer c.saving.Unlock()
	if c.saved < needed {
		c.saveBound(bound)
		c.saved = bound
	}
	return c.saved
}

// SaveAhead renews the bound of a clock in use before it runs out, so that commits do not
// queue behind that sync. It should be called several times in each boundLead, and not after Close.
func (c *Clock) SaveAhead() {
	c.mu.Lock()
	now := max(c.last, Now())
	isDue := c.isBusy && c.bound < now+boundLead/2
	c.isBusy = false
	c.mu.Unlock()
	if !isDue {
		return
	}
	saved := c.raiseSaved(now+boundLead/2, now+boundLead)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.bound = max(c.bound, saved)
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
	commit := &Commit{Timestamp: c.issue(1), applied: true, synced: true}
	c.pending = append(c.pending, commit)
	c.advance()
	return commit.Timestamp
}

// Begin gives a commit its timestamp. Later commits stay invisible until this one
// is published, so nothing in between may fail or wait for a client.
func (c *Clock) Begin(commit *Commit) mvcc.Timestamp {
	c.mu.Lock()
	defer c.mu.Unlock()
	commit.Timestamp = c.issue(commit.Preceding+1) + mvcc.Timestamp(commit.Preceding)
	commit.applied = false
	commit.synced = false
	c.pending = append(c.pending, commit)
	return commit.Timestamp
}

// Applied reports that the commit's versions can be read on every shard.
func (c *Clock) Applied(commit *Commit) {
	c.mu.Lock()
	defer c.mu.Unlock()
	commit.applied = true
	c.advance()
}

// Publish reports that the commit is applied and durable, and waits until new
// snapshots include it.
func (c *Clock) Publish(commit *Commit) {
	c.mu.Lock()
	defer c.mu.Unlock()
	commit.applied = true
	commit.synced = true
	c.advance()
	for c.Durable() < commit.Timestamp {
		c.advanced.Wait()
	}
}

// advance raises applied and durable over the pending commits, each up to the first
// commit that has not got that far. c.mu must be held.
func (c *Clock) advance() {
	appliedBefore := c.appliedCount
	for c.appliedCount < len(c.pending) && c.pending[c.appliedCount].applied {
		c.applied.Store(uint64(c.pending[c.appliedCount].Timestamp))
		c.appliedCount++
	}
	published := 0
	for published < len(c.pending) && c.pending[published].synced {
		commit := c.pending[published]
		c.durable.Store(uint64(commit.Timestamp))
		if commit.OnPublish != nil {
			commit.OnPublish()
		}
		published++
	}
	if published > 0 || c.appliedCount > appliedBefore {
		c.advanced.Broadcast()
	}
	c.pending = slices.Delete(c.pending, 0, published)
	c.appliedCount -= published
}

// AwaitDurable waits until the commit at ts, and every earlier one, is durable.
func (c *Clock) AwaitDurable(ts mvcc.Timestamp) { c.await(&c.durable, ts) }

// AwaitApplied waits until the commit at ts, and every earlier one, can be read.
func (c *Clock) AwaitApplied(ts mvcc.Timestamp) { c.await(&c.applied, ts) }

func (c *Clock) await(watermark *atomic.Uint64, ts mvcc.Timestamp) {
	if watermark.Load() >= uint64(ts) {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for watermark.Load() < uint64(ts) {
		c.advanced.Wait()
	}
}
