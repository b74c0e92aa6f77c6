package tests

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/txdb/txdb/internal/testutil/harness"
)

const (
	outOfMemory = "53200"
	tooLarge    = "54000"
	tooComplex  = "54001"
)

// limited returns a program that runs the binary under a ulimit.
func limited(t *testing.T, binary, limit string) string {
	path := filepath.Join(t.TempDir(), "limited")
	must(t, os.WriteFile(path, fmt.Appendf(nil, "#!/bin/sh\nulimit %s && exec '%s' \"$@\"\n", limit, binary), 0o700))
	return path
}

// capped starts a server that the kernel refuses more than 1 GB. A transaction
// stays open beside the test, and must commit at its end.
func capped(t *testing.T, binary string, settings ...string) *harness.Server {
	args := []string{"--data", t.TempDir(), "--cache", "16MB"}
	for _, setting := range settings {
		args = append(args, "--set", setting)
	}
	server := serve(t, limited(t, binary, "-d 1048576"), args...)
	bystander := connect(t, server.URL("postgres"))
	bystander.do("CREATE TABLE bystander (k int); BEGIN; INSERT INTO bystander VALUES (1)")
	t.Cleanup(func() {
		// The test's context has ended by now.
		err := bystander.PgConn().Exec(context.Background(), "INSERT INTO bystander VALUES (2); COMMIT").Close()
		must(t, errors.Join(err, server.Stop()))
	})
	return server
}

// list joins n copies of a format, each given its number.
func list(n int, format, separator string) string {
	items := make([]string, n)
	for i := range items {
		items[i] = strings.ReplaceAll(format, "#", strconv.Itoa(i+1))
	}
	return strings.Join(items, separator)
}

func nested(n int, before, middle, after string) string {
	return strings.Repeat(before, n) + middle + strings.Repeat(after, n)
}

// expect sends queries that may be too long to print, each followed by its outcome.
func (c *client) expect(pairs ...string) {
	c.t.Helper()
	for pair := range slices.Chunk(pairs, 2) {
		if got := c.try(pair[0]); got != pair[1] {
			c.t.Errorf("%.100s: got %.100s, want %s", pair[0], got, pair[1])
		}
	}
}

// bound runs a query with one parameter.
func (c *client) bound(sql string, arg []byte) string {
	result := c.PgConn().ExecParams(c.t.Context(), sql, [][]byte{arg}, nil, nil, nil).Read()
	return outcome(result, result.Err)
}

func (c *client) load(table, data string) string {
	tag, err := c.PgConn().CopyFrom(c.t.Context(), strings.NewReader(data), "COPY "+table+" FROM STDIN")
	return outcome(&pgconn.Result{CommandTag: tag}, err)
}

func testLimits(t *testing.T, binary string) {
	for name, test := range map[string]func(*testing.T, string){
		"defaults admit": testDefaultsAdmit, "nesting and size": testNestingAndSize, "query memory": testQueryMemory,
		"total memory": testTotalMemory, "temporary disk": testTemporaryDisk, "connections": testConnections,
		"messages": testMessages, "prepared statements": testPreparedLimits, "notifications": testNotificationQueue,
		"unread results": testUnreadResults, "storage failure": testStorageFailure,
	} {
		t.Run(name, func(t *testing.T) { test(t, binary) })
	}
}

func testDefaultsAdmit(t *testing.T, binary string) {
	c := connect(t, capped(t, binary).URL("postgres"))
	value := strings.Repeat("0123456789abcdef", 1<<20)
	c.do("CREATE TABLE big (v text); CREATE TABLE t (k int PRIMARY KEY); INSERT INTO t VALUES (1), (100000), (100001)")
	equal(t, c.bound("INSERT INTO big VALUES ($1)", []byte(value)), "INSERT 0 1")
	equal(t, c.load("big", value+"\n"), "COPY 1")
	c.expect(
		"INSERT INTO big VALUES ('"+value+"')", "INSERT 0 1",
		"SELECT count(*) FROM big", "3",
		"SELECT count(*) FROM t WHERE k IN ("+list(100_000, "#", ",")+")", "2",
		"SELECT count(*) FROM t "+list(400, "JOIN t t# ON t#.k = t.k", " "), "3",
		"SELECT count(*) FROM t "+list(400, "LEFT JOIN t t# USING (k)", " "), "3",
	)
	equal(t, c.try("SELECT DISTINCT v FROM big ORDER BY v") == value, true)
}

