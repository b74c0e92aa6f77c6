package session

import (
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
		return pgerr.New(pgerr.InvalidCursorDefinition, "DECLARE INSENSITIVE CURSOR ... FOR UPDATE is not valid").
			WithDetail("Insensitive cursors must be READ ONLY.")
	}
	return nil
}

func (t *portalTable) runDeclare(stmt *statement, params []types.Value) error {
	s := t.s
	n := stmt.node.GetDeclareCursorStmt()
	locking := len(n.Query.GetSelectStmt().GetLockingClause()) > 0
	if err := checkCursorOptions(n.Options, locking); err != nil {
		return err
	}
	if n.Options&cursorHold == 0 && s.tx.block == noBlock {
		return errNeedsBlock("DECLARE CURSOR")
	}
	if n.Options&cursorHold != 0 {
		t.everHeld = true
		if s.remote.atStandby() {
			return pgerr.New(pgerr.FeatureNotSupported, "cannot declare a cursor WITH HOLD in a transaction that a replica serves")
		}
	}
	options := n.Options
	if locking {
		options |= cursorNoScroll
	}
	return t.openCursor(n.Portalname, stmt, options, func() (*executor.Run, error) { return s.conn.StartCursor(stmt.plan, params) })
}

// openCursor makes a cursor over the run that start returns.
func (t *portalTable) openCursor(name string, stmt *statement, options int32, start func() (*executor.Run, error)) error {
	p, err := t.open(name, stmt)
	if err != nil {
		return err
	}
	p.rows.run, err = start()
	if err != nil {
		return err
	}
	if !p.rows.run.IsQuery() {
		return pgerr.New(pgerr.FeatureNotSupported, "DECLARE CURSOR must not contain data-modifying statements in WITH")
	}
	p.hold = options&cursorHold != 0
	p.layout = Layout{ReturnsRows: true, Columns: stmt.plan.Columns}
	if options&cursorBinary != 0 {
		p.layout.Formats = Formats{binaryFormat}
	}
	if options&cursorNoScroll == 0 {
		p.rows.scrollable = true
		p.rows.buffer = t.s.conn.NewRowBuffer()
	}
	defer t.suspend(p)
	return t.openRows(p)
}

func (t *portalTable) findCursor(name string) (*portal, error) {
	if p := t.named[name]; p != nil {
		return p, nil
	}
	return nil, pgerr.New(pgerr.InvalidCursorName, `cursor "%s" does not exist`, name)
}

func (t *portalTable) runClose(name string) (string, error) {
	if name == "" {
		t.closeIdle()
		return "CLOSE CURSOR ALL", nil
	}
	p, err := t.findCursor(name)
	if err != nil {
		return "", err
	}
	if p.computing {
		return "", pgerr.New(pgerr.InvalidCursorState, `cannot drop active portal "%s"`, name)
	}
	t.close(p)
	return "CLOSE CURSOR", nil
}

func (t *portalTable) runFetch(n *pg.FetchStmt, emit emitFunc) (executor.Tag, error) {
	tag := executor.Tag{Command: "FETCH", HasRows: true}
	p, err := t.findCursor(n.Portalname)
	if err != nil {
		return tag, err
	}
	if p.failed || p.running || p.computing || !p.layout.ReturnsRows {
		return tag, errCannotRun(p)
	}
	if n.Ismove {
		tag.Command = "MOVE"
		emit = func([]types.Value) error { return t.s.Interrupted() }
	}
	err = t.openRows(p)
	if err == nil {
		p.computing = true
		tag.Rows, err = p.rows.fetch(n.Direction, n.HowMany, emit)
		p.computing = false
	}
	p.failed = err != nil
	t.suspend(p)
	return tag, err
}

// currentRun returns the run that stands on a cursor's current row, for WHERE CURRENT OF.
func (t *portalTable) currentRun(name string) (*executor.Run, error) {
	p, err := t.findCursor(name)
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
