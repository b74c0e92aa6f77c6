//go:build conformance

package conformance

import (
	"context"
	"fmt"
	"os"
	"sync"
	"testing"

	"github.com/txdb/txdb/internal/testutil/harness"
)

// chain is a PostgreSQL under pgbench, which feeds txdb, which feeds another PostgreSQL.
type chain struct {
	*testing.T
	source, sink *harness.Server
	middleURL    string
	stopLoad     func()
}

// startChain returns while the tables are still being copied. entry is any server of the middle.
func startChain(t *testing.T, entry *harness.Server, middleURL string) *chain {
	c := &chain{T: t, source: startLogicalPostgres(t), sink: startLogicalPostgres(t), middleURL: middleURL}
	_, err := harness.Postgres(*postgres).Pgbench(t.Context(), c.source, "", "-i", "-q")
	must(t, err)
	schema := database{t, c.source, "postgres"}.dump("--schema-only")
	database{t, entry, "postgres"}.psql(schema)
	database{t, c.sink, "postgres"}.psql(schema)

	ctx, cancel := context.WithCancel(t.Context())
	var load sync.WaitGroup
	c.stopLoad = func() {
		cancel()
		load.Wait()
	}
	t.Cleanup(c.stopLoad)
	load.Go(func() {
		for ctx.Err() == nil { // it ends whenever the source is killed, and awaitFlow notices if it never works
			_, _ = harness.Postgres(*postgres).Pgbench(ctx, c.source, "", "-n", "-c", "4", "-R", "500", "-T", "3600")
		}
	})
	execute(t, c.source, "CREATE PUBLICATION everything FOR ALL TABLES")
	execute(t, entry, "CREATE PUBLICATION everything FOR ALL TABLES")
	execute(t, c.sink, fmt.Sprintf("CREATE SUBSCRIPTION onward CONNECTION '%s' PUBLICATION everything", middleURL))
	execute(t, entry, fmt.Sprintf("CREATE SUBSCRIPTION inward CONNECTION '%s' PUBLICATION everything", c.source.URL("postgres")))
	return c
}

// await repeats a query of one value until that passes.
func await[T any](c *chain, url, sql string, passes func(T) bool) (got T) {
	c.Helper()
	err := harness.Await(c.Context(), func(ctx context.Context) error {
		err := harness.QueryRow(ctx, url, sql, &got)
		if err == nil && !passes(got) {
			return fmt.Errorf("%s gives %v", url, got)
		}
		return err
	})
	if err != nil {
		var failure string
		_ = harness.QueryRow(c.Context(), c.middleURL, "SELECT last_error FROM pg_stat_subscription", &failure) // there may be none
		c.Fatalf("%v\nthe middle's error: %s\nthe sink's log:\n%s", err, failure, c.sink.Log())
	}
	return got
}

// awaitFlow waits until transactions that the source has yet to run have reached the sink.
func (c *chain) awaitFlow() {
	c.Helper()
	const count, more = "SELECT count(*) FROM pgbench_history", 100
	before := await(c, c.source.URL("postgres"), count, func(int) bool { return true })
	await(c, c.sink.URL("postgres"), count, func(n int) bool { return n > before+more })
}

// requireEqual ends the load. The history has no key, so it would show a transaction that was applied twice.
func (c *chain) requireEqual() {
	c.Helper()
	c.stopLoad()
	await(c, c.source.URL("postgres"), "SELECT count(*) FROM pg_stat_activity WHERE application_name = 'pgbench'",
		func(n int) bool { return n == 0 })
	digest := "SELECT ''"
	for _, table := range []string{"accounts", "branches", "tellers", "history"} {
		digest += " || (SELECT format(' %s:%s', count(*), sum(('x' || left(md5(t::text), 8))::bit(32)::int)) FROM pgbench_" + table + " t)"
	}
	want := await(c, c.source.URL("postgres"), digest, func(string) bool { return true })
	c.Log("rows and hashes:", want)
	for _, url := range []string{c.middleURL, c.sink.URL("postgres")} {
		await(c, url, digest, func(got string) bool { return got == want })
	}
}

func TestChain(t *testing.T) {
	onShards(t, []int{3}, func(t *testing.T, middle *harness.Server) {
		c := startChain(t, middle, middle.URL("postgres"))
		await(c, c.middleURL, "SELECT bool_or(srsubstate <> 'i') FROM pg_subscription_rel", func(begun bool) bool { return begun })
		for _, victim := range []*harness.Server{middle, c.source, middle, c.sink} { // the first during the copy
			must(t, victim.Restart(t.Context(), os.Kill))
			c.awaitFlow()
		}
		c.requireEqual()
	})
}

func TestClusterChain(t *testing.T) {
	cluster := startCluster(t, nil)
	c := startChain(t, &cluster.Nodes[0].Server, cluster.URL("postgres"))
	for _, end := range []func(*harness.Node) error{(*harness.Node).Kill, (*harness.Node).Stop} {
		c.awaitFlow()
		leader := leaderOf(t, cluster)
		must(t, end(leader))
		c.awaitFlow()
		must(t, leader.Start(t.Context()))
		must(t, cluster.AwaitReady(t.Context()))
	}
	for _, victim := range []*harness.Server{c.source, c.sink} {
		must(t, victim.Restart(t.Context(), os.Kill))
		c.awaitFlow()
	}
	c.requireEqual()
}