func testNestingAndSize(t *testing.T, binary string) {
	connect(t, capped(t, binary).URL("postgres")).expect(
		"SELECT "+nested(1000, "(", "1", ")"), "1",
		"SELECT "+nested(100_000, "(", "1", ")"), tooComplex,
		nested(5000, "SELECT (", "SELECT 1", ")"), tooComplex,
		list(5000, "SELECT 1", " UNION "), tooComplex,
		"SELECT 1 IN (1"+strings.Repeat(",1", 2_000_000)+")", tooComplex,
		"SELECT FROM "+list(1001, "generate_series(1, 1) t#", ","), tooComplex,
		"WITH "+list(5001, "w# AS (SELECT)", ",")+" SELECT", tooComplex,
		"SELECT "+list(1665, "#", ","), "54011",
		"SELECT jsonb_typeof('"+nested(2000, "[", "", "]")+"')", "array",
		"SELECT (repeat('[', 2001) || repeat(']', 2001))::jsonb", tooComplex,
		"SELECT array_ndims('"+nested(6, "{", "1", "}")+"'::int[])", "6",
		"SELECT '"+nested(7, "{", "1", "}")+"'::int[]", tooLarge,
		"SELECT 'a' ~ '"+nested(500, "(", "a", ")")+"'", "t",
		"SELECT 'a' ~ '"+nested(1001, "(", "a", ")")+"'", "2201B",
		"SELECT 'a' ~ '((a{255}){255}){255}'", "2201B",
		"SELECT repeat('xx', 1 << 29)", tooLarge,
		"SELECT array_fill(1, ARRAY[100000, 100000])", tooLarge,
		"SET txdb.dialect = mysql", "SET",
		"SELECT "+nested(1001, "(", "1", ")"), tooComplex,
	)
}

func testQueryMemory(t *testing.T, binary string) {
	c := connect(t, capped(t, binary).URL("postgres"))
	// Each of these would take the server past its cap.
	c.expect(
		"SELECT length(repeat('x', 1000000000))", outOfMemory,
		"SELECT length(lpad('', 500000000, 'x'))", outOfMemory,
		"SELECT length(format('%*s', 900000000, 'x'))", outOfMemory,
		"SELECT length(concat_ws(repeat('x', 1000000), VARIADIC array_fill(1, ARRAY[1000])))", outOfMemory,
		"SELECT length(replace(repeat('x', 30000), 'x', repeat('y', 30000)))", outOfMemory,
		"SELECT cardinality(array_fill(1, ARRAY[30000000]))", outOfMemory,
		"CREATE TABLE a AS SELECT ARRAY[1] a; UPDATE a SET a[40000000] = 1", outOfMemory,
		"SELECT cardinality(string_to_array(repeat('x', 20000000), NULL))", outOfMemory,
		"SELECT jsonb_typeof(('[' || repeat('1,', 10000000) || '1]')::jsonb)", outOfMemory,
		"SELECT length(string_agg(repeat('x', 100000), '')) FROM generate_series(1, 100000)", outOfMemory,
		"SELECT cardinality(ARRAY(SELECT repeat('x', 100000) FROM generate_series(1, 100000)))", outOfMemory,
		"WITH RECURSIVE r(s) AS (SELECT 'x' UNION ALL SELECT s || s FROM r) SELECT count(*) FROM r", outOfMemory,
		"SELECT "+list(1000, "v", ",")+" FROM repeat('x', 10000000) v", outOfMemory,
		"SELECT 1 IN (1"+strings.Repeat(",1", 1_900_000)+")", outOfMemory,
	)
	c.expect(
		"CREATE TABLE t (k int PRIMARY KEY, v text); CREATE USER ann; SET txdb.query_memory = '8MB'; SET work_mem = '1GB'", "SET",
		"WITH RECURSIVE r(n) AS (SELECT 1 UNION SELECT n + 1 FROM r) SELECT count(*) FROM r", outOfMemory,
		"SELECT cardinality(array_agg(i)) FROM generate_series(1, 1000000) i", outOfMemory,
		"SELECT length(string_agg(repeat('x', 1000), '') OVER ()) FROM generate_series(1, 10000)", outOfMemory,
		// What can spill does so, whatever work_mem says.
		"INSERT INTO t SELECT i, lpad(i::text, 500) FROM generate_series(1, 30000) i", "INSERT 0 30000",
		"SELECT k FROM t ORDER BY v DESC OFFSET 29999", "1",
		"SELECT count(*) FROM (SELECT DISTINCT v FROM t) d", "30000",
		"SELECT count(*), max(n) FROM (SELECT v, count(*) n FROM t GROUP BY v) g", "30000,1",
		"SELECT count(*) FROM t a JOIN t b ON a.k + 0 = b.k + 0 WHERE a.v >= b.v", "30000",
	)
	value := strings.Repeat("x", 10<<20)
	equal(t, c.bound("SELECT length($1)", []byte(value)), outOfMemory)
	equal(t, c.load("t", "0\t"+value+"\n"), outOfMemory)
	c.expect(
		"SELECT '"+value+"'", outOfMemory,
		"SELECT length(repeat('x', 7000000))", "7000000", // so all of that was given back
		"SET ROLE ann; RESET txdb.query_memory", denied,
		"SELECT 1 FROM generate_series(1, 2) i, repeat('x', 1000000 + i) v ORDER BY (i, "+list(20, "v", ",")+")", outOfMemory,
	)
}

