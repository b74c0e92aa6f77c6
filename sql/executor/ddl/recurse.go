package ddl

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/txn"
)

// The functions here repeat, in a table's descendants, the commands that drop, rename or change what it has.

// descendants returns those that the statement reaches from a table, each after all of its parents among them.
func (d runner) descendants(table catalog.OID) (ordered []*catalog.Relation) {
	if d.only == table {
		return nil
	}
	pending := map[catalog.OID]*catalog.Relation{}
	all := d.Catalog().Descendants(table)
	for _, r := range all {
		pending[r.OID] = r
	}
	var visit func(catalog.OID)
	visit = func(oid catalog.OID) {
		r := pending[oid]
		if r == nil {
			return
		}
		delete(pending, oid)
		for _, parent := range r.Inherits {
			visit(parent)
		}
		ordered = append(ordered, r)
	}
	for _, r := range all {
		visit(r.OID)
	}
	return ordered
}

// heedOnly keeps the statement from a table's descendants if its name has ONLY.
func (d *runner) heedOnly(r *catalog.Relation, name *pg.RangeVar) {
	if !name.Inh {
		d.only = r.OID
	}
}

// hasOnlyWithChildren reports whether the statement says ONLY of a table that has children.
func (d runner) hasOnlyWithChildren(r *catalog.Relation) bool {
	return d.only == r.OID && d.Catalog().HasChildren(r.OID)
}

// inheritable is a column or a check, by which children are matched with their parents.
type inheritable struct {
	noun, name string
	// find returns the part that a table has of that name, and whether it has it only by inheritance.
	find func(*catalog.Relation) (_ part, onlyInherited, found bool)
}

func inheritableColumn(name string) inheritable {
	return inheritable{"column", name, func(r *catalog.Relation) (part, bool, bool) {
		position := r.ColumnIndex(name)
		return part{columnPart, r.OID, uint32(position)}, position >= 0 && r.Columns[position].OnlyInherited, position >= 0
	}}
}

func inheritableCheck(name string) inheritable {
	return inheritable{"constraint", name, func(r *catalog.Relation) (part, bool, bool) {
		c := r.CheckNamed(name)
		if c == nil || c.NoInherit {
			return part{}, false, false
		}
		return part{constraintPart, r.OID, c.OID}, c.OnlyInherited, true
	}}
}

// comesFromOutside reports whether a table inherits something from a parent that is not among the given tables.
func (d runner) comesFromOutside(r *catalog.Relation, what inheritable, tables map[catalog.OID]bool) bool {
	return slices.ContainsFunc(d.Catalog().Parents(r), func(parent *catalog.Relation) bool {
		_, _, found := what.find(parent)
		return found && !tables[parent.OID]
	})
}

// sharers returns the descendants in which something must be renamed or altered, as verb says, together with a table's own.
func (d runner) sharers(r *catalog.Relation, what inheritable, verb string) []*catalog.Relation {
	if _, _, found := what.find(r); !found {
		return nil
	}
	if d.hasOnlyWithChildren(r) {
		fail(pgerr.InvalidTableDefinition, `inherited %s "%s" must be changed in child tables too`, what.noun, what.name)
	}
	descendants, family := d.descendants(r.OID), map[catalog.OID]bool{}
	for _, member := range slices.Concat([]*catalog.Relation{r}, descendants) {
		if d.comesFromOutside(member, what, family) {
			fail(pgerr.InvalidTableDefinition, `cannot %s inherited %s "%s"`, verb, what.noun, what.name)
		}
		family[member.OID] = true
	}
	return descendants
}

// dropInheritable drops a column or a check, also from the descendants that have it for no other reason.
func (d runner) dropInheritable(r *catalog.Relation, what inheritable, cascade bool) {
	if d.comesFromOutside(r, what, nil) {
		fail(pgerr.InvalidTableDefinition, `cannot drop inherited %s "%s" of relation "%s"`, what.noun, what.name, r.Name)
	}
	if r.IsPartitioned() && what.noun == "column" && d.hasOnlyWithChildren(r) {
		pgerr.Raise(pgerr.New(pgerr.InvalidTableDefinition, "cannot drop column from only the partitioned table when partitions exist").
			WithHint("Do not specify the ONLY keyword."))
	}
	own, _, _ := what.find(r)
	parts, losing := []part{own}, map[catalog.OID]bool{r.OID: true}
	for _, descendant := range d.descendants(r.OID) {
		if p, onlyInherited, _ := what.find(descendant); onlyInherited && !d.comesFromOutside(descendant, what, losing) {
			parts = append(parts, p)
			losing[descendant.OID] = true
		}
	}
	for _, p := range parts {
		if p.kind == columnPart {
			requireOutsidePartitionKey(d.Catalog().Relation(p.owner), what.name, "drop")
			requireOutsideShardKey(d.Catalog().Relation(p.owner), what.name, "drop")
		}
	}
	d.dropAll(parts, cascade)
	if d.only != r.OID {
		return
	}
	for _, child := range d.Catalog().Children(r.OID) {
		d.alter(child.OID, (*alteration).keepOrphans)
	}
}

