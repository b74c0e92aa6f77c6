package tests

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/txdb/txdb"
	"github.com/txdb/txdb/internal/check"
)

// startChecked runs a server on disk. Its function stops the server, and fails the test unless every index matches its table.
func startChecked(t *testing.T, config txdb.Config) (url string, stopAndCheck func() *check.Report) {
	config.Dir = t.TempDir()
	server, err := txdb.Start(config)
	must(t, err)
	t.Cleanup(func() { _ = server.Close() })
	return server.URL(), func() *check.Report {
		must(t, server.Close())
		report, err := check.Directory(t.Context(), config.Dir, func(string, int64) {})
		must(t, err)
		equal(t, strings.Join(report.Problems, "\n"), "")
		return report
	}
}

// valueMaker draws literals from small domains, so that conditions often hold.
type valueMaker struct{ *rand.Rand }

func (m valueMaker) pick(choices ...string) string { return choices[m.IntN(len(choices))] }

func (m valueMaker) list(most int, separator string, item func() string) string {
	items := make([]string, m.IntN(most+1))
	for i := range items {
		items[i] = item()
	}
	return strings.Join(items, separator)
}

// long starts several values that differ only after the part that a term keeps.
var long = strings.Repeat("q", 230)

func (m valueMaker) word() string {
	return m.pick("a", "b", "c", "ab", "A", long+"a", long+"b", long[:199])
}

func (m valueMaker) array() string {
	return "{" + m.list(3, ",", func() string { return m.pick(m.word(), m.word(), m.word(), "NULL") }) + "}"
}

func (m valueMaker) json(depth int) string {
	switch kind := m.IntN(4); {
	case depth > 0 && kind == 0:
		return "[" + m.list(2, ",", func() string { return m.json(depth - 1) }) + "]"
	case depth > 0 && kind < 3:
		return "{" + m.list(2, ",", func() string { return `"` + m.word() + `":` + m.json(depth-1) }) + "}"
	}
	return m.pick("1", "1.0", `"1"`, `"a"`, `"b"`, "null", "true")
}

func (m valueMaker) jsonpath(from string, depth int) string {
	return from + m.list(2, "", func() string {
		if depth > 0 && m.IntN(4) == 0 {
			return " ? (" + m.predicate("@", depth-1) + ")"
		}
		return m.pick(".a", ".a", ".b", "[*]", "[0]", ".*", ".size()")
	})
}

func (m valueMaker) predicate(from string, depth int) string {
	switch kind := m.IntN(6); {
	case depth > 0 && kind == 0:
		return m.pick("", "!") + "(" + m.predicate(from, depth-1) + m.pick("&&", "||") + m.predicate(from, depth-1) + ")"
	case kind == 1:
		return "exists(" + m.jsonpath(from, depth) + ")"
	}
	return m.jsonpath(from, depth) + m.pick(" == ", " == ", " == ", " != ") + m.json(0)
}

func (m valueMaker) pairs() string {
	return m.list(3, ",", func() string { return m.word() + "=>" + m.pick("a", "b", `""`, "NULL") })
}

// span returns a range between two of some values, which are in order.
func (m valueMaker) span(values ...string) string {
	i, j := m.IntN(len(values)), m.IntN(len(values))
	low, high := values[min(i, j)], values[max(i, j)]
	return m.pick("[", "(") + m.pick(low, low, low, low, "") + "," + m.pick(high, high, high, high, "") + m.pick("]", ")")
}

var (
	someIntegers = strings.Fields("-9000000000000000000 -300 -1 0 1 2 15 16 17 255 256 4000 70000 9000000000000000000")
	someNumbers  = strings.Fields("-Infinity -1e400 -2.5 0 1e-400 0.1 0.10000000000000000000001 1 7 1e20 Infinity NaN")
	someTexts    = strings.Fields("a aaaaaaaaa aaaaaaaab ab b zz")
)

func (m valueMaker) network() string {
	return m.pick("0.0.0.0/0", "10.0.0.0/8", "10.1.2.3/8", "10.1.0.0/16", "10.1.2.3", "10.1.2.4", "11.0.0.0/7", "::/0", "::1", "a00::/8")
}

