package tests

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/txdb/txdb"
)

func TestShardKey(t *testing.T) {
	play(t, start(t, txdb.Config{Shards: 3}), `
		a: CREATE TABLE tenants (id int PRIMARY KEY); INSERT INTO tenants SELECT generate_series(1, 9)
		a: CREATE TABLE log (what text, tenant int) WITH (shard_key = tenant); CREATE INDEX ON log (tenant, what)
		a: CREATE TABLE posts (id int, tenant int, PRIMARY KEY (id, tenant)) WITH (shard_key = tenant)
		a: INSERT INTO log SELECT g::text, 7 FROM generate_series(1, 20) g; INSERT INTO posts SELECT generate_series(1, 20), 7
		a: SELECT DISTINCT shard = txdb_shard_of('tenants', 7) FROM txdb_versions('log') => t
		a: SELECT DISTINCT shard = txdb_shard_of('tenants', 7) FROM txdb_versions('posts') => t
		a: SELECT bool_and(txdb_shard_of('log', id) = txdb_shard_of('tenants', id)) FROM tenants => t

		a: BEGIN; UPDATE log SET tenant = 8 WHERE what = '1'
		b: UPDATE log SET what = 'moved' WHERE what = '1' RETURNING tenant => waits
		a: COMMIT
		b: => 8

		a: BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT count(*) FROM log WHERE tenant = 1 => 0
		b: BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT count(*) FROM log WHERE tenant = 2 => 0
		a: INSERT INTO log VALUES ('a', 2)
		b: INSERT INTO log VALUES ('b', 1)
		a: COMMIT
		b: COMMIT => 40001

		a: ALTER TABLE log RENAME tenant TO owner; SELECT reloptions FROM pg_class WHERE relname = 'log' => {shard_key=owner}
		a: ALTER TABLE log DROP owner => 42P16
		a: ALTER TABLE log ALTER owner TYPE text => 42P16
		a: ALTER TABLE log ADD PRIMARY KEY (what) => 0A000
		a: ALTER TABLE log SET (shard = 0) => 22023
		a: ALTER TABLE log RESET (shard_key); ALTER TABLE log DROP owner; SELECT count(*) FROM log => 21
		a: CREATE TABLE bad (n int) WITH (shard_key = nope) => 42703
		a: CREATE TABLE bad (n jsonb) WITH (shard_key = n) => 0A000
		a: CREATE TABLE bad (n int) PARTITION BY LIST (n) WITH (shard_key = n) => 42809`)
}

func TestScanByPlacingColumnReadsOneShard(t *testing.T) {
	c := connect(t, start(t, txdb.Config{Shards: 3}))
	c.do(`CREATE TABLE t (a int, b int, c int, PRIMARY KEY (a, b)); CREATE INDEX ON t (c, a);
		CREATE TABLE u (a int, b int) WITH (shard_key = b); CREATE INDEX ON u (b)`)
	for query, want := range map[string]string{
		"t WHERE c = 1 AND a IN (2)": "(1 of 3)", "t WHERE c = 1": "all 3", "u WHERE b = 1": "(1 of 3)",
	} {
		if plan := c.try("EXPLAIN SELECT FROM " + query); !strings.Contains(plan, want) {
			t.Errorf("%s: %s", query, plan)
		}
	}
}

func TestPlacementChangesNoAnswer(t *testing.T) {
	url, stopAndCheck := startChecked(t, txdb.Config{Shards: 3})
	plain, placed := connect(t, start(t, txdb.Config{Shards: 1})), connect(t, url)
	for seed, keys := range []string{"", ", PRIMARY KEY (id, k)", ", UNIQUE (id)", ", UNIQUE (n, k)", ", UNIQUE (id, k) DEFERRABLE"} {
		table := fmt.Sprint("t", seed)
		create := fmt.Sprintf("CREATE TABLE %s (id int, k text, n int%s)", table, keys)
		plain.do(create)
		placed.do(fmt.Sprintf("%s WITH (shard_key = k); CREATE INDEX ON %s (k); CREATE INDEX ON %[2]s (n, k DESC)", create, table))
		random := rand.New(rand.NewPCG(uint64(seed), 0))
		pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
		for i := range 200 {
			if i%50 == 25 {
				placed.do("ALTER TABLE " + table + pick(" RESET (shard_key)", " SET (shard_key = k)"))
			}
			sql := strings.NewReplacer("$T", table, "$I", fmt.Sprint(random.IntN(20)), "$N", pick("1", "2", "3", "NULL"),
				"$K", pick("'a'", "'b'", "'c'", "'d'", "NULL")).Replace(pick(
				"INSERT INTO $T VALUES ($I, $K, $N)", "INSERT INTO $T VALUES ($I, $K, $N)", "INSERT INTO $T VALUES ($I, $K, $N)",
				"UPDATE $T SET k = $K WHERE id = $I", "UPDATE $T SET n = $N WHERE k = $K AND id < $I",
				"DELETE FROM $T WHERE k = $K AND id = $I",
				"SELECT * FROM $T WHERE k = $K ORDER BY 1, 2, 3", "SELECT * FROM $T WHERE n = $N AND k IN ($K, 'b') ORDER BY 1, 2, 3",
				"SELECT * FROM $T WHERE k IS NULL ORDER BY 1, 2, 3", "SELECT * FROM $T WHERE id = $I ORDER BY 1, 2, 3"))
			if got, want := placed.try(sql), plain.try(sql); got != want {
				t.Fatalf("statement %d, %s: got %s, want %s", i, sql, got, want)
			}
		}
	}
	stopAndCheck()
}
