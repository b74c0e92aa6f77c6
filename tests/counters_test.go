package tests

import (
	"testing"

	"github.com/txdb/txdb"
)

func TestCounters(t *testing.T) {
	const ofTable = " FROM pg_stat_user_tables WHERE relname = 't'"
	playAll(t, txdb.Config{Shards: 2}, map[string]string{
		"writes": `
			a: BEGIN; INSERT INTO t VALUES (4, 0); SAVEPOINT s; DELETE FROM t; ROLLBACK TO s; UPDATE t SET v = 1 WHERE k = 1
			a: SELECT n_tup_ins, n_tup_upd, n_tup_del FROM pg_stat_xact_user_tables => 1,1,4
			b: SELECT n_tup_ins, n_live_tup` + ofTable + ` => 3,3
			a: COMMIT; BEGIN; DELETE FROM t WHERE k = 2; ROLLBACK
			b: SELECT n_tup_ins, n_tup_upd, n_tup_del, n_live_tup` + ofTable + ` => 4,1,5,4
			a: VACUUM ANALYZE t
			a: ALTER TABLE t ALTER v TYPE bigint
			b: SELECT n_tup_ins, n_live_tup, n_mod_since_analyze, analyze_count, last_vacuum IS NULL` + ofTable + ` => 4,4,0,1,f
			a: TRUNCATE t
			b: SELECT n_live_tup` + ofTable + ` => 0`,
		"scans": `
			a: CREATE INDEX by_v ON t (v)
			a: SELECT pg_stat_reset()
			a: TABLE t; SELECT * FROM t WHERE k = 1; SELECT v FROM t WHERE v = 20
			b: SELECT seq_scan, seq_tup_read, idx_scan, idx_tup_fetch, n_tup_ins` + ofTable + ` => 1,3,2,1,0
			b: SELECT idx_scan, idx_tup_read, idx_tup_fetch FROM pg_stat_user_indexes WHERE indexrelname = 'by_v' => 1,1,0
			a: SELECT 1 / 0 => 22012
			b: SELECT xact_rollback, tup_returned, tup_fetched, numbackends FROM pg_stat_database => 1,5,1,4`,
		"an aggregation that starts again": `
			a: INSERT INTO t SELECT g, g FROM generate_series(4, 5000) g
			a: SELECT pg_stat_reset()
			a: SET debug_parallel_query = on; SET work_mem = '64kB'; SET enable_sort = off
			a: SELECT count(*) FROM (SELECT sum(k) FROM t GROUP BY v + 0) s => 4997
			b: SELECT seq_scan, seq_tup_read` + ofTable + ` => 1,5000`,
		"hidden rows are not counted": hidden + `
			ann@: BEGIN; SELECT FROM t WHERE k = 3; SELECT idx_scan, idx_tup_fetch FROM pg_stat_xact_user_tables => 1,0`,
		"deadlocks": `
			a: BEGIN; DELETE FROM t WHERE k = 1
			b: BEGIN; DELETE FROM t WHERE k = 2
			a: DELETE FROM t WHERE k = 2 => waits
			b: DELETE FROM t WHERE k = 1 => 40P01
			c: SELECT deadlocks FROM pg_stat_database => 1`,
		"statements": users + `
			a: SELECT v FROM t WHERE k = 0
			a: CREATE EXTENSION pg_stat_statements; GRANT SELECT ON t TO ann
			a: SELECT v FROM t WHERE k = 1; select v from t where k = 2
			a: SELECT v FROM t WHERE k = 9
			a: ALTER ROLE bob PASSWORD 'hunter2'
			a: SELECT calls, rows, max_exec_time > 0 FROM pg_stat_statements WHERE query = 'SELECT v FROM t WHERE k = $1' => 3,2,t
			a: SELECT count(*) FROM pg_stat_statements WHERE query LIKE '%hunter%' => 0
			ann@: TABLE t
			ann@: SELECT query FROM pg_stat_statements WHERE queryid IS NOT NULL OR query NOT LIKE '<%' => TABLE t
			ann@: SELECT pg_stat_statements_reset() => 42501
			a: SELECT FROM pg_stat_statements_reset()
			a: SELECT count(*) FROM pg_stat_statements => 1
			a: DROP VIEW pg_stat_statements => 2BP01
			a: CREATE SCHEMA s; ALTER EXTENSION pg_stat_statements SET SCHEMA s; SELECT dealloc FROM s.pg_stat_statements_info => 0
			a: DROP EXTENSION pg_stat_statements; DROP SCHEMA s`,
	})
}

func TestStatementsOfTheExtendedProtocolAreRecorded(t *testing.T) {
	c := connect(t, start(t, txdb.Config{}))
	c.do("CREATE EXTENSION pg_stat_statements")
	const sql = "SELECT generate_series(1, $1::int)"
	for _, rows := range []string{"2", "3"} {
		result := c.PgConn().ExecParams(t.Context(), sql, [][]byte{[]byte(rows)}, nil, nil, nil).Read()
		equal(t, result.Err, nil)
	}
	const recorded = "SELECT query, calls, rows FROM pg_stat_statements WHERE query LIKE '%series%'"
	equal(t, c.try(recorded), "SELECT generate_series($2, $1::int),2,5")
}
