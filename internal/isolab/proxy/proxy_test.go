package proxy

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/txdb/txdb/internal/isolab/level"
	"github.com/txdb/txdb/internal/isolab/sqltext"
	"github.com/txdb/txdb/internal/isolab/target"
)

// converse sends statements in each way that the protocol has, and returns all that came back.
func converse(ctx context.Context, conn *pgconn.PgConn) (transcript []string) {
	note := func(what ...any) { transcript = append(transcript, fmt.Sprint(what, string(conn.TxStatus()))) }
	read := func(reader *pgconn.MultiResultReader) {
		results, err := reader.ReadAll()
		for _, r := range results {
			if r.Err == nil {
				note(r.CommandTag, fmt.Sprintf("%q", r.Rows))
			}
		}
		note(target.Code(err))
	}
	for _, sql := range []string{
		"DROP TABLE IF EXISTS t; CREATE TABLE t (k int PRIMARY KEY DEFERRABLE INITIALLY DEFERRED)", "", "-- ping",
		"INSERT INTO t VALUES (1)", "INSERT INTO t VALUES (2); SELECT 1 / 0; SELECT 3", "INSERT INTO t VALUES (3); BEGIN; TABLE t",
		"ROLLBACK",
		"INSERT INTO t VALUES (4); COMMIT; INSERT INTO t VALUES (5); SELECT nope", "BEGIN; SELECT 1 / 0", "SELECT 1", "COMMIT AND CHAIN",
		"END",
	} {
		read(conn.Exec(ctx, sql))
	}
	note(target.Code(conn.Exec(ctx, "INSERT INTO t VALUES (1)").Close())) // fails at its commit
	for _, queries := range [][]string{
		{"INSERT INTO t VALUES (6)"}, {"INSERT INTO t VALUES (7)", "SELECT 1 / 0", "SELECT 2"},
		{"INSERT INTO t VALUES (8)", "INSERT INTO t VALUES (8)"},
		{"BEGIN", "INSERT INTO t VALUES (9)"}, {"SAVEPOINT s", "SELECT nope"}, {"ROLLBACK TO s", "COMMIT", "INSERT INTO t VALUES (10)"},
	} {
		batch := &pgconn.Batch{}
		for _, sql := range queries {
			batch.ExecParams(sql, nil, nil, nil, nil)
		}
		read(conn.ExecBatch(ctx, batch))
	}
	_, err := conn.Prepare(ctx, "add", "INSERT INTO t VALUES ($1) RETURNING k", nil)
	result := conn.ExecPrepared(ctx, "add", [][]byte{{0, 0, 0, 11}}, []int16{1}, []int16{1}).Read()
	note(err, result.Rows, result.Err)
	for _, data := range []string{"12\n13\n", "14\nx\n"} {
		tag, err := conn.CopyFrom(ctx, strings.NewReader(data), "COPY t FROM STDIN")
		note(tag, target.Code(err))
	}
	var copied strings.Builder
	_, err = conn.CopyTo(ctx, &copied, "COPY (TABLE t ORDER BY k) TO STDOUT")
	note(copied.String(), err)
	return transcript
}

func withProxy(t *testing.T, test func(box *target.Sandbox, p *Proxy, url string)) {
	server, err := target.Open(t.Context(), target.Config{Shards: 1, Dialect: sqltext.Postgres, Timeout: time.Minute})
	if err != nil {
		t.Fatal(err)
	}
	err = server.WithSandbox(t.Context(), "", func(box *target.Sandbox) error {
		p := New(t.Context(), box, Config{})
		defer p.Close()
		listener, err := p.Listen()
		if err == nil {
			test(box, p, strings.TrimPrefix(listener.Environment([]string{"PGHOSTADDR=elsewhere"})[0], "DATABASE_URL="))
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestClientSeesNoDifference(t *testing.T) {
	withProxy(t, func(box *target.Sandbox, p *Proxy, url string) {
		want := converse(t.Context(), box.Control().PgConn)
		conn, err := pgconn.Connect(t.Context(), url)
		if err != nil {
			t.Fatal(err)
		}
		p.Hold(true)
		done := make(chan []string)
		go func() { done <- converse(t.Context(), conn) }()
		var held []string
		for {
			select {
			case s := <-p.Events:
				if s.Finished {
					s.Deliver()
					continue
				}
				held = append(held, s.SQL)
				s.Run(Plan{SplitCommit: strings.HasPrefix(s.SQL, "INSERT")})
			case got := <-done:
				if !slices.Equal(got, want) {
					t.Errorf("through the proxy:\n%s\ndirectly:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
				}
				for _, part := range []string{"(1); COMMIT; INSERT INTO t VALUES (2); SELECT 1 / 0; INSERT", "(6); COMMIT; INSERT",
					"(8); COMMIT; BEGIN"} {
					if all := strings.Join(held, "; "); !strings.Contains(all, part) {
						t.Errorf("%q was not held: %s", part, all)
					}
				}
				return
			}
		}
	})
}

func TestPasswordIsNeeded(t *testing.T) {
	withProxy(t, func(_ *target.Sandbox, p *Proxy, url string) {
		if _, err := pgconn.Connect(t.Context(), strings.Replace(url, p.password, "guess", 1)); target.Code(err) != "28P01" {
			t.Errorf("a wrong password gives %v", err)
		}
	})
}

func TestLevelIsReplaced(t *testing.T) {
	p := &Proxy{Config: Config{Level: level.Serializable}}
	for sql, want := range map[string]string{
		"begin isolation level read committed read only; SELECT 1": "begin isolation level SERIALIZABLE read only; SELECT 1",
		"SET TRANSACTION ISOLATION LEVEL SNAPSHOT":                 "SET TRANSACTION ISOLATION LEVEL SERIALIZABLE",
		"SET default_transaction_isolation TO 'read committed'":    "SET default_transaction_isolation = 'serializable'",
		"SELECT 'ISOLATION LEVEL READ COMMITTED'":                  "SELECT 'ISOLATION LEVEL READ COMMITTED'",
	} {
		if got := p.rewrite(sql); got != want {
			t.Errorf("%q becomes %q", sql, got)
		}
	}
}
