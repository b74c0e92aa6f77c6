//go:build conformance

package conformance

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/txdb/txdb/internal/testutil/harness"
)

var (
	soak      = flag.Duration("soak", 0, "how long to go on with rounds of faults, in random order")
	faultTime = flag.Duration("fault-time", time.Second, "how long a fault lasts after the other nodes have recovered")
)

// slowFailover is far above the target of 5 s, which the benchmark measures on a quiet machine.
const slowFailover = 20 * time.Second

// trial is one fault on a cluster under load.
type trial struct {
	*testing.T
	*harness.Cluster
	network *harness.Router
	bank    *bank
	leader  *harness.Node
	others  []*harness.Node // in random order
	// leaving is the one node whose clients may get errors from a planned move.
	leaving *harness.Node
}

// fault does harm and undoes it.
type fault struct {
	name    string
	run     func(*trial)
	planned bool // it must cause no error
	slow    bool // only with -full
}

var faults = []fault{
	{name: "kill the arbiter", run: func(t *trial) { t.kill(t.leader) }},
	{name: "kill another node", run: func(t *trial) { t.kill(t.others[0]) }},
	{name: "kill all", run: (*trial).killAll},
	{name: "pause the arbiter", run: func(t *trial) { t.pause(t.leader) }},
	{name: "pause another node", run: func(t *trial) { t.pause(t.others[0]) }, slow: true},
	{name: "cut off the arbiter", run: func(t *trial) { t.partition(t.leader, t.network.Cut) }},
	{name: "cut off another node", run: func(t *trial) { t.partition(t.others[0], t.network.Cut) }, slow: true},
	{name: "drop the arbiter's packets", run: func(t *trial) { t.partition(t.leader, t.network.Drop) }, slow: true},
	{name: "drop packets to another node", run: func(t *trial) { t.partition(t.others[0], reversed(t.network.Drop)) }, slow: true},
	{name: "block calls to the arbiter", run: func(t *trial) { t.partition(t.leader, reversed(t.network.Block)) }},
	{name: "block the arbiter's calls", run: func(t *trial) { t.partition(t.leader, t.network.Block) }, slow: true},
	{name: "block another node's calls", run: func(t *trial) { t.partition(t.others[0], t.network.Block) }, slow: true},
	{name: "cut one link", run: (*trial).cutOneLink, slow: true},
	{name: "skew clocks", run: (*trial).skewClocks},
	{name: "terminate the arbiter", run: (*trial).terminateLeader, planned: true},
	{name: "add a shard", run: func(t *trial) { t.addShard(func() { command(t.T, t.others[0], "add-shard") }) }, planned: true},
	{name: "add a node and remove the arbiter", run: (*trial).replaceLeader, planned: true},
	{name: "kill the arbiter while adding a shard", run: func(t *trial) { t.addShard(t.crashAddingShard) }},
}

func startRouter(t *testing.T) *harness.Router {
	router, err := harness.NewRouter()
	must(t, err)
	t.Cleanup(func() { must(t, router.Close()) })
	return router
}

func TestClusterFaults(t *testing.T) {
	chosen := slices.DeleteFunc(slices.Clone(faults), func(f fault) bool { return f.slow && !*full })
	levels := []string{"serializable", "snapshot", "serializable", "read-committed", "repeatable-read"}
	for round, start := 0, time.Now(); round == 0 || time.Since(start) < *soak && !t.Failed(); round++ {
		t.Run(fmt.Sprint("round ", round+1), func(t *testing.T) {
			network := startRouter(t)
			c := startCluster(t, network)
			must(t, c.CreatePulse(t.Context()))
			bank := openBank(t, c)
			for _, f := range chosen {
				level := levels[round%len(levels)]
				if !t.Run(f.name, func(t *testing.T) { (&trial{T: t, Cluster: c, network: network, bank: bank}).run(f, level) }) {
					return // the cluster may be in any state
				}
			}
			command(t, c.Nodes[0], "verify")
		})
		rand.Shuffle(len(chosen), func(i, j int) { chosen[i], chosen[j] = chosen[j], chosen[i] })
	}
}

