package cluster

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/batchrepr"

	"github.com/txdb/txdb/internal/cluster/placement"
	"github.com/txdb/txdb/internal/cluster/replica"
	"github.com/txdb/txdb/storage"
)

var (
	firstSeed = flag.Uint64("first-seed", 1, "of TestSimulation")
	seeds     = flag.Uint64("seeds", 2, "how many TestSimulation runs")
)

// A seed fixes the faults and the load, but not the order in which goroutines run.
func TestSimulation(t *testing.T) {
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			s, random := newSim(t, seed), rand.New(rand.NewPCG(seed, 0))
			s.net.setLossy(true)
			s.start(s.addFounders(5-int(seed%2)*2, 3)...)
			stop := s.load(seed)
			for _, i := range random.Perm(len(events)) {
				t.Log(events[i].name)
				victim := s.sqlLeader()
				if random.IntN(3) == 0 {
					victim = s.all()[random.IntN(len(s.all()))]
				}
				events[i].run(s, victim)
				s.requireProgress(s.all()[0])
				s.awaitReady()
			}
			stop()
			s.net.setLossy(false)
			s.requireProgress(s.all()...)
			s.requireAgreement()
			s.requireOwnVersions()
			for _, fault := range []string{"lose", "repeat", "reorder", "break"} {
				if s.net.faults[fault] == 0 {
					t.Errorf("the network never did %q", fault)
				}
			}
			t.Logf("readers answered %d times by lookup, and %d at a snapshot", s.reads.byLookup.Load(), s.reads.bySnapshot.Load())
			t.Logf("%d transfers were answered; the network's faults: %v", len(s.outcomes), s.net.faults)
		})
	}
}

var events = []struct {
	name string
	run  func(s *sim, victim *machine)
}{
	{"crash", (*sim).crashAndRestart},
	{"crash all", func(s *sim, _ *machine) {
		for _, m := range s.all() {
			s.crash(m)
		}
		s.start(s.all()...)
	}},
	{"isolate", func(s *sim, victim *machine) { s.partition(victim, victim.Address, "", "", victim.Address) }},
	{"mute", func(s *sim, victim *machine) { s.partition(victim, victim.Address, "") }},
	{"deafen", func(s *sim, victim *machine) { s.partition(victim, "", victim.Address) }},
	{"hang the disk", func(s *sim, victim *machine) {
		victim.syncs.Shut()
		defer victim.syncs.Open()
		s.requireProgress(s.others(victim)...)
	}},
	{"add a shard", func(s *sim, _ *machine) { s.addShard() }},
	{"crash while adding a shard", func(s *sim, victim *machine) {
		s.addShard()
		s.crashAndRestart(victim)
	}},
	{"crash while removing a shard", func(s *sim, victim *machine) {
		s.removeShard()
		s.crashAndRestart(victim)
	}},
	{"replace a node", func(s *sim, victim *machine) {
		s.start(s.add(victim.Address+"'", Config{Join: victim.Address}))
		s.awaitReady()
		s.requireProgress(s.all()...) // with more nodes than copies, the SQL leader may have to read from others
		s.remove(victim)
	}},
	{"retire", func(s *sim, victim *machine) {
		victim.node.Load().Retire()
		s.crashAndRestart(victim)
	}},
}

func (s *sim) crashAndRestart(victim *machine) {
	s.crash(victim)
	s.requireProgress(s.others(victim)...)
	s.start(victim)
}

// partition cuts the links between pairs of addresses, where "" is any.
func (s *sim) partition(victim *machine, pairs ...string) {
	for pair := range slices.Chunk(pairs, 2) {
		s.net.cut(pair[0], pair[1])
	}
	s.requireProgress(s.others(victim)...)
	s.net.heal()
}

// requireOwnVersions fails if a shard is empty, or has kept what a newer one took.
func (s *sim) requireOwnVersions() {
	s.administer("the shards are read", func(a *Admin) bool {
		for shard, store := range a.epoch.shards {
			view := store.Reader.Freeze()
			filter := placement.Filter{Places: a.epoch.topology.Places, Shard: shard}
			versions := 0
			it, err := view.Iterate(storage.FirstVersion, storage.EndKey)
			s.must(err)
			for it.First(); it.Valid(); it.Next() {
				versions++
				if filter.Hides(it.Key(), it.Value()) {
					s.Fatalf("shard %d holds %x, which is another's", shard, it.Key())
				}
			}
			if errors.Join(it.Close(), view.Close()) != nil {
				return false
			}
			if versions == 0 {
				s.Errorf("shard %d is empty", shard)
			}
		}
		return true
	})
}

