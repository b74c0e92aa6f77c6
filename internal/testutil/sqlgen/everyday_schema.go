package sqlgen

import (
	"fmt"
	"strings"
)

// The everyday queries run on a fixed schema, whose tables are large enough for costs to favor indexes. They
// have NULLs, skewed values and three collations. The rows of items are also in a partitioned table, in one with a
// primary key of two columns, in one with none, and in one with a policy.

const everydayRows = 400

// itemTables have the columns of items.
var itemTables = []string{"items", "items", "items", "parted", "paired", "keyless", "secured"}

// itemColumn is a column of items, with a way to draw one of its values.
type itemColumn struct {
	name, typeName string
	draw           func(*Generator) string
}

func upTo(n int) func(*Generator) string {
	return func(g *Generator) string { return fmt.Sprint(g.IntN(n)) }
}

func among(values ...string) func(*Generator) string {
	return func(g *Generator) string { return pick(g, values...) }
}

var itemColumns = []itemColumn{
	{"id", "int", upTo(everydayRows)},
	{"owner", "bigint", upTo(70)},
	{"state", "text", among("done", "done", "done", "done", "done", "done", "done", "open", "open", "lost")},
	{"day", "date", func(g *Generator) string { return fmt.Sprintf("2024-%02d-%02d", 1+g.IntN(4), 1+g.IntN(28)) }},
	{"price", "numeric(6,2)", func(g *Generator) string { return fmt.Sprintf("%d.50", g.IntN(90)) }},
	{"code", `text COLLATE "C"`, func(g *Generator) string {
		return pick(g, "a", "ab", "abb", "a.", "a_", "b", "é") + pick(g, "", "c", "cc", "|", "%", "é") + upTo(4)(g)
	}},
	{"word", `text COLLATE "en-x-icu"`, among("apple", "Apple", "Äpfel", "banana", "Cherry", "zoe", "Zoe", "Émile")},
	{"tag", "text COLLATE caseless", among("red", "RED", "Red", "blue", "Blue", "green", "x", "y", "z")},
}

func (g *Generator) itemRow(id int) string {
	values := []string{fmt.Sprint(id)}
	for _, c := range itemColumns[1:] {
		if g.oneIn(10) && c.name != "state" {
			values = append(values, "NULL")
		} else {
			values = append(values, "'"+c.draw(g)+"'")
		}
	}
	return "(" + strings.Join(values, ", ") + ")"
}

// everydaySchema returns the statements that make and fill the tables, and those that index them.
func (g *Generator) everydaySchema() (tables, indexes []string) {
	var definitions, items, owners []string
	for _, c := range itemColumns {
		definitions = append(definitions, c.name+" "+c.typeName)
	}
	for id := range everydayRows {
		items = append(items, g.itemRow(id))
	}
	for id := range 60 {
		owners = append(owners, g.itemRow(id))
	}
	g.nextID = everydayRows
	tables = []string{
		"CREATE COLLATION caseless (provider = icu, locale = 'und-u-ks-level2', deterministic = false)",
		"CREATE TABLE items (" + strings.Join(definitions, ", ") + ")",
		"ALTER TABLE items ALTER id SET NOT NULL, ALTER state SET NOT NULL",
		"INSERT INTO items VALUES " + strings.Join(items, ", "),
		"CREATE TABLE owners (LIKE items)",
		"INSERT INTO owners VALUES " + strings.Join(owners, ", "),
		"CREATE TABLE parted (LIKE items) PARTITION BY HASH (id)",
		"CREATE TABLE parted0 PARTITION OF parted FOR VALUES WITH (MODULUS 2, REMAINDER 0)",
		"CREATE TABLE parted1 PARTITION OF parted FOR VALUES WITH (MODULUS 2, REMAINDER 1)",
		"CREATE TABLE paired (LIKE items)", "CREATE TABLE keyless (LIKE items)", "CREATE TABLE secured (LIKE items)",
		"CREATE TABLE flag (n int PRIMARY KEY)",
		"ALTER TABLE secured ENABLE ROW LEVEL SECURITY",
		"CREATE POLICY visible ON secured USING (state = 'open' OR " +
			"EXISTS (SELECT FROM owners o WHERE o.id = secured.owner AND o.id % 3 > 0))",
	}
	indexes = []string{"ALTER TABLE owners ADD PRIMARY KEY (id)", "CREATE INDEX ON owners (owner)", "CREATE INDEX ON owners (tag)"}
	for _, t := range itemTables[2:] {
		if t != "items" {
			tables = append(tables, "INSERT INTO "+t+" TABLE items")
		}
		switch t {
		case "paired":
			indexes = append(indexes, "ALTER TABLE paired ADD PRIMARY KEY (state, id)")
		case "keyless":
		default:
			indexes = append(indexes, "ALTER TABLE "+t+" ADD PRIMARY KEY (id)")
		}
		for _, keys := range []string{
			"(owner, day)", "(day" + g.direction() + ", id)", "(day DESC, price DESC, id DESC)", "(state, price)",
			"(word DESC, state, owner)", "(code)",
			"(word)", "(tag, owner)",
			"(lower(code))", "(price) WHERE state = 'open'",
		} {
			if !g.oneIn(5) {
				indexes = append(indexes, "CREATE INDEX ON "+t+" "+keys)
			}
		}
	}
	return tables, indexes
}

// everydayWrite returns a statement that changes a few rows of some table.
func (g *Generator) everydayWrite(table string) string {
	some := fmt.Sprintf("id %% 25 = %d", g.IntN(25))
	switch c := pick(g, itemColumns[1:]...); g.IntN(4) {
	case 0:
		return fmt.Sprintf("UPDATE %s SET %s = '%s' WHERE %s", table, c.name, c.draw(g), some)
	case 1:
		return fmt.Sprintf("DELETE FROM %s WHERE id = %d", table, g.IntN(everydayRows))
	}
	return "INSERT INTO " + table + " VALUES " + g.list(6, func() string {
		g.nextID++
		return g.itemRow(g.nextID)
	})
}
