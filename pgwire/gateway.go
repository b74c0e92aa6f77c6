package pgwire

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"maps"
	"math/rand/v2"
	"net"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/txdb/txdb/internal/cluster/link"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/session"
	"github.com/txdb/txdb/sql/session/settings"
	"github.com/txdb/txdb/txn"
)

// Hosts finds where sessions run. On its links, a message whose Send failed must not arrive.
type Hosts interface {
	// Current links to the arbiter's host. It waits a few seconds for one, then fails with a *pgerr.Error of 57P03.
	// The link outlives ctx.
	Current(ctx context.Context) (link.Link, error)
	// Past links to a read-only host over this node's own replicas that serves the moment (0: any moment), or returns nil.
	Past(moment txn.Timestamp) link.Link
}

// pidsPerNode leaves the high bits of a pid for its node.
const pidsPerNode = 1 << 20

// Gateway serves the connections of one listener, whose sessions run at hosts.
type Gateway struct {
	server *Server
	relays *relays
}

// ServeGateway starts serving a TCP listener in the background. The node's
// number is unique in the cluster, and from 1 to 2047.
func ServeGateway(listener net.Listener, hosts Hosts, node int, defaults *settings.Values, security Security, log *slog.Logger) *Gateway {
	// A random start keeps a restarted node from reusing its recent pids.
	all := &relays{hosts: hosts, node: int32(node), byPID: map[int32]*relay{}, serial: rand.Int32N(pidsPerNode)}
	all.ctx, all.stop = context.WithCancelCause(context.Background())
	return &Gateway{serve(listener, all, defaults, security, log), all}
}

// Drain stops listening, and ends each connection once it is outside a
// transaction. It waits for that until ctx ends.
func (g *Gateway) Drain(ctx context.Context) { g.server.Drain(ctx) }

// SetSuperuserPassword has the arbiter store the verifier of the first role.
func (g *Gateway) SetSuperuserPassword(ctx context.Context, verifier string) error {
	return g.server.SetSuperuserPassword(ctx, verifier)
}

// Close stops listening, terminates every connection, and waits for them.
func (g *Gateway) Close() error {
	g.relays.stop(errTerminated())
	return g.server.Close()
}

// relays is a gateway's backend.
type relays struct {
	hosts    Hosts
	node     int32
	ctx      context.Context
	stop     context.CancelCauseFunc
	draining atomic.Bool

	mu     sync.Mutex
	byPID  map[int32]*relay
	serial int32
}

func (all *relays) newTenant(c *conn) tenant { return &relay{all: all, conn: c} }

// add gives a relay its pid, unless the node is full. A host cannot
// see to that alone, as it knows nothing of the sessions that are nowhere.
func (all *relays) add(r *relay) bool {
	all.mu.Lock()
	defer all.mu.Unlock()
	if len(all.byPID) >= r.conn.server.defaults.MaxConnections {
		return false
	}
	for r.pid == 0 || all.byPID[r.pid] != nil {
		all.serial = (all.serial + 1) % pidsPerNode
		r.pid = all.node*pidsPerNode + all.serial
	}
	all.byPID[r.pid] = r
	return true
}

func (all *relays) remove(r *relay) {
	all.mu.Lock()
	defer all.mu.Unlock()
	delete(all.byPID, r.pid)
}

func (all *relays) list() []*relay {
	all.mu.Lock()
	defer all.mu.Unlock()
	return slices.Collect(maps.Values(all.byPID))
}

func (all *relays) connections() int {
	all.mu.Lock()
	defer all.mu.Unlock()
	return len(all.byPID)
}

// cancel returns once no later request of the session can overtake it.
func (all *relays) cancel(pid int32, secret []byte) {
	if pid/pidsPerNode != all.node {
		all.cancelElsewhere(pid, secret)
		return
	}
	all.mu.Lock()
	r := all.byPID[pid]
	all.mu.Unlock()
	if r != nil && session.KnowsSecret(secret, r.secret) {
		r.cancel()
	}
}

func (all *relays) cancelElsewhere(pid int32, secret []byte) {
	ctx, stop := context.WithTimeout(all.ctx, patience)
	defer stop()
	if l, err := all.hosts.Current(ctx); err == nil {
		ch := &channel{link: l}
		ask(ctx, ch, &opening{Purpose: toCancel, PID: pid, Secret: secret})
		l.Close()
	}
}

func (all *relays) setSuperuserPassword(ctx context.Context, verifier string) error {
	ctx, stop := context.WithTimeout(ctx, patience)
	defer stop()
	l, err := all.hosts.Current(ctx)
	if err != nil {
		return err
	}
	defer l.Close()
	answer := ask(ctx, &channel{link: l}, &opening{Purpose: toSetPassword, Verifier: verifier})
	var refusal pgerr.Error
	switch {
	case answer.kind == stored:
		return nil
	case answer.kind == refused && json.Unmarshal(answer.output, &refusal) == nil:
		return &refusal
	}
	return errors.New("the arbiter did not answer, so it is not known whether it stored the password")
}

func (all *relays) dropDisconnected() {
	for _, r := range all.list() {
		if r.awaiting.Load() && r.conn.Disconnected() {
			select {
			case r.hungUp <- struct{}{}:
			default:
			}
		}
	}
}

func (all *relays) drain() {
	all.draining.Store(true)
	for _, r := range all.list() {
		r.wake()
	}
}
