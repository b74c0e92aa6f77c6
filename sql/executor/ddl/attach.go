package ddl

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/bind"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/executor/table"
	"github.com/txdb/txdb/sql/partitioning"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/txn"
)

// changePartitions runs ATTACH or DETACH PARTITION, which is alone in its statement.
func (d runner) changePartitions(parent *catalog.Relation, ix *catalog.Index, n *pg.AlterTableCmd) {
	command := n.Def.GetPartitionCmd()
	switch {
	case ix != nil && n.Subtype == pg.AlterTableType_AT_AttachPartition && command.Bound == nil:
		d.attachIndex(parent, ix, command.Name)
	case ix != nil || !parent.IsPartitioned():
		pgerr.Raise(wrongKind(parent.Name, "partitioned table"))
	case n.Subtype == pg.AlterTableType_AT_AttachPartition:
		d.attach(d.Catalog().Relation(parent.OID), command)
	case command.Concurrent:
		d.detachConcurrently(parent, command.Name)
	case n.Subtype == pg.AlterTableType_AT_DetachPartitionFinalize:
		d.finalize(parent.OID, d.partitionOf(parent, command.Name, txn.AccessShare).OID)
	default:
		d.detach(parent.OID, d.partitionOf(parent, command.Name, txn.AccessExclusive).OID)
	}
}

// requirePartitionOf checks that a table may become a partition of another. verb is "create" or "attach".
func (a *alteration) requirePartitionOf(parent *catalog.Relation, verb string) {
	switch r := a.table; {
	case !parent.IsPartitioned():
		fail(pgerr.InvalidObjectDefinition, `"%s" is not partitioned`, parent.Name)
	case r.Temporary && !parent.Temporary:
		fail(pgerr.WrongObjectType, `cannot %s a temporary relation as partition of permanent relation "%s"`, verb, parent.Name)
	case parent.Temporary && r.Parent != parent.Parent:
		fail(pgerr.WrongObjectType, `cannot %s a permanent relation as partition of temporary relation "%s"`, verb, parent.Name)
	}
	a.requireUnused(parent)
	if fallback := a.defaultPartition(parent); fallback != nil {
		a.lockAndTouch(fallback.OID)
	}
}

// requireUnused refuses to change the partitions of a table under a statement that is reading or routing to them.
func (d runner) requireUnused(parent *catalog.Relation) {
	if pgerr.Must(d.InUse(parent.OID)) {
		fail(pgerr.ObjectInUse, `cannot change the partitions of "%s" because it is being used by active queries in this session`,
			parent.Name)
	}
}

func (d runner) defaultPartition(parent *catalog.Relation) *catalog.Relation {
	set := d.Catalog().Partitions(parent)
	if set.Default() == partitioning.None {
		return nil
	}
	return d.Catalog().Relation(set.Bounds[set.Default()].OID)
}

// lockDescendants locks a table's children, theirs and so on, and returns those that exist once they are locked.
func (d runner) lockDescendants(table catalog.OID, mode txn.TableMode, wait txn.WaitPolicy) []*catalog.Relation {
	for {
		descendants := d.Catalog().Descendants(table)
		for _, r := range descendants {
			d.lockRelation(r, mode, wait)
		}
		if slices.Equal(descendants, d.Catalog().Descendants(table)) {
			return descendants
		}
	}
}

// lockAndTouch is for a partition whose range of keys changes, and with it the check that writers of it and its own partitions make.
func (d runner) lockAndTouch(table catalog.OID) {
	d.lock(table, txn.AccessExclusive)
	d.touch(table)
	for _, r := range d.lockDescendants(table, txn.AccessExclusive, txn.Wait) {
		d.touch(r.OID)
	}
}

// joined finishes making a table a child. A new partition takes its keys from the default one, which must have no rows with them.
func (d runner) joined(child *catalog.Relation) {
	for _, parent := range d.Catalog().Parents(child) {
		d.touch(parent.OID)
		if !child.IsPartition() || child.Bound.Default {
			continue
		}
		if fallback := d.defaultPartition(parent); fallback != nil {
			d.requireRowsBelong(fallback, `updated partition constraint for default partition "%s" would be violated by some row`)
		}
	}
}

// requireRowsBelong reads a partition and those below it, and fails with a message about the first that has a row outside its bounds.
func (d runner) requireRowsBelong(top *catalog.Relation, message string) {
	for _, r := range append(d.Catalog().Descendants(top.OID), top) {
		if d.runOnNewest(bind.Misplaced(d.Context(), r)) > 0 {
			pgerr.Raise(table.Violation(pgerr.CheckViolation, d.Catalog().Schema(r.Parent).Name, r, "", message, r.Name))
		}
	}
}

func (d runner) attach(parent *catalog.Relation, n *pg.PartitionCmd) {
	oid := d.relation(n.Name, catalog.KindTable, txn.AccessExclusive, d.ownerOnly).OID
	d.lockAndTouch(oid)
	d.alter(oid, func(a *alteration) {
		r := a.table
		a.requireAttachable(parent)
		r.Bound = a.defineBound(parent, n.Bound)
		a.requireFit(parent)
		a.join(parent)
		for _, i := range r.LiveColumns() {
			c := &r.Columns[i]
			c.OnlyInherited = true
			c.NotNullInherited = a.inheritsNotNull(r, c.Name)
		}
		a.follow(everythingOf(parent))
	})
	r := d.Catalog().Relation(oid)
	d.requireRowsBelong(r, `partition constraint of relation "%s" is violated by some row`)
	d.joined(r)
}

func (a *alteration) requireAttachable(parent *catalog.Relation) {
	r := a.table
	switch {
	case r.IsPartition():
		fail(pgerr.WrongObjectType, `"%s" is already a partition`, r.Name)
	case len(r.Inherits) > 0:
		fail(pgerr.WrongObjectType, "cannot attach inheritance child as partition")
	case !r.IsPartitioned() && a.Catalog().HasChildren(r.OID):
		fail(pgerr.WrongObjectType, "cannot attach inheritance parent as partition")
	}
	a.requirePartitionOf(parent, "attach")
	for _, i := range r.LiveColumns() {
		c := &r.Columns[i]
		if c.Identity != "" {
			pgerr.Raise(pgerr.New(pgerr.ObjectNotInPrerequisiteState, `table "%s" being attached contains an identity column "%s"`,
				r.Name, c.Name).WithDetail("The new partition may not contain an identity column."))
		}
		if parent.ColumnIndex(c.Name) < 0 {
			pgerr.Raise(pgerr.New(pgerr.DatatypeMismatch, `table "%s" contains column "%s" not found in parent "%s"`,
				r.Name, c.Name, parent.Name).WithDetail("The new partition may contain only the columns present in parent."))
		}
	}
}
