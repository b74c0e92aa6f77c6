package operator

import (
	"slices"

	"github.com/txdb/txdb/internal/quota"
	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/executor/fragment"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/types"
)

// Fragment makes a scanner the txn.Delegation of its spans. Rows that come back are tested again.
func (s *scanner) Fragment() []byte {
	var grouping *fragment.Grouping
	if a := s.summarizer; a != nil && a.overflow == nil && !a.full() { // a partial cannot wait in the overflow
		grouping = a.grouping()
	}
	return fragment.Make(&s.p.Compiler, s.Scan, grouping)
}

// Merge takes the partial aggregates that a Fragment asked for.
func (s *scanner) Merge(summary []byte) error {
	a := s.summarizer
	identity := slices.Concat(a.Keys, a.Carried)
	values := make([]types.Value, len(identity))
	grown, err := fragment.EachPartial(summary, values, func() []function.Aggregate {
		for i, col := range identity {
			s.p.Slots[col] = values[i]
		}
		group := 0
		if len(a.Keys) > 0 {
			var known bool
			group, known = a.find(a.keyFor(0))
			if !known {
				group = a.addGroup(0, a.key)
			}
		}
		return a.states[group*len(a.calls):][:len(a.calls)]
	})
	if err != nil {
		return err
	}
	a.held += quota.Copies * int64(grown)
	return a.claim.Cover(s.p.memory, a.held)
}

// source returns the scan that all of the aggregator's rows come from, and what is computed in between.
func (a *aggregator) source() (*plan.Scan, []plan.Assignment) {
	input, computed := a.Input, []plan.Assignment(nil)
	if project, ok := input.(*plan.Project); ok {
		input, computed = project.Input, project.Compute
	}
	scan, _ := input.(*plan.Scan)
	return scan, computed
}

// acceptPartials lets other nodes aggregate their rows of the aggregator's scan, which must be compiled next.
// A plan that is being measured does not, so that the scan's count of rows is true.
func (a *aggregator) acceptPartials() {
	scan, computed := a.source()
	stays := func(c plan.Assignment) bool { return c.Expr.Volatile() || c.Expr.HasSubquery() }
	if scan == nil || scan.Ordered || a.Sets != nil || a.p.Measures != nil || slices.ContainsFunc(computed, stays) ||
		slices.ContainsFunc(a.Calls, func(c plan.AggregateCall) bool { return c.Call.HasSubquery() || c.Filter.HasSubquery() }) {
		return
	}
	a.p.summarizer = a
}

func (a *aggregator) grouping() *fragment.Grouping {
	_, computed := a.source()
	with := map[plan.Col]*plan.Expr{}
	for _, c := range computed {
		with[c.Col] = c.Expr.Substitute(with)
	}
	g := &fragment.Grouping{}
	for _, key := range a.p.columns.Refs(slices.Concat(a.Keys, a.Carried)) {
		g.Group = append(g.Group, key.Substitute(with))
	}
	for _, c := range a.Calls {
		c.Call = c.Call.Substitute(with)
		if c.Filter != nil {
			c.Filter = c.Filter.Substitute(with)
		}
		g.Calls = append(g.Calls, c)
	}
	return g
}
