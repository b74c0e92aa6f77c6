package ddl

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/sql/acl"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/txn"
)

func (d runner) dropRole(n *pg.DropRoleStmt) {
	if user := d.user(); !user.Super && !user.CreateRole {
		deny("drop role", "Only roles with the CREATEROLE attribute and the ADMIN option on the target roles may drop roles.")
	}
	var dropped []catalog.OID
	for _, node := range n.Roles {
		spec := node.GetRoleSpec()
		switch role := d.Catalog().RoleNamed(spec.Rolename); {
		case spec.Roletype != pg.RoleSpecType_ROLESPEC_CSTRING:
			fail(pgerr.InvalidParameterValue, "cannot use special role specifier in DROP ROLE")
		case role == nil:
			d.raiseOrSkip(n.MissingOk, catalog.UndefinedRole(spec.Rolename))
		case role.OID == d.user().OID:
			fail(pgerr.ObjectInUse, "current user cannot be dropped")
		case role.OID == d.SessionUser():
			fail(pgerr.ObjectInUse, "session user cannot be dropped")
		case !slices.Contains(dropped, role.OID):
			d.requireManager(role, "drop")
			if role.OID < catalog.FirstUserOID {
				fail(pgerr.DependentObjectsStillExist, "cannot drop role %s because it is required by the database system", role.Name)
			}
			d.lock(role.OID, txn.AccessExclusive)
			dropped = append(dropped, role.OID)
		}
	}
	for _, oid := range dropped {
		d.dropRoleLinks(oid)
	}
	for _, oid := range dropped {
		role := d.existingRole(oid)
		if uses := d.usesOfRole(oid); uses != nil {
			pgerr.Raise(pgerr.New(pgerr.DependentObjectsStillExist, `role "%s" cannot be dropped because some objects depend on it`,
				role.Name).
				WithDetail("%s", strings.Join(uses, "\n")))
		}
		d.remove(role)
	}
}

// dropRoleLinks removes what goes with a role: its memberships, its members and its settings.
func (d runner) dropRoleLinks(oid catalog.OID) {
	d.dropMemberships(oid, catalog.AnyMembership)
	for object := range d.Catalog().Dependents(oid) {
		switch o := object.(type) {
		case *catalog.Role:
			d.dropMemberships(o.OID, func(m catalog.Membership) bool { return m.Role == oid })
		case *catalog.Database:
			if o.Settings[oid] != nil {
				o = d.copyOf(o.OID).(*catalog.Database)
				delete(o.Settings, oid)
				d.put(o)
			}
		}
	}
}

func (d runner) dropMemberships(member catalog.OID, match func(catalog.Membership) bool) {
	role := d.editRole(member)
	role.MemberOf = slices.DeleteFunc(role.MemberOf, match)
	d.put(role)
}

// databaseOf returns the database that an object is in, or nil for a database or a role.
func (d runner) databaseOf(object catalog.Object) (database catalog.Object) {
	for object.Head().Parent != 0 {
		object = d.Catalog().Object(object.Head().Parent)
		database = object
	}
	return database
}

func (d runner) isLocal(object catalog.Object) bool {
	database := d.databaseOf(object)
	return database == nil || database.Head().OID == d.Catalog().Database
}

// usesOfRole describes what names a role, and only counts what other databases hold.
func (d runner) usesOfRole(role catalog.OID) (uses []string) {
	elsewhere := map[string]int{}
	for object := range d.Catalog().Dependents(role) {
		if d.isLocal(object) {
			uses = append(uses, d.usesIn(object, role)...)
		} else {
			elsewhere[d.databaseOf(object).Head().Name]++
		}
	}
	for _, name := range slices.Sorted(maps.Keys(elsewhere)) {
		noun := "objects"
		if elsewhere[name] == 1 {
			noun = "object"
		}
		uses = append(uses, fmt.Sprintf("%d %s in database %s", elsewhere[name], noun, name))
	}
	return uses
}

