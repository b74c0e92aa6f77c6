package cluster

import (
	"cmp"
	"errors"
	"sync/atomic"
	"time"

	pb "go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/txdb/txdb/internal/cluster/link"
	"github.com/txdb/txdb/internal/cluster/replica"
	"github.com/txdb/txdb/storage"
)

const (
	outboxDepth = 1024
	// messageBytes is about the most that one message on a link carries, unless a single item is larger.
	messageBytes = 256 << 10
)

// transport carries Raft's messages.
type transport struct{ *Node }

// outboxKey keeps the members' messages apart, so that no load on the shards delays an arbiter's heartbeat.
type outboxKey struct {
	node    int
	members bool
}

type outbox struct {
	queue  chan envelope
	broken atomic.Bool
}

type envelope struct {
	group   replica.Group
	message *pb.Message
}

func (e envelope) appendTo(frame []byte) []byte {
	frame = protowire.AppendVarint(append(frame, byte(e.group)), uint64(proto.Size(e.message)))
	frame, _ = proto.MarshalOptions{UseCachedSize: true}.MarshalAppend(frame, e.message) // no field is required
	return frame
}

func consumeEnvelope(frame []byte) (e envelope, rest []byte, err error) {
	if len(frame) > 0 {
		if encoded, n := protowire.ConsumeBytes(frame[1:]); n >= 0 {
			e = envelope{replica.Group(frame[0]), &pb.Message{}}
			return e, frame[1+n:], proto.Unmarshal(encoded, e.message)
		}
	}
	return e, nil, errors.New("the message is cut short")
}

func (t transport) Send(group replica.Group, m *pb.Message) bool {
	key := outboxKey{replica.ID(m.GetTo()).Node(), group == replica.Members}
	t.mu.Lock()
	box, known := t.outboxes[key]
	if !known {
		box = &outbox{queue: make(chan envelope, outboxDepth)}
		t.outboxes[key] = box
	}
	t.mu.Unlock()
	if !known {
		t.spawn(func() { t.deliver(key, box) })
	}
	select {
	case box.queue <- envelope{group, m}:
		return !box.broken.Load()
	default:
		return false
	}
}

// deliver empties an outbox. What it cannot send is lost.
func (t transport) deliver(key outboxKey, box *outbox) {
	var l link.Link
	var trouble complaint
	for {
		var frame []byte
		select {
		case e := <-box.queue:
			frame = e.appendTo(nil)
		case <-t.ctx.Done():
			return
		}
		for len(box.queue) > 0 && len(frame) < messageBytes {
			frame = (<-box.queue).appendTo(frame)
		}
		if l != nil && l.Send(frame) == nil {
			continue
		} else if l != nil {
			l.Close()
		}
		var err error
		l, err = t.dial(t.ctx, t.locate(key.node), raftService, nil, nil)
		if err == nil {
			_ = l.Send(frame) // the next one shows a break
		}
		box.broken.Store(err != nil)
		if key.members && t.ctx.Err() == nil {
			trouble.note(t.log, err, "cannot reach a node", "node", key.node)
		}
		if err != nil && sleep(t.ctx, t.tick/2) {
			for range len(box.queue) {
				<-box.queue
			}
		}
	}
}

func (n *Node) receiveMessages(l link.Link) {
	for {
		frame, err := l.Recv()
		for err == nil && len(frame) > 0 {
			var e envelope
			e, frame, err = consumeEnvelope(frame)
			if err == nil {
				n.replicas.Deliver(e.group, e.message)
			}
		}
		if err != nil {
			return
		}
	}
}

// SendSnapshot sends the message, the pairs, and an empty message. One byte comes back.
func (t transport) SendSnapshot(group replica.Group, m *pb.Message, data storage.Source) (err error) {
	l, err := t.dial(t.ctx, t.locate(replica.ID(m.GetTo()).Node()), snapshotService, nil, nil)
	if err != nil {
		return err
	}
	defer l.Close()
	it, err := data.Iterate(storage.FirstKey, storage.EndKey)
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, it.Close()) }()
	watchdog := time.AfterFunc(t.stuck, l.Close)
	defer watchdog.Stop()
	it.First()
	for message := (envelope{group, m}).appendTo(nil); len(message) > 0; watchdog.Reset(t.stuck) {
		if err := l.Send(message); err != nil {
			return err
		}
		var pairs storage.Pairs
		for ; it.Valid() && len(pairs) < messageBytes; it.Next() {
			pairs = pairs.Append(it.Key(), it.Value())
		}
		message = pairs
	}
	err = it.Error()
	if err == nil {
		err = l.Send(nil)
	}
	if err == nil {
		watchdog.Reset(t.gone) // for the file to be synced
		_, err = l.Recv()
	}
	return err
}

func (n *Node) receiveSnapshot(l link.Link) {
	next := func() (storage.Pairs, error) {
		defer time.AfterFunc(n.stuck, l.Close).Stop()
		return l.Recv()
	}
	frame, _ := next() // none is a frame cut short
	e, _, err := consumeEnvelope(frame)
	if err == nil && n.replicas.Receive(e.group, e.message, next) == nil && l.Send([]byte{0}) == nil {
		_, _ = next() // closing first could lose that
	}
}
