package bind

import (
	"slices"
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
	if b.findType(schema, name) != nil || len(n.ArrayBounds) > 0 ||
		b.frozen == nil && b.Catalog.Relation(b.Catalog.Lookup(catalog.RelationNames, schema, name)) == nil {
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
			b.use(catalog.Use{OID: r.OID, Attnum: i + 1})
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
			pgerr.Raise(pgerr.New(pgerr.CannotCoerce, "cannot cast type record to %s", name).
				WithDetail("Input has too %s columns.", map[bool]string{true: "few", false: "many"}[len(values) < len(fields)]).At(n.Location))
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
	e, result := b.expr(s, n.Arg), plan.Constant(types.RecordType, types.Null)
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
	return b.once(e, func(record *plan.Expr) *plan.Expr {
		values := make([]*plan.Expr, len(record.Fields))
		for i := range values {
			values[i] = fieldOf(record, i)
		}
		absent := b.operator("=", b.call("num_nulls", -1, record), integer(1), -1)
		return combine(plan.Case, plan.ColInfo{Type: types.RecordType, Typmod: -1, Fields: fields}, n.Location, []*plan.Expr{absent, result, convert(values)})
	})
}

// definedFields reads a column definition list, which may be absent.
func (b *binder) definedFields(list []*pg.Node) (fields []types.Field) {
	for _, node := range list {
		def := node.GetColumnDef()
		if slices.ContainsFunc(fields, func(f types.Field) bool { return f.Name == def.Colname }) {
			fail(-1, pgerr.DuplicateColumn, `column name "%s" specified more than once`, def.Colname)
		}
		check(def.Location, CheckCollation(def.CollClause.GetCollname()))
		t, typmod := b.typeOf(def.TypeName)
		if t.Category == types.CategoryPseudo && !holdsRecords(t) || t == types.Unknown {
			fail(-1, pgerr.InvalidTableDefinition, `column "%s" has pseudo-type %s`, def.Colname, t)
		}
		field := types.Field{Name: def.Colname, Type: t, Typmod: max(typmod, 0)}
		if def.CollClause != nil {
			field.Collation = collationNamed(def.CollClause.Collname)
		}
		fields = append(fields, field)
	}
	return fields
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

// refuseDefinitions fails if e, which has a column definition list, is plainly the row of a relation.
func (b *binder) refuseDefinitions(e *plan.Expr) {
	if b.relationRows[e] {
		fail(e.Location, pgerr.SyntaxError, "a column definition list is redundant for a function returning a named composite type")
	}
}

// ofRelation notes that e is the row of a relation.
func (b *binder) ofRelation(e *plan.Expr) *plan.Expr {
	if b.relationRows == nil {
		b.relationRows = map[*plan.Expr]bool{}
	}
	b.relationRows[e] = true
	return e
}

// applyExactly calls a function that was made for these arguments.
func (b *binder) applyExactly(fn *function.Func, args []*plan.Expr, location int32) *plan.Expr {
	return b.apply(function.Resolved{Func: fn, ArgTypes: typesOf(args), Result: fn.Result}, plan.AsFunction, args, location)
}

// spreadRecords makes a function in FROM give a column for each field of its records.
func (b *binder) spreadRecords(e *plan.Expr, defined []types.Field) *plan.Expr {
	hasColumns := e.Op == plan.Call && len(e.Func.Columns) > 0
	switch {
	case e.Type != types.RecordType && defined != nil:
		fail(e.Location, pgerr.SyntaxError, `a column definition list is only allowed for functions returning "record"`)
	case hasColumns && defined != nil:
		fail(e.Location, pgerr.SyntaxError, "a column definition list is redundant for a function with OUT parameters")
	case e.Type != types.RecordType || hasColumns && e.Func.Rows != nil:
		return e
	case defined == nil && e.Fields == nil:
		fail(e.Location, pgerr.SyntaxError, `a column definition list is required for functions returning "record"`)
	case defined == nil:
		defined = e.Fields
	default:
		b.refuseDefinitions(e)
	}
	if e.Op != plan.Call {
		e = b.applyExactly(builtins.SameRecord, []*plan.Expr{e}, e.Location)
	}
	spread := e.Copy()
	spread.Func, spread.Fields = function.SpreadRecords(e.Func, defined), defined
	return spread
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
