package tests

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/txdb/txdb"
)

// The ways in which a node has a read answered.
const byLookup, bySnapshot, byArbiter = "lookup", "snapshot", "arbiter"

// readingNode is a node that is not the SQL leader, with two clients. Only the first sends it reads that matter.
type readingNode struct {
	*testing.T
	server        *txdb.Server
	client, other *client
}

func (n readingNode) reads(by string) int {
	_, body := fetch(n.T, n.server.MetricsURL())
	_, rest, _ := strings.Cut(body, fmt.Sprintf("txdb_node_reads_total{by=%q} ", by))
	count, err := strconv.Atoi(strings.Fields(rest)[0])
	must(n.T, err)
	return count
}

// answers repeats a read until the node has had it answered in a given way. Every answer must be right.
func (n readingNode) answers(by, want string, read func() string) {
	n.Helper()
	before := n.reads(by)
	eventually(n.T, "the read is answered by "+by, func() bool {
		equal(n.T, read(), want)
		return n.Failed() || n.reads(by) > before
	})
}

func (n readingNode) query(by, sql, want string) {
	n.Helper()
	n.answers(by, want, func() string { return n.client.try(sql) })
}

// startEndless returns once a query that never ends is running on the node's reader.
func (n readingNode) startEndless(table string) (result chan string) {
	n.Helper()
	n.query(bySnapshot, "SELECT count(*) > 0 FROM "+table, "t")
	result = n.client.send("SELECT count(*) FROM " + table + ", generate_series(1, 1000000000000)")
	hasReadersID := fmt.Sprint("SELECT id >> 40 > 0 FROM txdb_transactions WHERE snapshot IS NOT NULL AND pid = ", n.client.pid())
	eventually(n.T, "the query runs on the reader", func() bool { return n.other.try(hasReadersID) == "t" })
	return result
}

func TestReadsOnEveryNode(t *testing.T) {
	t.Parallel()
	for name, config := range map[string]txdb.Config{
		"every shard here": {Shards: 3},
		"some elsewhere":   {Shards: 3, Cluster: txdb.Cluster{Replicas: 1}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			config.Metrics = "127.0.0.1:0"
			servers := found(t, 3, config)
			admin := connect(t, servers[0].URL())
			eventually(t, "the replicas are placed", func() bool {
				return admin.try("SELECT max(replicas) - min(replicas) FROM txdb_nodes") == "0" &&
					admin.try("SELECT bool_and(state = 'ready') FROM txdb_shards") == "t"
			})
			server := servers[1]
			if admin.try("SELECT sql_address FROM txdb_nodes WHERE arbiter") == server.Addr().String() {
				server = servers[2]
			}
			for i, test := range readerTests {
				t.Run(test.name, func(t *testing.T) {
					database := fmt.Sprint("d", i)
					admin.do("CREATE DATABASE " + database)
					url := strings.Replace(server.URL(), "/postgres?", "/"+database+"?", 1)
					n := readingNode{t, server, connect(t, url), connect(t, url)}
					n.other.do(`CREATE TABLE t (k int PRIMARY KEY, v int, name text UNIQUE);
						INSERT INTO t SELECT g, g * 10, 'n' || g FROM generate_series(1, 300) g`)
					test.run(n)
				})
			}
		})
	}
}

