package gateway

import (
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/txdb/txdb/pgwire/protocol"
)

func TestLostBlock(t *testing.T) {
	playBothWays(t, map[string]string{
		"fails at its next statement": `
			a: BEGIN; UPDATE t SET v = 0; SAVEPOINT s
			elect
			a: SELECT 1 => 40001 [E]
			a: SELECT 1 => 25P02 [E]
			a: ROLLBACK TO s => 40001 [E]
			a: ROLLBACK AND CHAIN => 25000 [E]
			a: ROLLBACK => ROLLBACK [I]
			a: SELECT sum(v) FROM t => 30`,
		"never seems to commit": `
			a: BEGIN; UPDATE t SET v = 0 WHERE k = 1
			b: BEGIN; UPDATE t SET v = 0 WHERE k = 2
			elect
			a: COMMIT => 40001 [I]
			b: PREPARE TRANSACTION 'x' => 40001 [I]
			a: SELECT sum(v) FROM t => 30`,
		"rolls back without an error": `
			a: BEGIN; UPDATE t SET v = 0
			lose answer
			a: ROLLBACK => ROLLBACK [I]`,
		"while it waits": `
			a: BEGIN
			a: SELECT pg_sleep(1000) => waits
			elect
			a: => 40001 [E]`,
		"with the answer to a statement": `
			a: BEGIN
			lose answer
			a: UPDATE t SET v = 0 => 40001 [E]
			a: COMMIT => 40001 [I]
			a: SELECT sum(v) FROM t => 30`,
		"that had failed": `
			a: BEGIN; SAVEPOINT s
			a: SELECT 1/0 => 22012 [E]
			elect
			a: SELECT 1 => 25P02 [E]
			a: ROLLBACK TO s => 40001 [E]`,
	})
}

func TestStatementInDoubt(t *testing.T) {
	playBothWays(t, map[string]string{
		"is not run again": `
			a: SELECT
			lose answer
			a: UPDATE t SET v = v + 1 => 40003 [I]
			a: SELECT sum(v) FROM t => 32
			lose request
			a: UPDATE t SET v = v + 1 => 40003 [I]
			a: SELECT sum(v) FROM t => 32`,
		"at the end of a block": `
			a: BEGIN; UPDATE t SET v = v + 1
			lose answer
			a: /* done */ END => 40003 [I]
			a: BEGIN; UPDATE t SET v = v + 1
			lose answer
			a: COMMIT AND CHAIN => 40003 [E]
			a: ROLLBACK; BEGIN; UPDATE t SET v = v + 1
			lose answer
			a: PREPARE TRANSACTION 'x' => 40003 [I]
			a: SELECT gid FROM pg_prepared_xacts => x
			lose answer
			a: COMMIT PREPARED 'x' => 40003 [I]
			a: SELECT sum(v) FROM t => 36`,
		"is not one that was never sent": `
			a: SELECT
			fail send
			a: UPDATE t SET v = v + 1 => UPDATE 2
			a: BEGIN; UPDATE t SET v = v + 1
			fail send
			a: COMMIT => 40001 [I]
			fail send
			fail send
			fail send
			a: UPDATE t SET v = v + 1 => 40001 [I]
			a: SELECT sum(v) FROM t => 32`,
		"in MySQL's dialect": `
			a: SET txdb.dialect = mysql
			a: BEGIN; UPDATE t SET v = v + 1
			lose answer
			a: UPDATE t SET v = v + 1 => 40001 [E]
			a: BEGIN => 40001 [I]
			a: BEGIN; UPDATE t SET v = v + 1
			lose answer
			a: BEGIN => 40003 [E]
			a: ROLLBACK; BEGIN; UPDATE t SET v = v + 1
			lose answer
			a: CREATE TABLE u (k int) => 40003
			a: ROLLBACK; SET autocommit = 0; UPDATE t SET v = v + 1
			lose answer
			a: SET autocommit = 1 => 40003
			b: SELECT sum(v) FROM t => 36`,
	})
	playAll(t, map[string]string{
		"among several": `
			a: SELECT
			lose answer
			a: BEGIN; UPDATE t SET v = v + 1; COMMIT => 40003 [I]
			a: BEGIN
			lose answer
			a: ROLLBACK; UPDATE t SET v = v + 1 => 40003 [I]
			lose answer
			a: BEGIN; UPDATE t SET v = v + 1 => UPDATE 2 [T]
			a: COMMIT; SELECT sum(v) FROM t => 36`,
		"after a change of dialect that its text does not show": `
			a: BEGIN; UPDATE t SET v = v + 1
			lose answer
			a: SELECT set_config('txdb.dialect', 'mysql', false); CREATE TABLE u (k int) => 40003
			b: SELECT sum(v) FROM t => 32`,
		"after a lost block took a change of dialect with it": `
			a: SET txdb.dialect = mysql
			a: BEGIN; SELECT set_config('txdb.dialect', 'postgres', 'on')
			elect
			lose answer
			a: ROLLBACK; BEGIN; UPDATE t SET v = v + 1; BEGIN => 40003
			b: SELECT sum(v) FROM t => 32`,
	})
}

