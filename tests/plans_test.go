package tests

import (
	"fmt"
	"strings"
	"testing"

	"github.com/txdb/txdb"
)

func TestPlansUseIndexes(t *testing.T) {
	c := connect(t, start(t, txdb.Config{}))
	c.do(`CREATE TABLE big (id int PRIMARY KEY, n int, state text);
		INSERT INTO big SELECT g, g % 100, 'done' FROM generate_series(1, 5000) g;
		CREATE INDEX pending ON big (n) WHERE state IN ('new', 'running');
		CREATE VIEW ratio AS SELECT id, 100 / n AS r FROM big WHERE n <> 0;
		CREATE TABLE small (k int); INSERT INTO small VALUES (1), (2); ANALYZE`)
	for query, want := range map[string]string{
		"SELECT * FROM ratio WHERE id = 7 AND r > 1":                      "using big_pkey",
		"SELECT r FROM small JOIN ratio ON id = 10 / k":                   "using big_pkey",
		"SELECT r FROM small LEFT JOIN ratio ON id = 10 / k":              "using big_pkey",
		"SELECT (SELECT r FROM ratio WHERE id = k + 1) FROM small":        "using big_pkey",
		"SELECT * FROM ratio a JOIN ratio b ON a.r = b.r":                 "Hash Join",
		"SELECT * FROM big WHERE n = 1 AND state = 'new'":                 "using pending",
		"SELECT * FROM big WHERE n = 1 AND state IN ('running', 'new')":   "using pending",
		"SELECT * FROM big WHERE n = 1 AND state IN ('running', 'other')": "Seq Scan",
	} {
		if plan := c.try("EXPLAIN " + query); !strings.Contains(plan, want) {
			t.Errorf("%s: the plan lacks %q: %s", query, want, plan)
		}
	}
}

func TestDeeplyNestedExistsUsesIndexes(t *testing.T) {
	c := connect(t, start(t, txdb.Config{}))
	c.do(skewed)
	condition := "true"
	for depth := 15; depth > 0; depth-- {
		condition = fmt.Sprintf("EXISTS (SELECT FROM skewed s%d WHERE s%[1]d.id = s%d.id AND %s)", depth, depth-1, condition)
	}
	equal(t, c.scans("SELECT FROM skewed s0 WHERE id = 5 AND "+condition), "0")
}

// skewed has 20,000 rows. Every thousandth is 'rare', and the rest are 'common'.
const skewed = `CREATE TABLE skewed (id int PRIMARY KEY, state text, n int, code text);
	INSERT INTO skewed SELECT g, CASE g % 1000 WHEN 0 THEN 'rare' ELSE 'common' END, g % 1000, 'c' || g FROM generate_series(1, 20000) g;
	CREATE INDEX ON skewed (state); CREATE INDEX ON skewed (code); ANALYZE skewed`

// scans runs some statements in a transaction, and returns how many sequential scans of skewed they made.
func (c *client) scans(sql string) string {
	c.do("BEGIN; " + sql)
	defer c.do("ROLLBACK")
	return c.try("SELECT seq_scan FROM pg_stat_xact_user_tables WHERE relname = 'skewed'")
}

func TestPlansSuitParameters(t *testing.T) {
	c := connect(t, start(t, txdb.Config{}))
	c.do(skewed + `; PREPARE by_state(text) AS SELECT sum(n) FROM skewed WHERE state = $1;
		PREPARE by_prefix(text) AS SELECT sum(n) FROM skewed WHERE code LIKE $1;
		CREATE FUNCTION by_prefix(pattern text) RETURNS int LANGUAGE plpgsql AS $$
		BEGIN RETURN (SELECT sum(n) FROM skewed WHERE code LIKE pattern); END $$`)
	equal(t, c.scans(strings.Repeat("EXECUTE by_state('common'); EXECUTE by_state('rare');", 10)), "10")
	equal(t, c.scans(strings.Repeat("EXECUTE by_prefix('c1234%');", 20)), "0")
	equal(t, c.scans("SELECT by_prefix('c123' || g || '%') FROM generate_series(0, 19) g"), "0")
	equal(t, c.scans("SET LOCAL plan_cache_mode = force_generic_plan; EXECUTE by_prefix('c1234%')"), "1")

	// Computing this while planning fails, but no row needs its value.
	c.do("PREPARE guarded(int) AS SELECT count(*) FROM skewed WHERE state = 'rare' AND CASE WHEN n < 0 THEN 1 / $1 > 0 END")
	equal(t, c.try("EXECUTE guarded(0)"), "0")
}

