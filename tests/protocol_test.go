package tests

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/txdb/txdb"
)

// exchange sends messages, and lists the replies up to ReadyForQuery or the
// end of the connection.
func exchange(t *testing.T, f *pgproto3.Frontend, messages ...pgproto3.FrontendMessage) string {
	t.Helper()
	for _, m := range messages {
		f.Send(m)
	}
	must(t, f.Flush())
	for replies := ""; ; replies += " " {
		message, err := f.Receive()
		if err != nil {
			return replies + "closed"
		}
		switch m := message.(type) {
		case *pgproto3.ReadyForQuery:
			return replies + "ready:" + string(m.TxStatus)
		case *pgproto3.ErrorResponse:
			replies += m.Code
		case *pgproto3.DataRow:
			replies += fmt.Sprintf("%q", m.Values)
		case *pgproto3.CommandComplete:
			replies += "(" + string(m.CommandTag) + ")"
		case *pgproto3.ParameterDescription:
			replies += fmt.Sprint(m.ParameterOIDs)
		default:
			replies += strings.TrimPrefix(fmt.Sprintf("%T", m), "*pgproto3.")
		}
	}
}

func TestExtendedProtocol(t *testing.T) {
	c := connect(t, start(t, txdb.Config{}))
	c.do("CREATE TABLE t (k int PRIMARY KEY, s text); INSERT INTO t VALUES (1), (2), (3)")
	type messages = []pgproto3.FrontendMessage
	run := func(sql string, limit uint32) messages {
		return messages{&pgproto3.Parse{Query: sql}, &pgproto3.Bind{}, &pgproto3.Execute{MaxRows: limit}}
	}
	const bound = "ParseComplete BindComplete "
	for _, round := range []struct {
		send messages
		want string
	}{
		{run("-- ping", 0), bound + "EmptyQueryResponse ready:I"},
		{run("SELECT 1; SELECT 2", 0), "42601 ready:I"},
		{messages{
			&pgproto3.Parse{Name: "p", Query: "SELECT k FROM t WHERE k > $1 OR s LIKE $2 ORDER BY k LIMIT $3"},
			&pgproto3.Describe{ObjectType: 'S', Name: "p"},
		},
			"ParseComplete [23 25 20] RowDescription ready:I"},
		{messages{&pgproto3.Bind{PreparedStatement: "p"}, &pgproto3.Execute{}}, "08P01 ready:I"},
		// An error undoes the pipeline and skips the rest of it.
		{append(append(run("DELETE FROM t", 0), run("TABLE missing", 0)...), run("SELECT 1", 0)...), bound + "(DELETE 3) 42P01 ready:I"},
		// A named portal outlives Sync and keeps its snapshot.
		{append(run("BEGIN", 1), &pgproto3.Bind{PreparedStatement: "p", DestinationPortal: "c",
			Parameters:           [][]byte{{0, 0, 0, 0}, nil, []byte("9")},
			ParameterFormatCodes: []int16{1, 0, 0}, ResultFormatCodes: []int16{1}}, &pgproto3.Execute{Portal: "c", MaxRows: 1}),
			bound + `(BEGIN) BindComplete ["\x00\x00\x00\x01"] PortalSuspended ready:T`},
		{run("DELETE FROM t RETURNING 0", 1), bound + `["0"] PortalSuspended ready:T`},
		{run("TABLE t", 1), bound + "(SELECT 0) ready:T"},
		{messages{&pgproto3.Execute{Portal: "c"}}, `["\x00\x00\x00\x02"] ["\x00\x00\x00\x03"] (SELECT 2) ready:T`},
		{messages{&pgproto3.Close{ObjectType: 'P', Name: "c"}, &pgproto3.Execute{Portal: "c"}}, "CloseComplete 34000 ready:E"},
		{run("SELECT 1", 0), "25P02 ready:E"},
		{run("COMMIT", 0), bound + "(ROLLBACK) ready:I"},
		{run("SET TimeZone = 'Asia/Tokyo'", 1), bound + "(SET) ParameterStatus ready:I"},
		{append(run("DEALLOCATE p", 0), &pgproto3.Bind{PreparedStatement: "p"}), bound + "(DEALLOCATE) 26000 ready:I"},
	} {
		equal(t, exchange(t, c.PgConn().Frontend(), append(round.send, &pgproto3.Sync{})...), round.want)
	}
}

func TestStaleStatements(t *testing.T) {
	c := connect(t, start(t, txdb.Config{}))
	c.do("CREATE TABLE t AS SELECT 1 AS a")
	_, err := c.PgConn().Prepare(t.Context(), "p", "TABLE t", nil)
	must(t, err)
	unnamed := func() string {
		result := c.PgConn().ExecParams(t.Context(), "TABLE t", nil, nil, nil, nil).Read()
		return outcome(result, result.Err)
	}
	for range 3 {
		equal(t, unnamed(), "1")
	}
	c.do("ALTER TABLE t ADD b int DEFAULT 2")
	equal(t, unnamed(), "1,2")
	e, _ := errors.AsType[*pgconn.PgError](c.PgConn().ExecPrepared(t.Context(), "p", nil, nil, nil).Read().Err)
	if e == nil || e.Code != "0A000" || e.Routine != "RevalidateCachedQuery" {
		t.Errorf("got %#v", e)
	}
}

func TestErrorPositionCountsCharacters(t *testing.T) {
	c := connect(t, start(t, txdb.Config{}))
	e, _ := errors.AsType[*pgconn.PgError](c.PgConn().Exec(t.Context(), "SELECT 'éé'; SELECT missing").Close())
	if e == nil || e.Position != 21 {
		t.Errorf("got %#v", e)
	}
}

