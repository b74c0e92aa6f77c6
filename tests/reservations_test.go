package tests

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/txdb/txdb"
)

// stockTable has two reservable columns, of which n is bounded on both sides.
const stockTable = `CREATE TABLE s (k int PRIMARY KEY, n int CHECK (n >= 0), sold bigint DEFAULT 0, cap int DEFAULT 100, ` +
	`note text UNIQUE, CONSTRAINT fits CHECK (n <= cap)); ` +
	`ALTER TABLE s ALTER n SET (txdb.reservable = true), ALTER sold SET (txdb.reservable); ` +
	`INSERT INTO s (k, n, note) VALUES (1, 10, 'a'), (2, 20, 'b'), (3, 30, 'c')`

// playOnStock runs each script in a database of its own that has stockTable.
func playOnStock(t *testing.T, url string, scripts map[string]string) {
	admin := connect(t, url)
	for name, script := range scripts {
		database := fmt.Sprint("d", rand.Uint32())
		admin.do("CREATE DATABASE " + database)
		inDatabase := strings.Replace(url, "/postgres?", "/"+database+"?", 1)
		t.Run(name, func(t *testing.T) { play(t, inDatabase, "setup: "+stockTable+script) })
	}
}

func TestReservations(t *testing.T) {
	onShards(t, func(t *testing.T, shards int) {
		playOnStock(t, start(t, txdb.Config{Shards: shards}), reservationScripts)
	})
}

