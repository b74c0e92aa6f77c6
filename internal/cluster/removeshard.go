package cluster

// The last shard is removed by a slotMove to all the others. Those are in use, so the move
// runs only in an epoch that has hidden the copies from its start. After the switch the
// shard's replicas are obsolete, and each node deletes its own.

import (
	"context"

	"github.com/txdb/txdb/internal/cluster/placement"
	"github.com/txdb/txdb/internal/cluster/replica"
	"github.com/txdb/txdb/storage"
)

// drain copies the last shard to the others, and then sends the move on copied. After a
// failure it asks for a new epoch, whose barriers shut out the writes of this attempt.
func (e *epoch) drain(copied chan<- *slotMove) {
	lt := e.leader
	last := e.topology.Shards - 1
	m := e.newSlotMove(last, e.topology.PlacesWithoutLastShard(), e.shards[last:])
	m.complete = func(t *placement.Topology) {
		reached := max(t.FirstIndex[last], lt.state().Group(replica.Group(last)).Index)
		t.RemovedIndex = max(t.RemovedIndex, reached+attemptIndexGap)
		t.FirstIndex = t.FirstIndex[:last]
		t.Draining = false
	}
	m.run(m.openRemainingShards, copied)
	if sleep(e.ctx, lt.timing.giveUp) {
		lt.log.Warn("cannot empty the shard; starting over", "shard", last, "error", context.Cause(m.ctx))
		notify(e.restart)
	}
}

// openRemainingShards makes them the targets. It purges what an earlier attempt copied,
// because the source may since have collected the deletion that hides such a version.
func (m *slotMove) openRemainingShards() error {
	e := m.epoch
	for shard, s := range e.shards[:m.shards] {
		if err := e.purgeShard(s); err != nil {
			return err
		}
		m.targets[shard] = e.leader.storeOver(s.Writer)
	}
	return nil
}

// dropReplica deletes an obsolete replica, and its files of data. Readers may outlast
// it, so its empty store stays open until the node stops.
func (n *Node) dropReplica(group replica.Group, id replica.ID) {
	if r := n.replicas.Get(group); r == nil || r.ID != id {
		return
	}
	n.replicas.Drop(group, id)
	store, err := n.dir.Shard(int(group))
	if err != nil {
		n.dir.Fatal(err)
	}
	store.ReportGarbage(storage.Garbage{Bytes: storage.AllBytes, Now: true})
}
