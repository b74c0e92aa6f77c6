package operator

import (
	"errors"
	"slices"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/eval"
	"github.com/txdb/txdb/sql/executor/counters"
	"github.com/txdb/txdb/sql/executor/spill"
	"github.com/txdb/txdb/sql/function"
)

// parallelAggregation has a team run an Aggregate node's input, from its large scans through filters, projections, UNION ALL and
// probes of hash tables. Each worker aggregates its own rows, and the leader merges the groups. If anything goes wrong,
// such as an error or too many groups, nothing has been emitted yet, and the aggregation starts again in the plain way.
type parallelAggregation struct {
	*aggregator
	// scanners and lookups hold the leader's operators for the scans that are shared, and for the hash tables.
	scanners map[*plan.Scan]*scanner
	// allScanners also has those that the leader runs alone.
	allScanners map[*plan.Scan]*scanner
	// entries estimates what those scans read.
	entries float64
	lookups map[*plan.Lookup]*lookup
	// parts holds the workers' aggregators during a run.
	parts []*aggregator
}

var errNotParallel = errors.New("the work must be done in the plain way")

// parallelAggregation returns nil if the node is not to run that way.
func (p *Program) parallelAggregation(a *aggregator) *parallelAggregation {
	g := &parallelAggregation{aggregator: a}
	// Under EXPLAIN ANALYZE all rows must pass the nodes that count them.
	if a.Sets != nil || p.Measures != nil || !g.accepts(a.Input) || g.scanners == nil {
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
	tooMany := a.groupsBytes() > float64(p.hashBudget().Bytes) || a.Rows > max(1, g.entries/8)
	if tooMany && !p.conn.Parallelism().Forced {
		return nil
	}
	return g
}

func allParallelSafe(exprs []*plan.Expr) bool {
	return !slices.ContainsFunc(exprs, func(e *plan.Expr) bool { return !isParallelSafe(e) })
}

// accepts reports whether workers can run a part of the input. It notes the scans to share and the hash tables.
func (g *parallelAggregation) accepts(node plan.Node) bool {
	switch n := node.(type) {
	case *plan.Scan:
		put(&g.allScanners, n)
		runsCode := n.Index != nil && n.Index.RunsCode
		if g.p.sharesScan(n) && isParallelSafe(n.Filter) && !n.Needed.Has(n.Table.Ref) && !runsCode {
			put(&g.scanners, n)
			g.entries += n.Entries
		}
		return !n.Filter.Volatile() // the leader runs the others, and may have to do so again
	case *plan.Filter, *plan.Project:
		parts := plan.PartsOf(n)
		return g.accepts(parts.Inputs[0]) && allParallelSafe(parts.Exprs)
	case *plan.Append:
		return !n.Merges && !slices.ContainsFunc(n.Branches, func(b plan.Branch) bool { return !g.accepts(b.Input) })
	case *plan.Join:
		return n.FollowsLeft() && g.accepts(n.Left) && g.acceptsProbe(n.Right)
	}
	return false
}

// acceptsProbe is accepts for the inner side of a join.
func (g *parallelAggregation) acceptsProbe(node plan.Node) bool {
	switch n := node.(type) {
	case *plan.Filter:
		return g.acceptsProbe(n.Input) && isParallelSafe(n.Condition)
	case *plan.Lookup:
		put(&g.lookups, n)
		isBuiltOnce := plan.Free(n.Input).Empty() && !plan.ReadsCTE(n.Input) && !plan.Volatile(n.Input)
		return isBuiltOnce && !n.Merges && n.Condition == nil && allParallelSafe(n.Probes)
	}
	return false
}

// put adds a key with no value yet to a map that is made on first use.
func put[K comparable, V any](m *map[K]*V, key K) {
	if *m == nil {
		*m = map[K]*V{}
	}
	(*m)[key] = nil
}

// adopt notes an operator that has been compiled, if it is one that the aggregation, which may be nil, needs.
func (g *parallelAggregation) adopt(operator any) {
	if g == nil {
		return
	}
	switch o := operator.(type) {
	case *scanner:
		if _, needed := g.scanners[o.Scan]; needed {
			g.scanners[o.Scan] = o
		}
		if _, needed := g.allScanners[o.Scan]; needed {
			g.allScanners[o.Scan] = o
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

func (g *parallelAggregation) run(input step) (err error) {
	for _, l := range g.lookups {
		// An error in the data is raised only if a row probes the table.
		switch err := l.refresh(); {
		case eval.Deferrable(err) || err == nil && l.rows.Spilled():
			return errNotParallel
		case err != nil:
			return err
		}
	}
	if g.p.Deferred { // a hash table may hold rows that have yet to be verified
		return errNotParallel
	}
	t := g.p.team(g.compile, func(t *task) error {
		if t.failed {
			return errNotParallel
		}
		t.scanner.countRows(len(t.rows))
		return nil
	})
	g.setTeam(t)
	counted := g.countedReads()
	defer func() {
		if err == errNotParallel { // the plain way counts them again
			for tally, reads := range counted {
				tally.RestoreReads(reads)
			}
		}
		t.close()
		g.setTeam(nil)
		g.parts = nil
	}()
	if err := then(input, t.drain)(); err != nil {
		return err
	}
	if g.overflow != nil { // the leader has read some rows one by one, and a group cannot be merged into the overflow
		return errNotParallel
	}
	return g.merge()
}

// countedReads returns what the tallies of the scans hold so far.
func (g *parallelAggregation) countedReads() map[*counters.Tally]counters.Reads {
	counted := map[*counters.Tally]counters.Reads{}
	for _, s := range g.allScanners {
		if s == nil { // as for a system view
			continue
		}
		for _, tally := range s.counts.scans {
			counted[tally] = tally.Reads()
		}
	}
	return counted
}

func (g *parallelAggregation) setTeam(t *team) {
	for _, s := range g.scanners {
		s.team = t
	}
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
	if g.onlyCountsRows() {
		return func(t *task) error { return a.table.AddRows(0, len(t.rows)) }
	}
	input := w.build(g.Input, consume)
	return func(t *task) error {
		w.task = t
		return input()
	}
}

// onlyCountsRows reports whether the result is count(*) of all that the scan reads, so that no row need be looked at.
func (g *parallelAggregation) onlyCountsRows() bool {
	needsRow := func(c plan.AggregateCall) bool {
		return c.Call.Func.Name != "count" || len(c.Call.Args) > 0 || c.Filter != nil
	}
	scan, isScan := g.Input.(*plan.Scan)
	return isScan && len(scan.Residual()) == 0 && g.hasOneGroup() && !slices.ContainsFunc(g.Calls, needsRow)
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
	case *plan.Append:
		if n.Pruning != nil { // the leader prunes
			return p.append(&plan.Append{Cols: n.Cols, Branches: n.Branches}, emit)
		}
	case *plan.Lookup:
		return p.sharedLookup(p.partOf.lookups[n], emit)
	case *plan.Filter:
		if n.Verifies { // batchScan fails the task once there is anything to verify
			return p.build(n.Input, emit)
		}
	}
	return nil
}

// batchScan emits the rows of the worker's task, if they are that scan's.
func (p *Program) batchScan(n *plan.Scan, emit step) step {
	shared := p.partOf.scanners[n]
	if shared == nil {
		return func() error { return nil }
	}
	decode := p.columnDecoder(n)
	if residual := plan.Conjunction(n.Residual()); residual != nil {
		emit = when(p.Filter(residual), emit)
	}
	return func() error {
		if p.task.scanner != shared {
			return nil
		}
		rows := p.task.rows
		for i := range rows {
			decode(rows.Value(i))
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
