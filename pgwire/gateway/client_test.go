package gateway

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/txdb/txdb/sql/catalog"
)

// longWait bounds anything that should be quick. Only a failing test waits this long.
const longWait = 20 * time.Second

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

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(longWait); !holds(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("timed out waiting until %s", what)
		}
	}
}

type client struct {
	*pgconn.PgConn
	t *testing.T
}

// dial logs in as the superuser, unless the parameters of the URL say otherwise.
func dial(t *testing.T, address string, parameters ...string) (*client, error) {
	url := fmt.Sprintf("postgres://%s@%s/postgres?sslmode=disable&%s", catalog.SuperuserName, address, strings.Join(parameters, "&"))
	ctx, cancel := context.WithTimeout(t.Context(), longWait)
	defer cancel()
	conn, err := pgconn.Connect(ctx, url)
	if err != nil {
		return nil, err
	}
	t.Cleanup(func() {
		_ = conn.Close(context.Background())
		<-conn.CleanupDone()
	})
	return &client{conn, t}, conn.Conn().SetDeadline(time.Now().Add(longWait))
}

func (c *cluster) connect(parameters ...string) *client {
	c.t.Helper()
	conn, err := dial(c.t, c.address, parameters...)
	must(c.t, err)
	return conn
}

// code describes an error: its SQLSTATE, after FATAL if it ends the connection.
func code(err error) string {
	e, ok := errors.AsType[*pgconn.PgError](err)
	switch {
	case !ok:
		return fmt.Sprint(err)
	case e.Severity == "FATAL":
		return "FATAL " + e.Code
	}
	return e.Code
}

// outcome describes a result: an error, rows as "1,a;2,b", or else the command tag.
func outcome(result *pgconn.Result, err error) string {
	if err != nil {
		return code(err)
	} else if len(result.Rows) == 0 {
		return result.CommandTag.String()
	}
	rows := make([]string, len(result.Rows))
	for i, row := range result.Rows {
		rows[i] = string(bytes.Join(row, []byte(",")))
	}
	return strings.Join(rows, ";")
}

// try sends a simple query, and returns the outcome of its last statement.
func (c *client) try(sql string) string {
	results, err := c.Exec(context.Background(), sql).ReadAll()
	if len(results) == 0 {
		return code(err)
	}
	return outcome(results[len(results)-1], err)
}

// tryExtended is try in the extended protocol.
func (c *client) tryExtended(sql string) string {
	result := c.ExecParams(context.Background(), sql, nil, nil, nil, nil).Read()
	return outcome(result, result.Err)
}

func (c *client) do(sql string) {
	c.t.Helper()
	if err := c.Exec(context.Background(), sql).Close(); err != nil {
		c.t.Fatalf("%s: %v", sql, err)
	}
}

// start is try in the background.
func (c *client) start(sql string) chan string {
	done := make(chan string, 1)
	go func() { done <- c.try(sql) }()
	return done
}

// startWaiting is start for a query that waits, for a lock or in pg_sleep. It returns once that does.
func (c *cluster) startWaiting(conn *client, sql string) chan string {
	c.t.Helper()
	done, monitor := conn.start(sql), c.connect()
	countWaits := fmt.Sprintf("SELECT count(wait_event) FROM pg_stat_activity WHERE pid = %d AND state = 'active'", conn.PID())
	eventually(c.t, sql+" waits", func() bool { return monitor.try(countWaits) == "1" })
	must(c.t, monitor.Close(context.Background()))
	return done
}

// Shorthands for requests.
type request = pgproto3.FrontendMessage

var (
	syncRequest  = &pgproto3.Sync{}
	flushRequest = &pgproto3.Flush{}
	executeAll   = &pgproto3.Execute{}
)

func query(sql string) request       { return &pgproto3.Query{String: sql} }
func parse(name, sql string) request { return &pgproto3.Parse{Name: name, Query: sql} }
func copyData(data string) request   { return &pgproto3.CopyData{Data: []byte(data)} }

func bind(portal, statement string, args ...string) request {
	b := &pgproto3.Bind{DestinationPortal: portal, PreparedStatement: statement}
	for _, arg := range args {
		b.Parameters = append(b.Parameters, []byte(arg))
	}
	return b
}

