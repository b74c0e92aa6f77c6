package gateway

import (
	"context"
	"sync"
	"time"

	"github.com/txdb/txdb/internal/cluster/link"
	pb "github.com/txdb/txdb/pgwire/gateway/gatewaypb"
)

// backendLink is a gateway's end of a link to a backend. Wherever it returns the
// backend's messages, nil stands for a link that has broken.
type backendLink struct {
	channel
	standby     bool   // the backend is a read-only engine on this node's replicas
	batchesSent uint32 // to compare with Output.BatchesRead

	// startReceiving sets these.
	replies   chan *pb.BackendMessage
	closed    chan struct{}
	receiver  sync.WaitGroup
	stopWatch func() bool
}

func newBackendLink(l link.Link) *backendLink {
	return &backendLink{channel: channel{link: l, wrapChunk: wrapGatewayChunk}}
}

func (l *backendLink) nextReply() *pb.BackendMessage {
	reply := &pb.BackendMessage{}
	if l.receive(reply) != nil {
		return nil
	}
	return reply
}

// open sends a link's first message, and returns the backend's answer. A session that
// starts may send notices first, which open puts in front of the answer's own output.
func (l *backendLink) open(ctx context.Context, opening *pb.GatewayMessage) *pb.BackendMessage {
	stop := context.AfterFunc(ctx, l.link.Close)
	defer stop()
	if l.send(opening) != nil {
		return nil
	}
	var data []byte
	for {
		reply := l.nextReply()
		output := reply.GetOutput()
		if output == nil {
			return reply
		}
		data = append(data, output.Data...)
		if output.Activity != pb.Output_RUNNING {
			output.Data = data
			return reply
		}
	}
}

// startReceiving puts the backend's further messages in l.replies, and calls onReply
// after each. The link closes when ctx ends, or a Send to a silent node could block for ever.
func (l *backendLink) startReceiving(ctx context.Context, onReply func()) {
	l.replies = make(chan *pb.BackendMessage, 1)
	l.closed = make(chan struct{})
	l.stopWatch = context.AfterFunc(ctx, l.link.Close)
	l.receiver.Go(func() { l.receiveReplies(onReply) })
}

func (l *backendLink) receiveReplies(onReply func()) {
	for {
		reply := l.nextReply()
		select {
		case l.replies <- reply:
			onReply()
		case <-l.closed:
			return
		}
		if reply == nil {
			return
		}
	}
}

// sendBatch passes on a client's requests. If it fails, the backend has seen none of them.
func (l *backendLink) sendBatch(requests, stateChanges []byte, spent time.Duration) error {
	l.batchesSent++
	return l.send(&pb.GatewayMessage{Body: &pb.GatewayMessage_Batch{Batch: requests}, StateChanges: stateChanges, Spent: int64(spent)})
}

// close undoes startReceiving and closes the link, which ends the session at the backend.
func (l *backendLink) close() {
	l.stopWatch()
	close(l.closed)
	l.link.Close()
	l.receiver.Wait()
}
