package session

import (
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"github.com/txdb/txdb/sql/parser"
	"github.com/txdb/txdb/sql/pgerr"
)

// Stats counts what a server's sessions have done since it started.
type Stats struct {
	Connections                     int
	Commits, Rollbacks, SlowQueries uint64
	// Aborts counts, by cause, the errors that undid a transaction or a savepoint.
	Aborts map[string]uint64
}

type outcomes struct {
	commits, rollbacks, slowQueries atomic.Uint64

	mu     sync.Mutex
	aborts map[string]uint64
}

const otherCause = "error"

var abortCauses = map[pgerr.Code]string{
	pgerr.SerializationFailure: "serialization", pgerr.DeadlockDetected: "deadlock", pgerr.LockNotAvailable: "lock",
	pgerr.QueryCanceled: "canceled", pgerr.TransactionTimeout: "timeout", pgerr.IdleInTransactionSessionTimeout: "timeout",
	pgerr.DiskFull: "resources", pgerr.OutOfMemory: "resources", pgerr.ConfigurationLimitExceeded: "resources",
	pgerr.AdminShutdown: "terminated", pgerr.ConnectionFailure: "terminated",
	pgerr.UniqueViolation: "constraint", pgerr.ForeignKeyViolation: "constraint",
	pgerr.CheckViolation: "constraint", pgerr.NotNullViolation: "constraint",
}

func (c *outcomes) ended(committed bool) {
	if committed {
		c.commits.Add(1)
	} else {
		c.rollbacks.Add(1)
	}
}

func (c *outcomes) aborted(code pgerr.Code) {
	cause, known := abortCauses[code]
	if !known {
		cause = otherCause
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.aborts == nil {
		c.aborts = map[string]uint64{}
	}
	c.aborts[cause]++
}

// Stats returns the counts so far. Aborts has every cause.
func (m *Manager) Stats() Stats {
	m.CollectFromReaders()
	c := &m.counters
	stats := Stats{
		Connections: m.clientCount(), Commits: c.commits.Load(), Rollbacks: c.rollbacks.Load(), SlowQueries: c.slowQueries.Load(),
		Aborts: map[string]uint64{otherCause: 0},
	}
	for _, cause := range abortCauses {
		stats.Aborts[cause] = 0
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	maps.Copy(stats.Aborts, c.aborts)
	return stats
}

// maxLoggedQuery bounds the text in a line of the log.
const maxLoggedQuery = 4096

// logIfSlow follows the end of a statement.
func (s *Session) logIfSlow() {
	a := &s.activity
	if s.config.current.SlowQuery < 0 || !a.inStatement {
		return
	}
	if took := time.Since(a.QueryStart); took >= s.config.current.SlowQuery {
		s.manager.counters.slowQueries.Add(1)
		s.manager.log.Warn("slow query", "pid", s.pid, "user", s.login.User, "database", s.login.Database,
			"application", s.config.current.ApplicationName, "ms", float64(took.Microseconds())/1000,
			"query", parser.WithoutStrings(a.Query, s.config.current.MySQL, maxLoggedQuery))
	}
}
