package bind

import (
	"cmp"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// Type resolves a type name and its modifier.
func Type(ctx Context, name *pg.TypeName) (_ *types.Type, typmod int32, err error) {
	defer pgerr.Catch(&err)
	t, typmod := newBinder(ctx).typeOf(name)
	return t, typmod, nil
}

// DeclaredType is Type for a routine's signature or variable, which may be written table.column%TYPE. It ignores SETOF.
func DeclaredType(ctx Context, name *pg.TypeName) (_ plan.ColInfo, err error) {
	defer pgerr.Catch(&err)
	b := newBinder(ctx)
	if !name.PctType {
		plain := &pg.TypeName{Names: name.Names, Typmods: name.Typmods, ArrayBounds: name.ArrayBounds, Location: name.Location}
		t, typmod := b.typeOf(plain)
		return plan.ColInfo{Type: t, Typmod: typmod}, nil
	}
	parts := Strings(name.Names)
	r := b.relationOrComposite(parts[:len(parts)-1], name.Location)
	position := r.ColumnIndex(parts[len(parts)-1])
	if position < 0 {
		fail(name.Location, pgerr.UndefinedColumn, `column "%s" of relation "%s" does not exist`, parts[len(parts)-1], r.Name)
	}
	c := &r.Columns[position]
	return plan.ColInfo{Type: ctx.Catalog.Type(c.Type), Typmod: c.Typmod, Collation: b.columnCollation(r, c)}, nil
}

// RowType resolves the name of a relation or a composite type that comes before %ROWTYPE.
func RowType(ctx Context, name *pg.TypeName) (_ *types.Type, err error) {
	defer pgerr.Catch(&err)
	b := newBinder(ctx)
	r := b.relationOrComposite(Strings(name.Names), name.Location)
	if r.Kind == catalog.KindSequence {
		fail(name.Location, pgerr.WrongObjectType, `relation "%s" does not have a composite type`, r.Name)
	}
	return ctx.Catalog.Type(r.OID), nil
}

func (b *binder) relationOrComposite(parts []string, location int32) *catalog.Relation {
	schema, name, err := Qualify(b.Catalog, parts)
	check(location, err)
	if schema != "" && b.Catalog.FindSchema(schema) == 0 {
		pgerr.Raise(catalog.UndefinedSchema(schema).At(location))
	}
	if r := b.Catalog.Relation(b.relationOID(location, schema, name)); r != nil && r.Kind == catalog.KindComposite {
		return r
	}
	return b.relation(&pg.RangeVar{Schemaname: schema, Relname: name, Location: location})
}

func (b *binder) typeOf(n *pg.TypeName) (*types.Type, int32) {
	if n.Setof || n.PctType {
		unsupported(n.Location, "SETOF or %%TYPE in a type name")
	}
	parts := Strings(n.Names)
	schema, name, err := Qualify(b.Catalog, parts)
	check(n.Location, err)
	t := b.findType(schema, name)
	// The array type of t is named _t.
	if element, isArray := strings.CutPrefix(name, "_"); t == nil && isArray && b.findType(schema, element) != nil {
		t = b.findType(schema, element).Array
	}
	switch {
	case t != nil:
	case types.IsUnbuilt(name):
		unsupported(n.Location, `type "%s"`, name)
	case schema != "" && b.Catalog.FindSchema(schema) == 0:
		pgerr.Raise(catalog.UndefinedSchema(schema).At(n.Location))
	default:
		written := strings.Join(parts, ".")
		if len(n.ArrayBounds) > 0 {
			written += "[]"
		}
		fail(n.Location, pgerr.UndefinedObject, `type "%s" does not exist`, written)
	}
	typmod := typmodOf(t, n)
	if len(n.ArrayBounds) > 0 {
		t = arrayOf(n.Location, t)
	}
	return t, typmod
}

// typmodOf encodes the modifiers of a type name, such as the (10, 2) of numeric. It returns -1 if there are none.
func typmodOf(t *types.Type, n *pg.TypeName) int32 {
	if len(n.Typmods) == 0 {
		return -1
	}
	args := make([]int32, len(n.Typmods))
	for i, arg := range n.Typmods {
		if arg.GetAConst().GetIval() == nil {
			fail(n.Location, pgerr.SyntaxError, "type modifiers must be simple constants or identifiers")
		}
		args[i] = arg.GetAConst().GetIval().Ival
	}
	typmod, err := t.Typmod(args)
	check(n.Location, err)
	return typmod
}

func arrayOf(location int32, t *types.Type) *types.Type {
	if t.Array == nil {
		fail(location, pgerr.UndefinedObject, "could not find array type for data type %s", t)
	}
	return t.Array
}

// findType resolves the name of a type, or returns nil.
func (b *binder) findType(schema, name string) *types.Type {
	key := schema + "." + name
	if b.definition != nil {
		if oid, ok := b.definition.Types[key]; ok {
			return b.Catalog.Type(oid)
		}
		if t := b.Catalog.Registry.TypeByName(name); t != nil {
			return t
		}
		// The row type of a system relation, or one that the first data format recorded as a relation.
		oid := b.Catalog.Lookup(catalog.TypeNames, cmp.Or(schema, "pg_catalog"), name)
		return b.Catalog.Type(cmp.Or(b.definition.Relations[key], oid))
	}
	check(noLocation, b.Catalog.CheckUsage(schema))
	t := b.Catalog.Type(b.Catalog.Lookup(catalog.TypeNames, schema, name))
	if t != nil && !catalog.IsPinned(t.OID) && b.isRecording() {
		b.recording.Types[key] = t.OID
		b.recordUse(catalog.Use{OID: t.OID})
	}
	return t
}
