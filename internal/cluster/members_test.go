package cluster

import (
	"context"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	pb "github.com/txdb/txdb/internal/cluster/nodepb"
	"github.com/txdb/txdb/internal/cluster/placement"
	"github.com/txdb/txdb/sql/pgerr"
)

func (s *sim) refusesToStart(m *machine, reason string) {
	s.Helper()
	ctx, cancel := context.WithTimeout(s.Context(), longWait)
	defer cancel()
	if err := s.tryStart(ctx, m); err == nil || !strings.Contains(err.Error(), reason) {
		s.Errorf("%s starts with %v, want %q", m.Address, err, reason)
	}
}

func TestFoundersMustAgree(t *testing.T) {
	s := newSim(t, 1)
	s.refusesToStart(s.add("x", Config{}), "give --peers")
	s.refusesToStart(s.add("x", Config{Peers: []string{"a", "b"}}), "own peer address")
	s.refusesToStart(s.add("x", Config{Join: "x"}), "cannot join itself")

	ctx, cancel := context.WithCancel(t.Context())
	waited := make(chan error)
	go func() { waited <- s.tryStart(ctx, s.add("a", Config{Peers: []string{"a", "b", "c"}, Shards: 2})) }()
	s.refusesToStart(s.add("b", Config{Peers: []string{"a", "b"}, Shards: 2}), "must agree")
	cancel()
	if !strings.Contains((<-waited).Error(), "stopped while waiting") {
		t.Error("a founder that waits in vain does not say so")
	}
}

func TestStrangersAreRefused(t *testing.T) {
	s := newSim(t, 1)
	s.start(s.addFounders(1, 1)...)
	cluster := s.all()[0].node.Load().identity.Load().Cluster
	port := s.net.newPort("x")
	for reason, h := range map[string]*pb.Handshake{
		"of the protocol between nodes, not 1": {Version: 1, Cluster: cluster, Request: helloRequest},
		"another cluster":                      {Version: protocolVersion, Cluster: "other", Request: raftRequest},
		"belongs to another":                   {Version: protocolVersion, Request: storeRequest},
		"is node 1, not node 2":                {Version: protocolVersion, Cluster: cluster, To: 2, Request: raftRequest},
	} {
		l, err := port.Dial(t.Context(), "a")
		s.must(err)
		if _, err := new(Node).shakeHands(l, h); err == nil || !strings.Contains(err.Error(), reason) {
			t.Errorf("got %v, want %q", err, reason)
		}
		l.Close()
	}
}

func TestMembership(t *testing.T) {
	s := newSim(t, 1)
	machines := s.addFounders(3, 2)
	s.start(machines...)
	s.requireProgress(machines...)
	refused := func(name string, code pgerr.Code) {
		s.administer("removing "+name+" gives "+string(code), func(a *Admin) bool {
			_, err := a.Remove(name)
			return pgerr.Is(err, code)
		})
	}
	refused("9", pgerr.UndefinedObject)
	refused("c", pgerr.ObjectNotInPrerequisiteState)

	// A node that has lost its disk must not vote as the node that it was.
	wiped := machines[0]
	s.crash(wiped)
	wiped.disk = vfs.NewCrashableMem()
	s.start(wiped)
	s.awaitReady()
	if wiped.node.Load().Number() != 4 {
		t.Errorf("the node came back as number %d", wiped.node.Load().Number())
	}
	s.requireProgress(wiped)

	// One that is removed while it is down finds out when it returns.
	s.start(s.add("d", Config{Join: "b"}))
	absent := machines[2]
	s.crash(absent)
	s.remove(absent)
	s.requireAgreement()
	s.start(absent)
	s.eventually("it knows", func() bool { return absent.node.Load().identity.Load().Removed })
	s.crash(absent)
	s.refusesToStart(absent, "was removed")

	moved := machines[1]
	s.crash(moved)
	moved.Address = "elsewhere"
	s.refusesToStart(moved, "keeps its peer address")
}

func TestShrinkingToOneNode(t *testing.T) {
	s := newSim(t, 1)
	for _, address := range []string{"a", "b"} {
		s.add(address, Config{Peers: []string{"a", "b"}, Shards: 2, Replicas: 1})
	}
	s.start(s.all()...)
	stop := s.load(1)
	s.awaitReady()
	s.requireProgress(s.all()...) // the SQL leader has one shard, and must read the other
	s.remove(s.others(s.sqlLeader())[0])
	stop()
	s.requireProgress(s.all()...)
}

func TestRecordingARemovalHoldsUpNoSends(t *testing.T) {
	s := newSim(t, 1)
	m := s.add("a", Config{Peers: []string{"a"}, Shards: 1, Replicas: 1})
	s.start(m)
	node := m.node.Load()
	m.syncs.Shut()
	defer m.syncs.Open()
	go node.learnRoster(placement.Roster{Nodes: map[int]placement.Member{2: {Address: "b"}}, LastNode: 2})
	s.eventually("the address is known while the disk hangs", func() bool {
		if !m.syncs.Holds() || !node.mu.TryLock() {
			return false
		}
		defer node.mu.Unlock()
		return node.addresses[2] == "b"
	})
}
