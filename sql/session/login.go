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
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// Login is what a client asks for when it connects.
type Login struct {
	User, Database string
	Settings       [][2]string // names and values; a later one wins
	Address        netip.AddrPort
	TLS            *tls.ConnectionState // nil without TLS
	// LongSecret says that the client, by protocol 3.2, takes a cancel key of more than four bytes.
	LongSecret bool

	Role   catalog.OID // that Identify found
	Remote *Remote     // nil unless the client is at a gateway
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
// An unknown user, or one without a valid password, gets a decoy.
func (m *Manager) Identify(login *Login, exposed bool) (verifier string) {
	cat := m.engine.Catalog()
	role := cat.RoleNamed(login.User)
	secret := "" // some verifier: unlike a random number, it lasts across restarts
	for other := range cat.Roles() {
		secret = other.Verifier
		if secret != "" {
			break
		}
	}
	decoy, guarded := auth.Decoy(secret, login.User), exposed || cat.Role(catalog.Superuser).Verifier != ""
	if role != nil {
		login.Role = role.OID
	}
	switch {
	case !guarded && (role == nil && secret == "" || role != nil && role.Verifier == ""):
		return ""
	case role == nil || role.Verifier == "" || role.ValidUntil != nil && *role.ValidUntil < types.NewTimestamp(time.Now()).Int():
		return decoy
	}
	return role.Verifier
}

// SetSuperuserPassword stores the verifier of the first role.
func (m *Manager) SetSuperuserPassword(verifier string) error {
	return m.engine.SetSuperuserPassword(verifier)
}

// Connect starts a session for a login that has been identified and authenticated.
func (m *Manager) Connect(wire Wire, login Login) (*Session, error) {
	role := m.engine.Catalog().Role(login.Role)
	if role == nil {
		return nil, pgerr.New(pgerr.InvalidAuthorizationSpecification, `role "%s" does not exist`, login.User).
			WithHint(`Connect as "%s".`, catalog.SuperuserName)
	} else if !role.Login {
		return nil, errNoLogin(login.User)
	}
	s := m.newSession(wire, login, role)
	if err := s.open(role, func() error { return s.enter(role) }); err != nil {
		return nil, err
	}
	return s, nil
}

func errNoLogin(user string) error {
	return pgerr.New(pgerr.InvalidAuthorizationSpecification, `role "%s" is not permitted to log in`, user)
}

func (m *Manager) newSession(wire Wire, login Login, role *catalog.Role) *Session {
	values := m.defaults.WithSessionUser(role)
	s := &Session{
		manager: m, wire: wire, login: login, started: time.Now(),
		values: values, lasting: values, initial: values,
		statements: map[string]*statement{}, portals: map[string]*portal{},
	}
	s.memory.Pool, s.tempFiles.Pool, s.cache.share = m.memory, m.tempFiles, m.plans
	s.applyLimits()
	s.sendRow = func(row []types.Value) error { return s.wire.DataRow(s.sending, s.values.Style, row) }
	if remote := login.Remote; remote != nil {
		s.pid, s.secret, s.past, s.mirror = remote.PID, remote.Secret, remote.Past, &mirror{touched: map[string]bool{}}
	} else {
		s.secret = login.NewSecret()
	}
	return s
}

// open joins the session to its manager and its database, and then calls setUp.
// The limits on the connections of newcomer apply, unless it is nil.
func (s *Session) open(newcomer *catalog.Role, setUp func() error) error {
	m := s.manager
	if err := m.add(s, newcomer); err != nil {
		return err
	}
	conn, err := m.engine.Connect(s, s.client, s.login.Database)
	if err != nil {
		s.client.Close()
		m.remove(s)
		return err
	}
	s.conn = conn
	s.values.Style.Names, s.values.Style.Now = conn.Names(), s.TransactionTime
	if err := setUp(); err != nil {
		s.Close()
		return err
	}
	s.activity.connected(conn.DatabaseOID())
	s.client.SetTimeouts(s.values.LockTimeout, s.values.DeadlockTimeout)
	return nil
}

func (s *Session) mayConnect() error {
	cat := s.conn.Catalog()
	if database := cat.Object(cat.Database).(*catalog.Database); !cat.User.May(acl.Connect, database) {
		return pgerr.New(pgerr.InsufficientPrivilege, `permission denied for database "%s"`, database.Name).WithDetail("User does not have CONNECT privilege.")
	}
	return nil
}

// enter checks that the role may use the database, and applies the settings that it starts with.
func (s *Session) enter(role *catalog.Role) error {
	if err := s.mayConnect(); err != nil {
		return err
	}
	cat := s.conn.Catalog()
	database := cat.Object(cat.Database).(*catalog.Database)
	for _, stored := range slices.Concat(database.Settings[0], role.Settings, database.Settings[role.OID]) {
		name, text, _ := strings.Cut(stored, "=")
		if err := s.change(false, s.assignment(name, text)); err != nil {
			s.Notice(pgerr.Warning(pgerr.From(err).Code, "%v", err))
		}
	}
	return s.applyLoginSettings()
}

// applyLoginSettings applies the settings that the client asked for, and makes all of them what RESET goes back to.
func (s *Session) applyLoginSettings() error {
	for _, setting := range s.login.Settings {
		if err := s.maySet(setting[0]); err != nil {
			return err
		} else if err := s.change(false, s.assignment(setting[0], setting[1])); err != nil {
			return err
		}
	}
	s.initial = s.values
	return nil
}

// mostReserved is how many connections are kept for superusers, up to a tenth of all.
const mostReserved = 3

// checkRoom needs m.mu held.
func (m *Manager) checkRoom(role *catalog.Role) error {
	limit := m.defaults.MaxConnections
	switch free := limit - len(m.sessions); {
	case free <= 0:
		return pgerr.New(pgerr.TooManyConnections, "sorry, too many clients already")
	case role.Super:
		return nil
	case free <= min(mostReserved, limit/10):
		return pgerr.New(pgerr.TooManyConnections, "remaining connection slots are reserved for roles with the SUPERUSER attribute")
	case role.ConnectionLimit < 0:
		return nil
	}
	own := 0
	for _, other := range m.sessions {
		if other.login.Role == role.OID {
			own++
		}
	}
	if own >= role.ConnectionLimit {
		return pgerr.New(pgerr.TooManyConnections, `too many connections for role "%s"`, role.Name)
	}
	return nil
}
