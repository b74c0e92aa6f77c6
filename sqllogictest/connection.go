package sqllogictest

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// connection is a session that collects its notices.
type connection struct {
	*pgconn.PgConn
	notices []string
	// pending, if set, is closed when the record that runs in the background ends.
	pending chan struct{}
}

// connect opens a session, which acts as a user unless that is "".
func connect(ctx context.Context, config *pgconn.Config, user string) (_ *connection, err error) {
	c := &connection{}
	config = config.Copy()
	config.OnNotice = func(_ *pgconn.PgConn, n *pgconn.Notice) {
		c.notices = append(c.notices, n.Severity+": "+withDetails((*pgconn.PgError)(n)))
	}
	c.PgConn, err = pgconn.ConnectConfig(ctx, config)
	if err != nil || user == "" {
		return c, err
	}
	if err := c.Exec(ctx, "SET SESSION AUTHORIZATION "+pgx.Identifier{user}.Sanitize()).Close(); err != nil {
		return nil, errors.Join(err, c.Close(ctx))
	}
	return c, nil
}

// send runs SQL, and returns what its last statement gave.
func (c *connection) send(ctx context.Context, sql string, extended bool) outcome {
	c.notices = nil
	if extended {
		result, err := readResult(c.ExecParams(ctx, sql, nil, nil, nil, nil))
		return outcome{result, c.notices, err}
	}
	last := &pgconn.Result{}
	results := c.Exec(ctx, sql)
	for results.NextResult() {
		last, _ = readResult(results.ResultReader()) // Close returns the error too
	}
	err := results.Close()
	return outcome{last, c.notices, err}
}

// readResult is ResultReader.Read, but describes the columns even if there is no row.
func readResult(reader *pgconn.ResultReader) (*pgconn.Result, error) {
	fields := slices.Clone(reader.FieldDescriptions())
	result := reader.Read()
	result.FieldDescriptions = fields
	return result, result.Err
}

func (c *connection) awaitPending() {
	if c.pending != nil {
		<-c.pending
		c.pending = nil
	}
}

// execOnce runs SQL on a connection of its own, in PostgreSQL's dialect.
func execOnce(ctx context.Context, server *pgconn.Config, sql string) error {
	if server.RuntimeParams[dialectSetting] != "" { // CREATE DATABASE means a schema in MySQL's dialect
		server = server.Copy()
		server.RuntimeParams[dialectSetting] = "postgres"
	}
	conn, err := pgconn.ConnectConfig(ctx, server)
	if err != nil {
		return err
	}
	err = conn.Exec(ctx, sql).Close()
	if err != nil {
		err = fmt.Errorf("%s: %w", sql, err)
	}
	return errors.Join(err, conn.Close(ctx))
}
