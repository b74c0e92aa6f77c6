package ddl

import (
	"slices"

	"github.com/txdb/txdb/planner/bind"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/txn"
)

// What a table gains, its children must gain. After each change the two descriptors are compared, and the children follow.

// additions lists what is new, or changed, in a parent. Only partitions take its keys, foreign keys, triggers and identities.
type additions struct {
	parent                       *catalog.Relation
	forNewChild                  bool
	columns, notNull, identities []int
	checks                       []*catalog.Check
	indexes                      []*catalog.Index
	foreignKeys                  []*catalog.ForeignKey
	triggers                     []*catalog.Trigger
}

// everythingOf is the additions for a new child, which has the columns already.
func everythingOf(parent *catalog.Relation) *additions {
	added := additionsSince(&catalog.Relation{Columns: make([]catalog.Column, len(parent.Columns))}, parent)
	added.forNewChild = true
	return added
}

func additionsSince(before, parent *catalog.Relation) *additions {
	added := &additions{parent: parent}
	for _, i := range parent.LiveColumns() {
		var was catalog.Column
		if i < len(before.Columns) {
			was = before.Columns[i]
		} else {
			added.columns = append(added.columns, i)
		}
		if parent.Columns[i].NotNull && !was.NotNull {
			added.notNull = append(added.notNull, i)
		}
		if parent.Columns[i].Identity != was.Identity && parent.IsPartitioned() {
			added.identities = append(added.identities, i)
		}
	}
	added.checks = changed(before.Checks, parent.Checks, func(was, c *catalog.Check) bool {
		return was.OID == c.OID && was.NotValid == c.NotValid
	})
	added.checks = slices.DeleteFunc(added.checks, func(c *catalog.Check) bool { return c.NoInherit })
	if !parent.IsPartitioned() {
		return added
	}
	added.indexes = changed(before.Indexes, parent.Indexes, func(was, ix *catalog.Index) bool { return was.OID == ix.OID })
	added.foreignKeys = changed(before.ForeignKeys, parent.ForeignKeys, func(was, fk *catalog.ForeignKey) bool {
		return was.OID == fk.OID && was.NotValid == fk.NotValid && was.Deferrable == fk.Deferrable && was.Deferred == fk.Deferred
	})
	added.triggers = changed(before.Triggers, parent.Triggers, (*catalog.Trigger).Equal)
	added.triggers = slices.DeleteFunc(added.triggers, func(t *catalog.Trigger) bool { return !t.ForEachRow })
	return added
}

// changed returns those of now that have no equal in before.
func changed[T any](before, now []T, equal func(was, is *T) bool) (found []*T) {
	for i := range now {
		if !slices.ContainsFunc(before, func(was T) bool { return equal(&was, &now[i]) }) {
			found = append(found, &now[i])
		}
	}
	return found
}

func (n *additions) isEmpty() bool {
	return len(n.columns)+len(n.notNull)+len(n.identities)+len(n.checks)+len(n.indexes)+len(n.foreignKeys)+len(n.triggers) == 0
}

// propagate has a table's children follow its change from an earlier descriptor.
func (d runner) propagate(before *catalog.Relation) {
	if !d.Catalog().HasChildren(before.OID) {
		return
	}
	added := additionsSince(before, d.Catalog().Relation(before.OID))
	if added.isEmpty() {
		return
	}
	if d.only == before.OID {
		d.requireNoRecursion(added)
		return
	}
	for _, child := range d.Catalog().Children(before.OID) {
		if len(added.indexes) > 0 {
			d.lock(child.OID, txn.Share)
		}
		d.inChild(child.OID).alter(child.OID, func(a *alteration) { a.follow(added) })
	}
}

// inChild returns the runner for a descendant of the table being altered. Its rows change when that table's do.
func (d runner) inChild(child catalog.OID) runner {
	if d.postponed != nil {
		d.postponed = d.postponed.including(d.Catalog().Relation(child))
	}
	return d
}

