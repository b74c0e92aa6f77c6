//go:build conformance

package conformance

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/txdb/txdb/internal/testutil/harness"
)

// createNumbers makes a table with rows on every shard. Their n add up to numbersSum.
const (
	createNumbers = "CREATE TABLE numbers (id int PRIMARY KEY, n int); INSERT INTO numbers SELECT i, i FROM generate_series(1, 100) i"
	sumNumbers    = "SELECT sum(n) FROM numbers"
	numbersSum    = "5050"
)

// createPair makes the tables NAME_a and NAME_b on different shards, each with one n of 1.
func createPair(name string) string {
	return fmt.Sprintf(`CREATE TABLE %s_a (id int PRIMARY KEY, n int) WITH (shard = 1);
		CREATE TABLE %[1]s_b (id int PRIMARY KEY, n int) WITH (shard = 2);
		INSERT INTO %[1]s_a VALUES (1, 1); INSERT INTO %[1]s_b VALUES (1, 1)`, name)
}

func runTxdb(t *testing.T, args ...string) {
	t.Helper()
	if out, err := exec.CommandContext(t.Context(), *binary, args...).CombinedOutput(); err != nil {
		t.Fatalf("txdb %s: %v\n%s", args, err, out)
	}
}

// TestClusterFeatures gives each test a session on each node: a and b on gateways, and c on the SQL leader.
func TestClusterFeatures(t *testing.T) {
	cluster := startCluster(t, nil)
	leader := leaderOf(t, cluster)
	gateways := cluster.Others(leader)
	run := func(name string, test func(t *testing.T, a, b, c session)) {
		t.Run(name, func(t *testing.T) { test(t, connect(t, gateways[0]), connect(t, gateways[1]), connect(t, leader)) })
	}
	run("write skew", func(_ *testing.T, a, b, c session) {
		const total = "SELECT (SELECT n FROM duty_a) + (SELECT n FROM duty_b)"
		c.do(createPair("duty"))
		a.gives("BEGIN ISOLATION LEVEL SERIALIZABLE; "+total, "2")
		b.gives("BEGIN ISOLATION LEVEL SERIALIZABLE; "+total, "2")
		a.do("UPDATE duty_a SET n = 0")
		b.do("UPDATE duty_b SET n = 0")
		a.do("COMMIT")
		b.fails("COMMIT", "40001")
		c.gives(total, "1")
	})
	run("deadlock", func(t *testing.T, a, b, c session) {
		c.do(createPair("knot"))
		a.do("BEGIN; UPDATE knot_a SET n = n + 1")
		b.do("BEGIN; UPDATE knot_b SET n = n + 1")
		first := a.blocks("UPDATE knot_b SET n = n + 1; COMMIT", c)
		_, second := b.try("UPDATE knot_a SET n = n + 1; COMMIT")
		if errs := []error{<-first, second}; !slices.Contains(errs, nil) || sqlState(errs[0])+sqlState(errs[1]) != "40P01" {
			t.Fatalf("want one deadlock and one commit, got %v", errs)
		}
		c.gives("SELECT a.n || ' ' || b.n FROM knot_a a, knot_b b", "2 2")
	})
	run("DDL", func(t *testing.T, a, b, c session) {
		a.do("BEGIN; CREATE TABLE shapes (id int PRIMARY KEY); INSERT INTO shapes SELECT generate_series(1, 50)")
		b.fails("TABLE shapes", "42P01")
		a.do("COMMIT")
		b.gives("BEGIN; SELECT count(*) FROM shapes", "50")
		altered := a.blocks("ALTER TABLE shapes ADD sides int DEFAULT 3; CREATE UNIQUE INDEX ON shapes (sides, id)", c)
		b.do("COMMIT")
		must(t, <-altered)
		b.gives("SELECT sum(sides) FROM shapes WHERE sides = 3", "150")
		c.do("DROP TABLE shapes")
		a.fails("TABLE shapes", "42P01")
	})
	run("sequences", func(_ *testing.T, a, b, c session) {
		a.do("CREATE SEQUENCE tickets")
		for i, s := range []session{a, b, c, b} {
			s.gives("SELECT nextval('tickets')", fmt.Sprint(i+1))
		}
		a.gives("SELECT currval('tickets')", "1")
	})
	run("prepared transaction", func(t *testing.T, a, b, c session) {
		a.do(createPair("xa"))
		a.do("BEGIN; UPDATE xa_a SET n = 10; UPDATE xa_b SET n = 20; PREPARE TRANSACTION 'across'")
		b.gives("SELECT gid FROM pg_prepared_xacts", "across")
		updated := c.blocks("UPDATE xa_a SET n = n + 1", b)
		b.do("COMMIT PREPARED 'across'")
		must(t, <-updated)
		a.gives("SELECT a.n + b.n FROM xa_a a, xa_b b", "31")
	})
	run("advisory locks", func(t *testing.T, a, b, c session) {
		a.do("SELECT pg_advisory_lock(7)")
		b.gives("SELECT pg_try_advisory_lock(7)", "f")
		locked := b.blocks("SELECT pg_advisory_lock(7)", c)
		must(t, a.Close(t.Context()))
		must(t, <-locked)
		c.gives("SELECT pg_try_advisory_lock(7)", "f")
	})
	run("leases", func(_ *testing.T, a, b, c session) {
		token := a.do("SELECT txdb_lease_acquire('job', '1 h')")
		b.gives("SELECT txdb_lease_acquire('job', '1 h') IS NULL", "t")
		c.gives("SELECT txdb_lease_release('job', "+token+")", "t")
		b.gives("SELECT txdb_lease_acquire('job', '1 h') > "+token, "t")
		a.fails("SELECT txdb_lease_check('job', "+token+")", "55000")
	})
	run("notifications", func(t *testing.T, a, b, c session) {
		a.do("LISTEN news")
		b.do("BEGIN; NOTIFY news, 'withdrawn'; ROLLBACK")
		b.do("NOTIFY news, 'first'")
		c.do("NOTIFY news, 'second'")
		ctx, cancel := context.WithTimeout(t.Context(), harness.Patience)
		defer cancel()
		for _, want := range []string{"first", "second"} {
			if got, err := a.WaitForNotification(ctx); err != nil || got.Payload != want {
				t.Fatalf("got %+v and %v, want %s", got, err, want)
			}
		}
	})
	run("cancel", func(t *testing.T, a, b, c session) {
		c.do("SELECT pg_advisory_lock(8)")
		pid := a.do("SELECT pg_backend_pid()")
		for how, cancel := range map[string]func(){
			"a request":         func() { must(t, a.PgConn().CancelRequest(t.Context())) },
			"pg_cancel_backend": func() { b.gives("SELECT pg_cancel_backend("+pid+")", "t") },
		} {
			waiting := a.blocks("SELECT pg_advisory_lock(8)", b)
			cancel()
			if err := <-waiting; sqlState(err) != "57014" {
				t.Fatalf("after %s: %v", how, err)
			}
		}
	})
	run("backup", func(t *testing.T, a, _, _ session) {
		a.do(createNumbers)
		file, dir := filepath.Join(t.TempDir(), "backup"), t.TempDir()
		runTxdb(t, "backup", "--dsn", gateways[1].URL("postgres"), "--to", file)
		runTxdb(t, "restore", "--from", file, "--data", dir)
		restored, err := harness.StartTxdb(*binary, "--data", dir)
		must(t, err)
		defer restored.Kill()
		connect(t, restored).gives(sumNumbers, numbersSum)
	})
}

