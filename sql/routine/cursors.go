package routine

import (
	"errors"
	"fmt"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/sql/executor"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/plpgsql"
	"github.com/txdb/txdb/sql/types"
)

// A cursor variable holds the name of one of the session's cursors.

func (f *frame) checkCursorType(v *plpgsql.Variable) error {
	if f.variables[v.Slot].Type != types.Refcursor {
		return pgerr.New(pgerr.DatatypeMismatch, `variable "%s" must be of type cursor or refcursor`, v.Name)
	}
	return nil
}

func (f *frame) cursorName(v *plpgsql.Variable) (string, error) {
	if err := f.checkCursorType(v); err != nil {
		return "", err
	}
	if f.values[v.Slot].IsNull() {
		return "", pgerr.New(pgerr.NullValueNotAllowed, `cursor variable "%s" is null`, v.Name)
	}
	name := f.values[v.Slot].Str()
	if !f.session.HasCursor(name) {
		return "", pgerr.New(pgerr.InvalidCursorName, `cursor "%s" does not exist`, name)
	}
	return name, nil
}

// newCursorName returns the variable's value or, if it has none, a name that is free.
func (f *frame) newCursorName(v *plpgsql.Variable) (string, error) {
	if err := f.checkCursorType(v); err != nil {
		return "", err
	}
	if value := f.values[v.Slot]; !value.IsNull() {
		if value.Str() == "" || f.session.HasCursor(value.Str()) { // the empty name is the protocol's unnamed portal
			return "", pgerr.New(pgerr.DuplicateCursor, `cursor "%s" already in use`, value.Str())
		}
		return value.Str(), nil
	}
	if v.Constant {
		return "", pgerr.New(pgerr.ErrorInAssignment, `variable "%s" is declared CONSTANT`, v.Name)
	}
	for {
		f.cursors++
		if name := fmt.Sprintf("<unnamed portal %d>", f.cursors); !f.session.HasCursor(name) {
			return name, nil
		}
	}
}

// open opens a cursor. ofLoop is as in Cursor.
func (f *frame) open(s *plpgsql.Open, ofLoop bool) error {
	name, err := f.newCursorName(s.Cursor)
	if err != nil {
		return err
	}
	for i, arg := range s.Args {
		if err := f.assignExpression(plpgsql.Target{Variable: s.Cursor.Cursor.Params[i]}, arg); err != nil {
			return err
		}
	}
	if s.Source.Static != nil {
		// The cursor outlives the call, and so shares no plan with it.
		q := &query{Query: s.Source.Static, binding: binding{scope: s.Source.Static.Scope, frame: f}}
		err = f.openOver(Cursor{Name: name, OfLoop: ofLoop}, s.Scroll, f.staticStatement(q))
	} else {
		err = f.openDynamic(name, s)
	}
	if err == nil {
		f.values[s.Cursor.Slot] = types.NewString(name)
	}
	return err
}

func (f *frame) openDynamic(name string, s *plpgsql.Open) error {
	d, err := f.dynamicOf(s.Source)
	if err != nil {
		return err
	}
	defer d.memory.Release()
	if len(d.statements) != 1 {
		return pgerr.New(pgerr.InvalidCursorDefinition, "cannot open multi-query plan as cursor")
	}
	return f.openOver(Cursor{Name: name}, s.Scroll, f.dynamicStatement(d, d.statements[0].Stmt))
}

