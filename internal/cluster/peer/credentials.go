package peer

import (
	"context"
	"crypto/tls"
	"net"
	"sync/atomic"

	"google.golang.org/grpc/credentials"
)

// renewable gives each handshake the TLS configuration that is current when it starts.
type renewable struct {
	credentials.TransportCredentials // the first configuration's, which describe them all
	current                          atomic.Pointer[tls.Config]
}

func newRenewable(security *tls.Config) *renewable {
	r := &renewable{TransportCredentials: credentials.NewTLS(security)}
	r.current.Store(security)
	return r
}

func (r *renewable) ClientHandshake(ctx context.Context, authority string, conn net.Conn) (net.Conn, credentials.AuthInfo, error) {
	return credentials.NewTLS(r.current.Load()).ClientHandshake(ctx, authority, conn)
}

func (r *renewable) ServerHandshake(conn net.Conn) (net.Conn, credentials.AuthInfo, error) {
	return credentials.NewTLS(r.current.Load()).ServerHandshake(conn)
}

func (r *renewable) Clone() credentials.TransportCredentials { return r }

// Renew replaces the TLS configuration for new connections. The network must have been made with one.
func (n *Network) Renew(security *tls.Config) { n.renewable.current.Store(security) }
