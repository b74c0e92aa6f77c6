package ddl

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/bind"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/parser"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/txn"
)

func (d runner) createComposite(n *pg.CompositeTypeStmt) {
	schema := d.creationSchema(n.Typevar, false)
	d.requireTypeNameFree(catalog.Name{Parent: schema.OID, Class: catalog.TypeNames, Name: n.Typevar.Relname})
	r := d.newRelation(n.Typevar, catalog.KindComposite, false, false)
	for _, node := range n.Coldeflist {
		d.addAttribute(r, node.GetColumnDef())
	}
	d.put(r)
}

func (d runner) addAttribute(r *catalog.Relation, n *pg.ColumnDef) {
	t, typmod := d.columnType(n)
	appendColumn(r, n.Colname, t, typmod).Collation = d.collationRef(t, n.CollClause)
}

// alterComposite runs the ADD, DROP and ALTER ATTRIBUTE of an ALTER TYPE.
func (d runner) alterComposite(oid catalog.OID, commands []*pg.Node) {
	for _, node := range commands {
		n, r := node.GetAlterTableCmd(), d.edit(oid)
		def := n.Def.GetColumnDef()
		switch n.Subtype {
		case pg.AlterTableType_AT_DropColumn:
			d.alterOnce(r, n)
			continue
		case pg.AlterTableType_AT_AddColumn:
			if r.ColumnIndex(def.Colname) >= 0 {
				pgerr.Raise(duplicateColumn(r, def.Colname))
			}
			d.addAttribute(r, def)
		case pg.AlterTableType_AT_AlterColumnType:
			position := column(r, n.Name)
			t, typmod := d.columnType(def)
			requireStorable(n.Name, t)
			(&alteration{runner: d, table: r}).refuseDependentViews(position)
			r.Columns[position].Type = t.OID
			r.Columns[position].Typmod = typmod
			r.Columns[position].Collation = d.collationRef(t, def.CollClause)
		default:
			unsupported("ALTER TYPE ... %s", parser.ActionName(n))
		}
		d.put(r)
	}
}

// checkRowTypeChange refuses a change of a relation's columns that values of its row type, stored elsewhere, could not follow.
func (d runner) checkRowTypeChange(before, after *catalog.Relation) {
	sameType := func(a, b catalog.Column) bool {
		return a.Type == b.Type && a.Typmod == b.Typmod && a.Collation == b.Collation
	}
	if before.Kind == catalog.KindSequence || slices.EqualFunc(before.Columns, after.Columns, sameType) {
		return
	}
	containing := d.Catalog().TypesContaining(before.OID)
	changesValues := false
	for i, c := range after.Columns {
		if containing[c.Type] {
			fail(pgerr.InvalidTableDefinition, "composite type %s cannot be made a member of itself", d.Catalog().Type(before.OID))
		}
		isNew := i >= len(before.Columns)
		hasValue := c.Default != nil || d.Catalog().Domain(c.Type) != nil
		changesValues = changesValues || isNew && hasValue && after.Kind == catalog.KindTable ||
			!isNew && !c.Dropped && !sameType(c, before.Columns[i])
	}
	if stored := d.Catalog().ColumnsStoring(before.OID); changesValues && len(stored) > 0 {
		pgerr.Raise(errTypeInUse(before, stored[0]))
	}
	for oid := range containing {
		for user := range d.Catalog().Dependents(oid) {
			if r, ok := user.(*catalog.Relation); ok && r.OID != before.OID {
				d.refuseKeysOf(r, before, containing)
			}
		}
	}
}

func errTypeInUse(object catalog.Object, by catalog.TableColumnRef) *pgerr.Error {
	noun, what := "type", "it"
	if !catalog.IsType(object) {
		noun, what = "table", "its row type"
	}
	return pgerr.New(pgerr.FeatureNotSupported, `cannot alter %s "%s" because column "%s.%s" uses %s`,
		noun, object.Head().Name, by.Table.Name, by.Table.Columns[by.Position].Name, what)
}

// refuseKeysOf fails if one of r's indexes may have keys of the given types. A row's key has a part for each of its fields.
func (d runner) refuseKeysOf(r, changed *catalog.Relation, containing map[catalog.OID]bool) {
	for _, ix := range r.Indexes {
		for _, key := range ix.Keys {
			if t := d.keyType(r, key); containing[t.OID] || t == types.RecordType || t.Elem == types.RecordType {
				pgerr.Raise(pgerr.Unsupported(`adding or dropping an attribute of "%s" while index "%s" has keys of that type`,
					changed.Name, ix.Name).WithHint("Drop the index first, and create it again afterwards."))
			}
		}
	}
}

func (d runner) keyType(r *catalog.Relation, key catalog.IndexKey) *types.Type {
	if key.Expr == nil {
		return d.Catalog().Type(r.Columns[key.Column].Type)
	}
	e, _, err := bind.Stored(d.Context(), r, key.Expr, -1)
	pgerr.Check(err)
	return e.Type
}

// lockTypesIn keeps the composite types within a new key's type from changing until the index is committed.
func (d runner) lockTypesIn(t *types.Type, locked map[catalog.OID]bool) {
	t = t.Underlying()
	switch {
	case !t.HoldsComposites() || locked[t.OID]:
	case t.Elem != nil:
		d.lockTypesIn(t.Elem, locked)
	case t.Family != nil:
		d.lockTypesIn(t.Family.Subtype, locked)
	default:
		locked[t.OID] = true
		d.lock(t.OID, txn.AccessShare)
		for _, f := range t.Fields {
			d.lockTypesIn(f.Type, locked)
		}
	}
}
