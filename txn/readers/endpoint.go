package readers

import (
	"sync"
	"sync/atomic"

	"google.golang.org/protobuf/proto"

	"github.com/txdb/txdb/internal/cluster/link"
	"github.com/txdb/txdb/lockmgr"
	pb "github.com/txdb/txdb/txn/readers/readerspb"
)

// endpoint is either end of a reader's link. Sending never blocks, so it may be done under
// a mutex, and messages leave in the order of the calls.
type endpoint struct {
	link  link.Link
	wake  chan struct{}
	ended chan struct{} // closed once no message is handled any more

	mu       sync.Mutex
	queue    []*pb.Message
	lastCall uint64
	pending  map[uint64]func(reply *pb.Message)
}

func newEndpoint(l link.Link) *endpoint {
	return &endpoint{link: l, wake: make(chan struct{}, 1), ended: make(chan struct{}), pending: map[uint64]func(*pb.Message){}}
}

func (e *endpoint) send(m *pb.Message) { e.call(m, nil) }

// call sends a message. Unless onReply is nil, run calls it with the reply, if one comes.
func (e *endpoint) call(m *pb.Message, onReply func(*pb.Message)) {
	if isClosed(e.ended) {
		return
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if onReply != nil {
		e.lastCall++
		m.Call = e.lastCall
		e.pending[m.Call] = onReply
	}
	e.queue = append(e.queue, m)
	select {
	case e.wake <- struct{}{}:
	default:
	}
}

// run passes each message that arrives to handle, until the link breaks. A reply then goes to its caller too.
func (e *endpoint) run(handle func(*pb.Message)) {
	var sender sync.WaitGroup
	defer sender.Wait()
	defer close(e.ended)
	defer e.link.Close()
	sender.Go(e.sendQueued)
	for {
		m := &pb.Message{}
		if link.RecvProto(e.link, m) != nil {
			return
		}
		handle(m)
		if onReply := e.takeCaller(m.ReplyTo); onReply != nil {
			onReply(m)
		}
	}
}

// await waits for an answer, unless the link ends or the owner is interrupted.
func (e *endpoint) await(owner *lockmgr.Owner, answered <-chan struct{}) error {
	for {
		if err := owner.Interrupted(); err != nil {
			return err
		}
		select {
		case <-answered:
			return nil
		case <-e.ended:
			return errEnded
		case <-owner.Woken():
		}
	}
}

func (e *endpoint) takeCaller(call uint64) func(*pb.Message) {
	e.mu.Lock()
	defer e.mu.Unlock()
	onReply := e.pending[call]
	delete(e.pending, call)
	return onReply
}

func (e *endpoint) sendQueued() {
	defer e.link.Close()
	for {
		select {
		case <-e.wake:
		case <-e.ended:
			return
		}
		e.mu.Lock()
		queued := e.queue
		e.queue = nil
		e.mu.Unlock()
		for _, m := range queued {
			if e.transmit(m) != nil {
				return
			}
		}
	}
}

// transmit has the link confirm the SQL leader's lead only for a snapshot. All else stays true if it has been replaced.
func (e *endpoint) transmit(m *pb.Message) error {
	encoded, err := proto.Marshal(m)
	if err != nil {
		return err
	}
	if guarded, ok := e.link.(link.Guarded); ok && m.GetSnapshot() == nil {
		return guarded.SendBlind(encoded)
	}
	return e.link.Send(encoded)
}

func payloadMessage(topic Topic, data []byte) *pb.Message {
	return &pb.Message{Body: &pb.Message_Payload{Payload: &pb.Payload{Topic: uint32(topic), Data: data}}}
}

// handlers has a Handler for each Topic.
type handlers [topicCount]atomic.Pointer[Handler]

// Handle sets what answers the other end's requests of a topic. Until then their replies are empty.
func (hs *handlers) Handle(topic Topic, h Handler) { hs[topic].Store(&h) }

// answer runs a request of the layers above, and replies if that is wanted.
func (hs *handlers) answer(e *endpoint, request *pb.Message) {
	topic := Topic(request.GetPayload().Topic)
	var data []byte
	if h := hs[topic].Load(); h != nil {
		data = (*h)(request.GetPayload().Data)
	}
	if request.Call != 0 {
		reply := payloadMessage(topic, data)
		reply.ReplyTo = request.Call
		e.send(reply)
	}
}
