package txdb_test

import (
	"errors"
	"log/slog"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/txdb/txdb"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/registry"
	"github.com/txdb/txdb/sql/types"
)

// startBuggy starts a server on which test_panic() panics, and returns two connections to it.
func startBuggy(t *testing.T, shards int) (a, b *pgx.Conn) {
	r := registry.Build()
	r.Scalar("test_panic() int4 volatile", func(*function.Call, []types.Value) (types.Value, error) { panic("a bug") })
	server, err := txdb.StartWithRegistry(t.Context(), txdb.Config{Memory: true, Shards: shards, Logger: slog.New(slog.DiscardHandler)}, r)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Close() })
	a, errA := pgx.Connect(t.Context(), server.URL())
	b, errB := pgx.Connect(t.Context(), server.URL())
	if err := errors.Join(errA, errB); err != nil {
		t.Fatal(err)
	}
	expect(t, a, "CREATE TABLE t (k int PRIMARY KEY, v int); INSERT INTO t VALUES (1, 10), (2, 20)", "")
	return a, b
}

// expect runs sql, and checks its SQLSTATE, which is empty for success.
func expect(t *testing.T, conn *pgx.Conn, sql, code string) {
	t.Helper()
	_, err := conn.Exec(t.Context(), sql)
	if e, ok := errors.AsType[*pgconn.PgError](err); ok && e.Code == code || err == nil && code == "" {
		return
	}
	t.Fatalf("%s: got %v, want %q", sql, err, code)
}

func TestPanicInAWriteEndsOneConnection(t *testing.T) {
	for _, shards := range []int{1, 3} {
		a, b := startBuggy(t, shards)
		expect(t, a, "BEGIN; DELETE FROM t WHERE k = 1", "")
		var v int
		updated := make(chan error)
		go func() { updated <- b.QueryRow(t.Context(), "UPDATE t SET v = v + 1 WHERE k = 1 RETURNING v").Scan(&v) }()
		for waits := false; !waits; {
			if err := a.QueryRow(t.Context(), "SELECT count(*) > 0 FROM txdb_waits").Scan(&waits); err != nil {
				t.Fatal(err)
			}
		}
		expect(t, a, "UPDATE t SET v = test_panic()", "XX000")
		if err := <-updated; err != nil || v != 11 {
			t.Fatalf("the waiter got %d, %v", v, err)
		}
		expect(t, b, "DROP TABLE t", "")
	}
}

func TestPanicInACursorEndsOneConnection(t *testing.T) {
	for _, shards := range []int{1, 3} {
		a, b := startBuggy(t, shards)
		expect(t, a, "BEGIN; DECLARE c CURSOR FOR SELECT test_panic() FROM t FOR UPDATE; FETCH c", "XX000")
		expect(t, b, "DROP TABLE t", "")
	}
}
