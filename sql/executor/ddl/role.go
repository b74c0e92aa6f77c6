package ddl

import (
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/pgwire/auth"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/txn"
)

func (d runner) user() catalog.Authority { return d.Catalog().User }

// deny refuses an action on a role, with the rule that forbids it.
func deny(action, rule string, args ...any) {
	pgerr.Raise(pgerr.New(pgerr.InsufficientPrivilege, "permission denied to %s", action).WithDetail(rule, args...))
}

func (d runner) roleNamed(name string) *catalog.Role {
	role := d.Catalog().RoleNamed(name)
	if role == nil {
		pgerr.Raise(catalog.UndefinedRole(name))
	}
	return role
}

// role resolves a name, CURRENT_USER or SESSION_USER.
func (d runner) role(spec *pg.RoleSpec) *catalog.Role {
	oid := d.user().OID
	switch spec.Roletype {
	case pg.RoleSpecType_ROLESPEC_CSTRING:
		return d.roleNamed(spec.Rolename)
	case pg.RoleSpecType_ROLESPEC_PUBLIC:
		return d.roleNamed("public")
	case pg.RoleSpecType_ROLESPEC_SESSION_USER:
		oid = d.SessionUser()
	}
	return d.existingRole(oid)
}

func (d runner) existingRole(oid catalog.OID) *catalog.Role {
	role := d.Catalog().Role(oid)
	if role == nil {
		fail(pgerr.UndefinedObject, "role %d was concurrently dropped", oid)
	}
	return role
}

func (d runner) roles(specs []*pg.Node) (roles []*catalog.Role) {
	for _, spec := range specs {
		roles = append(roles, d.role(spec.GetRoleSpec()))
	}
	return roles
}

// editRole returns a copy of a role, to change and put. A built-in role may
// have no stored descriptor to lock, so a table lock keeps other editors out.
func (d runner) editRole(oid catalog.OID) *catalog.Role {
	d.lock(oid, txn.ShareUpdateExclusive)
	role := *d.existingRole(oid)
	role.MemberOf = slices.Clone(role.MemberOf)
	return &role
}

func requireUnreserved(name, why string) {
	if strings.HasPrefix(name, "pg_") {
		pgerr.Raise(pgerr.New(pgerr.ReservedName, `role name "%s" is reserved`, name).WithDetail("%s", why))
	}
}

const reservedPrefix, reservedRole = `Role names starting with "pg_" are reserved.`, "Cannot alter reserved roles."

func (d runner) requireRoleNameFree(name string) {
	requireUnreserved(name, reservedPrefix)
	if d.Catalog().RoleNamed(name) != nil {
		pgerr.Raise(alreadyExists(catalog.Name{Class: catalog.RoleNames, Name: name}))
	}
}

// manages reports whether the user may change a role.
func (d runner) manages(role *catalog.Role) bool {
	user := d.user()
	return user.Super || !role.Super && user.CreateRole && d.Catalog().Administers(user.Role, role.OID)
}

func (d runner) requireManager(role *catalog.Role, verb string) {
	switch {
	case d.manages(role):
	case role.Super:
		deny(verb+" role", "Only roles with the SUPERUSER attribute may %s roles with the SUPERUSER attribute.", verb)
	default:
		deny(verb+" role", `Only roles with the CREATEROLE attribute and the ADMIN option on role "%s" may %s this role.`, role.Name, verb)
	}
}

// attribute is one of a role's switches. Only a role that has a guarded one may give it.
type attribute struct {
	option, keyword string
	guarded         bool
	of              func(*catalog.Role) *bool
}

var attributes = []attribute{
	{"superuser", "SUPERUSER", true, func(r *catalog.Role) *bool { return &r.Super }},
	{"createdb", "CREATEDB", true, func(r *catalog.Role) *bool { return &r.CreateDB }},
	{"isreplication", "REPLICATION", true, func(r *catalog.Role) *bool { return &r.Replication }},
	{"bypassrls", "BYPASSRLS", true, func(r *catalog.Role) *bool { return &r.BypassRLS }},
	{"createrole", "CREATEROLE", false, func(r *catalog.Role) *bool { return &r.CreateRole }},
	{"inherit", "INHERIT", false, func(r *catalog.Role) *bool { return &r.Inherit }},
	{"canlogin", "LOGIN", false, func(r *catalog.Role) *bool { return &r.Login }},
}

func (a attribute) withheldFrom(user *catalog.Role) bool {
	return a.guarded && !user.Super && !*a.of(user)
}

// optionsByName refuses an option that is given twice.
func optionsByName(nodes []*pg.Node) map[string]*pg.DefElem {
	options := map[string]*pg.DefElem{}
	for _, node := range nodes {
		o := node.GetDefElem()
		if options[o.Defname] != nil {
			pgerr.Raise(pgerr.New(pgerr.SyntaxError, "conflicting or redundant options").At(o.Location))
		}
		options[o.Defname] = o
	}
	return options
}