// TestClusterLosesLeader checks what clients of the other nodes keep, and what they are told.
func TestClusterLosesLeader(t *testing.T) {
	c := startCluster(t, nil)
	must(t, c.CreatePulse(t.Context()))
	leader := leaderOf(t, c)
	others := c.Others(leader)
	idle := connect(t, others[0])
	busy := connect(t, others[1])
	owner := connect(t, leader)
	idle.do(createNumbers + "; CREATE SEQUENCE tickets; " + createPair("xa"))
	idle.do("SET application_name = 'survivor'; PREPARE total AS " + sumNumbers)
	ticket := idle.do("SELECT nextval('tickets')")
	token := idle.do("SELECT txdb_lease_acquire('job', '1 h')")
	owner.do("BEGIN; UPDATE xa_a SET n = 10; UPDATE xa_b SET n = 20; PREPARE TRANSACTION 'orphan'")
	owner.do("BEGIN; UPDATE numbers SET n = 0 WHERE id <= 50")
	busy.do("BEGIN; UPDATE numbers SET n = 0 WHERE id > 50")
	var holders []session
	for _, sql := range []string{"SELECT pg_advisory_lock(1)", "LISTEN news", "CREATE TEMPORARY TABLE scratch (n int)"} {
		holders = append(holders, connect(t, others[0]))
		holders[len(holders)-1].do(sql)
	}

	must(t, leader.Kill())
	_, err := harness.TimeToCommit(t.Context(), others)
	must(t, err)

	busy.fails("COMMIT", "40001")
	busy.gives("BEGIN; SELECT sum(n) FROM (SELECT n FROM numbers FOR UPDATE NOWAIT) free; COMMIT", numbersSum)
	for _, holder := range holders {
		holder.fails("SELECT 1", "57P01")
	}
	idle.gives("SHOW application_name", "survivor")
	idle.gives("EXECUTE total", numbersSum)
	idle.gives("SELECT pg_try_advisory_lock(1)", "t")
	idle.gives("SELECT nextval('tickets') > "+ticket, "t")
	idle.gives("SELECT txdb_lease_acquire('job', '1 h') IS NULL", "t")
	idle.gives("SELECT txdb_lease_renew('job', "+token+", '1 h')", "t")
	idle.fails("SELECT FROM xa_b FOR UPDATE NOWAIT", "55P03")
	busy.do("COMMIT PREPARED 'orphan'")
	idle.gives("SELECT a.n + b.n FROM xa_a a, xa_b b", "30")
	idle.awaits("SELECT state FROM txdb_nodes WHERE peer_address = '"+leader.Peer+"'", "down")
}
