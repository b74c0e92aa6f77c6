package tests

import (
	"io"
	"net"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/txdb/txdb"
)

func TestRoles(t *testing.T) {
	playAll(t, txdb.Config{Shards: 2, History: time.Hour}, map[string]string{
		"attributes": users + `
			ann@: CREATE ROLE made => 42501
			ann@: CREATE DATABASE made => 42501
			ann@: ALTER ROLE ann CREATEROLE => 42501
			ann@: ALTER ROLE bob PASSWORD 'x' => 42501
			ann@: SELECT rolpassword FROM pg_authid => 42501
			ann@: SELECT passwd FROM pg_shadow => 42501
			setup: REVOKE SELECT ON pg_class FROM PUBLIC => 0A000
			setup: ALTER ROLE ann CREATEROLE CREATEDB
			ann@: CREATE DATABASE made
			bob@: DROP DATABASE made => 42501
			ann@: CREATE ROLE made; ALTER ROLE made LOGIN; DROP ROLE made
			ann@: CREATE ROLE made SUPERUSER => 42501
			ann@: DROP ROLE bob => 42501
			ann@: ALTER ROLE postgres PASSWORD 'x' => 42501
			ann@: GRANT pg_read_all_data TO ann => 42501
			ann@: ALTER ROLE ann PASSWORD 'x'`,
		"membership": users + `
			setup: CREATE ROLE team; GRANT SELECT ON t TO team; GRANT team TO ann WITH INHERIT FALSE
			ann@: TABLE t => 42501
			ann@: SET ROLE team; SELECT current_user, session_user, count(*) FROM t => team,ann,3
			ann@: RESET ROLE; TABLE t => 42501
			ann@2: GRANT team TO bob => 42501
			setup: GRANT team TO ann WITH ADMIN OPTION
			ann@2: GRANT team TO bob WITH SET FALSE
			bob@: SELECT count(*) FROM t => 3
			bob@: SET ROLE team => 42501
			setup: GRANT ann TO team => 0LP01`,
		"ownership": users + `
			setup: GRANT ALL ON t TO ann; GRANT CREATE ON SCHEMA public TO ann, bob
			ann@: CREATE INDEX ON t (v) => 42501
			ann@: COMMENT ON TABLE t IS 'mine' => 42501
			ann@: ALTER TABLE t OWNER TO ann => 42501
			setup: ALTER TABLE t OWNER TO ann
			ann@: CREATE INDEX ON t (v); COMMENT ON TABLE t IS 'mine'
			ann@: ALTER TABLE t OWNER TO bob => 42501
			setup: DROP ROLE ann => 2BP01
			setup: REASSIGN OWNED BY ann TO bob; DROP OWNED BY ann
			ann@: TABLE t => 42501
			setup: DROP ROLE ann
			bob@: DROP TABLE t`,
		"grant option": users + `
			ann@: GRANT SELECT ON t TO bob => 42501
			setup: GRANT SELECT ON t TO ann WITH GRANT OPTION
			ann@: GRANT SELECT ON t TO bob
			bob@: SELECT count(*) FROM t => 3
			setup: REVOKE SELECT ON t FROM ann => 2BP01
			setup: REVOKE SELECT ON t FROM ann CASCADE
			bob@: SELECT count(*) FROM t => 42501`,
		"default privileges": users + `
			setup: ALTER DEFAULT PRIVILEGES IN SCHEMA public GRANT SELECT ON TABLES TO ann; CREATE TABLE u AS SELECT 7
			ann@: TABLE u => 7
			ann@: TABLE t => 42501
			bob@: TABLE u => 42501`,
		"a view reads as its owner": users + `
			setup: GRANT CREATE ON SCHEMA public TO ann
			ann@: CREATE VIEW v AS TABLE t; CREATE VIEW own WITH (security_invoker) AS TABLE t; GRANT ALL ON v, own TO bob
			bob@: SELECT count(*) FROM v => 42501
			setup: GRANT SELECT ON t TO ann
			bob@: SELECT count(*) FROM v => 3
			bob@: DELETE FROM v => 42501
			bob@: SELECT count(*) FROM own => 42501
			setup: GRANT SELECT ON t TO bob
			bob@: SELECT count(*) FROM own => 3`,
		"a write that reads needs SELECT": users + `
			setup: GRANT INSERT (k), UPDATE, DELETE, SELECT (k) ON t TO ann
			ann@: INSERT INTO t (k) VALUES (4) RETURNING k => 4
			ann@: INSERT INTO t VALUES (5, 5) => 42501
			ann@: UPDATE t SET k = v => 42501
			ann@: DELETE FROM t WHERE v = 10 => 42501
			ann@: DELETE FROM t RETURNING * => 42501
			ann@: INSERT INTO t (k) VALUES (1) ON CONFLICT (k) DO UPDATE SET k = t.v => 42501
			ann@: MERGE INTO t USING (SELECT) s ON v = 10 WHEN MATCHED THEN DELETE => 42501
			ann@: SELECT t FROM t => 42501
			ann@: SELECT k FROM t JOIN (SELECT 10 v) s USING (v) => 42501
			ann@: COPY (SELECT v FROM t) TO STDOUT => 42501
			ann@: CREATE TEMP TABLE copied AS TABLE t => 42501
			ann@: SELECT * FROM txdb_versions('t') => 42501
			setup: GRANT SELECT ON t TO bob
			bob@: SELECT FROM t FOR UPDATE => 42501`,
		"the past is read with today's privileges": users + `
			setup: GRANT SELECT ON t TO ann
			ann@: BEGIN AS OF SYSTEM TIME '-1 microsecond'; SELECT count(*) FROM t => 3
			setup: REVOKE SELECT ON t FROM ann; GRANT SELECT ON t TO bob
			ann@: SELECT count(*) FROM t => 42501`,
		"the commit log": users + `
			ann@: BEGIN; PREPARE TRANSACTION 'a'
			setup: ALTER ROLE bob SUPERUSER
			bob@: SELECT txdb_xa_resolve('a', 'commit'); SELECT * FROM txdb_xa_log; SELECT txdb_xa_forget('a')`,
		"stored settings": users + `
			setup: ALTER DATABASE postgres SET work_mem = '1MB'; ALTER ROLE ann SET work_mem = '2MB'
			setup: ALTER ROLE ann SET txdb.query_memory = '9MB'
			bob@: SHOW work_mem => 1MB
			ann@: SET work_mem = '5MB'; RESET work_mem; SHOW work_mem => 2MB
			ann@: ALTER ROLE ann IN DATABASE postgres SET work_mem = '3MB'; ALTER ROLE ann RESET ALL
			ann@2: SELECT current_setting('work_mem'), current_setting('txdb.query_memory') => 3MB,9MB
			ann@2: SELECT repeat('x', 10000000) => 53200
			ann@: ALTER ROLE ann SET txdb.query_memory = '1GB' => 42501
			ann@: ALTER ROLE bob SET work_mem = '1GB' => 42501
			ann@: ALTER DATABASE postgres RESET work_mem => 42501
			setup: ALTER ROLE ann SET work_mem = 'lots' => 22023
			setup: ALTER ROLE ann SET max_connections = 1 => 55P02
			setup: ALTER ROLE ALL SET work_mem = '1MB' => 0A000`,
		"what is not enforced is refused": users + `
			setup: REVOKE EXECUTE ON FUNCTION pg_sleep FROM PUBLIC => 0A000
			setup: COPY t TO PROGRAM 'true' => 0A000`,
	})
}