func testTotalMemory(t *testing.T, binary string) {
	url := capped(t, binary, "txdb.total_memory=32MB").URL("postgres")
	const hold = "BEGIN; DECLARE c CURSOR FOR SELECT length(v) FROM generate_series(1, 2) i, repeat('x', 20000000 + i) v; FETCH c"
	play(t, url, `
		a: `+hold+` => 20000001
		b: `+hold+` => 53200
		c: SELECT length(repeat('x', 1000000)) => 1000000
		a: COMMIT
		b: ROLLBACK
		b: `+hold+` => 20000001
		b: SELECT pg_terminate_backend(pg_backend_pid()) => 57P01
		c: until SELECT length(repeat('x', 20000000)) => 20000000`)

	// At the default limits, clients that together want several times the cap are each served or refused.
	url = capped(t, binary).URL("postgres")
	var outcomes []chan string
	for range 30 {
		outcomes = append(outcomes, connect(t, url).send("SELECT length(string_agg(repeat('x', 100000), '')) FROM generate_series(1, 600)"))
	}
	for _, done := range outcomes {
		if got := <-done; got != "60000000" && got != outOfMemory {
			t.Errorf("got %s", got)
		}
	}
}

func testTemporaryDisk(t *testing.T, binary string) {
	const sorted = "SELECT i FROM generate_series(1, 6000) i ORDER BY lpad(i::text, 1000)"
	play(t, capped(t, binary, "work_mem=64kB", "txdb.total_temp_files=10MB").URL("postgres"), `
		a: SET temp_file_limit = '1MB'; `+sorted+` => 53400
		a: BEGIN; DECLARE c NO SCROLL CURSOR FOR `+sorted+`; FETCH c => 1
		b: `+sorted+` OFFSET 5999 => 53400
		a: COMMIT
		b: `+sorted+` OFFSET 5999 => 6000`)
}

func testConnections(t *testing.T, binary string) {
	url := capped(t, binary).URL("postgres")
	var last *client
	for range 999 { // and the bystander
		last = connect(t, url)
	}
	equal(t, logIn(t, url), "53300 sorry, too many clients already")
	equal(t, last.try("SELECT count(*) FROM pg_stat_activity"), "1000")

	// Sockets that say nothing cannot keep a client out: the oldest make way, and the rest time out.
	server := capped(t, binary, "max_connections=10", "authentication_timeout=1")
	refusals := map[string]int{}
	var silent []*pgproto3.Frontend
	for range 300 {
		socket, err := net.Dial("tcp", fmt.Sprint("127.0.0.1:", server.Port))
		must(t, err)
		defer func() { _ = socket.Close() }()
		must(t, socket.SetDeadline(time.Now().Add(patience)))
		silent = append(silent, pgproto3.NewFrontend(socket, socket))
	}
	equal(t, logIn(t, server.URL("postgres")), "ok")
	for _, front := range silent {
		refusals[exchange(t, front)]++
	}
	if refusals["57014 closed"] == 0 || refusals["57014 closed"]+refusals["53300 closed"] != len(silent) {
		t.Errorf("got %v", refusals)
	}
}

func testMessages(t *testing.T, binary string) {
	url := capped(t, binary, "txdb.max_message_size=1MB").URL("postgres")
	c := connect(t, url)
	equal(t, c.bound("SELECT length($1)", []byte(strings.Repeat("x", 1_000_000))), "1000000")
	equal(t, exchange(t, c.PgConn().Frontend(), &pgproto3.Query{String: strings.Repeat(" ", 2<<20)}), "08P01 closed")

	// Each is well framed, and its body is too short or too long.
	c = connect(t, url)
	for _, message := range []string{"P", "P\x00SELECT 1\x00\x00\x01", "B\x00\x00\x00\x00\x00\x01\x7f\xff\xff\xff", "D", "DX\x00",
		"E\x00", "E\x00\x00\x00\x00\x00x", "C", "CS\x00x", "Hx", "Sx", "Q", "QSELECT 1\x00x"} {
		frame := append([]byte{message[0], 0, 0, 0, byte(len(message) + 3)}, message[1:]...)
		if message[0] != 'S' && message[0] != 'Q' {
			frame = append(frame, "S\x00\x00\x00\x04"...)
		}
		_, err := c.PgConn().Conn().Write(frame)
		must(t, err)
		if got := exchange(t, c.PgConn().Frontend()); got != "08P01 ready:I" {
			t.Errorf("%q: got %s", message, got)
		}
	}
}

