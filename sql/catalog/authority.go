package catalog

import (
	"slices"

	"github.com/txdb/txdb/sql/acl"
	"github.com/txdb/txdb/sql/pgerr"
)

// Authority is what a role may do in one database, by one state of the
// catalog. Asking it allocates nothing.
type Authority struct {
	// Role has no name and no attributes if it was dropped.
	*Role
	// Inherits holds the role and those whose privileges it has.
	Inherits []OID
}

// Authority returns that of a role, which need not exist.
func (s *Snapshot) Authority(role, database OID) Authority {
	a := Authority{s.Role(role), s.Reach(role, database, Inherited)}
	if a.Role == nil {
		a.Role = &Role{Header: Header{OID: role}}
	}
	return a
}

// Has reports whether it has the privileges of a role.
func (a Authority) Has(role OID) bool { return a.Super || slices.Contains(a.Inherits, role) }

// Owns reports whether it may act as the object's owner.
func (a Authority) Owns(object Object) bool { return a.Has(object.Head().Owner) }

// PrivilegesOn returns all the privileges that an object has, and those that everyone starts with.
func PrivilegesOn(object Object) (all, public acl.Privileges) {
	switch o := object.(type) {
	case *Database:
		return acl.OnDatabase, acl.Connect | acl.Temporary
	case *Schema:
		if o.Parent == 0 {
			public = acl.Usage
		}
		return acl.OnSchema, public
	case *Relation:
		if o.Kind == KindComposite {
			break
		}
		if o.Kind == KindSequence {
			return acl.OnSequence, 0
		}
		if o.System != nil && !o.System.Private {
			public = acl.Select
		}
		return acl.OnTable, public
	case *Routine:
		return acl.Execute, acl.Execute
	}
	return acl.Usage, acl.Usage
}

// ACLOf returns an object's list, spelled out if it is the initial one.
func ACLOf(object Object) acl.List {
	head := object.Head()
	if head.ACL != nil {
		return head.ACL
	}
	all, public := PrivilegesOn(object)
	return acl.Initial(head.Owner, all, public)
}

// Privileges returns those that it holds on an object, and those that it may grant.
func (a Authority) Privileges(object Object) (held, grantable acl.Privileges) {
	all, public := PrivilegesOn(object)
	if a.Super {
		return all, all
	}
	list, owns := object.Head().ACL, a.Owns(object)
	held, grantable = list.Granted(a.Inherits)
	switch {
	case list == nil && owns:
		held = all
	case list == nil:
		held = public
	}
	if owns {
		grantable = all
	}
	return held | a.predefinedPrivileges(object)&all, grantable
}

// predefinedPrivileges returns what predefined roles give on all objects of a kind.
func (a Authority) predefinedPrivileges(object Object) (held acl.Privileges) {
	switch o := object.(type) {
	case *Schema:
		if !o.Temporary && (a.Has(ReadAllData) || a.Has(WriteAllData)) {
			held = acl.Usage
		}
	case *Relation:
		if o.System != nil {
			return 0
		}
		if a.Has(ReadAllData) {
			held |= acl.Select
		}
		if a.Has(WriteAllData) {
			held |= acl.Insert | acl.Update | acl.Delete
		}
		if a.Has(MaintainAll) {
			held |= acl.Maintain
		}
	}
	return held
}

// May reports whether it holds any of the privileges on an object.
func (a Authority) May(privileges acl.Privileges, object Object) bool {
	if a.Super {
		return true
	}
	held, _ := a.Privileges(object)
	return held&privileges != 0
}

// AnyColumn is the position that stands for whichever column will do.
const AnyColumn = -1

// ColumnPrivileges is Privileges for a column, with what its table's list gives.
func (a Authority) ColumnPrivileges(r *Relation, position int) (held, grantable acl.Privileges) {
	held, grantable = a.Privileges(r)
	columns := r.Columns
	if position != AnyColumn {
		columns = columns[position : position+1]
	}
	for i := range columns {
		more, moreGrantable := columns[i].ACL.Granted(a.Inherits)
		held = held | more
		grantable = grantable | moreGrantable
	}
	return held, grantable
}

// MayOnColumns reports whether it holds any of the privileges on each of the columns.
func (a Authority) MayOnColumns(privileges acl.Privileges, r *Relation, positions ...int) bool {
	if a.May(privileges, r) {
		return true
	}
	for _, position := range positions {
		if held, _ := a.ColumnPrivileges(r, position); held&privileges == 0 {
			return false
		}
	}
	return len(positions) > 0
}

// Require refuses unless it holds any of the privileges on an object.
func (a Authority) Require(privileges acl.Privileges, object Object) error {
	if a.May(privileges, object) {
		return nil
	}
	return Denied(object)
}

// Noun is an object's kind as messages name it.
func Noun(object Object) string {
	switch o := object.(type) {
	case *Database:
		return "database"
	case *Schema:
		return "schema"
	case *Relation:
		return o.Kind.Noun()
	case *Routine:
		return o.Noun()
	case *Operator:
		return "operator"
	case *Cast:
		return "cast"
	case *Role:
		return "role"
	case *Publication, *PublicationMember:
		return "publication"
	case *Subscription:
		return "subscription"
	case *Statistics:
		return "statistics object"
	case *Extension:
		return "extension"
	case *SearchConfig, *SearchDictionary:
		return "text search " + SearchClass(o).SearchKind()
	case *Collation:
		return "collation"
	}
	return "type"
}

// Denied is the error for a privilege that is missing on an object.
func Denied(object Object) *pgerr.Error {
	return pgerr.New(pgerr.InsufficientPrivilege, "permission denied for %s %s", Noun(object), object.Head().Name)
}

// ReadsAs returns the role whose privileges a view's query runs with when a user reads it.
func (r *Relation) ReadsAs(user OID) OID {
	if r.Has(SecurityInvoker) {
		return user
	}
	return r.Owner
}

// Need is a privilege that a statement needs on a relation's column.
type Need struct {
	Relation  *Relation
	Role      OID // that must hold it: the user, or the owner of a view
	Privilege acl.Privileges
	Column    int // a position, or AnyColumn
}

// Check refuses the first need that is not met.
func (p *Path) Check(needs []Need) error {
	a := p.User
	for _, need := range needs {
		if a.OID != need.Role {
			a = p.Authority(need.Role, p.Database)
		}
		if !a.MayOnColumns(need.Privilege, need.Relation, need.Column) {
			return Denied(need.Relation)
		}
	}
	return nil
}

// CheckUsage refuses a name's schema qualifier if the user may not look into that schema.
func (p *Path) CheckUsage(schema string) error {
	if schema == "" || p.User.Super {
		return nil
	}
	if found := p.Schema(p.FindSchema(schema)); found != nil && found.OID != p.Temporary {
		return p.User.Require(acl.Usage, found)
	}
	return nil
}

// MayBecome reports whether a role may SET ROLE to another.
func (p *Path) MayBecome(from *Role, to OID) bool {
	return from.Super || slices.Contains(p.Reach(from.OID, p.Database, Settable), to)
}

// Administers reports whether a role may grant another.
func (p *Path) Administers(role *Role, target OID) bool {
	return role.Super || role.OID != target && p.Administrator(p.Reach(role.OID, p.Database, AnyMembership), target) != 0
}

// AsSuperuser returns the path for the server's own queries, which no privilege restricts.
// Whatever the search path says, they see the operators of every extension, and none of a user.
func (p *Path) AsSuperuser() *Path {
	trusted := *p
	trusted.User = p.Authority(Superuser, p.Database)
	trusted.internal = true
	return &trusted
}
