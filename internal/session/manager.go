package session

import (
	"cmp"
	"crypto/rand"
	"crypto/subtle"
	"log/slog"
	"maps"
	"math"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/txdb/txdb/internal/executor"
	"github.com/txdb/txdb/internal/pgerr"
	"github.com/txdb/txdb/internal/session/settings"
	"github.com/txdb/txdb/internal/sql/types"
)

// Manager makes the sessions of one server and lets them find each other.
type Manager struct {
	engine   *executor.Engine
	defaults *settings.Values
	log      *slog.Logger
	started  time.Time

	mu       sync.Mutex
	sessions map[int32]*Session
	lastPID  int32
}

// NewManager returns a manager whose sessions start with the given settings.
func NewManager(engine *executor.Engine, defaults *settings.Values, log *slog.Logger) *Manager {
	return &Manager{engine: engine, defaults: defaults, log: log, started: time.Now(), sessions: map[int32]*Session{}}
}

// Login is what a client asks for when it connects.
type Login struct {
	User, Database string
	Settings       [][2]string // names and values; a later one wins
	Address        netip.AddrPort
}

// Connect starts a session.
func (m *Manager) Connect(wire Wire, login Login) (*Session, error) {
	if login.User != settings.Superuser {
		return nil, pgerr.New(pgerr.InvalidAuthorizationSpecification, `role "%s" does not exist`, login.User).
			WithHint(`Connect as "%s".`, settings.Superuser)
	}
	values := m.defaults.Copy()
	for _, setting := range login.Settings {
		var err error
		if values, err = values.With(setting[0], setting[1]); err != nil {
			return nil, err
		}
	}
	s := &Session{
		manager: m, wire: wire, login: login, started: time.Now(),
		values: values, lasting: values, initial: values,
		statements: map[string]*statement{}, portals: map[string]*portal{},
	}
	s.sendRow = func(row []types.Value) error { return s.wire.DataRow(s.sending, s.values.Style, row) }
	_, _ = rand.Read(s.secret[:]) // documented never to fail
	if err := m.add(s); err != nil {
		return nil, err
	}
	conn, err := m.engine.Connect(s, s.client, login.Database)
	if err != nil {
		s.client.Close()
		m.remove(s)
		return nil, err
	}
	s.conn = conn
	s.activity.connected(conn.DatabaseOID())
	values.Style.Names, values.Style.Now = conn.Names(), s.TransactionTime
	s.client.SetTimeouts(values.LockTimeout, values.DeadlockTimeout)
	return s, nil
}

func (m *Manager) add(s *Session) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.sessions) >= m.defaults.MaxConnections {
		return pgerr.New(pgerr.TooManyConnections, "sorry, too many clients already")
	}
	for s.pid == 0 || m.sessions[s.pid] != nil {
		m.lastPID = m.lastPID%math.MaxInt32 + 1
		s.pid = m.lastPID
	}
	s.client = m.engine.DB().NewClient(s.pid)
	s.activity.client, s.activity.wire = s.client, s.wire
	s.client.OnWait(s.activity.waiting.Store)
	s.client.OnNotify(func() {
		s.activity.notified.Store(true)
		s.wire.Wake(false)
	})
	m.sessions[s.pid] = s
	return nil
}

func (m *Manager) remove(s *Session) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.sessions, s.pid)
}

func (m *Manager) find(pid int32) *Session {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.sessions[pid]
}

func (m *Manager) list() []*Session {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.SortedFunc(maps.Values(m.sessions), func(a, b *Session) int { return cmp.Compare(a.pid, b.pid) })
}

// Cancel ends the running statement of a session, if the secret is its own.
// Clients of protocol 3.0 know only the first four bytes.
func (m *Manager) Cancel(pid int32, secret []byte) {
	s := m.find(pid)
	if s != nil && len(secret) >= 4 && subtle.ConstantTimeCompare(secret, s.secret[:min(len(secret), len(s.secret))]) == 1 {
		s.activity.cancel()
	}
}

// DropDisconnected ends the sessions that wait, for a lock or in pg_sleep, on
// behalf of a client that has gone. Call it periodically.
func (m *Manager) DropDisconnected() {
	for _, s := range m.list() {
		if s.activity.waiting.Load() && s.wire.Disconnected() {
			s.activity.terminate(errClientLost)
		}
	}
}

// Terminate makes the session close soon. Any goroutine may call it.
func (s *Session) Terminate() { s.activity.terminate(errTerminated) }
