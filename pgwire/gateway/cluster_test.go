package gateway

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"go.uber.org/goleak"
	"google.golang.org/protobuf/proto"

	"github.com/txdb/txdb/internal/cluster/link"
	"github.com/txdb/txdb/pgwire"
	pb "github.com/txdb/txdb/pgwire/gateway/gatewaypb"
	"github.com/txdb/txdb/sql/executor"
	"github.com/txdb/txdb/sql/registry"
	"github.com/txdb/txdb/sql/session"
	"github.com/txdb/txdb/sql/session/settings"
	_ "github.com/txdb/txdb/sql/syscat"
	"github.com/txdb/txdb/storage"
	"github.com/txdb/txdb/txn"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var quiet = slog.New(slog.DiscardHandler)

// cluster is an engine, its successive SQL leaders and a gateway. It is the gateway's Dialer.
// It starts with the table t (k, v) and the rows (1, 10) and (2, 20).
type cluster struct {
	t        *testing.T
	disk     *vfs.MemFS
	dir      *storage.Dir
	engine   *executor.Engine
	defaults *settings.Values
	gateway  *Gateway
	address  string

	mu        sync.Mutex
	leader    *BackendServer // nil while there is no SQL leader
	standby   *BackendServer
	standbyDB *txn.DB
	faults    []fault       // for the next batches, one each
	search    chan struct{} // if set, DialLeader signals here and waits for its context
	// linksLeft, unless negative, is how many more DialLeader gives.
	linksLeft int
	// standbyLinks counts those that DialStandby has given.
	standbyLinks int
	// blindReplies counts those that backends have sent without a check of their lead.
	blindReplies atomic.Int32
}

func newCluster(t *testing.T, overrides map[string]string) *cluster {
	defaults, err := settings.Defaults(overrides)
	must(t, err)
	c := &cluster{t: t, disk: vfs.NewCrashableMem(), defaults: defaults, linksLeft: -1}
	c.engine, c.dir = c.openEngine(c.disk, false)
	c.elect()
	t.Cleanup(c.depose)
	c.gateway, c.address = c.startGateway(1)
	setup := c.connect()
	setup.do("CREATE TABLE t (k int PRIMARY KEY, v int); INSERT INTO t VALUES (1, 10), (2, 20)")
	must(t, setup.Close(t.Context()))
	c.awaitSessions(0)
	eventually(t, "the gateway is empty", func() bool { return c.gateway.proxies.Connections() == 0 })
	return c
}

func (c *cluster) openEngine(disk vfs.FS, standby bool) (*executor.Engine, *storage.Dir) {
	const cacheBytes = 16 << 20
	dir, err := storage.Open(storage.Options{Path: "/", FS: disk, CacheBytes: cacheBytes, Logger: quiet})
	must(c.t, err)
	config := txn.Config{Replicas: dir, Standby: standby, CacheBytes: cacheBytes, History: time.Hour, Logger: quiet}
	engine, err := executor.Open(config, registry.Build())
	must(c.t, err)
	c.t.Cleanup(func() { must(c.t, engine.Close()) })
	return engine, dir
}

func (c *cluster) listen() *net.TCPListener {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	must(c.t, err)
	return listener
}

func (c *cluster) startGateway(node int) (*Gateway, string) {
	listener := c.listen()
	g := Serve(listener, c, &LocalReads{}, node, c.defaults, pgwire.Security{}, quiet)
	c.t.Cleanup(func() {
		if g.proxies.ctx.Err() == nil {
			must(c.t, g.Close())
		}
	})
	return g, listener.Addr().String()
}

func (c *cluster) newServer(engine *executor.Engine) *BackendServer {
	return NewBackendServer(session.NewManager(engine, c.defaults, quiet), quiet)
}

func (c *cluster) current() *BackendServer {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.leader
}

func (c *cluster) swap(leader *BackendServer) (old *BackendServer) {
	c.mu.Lock()
	defer c.mu.Unlock()
	old, c.leader = c.leader, leader
	return old
}

// depose loses the leader, and leaves none.
func (c *cluster) depose() {
	if old := c.swap(nil); old != nil {
		old.Close()
	}
}

// elect puts a new leader in the place of the old one, which is lost.
func (c *cluster) elect() {
	if old := c.current(); old != nil {
		old.Close()
	}
	c.swap(c.newServer(c.engine))
}

// handOver is elect once the old leader has handed back all its sessions.
func (c *cluster) handOver() {
	ctx, cancel := context.WithTimeout(context.Background(), longWait)
	defer cancel()
	c.current().HandBack(ctx)
	if ctx.Err() != nil {
		c.t.Error("the leader still has sessions")
	}
	c.elect()
}