func (d runner) configureRole(role *catalog.Role, options map[string]*pg.DefElem) {
	for _, a := range attributes {
		if o := options[a.option]; o != nil {
			*a.of(role) = o.Arg.GetBoolean().GetBoolval()
		}
	}
	if o := options["connectionlimit"]; o != nil {
		role.ConnectionLimit = int(o.Arg.GetInteger().GetIval())
		if role.ConnectionLimit < -1 {
			fail(pgerr.InvalidParameterValue, "invalid connection limit: %d", role.ConnectionLimit)
		}
	}
	if o := options["validUntil"]; o != nil {
		role.ValidUntil = new(pgerr.Must(types.Timestamptz.Parse(d.Style(), optionText(o))).Int())
	}
	switch o := options["password"]; {
	case o == nil:
	case o.Arg == nil:
		role.Verifier = ""
	case optionText(o) == "":
		d.notice(pgerr.SuccessfulCompletion, "empty string is not a valid password, clearing password")
		role.Verifier = ""
	default:
		role.Verifier = pgerr.Must(auth.NewVerifier(optionText(o)))
	}
}

func (d runner) createRole(n *pg.CreateRoleStmt) {
	options, user := optionsByName(n.Options), d.user()
	if !user.Super && !user.CreateRole {
		deny("create role", "Only roles with the CREATEROLE attribute may create roles.")
	}
	for _, a := range attributes {
		if options[a.option].GetArg().GetBoolean().GetBoolval() && a.withheldFrom(user.Role) {
			deny("create role", "Only roles with the %[1]s attribute may create roles with the %[1]s attribute.", a.keyword)
		}
	}
	d.requireRoleNameFree(n.Role)
	role := &catalog.Role{
		Header:  catalog.Header{OID: d.newOID(), Name: n.Role},
		Inherit: true, Login: n.StmtType == pg.RoleStmtType_ROLESTMT_USER, ConnectionLimit: -1,
	}
	d.configureRole(role, options)
	d.put(role)
	listed := func(option string) []*catalog.Role { return d.roles(options[option].GetArg().GetList().GetItems()) }
	for _, group := range listed("addroleto") {
		d.requireAdmin(group, granting)
		d.addMembers(group, []*catalog.Role{role}, d.roleGrantor(group, nil, granting), nil)
	}
	if !user.Super {
		d.addMembers(role, []*catalog.Role{user.Role}, catalog.Superuser, membershipOptions{"admin": true, "inherit": false, "set": false})
	}
	grantor := d.roleGrantor(role, nil, granting)
	d.addMembers(role, listed("rolemembers"), grantor, nil)
	d.addMembers(role, listed("adminmembers"), grantor, membershipOptions{"admin": true})
}

func (d runner) alterRole(n *pg.AlterRoleStmt) {
	requireUnreserved(n.Role.Rolename, reservedRole)
	options, role := optionsByName(n.Options), d.role(n.Role)
	d.requireAlterable(role, options)
	if members := options["rolemembers"]; members != nil { // ALTER GROUP
		if listed := d.roles(members.Arg.GetList().GetItems()); n.Action > 0 {
			d.addMembers(role, listed, d.roleGrantor(role, nil, granting), nil)
		} else {
			d.removeMembers(role, listed, d.roleGrantor(role, nil, revoking), nil, false)
		}
		return
	}
	role = d.editRole(role.OID)
	d.requireAlterable(role, options) // it may have changed while the lock was awaited
	d.configureRole(role, options)
	if role.OID == catalog.Superuser && !role.Super {
		pgerr.Raise(pgerr.New(pgerr.FeatureNotSupported, "permission denied to alter role").
			WithDetail("The bootstrap superuser must have the SUPERUSER attribute."))
	}
	d.put(role)
}

func (d runner) requireAlterable(role *catalog.Role, options map[string]*pg.DefElem) {
	user := d.user()
	if role.Super {
		d.requireManager(role, "alter")
	} else if options["superuser"] != nil && !user.Super {
		deny("alter role", "Only roles with the SUPERUSER attribute may change the SUPERUSER attribute.")
	}
	for name := range options {
		if name != "password" && name != "rolemembers" {
			d.requireManager(role, "alter")
		}
	}
	for _, a := range attributes {
		if options[a.option] != nil && a.withheldFrom(user.Role) {
			deny("alter role", "Only roles with the %[1]s attribute may change the %[1]s attribute.", a.keyword)
		}
	}
	if options["password"] != nil && role.OID != user.OID && !d.manages(role) {
		deny("alter role", "To change another role's password, "+
			"the current user must have the CREATEROLE attribute and the ADMIN option on the role.")
	}
	if options["rolemembers"] != nil && !d.Catalog().Administers(user.Role, role.OID) {
		deny("alter role", `Only roles with the ADMIN option on role "%s" may add or drop members.`, role.Name)
	}
}

func (d runner) renameRole(n *pg.RenameStmt) {
	role := d.roleNamed(n.Subname)
	switch role.OID {
	case d.SessionUser():
		fail(pgerr.FeatureNotSupported, "session user cannot be renamed")
	case d.user().OID:
		fail(pgerr.FeatureNotSupported, "current user cannot be renamed")
	}
	requireUnreserved(role.Name, reservedPrefix)
	d.requireRoleNameFree(n.Newname)
	d.requireManager(role, "rename")
	if role.OID == catalog.Superuser {
		unsupported(`renaming role "%s"`, role.Name)
	}
	role = d.editRole(role.OID)
	role.Name = n.Newname
	d.put(role)
}

// commentedRole returns a copy of the role that COMMENT names.
func (d runner) commentedRole(name string) *catalog.Role {
	role := d.roleNamed(name)
	d.requireManager(role, "alter")
	return d.editRole(role.OID)
}