// requireParentsLose refuses a cascade that would leave a table without a column of its parent.
func (d runner) requireParentsLose(parts []part) {
	going := map[part]bool{}
	for _, p := range parts {
		going[p] = true
	}
	for _, p := range parts {
		if p.kind != columnPart || going[part{owner: p.owner}] {
			continue
		}
		r := d.Catalog().Relation(p.owner)
		for _, parent := range d.Catalog().Parents(r) {
			if inParent, _, found := inheritableColumn(r.Columns[p.id].Name).find(parent); found && !going[inParent] {
				unsupported("dropping %s, which is inherited,", d.describe(p))
			}
		}
	}
}

// alterColumnInDescendants repeats a command that no comparison of descriptors would show the whole effect of.
func (d runner) alterColumnInDescendants(r *catalog.Relation, n *pg.AlterTableCmd) {
	switch n.Subtype {
	case pg.AlterTableType_AT_ColumnDefault, pg.AlterTableType_AT_SetExpression, pg.AlterTableType_AT_DropExpression:
		for _, descendant := range d.descendants(r.OID) {
			d.inChild(descendant.OID).alter(descendant.OID, func(a *alteration) { a.alterColumn(n) })
		}
	case pg.AlterTableType_AT_DropNotNull:
		for _, descendant := range d.descendants(r.OID) {
			c := &descendant.Columns[descendant.ColumnIndex(n.Name)]
			if c.NotNullInherited && !d.inheritsNotNull(descendant, n.Name) && !inPrimaryKey(descendant, descendant.ColumnIndex(n.Name)) {
				d.inChild(descendant.OID).alter(descendant.OID, func(a *alteration) { a.alterColumn(n) })
			}
		}
	}
}

// requireUninherited refuses a command that would make a table differ from its parents or its children where it must not.
func (d runner) requireUninherited(r *catalog.Relation, n *pg.AlterTableCmd) {
	switch n.Subtype {
	case pg.AlterTableType_AT_AddColumn:
		if r.IsPartition() {
			fail(pgerr.WrongObjectType, "cannot add column to a partition")
		}
	case pg.AlterTableType_AT_DropNotNull:
		if d.inheritsNotNull(r, n.Name) {
			fail(pgerr.InvalidTableDefinition, `column "%s" is marked NOT NULL in parent table`, n.Name)
		}
	case pg.AlterTableType_AT_DropExpression:
		if d.hasOnlyWithChildren(r) {
			fail(pgerr.FeatureNotSupported, "ALTER TABLE / DROP EXPRESSION must be applied to child tables too")
		}
		d.sharers(r, inheritableColumn(n.Name), "drop the generation expression of")
	case pg.AlterTableType_AT_AddIdentity, pg.AlterTableType_AT_SetIdentity, pg.AlterTableType_AT_DropIdentity:
		if r.IsPartition() {
			fail(pgerr.InvalidTableDefinition, "cannot change identity column of a partition")
		}
		if r.IsPartitioned() && d.only == r.OID {
			fail(pgerr.InvalidTableDefinition, "cannot change identity column of only the partitioned table")
		}
	case pg.AlterTableType_AT_AlterConstraint:
		if c := r.Constraint(n.Def.GetConstraint().Conname); c != nil && c.AttachedTo != 0 {
			pgerr.Raise(pgerr.New(pgerr.ObjectNotInPrerequisiteState, `cannot alter constraint "%s" on relation "%s"`, c.Name, r.Name).
				WithHint("You may alter the constraint it derives from instead."))
		}
	}
}

// renameInDescendants is called before a column or a check of a table is renamed.
func (d runner) renameInDescendants(r *catalog.Relation, name *pg.RangeVar, what inheritable, newName string) {
	d.heedOnly(r, name)
	d.lockDescendants(r.OID, txn.AccessExclusive, txn.Wait)
	for _, descendant := range d.sharers(r, what, "rename") {
		descendant = d.edit(descendant.OID)
		if what.noun == "column" {
			renameColumn(descendant, what.name, newName)
		} else {
			d.renameConstraint(descendant, what.name, newName)
		}
		d.put(descendant)
	}
}
