//go:build conformance

package conformance

import (
	"context"
	"os/exec"
	"strings"
	"testing"

	"github.com/txdb/txdb/internal/testutil/harness"
)

// holderOf returns the node that has the only replica of a shard.
func holderOf(t *testing.T, c *harness.Cluster, shard string) *harness.Node {
	address := connect(t, c).do("SELECT peer_address FROM txdb_nodes, txdb_shards WHERE node = leader AND shard = " + shard)
	for _, node := range c.Nodes {
		if node.Peer == address {
			return node
		}
	}
	t.Fatalf("shard %s is at %q", shard, address)
	return nil
}

// outage is a cluster with one shard on each node, one of which is to be lost. The tables zero, kept and lost
// are each on one shard, and spread is on all.
type outage struct {
	*harness.Cluster
	t            *testing.T
	shard        string
	victim       *harness.Node // which is not the SQL leader
	keptInSpread string        // a key on another shard
}

func prepareOutage(t *testing.T) *outage {
	o := &outage{Cluster: startCluster(t, nil, oneReplica), t: t, shard: "1"}
	s := connect(t, o)
	s.awaits("SELECT count(*) FROM txdb_nodes WHERE replicas = 1 AND leaders = 1", "3")
	s.awaits("SELECT count(*) FROM txdb_shards WHERE state = 'ready'", "3")
	kept := "2"
	if holderOf(t, o.Cluster, o.shard) == leaderOf(t, o.Cluster) {
		o.shard, kept = kept, o.shard
	}
	o.victim = holderOf(t, o.Cluster, o.shard)
	for table, shard := range map[string]string{"zero": "0", "kept": kept, "lost": o.shard} {
		s.do("CREATE TABLE " + table + " (k serial PRIMARY KEY, v int) WITH (shard = " + shard + ")")
		s.do("INSERT INTO " + table + " (v) VALUES (0), (0), (0)")
	}
	s.do("CREATE TABLE spread (k int PRIMARY KEY, v int); INSERT INTO spread SELECT generate_series(1, 30), 0")
	o.keptInSpread = s.do("SELECT substring(key FROM '\\d+') FROM txdb_versions('spread') WHERE shard = " + kept)
	return o
}

// require checks, through each node that is left, what goes on and what is refused.
func (o *outage) require() {
	t := o.t
	t.Helper()
	for _, node := range o.Others(o.victim) {
		read := func(ctx context.Context) error { return harness.Exec(ctx, node.URL("postgres"), "TABLE zero") }
		must(t, harness.Await(t.Context(), read))
		s := connect(t, node)
		s.awaits("SELECT state FROM txdb_shards WHERE shard = "+o.shard, "unavailable")
		s.do("INSERT INTO zero (v) VALUES (1); INSERT INTO kept (v) VALUES (-1)")
		s.do("SELECT pg_current_xact_id(); UPDATE zero SET v = v + 1 WHERE k = 1; UPDATE kept SET v = v - 1 WHERE k = 1")
		s.gives("UPDATE spread SET v = 1 WHERE k = "+o.keptInSpread+" RETURNING v", "1")
		s.gives("SELECT (SELECT sum(v) FROM zero) + (SELECT sum(v) FROM kept)", "0")
		for _, sql := range []string{
			"SELECT count(*) FROM spread WHERE v >= 0", "INSERT INTO lost (v) VALUES (1)", "CREATE TABLE more ()", "TRUNCATE kept",
			"GRANT SELECT ON kept TO PUBLIC", "SELECT 1; LOCK kept", "COMMIT PREPARED 'lost'", "SELECT txdb_add_shard()", "VACUUM kept",
			"SELECT * FROM txdb_verify()",
		} {
			s.fails(sql, "57P03")
		}
		if status := command(t, node, "status"); !strings.Contains(status, "unavailable") || !strings.Contains(status, "down") {
			t.Errorf("the status is:\n%s", status)
		}
	}
}

// awaitEnd waits until the cluster has taken the shard back.
func (o *outage) awaitEnd() session {
	must(o.t, o.AwaitReady(o.t.Context()))
	s := connect(o.t, o)
	s.awaits("SELECT count(*) FROM spread", "30")
	s.do("COMMIT PREPARED 'lost'")
	s.do("CREATE TABLE more ()")
	s.gives("SELECT (SELECT sum(v) FROM zero) + (SELECT sum(v) FROM kept), v FROM lost WHERE k = 3 AND v = 3", "0")
	return s
}

const prepareOnLost = "BEGIN; UPDATE lost SET v = 3 WHERE k = 3; PREPARE TRANSACTION 'lost'"

