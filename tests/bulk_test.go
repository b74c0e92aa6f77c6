package tests

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/txdb/txdb"
)

// A new index is sorted, in memory, on disk or in parts. It must hold the entries that writing each row would have given it.
func TestABuiltIndexMatchesItsTable(t *testing.T) {
	onShards(t, func(t *testing.T, shards int) {
		url, stopAndCheck := startChecked(t, txdb.Config{Shards: shards})
		c := connect(t, url)
		c.do(`CREATE TABLE t (id int PRIMARY KEY, gone int, n int, u numeric, s text, tags int[]);
			INSERT INTO t SELECT g, 0, hashint4(g) % 500, nullif(g * 7 % 5003, g) * (g % 50 > 0 OR NULL)::int,
				md5(g::text), ARRAY[g % 7, g % 90] FROM generate_series(1, 5000) g;
			ALTER TABLE t DROP gone, ADD added int DEFAULT 3`)
		for _, setting := range []string{"work_mem = '16MB'", "work_mem = '64kB'", "temp_file_limit = 0"} {
			c.do("SET " + setting)
			c.do(`CREATE INDEX ON t (n DESC, added) INCLUDE (s); CREATE UNIQUE INDEX ON t (u); CREATE INDEX ON t USING gin (tags);
				CREATE UNIQUE INDEX ON t (upper(s)) WHERE n > 0`)
			equal(t, c.try("CREATE UNIQUE INDEX ON t (n)"), "23505")
			equal(t, c.try("CREATE UNIQUE INDEX ON t (u) NULLS NOT DISTINCT"), "23505")
			equal(t, c.try("CREATE INDEX ON t ((1 / (id - 4000)))"), "22012")
		}
		c.do("RESET temp_file_limit; ALTER TABLE t ADD UNIQUE (s) DEFERRABLE")
		equal(t, c.try("ALTER TABLE t ADD UNIQUE (n) DEFERRABLE"), "23505")
		c.do("CREATE TABLE twice AS SELECT g::numeric AS n FROM generate_series(1, 100) g UNION ALL SELECT 14.00")
		_, err := c.Exec(t.Context(), "CREATE UNIQUE INDEX ON twice (n)")
		if e, ok := errors.AsType[*pgconn.PgError](err); !ok || e.Detail != "Key (n)=(14.00) is duplicated." {
			t.Errorf("got %#v", err)
		}
		stopAndCheck()
	})
}

// The rows of a long INSERT are mostly bound from their precedents. They must be stored, or refused, as they are one by one.
func TestALongInsertEqualsItsRowsOneByOne(t *testing.T) {
	c := connect(t, start(t, txdb.Config{}))
	c.do(`CREATE DOMAIN positive AS int CHECK (VALUE > 0); CREATE TYPE mood AS ENUM ('ok', 'sad'); CREATE TYPE pair AS (a int, b text);
		CREATE TABLE whole (id int, small smallint DEFAULT 4, n numeric(5, 2), f real, v varchar(3), ch char(3), at timestamp(0),
			span interval day, p positive, m mood, list numeric(3, 1)[], two pair, ok bool, bits varbit(3), rel regclass,
			i int GENERATED ALWAYS AS IDENTITY);
		CREATE TABLE single (LIKE whole INCLUDING ALL)`)
	columns := []struct{ name, good, bad string }{
		{"small", "1|-32768|'7'|2.5|NULL|DEFAULT|1 + 1|0x10", "32768|'x'|true|3000000000"},
		{"n", "1|-1.005|'2.999'|1e2|NULL|'NaN'", "1000|999.999|'1000'"},
		{"f", "1|0.1|3000000000|'1e-3'|NULL", "1e50|'x'"},
		{"v", "'a'|'abc  '|12|1.5|NULL|'é''é'", "'abcd'|1234|true"},
		{"ch", "''|'a'|'abc  '|7|NULL", "'abcd'"},
		{"at", "'2024-01-01 10:00:00.6'|NULL|now()|'2024-01-02'::date|'now'", "'2024-02-30'|1"},
		{"span", "'1'|'2 days 3 hours'|NULL", "1"},
		{"p", "1|'2'|NULL|2.6", "0|'-1'"},
		{"m", "'ok'|'sad'|NULL", "'glad'|1"},
		{"list", "'{1.25,NULL}'|'{}'|NULL|ARRAY[1]", "'{100}'"},
		{"two", "'(1,a)'|NULL|(2, 'b')", "'(1)'"},
		{"ok", "true|'no'|NULL|false", "1"},
		{"bits", "B'1'|'101'|NULL", "B'1111'"},
		{"rel", "'whole'|'pg_class'|1259|NULL", "'missing'"},
		{"i", "DEFAULT", "1|NULL"},
	}
	for seed := range uint64(120) {
		random := valueMaker{rand.New(rand.NewPCG(seed, 1))}
		chosen := random.Perm(len(columns))[:1+random.IntN(4)]
		names := ""
		for _, i := range chosen {
			names += columns[i].name + ", "
		}
		rows := make([]string, []int{20, 150}[seed%2]) // the parser builds the nodes of the longer itself
		badRow := random.IntN(3 * len(rows))
		for r := range rows {
			rows[r] = "("
			for n, i := range chosen {
				choices := columns[i].good
				if r == badRow && n == 0 {
					choices = columns[i].bad
				}
				rows[r] += random.pick(strings.Split(choices, "|")...) + ", "
			}
			rows[r] += fmt.Sprint(r, ")")
		}
		insert := func(table, separator string) string {
			c.do("SAVEPOINT s")
			head := "INSERT INTO " + table + " (" + names + "id) VALUES "
			result := c.try(head + strings.Join(rows, strings.ReplaceAll(separator, "HEAD", head)) +
				"; SELECT " + names + "id, small FROM " + table + " ORDER BY id")
			c.do("ROLLBACK TO s; ALTER TABLE " + table + " ALTER i RESTART")
			return result
		}
		c.do("BEGIN")
		got, want := insert("whole", ", "), insert("single", "; HEAD")
		c.do("COMMIT")
		if got != want || (len(want) == len("22003")) != (badRow < len(rows)) {
			t.Fatalf("seed %d, (%sid) VALUES %s:\ngot  %s\nwant %s", seed, names, strings.Join(rows, ", "), got, want)
		}
	}
}