var reservationScripts = map[string]string{
	"the forms of an addition": `
		a: BEGIN; UPDATE s SET n = n - 1 WHERE k = 1
		b: UPDATE s SET n = 2 + n WHERE k = 1 => UPDATE 1
		b: UPDATE s SET n = 1 + (n - 3) + 4 * k, sold = sold + 3::smallint WHERE k = 1
		b: UPDATE s AS x SET (n, sold) = (x.n + 1::bigint, (sold + 1.2)) WHERE note = 'a'
		b: UPDATE s SET n = n + d FROM (VALUES (1, 1), (1, 1), (2, 5)) v (id, d) WHERE k = id RETURNING k, cap => 1,100;2,100
		b: UPDATE s SET n = n + (SELECT count(*) FROM s) => UPDATE 3
		b: PREPARE p (int, int) AS UPDATE s SET n = n - $1 WHERE k = $2; EXECUTE p (1, 1); EXECUTE p (2, 1)
		b: SET plan_cache_mode = force_generic_plan; EXECUTE p (3, 1)
		b: CREATE VIEW v AS SELECT k AS id, n AS qty FROM s WHERE cap > 0; UPDATE v SET qty = qty + 7 WHERE id = 1
		b: WITH u AS (UPDATE s SET n = n + 1 WHERE k = 1 RETURNING k) SELECT n FROM s JOIN u USING (k) => 20
		b: UPDATE s SET sold = coalesce(sold, 0) + 1 WHERE tableoid > 0 AND ctid = (SELECT ctid FROM s WHERE k = 1)
		b: BEGIN; DECLARE c CURSOR FOR SELECT k FROM s WHERE k = 1; MOVE c; UPDATE s SET sold = sold + 1 WHERE CURRENT OF c; COMMIT
		a: COMMIT; SELECT n, sold FROM s ORDER BY k => 20,6;28,0;33,0`,
	"the bound holds whichever commit": `
		a: BEGIN; UPDATE s SET n = n - 6 WHERE k = 1
		b: BEGIN; UPDATE s SET n = n + 80 WHERE k = 1
		c: UPDATE s SET n = n - 5 WHERE k = 1 => 23514
		c: UPDATE s SET n = n + 11 WHERE k = 1 => 23514
		c: UPDATE s SET n = n - 4 WHERE k = 1 => UPDATE 1
		b: UPDATE s SET n = n - 81 WHERE k = 1 => 23514
		a: ROLLBACK
		c: UPDATE s SET n = n - 6 WHERE k = 1; SELECT n FROM s WHERE k = 1 => 0`,
	"escrow is kept for a savepoint, and given back with it": `
		a: BEGIN; UPDATE s SET n = n - 10 WHERE k = 1; UPDATE s SET n = n + 4 WHERE k = 1
		b: BEGIN; UPDATE s SET n = n - 4 WHERE k = 1; ROLLBACK
		a: SAVEPOINT p; UPDATE s SET n = n + 6 WHERE k = 1; UPDATE s SET n = n - 20 WHERE k = 2
		b: UPDATE s SET n = n - 5 WHERE k = 1 => 23514
		b: SELECT n FROM s WHERE k = 2 FOR UPDATE => waits
		a: ROLLBACK TO p; SELECT n FROM s ORDER BY k => 4;20;30
		b: => 20
		b: UPDATE s SET n = n - 20 WHERE k = 2
		a: DO $$ BEGIN UPDATE s SET n = n - 1 WHERE k = 1; UPDATE s SET n = n - 9 WHERE k = 1; EXCEPTION WHEN check_violation THEN END $$
		a: COMMIT; SELECT n FROM s ORDER BY k => 4;0;30`,
	"a check of two reservable columns": `
		a: ALTER TABLE s ADD CHECK (note = 'c' OR sold IS NULL OR NOT 2 * sold + 1 > coalesce(n, 0))
		a: BEGIN; UPDATE s SET n = n - 3 WHERE k IN (1, 3)
		b: UPDATE s SET sold = sold + 4 WHERE k = 1 => 23514
		b: UPDATE s SET sold = sold + 3 WHERE k = 1 => UPDATE 1
		b: UPDATE s SET sold = sold + 50 WHERE k = 3 => UPDATE 1`,
	"types and domains are bounds": `
		a: CREATE DOMAIN d AS numeric(4,1) CHECK (VALUE >= -1)
		a: CREATE TABLE u (i smallint, b bigint, x d, y numeric); INSERT INTO u VALUES (32760, -9223372036854775800, 990, 1)
		a: ALTER TABLE u ALTER i SET (txdb.reservable), ALTER b SET (txdb.reservable), ALTER x SET (txdb.reservable)
		a: ALTER TABLE u ALTER y SET (txdb.reservable)
		a: BEGIN; UPDATE u SET i = i + 5, b = b - 5, x = x + 9.04, y = y + 0.25
		b: UPDATE u SET i = i + 3 => 22003
		b: UPDATE u SET b = b - 4 => 22003
		b: UPDATE u SET x = x + 1 => 22003
		b: BEGIN; UPDATE u SET i = i + 2, b = b - 3, x = x - 990, y = y - 0.125
		c: UPDATE u SET x = x - 1.1 => 23514
		c: ALTER DOMAIN d ADD CHECK (VALUE <> 5) NOT VALID => 0A000
		b: COMMIT
		a: COMMIT; TABLE u => 32767,-9223372036854775808,9.0,1.125`,
	"NULL stays, and what does not commute is an ordinary write": `
		a: UPDATE s SET n = NULL WHERE k = 2
		a: BEGIN; UPDATE s SET n = n + 1, sold = sold + 1
		b: UPDATE s SET n = n - 50, sold = sold + 1 WHERE k = 2
		b: UPDATE s SET n = n + NULL::int WHERE k = 1 => waits
		c: UPDATE s SET n = n + 0.5 WHERE k = 3 => waits
		d: UPDATE s SET n = coalesce(n, 0) + 7 WHERE k = 2 => waits
		a: COMMIT
		b: => UPDATE 1
		c: => UPDATE 1
		d: => UPDATE 1
		a: SELECT n, sold FROM s ORDER BY k => ,1;7,2;32,1`,
	"a transaction sees its own, from the next statement on": `
		a: BEGIN; DECLARE early CURSOR FOR SELECT n FROM s ORDER BY k; UPDATE s SET n = n - 1 WHERE k = 1
		a: DECLARE later CURSOR FOR SELECT n FROM s ORDER BY k
		a: DO $$ BEGIN FOR i IN 1..50 LOOP UPDATE s SET n = n + 1 WHERE k = 1; END LOOP; END $$
		b: UPDATE s SET n = n - 5 WHERE k = 1; SELECT n FROM s WHERE k = 1 => 5
		a: FETCH ALL early => 10;20;30
		a: FETCH ALL later => 9;20;30
		a: SELECT n FROM s WHERE k = 1 => 54
		a: SET LOCAL enable_seqscan = off; SELECT n FROM s WHERE note = 'a' => 54
		a: SELECT k FROM s WHERE n > 30 ORDER BY k DESC => 1
		a: SELECT n FROM s WHERE k = 1 FOR KEY SHARE => 54
		a: UPDATE s SET n = n + (SELECT max(n) - 53 FROM s x WHERE x.k <= s.k) RETURNING (SELECT sum(n) FROM s) => 104;104;104
		a: COMMIT; SELECT n FROM s ORDER BY k => 55;21;31`,
	"a large scan sees them too": `
		a: INSERT INTO s (k, n) SELECT g, 0 FROM generate_series(4, 12000) g; ANALYZE s
		a: SET parallel_setup_cost = 0; SET min_parallel_table_scan_size = 0
		a: BEGIN; UPDATE s SET n = n + 1 WHERE k % 10 = 0; SELECT sum(n), count(*) FILTER (WHERE n = 1) FROM s => 1260,1200`,
	"a statement writes a row once": `
		a: BEGIN; WITH u AS (UPDATE s SET n = n + 1 WHERE k = 1 RETURNING k) UPDATE s SET n = n * 2 FROM u WHERE s.k = u.k => UPDATE 0
		a: COMMIT; SELECT n FROM s WHERE k = 1 => 11`,
	"a transaction goes on to write the row": `
		a: BEGIN; UPDATE s SET n = n - 1 WHERE k = 1
		b: BEGIN; UPDATE s SET n = n - 2 WHERE k = 1
		a: SAVEPOINT p; UPDATE s SET n = n * 2 WHERE k = 1 RETURNING n => waits
		b: COMMIT
		a: => 14
		a: UPDATE s SET n = n + 1 WHERE k = 1; SELECT n FROM s WHERE k = 1 => 15
		a: ROLLBACK TO p
		b: UPDATE s SET n = n - 8 WHERE k = 1 => 23514
		b: UPDATE s SET n = n - 3 WHERE k = 1
		a: COMMIT; SELECT n FROM s WHERE k = 1 => 4
		a: BEGIN; UPDATE s SET n = n + 1; UPDATE s SET k = 9 WHERE k = 1; DELETE FROM s WHERE k = 2; INSERT INTO s VALUES (2, 0)
		a: INSERT INTO s VALUES (3, 0) ON CONFLICT (k) DO UPDATE SET n = s.n * 2
		a: COMMIT; SELECT k, n FROM s ORDER BY k => 2,0;3,62;9,5`,
	"waits show, and can deadlock": `
		a: BEGIN; UPDATE s SET n = n - 1 WHERE k = 1
		b: BEGIN; UPDATE s SET n = n - 1 WHERE k = 1
		a: DELETE FROM s WHERE k = 1 => waits
		c: SELECT mode, granted FROM pg_locks WHERE table_name = 's' AND key > '' ORDER BY 1 => ForUpdateLock,f;ReserveLock,t;ReserveLock,t
		b: DELETE FROM s WHERE k = 1 => 40P01
		a: => DELETE 1`,
	"a reservation waits for a writer, and rechecks": `
		a: BEGIN; UPDATE s SET n = 3, note = 'z' WHERE k = 1; DELETE FROM s WHERE k = 2
		b: UPDATE s SET n = n - 4 WHERE k = 1 => waits
		c: UPDATE s SET n = n + 1 WHERE note < 'x' => waits
		d: BEGIN ISOLATION LEVEL SNAPSHOT; UPDATE s SET n = n + 1 WHERE k = 1 => waits
		a: COMMIT
		b: => 23514
		c: => UPDATE 1
		d: => 40001`,
	"a writer is passed by one generation of reservations": `
		a: BEGIN; UPDATE s SET n = n - 1 WHERE k = 1
		w: UPDATE s SET n = n * 2 WHERE k = 1 RETURNING n => waits
		b: BEGIN; UPDATE s SET n = n - 1 WHERE k = 1
		a: COMMIT
		c: UPDATE s SET n = n - 1 WHERE k = 1 => waits
		b: UPDATE s SET n = n - 1 WHERE k = 1; COMMIT
		w: => 14
		c: => UPDATE 1`,
	"reservations that let writers go first do not deadlock": `
		o: BEGIN; UPDATE s SET n = n - 1
		w1: UPDATE s SET cap = 99 WHERE k = 1 => waits
		w2: UPDATE s SET cap = 99 WHERE k = 2 => waits
		a: BEGIN; UPDATE s SET n = n - 1 WHERE k = 1
		b: BEGIN; UPDATE s SET n = n - 1 WHERE k = 2
		o: COMMIT
		a: UPDATE s SET n = n - 1 WHERE k = 2; COMMIT => waits
		b: UPDATE s SET n = n - 1 WHERE k = 1; COMMIT => COMMIT
		a: => COMMIT
		w1: => UPDATE 1
		w2: => UPDATE 1`,
	"a writer at a snapshot level fails after a reservation": `
		a: BEGIN ISOLATION LEVEL SNAPSHOT; SELECT FROM s
		b: UPDATE s SET n = n - 1 WHERE k = 1
		a: UPDATE s SET n = n - 2 WHERE k = 1; SELECT n FROM s WHERE k = 1 => 8
		a: UPDATE s SET cap = 50 WHERE k = 1 => 40001`,
	"reading the value is a read": `
		a: BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT n FROM s WHERE k = 1
		b: BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT sum(n) FROM s
		a: UPDATE s SET n = n - 1 WHERE k = 1
		b: UPDATE s SET n = n - 1 WHERE k = 1
		a: COMMIT
		b: COMMIT => 40001`,
	"a reservation reads its other columns": `
		a: BEGIN ISOLATION LEVEL SERIALIZABLE; UPDATE s SET n = n - 1 WHERE cap = 100 AND k <> 3 OR cap = 99
		b: BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT n FROM s WHERE k = 1; UPDATE s SET cap = 99 WHERE k = 3
		a: COMMIT
		b: COMMIT => 40001`,
	"a reservation reads that a row is missing": `
		a: BEGIN ISOLATION LEVEL SERIALIZABLE; UPDATE s SET n = n - 1 WHERE k IN (1, 4)
		b: BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT n FROM s WHERE k = 1; INSERT INTO s VALUES (4, 4)
		a: COMMIT
		b: COMMIT => 40001`,
	"a refusal is a read": `
		a: CREATE TABLE backorder (k int)
		a: BEGIN ISOLATION LEVEL SERIALIZABLE; SAVEPOINT p; UPDATE s SET n = n - 11 WHERE k = 1 => 23514
		b: BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT count(*) FROM backorder => 0
		a: ROLLBACK TO p; INSERT INTO backorder VALUES (1)
		b: UPDATE s SET n = n + 5 WHERE k = 1; COMMIT
		a: COMMIT => 40001`,
	"an admission that needs a later commit is serializable": `
		a: CREATE TABLE flag AS SELECT false AS up
		b: BEGIN ISOLATION LEVEL SERIALIZABLE; TABLE flag => f
		c: BEGIN ISOLATION LEVEL SERIALIZABLE; TABLE flag => f
		d: BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT
		a: BEGIN ISOLATION LEVEL SERIALIZABLE; UPDATE s SET n = n - 8 WHERE k = 1; COMMIT
		a: BEGIN ISOLATION LEVEL SERIALIZABLE; UPDATE s SET n = n + 50 WHERE k = 1; UPDATE flag SET up = true; COMMIT
		c: UPDATE s SET n = n - 1 WHERE k = 1; COMMIT => COMMIT
		b: UPDATE s SET n = n - 5 WHERE k = 1 => 40001
		d: UPDATE s SET n = n - 5 WHERE k = 1; COMMIT => COMMIT`,
	"triggers fire with the statement": `
		a: CREATE TABLE log (change int)
		a: CREATE FUNCTION log() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO log VALUES (NEW.n - OLD.n); RETURN NEW; END'
		a: CREATE TRIGGER t1 BEFORE UPDATE ON s FOR EACH ROW EXECUTE FUNCTION log()
		a: CREATE TRIGGER t2 AFTER UPDATE OF n ON s FOR EACH ROW WHEN (NEW.n < OLD.n) EXECUTE FUNCTION log()
		a: BEGIN; UPDATE s SET n = n - 1 WHERE k = 1
		b: UPDATE s SET n = n + 3 WHERE k = 1
		a: COMMIT; SELECT * FROM log ORDER BY 1 => -1;-1;3
		a: BEGIN ISOLATION LEVEL SERIALIZABLE; UPDATE s SET n = n - 1 WHERE k = 1
		b: BEGIN ISOLATION LEVEL SERIALIZABLE; UPDATE s SET n = n - 1 WHERE k = 1; COMMIT
		a: COMMIT => 40001
		a: CREATE FUNCTION stamp() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.note = NEW.n; RETURN nullif(NEW, OLD); END'
		a: CREATE TRIGGER t3 BEFORE UPDATE ON s FOR EACH ROW EXECUTE FUNCTION stamp()
		a: UPDATE s SET n = n - 1 WHERE k = 1 => 0A000
		a: UPDATE s SET n = 11 WHERE k = 1 RETURNING note => 11
		a: UPDATE s SET n = n + 0 WHERE k = 1 => UPDATE 0`,
	"DDL waits for reservations, and writes its own first": `
		a: BEGIN; UPDATE s SET n = n - 1 WHERE k = 1
		b: ALTER TABLE s ALTER n RESET (txdb.reservable) => waits
		a: ALTER TABLE s ALTER n TYPE numeric(5,1), ADD m int DEFAULT 7, ALTER m SET (txdb.reservable), DROP sold
		a: UPDATE s SET m = m + 1, n = n + 1 WHERE k = 2; COMMIT
		b: => ALTER TABLE
		b: ALTER TABLE s ADD late int DEFAULT 5, ALTER late SET (txdb.reservable)
		a: BEGIN; UPDATE s SET late = late + 1, m = m + 1 WHERE k = 3
		b: UPDATE s SET late = late + 1 WHERE k = 3
		a: COMMIT; SELECT n, m, late FROM s ORDER BY k => 9.0,7,5;21.0,8,5;30.0,8,7
		a: BEGIN; UPDATE s SET m = m + 1; TRUNCATE s; COMMIT; SELECT count(*) FROM s => 0`,
	"an index is built beside reservations": `
		a: BEGIN; UPDATE s SET n = n - 1 WHERE k = 1
		b: CREATE INDEX CONCURRENTLY ON s (cap) => waits
		c: UPDATE s SET n = n - 1 WHERE k = 1
		a: COMMIT
		b: => CREATE INDEX
		b: SET enable_seqscan = off; SELECT sum(n) FROM s WHERE cap = 100 => 58`,
	"a child with more columns": `
		a: CREATE TABLE child (extra int) INHERITS (s); INSERT INTO child (k, n, extra) VALUES (4, 40, 7)
		a: ALTER TABLE s ALTER n SET (txdb.reservable)
		a: BEGIN ISOLATION LEVEL SERIALIZABLE; UPDATE s SET n = n + 2
		b: BEGIN ISOLATION LEVEL SERIALIZABLE; UPDATE s SET n = n + 1; COMMIT => COMMIT
		a: COMMIT; SELECT n, extra FROM child => 43,7`,
	"partitions": `
		a: CREATE TABLE p (k int, n int CHECK (n >= 0)) PARTITION BY LIST (k); CREATE TABLE p1 PARTITION OF p FOR VALUES IN (1)
		a: ALTER TABLE p ALTER n SET (txdb.reservable); CREATE TABLE p2 PARTITION OF p (CHECK (n < 8)) FOR VALUES IN (2)
		a: CREATE TABLE p3 (n int, k int, CONSTRAINT p_n_check CHECK (n >= 0)); ALTER TABLE p ATTACH PARTITION p3 FOR VALUES IN (3)
		a: INSERT INTO p VALUES (1, 5), (2, 5), (3, 5); ALTER TABLE p ALTER k SET (txdb.reservable) => 0A000
		a: INSERT INTO p VALUES (1, 5), (2, 5), (3, 5)
		a: BEGIN ISOLATION LEVEL SERIALIZABLE; UPDATE p SET n = n + 2
		b: UPDATE p SET n = n + 1 WHERE k = 2 => 23514
		b: BEGIN ISOLATION LEVEL SERIALIZABLE; UPDATE p SET n = n - 1 WHERE k < 3; UPDATE p1 SET n = n - 1; COMMIT
		b: UPDATE p SET n = n - 1 WHERE k = 3 => waits
		a: COMMIT
		b: => UPDATE 1
		a: SELECT n FROM p ORDER BY k => 5;6;6`,
}

