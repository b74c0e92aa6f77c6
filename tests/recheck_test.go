package tests

import (
	"fmt"
	"testing"

	"github.com/txdb/txdb"
)

// The expected results in this file are PostgreSQL 18's.

func TestRecheckDerivesLateralValuesAgain(t *testing.T) {
	url := start(t, txdb.Config{})
	connect(t, url).do(`CREATE TABLE purse (id int PRIMARY KEY, coins int); INSERT INTO purse VALUES (1, 0);
		CREATE TABLE price (n int); INSERT INTO price VALUES (5), (60)`)
	for join, want := range map[string]string{
		"LEFT JOIN LATERAL (SELECT coins >= 50) l (x) ON true":                                   "10,f",
		"LEFT JOIN LATERAL (VALUES (coins + 1)) l (x) ON true":                                   "10,11",
		"CROSS JOIN LATERAL (VALUES (coins + 1)) l (x)":                                          "10,11",
		"LEFT JOIN LATERAL (SELECT coins WHERE coins > 50) l (x) ON true":                        "10,",
		"LEFT JOIN LATERAL (SELECT coins WHERE coins < 50) l (x) ON true":                        "10,10",
		"LEFT JOIN LATERAL (SELECT coins * 2) l (x) ON x < 50":                                   "10,20",
		"LEFT JOIN LATERAL (SELECT coins - n FROM price WHERE n = 5) l (x) ON true":              "10,5",
		"LEFT JOIN LATERAL (SELECT n FROM price WHERE n BETWEEN 50 AND coins) l (x) ON true":     "10,",
		"LEFT JOIN LATERAL (SELECT coalesce(n, coins) FROM price WHERE n = 7) l (x) ON true":     "10,",
		"LEFT JOIN LATERAL (SELECT count(*) FROM price WHERE n < coins) l (x) ON true":           "10,2",
		"CROSS JOIN LATERAL (SELECT n FROM price WHERE n < coins ORDER BY n DESC LIMIT 1) l (x)": "10,60",
		"LEFT JOIN LATERAL (SELECT coins + 1 AS y) k ON true, LATERAL (SELECT y * 2) l (x)":      "10,22",
		"LEFT JOIN (SELECT n, n + 1 FROM price) l (n, x) ON n = 60 AND n < coins":                "10,",
	} {
		t.Run(join, func(t *testing.T) {
			play(t, url, fmt.Sprintf(`
				a: UPDATE purse SET coins = 100
				a: BEGIN; UPDATE purse SET coins = 10
				b: SELECT coins, x FROM purse %s FOR UPDATE OF purse => waits
				a: COMMIT
				b: => %s`, join, want))
		})
	}
}

func TestRecheckReadsOnInWithQuery(t *testing.T) {
	play(t, start(t, txdb.Config{}), `
		a: CREATE TABLE t (k int PRIMARY KEY, v int); INSERT INTO t VALUES (1, 1), (2, 6)
		a: BEGIN; UPDATE t SET v = 4 WHERE k = 1
		b: WITH RECURSIVE r (n) AS MATERIALIZED (SELECT 1 UNION ALL SELECT n + 1 FROM r) `+
		`UPDATE t SET v = (SELECT n * 10 FROM r WHERE n >= v LIMIT 1) => waits
		a: COMMIT
		b: => UPDATE 2
		b: SELECT v FROM t ORDER BY k => 40;60`)
}

func TestCurrentOfFollowsOthersChanges(t *testing.T) {
	onShards(t, func(t *testing.T, shards int) {
		play(t, start(t, txdb.Config{Shards: shards}), `
			a: CREATE TABLE t (k int PRIMARY KEY, v text); INSERT INTO t VALUES (1, 'a'), (2, 'b'), (3, 'c')
			a: BEGIN; DECLARE c CURSOR FOR SELECT * FROM t ORDER BY k; FETCH c => 1,a
			b: UPDATE t SET k = 10 WHERE k = 1; UPDATE t SET k = 11 WHERE k = 10; INSERT INTO t VALUES (1, 'new')
			a: UPDATE t SET v = v || '!' WHERE CURRENT OF c RETURNING * => 11,a!
			b: DELETE FROM t WHERE k = 2; INSERT INTO t VALUES (2, 'new')
			a: FETCH c => 2,b
			a: DELETE FROM t WHERE CURRENT OF c => DELETE 0
			b: DELETE FROM t WHERE k = 1; UPDATE t SET k = 1 WHERE k = 3; UPDATE t SET k = 30 WHERE k = 1
			a: FETCH c => 3,c
			a: DELETE FROM t WHERE CURRENT OF c RETURNING * => 30,c
			a: ROLLBACK`)
	})
}

// PostgreSQL finds the row here. The store does not keep enough to, and must not guess.
func TestCurrentOfRefusesToGuess(t *testing.T) {
	play(t, start(t, txdb.Config{}), `
		a: CREATE TABLE t (k int PRIMARY KEY, v text); INSERT INTO t VALUES (1, 'a')
		a: BEGIN; DECLARE c CURSOR FOR SELECT * FROM t; FETCH c => 1,a
		b: UPDATE t SET k = 2; UPDATE t SET k = 3; INSERT INTO t VALUES (2, 'new')
		a: DELETE FROM t WHERE CURRENT OF c => 40001`)
}

func TestCurrentOfFollowsSpilledWrites(t *testing.T) {
	play(t, start(t, txdb.Config{Dir: t.TempDir()}), `
		a: CREATE TABLE t (k int PRIMARY KEY, v text); INSERT INTO t VALUES (1, 'a'), (2, 'b')
		a: BEGIN; DECLARE c CURSOR FOR SELECT * FROM t WHERE k = 1 FOR UPDATE; FETCH c => 1,a
		a: DELETE FROM t WHERE k = 2; UPDATE t SET k = 2 WHERE CURRENT OF c; UPDATE t SET k = 3 WHERE CURRENT OF c
		a: INSERT INTO t SELECT -g, repeat('x', 1 << 20) FROM generate_series(1, 40) g
		a: INSERT INTO t VALUES (1, 'new'), (2, 'new')
		a: DELETE FROM t WHERE CURRENT OF c RETURNING * => 3,a
		a: ROLLBACK`)
}
