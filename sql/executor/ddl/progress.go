package ddl

import (
	"sync/atomic"

	"github.com/txdb/txdb/sql/catalog"
)

// Progress is how far a connection has got in building an index. Only that connection changes it, and any may read it.
type Progress struct {
	stage atomic.Pointer[Stage]
	rows  atomic.Int64
}

// Stage is a row of pg_stat_progress_create_index.
type Stage struct {
	Command, Phase string
	Table, Index   catalog.OID
	// Lockers counts the transactions to wait for, and Locker is the process of the present one.
	Lockers, LockersDone int
	Locker               int32
	// Rows is an estimate.
	Rows, RowsDone int64
}

// Stage returns the present stage, if a command is running.
func (p *Progress) Stage() (_ Stage, running bool) {
	current := p.stage.Load()
	if current == nil {
		return Stage{}, false
	}
	s := *current
	s.RowsDone = p.rows.Load()
	s.Rows = max(s.Rows, s.RowsDone)
	return s, true
}

// Start begins a command, which End must follow.
func (p *Progress) Start(command string, table catalog.OID) {
	p.rows.Store(0)
	p.stage.Store(&Stage{Command: command, Phase: "initializing", Table: table})
}

// Started reports whether a command is running.
func (p *Progress) Started() bool { return p.stage.Load() != nil }

// End ends the command.
func (p *Progress) End() { p.stage.Store(nil) }

func (p *Progress) change(f func(*Stage)) {
	if s, running := p.Stage(); running {
		f(&s)
		p.stage.Store(&s)
	}
}

// Phase enters a phase.
func (p *Progress) Phase(phase string) { p.change(func(s *Stage) { s.Phase = phase }) }

// Build begins the work on an index.
func (p *Progress) Build(index catalog.OID) {
	p.rows.Store(0)
	p.change(func(s *Stage) { s.Index = index })
}

// Scan enters, or goes on with, the phase that reads the table, which has about so many rows.
func (p *Progress) Scan(rows float64) {
	p.change(func(s *Stage) {
		s.Phase = "building index: scanning table"
		s.Rows = int64(rows)
	})
}

// Row counts a row that has been indexed.
func (p *Progress) Row() { p.rows.Add(1) }

// Lockers reports on a wait for other transactions.
func (p *Progress) Lockers(done, total int, pid int32) {
	p.change(func(s *Stage) {
		s.LockersDone = done
		s.Lockers = total
		s.Locker = pid
	})
}
