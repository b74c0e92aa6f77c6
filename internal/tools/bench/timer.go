package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/txdb/txdb/internal/testutil/harness"
)

// timer times statements on one connection. It keeps the first error, and runs nothing after it.
type timer struct {
	ctx  context.Context
	conn *pgconn.PgConn
	err  error
}

// withTimer runs f with a timer on a new connection, and returns the timer's error.
func withTimer(ctx context.Context, server *harness.Server, f func(*timer)) error {
	conn, err := pgconn.Connect(ctx, server.URL("postgres"))
	if err != nil {
		return err
	}
	t := &timer{ctx: ctx, conn: conn}
	f(t)
	return errors.Join(t.err, conn.Close(ctx))
}

// seconds times work, which must report the wanted number of rows.
func (t *timer) seconds(rows int, work func() (pgconn.CommandTag, error)) float64 {
	if t.err != nil {
		return 0
	}
	start := time.Now()
	tag, err := work()
	t.err = err
	if err == nil && tag.RowsAffected() != int64(rows) {
		t.err = fmt.Errorf("%s, but %d rows were expected", tag, rows)
	}
	return time.Since(start).Seconds()
}

// run returns the seconds that a statement takes. It must return or affect the given number of rows.
func (t *timer) run(sql string, rows int) float64 {
	return t.seconds(rows, func() (pgconn.CommandTag, error) { return t.conn.ExecParams(t.ctx, sql, nil, nil, nil, nil).Close() })
}
