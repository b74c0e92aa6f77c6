package sqlgen

import (
	"fmt"
	"slices"
	"strings"
)

// everyday makes one query of the kinds that the planner has a strategy for.
type everyday struct {
	*Generator
	params [][]byte
	table  string // has the alias i
}

// fence stands where the reference server gets OFFSET 0, which keeps a subquery as it is written.
const fence = "/*fence*/"

// everydayQuery returns a query, and the table of items that it reads.
func (g *Generator) everydayQuery() (step Step, table string) {
	q := &everyday{Generator: g, table: pick(g, itemTables...)}
	sql, ordered := pick(g, q.filtered, q.filtered, q.page, q.page, q.extremes, q.grouped, q.grouped, q.distinct,
		q.joined, q.joined, q.exists, q.exists, q.groupedJoin, q.union, q.ranked)()
	return Step{SQL: sql, Ordered: ordered, Params: q.params}, q.table
}

func (q *everyday) column() itemColumn { return pick(q.Generator, itemColumns...) }

func columnNamed(name string) itemColumn {
	return itemColumns[slices.IndexFunc(itemColumns, func(c itemColumn) bool { return c.name == name })]
}

// bound returns a literal or a parameter, which is now and then NULL.
func (q *everyday) bound(typeName, value string) string {
	typeName, _, _ = strings.Cut(typeName, " ")
	typeName, _, _ = strings.Cut(typeName, "(")
	literal, param := "'"+value+"'", []byte(value)
	if q.oneIn(25) {
		literal, param = "NULL", nil
	}
	if q.oneIn(2) {
		return literal + "::" + typeName
	}
	q.params = append(q.params, param)
	return fmt.Sprintf("$%d::%s", len(q.params), typeName)
}

func (q *everyday) value(c itemColumn) string { return q.bound(c.typeName, c.draw(q.Generator)) }

// shown returns a column as an output. Equal tags differ in case, and any of them may stand for a group.
func shown(alias string, c itemColumn) string {
	if c.name == "tag" {
		return "lower(" + alias + ".tag)"
	}
	return alias + "." + c.name
}

// comparison returns a condition that an index may serve.
func (q *everyday) comparison(alias string) string {
	c := q.column()
	name := alias + "." + c.name
	switch q.IntN(10) {
	case 0:
		return name + pick(q.Generator, " IS NULL", " IS NOT NULL")
	case 1:
		return name + pick(q.Generator, " < ", " <= ", " > ", " >= ") + q.value(c)
	case 2:
		return name + " IN (" + q.list(3, func() string { return q.value(c) }) + ")"
	case 3:
		return name + " BETWEEN " + q.value(c) + " AND " + q.value(c)
	case 4:
		return q.pattern(alias)
	}
	return name + " = " + q.value(c)
}

func (q *everyday) pattern(alias string) string {
	text := pick(q.Generator, alias+".code", alias+".code", "lower("+alias+".code)", alias+".word")
	switch q.IntN(6) {
	case 3:
		return text + " SIMILAR TO " + q.bound("text", pick(q.Generator, "ab%", "ab?c%", "a%|b%", "(ab)*c_", "a.%"))
	case 0:
		return "starts_with(" + text + ", " + q.bound("text", pick(q.Generator, "ab", "a_", "é", "", "A")) + ")"
	case 1, 2:
		return text + " LIKE " + q.bound("text", pick(q.Generator, "ab%", `a\_%`, "a_c%", "%c1", "%b%c%", "abb1", "é%", `a\%%`,
			"A%", "a%c%2"))
	}
	return text + " ~ " + q.bound("text", pick(q.Generator, "^ab", "^abb?c", "^ab*c", "^ab+", "^abb{0}c", `^a\.`, "^a.c", "^ab|é",
		"^ab(c|b)",
		`^a[(]|b`, `^ab\|`, "^éé?1", "bc+1", "c?2$", `^a\w`))
}