func (f *frame) openOver(cursor Cursor, scroll plpgsql.Scroll, s statement) error {
	n := s.node.GetSelectStmt()
	if n == nil || !executor.IsPlanned(s.node) {
		return pgerr.Unsupported("a cursor over %s", commandName(s.node))
	}
	locks := len(n.LockingClause) > 0
	if locks && scroll == plpgsql.WithScroll {
		return pgerr.Unsupported("DECLARE SCROLL CURSOR ... FOR UPDATE").WithDetail("Scrollable cursors must be READ ONLY.")
	}
	memory := f.session.Memory()
	defer memory.EndNested(memory.BeginNested())
	planned, err := s.prepare()
	if err != nil {
		return inQuery(s.text, err)
	}
	values := s.values()
	for i := range values {
		if err := memory.Take(int64(values[i].Size())); err != nil { // the cursor keeps the claim
			return err
		}
		values[i] = values[i].Clone()
	}
	cursor.Text = s.text
	cursor.Plan = planned
	cursor.Scrollable = !locks && scroll != plpgsql.NoScroll
	cursor.Start = func() (*executor.Run, error) { return f.conn.StartCursor(planned, values) }
	return f.inStatement(s.text, f.session.OpenCursor(cursor))
}

// move runs FETCH or MOVE. It returns the first row, or one of NULLs, and how many rows it passed.
func (f *frame) move(cursor *plpgsql.Variable, n *pg.FetchStmt) (*types.Record, int64, error) {
	name, err := f.cursorName(cursor)
	if err != nil {
		return nil, 0, err
	}
	n.Portalname = name
	node := &pg.Node{Node: &pg.Node_FetchStmt{FetchStmt: n}}
	memory := f.session.Memory()
	defer memory.EndNested(memory.BeginNested())
	// The cursor's query becomes the running statement, so this call's state is set aside meanwhile.
	if err := f.conn.Enter(!f.routine.IsVolatile(), 0); err != nil {
		return nil, 0, err
	}
	defer f.conn.Leave()
	var tag executor.Tag
	first, _, err := f.firstRow(func(into *sink) (err error) {
		into.describe(f.session.CommandColumns(node))
		tag, err = f.session.RunCommand(node, into.drain)
		return err
	}, 1)
	return first, tag.Rows, err
}

func (f *frame) fetch(s *plpgsql.Fetch) error {
	n := &pg.FetchStmt{Direction: s.Direction, HowMany: s.HowMany, Ismove: s.Into == nil}
	if s.Count != nil {
		count, err := f.required(s.Count, types.Int4, "relative or absolute cursor position is null")
		if err != nil {
			return err
		}
		n.HowMany = count.Int()
	}
	row, count, err := f.move(s.Cursor, n)
	if err != nil {
		return err
	}
	f.rowCount = count
	f.setFound(count > 0)
	return f.assignRow(s.Into, row)
}

func (f *frame) closeCursor(v *plpgsql.Variable) error {
	name, err := f.cursorName(v)
	if err != nil {
		return err
	}
	_, err = f.session.RunCommand(&pg.Node{Node: &pg.Node_ClosePortalStmt{ClosePortalStmt: &pg.ClosePortalStmt{Portalname: name}}}, nil)
	return err
}

func (f *frame) forCursor(s *plpgsql.ForCursor) error {
	cursor := s.Open.Cursor
	before := f.values[cursor.Slot]
	if err := f.open(s.Open, true); err != nil {
		return err
	}
	ran := false
	err := f.eachFetched(cursor, func(row *types.Record) error {
		ran = true
		if err := f.store(s.Record, types.NewRecord(row)); err != nil {
			return err
		}
		return f.iterate(&s.Loop)
	})
	closeErr := f.closeCursor(cursor) // even after an error, as it may belong to no transaction by now
	if err != nil && jumpOf(err) == nil && !errors.Is(err, errEnough) {
		return err
	}
	if closeErr != nil {
		return closeErr
	}
	f.values[cursor.Slot] = before
	return f.endLoop(ran, err)
}

func (f *frame) eachFetched(cursor *plpgsql.Variable, visit func(*types.Record) error) error {
	for {
		row, count, err := f.move(cursor, &pg.FetchStmt{Direction: pg.FetchDirection_FETCH_FORWARD, HowMany: 1})
		if err != nil || count == 0 {
			return err
		}
		if err := visit(row); err != nil {
			return err
		}
	}
}
