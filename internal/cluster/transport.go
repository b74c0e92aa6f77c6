package cluster

import (
	"cmp"
	"sync/atomic"
	"time"

	"go.etcd.io/raft/v3/raftpb"

	"github.com/txdb/txdb/internal/cluster/link"
	pb "github.com/txdb/txdb/internal/cluster/nodepb"
	"github.com/txdb/txdb/internal/cluster/replica"
	"github.com/txdb/txdb/storage"
)

const (
	outboxDepth = 1024
	// batchBytes is about the most that a RaftBatch or a SnapshotChunk carries, unless a single item is larger.
	batchBytes = 256 << 10
)

// transport carries Raft's messages. It is the node's replica.Transport.
type transport struct{ node *Node }

// outboxKey gives the members group its own link to each node, so that no load on the
// shards delays the messages that keep the SQL leader elected.
type outboxKey struct {
	node    int
	members bool
}

// outbox queues messages for one link.
type outbox struct {
	queue       chan outgoing
	unreachable atomic.Bool // the last attempt to dial failed
}

type outgoing struct {
	group   replica.Group
	message *raftpb.Message
}

func (t transport) Send(group replica.Group, m *raftpb.Message) bool {
	box := t.node.outboxFor(outboxKey{node: replica.ID(m.GetTo()).Node(), members: group == replica.Members})
	select {
	case box.queue <- outgoing{group, m}:
		return !box.unreachable.Load()
	default:
		return false
	}
}

// outboxFor starts an outbox's goroutine on its first use.
func (n *Node) outboxFor(key outboxKey) *outbox {
	n.mu.Lock()
	box, known := n.outboxes[key]
	if !known {
		box = &outbox{queue: make(chan outgoing, outboxDepth)}
		n.outboxes[key] = box
	}
	n.mu.Unlock()
	if !known {
		n.spawn(func() { n.runOutbox(key, box) })
	}
	return box
}

// runOutbox sends an outbox's messages until the node stops. What it cannot send is lost, which Raft allows.
func (n *Node) runOutbox(key outboxKey, box *outbox) {
	var l link.Link
	var warning repeatedWarning
	for {
		var batch *pb.RaftBatch
		select {
		case first := <-box.queue:
			batch = box.fillBatch(first)
		case <-n.ctx.Done():
			return
		}
		if l != nil {
			if link.SendProto(l, batch) == nil {
				continue
			}
			l.Close()
		}

		var err error
		l, err = n.dial(n.ctx, key.node, raftRequest)
		box.unreachable.Store(err != nil)
		if key.members && n.ctx.Err() == nil {
			warning.log(n.log, err, "cannot reach a node", "node", key.node)
		}
		if err == nil {
			_ = link.SendProto(l, batch) // if the link is broken, the next batch finds out
			continue
		}
		sleep(n.ctx, n.timing.tick/2)
		for range len(box.queue) {
			<-box.queue // stale by now
		}
	}
}

// fillBatch returns a batch of one message and those that are queued behind it.
func (box *outbox) fillBatch(next outgoing) *pb.RaftBatch {
	batch := &pb.RaftBatch{}
	size := 0
	for {
		encoded := encodeRaftMessage(next.group, next.message)
		batch.Messages = append(batch.Messages, encoded)
		size += len(encoded.Message)
		if len(box.queue) == 0 || size >= batchBytes {
			return batch
		}
		next = <-box.queue
	}
}

func (n *Node) receiveRaftMessages(l link.Link) {
	batch := &pb.RaftBatch{}
	for link.RecvProto(l, batch) == nil {
		for _, encoded := range batch.Messages {
			group, m, err := decodeRaftMessage(encoded)
			if err != nil {
				return
			}
			n.replicas.Deliver(group, m)
		}
	}
}

func (t transport) SendSnapshot(group replica.Group, m *raftpb.Message, data storage.Source) (err error) {
	n := t.node
	request := &pb.Request{Service: &pb.Request_Snapshot{Snapshot: encodeRaftMessage(group, m)}}
	l, err := n.dial(n.ctx, replica.ID(m.GetTo()).Node(), request)
	if err != nil {
		return err
	}
	defer l.Close()
	it, err := data.Iterate(storage.FirstKey, storage.EndKey)
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, it.Close()) }()

	watchdog := time.AfterFunc(n.timing.giveUp, l.Close)
	defer watchdog.Stop()
	it.First()
	for it.Valid() {
		if err := link.SendProto(l, nextChunk(it)); err != nil {
			return err
		}
		watchdog.Reset(n.timing.giveUp)
	}
	if err := it.Error(); err != nil {
		return err
	}
	if err := link.SendProto(l, &pb.SnapshotChunk{}); err != nil {
		return err
	}
	watchdog.Reset(n.timing.gone) // the other node must sync a large file
	return link.RecvProto(l, &pb.Empty{})
}

func nextChunk(it storage.Iterator) *pb.SnapshotChunk {
	var pairs storage.Pairs
	for it.Valid() && len(pairs) < batchBytes {
		pairs = pairs.Append(it.Key(), it.Value())
		it.Next()
	}
	return &pb.SnapshotChunk{Pairs: pairs}
}

func (n *Node) receiveSnapshot(l link.Link, announcement *pb.RaftMessage) {
	nextPairs := func() (storage.Pairs, error) {
		watchdog := time.AfterFunc(n.timing.giveUp, l.Close)
		defer watchdog.Stop()
		chunk := &pb.SnapshotChunk{}
		err := link.RecvProto(l, chunk)
		return chunk.Pairs, err
	}
	group, m, err := decodeRaftMessage(announcement)
	if err != nil {
		return
	}
	if n.replicas.Receive(group, m, nextPairs) != nil {
		return
	}
	if link.SendProto(l, &pb.Empty{}) == nil {
		_, _ = nextPairs() // waits for the sender to close, because closing first could lose the acknowledgement
	}
}
