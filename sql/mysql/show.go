package mysql

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/txdb/txdb/sql/catalog"
)

func (l *lowerer) show(n *ast.ShowStmt) string {
	refuse(n.Limit != nil || n.Extended || n.Full && n.Tp != ast.ShowTables, "this form of SHOW")
	if n.Table != nil && n.DBName != "" {
		table := *n.Table
		table.Schema = ast.NewCIStr(n.DBName)
		n = new(*n)
		n.Table = &table
	}
	switch n.Tp {
	case ast.ShowTables:
		return l.showTables(n)
	case ast.ShowDatabases:
		return l.listing(n, `SELECT CASE nspname WHEN 'public' THEN current_database() ELSE nspname END::text FROM pg_namespace WHERE nspname !~ '^pg_' ORDER BY 1`,
			"Database")
	case ast.ShowColumns:
		return l.listing(n, l.showColumns(l.relation(n.Table), n.Column), "Field", "Type", "Null", "Key", "Default", "Extra")
	case ast.ShowIndex:
		return l.listing(n, showIndexes(l.relation(n.Table)), "Table", "Non_unique", "Key_name", "Seq_in_index", "Column_name")
	case ast.ShowVariables:
		names := slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(mappings)), maps.Keys(fixed))))
		return l.listing(n, rows(2, mapped(names, func(variable string) string {
			value := systemVariable(variable, n.GlobalScope) + "::text"
			if strings.Contains(mappings[variable].read, "bool") {
				value = "CASE " + value + " WHEN '1' THEN 'ON' ELSE 'OFF' END"
			}
			return literal(variable) + ", " + value
		})), "Variable_name", "Value")
	}
	unsupported("this form of SHOW")
	return ""
}

// listing names the columns of a query, and applies the statement's LIKE or WHERE.
func (l *lowerer) listing(n *ast.ShowStmt, query string, headings ...string) string {
	where := l.optionalCondition(n.Where)
	if n.Pattern != nil {
		where = name(headings[0]) + " ILIKE " + l.value(n.Pattern.Pattern)
	}
	return "SELECT " + commas(mapped(headings, func(h string) string { return name(h) + " AS " + quoted(h) })) +
		" FROM (" + query + ") q (" + commas(mapped(headings, name)) + ")" + clause("WHERE", where)
}

func rows(width int, list []string) string {
	if len(list) == 0 {
		return "SELECT " + commas(slices.Repeat([]string{"NULL"}, width)) + " WHERE false"
	}
	return "VALUES (" + strings.Join(list, "), (") + ")"
}

func (l *lowerer) showTables(n *ast.ShowStmt) string {
	schema := "public"
	if n.DBName != "" {
		l.use(n.DBName) // checks that it exists
		schema = l.schema(n.DBName)
	} else if path := l.env.Catalog(); len(path.Named) > 0 {
		schema = path.Schema(path.Named[0]).Name
	}
	headings := []string{"Tables_in_" + cmp.Or(when(schema == "public", l.env.Database()), schema)}
	if n.Full {
		headings = append(headings, "Table_type")
	}
	return l.listing(n, "SELECT table_name::text, table_type::text FROM information_schema.tables WHERE table_schema = "+literal(schema)+" ORDER BY 1", headings...)
}

func (l *lowerer) showColumns(r *catalog.Relation, only *ast.ColumnName) string {
	positions := slices.DeleteFunc(r.LiveColumns(), func(i int) bool { return only != nil && r.Columns[i].Name != only.Name.L })
	return rows(6, mapped(positions, func(position int) string {
		c, initial := &r.Columns[position], "NULL"
		if c.Default != nil && c.Identity == "" && !c.Generated {
			initial = literal(strings.Trim(c.Default.SQL, "'"))
		}
		return commas([]string{literal(c.Name), literal(l.columnType(c, c.Typmod)),
			cmp.Or(when(c.NotNull, "'NO'"), "'YES'"), literal(keyRole(r, position)), initial,
			literal(when(c.Identity != "", "auto_increment") + when(c.Generated, "STORED GENERATED"))})
	}))
}

func keyRole(r *catalog.Relation, position int) (role string) {
	for _, ix := range r.Indexes {
		switch columns := ix.KeyColumns(); {
		case ix.Primary && slices.Contains(columns, position):
			return "PRI"
		case ix.Unique && slices.Equal(columns, []int{position}):
			role = "UNI"
		case slices.Index(columns, position) == 0:
			role = cmp.Or(role, "MUL")
		}
	}
	return role
}

func showIndexes(r *catalog.Relation) string {
	var list []string
	for _, ix := range r.Indexes {
		for i, key := range ix.Keys {
			column := "NULL"
			if key.Expr == nil {
				column = literal(r.Columns[key.Column].Name)
			}
			list = append(list, fmt.Sprintf("%s, %s, %s, %d, %s", literal(r.Name), cmp.Or(when(ix.Unique, "0"), "1"), literal(cmp.Or(when(ix.Primary, "PRIMARY"), indexName(&ix))), i+1, column))
		}
	}
	return rows(5, list)
}
