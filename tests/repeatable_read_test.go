package tests

import (
	"testing"

	"github.com/txdb/txdb"
)

const (
	beginRepeatable = "BEGIN ISOLATION LEVEL REPEATABLE READ"
	beginLocking    = "SET txdb.repeatable_read = locking; COMMIT; " + beginRepeatable
	// scores has v = k for k from 1 to 3,000, and an index on v that queries use.
	scores = `
		setup: CREATE TABLE s (k int PRIMARY KEY, v int, note text); CREATE INDEX ON s (v)
		setup: INSERT INTO s SELECT g, g FROM generate_series(1, 3000) g; ANALYZE s`
)

// bothCommit runs two reads and then two writes, and says how the second commit ends.
func bothCommit(readA, readB, writeA, writeB, outcome string) string {
	return `
		a: ` + beginRepeatable + `; ` + readA + `
		b: ` + beginRepeatable + `; ` + readB + `
		a: ` + writeA + `
		b: ` + writeB + `
		a: COMMIT => COMMIT
		b: COMMIT => ` + outcome
}

func TestRepeatableRead(t *testing.T) {
	const write1, write2 = "UPDATE s SET note = 'a' WHERE k = 1", "UPDATE s SET note = 'b' WHERE k = 2"
	scripts := map[string]string{
		"a reader blocks nobody and sees no phantom": `
			a: ` + beginRepeatable + `; SELECT sum(v) FROM t => 60
			b: INSERT INTO t VALUES (4, 5); UPDATE t SET v = 11 WHERE k = 1
			a: SELECT sum(v) FROM t => 60
			a: COMMIT => COMMIT`,
		"one changed row aborts nobody": `
			a: ` + beginRepeatable + `; SELECT v FROM t WHERE k = 1 => 10
			b: ` + beginRepeatable + `; UPDATE t SET v = 11 WHERE k = 1; COMMIT
			a: UPDATE t SET v = 21 WHERE k = 2; COMMIT => COMMIT`,
		"write skew through a scan": scores + bothCommit("SELECT count(*) FROM s", "SELECT count(*) FROM s", write1, write2, "40001"),
		"write skew through a reverse scan": scores +
			bothCommit("SELECT k FROM s WHERE k < 9 ORDER BY k DESC",
				"SELECT k FROM s WHERE k < 9 ORDER BY k DESC", write1, write2, "40001"),
		"write skew through an index": scores +
			bothCommit("SELECT note FROM s WHERE v = 2", "SELECT note FROM s WHERE v = 1", write1, write2, "40001"),
		"write skew through an index only": scores +
			bothCommit("SELECT v FROM s WHERE v = 2", "SELECT min(v) FROM s", write1, write2, "40001"),
		"write skew under a limit": scores +
			bothCommit("SELECT k FROM s ORDER BY k LIMIT 2", "SELECT k FROM s ORDER BY k LIMIT 1", write1, write2, "40001"),
		"write skew through open cursors": scores +
			bothCommit("DECLARE c CURSOR FOR TABLE s; FETCH 2 c", "DECLARE c CURSOR FOR TABLE s; FETCH 2 c", write1, write2, "40001"),
		"write skew by deletion": scores +
			bothCommit("TABLE s", "TABLE s", "DELETE FROM s WHERE k = 1", "UPDATE s SET k = -2 WHERE k = 2", "40001"),
		"write skew through an upsert": scores + bothCommit(
			"INSERT INTO s VALUES (2) ON CONFLICT DO NOTHING", "INSERT INTO s VALUES (1) ON CONFLICT DO NOTHING", write1, write2, "40001"),
		"write skew among more rows than are marked one by one": scores + `
			setup: INSERT INTO s SELECT g, g FROM generate_series(3001, 30000) g` + bothCommit(
			"SELECT count(*) FROM s WHERE k % 2 = 0", "SELECT count(*) FROM s WHERE k % 2 = 1",
			"UPDATE s SET note = 'a' WHERE k = 29999", "UPDATE s SET note = 'b' WHERE k = 29998", "40001"),
		"write skew after READ ONLY is rolled back": scores + bothCommit(
			"SAVEPOINT s; SET TRANSACTION READ ONLY; TABLE s; ROLLBACK TO s", "TABLE s", write1, write2, "40001"),
		"rows that a scan rejects were not read": scores + bothCommit(
			"SELECT FROM s WHERE k % 2 = 1", "SELECT FROM s WHERE k % 2 = 0",
			"UPDATE s SET note = 'a' WHERE k + 0 = 5", "UPDATE s SET note = 'b' WHERE k + 0 = 6", "COMMIT"),
		"inserts of any size conflict with no read": scores + bothCommit("SELECT count(*) FROM s", "SELECT count(*) FROM s",
			"INSERT INTO s SELECT generate_series(10001, 20000)", "INSERT INTO s SELECT generate_series(20001, 30000)", "COMMIT"),
		"inserts between the rows of a scan conflict with no read": `
			setup: INSERT INTO t VALUES (9, 90)` +
			bothCommit("TABLE t", "TABLE t", "INSERT INTO t VALUES (5); UPDATE t SET v = 0 WHERE k = 5",
				"INSERT INTO t VALUES (6)", "COMMIT"),
		"a foreign key's check is no read": scores + `
			setup: CREATE TABLE child (k int REFERENCES s)` +
			bothCommit("INSERT INTO child VALUES (2)", "INSERT INTO child VALUES (1)", write1, write2, "COMMIT"),
		"a duplicate can be caught": `
			a: ` + beginRepeatable + `; SELECT FROM t WHERE k = 4; SAVEPOINT s
			b: ` + beginRepeatable + `; INSERT INTO t VALUES (4); COMMIT
			a: INSERT INTO t VALUES (4) => 23505
			a: ROLLBACK TO s; INSERT INTO t VALUES (5); COMMIT => COMMIT`,
		"a reader goes on past a pivot unless it writes": `
			a: ` + beginRepeatable + `; SELECT 1
			b: ` + beginRepeatable + `; SELECT 1
			pivot: ` + beginRepeatable + `; SELECT v FROM t WHERE k = 2
			last: ` + beginRepeatable + `; SELECT v FROM t WHERE k = 3; UPDATE t SET v = 21 WHERE k = 2; COMMIT
			pivot: UPDATE t SET v = 11 WHERE k = 1; COMMIT
			a: SELECT v FROM t WHERE k = 1 => 10
			a: COMMIT => COMMIT
			b: SELECT v FROM t WHERE k = 1 => 10
			b: UPDATE t SET v = 31 WHERE k = 3 => 40001`,
		"a deferrable reader does not wait for it": `
			a: ` + beginRepeatable + `; UPDATE t SET v = 11 WHERE k = 1
			b: BEGIN ISOLATION LEVEL SERIALIZABLE READ ONLY DEFERRABLE; SELECT sum(v) FROM t => 60`,
		"snapshot allows write skew": scores + `
			a: SET txdb.repeatable_read = snapshot
			b: SET txdb.repeatable_read = snapshot` + bothCommit("TABLE s", "TABLE s", write1, write2, "COMMIT"),
	}
	onShards(t, func(t *testing.T, shards int) { playAll(t, txdb.Config{Shards: shards}, scripts) })
}

