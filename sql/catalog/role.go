package catalog

import (
	"iter"
	"slices"

	"github.com/txdb/txdb/sql/acl"
	"github.com/txdb/txdb/sql/pgerr"
)

// The roles that every server has, with PostgreSQL's numbers.
const (
	Superuser       OID = 10
	Monitor         OID = 3373
	ReadAllSettings OID = 3374
	ReadAllStats    OID = 3375
	SignalBackend   OID = 4200
	Checkpoint      OID = 4544
	// DatabaseOwner stands for whoever owns the current database.
	DatabaseOwner OID = 6171
	ReadAllData   OID = 6181
	WriteAllData  OID = 6182
	MaintainAll   OID = 6337

	CreateSubscription OID = 6304
)

// SuperuserName is the name of the role Superuser, which cannot change.
const SuperuserName = "postgres"

// Role is a user or a group. Roles belong to the server, not to a database.
type Role struct {
	Header
	Super       bool `json:"super,omitempty"`
	Inherit     bool `json:"inherit,omitempty"`
	CreateRole  bool `json:"create_role,omitempty"`
	CreateDB    bool `json:"create_db,omitempty"`
	Login       bool `json:"login,omitempty"`
	Replication bool `json:"replication,omitempty"`
	BypassRLS   bool `json:"bypass_rls,omitempty"`
	// ConnectionLimit is -1 for none.
	ConnectionLimit int `json:"connection_limit"`
	// Verifier checks the password, and is empty if there is none.
	Verifier string `json:"verifier,omitempty"`
	// ValidUntil is the timestamptz at which the password expires.
	ValidUntil *int64       `json:"valid_until,omitempty"`
	MemberOf   []Membership `json:"member_of,omitempty"`
	Settings   []string     `json:"settings,omitempty"` // name=value
}

// Membership is one grant of a role. It belongs to the member.
type Membership struct {
	OID     OID  `json:"oid"`
	Role    OID  `json:"role"`
	Grantor OID  `json:"grantor"`
	Admin   bool `json:"admin,omitempty"`
	Inherit bool `json:"inherit,omitempty"`
	Set     bool `json:"set,omitempty"`
}

// builtinRoles are in every catalog. A stored descriptor takes the place of one.
func builtinRoles() []*Role {
	group := func(oid OID, name string, memberOf ...Membership) *Role {
		return &Role{Header: Header{OID: oid, Name: name}, Inherit: true, ConnectionLimit: -1, MemberOf: memberOf}
	}
	superuser := group(Superuser, SuperuserName)
	superuser.Super = true
	superuser.CreateRole = true
	superuser.CreateDB = true
	superuser.Login = true
	superuser.Replication = true
	superuser.BypassRLS = true
	return []*Role{
		superuser, group(DatabaseOwner, "pg_database_owner"), group(ReadAllData, "pg_read_all_data"),
		group(WriteAllData, "pg_write_all_data"), group(ReadAllSettings, "pg_read_all_settings"), group(ReadAllStats, "pg_read_all_stats"),
		group(SignalBackend, "pg_signal_backend"), group(Checkpoint, "pg_checkpoint"), group(MaintainAll, "pg_maintain"),
		group(CreateSubscription, "pg_create_subscription"),
		group(Monitor, "pg_monitor",
			Membership{OID: 10226, Role: ReadAllSettings, Grantor: Superuser, Inherit: true, Set: true},
			Membership{OID: 10227, Role: ReadAllStats, Grantor: Superuser, Inherit: true, Set: true}),
	}
}

// Role returns the role with the given OID, or nil.
func (s *Snapshot) Role(oid OID) *Role {
	role, _ := s.Object(oid).(*Role)
	return role
}

// RoleNamed returns the role with the given name, or nil.
func (s *Snapshot) RoleNamed(name string) *Role {
	return s.Role(s.Find(Name{Class: RoleNames, Name: name}))
}

