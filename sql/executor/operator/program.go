// Package operator runs plans. Compile turns an optimized statement into a Program, which can then Run many times.
//
// A program is a tree of closures that push rows upwards. It has one array of values, Slots, with a slot for
// each column of the statement. Compiling a node takes the parent's emit function and returns a function that
// runs the node: for each row, that fills the node's slots and calls emit. No row is copied between operators.
//
// An operator that holds rows back, such as a sort, encodes the slots that are still needed and restores them
// later: see rowCodec. An operator that wants no more rows, such as a limit, returns an error of its own from
// emit, and ignores that error when it comes back from its input: see newStopError.
package operator

import (
	"errors"
	"fmt"

	"github.com/txdb/txdb/internal/quota"
	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/eval"
	"github.com/txdb/txdb/sql/executor/counters"
	"github.com/txdb/txdb/sql/executor/spill"
	"github.com/txdb/txdb/sql/executor/table"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/txn"
)

// Conn is what operators need of the connection.
type Conn interface {
	table.Conn
	// LockChild locks a table for a command that writes it through an ancestor. It binds the table unless known is still its descriptor.
	LockChild(ancestor, table catalog.OID, known *catalog.Relation, command string) (*plan.Child, error)
	Budget() spill.Budget
	Parallelism() Parallelism
	// RequireLeader fails on a cluster's reader.
	RequireLeader() error
	// SequenceRow returns a sequence's state as its one row.
	SequenceRow(*catalog.Relation) ([]types.Value, error)
	// CursorRow returns the row of a table that a cursor is on, where a view finds it, unless it is deleted.
	CursorRow(name string, table catalog.OID, view *txn.View) (_ txn.Ref, found bool, _ error)
	// Fire calls a trigger. For a BEFORE ROW trigger it returns the row to write, or nil to skip the write.
	Fire(table.Firing) ([]types.Value, error)
	CallingRole() catalog.OID
	// Backfilled counts a row that is added to a new index.
	Backfilled()
	Counts() *counters.Conn
	// Wrote reports how many rows of a table a statement wrote.
	Wrote(table *catalog.Relation, rows int64)
}

// step is a compiled node, which produces all its rows, or a parent's emit function, which handles the row in the slots.
type step func() error

// Program is a compiled statement. It can run many times, but one at a time.
type Program struct {
	eval.Compiler
	// Feed supplies the rows of a plan.Feed: it fills row and returns false at the end.
	Feed func(row []types.Value) (bool, error)
	// Measures is filled in if the program was compiled to measure.
	Measures map[plan.Node]*Measure
	// RowsRead counts the rows and index entries that the last run has scanned.
	RowsRead int64

	conn    Conn
	memory  *quota.Account
	columns *plan.Columns
	view    *txn.View
	root    step
	deliver func([]types.Value) error
	written int64
	// releases free, at the end of a statement, what operators have kept between their runs.
	releases []func()
	// writes holds the data-modifying WITH queries.
	writes []*materialized
	// backups lists the copies of the slots that rechecks have made and not yet restored.
	backups []*slotBackup
	// rowLocks holds the modes of the locking clauses, by the column of each table's row identity.
	rowLocks map[plan.Col]txn.RowMode
	parents  []plan.Link
	// counted is the write whose rows go in the command tag.
	counted *plan.Modify
	// partOf is set in a copy of the program that works for a parallel aggregation. task is its present one.
	partOf *parallelAggregation
	task   *task

	// The rest is used only while nodes are compiled.

	ctes map[*plan.CTE]*materialized
	// rounds points to the variable that holds each recursion's previous round, by its Round column.
	rounds map[plan.Col]**spill.Buffer
	// runs holds, within a volatile correlated node, a counter of runs for each column that it reads from outside.
	runs map[plan.Col]*int64
	// familyWrites lists the writes to tables with children.
	familyWrites []*modifier
	// readsAll says that all rows of the node being compiled will be read, as under a sort.
	readsAll bool
	// partials, if set, is the aggregation directly above the next scan to be compiled.
	partials *aggregator
	// parallel is that of the innermost aggregation whose input is being compiled.
	parallel *parallelAggregation
}

// Compile makes a program of an optimized statement. With measure, the program fills in Measures for EXPLAIN ANALYZE.
func Compile(s *plan.Statement, env function.Env, conn Conn, measure bool) *Program {
	p := &Program{
		conn:    conn,
		memory:  env.Memory(),
		columns: s.Columns,
		parents: s.Parents,
		ctes:    map[*plan.CTE]*materialized{},
		rounds:  map[plan.Col]**spill.Buffer{},
	}
	p.Compiler = eval.Compiler{
		Env:    env,
		Slots:  make([]types.Value, len(s.Columns.Info)),
		Params: make([]types.Value, len(s.Params)),
		Query:  p.query,
	}
	if measure {
		p.Measures = map[plan.Node]*Measure{}
	}
	top := s.Root
	if project, ok := top.(*plan.Project); ok { // RETURNING
		top = project.Input
	}
	p.counted, _ = top.(*plan.Modify)
	row := make([]types.Value, len(s.Output))
	emit := func() error {
		for i, col := range s.Output {
			row[i] = p.Slots[col]
		}
		return p.deliver(row)
	}
	if !s.ReturnsRows {
		emit = func() error { return nil }
	}
	p.root = p.build(s.Root, emit)
	for _, write := range s.Writes {
		p.writes = append(p.writes, p.materialized(write))
	}
	return p
}

