package tests

import (
	"strings"
	"testing"

	"github.com/txdb/txdb"
)

// pg_dump relies on this: a view's printed definition is a query with the view's answer.
func TestPrintedViewsMeanTheSame(t *testing.T) {
	c := connect(t, start(t, txdb.Config{}))
	c.do(`CREATE TABLE x (id int, a int[], j jsonb, s text); INSERT INTO x VALUES (1, '{1,2}', '{"k": [5]}', '[1]')`)
	for query, want := range map[string]string{
		`SELECT (array_agg(id))[1] FROM x`:                                      "1",
		`SELECT (jsonb_agg(j) OVER ())[0]['k'][0] FROM x`:                       "5",
		`SELECT (coalesce(a, '{7}'))[2] FROM x`:                                 "2",
		`SELECT (ROW(1, 2)).f2 + (ROW(x.*)).f1 FROM x`:                          "3",
		`SELECT 'a' COLLATE "C" || s::text COLLATE "C" FROM x`:                  "a[1]",
		`SELECT 2 = ANY ((SELECT a FROM x)::int[])`:                             "t",
		`SELECT (id = 1) = (s IS JSON) FROM x`:                                  "t",
		`SELECT sum(id) OVER ("rows" ORDER BY id) FROM x WINDOW "rows" AS ()`:   "1",
		`SELECT p || q FROM ROWS FROM (NULLIF(1, 2), CAST(3 AS text)) r (p, q)`: "13",
		`WITH RECURSIVE w (n) AS (SELECT 1 UNION ALL SELECT n FROM w) CYCLE n SET c TO text 'y' DEFAULT text 'n' USING p
			SELECT max(c) FROM w`: "y",
		"SELECT 1" + strings.Repeat(" + 1", 1000): "1001",
	} {
		c.do("CREATE VIEW v AS " + query)
		equal(t, c.try("TABLE v"), want)
		equal(t, c.try(c.try("SELECT pg_get_viewdef('v')")), want)
		c.do("DROP VIEW v")
	}
}

func TestRefusalsNameTheFeature(t *testing.T) {
	c := connect(t, start(t, txdb.Config{}))
	c.do("CREATE TABLE t (a int); CREATE VIEW v AS TABLE t")
	for sql, want := range map[string]string{
		"CREATE RULE g AS ON INSERT TO t DO NOTHING":              "CREATE RULE",
		"ALTER RULE g ON t RENAME TO h":                           "ALTER RULE",
		"ALTER OPERATOR CLASS c USING btree OWNER TO postgres":    "ALTER OPERATOR CLASS",
		"CREATE EVENT TRIGGER e ON sql_drop EXECUTE FUNCTION f()": "CREATE EVENT TRIGGER",
		"COMMENT ON TEXT SEARCH PARSER p IS ''":                   "COMMENT ON TEXT SEARCH PARSER",
		"GRANT USAGE ON FOREIGN DATA WRAPPER w TO PUBLIC":         "GRANT ... ON FOREIGN DATA WRAPPER",
		"SELECT FROM t TABLESAMPLE system (1)":                    "TABLESAMPLE",
	} {
		_, err := c.Exec(t.Context(), sql)
		if err == nil || !strings.Contains(err.Error(), " "+want+" is not supported (SQLSTATE 0A000)") {
			t.Errorf("%s: got %v, want a refusal of %s", sql, err, want)
		}
	}
}
