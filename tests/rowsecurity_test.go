package tests

import (
	"errors"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/txdb/txdb"
)

// hidden lets ann see the rows of t whose v is below 25.
const hidden = users + `
	setup: GRANT ALL ON t TO ann; ALTER TABLE t ENABLE ROW LEVEL SECURITY; CREATE POLICY low ON t USING (v < 25)`

func TestRowSecurity(t *testing.T) {
	playAll(t, txdb.Config{Shards: 2}, map[string]string{
		"system views": hidden + `
			ann@: SELECT FROM txdb_versions('t') => 42501
			a: BEGIN; UPDATE t SET v = 31 WHERE k = 3
			a: SELECT count(key) > 0 FROM pg_locks WHERE table_name = 't' => t
			ann@: SELECT count(key) FROM pg_locks => 0`,
		"a row that becomes hidden during a wait": hidden + `
			a: BEGIN; UPDATE t SET v = 99 WHERE k = 1
			ann@: UPDATE t SET v = 0 WHERE k = 1 AND 1 / (v - 99) < 1 RETURNING k => waits
			ann@2: MERGE INTO t USING (VALUES (1)) s (k) ON t.k = s.k WHEN MATCHED AND 1 / (v - 99) < 1 THEN DELETE => waits
			ann@3: SELECT k FROM t WHERE 1 / (v - 99) < 1 FOR UPDATE => waits
			a: COMMIT
			ann@3: => 2
			a: SELECT v FROM t WHERE k = 1 => 99`,
		"a cached plan follows the policy": hidden + `
			ann@: PREPARE n AS SELECT count(*) FROM t; EXECUTE n => 2
			setup: ALTER POLICY low ON t USING (v < 15)
			ann@: EXECUTE n => 1
			setup: ALTER ROLE ann BYPASSRLS
			ann@: EXECUTE n => 3`,
	})
}

// withPolicy returns a connection whose role sees one row in a hundred of the table d.
func withPolicy(t *testing.T) *client {
	c := connect(t, start(t, txdb.Config{}))
	c.do(`CREATE ROLE ann; CREATE TABLE d (id int PRIMARY KEY, team int, secret int CHECK (secret < 9)); CREATE TABLE mine (team int);
		INSERT INTO d SELECT i, i % 100, (i % 100 > 1)::int FROM generate_series(1, 1000) i; INSERT INTO mine VALUES (1);
		CREATE INDEX ON d (team); GRANT ALL ON d, mine TO ann; ALTER TABLE d ENABLE ROW LEVEL SECURITY;
		CREATE POLICY p ON d USING (team IN (TABLE mine));
		CREATE FUNCTION first_id() RETURNS int LANGUAGE plpgsql STABLE AS 'BEGIN RETURN 1; END'; SET ROLE ann`)
	return c
}

func TestKeysServeLookupsUnderAPolicy(t *testing.T) {
	c := withPolicy(t)
	for _, key := range []string{"1", "first_id()", "(SELECT 1)", "current_setting('extra_float_digits')::int", "ANY (ARRAY[first_id()])"} {
		equal(t, c.try("SELECT team FROM d WHERE id = "+key), "1")
		if plan := c.try("EXPLAIN SELECT * FROM d WHERE id = " + key); !strings.Contains(plan, "Index Cond: (d.id = ") {
			t.Errorf("id = %s is no lookup: %s", key, plan)
		}
	}
}

// Many hidden rows have the secret 1, and no row has 2.
func TestExplainTellsNothingOfHiddenRows(t *testing.T) {
	c := withPolicy(t)
	c.do("SET enable_nestloop = off")
	const explain = "EXPLAIN (ANALYZE, TIMING OFF, SUMMARY OFF) SELECT * FROM d WHERE secret = "
	equal(t, strings.ReplaceAll(c.try(explain+"2"), "secret = 2", "secret = 1"), c.try(explain+"1"))
}

func TestErrorsShowNoRowUnderAPolicy(t *testing.T) {
	c := withPolicy(t)
	for _, sql := range []string{"INSERT INTO d VALUES (2, 1, 0)", "UPDATE d SET secret = 9"} {
		_, err := c.Exec(t.Context(), sql)
		if e, ok := errors.AsType[*pgconn.PgError](err); !ok || e.Code[:2] != "23" || e.Detail != "" {
			t.Errorf("%s: %#v", sql, err)
		}
	}
}