// Run runs the statement through a view, with the values in Params, and
// returns how many rows its main write affected. deliver's row is reused.
func (p *Program) Run(view *txn.View, deliver func(row []types.Value) error) (int64, error) {
	p.view = view
	p.deliver = deliver
	p.written = 0
	p.RowsRead = 0
	p.Deferred = false
	defer p.release()
	for _, newest := range p.parents {
		if err := table.ReadChildren(view, newest); err != nil {
			return 0, err
		}
	}
	if err := p.root(); err != nil {
		return p.written, err
	}
	for _, write := range p.writes { // run those that nothing has read
		if err := write.refresh(); err != nil {
			return p.written, err
		}
	}
	return p.written, nil
}

func (p *Program) release() {
	for _, release := range p.releases {
		release()
	}
	clear(p.Slots) // they pin the buffers that they were decoded from
	p.view = nil
	p.deliver = nil
}

func (p *Program) onRelease(release func()) { p.releases = append(p.releases, release) }

// newStopError returns an error that is equal to no other. An operator ends its input early by returning it from emit.
func newStopError() error { return errors.New("enough rows") }

// ignoreStop turns an operator's own stop error into success.
func ignoreStop(err, stopped error) error {
	if err == stopped {
		return nil
	}
	return err
}

// build compiles a node to a step that calls emit for each of the node's rows.
func (p *Program) build(node plan.Node, emit step) step {
	return p.measured(node, emit, func(emit step) step { return p.operator(node, emit) })
}

// setReadsAll sets readsAll, and returns a function that puts it back.
func (p *Program) setReadsAll(all bool) (restore func()) {
	previous := p.readsAll
	p.readsAll = all
	return func() { p.readsAll = previous }
}

func (p *Program) operator(node plan.Node, emit step) step {
	if p.partOf != nil {
		if run := p.workerOperator(node, emit); run != nil {
			return run
		}
	}
	switch n := node.(type) {
	case *plan.Scan:
		return p.unlessUnidentified(n.Table, p.scan(n, emit))
	case *plan.Values:
		return p.values(n, emit)
	case *plan.Feed:
		return p.feed(n, emit)
	case *plan.Filter:
		if n.Verifies {
			return p.verify(n, emit)
		}
		return p.build(n.Input, when(p.Filter(n.Condition), emit))
	case *plan.Project:
		return p.build(n.Input, then(p.Assign(n.Compute), emit))
	case *plan.ProjectSet:
		return p.projectSet(n, emit)
	case *plan.Join:
		return p.join(n, emit)
	case *plan.Lookup:
		if n.Merges {
			return p.mergeJoin(n, emit)
		}
		return p.lookup(n).probeStep(emit)
	case *plan.Sort:
		defer p.setReadsAll(p.readsAll || n.Presorted == 0)()
		return p.sort(n, emit)
	case *plan.Distinct:
		return p.distinct(n, emit)
	case *plan.Limit:
		defer p.setReadsAll(false)()
		return p.limit(n, emit)
	case *plan.Aggregate:
		defer p.setReadsAll(p.readsAll || !n.Sorted)()
		return p.aggregate(n, emit)
	case *plan.Window:
		if n.OnlyRanks() {
			return p.ranks(n, emit)
		}
		return p.window(n, emit)
	case *plan.Append:
		return p.append(n, emit)
	case *plan.Recursion:
		return p.recursion(n, emit)
	case *plan.WorkScan:
		return p.workScan(n, emit)
	case *plan.CTEScan:
		return p.cteScan(n, emit)
	case *plan.LockRows:
		return p.lockRows(n, emit)
	case *plan.Modify:
		if len(n.Actions) > 0 && n.Actions[0].Kind == plan.DoBackfill {
			return p.backfill(n)
		}
		return p.modify(n, emit)
	}
	panic(fmt.Sprintf("cannot run %T", node))
}

// verify compiles a filter whose condition was already tested tentatively. It does nothing until some tentative
// condition has ignored an error. From then on it tests each row, and so raises the error if its row comes this far.
func (p *Program) verify(n *plan.Filter, emit step) step {
	tested := when(p.LazyFilter(n.Condition), emit)
	return p.build(n.Input, func() error {
		if p.Deferred {
			return tested()
		}
		return emit()
	})
}

// when returns a step that runs next if the test passes.
func when(test eval.Test, next step) step {
	return func() error {
		if ok, err := test(); !ok || err != nil {
			return err
		}
		return next()
	}
}

// then returns a step that runs two steps in turn.
func then(first, next step) step {
	return func() error {
		if err := first(); err != nil {
			return err
		}
		return next()
	}
}
