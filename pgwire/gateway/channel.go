package gateway

import (
	"slices"
	"sync"

	"google.golang.org/protobuf/proto"

	"github.com/txdb/txdb/internal/cluster/link"
	pb "github.com/txdb/txdb/pgwire/gateway/gatewaypb"
)

// chunkBytes is about the most that is sent on a link at once.
const chunkBytes = 768 << 10

// channel carries messages of any size over a link, by sending a large one in chunks.
// Any goroutine may send.
type channel struct {
	link      link.Link
	wrapChunk func(*pb.Chunk) proto.Message // makes a message of the type that this end sends
	sendMu    sync.Mutex                    // keeps the chunks of a message together
}

func wrapGatewayChunk(c *pb.Chunk) proto.Message {
	return &pb.GatewayMessage{Body: &pb.GatewayMessage_Chunk{Chunk: c}}
}

func wrapBackendChunk(c *pb.Chunk) proto.Message {
	return &pb.BackendMessage{Body: &pb.BackendMessage_Chunk{Chunk: c}}
}

// send keeps no reference to the message. If it fails, the message does not arrive.
func (ch *channel) send(m proto.Message) error { return ch.sendWith(ch.link.Send, m) }

// sendBlind is send for a message that does not depend on the data: see link.Guarded.
func (ch *channel) sendBlind(m proto.Message) error {
	if guarded, ok := ch.link.(link.Guarded); ok {
		return ch.sendWith(guarded.SendBlind, m)
	}
	return ch.send(m)
}

func (ch *channel) sendWith(sendWhole func([]byte) error, m proto.Message) error {
	encoded, err := proto.Marshal(m)
	if err != nil {
		ch.link.Close()
		return err
	}
	ch.sendMu.Lock()
	defer ch.sendMu.Unlock()
	if len(encoded) <= chunkBytes {
		return sendWhole(encoded)
	}
	for len(encoded) > 0 {
		n := min(len(encoded), chunkBytes)
		chunk := &pb.Chunk{Data: encoded[:n], Last: n == len(encoded)}
		if err := link.SendProto(ch.link, ch.wrapChunk(chunk)); err != nil {
			return err
		}
		encoded = encoded[n:]
	}
	return nil
}

// chunkable is a GatewayMessage or a BackendMessage.
type chunkable interface {
	proto.Message
	GetChunk() *pb.Chunk
}

// receive decodes the next message into m. If it fails, it closes the link.
func (ch *channel) receive(m chunkable) error {
	err := ch.reassemble(m)
	if err != nil {
		ch.link.Close()
	}
	return err
}

func (ch *channel) reassemble(m chunkable) error {
	var pieces [][]byte
	for {
		if err := link.RecvProto(ch.link, m); err != nil {
			return err
		}
		chunk := m.GetChunk()
		if chunk == nil {
			return nil
		}
		pieces = append(pieces, chunk.Data)
		if chunk.Last {
			return proto.Unmarshal(slices.Concat(pieces...), m)
		}
	}
}
