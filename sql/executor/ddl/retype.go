package ddl

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/bind"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/locale"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/txn"
)

// checkConversion checks an ALTER COLUMN TYPE against the table as it was before the statement.
func (d runner) checkConversion(r *catalog.Relation, n *pg.AlterTableCmd) {
	if bind.IsSystemColumn(n.Name) {
		fail(pgerr.FeatureNotSupported, `cannot alter system column "%s"`, n.Name)
	}
	position, def := column(r, n.Name), n.Def.GetColumnDef()
	if r.Columns[position].Generated && def.RawDefault != nil {
		fail(pgerr.InvalidColumnDefinition, "cannot specify USING when altering type of generated column")
	}
	t, typmod := d.columnType(def)
	requireStorable(n.Name, t)
	pgerr.Check(bind.CheckConversion(d.Context(), r, position, t, typmod, def.RawDefault))
}

// changeTypes runs all of a statement's ALTER COLUMN TYPE, and then defines again what uses the columns.
func (d runner) changeTypes(table catalog.OID, commands []*pg.AlterTableCmd) {
	if len(commands) == 0 {
		return
	}
	old, retyped := d.Catalog().Relation(table), d.postponed.retyped
	for _, n := range commands {
		d.postponed.using[column(d.postponed.before, n.Name)] = n.Def.GetColumnDef().RawDefault
	}
	for _, ref := range d.foreignKeysOn(table, retyped) {
		d.lock(ref.Child.OID, txn.AccessExclusive)
		if ref.Key.NotValid { // no validation will stand in for its pending checks
			pgerr.Check(d.RunDeferredOf(ref.Key.OID))
		}
	}
	d.alter(table, func(a *alteration) {
		for _, n := range commands {
			a.setType(old, column(old, n.Name), n.Def.GetColumnDef())
		}
		a.redefineDependents(old)
	})
	// A new OID voids the checks that were queued with values of the old type.
	for _, ref := range d.foreignKeysOn(table, retyped) {
		d.requireComparable(ref.Child, d.Catalog().Relation(ref.Key.Parent), ref.Key)
		d.renumberForeignKey(ref.Child.OID, ref.Key.Name)
	}
}

// foreignKeysOn returns the foreign keys from or to any of a table's given columns.
func (d runner) foreignKeysOn(table catalog.OID, given func(position int) bool) (found []catalog.Reference) {
	for _, ref := range d.Catalog().ReferencesTo(table) {
		if slices.ContainsFunc(ref.Key.ParentColumns, given) {
			found = append(found, ref)
		}
	}
	r := d.Catalog().Relation(table)
	for i, fk := range r.ForeignKeys {
		listed := fk.Parent == table && slices.ContainsFunc(fk.ParentColumns, given)
		if !listed && slices.ContainsFunc(fk.Columns, given) {
			found = append(found, catalog.Reference{Child: r, Key: &r.ForeignKeys[i]})
		}
	}
	return found
}

// setType changes one column. old is the table with no type changed yet.
func (a *alteration) setType(old *catalog.Relation, position int, n *pg.ColumnDef) {
	c, was := &a.table.Columns[position], &old.Columns[position]
	if c.Type != was.Type || c.Typmod != was.Typmod {
		fail(pgerr.FeatureNotSupported, `cannot alter type of column "%s" twice`, c.Name)
	}
	t, typmod := a.columnType(n)
	c.Type = t.OID
	c.Typmod = typmod
	c.Collation = a.collationRef(t, n.CollClause)
	if a.collatorOf(c) != a.collatorOf(was) { // the table's keys and checks may give other results
		a.rows.rewrite = true
	}
	if c.Identity != "" && !a.table.IsPartition() {
		requireIntegerIdentity(c.Type)
		as := &pg.DefElem{Defname: "as", Arg: &pg.Node{Node: &pg.Node_TypeName{TypeName: n.TypeName}}}
		a.changeSequence(a.identitySequence(position).OID, []*pg.Node{{Node: &pg.Node_DefElem{DefElem: as}}})
	} else if c.Default != nil {
		a.convertDefault(old, position)
	}
	a.refuseDependentViews(position)
	a.refuseDependentPolicies(a.table, position)
	a.refusePublishedColumn(a.table, position)
	// Text that only gains room keeps its stored form.
	textual := func(oid catalog.OID) bool { return oid == types.Text.OID || oid == types.Varchar.OID }
	widened := textual(was.Type) && textual(c.Type) && (typmod < 0 || was.Typmod >= 0 && typmod >= was.Typmod)
	if n.RawDefault != nil || !widened && (c.Type != was.Type || typmod != was.Typmod) {
		a.rows.rewrite = true
		c.Missing = nil
	}
}

func (d runner) collatorOf(c *catalog.Column) *locale.Collator {
	cat := d.Catalog()
	return cat.InDatabase(cat.Database, cat.ColumnCollation(c)).Collator()
}

