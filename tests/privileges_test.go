package tests

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/txdb/txdb"
)

const (
	denied = "42501"
	users  = "\nsetup: CREATE USER ann; CREATE USER bob"
)

func TestEachPrivilege(t *testing.T) {
	address := start(t, txdb.Config{Shards: 3, History: time.Hour})
	admin := connect(t, address)
	admin.do(`CREATE USER ann; CREATE ROLE team; CREATE SCHEMA s; CREATE TABLE s.t (); GRANT SELECT ON s.t TO PUBLIC;
		CREATE TABLE t (k int PRIMARY KEY, v int); CREATE VIEW v AS SELECT * FROM t; CREATE SEQUENCE q; CREATE TYPE e AS ENUM ();
		CREATE TABLE own (k int); ALTER TABLE own OWNER TO ann; REVOKE USAGE ON TYPE e FROM PUBLIC;
			REVOKE TEMP ON DATABASE postgres FROM PUBLIC`)
	ann := connect(t, as(address, "ann", ""))
	for _, c := range []struct{ privilege, sql string }{
		{"SELECT ON t", "SELECT * FROM t WHERE k = 1"},
		{"SELECT (k) ON t", "SELECT k FROM t"},
		{"SELECT ON v", "SELECT * FROM v"},
		{"SELECT ON t", "COPY t TO STDOUT"},
		{"SELECT ON t", "EXPLAIN SELECT * FROM t"},
		{"SELECT ON t", "SELECT * FROM txdb_versions('t')"},
		{"SELECT ON t", "SELECT txdb_shard_of('t', 1)"},
		{"SELECT ON t", "BEGIN AS OF SYSTEM TIME '-1 microsecond'; SELECT * FROM t"},
		{"SELECT ON t", "SET txdb.dialect = mysql; SELECT * FROM `t`"},
		{"INSERT ON t", "INSERT INTO t VALUES (1, 1) ON CONFLICT DO NOTHING"},
		{"INSERT ON v", "INSERT INTO v VALUES (1, 1) ON CONFLICT DO NOTHING"},
		{"UPDATE ON t", "UPDATE t SET v = 2"},
		{"UPDATE (v) ON v", "UPDATE v SET v = 2"},
		{"UPDATE ON t", "BEGIN; LOCK t"},
		{"DELETE ON t", "DELETE FROM t"},
		{"TRUNCATE ON t", "TRUNCATE t"},
		{"MAINTAIN ON t", "REINDEX TABLE t"},
		{"REFERENCES ON t", "BEGIN; ALTER TABLE own ADD FOREIGN KEY (k) REFERENCES t"},
		{"USAGE ON q", "SELECT nextval('q'), currval('q')"},
		{"UPDATE ON q", "SELECT setval('q', 1)"},
		{"UPDATE ON q", "SELECT mysql_auto_increment('q', 5)"},
		{"SELECT ON q", "SELECT * FROM q"},
		{"USAGE ON SCHEMA s", "SELECT * FROM s.t"},
		{"CREATE ON SCHEMA public", "BEGIN; CREATE TABLE made ()"},
		{"USAGE ON TYPE e", "BEGIN; ALTER TABLE own ADD x e"},
		{"CREATE ON DATABASE postgres", "BEGIN; CREATE SCHEMA made"},
		{"TEMPORARY ON DATABASE postgres", "BEGIN; CREATE TEMP TABLE made ()"},
		{"team", "BEGIN; SET ROLE team"},
		{"pg_read_all_data", "SELECT * FROM s.t, t"},
		{"pg_write_all_data", "DELETE FROM t"},
	} {
		// The repeats put the statement in the plan cache.
		expect := func(refused bool) {
			for range 3 {
				err := ann.PgConn().Exec(t.Context(), c.sql).Close()
				if refused && code(err) != denied || !refused && err != nil {
					t.Errorf("%s, with %s %v: got %v", c.sql, c.privilege, !refused, err)
				}
				if ann.PgConn().TxStatus() != 'I' {
					ann.do("ROLLBACK")
				}
				if strings.Contains(c.sql, "dialect") {
					ann.do("SET txdb.dialect = 'postgres'")
				}
			}
		}
		expect(true)
		admin.do("GRANT " + c.privilege + " TO ann")
		expect(false)
		admin.do("REVOKE " + c.privilege + " FROM ann")
		expect(true)
	}

	load := func() string {
		_, err := ann.PgConn().CopyFrom(t.Context(), strings.NewReader("5\t5\n"), "COPY t FROM STDIN")
		return code(err)
	}
	equal(t, load(), denied)
	admin.do("GRANT INSERT ON t TO ann")
	equal(t, load(), "")
}