// stepsOf names the steps of commits that a write carries.
func stepsOf(w replica.Write) (steps []string) {
	if w.IsPiece() {
		return []string{"piece"}
	}
	for changes := range w.Batches() {
		step := ""
		for reader := batchrepr.Read(changes); ; {
			kind, key, _, ok, _ := reader.Next()
			if !ok {
				break
			}
			sets := kind == pebble.InternalKeyKindSet
			switch record := storage.Kind(key[1]); {
			case key[0] != 0 && sets:
				step = "commit alone"
			case key[0] == 0 && record == storage.VoteRecord:
				step = map[bool]string{true: "vote", false: "settle"}[sets]
			case key[0] == 0 && record == storage.PrepareRecord:
				step = map[bool]string{true: "prepare", false: "apply"}[sets]
			case key[0] == 0 && record == storage.DecisionRecord:
				step = map[bool]string{true: "decide", false: "forget"}[sets]
			}
		}
		steps = append(steps, step)
	}
	return steps
}

// TestChangeAtEveryStep stops a commit before and after each of its writes, and there
// changes the shard's leader or the SQL leader.
func TestChangeAtEveryStep(t *testing.T) {
	s := newSim(t, 1)
	s.start(s.addFounders(3, 3)...)
	s.net.setLossy(true)
	for _, step := range []string{"commit alone", "piece", "vote", "settle", "prepare", "decide", "apply", "forget"} {
		for _, applied := range []bool{false, true} {
			for _, change := range changes {
				t.Logf("%s, applied %t: %s", step, applied, change.name)
				s.changeAt(step, applied, change.run)
				if t.Failed() {
					return
				}
			}
		}
	}
	s.net.setLossy(false)
	s.requireAgreement()
}

// stop is a write that is being held up.
type stop struct {
	leader *machine
	group  replica.Group
	write  replica.Write
	resume func()
}

func (s *sim) changeAt(step string, applied bool, change func(*sim, stop)) {
	stops, resumed := make(chan stop, 1), make(chan struct{})
	var caught atomic.Bool
	s.onWrite.Store(new(func(m *machine, group replica.Group, w replica.Write, done bool) {
		if done == applied && slices.Contains(stepsOf(w), step) && !caught.Swap(true) {
			stops <- stop{m, group, w, func() { close(resumed) }}
			select {
			case <-resumed:
			case <-s.Context().Done():
			}
		}
	}))
	asked := make(chan struct{})
	go func() {
		defer close(asked)
		eventually(func() bool {
			switch m, _ := s.serving(); {
			case m == nil:
			case step == "commit alone":
				s.transfer(m, 0, 3, 0)
			case step == "piece":
				s.transfer(m, largeAccount, 7, 2)
			case step == "vote" || step == "settle":
				s.transfer(m, 0, 1, 2)
			default:
				s.transfer(m, twoRoundAccount, 1, 2)
			}
			return caught.Load()
		})
	}()
	s.eventually("the step is reached", caught.Load)
	change(s, <-stops)
	<-asked
	if step == "piece" { // what is left of the last batch must not become part of the next
		s.eventually("a large transfer commits", func() bool { return s.transfer(s.all()[0], largeAccount, 7, 2) })
	}
	s.requireProgress(s.all()[0])
	s.awaitReady()
}

var changes = []struct {
	name string
	run  func(*sim, stop)
}{
	{"the shard changes its leader", func(s *sim, at stop) {
		status := func(m *machine) replica.Status { return m.node.Load().replicas.Get(at.group).Status() }
		term := status(at.leader).Term
		s.eventually("another leads", func() bool {
			for _, m := range s.all() {
				m.node.Load().replicas.Get(at.group).TransferLeadership([]int{1, 2, 3})
			}
			return status(at.leader).Term > term
		})
		at.resume() // it may be before that one has won
	}},
	{"the SQL leader crashes", func(s *sim, at stop) {
		s.crash(at.leader)
		at.resume()
		s.requireProgress(s.others(at.leader)[0])
		s.start(at.leader)
	}},
	{"the SQL leader is deposed, and its write arrives late", func(s *sim, at stop) {
		s.net.isolate(at.leader.Address)
		others := s.others(at.leader)
		s.requireProgress(others[0])
		s.net.heal()
		at.resume()
		for _, m := range s.all() {
			_ = m.node.Load().replicas.Get(at.group).Submit(s.Context(), at.write) // only its effect counts
		}
	}},
}

// TestReplacedLeaderIsSilent gives the SQL leader a slow clock, so that it takes
// itself for the SQL leader long after it has a successor.
func TestReplacedLeaderIsSilent(t *testing.T) {
	s := newSim(t, 1)
	machines := s.addFounders(3, 1)
	slow := machines[0]
	slow.tick = 5 * simTick
	s.start(machines...)
	s.requireProgress(slow)
	s.net.isolate(slow.Address)
	s.eventually("the others commit", func() bool { return s.transfer(machines[1], 0, 1, 0) })
	if node := slow.node.Load(); node.leading.Load() != nil {
		if l, err := node.dial(s.Context(), node.Number(), sessionRequest); err == nil {
			if b, err := placeOrder(gatewayLink{l, node}, order{}); err == nil {
				t.Errorf("the deposed SQL leader answers %+v", b)
			}
		}
	}
	s.net.heal()
	s.requireProgress(slow)
}
