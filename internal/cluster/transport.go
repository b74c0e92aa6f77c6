package cluster

import (
	"bufio"
	"io"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"go.etcd.io/raft/v3/raftpb"

	"github.com/txdb/txdb/internal/cluster/link"
	pb "github.com/txdb/txdb/internal/cluster/nodepb"
	"github.com/txdb/txdb/internal/cluster/replica"
)

const (
	outboxDepth = 1024
	// batchBytes is the most that a SnapshotChunk carries, and about the most that a RaftBatch does, unless one message is larger.
	batchBytes = 256 << 10
)

// transport carries Raft's messages. It is the node's replica.Transport.
type transport struct{ node *Node }

// outboxKey gives each node a link for each kind of traffic, so that no load delays the heartbeats and votes.
type outboxKey struct {
	node int
	kind trafficKind
}

type trafficKind uint8

const (
	controlTraffic trafficKind = iota
	entryTraffic               // of the shards
	readTraffic
)

func outboxKeyOf(group replica.Group, m *raftpb.Message) outboxKey {
	key := outboxKey{node: replica.ID(m.GetTo()).Node()}
	kind := m.GetType()
	isAboutEntries := kind == raftpb.MsgApp || kind == raftpb.MsgAppResp || kind == raftpb.MsgProp
	if isAboutEntries && group != replica.Members {
		key.kind = entryTraffic
	}
	return key
}

// outbox queues messages for one link.
type outbox struct {
	queue       chan outgoing
	unreachable atomic.Bool // the last attempt to dial failed
}

// outgoing is a message of Raft's, or else an encoded quorum read.
type outgoing struct {
	raft       replica.Message
	quorumRead []byte
}

// add reports false if the message is known to be lost.
func (box *outbox) add(m outgoing) bool {
	select {
	case box.queue <- m:
		return !box.unreachable.Load()
	default:
		return false
	}
}

func (t transport) Send(group replica.Group, m *raftpb.Message) bool {
	return t.node.outboxFor(outboxKeyOf(group, m)).add(outgoing{raft: replica.Message{Group: group, Message: m}})
}

func (n *Node) sendQuorumRead(node int, message []byte) bool {
	return n.outboxFor(outboxKey{node: node, kind: readTraffic}).add(outgoing{quorumRead: message})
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
			if key.kind == entryTraffic {
				runtime.Gosched() // lets the other shards of a commit join this batch
			}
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
		if key.kind == controlTraffic && n.ctx.Err() == nil {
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
		if next.quorumRead != nil {
			batch.QuorumReads = append(batch.QuorumReads, next.quorumRead)
			size += len(next.quorumRead)
		} else {
			encoded := encodeRaftMessage(next.raft.Group, next.raft.Message)
			batch.Messages = append(batch.Messages, encoded)
			size += len(encoded.Message)
		}
		if len(box.queue) == 0 || size >= batchBytes {
			return batch
		}
		next = <-box.queue
	}
}

func (n *Node) receiveRaftMessages(l link.Link) {
	batch := &pb.RaftBatch{}
	for link.RecvProto(l, batch) == nil {
		messages := make([]replica.Message, len(batch.Messages))
		for i, encoded := range batch.Messages {
			group, m, err := decodeRaftMessage(encoded)
			if err != nil {
				return
			}
			messages[i] = replica.Message{Group: group, Message: m}
		}
		for _, read := range batch.QuorumReads {
			n.quorum.Deliver(read)
		}
		batch.Reset() // so that an idle link does not keep a large batch in memory
		if len(messages) > 0 {
			n.replicas.Deliver(messages...)
		}
	}
}

func (t transport) SendSnapshot(group replica.Group, m *raftpb.Message, write func(io.Writer) error) error {
	n := t.node
	request := &pb.Request{Service: &pb.Request_Snapshot{Snapshot: encodeRaftMessage(group, m)}}
	l, err := n.dial(n.ctx, replica.ID(m.GetTo()).Node(), request)
	if err != nil {
		return err
	}
	defer l.Close()
	out := bufio.NewWriterSize(&chunkStream{link: l, timeout: n.timing.giveUp}, batchBytes)
	if err := write(out); err != nil {
		return err
	}
	if err := out.Flush(); err != nil {
		return err
	}
	watchdog := time.AfterFunc(n.timing.gone, l.Close) // the other node must install it
	defer watchdog.Stop()
	return link.RecvProto(l, &pb.Empty{})
}

func (n *Node) receiveSnapshot(l link.Link, announcement *pb.RaftMessage) {
	group, m, err := decodeRaftMessage(announcement)
	if err != nil {
		return
	}
	in := &chunkStream{link: l, timeout: n.timing.giveUp}
	if n.replicas.Receive(group, m, in) != nil {
		return
	}
	if link.SendProto(l, &pb.Empty{}) == nil {
		_ = in.receive() // waits for the sender to close, because closing first could lose the acknowledgement
	}
}

// chunkStream carries bytes one way, as SnapshotChunks. A chunk that takes too long breaks the link.
type chunkStream struct {
	link    link.Link
	timeout time.Duration
	unread  []byte
}

func (s *chunkStream) Write(data []byte) (int, error) {
	watchdog := time.AfterFunc(s.timeout, s.link.Close)
	defer watchdog.Stop()
	sent := 0
	for chunk := range slices.Chunk(data, batchBytes) {
		if err := link.SendProto(s.link, &pb.SnapshotChunk{Data: chunk}); err != nil {
			return sent, err
		}
		sent += len(chunk)
		watchdog.Reset(s.timeout)
	}
	return sent, nil
}

func (s *chunkStream) Read(into []byte) (int, error) {
	for len(s.unread) == 0 {
		if err := s.receive(); err != nil {
			return 0, err
		}
	}
	n := copy(into, s.unread)
	s.unread = s.unread[n:]
	return n, nil
}

func (s *chunkStream) receive() error {
	watchdog := time.AfterFunc(s.timeout, s.link.Close)
	defer watchdog.Stop()
	chunk := &pb.SnapshotChunk{}
	err := link.RecvProto(s.link, chunk)
	s.unread = chunk.Data
	return err
}
