package bind

import (
	"strconv"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/builtins"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// A row that is of no composite type has the type record. What is known of its fields
// travels in Expr.Fields, also for an array of records.

func holdsRecords(t *types.Type) bool { return t == types.RecordType || t.Elem == types.RecordType }

// recordFromJSON binds json_to_record and its relatives, whose result depends
// on more than the types of their arguments. It returns nil for other functions.
func (b *binder) recordFromJSON(name string, args []*plan.Expr, defined []types.Field, location int32) *plan.Expr {
	typeName, rest, _ := strings.Cut(name, "_")
	form := strings.TrimSuffix(rest, "set")
	if name == "jsonb_populate_record_valid" {
		form = "populate_record"
	}
	fits := form == "to_record" && len(args) == 1 || form == "populate_record" && len(args) == 2
	if typeName != "json" && typeName != "jsonb" || !fits {
		return nil
	}
	from := b.Catalog.Registry.TypeByName(typeName)
	document := b.tryCoerce(args[len(args)-1], from, function.Implicit)
	if document == nil || len(args) == 2 && !args[0].Type.IsRow() {
		return nil
	}
	fields := defined
	if len(args) == 2 && defined == nil {
		fields = args[0].RowFields()
	}
	args[len(args)-1] = document
	e := b.applyExactly(builtins.RecordFromJSON(name, typesOf(args), fields, defined != nil), args, location)
	if e.Type.IsRow() {
		e.Fields = fields
	}
	return e
}

// fieldOrCall binds value.name, which is name(value) if the value has no such field. It returns nil if it is neither.
func (b *binder) fieldOrCall(e *plan.Expr, name string) *plan.Expr {
	if i := b.findField(e, name); i >= 0 {
		return fieldOf(e, i)
	}
	written := &pg.FuncCall{Funcname: []*pg.Node{pg.MakeStrNode(name)}, Location: e.Location}
	if call := b.routineCall(written, []*plan.Expr{e}, []string{""}); call != nil && call.Func.Eval != nil {
		return call
	}
	resolved, err := b.Catalog.Registry.ResolveFunc(name, []*types.Type{e.Type})
	if err != nil || resolved.Func.Eval == nil {
		return nil
	}
	return b.apply(resolved, plan.AsFunction, []*plan.Expr{e}, e.Location)
}

// aggregateByDot binds value.name as a call of an aggregate or a set-returning function, which fieldOrCall leaves out.
// written is what value was bound from. It returns nil if there is no such function.
func (b *binder) aggregateByDot(s *scope, value *plan.Expr, written *pg.Node, name string) *plan.Expr {
	call := &pg.FuncCall{Funcname: []*pg.Node{pg.MakeStrNode(name)}, Location: value.Location}
	if b.routineCall(call, []*plan.Expr{value}, []string{""}) == nil {
		if _, err := b.Catalog.Registry.ResolveFunc(name, []*types.Type{value.Type}); err != nil {
			return nil
		}
	}
	call.Args = []*pg.Node{written}
	return b.expr(s, &pg.Node{Node: &pg.Node_FuncCall{FuncCall: call}})
}

// rowExpr binds ROW(...). A literal or a parameter in it keeps its unknown type, as the row may yet be cast.
// If it is not, the field is text.
func (b *binder) rowExpr(s *scope, n *pg.RowExpr) *plan.Expr {
	values := b.expandedExprs(s, n.Args)
	if len(values) > maxOutputColumns {
		fail(n.Location, pgerr.TooManyColumns, "ROW expressions can have at most %d entries", maxOutputColumns)
	}
	names := make([]string, len(values))
	for i := range values {
		names[i] = "f" + strconv.Itoa(i+1)
	}
	row := at(n.Location, b.rowOf(names, values))
	for i, value := range values {
		if value.Type != types.Unknown {
			continue
		}
		row.Fields[i].Type = types.Text
		if value.Op == plan.Param {
			b.untypedFields = append(b.untypedFields, untypedField{&row.Fields[i], value.Index})
		}
	}
	return row
}

// untypedField is a field of a row whose value is a parameter that had no type yet.
type untypedField struct {
	field *types.Field
	param int
}

// resolveUntypedFields gives each such field the type that its parameter has in the end, which is text if nothing has said.
func (b *binder) resolveUntypedFields() {
	for _, f := range b.untypedFields {
		if b.statement.Params[f.param] == types.Unknown {
			b.statement.Params[f.param] = types.Text
		}
		f.field.Type = b.statement.Params[f.param]
	}
}

// rowOf makes a record with the given fields.
func (b *binder) rowOf(names []string, values []*plan.Expr) *plan.Expr {
	row := plan.New(plan.Row, types.RecordType, values...)
	for i, v := range values {
		row.Fields = append(row.Fields, types.Field{Name: names[i], Type: v.Type, Collation: v.Collation().Implicit()})
	}
	row.Fields = b.withCollators(row.Fields)
	return row
}

// fieldOf selects a field of a record whose fields are known.
func fieldOf(record *plan.Expr, i int) *plan.Expr {
	if record.Op == plan.Row {
		return record.Args[i]
	}
	field := record.RowFields()[i]
	e := at(record.Location, plan.New(plan.Field, field.Type, record))
	e.Index = i
	e.Typmod = field.Modifier()
	e.Collated = field.Collation
	return e
}
