package session

import (
	"cmp"
	"math"

	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/session/settings"
)

// config holds a session's settings. A Values never changes, so keeping a pointer saves them all.
type config struct {
	s *Session

	current  *settings.Values // in force
	lasting  *settings.Values // what a commit keeps: the same without SET LOCAL
	initial  *settings.Values // what RESET goes back to
	reported *settings.Values // what the client was last told
	// definers counts the running routines that are confined to a role, as by SECURITY DEFINER.
	definers int
	// callers holds the role that called each of those that are stored routines.
	callers []catalog.OID
	// reportedElsewhere is what another server told it, until reported is set.
	reportedElsewhere map[string]string
}

// savedConfig is what a rollback returns the settings to.
type savedConfig struct{ current, lasting *settings.Values }

func (c *config) save() savedConfig { return savedConfig{c.current, c.lasting} }

// rollBackTo undoes the changes made since a savepoint.
func (c *config) rollBackTo(saved savedConfig) {
	c.lasting = c.lasting.Restore(saved.lasting)
	c.activate(c.current.Restore(saved.current))
}

// endTransaction drops the values of SET LOCAL, and those of SET too unless the transaction committed.
func (c *config) endTransaction(committed bool, before savedConfig) {
	if !committed {
		c.lasting = c.lasting.Restore(before.lasting)
	}
	c.lasting = c.current.Restore(c.lasting)
	c.activate(c.lasting)
}

// committed returns the settings that would be in force after a rollback.
func (c *config) committed() *settings.Values {
	if c.s.tx.txn != nil {
		return c.s.tx.before.config.lasting
	}
	return c.lasting
}

// activate puts settings in force.
func (c *config) activate(values *settings.Values) {
	s, old := c.s, c.current
	if values == old {
		return
	}
	if s.remote != nil && values.MySQL != old.MySQL {
		s.remote.dialectChanged = true
	}
	c.current = values
	c.applyLimits()
	if values.TCP != old.TCP {
		s.wire.TuneSocket(values.TCP)
	}
	s.client.SetTimeouts(values.LockTimeout, values.DeadlockTimeout)
	if s.tx.txn == nil {
		return
	}
	s.tx.applyModes(values)
	if values.TransactionTimeout != old.TransactionTimeout {
		s.activity.timeTransaction(s.tx.start, values.TransactionTimeout)
	}
}

func (c *config) applyLimits() {
	c.s.memory.Limit = cmp.Or(c.current.QueryMemory, math.MaxInt64)
	c.s.tempFiles.Limit = c.current.TempFiles
}

// edit returns settings with one change.
type edit func(*settings.Values) (*settings.Values, error)

// change edits the settings in force and, unless local, those that a commit keeps.
func (c *config) change(edit edit, local bool) error {
	values, err := edit(c.current)
	if err != nil {
		return err
	}
	if !local {
		lasting := values
		if c.lasting != c.current {
			lasting, err = edit(c.lasting)
			if err != nil {
				return err
			}
		}
		c.lasting = lasting
	}
	c.activate(values)
	return nil
}

// changeIrrevocably makes an edit that no rollback undoes, by making it in every saved copy too.
func (c *config) changeIrrevocably(edit edit) error {
	if err := c.change(edit, false); err != nil {
		return err
	}
	tx := &c.s.tx
	if err := tx.before.config.apply(edit); err != nil {
		return err
	}
	for i := range tx.savepoints {
		if err := tx.savepoints[i].config.apply(edit); err != nil {
			return err
		}
	}
	return nil
}

func (saved *savedConfig) apply(edit edit) error {
	current, err := edit(saved.current)
	if err != nil {
		return err
	}
	lasting, err := edit(saved.lasting)
	if err != nil {
		return err
	}
	*saved = savedConfig{current, lasting}
	return nil
}

func (c *config) set(name, text string, local bool) error {
	if setting := settings.Lookup(name); isMode(setting) {
		return c.s.setMode(setting, text)
	}
	if err := c.checkPermission(name); err != nil {
		return err
	}
	if settings.Lookup(name) == settings.TextSearchConfig {
		qualified, err := c.qualifySearchConfig(text)
		if err != nil {
			return err
		}
		text = qualified
	}
	return c.change(c.setTo(name, text), local)
}

func (c *config) reset(name string, local bool) error {
	if setting := settings.Lookup(name); isMode(setting) {
		return pgerr.New(pgerr.FeatureNotSupported, `parameter "%s" cannot be reset`, setting.Name)
	}
	if err := c.checkPermission(name); err != nil {
		return err
	}
	return c.change(c.setToInitial(name), local)
}