// keyset returns a comparison of two or three columns in order, as a row or written out.
func (q *everyday) keyset(alias string) string {
	keys := strings.Fields(pick(q.Generator, "day id", "owner day", "state price", "state id", "day price id", "tag owner", "word id"))
	op := pick(q.Generator, "<", ">")
	last := op + pick(q.Generator, "", "=")
	var names, values, arms []string
	ties := ""
	for i, key := range keys {
		names = append(names, alias+"."+key)
		values = append(values, q.value(columnNamed(key)))
		armOp := op
		if i == len(keys)-1 {
			armOp = pick(q.Generator, last, last, last, "<", ">")
		}
		arms = append(arms, ties+names[i]+" "+armOp+" "+values[i])
		ties += names[i] + " = " + values[i] + " AND "
	}
	if q.oneIn(2) {
		return "(" + strings.Join(arms, " OR ") + ")"
	}
	return "(" + strings.Join(names, ", ") + ") " + last + " (" + strings.Join(values, ", ") + ")"
}

func (q *everyday) condition(alias string) string {
	switch q.IntN(10) {
	case 0, 1:
		return "(" + q.comparison(alias) + " OR " + q.comparison(alias) + pick(q.Generator, "", " OR "+alias+".id = 7") + ")"
	case 2:
		return "(" + q.comparison(alias) + " AND " + q.comparison(alias) + " OR " + q.comparison(alias) + ")"
	case 3:
		a, b := q.column(), q.column()
		pairs := q.list(4, func() string { return "(" + q.value(a) + ", " + q.value(b) + ")" })
		return fmt.Sprintf("(%s.%s, %[1]s.%[3]s) IN (%[4]s)", alias, a.name, b.name, pairs)
	case 4:
		c := q.column()
		value := q.value(c)
		return fmt.Sprintf("(%s IS NULL OR %s.%s = %[1]s)", value, alias, c.name)
	case 5, 6:
		return q.keyset(alias)
	case 7:
		return q.comparison(alias) + " AND " + q.comparison(alias)
	}
	return q.comparison(alias)
}

// maybe returns a condition or, half of the time, true.
func (q *everyday) maybe(alias string) string {
	if q.oneIn(2) {
		return "true"
	}
	return q.condition(alias)
}

// order returns sort keys that end with the alias's id, and so leave no ties.
func (q *everyday) order(alias string) string {
	direction := q.direction()
	var keys []string
	for _, key := range strings.Fields(pick(q.Generator, "", "day", "owner", "owner day", "day price", "state", "word", "tag",
		"lower(code)")) {
		if q.oneIn(6) {
			direction = q.direction()
		}
		qualified := strings.Replace(key, "(", "("+alias+".", 1)
		if qualified == key {
			qualified = alias + "." + key
		}
		keys = append(keys, qualified+direction)
	}
	return strings.Join(append(keys, alias+".id"+direction), ", ")
}

func (q *everyday) limit() string {
	return pick(q.Generator, "", " LIMIT 1", " LIMIT 5", " LIMIT 5", " LIMIT 40 OFFSET 3")
}

func (q *everyday) locking() string {
	return pick(q.Generator, "", "", "", " FOR UPDATE OF i", " FOR SHARE OF i SKIP LOCKED")
}

func (q *everyday) from() string { return " FROM " + q.table + " i" }

func (q *everyday) filtered() (string, bool) {
	return "SELECT i.id, i." + q.column().name + q.from() + " WHERE " + q.condition("i") + q.locking(), false
}

func (q *everyday) page() (string, bool) {
	return "SELECT i.id, i." + q.column().name + q.from() + " WHERE " + q.maybe("i") + " ORDER BY " + q.order("i") + q.limit() +
		q.locking(), true
}

func (q *everyday) extremes() (string, bool) {
	calls := q.list(3, func() string {
		return pick(q.Generator, "min", "max") + "(i." + pick(q.Generator, "id", "owner", "day", "code", "word", "price") + ")"
	})
	return "SELECT " + calls + q.from() + " WHERE " + q.maybe("i"), false
}

