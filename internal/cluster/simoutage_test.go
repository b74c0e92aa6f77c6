package cluster

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/txdb/txdb/internal/cluster/replica"
	"github.com/txdb/txdb/storage"
	"github.com/txdb/txdb/txn"
)

// spreadSim is a sim of three machines, each with the only replica of one shard.
type spreadSim struct {
	*sim
	holders [3]*machine
	// lost is the shard to lose, and kept the other that is not shard 0. The SQL leader lacks the first.
	lost, kept int
}

func newSpreadSim(t *testing.T) *spreadSim {
	s := &spreadSim{sim: newSim(t, 1), lost: 1, kept: 2}
	peers := []string{"a", "b", "c"}
	for _, address := range peers {
		s.add(address, Config{Peers: peers, Shards: 3, Replicas: 1})
	}
	s.start(s.all()...)
	s.administer("each node has a shard", func(a *Admin) bool {
		for _, shard := range a.Shards() {
			if shard.State != Ready {
				return false
			}
			s.holders[shard.Shard] = s.machinesOf(shard.Replicas)[0]
		}
		return a.epoch.leader.state().MayLeaveOut && !slices.ContainsFunc(a.Nodes(), func(n NodeInfo) bool { return n.Replicas != 1 })
	})
	s.requireProgress(s.all()[0])
	if s.sqlLeader() == s.holders[s.lost] {
		s.lost, s.kept = s.kept, s.lost
	}
	return s
}

func (s *sim) machinesOf(nodes []int) []*machine {
	return slices.DeleteFunc(s.all(), func(m *machine) bool {
		node := m.node.Load()
		return node == nil || !slices.Contains(nodes, node.Number())
	})
}

// engine returns the epoch that takes sessions, and its database.
func (s *sim) engine() (e *epoch, db *txn.DB) {
	s.Helper()
	s.administer("an engine is open", func(a *Admin) bool {
		e, _ = a.epoch.leader.awaitEpoch()
		return e != nil
	})
	return e, e.engine.(*bankEngine).db
}

