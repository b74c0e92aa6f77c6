package peer

import (
	"bytes"
	"net"
	"testing"

	"github.com/txdb/txdb/internal/cluster/link"
)

func newNetwork(t *testing.T) (*Network, string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	n := New(listener, nil)
	t.Cleanup(func() { _ = n.Close() })
	return n, listener.Addr().String()
}

func echo(l link.Link) {
	defer l.Close()
	for {
		message, err := l.Recv()
		if err != nil || l.Send(message) != nil {
			return
		}
	}
}

func TestMessagesArriveWholeUntilTheOtherNodeCloses(t *testing.T) {
	caller, _ := newNetwork(t)
	callee, address := newNetwork(t)
	callee.Accept(echo)
	l, err := caller.Dial(t.Context(), address)
	if err != nil {
		t.Fatal(err)
	}
	defer l.Close()

	for _, size := range []int{0, 1, 5 << 20} { // the last is past gRPC's default limit
		sent := bytes.Repeat([]byte{7}, size)
		if err := l.Send(sent); err != nil {
			t.Fatal(err)
		}
		if got, err := l.Recv(); err != nil || !bytes.Equal(got, sent) {
			t.Fatalf("%d bytes come back as %d, with %v", size, len(got), err)
		}
	}

	if err := callee.Close(); err != nil {
		t.Fatal(err)
	}
	if _, err := l.Recv(); err == nil {
		t.Error("the link outlives the other node")
	}
	if _, err := callee.Dial(t.Context(), address); err == nil {
		t.Error("a closed network still dials")
	}
}
