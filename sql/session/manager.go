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
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/querystats"
	"github.com/txdb/txdb/sql/session/settings"
	"github.com/txdb/txdb/sql/subscriber"
	"github.com/txdb/txdb/txn/readers"
)

// Manager makes the sessions of one server and lets them find each other.
type Manager struct {
	engine            *executor.Engine
	cluster           *cluster.Admin // nil unless the engine is a SQL leader's
	defaults          *settings.Values
	log               *slog.Logger
	started           time.Time
	statements        *querystats.Table
	memory, tempFiles *quota.Pool
	plans             *quota.Share // of memory, for all plan caches
	counters          outcomes
	draining          atomic.Bool
	jobs              jobTable
	subscribers       subscriber.Set

	mu       sync.Mutex
	sessions map[int32]*Session
	clients  int // the sessions that are not workers
	lastPID  int32
}

// NewManager returns a manager whose sessions start with the given settings.
func NewManager(engine *executor.Engine, defaults *settings.Values, log *slog.Logger) *Manager {
	memory := engine.DB().Memory()
	m := &Manager{
		engine: engine, defaults: defaults, log: log, started: time.Now(), sessions: map[int32]*Session{},
		memory: memory, plans: memory.NewShare(1), tempFiles: diskPool(defaults.Limits), statements: querystats.New(),
	}
	if subscription := engine.DB().Subscription(); subscription != nil {
		subscription.Handle(readers.Sessions, m.answerLeader)
	}
	return m
}

func diskPool(limits settings.Limits) *quota.Pool {
	return &quota.Pool{Limit: limits.TotalTempFiles, Refusal: func(own bool, limit int64) error {
		setting := "txdb.total_temp_files"
		if own {
			setting = "temp_file_limit"
		}
		return pgerr.New(pgerr.ConfigurationLimitExceeded, `temporary file size exceeds "%s" (%dkB)`, setting, limit>>10)
	}}
}

// JoinCluster gives the sessions the cluster that their engine belongs to. It must precede them all.
func (m *Manager) JoinCluster(admin *cluster.Admin) { m.cluster = admin }

// Defaults returns the server's settings.
func (m *Manager) Defaults() *settings.Values { return m.defaults }

// add gives a session its pid, unless it has one, and its client of the engine.
// The limits on connections apply unless limitedRole is nil.
func (m *Manager) add(s *Session, limitedRole *catalog.Role) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if limitedRole != nil {
		if err := m.checkRoom(limitedRole); err != nil {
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
	s.activity.client = s.client
	s.activity.wire = s.wire
	s.client.ChargeTo(&s.memory)
	s.client.OnWait(s.activity.waiting.Store)
	s.client.OnNotify(s.channels.onNotify)
	m.sessions[s.pid] = s
	if !s.isWorker() {
		m.clients++
	}
	return nil
}

func (m *Manager) remove(s *Session) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.sessions, s.pid)
	if !s.isWorker() {
		m.clients--
	}
}

func (m *Manager) clientCount() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.clients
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
		s.Cancel()
		m.askReaders(nil, readerRequest{Cancel: pid})
	}
}

// DropDisconnected ends the sessions whose client has gone, if they wait for a lock or in pg_sleep,
// or have run for client_connection_check_interval. Call it periodically.
func (m *Manager) DropDisconnected() {
	for _, s := range m.list() {
		if s.activity.needsClient() && s.wire.Disconnected() {
			s.activity.terminate(errClientLost)
		}
	}
}

// Drain ends every client's session once it is outside a transaction.
func (m *Manager) Drain() {
	m.draining.Store(true)
	for _, s := range m.list() {
		if s.replication.sender.Load() != nil {
			s.Terminate()
		} else if !s.isWorker() {
			s.activity.terminateIfIdle()
		}
	}
}

// Draining reports whether Drain has been called.
func (m *Manager) Draining() bool { return m.draining.Load() }

// maxReserved is how many connections are kept for superusers, up to a tenth of all.
const maxReserved = 3

// checkRoom needs m.mu held.
func (m *Manager) checkRoom(role *catalog.Role) error {
	limit := m.defaults.MaxConnections
	switch free := limit - m.clients; {
	case free <= 0:
		return pgerr.New(pgerr.TooManyConnections, "sorry, too many clients already")
	case role.Super:
		return nil
	case free <= min(maxReserved, limit/10):
		return pgerr.New(pgerr.TooManyConnections, "remaining connection slots are reserved for roles with the SUPERUSER attribute")
	case role.ConnectionLimit < 0:
		return nil
	}
	own := 0
	for _, other := range m.sessions {
		if other.login.Role == role.OID && !other.isWorker() {
			own++
		}
	}
	if own >= role.ConnectionLimit {
		return pgerr.New(pgerr.TooManyConnections, `too many connections for role "%s"`, role.Name)
	}
	return nil
}
