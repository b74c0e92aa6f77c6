package session

import (
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/session/settings"
)

// user returns what the current role may do.
func (s *Session) user() catalog.Authority { return s.conn.Catalog().User }

// maySet refuses a setting that the current role may not change.
func (s *Session) maySet(name string) error {
	if setting := settings.Lookup(name); setting != nil && setting.Scope == settings.BySuperuser && !s.user().Super {
		return pgerr.New(pgerr.InsufficientPrivilege, `permission denied to set parameter "%s"`, setting.Name)
	}
	return nil
}

// assignment returns the edit that gives a setting a value.
func (s *Session) assignment(name, text string) edit {
	return func(v *settings.Values) (*settings.Values, error) {
		setting := settings.Lookup(name)
		if setting != settings.Role && setting != settings.SessionAuthorization {
			return v.With(name, text)
		} else if setting == settings.Role && text == setting.Default {
			return v.WithRole(nil), nil
		}
		role := s.conn.Catalog().RoleNamed(text)
		s.roleUnconfirmed = s.past
		switch {
		case role == nil:
			return nil, pgerr.New(pgerr.InvalidParameterValue, `role "%s" does not exist`, text)
		case setting == settings.SessionAuthorization:
			if err := s.maySetSessionUser(role); err != nil {
				return nil, err
			}
			return v.WithSessionUser(role), nil
		}
		if err := s.maySetRole(s.values.Planner.SessionUser, role); err != nil {
			return nil, err
		}
		return v.WithRole(role), nil
	}
}

func (s *Session) maySetSessionUser(user *catalog.Role) error {
	if cat := s.conn.Catalog(); user.OID != s.login.Role && !cat.Authority(s.login.Role, cat.Database).Super {
		return pgerr.New(pgerr.InsufficientPrivilege, `permission denied to set session authorization "%s"`, user.Name)
	}
	return nil
}

func (s *Session) maySetRole(sessionUser catalog.OID, role *catalog.Role) error {
	if cat := s.conn.Catalog(); !cat.MayBecome(cat.Authority(sessionUser, cat.Database).Role, role.OID) {
		return pgerr.New(pgerr.InsufficientPrivilege, `permission denied to set role "%s"`, role.Name)
	}
	return nil
}

// restoration returns the edit that gives a setting the value that the session began with.
func (s *Session) restoration(name string) edit {
	return func(v *settings.Values) (*settings.Values, error) {
		switch settings.Lookup(name) {
		case settings.SessionAuthorization:
			return v.WithIdentityOf(s.initial), nil
		case settings.Role:
			return v.WithRoleOf(s.initial), nil
		}
		return v.Reset(name, s.initial)
	}
}

// CheckSetting checks a SET or RESET that is to be stored for later connections, and returns its name and value.
func (s *Session) CheckSetting(stmt *pg.VariableSetStmt) (name, text string, err error) {
	setting := settings.Lookup(stmt.Name)
	name = strings.ToLower(stmt.Name)
	if setting != nil {
		name = setting.Name
	}
	err = s.maySet(name)
	switch {
	case err != nil || stmt.Kind == pg.VariableSetKind_VAR_RESET || stmt.Kind == pg.VariableSetKind_VAR_SET_DEFAULT:
		return name, "", err
	case stmt.Kind == pg.VariableSetKind_VAR_SET_MULTI || isMode(setting) || setting == settings.SessionAuthorization:
		return "", "", pgerr.Unsupported("a stored value for %s", name)
	case stmt.Kind == pg.VariableSetKind_VAR_SET_CURRENT:
		text, err = s.setting(name)
	default:
		text, err = s.argumentText(name, stmt.Args)
	}
	if err == nil {
		_, err = s.assignment(name, text)(s.values)
	}
	return name, text, err
}