// run makes sure that both loads work before the fault and after it, and then checks what they did.
func (t *trial) run(f fault, level string) {
	founders := slices.Clone(t.Nodes)
	stopBank := t.bank.serve(founders)
	defer stopBank()
	stress := startStress(t.T, t.Cluster, level, rand.Uint64())
	func() {
		defer stress.finish(t.T)
		t.must(stress.awaitProgress(t.Context()), t.bank.awaitTransfers(t.Context(), founders))
		t.leader = leaderOf(t.T, t.Cluster)
		t.others = t.Others(t.leader)
		rand.Shuffle(len(t.others), func(i, j int) { t.others[i], t.others[j] = t.others[j], t.others[i] })
		f.run(t)
		t.must(t.AwaitReady(t.Context()))
		staying := slices.DeleteFunc(founders, func(node *harness.Node) bool { return !slices.Contains(t.Nodes, node) })
		t.must(stress.awaitProgress(t.Context()), t.bank.awaitTransfers(t.Context(), staying))
	}()
	for node, failures := range stopBank() {
		if f.planned && node != t.leaving {
			t.Errorf("%s gave %d errors, the first being: %v", node.Name, len(failures), failures[0])
		}
	}
	t.bank.reconcile(t.T, t.Cluster)
}

func (t *trial) must(errs ...error) {
	t.Helper()
	must(t.T, errors.Join(errs...))
}

// endure requires the nodes to commit despite the fault that has just begun, and lets it last.
func (t *trial) endure(nodes []*harness.Node) {
	t.Helper()
	took, err := harness.TimeToCommit(t.Context(), nodes)
	t.must(err)
	t.Logf("commits went on after %.2f s", took.Seconds())
	if took > slowFailover {
		t.Errorf("that is over %v", slowFailover)
	}
	lasted := time.After(*faultTime)
	t.must(t.bank.awaitTransfers(t.Context(), nodes))
	<-lasted
}

func (t *trial) kill(victim *harness.Node) {
	t.must(victim.Kill())
	t.endure(t.Others(victim))
	t.must(victim.Start(t.Context()))
}

func (t *trial) killAll() {
	for _, node := range t.Nodes {
		t.must(node.Signal(syscall.SIGKILL))
	}
	for _, node := range t.Nodes {
		t.must(node.Kill())
	}
	// The former SQL leader comes last, so its disk alone cannot save a commit.
	t.must(harness.StartAll(t.Context(), t.others))
	t.endure(t.others)
	t.must(t.leader.Start(t.Context()))
}

func (t *trial) pause(victim *harness.Node) {
	t.must(victim.Pause())
	defer func() { t.must(victim.Resume()) }()
	t.endure(t.Others(victim))
}

type linkFault func(from, to *harness.Node) error

func reversed(harm linkFault) linkFault {
	return func(from, to *harness.Node) error { return harm(to, from) }
}

// partition harms the links from a node to all others.
func (t *trial) partition(victim *harness.Node, harm linkFault) {
	defer func() { t.must(t.network.Heal()) }()
	for _, other := range t.Others(victim) {
		t.must(harm(victim, other))
	}
	t.endure(t.Others(victim))
}

// cutOneLink leaves two majorities, which share the third node.
func (t *trial) cutOneLink() {
	defer func() { t.must(t.network.Heal()) }()
	t.must(t.network.Cut(t.leader, t.others[0]))
	t.endure(t.others[1:])
}

// skewClocks sets the SQL leader's possible successors ahead and behind, and then changes the SQL leader twice. The clocks stay skewed.
func (t *trial) skewClocks() {
	for i, offset := range []time.Duration{time.Hour, -time.Hour} {
		t.others[i].ClockOffset = offset
		t.must(t.others[i].Kill(), t.others[i].Start(t.Context()))
		t.must(t.AwaitReady(t.Context()))
	}
	for range 2 {
		t.kill(leaderOf(t.T, t.Cluster))
		t.must(t.AwaitReady(t.Context()))
	}
}

