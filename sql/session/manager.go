package session

import (
	"cmp"
	"crypto/subtle"
	"fmt"
	"log/slog"
	"maps"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/txdb/txdb/internal/cluster"
	"github.com/txdb/txdb/internal/quota"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/executor"
	"github.com/txdb/txdb/sql/session/settings"
)

// Manager makes the sessions of one server and lets them find each other.
type Manager struct {
	engine            *executor.Engine
	cluster           *cluster.Admin // nil unless the engine is an arbiter's
	defaults          *settings.Values
	log               *slog.Logger
	started           time.Time
	memory, tempFiles *quota.Pool
	plans             *quota.Share // of memory, for all plan caches
	counters          counters
	draining          atomic.Bool

	mu       sync.Mutex
	sessions map[int32]*Session
	lastPID  int32
}

// NewManager returns a manager whose sessions start with the given settings.
func NewManager(engine *executor.Engine, defaults *settings.Values, log *slog.Logger) *Manager {
	memory := engine.DB().Memory()
	return &Manager{engine: engine, defaults: defaults, log: log, started: time.Now(), sessions: map[int32]*Session{},
		memory: memory, plans: memory.NewShare(1), tempFiles: diskPool(defaults.Limits)}
}

// Defaults returns the server's settings.
func (m *Manager) Defaults() *settings.Values { return m.defaults }

func (m *Manager) add(s *Session, newcomer *catalog.Role) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if newcomer != nil {
		if err := m.checkRoom(newcomer); err != nil {
			return err
		}
	}
	if m.sessions[s.pid] != nil {
		return fmt.Errorf("pid %d is in use", s.pid)
	}
	for s.pid == 0 || m.sessions[s.pid] != nil {
		m.lastPID = m.lastPID%math.MaxInt32 + 1
		s.pid = m.lastPID
	}
	s.client = m.engine.DB().NewClient(s.pid)
	s.activity.client, s.activity.wire = s.client, s.wire
	s.client.ChargeTo(&s.memory)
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

// KnowsSecret reports whether a cancel request gives the whole of a session's secret.
func KnowsSecret(given, secret []byte) bool { return subtle.ConstantTimeCompare(given, secret) == 1 }

// Cancel ends the running statement of a session, if the secret is its own.
func (m *Manager) Cancel(pid int32, secret []byte) {
	if s := m.find(pid); s != nil && KnowsSecret(secret, s.secret) {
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
