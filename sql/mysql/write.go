package mysql

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/pingcap/tidb/pkg/parser/ast"
	driver "github.com/pingcap/tidb/pkg/parser/test_driver"

	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// target is a table that a statement writes.
type target struct {
	*catalog.Relation
	source *ast.TableSource
	alias  string // not quoted
	sql    string // with its alias
}

func (l *lowerer) target(source *ast.TableSource) *target {
	table, ok := source.Source.(*ast.TableName)
	refuse(!ok, "writing to a derived table")
	t := &target{Relation: l.relation(table), source: source, alias: aliasOf(source)}
	t.sql = l.tableName(table) + " AS " + name(t.alias)
	return t
}

func aliasOf(source *ast.TableSource) string {
	if table, ok := source.Source.(*ast.TableName); ok {
		return cmp.Or(source.AsName.L, table.Name.L)
	}
	return source.AsName.L
}

func (t *target) position(column *ast.ColumnName) int {
	i := t.ColumnIndex(truncated(column.Name.L, maxName))
	if i < 0 || column.Table.L != "" && column.Table.L != t.alias {
		fail(pgerr.UndefinedColumn, `column "%s" of relation "%s" does not exist`, column.Name.L, t.Name)
	}
	return i
}

func (t *target) names(positions []int) []string { return mapped(t.ColumnNames(positions), quoted) }

func (t *target) qualified(position int) string {
	return name(t.alias) + "." + quoted(t.Columns[position].Name)
}

func (l *lowerer) columnType(c *catalog.Column, typmod int32) string {
	return l.env.Catalog().TypeName(l.env.Catalog().Type(c.Type), typmod)
}

// stored lowers what is written to a column. The column's type says what a literal means.
func (l *lowerer) stored(c *catalog.Column, e ast.ExprNode) string {
	if n, ok := e.(*ast.DefaultExpr); ok && (n.Name == nil || n.Name.Name.L == c.Name) {
		return "DEFAULT"
	}
	l.storing = true
	defer func() { l.storing = false }()
	if c.Type == types.Bool.OID {
		return l.condition(e)
	}
	if c.Type == types.Numeric.OID || c.Type == types.Float8.OID {
		e = l.precise(e)
	}
	switch v := constant(e).(type) {
	case string:
		if c.Type == types.Bytea.OID {
			return bytesText(v)
		}
	case driver.BinaryLiteral:
		switch l.env.Catalog().Type(c.Type).Category {
		case types.Int4.Category:
			return bitsText(v)
		case types.Text.Category:
			return literal(string(v))
		}
	}
	return l.value(e)
}

// counter returns the sequence of an AUTO_INCREMENT column, or nil.
func (l *lowerer) counter(r *catalog.Relation, position int) *catalog.Relation {
	if c := &r.Columns[position]; c.Identity == catalog.IdentityByDefault {
		for object := range l.env.Catalog().Dependents(r.OID) {
			if s, ok := object.(*catalog.Relation); ok && s.Sequence != nil && s.Sequence.Owner == (catalog.Use{OID: r.OID, Attnum: position + 1}) {
				return s
			}
		}
	}
	return nil
}

// insertion is an INSERT or a REPLACE. Its columns include every AUTO_INCREMENT one.
type insertion struct {
	*target
	columns  []int
	given    int      // how many of the columns the statement names
	counters []string // by column: a sequence, or nothing
}

func (l *lowerer) insertion(n *ast.InsertStmt) *insertion {
	refuse(len(n.PartitionNames) > 0, "PARTITION")
	in := &insertion{target: l.target(sources(n.Table.TableRefs)[0])}
	for _, column := range n.Columns {
		in.columns = append(in.columns, in.position(column))
	}
	if len(n.Columns) == 0 {
		in.columns = in.LiveColumns()
	}
	in.given = len(in.columns)
	for _, position := range in.LiveColumns() {
		if l.counter(in.Relation, position) != nil && !slices.Contains(in.columns, position) {
			in.columns = append(in.columns, position)
		}
	}
	in.counters = mapped(in.columns, func(position int) string {
		if s := l.counter(in.Relation, position); s != nil {
			return literal(l.env.Catalog().RelationName(s))
		}
		return ""
	})
	return in
}

// complete adds the columns that the statement leaves out, and applies AUTO_INCREMENT.
func (in *insertion) complete(values []string) string {
	row := make([]string, len(in.columns))
	for i := range row {
		row[i] = "DEFAULT"
		if i < len(values) {
			row[i] = values[i]
		}
		if in.counters[i] != "" {
			row[i] = fmt.Sprintf("mysql_auto_increment(%s, %s::int8)", in.counters[i], cmp.Or(when(row[i] == "DEFAULT", "NULL"), row[i]))
		}
	}
	return commas(row)
}

func (l *lowerer) insert(n *ast.InsertStmt) *Lowered {
	in := l.insertion(n)
	head := "INSERT INTO " + in.sql + " (" + commas(in.names(in.columns)) + ") "
	tail := l.onConflict(in, n)
	clears := n.IsReplace && l.replaceDeletes(in.Relation)
	if n.Select != nil {
		refuse(clears, "REPLACE ... SELECT into a table with several unique keys, or one that a foreign key refers to,")
		return &Lowered{SQL: head + l.insertSelect(in, n.Select) + tail}
	}
	out := &Lowered{}
	rows := mapped(n.Lists, func(list []ast.ExprNode) string {
		if len(list) != in.given && (len(list) > 0 || len(n.Columns) > 0) {
			fail(pgerr.SyntaxError, "INSERT has %d expressions for %d target columns", len(list), in.given)
		}
		values := make([]string, len(list))
		l.volatile = false
		for i, e := range list {
			values[i] = l.stored(&in.Columns[in.columns[i]], e)
		}
		row := "(" + in.complete(values) + ")"
		if clears {
			out.Steps = append(out.Steps, l.deleteDuplicates(in, values))
		}
		// A row may update one that the same statement wrote, so each is a statement of its own.
		if clears || len(n.Lists) > 1 && (n.IsReplace || len(n.OnDuplicate) > 0) {
			out.Action = Steps
			out.Steps = append(out.Steps, head+"VALUES "+row+tail)
		}
		return row
	})
	out.SQL = head + "VALUES " + commas(rows) + tail
	return out
}

