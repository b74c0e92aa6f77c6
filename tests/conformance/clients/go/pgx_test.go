// Package clients tests Go's drivers and GORM against the server that PGHOST,
// PGPORT, PGUSER and PGDATABASE name. It is a module of its own so that txdb
// does not depend on them.
package clients

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"
)

// must unwraps a result that no test expects to fail.
func must[T any](v T, err error) T {
	ok(err)
	return v
}

func ok(err error) {
	if err != nil {
		panic(err)
	}
}

func equal(t *testing.T, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %#v, want %#v", got, want)
	}
}

func sqlState(err error) string {
	var coded interface{ SQLState() string }
	if errors.As(err, &coded) {
		return coded.SQLState()
	}
	return fmt.Sprint(err)
}

func connect(t *testing.T) *pgx.Conn {
	conn := must(pgx.Connect(t.Context(), ""))
	t.Cleanup(func() { ok(conn.Close(context.Background())) })
	return conn
}

func column[T any](t *testing.T, conn *pgx.Conn, sql string, args ...any) []T {
	return must(pgx.CollectRows(must(conn.Query(t.Context(), sql, args...)), pgx.RowTo[T]))
}

func TestPgxTypes(t *testing.T) {
	conn, day := connect(t), time.Date(2020, 2, 29, 0, 0, 0, 0, time.UTC)
	for i, c := range []struct {
		name  string
		value any
	}{
		{"bool", true}, {"int2", int16(-5)}, {"int4", int32(7)}, {"int8", int64(-1 << 63)}, {"float4", float32(1.5)}, {"float8", 0.1},
		{"numeric(9, 3)", 123456.789}, {"text", `it's \ é`}, {"varchar(3)", ""}, {"char(2)", "a "}, {"bytea", []byte{0, 255}},
		{"date", day}, {"timestamp", day.Add(time.Microsecond)}, {"timestamptz", day.Local()},
		{"time", pgtype.Time{Microseconds: 1, Valid: true}},
		{"interval", pgtype.Interval{Months: 14, Days: -3, Microseconds: 5, Valid: true}},
		{"uuid", pgtype.UUID{Bytes: [16]byte{1, 15: 2}, Valid: true}}, {"jsonb", `{"a": [1, null]}`},
		{"int4[]", []int32{1, 2}}, {"text[]", []string{"a b", `"`, ""}},
	} {
		must(conn.Exec(t.Context(), fmt.Sprintf("CREATE TABLE pgx_%d (v %s)", i, c.name)))
		for _, mode := range []pgx.QueryExecMode{pgx.QueryExecModeCacheStatement, pgx.QueryExecModeDescribeExec, pgx.QueryExecModeExec,
			pgx.QueryExecModeSimpleProtocol} {
			got := reflect.New(reflect.TypeOf(c.value))
			must(conn.Exec(t.Context(), fmt.Sprintf("INSERT INTO pgx_%d VALUES ($1)", i), mode, c.value))
			ok(conn.QueryRow(t.Context(), fmt.Sprintf("DELETE FROM pgx_%d WHERE v = $1 RETURNING v",
				i), mode, c.value).Scan(got.Interface()))
			equal(t, fmt.Sprint(got.Elem().Interface()), fmt.Sprint(c.value))
		}
	}
}

func TestPgxLoadsEnums(t *testing.T) {
	conn := connect(t)
	must(conn.Exec(t.Context(), "CREATE TYPE pgx_mood AS ENUM ('sad', 'glad')"))
	equal(t, must(conn.LoadType(t.Context(), "pgx_mood")).Name, "pgx_mood")
	conn.TypeMap().RegisterTypes(must(conn.LoadTypes(t.Context(), []string{"pgx_mood", "_pgx_mood"})))
	equal(t, column[[]string](t, conn, "SELECT $1::pgx_mood[] || 'sad'::pgx_mood", []string{"glad"}), [][]string{{"glad", "sad"}})
}

func TestPgxErrors(t *testing.T) {
	conn := connect(t)
	must(conn.Exec(t.Context(), `CREATE TABLE pgx_t (id int PRIMARY KEY, a int REFERENCES pgx_t CHECK (a > 0),
		b varchar(1) NOT NULL DEFAULT '');
		INSERT INTO pgx_t VALUES (1)`))
	for sql, want := range map[string]string{
		"INSERT INTO pgx_t VALUES (1)":    "23505 public pgx_t pgx_t_pkey",
		"UPDATE pgx_t SET a = 2":          "23503 public pgx_t pgx_t_a_fkey",
		"UPDATE pgx_t SET a = 0":          "23514 public pgx_t pgx_t_a_check",
		"UPDATE pgx_t SET b = NULL":       "23502 public pgx_t b",
		"UPDATE pgx_t SET b = 'long'":     "22001",
		"UPDATE pgx_t SET a = 2 ^ 40":     "22003",
		"SELECT id / 0 FROM pgx_t":        "22012",
		"SELECT 'x'::int":                 "22P02 at 8",
		"SELECT FROM FROM":                "42601 at 13",
		"SELECT absent FROM pgx_t":        "42703 at 8",
		"SELECT 1::absent":                "42704 at 11",
		"TABLE absent":                    "42P01 at 7",
		"CREATE TABLE pgx_t (a smallint)": "42P07",
	} {
		_, err := conn.Exec(t.Context(), sql)
		e := err.(*pgconn.PgError)
		got := strings.TrimSpace(strings.Join([]string{e.Code, e.SchemaName, e.TableName, e.ConstraintName + e.ColumnName}, " "))
		if e.Position > 0 {
			got += fmt.Sprint(" at ", e.Position)
		}
		equal(t, got, want)
	}
	tx := must(conn.Begin(t.Context()))
	_, _ = tx.Exec(t.Context(), "TABLE absent")
	equal(t, conn.PgConn().TxStatus(), byte('E'))
	equal(t, tx.Commit(t.Context()), pgx.ErrTxCommitRollback)
}

