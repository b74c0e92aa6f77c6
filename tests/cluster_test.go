package tests

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/txdb/txdb"
	"github.com/txdb/txdb/internal/testutil/harness"
)

func peerAddress(t *testing.T) string {
	port, err := harness.StablePort()
	must(t, err)
	return fmt.Sprint("127.0.0.1:", port)
}

// withPeerTLS gives a node a certificate that is its own authority.
func withPeerTLS(c txdb.Cluster, files txdb.Access) txdb.Cluster {
	c.PeerCert = files.TLSCert
	c.PeerKey = files.TLSKey
	c.PeerCA = files.TLSCert
	return c
}

// found starts the nodes of a new cluster. The first has config's directory, if there is one.
func found(t *testing.T, nodes int, config txdb.Config) []*txdb.Server {
	for range nodes {
		config.Cluster.Peers = append(config.Cluster.Peers, peerAddress(t))
	}
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	servers, results := make([]*txdb.Server, nodes), make(chan error)
	for i, address := range config.Cluster.Peers {
		config := config
		config.Cluster.PeerListen = address
		if i > 0 || config.Dir == "" {
			config.Dir = t.TempDir()
		}
		go func() {
			var err error
			servers[i], err = txdb.StartContext(ctx, config)
			results <- err
		}()
	}
	var err error
	for range nodes {
		err = errors.Join(err, <-results)
	}
	t.Cleanup(func() {
		for _, server := range servers {
			if server != nil {
				must(t, server.Close())
			}
		}
	})
	must(t, err)
	return servers
}

func TestClusterFlagsAreChecked(t *testing.T) {
	const here, far = "127.0.0.1:1", "192.0.2.1:7433" // each is refused before anything listens or connects
	for reason, c := range map[string]txdb.Cluster{
		"needs --peer-listen":  {Peers: []string{here}},
		"either --peers":       {PeerListen: here, Peers: []string{here}, Join: here},
		"need mutual TLS":      {PeerListen: far, Peers: []string{far}},
		"beyond loopback":      {PeerListen: here, Join: far},
		"all of --peer-cert":   {PeerListen: here, Peers: []string{here}, PeerCert: "cert.pem"},
		`address "0.0.0.0:1"`:  {PeerListen: "0.0.0.0:1"},
		`address "127.0.0.1"`:  {PeerListen: here, Peers: []string{here, "127.0.0.1"}},
		"must not be negative": {PeerListen: here, Replicas: -1},
	} {
		if _, err := txdb.Start(txdb.Config{Dir: t.TempDir(), Cluster: c}); err == nil || !strings.Contains(err.Error(), reason) {
			t.Errorf("%+v gives %v, want %q", c, err, reason)
		}
	}
}

func TestOneProcessIsNoCluster(t *testing.T) {
	play(t, start(t, txdb.Config{Shards: 3}), `
		a: SELECT count(*) FROM txdb_nodes => 0
		a: SELECT shard, slots, state FROM txdb_shards => 0,342,ready;1,341,ready;2,341,ready
		a: SELECT txdb_add_shard() => 55000
		a: SELECT txdb_remove_shard() => 55000
		a: SELECT * FROM txdb_verify() => 55000`)
}

// TestClusterFromStoredSample takes prepared and spilled transactions into a cluster, and onto a new shard.
func TestClusterFromStoredSample(t *testing.T) {
	t.Parallel()
	const sample = "formats/1"
	dir := unpackSample(t, sample) + "/data"
	servers := found(t, 3, txdb.Config{Dir: dir})
	play(t, servers[1].URL(), `
		a: SELECT txdb_add_shard(), txdb_add_shard() => 55006
		a: SELECT txdb_remove_node('1') => 55000
		a: SELECT txdb_remove_node('elsewhere') => 42704
		ann@: SELECT txdb_add_shard() => 42501
		ann@: SELECT * FROM txdb_verify() => 42501
		ann@: until SELECT count(*) FROM txdb_shards WHERE state = 'ready' AND slots = 256 => 4
		a: SELECT outcome, count(*) FROM txdb_verify() GROUP BY 1 => agrees,12`)
	file := takeBackup(t, servers[2].URL())
	play(t, servers[2].URL(), script(t, sample, "expect.txt"))
	expectSample(t, sample, restore(t, file, 0))

	must(t, servers[0].Close())
	if _, err := txdb.Start(txdb.Config{Dir: dir}); err == nil || !strings.Contains(err.Error(), "--peer-listen") {
		t.Errorf("a node's directory served alone gives %v", err)
	}
}

