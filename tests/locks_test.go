package tests

import (
	"fmt"
	"testing"

	"github.com/txdb/txdb"
)

var lockScripts = map[string]string{
	"read committed rechecks the new version": `
		a: BEGIN; UPDATE t SET v = v + 1
		b: UPDATE t SET v = v * 2 WHERE v IN (10, 20, 21) => waits
		a: COMMIT
		b: => UPDATE 1
		b: SELECT v FROM t ORDER BY k => 11;42;31`,
	"a snapshot writer goes on if the other rolls back": `
		a: BEGIN; UPDATE t SET v = 0 WHERE k = 1
		b: BEGIN ISOLATION LEVEL SNAPSHOT; UPDATE t SET v = v + 1 WHERE k = 1 RETURNING v => waits
		a: ROLLBACK
		b: => 11`,
	"a duplicate waits for whoever may yet delete its row": `
		a: CREATE UNIQUE INDEX ON t (v); ALTER TABLE t ADD note text
		a: BEGIN; UPDATE t SET note = 'leaving' WHERE k = 1
		b: INSERT INTO t VALUES (4, 10) => waits
		a: DELETE FROM t WHERE k = 1; COMMIT
		b: => INSERT 0 1`,
	"an update under FOR UPDATE counts as a change of key": `
		b: BEGIN ISOLATION LEVEL SNAPSHOT; SELECT FROM t
		a: BEGIN; SELECT FROM t WHERE k = 1 FOR UPDATE; UPDATE t SET v = 0 WHERE k < 3; COMMIT
		b: SELECT v FROM t WHERE k = 2 FOR KEY SHARE => 20
		b: SELECT v FROM t WHERE k = 1 FOR KEY SHARE => 40001`,
	"an upsert waits for an unseen row before it fails": `
		b: BEGIN ISOLATION LEVEL SNAPSHOT; SELECT FROM t
		a: INSERT INTO t VALUES (4, 40)
		a: BEGIN; SELECT FROM t WHERE k = 4 FOR UPDATE
		b: INSERT INTO t VALUES (4, 0) ON CONFLICT (k) DO UPDATE SET v = 1 => waits
		a: COMMIT
		b: => 40001`,
	"a deadlock of three has one victim": `
		a: BEGIN; UPDATE t SET v = 1 WHERE k = 1
		b: BEGIN; UPDATE t SET v = 2 WHERE k = 2
		c: BEGIN; UPDATE t SET v = 3 WHERE k = 3
		a: UPDATE t SET v = 1 WHERE k = 2 => waits
		b: UPDATE t SET v = 2 WHERE k = 3 => waits
		c: UPDATE t SET v = 3 WHERE k = 1 => 40P01
		b: => UPDATE 1
		b: COMMIT
		a: => UPDATE 1
		a: COMMIT; SELECT v FROM t ORDER BY k => 1;1;2`,
	"deadlock_timeout picks the victim": `
		a: SET deadlock_timeout = '1h'; BEGIN; SELECT pg_advisory_xact_lock(1)
		b: SET deadlock_timeout = '10ms'; BEGIN; LOCK t
		a: SELECT count(*) FROM t => waits
		b: SELECT pg_advisory_xact_lock(1) => 40P01
		a: => 3`,
	"timeouts and NOWAIT": `
		a: BEGIN; SELECT FROM t WHERE k = 1 FOR UPDATE
		b: SELECT FROM t FOR SHARE NOWAIT => 55P03
		b: SELECT k FROM t ORDER BY k LIMIT 1 FOR UPDATE SKIP LOCKED => 2
		b: SET LOCAL lock_timeout = 10; DELETE FROM t => 55P03
		b: SET LOCAL statement_timeout = 10; DELETE FROM t => 57014
		b: SELECT count(*) FROM t => 3`,
	"table locks queue fairly": `
		a: BEGIN; SELECT FROM t
		b: BEGIN; LOCK t => waits
		c: SELECT count(*) FROM t => waits
		d: SELECT mode FROM pg_locks WHERE relation = 't'::regclass AND NOT granted ORDER BY 1 => AccessExclusiveLock;AccessShareLock
		d: SELECT count(*) FROM pg_stat_activity WHERE wait_event_type = 'Lock' => 2
		d: SELECT queued FROM txdb_waits ORDER BY 1 => f;t
		a: COMMIT
		b: => LOCK TABLE
		b: DELETE FROM t WHERE k = 1; COMMIT
		c: => 2`,
	"a savepoint gives back later locks": `
		a: BEGIN; SAVEPOINT s; UPDATE t SET v = 0 WHERE k = 1
		b: UPDATE t SET v = v + 1 WHERE k = 1 RETURNING v => waits
		a: SELECT 1/0 => 22012
		b: => 11`,
	"an idle transaction is ended": `
		a: BEGIN; DELETE FROM t; SET idle_in_transaction_session_timeout = 20
		b: UPDATE t SET v = 0 => UPDATE 3
		a: SELECT 1 => 25P03`,
	"a long transaction is ended": `
		a: BEGIN; DELETE FROM t; SET transaction_timeout = 20; SELECT pg_sleep(60) => 25P04
		b: UPDATE t SET v = 0 => UPDATE 3`,
	"a backend is cancelled, then terminated": `
		a: SELECT pg_advisory_lock(1, 2)
		b: SELECT pg_advisory_lock_shared(1, 2) => waits
		c: SELECT pg_cancel_backend(pid) FROM pg_locks WHERE NOT granted => t
		b: => 57014
		b: SELECT pg_try_advisory_lock(1, 2), pg_try_advisory_xact_lock(1) => f,t
		c: SELECT pg_terminate_backend(pid, 30000) FROM pg_locks WHERE locktype = 'advisory' => t
		b: SELECT pg_try_advisory_lock(1, 2), pg_advisory_unlock(1, 2), pg_advisory_unlock(1, 2) => t,t,f`,
	"a prepared transaction keeps its locks": `
		a: BEGIN; UPDATE t SET v = 0; PREPARE TRANSACTION 'g' => PREPARE TRANSACTION
		a: SELECT gid, database FROM pg_prepared_xacts => g,postgres
		a: SELECT sum(v) FROM t => 60
		a: UPDATE t SET v = v + 1 WHERE k = 1 RETURNING v => waits
		b: BEGIN; PREPARE TRANSACTION 'g' => 42710
		b: COMMIT PREPARED 'h' => 42704
		b: COMMIT PREPARED 'g' => COMMIT PREPARED
		a: => 1`,
	"a heuristic outcome stays on record": `
		a: BEGIN; DELETE FROM t; PREPARE TRANSACTION 'g'
		a: SELECT txdb_xa_resolve('g', 'rollback')
		a: SELECT count(*), (SELECT count(*) FROM txdb_xa_log WHERE gid = 'g') FROM t => 3,1
		a: SELECT txdb_xa_forget('g')
		a: COMMIT PREPARED 'g' => 42704`,
	"a lease fences its earlier holder": `
		a: UPDATE t SET v = txdb_lease_acquire('l', '1 hour') WHERE k = 1
		b: SELECT txdb_lease_acquire('l', '1 hour') IS NULL => t
		b: SELECT txdb_lease_check('l', NULL) => 22004
		a: BEGIN; SELECT txdb_lease_check('l', v), txdb_lease_renew('l', v, '2 hours') FROM t WHERE k = 1 => t,t
		a: DELETE FROM t WHERE k = 2
		b: SELECT txdb_lease_release('l', v), txdb_lease_acquire('l', '1 hour') > v FROM t WHERE k = 1 => t,t
		a: COMMIT => 55000
		b: SELECT count(*) FROM t => 3`,
	"cursor stability protects the current row": `
		a: SET txdb.read_committed = cursor_stability; BEGIN; DECLARE c CURSOR FOR SELECT v FROM t ORDER BY k
		a: FETCH c => 10
		b: UPDATE t SET v = 0 WHERE k = 1 => waits
		a: FETCH c => 20
		b: => UPDATE 1`,
	"conflicts and transactions are listed": `
		a: BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT FROM t WHERE k = 1
		b: BEGIN ISOLATION LEVEL SERIALIZABLE; DELETE FROM t WHERE k = 1
		c: SELECT table_name, key, isolation FROM txdb_conflicts JOIN txdb_transactions ON id = reader => t,(k)=(1),serializable`,
}