func (q *everyday) aggregates(alias string) string {
	return strings.ReplaceAll(q.list(2, func() string {
		return pick(q.Generator, "count(*)", "count(*)", "sum(@price)", "max(@word)", "min(@day)", "count(@id)",
			"sum(@id) FILTER (WHERE @owner > 9)",
			"count(DISTINCT @owner)", "count(DISTINCT @tag)", "sum(100 / (@id + 1))", "array_agg(DISTINCT @state)")
	}), "@", alias+".")
}

// keys returns columns to group by: as they are, as outputs, and as an order.
func (q *everyday) keys() (keys, outputs, order string) {
	var lists [3][]string
	direction := q.direction()
	for _, name := range strings.Fields(pick(q.Generator, "owner", "day owner", "owner day", "state", "tag", "word", "id code",
		"tag owner")) {
		lists[0] = append(lists[0], "i."+name)
		lists[1] = append(lists[1], shown("i", columnNamed(name)))
		lists[2] = append(lists[2], "i."+name+direction)
	}
	return strings.Join(lists[0], ", "), strings.Join(lists[1], ", "), strings.Join(lists[2], ", ")
}

func (q *everyday) grouped() (string, bool) {
	from := q.from() + pick(q.Generator, "", "", " JOIN owners o ON o.id = i.owner", " LEFT JOIN owners o ON o.owner = i.owner")
	if q.oneIn(4) {
		return "SELECT " + q.aggregates("i") + from + " WHERE " + q.maybe("i"), false
	}
	keys, outputs, order := q.keys()
	sql := "SELECT " + outputs + ", " + q.aggregates("i") + from + " WHERE " + q.maybe("i") + " GROUP BY " + keys +
		pick(q.Generator, "", "", " HAVING count(*) > 1")
	if q.oneIn(3) {
		return sql, false
	}
	return sql + " ORDER BY " + order + q.limit(), true
}

func (q *everyday) distinct() (string, bool) {
	keys, outputs, order := q.keys()
	if q.oneIn(3) {
		return "SELECT DISTINCT ON (" + keys + ") i.id" + q.from() + " WHERE " + q.maybe("i") + " ORDER BY " + order + ", i.id" +
			q.limit(), true
	}
	return "SELECT " + outputs + " FROM (SELECT DISTINCT " + keys + q.from() + " WHERE " + q.maybe("i") + " ORDER BY " + order +
		q.limit() + ") i", false
}

func (q *everyday) joinCondition() string {
	return pick(q.Generator, "o.id = i.owner", "o.id = i.owner", "o.id = i.id", "o.owner = i.owner", "o.tag = i.tag", "o.word = i.word",
		"o.id = i.id AND o.state = i.state", "o.day = i.day AND o.owner = i.owner")
}

func (q *everyday) other() string {
	return pick(q.Generator, "owners", "owners", pick(q.Generator, itemTables...)) + " o"
}

func (q *everyday) joined() (string, bool) {
	if q.oneIn(4) {
		return "SELECT o.id, i.id FROM owners o" + pick(q.Generator, " LEFT JOIN ", " LEFT JOIN ", " FULL JOIN ") + q.table + " i ON " +
			q.joinCondition() + " AND " + q.maybe(pick(q.Generator, "i", "o")) +
			" WHERE " + pick(q.Generator, "true", "i.id IS NULL"), false
	}
	join := pick(q.Generator, " JOIN ", " LEFT JOIN ") + "owners o ON " + q.joinCondition() + " AND " + q.maybe("o")
	switch q.IntN(6) {
	case 0:
		return "SELECT i.id" + q.from() + join + " WHERE " + q.maybe("i"), false
	case 1:
		arm := func() string { return q.comparison("i") + " AND " + q.comparison("o") }
		return "SELECT i.id, o.id" + q.from() + join + " WHERE " + arm() + " OR " + arm(), false
	}
	order := pick(q.Generator, q.order("i")+", o.id", q.order("o")+", i.id")
	return "SELECT i.id, o.id, o.code" + q.from() + join + " WHERE " + q.maybe("i") + " ORDER BY " + order + q.limit() + q.locking(), true
}

