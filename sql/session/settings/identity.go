package settings

import (
	"cmp"

	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/pgerr"
)

// The settings that say who the session acts as. With refuses them, since
// only the session can tell which roles it may become.
var (
	SessionAuthorization = &Setting{
		Name: "session_authorization", Default: catalog.SuperuserName, Kind: text, Reported: true,
		Description: "The session's user.",
	}
	Role        = &Setting{Name: "role", Default: "none", Kind: text, Description: "The current role."}
	isSuperuser = &Setting{
		Name: "is_superuser", Default: "on", Kind: boolean, Scope: Never, Reported: true,
		Description: "Whether the current role is a superuser.",
	}
	ssl = &Setting{
		Name: "ssl", Default: "off", Kind: boolean, Scope: Never,
		Description: "Whether connections can use TLS.",
	}
)

// identity holds the roles as they were when they were chosen.
type identity struct {
	session, role *catalog.Role // role is nil for none
}

func errIdentity(s *Setting) error {
	return pgerr.New(pgerr.CantChangeRuntimeParam, `parameter "%s" can only be set by a connection`, s.Name)
}

// WithSessionUser returns v for another session user, with no role set.
func (v *Values) WithSessionUser(user *catalog.Role) *Values {
	return v.withIdentity(identity{session: user})
}

// WithRole returns v with another current role, or with none.
func (v *Values) WithRole(role *catalog.Role) *Values {
	return v.withIdentity(identity{v.identity.session, role})
}

// WithRoleOf returns v with the current role of other.
func (v *Values) WithRoleOf(other *Values) *Values { return v.WithRole(other.identity.role) }

// WithIdentityOf returns v with the session user and the current role of other.
func (v *Values) WithIdentityOf(other *Values) *Values {
	if v.identity == other.identity {
		return v
	}
	return v.withIdentity(other.identity)
}

func (v *Values) withIdentity(who identity) *Values {
	c, current := v.Copy(), cmp.Or(who.role, who.session)
	c.identity = who
	c.Planner = new(*v.Planner)
	c.Planner.User = current.OID
	c.Planner.SessionUser = who.session.OID
	c.values[SessionAuthorization.index].text = who.session.Name
	c.values[Role.index].text = Role.Default
	if who.role != nil {
		c.values[Role.index].text = who.role.Name
	}
	c.values[isSuperuser.index].text = "off"
	if current.Super {
		c.values[isSuperuser.index].text = "on"
	}
	return c
}

// WithTLS returns a server's values once it has a certificate.
func (v *Values) WithTLS() *Values {
	c := v.Copy()
	c.values[ssl.index].text = "on"
	return c
}

// ForReplication returns v with the version of PostgreSQL whose publications txdb has. A subscriber
// that took the publisher for an older one would leave generated columns out of its first copy.
func (v *Values) ForReplication() *Values {
	c := v.Copy()
	c.values[Lookup("server_version").index].text = "18.0"
	c.values[Lookup("server_version_num").index] = value{text: "180000", number: 180000}
	return c
}
