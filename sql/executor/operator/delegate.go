package operator

import (
	"slices"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/executor/fragment"
)

// In a cluster, a scan may send a fragment to the node that holds a shard. That node then filters the rows and, if the
// scan feeds an aggregation, returns partial aggregates in their place. The scanner is the txn package's handle on this.

// Fragment encodes the work for the next piece of the scan. Rows that come back are tested again.
func (s *scanner) Fragment() []byte {
	var grouping *fragment.Grouping
	if a := s.partials; a != nil && a.takesNewGroups() { // a partial aggregate cannot go to the overflow
		grouping = a.grouping()
	}
	return fragment.Encode(&s.p.Compiler, s.Scan, grouping)
}

// Merge takes the partial aggregates that a Fragment asked for.
func (s *scanner) Merge(summary []byte) error {
	a := s.partials
	return fragment.MergePartials(summary, &a.table, a.groupOfPartial)
}

// groupOfPartial finds or adds the group that has the given encoded keys and carried columns.
func (a *aggregator) groupOfPartial(values []byte) int {
	if a.hasOneGroup() {
		return 0
	}
	a.grouped.restore(values)
	key := a.keyFor(0)
	if group, found := a.table.Find(key); found {
		return group
	}
	return a.table.Insert(key, a.newGroup(0))
}

// source returns the scan that all of the aggregator's rows come from, or nil, and what is computed in between.
func (a *aggregator) source() (scan *plan.Scan, computed []plan.Assignment) {
	input := a.Input
	if project, ok := input.(*plan.Project); ok {
		input = project.Input
		computed = project.Compute
	}
	scan, _ = input.(*plan.Scan)
	return scan, computed
}

// acceptPartials lets other nodes aggregate their rows of the aggregator's scan, which must be compiled next.
func (a *aggregator) acceptPartials() {
	scan, computed := a.source()
	// Under EXPLAIN ANALYZE all rows must arrive, so that the scan's count of them is true.
	if scan == nil || scan.Ordered || a.Sets != nil || a.p.Measures != nil {
		return
	}
	for _, c := range computed {
		if c.Expr.Volatile() || c.Expr.HasSubquery() {
			return
		}
	}
	for _, c := range a.Calls {
		if c.Call.HasSubquery() || c.Filter.HasSubquery() {
			return
		}
	}
	a.p.partials = a
}

// grouping restates the aggregation in terms of the scan's own columns.
func (a *aggregator) grouping() *fragment.Grouping {
	_, computed := a.source()
	definitions := map[plan.Col]*plan.Expr{}
	for _, c := range computed {
		definitions[c.Col] = c.Expr.Substitute(definitions)
	}
	g := &fragment.Grouping{}
	for _, key := range a.p.columns.Refs(slices.Concat(a.Keys, a.Carried)) {
		g.Group = append(g.Group, key.Substitute(definitions))
	}
	for _, c := range a.Calls {
		c.Call = c.Call.Substitute(definitions)
		if c.Filter != nil {
			c.Filter = c.Filter.Substitute(definitions)
		}
		g.Calls = append(g.Calls, c)
	}
	return g
}
