package target

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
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
	// CleanupTimeout bounds the tidying that goes on after an interrupt.
	CleanupTimeout = 20 * time.Second
)

// Sandbox is an embedded server of its own, or a scratch schema that is alone
// on the search path, so that an unqualified name never reaches a user's table.
// It serves one goroutine, but any may connect.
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
	if err == nil && current != schema {
		err = errors.New("the server ignores search_path at connection start, so the lab cannot keep to its scratch schema; connect without a pooler")
	}
	return err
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
	// Whatever a spec leaves locked, the lab's own queries do not wait for good.
	control, err := b.Connect(ctx, level.ReadCommitted, Setting("lock_timeout", strconv.FormatInt(b.Timeout.Milliseconds(), 10)), Setting("statement_timeout", "0"))
	if err == nil {
		b.control = control
	}
	return err
}

// Control returns the lab's own connection, which reads committed data and
// speaks PostgreSQL's dialect.
func (b *Sandbox) Control() *Conn { return b.control }

// Revive replaces the control connection if an interrupt has closed it.
func (b *Sandbox) Revive(ctx context.Context) error {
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
	} else if b.schema == "" {
		return nil
	}
	defer closeAll()
	if err := b.dropSchema(ctx); err != nil {
		return &Leftover{b.schema, err}
	}
	return nil
}

// dropSchema tries again if a failover gets in the way.
func (b *Sandbox) dropSchema(ctx context.Context) error {
	for {
		if err := b.Revive(ctx); err != nil {
			return err
		}
		b.RollBackPrepared(ctx)
		err := b.control.Do(ctx, "DROP SCHEMA IF EXISTS "+b.schema+" CASCADE")
		if again := b.control.Interrupted(err) || Code(err) == "40001"; !again || !pause(ctx) {
			return err
		}
	}
}

// Leftover is the error of a scratch schema that is still there.
type Leftover struct {
	schema string
	cause  error
}

func (l *Leftover) Error() string {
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

// owns returns a condition that a column names one of the sandbox's schemas.
func (b *Sandbox) owns(column string) string {
	if b.schema != "" {
		return column + " = '" + b.schema + "'"
	}
	return column + ` NOT LIKE 'pg\_%' AND ` + column + " <> 'information_schema'"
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

// Relation names a table or a sequence.
type Relation struct{ Schema, Name string }

// SQL returns the qualified name.
func (r Relation) SQL(d sqltext.Dialect) string { return d.Quote(r.Schema) + "." + d.Quote(r.Name) }

// Label returns the name, with the schema if the spec chose one.
func (b *Sandbox) Label(r Relation) string {
	if r.Schema == b.schema || r.Schema == "public" {
		return r.Name
	}
	return r.Schema + "." + r.Name
}

// Relations lists the sandbox's relations of one pg_class.relkind.
func (b *Sandbox) Relations(ctx context.Context, kind rune) (relations []Relation, err error) {
	result, err := b.control.Query(ctx, fmt.Sprintf(`SELECT n.nspname, c.relname FROM pg_namespace n JOIN pg_class c ON c.relnamespace = n.oid
		WHERE c.relkind = '%c' AND %s ORDER BY 1, 2`, kind, b.owns("n.nspname")))
	for _, row := range result.Rows {
		relations = append(relations, Relation{*row[0], *row[1]})
	}
	return relations, err
}

// Blockers returns, for each connection, the processes that it waits for. A
// prepared transaction is 0.
func (b *Sandbox) Blockers(ctx context.Context, conns []*Conn) ([][]int, error) {
	columns := make([]string, len(conns))
	for i, conn := range conns {
		columns[i] = strings.ReplaceAll(b.blockersOfPID, "(pid)", "("+strconv.Itoa(conn.PID)+")")
	}
	result, err := b.control.Query(ctx, "SELECT "+strings.Join(columns, ", "))
	if err != nil {
		return nil, err
	}
	blockers := make([][]int, len(conns))
	for _, row := range result.Rows {
		for i, array := range row {
			for field := range strings.SplitSeq(strings.Trim(Text(array), "{}"), ",") {
				if pid, err := strconv.Atoi(field); err == nil {
					blockers[i] = append(blockers[i], pid)
				}
			}
			slices.Sort(blockers[i])
			blockers[i] = slices.Compact(blockers[i])
		}
	}
	return blockers, nil
}

// Option adjusts a connection before it is made.
type Option func(*pgconn.Config)

// Setting gives the connection a setting that RESET returns to.
func Setting(name, value string) Option {
	return func(c *pgconn.Config) { c.RuntimeParams[name] = value }
}

// InDialect makes the connection read SQL in the dialect that the user chose.
func (b *Sandbox) InDialect(c *pgconn.Config) {
	if b.Dialect == sqltext.MySQL {
		c.RuntimeParams["txdb.dialect"] = "mysql"
	}
}

// QuickDeadlocks shortens PostgreSQL's second before it looks for a deadlock, if that is allowed.
func (b *Sandbox) QuickDeadlocks(c *pgconn.Config) {
	if _, chosen := c.RuntimeParams["deadlock_timeout"]; b.deadlockSettable && !chosen {
		c.RuntimeParams["deadlock_timeout"] = "50ms"
	}
}

// Connect opens a connection on which l is the default level. It is closed
// with the sandbox at the latest.
func (b *Sandbox) Connect(ctx context.Context, l level.Level, options ...Option) (*Conn, error) {
	config := b.config.Copy()
	params := config.RuntimeParams
	params["client_encoding"] = "UTF8"
	if params["application_name"] == "" {
		params["application_name"] = "txdb lab"
	}
	if l != "" {
		params["default_transaction_isolation"] = l.SQL()
	}
	if b.IsTxdb {
		params["txdb.dialect"] = string(sqltext.Postgres)
		switch l {
		case level.ReadUncommitted:
			params["txdb.read_uncommitted"] = "dirty"
		case level.ReadCommitted:
			params["txdb.read_committed"] = "snapshot"
		case level.CursorStability:
			params["txdb.read_committed"] = "cursor_stability"
		case level.RepeatableRead2PL:
			params["txdb.repeatable_read"] = "locking"
		}
	}
	for _, option := range options {
		option(config)
	}
	wire, err := pgconn.ConnectConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	conn := &Conn{wire, int(wire.PID())}
	b.connsMu.Lock()
	b.conns = append(slices.DeleteFunc(b.conns, (*Conn).gone), conn)
	b.connsMu.Unlock()
	if b.remote != nil && !b.IsTxdb { // a proxy makes up the id that it sends at start
		if pid, err := conn.Value(ctx, "SELECT pg_backend_pid()"); err == nil {
			conn.PID, _ = strconv.Atoi(pid)
		}
	}
	return conn, nil
}

// ConnectMany opens connections at the sandbox's level, spread over the hosts of the connection string.
func (b *Sandbox) ConnectMany(ctx context.Context, count int, options ...Option) (conns []*Conn, err error) {
	conns = make([]*Conn, count)
	for i := range conns {
		conns[i], err = b.Connect(ctx, b.Level, append(slices.Clip(options), FromHost(i))...)
		if err != nil {
			return nil, err
		}
	}
	return conns, nil
}
