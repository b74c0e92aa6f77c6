package mysql

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/txdb/txdb/sql/catalog"
)

func (l *lowerer) show(n *ast.ShowStmt) string {
	refuseIf(n.Limit != nil || n.Extended || n.Full && n.Tp != ast.ShowTables, "this form of SHOW")
	if n.Table != nil && n.DBName != "" {
		// SHOW ... FROM t FROM db. The tree is copied, since a statement may be lowered again.
		table := *n.Table
		table.Schema = ast.NewCIStr(n.DBName)
		n = new(*n)
		n.Table = &table
	}
	switch n.Tp {
	case ast.ShowTables:
		return l.showTables(n)
	case ast.ShowDatabases:
		return l.listing(n, databasesQuery, "Database")
	case ast.ShowColumns:
		return l.listing(n, l.showColumns(l.relation(n.Table), n.Column), "Field", "Type", "Null", "Key", "Default", "Extra")
	case ast.ShowIndex:
		return l.listing(n, showIndexes(l.relation(n.Table)), "Table", "Non_unique", "Key_name", "Seq_in_index", "Column_name")
	case ast.ShowVariables:
		return l.listing(n, showVariables(n.GlobalScope), "Variable_name", "Value")
	}
	unsupported("this form of SHOW")
	return ""
}

// databasesQuery lists the schemas, with public under the name of the connection's database.
const databasesQuery = `SELECT CASE nspname WHEN 'public' THEN current_database() ELSE nspname END::text ` +
	`FROM pg_namespace WHERE nspname !~ '^pg_' ORDER BY 1`

// listing gives a query's columns MySQL's headings, and applies the LIKE or WHERE of the SHOW statement.
// The filter sees the headings in lower case, as lowering folds the names in it.
func (l *lowerer) listing(n *ast.ShowStmt, query string, headings ...string) string {
	where := l.optionalCondition(n.Where)
	if n.Pattern != nil {
		where = ident(headings[0]) + " ILIKE " + l.value(n.Pattern.Pattern)
	}
	folded := mapped(headings, ident)
	fields := mapped(headings, func(h string) string { return ident(h) + " AS " + exactIdent(h) })
	return "SELECT " + commas(fields) + " FROM (" + query + ") q (" + commas(folded) + ")" + clause("WHERE", where)
}

func showVariables(global bool) string {
	names := slices.Collect(maps.Keys(mappedVariables))
	names = slices.AppendSeq(names, maps.Keys(fixedVariables))
	slices.Sort(names)
	var list [][]string
	for _, variable := range names {
		value := systemVariable(variable, global) + "::text"
		if mappedVariables[variable].read == readBoolean {
			value = "CASE " + value + " WHEN '1' THEN 'ON' ELSE 'OFF' END"
		}
		list = append(list, []string{literal(variable), value})
	}
	return constantRows(2, list)
}

// constantRows returns a query that gives the rows, each of which has width SQL expressions.
func constantRows(width int, rows [][]string) string {
	if len(rows) == 0 {
		return "SELECT " + commas(slices.Repeat([]string{"NULL"}, width)) + " WHERE false"
	}
	return "VALUES (" + strings.Join(mapped(rows, commas), "), (") + ")"
}

func (l *lowerer) showTables(n *ast.ShowStmt) string {
	schema := "public"
	if n.DBName != "" {
		l.use(n.DBName) // checks that it exists
		schema = l.schema(n.DBName)
	} else if path := l.env.Catalog(); len(path.Named) > 0 {
		schema = path.Schema(path.Named[0]).Name
	}
	headings := []string{"Tables_in_" + ifElse(schema == "public", l.env.Database(), schema)}
	if n.Full {
		headings = append(headings, "Table_type")
	}
	query := "SELECT table_name::text, table_type::text FROM information_schema.tables " +
		"WHERE table_schema = " + literal(schema) + " ORDER BY 1"
	return l.listing(n, query, headings...)
}

// showColumns describes the columns of r, or only the named one if only is not nil.
func (l *lowerer) showColumns(r *catalog.Relation, only *ast.ColumnName) string {
	var list [][]string
	for _, position := range r.LiveColumns() {
		c := &r.Columns[position]
		if only != nil && c.Name != only.Name.L {
			continue
		}
		defaultValue := "NULL"
		if c.Default != nil && c.Identity == "" && !c.Generated {
			defaultValue = literal(strings.Trim(c.Default.SQL, "'"))
		}
		nullable := ifElse(c.NotNull, "NO", "YES")
		extra := when(c.Identity != "", "auto_increment") + when(c.Generated, "STORED GENERATED")
		list = append(list, []string{
			literal(c.Name), literal(l.columnType(c, c.Typmod)), literal(nullable),
			literal(keyRole(r, position)), defaultValue, literal(extra),
		})
	}
	return constantRows(6, list)
}

// keyRole returns the Key of SHOW COLUMNS: PRI for a part of the primary key, UNI for a column
// that is unique by itself, and MUL for the first column of any other index.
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
	var list [][]string
	for _, ix := range r.Indexes {
		nonUnique := ifElse(ix.Unique, "0", "1")
		keyName := ifElse(ix.Primary, "PRIMARY", indexName(&ix))
		for i, key := range ix.Keys {
			column := "NULL"
			if key.Expr == nil {
				column = literal(r.Columns[key.Column].Name)
			}
			list = append(list, []string{literal(r.Name), nonUnique, literal(keyName), strconv.Itoa(i + 1), column})
		}
	}
	return constantRows(5, list)
}