func TestRepeatableReadImportsASnapshot(t *testing.T) {
	url := start(t, txdb.Config{})
	exporter := connect(t, url)
	importer := connect(t, url)
	other := connect(t, url)
	exporter.do("CREATE TABLE t (k int PRIMARY KEY, v int); INSERT INTO t VALUES (1, 10), (2, 20)")
	begin := beginRepeatable + "; SET TRANSACTION SNAPSHOT '" +
		exporter.try(beginRepeatable+" READ ONLY; SELECT pg_export_snapshot()") + "'"
	equal(t, importer.try(begin+"; UPDATE t SET v = 0 WHERE k = 1; ROLLBACK"), "ROLLBACK")

	other.do(beginRepeatable + "; SELECT v FROM t WHERE k = 1; UPDATE t SET v = 0 WHERE k = 2; COMMIT")
	other.do("SELECT FROM pg_locks") // forgets the marks of the commit
	equal(t, importer.try(begin+"; SELECT v FROM t WHERE k = 2"), "20")
	equal(t, importer.try("UPDATE t SET v = 0 WHERE k = 1"), "40001")
	equal(t, len(importer.notices), 0)
}

// afterWait has a query wait for the lock on a row, while the holder makes a change.
func afterWait(lockedKey, change, query, want string) string {
	return scores + `
		a: BEGIN; SELECT FROM s WHERE k = ` + lockedKey + ` FOR UPDATE
		b: ` + beginLocking + `; ` + query + ` => waits
		a: ` + change + `; COMMIT
		b: => ` + want
}

