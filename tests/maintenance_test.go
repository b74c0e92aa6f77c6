package tests

import (
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/txdb/txdb"
)

func TestConcurrentRefresh(t *testing.T) {
	const view = `
		setup: CREATE MATERIALIZED VIEW m AS TABLE t; CREATE UNIQUE INDEX ON m (k); UPDATE t SET v = 0 WHERE k = 1`
	playAll(t, txdb.Config{Shards: 3}, map[string]string{
		"readers go on": view + `
			old: BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT sum(v) FROM m => 60
			a: BEGIN; REFRESH MATERIALIZED VIEW CONCURRENTLY m
			b: SELECT sum(v) FROM m => 60
			b: REFRESH MATERIALIZED VIEW CONCURRENTLY m => waits
			a: COMMIT
			old: SELECT sum(v) FROM m => 60
			a: SELECT sum(v) FROM m => 50`,
		"only changed rows are written": view + `
			a: REFRESH MATERIALIZED VIEW CONCURRENTLY m
			a: SELECT k FROM m WHERE xmin::text <> (SELECT xmin::text FROM m WHERE k = 2) => 1`,
	})
}

func TestDropDatabaseWithForce(t *testing.T) {
	address := start(t, txdb.Config{})
	admin := connect(t, address)
	admin.do("CREATE USER ann CREATEDB")
	ann := connect(t, as(address, "ann", ""))
	ann.do("CREATE DATABASE busy")
	inside := connect(t, strings.Replace(address, "/postgres?", "/busy?", 1))
	equal(t, inside.try("BEGIN; CREATE TABLE t (a int); SELECT current_database()"), "busy")
	equal(t, ann.try("DROP DATABASE busy WITH (FORCE)"), "42501")
	admin.do("DROP DATABASE busy WITH (FORCE)")
	equal(t, inside.try("SELECT 1"), "57P01")
}

func TestStatementEndsWithItsClient(t *testing.T) {
	address := start(t, txdb.Config{})
	monitor := connect(t, address)
	frontend, socket := startUp(t, address, "postgres")
	frontend.Send(&pgproto3.Query{String: "SET client_connection_check_interval = 1; SET tcp_keepalives_idle = 60"})
	frontend.Send(&pgproto3.Query{String: "DO 'BEGIN LOOP END LOOP; END'"})
	equal(t, frontend.Flush(), nil)
	const looping = "SELECT count(*) FROM pg_stat_activity WHERE query LIKE 'DO%'"
	eventually(t, "the loop runs", func() bool { return monitor.try(looping) == "1" })
	equal(t, socket.Close(), nil)
	eventually(t, "the loop ends", func() bool { return monitor.try(looping) == "0" })
}

func TestDatabaseWithAPreparedTransactionStays(t *testing.T) {
	url := start(t, txdb.Config{})
	admin := connect(t, url)
	admin.do("CREATE DATABASE busy")
	connect(t, url+"&dbname=busy").do("BEGIN; CREATE TABLE t (n int); PREPARE TRANSACTION 'p'")
	equal(t, admin.try("DROP DATABASE busy WITH (FORCE)"), "55006")
	connect(t, url+"&dbname=busy").do("COMMIT PREPARED 'p'")
	admin.do("DROP DATABASE busy WITH (FORCE)")
}