func (q *everyday) subqueryTest() string {
	if q.oneIn(4) {
		c := pick(q.Generator, "id", "owner", "tag", "day")
		return "i." + c + " IN (SELECT o." + c + " FROM " + q.other() + " WHERE " + q.maybe("o") + fence + ")"
	}
	return pick(q.Generator, "", "NOT ") + "EXISTS (SELECT 1 FROM " + q.other() + " WHERE " + q.joinCondition() + " AND " + q.maybe("o") +
		pick(q.Generator, "", "", " AND 10 / (o.id + 1) > 1", " AND o.price > i.price") +
		pick(q.Generator, "", " LIMIT 1") + fence + ")"
}

func (q *everyday) exists() (string, bool) {
	test := q.subqueryTest()
	from := q.from() + " WHERE " + test + " AND " + q.maybe("i")
	if q.oneIn(3) {
		return "SELECT " + q.aggregates("i") + from, false
	}
	return "SELECT i.id" + from + " ORDER BY " + q.order("i") + q.limit() + q.locking(), true
}

func (q *everyday) groupedJoin() (string, bool) {
	key := pick(q.Generator, "owner", "owner", "id", "tag")
	groups := "SELECT i." + key + " k, count(*) n, sum(i.price) total" + q.from() + " WHERE " + q.maybe("i") + " GROUP BY 1" + fence
	tail := pick(q.Generator, " JOIN ", " LEFT JOIN ") + "s ON s.k = o." + key + " WHERE " + q.maybe("o") + " ORDER BY " +
		q.order("o") + q.limit()
	return "WITH s AS (" + groups + ") SELECT o.id, n, total FROM owners o" + tail, true
}

func (q *everyday) union() (string, bool) {
	c := q.column().name
	if c == "id" || c == "tag" {
		c = "day"
	}
	branch := func(table string) string {
		return "SELECT i." + c + ", i.id FROM " + table + " i WHERE " + q.maybe("i")
	}
	sql := branch(q.table)
	for range 1 + q.IntN(2) {
		sql += pick(q.Generator, " UNION ALL ", " UNION ALL ", " UNION ") + branch(pick(q.Generator, "owners", "items", "parted"))
	}
	direction := q.direction()
	return sql + " ORDER BY " + pick(q.Generator, "1"+direction+", 2", "2"+direction+", 1") + direction + q.limit(), true
}

// ranked calls a window function. On the reference server a further call makes the window hold all its rows.
func (q *everyday) ranked() (string, bool) {
	partition := pick(q.Generator, "", "PARTITION BY i.owner ", "PARTITION BY i.tag ")
	call := pick(q.Generator, "rank() OVER w", "dense_rank() OVER w", "sum(i.price) OVER w", "count(*) OVER (w GROUPS 2 PRECEDING)",
		"count(*) OVER (w GROUPS BETWEEN 1 PRECEDING AND 1 FOLLOWING)", "cume_dist() OVER w")
	order := "i.day" + q.direction()
	if q.oneIn(2) {
		call = pick(q.Generator, "row_number() OVER w", "row_number() OVER w", "lag(i.id, 2) OVER w", "lag(i.id, -2) OVER w",
			"lead(i.id) OVER w", "sum(i.id) OVER (w ROWS 3 PRECEDING)", "last_value(i.id) OVER w")
		order = q.order("i")
	}
	sql := "SELECT i.id, " + call + fenceWindow + " AS n" + q.from() + " WHERE " + q.maybe("i") +
		" WINDOW w AS (" + partition + "ORDER BY " + order + ")"
	if q.oneIn(3) {
		return "SELECT * FROM (" + sql + ") s WHERE n " + pick(q.Generator, "<= 5", "< 5", "= 3", "> 5", "< 4.5"), false
	}
	return sql + " ORDER BY " + q.order("i") + q.limit(), true
}

const fenceWindow = "/*fence window*/"
