package gateway

import (
	"context"
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/txdb/txdb/pgwire"
	pb "github.com/txdb/txdb/pgwire/gateway/gatewaypb"
	"github.com/txdb/txdb/sql/session"
	"github.com/txdb/txdb/sql/session/settings"
)

// pidsPerNode leaves the high bits of a pid for the number of its gateway's node.
const pidsPerNode = 1 << 20

// proxyProvider is a Gateway's pgwire.SessionProvider. It keeps the list of its proxy sessions.
type proxyProvider struct {
	dialer   Dialer
	local    *LocalReads
	node     int32
	defaults *settings.Values
	ctx      context.Context // the parent of every session's
	stop     context.CancelCauseFunc
	draining atomic.Bool

	mu         sync.Mutex
	byPID      map[int32]*proxySession
	lastSerial int32 // the low bits of the last pid given out
}

func newProxyProvider(dialer Dialer, local *LocalReads, node int, defaults *settings.Values) *proxyProvider {
	pp := &proxyProvider{
		dialer:     dialer,
		local:      local,
		node:       int32(node),
		defaults:   defaults,
		byPID:      map[int32]*proxySession{},
		lastSerial: rand.Int32N(pidsPerNode), // so that a restarted node does not reuse its recent pids
	}
	pp.ctx, pp.stop = context.WithCancelCause(context.Background())
	return pp
}

func (pp *proxyProvider) NewSession(c *pgwire.Conn) pgwire.Session {
	return &proxySession{provider: pp, client: c, clientGone: make(chan struct{}, 1)}
}

// register gives a session its pid. It reports false if the node has max_connections
// already. The SQL leader cannot enforce that alone, as it does not see detached sessions.
func (pp *proxyProvider) register(p *proxySession) bool {
	pp.mu.Lock()
	defer pp.mu.Unlock()
	if len(pp.byPID) >= pp.defaults.MaxConnections {
		return false
	}
	for p.pid == 0 || pp.byPID[p.pid] != nil {
		pp.lastSerial = (pp.lastSerial + 1) % pidsPerNode
		p.pid = pp.node*pidsPerNode + pp.lastSerial
	}
	pp.byPID[p.pid] = p
	return true
}

func (pp *proxyProvider) unregister(p *proxySession) {
	pp.mu.Lock()
	defer pp.mu.Unlock()
	delete(pp.byPID, p.pid)
}

func (pp *proxyProvider) sessions() []*proxySession {
	pp.mu.Lock()
	defer pp.mu.Unlock()
	return slices.Collect(maps.Values(pp.byPID))
}

func (pp *proxyProvider) Connections() int {
	pp.mu.Lock()
	defer pp.mu.Unlock()
	return len(pp.byPID)
}

// Cancel returns once no later request of the session can overtake the cancellation.
func (pp *proxyProvider) Cancel(pid int32, secret []byte) {
	if pid/pidsPerNode != pp.node {
		// The session is another gateway's. As in PostgreSQL, the client is not told of a failure.
		key := &pb.CancelKey{Pid: pid, Secret: secret}
		_, _ = pp.callLeader(pp.ctx, &pb.GatewayMessage{Body: &pb.GatewayMessage_CancelKey{CancelKey: key}})
		return
	}
	pp.mu.Lock()
	p := pp.byPID[pid]
	pp.mu.Unlock()
	if p != nil && session.KnowsSecret(secret, p.secret) {
		p.cancel()
	}
}

func (pp *proxyProvider) SetSuperuserPassword(ctx context.Context, verifier string) error {
	answer, err := pp.callLeader(ctx, &pb.GatewayMessage{Body: &pb.GatewayMessage_SetSuperuserPassword{SetSuperuserPassword: verifier}})
	switch {
	case err != nil:
		return err
	case answer.GetPasswordStored() != nil:
		return nil
	case answer.GetRefused() != nil:
		return answer.GetRefused().Err()
	}
	return errors.New("the arbiter did not answer, so it is not known whether it stored the password")
}

// callLeader sends one message to the SQL leader on a link of its own. The answer is
// nil if the link broke, and the error is that of finding no leader.
func (pp *proxyProvider) callLeader(ctx context.Context, request *pb.GatewayMessage) (*pb.BackendMessage, error) {
	ctx, cancel := context.WithTimeout(ctx, searchTimeout)
	defer cancel()
	l, err := pp.dialer.DialLeader(ctx)
	if err != nil {
		return nil, err
	}
	defer l.Close()
	return newBackendLink(l).open(ctx, request), nil
}

// DropDisconnected looks only at sessions that wait for their backend. The others
// are reading the socket, and so notice by themselves.
func (pp *proxyProvider) DropDisconnected() {
	for _, p := range pp.sessions() {
		if p.awaitingBackend.Load() && p.client.Disconnected() {
			trySend(p.clientGone, struct{}{})
		}
	}
	if server := pp.local.server.Load(); server != nil {
		server.sessions.DropDisconnected()
	}
}

func (pp *proxyProvider) Drain() {
	pp.draining.Store(true)
	for _, p := range pp.sessions() {
		p.wake()
	}
}
