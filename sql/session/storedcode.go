package session

import (
	"strings"
	"time"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/executor"
	"github.com/txdb/txdb/sql/executor/table"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/routine"
	"github.com/txdb/txdb/sql/session/settings"
	"github.com/txdb/txdb/sql/types"
)

// This file joins a session to the stored code that runs in it.

var (
	_ catalog.RoutineCaller = environment{}
	_ routine.Session       = environment{}
)

func (e environment) CallRoutine(r *catalog.Routine, call *function.Call, args []types.Value, emit function.Emit) (types.Value, error) {
	if e.s.reader != nil && r.IsVolatile() {
		return types.Null, e.s.client.RequireLeader()
	}
	return e.s.routines.Call(r, call, args, emit)
}

func (e environment) RequireExecute(r *catalog.Routine) error { return e.s.routines.RequireExecute(r) }

func (e environment) CheckRoutine(r *catalog.Routine) error {
	if !e.s.config.current.CheckFunctionBodies {
		return nil
	}
	return e.s.routines.Check(r)
}

func (e environment) RunBlock(body string) error { return e.s.routines.Do(body) }

func (e environment) CallTrigger(f table.Firing) ([]types.Value, error) { return e.s.routines.Fire(f) }

func (e environment) Subtransaction(run func() error) error {
	s, outer := e.s, len(e.s.tx.savepoints)
	if err := s.pushSavepoint(""); err != nil {
		return err
	}
	err := run()
	if err != nil {
		cause := pgerr.From(err)
		s.hideKeys(cause) // a handler can read the detail
		cause.Keys = nil
		err = cause
		s.rollbackTo(outer)
	}
	s.releaseFrom(outer)
	return err
}

// EndTransaction always leaves a transaction open, since the code that called it has yet to unwind.
func (e environment) EndTransaction(commit, chain bool) (err error) {
	s := e.s
	if len(s.tx.savepoints) > 0 {
		return pgerr.New(pgerr.InvalidTransactionTermination, "cannot end the transaction while a subtransaction is active")
	}
	reattach, err := s.portals.detachActive()
	defer reattach()
	if err != nil {
		return err
	}
	next := s.tx.modes
	s.conn.ReleaseSnapshots()
	if commit {
		err = s.commit()
	} else {
		s.rollback()
	}
	if !chain {
		next = defaultModes(s.config.current)
	}
	s.beginAt(time.Now(), next)
	return err
}

func (e environment) ApplyRoutineSettings(r *catalog.Routine, role catalog.OID) (restore func(), err error) {
	c := &e.s.config
	before := c.save()
	values, err := c.valuesIn(r, role)
	if err != nil {
		return nil, err
	}
	c.activate(values)
	if role != 0 {
		c.definers++
		c.callers = append(c.callers, before.current.Planner.User)
	}
	return func() {
		if role != 0 {
			c.definers--
			c.callers = c.callers[:len(c.callers)-1]
		}
		if c.current == values {
			c.activate(before.current) // the same pointer, so the caller's plans are still good
		} else {
			c.activate(c.valuesAfter(r, role, before))
		}
	}, nil
}

func (e environment) ActAs(role catalog.OID, searchPath string) (restore func(), err error) {
	c := &e.s.config
	before := c.save()
	values, err := c.valuesIn(&catalog.Routine{Settings: []string{"search_path=" + searchPath}}, role)
	if err != nil {
		return nil, err
	}
	c.activate(values)
	c.definers++
	return func() {
		c.definers--
		c.rollBackTo(before)
	}, nil
}

// valuesIn returns the settings that a routine runs under.
func (c *config) valuesIn(r *catalog.Routine, role catalog.OID) (values *settings.Values, err error) {
	values = c.current
	if role != 0 && role != values.Planner.User {
		acting := c.s.conn.Catalog().Role(role)
		if acting == nil {
			return nil, pgerr.New(pgerr.UndefinedObject, "role %d was concurrently dropped", role)
		}
		values = values.WithRole(acting)
	}
	for _, setting := range r.Settings {
		name, text, _ := strings.Cut(setting, "=")
		if settings.Lookup(name) == settings.Role && (role != 0 || c.definers > 0) {
			return nil, errSetInDefiner(settings.Role)
		}
		if current, known := values.Show(name); known && current == text {
			continue
		}
		values, err = c.setTo(name, text)(values)
		if err != nil {
			return nil, err
		}
	}
	return values, nil
}

// valuesAfter undoes valuesIn, and keeps what the routine has set. As in PostgreSQL, a SET
// outlasts the routine's own clause for that setting, and a SET LOCAL does not.
func (c *config) valuesAfter(r *catalog.Routine, role catalog.OID, before savedConfig) *settings.Values {
	values := c.current
	if role != 0 {
		values = values.WithRoleOf(before.current)
	}
	for _, setting := range r.Settings {
		name, _, _ := strings.Cut(setting, "=")
		source := before.current
		lasting, _ := c.lasting.Show(name)
		if lastingBefore, _ := before.lasting.Show(name); lasting != lastingBefore {
			source = c.lasting
		}
		if settings.Lookup(name) == settings.Role {
			values = values.WithRoleOf(source)
		} else if restored, err := values.Reset(name, source); err == nil { // source has held that value
			values = restored
		}
	}
	return values
}

func errSetInDefiner(setting *settings.Setting) error {
	return pgerr.New(pgerr.InsufficientPrivilege, `cannot set parameter "%s" within security-definer function`, setting.Name)
}

func (e environment) CommandColumns(node *pg.Node) (columns []executor.Column, returnsRows bool) {
	layout := e.s.layout(&statement{node: node, runBySession: true})
	return layout.Columns, layout.ReturnsRows
}

func (e environment) RunCommand(node *pg.Node, emit function.Emit) (executor.Tag, error) {
	return e.s.runCommand(&statement{node: node, runBySession: true}, nil, emit)
}

func (e environment) OpenCursor(cursor routine.Cursor) error {
	options := int32(cursorNoScroll)
	if cursor.Scrollable {
		options = cursorScroll
	}
	if err := e.s.portals.openCursor(cursor.Name, &statement{text: cursor.Text, plan: cursor.Plan}, options, cursor.Start); err != nil {
		return err
	}
	e.s.portals.named[cursor.Name].ofLoop = cursor.OfLoop
	return nil
}

func (e environment) HasCursor(name string) bool { return e.s.portals.named[name] != nil }
