package bind

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// orderKey is an output to sort by.
type orderKey struct {
	output int
	order  types.KeyOrder
}

func (b *binder) orderBy(s *scope, n *pg.SelectStmt, outputs *outputList) []orderKey {
	var keys []orderKey
	for _, node := range n.SortClause {
		i := outputs.findOrAdd(s, node.GetSortBy().Node, "ORDER BY")
		requireOrder(outputs.exprs[i])
		if !slices.ContainsFunc(keys, func(k orderKey) bool { return k.output == i }) {
			keys = append(keys, orderKey{i, b.sortOrder(node.GetSortBy(), outputs.exprs[i])})
		}
	}
	return keys
}

// sortOrder returns the order of an ORDER BY item whose expression is key.
func (b *binder) sortOrder(by *pg.SortBy, key *plan.Expr) types.KeyOrder {
	desc := by.SortbyDir == pg.SortByDir_SORTBY_DESC
	if by.SortbyDir == pg.SortByDir_SORTBY_USING {
		_, name := splitOperator(b.operatorName(by.UseOp, by.Location))
		if (name == "~<~" || name == "~>~") && key.Type.Category == types.CategoryString { // these compare bytes
			return KeyOrder(name == "~>~", by.SortbyNulls)
		}
		if name != "<" && name != ">" {
			fail(by.Location, pgerr.WrongObjectType, "operator %s is not a valid ordering operator", name)
		}
		desc = name == ">"
	}
	order := KeyOrder(desc, by.SortbyNulls)
	order.Collator = b.sortCollator(key)
	return order
}

// KeyOrder returns the order of a sort key. Unless nulls says otherwise, NULL sorts as the largest value.
func KeyOrder(desc bool, nulls pg.SortByNulls) types.KeyOrder {
	first := nulls == pg.SortByNulls_SORTBY_NULLS_FIRST || desc && nulls != pg.SortByNulls_SORTBY_NULLS_LAST
	return types.KeyOrder{Desc: desc, NullsFirst: first}
}

// distinctOutputs returns the outputs that DISTINCT compares, and the order extended to cover those of DISTINCT ON.
func (b *binder) distinctOutputs(s *scope, n *pg.SelectStmt, outputs *outputList, order []orderKey) ([]int, []orderKey) {
	var keys []int
	if !isDistinctOn(n) {
		if extra := outputs.exprs[len(outputs.names):]; len(extra) > 0 {
			fail(extra[0].Location, pgerr.InvalidColumnReference, "for SELECT DISTINCT, ORDER BY expressions must appear in select list")
		}
		for i := range outputs.names {
			b.requireEquality(outputs.resolveType(i))
			keys = append(keys, i)
		}
		return keys, order
	}
	for _, node := range n.DistinctClause {
		i := outputs.findOrAdd(s, node, "DISTINCT ON")
		b.requireEquality(outputs.exprs[i])
		if !slices.Contains(keys, i) {
			keys = append(keys, i)
		}
		if !slices.ContainsFunc(order, func(k orderKey) bool { return k.output == i }) {
			order = append(order, orderKey{i, types.KeyOrder{Collator: b.sortCollator(outputs.exprs[i])}})
		}
	}
	for _, k := range order[len(keys):] {
		if slices.Contains(keys, k.output) {
			fail(outputs.exprs[k.output].Location, pgerr.InvalidColumnReference,
				"SELECT DISTINCT ON expressions must match initial ORDER BY expressions")
		}
	}
	return keys, order
}

func isDistinctOn(n *pg.SelectStmt) bool {
	return len(n.DistinctClause) > 0 && n.DistinctClause[0].GetNode() != nil
}

func (b *binder) limit(s *scope, n *pg.SelectStmt, node plan.Node, order []plan.SortKey) plan.Node {
	if n.LimitCount == nil && n.LimitOffset == nil {
		return node
	}
	bound := func(node *pg.Node, name string) *plan.Expr {
		if node == nil {
			return nil
		}
		defer s.enter(name, allowSubqueries)()
		e := b.argumentOf(name, b.expr(s, node), types.Int8)
		b.requireNoVariables(s, e, name)
		return e
	}
	limit := &plan.Limit{Input: node, Offset: bound(n.LimitOffset, "OFFSET"), Count: bound(n.LimitCount, "LIMIT")}
	if n.LimitOption == pg.LimitOption_LIMIT_OPTION_WITH_TIES {
		limit.Ties = order
	}
	return limit
}

// requireNoVariables refuses an expression, such as that of LIMIT, that reads a column of its own query level.
func (b *binder) requireNoVariables(s *scope, e *plan.Expr, construct string) {
	for col := range e.Cols().All() {
		if b.owner[col] == s {
			fail(e.Location, pgerr.InvalidColumnReference, "argument of %s must not contain variables", construct)
		}
	}
}