// TestPreparedTransactionsFollowTheirSlots ends up with as many shards as they were prepared on, but other slots on each.
func TestPreparedTransactionsFollowTheirSlots(t *testing.T) {
	t.Parallel()
	url := found(t, 1, txdb.Config{Shards: 3})[0].URL()
	const lookUps = `
		a: COMMIT PREPARED 'p'
		a: SELECT count(*), count(*) FILTER (WHERE (SELECT v FROM t WHERE k = g) = 1) FROM generate_series(1, 300) g => 300,300`
	play(t, url, `
		a: CREATE TABLE t (k int PRIMARY KEY, v int); INSERT INTO t SELECT generate_series(1, 300), 0
		a: CREATE TABLE pinned (k int) WITH (shard = 2); INSERT INTO pinned VALUES (1); CREATE ROLE ann LOGIN
		a: BEGIN; UPDATE t SET v = 1; PREPARE TRANSACTION 'p'
		ann@: SELECT txdb_remove_shard() => 42501
		a: SELECT txdb_remove_shard(0) => 55000
		a: SELECT txdb_remove_shard(1) => 55000
		a: SELECT txdb_remove_shard(3) => 42704
		a: SELECT txdb_remove_shard() => 2BP01
		a: ALTER TABLE pinned RESET (shard)
		a: BEGIN; CREATE TABLE late (k int) WITH (shard = 2); INSERT INTO late VALUES (7); PREPARE TRANSACTION 'late'
		a: SELECT txdb_remove_shard(2), txdb_add_shard() => 55006
		a: until SELECT shard, slots, state FROM txdb_shards => 0,512,ready;1,512,ready
		a: COMMIT PREPARED 'late'
		a: SELECT count(*), (TABLE pinned), (TABLE late) FROM t => 300,1,7
		a: SELECT txdb_add_shard() => 2
		a: until SELECT count(*) FROM txdb_shards WHERE state = 'ready' => 3
		a: TABLE late => 7
		a: BEGIN; INSERT INTO t SELECT generate_series(301, 400), 2; PREPARE TRANSACTION 'q'`)
	dir := restore(t, takeBackup(t, url), 0)
	play(t, url, lookUps)
	t.Run("restored", func(t *testing.T) { play(t, start(t, txdb.Config{Dir: dir}), "a: COMMIT PREPARED 'q'"+lookUps) })
	requireSound(t, dir)
}

func TestClusterSecurityAndHealth(t *testing.T) {
	t.Parallel()
	files := withCertificate(t, txdb.Access{})
	servers := found(t, 2, txdb.Config{
		Access: txdb.Access{Password: "secret"}, Metrics: "127.0.0.1:0", Cluster: withPeerTLS(txdb.Cluster{}, files),
	})
	scraped := ""
	for _, server := range servers {
		equal(t, logIn(t, server.URL()), "ok")
		equal(t, logIn(t, as(server.URL(), "postgres", "wrong")), wrongPassword("postgres"))
		_, body := fetch(t, server.MetricsURL())
		scraped += body
		for _, metric := range []string{
			"node_connections ", "node_has_arbiter 1", "unavailable_shards 0", `raft_voters{group="members"} 2`, `raft_term{group="0"} `,
			`storage_bytes{shard="0"} `, `peer_bytes_total{direction="sent"} `, "peer_reachable{",
		} {
			if !strings.Contains(body, "\ntxdb_"+metric) {
				t.Errorf("a node lacks the metric %s", metric)
			}
		}
	}
	equal(t, strings.Count(scraped, "\ntxdb_commits_total "), 1)
	equal(t, strings.Count(scraped, "\ntxdb_node_is_arbiter 1"), 1)

	c := connect(t, servers[0].URL())
	joining := txdb.Cluster{PeerListen: peerAddress(t), Join: c.try("SELECT peer_address FROM txdb_nodes WHERE node = 1")}
	forged := withPeerTLS(joining, withCertificate(t, txdb.Access{}))
	forged.PeerCA = files.TLSCert
	for _, stranger := range []txdb.Cluster{joining, forged} {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second/2)
		if _, err := txdb.StartContext(ctx, txdb.Config{Dir: t.TempDir(), Cluster: stranger}); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("a node without the cluster's certificate gives %v", err)
		}
		cancel()
	}
	equal(t, c.try("SELECT count(*) FROM txdb_nodes"), "2")

	health := func() int {
		status, _ := fetch(t, strings.Replace(servers[0].MetricsURL(), "metrics", "healthz", 1))
		return status
	}
	equal(t, health(), http.StatusOK)
	must(t, servers[1].Close())
	eventually(t, "the node says that it has no majority", func() bool { return health() == http.StatusServiceUnavailable })
}
