// Package counters counts what is done to tables, indexes and databases, for pg_stat_user_tables and its relatives.
//
// A connection counts in plain integers, in a Tally for each object, and adds those to the server's Totals when its
// transaction ends. The totals live in memory, so they start at zero when the server does.
package counters

import (
	"maps"
	"sync"
	"sync/atomic"
	"time"
)

// Counter is one thing that is counted.
type Counter int

// The counters. A database has the sums of its tables' and indexes' rows too.
const (
	Scans         Counter = iota
	ScannedRows           // read without an index
	FetchedRows           // read through an index
	IndexOnlyRows         // read from an index alone
	Inserted
	Updated
	Deleted
	// Live belongs to a table's file node. It is the insertions less the deletions, and only those that commit.
	Live
	tallied // the number of those above, which a Tally has
)

// The counters that only Totals has.
const (
	ChangedSinceAnalyze = tallied + iota
	InsertedSinceVacuum
	Analyses
	Vacuums
	Commits
	Rollbacks
	Deadlocks
	Sessions
	// These hold times. See Stamp.
	LastScan
	LastAnalyze
	LastVacuum
	LastReset
	counterCount
)

// Totals holds one object's counters. Any goroutine may use it.
type Totals [counterCount]atomic.Int64

// Stamp sets one of the counters that hold times.
func (t *Totals) Stamp(c Counter, now time.Time) { t[c].Store(now.UnixMicro()) }

// Time returns what Stamp has set, or the zero time.
func (t *Totals) Time(c Counter) time.Time {
	if micros := t[c].Load(); micros != 0 {
		return time.UnixMicro(micros)
	}
	return time.Time{}
}

// Reset sets all counters to zero.
func (t *Totals) Reset(now time.Time) {
	for c := range t {
		t[c].Store(0)
	}
	t.Stamp(LastReset, now)
}

// Server holds the totals of all objects, by OID or file node.
type Server struct {
	exists func(id uint32) bool

	mu     sync.Mutex
	totals map[uint32]*Totals
	// sweepAt is the size at which the totals of dropped objects are next removed.
	sweepAt int
}

// minSweep is the least size of a Server that is worth sweeping, and the most tallies that a Conn keeps for reuse.
const minSweep = 1024

// NewServer returns totals that are all zero. exists tells the objects of the committed catalog.
func NewServer(exists func(id uint32) bool) *Server {
	return &Server{exists: exists, totals: map[uint32]*Totals{}, sweepAt: minSweep}
}

// Of returns an object's totals.
func (s *Server) Of(id uint32) *Totals {
	s.mu.Lock()
	defer s.mu.Unlock()
	if t := s.totals[id]; t != nil {
		return t
	}
	if len(s.totals) >= s.sweepAt {
		maps.DeleteFunc(s.totals, func(id uint32, _ *Totals) bool { return !s.exists(id) })
		s.sweepAt = max(minSweep, 2*len(s.totals))
	}
	s.totals[id] = new(Totals)
	return s.totals[id]
}
