package gateway

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/txdb/txdb/pgwire/protocol"
)

func TestRoundsPassThrough(t *testing.T) {
	conn := newCluster(t, nil).connect()
	for _, round := range []struct {
		requests []request
		replies  string
	}{
		{[]request{query("SELECT 1; SELECT 1/0; SELECT 3")}, "RowDescription | 1 | SELECT 1 | 22012 | ready I"},
		{[]request{query(""), query("COMMIT"), syncRequest}, "EmptyQueryResponse | ready I | WARNING 25P01 | COMMIT | ready I | ready I"},
		{[]request{query("SET application_name = x")}, "SET | application_name=x | ready I"},
		{[]request{flushRequest, copyData("stray"), &pgproto3.CopyDone{}, syncRequest}, "ready I"},
		{[]request{&pgproto3.FunctionCall{}}, "0A000 | ready I"},

		// Flush gets answers in the middle of a round.
		{[]request{parse("s", "SELECT v FROM t WHERE k >= $1 ORDER BY k"), &pgproto3.Describe{ObjectType: 'S', Name: "s"}, flushRequest},
			"ParseComplete | ParameterDescription | RowDescription"},
		{[]request{bind("p", "s", "1"), &pgproto3.Execute{Portal: "p", MaxRows: 1}, flushRequest}, "BindComplete | 10 | PortalSuspended"},
		{[]request{&pgproto3.Execute{Portal: "p"}, &pgproto3.Close{ObjectType: 'S', Name: "s"}, syncRequest},
			"20 | SELECT 1 | CloseComplete | ready I"},

		// An error needs no Flush, undoes the round, and hides all up to Sync.
		{run("DELETE FROM t", "SELECT nothing"), "ParseComplete | BindComplete | DELETE 2 | 42703"},
		{append(run("SELECT 1"), query("SELECT 2"), syncRequest, query("SELECT count(*) FROM t")),
			"ready I | RowDescription | 2 | SELECT 1 | ready I"},
	} {
		conn.send(round.requests...)
		conn.expect(round.replies)
	}
}

func TestLongPipeline(t *testing.T) {
	const rounds = 300
	conn := newCluster(t, nil).connect()
	for i := range rounds {
		conn.send(append(run(fmt.Sprint("SELECT ", i)), syncRequest)...)
	}
	for i := range rounds {
		conn.expect(fmt.Sprintf("ParseComplete | BindComplete | %d | SELECT 1 | ready I", i))
	}
}

func TestLongMessages(t *testing.T) {
	c := newCluster(t, map[string]string{"txdb.max_message_size": "4MB"})
	conn, long := c.connect(), strings.Repeat("x", chunkBytes+batchBytes)
	conn.send(parse("s", "SELECT $1::text /*"+long+"*/"), bind("", "s", long), executeAll, syncRequest)
	conn.expect("ParseComplete | BindComplete | " + long + " | SELECT 1 | ready I")
	c.elect() // the state is long too
	conn.send(bind("", "s", "short"), executeAll, syncRequest, query("SELECT length('"+long+"')"))
	conn.expect(fmt.Sprintf("BindComplete | short | SELECT 1 | ready I | RowDescription | %d | SELECT 1 | ready I", len(long)))

	conn.do("DEALLOCATE s; SET txdb.query_memory = '600kB'")
	equal(t, conn.try("SELECT '"+long+"'"), "53200")
	equal(t, conn.try("SELECT 1"), "1")

	_, err := conn.Conn().Write([]byte{'Q', 1, 0, 0, 0})
	must(t, err)
	conn.expect("FATAL 08P01")
}

