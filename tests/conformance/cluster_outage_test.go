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

func TestClusterShardOutage(t *testing.T) {
	c := startCluster(t, nil, oneReplica)
	s := connect(t, c)
	s.awaits("SELECT count(*) FROM txdb_nodes WHERE replicas = 1 AND leaders = 1", "3")
	s.do(createNumbers)
	shard := "1"
	if holderOf(t, c, shard) == leaderOf(t, c) {
		shard = "2"
	}
	victim := holderOf(t, c, shard)
	others := c.Others(victim)
	requireOutage := func() {
		t.Helper()
		for _, node := range others {
			must(t, harness.Await(t.Context(), func(ctx context.Context) error { return harness.Exec(ctx, node.URL("postgres"), "") }))
			s := connect(t, node)
			s.awaits("SELECT state FROM txdb_shards WHERE shard = "+shard, "unavailable")
			for _, sql := range []string{"SELECT count(*) FROM numbers WHERE n > 0", "INSERT INTO numbers VALUES (-1, 0)"} {
				if err := harness.Exec(t.Context(), node.URL("postgres"), sql); sqlState(err) != "57P03" {
					t.Errorf("%s gives %v, want 57P03", sql, err)
				}
			}
			if status := command(t, node, "status"); !strings.Contains(status, "unavailable") || !strings.Contains(status, "down") {
				t.Errorf("the status is:\n%s", status)
			}
		}
	}
	must(t, victim.Kill())
	requireOutage()

	for _, node := range others { // no engine can open after this
		must(t, node.Kill())
	}
	must(t, harness.StartAll(t.Context(), others))
	requireOutage()

	must(t, victim.Start(t.Context()))
	must(t, c.AwaitReady(t.Context()))
	connect(t, c).awaits(sumNumbers, numbersSum)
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
	run(true, "no survivor holds shard(s) 2", "rescue", "--to", dir, dirs[0], dirs[1])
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
