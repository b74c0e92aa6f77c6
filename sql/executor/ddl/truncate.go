package ddl

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/sql/acl"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/executor/table"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/txn"
)

func (d runner) truncate(n *pg.TruncateStmt) {
	var tables []catalog.OID
	add := func(r *catalog.Relation, withDescendants bool) {
		family := []*catalog.Relation{r}
		if withDescendants {
			family = append(family, d.lockDescendants(r.OID, txn.AccessExclusive, txn.Wait)...)
		}
		for _, member := range family {
			ofOtherSession := member != r && member.Temporary && member.Parent != d.Catalog().Temporary
			if !ofOtherSession && !d.isLeaving(member, r) && !slices.Contains(tables, member.OID) {
				tables = append(tables, member.OID)
			}
		}
	}
	for _, node := range n.Relations {
		name := node.GetRangeVar()
		r := d.relation(name, catalog.KindTable, txn.AccessExclusive, d.holdersOf(acl.Truncate))
		if r.IsPartitioned() && !name.Inh {
			pgerr.Raise(pgerr.New(pgerr.WrongObjectType, "cannot truncate only a partitioned table").
				WithHint("Do not specify the ONLY keyword, or use TRUNCATE ONLY on the partitions directly."))
		}
		add(r, name.Inh)
	}
	for i := 0; i < len(tables); i++ {
		for _, child := range d.referencingTables(tables[i]) {
			if slices.Contains(tables, child.OID) {
				continue
			}
			if n.Behavior != pg.DropBehavior_DROP_CASCADE {
				pgerr.Raise(pgerr.New(pgerr.FeatureNotSupported, "cannot truncate a table referenced in a foreign key constraint").
					WithDetail(`Table "%s" references "%s".`, child.Name, d.Catalog().Relation(tables[i]).Name).
					WithHint(`Truncate table "%s" at the same time, or use TRUNCATE ... CASCADE.`, child.Name))
			}
			d.require(acl.Truncate, child.OID)
			d.lock(child.OID, txn.AccessExclusive)
			d.notice(pgerr.SuccessfulCompletion, `truncate cascades to table "%s"`, child.Name)
			add(child, child.IsPartitioned())
		}
	}
	for _, oid := range tables {
		defer d.Occupy(oid, true)()
	}
	d.fireTruncate(tables, true)
	for _, oid := range tables {
		d.empty(oid)
		if !n.RestartSeqs {
			continue
		}
		for _, owned := range d.ownedSequences(catalog.Use{OID: oid}) {
			d.requireOwner(owned)
			d.lock(owned.OID, txn.AccessExclusive)
			r := d.edit(owned.OID)
			r.Sequence.Counter = d.newOID()
			d.put(r)
		}
	}
	d.captureTruncate(tables, n)
	d.fireTruncate(tables, false)
}

func (d runner) captureTruncate(tables []catalog.OID, n *pg.TruncateStmt) {
	truncation := table.Truncation{Cascade: n.Behavior == pg.DropBehavior_DROP_CASCADE, RestartIdentity: n.RestartSeqs}
	for _, oid := range tables {
		if d.Catalog().Relation(oid).Publishable() {
			truncation.Tables = append(truncation.Tables, oid)
		}
	}
	if truncation.Tables != nil && d.Txn().Captures() {
		pgerr.Check(d.Txn().Capture(truncation.Change()))
	}
}

// isLeaving reports whether a concurrent detachment has begun to take a table from an ancestor.
func (d runner) isLeaving(r, ancestor *catalog.Relation) bool {
	for ; r.IsPartition() && r.OID != ancestor.OID; r = d.Catalog().Relation(r.Inherits[0]) {
		if r.IsDetaching() {
			return true
		}
	}
	return false
}

// referencingTables returns the tables with a foreign key to a table's rows, and their partitions that are being detached.
func (d runner) referencingTables(table catalog.OID) (found []*catalog.Relation) {
	for _, reference := range d.Catalog().ReferencesToRows(d.Catalog().Relation(table)) {
		found = append(found, reference.Child)
		for _, partition := range d.Catalog().Descendants(reference.Child.OID) {
			if partition.IsDetaching() {
				found = append(found, partition)
			}
		}
	}
	return found
}

func (d runner) empty(table catalog.OID) {
	r := d.edit(table)
	d.renewFileNodes(r)
	d.put(r)
}