// freezeReplicas serves DialStandby from a copy of the store, and returns a moment that it has.
func (c *cluster) freezeReplicas() string {
	moment := time.Now()
	eventually(c.t, "the time is closed", func() bool {
		c.engine.DB().Maintain()
		return c.engine.DB().Serves(txn.Timestamp(moment.Add(time.Microsecond).UnixNano()))
	})
	c.dir.Stores[0].Sync()
	engine, _ := c.openEngine(c.disk.CrashClone(vfs.CrashCloneCfg{}), true)
	standby := c.newServer(engine)
	c.t.Cleanup(standby.Close)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.standby = standby
	c.standbyDB = engine.DB()
	return moment.UTC().Format("2006-01-02 15:04:05.999999+00")
}

func (c *cluster) awaitSessions(n int) {
	c.t.Helper()
	eventually(c.t, fmt.Sprintf("the leader has %d sessions", n), func() bool { return c.current().sessions.Stats().Connections == n })
}

// awaitDetached waits until the gateway has links to standbys only.
func (c *cluster) awaitDetached() {
	c.t.Helper()
	eventually(c.t, "the gateway sees the loss", func() bool {
		return !slices.ContainsFunc(c.gateway.proxies.sessions(), func(p *proxySession) bool {
			backend := p.backend.Load()
			return backend != nil && !backend.standby
		})
	})
}

func (c *cluster) DialLeader(ctx context.Context) (link.Link, error) {
	c.mu.Lock()
	leader, search := c.leader, c.search
	if c.linksLeft == 0 {
		leader = nil
	} else if c.linksLeft > 0 {
		c.linksLeft--
	}
	c.mu.Unlock()
	if search != nil {
		search <- struct{}{}
		<-ctx.Done()
		return nil, ctx.Err()
	} else if leader == nil {
		return nil, errNoBackend()
	}
	return c.linkTo(leader), nil
}

func (c *cluster) DialStandby(moment txn.Timestamp) link.Link {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.standby == nil || moment != 0 && !c.standbyDB.Serves(moment) {
		return nil
	}
	c.standbyLinks++
	return c.linkTo(c.standby)
}

func (c *cluster) standbyLinkCount() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.standbyLinks
}

func (c *cluster) vanishAfter(links int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.linksLeft = links
}

// stallSearch makes DialLeader wait until it is given up, and returns where it says so.
func (c *cluster) stallSearch() <-chan struct{} {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.search = make(chan struct{}, 1)
	return c.search
}

func (c *cluster) linkTo(server *BackendServer) link.Link {
	near, far := link.Pipe()
	go server.Serve(guardedLink{far, c})
	return &faultyLink{Link: near, cluster: c, doomed: make(chan fault, 1), closed: make(chan struct{})}
}

// guardedLink is a backend's end of a link.
type guardedLink struct {
	link.Link
	cluster *cluster
}

func (l guardedLink) SendBlind(message []byte) error {
	l.cluster.blindReplies.Add(1)
	return l.Send(message)
}

// fault is how a link treats one batch.
type fault string

const (
	failSend        fault = "fail send"         // it breaks, and Send says so
	loseRequest     fault = "lose request"      // it breaks after Send, and before the batch arrives
	loseAnswer      fault = "lose answer"       // it breaks once the leader has run the batch
	loseAfterAnswer fault = "lose after answer" // it breaks once the gateway has the whole answer
	stallSend       fault = "stall send"        // Send blocks until the link is closed
)

func (c *cluster) inject(faults ...fault) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.faults = append(c.faults, faults...)
}

func (c *cluster) pendingFaults() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.faults)
}

func (c *cluster) nextFault() (next fault) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.faults) > 0 {
		next, c.faults = c.faults[0], c.faults[1:]
	}
	return next
}

// faultyLink is a gateway's end of a link.
type faultyLink struct {
	link.Link
	cluster *cluster
	doomed  chan fault
	closed  chan struct{}
	closing sync.Once
}

func (l *faultyLink) Send(message []byte) error {
	var decoded pb.GatewayMessage
	if proto.Unmarshal(message, &decoded) != nil || decoded.GetBatch() == nil {
		return l.Link.Send(message)
	}
	switch f := l.cluster.nextFault(); f {
	case failSend:
		l.Close()
	case loseRequest:
		l.Close()
		return nil
	case loseAnswer, loseAfterAnswer:
		l.doomed <- f
	case stallSend:
		<-l.closed
	}
	return l.Link.Send(message)
}

func (l *faultyLink) Recv() ([]byte, error) {
	message, err := l.Link.Recv()
	var decoded pb.BackendMessage
	if err == nil && len(l.doomed) > 0 && proto.Unmarshal(message, &decoded) == nil && awaitsBatch(&decoded) {
		l.Close()
		if <-l.doomed == loseAnswer {
			return nil, io.ErrClosedPipe
		}
	}
	return message, err
}

func (l *faultyLink) Close() {
	l.Link.Close()
	l.closing.Do(func() { close(l.closed) })
}
