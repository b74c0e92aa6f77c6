package cluster

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"go.uber.org/goleak"

	"github.com/txdb/txdb/internal/cluster/replica"
	"github.com/txdb/txdb/internal/cluster/replica/replicatest"
	"github.com/txdb/txdb/internal/cluster/verify"
	"github.com/txdb/txdb/storage"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	simTick       = 8 * time.Millisecond
	simPieceBytes = 256
	// longWait bounds anything that should be quick. Only a failing test waits this long.
	longWait = 60 * time.Second
)

// sim is a cluster of real nodes on a simulated network and simulated disks. On a
// busy machine its short timeouts cause more elections, so no test counts on calm.
type sim struct {
	*testing.T
	net     *simNet
	onWrite atomic.Pointer[func(*machine, replica.Group, replica.Write, bool)]
	log     lines
	dying   sync.WaitGroup
	reads   readCounts

	mu       sync.Mutex
	machines []*machine
	// outcomes has what the client of each transfer heard: true for a commit, false for an abort.
	outcomes map[int]bool
	lastID   int
	// catalogIDs has those that committed a change of the catalog.
	catalogIDs []int
}

type machine struct {
	Config
	disk   *vfs.MemFS
	syncs  replicatest.SyncGate
	port   *simPort
	node   atomic.Pointer[Node] // nil while it is down
	admin  atomic.Pointer[Admin]
	reader atomic.Pointer[bankReader]
}

type lines struct {
	mu  sync.Mutex
	all []string
}

func (l *lines) Write(line []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.all = append(l.all, string(line))
	return len(line), nil
}

func (l *lines) last(n int) string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return strings.Join(l.all[max(0, len(l.all)-n):], "")
}

func newSim(t *testing.T, seed uint64) *sim {
	s := &sim{T: t, outcomes: map[int]bool{}, net: &simNet{
		random: rand.New(rand.NewPCG(seed, 1)), ports: map[string]*simPort{}, cuts: map[[2]string]bool{}, faults: map[string]int{},
	}}
	t.Cleanup(func() {
		if t.Failed() {
			t.Log("the log ends:\n" + s.log.last(80))
		}
		for _, m := range s.all() {
			s.crash(m)
		}
		s.dying.Wait()
		s.net.delayed.Wait()
	})
	return s
}

func (s *sim) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *sim) eventually(what string, holds func() bool) {
	s.Helper()
	if !eventually(holds) {
		s.Fatalf("timed out waiting until %s", what)
	}
}