// run returns the requests that run each statement, without a Sync.
func run(statements ...string) (requests []request) {
	for _, sql := range statements {
		requests = append(requests, parse("", sql), bind("", ""), executeAll)
	}
	return requests
}

func (c *client) send(requests ...request) {
	c.t.Helper()
	for _, r := range requests {
		c.Frontend().Send(r)
	}
	must(c.t, c.Frontend().Flush())
}

// next describes the next reply.
func (c *client) next() string {
	message, err := c.ReceiveMessage(context.Background())
	switch m := message.(type) {
	case nil:
		return code(err)
	case *pgproto3.ErrorResponse:
		return m.Code
	case *pgproto3.NoticeResponse:
		return m.Severity + " " + m.Code
	case *pgproto3.CommandComplete:
		return string(m.CommandTag)
	case *pgproto3.DataRow:
		return string(bytes.Join(m.Values, []byte(",")))
	case *pgproto3.CopyData:
		return strings.TrimSpace(string(m.Data))
	case *pgproto3.ParameterStatus:
		return m.Name + "=" + m.Value
	case *pgproto3.NotificationResponse:
		return fmt.Sprintf("%s:%s", m.Channel, m.Payload)
	case *pgproto3.ReadyForQuery:
		return "ready " + string(m.TxStatus)
	}
	return strings.TrimPrefix(fmt.Sprintf("%T", message), "*pgproto3.")
}

// expect reads the given replies, which " | " separates.
func (c *client) expect(replies string) {
	c.t.Helper()
	for i, want := range strings.Split(replies, " | ") {
		if got := c.next(); got != want {
			c.t.Fatalf("reply %d of %.300q is %.300q", i+1, replies, got)
		}
	}
}

// play runs a script. A line "name: SQL => outcome" uses that name's connection; without
// an outcome the SQL must succeed. An outcome may end in the transaction status, as in
// "40001 [E]". The outcome "waits" holds once the statement does, and "name: => outcome"
// gives its result, or else what the server sends unasked. Other lines act on the cluster:
// "depose", "elect", "hand over", "freeze" or a fault. $moment is that of "freeze".
func (c *cluster) play(script string, try func(*client, string) string) {
	c.t.Helper()
	clients, pending, moment := map[string]*client{}, map[string]chan string{}, ""
	for line := range strings.Lines(strings.TrimSpace(script)) {
		line = strings.ReplaceAll(strings.TrimSpace(line), "$moment", "'"+moment+"'")
		name, step, isStep := strings.Cut(line, ":")
		if !isStep {
			switch line {
			case "depose":
				c.depose()
			case "elect":
				c.depose()
				c.awaitDetached() // or the next fault could be spent on a broken link
				c.elect()
			case "hand over":
				c.handOver()
			case "freeze":
				moment = c.freezeReplicas()
			default:
				c.inject(fault(line))
			}
			continue
		}
		if user, _, other := strings.Cut(name, "@"); clients[name] == nil && other {
			clients[name] = c.connect("user=" + user)
		} else if clients[name] == nil {
			clients[name] = c.connect()
		}
		sql, want, checked := strings.Cut(step, " => ")
		conn, got := clients[name], want
		switch {
		case !checked:
			conn.do(sql)
		case want == "waits":
			pending[name] = c.startWaiting(conn, sql)
		case sql != "":
			got = try(conn, sql)
		case pending[name] != nil:
			got = <-pending[name]
			delete(pending, name)
		default:
			got = conn.next()
		}
		if strings.HasSuffix(want, "]") {
			got = fmt.Sprintf("%s [%c]", got, conn.TxStatus())
		}
		if got != want {
			c.t.Fatalf("%s\ngot %s", line, got)
		}
	}
	equal(c.t, c.pendingFaults(), 0)
}

// playAll runs each script on a new cluster.
func playAll(t *testing.T, scripts map[string]string) {
	for name, script := range scripts {
		t.Run(name, func(t *testing.T) { newCluster(t, nil).play(script, (*client).try) })
	}
}

// playBothWays is playAll in each protocol. A line with an outcome must hold one statement.
func playBothWays(t *testing.T, scripts map[string]string) {
	playAll(t, scripts)
	for name, script := range scripts {
		t.Run(name+", extended", func(t *testing.T) { newCluster(t, nil).play(script, (*client).tryExtended) })
	}
}
