// Package sqlgen makes random schemas, data and statements from a seed, and
// compares what several servers answer. It is for tests.
//
// Statements are chosen so that every correct server gives one answer: values
// stay far from overflow, an expression that can fail has a guard, and LIMIT
// follows an order that has no ties between different rows.
package sqlgen

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// kind is a family of types whose values can be compared and combined.
type kind int

const (
	integer kind = iota
	decimal
	text
	boolean
	date
	kinds
)

var typeNames = [kinds][]string{
	integer: {"int", "bigint", "smallint"}, decimal: {"numeric(6,2)"}, text: {"text", "varchar(8)"}, boolean: {"boolean"}, date: {"date"},
}

type column struct {
	name string
	kind kind
}

type table struct {
	name    string
	columns []column
}

// Generator makes the statements of one seed.
type Generator struct {
	*rand.Rand
	tables  []table
	aliases int
	nextID  int
}

// New returns a generator.
func New(seed uint64) *Generator { return &Generator{Rand: rand.New(rand.NewPCG(seed, 0))} }

func pick[T any](g *Generator, from ...T) T { return from[g.IntN(len(from))] }

func (g *Generator) oneIn(n int) bool { return g.IntN(n) == 0 }

func (g *Generator) anyKind() kind {
	return pick(g, integer, integer, integer, decimal, text, boolean, date)
}

// list joins from one to most results of f.
func (g *Generator) list(most int, f func() string) string {
	items := make([]string, 1+g.IntN(most))
	for i := range items {
		items[i] = f()
	}
	return strings.Join(items, ", ")
}

// literal draws from a small set, so that values often meet.
func (g *Generator) literal(k kind) string {
	if g.oneIn(8) {
		return "NULL::" + typeNames[k][0]
	}
	switch k {
	case integer:
		return fmt.Sprintf("(%d)", g.IntN(12)-2)
	case decimal:
		return fmt.Sprintf("(%.2f)", float64(g.IntN(16)-4)/2)
	case text:
		return "'" + pick(g, "", "a", "ab", "abc", "a ", "b", "B", "é", "a_") + "'::text"
	case boolean:
		return pick(g, "true", "false")
	}
	return fmt.Sprintf("date '2024-02-%d'", 20+g.IntN(10))
}

func (g *Generator) row(t table) string {
	g.nextID++
	values := []string{fmt.Sprint(g.nextID)}
	for _, c := range t.columns[1:] {
		values = append(values, g.literal(c.kind))
	}
	return "(" + strings.Join(values, ", ") + ")"
}

// Schema returns the statements that make and fill the tables, and those that index them.
func (g *Generator) Schema() (tables, indexes []string) {
	for n := range 4 {
		t := table{name: fmt.Sprintf("t%d", n), columns: []column{{"id", integer}}}
		definition := "id int NOT NULL"
		for i := range 2 + g.IntN(4) {
			c := column{fmt.Sprintf("c%d", i), g.anyKind()}
			t.columns, definition = append(t.columns, c), definition+", "+c.name+" "+pick(g, typeNames[c.kind]...)
		}
		g.tables = append(g.tables, t)
		g.nextID = 0
		tables = append(tables, fmt.Sprintf("CREATE TABLE %s (%s)", t.name, definition),
			fmt.Sprintf("INSERT INTO %s VALUES %s", t.name, g.list(pick(g, 4, 12, 30), func() string { return g.row(t) })))
		if !g.oneIn(4) {
			indexes = append(indexes, fmt.Sprintf("ALTER TABLE %s ADD PRIMARY KEY (id)", t.name))
		}
		for range g.IntN(4) {
			indexes = append(indexes, g.index(t))
		}
	}
	g.nextID = 100
	return slices.Concat(tables, g.guardedViews(), settingTables()), indexes
}

func (g *Generator) index(t table) string {
	keys := g.list(2, func() string {
		c := pick(g, t.columns...)
		if c.kind == integer && g.oneIn(6) {
			return "(" + c.name + " + 1)"
		}
		return c.name + g.direction()
	})
	switch c := pick(g, t.columns...); g.IntN(6) {
	case 0:
		return fmt.Sprintf("CREATE UNIQUE INDEX ON %s (%s, id)", t.name, keys)
	case 1:
		predicate := pick(g, c.name+" IS NOT NULL", c.name+" > "+g.literal(c.kind), g.condition(t.columns, 0),
			g.condition(t.columns, 0)+" OR "+g.condition(t.columns, 0))
		return fmt.Sprintf("CREATE INDEX ON %s (%s) WHERE %s", t.name, keys, predicate)
	case 2:
		return fmt.Sprintf("CREATE INDEX ON %s (%s) INCLUDE (%s)", t.name, keys, c.name)
	}
	return fmt.Sprintf("CREATE INDEX ON %s (%s)", t.name, keys)
}

func (g *Generator) direction() string {
	return pick(g, "", "", " DESC", " NULLS FIRST", " DESC NULLS LAST")
}

// Statement returns a query or, now and then, a write. ordered says that the order of its rows is fixed.
func (g *Generator) Statement() (sql string, ordered bool) {
	if g.oneIn(8) {
		return g.write(), false
	}
	wanted := make([]kind, 1+g.IntN(3))
	for i := range wanted {
		wanted[i] = g.anyKind()
	}
	sql = g.query(nil, wanted, 2)
	if g.oneIn(3) {
		return sql + g.totalOrder(len(wanted)), true
	}
	return sql, false
}

func (g *Generator) write() string {
	t := pick(g, g.tables...)
	own := t.as(t.name)
	c := pick(g, t.columns[1:]...)
	switch g.IntN(4) {
	case 0:
		return fmt.Sprintf("INSERT INTO %s VALUES %s RETURNING *", t.name, g.list(3, func() string { return g.row(t) }))
	case 1:
		return fmt.Sprintf("DELETE FROM %s WHERE id %% 5 = %d AND %s RETURNING *", t.name, g.IntN(5), g.condition(own, 2))
	case 2:
		return fmt.Sprintf("UPDATE %s SET id = -id WHERE %s RETURNING *", t.name, g.condition(own, 1))
	}
	return fmt.Sprintf("UPDATE %s SET %s = %s WHERE %s RETURNING *", t.name, c.name, g.operand(own, c.kind), g.condition(own, 2))
}

// as returns the table's columns under an alias.
func (t table) as(alias string) []column {
	columns := make([]column, len(t.columns))
	for i, c := range t.columns {
		columns[i] = column{alias + "." + c.name, c.kind}
	}
	return columns
}
