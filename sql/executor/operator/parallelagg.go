package operator

import (
	"errors"
	"slices"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/eval"
	"github.com/txdb/txdb/sql/executor/spill"
	"github.com/txdb/txdb/sql/function"
)

// parallelAggregation has a team run an Aggregate node's input, from its first scan through filters, projections and
// probes of hash tables. Each worker aggregates its own rows, and the leader merges the groups. If anything goes wrong,
// such as an error or too many groups, nothing has been emitted yet, and the aggregation starts again in the plain way.
type parallelAggregation struct {
	*aggregator
	scan *plan.Scan
	// scanner and lookups are the leader's operators for the scan and the hash tables.
	scanner *scanner
	lookups map[*plan.Lookup]*lookup
	// parts holds the workers' aggregators during a run.
	parts []*aggregator
}

// groupBytes estimates what a group takes for its key, and for each function.
const groupBytes = 100

var errNotParallel = errors.New("the work must be done in the plain way")

// parallelAggregation returns nil if the node is not to run that way.
func (p *Program) parallelAggregation(a *aggregator) *parallelAggregation {
	g := &parallelAggregation{aggregator: a}
	// Under EXPLAIN ANALYZE all rows must pass the nodes that count them.
	if a.Sets != nil || p.Measures != nil || !g.accepts(a.Input) || !p.sharesScan(g.scan) {
		return nil
	}
	if g.scan.Needed.Has(g.scan.Table.Ref) || g.scan.Index != nil && g.scan.Index.RunsCode {
		return nil
	}
	for _, c := range a.table.Calls {
		if c.Call.Func.OID != 0 || c.Distinct || len(c.OrderBy) > 0 || !isParallelSafe(c.Filter) || !allParallelSafe(c.Call.Args) {
			return nil
		}
		if _, ok := c.NewState().(function.Mergeable); !ok {
			return nil
		}
	}
	// The leader merges each worker's groups by itself, which pays only if they are far fewer than the rows.
	tooMany := a.Rows*float64(groupBytes*(1+len(a.Calls))) > float64(p.hashBudget().Bytes) || a.Rows > max(1, g.scan.Entries/8)
	if tooMany && !p.conn.Parallelism().Forced {
		return nil
	}
	return g
}

func allParallelSafe(exprs []*plan.Expr) bool {
	return !slices.ContainsFunc(exprs, func(e *plan.Expr) bool { return !isParallelSafe(e) })
}

// accepts reports whether workers can run a part of the input. It notes the scan and the hash tables.
func (g *parallelAggregation) accepts(node plan.Node) bool {
	switch n := node.(type) {
	case *plan.Scan:
		if g.scan != nil { // the inner side of a nested loop
			return false
		}
		g.scan = n
		return isParallelSafe(n.Filter)
	case *plan.Filter, *plan.Project:
		parts := plan.PartsOf(n)
		return g.accepts(parts.Inputs[0]) && allParallelSafe(parts.Exprs)
	case *plan.Join:
		return n.Kind != plan.FullJoin && g.accepts(n.Left) && g.accepts(n.Right)
	case *plan.Lookup:
		if g.lookups == nil {
			g.lookups = map[*plan.Lookup]*lookup{}
		}
		g.lookups[n] = nil
		isBuiltOnce := plan.Free(n.Input).Empty() && !plan.ReadsCTE(n.Input) && !plan.Volatile(n.Input)
		return g.scan != nil && isBuiltOnce && !n.Merges && n.Condition == nil && allParallelSafe(n.Keys) && allParallelSafe(n.Probes)
	}
	return false
}

// adopt notes an operator that has been compiled, if it is one that the aggregation, which may be nil, needs.
func (g *parallelAggregation) adopt(operator any) {
	if g == nil {
		return
	}
	switch o := operator.(type) {
	case *scanner:
		if o.Scan == g.scan {
			g.scanner = o
		}
	case *lookup:
		if _, needed := g.lookups[o.node]; needed {
			g.lookups[o.node] = o
		}
	}
}