// auditShard returns why one shard's ledger cannot be read, or "". It must agree with all that clients had heard before.
func (s *sim) auditShard(m *machine, shard int) (failure string) {
	s.mu.Lock()
	outcomes := maps.Clone(s.outcomes)
	s.mu.Unlock()
	b, err := s.ask(m, order{Shard: &shard})
	if err != nil {
		return err.Error()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for id, committed := range outcomes {
		if _, found := b.Ledger[id]; b.Failure == "" && id%3 == shard && found != committed {
			s.Errorf("the client of transfer %d heard committed=%t, and shard %d says otherwise", id, committed, shard)
		}
	}
	for id := range b.Ledger {
		s.outcomes[id] = true // what was seen must stay
	}
	return b.Failure
}

// requireProgressOn requires commits of one round and of two, on shard 0 and on another, which may be the same.
// Then it has their votes settled.
func (s *sim) requireProgressOn(m *machine, shard int) {
	s.Helper()
	for _, from := range []int{spareTwoRoundAccount, spareAccount} {
		s.eventually(m.Address+" commits in the outage", func() bool { return s.transfer(m, from, spareAccount+6+shard, shard) })
	}
	_, db := s.engine()
	db.Maintain()
}

func (s *sim) awaitUnavailable(m *machine, shard int) {
	s.Helper()
	node := m.node.Load()
	s.eventually(m.Address+" reports the shard", func() bool {
		shards := (&Admin{node: node}).Shards()
		return len(shards) == 3 && shards[shard].State == Unavailable && node.Health() != nil
	})
}

func (s *sim) requireRecovery() {
	s.Helper()
	s.awaitReady()
	s.requireProgress(s.all()...)
	for _, m := range s.all() {
		s.eventually(m.Address+" is healthy", func() bool { return m.node.Load().Health() == nil })
	}
	s.eventually("no record of a commit is left", func() bool {
		_, db := s.engine()
		log, err := db.CommitLog()
		return err == nil && len(log) == 0
	})
}

// requireRescue crashes the machines that run, and restarts them. All directories together must give every commit.
func (s *sim) requireRescue() {
	s.Helper()
	running := slices.DeleteFunc(s.all(), func(m *machine) bool { return m.node.Load() == nil })
	var dirs []string
	for _, m := range s.all() {
		s.crash(m)
		dirs = append(dirs, s.survivor(m))
	}
	report, b := s.salvage(false, dirs...)
	if !report.Consistent {
		s.Errorf("the rescue is not consistent: %+v", report)
	}
	s.requireOutcomes(b, s.heard())
	s.start(running...)
}

// TestOutageAtEveryStep loses a shard while a commit over all three is under way.
func TestOutageAtEveryStep(t *testing.T) {
	const lostShard, keptShard, allShards = "the lost shard", "another shard", "all shards"
	for _, c := range []struct {
		step, heldOn  string
		held, applied int32 // on how many shards
		failover      bool
		inDoubt       bool
	}{
		{"vote", lostShard, 1, 2, false, false},
		{"vote", lostShard, 1, 2, true, true},
		{"vote", keptShard, 1, 2, true, false},
		{"settle", allShards, 3, 0, true, true},
		{"prepare", keptShard, 1, 1, true, false},
		{"apply", lostShard, 1, 1, false, false},
	} {
		t.Run(fmt.Sprintf("%s held on %s, failover %t", c.step, c.heldOn, c.failover), func(t *testing.T) {
			t.Parallel()
			s := newSpreadSim(t)
			s.requireRecovery()
			before, _ := s.engine()
			var held, applied atomic.Int32
			resumed := make(chan struct{})
			s.onWrite.Store(new(func(_ *machine, group replica.Group, w replica.Write, done bool) {
				isHeld := c.heldOn == allShards || int(group) == map[string]int{lostShard: s.lost, keptShard: s.kept}[c.heldOn]
				switch {
				case !slices.Contains(stepsOf(w), c.step):
				case done:
					applied.Add(1)
				case isHeld:
					held.Add(1)
					select {
					case <-resumed:
					case <-s.Context().Done():
					}
				}
			}))
			from := map[bool]int{true: twoRoundAccount}[c.step == "prepare" || c.step == "apply"]
			client, asked := s.holders[0], make(chan struct{})
			go func() {
				defer close(asked)
				eventually(func() bool { return s.transfer(client, from, s.lost, s.kept) || held.Load() > 0 })
			}()
			leader := s.sqlLeader()
			s.eventually("the step is reached", func() bool {
				return held.Load() >= c.held && applied.Load() >= c.applied || before.ctx.Err() != nil
			})
			undisturbed := before.ctx.Err() == nil
			s.onWrite.Store(nil)
			s.crash(s.holders[s.lost])
			if c.failover && leader != s.holders[s.lost] {
				s.crash(leader)
				s.start(leader)
			}
			close(resumed)
			<-asked

			s.requireProgressOn(client, s.kept)
			var failure string
			s.eventually("the healthy shard answers", func() bool {
				failure = s.auditShard(client, s.kept)
				return failure == "" || strings.Contains(failure, "outcome")
			})
			after, _ := s.engine()
			if undisturbed && (c.failover || after.leader == before.leader) && c.inDoubt != (failure != "") {
				t.Errorf("a read of the commit's row on a healthy shard gives %q", failure)
			}
			if failure != "" && s.transfer(client, from, spareAccount, 0) {
				t.Error("a balance that is in doubt was changed")
			}
			if c.failover {
				s.requireRescue()
			}
			s.start(s.holders[s.lost])
			s.requireRecovery()
		})
	}
}

// TestOutageKeepsTheEpoch has only maintenance write to the lost shard. It also interrupts a read of that shard.
func TestOutageKeepsTheEpoch(t *testing.T) {
	t.Parallel()
	s := newSpreadSim(t)
	s.eventually("a read is interrupted, and the epoch outlasts the outage", func() bool { // an election may end one
		s.requireRecovery()
		before, db := s.engine()
		victim := s.holders[s.lost]
		if s.sqlLeader() == victim {
			s.lost, s.kept = s.kept, s.lost
			return false
		}
		s.crash(victim)

		client := db.NewClient(0)
		errCanceled := errors.New("canceled by the test")
		client.Interrupt(errCanceled)
		_, _, err := client.Begin(txn.Options{}).Newest().Get(placeOf(s.lost), keyOf(ledger, -1), false)
		client.Close()
		interrupted := strings.Contains(fmt.Sprint(err), errCanceled.Error())

		for _, m := range s.others(victim) {
			s.awaitUnavailable(m, s.lost)
			s.requireProgressOn(m, s.kept)
			s.eventually(m.Address+" refuses a read", func() bool { return strings.Contains(s.auditShard(m, s.lost), "is unavailable") })
		}
		if s.transfer(s.holders[0], 0, 3, s.lost) {
			t.Error("a write to the lost shard was acknowledged")
		}
		s.start(victim)
		s.requireRecovery()
		return interrupted && before.ctx.Err() == nil
	})
}

// TestOutageOfShard0 leaves only standbys.
func TestOutageOfShard0(t *testing.T) {
	t.Parallel()
	s := newSpreadSim(t)
	victim := s.holders[0]
	s.crash(victim)
	for _, m := range s.others(victim) {
		s.awaitUnavailable(m, 0)
		s.eventually(m.Address+" turns clients away", func() bool {
			_, err := s.ask(m, order{})
			return err != nil && strings.Contains(err.Error(), "shard 0 is unavailable")
		})
	}
	s.start(victim)
	s.requireRecovery()
}

// TestWriteToAShardThatCanBeLeftOutProvesNothing cuts off a SQL leader that has a shard to itself.
func TestWriteToAShardThatCanBeLeftOutProvesNothing(t *testing.T) {
	t.Parallel()
	s := newSpreadSim(t)
	holder := s.holders[1]
	s.eventually("a leader that is cut off writes", func() bool {
		s.net.heal()
		e, _ := s.engine()
		if node := holder.node.Load(); e.leader.node != node {
			e.leader.members.TransferLeadership([]int{node.Number()})
			return false
		}
		s.net.isolate(holder.Address)
		arrived := time.Now()
		e.leader.storeOver(e.shards[1].Writer).Save(storage.NumberRecord(storage.CounterRecord, "test", 1))
		if e.wasCurrentAt(arrived) {
			t.Error("it takes itself for the current one")
		}
		return e.shards[1].WroteAfter(arrived)
	})
	s.requireProgressOn(s.holders[0], 2)
	s.net.heal()
	s.requireRecovery()
}

// TestSimulatedOutages takes the majority of a shard from five nodes under load, and changes the SQL leader meanwhile.
func TestSimulatedOutages(t *testing.T) {
	t.Parallel()
	for seed := *firstSeed; seed < *firstSeed+*seeds/2; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			s, random := newSim(t, seed), rand.New(rand.NewPCG(seed, 0))
			s.net.setLossy(true)
			s.start(s.addFounders(5, 3)...)
			stop := s.load(seed)
			for _, crashes := range []bool{true, false} {
				s.awaitReady()
				victims, lost, kept := s.chooseVictims(random)
				left := slices.DeleteFunc(s.all(), func(m *machine) bool { return slices.Contains(victims, m) })
				for _, m := range victims {
					if crashes {
						s.crash(m)
						continue
					}
					for _, other := range left { // the shard keeps its majority, out of the others' reach
						s.net.cut(m.Address, other.Address)
						s.net.cut(other.Address, m.Address)
					}
				}
				s.awaitUnavailable(left[0], lost)
				for range 2 {
					s.requireProgressOn(left[random.IntN(len(left))], kept)
					s.auditShard(left[0], 0)
					s.auditShard(left[0], kept)
					if leader := s.sqlLeader(); slices.Contains(left, leader) {
						s.crash(leader)
						s.start(leader)
					}
				}
				s.net.heal()
				if crashes {
					s.start(victims...)
				}
				s.requireProgress(s.all()[0])
			}
			stop()
			s.net.setLossy(false)
			s.requireRecovery()
			s.requireAgreement()
		})
	}
}

// chooseVictims returns two machines that are a majority of one shard, and not of shard 0.
// kept is another shard that can do without them, or else 0.
func (s *sim) chooseVictims(random *rand.Rand) (victims []*machine, lost, kept int) {
	s.administer("two nodes can be lost", func(a *Admin) bool {
		nodes := random.Perm(5)[:2]
		nodes[0]++
		nodes[1]++
		lost, kept = 0, 0
		for _, shard := range a.Shards() {
			loses := slices.Contains(shard.Replicas, nodes[0]) && slices.Contains(shard.Replicas, nodes[1])
			switch {
			case shard.State != Ready || loses && shard.Shard == 0:
				return false
			case loses:
				lost = shard.Shard
			default:
				kept = shard.Shard
			}
		}
		victims = s.machinesOf(nodes)
		return lost != 0 && a.epoch.leader.state().MayLeaveOut
	})
	return victims, lost, kept
}
