package ddl

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/bind"
	"github.com/txdb/txdb/planner/deparse"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/txn"
)

// An index, a foreign key or a row trigger of a partitioned table has a part in each partition, which does the work.

// followIndex attaches a partition's index that matches one of its parent's, or else makes one.
// Only a new index takes an invalid part, since one that is in use must stay valid.
func (a *alteration) followIndex(parent *catalog.Relation, whole *catalog.Index, isNew bool) {
	r := a.table
	for i := range r.Indexes {
		ix := &r.Indexes[i]
		isFree := ix.AttachedTo == 0 && ix.TwinOf == 0 && a.Catalog().CoversPartitions(r, ix) && (isNew || ix.Valid())
		if isFree && (ix.Constraint != nil || whole.Constraint == nil) && a.sameIndex(r, ix, parent, whole) {
			ix.AttachedTo = whole.OID
			return
		}
	}
	if whole.Primary && r.PrimaryKey() != nil {
		fail(pgerr.InvalidTableDefinition, `multiple primary keys for table "%s" are not allowed`, r.Name)
	}
	a.copyIndex(parent, *whole)
	part := &r.Indexes[len(r.Indexes)-1]
	part.AttachedTo = whole.OID
	part.Comment = ""
}

// sameIndex reports whether the indexes of two related tables hold and enforce the same.
func (d runner) sameIndex(r *catalog.Relation, ix *catalog.Index, other *catalog.Relation, otherIndex *catalog.Index) bool {
	return bytes.Equal(d.indexSignature(r, r, ix), d.indexSignature(r, other, otherIndex))
}

// indexSignature describes an index of one table in the columns of r, without its names and its storage.
func (d runner) indexSignature(r, of *catalog.Relation, ix *catalog.Index) []byte {
	plain := catalog.Index{
		Include: r.PositionsOf(of, ix.Include), Predicate: &catalog.Source{SQL: d.text(of, ix.Predicate)},
		Unique: ix.Unique, NullsNotDistinct: ix.NullsNotDistinct, Method: ix.Method, Exclusion: ix.Exclusion,
	}
	if ix.Deferrable() {
		plain.Constraint = &catalog.Constraint{Deferrable: true, Deferred: ix.Constraint.Deferred}
	}
	for _, key := range ix.Keys {
		if key.Expr == nil {
			key.Column = r.ColumnIndex(of.Columns[key.Column].Name)
		}
		key.Expr = &catalog.Source{SQL: d.text(of, key.Expr)}
		plain.Keys = append(plain.Keys, key)
	}
	return pgerr.Must(json.Marshal(plain))
}

// attachIndex runs ALTER INDEX ... ATTACH PARTITION.
func (d runner) attachIndex(parent *catalog.Relation, whole *catalog.Index, name *pg.RangeVar) {
	if !parent.IsPartitioned() {
		pgerr.Raise(wrongKind(whole.Name, "partitioned index"))
	}
	r, ix := d.target(name, pg.ObjectType_OBJECT_INDEX, txn.AccessExclusive, false)
	refuse := func(code pgerr.Code, detail string, args ...any) {
		pgerr.Raise(pgerr.New(code, `cannot attach index "%s" as a partition of index "%s"`, ix.Name, whole.Name).
			WithDetail(detail, args...))
	}
	switch {
	case ix.AttachedTo == whole.OID:
		return
	case r.IndexAttachedTo(whole.OID) != nil:
		refuse(pgerr.ObjectNotInPrerequisiteState, `Another index is already attached for partition "%s".`, r.Name)
	case ix.AttachedTo != 0:
		refuse(pgerr.ObjectNotInPrerequisiteState, `Index "%s" is already attached to another index.`, ix.Name)
	case !slices.Contains(r.Inherits, parent.OID):
		refuse(pgerr.ObjectNotInPrerequisiteState, `Index "%s" is not an index on any partition of table "%s".`, ix.Name, parent.Name)
	case !d.sameIndex(r, ix, parent, whole):
		refuse(pgerr.InvalidObjectDefinition, "The index definitions do not match.")
	case whole.Constraint != nil && ix.Constraint == nil:
		refuse(pgerr.InvalidObjectDefinition,
			`The index "%s" belongs to a constraint in table "%s" but no constraint exists for index "%s".`,
			whole.Name, parent.Name, ix.Name)
	}
	ix.AttachedTo = whole.OID
	d.put(r)
}

