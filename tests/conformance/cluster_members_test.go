//go:build conformance

package conformance

import (
	"bytes"
	"errors"
	"log/slog"
	"os"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/txdb/txdb/internal/testutil/harness"
	"github.com/txdb/txdb/storage"
)

func TestClusterFromOneProcess(t *testing.T) {
	c := newCluster(t, nil)
	alone, err := harness.StartTxdb(*binary, "--data", c.DataDir(1), "--shards", "3")
	must(t, err)
	defer alone.Kill()
	before := connect(t, alone)
	before.do(createNumbers)
	before.do("BEGIN; UPDATE numbers SET n = n + 1; PREPARE TRANSACTION 'early'")
	must(t, alone.Stop())

	must(t, c.Start(t.Context(), 3, 3))
	command(t, c.Nodes[1], "verify")
	must(t, c.Nodes[0].Kill()) // the others must have copies of their own
	after := connect(t, c.Nodes[1])
	after.awaits(sumNumbers, numbersSum)
	after.do("COMMIT PREPARED 'early'")
	connect(t, c.Nodes[2]).gives(sumNumbers, "5150")
}

// TestClusterRefusesStranger starts a node of another cluster on the addresses of a member.
func TestClusterRefusesStranger(t *testing.T) {
	c := startCluster(t, nil)
	connect(t, c).do(createNumbers)
	for _, node := range c.Nodes {
		must(t, node.Kill())
	}
	stranger, kept := c.Nodes[2], t.TempDir()+"/stranger"
	must(t, os.Rename(stranger.Dir, kept))
	must(t, errors.Join(os.RemoveAll(c.Nodes[0].Dir), os.RemoveAll(c.Nodes[1].Dir)))
	must(t, harness.StartAll(t.Context(), c.Nodes))
	must(t, c.AwaitReady(t.Context()))

	must(t, stranger.Stop())
	member := connect(t, c.Nodes[0])
	state := "SELECT state FROM txdb_nodes WHERE peer_address = '" + stranger.Peer + "'"
	member.awaits(state, "down")
	must(t, errors.Join(os.RemoveAll(stranger.Dir), os.Rename(kept, stranger.Dir)))
	must(t, stranger.Start(t.Context()))
	must(t, stranger.AwaitLog(t.Context(), "another cluster"))
	if err := harness.Exec(t.Context(), stranger.URL("postgres"), "CREATE TABLE intruder (n int)"); sqlState(err) != "57P03" {
		t.Errorf("the stranger answers %v, want 57P03", err)
	}
	member.gives(state, "down")
	member.gives("SELECT count(*) FROM pg_tables WHERE schemaname = 'public'", "0")
}

func TestClusterReplacesNode(t *testing.T) {
	c := startCluster(t, nil)
	connect(t, c).do(createNumbers)
	dead := leaderOf(t, c)
	must(t, dead.Kill())
	c.Nodes = c.Others(dead)
	joined, err := c.Join(t.Context())
	must(t, err)
	s := connect(t, joined)
	s.awaits("SELECT state FROM txdb_nodes WHERE peer_address = '"+dead.Peer+"'", "down")
	command(t, joined, "remove", s.do("SELECT node FROM txdb_nodes WHERE peer_address = '"+dead.Peer+"'"))
	must(t, c.AwaitReady(t.Context()))
	s.gives("SELECT count(*) FROM txdb_shards WHERE cardinality(replicas) = 3", "3")
	s.awaits("SELECT leaders FROM txdb_nodes WHERE arbiter", "3")
	if status := command(t, joined, "status"); !strings.Contains(status, joined.Peer) || strings.Contains(status, dead.Peer) {
		t.Errorf("after %s replaced %s, the status is:\n%s", joined.Peer, dead.Peer, status)
	}
	if out, err := joined.Command(t.Context(), "remove", "99"); err == nil {
		t.Errorf("a node that does not exist was removed: %s", out)
	}
	command(t, joined, "verify")
	must(t, c.Nodes[0].Kill()) // every majority now needs the new node
	s.awaits(sumNumbers, numbersSum)
}

func TestClusterVerify(t *testing.T) {
	c := startCluster(t, nil)
	leader := leaderOf(t, c)
	odd := c.Others(leader)[0]
	connect(t, c).do("CREATE TABLE words (word text) WITH (shard = 1); INSERT INTO words VALUES ('genuine')")
	command(t, leader, "verify")
	must(t, odd.Stop())
	alterStore(t, odd.Dir, 1, "genuine", "altered")
	must(t, odd.Start(t.Context()))
	must(t, c.AwaitReady(t.Context()))

	if out, err := leader.Command(t.Context(), "verify"); err == nil || !strings.Contains(out, "differ") {
		t.Fatalf("verify missed the altered row: %v\n%s", err, out)
	}
	command(t, leader, "verify", "--repair")
	command(t, odd, "verify")
	for _, node := range c.Nodes {
		connect(t, node).gives("TABLE words", "genuine")
	}
}

// alterStore changes a value in a stopped node's replica of a shard, as bad hardware might.
func alterStore(t *testing.T, dir string, shard int, from, to string) {
	node, err := storage.OpenNode(storage.Options{Path: dir, FS: vfs.Default, CacheBytes: 16 << 20, Logger: slog.New(slog.DiscardHandler)})
	must(t, err)
	defer func() { must(t, node.Close()) }()
	store, err := node.Shard(shard)
	must(t, err)
	versions, err := store.Iterate(storage.FirstVersion, storage.EndKey)
	must(t, err)
	defer func() { must(t, versions.Close()) }()
	for more := versions.First(); more; more = versions.Next() {
		if bytes.Contains(versions.Value(), []byte(from)) {
			key, stamp := storage.SplitVersioned(versions.Key())
			batch := store.NewBatch()
			batch.SetVersion(key, stamp, bytes.ReplaceAll(versions.Value(), []byte(from), []byte(to)))
			batch.Sync()
			return
		}
	}
	t.Fatalf("shard %d of %s does not hold %q", shard, dir, from)
}
