package tests

import (
	"strings"
	"testing"

	"github.com/txdb/txdb"
)

func TestPlansUseIndexes(t *testing.T) {
	c := connect(t, start(t, txdb.Config{}))
	c.do(`CREATE TABLE big (id int PRIMARY KEY, n int, state text);
		INSERT INTO big SELECT g, g % 100, 'done' FROM generate_series(1, 5000) g;
		CREATE INDEX pending ON big (n) WHERE state IN ('new', 'running');
		CREATE VIEW ratio AS SELECT id, 100 / n AS r FROM big WHERE n <> 0;
		CREATE TABLE small (k int); INSERT INTO small VALUES (1), (2); ANALYZE`)
	for query, want := range map[string]string{
		"SELECT * FROM ratio WHERE id = 7 AND r > 1":                      "using big_pkey",
		"SELECT r FROM small JOIN ratio ON id = 10 / k":                   "using big_pkey",
		"SELECT r FROM small LEFT JOIN ratio ON id = 10 / k":              "using big_pkey",
		"SELECT (SELECT r FROM ratio WHERE id = k + 1) FROM small":        "using big_pkey",
		"SELECT * FROM ratio a JOIN ratio b ON a.r = b.r":                 "Hash Join",
		"SELECT * FROM big WHERE n = 1 AND state = 'new'":                 "using pending",
		"SELECT * FROM big WHERE n = 1 AND state IN ('running', 'new')":   "using pending",
		"SELECT * FROM big WHERE n = 1 AND state IN ('running', 'other')": "Seq Scan",
	} {
		if plan := c.try("EXPLAIN " + query); !strings.Contains(plan, want) {
			t.Errorf("%s: the plan lacks %q: %s", query, want, plan)
		}
	}
}
