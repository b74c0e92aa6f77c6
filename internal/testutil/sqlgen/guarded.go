package sqlgen

import (
	"fmt"
	"slices"
	"strings"
)

// An expression that would fail but for its guard is written between comments
// that hold the guard. PostgreSQL does not always respect a guard, so the
// reference server gets them as a CASE, which has the same value wherever the guard holds.
// It also gets the fences of everyday queries.
var protector = strings.NewReplacer("/*if ", "CASE WHEN ", " then*/", " THEN ", "/*end*/", " END",
	fence, " OFFSET 0", fenceWindow, " + 0 * ntile(1) OVER w")

// hazard is a partial function of an integer. Both forms take the integer's text.
type hazard struct{ guard, value string }

func (g *Generator) hazard() hazard {
	k := fmt.Sprint(1 + g.IntN(4))
	return pick(g,
		hazard{"%[1]s <> " + k, "12 / (%[1]s - " + k + ")"},
		hazard{"%[1]s <> " + k, "7 %% (%[1]s - " + k + ")"},
		hazard{"%[1]s <> " + k, "coalesce(nullif(%[1]s, " + k + ")::text, 'x' || %[1]s)::int"},
		hazard{"%[1]s >= " + k, "length(substr('abcdef', 1, (%[1]s - " + k + ")::int))"},
		hazard{"%[1]s BETWEEN -3 AND 3", "(%[1]s::int * 10000)::smallint / 10000"})
}

func (h hazard) guardOf(name string) string { return "(" + fmt.Sprintf(h.guard, name) + ")" }

func (h hazard) valueOf(name string) string {
	return "(/*if " + h.guardOf(name) + " then*/" + fmt.Sprintf(h.value, name) + "/*end*/)"
}

func (g *Generator) integerOf(columns []column) string {
	return pick(g, slices.DeleteFunc(slices.Clone(columns), func(c column) bool { return c.kind != integer })...).name
}

// guardedViews returns the definition of a view over each table, whose column v is guarded by its WHERE.
func (g *Generator) guardedViews() (views []string) {
	for _, t := range g.tables {
		h, c := g.hazard(), g.integerOf(t.columns)
		query := fmt.Sprintf("SELECT id, %s AS v FROM %s WHERE %s", h.valueOf(c), t.name, h.guardOf(c))
		views = append(views, "CREATE VIEW guarded_"+t.name+" AS "+query)
	}
	return views
}

// guardedSource returns an entry for FROM, an integer of it, and an expression that only its rows can compute.
func (g *Generator) guardedSource() (from, plain, guarded string) {
	t := pick(g, g.tables...)
	inner := g.alias()
	alias := g.alias()
	h := g.hazard()
	own := t.as(inner)
	c, rows := g.integerOf(own), " FROM "+t.name+" "+inner
	where := " WHERE " + h.guardOf(c)
	if g.oneIn(3) {
		where += " AND " + g.condition(own, 1)
	}
	var query string
	switch g.IntN(10) {
	case 0:
		return "guarded_" + t.name + " " + alias, alias + ".id", alias + ".v"
	case 1:
		other := pick(g, g.tables...)
		on := g.integerOf(other.as(alias)) + " = " + g.integerOf(own) + " AND " + h.guardOf(c)
		return fmt.Sprintf("%s %s JOIN %s %s ON %s", other.name, alias, t.name, inner, on), alias + ".id", h.valueOf(c)
	case 2, 3:
		return g.nested("SELECT "+inner+".id, "+h.valueOf(c)+rows+where) + alias + "(p, q)", alias + ".p", alias + ".q"
	case 4:
		query = "SELECT " + c + rows + pick(g, where+" GROUP BY 1", " GROUP BY 1 HAVING "+h.guardOf("min("+c+")"))
	case 5:
		query = "SELECT " + c + rows + " EXCEPT SELECT " + c + rows + " WHERE NOT " + h.guardOf(c)
	case 6:
		operation := pick(g, " INTERSECT ", " INTERSECT ALL ", where+" UNION ", where+" UNION ALL ")
		query = "SELECT " + c + rows + operation + "SELECT " + c + rows + where
	case 7:
		// Only a join, or a subquery, knows the guard.
		query = "SELECT " + c + rows + pick(g,
			" WHERE "+c+" IN (SELECT n FROM generate_series(-9, 9) n WHERE "+h.guardOf("n")+")",
			" JOIN generate_series(-9, 9) n ON n = "+c+" AND "+h.guardOf("n"),
			" WHERE EXISTS (SELECT WHERE "+h.guardOf(c)+")")
	default:
		query = "SELECT " + pick(g, "", "DISTINCT ") + c + rows + where
	}
	return g.nested(query) + alias + "(p)", alias + ".p", h.valueOf(alias + ".p")
}

// nested returns a query as a subquery, ready for its alias.
func (g *Generator) nested(query string) string {
	form := pick(g, "(%s) ", "(%s) ", "(WITH w AS (%s) TABLE w) ", "(WITH w AS MATERIALIZED (%s) TABLE w) ", "(%s ORDER BY 1) ")
	return fmt.Sprintf(form, query)
}

// guardedStatement uses a guarded expression where an optimizer would like to compute it early.
func (g *Generator) guardedStatement() string {
	from, plain, guarded := g.guardedSource()
	t, alias := pick(g, g.tables...), g.alias()
	other, key := t.name+" "+alias, g.integerOf(t.as(alias))
	comparison := pick(g, " = ", " = ", " < ", " >= ")
	test := guarded + comparison + fmt.Sprint(g.IntN(6))
	switch g.IntN(9) {
	case 0:
		join := pick(g, "JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN")
		return fmt.Sprintf("SELECT %s, %s FROM %s %s %s ON %[2]s = %[6]s", plain, key, from, join, other, guarded)
	case 1:
		return fmt.Sprintf("SELECT %s, %s FROM %s, %s WHERE %[2]s%[5]s%s", plain, key, other, from, comparison, guarded)
	case 2:
		return fmt.Sprintf("SELECT %s, (SELECT count(*) FROM %s WHERE %s%s%[1]s) FROM %[5]s", key, from, guarded, comparison, other)
	case 3:
		return fmt.Sprintf("SELECT %s FROM %s WHERE EXISTS (SELECT FROM %s WHERE %s%s%s)", plain, from, other, key, comparison, guarded)
	case 4:
		return fmt.Sprintf("SELECT %s FROM %s WHERE %[1]s IN (SELECT %[3]s FROM %s)", key, other, guarded, from)
	case 5:
		return fmt.Sprintf("SELECT %s FROM %s, generate_series(1, least(%s, 2)) WHERE %s", plain, from, guarded, test)
	case 6:
		return fmt.Sprintf(pick(g,
			"UPDATE guarded_%s SET id = id WHERE v%s%d RETURNING *",
			"DELETE FROM guarded_%s WHERE v%s%d AND id %% 7 = 0 RETURNING *"), t.name, comparison, g.IntN(6))
	}
	return fmt.Sprintf("SELECT %s, %s AS v FROM %s WHERE %s", plain, guarded, from, test)
}
