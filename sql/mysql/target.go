package mysql

import (
	"cmp"
	"slices"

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
	sql    string // the table's name, followed by AS and the alias
}

func (l *lowerer) target(source *ast.TableSource) *target {
	table, ok := source.Source.(*ast.TableName)
	refuseIf(!ok, "writing to a derived table")
	t := &target{Relation: l.relation(table), source: source, alias: aliasOf(source)}
	t.sql = l.tableName(table) + " AS " + ident(t.alias)
	return t
}

// aliasOf returns the name by which a statement refers to an item of FROM.
func aliasOf(source *ast.TableSource) string {
	if table, ok := source.Source.(*ast.TableName); ok {
		return cmp.Or(source.AsName.L, table.Name.L)
	}
	return source.AsName.L
}

// position returns the index of a column in t.Columns, or raises an error.
func (t *target) position(column *ast.ColumnName) int {
	i := t.ColumnIndex(truncated(column.Name.L, maxName))
	if i < 0 || column.Table.L != "" && column.Table.L != t.alias {
		fail(pgerr.UndefinedColumn, `column "%s" of relation "%s" does not exist`, column.Name.L, t.Name)
	}
	return i
}

func (t *target) names(positions []int) []string { return mapped(t.ColumnNames(positions), exactIdent) }

// qualified returns the SQL for a column, prefixed with the table's alias.
func (t *target) qualified(position int) string {
	return ident(t.alias) + "." + exactIdent(t.Columns[position].Name)
}

// columnType returns the SQL name of a column's type, with a type modifier unless that is -1.
func (l *lowerer) columnType(c *catalog.Column, typmod int32) string {
	return l.env.Catalog().TypeName(l.env.Catalog().Type(c.Type), typmod)
}

// storedValue lowers a value that is written to column c. The column's type decides what a literal means.
func (l *lowerer) storedValue(c *catalog.Column, e ast.ExprNode) string {
	if n, ok := e.(*ast.DefaultExpr); ok && (n.Name == nil || n.Name.Name.L == c.Name) {
		return "DEFAULT"
	}
	l.inStoredValue = true
	defer func() { l.inStoredValue = false }()
	if c.Type == types.Bool.OID {
		return l.condition(e)
	}
	if c.Type == types.Numeric.OID || c.Type == types.Float8.OID {
		e = l.withInternalDecimals(e)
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

// autoIncrementSequence returns the sequence of an AUTO_INCREMENT column, or nil for any other column.
func (l *lowerer) autoIncrementSequence(r *catalog.Relation, position int) *catalog.Relation {
	if r.Columns[position].Identity != catalog.IdentityByDefault {
		return nil
	}
	column := catalog.Use{OID: r.OID, Attnum: position + 1}
	for object := range l.env.Catalog().Dependents(r.OID) {
		if s, ok := object.(*catalog.Relation); ok && s.Sequence != nil && s.Sequence.Owner == column {
			return s
		}
	}
	return nil
}

func uniqueKeys(r *catalog.Relation) []catalog.Index {
	return slices.DeleteFunc(slices.Clone(r.Indexes), func(ix catalog.Index) bool { return !ix.Unique || !ix.Ready() })
}

// assignment gives a column a value.
type assignment struct {
	position int    // of the column
	value    string // as SQL
	volatile bool   // evaluating value again may give another result
}

// assignments lowers a SET list. In MySQL each expression sees the assignments before it, and in
// PostgreSQL all see the old row. So a column that was assigned is replaced by its new value.
func (l *lowerer) assignments(t *target, list []*ast.Assignment) (done []assignment) {
	find := func(position int) int {
		return slices.IndexFunc(done, func(a assignment) bool { return a.position == position })
	}
	defer func() { l.replaceColumn = nil }()
	l.replaceColumn = func(c *ast.ColumnName) (string, bool) {
		if l.inUpsert && l.rowAlias != "" && c.Table.L == l.rowAlias {
			return "excluded." + ident(c.Name.L), true
		}
		position := t.ColumnIndex(c.Name.L)
		if position < 0 || c.Table.L != "" && c.Table.L != t.alias {
			return "", false
		}
		i := find(position)
		if i < 0 {
			// In ON CONFLICT, a bare name would be ambiguous between the table and excluded.
			return t.qualified(position), l.inUpsert
		}
		earlier := done[i]
		refuseIf(earlier.volatile || earlier.value == "DEFAULT", "reading a column after assigning it a default or a volatile value")
		column := &t.Columns[position]
		return earlier.value + "::" + l.columnType(column, column.Typmod), true
	}
	for _, a := range list {
		position := t.position(a.Column)
		l.volatile = false
		value := l.storedValue(&t.Columns[position], a.Expr)
		if i := find(position); i >= 0 { // only the last assignment of a column counts
			done = slices.Delete(done, i, i+1)
		}
		done = append(done, assignment{position: position, value: value, volatile: l.volatile})
	}
	return done
}

// setList returns the SQL that follows SET.
func (t *target) setList(list []assignment) string {
	return commas(mapped(list, func(a assignment) string { return exactIdent(t.Columns[a.position].Name) + " = " + a.value }))
}