// Roles yields the roles in order of OID.
func (s *Snapshot) Roles() iter.Seq[*Role] {
	return func(yield func(*Role) bool) {
		for object := range s.Dependents(0) {
			if role, ok := object.(*Role); ok && !yield(role) {
				return
			}
		}
	}
}

// UndefinedRole is the error for a role name that stands for nothing.
func UndefinedRole(name string) *pgerr.Error {
	return pgerr.New(pgerr.UndefinedObject, `role "%s" does not exist`, name)
}

// Reach returns a role, followed by those that it comes to through the memberships that follow accepts.
func (s *Snapshot) Reach(role, database OID, follow func(Membership) bool) []OID {
	reached := []OID{role}
	add := func(oid OID) {
		if !slices.Contains(reached, oid) {
			reached = append(reached, oid)
		}
	}
	for i := 0; i < len(reached); i++ {
		member := s.Role(reached[i])
		if member == nil {
			continue
		}
		for _, m := range member.MemberOf {
			if follow(m) {
				add(m.Role)
			}
		}
		if d := s.Object(database); d != nil && d.Head().Owner == member.OID {
			add(DatabaseOwner)
		}
	}
	return reached
}

// AnyMembership follows every membership.
func AnyMembership(Membership) bool { return true }

// Inherited follows the memberships that pass privileges on.
func Inherited(m Membership) bool { return m.Inherit }

// Settable follows the memberships that allow SET ROLE.
func Settable(m Membership) bool { return m.Set }

// Administrator returns the first of the roles that holds the admin option on target, or zero.
func (s *Snapshot) Administrator(roles []OID, target OID) OID {
	for _, oid := range roles {
		if role := s.Role(oid); role != nil && slices.ContainsFunc(role.MemberOf, func(m Membership) bool {
			return m.Role == target && m.Admin
		}) {
			return oid
		}
	}
	return 0
}

// DefaultACL is what ALTER DEFAULT PRIVILEGES says of one role's new objects of one kind.
type DefaultACL struct {
	OID  OID      `json:"oid"`
	Role OID      `json:"role"`
	Kind string   `json:"kind"` // as in pg_default_acl.defaclobjtype
	ACL  acl.List `json:"acl"`
}

// DefaultsOf returns the default privileges of a database or a schema, and otherwise nil.
func DefaultsOf(object Object) *[]DefaultACL {
	switch o := object.(type) {
	case *Database:
		return &o.Defaults
	case *Schema:
		return &o.Defaults
	}
	return nil
}

// rolesUsed returns the roles that an object names, apart from those that cannot be dropped.
func rolesUsed(object Object) []OID {
	roles := append(object.Head().ACL.Roles(), object.Head().Owner)
	if defaults := DefaultsOf(object); defaults != nil {
		for _, d := range *defaults {
			roles = append(append(roles, d.Role), d.ACL.Roles()...)
		}
	}
	switch o := object.(type) {
	case *Database:
		for role := range o.Settings {
			roles = append(roles, role)
		}
	case *Relation:
		for _, p := range o.Policies {
			roles = append(roles, p.Roles...)
		}
		for i := range o.Columns {
			roles = append(roles, o.Columns[i].ACL.Roles()...)
		}
	case *Role:
		for _, m := range o.MemberOf {
			roles = append(roles, m.Role, m.Grantor)
		}
	}
	return slices.DeleteFunc(roles, func(oid OID) bool { return oid < FirstUserOID })
}

// fillOwner gives an owner to an object that was stored without one.
func fillOwner(object Object) {
	head := object.Head()
	if head.Owner != 0 {
		return
	}
	head.Owner = Superuser
	if _, isSchema := object.(*Schema); isSchema && head.Name == "public" {
		head.Owner, head.ACL = DatabaseOwner, PublicSchemaACL()
	}
}

// PublicSchemaACL lets everyone use a database's first schema, and its owner create in it.
func PublicSchemaACL() acl.List {
	return acl.Initial(DatabaseOwner, acl.OnSchema, 0).With(acl.Item{Grantee: acl.Public, Grantor: DatabaseOwner, Held: acl.Usage})
}
