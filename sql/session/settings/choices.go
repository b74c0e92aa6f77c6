package settings

import (
	"maps"

	"github.com/txdb/txdb/sql/catalog"
)

// Choices is what a connection has made of its server's values, in a form that
// another server can apply to its own.
type Choices struct {
	Builtin, Custom   map[string]string
	SessionUser, Role catalog.OID // Role is zero for none
}

// Choices returns those of a connection's values.
func (v *Values) Choices() Choices {
	c := Choices{Builtin: map[string]string{}, Custom: v.custom, SessionUser: v.identity.session.OID}
	if v.identity.role != nil {
		c.Role = v.identity.role.OID
	}
	for _, s := range All {
		if v.Chosen(s) && (s.Scope == Anytime || s.Scope == BySuperuser) {
			c.Builtin[s.Name] = v.Text(s)
		}
	}
	return c
}

// WithChoices returns a server's values with the choices made, but for the roles.
func (v *Values) WithChoices(choices Choices) (*Values, error) {
	c := v.Copy()
	for name, text := range choices.Builtin {
		s := Lookup(name)
		if s == nil {
			return nil, Unrecognized(name)
		}
		c.textBytes += len(text) - len(c.Text(s))
		if err := c.assign(s, text); err != nil {
			return nil, err
		}
	}
	c.custom = map[string]string{}
	maps.Copy(c.custom, v.custom)
	for name, text := range choices.Custom {
		c.textBytes += len(text) - len(c.custom[name])
		c.custom[name] = text
	}
	return c, nil
}
