package cluster

import (
	"bytes"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/txdb/txdb/internal/cluster/placement"
	"github.com/txdb/txdb/internal/cluster/replica"
	"github.com/txdb/txdb/sql/pgerr"
	standbytimes "github.com/txdb/txdb/txn/standby"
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
	for i, stage := range []struct {
		name    string
		reached func(t placement.Topology, group replica.Group, w replica.Write, applied bool) bool
	}{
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
		s.removeShard()
		s.eventually("the stage is reached", caught.Load)
		s.start(<-victims)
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

// TestOutage loses the only replica of a shard. The engine may or may not have a write stuck on it.
func TestOutage(t *testing.T) {
	s := newSim(t, 1)
	peers := []string{"a", "b", "c"}
	for _, address := range peers {
		s.add(address, Config{Peers: peers, Shards: 3, Replicas: 1})
	}
	s.start(s.all()...)
	var victim *machine
	var lost int
	s.administer("each node has a shard", func(a *Admin) bool {
		for _, shard := range a.Shards()[1:] {
			for _, m := range s.others(s.sqlLeader()) {
				if slices.Equal(shard.Replicas, []int{m.node.Load().Number()}) {
					victim, lost = m, shard.Shard
				}
			}
		}
		return !slices.ContainsFunc(a.Nodes(), func(n NodeInfo) bool { return n.Replicas != 1 }) && victim != nil
	})
	s.awaitReady()
	s.requireProgress(s.all()...)
	s.administer("shard 0 has a moment for a standby", func(a *Admin) bool {
		_, closed, _ := standbytimes.LoadTimes(a.epoch.leader.storeOver(a.epoch.shards[0].Writer))
		return closed > 0
	})
	s.crash(victim)

	for _, m := range s.others(victim) {
		node := m.node.Load()
		s.eventually(m.Address+" reports the shard", func() bool {
			shards := (&Admin{node: node}).Shards()
			return len(shards) == 3 && shards[lost].State == Unavailable && node.Health() != nil
		})
		s.eventually(m.Address+" refuses a read", func() bool {
			b, err := s.ask(m, order{})
			return strings.Contains(b.Failure, "is unavailable") || err != nil && strings.Contains(err.Error(), "is unavailable")
		})
	}

	// After a restart no engine can open, and the node without shard 0 needs the other's standby.
	for _, m := range s.others(victim) {
		s.crash(m)
	}
	s.start(s.others(victim)...)
	for _, m := range s.others(victim) {
		node := m.node.Load()
		s.eventually(m.Address+" has a standby, and no engine", func() bool {
			_, err := node.DialLeader(t.Context())
			l := node.DialStandby(0)
			if l != nil {
				l.Close()
			}
			return l != nil && err != nil && strings.Contains(err.Error(), "is unavailable")
		})
	}

	s.start(victim)
	s.requireProgress(s.all()...)
	for _, m := range s.all() {
		s.eventually(m.Address+" is healthy", func() bool { return m.node.Load().Health() == nil })
	}
}
