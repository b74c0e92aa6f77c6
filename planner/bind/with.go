package bind

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/pgerr"
)

// cte is a WITH query that names can refer to.
type cte struct {
	node  *pg.CommonTableExpr
	scope *scope
	names []string
	// bound is nil until binding ends.
	bound   *plan.CTE
	binding bool
	noRows  bool
	// step is set while the recursive term is bound.
	step *recursiveStep
}

type recursiveStep struct {
	round plan.Col
	start *query
	// level is the scope around the recursive term, and scan its one reference.
	level *scope
	scan  *item
	trail *trail
	// previous is the trail's columns in the scan.
	previous []plan.Col
}

func (b *binder) with(s *scope, n *pg.WithClause) {
	var all []*cte
	for _, node := range n.GetCtes() {
		b.ctes++
		if b.ctes > maxCTEs {
			fail(-1, pgerr.StatementTooComplex, "a statement may have at most %d WITH queries", maxCTEs)
		}
		c := &cte{node: node.GetCommonTableExpr(), scope: s}
		if slices.ContainsFunc(all, func(other *cte) bool { return other.node.Ctename == c.node.Ctename }) {
			fail(c.node.Location, pgerr.DuplicateAlias, `WITH query name "%s" specified more than once`, c.node.Ctename)
		}
		all = append(all, c)
	}
	if n.GetRecursive() {
		s.ctes = all
	}
	for i, c := range all {
		if c.bound == nil {
			b.bindCTE(c, n.Recursive)
		}
		if !n.Recursive {
			s.ctes = all[:i+1]
		}
	}
}

func (b *binder) bindCTE(c *cte, recursive bool) {
	n := c.node
	selected := n.Ctequery.GetSelectStmt()
	if selected == nil && (c.scope.parent != nil || b.frozen != nil) {
		fail(n.Location, pgerr.FeatureNotSupported, "WITH clause containing a data-modifying statement must be at the top level")
	}
	c.binding = true
	var q *query
	if recursive && selected.GetOp() == pg.SetOperation_SETOP_UNION {
		q = b.recursiveUnion(c, selected)
	} else {
		q = b.anyStatement(c.scope, n.Ctequery)
	}
	if _, recurs := q.node.(*plan.Recursion); !recurs && (n.SearchClause != nil || n.CycleClause != nil) {
		fail(n.Location, pgerr.SyntaxError, "WITH query is not recursive")
	}
	c.binding, c.names, c.noRows = false, c.rename(q), selected == nil && len(q.cols) == 0
	c.bound = &plan.CTE{
		Branch: plan.Branch{Input: q.node, Cols: q.cols}, Name: n.Ctename, Writes: selected == nil,
		Materialize: n.Ctematerialized == pg.CTEMaterialize_CTEMaterializeAlways || plan.Volatile(q.node) || plan.LocksRows(q.node),
	}
	if selected == nil {
		b.statement.Writes = append(b.statement.Writes, c.bound)
	}
}

func (c *cte) rename(q *query) []string {
	aliases := Strings(c.node.Aliascolnames)
	if len(aliases) > len(q.names) {
		fail(c.node.Location, pgerr.InvalidColumnReference, `WITH query "%s" has %d columns available but %d columns specified`, c.node.Ctename, len(q.names), len(aliases))
	}
	return append(aliases, q.names[len(aliases):]...)
}

