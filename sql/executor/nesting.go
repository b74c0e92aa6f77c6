package executor

import (
	"cmp"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/bind"
	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/executor/constraint"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/txn"
)

// Stored code runs statements in the middle of the statement that called it. A volatile routine's
// statements each take a snapshot, as a client's would. Those of any other read at their caller's.

// level is one depth of nested statements.
type level struct {
	// suspended is the statement that waits for this level, if any, and checks the constraint checks that it has queued.
	suspended  *Run
	checks     constraint.Suspended
	variables  bind.Variables
	actingRole catalog.OID

	readOnly bool
	// view is what a read-only level reads through. If no caller has one, the first statement takes it and sets ownsView.
	view     *txn.View
	ownsView bool
	// depth estimates the Go stack that this level and those around it take, in the units of plan.Statement.Depth.
	depth int
}

const (
	// maxDepth allows a small function some thousands of recursive calls.
	maxDepth      = 100_000
	depthPerLevel = 25
)

// Enter suspends the running statement, so that others can run until Leave. depth is that of the code that will run.
func (c *Conn) Enter(readOnly bool, depth int) error {
	next := level{suspended: c.running, variables: c.variables, actingRole: c.actingRole, readOnly: readOnly, depth: depthPerLevel + depth}
	if c.Nested() {
		next.depth += c.innermost().depth
	}
	if c.running != nil {
		next.depth += c.running.statement.bound.Depth
	}
	if next.depth > maxDepth {
		return pgerr.New(pgerr.StatementTooComplex, "stack depth limit exceeded")
	}
	switch {
	case !readOnly:
	case c.running != nil:
		next.view = c.running.view
	case c.Nested() && c.innermost().readOnly:
		next.view = c.innermost().view
	}
	next.checks = c.constraints.Suspend()
	c.levels = append(c.levels, next)
	c.running = nil
	c.variables = nil
	c.actingRole = 0
	return nil
}

// Leave resumes the statement that Enter suspended.
func (c *Conn) Leave() {
	left := c.innermost()
	if left.ownsView {
		left.view.Close()
	}
	c.constraints.Resume(left.checks)
	c.running = left.suspended
	c.variables = left.variables
	c.actingRole = left.actingRole
	*left = level{}
	c.levels = c.levels[:len(c.levels)-1]
}

// ReleaseSnapshots lets the transaction end while stored code runs. Only CALL statements may be waiting, which read nothing more.
func (c *Conn) ReleaseSnapshots() {
	c.running = nil
	for _, l := range c.levels {
		if run := l.suspended; run != nil && run.view != nil {
			run.view.Close()
			run.view = nil
		}
	}
}

// Nested reports whether stored code is running.
func (c *Conn) Nested() bool { return len(c.levels) > 0 }

func (c *Conn) innermost() *level { return &c.levels[len(c.levels)-1] }

// CallingRole returns the role that stored code would be called as. That is the user, except that a foreign key's action
// runs as the owner of the referencing table, and an AFTER trigger as the role that queued it.
func (c *Conn) CallingRole() catalog.OID { return cmp.Or(c.actingRole, c.session.Settings().User) }

// RefuseInReadOnlyCode fails if the innermost routine is not volatile, and so may not run the command.
func (c *Conn) RefuseInReadOnlyCode(command string) error {
	if c.Nested() && c.innermost().readOnly {
		return pgerr.New(pgerr.FeatureNotSupported, "%s is not allowed in a non-volatile function", command)
	}
	return nil
}

// viewOfCaller returns the view for a statement of a routine that is not volatile.
func (c *Conn) viewOfCaller(s *Statement) (*txn.View, error) {
	command := s.bound.Command
	if command == "SELECT" && len(s.bound.Writes) == 0 && plan.LocksRows(s.bound.Root) {
		command = "SELECT FOR UPDATE"
	}
	if command != "SELECT" || len(s.bound.Writes) > 0 {
		return nil, c.RefuseInReadOnlyCode(command)
	}
	l := c.innermost()
	if l.view == nil {
		view, err := c.txn.Statement()
		if err != nil {
			return nil, err
		}
		l.view = view
		l.ownsView = true
	}
	return l.view.Again(), nil
}

// PrepareNested is Prepare for a statement of stored code. Its columns may change when it is planned again.
func (c *Conn) PrepareNested(node *pg.Node, variables bind.Variables, params []*types.Type) (*Statement, error) {
	c.variables = variables
	defer func() { c.variables = nil }()
	s, err := c.Prepare(node, params)
	if err != nil {
		return nil, err
	}
	s.nested = true
	if run := s.utility; run != nil { // CREATE TABLE AS binds its query when it runs
		s.utility = func(params []types.Value, emit func([]types.Value) error) (Tag, error) {
			c.variables = variables
			defer func() { c.variables = nil }()
			return run(params, emit)
		}
	}
	return s, nil
}

// OutputArguments returns, for a CALL, the position of the argument that was written for each column, or -1.
func (s *Statement) OutputArguments() []int { return s.bound.OutputArguments }

// StartNested is Start for a statement of stored code. It asks for the values only once
// the statement is valid, since planning it again may change which variables it reads.
func (c *Conn) StartNested(s *Statement, values func() []types.Value) (*Run, error) {
	if s.utility != nil {
		return c.Start(s, values())
	}
	if err := s.validate(); err != nil {
		return nil, err
	}
	return c.startValid(s, values())
}
