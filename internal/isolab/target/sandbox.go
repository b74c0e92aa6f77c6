package target

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"maps"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/txdb/txdb"
	"github.com/txdb/txdb/internal/isolab/level"
	"github.com/txdb/txdb/internal/isolab/sqltext"
)

const (
	embeddedCacheBytes = 64 << 20
	// CleanupTimeout bounds the cleanup that goes on after an interrupt.
	CleanupTimeout = 20 * time.Second
)

// Sandbox is an embedded server of its own, or a scratch database, so that no name reaches a user's table.
// Only the methods that open connections are safe for concurrent use.
type Sandbox struct {
	*Target
	Level level.Level
	// Prepared holds the SQL literals that name the transactions prepared here and not yet ended.
	Prepared map[string]bool

	server   *txdb.Server
	database string // empty on an embedded server
	config   *pgconn.Config
	control  *Conn

	connsMu sync.Mutex
	conns   []*Conn
}

func (b *Sandbox) open(ctx context.Context) (err error) {
	if err := ctx.Err(); err != nil {
		return err
	}
	b.Prepared = map[string]bool{}
	if b.remote == nil {
		return b.startServer(ctx)
	}
	database := "txdb_lab_" + strings.ToLower(rand.Text()[:12])
	b.config = b.remote.Copy()
	maps.Copy(b.config.RuntimeParams, b.Settings)
	b.config.Database = database
	home, err := b.connectHome(ctx)
	if err != nil {
		return err
	}
	defer home.Close()
	// An interrupt must not leave it unknown whether the database exists.
	creating, cancel := context.WithTimeout(context.WithoutCancel(ctx), CleanupTimeout)
	defer cancel()
	if err := home.Do(creating, "CREATE DATABASE "+database); err != nil {
		return fmt.Errorf("cannot create a scratch database: %w", err)
	}
	b.database = database
	return b.connectControl(ctx)
}

// connectHome connects to the database that the connection string names.
func (b *Sandbox) connectHome(ctx context.Context) (*Conn, error) {
	return b.Connect(ctx, "", func(c *pgconn.Config) { c.Database = b.remote.Database })
}

func (b *Sandbox) startServer(ctx context.Context) (err error) {
	settings := map[string]string{}
	maps.Copy(settings, b.Settings)
	switch b.Level {
	case level.Serializable:
		settings["txdb.serializable"] = "ssi"
	case level.Serializable2PL:
		settings["txdb.serializable"] = "locking"
	}
	b.server, err = txdb.Start(txdb.Config{
		Memory: true, Shards: b.Shards, CacheBytes: embeddedCacheBytes, Settings: settings, Logger: slog.New(slog.DiscardHandler),
	})
	if err != nil {
		return err
	}
	// Everything that PG* variables could otherwise decide is spelt out.
	b.config, err = pgconn.ParseConfig(b.server.URL() + "&target_session_attrs=any")
	if err != nil {
		return err
	}
	clear(b.config.RuntimeParams)
	return b.connectControl(ctx)
}

func (b *Sandbox) connectControl(ctx context.Context) error {
	// The lock timeout keeps the lab's own queries from waiting forever on what a spec leaves locked.
	lockTimeout := Setting("lock_timeout", strconv.FormatInt(b.Timeout.Milliseconds(), 10))
	control, err := b.Connect(ctx, level.ReadCommitted, lockTimeout, Setting("statement_timeout", "0"))
	if err != nil {
		return err
	}
	b.control = control
	return nil
}

// Control returns the lab's own connection, which reads committed data and
// speaks PostgreSQL's dialect.
func (b *Sandbox) Control() *Conn { return b.control }

// ReconnectControl replaces the control connection if an interrupt has closed it.
func (b *Sandbox) ReconnectControl(ctx context.Context) error {
	if b.control.IsClosed() {
		return b.connectControl(ctx)
	}
	return nil
}

func (b *Sandbox) close(ctx context.Context) (err error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), CleanupTimeout)
	defer cancel()
	closeAll := func() {
		for _, conn := range b.conns {
			conn.Close()
		}
	}
	closeAll()
	if b.server != nil {
		return b.server.Close()
	}
	if b.database == "" {
		return nil
	}
	defer closeAll()
	for {
		again, err := b.dropDatabase(ctx)
		if err == nil {
			return nil
		}
		if !again || !pause(ctx) {
			return &LeftoverError{b.database, err}
		}
	}
}

// dropDatabase reports whether to try again, as after a failover.
func (b *Sandbox) dropDatabase(ctx context.Context) (again bool, err error) {
	if len(b.Prepared) > 0 {
		if err := b.ReconnectControl(ctx); err != nil {
			return false, err
		}
		b.RollBackPrepared(ctx)
		b.control.Close()
	}
	home, err := b.connectHome(ctx)
	if err != nil {
		return NothingRan(err), err
	}
	defer home.Close()
	drop := "DROP DATABASE IF EXISTS " + b.database
	err = home.Do(ctx, drop+" WITH (FORCE)")
	if Code(err) == syntaxError { // not every server has FORCE
		err = home.Do(ctx, drop)
	}
	return home.Interrupted(err) || Code(err) == serializationFailure, err
}

// LeftoverError is the error of a scratch database that is still there.
type LeftoverError struct {
	database string
	cause    error
}

func (l *LeftoverError) Error() string {
	return fmt.Sprintf("could not remove the scratch database %s: %v", l.database, l.cause)
}

// RollBackPrepared ends the prepared transactions that a run has left behind.
func (b *Sandbox) RollBackPrepared(ctx context.Context) {
	for gid := range b.Prepared {
		queries := []string{"ROLLBACK PREPARED " + gid}
		if b.Dialect == sqltext.MySQL {
			queries = []string{"SET txdb.dialect = 'mysql'", "XA ROLLBACK " + gid, "SET txdb.dialect = 'postgres'"}
		}
		for _, sql := range queries {
			_ = b.control.Do(ctx, sql) // a teardown may have ended it
		}
	}
	clear(b.Prepared)
}

// Discard makes a connection as good as new, or else closes it.
func (b *Sandbox) Discard(ctx context.Context, conn *Conn) {
	queries := []string{"DISCARD ALL"}
	if b.Dialect == sqltext.MySQL {
		queries = []string{"SET txdb.dialect = 'postgres'", "DISCARD ALL"}
	}
	if conn.Do(ctx, queries...) != nil {
		conn.Close()
	}
}

// Clear drops all that has been made in the sandbox.
func (b *Sandbox) Clear(ctx context.Context) error {
	schemas, err := b.control.Query(ctx, "SELECT nspname FROM pg_namespace WHERE "+IsUserSchema("nspname"))
	if err != nil {
		return err
	}
	var drops strings.Builder
	for _, row := range schemas.Rows {
		drops.WriteString("DROP SCHEMA " + sqltext.Postgres.Quote(*row[0]) + " CASCADE; ")
	}
	return b.control.Do(ctx, drops.String()+"CREATE SCHEMA public")
}