func (t *trial) terminateLeader() {
	t.leaving = t.leader
	t.must(t.leader.Signal(syscall.SIGTERM), t.leader.Wait(t.Context()))
	t.endure(t.others)
	t.must(t.leader.Start(t.Context()))
}

func (t *trial) replaceLeader() {
	joined, err := t.Join(t.Context())
	t.must(err)
	connect(t.T, joined).awaits("SELECT replicas > 0 FROM txdb_nodes WHERE peer_address = '"+joined.Peer+"'", "t")
	t.must(t.AwaitReady(t.Context()))
	t.leaving = t.leader
	t.must(t.Remove(t.Context(), t.leader))
}

const countShards = "SELECT count(*) FROM txdb_shards"

// addShard requires add to end in one more shard, with its share of the slots.
func (t *trial) addShard(add func()) {
	s := connect(t.T, t.others[1])
	before := s.do(countShards)
	add()
	t.must(t.AwaitReady(t.Context()))
	s.gives("SELECT count(*) - 1 FROM txdb_shards", before)
	s.gives("SELECT sum(slots) = 1024 AND max(slots) - min(slots) <= 1 FROM txdb_shards", "t")
}

// crashAddingShard kills the SQL leader once the new shard is on record. The next one must go on unasked.
func (t *trial) crashAddingShard() {
	s := connect(t.T, t.others[1])
	before := s.do(countShards)
	ctx, cancel := context.WithTimeout(t.Context(), harness.Patience)
	defer cancel()
	ended := make(chan struct{})
	go func() {
		_, _ = t.others[0].Command(ctx, "add-shard") // it may fail along with the SQL leader
		close(ended)
	}()
	for s.do(countShards) == before {
		t.must(ctx.Err())
	}
	t.Logf("at the kill, the shards are %s", s.do("SELECT string_agg(state, ', ' ORDER BY shard) FROM txdb_shards"))
	t.kill(t.leader)
	<-ended
}

// TestClusterCutOffNode reads on each kind of node after the majority has gone on without it.
func TestClusterCutOffNode(t *testing.T) {
	for _, victim := range []string{"arbiter", "gateway"} {
		t.Run(victim, func(t *testing.T) {
			network := startRouter(t)
			c := startCluster(t, network, "--history", "1h")
			alone := leaderOf(t, c)
			if victim == "gateway" {
				alone = c.Others(alone)[0]
			}
			old, majority := connect(t, alone), connect(t, c.Others(alone)[0])
			majority.do(createNumbers)
			moment := majority.do("SELECT clock_timestamp()")
			past := "BEGIN AS OF SYSTEM TIME '" + moment + "'; " + sumNumbers + "; COMMIT"
			majority.awaits("SELECT clock_timestamp() > '"+moment+"'::timestamptz + '3 s'", "t")

			for _, other := range c.Others(alone) {
				must(t, network.Cut(alone, other))
			}
			majority.awaits("UPDATE numbers SET n = 0; "+sumNumbers, "0")
			old.fails(sumNumbers, "57P03")
			old.gives(past, numbersSum)
			fresh := connect(t, alone)
			fresh.gives(past, numbersSum)
			fresh.fails("UPDATE numbers SET n = 1", "57P03")
			fresh.fails("BEGIN AS OF SYSTEM TIME '"+moment+"'; UPDATE numbers SET n = 1", "25006")
			fresh.do("ROLLBACK")
			fresh.fails("BEGIN AS OF SYSTEM TIME '"+majority.do("SELECT clock_timestamp()")+"'; "+sumNumbers, "57P03")

			must(t, network.Heal())
			old.awaits(sumNumbers, "0")
		})
	}
}
