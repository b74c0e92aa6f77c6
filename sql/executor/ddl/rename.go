package ddl

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/bind"
	"github.com/txdb/txdb/sql/acl"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/parser"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/txn"
)

// named returns a copy, to change and put, of a database, schema, type or routine, which the user must own.
func (d runner) named(kind pg.ObjectType, name *pg.Node) catalog.Object {
	return d.ownedCopy(d.lookUp(kind, name))
}

// ownedCopy locks an object that the current role must own, and returns a copy to change.
func (d runner) ownedCopy(object catalog.Object) catalog.Object {
	d.requireOwner(object)
	object = d.copyOf(object.Head().OID)
	d.requireOwner(object) // its owner may have changed while the lock was awaited
	return object
}

// lookUp finds the database, schema, type or routine that a statement names.
func (d runner) lookUp(kind pg.ObjectType, name *pg.Node) catalog.Object {
	switch kind {
	case pg.ObjectType_OBJECT_SCHEMA:
		return d.schema(name.GetString_().GetSval())
	case pg.ObjectType_OBJECT_PUBLICATION:
		return d.publication(name.GetString_().GetSval())
	case pg.ObjectType_OBJECT_SUBSCRIPTION:
		return d.subscription(name.GetString_().GetSval(), false)
	case pg.ObjectType_OBJECT_COLLATION:
		c, missing := d.findCollation(name)
		if missing != nil {
			pgerr.Raise(missing)
		}
		return c
	case pg.ObjectType_OBJECT_STATISTIC_EXT:
		s, missing := d.findStatistics(name.GetList().Items)
		if missing != nil {
			pgerr.Raise(missing)
		}
		return s
	case pg.ObjectType_OBJECT_TSCONFIGURATION, pg.ObjectType_OBJECT_TSDICTIONARY:
		object, missing := d.findSearchObject(kind, name)
		if missing != nil {
			pgerr.Raise(missing)
		}
		return object
	case pg.ObjectType_OBJECT_DATABASE:
		return d.Catalog().Object(d.database(name.GetString_().GetSval(), false))
	case pg.ObjectType_OBJECT_TYPE, pg.ObjectType_OBJECT_DOMAIN:
		return d.lookUpType(kind, name)
	case pg.ObjectType_OBJECT_OPERATOR:
		o, missing := d.findOperator(name.GetObjectWithArgs())
		if missing != nil {
			pgerr.Raise(missing)
		}
		return o
	case pg.ObjectType_OBJECT_FUNCTION, pg.ObjectType_OBJECT_PROCEDURE, pg.ObjectType_OBJECT_ROUTINE, pg.ObjectType_OBJECT_AGGREGATE:
		r, missing := d.findRoutine(kind, name.GetObjectWithArgs())
		if missing != nil {
			pgerr.Raise(missing)
		}
		return r
	}
	unsupported("ALTER %s", parser.ObjectKind(kind))
	return nil
}

// renamedKind returns the kind of object that ALTER names.
func renamedKind(n *pg.RenameStmt) pg.ObjectType {
	switch n.RenameType {
	case pg.ObjectType_OBJECT_COLUMN:
		return n.RelationType
	case pg.ObjectType_OBJECT_TABCONSTRAINT:
		return pg.ObjectType_OBJECT_TABLE
	case pg.ObjectType_OBJECT_DOMCONSTRAINT:
		return pg.ObjectType_OBJECT_DOMAIN
	case pg.ObjectType_OBJECT_ATTRIBUTE:
		return pg.ObjectType_OBJECT_TYPE
	}
	return n.RenameType
}

