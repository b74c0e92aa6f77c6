package ddl

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/sql/acl"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/executor/constraint"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/txn"
)

func (a *alteration) addForeignKey(c catalog.Constraint, n *pg.Constraint) {
	r := a.table
	parent := a.relation(n.Pktable, catalog.KindTable, txn.ShareRowExclusive, func(parent *catalog.Relation, _ *catalog.Index) {
		a.requireReferences(parent, catalog.AnyColumn)
	})
	if r.IsPartitioned() && a.only == r.OID {
		fail(pgerr.WrongObjectType, `cannot use ONLY for foreign key on partitioned table "%s" referencing relation "%s"`, r.Name,
			parent.Name)
	}
	if parent.IsPartitioned() {
		for _, partition := range a.lockDescendants(parent.OID, txn.ShareRowExclusive, txn.Wait) {
			a.touch(partition.OID)
		}
	}
	if parent.OID == r.OID {
		parent = r
	} else {
		a.touch(parent.OID)
	}
	if parent.Temporary != r.Temporary {
		kind := "permanent"
		if r.Temporary {
			kind = "temporary"
		}
		fail(pgerr.InvalidTableDefinition, "constraints on %s tables may reference only %s tables", kind, kind)
	}
	const undefined = `column "%s" referenced in foreign key constraint does not exist`
	fk := catalog.ForeignKey{
		Columns: positions(r, n.FkAttrs, undefined), Parent: parent.OID, ParentColumns: positions(parent, n.PkAttrs, undefined),
		MatchFull: n.FkMatchtype == "f", OnUpdate: catalog.Action(n.FkUpdAction), OnDelete: catalog.Action(n.FkDelAction),
		SetOnDelete: positions(r, n.FkDelSetCols, undefined),
	}
	fk.SetOnDelete = withoutRepeats(fk.SetOnDelete)
	key := referencedKey(parent, fk.ParentColumns)
	if isNew := a.Catalog().TableOf(key.OID) == nil; !isNew && !a.Catalog().CoversPartitions(parent, key) {
		fail(pgerr.InvalidForeignKey, `there is no unique constraint matching given keys for referenced table "%s"`, parent.Name)
	}
	fk.ParentIndex = key.OID
	if fk.ParentColumns == nil {
		fk.ParentColumns = key.KeyColumns()
	}
	a.requireReferences(parent, fk.ParentColumns...)
	if len(fk.Columns) != len(fk.ParentColumns) {
		fail(pgerr.InvalidForeignKey, "number of referencing and referenced columns for foreign key disagree")
	}
	for _, position := range fk.SetOnDelete {
		if !slices.Contains(fk.Columns, position) {
			fail(pgerr.InvalidColumnReference, `column "%s" referenced in ON DELETE SET action must be part of foreign key`,
				r.Columns[position].Name)
		}
	}
	checkActions(r, &fk)
	if c.Name == "" {
		c.Name = a.chooseName(r, r.ColumnNames(fk.Columns), "fkey")
	}
	fk.Constraint = c
	a.requireComparable(r, parent, &fk)
	r.ForeignKeys = append(r.ForeignKeys, fk)
}

func withoutRepeats(positions []int) (distinct []int) {
	for _, position := range positions {
		if !slices.Contains(distinct, position) {
			distinct = append(distinct, position)
		}
	}
	return distinct
}

// checkActions refuses the actions that would write a generated column.
func checkActions(r *catalog.Relation, fk *catalog.ForeignKey) {
	if !slices.ContainsFunc(fk.Columns, func(position int) bool { return r.Columns[position].Generated }) {
		return
	}
	const invalid = "invalid ON %s action for foreign key constraint containing generated column"
	if fk.OnUpdate != catalog.NoAction && fk.OnUpdate != catalog.Restrict {
		fail(pgerr.SyntaxError, invalid, "UPDATE")
	}
	if fk.OnDelete == catalog.SetNull || fk.OnDelete == catalog.SetDefault {
		fail(pgerr.SyntaxError, invalid, "DELETE")
	}
}

func (d runner) requireReferences(parent *catalog.Relation, columns ...int) {
	if !d.user().MayOnColumns(acl.References, parent, columns...) {
		pgerr.Raise(catalog.Denied(parent))
	}
}

// touch stores a descriptor again unchanged, so that statements planned for it are planned again.
func (d runner) touch(oid catalog.OID) { d.put(d.edit(oid)) }

// referencedKey finds the unique index on the given columns, or with none given the primary key.
func referencedKey(parent *catalog.Relation, columns []int) *catalog.Index {
	var found *catalog.Index
	for i := range parent.Indexes {
		ix := &parent.Indexes[i]
		matches := ix.Primary
		if columns != nil {
			sameColumns := slices.Equal(slices.Sorted(slices.Values(columns)), slices.Sorted(slices.Values(ix.KeyColumns())))
			matches = ix.Unique && ix.Valid() && ix.Predicate == nil && sameColumns
		}
		if matches && (found == nil || found.Deferrable()) {
			found = ix
		}
	}
	switch {
	case found == nil && columns == nil:
		fail(pgerr.UndefinedObject, `there is no primary key for referenced table "%s"`, parent.Name)
	case found == nil:
		fail(pgerr.InvalidForeignKey, `there is no unique constraint matching given keys for referenced table "%s"`, parent.Name)
	case found.Deferrable():
		fail(pgerr.ObjectNotInPrerequisiteState, `cannot use a deferrable unique constraint for referenced table "%s"`, parent.Name)
	}
	return found
}

func (d runner) requireComparable(child, parent *catalog.Relation, fk *catalog.ForeignKey) {
	for i, position := range fk.Columns {
		from, to := child.Columns[position], parent.Columns[fk.ParentColumns[i]]
		fromType, toType := d.Catalog().Type(from.Type), d.Catalog().Type(to.Type)
		if toType.HoldsComposites() {
			unsupported("a foreign key on a column of a composite type")
		}
		if constraint.ComparedAs(d.Catalog(), fromType, toType) == nil {
			pgerr.Raise(pgerr.New(pgerr.DatatypeMismatch, `foreign key constraint "%s" cannot be implemented`, fk.Name).WithDetail(
				`Key columns "%s" of the referencing table and "%s" of the referenced table are of incompatible types: %s and %s.`,
				from.Name, to.Name, fromType, toType))
		}
		d.requireOneEquality(fk, &from, &to)
	}
}
