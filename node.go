package txdb

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/txdb/txdb/internal/cluster"
	"github.com/txdb/txdb/internal/cluster/link"
	"github.com/txdb/txdb/internal/metrics"
	"github.com/txdb/txdb/lockmgr"
	"github.com/txdb/txdb/pgwire/gateway"
	"github.com/txdb/txdb/sql/executor"
	"github.com/txdb/txdb/sql/executor/fragment"
	"github.com/txdb/txdb/sql/session"
	"github.com/txdb/txdb/storage"
	"github.com/txdb/txdb/txn"
	"github.com/txdb/txdb/txn/readers"
)

// startNode starts the server as a node of a cluster. Its clients connect to a gateway.
func (s *Server) startNode(ctx context.Context) error {
	// Only the SQL leader knows whether a password is stored, and there may be no SQL leader now.
	const knownToHavePassword = false
	if err := s.config.checkExposure(s.security, knownToHavePassword); err != nil {
		return err
	}
	listener, err := s.listen()
	if err != nil {
		return err
	}
	if err := s.joinAndServe(ctx, listener); err != nil {
		_ = listener.Close() // a gateway may have closed it
		return err
	}
	return nil
}

func (s *Server) joinAndServe(ctx context.Context, listener net.Listener) (err error) {
	config := s.config
	s.peers, err = config.Cluster.listenForPeers()
	if err != nil {
		return err
	}
	opener := &engineOpener{server: s}
	s.node, err = cluster.Start(ctx, cluster.Config{
		Storage: storage.Options{
			Path:       config.Dir,
			FS:         vfs.Default,
			CacheBytes: txn.StoreCacheBytes(config.CacheBytes),
			Logger:     config.Logger,
		},
		Network:      s.peers,
		Address:      config.Cluster.PeerListen,
		SQLAddress:   s.addr.String(),
		Peers:        config.Cluster.founders(),
		Join:         strings.TrimSpace(config.Cluster.Join),
		Shards:       config.Shards,
		Replicas:     config.Cluster.Replicas,
		OpenEngine:   opener.open,
		OpenReader:   opener.openReader,
		RunTask:      fragment.Runner(s.registry.Registry),
		KeepsHistory: config.History > 0,
	})
	if err != nil {
		return err
	}
	s.closers = append(s.closers, s.node.Close)
	if err := makePrivate(config.Dir); err != nil {
		return err
	}
	clients := gateway.Serve(listener, s.node, &opener.localReads, s.node.Number(), s.defaults, s.security, config.Logger)
	s.metrics.Node = func() metrics.Node {
		node := metrics.Node{Stats: s.node.Stats(), Clients: clients.Connections()}
		node.ReadsByLookup, node.ReadsBySnapshot, node.ReadsPassedOn = opener.localReads.Counts()
		return node
	}
	if err := s.serveMetrics(); err != nil {
		return errors.Join(err, clients.Close())
	}
	s.wire = clients
	return nil
}

// Removed is closed when the server's node has been removed from its cluster. It
// then serves nothing, and should be closed.
func (s *Server) Removed() <-chan struct{} {
	if s.node == nil {
		return nil
	}
	return s.node.Removed()
}

// standbyCacheDivisor gives a standby a quarter of Config.CacheBytes, on top of what the node has.
const standbyCacheDivisor = 4

// engineOpener starts a node's engines: one for each of its epochs as the SQL leader, its readers and its standbys.
type engineOpener struct {
	server     *Server
	localReads gateway.LocalReads
	hasLed     bool // an epoch has been opened before
}

func (o *engineOpener) open(dir *storage.Dir, admin *cluster.Admin) (cluster.Engine, error) {
	s := o.server
	config := s.engineConfig()
	config.Replicas = dir
	config.Standby = admin.OnStandby()
	if config.Standby {
		config.CacheBytes /= standbyCacheDivisor
	}
	engine, err := executor.Open(config, s.registry)
	if err != nil {
		return nil, err
	}
	sessions := session.NewManager(engine, s.defaults, s.config.Logger)
	sessions.JoinCluster(admin)
	opened := &nodeEngine{engine: engine, sessions: sessions}
	if !config.Standby {
		if err := o.storePassword(engine); err != nil {
			return nil, errors.Join(err, engine.Close())
		}
		sessions.RebuildOutdated()
		engine.DB().Readers().Handle(readers.Defaults, func([]byte) []byte { return []byte(s.chosenDefaults()) })
		opened.metrics = &s.metrics
		opened.metrics.Attach(engine.DB(), sessions)
		sessions.StartWorkers()
	}
	opened.BackendServer = gateway.NewBackendServer(sessions, s.config.Logger)
	return opened, nil
}

func (o *engineOpener) openReader(dir *storage.Dir, source readers.Source, onSQLLeader bool) (cluster.Reader, error) {
	s := o.server
	config := s.engineConfig()
	config.Replicas = dir
	config.Standby = true
	config.Reader = &source
	if onSQLLeader {
		config.CacheBytes /= standbyCacheDivisor
		config.TotalMemory /= standbyCacheDivisor
	}
	engine, err := executor.Open(config, s.registry)
	if err != nil {
		return nil, err
	}
	server := gateway.NewReaderServer(session.NewManager(engine, s.defaults, s.config.Logger), s.config.Logger)
	leaders, err := engine.DB().Subscription().Ask(lockmgr.NewOwner(0), readers.Defaults, nil)
	if string(leaders) == s.chosenDefaults() {
		o.localReads.Use(server, onSQLLeader)
	} else if err == nil {
		s.config.Logger.Warn("this node leaves all reads to the arbiter, which was started with other --set flags")
	}
	return &nodeReader{engine: engine, server: server, localReads: &o.localReads}, nil
}

// chosenDefaults is equal on nodes whose sessions start with the same settings.
func (s *Server) chosenDefaults() string { return fmt.Sprintf("%q", s.config.Settings) }

// nodeReader is a SQL engine that answers the reads of this node's clients. It is a cluster.Reader.
type nodeReader struct {
	engine     *executor.Engine
	server     *gateway.ReaderServer
	localReads *gateway.LocalReads
}

func (r *nodeReader) Ended() <-chan struct{} { return r.engine.DB().Subscription().Ended() }

func (r *nodeReader) Close() error {
	r.localReads.Use(nil, false)
	r.server.Close()
	return r.engine.Close()
}

// storePassword applies ResetPassword only in the node's first epoch, or each later one would undo an ALTER ROLE.
func (o *engineOpener) storePassword(engine *executor.Engine) error {
	access := *o.server.access.Load()
	access.ResetPassword = access.ResetPassword && !o.hasLed
	if err := access.storePassword(engine, o.server.config.Logger); err != nil {
		return err
	}
	o.hasLed = true
	return nil
}

// nodeEngine is a SQL engine that serves the sessions of gateways. It is a cluster.Engine.
type nodeEngine struct {
	*gateway.BackendServer
	engine   *executor.Engine
	sessions *session.Manager
	metrics  *metrics.Source // nil for a standby, which has none
}

func (e *nodeEngine) Serves(moment txn.Timestamp) bool { return e.engine.DB().Serves(moment) }

func (e *nodeEngine) ServeReader(l link.Link) { e.engine.DB().Readers().Serve(l) }

func (e *nodeEngine) Close() error {
	e.sessions.StopWorkers()
	e.BackendServer.Close()
	if e.metrics != nil {
		e.metrics.Attach(nil, nil)
	}
	return e.engine.Close()
}