func (d runner) rename(n *pg.RenameStmt) {
	switch n.RenameType {
	case pg.ObjectType_OBJECT_ROLE:
		d.renameRole(n)
		return
	case pg.ObjectType_OBJECT_TRIGGER:
		d.renameTrigger(n)
		return
	case pg.ObjectType_OBJECT_DOMCONSTRAINT:
		d.renameDomainConstraint(n)
		return
	case pg.ObjectType_OBJECT_POLICY:
		d.renamePolicy(n)
		return
	case pg.ObjectType_OBJECT_RULE:
		unsupported("ALTER %s", parser.ObjectKind(renamedKind(n)))
	}
	if n.Relation == nil {
		name := n.Object
		if name == nil {
			name = pg.MakeStrNode(n.Subname)
		}
		object := d.named(n.RenameType, name)
		if object.Head().OID == d.Catalog().Database {
			fail(pgerr.FeatureNotSupported, "current database cannot be renamed")
		}
		switch {
		case n.RenameType == pg.ObjectType_OBJECT_SCHEMA:
			d.require(acl.Create, d.Catalog().Database)
			requireSchemaName(n.Newname)
		case n.RenameType == pg.ObjectType_OBJECT_SUBSCRIPTION:
			d.requireMayTransfer(object.(*catalog.Subscription))
		case n.RenameType == pg.ObjectType_OBJECT_DATABASE:
			d.requireCreateDB("rename")
		case isRoutineKind(n.RenameType), n.RenameType == pg.ObjectType_OBJECT_COLLATION,
			n.RenameType == pg.ObjectType_OBJECT_STATISTIC_EXT, catalog.SearchClass(object) != 0:
			d.requireCreate(object.Head().Parent)
		}
		object.Head().Name = n.Newname
		d.put(object)
		return
	}
	r, ix := d.target(n.Relation, renamedKind(n), txn.AccessExclusive, n.MissingOk)
	if r == nil {
		return
	}
	switch {
	case n.RenameType == pg.ObjectType_OBJECT_COLUMN || n.RenameType == pg.ObjectType_OBJECT_ATTRIBUTE:
		d.renameInDescendants(r, n.Relation, inheritableColumn(n.Subname), n.Newname)
		renameColumn(r, n.Subname, n.Newname)
	case n.RenameType == pg.ObjectType_OBJECT_TABCONSTRAINT:
		d.renameInDescendants(r, n.Relation, inheritableCheck(n.Subname), n.Newname)
		d.renameConstraint(r, n.Subname, n.Newname)
	case !d.nameIsFree(r.Parent, n.Newname, false):
	case ix == nil:
		d.requireCreate(r.Parent)
		r.Name = n.Newname
	default:
		d.requireCreate(r.Parent)
		ix.Name = n.Newname
		if ix.Constraint != nil {
			ix.Constraint.Name = n.Newname
		}
	}
	d.put(r)
}

func renameColumn(r *catalog.Relation, name, newName string) {
	if bind.IsSystemColumn(name) && r.FileNode != 0 {
		fail(pgerr.FeatureNotSupported, `cannot rename system column "%s"`, name)
	}
	position := positions(r, []*pg.Node{pg.MakeStrNode(name)}, `column "%s" does not exist`)[0]
	if r.ColumnIndex(newName) >= 0 {
		pgerr.Raise(duplicateColumn(r, newName))
	}
	requireNoSystemName(r, newName)
	r.Columns[position].Name = newName
	renameShardKey(r, name, newName)
}

func (d runner) renameConstraint(r *catalog.Relation, name, newName string) {
	c := constraintNamed(r, name)
	if r.Constraint(newName) != nil {
		pgerr.Raise(duplicateConstraint(r, newName))
	}
	if i := slices.IndexFunc(r.Indexes, func(ix catalog.Index) bool { return ix.Constraint == c }); i >= 0 {
		d.nameIsFree(r.Parent, newName, false)
		r.Indexes[i].Name = newName
	}
	c.Name = newName
}

func constraintNamed(r *catalog.Relation, name string) *catalog.Constraint {
	if r.Constraint(name) == nil {
		fail(pgerr.UndefinedObject, `constraint "%s" for table "%s" does not exist`, name, r.Name)
	}
	return r.Constraint(name)
}

func (d runner) setSchema(n *pg.AlterObjectSchemaStmt) {
	if n.ObjectType == pg.ObjectType_OBJECT_EXTENSION {
		d.moveExtension(n.Object.GetString_().GetSval(), n.Newschema)
		return
	}
	var moved []catalog.Object
	if n.Relation == nil {
		moved = append(moved, d.named(n.ObjectType, n.Object))
	} else if r, ix := d.target(n.Relation, n.ObjectType, txn.AccessExclusive, n.MissingOk); ix != nil {
		fail(pgerr.WrongObjectType, `cannot change schema of index "%s"`, ix.Name)
	} else if r != nil {
		moved = append(moved, r)
		for _, owned := range d.ownedSequences(catalog.Use{OID: r.OID}) {
			moved = append(moved, d.edit(owned.OID))
		}
	}
	for _, object := range moved {
		head := object.Head()
		to := d.creationSchema(&pg.RangeVar{Schemaname: n.Newschema, Relname: head.Name}, false)
		if to.Temporary || d.Catalog().Schema(head.Parent).Temporary {
			fail(pgerr.FeatureNotSupported, "cannot move objects into or out of temporary schemas")
		}
		head.Parent = to.OID
		d.put(object)
	}
}