// TestReservationsDoNotConflict has two transactions reserve two rows in opposite orders, and refer to them, at each pair of levels.
func TestReservationsDoNotConflict(t *testing.T) {
	levels := []string{
		"BEGIN", "BEGIN ISOLATION LEVEL SNAPSHOT", "BEGIN ISOLATION LEVEL REPEATABLE READ", "BEGIN ISOLATION LEVEL SERIALIZABLE",
		"SET txdb.repeatable_read = locking; COMMIT; BEGIN ISOLATION LEVEL REPEATABLE READ",
	}
	const locksWhatItReads = 4 // also to check a foreign key
	refer := func(level, k int) string {
		if level == locksWhatItReads {
			return ""
		}
		return fmt.Sprintf("; INSERT INTO line VALUES (%d)", k)
	}
	script := "\nsetup: CREATE TABLE line (k int REFERENCES s)"
	for i, first := range levels {
		for j, second := range levels {
			script += strings.NewReplacer("a:", fmt.Sprintf("a%d:", i), "b:", fmt.Sprintf("b%d:", j)).Replace(`
				a: ` + first + `; UPDATE s SET sold = sold + 1 WHERE k = 1` + refer(i, 2) + `
				b: ` + second + `; UPDATE s SET sold = sold + 1 WHERE note = 'b'` + refer(j, 1) + `
				c: UPDATE s SET sold = sold + 1 => UPDATE 3
				a: UPDATE s SET sold = sold + 1 WHERE k + 0 = 2 => UPDATE 1
				b: UPDATE s SET sold = sold + 1 WHERE k < 2 => UPDATE 1
				b: COMMIT => COMMIT
				a: COMMIT => COMMIT`)
		}
	}
	script += "\nc: SELECT sold FROM s ORDER BY k => 75;75;25"
	playOnStock(t, start(t, txdb.Config{Shards: 3}), map[string]string{"ssi": script})
	playOnStock(t, start(t, txdb.Config{Settings: map[string]string{"txdb.serializable": "locking"}}), map[string]string{
		"locking": script,
		"a locking read and a reservation exclude each other": `
			a: BEGIN; UPDATE s SET n = n - 1 WHERE k = 1
			b: BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT sum(n) FROM s => waits
			a: COMMIT
			b: => 59
			a: UPDATE s SET n = n - 1 WHERE k = 1 => waits
			b: COMMIT
			a: => UPDATE 1`,
	})
}

