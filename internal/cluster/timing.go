package cluster

import (
	"context"
	"sync/atomic"
	"time"
)

// timing holds a node's intervals and timeouts. They decide when to try something else.
// Correctness depends on none of them.
type timing struct {
	tick      time.Duration // of Raft, and between retries
	heartbeat time.Duration // between the SQL leader's heartbeats to each node
	call      time.Duration // for one call to another node
	down      time.Duration // of silence, after which a node counts as down
	handBack  time.Duration // for transactions to finish before a planned end of an epoch
	election  time.Duration // for which a client waits for a SQL leader
	giveUp    time.Duration // without progress, after which work is given up
	gone      time.Duration // of silence, after which a node's replicas are rebuilt elsewhere
}

func newTiming(tick time.Duration) timing {
	return timing{
		tick:      tick,       // by default 75 ms
		heartbeat: 3 * tick,   // 225 ms
		call:      14 * tick,  // 1 s
		down:      33 * tick,  // 2.5 s
		handBack:  40 * tick,  // 3 s
		election:  80 * tick,  // 6 s
		giveUp:    134 * tick, // 10 s
		gone:      800 * tick, // 1 min
	}
}

// sleep reports false if ctx has ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err() == nil
}

// liveness tracks the heartbeat deadline of another node. Its context ends when the
// deadline is missed, and takes with it the links to that node. That is final: a node
// that is heard from again gets a new liveness.
type liveness struct {
	ctx       context.Context
	expire    context.CancelFunc
	timeout   time.Duration
	deadline  *time.Timer
	lastHeard atomic.Pointer[time.Time] // at first, when the liveness was made
}

func newLiveness(parent context.Context, timeout time.Duration) *liveness {
	l := &liveness{timeout: timeout}
	l.ctx, l.expire = context.WithCancel(parent)
	l.deadline = time.AfterFunc(timeout, l.expire)
	l.lastHeard.Store(new(time.Now()))
	return l
}

// expiredLiveness stands for a node that has not been heard from.
func expiredLiveness() *liveness {
	l := newLiveness(context.Background(), time.Hour)
	l.deadline.Stop()
	l.expire()
	return l
}

// renew notes a heartbeat, and reports false if it came too late. Calls must not overlap.
func (l *liveness) renew() bool {
	if !l.deadline.Stop() {
		return false
	}
	l.deadline.Reset(l.timeout)
	l.lastHeard.Store(new(time.Now()))
	return true
}

func (l *liveness) isLive() bool { return l.ctx.Err() == nil }

func (l *liveness) silence() time.Duration { return time.Since(*l.lastHeard.Load()) }
