package cluster

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/txdb/txdb/internal/cluster/placement"
	"github.com/txdb/txdb/internal/cluster/replica"
	"github.com/txdb/txdb/internal/cluster/verify"
	"github.com/txdb/txdb/mvcc"
	"github.com/txdb/txdb/storage"
)

func (s *sim) commit(m *machine, transfers int) {
	s.Helper()
	for i := range transfers {
		s.eventually("a transfer commits", func() bool { return s.transfer(m, i%(accounts-1), accounts-1, i%3) })
	}
}

func TestLogsAreTruncated(t *testing.T) {
	s := newSim(t, 1)
	s.start(s.addFounders(3, 1)...)
	absent := s.others(s.sqlLeader())[0]
	s.crash(absent)
	const transfers, kept = 400, 100
	present := s.others(absent)
	s.commit(present[0], transfers)
	for _, m := range present {
		logs, err := m.node.Load().dir.Logs()
		s.must(err)
		s.eventually("the log is short", func() bool {
			records, err := logs.LoadAll(storage.RaftLogRecord)
			return err == nil && len(records) < kept
		})
	}
	snapshots := func() int { return strings.Count(s.log.last(1<<30), `snapshot" at=`+absent.Address+` group="shard 0"`) }
	before := snapshots()
	s.start(absent)
	s.requireAgreement()
	if snapshots() == before {
		t.Error("the node caught up without a snapshot")
	}
	s.crash(present[0]) // every majority now needs it
	s.requireProgress(absent)
}

func TestVerifyNamesWhatDiffers(t *testing.T) {
	s := newSim(t, 1)
	machines := s.addFounders(3, 1)
	s.start(machines...)
	s.commit(machines[0], 100)
	plant := func(m *machine, id int) (encoded []byte) {
		store, err := m.node.Load().dir.Shard(0)
		s.must(err)
		b, key := store.NewBatch(), keyOf(ledger+1, id)
		b.SetVersion(key, 1, []byte(m.Address))
		b.Sync()
		return storage.AppendVersioned(nil, key, 1)
	}
	outcomes := func(repair bool) (list []string) {
		for _, f := range s.verify(repair) {
			if f.Outcome != verify.Agrees {
				list = append(list, fmt.Sprintf("%d %s %x %x", f.Node, f.Outcome, f.First, f.Last))
			}
		}
		return list
	}
	odd := s.sqlLeader()
	key := plant(odd, 7)
	if got, want := outcomes(false), fmt.Sprintf("%d differs %x %[2]x", odd.node.Load().Number(), key); !slices.Equal(got, []string{want}) {
		t.Fatalf("got %q, want %q", got, want)
	}
	outcomes(true)
	s.requireAgreement()
	s.requireProgress(machines...)

	for _, m := range machines {
		plant(m, 8)
	}
	if got := outcomes(true); len(got) != 3 || strings.Count(strings.Join(got, ""), verify.Differs) != 3 {
		t.Errorf("with no majority, a repair gives %q", got)
	}
}

func TestVerifyIsNotMisledByOldLinks(t *testing.T) {
	s := newSim(t, 1)
	s.start(s.addFounders(3, 1)...)
	s.administer("a run reaches all replicas", func(a *Admin) bool {
		pool := &a.epoch.shards[0].Conns
		l, err := pool.Dial(2)
		if err != nil {
			return false
		}
		l.Close()
		pool.Put(l)
		findings, err := a.Verify(a.epoch.ctx, false)
		disagrees := func(f Finding) bool { return f.Outcome != verify.Agrees }
		return err == nil && len(findings) == 3 && !slices.ContainsFunc(findings, disagrees)
	})
}

func TestPastIsServedWithoutMajority(t *testing.T) {
	s := newSim(t, 1)
	machines := s.addFounders(3, 3)
	s.start(machines...)
	s.commit(machines[0], 10)
	alone := machines[1].node.Load()
	var then books
	s.eventually("the node has a moment after those", func() bool {
		moment := time.Now()
		for time.Since(moment) < time.Second/2 {
			if l := alone.DialStandby(mvcc.Timestamp(moment.UnixNano())); l != nil {
				l.Close()
				s.net.isolate(machines[1].Address)
				s.commit(machines[0], 1)
				l = alone.DialStandby(mvcc.Timestamp(moment.UnixNano()))
				if l != nil {
					then, _ = placeOrder(l, order{AsOf: moment})
				}
				break
			}
			time.Sleep(time.Millisecond)
		}
		if then.Ledger == nil {
			s.net.heal()
		}
		return then.Ledger != nil
	})
	if err := then.unbalanced(); err != nil || len(then.Ledger) < 10 {
		t.Errorf("the past has %d transfers, and %v", len(then.Ledger), err)
	}
	if l := alone.DialStandby(mvcc.Timestamp(time.Now().UnixNano())); l != nil {
		l.Close()
		t.Error("a node that is cut off claims to hold the present")
	}
}

// TestAddingShardResumes crashes the SQL leader at each stage, under load.
func TestAddingShardResumes(t *testing.T) {
	s := newSim(t, 1)
	s.start(s.addFounders(3, 2)...)
	s.commit(s.all()[0], 30)
	stop := s.load(1)
	for _, stage := range []moveStage{
		{"copying", func(t placement.Topology, group replica.Group, w replica.Write, applied bool) bool {
			return int(group) == t.Shards && w.Position().Seq > 0 && applied
		}},
		{"about to switch", func(_ placement.Topology, _ replica.Group, w replica.Write, applied bool) bool {
			return bytes.Contains(w, []byte(`"purging"`)) && !applied
		}},
		{"switched", func(_ placement.Topology, _ replica.Group, w replica.Write, applied bool) bool {
			return bytes.Contains(w, []byte(`"purging"`)) && applied
		}},
		{"purged", func(t placement.Topology, group replica.Group, _ replica.Write, applied bool) bool {
			return t.Purging && group == replica.Members && !applied
		}},
	} {
		t.Log(stage.name)
		s.crashLeaderAt(stage, s.addShard)
		s.awaitReady()
		s.requireProgress(s.all()[0])
	}
	stop()
	s.administer("there are four more shards", func(a *Admin) bool { return len(a.epoch.shards) == 6 })
	s.requireAgreement()
	s.requireOwnVersions()
}

func TestAddingShardSurvivesItsFirstFollower(t *testing.T) {
	s := newSim(t, 1)
	s.start(s.addFounders(4, 1)...)
	s.requireProgress(s.all()[0])
	s.addShard()
	var follower *machine
	s.administer("the new shard has another voter", func(a *Admin) bool {
		for _, m := range s.others(s.sqlLeader()) {
			if r := m.node.Load().replicas.Get(1); r != nil && slices.Contains(r.Status().Applied.Voters, r.ID) {
				follower = m
			}
		}
		return follower != nil
	})
	s.crash(follower)
	s.administer("the shard is added", func(a *Admin) bool { return len(a.epoch.shards) == 2 })
	s.requireProgress(s.others(follower)...)
}
