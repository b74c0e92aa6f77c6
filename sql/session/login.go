package session

import (
	"crypto/rand"
	"crypto/tls"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/txdb/txdb/pgwire/auth"
	"github.com/txdb/txdb/sql/acl"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/logical"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/routine"
	"github.com/txdb/txdb/sql/session/failover"
	"github.com/txdb/txdb/sql/types"
)

// Login is what a client asks for when it connects.
type Login struct {
	User, Database string
	Settings       [][2]string // names and values; a later one wins
	// Address is the client's end of the connection, and ServerAddress the other.
	Address, ServerAddress netip.AddrPort
	TLS                    *tls.ConnectionState // nil without TLS
	// LongSecret says that the client, by protocol 3.2, takes a cancel key of more than four bytes.
	LongSecret bool
	// Replication asks for a replication connection to the database.
	Replication bool

	Role   catalog.OID      // that Identify found
	Remote *failover.Remote // nil unless the client is at a gateway
}

// NewSecret returns a random key for the login's cancel requests.
func (l *Login) NewSecret() []byte {
	secret := make([]byte, 4, 32)
	if l.LongSecret {
		secret = secret[:cap(secret)]
	}
	_, _ = rand.Read(secret) // documented never to fail
	return secret
}

// Identify finds the login's role, and returns the verifier that the client
// must satisfy, which is empty if it is trusted. Nobody is trusted on an exposed
// server, or once the superuser has a password.
//
// An unknown user, or one without a valid password, gets a decoy, so that the
// exchange does not show which roles exist.
func (m *Manager) Identify(login *Login, exposed bool) (verifier string) {
	cat := m.engine.Catalog()
	role := cat.RoleNamed(login.User)
	if role != nil {
		login.Role = role.OID
	}
	// A stored verifier seeds the decoy: unlike a random number, it lasts across restarts.
	seed := anyVerifier(cat)
	decoy := auth.Decoy(seed, login.User)
	needsPassword := exposed || cat.Role(catalog.Superuser).Verifier != ""
	switch {
	case !needsPassword && (role == nil && seed == "" || role != nil && role.Verifier == ""):
		return ""
	case role == nil || role.Verifier == "" || role.ValidUntil != nil && *role.ValidUntil < types.NewTimestamp(time.Now()).Int():
		return decoy
	}
	return role.Verifier
}

// anyVerifier returns that of the first role with a password, or "".
func anyVerifier(cat *catalog.Snapshot) string {
	for role := range cat.Roles() {
		if role.Verifier != "" {
			return role.Verifier
		}
	}
	return ""
}

// SetSuperuserPassword stores the verifier of the first role.
func (m *Manager) SetSuperuserPassword(verifier string) error {
	return m.engine.SetSuperuserPassword(verifier)
}

// Connect starts a session for a login that has been identified and authenticated.
func (m *Manager) Connect(wire Wire, login Login) (*Session, error) {
	role := m.engine.Catalog().Role(login.Role)
	if role == nil {
		return nil, errNoRole(login.User).WithHint(`Connect as "%s".`, catalog.SuperuserName)
	}
	if !role.Login {
		return nil, errNoLogin(login.User)
	}
	if login.Replication && !logical.MayReplicate(role) {
		return nil, errNoReplication()
	}
	s := m.newSession(wire, login, role)
	if err := s.open(role, func() error { return s.startUp(role) }); err != nil {
		return nil, err
	}
	return s, nil
}

func errNoLogin(user string) error {
	return pgerr.New(pgerr.InvalidAuthorizationSpecification, `role "%s" is not permitted to log in`, user)
}

func errNoRole(user string) *pgerr.Error {
	return pgerr.New(pgerr.InvalidAuthorizationSpecification, `role "%s" does not exist`, user)
}

func (m *Manager) newSession(wire Wire, login Login, role *catalog.Role) *Session {
	values := m.defaults.WithSessionUser(role)
	if login.Replication {
		values = values.ForReplication()
	}
	s := &Session{manager: m, wire: wire, login: login, started: time.Now(), backendType: backendTypeOf(login)}
	s.config = config{s: s, current: values, lasting: values, initial: values}
	s.statements = statementTable{s: s, byName: map[string]*statement{}}
	s.portals = portalTable{s: s, named: map[string]*portal{}}
	s.cache = planCache{s: s, share: m.plans}
	s.channels.s = s
	s.mysql.s = s
	s.memory.Pool = m.memory
	s.tempFiles.Pool = m.tempFiles
	s.config.applyLimits()
	s.sendRow = func(row []types.Value) error { return s.wire.DataRow(s.sending, s.config.current.Style, row) }
	if login.Remote == nil {
		s.secret = login.NewSecret()
		return s
	}
	s.pid = login.Remote.PID
	s.secret = login.Remote.Secret
	s.remote = &remoteSession{s: s, Remote: login.Remote}
	s.mysql.state.Observer = s.remote
	s.activity.isRemote = true
	return s
}

// open joins the session to its manager and its database, and then calls setUp.
// The limits on the connections of limitedRole apply, unless it is nil.
func (s *Session) open(limitedRole *catalog.Role, setUp func() error) error {
	m, env := s.manager, environment{s}
	if err := m.add(s, limitedRole); err != nil {
		return err
	}
	conn, err := m.engine.Connect(env, s.client, s.login.Database)
	if err != nil {
		s.client.Close()
		m.remove(s)
		return err
	}
	s.conn = conn
	s.routines = routine.NewRunner(env)
	style := s.config.current.Style
	style.Names = conn.Names()
	style.Domains = conn
	style.Now = env.TransactionTime
	if err := setUp(); err != nil {
		s.Close()
		return err
	}
	s.activity.connected(conn.DatabaseOID())
	s.client.SetTimeouts(s.config.current.LockTimeout, s.config.current.DeadlockTimeout)
	return nil
}

func checkConnect(cat *catalog.Path) error {
	if database := cat.Object(cat.Database).(*catalog.Database); !cat.User.May(acl.Connect, database) {
		return pgerr.New(pgerr.InsufficientPrivilege, `permission denied for database "%s"`, database.Name).
			WithDetail("User does not have CONNECT privilege.")
	}
	return nil
}

// startUp checks that the role may use the database, and applies the settings that it starts with.
func (s *Session) startUp(role *catalog.Role) error {
	cat := s.conn.Catalog()
	if err := checkConnect(cat); err != nil {
		return err
	}
	const allRoles = 0
	database := cat.Object(cat.Database).(*catalog.Database)
	for _, stored := range slices.Concat(database.Settings[allRoles], role.Settings, database.Settings[role.OID]) {
		name, text, _ := strings.Cut(stored, "=")
		if err := s.config.change(s.config.setTo(name, text), false); err != nil {
			s.notice(pgerr.Warning(pgerr.From(err).Code, "%v", err))
		}
	}
	return s.config.applyLogin()
}

// applyLogin applies the settings that the client asked for, and makes all of them what RESET goes back to.
func (c *config) applyLogin() error {
	for _, setting := range c.s.login.Settings {
		name, text := setting[0], setting[1]
		if err := c.checkPermission(name); err != nil {
			return err
		}
		if err := c.change(c.setTo(name, text), false); err != nil {
			return err
		}
	}
	c.initial = c.current
	return nil
}
