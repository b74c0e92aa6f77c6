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
	scope *scope // the level that has the WITH clause
	names []string
	// binding is set while the query is bound. bound is nil until that ends.
	binding bool
	bound   *plan.CTE
	// noRows marks a write without RETURNING.
	noRows bool
	// step is set while the recursive term is bound.
	step *recursiveStep
}

// with binds a WITH clause, which may be nil. Each query sees the earlier ones or, with RECURSIVE, all of them.
func (b *binder) with(s *scope, n *pg.WithClause) {
	var all []*cte
	for _, node := range n.GetCtes() {
		b.ctes++
		if b.ctes > maxCTEs {
			fail(noLocation, pgerr.StatementTooComplex, "a statement may have at most %d WITH queries", maxCTEs)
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
		if c.bound == nil { // or else an earlier query has referred to it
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
	writes := selected == nil
	if writes && (c.scope.parent != nil || b.definition != nil) {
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
	c.binding = false
	c.names = c.rename(q)
	c.noRows = writes && len(q.cols) == 0
	c.bound = &plan.CTE{
		Branch:      plan.Branch{Input: q.node, Cols: q.cols},
		Name:        n.Ctename,
		Writes:      writes,
		Materialize: n.Ctematerialized == pg.CTEMaterialize_CTEMaterializeAlways || plan.Volatile(q.node) || plan.LocksRows(q.node),
	}
	if writes {
		b.statement.Writes = append(b.statement.Writes, c.bound)
	}
}

// rename returns the names of q's outputs under the WITH query's column list.
func (c *cte) rename(q *query) []string {
	aliases := Strings(c.node.Aliascolnames)
	if len(aliases) > len(q.names) {
		fail(c.node.Location, pgerr.InvalidColumnReference,
			`WITH query "%s" has %d columns available but %d columns specified`, c.node.Ctename, len(q.names), len(aliases))
	}
	return append(aliases, q.names[len(aliases):]...)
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

// scanCTE binds a reference to a WITH query.
func (b *binder) scanCTE(s *scope, c *cte, location int32) (plan.Node, *fromItem) {
	name := c.node.Ctename
	switch {
	case c.step != nil:
		return b.scanPreviousRound(s, c, location)
	case c.binding && c.node.Ctequery.GetSelectStmt().GetOp() == pg.SetOperation_SETOP_UNION:
		fail(location, pgerr.InvalidRecursion, `recursive reference to query "%s" must not appear within its non-recursive term`, name)
	case c.binding:
		fail(c.node.Location, pgerr.InvalidRecursion,
			`recursive query "%s" does not have the form non-recursive-term UNION [ALL] recursive-term`, name)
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
