// Package txdb runs a txdb server inside a Go program or test.
//
//	server, err := txdb.Start(txdb.Config{Memory: true})
//	if err != nil { ... }
//	defer server.Close()
//	conn, err := pgx.Connect(ctx, server.URL())
package txdb

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/txdb/txdb/internal/cluster"
	"github.com/txdb/txdb/internal/cluster/peer"
	"github.com/txdb/txdb/internal/metrics"
	"github.com/txdb/txdb/pgwire"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/executor"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/registry"
	"github.com/txdb/txdb/sql/session"
	"github.com/txdb/txdb/sql/session/settings"
	"github.com/txdb/txdb/txn"
)

// DefaultCacheBytes is the size of the data caches unless Config sets one.
const DefaultCacheBytes = 256 << 20

// Config says how to run a server. It needs either Dir or Memory.
type Config struct {
	// Dir is the data directory. It is created if it does not exist.
	Dir string
	// Memory keeps the data in memory only.
	Memory bool
	// Listen is an address and port. Empty picks a free port on loopback.
	Listen string
	// Access holds the password and the TLS files, which any other address needs.
	Access
	// Shards is the number of shards. Zero means as many as Dir has, or one.
	Shards int
	// CacheBytes bounds the data caches together.
	CacheBytes int64
	// History is how far back AS OF SYSTEM TIME can read.
	History time.Duration
	// Settings gives the server's default for any setting.
	Settings map[string]string
	// Metrics is an address and port that serve /metrics and /healthz over HTTP. Empty means none.
	Metrics string
	// Cluster, if it has a PeerListen, makes the server one node of several.
	Cluster Cluster
	// Logger receives the server's log. Nil means slog's default.
	Logger *slog.Logger
}

// Server is a running server.
type Server struct {
	config   Config // with its defaults filled in
	registry *catalog.Registry
	access   atomic.Pointer[Access] // config's, with the newest password
	defaults *settings.Values
	security pgwire.Security
	addr     *net.TCPAddr
	wire     interface {
		SetSuperuserPassword(ctx context.Context, verifier string) error
		Drain(context.Context)
		Close() error
	}
	node       *cluster.Node // nil in one process
	peers      *peer.Network // likewise
	draining   atomic.Bool
	metrics    metrics.Source
	metricsURL string
	closers    []func() error // in the order of opening
	close      func() error
}

// Start opens the data, recovers it if need be, and starts serving.
func Start(config Config) (*Server, error) { return StartContext(context.Background(), config) }

// StartContext is Start, but a new node stops waiting for the rest of its cluster when ctx ends.
func StartContext(ctx context.Context, config Config) (*Server, error) {
	return start(ctx, config, sharedRegistry())
}

// sharedRegistry has the types, functions, casts and system tables of all servers in the process.
var sharedRegistry = sync.OnceValue(registry.Build)