func TestPreparedStatementFollowsPrivileges(t *testing.T) {
	address := start(t, txdb.Config{})
	admin := connect(t, address)
	admin.do("CREATE USER ann; CREATE ROLE team ROLE ann; CREATE TABLE t AS SELECT 7 k")
	ann := connect(t, as(address, "ann", ""))
	run := func(c *client) string {
		result := c.PgConn().ExecPrepared(t.Context(), "read", nil, nil, nil).Read()
		return outcome(result, result.Err)
	}
	for _, c := range []*client{admin, ann} {
		_, err := c.PgConn().Prepare(t.Context(), "read", "SELECT k FROM t", nil)
		must(t, err)
	}
	equal(t, run(ann), denied)
	for _, step := range [][2]string{
		{"GRANT SELECT ON t TO team", "7"},
		{"BEGIN; REVOKE team FROM ann", "7"},
		{"COMMIT", denied},
		{"ALTER ROLE ann SUPERUSER", "7"},
		{"ALTER ROLE ann NOSUPERUSER", denied},
		{"BEGIN; GRANT team TO ann; PREPARE TRANSACTION 'g'", denied},
		{"COMMIT PREPARED 'g'", "7"},
		{"DROP ROLE ann", denied},
	} {
		admin.do(step[0])
		equal(t, run(ann), step[1])
	}
	equal(t, run(admin), "7")
	admin.do("SET ROLE pg_monitor")
	equal(t, run(admin), denied)
}