func TestOtherWritesWaitForReservations(t *testing.T) {
	script := "\nsetup: CREATE VIEW plenty AS SELECT * FROM s WHERE n > 0"
	for _, sql := range []string{
		"UPDATE s SET n = 5", "UPDATE s SET n = n", "UPDATE s SET n = 50 - n", "UPDATE s SET n = n + n", "UPDATE s SET n = (n + 1) * 1",
		"UPDATE s SET n = coalesce(n + 1, 0)", "UPDATE s SET n = n + sold", "UPDATE s SET n = n + 1::float8",
		"UPDATE s SET n = (n + 1)::numeric(3,-1)",
		"UPDATE s SET n = n + 1, cap = cap + 1", "UPDATE s SET cap = 99", "UPDATE s SET n = n - 1 WHERE n > 0",
		"UPDATE s SET n = n + 1 WHERE sold = 0", "UPDATE s SET n = n + 1 WHERE s::text > ''",
		"UPDATE s SET n = n + 1 WHERE xmin::text > ''",
		"UPDATE s SET n = n + 1 WHERE EXISTS (SELECT WHERE n > 0)", "UPDATE s SET n = n + 1 RETURNING n", "UPDATE plenty SET n = n - 1",
		"UPDATE s SET n = n + 1 FROM generate_series(1, 50) g WHERE g = n", "DELETE FROM s", "SELECT FROM s FOR SHARE",
		"INSERT INTO s VALUES (1, 0) ON CONFLICT (k) DO UPDATE SET n = s.n + 1",
		"MERGE INTO s USING (SELECT 1 AS id) x ON k = id WHEN MATCHED THEN UPDATE SET n = n + 1",
	} {
		script += `
			a: BEGIN; UPDATE s SET n = n - 1 WHERE k = 1
			b: BEGIN; ` + sql + ` => waits
			c: SELECT count(pg_cancel_backend(pid)) FROM pg_locks WHERE NOT granted => 1
			b: => 57014
			b: ROLLBACK
			a: ROLLBACK`
	}
	playOnStock(t, start(t, txdb.Config{}), map[string]string{"each": script})
}