// requireNoRecursion refuses the additions that ONLY cannot keep from the children.
func (d runner) requireNoRecursion(added *additions) {
	parent := added.parent
	nullableInPartition := parent.IsPartitioned() && slices.ContainsFunc(added.notNull, func(i int) bool {
		return slices.ContainsFunc(d.Catalog().Children(parent.OID), func(child *catalog.Relation) bool {
			position := child.ColumnIndex(parent.Columns[i].Name)
			return position >= 0 && !child.Columns[position].NotNull
		})
	})
	switch {
	case len(added.columns) > 0:
		fail(pgerr.InvalidTableDefinition, "column must be added to child tables too")
	case len(added.checks) > 0 || nullableInPartition:
		fail(pgerr.InvalidTableDefinition, "constraint must be added to child tables too")
	case len(added.foreignKeys) > 0:
		fail(pgerr.InvalidTableDefinition, "constraint must be altered in child tables too")
	}
}

// follow gives a child what its parent has gained.
func (a *alteration) follow(added *additions) {
	r, parent := a.table, added.parent
	own := func(i int) *catalog.Column { return &r.Columns[r.ColumnIndex(parent.Columns[i].Name)] }
	for _, i := range added.columns {
		a.followColumn(parent, i)
	}
	for _, i := range added.notNull {
		inheritNotNull(own(i), &parent.Columns[i])
	}
	for _, i := range added.identities { // a partition draws on its parent's sequence
		own(i).Identity = parent.Columns[i].Identity
		own(i).Default = parent.Columns[i].Default
	}
	for _, c := range added.checks {
		a.followCheck(parent, c)
	}
	for _, ix := range added.indexes {
		a.followIndex(parent, ix, !added.forNewChild)
	}
	for _, fk := range added.foreignKeys {
		a.followForeignKey(parent, fk)
	}
	for _, t := range added.triggers {
		a.followTrigger(parent, t)
	}
}

func (a *alteration) followColumn(parent *catalog.Relation, i int) {
	r, from := a.table, &parent.Columns[i]
	if from.Identity != "" && !r.IsPartition() {
		fail(pgerr.InvalidTableDefinition, "cannot recursively add identity column to table that has child tables")
	}
	if position := r.ColumnIndex(from.Name); position >= 0 {
		a.requireMatchingColumn(&r.Columns[position], from)
		a.notice(pgerr.SuccessfulCompletion, `merging definition of column "%s" for child "%s"`, from.Name, r.Name)
		return
	}
	position := len(r.Columns)
	a.inheritColumn(from)
	a.inheritDefault(parent, i)
	a.later = append(a.later, func() { a.fillColumn(position) })
}

// inheritDefault copies the default or the generation expression, if any, of a parent's column.
func (a *alteration) inheritDefault(parent *catalog.Relation, i int) {
	from := &parent.Columns[i]
	position := a.table.ColumnIndex(from.Name)
	source := from.Default
	if from.Generated {
		source = a.define(a.reparse(parent, source, i), bind.ForGeneration, position)
	}
	a.table.Columns[position].Default = source
}

func (a *alteration) followCheck(parent *catalog.Relation, from *catalog.Check) {
	r := a.table
	c := r.CheckNamed(from.Name)
	switch {
	case c == nil && r.Constraint(from.Name) == nil:
		r.Checks = append(r.Checks, catalog.Check{
			Constraint: catalog.Constraint{OID: a.newOID(), Name: from.Name, NotValid: from.NotValid && !a.creating()},
			Expr:       a.define(a.reparse(parent, from.Expr, -1), bind.ForCheck, -1), OnlyInherited: true,
		})
		sortChecks(r.Checks)
	case c == nil || a.text(r, c.Expr) != a.text(parent, from.Expr):
		pgerr.Raise(duplicateConstraint(r, from.Name))
	default:
		c.NotValid = c.NotValid && from.NotValid
		c.OnlyInherited = c.OnlyInherited || r.IsPartition()
		requireMergeable(r, c, from)
	}
}
