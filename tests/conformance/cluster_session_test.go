//go:build conformance

package conformance

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/txdb/txdb/internal/testutil/harness"
)

// session is a connection to one server. No statement of it outlasts harness.Patience.
type session struct {
	t *testing.T
	*pgx.Conn
}

func connect(t *testing.T, server interface{ URL(string) string }) session {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), harness.Patience)
	defer cancel()
	conn, err := pgx.Connect(ctx, server.URL("postgres"))
	must(t, err)
	t.Cleanup(func() { _ = conn.PgConn().Conn().Close() })
	return session{t, conn}
}

// try returns the first value of the last statement that has one, as text.
func (s session) try(sql string) (value string, err error) {
	ctx, cancel := context.WithTimeout(s.t.Context(), harness.Patience)
	defer cancel()
	results, err := s.PgConn().Exec(ctx, sql).ReadAll()
	for _, result := range results {
		if len(result.Rows) > 0 {
			value = string(result.Rows[0][0])
		}
	}
	if err != nil {
		err = fmt.Errorf("%s: %w", sql, err)
	}
	return value, err
}

func (s session) do(sql string) string {
	s.t.Helper()
	value, err := s.try(sql)
	must(s.t, err)
	return value
}

func (s session) gives(sql, want string) {
	s.t.Helper()
	if got := s.do(sql); got != want {
		s.t.Fatalf("%s gives %q, want %q", sql, got, want)
	}
}

func (s session) fails(sql, code string) {
	s.t.Helper()
	if value, err := s.try(sql); sqlState(err) != code {
		s.t.Fatalf("%s gives %q and %v, want %s", sql, value, err, code)
	}
}

// awaits repeats a query until it gives what is wanted.
func (s session) awaits(sql, want string) {
	s.t.Helper()
	must(s.t, harness.Await(s.t.Context(), func(context.Context) error {
		got, err := s.try(sql)
		if err == nil && got != want {
			return fmt.Errorf("%s gives %q, want %q", sql, got, want)
		}
		return err
	}))
}

// blocks starts a statement, and returns once another session sees it wait for a lock.
func (s session) blocks(sql string, observer session) <-chan error {
	s.t.Helper()
	pid, done := s.do("SELECT pg_backend_pid()"), make(chan error, 1)
	go func() {
		_, err := s.try(sql)
		done <- err
	}()
	observer.awaits("SELECT EXISTS (SELECT FROM pg_locks WHERE NOT granted AND pid = "+pid+")", "t")
	return done
}

func sqlState(err error) string {
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok {
		return failure.Code
	}
	return ""
}
