package target

import (
	"context"

	"github.com/jackc/pgx/v5/pgconn"
)

// Conn is a connection that returns values as text.
type Conn struct {
	*pgconn.PgConn
	PID int
}

// Run sends one query and returns the results of the statements that succeeded.
func (c *Conn) Run(ctx context.Context, sql string) (results []Result, err error) {
	replies := c.Exec(ctx, sql)
	for replies.NextResult() {
		reader := replies.ResultReader()
		var result Result
		if fields := reader.FieldDescriptions(); fields != nil {
			result.Rows = []Row{}
			for _, field := range fields {
				result.Columns = append(result.Columns, field.Name)
				result.Types = append(result.Types, field.DataTypeOID)
			}
		}
		for reader.NextRow() {
			row := make(Row, len(reader.Values()))
			for i, value := range reader.Values() {
				if value != nil {
					row[i] = new(string(value))
				}
			}
			result.Rows = append(result.Rows, row)
		}
		if tag, err := reader.Close(); err == nil {
			result.Tag = tag.String()
			results = append(results, result)
		}
	}
	return results, replies.Close()
}

// Do sends the queries in turn, up to the first that fails.
func (c *Conn) Do(ctx context.Context, queries ...string) error {
	for _, sql := range queries {
		if err := c.Exec(ctx, sql).Close(); err != nil {
			return err
		}
	}
	return nil
}

// Query returns the result of one statement.
func (c *Conn) Query(ctx context.Context, sql string) (Result, error) {
	results, err := c.Run(ctx, sql)
	if err != nil || len(results) == 0 {
		return Result{}, err
	}
	return results[0], nil
}

// Value returns a query's first value, or "" if it has none.
func (c *Conn) Value(ctx context.Context, sql string) (string, error) {
	result, err := c.Query(ctx, sql)
	if len(result.Rows) == 0 || len(result.Rows[0]) == 0 {
		return "", err
	}
	return Text(result.Rows[0][0]), nil
}

// The transaction statuses of the protocol's ReadyForQuery message.
const (
	TxIdle   = 'I'
	TxOpen   = 'T'
	TxFailed = 'E'
)

// InTransaction reports whether a transaction block is open, failed or not.
func (c *Conn) InTransaction() bool { return !c.IsClosed() && c.TxStatus() != TxIdle }

// Close ends the connection. If a query was interrupted, it waits until the
// server has been told to cancel that.
func (c *Conn) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), CleanupTimeout)
	defer cancel()
	_ = c.PgConn.Close(ctx) // nothing is left to do with a connection that fails to close
	select {
	case <-c.CleanupDone():
	case <-ctx.Done():
	}
}

// gone reports whether the connection has been closed and its cleanup is over.
func (c *Conn) gone() bool {
	select {
	case <-c.CleanupDone():
		return true
	default:
		return false
	}
}
