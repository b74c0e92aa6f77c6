package sqlgen

import (
	"fmt"
	"slices"
	"strings"
)

func (g *Generator) totalOrder(width int) string {
	var keys []string
	for _, i := range g.Perm(width) {
		keys = append(keys, fmt.Sprint(i+1, g.direction()))
	}
	return " ORDER BY " + strings.Join(keys, ", ") + pick(g, "", " LIMIT 1", " LIMIT 3", " LIMIT 4 OFFSET 2")
}

// query returns a query with outputs of the wanted kinds, which may read outer's columns.
func (g *Generator) query(outer []column, wanted []kind, depth int) string {
	if depth > 0 && g.oneIn(7) {
		operation := pick(g, "UNION", "UNION ALL", "INTERSECT", "INTERSECT ALL", "EXCEPT", "EXCEPT ALL")
		return fmt.Sprintf("(%s) %s (%s)", g.query(outer, wanted, depth-1), operation, g.query(outer, wanted, depth-1))
	}
	from, own := g.from(outer, depth)
	visible := slices.Concat(own, own, outer)
	tail := " FROM " + from
	if !g.oneIn(4) {
		tail += " WHERE " + g.condition(visible, depth)
	}
	output := func(k kind) string { return g.expr(visible, k, depth) }
	switch g.IntN(8) {
	case 0, 1:
		keys := []column{pick(g, own...), pick(g, own...)}[:g.IntN(3)]
		if len(keys) > 0 {
			tail += " GROUP BY " + pick(g, "", "", "", "ROLLUP ", "CUBE ") + "(" + keys[0].name + ", " + keys[len(keys)-1].name + ")"
		}
		if g.oneIn(3) {
			tail += " HAVING " + g.aggregate(own, integer) + " > " + g.literal(integer)
		}
		output = func(k kind) string {
			if g.oneIn(2) {
				return g.operand(keys, k)
			}
			return g.aggregate(own, k)
		}
	case 2:
		output = func(k kind) string {
			if g.oneIn(2) {
				return g.operand(own, k)
			}
			return g.window(own, k)
		}
	}
	outputs := make([]string, len(wanted))
	for i, k := range wanted {
		outputs[i] = output(k)
	}
	return "SELECT " + pick(g, "", "", "", "DISTINCT ") + strings.Join(outputs, ", ") + tail
}

// aggregate always reads a column of its own query, which ties it to that level.
func (g *Generator) aggregate(own []column, k kind) string {
	c := pick(g, own...)
	arg := fmt.Sprintf("CASE WHEN %s IS NOT NULL THEN %s END", c.name, g.operand(own, k))
	if c.kind == k {
		arg = c.name
	}
	name := pick(g, [kinds][]string{
		integer: {"count", "min", "max"}, decimal: {"sum", "min"}, text: {"min", "max"},
		boolean: {"bool_and", "bool_or"}, date: {"min", "max"},
	}[k]...)
	if g.oneIn(5) {
		return fmt.Sprintf("%s(%s) FILTER (WHERE %s)", name, arg, g.condition(own, 0))
	}
	return name + "(" + pick(g, "", "", "", "DISTINCT ") + arg + ")"
}

// window uses only functions and frames that treat peers alike.
func (g *Generator) window(own []column, k kind) string {
	call := strings.Replace(g.aggregate(own, k), "(DISTINCT ", "(", 1)
	if k == integer && g.oneIn(2) {
		call = pick(g, "rank()", "dense_rank()")
	}
	key := pick(g, own...)
	frame := pick(g, "", " GROUPS 1 PRECEDING", " GROUPS BETWEEN CURRENT ROW AND 2 FOLLOWING EXCLUDE GROUP",
		" RANGE UNBOUNDED PRECEDING EXCLUDE TIES")
	if key.kind <= decimal && g.oneIn(2) {
		frame = pick(g, " RANGE BETWEEN 2 PRECEDING AND 1 FOLLOWING", " RANGE BETWEEN 1 FOLLOWING AND 3 FOLLOWING")
	}
	return call + " OVER (" + pick(g, "", "PARTITION BY "+pick(g, own...).name+" ") + "ORDER BY " + key.name + g.direction() + frame + ")"
}

func (g *Generator) from(outer []column, depth int) (string, []column) {
	sql, columns := g.source(outer, depth)
	for n := g.IntN(depth + 1); n > 0; n-- {
		join := pick(g, "JOIN", "JOIN", "LEFT JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN")
		var right string
		var added []column
		if (join == "JOIN" || join == "LEFT JOIN") && g.oneIn(6) {
			right, added = g.derived(slices.Concat(columns, outer), depth-1)
			right = "LATERAL " + right
		} else {
			right, added = g.from(outer, depth-1)
			if strings.Contains(right, "JOIN") && !strings.HasSuffix(right, " )") {
				right = "(" + right + ")"
			}
		}
		c := pick(g, added...)
		on := c.name + " = " + g.operand(columns, c.kind)
		columns = slices.Concat(columns, added)
		if g.oneIn(3) {
			on += pick(g, " AND ", " AND ", " OR ") + g.condition(columns, 0)
		}
		sql += " " + join + " " + right + " ON " + on
	}
	return sql, columns
}

