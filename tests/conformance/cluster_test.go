//go:build conformance

package conformance

import (
	"flag"
	"testing"

	"github.com/txdb/txdb/internal/testutil/harness"
)

var full = flag.Bool("full", false, "also run the slower clients, suites and faults on a cluster")

// newCluster returns a cluster that is yet to start, and ends with the test.
func newCluster(t *testing.T, network harness.Network, flags ...string) *harness.Cluster {
	c := &harness.Cluster{Binary: *binary, Dir: t.TempDir(), Network: network, Flags: flags}
	t.Cleanup(func() {
		if t.Failed() {
			for _, node := range c.Nodes {
				t.Logf("the log of %s (%s) ends:\n%s", node.Name, node.Peer, node.Log(30))
			}
		}
		if err := c.Stop(); err != nil {
			t.Error(err)
		}
	})
	return c
}

// startCluster starts three nodes with three shards.
func startCluster(t *testing.T, network harness.Network, flags ...string) *harness.Cluster {
	c := newCluster(t, network, flags...)
	must(t, c.Start(t.Context(), 3, 3))
	return c
}

// spreadCluster returns the address of a fresh cluster, whose nodes take the connections in turn.
func spreadCluster(t *testing.T, flags ...string) *harness.Server {
	server, listener, err := startCluster(t, nil, flags...).Spread()
	must(t, err)
	t.Cleanup(func() { must(t, listener.Close()) })
	return server
}

func leaderOf(t *testing.T, c *harness.Cluster) *harness.Node {
	t.Helper()
	leader, err := c.Leader(t.Context())
	must(t, err)
	return leader
}

// command runs "txdb cluster", which must succeed.
func command(t *testing.T, node *harness.Node, args ...string) string {
	t.Helper()
	out, err := node.Command(t.Context(), args...)
	must(t, err)
	return out
}

// With one replica of each shard, the SQL leader must read two of the three on other nodes.
const oneReplica = "--replicas=1"

func TestClusterIsolation(t *testing.T) {
	if !*full { // these two take longer than all the others
		testIsolation(t, spreadCluster(t), "multiple-row-versions", "prepared-transactions")
		return
	}
	testIsolation(t, spreadCluster(t))
	t.Run(oneReplica, func(t *testing.T) { testIsolation(t, spreadCluster(t, oneReplica)) })
}

func TestClusterClients(t *testing.T) {
	newPair := func(t *testing.T) *pair { return &pair{txdb: spreadCluster(t), postgres: startPostgres(t)} }
	for _, client := range []struct {
		name string
		test func(*testing.T, *pair)
		slow bool
	}{
		{"Docs", testDocs, false}, {"Psql", testPsql, false}, {"Privileges", testPrivileges, false},
		{"Drivers", testDrivers, true}, {"Dump", testDump, true}, {"Sysbench", testSysbench, true},
		{"ORMs", testORMs, true}, {"Miniflux", testMinifluxOn, true},
	} {
		if *full || !client.slow {
			t.Run(client.name, func(t *testing.T) { client.test(t, newPair(t)) })
		}
	}
}

func TestClusterSQLLogic(t *testing.T) {
	for replicas, sample := range map[string][]string{
		"--replicas=3": {"evidence", "select1.test", "index/between/1000"},
		oneReplica:     {"evidence", "random/aggregates/slt_good_0.test"},
	} {
		if *full {
			sample = []string{"evidence", "select1.test", "select2.test", "select3.test", "index/between/1000", "index/delete/1000",
				"index/view/1000", "index/orderby/100", "random/groupby", "random/aggregates"}
		}
		t.Run(replicas, func(t *testing.T) { runSQLLogic(t, "--dsn="+spreadCluster(t, replicas).URL("postgres"), sample...) })
	}
}