// TestReservableColumnRefuses runs each definition after the column is made reservable, and before.
func TestReservableColumnRefuses(t *testing.T) {
	c := connect(t, start(t, txdb.Config{}))
	c.do("CREATE TABLE parent (n int PRIMARY KEY); CREATE DOMAIN odd AS int CHECK (VALUE % 2 = 1)")
	c.do("CREATE FUNCTION ok(int) RETURNS bool IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN true; END'")
	const create, set = "CREATE TABLE r (k int, n int NOT NULL)", "ALTER TABLE r ALTER n SET (txdb.reservable = on)"
	for sql, named := range map[string]string{
		"CREATE INDEX i ON r (n)":                                          `index "i"`,
		"CREATE INDEX CONCURRENTLY i ON r ((k + n))":                       `index "i"`,
		"CREATE INDEX i ON r (k) INCLUDE (n)":                              `index "i"`,
		"CREATE INDEX i ON r (k) WHERE n > 0":                              `index "i"`,
		"ALTER TABLE r ADD PRIMARY KEY (k, n)":                             `index "r_pkey"`,
		"ALTER TABLE r ADD g int GENERATED ALWAYS AS (n * 2) STORED":       `generated column "g"`,
		"ALTER TABLE r ALTER n ADD GENERATED BY DEFAULT AS IDENTITY":       "be generated",
		"ALTER TABLE r ADD CONSTRAINT f FOREIGN KEY (n) REFERENCES parent": `foreign key "f"`,
		"ALTER TABLE r SET (shard_key = n)":                                "shard key",
		"CREATE POLICY p ON r USING (n > 0)":                               `policy "p"`,
		"ALTER TABLE r ALTER n TYPE float8":                                "double precision",
		"ALTER TABLE r ALTER n TYPE odd":                                   `"odd_check"`,
		"ALTER TABLE r ADD CONSTRAINT c CHECK (n <> 5)":                    `"c"`,
		"ALTER TABLE r ADD CONSTRAINT c CHECK (NOT n = 5) NOT VALID":       `"c"`,
		"ALTER TABLE r ADD CONSTRAINT c CHECK (n < 0 OR n > 5)":            `"c"`,
		"ALTER TABLE r ADD CONSTRAINT c CHECK (n NOT BETWEEN 0 AND 5)":     `"c"`,
		"ALTER TABLE r ADD CONSTRAINT c CHECK (n IN (1, 3))":               `"c"`,
		"ALTER TABLE r ADD CONSTRAINT c CHECK (n * n > 4)":                 `"c"`,
		"ALTER TABLE r ADD CONSTRAINT c CHECK (n::text > '4')":             `"c"`,
		"ALTER TABLE r ADD CONSTRAINT c CHECK (n > 0 AND ok(k))":           `"c"`,
		"ALTER TABLE r ADD CONSTRAINT c CHECK (n > random())":              `"c"`,
		"ALTER TABLE r ADD CONSTRAINT c CHECK ((n > 5) = (n > 9))":         `"c"`,
	} {
		for _, order := range [][2]string{{set, sql}, {sql, set}} {
			c.do(create)
			c.do(order[0])
			err := c.PgConn().Exec(t.Context(), order[1]).Close()
			if code(err) != "0A000" || !strings.Contains(err.Error(), named) {
				t.Errorf("%s, after %s: got %v", order[1], order[0], err)
			}
			c.do("DROP TABLE r")
		}
	}
	c.do(create + "; CREATE MATERIALIZED VIEW m AS SELECT 1 AS n")
	equal(t, c.try("ALTER TABLE r ALTER n SET (txdb.reservable = maybe)"), "22023")
	equal(t, c.try("ALTER TABLE r ALTER n SET (reservable = true)"), "22023")
	equal(t, c.try("ALTER MATERIALIZED VIEW m ALTER n SET (txdb.reservable)"), "0A000")
	c.do(set + ", ALTER n SET (n_distinct = 5); ALTER TABLE r RENAME n TO m")
	const options = "SELECT attoptions FROM pg_attribute WHERE attrelid = 'r'::regclass AND attname = 'm'"
	equal(t, c.try(options), "{txdb.reservable=on,n_distinct=5}")
	equal(t, strings.Contains(c.try("EXPLAIN UPDATE r SET m = m + 1"), "Reserves: m"), true)
	c.do("ALTER TABLE r ALTER m SET (txdb.reservable = false); CREATE INDEX ON r (m); ALTER TABLE r ALTER m RESET (txdb.reservable)")
	equal(t, c.try(options), "{n_distinct=5}")
}

