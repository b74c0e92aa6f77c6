package tests

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/txdb/txdb"
)

const indexState = "SELECT indisvalid, indisready FROM pg_index WHERE indexrelid = 'ix'::regclass"

// gated makes a function that holds up a build for as long as the session that ran it has an advisory lock.
const gated = "CREATE FUNCTION gated(n int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS " +
	"$$ BEGIN IF n = 20 THEN PERFORM pg_advisory_xact_lock_shared(1); END IF; RETURN n; END $$; SELECT pg_advisory_lock(1)"

func TestConcurrentIndexSteps(t *testing.T) {
	const gate = "\ngate: " + gated
	playAll(t, txdb.Config{Shards: 3}, map[string]string{
		"a build waits for earlier writers, and holds up no later ones": `
			a: BEGIN; UPDATE t SET v = 11 WHERE k = 1
			b: CREATE INDEX CONCURRENTLY ix ON t (v) => waits
			c: UPDATE t SET v = 21 WHERE k = 2; INSERT INTO t VALUES (4, 40)
			c: ` + indexState + ` => f,f
			c: SELECT phase, lockers_total FROM pg_stat_progress_create_index => waiting for writers before build,1
			c: ALTER TABLE t ADD w int => waits
			a: COMMIT
			b: => CREATE INDEX
			c: => ALTER TABLE
			c: SELECT k FROM t WHERE v IN (10, 11, 21, 40) ORDER BY k => 1;2;4
			c: ` + indexState + ` => t,t`,
		"a build waits for a prepared writer": `
			a: BEGIN; INSERT INTO t VALUES (4, 10)
			b: CREATE UNIQUE INDEX CONCURRENTLY ix ON t (v) => waits
			a: PREPARE TRANSACTION 'p'
			a: SELECT pg_blocking_pids(pid) FROM pg_stat_progress_create_index => {0}
			a: COMMIT PREPARED 'p'
			b: => 23505
			b: ` + indexState + ` => f,f`,
		"an older snapshot does not read the index": `
			a: BEGIN ISOLATION LEVEL SNAPSHOT; SELECT 1
			b: UPDATE t SET v = 11 WHERE k = 1
			b: CREATE INDEX CONCURRENTLY ix ON t (v)
			b: REINDEX INDEX CONCURRENTLY ix
			a: SELECT k FROM t WHERE v = 10 => 1`,
		"a cancelled build leaves an invalid index": gate + `
			b: CREATE INDEX CONCURRENTLY ix ON t (gated(v)) => waits
			c: SELECT tuples_done, tuples_total, pg_cancel_backend(pid) FROM pg_stat_progress_create_index => 1,3,t
			b: => 57014
			c: ` + indexState + ` => f,f
			gate: SELECT pg_advisory_unlock(1)
			c: SELECT k FROM t WHERE gated(v) = 30 => 3
			c: DROP INDEX CONCURRENTLY ix`,
		"a drop waits for readers, and holds up nobody": `
			a: CREATE INDEX ix ON t (v)
			a: BEGIN; SELECT k FROM t WHERE v = 10
			b: DROP INDEX CONCURRENTLY ix => waits
			c: UPDATE t SET v = 11 WHERE v = 10 => UPDATE 1
			a: SELECT k FROM t WHERE v = 11 => 1
			a: COMMIT
			b: => DROP INDEX`,
		"what a serializable transaction read in a dropped index still counts": `
			a: CREATE INDEX ix ON t (v); CREATE TABLE other (n int)
			a: BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT FROM t WHERE v = 40
			b: BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT FROM other
			a: INSERT INTO other VALUES (1); COMMIT
			c: DROP INDEX CONCURRENTLY ix
			b: INSERT INTO t VALUES (4, 40); COMMIT => 40001`,
		"a duplicate of a row that has no entry yet fails the build": gate + `
			b: CREATE UNIQUE INDEX CONCURRENTLY ix ON t (gated(v)) => waits
			c: INSERT INTO t VALUES (0, 30), (4, 40)
			c: INSERT INTO t VALUES (5, 40) => 23505
			gate: SELECT pg_advisory_unlock(1)
			b: => 23505`,
		"deleting such a row leaves its duplicate's entry": gate + `
			b: CREATE UNIQUE INDEX CONCURRENTLY ix ON t (gated(v)) => waits
			c: INSERT INTO t VALUES (0, 30); DELETE FROM t WHERE k = 3
			gate: SELECT pg_advisory_unlock(1)
			b: => CREATE INDEX
			c: SELECT k FROM t WHERE gated(v) = 30 => 0`,
	})
}

