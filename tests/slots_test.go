package tests

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/txdb/txdb"
)

// changesOf is the query that consumes a test_decoding slot.
func changesOf(slot string) string {
	return "SELECT data FROM pg_logical_slot_get_changes('" + slot + "', NULL, NULL, 'include-xids', 'off', 'skip-empty-xacts', 'on')"
}

// withSlot expands the shorthands of a script, and puts the making of a table and of the slot s in front.
func withSlot(script string) string {
	shorthands := strings.NewReplacer("CHANGES", changesOf("s"), "@", "table public.t: ", "k=", "k[integer]:", "v=", "v[integer]:")
	return `
		a: CREATE TABLE t (k int PRIMARY KEY, v int)
		a: SELECT slot_name FROM pg_create_logical_replication_slot('s', 'test_decoding') => s
		` + shorthands.Replace(script)
}

func TestSlotsDecode(t *testing.T) {
	t.Parallel()
	scripts := map[string]string{
		"commit order": `
			a: BEGIN; INSERT INTO t VALUES (1, 1)
			b: INSERT INTO t VALUES (2, 2), (3, NULL)
			a: UPDATE t SET k = 4 WHERE k = 2; UPDATE t SET v = 0 WHERE k = 1; DELETE FROM t WHERE k = 3
			b: CHANGES => BEGIN;@INSERT: k=2 v=2;@INSERT: k=3 v=null;COMMIT
			a: COMMIT
			b: CHANGES => BEGIN;@INSERT: k=1 v=1;@UPDATE: old-key: k=2 new-tuple: k=4 v=2;@UPDATE: k=1 v=0;@DELETE: k=3;COMMIT
			b: CHANGES => SELECT 0`,
		"savepoints": `
			a: BEGIN; INSERT INTO t VALUES (9, 9); ROLLBACK
			a: BEGIN; SAVEPOINT s; INSERT INTO t VALUES (8, 8); ROLLBACK TO s; COMMIT
			a: BEGIN; INSERT INTO t VALUES (1, 1); SAVEPOINT s; INSERT INTO t SELECT k, k FROM generate_series(2, 30000) k
			a: ROLLBACK TO s; INSERT INTO t VALUES (2, 0); COMMIT
			a: CHANGES => BEGIN;@INSERT: k=1 v=1;@INSERT: k=2 v=0;COMMIT`,
		"prepared": `
			a: BEGIN; INSERT INTO t VALUES (1, 1); PREPARE TRANSACTION 'one'
			a: BEGIN; INSERT INTO t VALUES (2, 2); PREPARE TRANSACTION 'two'
			a: INSERT INTO t VALUES (3, 3)
			a: ROLLBACK PREPARED 'two'
			a: COMMIT PREPARED 'one'
			a: CHANGES => BEGIN;@INSERT: k=3 v=3;COMMIT;BEGIN;@INSERT: k=1 v=1;COMMIT`,
		"the catalog as it was": `
			a: CREATE TYPE e AS ENUM ('x'); INSERT INTO t VALUES (1, 1); ALTER TABLE t DROP v, ADD e e; INSERT INTO t VALUES (2, 'x')
			a: ALTER TYPE e RENAME VALUE 'x' TO 'y'; ALTER TABLE t ALTER k TYPE text; ALTER TABLE t RENAME TO u
			a: BEGIN; SAVEPOINT s; ALTER TABLE u ADD lost int; ROLLBACK TO s; UPDATE u SET e = 'y' WHERE k = '1'; COMMIT
			a: DROP TABLE u; DROP TYPE e
			a: SELECT count(*) FROM pg_logical_slot_get_changes('s', NULL, 1) WHERE data ~ 'k.*:1 v.*:1$|k.*:2 e\[e\]:.x.$' => 2
			a: CHANGES => BEGIN;table public.u: UPDATE: k[text]:'1' e[e]:'y';COMMIT`,
		"what is left out": `
			a: CREATE TEMP TABLE temporary (k int); CREATE UNLOGGED TABLE unlogged (k int)
			a: INSERT INTO temporary VALUES (1); INSERT INTO unlogged VALUES (1); CREATE MATERIALIZED VIEW m AS SELECT 1
			a: CHANGES => SELECT 0`,
		"peek and advance": `
			a: INSERT INTO t VALUES (1, 1)
			a: SELECT count(*) FROM pg_logical_slot_peek_changes('s', NULL, NULL) => 3
			a: SELECT end_lsn <= pg_current_wal_lsn() FROM pg_replication_slot_advance('s', 'FFFFFFFF/0') => t
			a: SELECT pg_replication_slot_advance('s', '0/1') => 55000
			a: INSERT INTO t VALUES (2, 2)
			a: CHANGES => BEGIN;@INSERT: k=2 v=2;COMMIT`,
		"every change has its own LSN": `
			a: INSERT INTO t SELECT k, k FROM generate_series(1, 1000) k
			a: UPDATE t SET v = 0
			a: CREATE VIEW c AS SELECT lsn FROM pg_logical_slot_peek_changes('s', NULL, NULL) WHERE data ~ '^table'
			a: SELECT count(*), bool_and(lsn > earlier) FROM (SELECT lsn, lag(lsn) OVER () earlier FROM c) pairs => 2000,t`,
		"the query around the function": `
			a: INSERT INTO t VALUES (1, 1)
			a: CHANGES LIMIT 1 => BEGIN
			a: CHANGES => SELECT 0
			a: INSERT INTO t VALUES (2, 2)
			a: SELECT pg_drop_replication_slot('s') FROM (CHANGES) c WHERE data = 'BEGIN'
			a: SELECT count(*) FROM pg_replication_slots => 0`,
		"messages": `
			a: BEGIN; SELECT pg_logical_emit_message(true, 'p', 'undone'), pg_logical_emit_message(false, 'p', 'kept'); ROLLBACK
			a: CHANGES => message: transactional: 0 prefix: p, sz: 4 content:kept
			a: SELECT pg_logical_emit_message(true, 'p', 'ab')
			a: CHANGES => BEGIN;message: transactional: 1 prefix: p, sz: 2 content:ab;COMMIT`,
		"a new slot waits for writers that it would miss": `
			a: SELECT pg_drop_replication_slot('s')
			a: BEGIN; INSERT INTO t VALUES (1, 1); PREPARE TRANSACTION 'early'
			b: SET lock_timeout = 1; SELECT pg_create_logical_replication_slot('s', 'test_decoding') => 55P03
			a: SELECT count(*) FROM pg_replication_slots => 0
			a: COMMIT PREPARED 'early'
			a: BEGIN; INSERT INTO t VALUES (3, 3)
			b: BEGIN; SELECT pg_advisory_xact_lock(1)
			a: SELECT 1 FROM pg_advisory_xact_lock(1) => waits
			b: SELECT pg_create_logical_replication_slot('s', 'test_decoding') => 40P01
			a: => 1
			a: COMMIT
			a: BEGIN; INSERT INTO t VALUES (2, 2); SELECT pg_create_logical_replication_slot('s', 'test_decoding') => 25001
			a: ROLLBACK; SELECT slot_name FROM pg_create_logical_replication_slot('s', 'test_decoding') => s
			a: CHANGES => SELECT 0`,
		"refusals": `
			a: SELECT pg_create_logical_replication_slot('s', 'pgoutput') => 42710
			a: SELECT pg_create_logical_replication_slot('S!', 'pgoutput') => 42602
			a: SELECT pg_create_logical_replication_slot('x', 'wal2json') => 58P01
			a: SELECT pg_create_logical_replication_slot('x', 'pgoutput', false, true) => 0A000
			a: SELECT pg_logical_slot_get_changes('x', NULL, NULL) => 42704
			a: SELECT pg_logical_slot_get_changes('s', NULL, NULL, 'odd') => 0A000
			a: SELECT pg_logical_slot_get_changes('s', NULL, NULL, 'unknown', 'on') => 22023
			a: SELECT pg_create_logical_replication_slot('x', 'pgoutput', true)
			a: SELECT pg_logical_slot_get_changes('x', NULL, NULL, 'proto_version', '1', 'publication_names', 'p') => 0A000
			b: SELECT pg_drop_replication_slot('x') => 55006`,
	}
	onShards(t, func(t *testing.T, shards int) {
		for name, script := range scripts {
			t.Run(name, func(t *testing.T) { play(t, start(t, txdb.Config{Shards: shards}), withSlot(script)) })
		}
	})
}

