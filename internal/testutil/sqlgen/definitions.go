package sqlgen

import (
	"fmt"
	"strings"
)

// definedColumns are those of the table that definitions are made on. Their names are the keys of forms.
var definedColumns = []struct{ name, typeName, wider string }{
	{"i", "int", "bigint"}, {"n", "numeric(8,2)", "numeric"}, {"t", "text", "varchar"}, {"b", "boolean", "boolean"},
	{"a", "int[]", "int[]"}, {"j", "jsonb", "jsonb"}, {"d", "date", "date"},
}

// script is statements about a table that they make and drop.
type script []Step

func (s *script) add(format string, args ...any) {
	*s = append(*s, Step{SQL: fmt.Sprintf(format, args...)})
}

func (g *Generator) anyForm() string { return g.form(pick(g, definedColumns...).name, 3, mixedLeaves) }

// definitions stores expressions in every place that can hold one, and then uses them.
func (g *Generator) definitions(name string) (s script) {
	var columns []string
	for _, c := range definedColumns {
		columns = append(columns, c.name+" "+c.typeName)
	}
	id := 0
	row := func() string {
		id++
		values := []string{fmt.Sprint(id)}
		for _, c := range definedColumns {
			values = append(values, pick(g, formLiterals[c.name]...))
		}
		return "(" + strings.Join(values, ", ") + ")"
	}
	filled, generated := pick(g, definedColumns...), pick(g, definedColumns...)
	key, predicate := g.anyForm(), g.form("b", 2, mixedLeaves)
	s.add("CREATE TABLE %s (id int PRIMARY KEY, %s, filled %s DEFAULT %s)",
		name, strings.Join(columns, ", "), filled.wider, g.form(filled.name, 3, onlyLiterals))
	s.add("INSERT INTO %s VALUES %s, %s, %s, %s RETURNING filled", name, row(), row(), row(), row())
	// PostgreSQL folds the constants of a generation expression before they have a collation, and then fails on some.
	s.add("ALTER TABLE %s ADD computed %s GENERATED ALWAYS AS %s STORED", name, generated.wider, g.form(generated.name, 3, onlyColumns))
	s.add("ALTER TABLE %s ADD CHECK %s NOT VALID", name, g.form("b", 3, mixedLeaves))
	s.add("CREATE %sINDEX ON %s (%s) WHERE %s", pick(g, "", "UNIQUE "), name, key, predicate)
	s.add("CREATE VIEW %s_view AS %s", name, g.viewQuery(name))
	s.add("INSERT INTO %s VALUES %s RETURNING *", name, row())
	s.add("SELECT id FROM %s WHERE %s AND %s IS NOT NULL", name, predicate, key)
	s.add("SELECT *, pg_get_viewdef('%[1]s_view') IS NOT NULL AS printed FROM %[1]s_view", name)
	s.add("DROP VIEW %s_view", name)
	// Both of these define the expressions again from their printed form.
	changed := pick(g, definedColumns...)
	s.add("CREATE TABLE %[1]s_like (LIKE %[1]s INCLUDING ALL)", name)
	s.add("ALTER TABLE %s_like DROP computed, ALTER %s TYPE %s", name, changed.name, changed.wider)
	s.add("INSERT INTO %s_like VALUES %s RETURNING *", name, row())
	s.add("INSERT INTO %s_like VALUES %s RETURNING *", name, row())
	s.add("SELECT * FROM %s", name)
	s.add("DROP TABLE %[1]s, %[1]s_like", name)
	return s
}

// viewQuery returns a query of a table with definedColumns, with one of the clauses that have names or brackets of their own.
func (g *Generator) viewQuery(table string) string {
	outputs := fmt.Sprintf(`%s AS x, %s AS "Y y"`, g.anyForm(), g.anyForm())
	name := pick(g, "w", `"By Id"`, `"order"`, `"it's"`, `"W"`)
	number, test := g.form("i", 2, mixedLeaves), g.form("b", 2, mixedLeaves)
	parts := strings.NewReplacer("$outputs", outputs, "$table", table, "$name", name, "$number", number, "$test", test)
	return parts.Replace(pick(g,
		"SELECT id, $outputs FROM $table WHERE $test IS NOT FALSE",
		"SELECT $outputs, sum($number) FILTER (WHERE $test) OVER $name AS s FROM $table WINDOW $name AS (ORDER BY id DESC)",
		"SELECT $outputs, count(*) OVER ($name ROWS 1 PRECEDING EXCLUDE CURRENT ROW) AS c FROM $table "+
			"WINDOW $name AS (PARTITION BY $test ORDER BY id)",
		"SELECT $name.id, $outputs FROM $table JOIN (VALUES (1), (3)) v (id) USING (id) AS $name",
		"SELECT (ARRAY(SELECT $number FROM $table ORDER BY id))[2] AS z, $outputs FROM $table",
		"SELECT (COALESCE($name, $name)).id, $outputs FROM $table $name",
		"WITH $name AS MATERIALIZED (SELECT $outputs FROM $table) TABLE $name UNION ALL (TABLE $name EXCEPT ALL TABLE $name)",
		"SELECT $outputs, $name.* FROM $table LEFT JOIN LATERAL unnest(a) WITH ORDINALITY $name (e, o) ON $test",
		"SELECT id, $outputs FROM $table ORDER BY $number NULLS FIRST OFFSET 0 FETCH FIRST (1 + 1) ROWS WITH TIES",
		"SELECT b, GROUPING(b) AS g, (array_agg($number ORDER BY id DESC))[1] AS z FROM $table GROUP BY DISTINCT ROLLUP (b), ()",
		"SELECT id, $outputs FROM $table WHERE ($number IN (SELECT id FROM $table)) = ($number >= ALL (VALUES (1)))",
	))
}