func TestParallelWorkReportsErrorsAsPlainWorkDoes(t *testing.T) {
	onShards(t, func(t *testing.T, shards int) {
		c := connect(t, start(t, txdb.Config{Shards: shards}))
		c.do(skewed + "; SET work_mem = '64kB'; SET debug_parallel_query = on; SET enable_nestloop = off")
		equal(t, c.try("SELECT sum(1 / (id - 15000)) FROM skewed"), "22012")
		equal(t, c.try("SELECT count(*) FROM skewed a JOIN skewed b ON b.id = a.n WHERE b.id < 9 AND 1 / (b.n - 7) < 9"), "22012")
		equal(t, c.try("SELECT id FROM skewed WHERE 1 / (id - 15000) + n = 7 ORDER BY id LIMIT 1"), "7")
		equal(t, c.try("SELECT count(*), max(c) FROM (SELECT count(*) c FROM skewed GROUP BY id / 2) s"), "10001,2")
		equal(t, c.try("SELECT count(DISTINCT id / 2), count(*) FROM skewed"), "10001,20000")
	})
}

func TestStatisticsSurviveRestart(t *testing.T) {
	config := txdb.Config{Dir: t.TempDir()}
	const describe = `SELECT (SELECT reltuples FROM pg_class WHERE relname = tablename), n_distinct, most_common_vals, most_common_freqs,
		histogram_bounds FROM pg_stats WHERE schemaname = 'public' ORDER BY tablename, attname`
	server, err := txdb.Start(config)
	must(t, err)
	c := connect(t, server.URL())
	c.do(skewed + "; CREATE TABLE small AS SELECT 1 AS n; ANALYZE small")
	equal(t, c.try("SELECT most_common_vals, most_common_freqs FROM pg_stats WHERE attname = 'state'"), "{common,rare},{0.999,0.001}")
	before := c.try(describe)
	c.do("INSERT INTO small SELECT generate_series(2, 1000)")
	must(t, c.Close(t.Context()))
	must(t, server.Close())

	c = connect(t, start(t, config))
	equal(t, c.try(describe), before)
	for query, want := range map[string]string{
		"SELECT * FROM skewed WHERE state = 'rare'":         "rows=20)",
		"SELECT * FROM skewed WHERE id BETWEEN 101 AND 151": "rows=5",
		"SELECT * FROM small":                               "rows=1000)", // it has grown since it was analyzed
	} {
		if plan := c.try("EXPLAIN " + query); !strings.Contains(plan, want) {
			t.Errorf("%s: the plan lacks %q: %s", query, want, plan)
		}
	}
}

// The subquery's rows are read first, but it fails only for one that an outer row asks for.
func TestExistsFailsOnlyForRowsThatItReads(t *testing.T) {
	c := connect(t, start(t, txdb.Config{}))
	c.do(skewed + "; CREATE TABLE asked (id int PRIMARY KEY); INSERT INTO asked SELECT generate_series(3, 9000); ANALYZE asked")
	const query = `SELECT sum(id) FROM asked a
		WHERE EXISTS (SELECT FROM skewed s WHERE s.id = a.id AND state = 'rare' AND 1 / (id - %d) = 0)`
	if plan := c.try("EXPLAIN " + fmt.Sprintf(query, 10000)); !strings.Contains(plan, "using asked_pkey") {
		t.Errorf("the subquery does not drive the join: %s", plan)
	}
	equal(t, c.try(fmt.Sprintf(query, 10000)), "45000")
	equal(t, c.try(fmt.Sprintf(query, 9000)), "22012")
}