func TestSlotsNeedTheAttributeAndTheirDatabase(t *testing.T) {
	t.Parallel()
	url := start(t, txdb.Config{})
	play(t, url, withSlot(`a: CREATE USER ann`)+`
		a: CREATE DATABASE other
		ann@: SELECT pg_logical_slot_peek_changes('s', NULL, NULL) => 42501
		ann@: SELECT pg_create_logical_replication_slot('x', 'pgoutput') => 42501
		ann@: SELECT pg_replication_slot_advance('s', pg_current_wal_lsn()) => 42501
		ann@: SELECT pg_drop_replication_slot('s') => 42501
		a: ALTER USER ann REPLICATION
		ann@: `+changesOf("s")+` => SELECT 0`)
	here, other := connect(t, url), connect(t, url+"&dbname=other")
	equal(t, other.try(changesOf("s")), "55000")
	other.do("SELECT pg_create_logical_replication_slot('o', 'test_decoding')")
	other.do("SELECT pg_create_logical_replication_slot('brief', 'pgoutput', true)")
	other.do("CREATE TABLE secret AS SELECT 1 AS n; SELECT pg_logical_emit_message(true, 'p', 'm'); TRUNCATE secret")
	equal(t, here.try("SELECT count(*) FROM pg_logical_slot_get_changes('s', NULL, NULL)"), "0")
	equal(t, other.try("SELECT count(*) FROM pg_logical_slot_get_changes('o', NULL, NULL)"), "5")

	must(t, other.Close(t.Context()))
	const slots = "SELECT slot_name FROM pg_replication_slots"
	eventually(t, "the temporary slot is gone", func() bool { return here.try(slots) == "o;s" })
	here.do("DROP DATABASE other")
	equal(t, here.try(slots), "s")
}