func TestReadOutsideABlock(t *testing.T) {
	const bump = "CREATE FUNCTION bump() RETURNS int LANGUAGE sql AS 'UPDATE t SET v = v + 1 WHERE k = 1 RETURNING v'"
	playBothWays(t, map[string]string{
		"runs again": `
			a: SELECT
			lose answer
			a: SELECT sum(v) FROM t => 30
			lose request
			a: (SELECT count(*) FROM t WHERE random() < 2) => 2
			lose answer
			a: WITH locked AS (SELECT v FROM t FOR UPDATE) SELECT max(v) FROM locked => 20
			a: PREPARE total AS SELECT sum(v) FROM t
			lose answer
			a: EXECUTE total => 30
			a: SET txdb.dialect = mysql
			lose answer
			a: SELECT sum(v) FROM t => 30`,
		"finds no backend": `
			a: SELECT pg_sleep(1000) => waits
			depose
			a: => 57P03 [I]`,
		"is in doubt once it has written": `
			a: ` + bump + `
			lose answer
			a: SELECT bump() => 40003 [I]
			a: UPDATE t SET v = v => UPDATE 2
			lose answer
			a: WITH w AS (UPDATE t SET v = v + 1 RETURNING v) SELECT count(*) FROM w => 40003 [I]
			a: PREPARE raise AS UPDATE t SET v = v + 1
			lose answer
			a: EXECUTE raise => 40003 [I]
			lose answer
			a: SELECT * INTO copied FROM t => 40003 [I]
			a: SELECT sum(v) FROM copied => 35`,
		"is in doubt after a change that no rollback undoes": `
			a: CREATE SEQUENCE s
			lose answer
			a: SELECT setval('s', 7) => 40003 [I]
			lose answer
			a: SELECT txdb_lease_acquire('door', '1 hour') => 40003 [I]
			lose answer
			a: SELECT pg_notify('news', 'once') => 40003 [I]`,
	})
}

func TestLastingChangeInABlock(t *testing.T) {
	playBothWays(t, map[string]string{
		"is in doubt": `
			a: BEGIN
			lose answer
			a: SELECT txdb_lease_acquire('door', '1 hour') => 40003 [E]`,
	})
	playAll(t, map[string]string{
		"is not made again with the BEGIN before it": `
			a: CREATE SEQUENCE s
			lose answer
			a: BEGIN; SELECT setval('s', coalesce(pg_sequence_last_value('s'), 0) + 7) => 40003 [E]
			b: SELECT pg_sequence_last_value('s') => 7`,
	})
}

func TestPreparedCommitInDoubt(t *testing.T) {
	for name, requests := range map[string][]request{
		"statement":      {bind("", "commit"), executeAll, syncRequest},
		"named portal":   {&pgproto3.Execute{Portal: "p"}, syncRequest},
		"unnamed portal": {executeAll, syncRequest},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t, nil)
			conn := c.connect()
			conn.do("BEGIN; DELETE FROM t")
			portal := ""
			if name == "named portal" {
				portal = "p"
			}
			conn.send(parse("commit", "COMMIT"), bind(portal, "commit"), syncRequest)
			conn.expect("ParseComplete | BindComplete | ready T")
			c.inject(loseAnswer)
			conn.send(requests...)
			equal(t, conn.next(), "40003")
			equal(t, c.connect().try("SELECT count(*) FROM t"), "0")
		})
	}
}

