package cluster

// No epoch serves before its barrier is in shard 0. So a majority of that shard's replicas can
// confirm an epoch, which takes fewer messages than the members do once they are more than three.

import (
	"sync"
	"time"

	"github.com/txdb/txdb/internal/cluster/remote"
	"github.com/txdb/txdb/internal/cluster/replica"
	"github.com/txdb/txdb/storage"
)

// isLargeCluster reports whether the SQL leader and one other node are less than a majority of the members.
func isLargeCluster(members *replica.Replica) bool {
	const mostVotersOfSmall = 3
	return len(members.Status().Applied.Voters) > mostVotersOfSmall
}

// epochChecks runs one check at a time, for all callers who asked during the one before.
type epochChecks struct {
	mu           sync.Mutex
	latest, next *epochCheck // the last that has started, and one that has callers and has not
	isRunning    bool
}

type epochCheck struct {
	started   time.Time
	done      chan struct{}
	isCurrent bool // false also if the replicas did not answer
}

// checkAfter returns a check that starts, or has started, after an earlier result of time.Now.
func (e *epoch) checkAfter(moment time.Time) *epochCheck {
	c := &e.checks
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.latest != nil && c.latest.started.After(moment) {
		return c.latest
	}
	if c.next == nil {
		c.next = &epochCheck{done: make(chan struct{})}
	}
	if !c.isRunning {
		c.isRunning = e.leader.node.spawn(e.runChecks)
	}
	return c.next
}

func (e *epoch) runChecks() {
	n := e.leader.node
	for check := e.checks.startNext(); check != nil; check = e.checks.startNext() {
		route := n.routeOf(0)
		latest, err := n.quorum.Epoch(0, route.live, route.voters)
		check.isCurrent = err == nil && latest == e.number
		close(check.done)
	}
}

// startNext returns nil if nobody has asked for another.
func (c *epochChecks) startNext() *epochCheck {
	c.mu.Lock()
	defer c.mu.Unlock()
	check := c.next
	c.next = nil
	c.isRunning = check != nil
	if check != nil {
		check.started = time.Now()
		c.latest = check
	}
	return check
}

// checkedStore starts a check beside each write of a shard that can be left out, since that write will confirm nothing.
type checkedStore struct {
	*remote.Store
	epoch *epoch
}

var _ storage.Backend = checkedStore{}

func (s checkedStore) Submit(changes []byte) (await func()) {
	await = s.Store.Submit(changes)
	if e := s.epoch; e.canGoWithout(s.Group()) {
		e.startConfirmation(time.Now())
	}
	return await
}