func (g *Generator) alias() string {
	g.aliases++
	return fmt.Sprintf("r%d", g.aliases)
}

func (g *Generator) source(outer []column, depth int) (string, []column) {
	if depth > 0 && g.oneIn(4) {
		return g.derived(outer, depth-1)
	}
	t, alias := pick(g, g.tables...), g.alias()
	return t.name + " " + alias, t.as(alias)
}

// derived returns a subquery for FROM. Its text ends in " )", which a join's never does.
func (g *Generator) derived(outer []column, depth int) (string, []column) {
	t, alias := table{columns: []column{{"p", integer}, {"q", g.anyKind()}}}, g.alias()
	sql := g.query(outer, []kind{integer, t.columns[1].kind}, depth)
	switch g.IntN(6) {
	case 0:
		sql += g.totalOrder(2)
	case 1:
		sql = "WITH w AS " + pick(g, "", "MATERIALIZED ") + "(" + sql + ") TABLE w" + pick(g, "", " UNION ALL TABLE w")
	}
	return "(" + sql + ") " + alias + "(p, q )", t.as(alias)
}

// operand returns a column of the kind, or else a literal.
func (g *Generator) operand(columns []column, k kind) string {
	fitting := slices.DeleteFunc(slices.Clone(columns), func(c column) bool { return c.kind != k })
	if len(fitting) == 0 || g.oneIn(8) {
		return g.literal(k)
	}
	return pick(g, fitting...).name
}

func (g *Generator) expr(columns []column, k kind, depth int) string {
	if depth <= 0 || g.oneIn(2) {
		return g.operand(columns, k)
	}
	sub := func(k kind) string { return g.expr(columns, k, depth-1) }
	switch g.IntN(8) {
	case 0:
		return fmt.Sprintf("CASE WHEN %s THEN %s ELSE %s END", g.condition(columns, depth-1), sub(k), sub(k))
	case 1:
		return fmt.Sprintf("%s(%s, %s)", pick(g, "coalesce", "nullif", "greatest", "least"), sub(k), sub(k))
	case 2:
		return "(" + g.query(columns, []kind{k}, depth-1) + " ORDER BY 1" + g.direction() + " LIMIT 1)"
	}
	switch k {
	case integer:
		return "(" + sub(k) + pick(g, " + 1", " + "+sub(k), " - "+sub(k), " * 2", " / 2", " % 3", " + length("+sub(text)+")") + ")"
	case decimal:
		return "(" + sub(k) + pick(g, " + ", " - ") + sub(pick(g, integer, decimal)) + ")"
	case text:
		return pick(g, "("+sub(k)+" || "+sub(k)+")", "substr("+sub(k)+", 2)", sub(pick(g, integer, decimal, date))+"::text")
	case date:
		return "(" + sub(k) + " + " + g.literal(integer) + ")"
	}
	return g.condition(columns, depth-1)
}

func (g *Generator) condition(columns []column, depth int) string {
	c := pick(g, columns...)
	left, comparison := c.name, pick(g, " = ", " = ", " <> ", " < ", " <= ", " > ", " >= ")
	if g.oneIn(5) {
		left = g.expr(columns, c.kind, depth)
	}
	value := func() string { return pick(g, g.literal(c.kind), g.literal(c.kind), g.operand(columns, c.kind)) }
	not, choices := pick(g, "", "", " NOT"), 8
	if depth > 0 {
		choices = 16
	}
	switch g.IntN(choices) {
	case 0:
		return "(" + left + " IS" + not + " NULL)"
	case 1:
		return "(" + left + not + " IN (" + g.list(4, value) + "))"
	case 2:
		return "(" + left + not + " BETWEEN " + value() + " AND " + value() + ")"
	case 3:
		if c.kind == text {
			return "(" + left + not + " LIKE " + pick(g, "'a%'", "'a_'", "'%b%'", "'ab'") + ")"
		}
		return "(" + left + " IS" + not + " DISTINCT FROM " + value() + ")"
	case 8, 9, 10, 11:
		return "(" + not + " (" + g.condition(columns, depth-1) + pick(g, " AND ", " AND ", " OR ") + g.condition(columns, depth-1) + "))"
	case 12:
		return "(" + not + " EXISTS (" + g.query(columns, []kind{integer}, depth-1) + "))"
	case 13:
		return "(" + left + not + " IN (" + g.query(pick(g, nil, columns), []kind{c.kind}, depth-1) + "))"
	case 14:
		return "(" + left + comparison + pick(g, "ANY", "ALL") + " (" + g.query(pick(g, nil, columns), []kind{c.kind}, depth-1) + "))"
	case 15:
		other := pick(g, columns...)
		return "((" + left + ", " + other.name + ")" + not + " IN (" + g.query(nil, []kind{c.kind, other.kind}, depth-1) + "))"
	}
	return "(" + left + comparison + value() + ")"
}