func (d runner) usesIn(object catalog.Object, role catalog.OID) (uses []string) {
	add := func(owner catalog.OID, list acl.List, what string) {
		if owner == role {
			uses = append(uses, "owner of "+what)
		} else if slices.Contains(list.Roles(), role) {
			uses = append(uses, "privileges for "+what)
		}
	}
	if member, ok := object.(*catalog.Role); ok {
		for _, m := range member.MemberOf {
			add(0, acl.List{{Grantor: m.Grantor}}, "membership of role "+member.Name+" in role "+d.existingRole(m.Role).Name)
		}
		return uses
	}
	head := object.Head()
	add(head.Owner, head.ACL, d.describe(part{owner: head.OID}))
	if r, ok := object.(*catalog.Relation); ok {
		for _, p := range r.Policies {
			if slices.Contains(p.Roles, role) {
				uses = append(uses, "target of "+d.describe(part{policyPart, r.OID, p.OID}))
			}
		}
	}
	for i, list := range aclsOf(object)[1:] {
		if head.Owner != role {
			add(0, *list, d.describe(part{columnPart, head.OID, uint32(i)}))
		}
	}
	if defaults := catalog.DefaultsOf(object); defaults != nil {
		for _, entry := range *defaults {
			add(entry.Role, entry.ACL, d.describeDefaults(object, entry))
		}
	}
	return uses
}

// formerOwners resolves the roles of DROP OWNED or REASSIGN OWNED.
func (d runner) formerOwners(specs []*pg.Node, verb, refusal string) []*catalog.Role {
	roles := d.roles(specs)
	for _, role := range roles {
		if !d.user().Has(role.OID) {
			deny(verb+" objects", `Only roles with privileges of role "%s" may %s objects owned by it.`, role.Name, verb)
		}
		if role.OID < catalog.FirstUserOID {
			fail(pgerr.DependentObjectsStillExist, "cannot %s objects owned by role %s because they are required by the database system",
				refusal, role.Name)
		}
	}
	return roles
}

func (d runner) reassignOwned(n *pg.ReassignOwnedStmt) {
	roles := d.formerOwners(n.Roles, "reassign", "reassign ownership of")
	newOwner := d.role(n.Newrole)
	if !d.user().Has(newOwner.OID) {
		deny("reassign objects", `Only roles with privileges of role "%s" may reassign objects to it.`, newOwner.Name)
	}
	for _, role := range roles {
		for object := range d.Catalog().Dependents(role.OID) {
			if oid := object.Head().OID; object.Head().Owner == role.OID && d.isLocal(object) {
				d.lock(oid, txn.AccessExclusive)
				object = d.copyOf(oid)
				if object.Head().Owner == role.OID {
					d.changeOwner(object, newOwner)
				}
			}
		}
	}
}

// dropOwned drops what the roles own in this database, and revokes what they hold.
func (d runner) dropOwned(n *pg.DropOwnedStmt) {
	var owned []part
	for _, role := range d.formerOwners(n.Roles, "drop", "drop") {
		for object := range d.Catalog().Dependents(role.OID) {
			_, isDatabase := object.(*catalog.Database)
			switch member, isRole := object.(*catalog.Role); {
			case isRole:
				d.dropMemberships(member.OID, func(m catalog.Membership) bool { return m.Grantor == role.OID })
			case !d.isLocal(object):
			case object.Head().Owner == role.OID && !isDatabase:
				owned = append(owned, part{owner: object.Head().OID})
			default:
				d.revokeAll(object, role.OID)
			}
		}
	}
	d.dropAll(owned, n.Behavior == pg.DropBehavior_DROP_CASCADE)
}

// revokeAll takes from a role what the user can of its privileges on an object, its default privileges
// there, and its place in the object's policies.
func (d runner) revokeAll(object catalog.Object, role catalog.OID) {
	d.lock(object.Head().OID, txn.AccessShare)
	object = d.copyOf(object.Head().OID)
	head := object.Head()
	if r, ok := object.(*catalog.Relation); ok {
		leavePolicies(r, role)
	}
	for _, list := range aclsOf(object) {
		for _, item := range *list {
			if item.Grantee == role && role != head.Owner && (d.user().Has(item.Grantor) || d.user().Owns(object)) {
				*list = d.revoked(*list, head.Owner, item, true)
			}
		}
	}
	if defaults := catalog.DefaultsOf(object); defaults != nil && (head.Parent != 0 || head.OID == d.Catalog().Database) {
		for i, entry := range *defaults {
			(*defaults)[i].ACL, _ = entry.ACL.Without(acl.Item{Grantee: role, Grantor: entry.Role, Held: ^acl.Privileges(0)})
		}
		*defaults = slices.DeleteFunc(*defaults, func(entry catalog.DefaultACL) bool {
			return entry.Role == role || len(entry.ACL) == 0 && head.Parent != 0
		})
	}
	d.put(object)
}