// convertDefault checks that a column's default or generation expression suits
// its new type. A bare literal keeps the old type that it was read as.
func (a *alteration) convertDefault(old *catalog.Relation, position int) {
	c := &a.table.Columns[position]
	what, purpose := "default", bind.ForDefault
	if c.Generated {
		what = "generation expression"
		purpose = bind.ForGeneration
	}
	var err error
	if tree := pgerr.Must(c.Default.Expr()); tree.GetAConst() != nil || tree.GetCollateClause() != nil {
		typed := a.reparse(old, old.Columns[position].Default, position)
		c.Default, _, err = bind.DefineExpr(a.Context(), a.table, typed, purpose, position)
	} else {
		_, _, err = bind.Stored(a.Context(), a.table, c.Default, position)
	}
	if pgerr.Is(err, pgerr.DatatypeMismatch) {
		fail(pgerr.DatatypeMismatch, `%s for column "%s" cannot be cast automatically to type %s`, what, c.Name, a.Catalog().Type(c.Type))
	}
	pgerr.Check(err)
}

// refuseDependentViews fails if a view or a generated column reads the column.
func (a *alteration) refuseDependentViews(position int) {
	r := a.table
	name := a.table.Columns[position].Name
	cat := a.Catalog()
	use := catalog.Use{OID: r.OID, Attnum: position + 1}
	for object := range cat.Dependents(r.OID) {
		if routine, ok := object.(*catalog.Routine); ok && routine.Needs(use) {
			pgerr.Raise(pgerr.New(pgerr.FeatureNotSupported, "cannot alter type of a column used by a function or procedure").
				WithDetail(`function %s depends on column "%s"`, cat.Signature(routine), name))
		}
		if domain, ok := object.(*catalog.Domain); ok && len(domainPartsUsing(domain, use, part{})) > 0 {
			unsupported(`altering the type of column "%s", which domain %s uses`, name, domain.Name)
		}
		if view, ok := object.(*catalog.Relation); ok && view.Query.Needs(use) {
			pgerr.Raise(pgerr.New(pgerr.FeatureNotSupported, "cannot alter type of a column used by a view or rule").
				WithDetail(`rule _RETURN on view %s depends on column "%s"`, cat.RelationName(view), name))
		}
	}
	for _, t := range r.Triggers {
		if t.Needs(r.OID, use) {
			pgerr.Raise(pgerr.New(pgerr.FeatureNotSupported, "cannot alter type of a column used in a trigger definition").
				WithDetail(`trigger %s on table %s depends on column "%s"`, t.Name, cat.RelationName(r), name))
		}
	}
	for _, other := range r.Columns {
		if other.Generated && other.Default.Needs(use) {
			pgerr.Raise(pgerr.New(pgerr.FeatureNotSupported, "cannot alter type of a column used by a generated column").
				WithDetail(`Column "%s" is used by generated column "%s".`, name, other.Name))
		}
	}
}

// redefineDependents makes the indexes and checks on altered columns anew from their
// printed form, as PostgreSQL does. So their literals and casts keep their types.
func (a *alteration) redefineDependents(old *catalog.Relation) {
	r := a.table
	affected := func(source *catalog.Source) bool {
		for position := range a.rows.using {
			if source.Needs(catalog.Use{OID: r.OID, Attnum: position + 1}) {
				return true
			}
		}
		return false
	}
	for i := range r.Indexes {
		ix := &r.Indexes[i]
		ix.Keys = slices.Clone(ix.Keys)
		redefined := affected(ix.Predicate)
		if redefined {
			ix.Predicate = a.define(a.reparse(old, ix.Predicate, -1), bind.ForPredicate, -1)
		}
		for k, key := range ix.Keys {
			if key.Expr == nil {
				t := a.Catalog().Type(r.Columns[key.Column].Type)
				a.dropDefaultOpclass(ix, k, old)
				a.fitKey(ix.AccessMethod(), &ix.Keys[k], t)
				if key.Collation != "" && t.Collation() == nil {
					fail(pgerr.DatatypeMismatch, "collations are not supported by type %s", t)
				}
				a.requireKeyCollation(key, a.Catalog().ColumnCollation(&r.Columns[key.Column]))
			} else if affected(key.Expr) {
				a.dropDefaultOpclass(ix, k, old)
				a.setKeyValue(ix.AccessMethod(), &ix.Keys[k], &pg.IndexElem{Expr: a.reparse(old, key.Expr, -1)})
				redefined = true
			}
		}
		a.refitExclusion(ix)
		if redefined {
			a.emptyIndex(ix)
		}
	}
	for i, c := range r.Checks {
		if affected(c.Expr) {
			r.Checks[i].Expr = a.define(a.reparse(old, c.Expr, -1), bind.ForCheck, -1)
		}
	}
}
