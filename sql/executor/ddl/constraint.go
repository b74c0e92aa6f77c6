package ddl

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/bind"
	"github.com/txdb/txdb/sql/acl"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/executor/constraint"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/txn"
)

// constraintOrder is the order in which one statement's constraints are added. A foreign key may need a key.
var constraintOrder = []pg.ConstrType{
	pg.ConstrType_CONSTR_CHECK, pg.ConstrType_CONSTR_PRIMARY, pg.ConstrType_CONSTR_UNIQUE, pg.ConstrType_CONSTR_FOREIGN,
}

func isKey(n *pg.Constraint) bool {
	return n.Contype == pg.ConstrType_CONSTR_PRIMARY || n.Contype == pg.ConstrType_CONSTR_UNIQUE
}

func (a *alteration) addConstraints() {
	slices.SortStableFunc(a.constraints, func(x, y *pg.Constraint) int {
		return slices.Index(constraintOrder, x.Contype) - slices.Index(constraintOrder, y.Contype)
	})
	for _, c := range a.constraints {
		a.addConstraint(c)
	}
}

func (a *alteration) addConstraint(n *pg.Constraint) {
	if other := a.table.Constraint(n.Conname); other != nil {
		if !isKey(n) || constraintOf(a.table, other).kind != indexPart { // two keys clash as indexes
			pgerr.Check(duplicateConstraint(a.table, n.Conname))
		}
	}
	c := catalog.Constraint{OID: a.newOID(), Name: n.Conname, Deferrable: n.Deferrable, Deferred: n.Initdeferred}
	c.NotValid = n.SkipValidation && !a.creating()
	switch n.Contype {
	case pg.ConstrType_CONSTR_CHECK:
		a.addCheck(c, n)
	case pg.ConstrType_CONSTR_PRIMARY, pg.ConstrType_CONSTR_UNIQUE:
		a.addKey(c, n)
	case pg.ConstrType_CONSTR_FOREIGN:
		a.addForeignKey(c, n)
	default:
		unsupported("an exclusion constraint")
	}
}

func duplicateConstraint(r *catalog.Relation, name string) error {
	return pgerr.New(pgerr.DuplicateObject, `constraint "%s" for relation "%s" already exists`, name, r.Name)
}

func undefinedConstraint(r *catalog.Relation, name string) *pgerr.Error {
	return pgerr.New(pgerr.UndefinedObject, `constraint "%s" of relation "%s" does not exist`, name, r.Name)
}

func (a *alteration) addCheck(c catalog.Constraint, n *pg.Constraint) {
	r, source := a.table, a.define(n.RawExpr, bind.ForCheck, -1)
	if c.Name == "" {
		var columns []string
		for _, u := range source.Uses {
			if u.OID == r.OID && u.Attnum > 0 {
				columns = append(columns, r.Columns[u.Attnum-1].Name)
			}
		}
		if len(columns) > 1 {
			columns = nil
		}
		c.Name = a.chooseName(r, columns, "check")
	}
	r.Checks = append(r.Checks, catalog.Check{Constraint: c, Expr: source})
	// PostgreSQL tests checks in the order of their names.
	slices.SortFunc(r.Checks, func(x, y catalog.Check) int { return slices.Compare([]byte(x.Name), []byte(y.Name)) })
}

// positions resolves column names, failing with a message that has a place for the name.
func positions(r *catalog.Relation, names []*pg.Node, undefined string) []int {
	var columns []int
	for _, name := range bind.Strings(names) {
		columns = append(columns, r.ColumnIndex(name))
		if r.ColumnIndex(name) < 0 {
			fail(pgerr.UndefinedColumn, undefined, name)
		}
	}
	return columns
}

func (a *alteration) addKey(c catalog.Constraint, n *pg.Constraint) {
	r, primary := a.table, n.Contype == pg.ConstrType_CONSTR_PRIMARY
	if primary && r.PrimaryKey() != nil {
		pgerr.Check(pgerr.New(pgerr.InvalidTableDefinition, `multiple primary keys for table "%s" are not allowed`, r.Name).At(n.Location))
	}
	const undefined = `column "%s" named in key does not exist`
	ix := catalog.Index{Name: c.Name, Unique: true, NullsNotDistinct: n.NullsNotDistinct, Include: positions(r, n.Including, undefined)}
	columns := positions(r, n.Keys, undefined)
	for i, position := range columns {
		if slices.Contains(columns[:i], position) {
			fail(pgerr.DuplicateColumn, `column "%s" appears twice in %s constraint`, r.Columns[position].Name, map[bool]string{true: "primary key", false: "unique"}[primary])
		}
		requireIndexable(a.Catalog().Type(r.Columns[position].Type))
		ix.Keys = append(ix.Keys, catalog.IndexKey{Column: position})
	}
	if n.Indexname != "" {
		ix = a.takeIndex(n.Indexname, c.Name)
	} else if ix.Options = indexOptions(n.Options); a.creating() && !primary && a.sameKeyExists(&ix, c) {
		return
	}
	ix.Primary, ix.Constraint = primary, &c
	a.addIndex(ix, r.ColumnNames(slices.Concat(ix.KeyColumns(), ix.Include)))
}