func TestCopy(t *testing.T) {
	c := newCluster(t, nil)
	conn := c.connect()
	conn.do("CREATE TABLE wide (k int PRIMARY KEY, v text)")
	var in, out bytes.Buffer
	for k := range 600 {
		fmt.Fprintf(&in, "%d\t%s\n", k, strings.Repeat("x", 1000))
	}
	_, err := conn.CopyFrom(context.Background(), bytes.NewReader(in.Bytes()), "COPY wide FROM STDIN")
	must(t, err)
	_, err = conn.CopyTo(context.Background(), &out, "COPY (SELECT * FROM wide ORDER BY k) TO STDOUT")
	must(t, err)
	equal(t, bytes.Equal(in.Bytes(), out.Bytes()), true)

	// As libpq does it, with a Sync that COPY ignores.
	conn.send(append(run("COPY t FROM STDIN"), syncRequest)...)
	conn.expect("ParseComplete | BindComplete | CopyInResponse")
	conn.send(copyData("3\t30\n"), &pgproto3.CopyDone{}, syncRequest)
	conn.expect("COPY 1 | ready I")

	conn.send(query("COPY t FROM STDIN"), copyData("4\t40\n"), &pgproto3.CopyFail{})
	conn.expect("CopyInResponse | 57014 | ready I")

	// The error comes in the first part of a long message.
	conn.send(query("COPY t FROM STDIN"), copyData("bad\n"), copyData(in.String()), &pgproto3.CopyDone{}, query("SELECT count(*) FROM t"))
	conn.expect("CopyInResponse | 22P04 | ready I | RowDescription | 3 | SELECT 1 | ready I")

	// The backend ends the round while it is the client's turn.
	conn.send(query("COPY t FROM STDIN"))
	conn.expect("CopyInResponse")
	cancelAt(t, c.address, conn.PID(), conn.SecretKey())
	conn.expect("57014 | ready I")
	conn.send(copyData("5\t50\n"), &pgproto3.CopyDone{})
	equal(t, conn.try("SELECT count(*) FROM t"), "3")
}

// cancelAt asks a gateway to cancel, and waits until it has done so.
func cancelAt(t *testing.T, address string, pid uint32, secret []byte) {
	socket, err := net.Dial("tcp", address)
	must(t, err)
	defer func() { _ = socket.Close() }()
	packet, err := (&pgproto3.CancelRequest{ProcessID: pid, SecretKey: secret}).Encode(nil)
	must(t, err)
	_, err = socket.Write(packet)
	must(t, err)
	_, err = io.ReadAll(socket)
	must(t, err)
}

func TestCancelFromAnyNode(t *testing.T) {
	c := newCluster(t, nil)
	_, other := c.startGateway(2)
	conn, holder := c.connect(), c.connect()
	c.elect() // the key outlives the first backend
	for _, address := range []string{c.address, other} {
		done := c.startWaiting(conn, "SELECT pg_sleep(1000)")
		cancelAt(t, address, conn.PID(), conn.SecretKey())
		equal(t, <-done, "57014")

		holder.do("BEGIN; UPDATE t SET v = v")
		done = c.startWaiting(conn, "UPDATE t SET v = v")
		cancelAt(t, address, conn.PID(), []byte("none"))
		holder.do("COMMIT")
		equal(t, <-done, "UPDATE 2")
	}
}

func TestCancelEndsTheSearchForABackend(t *testing.T) {
	c := newCluster(t, nil)
	conn := c.connect()
	c.depose()
	searching := c.stallSearch()
	done := conn.start("SELECT 1")
	<-searching
	cancelAt(t, c.address, conn.PID(), conn.SecretKey())
	equal(t, <-done, "57014")
	equal(t, conn.TxStatus(), protocol.Idle)
}

func TestSessionsSeeEachOther(t *testing.T) {
	playAll(t, map[string]string{
		"an idle listener is notified": `
			a: LISTEN news
			b: NOTIFY news, 'one'
			a: => news:one`,
		"pg_terminate_backend is not a loss of the backend": `
			a: SET application_name = victim
			b: SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = 'victim' => t
			a: => FATAL 57P01`,
	})
}

func TestTimeouts(t *testing.T) {
	playAll(t, map[string]string{"at the backend": `
		a: SET statement_timeout = 10; SELECT pg_sleep(1000) => 57014
		a: SET idle_session_timeout = 10
		a: => FATAL 57P05
		b: BEGIN; SET idle_in_transaction_session_timeout = 10
		b: => FATAL 25P03`,
	})
	for sql, want := range map[string]string{"SELECT": "FATAL 57P05", "COMMIT; BEGIN": "FATAL 25P03"} {
		t.Run("with no backend, after "+sql, func(t *testing.T) {
			c := newCluster(t, nil)
			// The backend is lost as the timeouts come into force, so it cannot be the one to apply them.
			c.inject(loseAfterAnswer)
			conn := c.connect()
			conn.do("SET idle_session_timeout = 50; SET idle_in_transaction_session_timeout = 50; " + sql)
			conn.expect(want)
		})
	}
}