func TestRefusedReservationExplains(t *testing.T) {
	url := start(t, txdb.Config{})
	a, b := connect(t, url), connect(t, url)
	a.do(stockTable + "; CREATE ROLE clerk; GRANT SELECT, UPDATE ON s TO clerk; CREATE POLICY own ON s USING (k = 1)")
	a.do("COMMIT; ALTER TABLE s ENABLE ROW LEVEL SECURITY; COMMIT; BEGIN; UPDATE s SET n = n - 8 WHERE k = 1")
	for role, detail := range map[string]string{"postgres": "could have (n)=(-3).", "clerk": "could fail the check."} {
		b.do("SET ROLE " + role)
		_, err := b.Exec(t.Context(), "UPDATE s SET n = n - $1 WHERE k = $2", 5, 1)
		e, _ := errors.AsType[*pgconn.PgError](err)
		if e == nil || e.ConstraintName != "s_n_check" || !strings.HasSuffix(e.Detail, detail) {
			t.Errorf("%s got %#v", role, err)
		}
	}
}

func TestReservationsAreLimited(t *testing.T) {
	play(t, start(t, txdb.Config{}), "a: "+stockTable+`
		a: ALTER TABLE s ADD filler text; INSERT INTO s (k, n, filler) SELECT g, 0, repeat('x', 1000000) FROM generate_series(4, 40) g
		a: UPDATE s SET n = n + 1 => 54000
		a: UPDATE s SET n = n + 1 WHERE n IS NOT NULL => UPDATE 40`)
}

