package tests

import (
	"fmt"
	"testing"
	"time"

	"github.com/txdb/txdb"
)

func TestTransactionBlocks(t *testing.T) {
	playAll(t, txdb.Config{}, map[string]string{
		"statements of one query fail together": `
			a: DELETE FROM t; SELECT 1/0 => 22012
			a: DELETE FROM t WHERE k = 1; COMMIT; DELETE FROM t; SELECT 1/0 => 22012
			a: DELETE FROM t; SELEC => 42601
			a: SELECT count(*) FROM t => 2`,
		"a failed block": `
			a: BEGIN; DELETE FROM t; SELECT 1/0 => 22012
			a: SELECT 1 => 25P02
			a: ROLLBACK TO nowhere => 3B001
			a: COMMIT => ROLLBACK
			a: SELECT count(*) FROM t => 3`,
		"savepoints": `
			a: SAVEPOINT s => 25P01
			a: BEGIN; DELETE FROM t WHERE k = 1; SAVEPOINT s; DELETE FROM t WHERE k = 2; SAVEPOINT s; DELETE FROM t
			a: ROLLBACK TO s; SELECT k FROM t => 3
			a: RELEASE s; SELECT 1/0 => 22012
			a: ROLLBACK TO s; COMMIT; SELECT k FROM t ORDER BY k => 2;3`,
		"modes": `
			a: BEGIN ISOLATION LEVEL SNAPSHOT READ ONLY; COMMIT AND CHAIN; SHOW TRANSACTION ISOLATION LEVEL => snapshot
			a: DELETE FROM t => 25006
			a: ROLLBACK AND CHAIN; SHOW transaction_read_only => on
			a: SELECT 1; SET TRANSACTION ISOLATION LEVEL SERIALIZABLE => 25001
			a: ROLLBACK; COMMIT AND CHAIN => 25P01
			a: SET SESSION CHARACTERISTICS AS TRANSACTION ISOLATION LEVEL SNAPSHOT
			a: SHOW transaction_isolation => snapshot`,
		"prepared statements": `
			a: BEGIN; PREPARE p (int) AS SELECT v + $2 FROM t WHERE k = $1; ROLLBACK
			a: EXECUTE p (2, '1') => 21
			a: EXECUTE p (2) => 42601
			a: PREPARE p AS SELECT => 42P05
			a: SELECT name, parameter_types FROM pg_prepared_statements => p,{integer,integer}
			a: DISCARD ALL
			a: DEALLOCATE p => 26000
			a: SELECT $1::int => 42P02`,
		"cursors": `
			a: DECLARE c CURSOR FOR TABLE t => 25P01
			a: BEGIN; DECLARE c SCROLL CURSOR WITH HOLD FOR SELECT k FROM t ORDER BY k
			a: FETCH 2 FROM c => 1;2
			a: DELETE FROM t WHERE k = 3; COMMIT
			a: FETCH ALL FROM c => 3
			a: FETCH BACKWARD 2 FROM c => 3;2
			a: FETCH 0 FROM c => 2
			a: FETCH ABSOLUTE -3 FROM c => 1
			a: MOVE ALL IN c => MOVE 2
			a: BEGIN; DECLARE u CURSOR FOR SELECT k FROM t ORDER BY k FOR UPDATE; MOVE 2 IN u
			a: UPDATE t SET v = 0 WHERE CURRENT OF u RETURNING k => 2
			a: FETCH PRIOR FROM u => 55000
			a: ROLLBACK; SELECT name FROM pg_cursors => c
			a: DECLARE h NO SCROLL CURSOR WITH HOLD FOR SELECT k FROM t ORDER BY k
			a: FETCH RELATIVE 2 FROM h => 2
			a: CLOSE ALL; FETCH c => 34000`,
	})
}

func TestSettings(t *testing.T) {
	playAll(t, txdb.Config{Settings: map[string]string{"lock_timeout": "90s"}}, map[string]string{
		"follow the transaction": `
			a: BEGIN; SET lock_timeout = 1000; SET LOCAL lock_timeout = '2min'; SAVEPOINT s; SET lock_timeout = 3
			a: ROLLBACK TO s; SHOW lock_timeout => 2min
			a: COMMIT; SHOW lock_timeout => 1s
			a: BEGIN; RESET ALL; SHOW lock_timeout => 90s
			a: ROLLBACK; SELECT setting, unit FROM pg_settings WHERE name = 'lock_timeout' => 1000,ms`,
		"custom": `
			a: SELECT current_setting('app.user', true) IS NULL => t
			a: SELECT set_config('app.user', 'u', true), current_setting('App.User') => u,u
			a: SELECT current_setting('app.user') = '' => t`,
		"lists": `
			a: SET search_path = "My Schema", '$user', public; SHOW search_path => "My Schema", "$user", public
			a: SELECT set_config('search_path', '', false); TABLE t => 42P01
			a: SET datestyle = SQL, DMY; SELECT date '2020-01-02' => 02/01/2020
			a: SET TIME ZONE -7; SELECT extract(hour FROM timestamptz '2020-01-01 12:00Z') => 5
			a: SET TIME ZONE INTERVAL '+05:30' HOUR TO MINUTE; SELECT extract(minute FROM timestamptz '2020-01-01 12:00Z') => 30`,
		"refusals": `
			a: SET nonsense = 1 => 42704
			a: SET txdb.repeatable_reed = snapshot => 42704
			a: SET lock_timeout = '1 parsec' => 22023
			a: SET lock_timeout = -1 => 22023
			a: SET default_transaction_isolation = chaos => 22023
			a: SET txdb.serializable = locking => 55P02
			a: SET standard_conforming_strings = off => 0A000`,
	})
}

