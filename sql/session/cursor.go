package session

import (
	"math"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/sql/executor"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// The bits of DeclareCursorStmt.Options.
const (
	cursorBinary      = 0x01
	cursorScroll      = 0x02
	cursorNoScroll    = 0x04
	cursorInsensitive = 0x08
	cursorAsensitive  = 0x10
	cursorHold        = 0x20
)

func checkCursorOptions(options int32, locking bool) error {
	has := func(bits int32) bool { return options&bits == bits }
	switch {
	case has(cursorScroll | cursorNoScroll):
		return pgerr.New(pgerr.InvalidCursorDefinition, "cannot specify both SCROLL and NO SCROLL")
	case has(cursorAsensitive | cursorInsensitive):
		return pgerr.New(pgerr.InvalidCursorDefinition, "cannot specify both ASENSITIVE and INSENSITIVE")
	case locking && has(cursorHold):
		return pgerr.Unsupported("DECLARE CURSOR WITH HOLD ... FOR UPDATE").WithDetail("Holdable cursors must be READ ONLY.")
	case locking && has(cursorScroll):
		return pgerr.Unsupported("DECLARE SCROLL CURSOR ... FOR UPDATE").WithDetail("Scrollable cursors must be READ ONLY.")
	case locking && has(cursorInsensitive):
		return pgerr.New(pgerr.InvalidCursorDefinition, "DECLARE INSENSITIVE CURSOR ... FOR UPDATE is not valid").WithDetail("Insensitive cursors must be READ ONLY.")
	}
	return nil
}

func (s *Session) declare(stmt *statement, params []types.Value) error {
	n := stmt.node.GetDeclareCursorStmt()
	locking := len(n.Query.GetSelectStmt().GetLockingClause()) > 0
	if err := checkCursorOptions(n.Options, locking); err != nil {
		return err
	}
	if n.Options&cursorHold == 0 && s.tx.block == noBlock {
		return errNeedsBlock("DECLARE CURSOR")
	}
	if n.Options&cursorHold != 0 {
		s.mayHold = true
		if s.past {
			return pgerr.New(pgerr.FeatureNotSupported, "cannot declare a cursor WITH HOLD in a transaction that a replica serves")
		}
	}
	p, err := s.newPortal(n.Portalname, stmt)
	if err != nil {
		return err
	}
	p.rows.run, err = s.conn.StartCursor(stmt.plan, params)
	if err != nil {
		return err
	}
	if !p.rows.run.IsQuery() {
		return pgerr.New(pgerr.FeatureNotSupported, "DECLARE CURSOR must not contain data-modifying statements in WITH")
	}
	p.hold, p.layout = n.Options&cursorHold != 0, Layout{ReturnsRows: true, Columns: stmt.plan.Columns}
	if n.Options&cursorBinary != 0 {
		p.layout.Formats = Formats{1}
	}
	if !locking && n.Options&cursorNoScroll == 0 {
		p.rows.scrollable, p.rows.buffer = true, s.conn.NewRowBuffer()
	}
	defer s.pause(p)
	return s.openRows(p)
}

func (s *Session) findCursor(name string) (*portal, error) {
	if p := s.portals[name]; p != nil {
		return p, nil
	}
	return nil, pgerr.New(pgerr.InvalidCursorName, `cursor "%s" does not exist`, name)
}

func (s *Session) closeCursor(name string) (string, error) {
	if name == "" {
		s.closePortals(func(p *portal) bool { return !p.running })
		return "CLOSE CURSOR ALL", nil
	}
	p, err := s.findCursor(name)
	if err == nil {
		s.closePortal(p)
	}
	return "CLOSE CURSOR", err
}

func (s *Session) fetch(n *pg.FetchStmt, emit emitFunc) (executor.Tag, error) {
	tag := executor.Tag{Command: "FETCH", HasRows: true}
	p, err := s.findCursor(n.Portalname)
	if err != nil {
		return tag, err
	}
	if p.failed || p.running || !p.layout.ReturnsRows {
		return tag, errCannotRun(p)
	}
	if n.Ismove {
		tag.Command, emit = "MOVE", func([]types.Value) error { return s.Interrupted() }
	}
	err = s.openRows(p)
	if err == nil {
		tag.Rows, err = p.rows.fetch(n.Direction, n.HowMany, emit)
	}
	p.failed = err != nil
	s.pause(p)
	return tag, err
}

func errForwardOnly() error {
	return pgerr.New(pgerr.ObjectNotInPrerequisiteState, "cursor can only scan forward").
		WithHint("Declare it with SCROLL option to enable backward scan.")
}

func (r *rowSource) fetch(direction pg.FetchDirection, count int64, emit emitFunc) (int64, error) {
	switch {
	case direction == pg.FetchDirection_FETCH_ABSOLUTE && count >= 0:
		return r.jump(count, emit)
	case direction == pg.FetchDirection_FETCH_RELATIVE || count == 0:
		return r.jump(r.position+count, emit)
	case direction != pg.FetchDirection_FETCH_ABSOLUTE && (direction == pg.FetchDirection_FETCH_FORWARD) == (count > 0):
		return r.forward(max(count, -count), emit)
	case !r.scrollable:
		return 0, errForwardOnly()
	case direction != pg.FetchDirection_FETCH_ABSOLUTE:
		return r.walk(-1, max(count, -count), emit)
	}
	if _, _, err := r.seek(math.MaxInt64); err != nil {
		return 0, err
	}
	return r.jump(r.position+count, emit)
}

// jump emits the one row at a position, if there is one.
func (r *rowSource) jump(target int64, emit emitFunc) (int64, error) {
	if !r.scrollable && (target < r.position || target == r.position && r.onRow()) {
		return 0, errForwardOnly()
	}
	row, found, err := r.seek(target)
	if err != nil || !found {
		return 0, err
	}
	return 1, emit(row)
}

// Cursor returns the run that stands on a cursor's current row, for WHERE CURRENT OF.
func (s *Session) Cursor(name string) (*executor.Run, error) {
	p, err := s.findCursor(name)
	switch {
	case err != nil:
		return nil, err
	case p.rows.run == nil && p.hold:
		return nil, pgerr.New(pgerr.InvalidCursorState, `cursor "%s" is held from a previous transaction`, name)
	case p.rows.run == nil:
		return nil, pgerr.New(pgerr.InvalidCursorState, `cursor "%s" is not a SELECT query`, name)
	case !p.rows.onRow():
		return nil, pgerr.New(pgerr.InvalidCursorState, `cursor "%s" is not positioned on a row`, name)
	case p.rows.position != p.rows.produced || p.rows.exhausted:
		return nil, pgerr.Unsupported("WHERE CURRENT OF a cursor that has moved backward")
	}
	return p.rows.run, nil
}
