package tests

import (
	"strings"
	"testing"

	"github.com/txdb/txdb"
	"github.com/txdb/txdb/sqllogictest"
)

var mysqlByDefault = map[string]string{"txdb.dialect": "mysql"}

// TestMySQLFiles runs the sqllogictest files under mysql/.
func TestMySQLFiles(t *testing.T) {
	onShards(t, func(t *testing.T, shards int) {
		options := sqllogictest.Options{DSN: start(t, txdb.Config{Shards: shards}), Dialect: "mysql", Timeout: patience}
		report, err := sqllogictest.Run(t.Context(), options, "mysql")
		must(t, err)
		for _, failure := range report.Total().Failures {
			t.Error(failure)
		}
	})
}

func TestMySQLTransactions(t *testing.T) {
	playAll(t, txdb.Config{Shards: 3, Settings: mysqlByDefault}, map[string]string{
		"a level set in the same query applies": `
			a: set session transaction isolation level serializable; begin; -- T1
			b: set session transaction isolation level serializable; begin; # T2
			a: select * from t where k in (1, 2)
			b: select * from t where k in (1, 2)
			a: update t set v = 11 where k = 1
			b: update t set v = 21 where k = 2
			a: commit => COMMIT
			b: commit => 40001`,
		"SET TRANSACTION lasts one transaction": `
			a: SET TRANSACTION ISOLATION LEVEL SNAPSHOT, READ ONLY
			a: SELECT @@transaction_isolation => READ-COMMITTED
			a: BEGIN PESSIMISTIC
			a: SELECT current_setting('transaction_isolation') => snapshot
			a: DELETE FROM t => 25006
			a: BEGIN
			a: DELETE FROM t => DELETE 3`,
		"a consistent snapshot is taken at once": `
			a: START TRANSACTION WITH CONSISTENT SNAPSHOT
			b: UPDATE t SET v = 0
			a: SELECT sum(v) FROM t => 60`,
		"share mode": `
			a: BEGIN; SELECT v FROM t WHERE k = 1 LOCK IN SHARE MODE
			b: SELECT v FROM t WHERE k = 1 FOR UPDATE NOWAIT => 55P03
			b: REPLACE INTO t VALUES (1, 5) => waits
			a: COMMIT
			b: => INSERT 0 1`,
		"LIMIT rechecks the rows that it waited for": `
			a: BEGIN; UPDATE t SET v = 0 WHERE v > 0 ORDER BY k LIMIT 1
			b: UPDATE t SET v = -v WHERE v > 0 ORDER BY k LIMIT 1 => waits
			a: COMMIT
			b: => UPDATE 1
			b: SELECT v FROM t ORDER BY k => 0;-20;30`,
		"autocommit": `
			a: SET autocommit = 0
			a: DELETE FROM t WHERE k = 1
			b: SELECT count(*) FROM t => 3
			a: SET @@tx_isolation = 'REPEATABLE-READ'; ROLLBACK
			a: SELECT @@autocommit, @@tx_isolation => 0,REPEATABLE-READ
			a: SAVEPOINT s; DELETE FROM t; ROLLBACK TO s; DELETE FROM t WHERE k = 2
			a: SET autocommit = 1
			b: SELECT k FROM t ORDER BY k => 1;3`,
		"implicit commits": `
			a: BEGIN; DELETE FROM t WHERE k = 1; BEGIN; DELETE FROM t WHERE k = 2; CREATE TABLE u (a int); ROLLBACK
			b: SELECT k FROM t => 3
			a: INSERT INTO u VALUES (1); SELECT nothing => 42703
			b: SELECT a FROM u => 1`,
		"XA": `
			a: XA START 'x'; UPDATE t SET v = 0; XA END 'x'; XA PREPARE 'x'
			a: XA START 'x' => 42710
			a: XA START 0x00ff, 'b', 9; INSERT INTO t VALUES (4, 4); XA END X'00ff', "b", 9; XA PREPARE 0x00ff, 'b', 9
			b: XA RECOVER => 9,2,1,0x00FF62;1,1,0,x
			b: SELECT sum(v) FROM t => 60
			b: XA COMMIT 'x'; XA ROLLBACK 0x00ff, 'b', 9
			b: XA COMMIT 'x' => 42704
			a: XA BEGIN 'y'; INSERT INTO t VALUES (4, 7); XA END 'y'; XA COMMIT 'y' ONE PHASE
			a: XA START 'z'; DELETE FROM t
			a: COMMIT => 25000
			a: XA END 'z'
			a: XA PREPARE 'z' => 40000
			a: XA START 'z'; XA END 'z'
			a: DELETE FROM t => 25000
			a: XA ROLLBACK 'z'
			a: SELECT sum(v) FROM t => 7`,
		"switching dialects": `
			a: SET txdb.dialect = 'postgres'; SELECT '1' || '0' => 10
			a: SELECT '1' || '0' => 10
			a: SELECT '1' || '0' => 10
			a: SELECT '1' || '0' => 10
			a: SET txdb.dialect = mysql; SELECT 1 DIV 1, "a" LIMIT 0, 1 => 1,a
			a: SELECT '1' || '0' => 1
			a: SET txdb.dialect TO 'postgres'
			a: SET txdb.dialect = mysql; SELECT '1' || '0' => 1
			a: SHOW txdb.dialect => mysql`,
	})
}

func TestMySQLParameters(t *testing.T) {
	c := connect(t, start(t, txdb.Config{Settings: mysqlByDefault}))
	c.do("CREATE TABLE t (k int AUTO_INCREMENT PRIMARY KEY, u text, n int, UNIQUE KEY (u))")
	for n := range 3 {
		_, err := c.Exec(t.Context(), "REPLACE INTO t (n, u) VALUES (?, ?), (?, '?')", n, "a", 10)
		must(t, err)
		_, err = c.Exec(t.Context(), "SET @n = ? + 0", n)
		must(t, err)
		var k, variable int
		must(t, c.QueryRow(t.Context(), "SELECT k, @n FROM t WHERE u = ? LIMIT ?, ?", "a", 0, 1).Scan(&k, &variable))
		if k != 2*n+1 || variable != n {
			t.Errorf("round %d: got key %d and variable %d", n, k, variable)
		}
	}
}

func TestMySQLBounds(t *testing.T) {
	c := connect(t, start(t, txdb.Config{Settings: mysqlByDefault}))
	for sql, want := range map[string]string{
		"SELECT " + strings.Repeat("(", 100_000):                                       "54001",
		"SELECT " + strings.Repeat("- ", 1_000_000) + "1":                              "54001",
		"SELECT 1" + strings.Repeat("+1", 5000):                                        "54001",
		"SELECT " + strings.Repeat("greatest(1, ", 60) + "1" + strings.Repeat(")", 60): "54001",
		"SELECT 0" + strings.Repeat(" OR 1 = 2", 3000):                                 "0",
		"SELECT 0." + strings.Repeat("0", 200) + "1 > 0":                               "1",
		"\uFEFFSELECT 1 -- x\r\n;\r\n":                                                 "1",
		"SELECT 'a":                                                                    "42601",
	} {
		if got := c.try(sql); got != want {
			t.Errorf("%.40s: got %s, want %s", sql, got, want)
		}
	}
}