func (l *lowerer) insertSelect(in *insertion, source ast.Node) string {
	query := l.query(source)
	if !slices.ContainsFunc(in.counters, func(s string) bool { return s != "" }) {
		l.numbered(query, in.given)
		return query
	}
	names := l.numbered(query, in.given)
	values := slices.Clone(names)
	for i := range values { // a literal has become text by now
		if c := &in.Columns[in.columns[i]]; l.env.Catalog().Type(c.Type).Category != types.Text.Category {
			values[i] += "::" + l.columnType(c, -1)
		}
	}
	return "SELECT " + in.complete(values) + " FROM (" + query + ") q (" + commas(names) + ")"
}

func (l *lowerer) onConflict(in *insertion, n *ast.InsertStmt) string {
	const update = " ON CONFLICT ON CONSTRAINT \"" + anyUniqueKey + "\" DO UPDATE SET "
	switch {
	case n.IsReplace:
		columns := slices.DeleteFunc(in.LiveColumns(), func(i int) bool { return in.Columns[i].Generated })
		return update + commas(mapped(in.names(columns), func(c string) string { return c + " = excluded." + c }))
	case len(n.OnDuplicate) > 0:
		refuse(n.IgnoreErr, "IGNORE with ON DUPLICATE KEY UPDATE")
		l.inUpsert = true
		defer func() { l.inUpsert = false }()
		return update + in.setList(l.assignments(in.target, n.OnDuplicate))
	}
	return when(n.IgnoreErr, " ON CONFLICT DO NOTHING")
}

func uniqueKeys(r *catalog.Relation) []catalog.Index {
	return slices.DeleteFunc(slices.Clone(r.Indexes), func(ix catalog.Index) bool { return !ix.Unique })
}

// replaceDeletes reports whether REPLACE can be told from overwriting one row.
func (l *lowerer) replaceDeletes(r *catalog.Relation) bool {
	return len(uniqueKeys(r)) > 1 || len(l.env.Catalog().ReferencesTo(r.OID)) > 0
}

// deleteDuplicates deletes the rows that share a unique key with a new one.
func (l *lowerer) deleteDuplicates(in *insertion, values []string) string {
	refuse(l.volatile, "REPLACE with a volatile function, into this table,")
	matches := mapped(uniqueKeys(in.Relation), func(ix catalog.Index) string {
		refuse(ix.KeyColumns() == nil || ix.Predicate != nil, "REPLACE into a table with a unique index on an expression")
		return and(mapped(ix.KeyColumns(), func(position int) string {
			c := &in.Columns[position]
			i := slices.Index(in.columns, position)
			value := "NULL"
			if i >= 0 && i < len(values) && values[i] != "DEFAULT" {
				value = values[i]
			} else if c.Default != nil && c.Identity == "" {
				refuse(c.Generated || strings.Contains(c.Default.SQL, "("), "REPLACE that leaves a unique key to a computed default")
				value = "(" + c.Default.SQL + ")"
			}
			return quoted(c.Name) + " = " + value + "::" + l.columnType(c, c.Typmod)
		})...)
	})
	return "DELETE FROM " + in.sql + " WHERE " + strings.Join(matches, " OR ")
}

// assignment gives a column a value.
type assignment struct {
	position int
	value    string
}

// assignments lowers a SET list, in which a column that was assigned has its new value.
func (l *lowerer) assignments(t *target, list []*ast.Assignment) (done []assignment) {
	unrepeatable := map[int]bool{}
	find := func(position int) int {
		return slices.IndexFunc(done, func(a assignment) bool { return a.position == position })
	}
	defer func() { l.column = nil }()
	l.column = func(c *ast.ColumnName) (string, bool) {
		position := t.ColumnIndex(c.Name.L)
		if l.inUpsert && l.rowAlias != "" && c.Table.L == l.rowAlias {
			return "excluded." + name(c.Name.L), true
		}
		if position < 0 || c.Table.L != "" && c.Table.L != t.alias {
			return "", false
		}
		if i := find(position); i >= 0 {
			refuse(unrepeatable[position] || done[i].value == "DEFAULT",
				"reading a column after assigning it a default or a volatile value")
			column := &t.Columns[position]
			return done[i].value + "::" + l.columnType(column, column.Typmod), true
		}
		return t.qualified(position), l.inUpsert
	}
	for _, a := range list {
		position := t.position(a.Column)
		l.volatile = false
		next := assignment{position, l.stored(&t.Columns[position], a.Expr)}
		if i := find(position); i >= 0 {
			done = slices.Delete(done, i, i+1)
		}
		done = append(done, next)
		unrepeatable[position] = l.volatile
	}
	return done
}

func (t *target) setList(list []assignment) string {
	return commas(mapped(list, func(a assignment) string { return quoted(t.Columns[a.position].Name) + " = " + a.value }))
}
