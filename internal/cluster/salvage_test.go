package cluster

import (
	"archive/zip"
	"errors"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/txdb/txdb/internal/cluster/salvage"
	"github.com/txdb/txdb/mvcc"
	"github.com/txdb/txdb/txn"
	"github.com/txdb/txdb/txn/clock"
	standbytimes "github.com/txdb/txdb/txn/standby"
)

// survivor returns a real directory with what a crash would leave of a machine's.
func (s *sim) survivor(m *machine) string {
	dir := filepath.Join(s.TempDir(), m.Address)
	_, err := vfs.Clone(m.disk.CrashClone(vfs.CrashCloneCfg{}), vfs.Default, "/data", dir)
	s.must(err)
	return dir
}

// salvage returns the books in some directories. They must balance if the report says that they do.
func (s *sim) salvage(latest bool, dirs ...string) (salvage.Report, books) {
	s.Helper()
	var nodes []*salvage.Node
	for _, dir := range dirs {
		n, err := salvage.OpenNode(s.Context(), dir)
		s.must(err)
		defer func() { s.must(n.Close()) }()
		if n.Damage != nil {
			s.Errorf("%s is damaged: %q", dir, n.Damage)
		}
		nodes = append(nodes, n)
	}
	found, err := salvage.Combine(s.Context(), nodes, latest)
	s.must(err)
	b := s.booksOf(found)
	if err := b.unbalanced(); err != nil && found.Consistent {
		s.Errorf("%+v: %v", found.Report, err)
	}
	if slices.ContainsFunc(found.Shards, func(shard salvage.Shard) bool { return shard.Malformed+shard.Misplaced > 0 }) {
		s.Errorf("there are odd versions: %+v", found.Shards)
	}
	return found.Report, b
}

func (s *sim) booksOf(found *salvage.Database) books {
	s.Helper()
	db, err := txn.Open(txn.Config{Replicas: found.Dir, Standby: true, CacheBytes: 1 << 20, Logger: slog.New(slog.DiscardHandler)})
	s.must(err)
	client := db.NewClient(1)
	t := client.Begin(txn.Options{})
	t.StartAtReplicas()
	b, err := read(t.Newest())
	client.Close()
	s.must(errors.Join(err, db.Close()))
	return b
}

func (s *sim) heard() map[int]bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return maps.Clone(s.outcomes)
}

func (s *sim) requireOutcomes(b books, outcomes map[int]bool) {
	s.Helper()
	for id, committed := range outcomes {
		if _, found := b.Ledger[id]; found != committed {
			s.Fatalf("the client of transfer %d heard committed=%t, and the ledger says otherwise", id, committed)
		}
	}
}

func TestSalvageUnderLoad(t *testing.T) {
	s := newSim(t, 1)
	s.start(s.addFounders(3, 3)...)
	s.net.setLossy(true)
	s.commit(s.all()[0], 10)
	early := s.heard()
	afterEarly := clock.Now() + mvcc.Timestamp(time.Second) // timestamps can be that far ahead after a failover
	stop := s.load(1)
	turn := 0
	s.eventually("one survivor gives a snapshot after the first transfers", func() bool {
		turn++
		report, b := s.salvage(false, s.survivor(s.all()[turn%3]))
		if report.Whole {
			t.Errorf("one of three is taken for a majority: %+v", report)
		}
		if report.Complete >= afterEarly {
			s.requireOutcomes(b, early)
		}
		return report.Complete >= afterEarly && report.Consistent && report.LeftOut > 0
	})

	s.removeShard() // a survivor may be at any stage of this
	s.salvage(false, s.survivor(s.all()[0]))
	s.salvage(false, s.survivor(s.all()[1]))
	for _, m := range s.all() {
		s.crash(m)
	}
	stop()
	report, b := s.salvage(false, s.survivor(s.all()[1]), s.survivor(s.all()[2]))
	if !report.Whole || !report.Consistent {
		t.Errorf("two of three are not taken for a majority: %+v", report)
	}
	s.requireOutcomes(b, s.heard())
}