func start(ctx context.Context, config Config, registry *catalog.Registry) (*Server, error) {
	config.CacheBytes = cmp.Or(config.CacheBytes, DefaultCacheBytes)
	config.Logger = cmp.Or(config.Logger, slog.Default())
	s := &Server{config: config, registry: registry}
	s.access.Store(&config.Access)
	s.close = sync.OnceValue(func() (err error) {
		for _, closer := range slices.Backward(s.closers) {
			err = errors.Join(err, closer())
		}
		return err
	})
	err := s.configure()
	if err == nil && config.Cluster.PeerListen != "" {
		err = s.startNode(ctx)
	} else if err == nil {
		err = s.startAlone()
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	s.closers = append(s.closers, s.wire.Close)
	return s, nil
}

// configure checks all that can be checked before anything is opened.
func (s *Server) configure() (err error) {
	config := s.config
	switch {
	case config.Memory == (config.Dir != ""):
		return errors.New("give either a data directory or memory mode")
	case config.Shards < 0 || config.CacheBytes < 0 || config.History < 0:
		return errors.New("the shard count, cache size and history must not be negative")
	}
	if err := config.Cluster.check(config); err != nil {
		return err
	}
	s.defaults, err = settings.Defaults(config.Settings)
	if err != nil {
		if hint := pgerr.From(err).Hint; hint != "" {
			err = fmt.Errorf("%w. %s", err, hint)
		}
		return err
	}
	s.addr, err = net.ResolveTCPAddr("tcp", cmp.Or(config.Listen, "127.0.0.1:0"))
	if err != nil {
		return fmt.Errorf("cannot listen on %s: %w", config.Listen, err)
	}
	s.security, err = config.security(s.addr)
	if err != nil {
		return err
	}
	if s.security.Certificate != nil {
		s.defaults = s.defaults.WithTLS()
	}
	s.defaults = s.defaults.FitMemory(config.CacheBytes)
	return nil
}

func (s *Server) engineConfig() txn.Config {
	return txn.Config{
		CacheBytes: s.config.CacheBytes, TotalMemory: s.defaults.TotalMemory, History: s.config.History,
		LockingSerializable: s.defaults.LockingSerializable, SlotKeepBytes: s.defaults.SlotKeepBytes, Logger: s.config.Logger,
	}
}

func (s *Server) startAlone() error {
	config, engineConfig := s.config, s.engineConfig()
	engineConfig.Dir = config.Dir
	engineConfig.Memory = config.Memory
	engineConfig.Shards = config.Shards
	engine, err := executor.Open(engineConfig, s.registry)
	if err != nil {
		return err
	}
	s.closers = append(s.closers, func() error {
		s.metrics.Attach(nil, nil)
		return engine.Close()
	})
	if err := cmp.Or(makePrivate(config.Dir), config.checkExposure(s.security, storedVerifier(engine) != "")); err != nil {
		return err
	} else if err := config.storePassword(engine, config.Logger); err != nil {
		return err
	}
	sessions := session.NewManager(engine, s.defaults, config.Logger)
	sessions.RebuildOutdated()
	s.metrics.Attach(engine.DB(), sessions)
	if err := s.serveMetrics(); err != nil {
		return err
	}
	listener, err := s.listen()
	if err != nil {
		return err
	}
	sessions.StartWorkers()
	s.closers = append(s.closers, func() error {
		sessions.StopWorkers()
		return nil
	})
	s.wire = pgwire.Serve(listener, sessions, s.security, config.Logger)
	return nil
}

func (s *Server) listen() (*net.TCPListener, error) {
	listener, err := net.ListenTCP("tcp", s.addr)
	if err != nil {
		return nil, err
	}
	s.addr = listener.Addr().(*net.TCPAddr)
	return listener, nil
}

func (s *Server) serveMetrics() error {
	if s.config.Metrics == "" {
		return nil
	}
	listener, err := net.Listen("tcp", s.config.Metrics)
	if err != nil {
		return fmt.Errorf("cannot serve metrics: %w", err)
	}
	s.metricsURL = fmt.Sprintf("http://%s/metrics", listener.Addr())
	s.closers = append(s.closers, metrics.Serve(listener, &s.metrics, s.unfit, s.config.Logger))
	return nil
}

// unfit says why the server should get no new clients, or returns "".
func (s *Server) unfit() string {
	if s.draining.Load() {
		return "shutting down"
	}
	if s.node == nil {
		return ""
	}
	if err := s.node.Health(); err != nil {
		return err.Error()
	}
	return ""
}

// Addr returns the address that the server listens on.
func (s *Server) Addr() *net.TCPAddr { return s.addr }

// URL returns a connection string for the database postgres. It holds Config's password.
func (s *Server) URL() string { return s.access.Load().url(s.addr) }

// MetricsURL returns where the metrics are served, or "" if they are not.
func (s *Server) MetricsURL() string { return s.metricsURL }

// Close ends every connection, rolling back its open transaction, and closes
// the data. Later calls do nothing.
func (s *Server) Close() error { return s.close() }

// Shutdown stops accepting connections, lets open transactions finish until ctx
// ends, and then closes the server. Unless ctx had ended already, a node first
// passes what it leads to others, which takes a few seconds at most.
func (s *Server) Shutdown(ctx context.Context) error {
	handsOver := s.node != nil && ctx.Err() == nil
	s.draining.Store(true)
	s.wire.Drain(ctx)
	if handsOver {
		s.node.Retire()
	}
	return s.Close()
}
