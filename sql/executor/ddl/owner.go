package ddl

import (
	"maps"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/sql/acl"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/txn"
)

// accessCheck refuses a statement on a relation, or on one of its indexes. It runs
// before the lock is asked for, so that a role without the right cannot block others, and again after.
type accessCheck func(*catalog.Relation, *catalog.Index)

func anyone(*catalog.Relation, *catalog.Index) {}

func (d runner) ownerOnly(r *catalog.Relation, ix *catalog.Index) {
	if ix != nil && !d.user().Owns(r) {
		fail(pgerr.InsufficientPrivilege, "must be owner of index %s", ix.Name)
	}
	d.requireOwner(r)
}

func (d runner) holdersOf(privileges acl.Privileges) accessCheck {
	return func(r *catalog.Relation, _ *catalog.Index) { d.require(privileges, r.OID) }
}

func (d runner) require(privileges acl.Privileges, oid catalog.OID) {
	if !d.user().Super {
		pgerr.Check(d.user().Require(privileges, d.Catalog().Object(oid)))
	}
}

// requireCreate refuses unless the user may add names to a schema.
func (d runner) requireCreate(schema catalog.OID) {
	if schema != d.Catalog().Temporary {
		d.require(acl.Create, schema)
	}
}

func (d runner) requireOwner(object catalog.Object) {
	if !d.user().Owns(object) {
		fail(pgerr.InsufficientPrivilege, "must be owner of %s %s", catalog.Noun(object), object.Head().Name)
	}
}

func (d runner) ownsSchemaOf(object catalog.Object) bool {
	return d.user().Owns(d.Catalog().Object(object.Head().Parent))
}

func (d runner) requireCreateDB(action string) {
	if user := d.user(); !user.Super && !user.CreateDB {
		fail(pgerr.InsufficientPrivilege, "permission denied to %s database", action)
	}
}

// copyOf locks an object's descriptor and returns a copy of it, to change and put.
func (d runner) copyOf(oid catalog.OID) catalog.Object {
	switch o := d.lockDescriptor(oid).(type) {
	case *catalog.Database:
		database := *o
		database.Defaults = slices.Clone(o.Defaults)
		database.Settings = maps.Clone(o.Settings)
		return &database
	case *catalog.Schema:
		schema := *o
		schema.Defaults = slices.Clone(o.Defaults)
		return &schema
	case *catalog.Enum:
		enum := *o
		enum.Labels = slices.Clone(o.Labels)
		return &enum
	case *catalog.Statistics:
		return new(*o)
	case *catalog.Publication:
		return new(*o)
	case *catalog.Subscription:
		return new(*o)
	case *catalog.Operator:
		return new(*o)
	case *catalog.Cast:
		return new(*o)
	case *catalog.Domain:
		return o.Clone()
	case *catalog.Range:
		return new(*o)
	case *catalog.Multirange:
		return new(*o)
	case *catalog.SearchConfig:
		return new(*o)
	case *catalog.SearchDictionary:
		return new(*o)
	case *catalog.Collation:
		return new(*o)
	case *catalog.Routine:
		return o.Clone()
	case *catalog.Extension:
		return new(*o)
	default:
		return o.(*catalog.Relation).Clone()
	}
}

func (d runner) setOwner(n *pg.AlterOwnerStmt) {
	object := d.named(n.ObjectType, n.Object)
	refuseMultirange(object, pgerr.WrongObjectType, "alter")
	d.changeOwner(object, d.role(n.Newowner))
}

func (d runner) setRelationOwner(r *catalog.Relation, ix *catalog.Index, owner *catalog.Role) {
	switch {
	case r.Owner == owner.OID:
	case ix != nil:
		d.Notice(pgerr.Warning(pgerr.WrongObjectType, `cannot change owner of index "%s"`, ix.Name).
			WithHint("Change the ownership of the index's table instead."))
	case r.Sequence != nil && r.Sequence.Owner.OID != 0:
		pgerr.Raise(pgerr.New(pgerr.FeatureNotSupported, `cannot change owner of sequence "%s"`, r.Name).
			WithDetail(`Sequence "%s" is linked to table "%s".`, r.Name, d.Catalog().Relation(r.Sequence.Owner.OID).Name))
	default:
		d.changeOwner(r, owner)
	}
}

// changeOwner takes a copy of an object that the user owns. A table's sequences go with it.
func (d runner) changeOwner(object catalog.Object, owner *catalog.Role) {
	head, cat := object.Head(), d.Catalog()
	if head.Owner == owner.OID {
		return
	}
	d.requireBecome(owner)
	switch o := object.(type) {
	case *catalog.Publication:
		d.requireMayOwn(o, owner)
	case *catalog.Subscription:
		d.requireMayTransfer(o)
	case *catalog.Database:
		d.requireCreateDB("change owner of")
	case *catalog.Schema, *catalog.Extension:
		d.require(acl.Create, cat.Database)
	default:
		if !cat.User.Super && head.Parent != cat.Temporary {
			pgerr.Check(cat.Authority(owner.OID, cat.Database).Require(acl.Create, cat.Schema(head.Parent)))
		}
	}
	d.transferOwnership(object, owner.OID)
	if r, isRange := object.(*catalog.Range); isRange {
		d.transferOwnership(d.copyOf(r.Multirange), owner.OID)
	}
	if _, isRelation := object.(*catalog.Relation); isRelation {
		for _, sequence := range d.ownedSequences(catalog.Use{OID: head.OID}) {
			d.lock(sequence.OID, txn.AccessExclusive)
			d.transferOwnership(d.edit(sequence.OID), owner.OID)
		}
	}
}

func (d runner) transferOwnership(object catalog.Object, owner catalog.OID) {
	head := object.Head()
	for _, list := range aclsOf(object) {
		*list = list.Reassigned(head.Owner, owner)
	}
	head.Owner = owner
	d.put(object)
}

// aclsOf returns an object's own list, followed by those of its columns.
func aclsOf(object catalog.Object) []*acl.List {
	lists := []*acl.List{&object.Head().ACL}
	if r, ok := object.(*catalog.Relation); ok {
		for i := range r.Columns {
			lists = append(lists, &r.Columns[i].ACL)
		}
	}
	return lists
}