func (m valueMaker) prose() string {
	return m.list(3, m.pick(" ", "-", ""), func() string {
		return m.pick("cat", "Cats", "at", "concat", "ΟΔΟΣ", "οδος", "İki", "é_", "%")
	})
}

func (m valueMaker) pattern(wildcards ...string) func() string {
	return func() string {
		return "'" + m.pick("", wildcards[0], wildcards[0]) + m.list(2, m.pick(wildcards...), m.prose) + m.pick("", wildcards[0]) + "'"
	}
}

func (m valueMaker) tsquery(depth int) string {
	if depth == 0 || m.IntN(3) == 0 {
		return m.pick("", "", "!") + m.word() + m.pick("", "", ":*", ":A")
	}
	return m.pick("", "", "!") + "(" + m.tsquery(depth-1) + m.pick("&", "|", "<->") + m.tsquery(depth-1) + ")"
}

// searchedColumn is a column of the test's table, with the ways to compare it.
type searchedColumn struct {
	name, typ string
	value     func() string
	// operators take a value of the column's type, and others the named kind of operand.
	operators string
	others    map[string]func() string
}

func (m valueMaker) columns() []searchedColumn {
	quoted := func(f func() string, typ string) func() string {
		return func() string { return "'" + f() + "'::" + typ }
	}
	among := func(values []string) func() string { return func() string { return m.pick(values...) } }
	keys := map[string]func() string{"?": quoted(m.word, "text"), "?|": quoted(m.array, "text[]"), "?&": quoted(m.array, "text[]")}
	integers := func() string { return m.span(someIntegers...) }
	multirange := func() string { return "{" + m.list(3, ",", integers) + "}" }
	const ranges, order = "&& @> <@ = -|- << >> &< &>", "= < <= > >="
	return []searchedColumn{
		{"tags", "text[]", m.array, "@> <@ && =", nil},
		{"doc", "jsonb", func() string { return m.json(2) }, "@>", keys},
		{"paths", "jsonb", func() string { return m.json(2) }, "@>", map[string]func() string{
			"@?": quoted(func() string { return m.pick("", "strict ") + m.jsonpath("$", 2) }, "jsonpath"),
			"@@": quoted(func() string { return m.pick("", "strict ") + m.predicate("$", 2) }, "jsonpath"),
		}},
		{"attrs", "hstore", m.pairs, "@>", keys},
		{"ints", "int8range", integers, ranges, map[string]func() string{
			"@>": quoted(among(someIntegers), "int8"), "&&": quoted(multirange, "int8multirange"),
		}},
		{"nums", "numrange", func() string { return m.span(someNumbers...) }, ranges, nil},
		{"texts", "textrange", func() string { return m.span(someTexts...) }, ranges, nil},
		{"multi", "int8multirange", multirange, ranges, map[string]func() string{"<@": quoted(integers, "int8range")}},
		{"net", "inet", m.network, "&& << <<= >> >>= =", nil},
		{"path", "ltree", func() string { return m.list(3, ".", m.word) }, "@> <@ =", nil},
		{"name", "text", m.word, order, map[string]func() string{"=_ANY": quoted(m.array, "text[]")}},
		{"words", "tsvector", func() string { return m.list(4, " ", func() string { return m.word() + m.pick("", ":1", ":2A") }) }, "",
			map[string]func() string{"@@": quoted(func() string { return m.tsquery(2) }, "tsquery")}},
		{"prose", "text", m.prose, "= % %> %>>", map[string]func() string{
			"LIKE": m.pattern("%", "_", `\%`), "ILIKE": m.pattern("%", "_"),
			"~": m.pattern(".*", ".", "|", "x?"), "~*": m.pattern(".*", "."),
		}},
		{"greek", `text COLLATE "und-x-icu"`, m.prose, "", map[string]func() string{"ILIKE": m.pattern("%", "_")}},
		{"amount", "numeric", among(someNumbers), order, nil},
	}
}

