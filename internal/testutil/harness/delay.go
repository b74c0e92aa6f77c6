package harness

import (
	"bytes"
	"errors"
	"io"
	"net"
	"strconv"
	"time"
)

// Relays is a Network on loopback that delays all data between nodes. Each node's peer address
// belongs to a relay in this process, so the delay costs the nodes no CPU and needs no privileges.
type Relays struct {
	Delay     time.Duration // each way
	listeners []net.Listener
}

func (r *Relays) attach(node *Node) error {
	port, err := StablePort()
	if err != nil {
		return err
	}
	node.args = append(node.args, "--peer-port-behind-relay", strconv.Itoa(port))
	dial := func() (net.Conn, error) { return net.Dial("tcp", net.JoinHostPort(node.host, strconv.Itoa(port))) }
	listener, err := forward(net.JoinHostPort(node.host, strconv.Itoa(node.peerPort)), r.Delay, dial)
	if err == nil {
		r.listeners = append(r.listeners, listener)
	}
	return err
}

// Close removes the relays, once their nodes have ended.
func (r *Relays) Close() (err error) {
	for _, listener := range r.listeners {
		err = errors.Join(err, listener.Close())
	}
	return err
}

// copyLate writes what it reads after a delay, and goes on reading meanwhile. It returns once the reading has ended.
func copyLate(to io.Writer, from io.Reader, delay time.Duration) {
	type chunk struct {
		data []byte
		due  time.Time
	}
	const chunksUnderWay = 1024
	chunks := make(chan chunk, chunksUnderWay)
	go func() {
		defer close(chunks)
		buffer := make([]byte, 64<<10)
		for {
			n, err := from.Read(buffer)
			chunks <- chunk{bytes.Clone(buffer[:n]), time.Now().Add(delay)}
			if err != nil {
				return
			}
		}
	}()
	for c := range chunks {
		sleepUntil(c.due)
		_, _ = to.Write(c.data) // the copy the other way sees the failure too, and passes it on
	}
}