// TestReservationsSellOutExactly has clients take from two rows, in either order, until they are refused.
func TestReservationsSellOutExactly(t *testing.T) {
	onShards(t, func(t *testing.T, shards int) {
		url := start(t, txdb.Config{Shards: shards})
		c := connect(t, url)
		c.do(stockTable + "; UPDATE s SET cap = 1000, n = 100 * k + 200")
		var sold atomic.Int64
		var clients sync.WaitGroup
		for i, level := range []string{"READ COMMITTED", "SNAPSHOT", "REPEATABLE READ", "SERIALIZABLE", "SERIALIZABLE", "READ COMMITTED"} {
			buyer := connect(t, url)
			const take = "UPDATE s SET n = n - 1, sold = sold + 1 WHERE k = %d; "
			sale := fmt.Sprintf("BEGIN ISOLATION LEVEL %s; "+take+take+"COMMIT", level, 1+i%2, 2-i%2)
			clients.Go(func() {
				result := buyer.try(sale)
				for ; result == "COMMIT"; result = buyer.try(sale) {
					sold.Add(1)
				}
				equal(t, result, "23514")
			})
		}
		clients.Wait()
		equal(t, sold.Load(), 300)
		equal(t, c.try("SELECT n, sold FROM s WHERE k < 3 ORDER BY k"), "0,300;100,300")
	})
}