func TestLockingRepeatableReadAfterAWait(t *testing.T) {
	const sink = "UPDATE s SET v = 0 WHERE k = 3000"
	scripts := map[string]string{
		"max":   afterWait("3000", sink, "SELECT max(v) FROM s", "2999"),
		"min":   afterWait("1", "UPDATE s SET v = 9999 WHERE k = 1", "SELECT min(v) FROM s", "2"),
		"top":   afterWait("3000", sink, "SELECT k FROM s ORDER BY v DESC LIMIT 2", "2999;2998"),
		"order": afterWait("1", "UPDATE s SET v = 5 - v WHERE k < 5", "SELECT k FROM s WHERE v < 5 ORDER BY v", "4;3;2;1"),
		"order of keys": afterWait("2", "UPDATE s SET k = -k WHERE k IN (2, 3)", "SELECT k FROM s WHERE k < 5 ORDER BY k",
			"-3;-2;1;4"),
		"order for update":    afterWait("3000", sink, "SELECT k FROM s ORDER BY v DESC LIMIT 1 FOR UPDATE", "2999"),
		"order with a filter": afterWait("3000", sink, "SELECT k FROM s WHERE k % 1000 = 0 ORDER BY v DESC LIMIT 2", "2000;1000"),
		"order with a filter that passes fewer rows than expected": afterWait("400", "UPDATE s SET v = 0 WHERE k = 400",
			"SELECT k FROM s WHERE CASE WHEN k IN (1, 400, 500) THEN 1 END IS NOT NULL ORDER BY v LIMIT 2", "400;1"),
		"count of moved rows": afterWait("2", "UPDATE s SET v = 0 WHERE k = 90", "SELECT count(*) FROM s WHERE v BETWEEN 0 AND 100",
			"100"),
		"count of moved keys":  afterWait("2", "UPDATE s SET k = -k WHERE k > 2000", "SELECT count(*) FROM s", "3000"),
		"count of a hand-over": afterWait("2", "UPDATE s SET v = 3 - v WHERE k < 3", "SELECT count(*) FROM s WHERE v + 0 = 2", "1"),
		"count of a list":      afterWait("2", "UPDATE s SET v = 0 WHERE k = 9", "SELECT count(*) FROM s WHERE v IN (0, 2, 9)", "2"),
		"count of an update": afterWait("2", "UPDATE s SET v = 0 WHERE k = 90", "UPDATE s SET note = '' WHERE v BETWEEN 0 AND 100",
			"UPDATE 100"),
		"a limit locks only its rows": scores + `
			a: ` + beginLocking + `; SELECT max(v) FROM s => 3000
			b: UPDATE s SET v = 0 WHERE k = 1 => UPDATE 1
			b: UPDATE s SET v = 0 WHERE k = 3000 => waits
			a: COMMIT
			b: => UPDATE 1`,
	}
	onShards(t, func(t *testing.T, shards int) { playAll(t, txdb.Config{Shards: shards}, scripts) })
}
