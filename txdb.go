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
	"sync"
	"time"

	"github.com/txdb/txdb/internal/executor"
	_ "github.com/txdb/txdb/internal/executor/syscat" // registers the system catalogs
	"github.com/txdb/txdb/internal/metrics"
	"github.com/txdb/txdb/internal/pgerr"
	"github.com/txdb/txdb/internal/pgwire"
	"github.com/txdb/txdb/internal/session"
	"github.com/txdb/txdb/internal/session/settings"
	"github.com/txdb/txdb/internal/txn"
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
	// Logger receives the server's log. Nil means slog's default.
	Logger *slog.Logger
}

// Server is a running server.
type Server struct {
	addr       *net.TCPAddr
	access     Access
	wire       *pgwire.Server
	metricsURL string
	close      func() error
}

// Start opens the data, recovers it if need be, and starts serving.
func Start(config Config) (*Server, error) {
	switch {
	case config.Memory == (config.Dir != ""):
		return nil, errors.New("give either a data directory or memory mode")
	case config.Shards < 0 || config.CacheBytes < 0 || config.History < 0:
		return nil, errors.New("the shard count, cache size and history must not be negative")
	}
	defaults, err := settings.Defaults(config.Settings)
	if err != nil {
		if hint := pgerr.From(err).Hint; hint != "" {
			err = fmt.Errorf("%w. %s", err, hint)
		}
		return nil, err
	}
	addr, err := net.ResolveTCPAddr("tcp", cmp.Or(config.Listen, "127.0.0.1:0"))
	if err != nil {
		return nil, fmt.Errorf("cannot listen on %s: %w", config.Listen, err)
	}
	security, err := config.security(addr)
	if err != nil {
		return nil, err
	} else if security.Certificate != nil {
		defaults = defaults.WithTLS()
	}
	defaults = defaults.FitMemory(cmp.Or(config.CacheBytes, DefaultCacheBytes))
	log := cmp.Or(config.Logger, slog.Default())
	engine, err := executor.Open(txn.Config{
		Dir: config.Dir, Memory: config.Memory, Shards: config.Shards,
		CacheBytes: cmp.Or(config.CacheBytes, DefaultCacheBytes), History: config.History,
		LockingSerializable: defaults.LockingSerializable, Logger: log,
	})
	if err != nil {
		return nil, err
	}
	if err := config.protect(engine, config.Dir, security, log); err != nil {
		return nil, errors.Join(err, engine.Close())
	}
	sessions := session.NewManager(engine, defaults, log)
	s, stopMetrics := &Server{access: config.Access}, func() error { return nil }
	if config.Metrics != "" {
		listener, err := net.Listen("tcp", config.Metrics)
		if err != nil {
			return nil, errors.Join(fmt.Errorf("cannot serve metrics: %w", err), engine.Close())
		}
		s.metricsURL, stopMetrics = fmt.Sprintf("http://%s/metrics", listener.Addr()), metrics.Serve(listener, engine.DB(), sessions, log)
	}
	listener, err := net.ListenTCP("tcp", addr)
	if err != nil {
		return nil, errors.Join(err, stopMetrics(), engine.Close())
	}
	s.addr, s.wire = listener.Addr().(*net.TCPAddr), pgwire.Serve(listener, sessions, security, log)
	s.close = sync.OnceValue(func() error { return errors.Join(s.wire.Close(), stopMetrics(), engine.Close()) })
	return s, nil
}

// Addr returns the address that the server listens on.
func (s *Server) Addr() *net.TCPAddr { return s.addr }

// URL returns a connection string for the database postgres. It holds Config's password.
func (s *Server) URL() string { return s.access.url(s.addr) }

// MetricsURL returns where the metrics are served, or "" if they are not.
func (s *Server) MetricsURL() string { return s.metricsURL }

// Close ends every connection, rolling back its open transaction, and closes
// the data. Later calls do nothing.
func (s *Server) Close() error { return s.close() }

// Shutdown stops accepting connections, lets open transactions finish until ctx
// ends, and then closes the server.
func (s *Server) Shutdown(ctx context.Context) error {
	s.wire.Drain(ctx)
	return s.Close()
}
