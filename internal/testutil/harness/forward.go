package harness

import (
	"io"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// Spread gives a port whose connections go to the members in turn, as behind a
// load balancer. Only the address of the server that it returns is of use.
func (c *Cluster) Spread() (*Server, io.Closer, error) {
	var turn atomic.Int64
	nodes := slices.Clone(c.Nodes)
	listener, err := forward("127.0.0.1:0", 0, func() (net.Conn, error) {
		return net.Dial("tcp", nodes[int(turn.Add(1))%len(nodes)].address())
	})
	if err != nil {
		return nil, nil, err
	}
	return &Server{Port: listener.Addr().(*net.TCPAddr).Port}, listener, nil
}

// forward joins each connection to an address with one that dial makes, until the listener is closed.
func forward(address string, delay time.Duration, dial func() (net.Conn, error)) (net.Listener, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, err
	}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer func() { _ = client.Close() }()
				if server, err := dial(); err == nil {
					splice(client, server, delay)
					_ = server.Close()
				}
			}()
		}
	}()
	return listener, nil
}

// splice copies both ways. An error, like the end of the data, shows at the other side as an end.
func splice(a, b net.Conn, delay time.Duration) {
	var copies sync.WaitGroup
	for from, to := range map[net.Conn]net.Conn{a: b, b: a} {
		copies.Go(func() {
			if delay > 0 {
				copyLate(to, from, delay)
			} else {
				_, _ = io.Copy(to, from)
			}
			_ = to.(*net.TCPConn).CloseWrite()
		})
	}
	copies.Wait()
}