// TestClusterShardOutage has no commit stuck, so an open transaction goes on. Then all other nodes restart.
func TestClusterShardOutage(t *testing.T) {
	o := prepareOutage(t)
	others := o.Others(o.victim)
	open, doomed := connect(t, others[0]), connect(t, others[1])
	open.do(prepareOnLost)
	open.do("BEGIN; UPDATE zero SET v = 7 WHERE k = 2; UPDATE kept SET v = -7 WHERE k = 2; PREPARE TRANSACTION 'kept'")
	open.do("BEGIN; UPDATE zero SET v = 5 WHERE k = 3; UPDATE kept SET v = -5 WHERE k = 3")
	doomed.do("BEGIN; UPDATE lost SET v = 1 WHERE k = 1")
	must(t, o.victim.Kill())
	connect(t, others[0]).fails("SET statement_timeout = 100; SELECT v FROM lost WHERE k = 99", "57014")
	o.require()
	open.do("COMMIT")
	doomed.fails("COMMIT", "57P03")

	for _, node := range others {
		must(t, node.Kill())
	}
	must(t, harness.StartAll(t.Context(), others))
	o.require()
	connect(t, others[0]).do("COMMIT PREPARED 'kept'")

	must(t, o.victim.Start(t.Context()))
	s := o.awaitEnd()
	s.gives("SELECT string_agg(v::text, ' ' ORDER BY k) FROM zero WHERE k <= 3", "4 7 5")
	s.gives("SELECT sum(v) FROM lost", "3")
}

// TestClusterCommitStuckInOutage pauses a shard's node, so that the shard may still get the commit later.
func TestClusterCommitStuckInOutage(t *testing.T) {
	o := prepareOutage(t)
	node := o.Others(o.victim)[0]
	stuck, reader, observer := connect(t, node), connect(t, node), connect(t, node)
	stuck.do(prepareOnLost)
	stuck.do("BEGIN; UPDATE zero SET v = 100 WHERE k = 2; UPDATE lost SET v = -100 WHERE k = 2")
	pid := reader.do("SELECT pg_backend_pid()")
	must(t, o.victim.Pause())
	defer func() { _ = o.victim.Resume() }()
	for _, sql := range []string{"SELECT v FROM lost WHERE k = 99", "SELECT count(*) FROM spread", "INSERT INTO lost VALUES (99)"} {
		observer.fails("SET statement_timeout = 100; "+sql, "57014")
	}
	results := make(chan error, 1)
	go func() {
		_, err := reader.try("SELECT v FROM lost WHERE k = 99")
		results <- err
	}()
	observer.awaits("SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE state = 'active' AND pid = "+pid, "t")
	if err := <-results; sqlState(err) != "57014" {
		t.Errorf("a read that is canceled gives %v", err)
	}
	stuck.fails("COMMIT", "40003")
	o.require()

	must(t, o.victim.Resume())
	o.awaitEnd().gives("SELECT zero.v || ' ' || lost.v FROM zero JOIN lost USING (k) WHERE k = 2", "0 0")
}

// TestClusterRescueWithoutAShard checks and rescues nodes that each hold one shard.
func TestClusterRescueWithoutAShard(t *testing.T) {
	c := startCluster(t, nil, oneReplica)
	s := connect(t, c)
	s.awaits("SELECT count(*) FROM txdb_nodes WHERE replicas = 1 AND leaders = 1", "3")
	s.do(createNumbers + "; CREATE INDEX ON numbers (n); CREATE TABLE kept WITH (shard = 1) AS TABLE numbers")
	dirs := []string{holderOf(t, c, "0").Dir, holderOf(t, c, "1").Dir, holderOf(t, c, "2").Dir}
	for _, node := range c.Nodes {
		must(t, node.Kill())
	}
	run := func(succeeds bool, want string, args ...string) {
		t.Helper()
		out, err := exec.Command(*binary, args...).CombinedOutput()
		if (err == nil) != succeeds || !strings.Contains(string(out), want) {
			t.Fatalf("txdb %s gives %v, and not %q:\n%s", args, err, want, out)
		}
		t.Logf("%s", out)
	}
	run(true, "not the indexes", "check", "--data", dirs[0])
	run(true, "lacks shard 0", "check", "--data", dirs[1])
	dir := t.TempDir()
	run(false, "replica of shard 0", "rescue", "--to", dir, dirs[1], dirs[2])
	run(true, "no survivor holds a readable copy of shard(s) 2", "rescue", "--to", dir, dirs[0], dirs[1])
	rescued, err := harness.StartTxdb(*binary, "--data", dir)
	must(t, err)
	defer rescued.Kill()
	s = connect(t, rescued)
	s.gives("SELECT sum(n) FROM kept", numbersSum)
	s.do("REINDEX TABLE numbers")
	s.gives("SELECT count(*) BETWEEN 40 AND 90 FROM numbers", "t")
	must(t, rescued.Stop())
	run(true, "is sound", "check", "--data", dir)
}
