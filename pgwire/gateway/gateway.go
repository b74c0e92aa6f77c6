// Package gateway lets a client connect to any node of a cluster while its session runs
// on the SQL leader, and keeps the connection open when that node changes. It is
// internal to txdb.
//
// The [Gateway] on the client's node has the socket, and a proxySession for it. The
// [BackendServer] on the SQL leader has the SQL session, inside a backend. They take
// turns on a link: the proxy sends a batch of requests, and the backend sends output
// until it needs the next batch. gatewaypb/gateway.proto lists the messages.
//
// Each output also updates the proxy's copy of the session's state. When the link
// breaks, the session is detached, and its next round resumes it on a new backend.
// The proxy sends one round at a time, so it knows what the lost backend may have
// committed (forecast.go) and what to tell the client (failover.go).
//
// A round that only reads, outside a block, is first tried on the node's own reader
// (localread.go, reader.go). A transaction that only reads the past can run on a standby:
// a read-only engine on a snapshot of the node's replicas (routing.go).
package gateway

import (
	"context"
	"log/slog"
	"net"

	"github.com/txdb/txdb/internal/cluster/link"
	"github.com/txdb/txdb/pgwire"
	"github.com/txdb/txdb/sql/session/settings"
	"github.com/txdb/txdb/txn"
)

// Dialer opens links to BackendServers. On its links, a message whose Send failed must not arrive.
type Dialer interface {
	// DialLeader links to the SQL leader. It waits a few seconds for one, and then fails
	// with a *pgerr.Error of 57P03. The link outlives ctx.
	DialLeader(ctx context.Context) (link.Link, error)
	// DialStandby links to a read-only engine on this node's own replicas, or returns nil
	// if they do not hold the moment. The moment 0 means any.
	DialStandby(moment txn.Timestamp) link.Link
}

// Gateway is a server whose sessions run on backends.
type Gateway struct {
	*pgwire.Server
	proxies *proxyProvider
}

// Serve starts serving a TCP listener in the background. The node's number is unique
// in the cluster, and from 1 to 2047.
func Serve(
	listener net.Listener, dialer Dialer, local *LocalReads, node int,
	defaults *settings.Values, security pgwire.Security, log *slog.Logger,
) *Gateway {
	proxies := newProxyProvider(dialer, local, node, defaults)
	return &Gateway{Server: pgwire.NewServer(listener, proxies, defaults, security, log), proxies: proxies}
}

// Connections counts the clients that have logged in.
func (g *Gateway) Connections() int { return g.proxies.Connections() }

// Close stops listening, terminates every connection, and waits for them.
func (g *Gateway) Close() error {
	g.proxies.stop(errTerminated())
	return g.Server.Close()
}