func TestLocks(t *testing.T) {
	onShards(t, func(t *testing.T, shards int) { playAll(t, txdb.Config{Shards: shards}, lockScripts) })
}

func TestDisconnectWhileWaiting(t *testing.T) {
	url := start(t, txdb.Config{})
	holder, leaver := connect(t, url), connect(t, url)
	holder.do("SELECT pg_advisory_lock(1)")
	leaver.do("SELECT pg_advisory_lock(2)")
	lost := leaver.send("SELECT pg_advisory_lock(1)")
	eventually(t, "it is blocked", func() bool { return holder.seesBlocked(leaver) })
	must(t, leaver.PgConn().Conn().Close())
	<-lost
	eventually(t, "its lock is free", func() bool { return holder.try("SELECT pg_try_advisory_lock(2)") == "t" })
}

func TestExportedSnapshot(t *testing.T) {
	url := start(t, txdb.Config{Shards: 3})
	exporter, importer := connect(t, url), connect(t, url)
	importer.do("CREATE TABLE t (k int PRIMARY KEY); INSERT INTO t VALUES (1)")
	id := exporter.try("BEGIN ISOLATION LEVEL SNAPSHOT; SELECT pg_export_snapshot()")
	importer.do("INSERT INTO t VALUES (2)")
	equal(t, importer.try(fmt.Sprintf("BEGIN ISOLATION LEVEL SNAPSHOT; SET TRANSACTION SNAPSHOT '%s'; TABLE t", id)), "1")
}