const searchedIndexes = `
	CREATE INDEX ON searched USING gin (tags, doc, paths jsonb_path_ops, name);
	CREATE INDEX ON searched USING gin (attrs, words, prose gin_trgm_ops, greek gin_trgm_ops);
	CREATE INDEX ON searched USING gist (ints, nums, texts, multi, net inet_ops, path);
	CREATE INDEX ON searched USING brin (amount)`

func (m valueMaker) condition(columns []searchedColumn, depth int) string {
	if depth > 0 && m.IntN(3) == 0 {
		return "(" + m.condition(columns, depth-1) + m.pick(" AND ", " OR ") + m.condition(columns, depth-1) + ")"
	}
	c := columns[m.IntN(len(columns))]
	operator := m.pick(strings.Fields(c.operators + " " + strings.Join(slices.Sorted(maps.Keys(c.others)), " "))...)
	operand := "'" + c.value() + "'::" + c.typ
	if other := c.others[operator]; other != nil && (m.IntN(2) == 0 || !slices.Contains(strings.Fields(c.operators), operator)) {
		operand = other()
	}
	return c.name + " " + strings.ReplaceAll(operator, "_", " ") + " (" + operand + ")"
}

func (m valueMaker) write(columns []searchedColumn) string {
	value := func(c searchedColumn) string {
		if m.IntN(10) == 0 {
			return "NULL"
		}
		return "'" + c.value() + "'"
	}
	id := m.IntN(150)
	switch c := columns[m.IntN(len(columns))]; m.IntN(8) {
	case 0:
		return fmt.Sprintf("DELETE FROM searched WHERE id %% 9 = %d AND %s", id%9, m.condition(columns, 0))
	case 1:
		return fmt.Sprintf("UPDATE searched SET %s = %s WHERE id %% 9 = %d AND %s", c.name, value(c), id%9, m.condition(columns, 0))
	case 2:
		return fmt.Sprintf("UPDATE searched SET id = id + 1000 * (SELECT max(id) / 1000 + 1 FROM searched) WHERE id = %d", id)
	}
	row := []string{fmt.Sprint(id)}
	for _, c := range columns {
		row = append(row, value(c))
	}
	return "INSERT INTO searched VALUES (" + strings.Join(row, ", ") + ") ON CONFLICT (id) DO UPDATE SET doc = excluded.doc"
}

var everyLevel = []string{
	"BEGIN", "BEGIN ISOLATION LEVEL REPEATABLE READ", "BEGIN ISOLATION LEVEL SERIALIZABLE",
	"SET txdb.repeatable_read = locking; COMMIT; BEGIN ISOLATION LEVEL REPEATABLE READ",
}

func TestInvertedIndexesChangeNoResult(t *testing.T) {
	onShards(t, func(t *testing.T, shards int) {
		m := valueMaker{rand.New(rand.NewPCG(uint64(shards), 15))}
		columns := m.columns()
		url, stopAndCheck := startChecked(t, txdb.Config{Shards: shards})
		c := connect(t, url)
		c.do(`CREATE EXTENSION hstore; CREATE EXTENSION ltree; CREATE EXTENSION btree_gin; CREATE EXTENSION pg_trgm;
			SET enable_seqscan = off;
			CREATE TYPE textrange AS RANGE (subtype = text); CREATE TABLE searched (id int PRIMARY KEY)`)
		for _, column := range columns {
			c.do("ALTER TABLE searched ADD " + column.name + " " + column.typ)
		}
		for range 100 {
			c.do(m.write(columns))
		}
		c.do(searchedIndexes)
		matched := 0
		for round := range 12 {
			c.do(everyLevel[round%len(everyLevel)])
			for i := range 20 {
				c.do([]string{"SAVEPOINT s;", "", "", "", "ROLLBACK TO s;"}[i%5] + m.write(columns))
			}
			for range 100 {
				query := "SELECT array_agg(id ORDER BY id) FROM searched WHERE " + m.condition(columns, 2)
				if plan := c.try("EXPLAIN " + query); !strings.Contains(plan, "Bitmap Index Scan") {
					t.Fatalf("%s\nuses no index: %s", query, plan)
				}
				got := c.try("SET enable_indexscan = on; " + query)
				if want := c.try("SET enable_indexscan = off; " + query); got != want {
					t.Fatalf("%s\ngot  %s\nwant %s", query, got, want)
				}
				c.do("SET enable_indexscan = on")
				matched += strings.Count(got, "{")
			}
			c.do("COMMIT; RESET txdb.repeatable_read")
		}
		if matched < 500 {
			t.Errorf("only %d queries found rows", matched)
		}
		must(t, c.Close(t.Context()))
		stopAndCheck()
	})
}