func eventually(holds func() bool) bool {
	for deadline := time.Now().Add(longWait); !holds(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

func (s *sim) all() []*machine {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.machines)
}

func (s *sim) others(m *machine) []*machine {
	return slices.DeleteFunc(s.all(), func(other *machine) bool { return other == m })
}

func (s *sim) add(address string, cfg Config) *machine {
	m := &machine{Config: cfg, disk: vfs.NewCrashableMem()}
	m.Address = address
	m.KeepsHistory = true
	m.tick = simTick
	m.logBytes = 8 << 10
	m.pieceBytes = simPieceBytes
	m.OpenEngine = func(dir *storage.Dir, admin *Admin) (Engine, error) {
		if !admin.OnStandby() {
			m.admin.Store(admin)
		}
		return openBank(dir, admin)
	}
	m.OpenReader = m.openReader
	m.onWrite = func(group replica.Group, w replica.Write, applied bool) {
		if hook := s.onWrite.Load(); hook != nil {
			(*hook)(m, group, w, applied)
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.machines = append(s.machines, m)
	return m
}

// addFounders names them a, b and so on. The first founds the cluster.
func (s *sim) addFounders(nodes, shards int) []*machine {
	peers := strings.Split("abcde"[:nodes], "")
	for _, address := range peers {
		s.add(address, Config{Peers: peers, Shards: shards})
	}
	return s.all()
}

func (s *sim) tryStart(ctx context.Context, m *machine) error {
	cfg := m.Config
	m.port = s.net.newPort(m.Address)
	cfg.Network = m.port
	cfg.Storage = storage.Options{
		Path: "/data", FS: m.syncs.Wrap(m.disk), CacheBytes: 4 << 20, Fatal: func(err error) { panic(err) },
		Logger: slog.New(slog.NewTextHandler(&s.log, nil)).With("at", m.Address),
	}
	node, err := Start(ctx, cfg)
	m.node.Store(node)
	return err
}

func (s *sim) start(machines ...*machine) {
	s.Helper()
	ctx, cancel := context.WithTimeout(s.Context(), longWait)
	defer cancel()
	results := make(chan error, len(machines))
	for _, m := range machines {
		go func() { results <- s.tryStart(ctx, m) }()
	}
	for range machines {
		s.must(<-results)
	}
}

// crash keeps only what the machine had synced. Its goroutines end in the background.
func (s *sim) crash(m *machine) {
	if node := m.node.Swap(nil); node != nil {
		m.port.unplug()
		node.cancel() // nor may its own clients hear of it
		m.disk = m.disk.CrashClone(vfs.CrashCloneCfg{})
		s.dying.Go(func() { _ = node.Close() })
	}
}

// serving returns the machine with the latest epoch that takes sessions, or nil.
func (s *sim) serving() (leader *machine, latest *epoch) {
	for _, m := range s.all() {
		admin := m.admin.Load()
		if admin != nil && admin.epoch.ctx.Err() == nil && (latest == nil || admin.epoch.number > latest.number) {
			leader, latest = m, admin.epoch
		}
	}
	return leader, latest
}

func (s *sim) sqlLeader() (m *machine) {
	s.Helper()
	s.eventually("there is a SQL leader", func() bool { m, _ = s.serving(); return m != nil })
	return m
}

// administer repeats work until a SQL leader has done it.
func (s *sim) administer(what string, work func(*Admin) bool) {
	s.Helper()
	s.eventually(what, func() bool { return work(s.sqlLeader().admin.Load()) })
}

func (s *sim) awaitReady() {
	s.Helper()
	s.administer("all is ready", func(a *Admin) bool {
		nodes := a.Nodes()
		return len(nodes) == len(s.all()) && a.epoch.leader.state().Health(replica.Members) == Ready &&
			!slices.ContainsFunc(nodes, func(n NodeInfo) bool { return n.State != "live" }) &&
			!slices.ContainsFunc(a.Shards(), func(shard ShardInfo) bool { return shard.State != Ready })
	})
}

func (s *sim) ask(m *machine, o order) (books, error) {
	node := m.node.Load()
	if node == nil {
		return books{}, errUnreachable
	}
	l, err := node.DialLeader(node.ctx)
	if err != nil {
		return books{}, err
	}
	return placeOrder(l, o)
}

// transfer reports whether it was acknowledged. Its ledger row is on the given one of three shards.
func (s *sim) transfer(m *machine, from, to, shard int) bool {
	s.mu.Lock()
	s.lastID += 3
	id := s.lastID + shard
	s.mu.Unlock()
	t := &transfer{ID: id, From: from, To: to, Amount: 1 + id%7}
	if from == largeAccount {
		t.Memo = memoOf(id)
	}
	b, err := s.ask(m, order{Transfer: t})
	if err == nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.outcomes[id] = b.Failure == ""
		if b.Failure == "" && t.changesCatalog() {
			s.catalogIDs = append(s.catalogIDs, id)
		}
	}
	return err == nil && b.Failure == ""
}

// audit reports whether it got the books. They must balance, and agree with all that clients had heard before.
func (s *sim) audit(m *machine) bool {
	s.mu.Lock()
	outcomes := maps.Clone(s.outcomes)
	s.mu.Unlock()
	b, err := s.ask(m, order{})
	if err != nil || b.Failure != "" {
		return false
	}
	s.checkBooks(m.Address, b, outcomes)
	return true
}

func (s *sim) checkBooks(source string, b books, outcomes map[int]bool) {
	err := b.unbalanced()
	for id, committed := range outcomes {
		if _, found := b.Ledger[id]; found != committed {
			err = fmt.Errorf("the client of transfer %d heard committed=%t, and the ledger says otherwise", id, committed)
		}
	}
	if err != nil {
		s.Errorf("audit through %s: %v", source, err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for id := range b.Ledger {
		s.outcomes[id] = true // what was seen must stay
	}
}

// requireProgress requires each machine to commit and to give good books.
func (s *sim) requireProgress(machines ...*machine) {
	s.Helper()
	for _, m := range machines {
		s.eventually(m.Address+" commits", func() bool { return s.transfer(m, 0, 1, 2) })
		s.eventually(m.Address+" reads", func() bool { return s.audit(m) })
	}
}

// verify returns the findings of a run in which all replicas answered.
func (s *sim) verify(repair bool) (findings []Finding) {
	s.Helper()
	s.administer("all replicas are compared", func(a *Admin) bool {
		var err error
		findings, err = a.Verify(a.epoch.ctx, repair)
		return err == nil && !slices.ContainsFunc(findings, func(f Finding) bool { return f.Outcome == verify.Unreachable })
	})
	return findings
}

func (s *sim) requireAgreement() {
	s.Helper()
	s.awaitReady()
	findings := s.verify(false)
	if len(findings) == 0 || slices.ContainsFunc(findings, func(f Finding) bool { return f.Outcome != verify.Agrees }) {
		s.Fatalf("the replicas do not agree: %+v", findings)
	}
}

// load runs transfers and audits through every machine until stop is called.
func (s *sim) load(seed uint64) (stop func()) {
	ctx, cancel := context.WithCancel(s.Context())
	var clients sync.WaitGroup
	for client := range uint64(4) {
		random := rand.New(rand.NewPCG(seed, client))
		clients.Go(func() {
			for ; ctx.Err() == nil; sleep(ctx, time.Millisecond) {
				machines, from := s.all(), random.IntN(accounts-1)
				switch m := machines[random.IntN(len(machines))]; random.IntN(12) {
				case 0:
					s.audit(m)
				case 1:
					s.auditOnReader(m)
				case 2, 3, 4:
					s.lookUp(m, max(0, s.latestID()-random.IntN(2)*random.IntN(300)))
				default:
					s.transfer(m, from, from+1+random.IntN(accounts-1-from), random.IntN(3))
				}
			}
		})
	}
	stop = func() { cancel(); clients.Wait() }
	s.Cleanup(stop)
	return stop
}

func (s *sim) addShard() {
	s.Helper()
	var before int
	s.administer("a shard is on record", func(a *Admin) bool {
		if t := a.epoch.leader.state().Topology; before == 0 && !t.IsFilling() {
			before = t.Shards
		} else if before > 0 && len(t.FirstIndex) > before {
			return true
		}
		_, _ = a.AddShard() // an error may hide a success
		return false
	})
}

// remove does not count on the machine to learn of it, as it may be down.
func (s *sim) remove(m *machine) {
	s.Helper()
	s.administer(m.Address+" is removed", func(a *Admin) bool {
		_, _ = a.Remove(m.Address)
		return !slices.ContainsFunc(a.Nodes(), func(n NodeInfo) bool { return n.Address == m.Address })
	})
	if node := m.node.Load(); node != nil {
		s.eventually(m.Address+" knows", func() bool { return node.identity.Load().Removed })
	}
	s.crash(m)
	others := s.others(m)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.machines = others
}
