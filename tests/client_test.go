// Package tests drives real servers through a real client.
package tests

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/txdb/txdb"
)

// patience bounds anything that should be quick, even under the race detector on a busy machine. Only a failing test waits this long.
const patience = 2 * time.Minute

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

// eventually polls until the condition holds.
func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("timed out waiting until %s", what)
		}
	}
}

// start runs a server, in memory unless given a directory, and returns its URL.
func start(t testing.TB, config txdb.Config) string {
	t.Helper()
	config.Memory = config.Dir == ""
	server, err := txdb.Start(config)
	must(t, err)
	t.Cleanup(func() { must(t, server.Close()) })
	return server.URL()
}

func onShards(t *testing.T, test func(t *testing.T, shards int)) {
	for _, shards := range []int{1, 3} {
		t.Run(fmt.Sprintf("shards=%d", shards), func(t *testing.T) { test(t, shards) })
	}
}

type client struct {
	*pgx.Conn
	t       testing.TB
	notices []string
}

func connect(t testing.TB, url string) *client {
	t.Helper()
	c := &client{t: t}
	config, err := pgx.ParseConfig(url)
	must(t, err)
	config.OnNotice = func(_ *pgconn.PgConn, n *pgconn.Notice) { c.notices = append(c.notices, n.Severity+" "+n.Code) }
	c.Conn, err = pgx.ConnectConfig(t.Context(), config)
	must(t, err)
	t.Cleanup(func() { _ = c.Close(context.Background()) })
	return c
}

// outcome words a result: an SQLSTATE, rows as "1,a;2,b", or else the command tag.
func outcome(result *pgconn.Result, err error) string {
	if e, ok := errors.AsType[*pgconn.PgError](err); ok {
		return e.Code
	} else if err != nil {
		return "error: " + err.Error()
	} else if len(result.Rows) == 0 {
		return result.CommandTag.String()
	}
	rows := make([]string, len(result.Rows))
	for i, row := range result.Rows {
		rows[i] = string(bytes.Join(row, []byte(",")))
	}
	return strings.Join(rows, ";")
}

func code(err error) string { return outcome(&pgconn.Result{}, err) }

// try sends a simple query and returns the outcome of its last statement.
func (c *client) try(sql string) string {
	ctx, cancel := context.WithTimeout(c.t.Context(), patience)
	defer cancel()
	results, err := c.PgConn().Exec(ctx, sql).ReadAll()
	if len(results) == 0 {
		return code(err)
	}
	return outcome(results[len(results)-1], err)
}

// do sends a query that must succeed.
func (c *client) do(sql string) {
	c.t.Helper()
	if err := c.PgConn().Exec(c.t.Context(), sql).Close(); err != nil {
		c.t.Fatalf("%s: %v", sql, err)
	}
}

// send is try in the background.
func (c *client) send(sql string) chan string {
	done := make(chan string, 1)
	var sending sync.WaitGroup
	sending.Go(func() { done <- c.try(sql) })
	c.t.Cleanup(sending.Wait) // before the connection is closed, even if nobody takes the outcome
	return done
}

func (c *client) pid() uint32 { return c.PgConn().PID() }

func (c *client) seesBlocked(other *client) bool {
	return c.try(fmt.Sprintf("SELECT pg_blocking_pids(%d)", other.pid())) != "{}"
}

// play runs a script of lines "name: SQL => outcome", each name with its own
// connection. Without an outcome the SQL must succeed. The outcome "waits"
// holds once the connection is blocked, and a later "name: => outcome" collects
// the result. A line "name: until SQL => outcome" polls. The names "ann@" and
// "ann@2" log in as the role ann.
func play(t *testing.T, url, script string) {
	t.Helper()
	monitor := connect(t, url)
	clients := map[string]*client{}
	pending := map[string]chan string{}
	for line := range strings.Lines(strings.TrimSpace(script)) {
		line = strings.TrimSpace(line)
		if line == "" {
			continue
		}
		name, step, _ := strings.Cut(line, ":")
		sql, want, checked := strings.Cut(step, " => ")
		if user, _, other := strings.Cut(name, "@"); clients[name] == nil && other {
			clients[name] = connect(t, as(url, user, ""))
		} else if clients[name] == nil {
			clients[name] = connect(t, url)
		}
		c, got := clients[name], want
		switch polled, polls := strings.CutPrefix(sql, " until "); {
		case !checked:
			c.do(sql)
		case polls:
			eventually(t, line, func() bool { return c.try(polled) == want })
		case sql == "":
			got = <-pending[name]
		case want == "waits":
			pending[name] = c.send(sql)
			eventually(t, line, func() bool { return len(pending[name]) > 0 || monitor.seesBlocked(c) })
			if len(pending[name]) > 0 {
				got = <-pending[name]
			}
		default:
			got = c.try(sql)
		}
		if got != want {
			t.Fatalf("%s\ngot %s", line, got)
		}
	}
}

// playAll runs each script on a fresh server that has the table t (k, v) with
// the rows (1, 10), (2, 20) and (3, 30).
func playAll(t *testing.T, config txdb.Config, scripts map[string]string) {
	for name, script := range scripts {
		t.Run(name, func(t *testing.T) {
			play(t, start(t, config), "setup: CREATE TABLE t (k int PRIMARY KEY, v int); "+
				"INSERT INTO t VALUES (1, 10), (2, 20), (3, 30)"+script)
		})
	}
}