const tagged = `
	a: CREATE TABLE post (id int PRIMARY KEY, tags text[], n int DEFAULT 0); CREATE INDEX ON post USING gin (tags)
	a: INSERT INTO post SELECT g, ARRAY['t' || g] FROM generate_series(1, 50) g`

func TestInvertedIndexesUnderTwoPhaseLocking(t *testing.T) {
	playAll(t, txdb.Config{Shards: 3, Settings: map[string]string{"txdb.serializable": "locking"}}, map[string]string{
		"a term that was read is locked": tagged + `
			a: BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT count(*) FROM post WHERE tags @> '{x}' => 0
			b: INSERT INTO post VALUES (100, '{y}')
			b: INSERT INTO post VALUES (101, '{y,x}') => waits
			a: COMMIT
			b: => INSERT 0 1`,
	})
}

func TestSearchSpills(t *testing.T) {
	play(t, start(t, txdb.Config{Shards: 3}), `
		a: CREATE TABLE wide (id int PRIMARY KEY, tags int[]); CREATE INDEX ON wide USING gin (tags); SET work_mem = '64kB'
		a: INSERT INTO wide SELECT g, ARRAY[g % 2, 2 + g % 3] FROM generate_series(1, 6000) g
		a: SELECT count(*) FROM wide WHERE tags && '{0,2}' AND tags && '{1,2,3}' => 3000
		a: SET temp_file_limit = 0; SELECT count(*) FROM wide WHERE tags && '{0,1,2,3}' => 53400`)
}

func TestInvertedIndexesAcrossTransactions(t *testing.T) {
	playAll(t, txdb.Config{Shards: 3}, map[string]string{
		"a phantom under a term that was read is a conflict": tagged + `
			a: BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT count(*) FROM post WHERE tags @> '{x,t1}' => 0
			b: BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT count(*) FROM post WHERE tags && '{y}' => 0
			a: INSERT INTO post VALUES (100, '{y}')
			b: UPDATE post SET tags = '{t1,x}' WHERE id = 1
			a: COMMIT
			b: COMMIT => 40001`,
		"other terms are no conflict": tagged + `
			a: BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT count(*) FROM post WHERE tags @> '{x}' => 0
			b: BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT count(*) FROM post WHERE tags @> '{y}' => 0
			a: INSERT INTO post VALUES (100, '{x}')
			b: INSERT INTO post VALUES (101, '{y}')
			a: COMMIT
			b: COMMIT => COMMIT`,
		"read committed tests the newer row again": tagged + `
			a: BEGIN; UPDATE post SET tags = '{other}' WHERE id = 1; UPDATE post SET tags = '{t2,more}' WHERE id = 2
			b: UPDATE post SET n = 1 WHERE tags && '{t1,t2}' => waits
			a: COMMIT
			b: => UPDATE 1`,
		"locking repeatable read locks the rows that it finds": tagged + `
			a: SET txdb.repeatable_read = locking
			a: BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT id FROM post WHERE tags @> '{t1}' => 1
			b: UPDATE post SET n = 1 WHERE id = 2
			b: UPDATE post SET n = 1 WHERE id = 1 => waits
			a: COMMIT
			b: => UPDATE 1`,
		"a parameter is looked up": tagged + `
			a: PREPARE find(text[]) AS SELECT id FROM post WHERE tags @> $1
			a: EXECUTE find('{t7}') => 7
			a: EXECUTE find(NULL) => SELECT 0
			a: SELECT count(*) FROM t JOIN post ON tags @> ARRAY['t' || v] => 3`,
	})
}
