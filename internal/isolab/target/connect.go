package target

import (
	"context"
	"slices"
	"strconv"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/txdb/txdb/internal/isolab/level"
	"github.com/txdb/txdb/internal/isolab/sqltext"
)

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

// QuickDeadlocks is an Option that shortens PostgreSQL's deadlock_timeout, if the user may set it and has not done so.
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
	pgConn, err := pgconn.ConnectConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	conn := &Conn{PgConn: pgConn, PID: int(pgConn.PID())}
	b.connsMu.Lock()
	b.conns = append(slices.DeleteFunc(b.conns, (*Conn).gone), conn)
	b.connsMu.Unlock()
	if b.remote != nil && !b.IsTxdb { // a proxy sends a process id of its own at connection start
		if pid, err := conn.Value(ctx, "SELECT pg_backend_pid()"); err == nil {
			conn.PID, _ = strconv.Atoi(pid)
		}
	}
	return conn, nil
}

// Hijack is Connect for a caller that speaks the protocol itself, and closes the connection. It returns the process id too.
func (b *Sandbox) Hijack(ctx context.Context, l level.Level, options ...Option) (_ *pgconn.HijackedConn, pid int, err error) {
	conn, err := b.Connect(ctx, l, options...)
	if err != nil {
		return nil, 0, err
	}
	if err := conn.SyncConn(ctx); err != nil {
		return nil, 0, err
	}
	b.connsMu.Lock()
	b.conns = slices.DeleteFunc(b.conns, func(other *Conn) bool { return other == conn })
	b.connsMu.Unlock()
	hijacked, err := conn.Hijack()
	return hijacked, conn.PID, err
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
