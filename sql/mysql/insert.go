package mysql

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// insertion is the target and the column list of an INSERT or a REPLACE.
type insertion struct {
	*target
	// columns has the positions of the columns that the statement gives values for,
	// followed by any AUTO_INCREMENT column that it leaves out.
	columns []int
	given   int // how many of columns the statement gives values for
	// sequences has, for each of columns, the name of its AUTO_INCREMENT sequence as a literal, or "".
	sequences []string
}

func (l *lowerer) insertion(n *ast.InsertStmt) *insertion {
	refuseIf(len(n.PartitionNames) > 0, "PARTITION")
	in := &insertion{target: l.target(sources(n.Table.TableRefs)[0])}
	for _, column := range n.Columns {
		in.columns = append(in.columns, in.position(column))
	}
	if len(n.Columns) == 0 {
		in.columns = in.LiveColumns()
	}
	in.given = len(in.columns)
	for _, position := range in.LiveColumns() {
		if l.autoIncrementSequence(in.Relation, position) != nil && !slices.Contains(in.columns, position) {
			in.columns = append(in.columns, position)
		}
	}
	in.sequences = mapped(in.columns, func(position int) string {
		if s := l.autoIncrementSequence(in.Relation, position); s != nil {
			return literal(l.env.Catalog().RelationName(s))
		}
		return ""
	})
	return in
}

// complete returns the SQL for one row, without brackets. It adds DEFAULT for the columns that
// values leaves out, and passes the value of an AUTO_INCREMENT column through its sequence.
func (in *insertion) complete(values []string) string {
	row := make([]string, len(in.columns))
	for i := range row {
		row[i] = "DEFAULT"
		if i < len(values) {
			row[i] = values[i]
		}
		if in.sequences[i] != "" {
			value := ifElse(row[i] == "DEFAULT", "NULL", row[i])
			row[i] = fmt.Sprintf("mysql_auto_increment(%s, %s::int8)", in.sequences[i], value)
		}
	}
	return commas(row)
}

func (l *lowerer) insert(n *ast.InsertStmt) *Lowered {
	in := l.insertion(n)
	head := "INSERT INTO " + in.sql + " (" + commas(in.names(in.columns)) + ") "
	onConflict := l.onConflict(in, n)
	deletesFirst := n.IsReplace && l.replaceMustDelete(in.Relation)
	if n.Select != nil {
		refuseIf(deletesFirst, "REPLACE ... SELECT into a table with several unique keys, or one that a foreign key refers to,")
		return &Lowered{SQL: head + l.insertSelect(in, n.Select) + onConflict}
	}
	// In MySQL a row may update one that the same statement wrote. PostgreSQL refuses
	// that, so each row of such a statement becomes a statement of its own.
	upserts := n.IsReplace || len(n.OnDuplicate) > 0
	out := &Lowered{}
	if deletesFirst || upserts && len(n.Lists) > 1 {
		out.Action = Steps
	}
	var rows []string
	for _, list := range n.Lists {
		allDefaults := len(list) == 0 && len(n.Columns) == 0 // VALUES ()
		if len(list) != in.given && !allDefaults {
			fail(pgerr.SyntaxError, "INSERT has %d expressions for %d target columns", len(list), in.given)
		}
		values := make([]string, len(list))
		l.volatile = false
		for i, e := range list {
			values[i] = l.storedValue(&in.Columns[in.columns[i]], e)
		}
		row := "(" + in.complete(values) + ")"
		rows = append(rows, row)
		if deletesFirst {
			out.Steps = append(out.Steps, l.deleteDuplicates(in, values))
		}
		if out.Action == Steps {
			out.Steps = append(out.Steps, head+"VALUES "+row+onConflict)
		}
	}
	out.SQL = head + "VALUES " + commas(rows) + onConflict
	return out
}

// insertSelect lowers the query of INSERT ... SELECT, and passes its rows through AUTO_INCREMENT.
func (l *lowerer) insertSelect(in *insertion, source ast.Node) string {
	query := l.query(source)
	names := l.numberedColumns(query, in.given)
	hasAutoIncrement := slices.ContainsFunc(in.sequences, func(s string) bool { return s != "" })
	if !hasAutoIncrement {
		return query
	}
	// An untyped literal in a subquery becomes text, so each value is cast to its column's type.
	values := slices.Clone(names)
	for i := range values {
		if c := &in.Columns[in.columns[i]]; l.env.Catalog().Type(c.Type).Category != types.Text.Category {
			values[i] += "::" + l.columnType(c, -1)
		}
	}
	return "SELECT " + in.complete(values) + " FROM (" + query + ") q (" + commas(names) + ")"
}

// onConflict lowers REPLACE, ON DUPLICATE KEY UPDATE or IGNORE to an ON CONFLICT clause.
func (l *lowerer) onConflict(in *insertion, n *ast.InsertStmt) string {
	const update = " ON CONFLICT ON CONSTRAINT \"" + anyUniqueKey + "\" DO UPDATE SET "
	switch {
	case n.IsReplace:
		columns := slices.DeleteFunc(in.LiveColumns(), func(i int) bool { return in.Columns[i].Generated })
		return update + commas(mapped(in.names(columns), func(c string) string { return c + " = excluded." + c }))
	case len(n.OnDuplicate) > 0:
		refuseIf(n.IgnoreErr, "IGNORE with ON DUPLICATE KEY UPDATE")
		l.inUpsert = true
		defer func() { l.inUpsert = false }()
		return update + in.setList(l.assignments(in.target, n.OnDuplicate))
	}
	return when(n.IgnoreErr, " ON CONFLICT DO NOTHING")
}

// replaceMustDelete reports whether REPLACE differs visibly from an upsert on this table. It does if the
// new row can conflict with several rows, or if a foreign key would react to the deletion.
func (l *lowerer) replaceMustDelete(r *catalog.Relation) bool {
	return len(uniqueKeys(r)) > 1 || len(l.env.Catalog().ReferencesTo(r.OID)) > 0
}

// deleteDuplicates returns a DELETE of the rows that share a unique key with a new row.
// The values are evaluated again by the INSERT that follows, so they must not be volatile.
func (l *lowerer) deleteDuplicates(in *insertion, values []string) string {
	refuseIf(l.volatile, "REPLACE with a volatile function, into this table,")
	var matches []string
	for _, ix := range uniqueKeys(in.Relation) {
		refuseIf(ix.KeyColumns() == nil || ix.Predicate != nil, "REPLACE into a table with a unique index on an expression")
		var equalities []string
		for _, position := range ix.KeyColumns() {
			c := &in.Columns[position]
			value := in.keyValue(position, values) + "::" + l.columnType(c, c.Typmod)
			equalities = append(equalities, exactIdent(c.Name)+" = "+value)
		}
		matches = append(matches, and(equalities...))
	}
	return "DELETE FROM " + in.sql + " WHERE " + strings.Join(matches, " OR ")
}

// keyValue returns the SQL of what a new row will have in a column of a unique key.
// It is NULL, which matches no row, for an identity column that gets a new value.
func (in *insertion) keyValue(position int, values []string) string {
	i := slices.Index(in.columns, position)
	if i >= 0 && i < len(values) && values[i] != "DEFAULT" {
		return values[i]
	}
	c := &in.Columns[position]
	if c.Default == nil || c.Identity != "" {
		return "NULL"
	}
	refuseIf(c.Generated || strings.Contains(c.Default.SQL, "("), "REPLACE that leaves a unique key to a computed default")
	return "(" + c.Default.SQL + ")"
}
