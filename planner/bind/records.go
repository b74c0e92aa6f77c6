package bind

import (
	"slices"
	"strconv"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/builtins"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// Every row value has the type record. What is known of its fields travels in
// Expr.Fields, also for an array of records.

func holdsRecords(t *types.Type) bool { return t == types.RecordType || t.Elem == types.RecordType }

// rowType returns the fields of the relation that a type name stands for, or nil if it names none.
func (b *binder) rowType(n *pg.TypeName) []types.Field {
	schema, name, err := Qualify(b.Catalog, Strings(n.Names))
	check(n.Location, err)
	if b.findType(schema, name) != nil || len(n.ArrayBounds) > 0 {
		return nil
	}
	// In a stored definition the relation may have another name by now.
	if b.definition == nil && b.Catalog.Relation(b.Catalog.Lookup(catalog.RelationNames, schema, name)) == nil {
		return nil
	}
	r := b.relation(&pg.RangeVar{Schemaname: schema, Relname: name, Location: n.Location})
	b.lock(r, accessShare)
	if b.tracing() {
		b.trace.RowTypes[n] = r
	}
	fields := []types.Field{}
	for i, name := range b.columnNames(r) {
		if c := &r.Columns[i]; name != "" && !c.Dropped {
			b.recordUse(catalog.Use{OID: r.OID, Attnum: i + 1})
			fields = append(fields, types.Field{
				Name: name, Type: b.Catalog.Type(c.Type), Typmod: max(c.Typmod, 0), Collation: columnCollation(r, c),
			})
		}
	}
	return fields
}

// castToRow converts a value to the row type of a relation.
func (b *binder) castToRow(s *scope, n *pg.TypeCast, fields []types.Field) *plan.Expr {
	name := Strings(n.TypeName.Names)[len(n.TypeName.Names)-1]
	convert := func(values []*plan.Expr) *plan.Expr {
		if len(values) != len(fields) {
			detail := "Input has too many columns."
			if len(values) < len(fields) {
				detail = "Input has too few columns."
			}
			pgerr.Raise(pgerr.New(pgerr.CannotCoerce, "cannot cast type record to %s", name).WithDetail("%s", detail).At(n.Location))
		}
		for i, f := range fields {
			values[i] = b.cast(values[i], f.Type, f.Modifier(), n.Location)
		}
		row := at(n.Location, plan.New(plan.Row, types.RecordType, values...))
		row.Fields = fields
		return row
	}
	if row := n.Arg.GetRowExpr(); row != nil {
		return convert(b.expandedExprs(s, row.Args))
	}
	e := b.expr(s, n.Arg)
	result := plan.Constant(types.RecordType, types.Null)
	result.Fields = fields
	switch {
	case e.IsNullConst():
		return result
	case e.Type == types.Unknown && e.Op == plan.Const:
		key := literalKey{rowType: strings.Join(Strings(n.TypeName.Names), "."), text: e.Value.Str()}
		result.Value = b.readLiteral(types.RecordType, key, e.Location, func(style *types.Style) (types.Value, error) {
			return types.ParseRecord(style, key.text, fields)
		})
		return result
	case e.Type != types.RecordType || e.Fields == nil:
		unsupported(n.Location, `casting a value of type %s to the row type "%s"`, e.Type, name)
	}
	return b.evaluateOnce(e, func(record *plan.Expr) *plan.Expr {
		values := make([]*plan.Expr, len(record.Fields))
		for i := range values {
			values[i] = fieldOf(record, i)
		}
		// A NULL record stays NULL. IS NULL would also be true of a record whose fields are all NULL.
		isNull := b.operator("=", b.call("num_nulls", noLocation, record), integer(1), noLocation)
		info := plan.ColInfo{Type: types.RecordType, Typmod: -1, Fields: fields}
		return combine(plan.Case, info, n.Location, []*plan.Expr{isNull, result, convert(values)})
	})
}

// recordFromJSON binds json_to_record and its relatives, whose result depends
// on more than the types of their arguments. It returns nil for other functions.
func (b *binder) recordFromJSON(name string, args []*plan.Expr, defined []types.Field, location int32) *plan.Expr {
	typeName, rest, _ := strings.Cut(name, "_")
	form, many := strings.CutSuffix(rest, "set")
	fits := form == "to_record" && len(args) == 1 || form == "populate_record" && len(args) == 2
	if typeName != "json" && typeName != "jsonb" || !fits {
		return nil
	}
	from := b.Catalog.Registry.TypeByName(typeName)
	document := b.tryCoerce(args[len(args)-1], from, function.Implicit)
	if document == nil || len(args) == 2 && args[0].Type != types.RecordType {
		return nil
	}
	fields := defined
	if len(args) == 2 && defined == nil {
		fields = args[0].Fields
	} else if len(args) == 2 {
		b.refuseDefinitions(args[0])
	}
	args[len(args)-1] = document
	e := b.applyExactly(builtins.RecordFromJSON(name, typesOf(args), fields, defined != nil, many), args, location)
	e.Fields = fields
	return e
}

// markRelationRow notes that e is the row of a relation, and returns e.
func (b *binder) markRelationRow(e *plan.Expr) *plan.Expr {
	if b.relationRows == nil {
		b.relationRows = map[*plan.Expr]bool{}
	}
	b.relationRows[e] = true
	return e
}

// fieldOrCall binds value.name, which is name(value) if the value has no such field.
func (b *binder) fieldOrCall(e *plan.Expr, name string) *plan.Expr {
	if i := slices.IndexFunc(e.Fields, func(f types.Field) bool { return f.Name == name }); i >= 0 && e.Type == types.RecordType {
		return fieldOf(e, i)
	}
	resolved, err := b.Catalog.Registry.ResolveFunc(name, []*types.Type{e.Type})
	if err != nil || resolved.Func.Eval == nil {
		return nil
	}
	return b.apply(resolved, plan.AsFunction, []*plan.Expr{e}, e.Location)
}

func (b *binder) rowExpr(s *scope, n *pg.RowExpr) *plan.Expr {
	values := b.expandedExprs(s, n.Args)
	names := make([]string, len(values))
	for i := range values {
		values[i] = b.resolveUnknown(values[i])
		names[i] = "f" + strconv.Itoa(i+1)
	}
	return at(n.Location, rowOf(names, values))
}

// rowOf makes a record with the given fields.
func rowOf(names []string, values []*plan.Expr) *plan.Expr {
	row := plan.New(plan.Row, types.RecordType, values...)
	for i, v := range values {
		row.Fields = append(row.Fields, types.Field{Name: names[i], Type: v.Type, Collation: v.Collation().Implicit()})
	}
	return row
}

// fieldOf selects a field of a record whose fields are known.
func fieldOf(record *plan.Expr, i int) *plan.Expr {
	if record.Op == plan.Row {
		return record.Args[i]
	}
	e := at(record.Location, plan.New(plan.Field, record.Fields[i].Type, record))
	e.Index = i
	e.Collated = record.Fields[i].Collation
	return e
}