func TestConcurrentIndexesUnderLoad(t *testing.T) {
	url, stopAndCheck := startChecked(t, txdb.Config{Shards: 3})
	c := connect(t, url)
	const rows = 3000
	c.do(fmt.Sprintf(`CREATE TABLE t (k int PRIMARY KEY, u int, v int, tags int[]); CREATE SEQUENCE fresh START 100000;
		INSERT INTO t SELECT g, g, g %% 50, ARRAY[g %% 7, g %% 13] FROM generate_series(0, %d) g`, rows))
	var finished atomic.Bool
	var writes atomic.Int64
	wait := race(t, url, 4, func(c *client, random *rand.Rand, _ int) bool {
		statement := func() string {
			k, n := random.IntN(rows), random.IntN(50)
			return [...]string{
				fmt.Sprintf("UPDATE t SET v = %d, tags = ARRAY[tags[2], %[1]d] WHERE k = %d;", n, k),
				fmt.Sprintf("UPDATE t SET u = nextval('fresh') WHERE k = %d;", k),
				fmt.Sprintf("UPDATE t SET k = %d WHERE k = %d;", random.IntN(rows), k),
				fmt.Sprintf("DELETE FROM t WHERE k = %d;", k),
				fmt.Sprintf("INSERT INTO t VALUES (%d, nextval('fresh'), %d, '{1,2}') ON CONFLICT (k) DO UPDATE SET v = t.v + 1;", k, n),
			}[random.IntN(5)]
		}
		c.tryExpecting("BEGIN ISOLATION LEVEL "+isolationLevels[random.IntN(len(isolationLevels))]+";"+statement()+statement()+
			[]string{"COMMIT", "COMMIT", "ROLLBACK"}[random.IntN(3)], "23505", "40001", "40P01")
		writes.Add(1)
		return !finished.Load()
	})
	for _, sql := range []string{
		"CREATE UNIQUE INDEX CONCURRENTLY by_u ON t (u) INCLUDE (v)", "CREATE INDEX CONCURRENTLY by_tags ON t USING gin (tags)",
		"CREATE INDEX CONCURRENTLY by_v ON t (v) WHERE v % 2 = 0", "REINDEX INDEX CONCURRENTLY by_u",
		"CREATE INDEX CONCURRENTLY dropped ON t (v, u)", "DROP INDEX CONCURRENTLY dropped",
	} {
		before := writes.Load()
		eventually(t, "the writers are at work", func() bool { return writes.Load() > before })
		if got := c.try(sql); !strings.HasPrefix(strings.Replace(sql, "UNIQUE ", "", 1), got) {
			t.Errorf("%s: %s", sql, got)
		}
	}
	finished.Store(true)
	wait()
	must(t, c.Close(t.Context()))
	report := stopAndCheck()
	equal(t, report.Indexes, 4)
	equal(t, len(report.Invalid), 0)
}

func TestFailoverLeavesAnInvalidIndex(t *testing.T) {
	t.Parallel()
	servers := found(t, 3, txdb.Config{Shards: 2})
	leaderAddress := connect(t, servers[0].URL()).try("SELECT sql_address FROM txdb_nodes WHERE arbiter")
	leader := slices.IndexFunc(servers, func(s *txdb.Server) bool { return s.Addr().String() == leaderAddress })
	url := servers[(leader+1)%3].URL()
	c, builder, gate := connect(t, url), connect(t, url), connect(t, servers[leader].URL())
	c.do("CREATE TABLE t (k int PRIMARY KEY, v int); INSERT INTO t SELECT g, g FROM generate_series(1, 30) g")
	gate.do(gated)
	gate.do("BEGIN; DELETE FROM t WHERE k = 1")
	built := builder.send("CREATE INDEX CONCURRENTLY ix ON t (gated(v))")
	eventually(t, "the build waits", func() bool { return c.try("SELECT lockers_total FROM pg_stat_progress_create_index") == "1" })

	must(t, servers[leader].Close())
	outcome := <-built
	eventually(t, "another node answers", func() bool { return c.try("SELECT count(*) FROM t") == "30" })
	t.Log("the build ended with", outcome)
	equal(t, strings.HasPrefix(c.try(indexState), "t"), outcome == "CREATE INDEX")
	play(t, url, `
		a: SELECT k FROM t WHERE gated(v) = 25 => 25
		a: UPDATE t SET v = -v WHERE k = 25
		a: REINDEX INDEX CONCURRENTLY ix
		a: `+indexState+` => t,t
		a: SELECT k FROM t WHERE gated(v) = -25 => 25`)
}