func TestSlotsOutlastTheServer(t *testing.T) {
	t.Parallel()
	config := txdb.Config{Dir: t.TempDir(), Shards: 3}
	run := func(script string) {
		server, err := txdb.Start(config)
		must(t, err)
		defer func() { must(t, server.Close()) }()
		play(t, server.URL(), script)
	}
	const rows = 40000
	run(withSlot(fmt.Sprintf(`
		a: INSERT INTO t VALUES (-1, 0)
		a: CHANGES => BEGIN;@INSERT: k=-1 v=0;COMMIT
		a: INSERT INTO t SELECT k, k FROM generate_series(1, %[1]d) k
		a: BEGIN; ALTER TABLE t RENAME v TO w; UPDATE t SET w = -w WHERE k > 0; PREPARE TRANSACTION 'large'`, rows)))
	run(`a: COMMIT PREPARED 'large'`)
	const counts = "count(*), count(*) FILTER (WHERE data ~ 'INSERT.* v'), count(*) FILTER (WHERE data ~ 'UPDATE.* w.*:-')"
	run(fmt.Sprintf("a: SELECT %s FROM (%s) c => %d,%d,%[4]d", counts, changesOf("s"), 2*rows+4, rows))
	run(`a: ` + changesOf("s") + ` => SELECT 0`)
}

func TestForgottenSlotIsBounded(t *testing.T) {
	t.Parallel()
	config := txdb.Config{Dir: t.TempDir(), Metrics: "127.0.0.1:0", Settings: map[string]string{"max_slot_wal_keep_size": "1MB"}}
	server, err := txdb.Start(config)
	must(t, err)
	defer func() { must(t, server.Close()) }()
	const state = "SELECT wal_status, invalidation_reason, safe_wal_size BETWEEN 400000 AND 460000 FROM pg_replication_slots"
	const load = "INSERT INTO wide SELECT repeat('x', 1000) FROM generate_series(1, 600)"
	play(t, server.URL(), withSlot(`
		a: CREATE TABLE wide (s text)
		a: SELECT pg_create_logical_replication_slot('busy', 'test_decoding')
		a: `+load+`
		a: until `+state+` WHERE slot_name = 's' => reserved,,t
		a: `+changesOf("busy")))
	_, metrics := fetch(t, server.MetricsURL())
	if !strings.Contains(metrics, `txdb_replication_slot_retained_bytes{slot="s"} 6`) {
		t.Errorf("the metrics do not show what the slot holds:\n%s", metrics)
	}
	play(t, server.URL(), `
		a: `+load+`
		a: until `+state+` => reserved,,t;lost,wal_removed,`)

	must(t, server.Close())
	server, err = txdb.Start(config)
	must(t, err)
	play(t, server.URL(), `
		a: `+changesOf("s")+` => 55000
		a: SELECT pg_replication_slot_advance('s', pg_current_wal_lsn()) => 55000
		a: SELECT count(*) FROM (`+changesOf("busy")+`) c => 602`)
}

func TestSlotKeepsItsChangesWhileShardsComeAndGo(t *testing.T) {
	t.Parallel()
	servers := found(t, 1, txdb.Config{Shards: 2, Cluster: txdb.Cluster{Replicas: 1}})
	c := connect(t, servers[0].URL())
	c.do("CREATE TABLE t (k int PRIMARY KEY)")
	c.do("SELECT pg_create_logical_replication_slot('s', 'test_decoding')")
	var want []string
	insert := func() {
		for range 20 {
			want = append(want, strconv.Itoa(len(want)))
			c.do("INSERT INTO t VALUES (" + want[len(want)-1] + ")")
		}
	}
	for _, step := range []struct{ change, shards string }{{"txdb_add_shard()", "3"}, {"txdb_remove_shard(2)", "2"}} {
		insert()
		eventually(t, step.change, func() bool { return c.try("SELECT "+step.change) != "55006" })
		eventually(t, "the slots have moved", func() bool {
			const counts = "SELECT count(*) FILTER (WHERE state = 'ready' AND slots > 0), count(*) FROM txdb_shards"
			return c.try(counts) == step.shards+","+step.shards
		})
	}
	insert()
	equal(t, c.try(`SELECT substring(data, '\d+$') FROM (`+changesOf("s")+`) c WHERE data ~ 'INSERT'`), strings.Join(want, ";"))
}
