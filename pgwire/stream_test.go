package pgwire

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"testing"
	"time"
)

func TestStreamBehavesAsItsSocket(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = listener.Close() }()
	dialed, err := net.Dial("tcp", listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	accepted, err := listener.Accept()
	if err != nil {
		t.Fatal(err)
	}
	writer, reader := streamOf(dialed.(*net.TCPConn)), streamOf(accepted.(*net.TCPConn))
	defer func() { _ = reader.Close() }()

	_ = reader.SetReadDeadline(time.Unix(1, 0))
	if _, err := reader.Read(make([]byte, 1)); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("a read past its deadline gives %v", err)
	}
	_ = reader.SetReadDeadline(time.Time{})

	sent := make([]byte, 16<<20) // more than the kernel buffers
	_, _ = rand.NewChaCha8([32]byte{}).Read(sent)
	written := make(chan error, 1)
	go func() {
		_, err := writer.Write(sent)
		written <- errors.Join(err, writer.Close())
	}()
	received, err := io.ReadAll(reader)
	if err := errors.Join(err, <-written); err != nil || !bytes.Equal(received, sent) {
		t.Errorf("received %d bytes of %d, and %v", len(received), len(sent), err)
	}
	if _, err := writer.Write(sent[:1]); !errors.Is(err, net.ErrClosed) {
		t.Errorf("a write after Close gives %v", err)
	}
}