// sameKeyExists merges a UNIQUE into an earlier constraint that says the same.
func (a *alteration) sameKeyExists(ix *catalog.Index, c catalog.Constraint) bool {
	return c.Name == "" && slices.ContainsFunc(a.table.Indexes, func(other catalog.Index) bool {
		return other.Constraint != nil && slices.Equal(other.Keys, ix.Keys) && slices.Equal(other.Include, ix.Include) &&
			other.NullsNotDistinct == ix.NullsNotDistinct && other.Constraint.Deferrable == c.Deferrable && other.Constraint.Deferred == c.Deferred
	})
}

// takeIndex removes the unique index that a constraint is to be made from, and returns it renamed.
func (a *alteration) takeIndex(name, newName string) catalog.Index {
	i := slices.IndexFunc(a.table.Indexes, func(ix catalog.Index) bool { return ix.Name == name })
	if i < 0 {
		fail(pgerr.UndefinedObject, `index "%s" does not exist`, name)
	}
	ix := a.table.Indexes[i]
	if ix.Constraint != nil {
		fail(pgerr.ObjectNotInPrerequisiteState, `index "%s" is already associated with a constraint`, name)
	} else if !ix.Unique || ix.Predicate != nil || ix.KeyColumns() == nil {
		pgerr.Check(pgerr.New(pgerr.WrongObjectType, `"%s" is not a unique index on plain columns`, name).
			WithDetail("Cannot create a primary key or unique constraint using such an index."))
	}
	a.table.Indexes = slices.Delete(a.table.Indexes, i, i+1)
	if newName != "" {
		ix.Name = newName
	}
	return ix
}

func (a *alteration) addForeignKey(c catalog.Constraint, n *pg.Constraint) {
	r, parent := a.table, a.relation(n.Pktable, catalog.KindTable, txn.ShareRowExclusive, func(parent *catalog.Relation, _ *catalog.Index) {
		a.requireReferences(parent, catalog.AnyColumn)
	})
	if parent.OID == r.OID {
		parent = r
	} else {
		a.touch(parent.OID)
	}
	if parent.Temporary != r.Temporary {
		kind := map[bool]string{true: "temporary", false: "permanent"}[r.Temporary]
		fail(pgerr.InvalidTableDefinition, "constraints on %s tables may reference only %s tables", kind, kind)
	}
	const undefined = `column "%s" referenced in foreign key constraint does not exist`
	fk := catalog.ForeignKey{
		Columns: positions(r, n.FkAttrs, undefined), Parent: parent.OID, ParentColumns: positions(parent, n.PkAttrs, undefined),
		MatchFull: n.FkMatchtype == "f", OnUpdate: catalog.Action(n.FkUpdAction), OnDelete: catalog.Action(n.FkDelAction),
		SetOnDelete: positions(r, n.FkDelSetCols, undefined),
	}
	key := referencedKey(parent, fk.ParentColumns)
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
			fail(pgerr.InvalidColumnReference, `column "%s" referenced in ON DELETE SET action must be part of foreign key`, r.Columns[position].Name)
		}
	}
	if slices.ContainsFunc(fk.Columns, func(position int) bool { return r.Columns[position].Generated }) {
		const invalid = "invalid ON %s action for foreign key constraint containing generated column"
		if fk.OnUpdate != catalog.NoAction && fk.OnUpdate != catalog.Restrict {
			fail(pgerr.SyntaxError, invalid, "UPDATE")
		} else if fk.OnDelete == catalog.SetNull || fk.OnDelete == catalog.SetDefault {
			fail(pgerr.SyntaxError, invalid, "DELETE")
		}
	}
	if c.Name == "" {
		c.Name = a.chooseName(r, r.ColumnNames(fk.Columns), "fkey")
	}
	fk.Constraint = c
	a.requireComparable(r, parent, &fk)
	r.ForeignKeys = append(r.ForeignKeys, fk)
}

func (d runner) requireReferences(parent *catalog.Relation, columns ...int) {
	if !d.user().MayOnColumns(acl.References, parent, columns...) {
		pgerr.Check(catalog.Denied(parent))
	}
}

// touch stores a descriptor again unchanged, so that statements planned for it are planned again.
func (d runner) touch(oid catalog.OID) { d.put(d.edit(oid)) }

// referencedKey finds the unique index on the given columns, or with none given the primary key.
func referencedKey(parent *catalog.Relation, columns []int) *catalog.Index {
	var found *catalog.Index
	for i := range parent.Indexes {
		ix := &parent.Indexes[i]
		matches := ix.Unique && ix.Predicate == nil && slices.Equal(slices.Sorted(slices.Values(columns)), slices.Sorted(slices.Values(ix.KeyColumns())))
		if (columns == nil && ix.Primary || columns != nil && matches) && (found == nil || found.Deferrable()) {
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
		if constraint.ComparedAs(d.Catalog(), fromType, toType) == nil {
			pgerr.Check(pgerr.New(pgerr.DatatypeMismatch, `foreign key constraint "%s" cannot be implemented`, fk.Name).WithDetail(
				`Key columns "%s" of the referencing table and "%s" of the referenced table are of incompatible types: %s and %s.`, from.Name, to.Name, fromType, toType))
		}
	}
}
