package ddl

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/executor/constraint"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/txn"
)

func (d runner) partitionOf(parent *catalog.Relation, name *pg.RangeVar, mode txn.TableMode) *catalog.Relation {
	r := d.relation(name, catalog.KindTable, mode, anyone)
	if !slices.Contains(r.Inherits, parent.OID) {
		fail(pgerr.UndefinedTable, `relation "%s" is not a partition of relation "%s"`, r.Name, parent.Name)
	}
	return r
}

// detachConcurrently first marks a partition, so that newer snapshots leave it out, and detaches it once older ones are done with it.
func (d runner) detachConcurrently(parent *catalog.Relation, name *pg.RangeVar) {
	d.requireNoBlock("ALTER TABLE ... DETACH CONCURRENTLY")
	if d.defaultPartition(parent) != nil { // its bound would have to widen at once
		fail(pgerr.ObjectNotInPrerequisiteState, "cannot detach partitions concurrently when a default partition exists")
	}
	child := d.edit(d.partitionOf(parent, name, txn.ShareUpdateExclusive).OID)
	for _, sibling := range d.Catalog().Children(parent.OID) {
		if sibling.IsDetaching() {
			pgerr.Raise(pgerr.New(pgerr.ObjectNotInPrerequisiteState, `partition "%s" already pending detach in partitioned table "%s"`,
				sibling.Name, parent.Name).
				WithHint("Use ALTER TABLE ... DETACH PARTITION ... FINALIZE to complete the pending detach operation."))
		}
	}
	d.requireUnreferenced(child.OID)
	child.Bound = new(*child.Bound)
	child.Bound.Detaching = true
	d.put(child)
	d.touch(parent.OID)
	defer d.Txn().KeepTable(parent.OID)()
	d.commit()
	d.finalize(parent.OID, child.OID)
}

// finalize completes a concurrent detachment.
func (d runner) finalize(parent, child catalog.OID) {
	if r := d.Catalog().Relation(child); !r.IsDetaching() {
		fail(pgerr.ObjectNotInPrerequisiteState, `cannot complete detaching partition "%s"`, r.Name)
	}
	pgerr.Check(d.Txn().AwaitLockers(parent, txn.AccessExclusive, func(int, int, int32) {}))
	d.detach(parent, child)
}

// detach makes a partition a table of its own. It keeps its indexes and foreign keys, but not its parent's triggers and identities.
func (d runner) detach(parent, child catalog.OID) {
	d.requireUnused(d.Catalog().Relation(parent))
	d.lockAndTouch(child)
	d.requireUnreferenced(child)
	for _, fk := range d.Catalog().Relation(child).ForeignKeys {
		if fk.AttachedTo != 0 { // writers of the referenced table must learn of a key that now stands alone
			d.lockReferenced(fk.Parent)
		}
	}
	var triggers []part
	for _, t := range d.Catalog().Relation(child).Triggers {
		if t.AttachedTo != 0 {
			triggers = append(triggers, part{triggerPart, child, t.OID})
		}
	}
	d.dropSilently(triggers...)
	d.alter(child, func(a *alteration) {
		r := a.table
		r.Bound = nil
		for i := range r.Columns {
			if c := &r.Columns[i]; c.Identity != "" {
				c.Identity = ""
				c.Default = nil
			}
		}
		for i := range r.Indexes {
			r.Indexes[i].AttachedTo = 0
		}
		for i := range r.ForeignKeys {
			r.ForeignKeys[i].AttachedTo = 0
		}
		a.leave(parent)
	})
}

// requireUnreferenced checks that no foreign key reaches a row of a partition through one of its ancestors.
func (d runner) requireUnreferenced(child catalog.OID) {
	r := d.Catalog().Relation(child)
	for _, reference := range d.Catalog().ReferencesToRows(r) {
		if reference.Key.Parent != child {
			d.lockReferenced(reference.Child.OID)
			pgerr.Check(constraint.RequireUnreferenced(d.Conn, r, reference))
		}
	}
}