func TestReservationsInTheChangeFeed(t *testing.T) {
	onShards(t, func(t *testing.T, shards int) {
		play(t, start(t, txdb.Config{Shards: shards}), withSlot(`
			a: INSERT INTO t VALUES (1, 10), (2, 20); ALTER TABLE t ALTER v SET (txdb.reservable)
			a: CHANGES => BEGIN;@INSERT: k=1 v=10;@INSERT: k=2 v=20;COMMIT
			a: BEGIN; UPDATE t SET v = v + 1 WHERE k = 1; UPDATE t SET v = v + 2 WHERE k = 1; PREPARE TRANSACTION 'p'
			b: BEGIN; UPDATE t SET v = v - 5 WHERE k = 1; SAVEPOINT s; UPDATE t SET v = v - 1; ROLLBACK TO s; COMMIT
			a: COMMIT PREPARED 'p'
			a: CHANGES => BEGIN;@UPDATE: k=1 v=5;COMMIT;BEGIN;@UPDATE: k=1 v=8;COMMIT
			a: ALTER TABLE t REPLICA IDENTITY FULL
			a: BEGIN; UPDATE t SET v = v + 1 WHERE k = 1; DELETE FROM t WHERE k = 1; COMMIT
			a: CHANGES => BEGIN;@UPDATE: old-key: k=1 v=8 new-tuple: k=1 v=9;@DELETE: k=1 v=9;COMMIT
			a: BEGIN; UPDATE t SET v = v + 1; ALTER TABLE t ALTER v TYPE bigint; COMMIT
			a: CHANGES => BEGIN;@UPDATE: old-key: k=2 v=20 new-tuple: k=2 v=21;COMMIT
			a: INSERT INTO t SELECT g, 0 FROM generate_series(3, 9000) g
			a: UPDATE t SET v = v + 7
			a: SELECT count(*) FROM (CHANGES) c WHERE data LIKE '%:0 new-tuple%:7' => 8998`))
	})
}

func TestANewSlotWaitsForReservations(t *testing.T) {
	url := start(t, txdb.Config{})
	a, b := connect(t, url), connect(t, url)
	a.do(stockTable)
	a.do("BEGIN; UPDATE s SET n = n - 1 WHERE k = 1")
	created := b.send("SELECT slot_name FROM pg_create_logical_replication_slot('s', 'test_decoding')")
	monitor := connect(t, url)
	eventually(t, "the slot is being made", func() bool { return monitor.try("SELECT count(*) FROM pg_replication_slots") == "1" })
	equal(t, len(created), 0)
	a.do("COMMIT")
	equal(t, <-created, "s")
	equal(t, b.try(changesOf("s")), "SELECT 0")
}