// resetAll leaves the session's user and role as they are.
func (c *config) resetAll() {
	initial := c.current.Restore(c.initial)
	c.lasting = initial.WithIdentityOf(c.lasting)
	c.activate(initial.WithIdentityOf(c.current))
}

// discardAll is resetAll for the user and role too.
func (c *config) discardAll() {
	c.lasting = c.current.Restore(c.initial)
	c.activate(c.lasting)
}

func (c *config) show(name string) (string, error) {
	if setting := settings.Lookup(name); isMode(setting) {
		return c.s.tx.show(setting), nil
	}
	if text, ok := c.current.Show(name); ok {
		return text, nil
	}
	return "", settings.Unrecognized(name)
}

// report sends a ParameterStatus for each reported setting that has changed.
func (c *config) report() {
	if c.reported == c.current {
		return
	}
	for _, setting := range settings.All {
		if text := c.current.Text(setting); setting.Reported && !c.wasReported(setting, text) {
			c.s.wire.ParameterStatus(setting.Name, text)
		}
	}
	c.reported = c.current
}

func (c *config) wasReported(setting *settings.Setting, text string) bool {
	if c.reported != nil {
		return c.reported.Text(setting) == text
	}
	told, ok := c.reportedElsewhere[setting.Name]
	return ok && told == text
}

// checkPermission refuses a setting that the current role may not change.
func (c *config) checkPermission(name string) error {
	setting := settings.Lookup(name)
	if c.definers > 0 && (setting == settings.Role || setting == settings.SessionAuthorization) {
		return errSetInDefiner(setting)
	}
	if setting != nil && setting.Scope == settings.BySuperuser && !c.s.conn.Catalog().User.Super {
		return pgerr.New(pgerr.InsufficientPrivilege, `permission denied to set parameter "%s"`, setting.Name)
	}
	return nil
}

// setTo returns the edit that gives a setting a value.
func (c *config) setTo(name, text string) edit {
	return func(v *settings.Values) (*settings.Values, error) {
		switch setting := settings.Lookup(name); {
		case setting == settings.Role && text == setting.Default:
			return v.WithRole(nil), nil
		case setting == settings.Role || setting == settings.SessionAuthorization:
			return c.withIdentity(v, setting, text)
		}
		return v.With(name, text)
	}
}

// withIdentity does SET ROLE or SET SESSION AUTHORIZATION.
func (c *config) withIdentity(v *settings.Values, setting *settings.Setting, roleName string) (*settings.Values, error) {
	if remote := c.s.remote; remote != nil {
		remote.roleUnconfirmed = remote.Past
	}
	role := c.s.conn.Catalog().RoleNamed(roleName)
	if role == nil {
		return nil, pgerr.New(pgerr.InvalidParameterValue, `role "%s" does not exist`, roleName)
	}
	if setting == settings.SessionAuthorization {
		if err := c.checkSessionUser(role); err != nil {
			return nil, err
		}
		return v.WithSessionUser(role), nil
	}
	if err := c.checkRole(c.current.Planner.SessionUser, role); err != nil {
		return nil, err
	}
	return v.WithRole(role), nil
}

func (c *config) checkSessionUser(user *catalog.Role) error {
	cat, loggedIn := c.s.conn.Catalog(), c.s.login.Role
	if user.OID != loggedIn && !cat.Authority(loggedIn, cat.Database).Super {
		return pgerr.New(pgerr.InsufficientPrivilege, `permission denied to set session authorization "%s"`, user.Name)
	}
	return nil
}

func (c *config) checkRole(sessionUser catalog.OID, role *catalog.Role) error {
	cat := c.s.conn.Catalog()
	if !cat.MayBecome(cat.Authority(sessionUser, cat.Database).Role, role.OID) {
		return pgerr.New(pgerr.InsufficientPrivilege, `permission denied to set role "%s"`, role.Name)
	}
	return nil
}

// setToInitial returns the edit that gives a setting the value that the session began with.
func (c *config) setToInitial(name string) edit {
	return func(v *settings.Values) (*settings.Values, error) {
		switch settings.Lookup(name) {
		case settings.SessionAuthorization:
			return v.WithIdentityOf(c.initial), nil
		case settings.Role:
			return v.WithRoleOf(c.initial), nil
		}
		return v.Reset(name, c.initial)
	}
}