func TestAsOfSystemTime(t *testing.T) {
	c := connect(t, start(t, txdb.Config{Shards: 3, History: time.Hour}))
	c.do("CREATE TABLE t (k int PRIMARY KEY); INSERT INTO t VALUES (1)")
	then := c.try("SELECT clock_timestamp()")
	c.do("UPDATE t SET k = 2; CREATE TABLE later AS TABLE t; CREATE VIEW v AS TABLE later")
	for _, sql := range []string{"TABLE later", "TABLE v", "COPY later TO STDOUT"} {
		equal(t, c.try("BEGIN AS OF SYSTEM TIME '"+then+"'; "+sql), "42P01")
		c.do("ROLLBACK")
	}
	equal(t, c.try("BEGIN AS OF SYSTEM TIME '"+then+"'; TABLE t"), "1")
	equal(t, c.try("DELETE FROM t"), "25006")
	equal(t, c.try("ROLLBACK; BEGIN AS OF SYSTEM TIME '-2 hours'"), "22023")
}

func TestPlanCacheReadsTheClockEachTime(t *testing.T) {
	c := connect(t, start(t, txdb.Config{}))
	c.do("CREATE TABLE t (k int PRIMARY KEY, at timestamptz); INSERT INTO t VALUES (1, '2000-01-01')")
	for _, condition := range []string{
		"timestamptz 'now' = now()", "time ' NOW ' = localtime", "'now'::timetz = current_time",
		"('{now}'::timestamp[])[1] = localtimestamp", "('(1,now)'::t).at = now()", "now() = ANY ('{now}')",
	} {
		sql := "SELECT " + condition + " FROM t WHERE k = 1"
		for range 5 {
			equal(t, c.try(sql), "t")
			unnamed := c.PgConn().ExecParams(t.Context(), sql, nil, nil, nil, nil).Read()
			equal(t, outcome(unnamed, unnamed.Err), "t")
		}
	}
}

// A query that has become cached must behave as it does on a new connection.
func TestPlanCacheChangesNothing(t *testing.T) {
	url := start(t, txdb.Config{})
	c := connect(t, url)
	c.do(`CREATE TABLE t (k int PRIMARY KEY, n numeric, s varchar(3), d date, y interval year);
		INSERT INTO t VALUES (-2147483648, -1.5, 'a''b', '2020-01-01'), (1, 2, 'x', '2020-01-02'), (2, 1, 'y', NULL)`)
	compare := func(format string, literals ...string) {
		t.Helper()
		for range 3 {
			for _, literal := range literals {
				sql := fmt.Sprintf(format, literal)
				var outcomes [2]string
				for i, each := range []*client{c, connect(t, url)} {
					each.do("BEGIN")
					outcomes[i] = each.try(sql)
					each.do("ROLLBACK")
				}
				if outcomes[0] != outcomes[1] {
					t.Errorf("%s: got %s, but %s when not cached", sql, outcomes[0], outcomes[1])
				}
			}
		}
	}
	compare("SELECT k FROM t WHERE k = %s", "1", "2", "-2147483648", "-1", "5000000000", "1.0", "'2'", "'two'")
	compare("SELECT k FROM t WHERE n > -%s ORDER BY k", "1.5", "1.6", "2", "(2)")
	compare("SELECT k FROM t WHERE s = %s", "'x'", "'a''b'", "'long text'")
	compare("SELECT k, n FROM t WHERE k > 0 ORDER BY %s", "1", "2", "3")
	compare("SELECT %[1]s, 'abc'::varchar(%[1]s) FROM t WHERE k = 1 LIMIT %[1]s", "1", "2", "0")
	compare("UPDATE t SET k = k + %s WHERE k = 2 RETURNING k", "5", "-1", "2147483647")
	compare("INSERT INTO t (k, s) VALUES (9, %s) RETURNING s", "'abc'", "'abcd'", "12")
	compare("INSERT INTO t (k, y) VALUES (9, %s) RETURNING y", "'1'", "'2'")
	compare("SELECT k FROM t WHERE d = %s", "'2020-01-01 12:00'", "'2020-01-02'")
	connect(t, url).do("ALTER TABLE t ALTER d TYPE timestamp")
	compare("SELECT k FROM t WHERE d = %s", "'2020-01-01 12:00'", "'2020-01-02'")
}

func TestTemporaryTablesCannotBePrepared(t *testing.T) {
	c := connect(t, start(t, txdb.Config{}))
	c.do("CREATE TEMP TABLE passing (k int); CREATE TABLE lasting (k int); CREATE TEMP VIEW v AS TABLE lasting")
	for _, sql := range []string{
		"TABLE passing", "LOCK passing", "DROP TABLE passing", "ALTER TABLE passing ADD v int", "TRUNCATE passing",
		"CREATE INDEX ON passing (k)", "DROP TABLE lasting CASCADE",
	} {
		if got := c.try("BEGIN; " + sql + "; PREPARE TRANSACTION 'p'"); got != "0A000" {
			t.Fatalf("%s: got %s", sql, got)
		}
	}
	c.do("BEGIN; INSERT INTO lasting VALUES (1); PREPARE TRANSACTION 'p'")
}