func testPreparedLimits(t *testing.T, binary string) {
	url := capped(t, binary, "txdb.max_prepared_statements=100").URL("postgres")
	c := connect(t, url)
	c.do(list(100, "PREPARE p# AS SELECT #", ";"))
	_, err := c.PgConn().Prepare(t.Context(), "more", "SELECT 1", nil)
	equal(t, code(err), tooLarge)
	equal(t, c.bound("SELECT $1", []byte("unnamed")), "unnamed")
	c.expect("PREPARE more AS SELECT", tooLarge, "DEALLOCATE p1; PREPARE more AS SELECT; EXECUTE p100", "100")
	connect(t, url).expect("SET txdb.dialect = mysql;"+list(101, "PREPARE p# FROM 'SELECT 1'", ";"), tooLarge)

	// What statements and cursors hold counts as the connection's memory.
	large := "SELECT length('" + strings.Repeat("x", 100_000) + "')"
	for _, hoard := range [][2]string{{"PREPARE p# AS ", "DEALLOCATE ALL"}, {"DECLARE c# CURSOR WITH HOLD FOR ", "CLOSE ALL"}} {
		c, got, held := connect(t, url), "", 0
		for c.do("SET txdb.query_memory = '8MB'"); got != outOfMemory && held < 90; held++ {
			got = c.try(strings.ReplaceAll(hoard[0], "#", strconv.Itoa(held)) + large)
		}
		equal(t, got, outOfMemory)
		c.expect(hoard[1]+"; SELECT length(repeat('x', 7000000))", "7000000")
	}
}

func testNotificationQueue(t *testing.T, binary string) {
	url := capped(t, binary).URL("postgres")
	const send = "SELECT count(pg_notify('c', lpad(i::text, 7999))) FROM generate_series(1, "
	slow := connect(t, url)
	slow.do("LISTEN c")
	slow.do("BEGIN") // nothing is delivered inside a transaction
	play(t, url, `
		a: `+send+`5000) i => 54000
		a: `+send+`3000) i
		a: `+send+`3000) i
		a: SELECT pg_notification_queue_usage() > 0.5 => t
		a: `+send+`3000) i`)
	slow.do("COMMIT")
	equal(t, exchange(t, slow.PgConn().Frontend()), "54000 closed")
	c := connect(t, url)
	c.expect(list(100_000, "LISTEN c#", ";"), "LISTEN", "LISTEN more", tooLarge, "UNLISTEN c1", "UNLISTEN", "LISTEN more", "LISTEN")
}

func testUnreadResults(t *testing.T, binary string) {
	url := capped(t, binary, "txdb.client_write_timeout=100ms").URL("postgres")
	deaf, other := connect(t, url), connect(t, url)
	deaf.do("SELECT pg_advisory_lock(1)")
	front := deaf.PgConn().Frontend()
	front.Send(&pgproto3.Query{String: "SELECT repeat('x', 10000) FROM generate_series(1, 1000000000)"})
	must(t, front.Flush())
	equal(t, other.try("SELECT 'released' FROM pg_advisory_lock(1)"), "released")
}

// testStorageFailure has the kernel refuse to let the log grow.
func testStorageFailure(t *testing.T, binary string) {
	dir := t.TempDir()
	server := serve(t, limited(t, binary, "-f 1024"), "--data", dir)
	c, acknowledged := connect(t, server.URL("postgres")), 0
	c.do("CREATE TABLE t (v text)")
	for acknowledged < 1000 && c.try("INSERT INTO t SELECT string_agg(md5(random()::text), '') "+
		"FROM generate_series(1, 1000)") == "INSERT 0 1" {
		acknowledged++
	}
	if err := server.Stop(); err == nil || !strings.Contains(err.Error(), "exit status 1") ||
		!strings.Contains(err.Error(), "storage failed") {
		t.Fatalf("after %d commits the server ended with %v", acknowledged, err)
	}
	c = connect(t, serve(t, binary, "--data", dir).URL("postgres"))
	equal(t, c.try(fmt.Sprintf("SELECT count(*) - %d IN (0, 1) FROM t", acknowledged)), "t")
}