// instead returns the step to run in place of the aggregator's input.
func (g *parallelAggregation) instead(input step) step {
	return func() error {
		if !g.p.view.ReadsBatches() {
			return input()
		}
		err := g.run(input)
		if err != errNotParallel {
			return err
		}
		g.start()
		return input()
	}
}

func (g *parallelAggregation) run(input step) error {
	for _, l := range g.lookups {
		// An error in the data is raised only if a row probes the table.
		switch err := l.refresh(); {
		case eval.Deferrable(err) || err == nil && l.rows.Spilled():
			return errNotParallel
		case err != nil:
			return err
		}
	}
	s := g.scanner
	t := g.p.team(g.compile, func(t *task) error {
		if t.failed {
			return errNotParallel
		}
		s.countRows(len(t.rows))
		return nil
	})
	s.team = t
	defer func() {
		t.close()
		s.team = nil
		g.parts = nil
	}()
	if err := then(input, t.drain)(); err != nil {
		return err
	}
	if g.overflow != nil { // the scan has read some rows one by one, and a group cannot be merged into the overflow
		return errNotParallel
	}
	return g.merge()
}

// compile makes a worker's copy of the input and of the aggregation.
func (g *parallelAggregation) compile(w *Program) func(*task) error {
	w.partOf = g
	a := w.aggregator(g.Aggregate, nil)
	a.budget = spill.Budget{Bytes: g.budget.Bytes, Memory: w.memory}
	a.addKeylessGroups()
	g.parts = append(g.parts, a)
	consume := a.consumeUngrouped
	if !a.hasOneGroup() {
		consume = func() error {
			key := a.keyFor(0)
			group, found := a.table.Find(key)
			if !found && !a.takesNewGroups() {
				return errNotParallel
			}
			if !found {
				group = a.table.Insert(key, a.newGroup(0))
			}
			return a.table.Accumulate(group)
		}
	}
	input := w.build(g.Input, consume)
	return func(t *task) error {
		w.batch = t.rows
		return input()
	}
}

// merge adds the workers' groups to the leader's.
func (g *parallelAggregation) merge() error {
	for _, part := range g.parts {
		for n, group := range part.table.Groups() {
			if err := g.table.Merge(g.groupOfPartial(group.Values), part.table.States(n)); err != nil {
				return err
			}
			if g.table.Exceeds(&g.budget) {
				return errNotParallel
			}
		}
	}
	return nil
}

// workerOperator compiles, for a worker, the nodes that it runs in another way than the leader. For the others it returns nil.
func (p *Program) workerOperator(node plan.Node, emit step) step {
	switch n := node.(type) {
	case *plan.Scan:
		return p.batchScan(n, emit)
	case *plan.Lookup:
		return p.sharedLookup(p.partOf.lookups[n], emit)
	case *plan.Filter:
		if n.Verifies { // batchScan fails the task once there is anything to verify
			return p.build(n.Input, emit)
		}
	}
	return nil
}

// batchScan emits the rows of the worker's task.
func (p *Program) batchScan(n *plan.Scan, emit step) step {
	decode := p.columnDecoder(n)
	if residual := plan.Conjunction(n.Residual()); residual != nil {
		emit = when(p.Filter(residual), emit)
	}
	return func() error {
		for i := range p.batch {
			decode(p.batch.Value(i))
			if err := emit(); err != nil {
				return err
			}
		}
		if p.Deferred {
			return errNotParallel
		}
		return nil
	}
}

// sharedLookup probes a hash table that the leader has filled.
func (p *Program) sharedLookup(filled *lookup, emit step) step {
	n := filled.node
	l := &lookup{p: p, node: n, rows: filled.rows, collators: filled.collators, rowCodec: p.rowCodec(n.Keep), probes: p.List(n.Probes)}
	visit := l.visitor(emit)
	return func() error {
		values, anyNull, err := l.probes.Get()
		if err != nil || anyNull {
			return err
		}
		l.probe = l.encode(l.probe[:0], values)
		return l.rows.Probe(l.probe, visit)
	}
}
