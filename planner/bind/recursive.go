package bind

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/pgerr"
)

// recursiveStep is what the recursive term needs to refer to its own WITH query.
type recursiveStep struct {
	round plan.Col
	start *query // the non-recursive term
	// level is the scope around the recursive term. scan is the term's one reference, or nil while there is none.
	level       *scope
	scan        *fromItem
	searchCycle *searchCycle
	// previous holds the scan's columns for SEARCH and CYCLE.
	previous []plan.Col
}

// recursiveUnion binds a UNION in WITH RECURSIVE. If its right side does not refer to c, it is an ordinary union.
func (b *binder) recursiveUnion(c *cte, n *pg.SelectStmt) *query {
	s := &scope{parent: c.scope}
	b.with(s, n.WithClause)
	start := b.query(s, n.Larg, resolveOutputs)
	step := &recursiveStep{round: b.columnFor("round", integer(0)), start: start, level: s}
	c.step = step
	c.names = c.rename(start)
	step.searchCycle = b.searchCycleOf(c)
	step.searchCycle.extend(start, nil)
	next := b.query(s, n.Rarg, keepUntyped)
	c.step = nil

	recursive := step.scan != nil
	switch {
	case len(step.previous) > 0 && len(next.cols) == len(c.names):
		if !plan.SetOf(step.previous...).SubsetOf(plan.Output(next.node)) {
			fail(noLocation, pgerr.FeatureNotSupported, `with a SEARCH or CYCLE clause, the recursive reference to WITH query "%s" `+
				"must be at the top level of its right-hand SELECT", c.node.Ctename)
		}
		step.searchCycle.extend(next, b.columns.Refs(step.previous))
	case !recursive: // drop the columns of SEARCH and CYCLE, which the caller then refuses
		start.cols = start.cols[:len(c.names)]
		start.names = start.names[:len(c.names)]
	}
	cols, branches := b.unifyBranches("UNION", start, next, n.All)
	if !n.All {
		for _, col := range cols {
			b.requireEquality(b.columns.Ref(col))
		}
	}
	q := &query{cols: cols, names: start.names}
	if !recursive {
		q.node = &plan.Append{Cols: cols, Branches: branches}
		if !n.All {
			q.node = &plan.Distinct{Input: q.node, Keys: cols}
		}
		return b.orderAndLimit(s, n, q)
	}
	checkRecursiveForm(c.node.Ctename, n, step, next)
	b.checkRecursiveTypes(c.node.Ctename, start.cols, cols)
	q.node = &plan.Recursion{Cols: cols, Start: branches[0], Step: branches[1], Distinct: !n.All, Round: step.round}
	return q
}

// checkRecursiveForm refuses the clauses that a recursive union n, with the recursive term next, cannot have.
func checkRecursiveForm(name string, n *pg.SelectStmt, step *recursiveStep, next *query) {
	switch {
	case len(n.SortClause) > 0:
		fail(noLocation, pgerr.FeatureNotSupported, "ORDER BY in a recursive query is not implemented")
	case n.LimitCount != nil || n.LimitOffset != nil:
		fail(noLocation, pgerr.FeatureNotSupported, "LIMIT in a recursive query is not implemented")
	case len(n.LockingClause) > 0:
		fail(noLocation, pgerr.FeatureNotSupported, "FOR UPDATE/SHARE in a recursive query is not implemented")
	case step.scan.nullable:
		fail(noLocation, pgerr.InvalidRecursion, `recursive reference to query "%s" must not appear within an outer join`, name)
	case next.unlockable == aggregateFunctions:
		fail(noLocation, pgerr.InvalidRecursion, "aggregate functions are not allowed in a recursive query's recursive term")
	}
}

// checkRecursiveTypes requires the union to have the types of its non-recursive term, since the recursive term was bound with those.
func (b *binder) checkRecursiveTypes(name string, start, union []plan.Col) {
	for i, col := range union {
		first := b.columns.Info[start[i]]
		overall := b.columns.Info[col]
		if first.Type.OID != overall.Type.OID || first.Typmod != overall.Typmod {
			pgerr.Raise(pgerr.New(pgerr.DatatypeMismatch,
				`recursive query "%s" column %d has type %s in non-recursive term but type %s overall`,
				name, i+1, first.Type.Format(first.Typmod), overall.Type.Format(overall.Typmod)).
				WithHint("Cast the output of the non-recursive term to the correct type."))
		}
		if had, has := b.columns.Ref(start[i]).Collation(), b.columns.Ref(col).Collation(); b.definition == nil && !had.Same(has) {
			pgerr.Raise(pgerr.New(pgerr.CollationMismatch,
				`recursive query "%s" column %d has collation "%s" in non-recursive term but collation "%s" overall`,
				name, i+1, had.Name, has.Name).WithHint("Use the COLLATE clause to set the collation of the non-recursive term."))
		}
	}
}

// scanPreviousRound binds a recursive term's reference to its own WITH query.
func (b *binder) scanPreviousRound(s *scope, c *cte, location int32) (plan.Node, *fromItem) {
	name, step := c.node.Ctename, c.step
	for level := s.parent; level != step.level; level = level.parent {
		if level == nil {
			fail(location, pgerr.FeatureNotSupported, "mutual recursion between WITH items is not implemented")
		}
		if level.clause.name != "" && level.clause.name != fromClause {
			fail(location, pgerr.InvalidRecursion, `recursive reference to query "%s" must not appear within a subquery`, name)
		}
		if level.nonMonotonic != "" {
			fail(location, pgerr.InvalidRecursion, `recursive reference to query "%s" must not appear within %s`, name, level.nonMonotonic)
		}
	}
	if step.scan != nil {
		fail(location, pgerr.InvalidRecursion, `recursive reference to query "%s" must not appear more than once`, name)
	}
	own := len(c.names)
	names := slices.Concat(c.names, step.start.names[own:])
	scan := &plan.WorkScan{Round: step.round, Cols: b.copyColumns(step.start.cols, names)}
	step.scan = b.itemOf(name, &query{cols: scan.Cols[:own], names: c.names})
	step.previous = scan.Cols[own:]
	for _, col := range step.previous {
		step.scan.unstarred = append(step.scan.unstarred, column{name: b.columns.Info[col].Name, col: col})
	}
	return step.searchCycle.withoutCycles(scan), step.scan
}
