package bind

import (
	"slices"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// namedField is a field of a row, under the name by which the text being bound knows it.
type namedField struct {
	name  string
	index int
	// use is the attribute, if the row is of a composite type.
	use catalog.Use
}

// namedFields returns those of a row's fields that the text being bound can see.
func (b *binder) namedFields(t *types.Type, fields []types.Field) (named []namedField) {
	var names []string
	r := b.Catalog.Relation(t.Underlying().OID)
	if r != nil {
		names = b.columnNames(r)
	}
	for i, f := range fields {
		switch {
		case r == nil:
			named = append(named, namedField{name: f.Name, index: i})
		case f.Number <= len(names) && names[f.Number-1] != "":
			named = append(named, namedField{names[f.Number-1], i, catalog.Use{OID: r.OID, Attnum: f.Number}})
		}
	}
	return named
}

// findField returns the position of a row's field, or -1.
func (b *binder) findField(row *plan.Expr, name string) int {
	if !row.Type.IsRow() {
		return -1
	}
	fields := b.namedFields(row.Type, row.RowFields())
	i := slices.IndexFunc(fields, func(f namedField) bool { return f.name == name })
	if i < 0 {
		return -1
	}
	b.recordUse(fields[i].use)
	return fields[i].index
}

// compositeOf makes a value of a composite type from values that have its fields' types.
func compositeOf(t *types.Type, values []*plan.Expr) *plan.Expr {
	row := plan.New(plan.Row, t, values...)
	row.Fields = t.Fields
	return row
}

// castRecord converts a record whose fields are known to a composite type.
func (b *binder) castRecord(e *plan.Expr, to *types.Type, context function.CastContext) *plan.Expr {
	if e.Op == plan.Row {
		return at(e.Location, b.castFields(e, to, context))
	}
	return b.evaluateOnce(e, func(record *plan.Expr) *plan.Expr {
		arms := []*plan.Expr{b.isNullValue(record), plan.Constant(to, types.Null), b.castFields(record, to, context)}
		return combine(plan.Case, plan.ColInfo{Type: to, Typmod: -1}, e.Location, arms)
	})
}

// castFields is castRecord for one that is not NULL. A field that the type has gained since a stored definition was made is NULL.
func (b *binder) castFields(record *plan.Expr, to *types.Type, context function.CastContext) *plan.Expr {
	targets := b.namedFields(to, to.Fields)
	if count := len(record.RowFields()); count != len(targets) {
		check(record.Location, function.CheckFieldCount(count+len(to.Fields)-len(targets), to))
	}
	values := make([]*plan.Expr, len(to.Fields))
	for i, f := range to.Fields {
		values[i] = plan.Constant(f.Type, types.Null)
	}
	for i, target := range targets {
		b.recordUse(target.use)
		f, value := to.Fields[target.index], fieldOf(record, i)
		converted := b.tryCoerce(b.intervalLiteral(value, f.Type, f.Modifier()), f.Type, context)
		if converted == nil {
			pgerr.Raise(pgerr.From(function.ErrFieldCast(value.Type, to, target.index)).At(value.Location))
		}
		values[target.index] = fitTypmod(converted, f.Modifier(), castSyntax(context))
	}
	return compositeOf(to, values)
}

// parseComposite reads a literal that has the fields which the text being bound can see.
func (b *binder) parseComposite(style *types.Style, text string, t *types.Type) (types.Value, error) {
	var fields []types.Field
	for _, f := range b.namedFields(t, t.Fields) {
		fields = append(fields, t.Fields[f.index])
	}
	v, err := types.ParseRecord(style, text, fields)
	if err != nil {
		return types.Null, err
	}
	record, err := t.Conform(v.Record())
	return types.NewRecord(record), err
}

// isNullValue tests whether e is NULL. IS NULL would also be true of a row whose fields are all NULL.
func (b *binder) isNullValue(e *plan.Expr) *plan.Expr {
	return b.operator("=", b.call("num_nulls", noLocation, e), integer(1), noLocation)
}

// wholeRow returns an entry's row. An outer join's missing row is NULL, not a row of NULLs.
func (b *binder) wholeRow(level *scope, it *fromItem, location int32) *plan.Expr {
	t, columns := b.rowOfItem(it)
	names := make([]string, len(columns))
	values := make([]*plan.Expr, len(columns))
	for i, c := range columns {
		if t != nil && !b.forStorage { // the definition follows the row type as columns come and go
			b.needRead(c.use)
			c.use = catalog.Use{}
		}
		names[i] = c.name
		values[i] = b.read(level, c, location)
	}
	if t == nil {
		return b.unlessMissing(level, it, at(location, b.rowOf(names, values)))
	}
	return b.unlessMissing(level, it, at(location, compositeOf(t, values)))
}

// rowOfItem returns the composite type of an entry's row, or nil if it has none, and a column for each field.
func (b *binder) rowOfItem(it *fromItem) (*types.Type, []column) {
	switch {
	case it.rowType != nil:
		return it.rowType, it.rowColumns
	case it.table == nil || it.table.Kind == catalog.KindSequence:
		return nil, it.columns
	case b.forStorage && len(it.columns) < len(it.table.LiveColumns()):
		return nil, it.columns
	}
	var columns []column
	for _, position := range it.table.LiveColumns() {
		columns = append(columns, column{col: it.table.Col(position), use: catalog.Use{OID: it.table.OID, Attnum: position + 1}})
	}
	return b.Catalog.RowType(it.table.Relation), columns
}
