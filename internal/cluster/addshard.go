package cluster

// A new shard starts as an empty Raft group, and a slotMove fills it. The next epoch then
// hides the moved versions in the old shards, and purges them. A new SQL leader can resume
// or redo each stage.

import (
	"context"
	"errors"
	"time"

	"github.com/txdb/txdb/internal/cluster/placement"
	"github.com/txdb/txdb/internal/cluster/remote"
	"github.com/txdb/txdb/internal/cluster/replica"
)

// attemptIndexGap separates the log indexes of successive groups of one number.
const attemptIndexGap = 1 << 32

// fillWhenAsked fills a new shard whenever the topology asks for one, and sends the move on
// copied once the shard keeps up with the old ones.
func (e *epoch) fillWhenAsked(copied chan<- *slotMove) {
	lt := e.leader
	shard := e.topology.Shards
	canFill := func(s placement.State) bool { return s.IsFilling() && len(s.Unavailable) == 0 }
	for lt.awaitState(e.ctx, canFill) {
		m := e.newSlotMove(shard+1, lt.state().PlacesWithNewShard(), e.shards)
		m.complete = func(t *placement.Topology) { t.Purging = true }
		m.run(func() error { return m.createGroup(shard) }, copied)
		if e.ctx.Err() == nil {
			lt.log.Warn("cannot fill the new shard; starting over", "shard", shard, "error", context.Cause(m.ctx))
			sleep(e.ctx, lt.timing.call)
		}
	}
}

// createGroup starts a shard's Raft group on this node, waits until it has all its replicas, and makes it the target.
func (m *slotMove) createGroup(shard int) error {
	e, lt := m.epoch, m.epoch.leader
	group := replica.Group(shard)
	var firstIndex uint64
	err := lt.updateTopology(func(t *placement.Topology) error {
		t.FirstIndex[shard] += attemptIndexGap
		firstIndex = t.FirstIndex[shard]
		return nil
	})
	if err != nil {
		return err
	}
	if err := lt.node.replicas.Bootstrap(group, firstIndex); err != nil {
		return err
	}
	e.tasks.Go(func() { m.failWithoutLeader(group) })
	if !lt.awaitState(m.ctx, func(s placement.State) bool { return s.IsReplicated(group) }) {
		return context.Cause(m.ctx)
	}
	w := remote.NewWriter(m.ctx, m.fail, lt.stores, group, e.number)
	e.tasks.Go(w.Wait)
	if !w.AwaitBarrier() {
		return context.Cause(m.ctx)
	}
	m.targets[shard] = lt.storeOver(w)
	m.targets[shard].Save(placement.ShardCountRecord(m.shards))
	return nil
}

// failWithoutLeader ends an attempt whose group has lost its majority. While it has only
// two voters, the loss of one node is enough for that.
func (m *slotMove) failWithoutLeader(group replica.Group) {
	lt := m.epoch.leader
	lastLed := time.Now()
	for sleep(m.ctx, lt.timing.heartbeat) {
		if lt.state().Group(group).Leader != 0 {
			lastLed = time.Now()
		} else if time.Since(lastLed) > 2*lt.timing.down {
			m.fail(errors.New("it has no leader"))
		}
	}
}

// purge deletes from the older shards what the newest one took.
func (e *epoch) purge() {
	lt := e.leader
	for _, s := range e.shards[:len(e.shards)-1] {
		for err := e.purgeShard(s); err != nil; err = e.purgeShard(s) {
			if !sleep(e.ctx, lt.timing.call) {
				return
			}
			lt.log.Warn("cannot purge a shard; starting over", "shard", s.Group(), "error", err)
		}
	}
	for _, s := range e.shards {
		s.Filter.Store(nil)
	}
	_ = lt.updateTopology(func(t *placement.Topology) error { // if it fails, the next SQL leader purges again
		t.Purging = false
		return nil
	})
}