var readerTests = []struct {
	name string
	run  func(readingNode)
}{
	{"a read sees every commit", func(n readingNode) {
		n.query(byLookup, "SELECT v FROM t WHERE k = 7", "70")
		n.query(byLookup, "SELECT v FROM t WHERE name = 'n8'", "80")
		n.query(byLookup, "SELECT count(*) FROM t WHERE k = 999", "0")
		n.query(byLookup, "SELECT 1", "1")
		for i := 1; i <= 20; i++ {
			n.other.do(fmt.Sprintf("UPDATE t SET v = v + 1 WHERE k = %d; DELETE FROM t WHERE k = 301 - %[1]d", i))
			equal(n.T, n.client.try(fmt.Sprint("SELECT v FROM t WHERE k = ", i)), fmt.Sprint(10*i+1))
			// A new text each time, or the node would leave it to the SQL leader after one wait for its replicas.
			n.query(bySnapshot, fmt.Sprintf("SELECT count(*) AS c%d, sum(v %% 10) FROM t", i), fmt.Sprintf("%d,%d", 300-i, i))
		}
		n.query(byLookup, "SELECT count(*) FROM t WHERE k = 290", "0")
	}},
	{"a large transaction", func(n readingNode) {
		n.query(bySnapshot, "SELECT sum(v) FROM t", "451500")
		n.other.do("BEGIN; UPDATE t SET v = 1; CREATE TABLE big AS SELECT repeat('x', 1000) FROM generate_series(1, 6000)")
		n.other.do("PREPARE TRANSACTION 'large'")
		n.query(bySnapshot, "SELECT sum(v) FROM t", "451500")
		n.other.do("COMMIT PREPARED 'large'")
		n.query(bySnapshot, "SELECT sum(v), (SELECT count(*) FROM big) FROM t", "300,6000")
		n.query(byLookup, "SELECT v FROM t WHERE k = 7", "1")
	}},
	{"the catalog and the settings", func(n readingNode) {
		role := "reader_" + n.client.try("SELECT current_database()")
		n.other.do(fmt.Sprintf(`CREATE ROLE %s; GRANT SELECT ON t TO %[1]s; ALTER TABLE t ENABLE ROW LEVEL SECURITY;
			CREATE POLICY p ON t USING (k = current_setting('app.k')::int)`, role))
		n.client.do("SET ROLE " + role)
		for _, k := range []string{"3", "4"} {
			n.client.do("SET app.k = " + k)
			n.query(byLookup, "SELECT max(k), current_user FROM t WHERE v > 0", k+","+role)
		}
		n.other.do("ALTER TABLE t DROP name")
		n.query(byLookup, "SELECT * FROM t WHERE k = 4", "4,40")
		n.other.do("REVOKE SELECT ON t FROM " + role)
		equal(n.T, n.client.try("SELECT * FROM t WHERE k = 4"), "42501")
	}},
	{"a reset setting", func(n readingNode) {
		n.other.do("CREATE SCHEMA tenant; CREATE TABLE tenant.t AS SELECT 1 AS k, 0 AS v; ALTER TABLE tenant.t ADD PRIMARY KEY (k)")
		for _, reset := range []string{"RESET search_path", "RESET ALL", "DISCARD ALL"} {
			n.client.do("SET search_path = tenant")
			n.query(byLookup, "SELECT v FROM t WHERE k = 1", "0")
			n.client.do(reset)
			n.query(byLookup, "SELECT v FROM t WHERE k = 1", "10")
		}
		n.client.do("CREATE EXTENSION pg_trgm")
		n.query(byLookup, "SELECT 1", "1")
		n.client.do("SELECT set_limit(0.75)")
		equal(n.T, n.client.try("SHOW pg_trgm.similarity_threshold"), "0.75")
		n.query(byLookup, "SELECT show_limit()", "0.75")
	}},
	{"the time is the SQL leader's", func(n readingNode) {
		n.other.do("CREATE TABLE events (k int PRIMARY KEY, at timestamptz DEFAULT now()); INSERT INTO events VALUES (1)")
		n.query(bySnapshot, "SELECT k FROM events WHERE k = 1 AND at <= now() AND now() < at + '1 hour'", "1")
		n.query(byArbiter, "SELECT clock_timestamp() > '2020-01-01'", "t")
	}},
	{"what only the SQL leader has", func(n readingNode) {
		n.other.do(`CREATE SEQUENCE s; CREATE TABLE log (k int);
			CREATE FUNCTION noted() RETURNS int LANGUAGE sql AS 'INSERT INTO log VALUES (1) RETURNING k'`)
		n.query(byLookup, "SELECT 1", "1")
		for _, step := range [][2]string{
			{"SELECT nextval('s')", "1"}, {"SELECT lastval()", "1"}, {"SELECT last_value FROM s", "1"}, {"SELECT noted()", "1"},
			{"WITH w AS (INSERT INTO log VALUES (2) RETURNING k) TABLE w", "2"}, {"SELECT k FROM t WHERE k = 1 FOR UPDATE", "1"},
			{"SELECT set_config('app.x', 'y', false)", "y"}, {"SHOW app.x", "y"}, {"SELECT 1 / 0", "22012"},
			{"SELECT count(*) > 1 FROM pg_stat_activity", "t"}, {"SELECT 1; INSERT INTO log VALUES (3) RETURNING k", "3"},
			{"SELECT 1 AS k INTO made", ""}, {"SELECT repeat('x', 2000000)", strings.Repeat("x", 2000000)},
		} {
			before := n.reads(byArbiter)
			if got := n.client.try(step[0]); got != step[1] && step[1] != "" || n.reads(byArbiter) == before {
				n.Errorf("%s gives %.20s, or did not go to the SQL leader", step[0], got)
			}
		}
		n.query(bySnapshot, "SELECT count(*), sum(k), (TABLE made) FROM log", "3,6,1")
	}},
	{"stored functions", func(n readingNode) {
		n.other.do(`CREATE SEQUENCE s;
			CREATE FUNCTION value_of(key int) RETURNS int STABLE LANGUAGE plpgsql AS 'BEGIN RETURN (SELECT v FROM t WHERE k = key); END';
			CREATE FUNCTION next_or_zero() RETURNS int STABLE LANGUAGE plpgsql AS $$
				BEGIN RETURN nextval('s'); EXCEPTION WHEN OTHERS THEN RETURN 0; END $$`)
		n.query(byLookup, "SELECT value_of(3)", "30")
		n.query(bySnapshot, "SELECT sum(value_of(k)) FROM t WHERE k <= 10", "550")
		equal(n.T, n.client.try("SELECT next_or_zero()"), "1")
	}},
	{"prepared statements", func(n readingNode) {
		conn, ctx := n.client.PgConn(), n.Context()
		run := func(name string) func() string {
			return func() string {
				result := conn.ExecPrepared(ctx, name, [][]byte{[]byte("5")}, nil, nil).Read()
				return outcome(result, result.Err)
			}
		}
		prepare := func(name, sql string) {
			_, err := conn.Prepare(ctx, name, sql, nil)
			must(n.T, err)
		}
		prepare("q", "SELECT v FROM t WHERE k = $1")
		n.answers(byLookup, "50", run("q"))
		must(n.T, conn.Deallocate(ctx, "q"))
		equal(n.T, run("q")(), "26000")
		prepare("q", "SELECT name FROM t WHERE k = $1")
		n.answers(byLookup, "n5", run("q"))

		prepare("date", "SELECT extract(month FROM date '01/02/2020') + $1::int")
		prepare("begin", "BEGIN")
		n.client.do("SET datestyle = dmy")
		equal(n.T, run("date")(), "6")

		prepare("", "SELECT -v FROM t WHERE k = $1")
		n.answers(byLookup, "-50", run(""))
		n.answers(byLookup, "51", func() string {
			result := conn.ExecParams(ctx, "SELECT v + 1 FROM t WHERE k = $1", [][]byte{[]byte("5")}, nil, nil, nil).Read()
			return outcome(result, result.Err)
		})
		must(n.T, conn.ExecPrepared(ctx, "begin", nil, nil, nil).Read().Err)
		equal(n.T, run("")(), "51") // on the SQL leader, which did not parse it
	}},
	{"isolation levels", func(n readingNode) {
		n.client.do("SET default_transaction_isolation = serializable")
		n.query(bySnapshot, "SELECT v FROM t WHERE k = 1", "10")
		n.other.do("BEGIN ISOLATION LEVEL SERIALIZABLE; UPDATE t SET v = 0 WHERE k = 1")
		n.query(byArbiter, "SELECT v FROM t WHERE k = 1", "10")
		n.client.do("SET default_transaction_isolation = 'read uncommitted'; SET txdb.read_uncommitted = dirty")
		n.query(byArbiter, "SELECT v FROM t WHERE k = 1", "0")
	}},
	{"table locks", func(n readingNode) {
		n.query(byLookup, "SELECT v FROM t WHERE k = 1", "10")
		n.other.do("BEGIN; LOCK t")
		read := n.client.send("SELECT v FROM t WHERE k = 1")
		eventually(n.T, "the read waits", func() bool { return n.other.seesBlocked(n.client) })
		n.other.do("UPDATE t SET v = 11 WHERE k = 1; COMMIT")
		equal(n.T, <-read, "11")

		read = n.startEndless("t")
		locks := fmt.Sprint("SELECT mode FROM pg_locks WHERE relation = 't'::regclass AND pid = ", n.client.pid())
		equal(n.T, n.other.try(locks), "AccessShareLock")
		equal(n.T, n.other.try("BEGIN; LOCK t NOWAIT"), "55P03")
		n.other.do("ROLLBACK")
		equal(n.T, n.other.try(locks), "AccessShareLock")
		monitor := connect(n.T, n.server.URL())
		truncate := n.other.send("TRUNCATE t")
		eventually(n.T, "TRUNCATE waits for the read", func() bool {
			return monitor.try(fmt.Sprintf("SELECT pg_blocking_pids(%d)", n.other.pid())) == fmt.Sprintf("{%d}", n.client.pid())
		})
		monitor.do(fmt.Sprintf("SELECT pg_cancel_backend(%d)", n.client.pid()))
		equal(n.T, <-read, "57014")
		<-truncate
		n.query(bySnapshot, "SELECT count(*) FROM t", "0")
	}},
	{"signals and timeouts", func(n readingNode) {
		read := n.startEndless("t")
		activity := fmt.Sprint("SELECT state, left(query, 15) FROM pg_stat_activity WHERE pid = ", n.client.pid())
		equal(n.T, n.other.try(activity), "active,SELECT count(*)")
		must(n.T, n.client.PgConn().CancelRequest(n.Context()))
		equal(n.T, <-read, "57014")
		n.query(byLookup, "SELECT 'last'", "last")
		equal(n.T, n.other.try(activity), "idle,SELECT 'last'")
		n.client.do("SET statement_timeout = 20")
		equal(n.T, n.client.try("SELECT count(*) FROM generate_series(1, 1000000000000)"), "57014")
		conn, endless := n.client.PgConn(), "SELECT count(*) FROM generate_series(1, $1::int8)"
		equal(n.T, code(conn.ExecParams(n.Context(), endless, [][]byte{[]byte("1000000000000")}, nil, nil, nil).Read().Err), "57014")
		if got := code(conn.ExecPrepared(n.Context(), "", [][]byte{[]byte("1")}, nil, nil).Read().Err); got == "26000" {
			n.Error("a timeout has dropped the unnamed statement")
		}
		n.client.do("RESET ALL")
		equal(n.T, n.other.try(activity), "idle,RESET ALL")

		read = n.startEndless("t")
		n.other.do(fmt.Sprintf("SELECT pg_terminate_backend(%d)", n.client.pid()))
		equal(n.T, <-read, "57P01")
	}},
	{"statistics count each read once", func(n readingNode) {
		n.other.do("CREATE EXTENSION pg_stat_statements; SELECT pg_stat_reset()")
		count := 0
		counted := func(sql string) func() string {
			return func() string {
				count++
				return n.client.try(sql)
			}
		}
		n.answers(byLookup, "10", counted("SELECT v FROM t WHERE k = 1"))
		n.other.do("UPDATE t SET v = 1 WHERE k = 2")
		n.answers(byLookup, "1", counted("SELECT v FROM t WHERE k = 2"))
		equal(n.T, n.other.try("SELECT idx_scan - 1 FROM pg_stat_user_tables WHERE relname = 't'"), fmt.Sprint(count))
		equal(n.T, n.other.try(`SELECT calls FROM pg_stat_statements WHERE query LIKE 'SELECT v FROM t%'`), fmt.Sprint(count))
	}},
}