func TestLossInsideARound(t *testing.T) {
	c := newCluster(t, nil)
	conn := c.connect()

	// What follows the loss is skipped up to Sync, and the next round runs.
	conn.send(append(run("BEGIN", "DELETE FROM t"), flushRequest)...)
	conn.expect("ParseComplete | BindComplete | BEGIN | ParseComplete | BindComplete | DELETE 2")
	c.elect()
	conn.send(append(run("INSERT INTO t VALUES (3, 30)"), flushRequest)...)
	conn.expect("40001")
	conn.send(append(run("COMMIT"), syncRequest, query("ROLLBACK"))...)
	conn.expect("ready E | ROLLBACK | ready I")

	// A round has one error.
	conn.send(parse("", "SELECT nothing"), flushRequest)
	conn.expect("42703")
	c.elect()
	conn.send(syncRequest)
	conn.expect("ready I")

	// Rows that the client has are not sent again.
	c.inject(loseAnswer)
	equal(t, conn.try("BEGIN; SELECT repeat('x', 1000) FROM generate_series(1, 100)"), "40001")
	equal(t, conn.TxStatus(), protocol.FailedBlock)
	conn.do("ROLLBACK")

	// The rest of a long message is not taken for requests.
	c.inject(loseRequest)
	equal(t, conn.try("DELETE FROM t /*"+strings.Repeat("x", 2*batchBytes)+"*/"), "40003")

	conn.send(query("BEGIN; COPY t FROM STDIN"), copyData("3\t30\n"))
	conn.expect("BEGIN | CopyInResponse")
	c.elect()
	conn.send(copyData(strings.Repeat("x", 2*batchBytes)), &pgproto3.CopyDone{}, query("ROLLBACK"))
	conn.expect("40001 | ready E | ROLLBACK | ready I")

	equal(t, conn.try("SELECT sum(k) FROM t"), "3")
}

func TestNoBackend(t *testing.T) {
	playBothWays(t, map[string]string{
		"leaves the connection usable": `
			a: SET work_mem = '7MB'
			depose
			a: DELETE FROM t => 57P03 [I]
			a: BEGIN => 57P03 [I]
			elect
			a: SELECT current_setting('work_mem'), count(*) FROM t => 7MB,2`,
		"and a lost block": `
			a: BEGIN
			b: BEGIN
			c: BEGIN
			depose
			a: SELECT 1 => 40001 [E]
			a: SELECT 1 => 57P03 [E]
			a: ROLLBACK
			a: SELECT 1 => 57P03 [I]
			b: COMMIT => 40001 [I]
			c: SELECT 1 => 40001 [E]
			elect
			c: COMMIT => 40001 [I]`,
	})
}

func TestPins(t *testing.T) {
	for name, pin := range map[string]struct{ take, free string }{
		"advisory lock":    {"SELECT pg_advisory_lock(1), pg_advisory_lock(1), pg_advisory_unlock(1)", "SELECT pg_advisory_unlock(1)"},
		"subscription":     {"LISTEN news", "UNLISTEN *"},
		"temporary table":  {"CREATE TEMP TABLE scratch (k int)", "DROP TABLE scratch"},
		"cursor WITH HOLD": {"DECLARE c CURSOR WITH HOLD FOR SELECT 1", "CLOSE c"},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t, nil)
			for _, change := range []func(){c.elect, c.handOver} {
				freed, discarded, pinned := c.connect(), c.connect(), c.connect()
				freed.do(pin.take)
				freed.do(pin.free)
				discarded.do(pin.take)
				discarded.do("DISCARD ALL")
				pinned.do(pin.take)
				change()
				pinned.expect("FATAL 57P01")
				equal(t, freed.try("SELECT 1"), "1")
				equal(t, discarded.try("SELECT 1"), "1")
			}
		})
	}
	playAll(t, map[string]string{
		"not what a rollback undoes": `
			a: BEGIN; LISTEN news; CREATE TEMP TABLE scratch (k int)
			a: DECLARE c CURSOR WITH HOLD FOR SELECT 1; SELECT pg_advisory_xact_lock(1)
			elect
			a: COMMIT => 40001 [I]`,
		"under a statement": `
			a: LISTEN news
			lose answer
			a: DELETE FROM t => FATAL 57P01`,
	})
}
