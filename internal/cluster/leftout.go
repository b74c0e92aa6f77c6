package cluster

// An epoch leaves out the shards that have no majority when it opens, apart from shard 0. Its
// barrier still waits for each of them. Once that is applied, a new epoch takes the shard back.
//
// An earlier epoch may go on writing to a shard that is left out. That is harmless: its timestamps
// are below the bound in shard 0, nobody reads the shard meanwhile, and what it leaves
// there is recovered as after a crash. But such a write does not prove that it still leads.

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/txdb/txdb/internal/cluster/placement"
	"github.com/txdb/txdb/internal/cluster/remote"
	"github.com/txdb/txdb/internal/cluster/replica"
	"github.com/txdb/txdb/storage"
)

// awaitBarriers waits until each shard has the epoch's barrier, or is left out.
func (e *epoch) awaitBarriers() error {
	lt := e.leader
	e.mayLeaveOut.Store(e.topology.MayLeaveOut)
	for _, s := range e.shards {
		lt.refuseSessions(errNotNow("It is waiting for a majority of the replicas of %v", s.Group()))
		if !e.awaitBarrier(s) {
			e.leftOut = append(e.leftOut, s.Group())
		}
	}
	if e.ctx.Err() != nil {
		return context.Cause(e.ctx)
	}
	lt.leftOut.Store(&e.leftOut)
	if len(e.leftOut) > 0 {
		lt.log.Warn("going on without some shards", "shards", fmt.Sprintf("%d", e.leftOut))
		return nil
	}
	e.updateMayLeaveOut()
	e.tasks.Go(func() {
		for sleep(e.ctx, lt.timing.heartbeat) {
			e.updateMayLeaveOut()
		}
	})
	return nil
}

// awaitBarrier reports false if the shard is to be left out, or the epoch has ended.
func (e *epoch) awaitBarrier(s *remote.Store) bool {
	for {
		select {
		case <-s.Fenced():
			return true
		case <-e.ctx.Done():
			return false
		case <-time.After(e.leader.timing.tick):
		}
		if s.Outage() == nil {
			continue
		}
		if e.canGoWithout(s.Group()) {
			return false
		}
		e.leader.cannotOpen.Store(true)
	}
}

// canGoWithout reports whether this epoch or a later one may leave a shard out.
func (e *epoch) canGoWithout(shard replica.Group) bool { return shard != 0 && e.mayLeaveOut.Load() }

// updateMayLeaveOut lets later epochs leave shards out if some node lacks a replica. Otherwise
// a shard has a majority when the members do. The epoch must have its barrier in every shard,
// which shuts out the earlier ones that relied on the old setting.
func (e *epoch) updateMayLeaveOut() {
	t := e.leader.state().Topology
	wanted := len(t.Nodes) > t.Replicas
	if wanted == t.MayLeaveOut {
		return
	}
	e.mayLeaveOut.Store(true) // for as long as a successor may find it set
	err := e.leader.updateTopology(func(t *placement.Topology) error {
		t.MayLeaveOut = wanted
		return nil
	})
	if err == nil { // otherwise the term has ended
		e.mayLeaveOut.Store(wanted)
	}
}

// isLeftOut reports whether the epoch runs without a shard. Its Store in e.shards must then not be used.
func (e *epoch) isLeftOut(shard replica.Group) bool { return slices.Contains(e.leftOut, shard) }

// checkAllShards returns 57P03 if any shard is left out or unavailable.
func (e *epoch) checkAllShards() error {
	if len(e.leftOut) > 0 {
		return errUnavailable(e.leftOut[0])
	}
	return e.leader.checkAllShards()
}

// backends returns the shards as the engine gets them. unconfirmed is from the epoch just before.
func (e *epoch) backends(unconfirmed map[replica.Group][][]byte) (backends []storage.Backend) {
	for _, s := range e.shards {
		shard := s.Group()
		if !e.isLeftOut(shard) {
			backends = append(backends, checkedStore{s, e})
			continue
		}
		backends = append(backends, &storage.LeftOut{
			Refusal:     func() error { return errUnavailable(shard) },
			Stop:        func() { e.fail(fmt.Errorf("cannot write to %v, which is left out", shard)) },
			Unconfirmed: unconfirmed[shard],
		})
	}
	return backends
}

// unconfirmedWrites returns the batches that an epoch, which has ended, never saw applied.
func (e *epoch) unconfirmedWrites() map[replica.Group][][]byte {
	batches := map[replica.Group][][]byte{}
	for _, s := range e.shards {
		batches[s.Group()] = s.Unconfirmed()
	}
	return batches
}

// restartWhenBack asks for a new epoch once a shard that is left out has a majority again.
func (e *epoch) restartWhenBack(shard replica.Group) {
	s := e.shards[shard]
	isAvailable := func(placement.State) bool { return s.Outage() == nil }
	if s.AwaitBarrier() && e.leader.awaitState(e.ctx, isAvailable) {
		notify(e.restart)
	}
}