func (b *binder) recursiveUnion(c *cte, n *pg.SelectStmt) *query {
	s := &scope{parent: c.scope}
	b.with(s, n.WithClause)
	start := b.query(s, n.Larg, false)
	step := &recursiveStep{round: b.columnFor("round", integer(0)), start: start, level: s}
	c.step, c.names = step, c.rename(start)
	step.trail = b.trailOf(c)
	step.trail.extend(start, nil)
	next := b.query(s, n.Rarg, true)
	c.step = nil
	if len(step.previous) > 0 && len(next.cols) == len(c.names) {
		if !plan.SetOf(step.previous...).SubsetOf(plan.Output(next.node)) {
			fail(-1, pgerr.FeatureNotSupported, `with a SEARCH or CYCLE clause, the recursive reference to WITH query "%s" must be at the top level of its right-hand SELECT`, c.node.Ctename)
		}
		step.trail.extend(next, b.columns.Refs(step.previous))
	} else if step.scan == nil {
		start.cols, start.names = start.cols[:len(c.names)], start.names[:len(c.names)]
	}
	cols, branches := b.align("UNION", start, next)
	for i := 0; i < len(cols) && !n.All; i++ {
		requireEquality(b.columns.Ref(cols[i]))
	}
	q := &query{node: &plan.Append{Cols: cols, Branches: branches}, cols: cols, names: start.names}
	if step.scan == nil {
		if !n.All {
			q.node = &plan.Distinct{Input: q.node, Keys: cols}
		}
		return b.orderAndLimit(s, n, q)
	}
	name := c.node.Ctename
	switch {
	case len(n.SortClause) > 0:
		fail(-1, pgerr.FeatureNotSupported, "ORDER BY in a recursive query is not implemented")
	case n.LimitCount != nil || n.LimitOffset != nil:
		fail(-1, pgerr.FeatureNotSupported, "LIMIT in a recursive query is not implemented")
	case len(n.LockingClause) > 0:
		fail(-1, pgerr.FeatureNotSupported, "FOR UPDATE/SHARE in a recursive query is not implemented")
	case step.scan.nullable:
		fail(-1, pgerr.InvalidRecursion, `recursive reference to query "%s" must not appear within an outer join`, name)
	case next.unlockable == "aggregate functions":
		fail(-1, pgerr.InvalidRecursion, "aggregate functions are not allowed in a recursive query's recursive term")
	}
	for i, col := range cols {
		if first, overall := b.columns.Info[start.cols[i]], b.columns.Info[col]; first.Type.OID != overall.Type.OID || first.Typmod != overall.Typmod {
			pgerr.Raise(pgerr.New(pgerr.DatatypeMismatch, `recursive query "%s" column %d has type %s in non-recursive term but type %s overall`,
				name, i+1, first.Type.Format(first.Typmod), overall.Type.Format(overall.Typmod)).
				WithHint("Cast the output of the non-recursive term to the correct type."))
		}
	}
	q.node = &plan.Recursion{Cols: cols, Start: branches[0], Step: branches[1], Distinct: !n.All, Round: step.round}
	return q
}

func (s *scope) findCTE(name string) *cte {
	for level := s; level != nil; level = level.parent {
		for _, c := range level.ctes {
			if c.node.Ctename == name {
				return c
			}
		}
	}
	return nil
}

// copyColumns makes columns of the same types as cols.
func (b *binder) copyColumns(cols []plan.Col, names []string) []plan.Col {
	copies := make([]plan.Col, len(cols))
	for i, col := range cols {
		copies[i] = b.columnFor(names[i], b.columns.Ref(col))
	}
	return copies
}

func (b *binder) scanCTE(s *scope, c *cte, location int32) (plan.Node, *item) {
	name := c.node.Ctename
	switch {
	case c.step != nil:
		return b.scanPreviousRound(s, c, location)
	case c.binding && c.node.Ctequery.GetSelectStmt().GetOp() == pg.SetOperation_SETOP_UNION:
		fail(location, pgerr.InvalidRecursion, `recursive reference to query "%s" must not appear within its non-recursive term`, name)
	case c.binding:
		fail(c.node.Location, pgerr.InvalidRecursion, `recursive query "%s" does not have the form non-recursive-term UNION [ALL] recursive-term`, name)
	case c.bound == nil: // a later item of WITH RECURSIVE
		b.bindCTE(c, true)
	}
	if c.noRows {
		fail(location, pgerr.FeatureNotSupported, `WITH query "%s" does not have a RETURNING clause`, name)
	}
	c.bound.References++
	scan := &plan.CTEScan{CTE: c.bound, Cols: b.copyColumns(c.bound.Cols, c.names)}
	return scan, b.itemOf(name, &query{cols: scan.Cols, names: c.names})
}

func (b *binder) scanPreviousRound(s *scope, c *cte, location int32) (plan.Node, *item) {
	name, step := c.node.Ctename, c.step
	for level := s.parent; level != step.level; level = level.parent {
		if level == nil {
			fail(location, pgerr.FeatureNotSupported, "mutual recursion between WITH items is not implemented")
		} else if level.clause.name != "" && level.clause.name != fromClause {
			fail(location, pgerr.InvalidRecursion, `recursive reference to query "%s" must not appear within a subquery`, name)
		} else if level.nonMonotonic != "" {
			fail(location, pgerr.InvalidRecursion, `recursive reference to query "%s" must not appear within %s`, name, level.nonMonotonic)
		}
	}
	if step.scan != nil {
		fail(location, pgerr.InvalidRecursion, `recursive reference to query "%s" must not appear more than once`, name)
	}
	own := len(c.names)
	scan := &plan.WorkScan{Round: step.round, Cols: b.copyColumns(step.start.cols, slices.Concat(c.names, step.start.names[own:]))}
	step.scan, step.previous = b.itemOf(name, &query{cols: scan.Cols[:own], names: c.names}), scan.Cols[own:]
	for _, col := range step.previous {
		step.scan.unstarred = append(step.scan.unstarred, column{name: b.columns.Info[col].Name, col: col})
	}
	return step.trail.unfinished(scan), step.scan
}