// TestSalvageOfReplicasApart takes some shards from a node that stopped early, and others from one that went on.
func TestSalvageOfReplicasApart(t *testing.T) {
	s := newSim(t, 1)
	s.start(s.addFounders(5, 3)...)
	s.awaitReady()
	s.commit(s.all()[0], 10)
	stop := s.load(1)
	defer stop()
	shardsOf := func(m *machine) (set int) {
		for group := range m.node.Load().replicas.All() {
			set |= 1 << (group + 1)
		}
		return set >> 1
	}
	var early, late *machine
	s.eventually("two nodes have every shard only together", func() bool {
		for _, early = range s.others(s.sqlLeader()) {
			for _, late = range s.others(early) {
				if shardsOf(early)|shardsOf(late) == 0b111 && shardsOf(late) != 0b111 {
					return true
				}
			}
		}
		return false
	})
	s.crash(early)
	crashed := clock.Now() + mvcc.Timestamp(time.Second)
	earlyDir := s.survivor(early)
	s.salvage(false, earlyDir, s.survivor(late))

	s.eventually("the other has collected what the first would need", func() bool {
		for group, r := range late.node.Load().replicas.All() {
			if frozen := r.Freeze(); frozen != nil {
				oldest, _, err := standbytimes.LoadTimes(frozen.Store())
				s.must(errors.Join(err, frozen.Close()))
				if group >= 0 && oldest > crashed {
					return true
				}
			}
		}
		return false
	})
	lateDir := s.survivor(late)
	if report, _ := s.salvage(false, earlyDir, lateDir); report.Consistent || len(report.Missing()) > 0 {
		t.Errorf("both nodes give %+v", report)
	}
	if report, _ := s.salvage(false, lateDir); report.Consistent || len(report.Missing()) == 0 {
		t.Errorf("a node without every shard gives %+v", report)
	}
}

// TestSalvageKeepsWhatALostShardVotedFor stops the nodes while the votes of a commit are still there.
func TestSalvageKeepsWhatALostShardVotedFor(t *testing.T) {
	s := newSim(t, 1)
	peers := []string{"a", "b", "c"}
	for _, address := range peers {
		s.add(address, Config{Peers: peers, Shards: 3, Replicas: 1})
	}
	s.start(s.all()...)
	s.administer("each node has a shard", func(a *Admin) bool {
		return !slices.ContainsFunc(a.Nodes(), func(n NodeInfo) bool { return n.Replicas != 1 })
	})
	s.awaitReady()
	var kept []*machine
	s.eventually("one node has shard 0", func() bool {
		kept = slices.DeleteFunc(s.all(), func(m *machine) bool { return m.node.Load().replicas.Get(0) != nil })
		return len(kept) == 2
	})
	s.eventually("a transfer commits", func() bool { return s.transfer(kept[0], 0, 1, 2) }) // its ledger row is on shard 2
	for _, m := range s.all() {
		s.crash(m)
	}
	report, b := s.salvage(false, s.survivor(kept[0]), s.survivor(kept[1]))
	if !slices.Equal(report.Missing(), []int{0}) {
		t.Errorf("the report is %+v", report)
	}
	if len(b.Ledger) == 0 || b.Balances[1] == 0 {
		t.Errorf("the other shards have lost their parts: %+v", b)
	}
}

func TestSalvageOfStoredSamples(t *testing.T) {
	samples, _ := filepath.Glob("testdata/*.zip")
	for _, sample := range samples {
		s, root := newSim(t, 1), t.TempDir()
		archive, err := zip.OpenReader(sample)
		s.must(err)
		s.must(errors.Join(os.CopyFS(root, archive), archive.Close()))
		s.salvage(false, root+"/a/data")
		report, b := s.salvage(false, root+"/b/data", root+"/c/data")
		if !report.Whole || len(b.Ledger) != sampleTransfers {
			t.Errorf("%s has %d transfers: %+v", sample, len(b.Ledger), report)
		}
	}
}