func TestPrivilegesBetweenConnections(t *testing.T) {
	playAll(t, txdb.Config{}, map[string]string{
		"prepared transactions": users + `
			ann@: BEGIN; PREPARE TRANSACTION 'a'; BEGIN; PREPARE TRANSACTION 'b'
			bob@: SELECT gid, owner, database FROM pg_prepared_xacts ORDER BY 1 => a,ann,postgres;b,ann,postgres
			bob@: COMMIT PREPARED 'a' => 42501
			bob@: ROLLBACK PREPARED 'a' => 42501
			bob@: SET txdb.dialect = mysql; XA COMMIT 'a' => 42501
			ann@: SELECT txdb_xa_resolve('a', 'commit') => 42501
			ann@: SELECT txdb_xa_forget('a') => 42501
			ann@: SELECT * FROM txdb_xa_log => 42501
			ann@2: COMMIT PREPARED 'a'
			setup: ROLLBACK PREPARED 'b'`,
		"cancel and activity": users + `
			setup: SELECT pg_advisory_lock(1)
			ann@: SELECT pg_advisory_lock(1) => waits
			bob@: SELECT query, state IS NULL FROM pg_stat_activity WHERE usename = 'ann' => <insufficient privilege>,t
			bob@: SELECT pg_cancel_backend(pid) FROM txdb_waits => 42501
			bob@: SELECT pg_terminate_backend(pid) FROM txdb_waits => 42501
			ann@2: SELECT trim(query) FROM pg_stat_activity WHERE wait_event_type = 'Lock' => SELECT pg_advisory_lock(1)
			ann@2: SELECT pg_cancel_backend(pid) FROM txdb_waits => t
			ann@: => 57014
			setup: GRANT pg_signal_backend, pg_monitor TO bob
			ann@: SELECT pg_advisory_lock(1) => waits
			bob@: SELECT state FROM pg_stat_activity WHERE wait_event_type = 'Lock' => active
			bob@: SELECT pg_cancel_backend(blocker_pid) FROM txdb_waits => 42501
			bob@: SELECT pg_terminate_backend(pid) FROM txdb_waits => t
			ann@: => 57P01`,
		"keys in lock views": users + `
			setup: GRANT SELECT (k) ON t TO ann
			a: BEGIN ISOLATION LEVEL SERIALIZABLE; UPDATE t SET v = 0 WHERE k = 2
			b: BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT v FROM t WHERE k = 2
			c: DELETE FROM t WHERE k = 2 => waits
			ann@: SELECT object FROM txdb_waits => key (k)=(2) of table "t"
			ann@: SELECT (SELECT max(key) FROM pg_locks), (SELECT max(key) FROM txdb_conflicts) => (k)=(2),(k)=(2)
			bob@: SELECT object, (SELECT count(key) FROM pg_locks), (SELECT count(key) FROM txdb_conflicts) FROM txdb_waits => table "t",0,0
			a: ROLLBACK
			c: => DELETE 1`,
		"leases": users + `
			ann@: SELECT txdb_lease_acquire('l', '1 hour') => 1
			bob@: SELECT txdb_lease_acquire('l', '1 hour') IS NULL => t
			bob@: SELECT txdb_lease_release('l', 1) => 42501
			bob@: SELECT txdb_lease_renew('l', 1, '1 microsecond') => 42501
			ann@2: SELECT txdb_lease_renew('l', 1, '1 hour'), txdb_lease_release('l', 1) => t,t
			bob@: SELECT txdb_lease_acquire('l', '1 hour') => 2`,
		"a stranger is refused without waiting for the lock": users + `
			a: BEGIN; SELECT * FROM t
			ann@: DROP TABLE t => 42501
			ann@: TRUNCATE t => 42501
			ann@: ALTER TABLE t ADD x int => 42501`,
		"a role is not dropped under a grant": users + `
			a: BEGIN; GRANT SELECT ON t TO ann
			b: DROP ROLE ann => waits
			a: COMMIT
			b: => 2BP01
			b: BEGIN; DROP ROLE bob
			a: GRANT SELECT ON t TO bob => waits
			b: COMMIT
			a: => 42704`,
		"grants at once are both kept": users + `
			a: BEGIN; GRANT SELECT ON t TO ann
			b: GRANT SELECT ON t TO bob => waits
			a: COMMIT
			b: => GRANT
			ann@: SELECT has_table_privilege('t', 'SELECT'), has_table_privilege('bob', 't', 'SELECT') => t,t`,
		"auto-increment needs only INSERT": users + `
			a: SET txdb.dialect = mysql; CREATE TABLE m (id int AUTO_INCREMENT PRIMARY KEY, v int)
			setup: GRANT INSERT ON m TO ann
			ann@: SET txdb.dialect = mysql; INSERT INTO m (v) VALUES (1); INSERT INTO m VALUES (NULL, 2), (9, 3)
			a: SELECT id FROM m ORDER BY id => 1;2;9`,
	})
}

func detail(err error) string {
	if e, ok := errors.AsType[*pgconn.PgError](err); ok {
		return e.Code + " " + e.Detail
	}
	return fmt.Sprint(err)
}

func TestKeysInErrors(t *testing.T) {
	address := start(t, txdb.Config{})
	admin := connect(t, address)
	admin.do(`CREATE USER ann; CREATE TABLE t (k text PRIMARY KEY, v int CHECK (v < 9), u text UNIQUE, d text UNIQUE DEFERRABLE,
		p text REFERENCES t);
		INSERT INTO t VALUES ('secret 1', 1, 'secret', 'secret', NULL), ('secret 2', 2, NULL, NULL, 'secret 1');
		CREATE VIEW small AS SELECT v FROM t WHERE v < 5 WITH CHECK OPTION;
		GRANT INSERT, UPDATE, DELETE, SELECT (v) ON t TO ann; GRANT ALL ON small TO ann`)
	ann := connect(t, as(address, "ann", ""))
	attempt := func(sql string) error { return ann.PgConn().Exec(t.Context(), sql).Close() }
	for _, readable := range []bool{false, true} {
		expect := func(sqlstate string, err error) {
			t.Helper()
			if got := detail(err); !strings.HasPrefix(got, sqlstate) || strings.Contains(got, "secret") != readable {
				t.Errorf("with SELECT %v: got %s, want %s", readable, got, sqlstate)
			}
			ann.do("ROLLBACK")
		}
		expect("23505", attempt("UPDATE t SET u = 'secret'"))
		expect("23505", attempt("UPDATE t SET d = 'secret'"))
		expect("23514", attempt("UPDATE t SET v = 9"))
		expect("44000", attempt("UPDATE small SET v = 6"))
		expect("23503", attempt("UPDATE t SET p = 'secret 3'"))
		expect("23503", attempt("DELETE FROM t WHERE v = 1"))

		ann.do("BEGIN ISOLATION LEVEL SNAPSHOT; SELECT 1")
		admin.do("UPDATE t SET v = v")
		expect(conflict, attempt("UPDATE t SET v = v"))

		ann.do("BEGIN; UPDATE t SET v = v WHERE v = 1")
		admin.do("BEGIN; UPDATE t SET v = v WHERE v = 2")
		waiting := admin.send("UPDATE t SET v = v WHERE v = 1; ROLLBACK")
		eventually(t, "the update waits", func() bool { return ann.seesBlocked(admin) })
		expect(deadlock, attempt("UPDATE t SET v = v WHERE v = 2"))
		equal(t, <-waiting, "ROLLBACK")
		admin.do("GRANT SELECT ON t TO ann")
	}
}