// followForeignKey attaches a partition's foreign key that matches one of its parent's, or else makes one.
func (a *alteration) followForeignKey(parent *catalog.Relation, whole *catalog.ForeignKey) {
	r, part := a.table, *whole
	part.Columns = r.PositionsOf(parent, whole.Columns)
	part.SetOnDelete = r.PositionsOf(parent, whole.SetOnDelete)
	part.AttachedTo = whole.OID
	part.Comment = ""
	if whole.Parent == r.OID {
		fail(pgerr.ObjectNotInPrerequisiteState,
			`cannot attach table "%s" as a partition because it is referenced by foreign key "%s"`, r.Name, whole.Name)
	}
	i := slices.IndexFunc(r.ForeignKeys, func(fk catalog.ForeignKey) bool { return fk.AttachedTo == whole.OID })
	if i < 0 {
		a.lockReferenced(whole.Parent)
		i = slices.IndexFunc(r.ForeignKeys, func(fk catalog.ForeignKey) bool { return fk.AttachedTo == 0 && sameForeignKey(&fk, &part) })
	}
	if i >= 0 {
		fk := &r.ForeignKeys[i]
		fk.AttachedTo = whole.OID
		fk.Deferrable = whole.Deferrable
		fk.Deferred = whole.Deferred
		fk.NotValid = fk.NotValid && whole.NotValid
		return
	}
	part.OID = a.newOID()
	if r.Constraint(part.Name) != nil {
		part.Name = a.chooseName(r, r.ColumnNames(part.Columns), "fkey")
	}
	r.ForeignKeys = append(r.ForeignKeys, part)
}

func sameForeignKey(a, b *catalog.ForeignKey) bool {
	return a.Parent == b.Parent && slices.Equal(a.Columns, b.Columns) && slices.Equal(a.ParentColumns, b.ParentColumns) &&
		a.MatchFull == b.MatchFull && a.OnUpdate == b.OnUpdate && a.OnDelete == b.OnDelete && slices.Equal(a.SetOnDelete, b.SetOnDelete) &&
		a.Deferrable == b.Deferrable && a.Deferred == b.Deferred
}

// lockReferenced keeps writers out of a table that gains a reference, and out of its partitions.
func (d runner) lockReferenced(table catalog.OID) {
	d.lock(table, txn.ShareRowExclusive)
	if d.Catalog().Relation(table).IsPartitioned() {
		d.lockDescendants(table, txn.ShareRowExclusive, txn.Wait)
	}
}

// renumberForeignKey gives a foreign key a new OID, which its parts in the partitions follow.
func (d runner) renumberForeignKey(table catalog.OID, name string) {
	r := d.edit(table)
	c := r.Constraint(name)
	old := c.OID
	c.OID = d.newOID()
	d.put(r)
	for _, child := range d.Catalog().Children(table) {
		if i := slices.IndexFunc(child.ForeignKeys, func(fk catalog.ForeignKey) bool { return fk.AttachedTo == old }); i >= 0 {
			child = d.edit(child.OID)
			child.ForeignKeys[i].AttachedTo = c.OID
			d.put(child)
		}
	}
}

// followTrigger gives a partition its part of a row trigger, or brings that up to date.
func (a *alteration) followTrigger(parent *catalog.Relation, whole *catalog.Trigger) {
	r, part := a.table, *whole
	part.OID = 0
	part.AttachedTo = whole.OID
	part.Comment = ""
	part.Columns = r.PositionsOf(parent, whole.Columns)
	if whole.When != nil {
		condition := &catalog.Source{SQL: pgerr.Must(deparse.Condition(a.Context(), parent, whole, false))}
		part.When = pgerr.Must(bind.DefineCondition(a.Context(), r, &part, pgerr.Must(condition.Expr())))
	}
	if i := slices.IndexFunc(r.Triggers, func(t catalog.Trigger) bool { return t.AttachedTo == whole.OID }); i >= 0 {
		part.OID = r.Triggers[i].OID
		r.Triggers = slices.Delete(r.Triggers, i, i+1)
	}
	if r.TriggerNamed(part.Name) != nil {
		pgerr.Raise(duplicateTrigger(r, part.Name))
	}
	part.OID = cmp.Or(part.OID, a.newOID())
	r.Triggers = append(r.Triggers, part)
	sortTriggers(r.Triggers)
}

// requireUnattached refuses to drop by itself what is a partition's part of an index or a trigger.
func (d runner) requireUnattached(r *catalog.Relation, p part) {
	var whole catalog.OID
	switch p.kind {
	case indexPart:
		whole = r.Index(p.id).AttachedTo
	case triggerPart:
		whole = r.Trigger(p.id).AttachedTo
	}
	if whole != 0 {
		d.refuseRequired(d.describe(p), part{p.kind, r.Inherits[0], whole})
	}
}

// partsInPartitions returns the edges to what the partitions have of an index, a foreign key or a trigger.
func (d runner) partsInPartitions(p part) (edges []edge) {
	for _, child := range d.Catalog().Children(p.owner) {
		add := func(attachedTo catalog.OID, id uint32) {
			if attachedTo == p.id {
				edges = append(edges, edge{part{p.kind, child.OID, id}, p, true})
			}
		}
		for _, ix := range child.Indexes {
			add(ix.AttachedTo, ix.OID)
		}
		for _, fk := range child.ForeignKeys {
			add(fk.AttachedTo, fk.OID)
		}
		for _, t := range child.Triggers {
			add(t.AttachedTo, t.OID)
		}
	}
	return edges
}
