// Package peer carries links between nodes as gRPC streams. It is internal to txdb.
//
// Make a [Network] with [New], call Accept once to serve the other nodes' links, and
// Dial for each link to open. All links to one node share one connection. gRPC only
// frames and encrypts: the users of a link encode their own messages.
package peer

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"math"
	"net"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/keepalive"

	"github.com/txdb/txdb/internal/cluster/link"
)

const (
	serviceName = "txdb.Peer"
	streamName  = "Link"

	// A connection whose data goes unacknowledged this long is given up, so that a
	// healed network does not wait for TCP's backoff.
	deadAfter = 3 * time.Second
	pingEvery = 10 * time.Second
	// Fixed windows spare the pings with which gRPC would size them.
	streamWindow, connectionWindow = 1 << 20, 16 << 20
)

// reconnectBackoff is far shorter than gRPC's default, so that a restarted node is reached at once.
var reconnectBackoff = backoff.Config{BaseDelay: 50 * time.Millisecond, Multiplier: 1.5, Jitter: 0.2, MaxDelay: 250 * time.Millisecond}

// Network is one node's end of all connections to and from the others.
type Network struct {
	listener    net.Listener
	credentials credentials.TransportCredentials
	renewable   *renewable // the same as credentials, or nil without TLS
	server      *grpc.Server
	accepted    sync.WaitGroup

	mu    sync.Mutex
	conns map[string]*grpc.ClientConn // nil once closed
}

// PortBehindRelay, if set, is where a node listens in place of its address's port. A relay then has that, to slow the network for a study.
var PortBehindRelay string

// Listen returns the listener for a node's peer address.
func Listen(address string) (net.Listener, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	return net.Listen("tcp", net.JoinHostPort(host, cmp.Or(PortBehindRelay, port)))
}

// New takes the listener over. security is from MutualTLS, or nil for plain text.
func New(listener net.Listener, security *tls.Config) *Network {
	n := &Network{listener: listener, credentials: insecure.NewCredentials(), conns: map[string]*grpc.ClientConn{}}
	if security != nil {
		n.renewable = newRenewable(security)
		n.credentials = n.renewable
	}
	n.server = grpc.NewServer(
		grpc.Creds(n.credentials), grpc.ForceServerCodec(rawCodec{}),
		grpc.MaxRecvMsgSize(math.MaxInt32), grpc.WaitForHandlers(true),
		grpc.StaticStreamWindowSize(streamWindow), grpc.StaticConnWindowSize(connectionWindow),
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: pingEvery, Timeout: deadAfter}),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: pingEvery / 2}),
	)
	return n
}

// Accept passes each link that another node opens to serve, in a goroutine of its own.
func (n *Network) Accept(serve func(link.Link)) {
	handler := func(_ any, stream grpc.ServerStream) error {
		// Only the handler's return interrupts a stream's Send and Recv. So another goroutine
		// serves the link, and closing the link makes the handler return.
		ctx, cancel := context.WithCancel(stream.Context())
		n.accepted.Go(func() { serve(streamLink{stream, cancel}) })
		<-ctx.Done()
		return nil
	}
	n.server.RegisterService(&grpc.ServiceDesc{
		ServiceName: serviceName,
		Streams:     []grpc.StreamDesc{{StreamName: streamName, Handler: handler, ServerStreams: true, ClientStreams: true}},
	}, nil)
	n.accepted.Go(func() { _ = n.server.Serve(n.listener) }) // it ends with Close
}

// Dial opens a link that lasts no longer than ctx.
func (n *Network) Dial(ctx context.Context, address string) (link.Link, error) {
	conn, err := n.connection(address)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	stream, err := conn.NewStream(ctx, &grpc.StreamDesc{ServerStreams: true, ClientStreams: true}, "/"+serviceName+"/"+streamName)
	if err != nil {
		cancel()
		return nil, err
	}
	return streamLink{stream, cancel}, nil
}

// connection returns the one connection to an address. gRPC reconnects it when it breaks.
func (n *Network) connection(address string) (conn *grpc.ClientConn, err error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.conns == nil {
		return nil, net.ErrClosed
	}
	if conn, ok := n.conns[address]; ok {
		return conn, nil
	}
	conn, err = grpc.NewClient("passthrough:///"+address,
		grpc.WithTransportCredentials(n.credentials), grpc.WithNoProxy(), grpc.WithDisableRetry(),
		grpc.WithDefaultCallOptions(grpc.ForceCodec(rawCodec{}), grpc.MaxCallRecvMsgSize(math.MaxInt32)),
		grpc.WithStaticStreamWindowSize(streamWindow), grpc.WithStaticConnWindowSize(connectionWindow),
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: pingEvery, Timeout: deadAfter}),
		grpc.WithConnectParams(grpc.ConnectParams{
			Backoff:           reconnectBackoff,
			MinConnectTimeout: deadAfter / 2,
		}),
	)
	if err != nil {
		return nil, err
	}
	n.conns[address] = conn
	return conn, nil
}

// Close breaks every link, and waits for those that were being served.
func (n *Network) Close() (err error) {
	n.mu.Lock()
	for _, conn := range n.conns {
		err = errors.Join(err, conn.Close())
	}
	n.conns = nil
	n.mu.Unlock()
	n.server.Stop()
	_ = n.listener.Close() // Stop has, unless Accept was never called
	n.accepted.Wait()
	return err
}

// streamLink is a link over either end of a gRPC stream.
type streamLink struct {
	stream interface {
		SendMsg(any) error
		RecvMsg(any) error
	}
	cancel context.CancelFunc
}

func (l streamLink) Send(message []byte) error { return l.stream.SendMsg(message) }

func (l streamLink) Recv() (message []byte, err error) {
	err = l.stream.RecvMsg(&message)
	return message, err
}

func (l streamLink) Close() { l.cancel() }

// rawCodec passes messages through as they are.
type rawCodec struct{}

func (rawCodec) Name() string                  { return "raw" }
func (rawCodec) Marshal(v any) ([]byte, error) { return v.([]byte), nil }

func (rawCodec) Unmarshal(data []byte, v any) error {
	*v.(*[]byte) = data
	return nil
}
