package session

import (
	"maps"
	"math"
	"slices"
	"time"

	"github.com/txdb/txdb/internal/quota"
	"github.com/txdb/txdb/sql/executor"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

const (
	// maxPortals bounds a session's named portals, and portalBytes estimates the memory of each.
	maxPortals  = 50_000
	portalBytes = 4 << 10
)

// portal is a statement with its arguments and its progress. A cursor is a portal too.
type portal struct {
	name    string
	stmt    *statement // nil once closed
	serial  int64      // places it before or after a savepoint
	created time.Time
	params  []types.Value
	layout  Layout
	rows    rowSource
	done    progress // zero unless it is suspended
	memory  quota.Claim

	hold    bool // outlives its transaction
	begun   bool // has run, at least in part
	running bool // a command of the session, which may close it
	// computing says that its statement is in the executor, where stored code must not fetch from it or close it.
	computing bool
	failed    bool
	// ofLoop says that a FOR loop of stored code reads it.
	ofLoop bool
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

// portalTable holds a session's portals and cursors.
type portalTable struct {
	s          *Session
	named      map[string]*portal
	unnamed    portal
	lastSerial int64
	// everHeld spares most sessions the search for cursors WITH HOLD.
	everHeld bool
}

func (t *portalTable) open(name string, stmt *statement) (*portal, error) {
	s, p := t.s, &t.unnamed
	switch {
	case name == "":
		p.close()
	case t.named[name] != nil:
		return nil, pgerr.New(pgerr.DuplicateCursor, `cursor "%s" already exists`, name)
	case len(t.named) >= maxPortals:
		return nil, pgerr.New(pgerr.ProgramLimitExceeded, "a connection may have at most %d cursors and portals", maxPortals)
	default:
		// A portal keeps its statement alive, even if that is closed.
		if err := s.memory.Take(portalBytes + s.parseShare + stmt.memory.Bytes()); err != nil {
			return nil, err
		}
		p = &portal{name: name, created: s.activity.QueryStart}
		t.named[name] = p
		s.tx.controlPortal = s.tx.controlPortal || stmt.mayControl()
	}
	t.lastSerial++
	p.serial = t.lastSerial
	p.stmt = stmt
	return p, nil
}

func (t *portalTable) find(name []byte) (*portal, error) {
	if len(name) == 0 && t.unnamed.stmt != nil {
		return &t.unnamed, nil
	}
	if p := t.named[string(name)]; p != nil {
		return p, nil
	}
	return nil, pgerr.New(pgerr.InvalidCursorName, `portal "%s" does not exist`, name)
}

func (t *portalTable) close(p *portal) {
	delete(t.named, p.name)
	p.close()
}

func (t *portalTable) closeWhere(match func(*portal) bool) {
	if match(&t.unnamed) {
		t.unnamed.close()
	}
	if len(t.named) == 0 {
		return // spares the iterator's set-up on every commit
	}
	for _, p := range t.named {
		if match(p) {
			t.close(p)
		}
	}
}

func (t *portalTable) closeSince(m sessionMark) {
	t.closeWhere(func(p *portal) bool { return p.serial > m.lastPortal })
}

// closeIdle closes all but the portal of the command that asks for it.
func (t *portalTable) closeIdle() {
	t.closeWhere(func(p *portal) bool { return !p.running && !p.computing })
}

// detachActive keeps open, while a procedure ends the transaction, the portal that runs the procedure and the
// cursors of its loops. reattach makes them part of the next transaction.
func (t *portalTable) detachActive() (reattach func(), err error) {
	var active []*portal
	reattach = func() {
		for _, p := range active {
			t.lastSerial++
			p.serial = t.lastSerial
			p.hold = false
		}
	}
	for _, p := range append(slices.Collect(maps.Values(t.named)), &t.unnamed) {
		if p.stmt == nil || !p.computing && !p.ofLoop {
			continue
		}
		if p.ofLoop {
			if err := t.materialize(p); err != nil {
				return reattach, err
			}
		}
		active = append(active, p)
		p.serial = 0
		p.hold = true
	}
	return reattach, nil
}

// materialize computes the rest of a cursor's rows, so that it can outlive its transaction.
func (t *portalTable) materialize(p *portal) error {
	p.computing = true
	defer func() { p.computing = false }()
	return p.rows.materialize(t.s.conn)
}

// hasCommittedCursor reports whether a cursor WITH HOLD would be left after a rollback.
func (t *portalTable) hasCommittedCursor() bool {
	if !t.everHeld {
		return false
	}
	tx := &t.s.tx
	for _, p := range t.named {
		if p.hold && (tx.txn == nil || p.serial <= tx.before.lastPortal) {
			return true
		}
	}
	return false
}

// suspend charges a named portal with the memory that the statement has claimed so far. The
// unnamed one needs no claim: there is only one, and the next statement ends it.
func (t *portalTable) suspend(p *portal) {
	if p.name != "" && p.stmt != nil {
		t.s.memory.Keep(&p.memory)
	}
}

func errCannotRun(p *portal) error {
	return pgerr.New(pgerr.ObjectNotInPrerequisiteState, `portal "%s" cannot be run`, p.name)
}

// run sends up to limit rows, or all if limit is not positive.
func (t *portalTable) run(p *portal, limit int64) (tag executor.Tag, suspended bool, err error) {
	if p.failed || p.begun && !p.layout.ReturnsRows {
		return tag, false, errCannotRun(p)
	}
	if !p.begun && (limit <= 0 || !p.layout.ReturnsRows) {
		tag, err = t.runToEnd(p, t.s.sendRow)
		return tag, false, err
	}
	if err := t.openRows(p); err != nil {
		return tag, false, err
	}
	if limit <= 0 {
		limit = math.MaxInt64
	}
	p.computing = true
	sent, err := p.rows.forward(limit, t.s.sendRow)
	p.computing = false
	p.failed = err != nil
	tag = p.rows.tag
	tag.Rows = sent
	return tag, sent == limit, err
}

func (t *portalTable) runToEnd(p *portal, emit emitFunc) (tag executor.Tag, err error) {
	s := t.s
	p.begun = true
	if p.stmt.runBySession {
		p.running = true
		tag, err = s.runCommand(p.stmt, p.params, emit) // may close p
		p.running = false
	} else {
		if p.rows.run == nil {
			p.rows.run, err = s.start(p.stmt, p.params)
		}
		if err == nil {
			p.computing = true
			tag, err = s.finish(p.rows.run, emit)
			p.computing = false
		}
		p.rows.release()
	}
	if p.stmt != nil {
		p.rows.tag = tag
		p.rows.exhausted = true
		p.failed = err != nil
	}
	return tag, err
}

// openRows readies a portal to give its rows a few at a time. Only a query can be
// suspended. Any other statement runs in full now, into a buffer.
func (t *portalTable) openRows(p *portal) error {
	if p.begun {
		return nil
	}
	if p.rows.run != nil && p.rows.run.IsQuery() {
		p.begun = true
		p.rows.stream()
		return nil
	}
	p.rows.buffer = t.s.conn.NewRowBuffer()
	_, err := t.runToEnd(p, p.rows.buffer.Append)
	p.rows.produced = p.rows.buffer.Len()
	return err
}
