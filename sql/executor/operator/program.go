// Package operator compiles a plan to closures and runs it.
//
// Rows are pushed. A node compiles to a function that, for each row, fills the
// node's slots and calls its parent's emit. An operator that holds rows back
// saves the slots that are still needed and restores them later. To stop early,
// emit returns an error that only the operator which wanted the stop knows.
package operator

import (
	"errors"
	"fmt"
	"time"

	"github.com/txdb/txdb/internal/quota"
	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/eval"
	"github.com/txdb/txdb/sql/executor/spill"
	"github.com/txdb/txdb/sql/executor/table"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/txn"
)

// Host is what operators need of the connection.
type Host interface {
	table.Conn
	Catalog() *catalog.Path
	Txn() *txn.Txn
	Budget() spill.Budget
	// SequenceRow returns a sequence's state as its one row.
	SequenceRow(*catalog.Relation) ([]types.Value, error)
	// CursorRow returns the row of a table that a cursor is on, where a view finds it, unless it is deleted.
	CursorRow(name string, table catalog.OID, view *txn.View) (_ txn.Ref, found bool, _ error)
	// Wrote reports how many rows of a table a statement wrote.
	Wrote(table *catalog.Relation, rows int64)
}

// step is a compiled node, or the parent's handling of one of its rows.
type step func() error

// Measure is what a node did, summed over its runs. Time excludes what its parents did meanwhile.
type Measure struct {
	Runs, Rows int64
	Time       time.Duration
}

// Program is a compiled statement. It can run many times, but one at a time.
type Program struct {
	eval.Compiler
	// Feed supplies the rows of a plan.Feed: it fills row and returns false at the end.
	Feed func(row []types.Value) (bool, error)
	// Measures is filled in if the program was compiled to measure.
	Measures map[plan.Node]*Measure

	host    Host
	memory  *quota.Account
	columns *plan.Columns
	view    *txn.View
	root    step
	deliver func([]types.Value) error
	written int64
	// releases free what operators keep between their runs within one statement.
	releases []func()
	ctes     map[*plan.CTE]*materialized
	writes   []*materialized
	rounds   map[plan.Col]**spill.Buffer
	// runs holds, while a correlated node is compiled, the count of runs for each column that it reads from outside.
	runs map[plan.Col]*int64
	// readsAll says that all rows of the node being compiled will be read, as under a sort.
	readsAll bool
	// detours lists those that are under way.
	detours []*detour
	// summarizer is for the next scan that is compiled.
	summarizer *aggregator
	// rowLocks holds the modes of the locking clauses, by the column of each table's row identity.
	rowLocks map[plan.Col]txn.RowMode
	// counted is the write whose rows go in the command tag.
	counted *plan.Modify
}

// Compile makes a program of an optimized statement.
func Compile(s *plan.Statement, env function.Env, host Host, measure bool) *Program {
	p := &Program{host: host, memory: env.Memory(), columns: s.Columns, ctes: map[*plan.CTE]*materialized{}, rounds: map[plan.Col]**spill.Buffer{}}
	p.Compiler = eval.Compiler{Env: env, Slots: make([]types.Value, len(s.Columns.Info)), Params: make([]types.Value, len(s.Params)), Query: p.query}
	if measure {
		p.Measures = map[plan.Node]*Measure{}
	}
	top := s.Root
	if project, ok := top.(*plan.Project); ok {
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
	p.view, p.deliver, p.written, p.Deferred = view, deliver, 0, false
	defer p.release()
	err := p.root()
	for _, write := range p.writes {
		if err == nil {
			err = write.refresh()
		}
	}
	return p.written, err
}

func (p *Program) release() {
	for _, release := range p.releases {
		release()
	}
	clear(p.Slots) // they pin the buffers that they were decoded from
	p.view, p.deliver = nil, nil
}

func (p *Program) onRelease(release func()) { p.releases = append(p.releases, release) }

// stop returns an error that is equal to no other.
func stop() error { return errors.New("enough rows") }

// unless turns the given stop into success.
func unless(err, stopped error) error {
	if err == stopped {
		return nil
	}
	return err
}

func (p *Program) build(node plan.Node, emit step) step {
	return p.measured(node, emit, func(emit step) step { return p.operator(node, emit) })
}

// reading sets readsAll, and returns a function that puts it back.
func (p *Program) reading(all bool) func() {
	previous := p.readsAll
	p.readsAll = all
	return func() { p.readsAll = previous }
}

func (p *Program) measured(node plan.Node, emit step, build func(step) step) step {
	if p.Measures == nil {
		return build(emit)
	}
	if p.Measures[node] == nil {
		p.Measures[node] = &Measure{}
	}
	m := p.Measures[node]
	var resumed time.Time
	run := build(func() error {
		m.Rows++
		m.Time += time.Since(resumed)
		defer func() { resumed = time.Now() }()
		return emit()
	})
	return func() error {
		m.Runs++
		resumed = time.Now()
		defer func() { m.Time += time.Since(resumed) }()
		return run()
	}
}

func (p *Program) operator(node plan.Node, emit step) step {
	switch n := node.(type) {
	case *plan.Scan:
		return p.scan(n, emit)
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
		return p.lookup(n).prober(emit)
	case *plan.Sort:
		defer p.reading(true)()
		return p.sort(n, emit)
	case *plan.Distinct:
		return p.distinct(n, emit)
	case *plan.Limit:
		defer p.reading(false)()
		return p.limit(n, emit)
	case *plan.Aggregate:
		defer p.reading(true)()
		return p.aggregate(n, emit)
	case *plan.Window:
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
		return p.modify(n, emit)
	}
	panic(fmt.Sprintf("cannot run %T", node))
}

// verify raises the error that a tentative condition put off, if its row has come this far.
func (p *Program) verify(n *plan.Filter, emit step) step {
	tested := when(p.LazyFilter(n.Condition), emit)
	return p.build(n.Input, func() error {
		if p.Deferred {
			return tested()
		}
		return emit()
	})
}

func when(test eval.Test, next step) step {
	return func() error {
		if ok, err := test(); !ok || err != nil {
			return err
		}
		return next()
	}
}

func then(first, next step) step {
	return func() error {
		if err := first(); err != nil {
			return err
		}
		return next()
	}
}
