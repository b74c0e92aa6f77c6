package syscat

import (
	"slices"

	"github.com/txdb/txdb/sql/acl"
	"github.com/txdb/txdb/sql/catalog"
)

func registerSharedDepend(reg registrar) {
	reg.tables(table{
		name: "pg_shdepend", oid: 1214, rows: sharedDependRows,
		columns: `dbid:oid classid:oid objid:oid objsubid:int4 refclassid:oid refobjid:oid deptype:char`,
	})
}

// The ways to depend on a role.
const (
	asOwner   = "o"
	inACL     = "a"
	forPolicy = "r"
)

// sharedDependRows lists what names a role that can be dropped, among the databases and in the current one.
func sharedDependRows(s *scan) {
	for role := range s.Catalog.Roles() {
		if role.OID < catalog.FirstUserOID {
			continue
		}
		for object := range s.Catalog.Dependents(role.OID) {
			if _, isDatabase := object.(*catalog.Database); isDatabase || objectWith(s.Catalog, object.Head().OID) != nil {
				addRoleUses(s, object, role.OID)
			}
		}
	}
}

func addRoleUses(s *scan, object catalog.Object, role catalog.OID) {
	head := object.Head()
	add := func(at address, kind string) {
		s.add(row{
			"dbid": choose(at.class == pgDatabase, 0, s.Catalog.Database), "classid": at.class, "objid": at.oid, "objsubid": at.attnum,
			"refclassid": pgAuthid, "refobjid": role, "deptype": kind,
		})
	}
	addOwned := func(at address, owner catalog.OID, list acl.List) {
		if owner == role && at.attnum == 0 {
			add(at, asOwner)
		} else if owner != role && slices.Contains(list.Roles(), role) {
			add(at, inACL)
		}
	}
	addOwned(catalogAddress(s.Catalog, object), head.Owner, head.ACL)
	if defaults := catalog.DefaultsOf(object); defaults != nil && objectWith(s.Catalog, head.OID) != nil {
		for _, d := range *defaults {
			addOwned(address{class: pgDefaultACL, oid: d.OID}, d.Role, d.ACL)
		}
	}
	if r, ok := object.(*catalog.Relation); ok {
		for i, c := range r.Columns {
			addOwned(address{pgClass, r.OID, i + 1}, r.Owner, c.ACL)
		}
		for _, p := range r.Policies {
			if slices.Contains(p.Roles, role) {
				add(address{class: pgPolicy, oid: p.OID}, forPolicy)
			}
		}
	}
}

// catalogAddress returns the row that holds an object's owner and privileges.
func catalogAddress(cat *catalog.Path, object catalog.Object) address {
	oid := object.Head().OID
	switch object.(type) {
	case *catalog.Database:
		return address{class: pgDatabase, oid: oid}
	case *catalog.Publication:
		return address{class: pgPublication, oid: oid}
	case *catalog.Subscription:
		return address{class: pgSubscription, oid: oid}
	case *catalog.Statistics:
		return address{class: pgStatisticExt, oid: oid}
	case *catalog.Relation:
		return address{class: choose(catalog.IsType(object), pgType, pgClass), oid: oid}
	}
	return addressOf(cat, oid)
}