func TestRolesLogIn(t *testing.T) {
	var log bytes.Buffer
	config := txdb.Config{
		Dir: t.TempDir(), Access: txdb.Access{Password: "hunter0"},
		Logger: slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug})),
	}
	server, err := txdb.Start(config)
	must(t, err)
	admin, watcher := connect(t, server.URL()), connect(t, server.URL())
	for _, sql := range []string{
		"CREATE USER ann PASSWORD 'hunter1'; ALTER ROLE ann SET work_mem = '3MB'; CREATE USER bare",
		"create /* a */ role closed encrypted password\n$$hunter2$$",
		"CREATE USER late PASSWORD E'hunter3' VALID UNTIL '2001-01-01'",
		"CREATE USER limited PASSWORD 'hunter4' CONNECTION LIMIT 0",
		`ALTER USER ann PASSWORD "hunter5`,
	} {
		admin.try(sql)
		equal(t, watcher.try("SELECT count(*) FROM pg_stat_activity WHERE query ~ 'hunter[0-9]'"), "0")
	}
	equal(t, admin.try("SELECT count(*) FROM pg_authid WHERE rolpassword ~ 'hunter'"), "0")
	admin.do("CREATE DATABASE private")
	admin.do("REVOKE CONNECT ON DATABASE private FROM PUBLIC; CREATE TABLE t (); CREATE TABLE u (); GRANT SELECT ON t TO ann; " +
		"REVOKE ALL ON t, u FROM postgres")
	admin.do("SET ROLE ann; BEGIN; PREPARE TRANSACTION 'hers'")
	must(t, server.Close())

	server, err = txdb.Start(config)
	must(t, err)
	ann := as(server.URL(), "ann", "hunter1")
	play(t, ann, `
		a: SELECT current_user, current_setting('work_mem'), current_setting('is_superuser'), count(*) FROM t => ann,3MB,off,0
		a: SELECT * FROM u => 42501
		a: SET SESSION AUTHORIZATION postgres => 42501
		a: SET txdb.dialect = mysql; SET @@session.role = 'postgres' => 42501
		b: COMMIT PREPARED 'hers'`)
	for address, want := range map[string]string{
		as(ann, "ann", "hunter0"):                          wrongPassword("ann"),
		as(ann, "bare", ""):                                wrongPassword("bare"),
		as(ann, "late", "hunter3"):                         wrongPassword("late"),
		as(ann, "closed", "wrong"):                         wrongPassword("closed"),
		as(ann, "closed", "hunter2"):                       `28000 role "closed" is not permitted to log in`,
		as(ann, "limited", "hunter4"):                      `53300 too many connections for role "limited"`,
		ann + "&role=postgres":                             `42501 permission denied to set role "postgres"`,
		ann + "&deadlock_timeout=1":                        `42501 permission denied to set parameter "deadlock_timeout"`,
		strings.Replace(ann, "/postgres?", "/private?", 1): `42501 permission denied for database "private"`,
	} {
		equal(t, logIn(t, address), want)
	}
	must(t, server.Close())
	equal(t, strings.Contains(log.String(), "hunter"), false)
}
