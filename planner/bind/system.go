package bind

import (
	"slices"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/acl"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

var systemColumns = [plan.SystemColumns]types.Field{
	plan.TableOID: {Name: "tableoid", Type: types.OID},
	plan.CTID:     {Name: "ctid", Type: types.TID},
	plan.XMin:     {Name: "xmin", Type: types.XID},
	plan.XMax:     {Name: "xmax", Type: types.XID},
}

func systemColumnNamed(name string) plan.SystemColumn {
	return plan.SystemColumn(slices.IndexFunc(systemColumns[:], func(f types.Field) bool { return f.Name == name }))
}

// IsSystemColumn reports whether PostgreSQL reserves the column name.
func IsSystemColumn(name string) bool {
	return systemColumnNamed(name) >= 0 || name == "cmin" || name == "cmax"
}

// addSystemColumns makes those of a stored table, whose Ref must be the next column.
func (b *binder) addSystemColumns(t *plan.Table) {
	for _, c := range systemColumns {
		b.addColumn(plan.ColInfo{Name: c.Name, Qualifier: t.Alias, Type: c.Type, Typmod: -1, Table: t, Position: -1})
	}
}

// unqualifiedSystemColumn looks for the one table that a system column can belong to. It returns nil if there is none.
func (b *binder) unqualifiedSystemColumn(s *scope, name string, location int32) *plan.Expr {
	for level := s; level != nil && IsSystemColumn(name); level = level.parent {
		tables := slices.DeleteFunc(slices.Clone(level.items), func(it *fromItem) bool { return !b.hasSystemColumns(it) || it.hideColumns })
		if len(tables) > 1 {
			fail(location, pgerr.AmbiguousColumn, `column reference "%s" is ambiguous`, name)
		}
		if len(tables) == 1 {
			return b.systemColumn(level, tables[0], name, location)
		}
	}
	return nil
}

func (b *binder) hasSystemColumns(it *fromItem) bool {
	return it.table != nil && it.relation == it.table.Relation && (it.relation.Query == nil || it.relation.FileNode != 0)
}

// systemColumn binds one of a table's system columns. It returns nil for any other name.
func (b *binder) systemColumn(level *scope, it *fromItem, name string, location int32) *plan.Expr {
	if !b.hasSystemColumns(it) || !IsSystemColumn(name) {
		return nil
	}
	t, c := it.table, systemColumnNamed(name)
	switch {
	case t == b.unwrittenRow:
		fail(location, pgerr.FeatureNotSupported, "BEFORE trigger's WHEN condition cannot reference NEW system columns")
	case level.clause.name == string(ForIndexKey) || level.clause.name == string(ForPredicate):
		fail(location, pgerr.FeatureNotSupported, "index creation on system columns is not supported")
	case level.clause.name == string(ForPartitionKey):
		fail(location, pgerr.InvalidObjectDefinition, "partition key expressions cannot contain system column references")
	case c == plan.TableOID && (t.Family == nil || b.exempt):
		return b.unlessMissing(level, it, plan.Constant(types.OID, types.NewInt(int64(t.OID))))
	case level.clause.name == string(ForCheck) || level.clause.name == string(ForGeneration):
		fail(location, pgerr.InvalidColumnReference, `cannot use system column "%s" in %s`, name, level.clause.name)
	case t.Alias == "excluded" && !t.Identified:
		fail(location, pgerr.UndefinedColumn, "column excluded.%s does not exist", name)
	case c < 0 || t.FileNode == 0 || !t.Identified:
		unsupported(location, `system column "%s" here`, name)
	}
	for _, position := range t.LiveColumns() { // a ctid stands for the key, whichever columns that has
		b.needAt(access{t.Relation, b.currentRole()}, acl.Select, position)
	}
	t.SystemRead = t.SystemRead.With(t.SystemCol(c))
	return b.read(level, column{col: t.SystemCol(c)}, location)
}