// A sort with a LIMIT rejects most rows by comparing under the collation, without their keys.
func TestTheFirstRowsUnderACollationAreThoseOfTheWholeOrder(t *testing.T) {
	c := connect(t, start(t, txdb.Config{}))
	c.do(`CREATE COLLATION blind (provider = icu, locale = 'und-u-ks-level1', deterministic = false);
		CREATE COLLATION numbered (provider = icu, locale = 'en-u-kn-ka-shifted');
		CREATE TABLE t AS SELECT g AS id, (ARRAY['é', 'E', 'e', 'ä', 'Z', 'ß', 'ss', '-a', '', NULL])[1 + abs(hashint4(g)) % 10] ||
			(ARRAY['', ' ', '9', '10', 'É', 'e'])[1 + abs(hashint4(-g)) % 6] AS s FROM generate_series(1, 600) g`)
	for _, collation := range []string{`"en-x-icu"`, `"sv-x-icu"`, "blind", "numbered"} {
		for _, key := range []string{"s", "s::char(4)", "ARRAY[s, 'a']"} {
			for _, direction := range []string{"", "DESC", "NULLS FIRST", "DESC NULLS LAST"} {
				order := fmt.Sprintf("ORDER BY %s COLLATE %s %s, id DESC", key, collation, direction)
				equal(t, c.try("SELECT array(SELECT id FROM t "+order+" LIMIT 70 OFFSET 5)"),
					c.try("SELECT (array(SELECT id FROM t "+order+"))[6:75]"))
			}
		}
	}
}

// Set operations and groupings that overflow their hash table merge their inputs if indexes sort them, or else sort them.
func TestLargeSetOperationsAgreeInEveryPlan(t *testing.T) {
	c := connect(t, start(t, txdb.Config{}))
	c.do(`CREATE TABLE t (id int PRIMARY KEY, indexed int, plain int, s text);
		INSERT INTO t SELECT g, nullif(g * 7 % 2500, 5), nullif(g % 3000, 9), (g % 2000)::text FROM generate_series(1, 4000) g;
		CREATE INDEX ON t (indexed); CREATE INDEX ON t (s, indexed); ANALYZE t`)
	merged := 0
	for _, operation := range []string{"UNION", "INTERSECT", "INTERSECT ALL", "EXCEPT", "EXCEPT ALL"} {
		for _, sides := range [][2]string{{"id", "indexed"}, {"indexed", "plain"}, {"plain", "-id"}, {"s, indexed", "s, id"}} {
			query := fmt.Sprintf("SELECT %s FROM t %s SELECT %s FROM t WHERE id %% 3 > 0", sides[0], operation, sides[1])
			summary := "SELECT count(*), sum(hashtext(q::text)) FROM (" + query + ") q"
			want := c.try("RESET work_mem; " + summary)
			equal(t, c.try("SET work_mem = '64kB'; "+summary), want)
			equal(t, strings.Contains(want, ","), true)
			merged += strings.Count(c.try("EXPLAIN "+summary), "Merge Append")
		}
	}
	if merged < 5 {
		t.Errorf("%d plans merge", merged)
	}
}

func TestACommonTermOfALargeTableIsNotLookedUp(t *testing.T) {
	c := connect(t, start(t, txdb.Config{}))
	c.do(`CREATE TABLE t AS SELECT ARRAY[g % 3, -g] AS tags FROM generate_series(1, 120000) g;
		CREATE INDEX ON t USING gin (tags); ANALYZE t`)
	for condition, scan := range map[string]string{"tags @> '{1}'": "Seq Scan", "tags @> '{-5}'": "Bitmap Index Scan"} {
		if plan := c.try("EXPLAIN SELECT count(*) FROM t WHERE " + condition); !strings.Contains(plan, scan) {
			t.Errorf("%s: %s", condition, plan)
		}
	}
}