func TestPgxBatchAndCopy(t *testing.T) {
	conn := connect(t)
	ok(conn.Ping(t.Context()))
	must(conn.Exec(t.Context(), "CREATE TABLE pgx_bulk (id int PRIMARY KEY, t text)"))
	var batch pgx.Batch
	for _, id := range []int{1, 2, 1, 3} {
		batch.Queue("INSERT INTO pgx_bulk VALUES ($1)", id)
	}
	equal(t, sqlState(conn.SendBatch(t.Context(), &batch).Close()), "23505")
	load := func(failAt int) (int64, error) {
		return conn.CopyFrom(t.Context(), pgx.Identifier{"pgx_bulk"}, []string{"id", "t"},
			pgx.CopyFromSlice(20_000, func(i int) ([]any, error) {
				if i == failAt {
					return nil, errors.New("the source failed")
				}
				return []any{i, "row"}, nil
			}))
	}
	_, err := load(15_000)
	equal(t, sqlState(err), "57014")
	equal(t, must(load(-1)), int64(20_000))
	equal(t, column[int](t, conn, "SELECT id FROM pgx_bulk WHERE id = ANY($1) ORDER BY id DESC LIMIT $2", []int{1, 2, 3}, 2), []int{3, 2})
}

func TestPgxCancel(t *testing.T) {
	holder, waiter := connect(t), connect(t)
	must(holder.Exec(t.Context(), "CREATE TABLE pgx_locked AS SELECT 1 AS a"))
	must(holder.Exec(t.Context(), "BEGIN; UPDATE pgx_locked SET a = 2"))
	result := make(chan error)
	go func() {
		_, err := waiter.Exec(t.Context(), "DELETE FROM pgx_locked")
		result <- err
	}()
	for !column[bool](t, holder, "SELECT cardinality(pg_blocking_pids($1)) > 0", waiter.PgConn().PID())[0] {
	}
	ok(waiter.PgConn().CancelRequest(t.Context()))
	equal(t, sqlState(<-result), "57014")
	equal(t, column[int](t, waiter, "TABLE pgx_locked"), []int{1})
}

func TestPgxNotification(t *testing.T) {
	listener, sender := connect(t), connect(t)
	must(listener.Exec(t.Context(), "LISTEN news"))
	must(sender.Exec(t.Context(), "SELECT pg_notify($1, $2)", "news", "é"))
	equal(t, *must(listener.WaitForNotification(t.Context())),
		pgconn.Notification{PID: sender.PgConn().PID(), Channel: "news", Payload: "é"})
}

func TestPgxWriteSkew(t *testing.T) {
	first, second := connect(t), connect(t)
	must(first.Exec(t.Context(),
		"CREATE TABLE pgx_duty (id int PRIMARY KEY, on_call bool); INSERT INTO pgx_duty VALUES (1, true), (2, true)"))
	var txs []pgx.Tx
	for i, conn := range []*pgx.Conn{first, second} {
		txs = append(txs, must(conn.BeginTx(t.Context(), pgx.TxOptions{IsoLevel: pgx.Serializable})))
		equal(t, column[int](t, conn, "SELECT count(*) FROM pgx_duty WHERE on_call"), []int{2})
		must(conn.Exec(t.Context(), "UPDATE pgx_duty SET on_call = false WHERE id = $1", i+1))
	}
	ok(txs[0].Commit(t.Context()))
	equal(t, sqlState(txs[1].Commit(t.Context())), "40001")
}

func TestPgxRepeatableRead(t *testing.T) {
	reader, writer := connect(t), connect(t)
	must(writer.Exec(t.Context(), "CREATE TABLE pgx_counter AS SELECT 1 AS n"))
	tx := must(reader.BeginTx(t.Context(), pgx.TxOptions{IsoLevel: pgx.RepeatableRead}))
	for range 2 {
		equal(t, column[int](t, reader, "SELECT n FROM pgx_counter"), []int{1})
		must(writer.Exec(t.Context(), "UPDATE pgx_counter SET n = 2; INSERT INTO pgx_counter VALUES (3)"))
	}
	_, err := tx.Exec(t.Context(), "UPDATE pgx_counter SET n = 4")
	equal(t, sqlState(err), "40001")
}
