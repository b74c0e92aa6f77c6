package target

import (
	"context"
	"crypto/rand"
	"errors"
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

// Sandbox is an embedded server of its own, or a scratch schema that is alone
// on the search path, so that an unqualified name never reaches a user's table.
// Only the methods that open connections are safe for concurrent use.
type Sandbox struct {
	*Target
	Level level.Level
	// Prepared holds the SQL literals that name the transactions prepared here and not yet ended.
	Prepared map[string]bool

	server  *txdb.Server
	schema  string // empty on an embedded server
	config  *pgconn.Config
	control *Conn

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
	schema := "txdb_lab_" + strings.ToLower(rand.Text()[:12])
	b.config = b.remote.Copy()
	maps.Copy(b.config.RuntimeParams, b.Settings)
	b.config.RuntimeParams["search_path"] = schema
	if err := b.connectControl(ctx); err != nil {
		return err
	}
	// An interrupt must not leave it unknown whether the schema exists.
	creating, cancel := context.WithTimeout(context.WithoutCancel(ctx), CleanupTimeout)
	defer cancel()
	if err := b.control.Do(creating, "CREATE SCHEMA "+schema); err != nil {
		return fmt.Errorf("cannot create a scratch schema: %w", err)
	}
	b.schema = schema
	current, err := b.control.Value(ctx, "SELECT current_schema()")
	if err != nil {
		return err
	}
	if current != schema {
		return errors.New("the server ignores search_path at connection start, so the lab cannot keep to its scratch schema; " +
			"connect without a pooler")
	}
	return nil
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
	if b.schema == "" {
		return nil
	}
	defer closeAll()
	if err := b.dropSchema(ctx); err != nil {
		return &LeftoverSchemaError{b.schema, err}
	}
	return nil
}

// dropSchema tries again if a failover gets in the way.
func (b *Sandbox) dropSchema(ctx context.Context) error {
	for {
		if err := b.ReconnectControl(ctx); err != nil {
			return err
		}
		b.RollBackPrepared(ctx)
		err := b.control.Do(ctx, "DROP SCHEMA IF EXISTS "+b.schema+" CASCADE")
		again := b.control.Interrupted(err) || Code(err) == serializationFailure
		if !again || !pause(ctx) {
			return err
		}
	}
}

// LeftoverSchemaError is the error of a scratch schema that is still there.
type LeftoverSchemaError struct {
	schema string
	cause  error
}

func (l *LeftoverSchemaError) Error() string {
	return fmt.Sprintf("could not remove the scratch schema %s: %v", l.schema, l.cause)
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

// Clear drops all that has been made in the sandbox.
func (b *Sandbox) Clear(ctx context.Context) error {
	if b.schema != "" {
		return b.control.Do(ctx, "DROP SCHEMA IF EXISTS "+b.schema+" CASCADE; CREATE SCHEMA "+b.schema)
	}
	schemas, err := b.control.Query(ctx, "SELECT nspname FROM pg_namespace WHERE "+b.owns("nspname"))
	if err != nil {
		return err
	}
	var drops strings.Builder
	for _, row := range schemas.Rows {
		drops.WriteString("DROP SCHEMA " + sqltext.Postgres.Quote(*row[0]) + " CASCADE; ")
	}
	return b.control.Do(ctx, drops.String()+"CREATE SCHEMA public")
}
