package cluster

import (
	"bytes"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/txdb/txdb/internal/cluster/placement"
	"github.com/txdb/txdb/internal/cluster/replica"
	"github.com/txdb/txdb/sql/pgerr"
)

func noObjection() error { return nil }

// removeShard starts to remove the last shard, and returns its number.
func (s *sim) removeShard() (last int) {
	s.Helper()
	s.administer("a removal is on record", func(a *Admin) bool {
		t := a.epoch.leader.state().Topology
		if last == 0 {
			last = t.Shards - 1
		}
		_ = a.RemoveShard(last, noObjection) // an error may hide a success
		return t.Draining || t.Shards == last
	})
	return last
}

// moveStage is a point in the adding or removing of a shard, known by a write of the SQL leader.
type moveStage struct {
	name    string
	reached func(t placement.Topology, group replica.Group, w replica.Write, applied bool) bool
}

// crashLeaderAt starts a move, crashes the SQL leader when that reaches the stage, and starts the node again.
func (s *sim) crashLeaderAt(stage moveStage, startMove func()) {
	s.Helper()
	var caught atomic.Bool
	victims := make(chan *machine, 1)
	s.onWrite.Store(new(func(m *machine, group replica.Group, w replica.Write, applied bool) {
		node := m.node.Load()
		if node == nil {
			return
		}
		lt := node.leading.Load()
		if lt != nil && stage.reached(lt.state().Topology, group, w, applied) && !caught.Swap(true) {
			s.crash(m)
			victims <- m
		}
	}))
	startMove()
	s.eventually("the stage is reached", caught.Load)
	s.start(<-victims)
}

// TestRemovingShardResumes crashes the SQL leader at each stage, under load. The shard's number is used again each time.
func TestRemovingShardResumes(t *testing.T) {
	s := newSim(t, 1)
	s.start(s.addFounders(3, 3)...)
	s.commit(s.all()[0], 30)
	stop := s.load(1)
	isSwitch := func(t placement.Topology, group replica.Group, w replica.Write) bool {
		return t.Draining && group == replica.Members && bytes.Contains(w, []byte(`"removed_index"`)) &&
			!bytes.Contains(w, []byte(`"draining"`))
	}
	for i, stage := range []moveStage{
		{"copying", func(t placement.Topology, group replica.Group, w replica.Write, applied bool) bool {
			return t.Draining && group == 1 && applied && (w.IsPiece() || slices.Contains(stepsOf(w), "commit alone"))
		}},
		{"about to switch", func(t placement.Topology, group replica.Group, w replica.Write, applied bool) bool {
			return isSwitch(t, group, w) && !applied
		}},
		{"switched", func(t placement.Topology, group replica.Group, w replica.Write, applied bool) bool {
			return isSwitch(t, group, w) && applied
		}},
	} {
		t.Log(stage.name)
		if i > 0 {
			s.addShard()
			s.awaitReady()
		}
		s.crashLeaderAt(stage, func() { s.removeShard() })
		s.administer("two shards are left", func(a *Admin) bool { return len(a.epoch.shards) == 2 })
		s.awaitReady()
		s.requireProgress(s.all()[0])
	}
	stop()
	s.requireAgreement()
	s.requireOwnVersions()

	for _, m := range s.all() {
		s.eventually(m.Address+" drops its replica", func() bool { return m.node.Load().replicas.Get(2) == nil })
	}
	m := s.all()[0]
	m.node.Load().replicas.Drop(2, 0) // waits for the drop under way
	s.crashAndRestart(m)
	if _, err := m.disk.Stat("/data/shard-2"); err == nil {
		t.Error("the removed shard's directory outlasts a restart")
	}
	for shard, code := range map[int]pgerr.Code{0: pgerr.ObjectNotInPrerequisiteState, 2: pgerr.UndefinedObject} {
		s.administer("a removal gives "+string(code), func(a *Admin) bool { return pgerr.Is(a.RemoveShard(shard, noObjection), code) })
	}
}