func TestConnectPrivilege(t *testing.T) {
	address := start(t, txdb.Config{})
	admin := connect(t, address)
	admin.do("CREATE USER ann; REVOKE CONNECT ON DATABASE postgres FROM PUBLIC")
	equal(t, logIn(t, as(address, "ann", "")), `42501 permission denied for database "postgres"`)
	admin.do("GRANT CONNECT ON DATABASE postgres TO ann")
	equal(t, logIn(t, as(address, "ann", "")), "ok")
}

func TestCancelNeedsTheKey(t *testing.T) {
	address := start(t, txdb.Config{})
	holder, waiter := connect(t, address), connect(t, address)
	holder.do("SELECT pg_advisory_lock(1)")
	done := waiter.send("SELECT 'locked' FROM pg_advisory_lock(1)")
	eventually(t, "the query waits", func() bool { return holder.seesBlocked(waiter) })

	socket, err := net.Dial("tcp", holder.PgConn().Conn().RemoteAddr().String())
	must(t, err)
	front := pgproto3.NewFrontend(socket, socket)
	front.Send(&pgproto3.CancelRequest{ProcessID: waiter.pid(), SecretKey: holder.PgConn().SecretKey()})
	must(t, front.Flush())
	_, err = io.ReadAll(socket) // the server hangs up once it has dealt with the request
	must(t, err)
	must(t, socket.Close())

	holder.do("SELECT pg_advisory_unlock(1)")
	equal(t, <-done, "locked")
}
