package ddl

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/bind"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/pgerr"
)

// constraintOrder is the order in which one statement's constraints are added. A foreign key may need a key.
var constraintOrder = []pg.ConstrType{
	pg.ConstrType_CONSTR_CHECK, pg.ConstrType_CONSTR_PRIMARY, pg.ConstrType_CONSTR_UNIQUE, pg.ConstrType_CONSTR_EXCLUSION,
	pg.ConstrType_CONSTR_FOREIGN,
}

func isKey(n *pg.Constraint) bool {
	return n.Contype == pg.ConstrType_CONSTR_PRIMARY || n.Contype == pg.ConstrType_CONSTR_UNIQUE ||
		n.Contype == pg.ConstrType_CONSTR_EXCLUSION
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
	if a.mergeCheck(n) {
		return
	}
	if other := a.table.Constraint(n.Conname); other != nil {
		if !isKey(n) || constraintOf(a.table, other).kind != indexPart { // two keys clash as indexes
			pgerr.Raise(duplicateConstraint(a.table, n.Conname))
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
		a.addExclusion(c, n)
	}
}

// mergeCheck makes an inherited check the table's own too, if n says the same under the same name.
func (a *alteration) mergeCheck(n *pg.Constraint) (merged bool) {
	r := a.table
	c := r.CheckNamed(n.Conname)
	if c == nil || !c.OnlyInherited || n.Contype != pg.ConstrType_CONSTR_CHECK ||
		a.text(r, c.Expr) != a.text(r, a.define(n.RawExpr, bind.ForCheck, -1)) {
		return false
	}
	if n.IsNoInherit {
		fail(pgerr.InvalidObjectDefinition, `constraint "%s" conflicts with inherited constraint on relation "%s"`, c.Name, r.Name)
	}
	a.notice(pgerr.SuccessfulCompletion, `merging constraint "%s" with inherited definition`, c.Name)
	c.OnlyInherited = r.IsPartition()
	return true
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
	r.Checks = append(r.Checks, catalog.Check{Constraint: c, Expr: source, NoInherit: n.IsNoInherit})
	sortChecks(r.Checks)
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
		pgerr.Raise(pgerr.New(pgerr.InvalidTableDefinition, `multiple primary keys for table "%s" are not allowed`, r.Name).At(n.Location))
	}
	kind := "unique"
	if primary {
		kind = "primary key"
	}
	const undefined = `column "%s" named in key does not exist`
	ix := catalog.Index{Name: c.Name, Unique: true, NullsNotDistinct: n.NullsNotDistinct, Include: positions(r, n.Including, undefined)}
	columns := positions(r, n.Keys, undefined)
	for i, position := range columns {
		if slices.Contains(columns[:i], position) {
			fail(pgerr.DuplicateColumn, `column "%s" appears twice in %s constraint`,
				r.Columns[position].Name, kind)
		}
		a.requireIndexable(a.Catalog().Type(r.Columns[position].Type))
		ix.Keys = append(ix.Keys, catalog.IndexKey{Column: position})
	}
	if n.Indexname != "" {
		ix = a.takeIndex(n.Indexname, c.Name)
	} else {
		ix.Options = indexOptions(n.Options)
		if a.creating() && !primary && a.sameKeyExists(&ix, c) {
			return
		}
	}
	ix.Primary = primary
	ix.Constraint = &c
	a.addIndex(ix, r.ColumnNames(slices.Concat(ix.KeyColumns(), ix.Include)))
}

// sameKeyExists merges a UNIQUE into an earlier constraint that says the same.
func (a *alteration) sameKeyExists(ix *catalog.Index, c catalog.Constraint) bool {
	return c.Name == "" && slices.ContainsFunc(a.table.Indexes, func(other catalog.Index) bool {
		return other.Constraint != nil && other.Unique && slices.Equal(other.Keys, ix.Keys) && slices.Equal(other.Include, ix.Include) &&
			other.NullsNotDistinct == ix.NullsNotDistinct &&
			other.Constraint.Deferrable == c.Deferrable && other.Constraint.Deferred == c.Deferred
	})
}

// takeIndex removes the unique index that a constraint is to be made from, and returns it renamed.
func (a *alteration) takeIndex(name, newName string) catalog.Index {
	if a.table.IsPartitioned() {
		fail(pgerr.FeatureNotSupported, "ALTER TABLE / ADD CONSTRAINT USING INDEX is not supported on partitioned tables")
	}
	i := slices.IndexFunc(a.table.Indexes, func(ix catalog.Index) bool { return ix.Name == name })
	if i < 0 {
		fail(pgerr.UndefinedObject, `index "%s" does not exist`, name)
	}
	ix := a.table.Indexes[i]
	if ix.Constraint != nil {
		fail(pgerr.ObjectNotInPrerequisiteState, `index "%s" is already associated with a constraint`, name)
	}
	if !ix.Valid() {
		fail(pgerr.ObjectNotInPrerequisiteState, `index "%s" is not valid`, name)
	}
	if !ix.Unique || ix.Predicate != nil || ix.KeyColumns() == nil {
		pgerr.Raise(pgerr.New(pgerr.WrongObjectType, `"%s" is not a unique index on plain columns`, name).
			WithDetail("Cannot create a primary key or unique constraint using such an index."))
	}
	a.table.Indexes = slices.Delete(a.table.Indexes, i, i+1)
	if newName != "" {
		ix.Name = newName
	}
	return ix
}
