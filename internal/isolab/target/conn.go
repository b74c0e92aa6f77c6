package target

import (
	"context"
	"errors"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
)

// Conn is a connection that returns values as text.
type Conn struct {
	*pgconn.PgConn
	PID int
}

// Result is the answer to one statement.
type Result struct {
	Tag     string   `json:"tag,omitempty"`
	Columns []string `json:"columns,omitzero"`
	Types   []uint32 `json:"-"`
	Rows    []Row    `json:"rows,omitzero"` // nil unless the statement is one that returns rows
}

// Row holds nil for NULL.
type Row []*string

// Text returns a value, or the word NULL.
func Text(value *string) string {
	if value == nil {
		return "NULL"
	}
	return *value
}

// Texts returns the values as Text does.
func (r Row) Texts() []string {
	texts := make([]string, len(r))
	for i, value := range r {
		texts[i] = Text(value)
	}
	return texts
}

// Key is equal for equal rows only.
func (r Row) Key() string {
	var key strings.Builder
	for _, value := range r {
		if value != nil {
			key.WriteString("=" + *value)
		}
		key.WriteByte(0)
	}
	return key.String()
}

func (r Row) String() string {
	if len(r) == 1 {
		return Text(r[0])
	}
	return "(" + strings.Join(r.Texts(), ", ") + ")"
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
				result.Columns, result.Types = append(result.Columns, field.Name), append(result.Types, field.DataTypeOID)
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

// InTransaction reports whether a transaction block is open, failed or not.
func (c *Conn) InTransaction() bool { return !c.IsClosed() && c.TxStatus() != 'I' }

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

func (c *Conn) gone() bool {
	select {
	case <-c.CleanupDone():
		return true
	default:
		return false
	}
}

// Code returns an error's SQLSTATE, or "" if the server did not send it.
func Code(err error) string {
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok {
		return failure.Code
	}
	return ""
}

// Contended reports whether an SQLSTATE is one that only another transaction
// can cause: a serialization failure, a deadlock, or a wait given up.
func Contended(code string) bool {
	return code == "40001" || code == "40P01" || code == "55P03" || code == "57014"
}

// Retryable reports whether an error has aborted the transaction because of another one.
func Retryable(err error) bool { return Contended(Code(err)) }
