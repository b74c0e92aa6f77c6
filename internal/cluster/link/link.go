// Package link defines the ordered stream of messages on which all traffic between
// nodes runs. It is internal to txdb.
//
// Package peer implements a [Link] over the network, and [Pipe] inside one process.
// A Link carries bytes, and [SendProto] and [RecvProto] put protobuf messages on it.
package link

import "google.golang.org/protobuf/proto"

// Link carries messages both ways, whole and in order, until it breaks for good.
// One goroutine may send while another receives, and any may close.
type Link interface {
	// Send takes ownership of the slice. It blocks while the other end is not receiving.
	Send(message []byte) error
	// Recv returns a message that the caller may keep.
	Recv() ([]byte, error)
	// Close makes Send and Recv fail at both ends. Messages on their way may be lost.
	Close()
}

// Guarded is a Link whose Send may first wait to learn that the sender's data is not stale.
type Guarded interface {
	Link
	// SendBlind is Send without that wait, for a message that does not depend on the data.
	SendBlind(message []byte) error
}

// SendProto encodes a message and sends it.
func SendProto(l Link, m proto.Message) error {
	encoded, err := proto.Marshal(m)
	if err != nil {
		return err
	}
	return l.Send(encoded)
}

// RecvProto receives a message and decodes it into m.
func RecvProto(l Link, m proto.Message) error {
	encoded, err := l.Recv()
	if err != nil {
		return err
	}
	return proto.Unmarshal(encoded, m)
}

// WithCleanup returns a link whose Close first calls cleanup, which must be safe to call twice.
func WithCleanup(l Link, cleanup func()) Link { return cleanupLink{l, cleanup} }

type cleanupLink struct {
	Link
	cleanup func()
}

func (l cleanupLink) Close() {
	l.cleanup()
	l.Link.Close()
}