func TestClientThatLeavesFreesItsLocks(t *testing.T) {
	c := newCluster(t, nil)
	conn := c.connect()
	conn.send(query("BEGIN; UPDATE t SET v = 0"), query("SELECT pg_sleep(1000)"))
	conn.expect("BEGIN | UPDATE 2 | ready T")
	must(t, conn.Conn().Close())
	equal(t, c.connect().try("UPDATE t SET v = v + 1 WHERE k = 1 RETURNING v"), "11")
}

func TestClientThatStopsReadingIsDropped(t *testing.T) {
	c := newCluster(t, map[string]string{"txdb.client_write_timeout": "1"})
	conn := c.connect()
	conn.send(query("SELECT repeat('x', 100000) FROM generate_series(1, 100000)"))
	c.awaitSessions(0)
}

func TestAuthentication(t *testing.T) {
	c := newCluster(t, nil)
	c.connect().do("CREATE ROLE ann LOGIN PASSWORD 'secret' CONNECTION LIMIT 1")
	for _, refused := range []struct{ parameters, want string }{
		{"user=ann&password=wrong", "FATAL 28P01"},
		{"user=ann&password=secret&dbname=none", "FATAL 3D000"},
		{"no_such_setting=1", "FATAL 42704"},
	} {
		_, err := dial(t, c.address, refused.parameters)
		equal(t, code(err), refused.want)
	}
	ann := c.connect("user=ann", "password=secret")
	_, err := dial(t, c.address, "user=ann", "password=secret")
	equal(t, code(err), "FATAL 53300")

	// As on one server, a session outlives its password.
	c.connect().do("ALTER ROLE ann PASSWORD 'other'")
	c.elect()
	equal(t, ann.try("SELECT current_user, pg_backend_pid()"), fmt.Sprint("ann,", ann.PID()))

	c.depose()
	_, err = dial(t, c.address)
	equal(t, code(err), "FATAL 57P03")
}

func TestGatewayCountsDetachedSessions(t *testing.T) {
	c := newCluster(t, map[string]string{"max_connections": "2"})
	first, _ := c.connect(), c.connect()
	c.elect()
	_, err := dial(t, c.address)
	equal(t, code(err), "FATAL 53300")
	equal(t, first.try("SELECT 1"), "1")
}

func TestDrainWaitsForTransactions(t *testing.T) {
	c := newCluster(t, nil)
	resting, working := c.connect(), c.connect()
	working.do("BEGIN; DELETE FROM t")
	drained := make(chan struct{})
	go func() {
		defer close(drained)
		c.gateway.Drain(t.Context())
	}()
	resting.expect("FATAL 57P01")
	equal(t, working.try("COMMIT"), "COMMIT")
	working.expect("FATAL 57P01")
	<-drained
}

func TestCloseEndsConnectionsWhereverTheyWait(t *testing.T) {
	c := newCluster(t, nil)
	detached := c.connect()
	c.elect()
	resting, sleeping, sending := c.connect(), c.connect(), c.connect()
	pending := []chan string{c.startWaiting(sleeping, "SELECT pg_sleep(1000)")}
	c.inject(stallSend)
	pending = append(pending, sending.start("SELECT 1"))
	eventually(t, "the link stalls", func() bool { return c.pendingFaults() == 0 })
	searching := c.stallSearch()
	pending = append(pending, detached.start("SELECT 1"))
	<-searching

	must(t, c.gateway.Close())
	resting.expect("FATAL 57P01")
	for _, done := range pending {
		equal(t, <-done, "FATAL 57P01")
	}
	c.awaitSessions(0)
}

func TestOnlyBeginIsAnsweredWithoutConfirmingTheLead(t *testing.T) {
	c := newCluster(t, nil)
	conn := c.connect()
	check := func(try func(string) string, sql string, wantBlind bool) {
		t.Helper()
		try(sql)
		if blind := c.blindReplies.Swap(0) > 0; blind != wantBlind {
			t.Errorf("the answer to %q went unchecked: %t", sql, blind)
		}
	}
	for _, try := range []func(string) string{conn.try, conn.tryExtended} {
		check(try, "BEGIN ISOLATION LEVEL SERIALIZABLE", true)
		for _, sql := range []string{"UPDATE t SET v = 0", "DELETE FROM t WHERE k = 3", "INSERT INTO t VALUES (1, 1)", "ROLLBACK"} {
			check(try, sql, false)
		}
	}
	check(conn.try, "BEGIN; UPDATE t SET v = 0", false)
	check(conn.try, "COMMIT; BEGIN", false)
}
