package replica_test

import (
	"bytes"
	"io"
	"log/slog"
	"testing"
	"testing/iotest"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
	pb "go.etcd.io/raft/v3/raftpb"

	"github.com/txdb/txdb/internal/cluster/replica"
	"github.com/txdb/txdb/internal/cluster/replica/replicatest"
	"github.com/txdb/txdb/storage"
)

var self, other = replica.NewID(1, 1), replica.NewID(2, 1)

// rig is one node with a replica of shard 0. The test plays the other nodes.
type rig struct {
	*testing.T
	*replica.Set
	disk  *vfs.MemFS
	syncs replicatest.SyncGate
	dir   *storage.NodeDir
	sent  chan *pb.Message
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// startRig opens a disk, or else a new one on which the replica is the only voter.
func startRig(t *testing.T, disk *vfs.MemFS, tick time.Duration) *rig {
	r := &rig{T: t, disk: disk, sent: make(chan *pb.Message, 1024)}
	if disk == nil {
		r.disk = vfs.NewCrashableMem()
	}
	log := slog.New(slog.DiscardHandler)
	var err error
	r.dir, err = storage.OpenNode(storage.Options{Path: "/data", FS: r.syncs.Wrap(r.disk), CacheBytes: 1 << 20, Logger: log})
	r.must(err)
	t.Cleanup(func() { r.must(r.dir.Close()) })
	if disk == nil {
		r.must(replica.Seed(r.dir, self.Node(), 0))
	}
	r.Set, err = replica.Open(replica.Config{Dir: r.dir, Node: self.Node(), Transport: r, Tick: tick, LogBytes: 1 << 20, Logger: log})
	t.Cleanup(r.Close)
	r.must(err)
	return r
}

func (r *rig) Send(_ replica.Group, m *pb.Message) bool {
	select {
	case r.sent <- m:
		return true
	default:
		return false
	}
}

func (r *rig) SendSnapshot(replica.Group, *pb.Message, func(io.Writer) error) error {
	return io.ErrClosedPipe
}

// fromLeader returns a message of the other replica, which leads in term 5.
func fromLeader(kind pb.MessageType) *pb.Message {
	return &pb.Message{Type: &kind, From: new(uint64(other)), To: new(uint64(self)), Term: new(uint64(5))}
}

// follow makes the replica one of two voters, by an empty snapshot at index 10.
func (r *rig) follow() {
	stream := []byte{0}
	state := []byte(`{"index":10,"term":5,"voters":[65537,65538]}`)
	key := []byte{0, byte(storage.ReplicaRecord), 0}
	stream = append(storage.Pairs(nil).Append(key, state), stream...)
	m := fromLeader(pb.MsgSnap)
	voters := &pb.ConfState{Voters: []uint64{uint64(self), uint64(other)}}
	m.Snapshot = &pb.Snapshot{Metadata: &pb.SnapshotMetadata{Index: new(uint64(10)), Term: new(uint64(5)), ConfState: voters}}
	r.must(r.Receive(0, m, iotest.OneByteReader(bytes.NewReader(stream))))
	r.expect(pb.MsgAppResp)
}

func (r *rig) expect(kind pb.MessageType) {
	r.Helper()
	if m := <-r.sent; m.GetType() != kind {
		r.Fatalf("the replica sent %v, want %v", m.GetType(), kind)
	}
}

func (r *rig) awaitHeldSync() {
	for !r.syncs.Holds() {
		time.Sleep(time.Millisecond)
	}
}

func TestHeartbeatsDoNotWaitForTheDisk(t *testing.T) {
	r := startRig(t, nil, time.Hour)
	r.follow()
	r.syncs.Shut()
	m := fromLeader(pb.MsgApp)
	m.Index, m.LogTerm = new(uint64(10)), m.Term
	m.Entries = []*pb.Entry{{Index: new(uint64(11)), Term: m.Term}}
	r.Deliver(replica.Message{Message: m})
	r.awaitHeldSync()
	r.Deliver(replica.Message{Message: fromLeader(pb.MsgHeartbeat)})
	first := <-r.sent
	r.syncs.Open()
	if first.GetType() != pb.MsgHeartbeatResp {
		t.Fatalf("before its sync ended, the replica sent %v", first.GetType())
	}
	r.expect(pb.MsgAppResp)
}

func TestVotesAreAskedForOnlyInADurableTerm(t *testing.T) {
	r := startRig(t, nil, time.Hour)
	r.follow()
	r.syncs.Shut()
	r.Deliver(replica.Message{Message: fromLeader(pb.MsgTimeoutNow)})
	r.awaitHeldSync()
	early := len(r.sent)
	r.syncs.Open()
	if early > 0 {
		t.Error("the candidate spoke before its sync ended")
	}
	r.expect(pb.MsgVote)
}

func TestPiecesApplyAtOnceOrNotAtAll(t *testing.T) {
	t.Run("written", func(t *testing.T) { testPieces(t, 1_000) })
	t.Run("ingested", func(t *testing.T) { testPieces(t, 9_000_000) })
}

func testPieces(t *testing.T, size int) {
	key, value := storage.AppendVersioned(nil, []byte{2, 1}, 1), bytes.Repeat([]byte("0123456789"), size/10)
	var batch pebble.Batch
	r := startRig(t, nil, 10*time.Millisecond)
	r.must(batch.Set(key, value, nil))
	changes := batch.Repr()
	submit := func(epoch, seq uint64, piece []byte, wantsValue bool) {
		t.Helper()
		at := replica.Position{Epoch: epoch, Seq: seq}
		w := replica.NewWrite(at)
		if piece != nil {
			w = replica.NewPiece(at, piece, len(changes))
		}
		r.must(r.Get(0).Submit(t.Context(), w))
		r.must(r.Get(0).Read(at, func(s *storage.Store) error {
			it, err := s.Iterate(storage.FirstVersion, storage.EndKey)
			r.must(err)
			if found := it.First(); found != wantsValue || found && !bytes.Equal(it.Value(), value) {
				t.Errorf("at %v, the value is there: %t", at, found)
			}
			return it.Close()
		}))
	}
	submit(1, 0, nil, false)
	submit(1, 1, changes[:700], false)
	submit(2, 0, nil, false)
	submit(2, 1, changes[:400], false)
	submit(2, 1, changes[:400], false) // a repeat
	submit(2, 2, changes[400:800], false)
	r = startRig(t, r.disk.CrashClone(vfs.CrashCloneCfg{}), 10*time.Millisecond)
	submit(2, 3, changes[800:], true)
	r = startRig(t, r.disk.CrashClone(vfs.CrashCloneCfg{}), 10*time.Millisecond)
	submit(3, 0, nil, true)

	store, err := r.dir.Shard(0)
	r.must(err)
	records, err := store.LoadAll(storage.ReplicaRecord)
	if err != nil || len(records) != 1 {
		t.Errorf("the store keeps %d records, and %v", len(records), err)
	}
}

func TestEntriesAreRefusedWhileTheStoreIsFarBehind(t *testing.T) {
	r := startRig(t, nil, time.Hour)
	r.follow()
	last := uint64(10)
	data := append(replica.NewWrite(replica.Position{Seq: 9}), make([]byte, 1<<20)...)
	// offer appends an entry, and then asks whether the replica has it.
	offer := func() (taken bool) {
		m, probe := fromLeader(pb.MsgApp), fromLeader(pb.MsgApp)
		m.Index, m.LogTerm, m.Commit = new(last), m.Term, new(last)
		m.Entries = []*pb.Entry{{Index: new(last + 1), Term: m.Term, Data: data}}
		probe.Index, probe.LogTerm = new(last+1), m.Term
		r.Deliver(replica.Message{Message: m}, replica.Message{Message: probe})
		if answer := <-r.sent; answer.GetReject() {
			return false
		}
		r.expect(pb.MsgAppResp)
		last++
		return true
	}
	for offer() { // a follower at which nobody waits applies nothing before its next tick
		if last > 50 {
			t.Fatal("the replica takes entries without end")
		}
	}
	if last < 20 {
		t.Fatalf("the replica refuses entry %d already", last+1)
	}
	r.Get(0).Propose(t.Context(), replica.NewWrite(replica.Position{Epoch: 1}))
	r.expect(pb.MsgProp)
	for !offer() {
		time.Sleep(time.Millisecond)
	}
}
