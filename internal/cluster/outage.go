package cluster

// An outage is a time in which the cluster has a SQL leader, but some shard has no majority.
// The engine then refuses what needs that shard, and goes on with the rest. If a commit is stuck
// on the shard already, the epoch ends, and the next leaves the shard out: see leftout.go.
//
// No epoch can open without shard 0. Heartbeats tell every node of the outage, so that it then
// turns clients away at once, and can describe the cluster from a standby.

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/txdb/txdb/internal/cluster/placement"
	"github.com/txdb/txdb/internal/cluster/remote"
	"github.com/txdb/txdb/internal/cluster/replica"
	"github.com/txdb/txdb/sql/pgerr"
)

// outage is what the SQL leader says of the cluster during one.
type outage struct {
	nodes    []NodeInfo
	shards   []ShardInfo
	noEngine bool // the SQL leader takes no sessions, and not just between two epochs
}

// err names the first shard that is unavailable.
func (o *outage) err() *pgerr.Error {
	first := slices.IndexFunc(o.shards, func(s ShardInfo) bool { return s.State == Unavailable })
	return errUnavailable(replica.Group(first))
}

func errUnavailable(shard replica.Group) *pgerr.Error {
	detail := "Until they are back, its rows cannot be used and the catalog cannot be changed."
	if shard == 0 {
		detail = "The cluster takes no writes until they are back."
	}
	return errNotNow("%v is unavailable: a majority of its replicas cannot be reached", shard).
		WithDetail("%s", detail).
		WithHint("txdb_shards and txdb_nodes show which nodes are missing.")
}

// findUnavailable updates lt.unavailable. Only runPlacement calls it.
func (lt *leaderTerm) findUnavailable(s placement.State) {
	var found []replica.Group
	for shard := range replica.Group(s.Shards) {
		if s.Group(shard).Leader != 0 || lt.lastLed[shard].IsZero() {
			lt.lastLed[shard] = time.Now()
			continue
		}
		// Its nodes may all answer the SQL leader, and yet not reach each other.
		if s.LacksMajority(shard) || time.Since(lt.lastLed[shard]) > lt.timing.giveUp {
			found = append(found, shard)
		}
	}
	before := *lt.unavailable.Swap(&found)
	switch {
	case slices.Equal(found, before):
	case len(found) == 0:
		lt.log.Info("all shards are available again")
	default:
		lt.log.Error("some shards have no majority", "shards", fmt.Sprintf("%d", found))
	}
}

// checkShard returns 57P03 if a shard is unavailable.
func (lt *leaderTerm) checkShard(shard replica.Group) error {
	if slices.Contains(*lt.unavailable.Load(), shard) {
		return errUnavailable(shard)
	}
	return nil
}

// checkAllShards returns 57P03 if any shard is unavailable.
func (lt *leaderTerm) checkAllShards() error {
	if shards := *lt.unavailable.Load(); len(shards) > 0 {
		return errUnavailable(shards[0])
	}
	return nil
}

// describeOutage returns nil if there is none.
func (lt *leaderTerm) describeOutage(s placement.State) *outage {
	if len(s.Unavailable) == 0 {
		return nil
	}
	lt.mu.Lock()
	defer lt.mu.Unlock()
	return &outage{nodes: describeNodes(s), shards: describeShards(s), noEngine: lt.serving == nil && lt.cannotOpen.Load()}
}

// failIfStuck ends the epoch once a write waits for an unavailable shard, since all later commits would
// wait behind it. What maintenance has only offered holds nobody up, and stays queued.
func (e *epoch) failIfStuck() {
	lt := e.leader
	for sleep(e.ctx, lt.timing.heartbeat) {
		for _, s := range e.shards {
			if s.Outage() != nil && s.IsAwaited() && e.isStuck(s) && s.Outage() != nil {
				e.fail(fmt.Errorf("cannot write to %v, which has no majority", s.Group()))
			}
		}
	}
}

// isStuck reports whether a shard's writes fail to finish soon.
func (e *epoch) isStuck(s *remote.Store) bool {
	finished := make(chan struct{})
	e.tasks.Go(func() { _ = s.BetweenWrites(func() { close(finished) }) }) // it fails only if the epoch has ended
	select {
	case <-finished:
		return false
	case <-time.After(e.leader.timing.call / 2):
		return true
	}
}

// currentOutage returns what a live SQL leader last said of an outage, or nil.
func (n *Node) currentOutage() *outage {
	if !n.HasSQLLeader() {
		return nil
	}
	return n.outage.Load()
}

// Health says why the cluster cannot serve this node's clients in full, or returns nil.
func (n *Node) Health() error {
	if !n.HasSQLLeader() {
		return errors.New("no majority of the cluster is within reach")
	}
	if o := n.currentOutage(); o != nil {
		return errors.New(o.err().Message)
	}
	return nil
}
