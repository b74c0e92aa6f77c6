package ddl

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// direction is the verb of a statement that gives or takes.
type direction string

const granting, revoking direction = "grant", "revoke"

func directionOf(isGrant bool) direction {
	if isGrant {
		return granting
	}
	return revoking
}

// membershipOptions holds those of admin, inherit and set that a statement gives.
type membershipOptions map[string]bool

func (o membershipOptions) applyTo(m *catalog.Membership) {
	for name, field := range map[string]*bool{"admin": &m.Admin, "inherit": &m.Inherit, "set": &m.Set} {
		if value, given := o[name]; given {
			*field = value
		}
	}
}

func (d runner) grantRole(n *pg.GrantRoleStmt) {
	options := membershipOptions{}
	for _, node := range n.Opt {
		o := node.GetDefElem()
		if !slices.Contains([]string{"admin", "inherit", "set"}, o.Defname) {
			pgerr.Raise(pgerr.New(pgerr.SyntaxError, `unrecognized role option "%s"`, o.Defname).At(o.Location))
		}
		options[o.Defname] = pgerr.Must(types.Bool.Parse(d.Style(), optionText(o))).Bool()
	}
	members, verb := d.roles(n.GranteeRoles), directionOf(n.IsGrant)
	for _, node := range n.GrantedRoles {
		if len(node.GetAccessPriv().Cols) > 0 {
			fail(pgerr.InvalidGrantOperation, "column names cannot be included in GRANT/REVOKE ROLE")
		}
		group := d.roleNamed(node.GetAccessPriv().PrivName)
		d.requireAdmin(group, verb)
		if grantor := d.roleGrantor(group, n.Grantor, verb); n.IsGrant {
			d.addMembers(group, members, grantor, options)
		} else {
			d.removeMembers(group, members, grantor, options, n.Behavior == pg.DropBehavior_DROP_CASCADE)
		}
	}
}

func (d runner) requireAdmin(group *catalog.Role, verb direction) {
	switch action := string(verb) + ` role "` + group.Name + `"`; {
	case verb == granting && group.OID == catalog.DatabaseOwner:
		fail(pgerr.FeatureNotSupported, `role "%s" cannot have explicit members`, group.Name)
	case group.Super && !d.user().Super:
		deny(action, "Only roles with the SUPERUSER attribute may %s roles with the SUPERUSER attribute.", verb)
	case !d.Catalog().Administers(d.user().Role, group.OID):
		deny(action, `Only roles with the ADMIN option on role "%s" may %s this role.`, group.Name, verb)
	}
}

// roleGrantor returns the role in whose name a membership is granted or revoked.
func (d runner) roleGrantor(group *catalog.Role, named *pg.RoleSpec, verb direction) catalog.OID {
	cat := d.Catalog()
	if named == nil && cat.User.Super {
		return catalog.Superuser
	}
	if named == nil {
		grantor := cat.Administrator(cat.User.Inherits, group.OID)
		if grantor == 0 {
			deny(string(verb)+` role "`+group.Name+`"`, "The current role does not inherit the ADMIN option.")
		}
		return grantor
	}
	switch grantor := d.role(named); {
	case !cat.User.Has(grantor.OID) && verb == revoking:
		deny(`revoke privileges granted by role "`+grantor.Name+`"`,
			`Only roles with privileges of role "%s" may revoke privileges granted by this role.`, grantor.Name)
	case !cat.User.Has(grantor.OID):
		deny(`grant privileges as role "`+grantor.Name+`"`, `Only roles with privileges of role "%s" may grant privileges as this role.`,
			grantor.Name)
	case verb == granting && grantor.OID != catalog.Superuser && !d.isAdmin(grantor.OID, group.OID):
		deny(`grant privileges as role "`+grantor.Name+`"`, `The grantor must have the ADMIN option on role "%s".`, group.Name)
	}
	return d.role(named).OID
}

// isAdmin reports whether a role holds the admin option on a group by a grant of its own.
func (d runner) isAdmin(role, group catalog.OID) bool {
	return d.Catalog().Administrator([]catalog.OID{role}, group) != 0
}

