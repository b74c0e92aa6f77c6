package session

import (
	"math"
	"time"

	"github.com/txdb/txdb/internal/quota"
	"github.com/txdb/txdb/sql/executor"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// portal is a statement with its arguments and its progress. A cursor is a
// portal too.
type portal struct {
	name    string
	stmt    *statement // nil once closed
	serial  int64      // places it before or after a savepoint
	created time.Time
	params  []types.Value
	layout  Layout
	rows    rowSource
	memory  quota.Claim

	hold    bool // outlives its transaction
	begun   bool // has run, at least in part
	running bool
	failed  bool
}

func (p *portal) close() {
	if p.stmt == nil {
		return
	}
	p.rows.close()
	p.memory.Release()
	clear(p.params)
	// The unnamed portal keeps its buffers for the next Bind.
	*p = portal{name: p.name, params: p.params[:0], layout: Layout{Formats: p.layout.Formats[:0]}}
}

func (s *Session) newPortal(name string, stmt *statement) (*portal, error) {
	p := &s.unnamed
	switch {
	case name == "":
		p.close()
	case s.portals[name] != nil:
		return nil, pgerr.New(pgerr.DuplicateCursor, `cursor "%s" already exists`, name)
	case len(s.portals) >= maxNamed:
		return nil, pgerr.New(pgerr.ProgramLimitExceeded, "a connection may have at most %d cursors and portals", maxNamed)
	default:
		// It keeps its statement alive, even if that is closed.
		if err := s.memory.Take(portalBytes + s.share + stmt.memory.Bytes()); err != nil {
			return nil, err
		}
		p = &portal{name: name, created: s.StatementTime()}
		s.portals[name] = p
		s.tx.controlPortal = s.tx.controlPortal || stmt.mayControl()
	}
	s.portalsNow++
	p.stmt, p.serial = stmt, s.portalsNow
	return p, nil
}

func (s *Session) findPortal(name []byte) (*portal, error) {
	if len(name) == 0 && s.unnamed.stmt != nil {
		return &s.unnamed, nil
	}
	if p := s.portals[string(name)]; p != nil {
		return p, nil
	}
	return nil, pgerr.New(pgerr.InvalidCursorName, `portal "%s" does not exist`, name)
}

func (s *Session) closePortal(p *portal) {
	delete(s.portals, p.name)
	p.close()
}

func (s *Session) closePortals(match func(*portal) bool) {
	if match(&s.unnamed) {
		s.unnamed.close()
	}
	if len(s.portals) == 0 {
		return // spares the iterator's set-up on every commit
	}
	for _, p := range s.portals {
		if match(p) {
			s.closePortal(p)
		}
	}
}

func (s *Session) closePortalsSince(m mark) {
	s.closePortals(func(p *portal) bool { return p.serial > m.portals })
}

func errCannotRun(p *portal) error {
	return pgerr.New(pgerr.ObjectNotInPrerequisiteState, `portal "%s" cannot be run`, p.name)
}

// runPortal sends up to limit rows, or all if limit is not positive.
func (s *Session) runPortal(p *portal, limit int64) (tag executor.Tag, suspended bool, err error) {
	if p.failed || p.begun && !p.layout.ReturnsRows {
		return tag, false, errCannotRun(p)
	}
	if !p.begun && (limit <= 0 || !p.layout.ReturnsRows) {
		tag, err = s.runWhole(p, s.sendRow)
		return tag, false, err
	}
	if err := s.openRows(p); err != nil {
		return tag, false, err
	}
	if limit <= 0 {
		limit = math.MaxInt64
	}
	sent, err := p.rows.forward(limit, s.sendRow)
	p.failed = err != nil
	tag = p.rows.tag
	tag.Rows = sent
	return tag, sent == limit, err
}

// runWhole runs a portal's statement to its end.
func (s *Session) runWhole(p *portal, emit emitFunc) (tag executor.Tag, err error) {
	p.begun = true
	if p.stmt.own {
		p.running = true
		tag, err = s.runOwn(p.stmt, p.params, emit) // may close p
		p.running = false
	} else {
		if p.rows.run == nil {
			p.rows.run, err = s.start(p.stmt, p.params)
		}
		if err == nil {
			tag, err = s.rows(p.rows.run, emit)
		}
		p.rows.release()
	}
	if p.stmt != nil {
		p.rows.tag, p.rows.exhausted, p.failed = tag, true, err != nil
	}
	return tag, err
}

// openRows readies a portal to give its rows a few at a time. Only a query can
// pause; any other statement runs in full now, into a buffer.
func (s *Session) openRows(p *portal) error {
	if p.begun {
		return nil
	}
	if p.rows.run != nil && p.rows.run.IsQuery() {
		p.begun = true
		p.rows.stream()
		return nil
	}
	p.rows.buffer = s.conn.NewRowBuffer()
	_, err := s.runWhole(p, p.rows.buffer.Append)
	p.rows.produced = p.rows.buffer.Len()
	return err
}
