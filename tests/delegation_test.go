package tests

import (
	"regexp"
	"strconv"
	"testing"

	"github.com/txdb/txdb"
)

var delegatedScans = regexp.MustCompile(`\ntxdb_delegated_scans_total (\d+)\n`)

// TestScansRunWhereTheDataIs has one copy of each shard, so that two of three are not on the SQL leader.
func TestScansRunWhereTheDataIs(t *testing.T) {
	t.Parallel()
	servers := found(t, 3, txdb.Config{Shards: 3, Metrics: "127.0.0.1:0", Cluster: txdb.Cluster{Replicas: 1}})
	spread, alone := connect(t, servers[1].URL()), connect(t, start(t, txdb.Config{}))
	eventually(t, "the shards have spread", func() bool {
		return spread.try("SELECT count(DISTINCT replicas) FROM txdb_shards WHERE state = 'ready'") == "3"
	})
	pieces := func() (n int) {
		for _, server := range servers {
			_, body := fetch(t, server.MetricsURL())
			if match := delegatedScans.FindStringSubmatch(body); match != nil {
				n, _ = strconv.Atoi(match[1])
			}
		}
		return n
	}
	for _, c := range []*client{spread, alone} {
		c.do(`CREATE TYPE mood AS ENUM ('sad', 'glad');
			CREATE TABLE t (k int PRIMARY KEY, gone int, g int, big int8, n numeric, f float8, s text, at timestamptz, m mood, list int[]);
			INSERT INTO t SELECT k, 0, nullif(k % 7, 0), 9e18 - k, round(k % 5, k % 3), k / 4.0, 'row ' || k || repeat('.', 200),
				'2024-01-01Z'::timestamptz + k * interval '1 h', (ARRAY['sad', 'glad'])[1 + k % 2]::mood, ARRAY[k, k % 9]
					FROM generate_series(1, 18000) k`)
		c.do("ALTER TABLE t DROP gone, ADD late int DEFAULT 4; UPDATE t SET late = k WHERE k % 100 = 0; DELETE FROM t WHERE k % 1000 = 1")
		c.do("ANALYZE t; SET TimeZone = 'Asia/Tokyo'; PREPARE p (int) AS SELECT k FROM t WHERE late = $1 ORDER BY k")
	}
	// Sending all rows takes over 24 pieces, as each has at most 512.
	const few, many = 8, 24
	for sql, reduced := range map[string]bool{
		`SELECT k FROM t WHERE lower(s || 'É') ~ '^row 777\.*é' AND lower(s COLLATE "C" || 'É') LIKE '%É'`:  true,
		"SELECT k FROM t WHERE s LIKE 'row 777%' ORDER BY k":                                                true,
		"SELECT k FROM t ORDER BY k DESC LIMIT 3":                                                           true,
		"SELECT k FROM t WHERE list[2] = 3 AND m = 'glad' AND k % 500 IN (1, 3) ORDER BY k":                 true,
		"SELECT k FROM t WHERE CASE late WHEN 4 THEN false ELSE late BETWEEN 300 AND 500 END ORDER BY k":    true,
		"SELECT k FROM t WHERE at < '2024-01-01Z'::timestamptz + (now() - now()) + '4 h' ORDER BY k":        true,
		"SELECT x, (SELECT sum(k) FROM t WHERE g > x) FROM generate_series(1, 2) x":                         true,
		"SELECT count(*), count(g), sum(big), avg(g), sum(n), avg(n), min(s), max(at), sum(late) FROM t":    true,
		"SELECT count(*), sum(g), min(g) FROM t WHERE late < 0":                                             true,
		"SELECT g, k % 2, count(*) FILTER (WHERE late > 4), sum(f::int) FROM t GROUP BY 1, 2 ORDER BY 1, 2": true,
		"SELECT count(*), sum(c) FROM (SELECT n, count(*) c FROM t GROUP BY n) groups":                      true,
		"SELECT count(*) FROM (SELECT g FROM t GROUP BY g) groups":                                          true,
		"WITH a AS NOT MATERIALIZED (SELECT sum(g) FROM t) SELECT * FROM a, a b":                            true,
		"BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT sum(g) FROM t":                                          true,
		"EXECUTE p (700)":                                                                                                  true,
		"SELECT count(DISTINCT g), sum(f) FROM t":                                                                          false,
		"SELECT m, count(*) FROM t GROUP BY m ORDER BY m":                                                                  false,
		"SELECT g, count(*) FROM t GROUP BY ROLLUP (g) ORDER BY 1, 2":                                                      false,
		"SELECT count(*) FROM t WHERE at::date = '2024-01-02'":                                                             false,
		"SELECT count(*) FROM t WHERE g = 1 AND set_config('my.rows', 'x', true) = 'x' AND random() < 2":                   false,
		"BEGIN; SET LOCAL work_mem = '64kB'; SELECT count(*), sum(c) FROM (SELECT s, count(*) c FROM t GROUP BY s) groups": false,
	} {
		before, got := pieces(), spread.try(sql)
		if want, used := alone.try(sql), pieces()-before; got != want || reduced && (used == 0 || used > few) || !reduced && used < many {
			t.Errorf("%s\ngives %.200s in %d pieces, want %.200s", sql, got, used, want)
		}
		spread.try("ROLLBACK")
		alone.try("ROLLBACK")
	}
	play(t, servers[2].URL(), `
		a: SELECT count(*) FROM t WHERE 1 / (k % 3000) = 5 => 22012
		a: SELECT k FROM t WHERE 1 / (50 - k) = 0 ORDER BY k LIMIT 2 => 2;3
		a: BEGIN; UPDATE t SET g = 9 WHERE k IN (10, 11, 12, 13, 14, 15)
		a: SELECT count(*) FROM t WHERE g = 9 => 6
		b: BEGIN ISOLATION LEVEL SNAPSHOT; SELECT count(*) FROM t WHERE g = 9 => 0
		a: COMMIT
		b: SELECT count(*) FROM t WHERE g = 9 => 0
		b: COMMIT; SELECT count(*) FROM t WHERE g = 9 => 6

		a: CREATE TABLE a0 (n int) WITH (shard = 0); CREATE TABLE a1 (n int) WITH (shard = 1); CREATE TABLE a2 (n int) WITH (shard = 2)
		a: BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT count(*) FROM a0; SELECT count(*) FROM a2 WHERE n > 0
		b: BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT count(*) FROM a1
		a: INSERT INTO a1 VALUES (1)
		b: INSERT INTO a2 VALUES (1)
		a: COMMIT
		b: COMMIT => 40001`)
}