// adminWithout reports whether a role's admin option traces back to the superuser, avoiding some roles.
func (d runner) adminWithout(role, group catalog.OID, avoided []catalog.OID) bool {
	if role == catalog.Superuser || slices.Contains(avoided, role) {
		return role == catalog.Superuser
	}
	return slices.ContainsFunc(d.existingRole(role).MemberOf, func(m catalog.Membership) bool {
		return m.Role == group && m.Admin && d.adminWithout(m.Grantor, group, append(avoided, role))
	})
}

func membershipIndex(member *catalog.Role, group, grantor catalog.OID) int {
	return slices.IndexFunc(member.MemberOf, func(m catalog.Membership) bool { return m.Role == group && m.Grantor == grantor })
}

func (d runner) addMembers(group *catalog.Role, members []*catalog.Role, grantor catalog.OID, options membershipOptions) {
	for _, member := range members {
		d.editRole(group.OID) // with the member's lock, this keeps two roles from joining each other at once
		member = d.editRole(member.OID)
		switch {
		case member.OID == catalog.DatabaseOwner:
			fail(pgerr.FeatureNotSupported, `role "%s" cannot be a member of any role`, member.Name)
		case slices.Contains(d.Catalog().Reach(group.OID, 0, catalog.AnyMembership), member.OID):
			fail(pgerr.InvalidGrantOperation, `role "%s" is a member of role "%s"`, group.Name, member.Name)
		case options["admin"] && !d.adminWithout(grantor, group.OID, []catalog.OID{member.OID}):
			fail(pgerr.InvalidGrantOperation, "ADMIN option cannot be granted back to your own grantor")
		}
		i := membershipIndex(member, group.OID, grantor)
		if i < 0 {
			m := catalog.Membership{OID: d.newOID(), Role: group.OID, Grantor: grantor, Inherit: member.Inherit, Set: true}
			options.applyTo(&m)
			member.MemberOf = append(member.MemberOf, m)
		} else {
			before := member.MemberOf[i]
			options.applyTo(&member.MemberOf[i])
			if member.MemberOf[i] == before {
				d.notice(pgerr.SuccessfulCompletion, `role "%s" has already been granted membership in role "%s" by role "%s"`,
					member.Name, group.Name, d.existingRole(grantor).Name)
			}
		}
		d.put(member)
	}
}

// removeMembers revokes the given options or, without any, the memberships.
func (d runner) removeMembers(group *catalog.Role, members []*catalog.Role, grantor catalog.OID, options membershipOptions, cascade bool) {
	d.editRole(group.OID)
	for _, member := range members {
		member = d.editRole(member.OID)
		i := membershipIndex(member, group.OID, grantor)
		if i < 0 {
			d.Notice(pgerr.Warning(pgerr.GeneralWarning, `role "%s" has not been granted membership in role "%s" by role "%s"`,
				member.Name, group.Name, d.existingRole(grantor).Name))
			continue
		}
		options.applyTo(&member.MemberOf[i])
		if len(options) == 0 {
			member.MemberOf = slices.Delete(member.MemberOf, i, i+1)
		}
		d.put(member)
	}
	for orphan, by := d.orphanedMember(group); orphan != nil; orphan, by = d.orphanedMember(group) {
		requireCascade(cascade)
		d.removeMembers(group, []*catalog.Role{orphan}, by, nil, cascade)
	}
}

// orphanedMember finds a member of a group whose grantor has lost the admin option.
func (d runner) orphanedMember(group *catalog.Role) (member *catalog.Role, grantor catalog.OID) {
	for role := range d.Catalog().Roles() {
		for _, m := range role.MemberOf {
			if m.Role == group.OID && m.Grantor != catalog.Superuser && !d.isAdmin(m.Grantor, group.OID) {
				return role, m.Grantor
			}
		}
	}
	return nil, 0
}

func requireCascade(cascade bool) {
	if !cascade {
		pgerr.Raise(pgerr.New(pgerr.DependentObjectsStillExist, "dependent privileges exist").WithHint("Use CASCADE to revoke them too."))
	}
}

// requireBecome refuses to make a role the owner of something unless the user could SET ROLE to it.
func (d runner) requireBecome(role *catalog.Role) {
	if !d.Catalog().MayBecome(d.user().Role, role.OID) {
		fail(pgerr.InsufficientPrivilege, `must be able to SET ROLE "%s"`, role.Name)
	}
}