func TestStartup(t *testing.T) {
	url := start(t, txdb.Config{})
	c := connect(t, url+`&datestyle=German&client_encoding='utf-8'&max_protocol_version=3.2`+
		`&options=-c%20default_transaction_isolation%3Drepeatable%5C%20read%20--lock-timeout%3D5s`)
	equal(t, c.PgConn().ParameterStatus("DateStyle"), "German, DMY")
	equal(t, c.PgConn().ParameterStatus("server_version")[:3], "17.")
	equal(t, c.try("RESET ALL; SELECT current_setting('transaction_isolation'), current_setting('lock_timeout')"), "repeatable read,5s")
	for suffix, want := range map[string]string{"&dbname=missing": "3D000", "&user=nobody": "28000", "&nonsense=1": "42704",
		"&options=-x": "42601"} {
		_, err := pgconn.Connect(t.Context(), url+suffix)
		equal(t, code(err), want)
	}
}

func TestConnectionLimit(t *testing.T) {
	url := start(t, txdb.Config{Settings: map[string]string{"max_connections": "1"}})
	connect(t, url)
	_, err := pgconn.Connect(t.Context(), url)
	equal(t, code(err), "53300")
}

func TestCancel(t *testing.T) {
	url := start(t, txdb.Config{})
	c, monitor := connect(t, url), connect(t, url)
	for _, sql := range []string{"SELECT pg_sleep(60)", "SELECT count(*) FROM generate_series(1, 100000) a, generate_series(1, 100000) b"} {
		done := c.send(sql)
		eventually(t, "the query runs", func() bool {
			return monitor.try(fmt.Sprintf("SELECT state FROM pg_stat_activity WHERE pid = %d", c.pid())) == "active"
		})
		must(t, c.PgConn().CancelRequest(t.Context()))
		equal(t, <-done, "57014")
	}
	must(t, c.PgConn().CancelRequest(t.Context()))
	equal(t, c.try("SELECT 1"), "1")
}

func TestCopy(t *testing.T) {
	c := connect(t, start(t, txdb.Config{Shards: 3}))
	c.do("CREATE TABLE t (k int PRIMARY KEY, s text)")
	load := func(data io.Reader) string {
		tag, err := c.PgConn().CopyFrom(t.Context(), data, "COPY t FROM STDIN csv header")
		return outcome(&pgconn.Result{CommandTag: tag}, err)
	}
	equal(t, load(strings.NewReader("k,s\n7,a\nx,b\n"+strings.Repeat("8,c\n", 100000))), "22P02")
	equal(t, load(io.MultiReader(strings.NewReader("k,s\n7,a\n"), iotest.ErrReader(io.ErrClosedPipe))), "57014")
	equal(t, load(strings.NewReader("\uFEFFk,s\r\n1,\"a,b\"\r\n\r\n")), "COPY 1")
	_, err := c.CopyFrom(t.Context(), pgx.Identifier{"t"}, []string{"k", "s"}, pgx.CopyFromRows([][]any{{2, nil}}))
	must(t, err)
	var out strings.Builder
	_, err = c.PgConn().CopyTo(t.Context(), &out, "COPY (TABLE t ORDER BY k) TO STDOUT")
	must(t, err)
	equal(t, out.String(), "1\ta,b\n2\t\\N\n")
}

func TestNotifications(t *testing.T) {
	url := start(t, txdb.Config{})
	listener, sender := connect(t, url), connect(t, url)
	listener.do("LISTEN jobs")
	sender.do("BEGIN; NOTIFY jobs, 'dropped'; ROLLBACK; NOTIFY other; SELECT pg_notify('jobs', 'kept')")
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	got, err := listener.WaitForNotification(ctx)
	must(t, err)
	equal(t, *got, pgconn.Notification{PID: sender.pid(), Channel: "jobs", Payload: "kept"})
}

func TestBadInputHarmsNobodyElse(t *testing.T) {
	url := start(t, txdb.Config{})
	bystander := connect(t, url)
	bystander.do("BEGIN; CREATE TABLE t ()")
	for data, want := range map[string]string{
		"?\x00\x00\x00\x04":         "08P01 closed",
		"Q\x7f\xff\xff\xff":         "08P01 closed",
		"Q\x00\x00\x00\x01":         "08P01 closed",
		"Q\x00\x00\x00\x06ab":       "08P01 ready:I",
		"Q\x00\x00\x00\x06\xff\x00": "22021 ready:I",
		"B\x00\x00\x00\x08\x00\x00\xff\xffS\x00\x00\x00\x04": "08P01 ready:I",
	} {
		c := connect(t, url).PgConn()
		_, err := c.Conn().Write([]byte(data))
		must(t, err)
		equal(t, exchange(t, c.Frontend()), want)
	}
	for data, want := range map[string]string{"GET ": "08P01 closed", "\x00\x00\x00\x08\x00\x02\x00\x00": "0A000 closed"} {
		socket, err := net.Dial("tcp", bystander.PgConn().Conn().RemoteAddr().String())
		must(t, err)
		must(t, socket.SetDeadline(time.Now().Add(patience)))
		_, err = socket.Write([]byte(data))
		must(t, err)
		equal(t, exchange(t, pgproto3.NewFrontend(socket, socket)), want)
		must(t, socket.Close())
	}
	c := connect(t, url)
	equal(t, c.try("SELECT 1"+strings.Repeat("+1", 50000)), "54001")
	equal(t, c.try("SELECT 1"+strings.Repeat("+1", 999)), "1000")
	equal(t, c.try("SELECT 1 IN (0"+strings.Repeat(",1", 100000)+")"), "t")
	equal(t, bystander.try("COMMIT"), "COMMIT")
}
