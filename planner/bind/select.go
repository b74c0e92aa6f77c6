package bind

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// query is a bound query or write.
type query struct {
	node  plan.Node
	cols  []plan.Col
	names []string
	// untyped holds the outputs that are literals or parameters whose type the
	// consumer may still choose.
	untyped map[int]*plan.Expr
	// scans and unlockable are as in item.
	scans      []*plan.Scan
	unlockable string
	command    string // empty for a query
}

// value returns output i as the consumer should read it.
func (b *binder) value(q *query, i int) *plan.Expr {
	if e := q.untyped[i]; e != nil {
		return e
	}
	return b.columns.Ref(q.cols[i])
}

// outputList is a select list, followed by what only ORDER BY and DISTINCT ON need.
type outputList struct {
	b     *binder
	names []string // of the visible ones
	exprs []*plan.Expr
}

func (b *binder) outputs(s *scope, targets []*pg.Node) *outputList {
	list := &outputList{b: b}
	for _, node := range targets {
		target := node.GetResTarget()
		names, values, ok := b.expandStar(s, target.Val)
		if !ok {
			names, values = []string{targetName(target)}, []*plan.Expr{b.expr(s, target.Val)}
		}
		list.names, list.exprs = append(list.names, names...), append(list.exprs, values...)
	}
	if len(list.exprs) > maxOutputColumns {
		fail(-1, pgerr.TooManyColumns, "target lists can have at most %d entries", maxOutputColumns)
	}
	return list
}

// settle fixes the type of an output.
func (l *outputList) settle(i int) *plan.Expr {
	l.exprs[i] = l.b.known(l.exprs[i])
	return l.exprs[i]
}

func (l *outputList) untracedRefer(s *scope, node *pg.Node, clause string) int {
	if n := node.GetAConst(); n != nil {
		if n.GetIval() == nil {
			fail(n.Location, pgerr.SyntaxError, "non-integer constant in %s", clause)
		}
		position := int(n.GetIval().Ival)
		if position < 1 || position > len(l.names) {
			fail(n.Location, pgerr.InvalidColumnReference, "%s position %d is not in select list", clause, position)
		}
		return position - 1
	}
	n := node.GetColumnRef()
	if len(n.GetFields()) != 1 {
		return -1
	}
	name, found := n.Fields[0].GetString_().GetSval(), -1
	if clause == "GROUP BY" {
		if _, isInput := s.findColumn(name, n.Location); isInput {
			return -1
		}
	}
	for i := range l.names {
		if l.names[i] != name {
			continue
		}
		if found < 0 {
			found = i
		} else if !plan.Equal(l.exprs[found], l.exprs[i]) {
			fail(n.Location, pgerr.AmbiguousColumn, `%s "%s" is ambiguous`, clause, name)
		}
	}
	return found
}

// include returns the output for an item of ORDER BY or DISTINCT ON, adding a hidden one if need be.
func (l *outputList) include(s *scope, node *pg.Node, clause string) int {
	defer s.enter(clause, allowAll)()
	i := l.refer(s, node, clause)
	if i < 0 {
		e := l.b.expr(s, node)
		i = slices.IndexFunc(l.exprs, func(have *plan.Expr) bool { return plan.Equal(have, e) })
		if i < 0 {
			i, l.exprs = len(l.exprs), append(l.exprs, e)
		}
	}
	l.settle(i)
	return i
}

// orderKey is an output to sort by.
type orderKey struct {
	output int
	order  types.KeyOrder
}

func (b *binder) orderBy(s *scope, n *pg.SelectStmt, outputs *outputList) []orderKey {
	var keys []orderKey
	for _, node := range n.SortClause {
		i := outputs.include(s, node.GetSortBy().Node, "ORDER BY")
		requireOrder(outputs.exprs[i])
		if !slices.ContainsFunc(keys, func(k orderKey) bool { return k.output == i }) {
			keys = append(keys, orderKey{i, b.sortOrder(node.GetSortBy())})
		}
	}
	return keys
}

// distinctOutputs returns the outputs that DISTINCT compares, and the order extended to cover those of DISTINCT ON.
func (b *binder) distinctOutputs(s *scope, n *pg.SelectStmt, outputs *outputList, order []orderKey) ([]int, []orderKey) {
	var keys []int
	if !isDistinctOn(n) {
		if extra := outputs.exprs[len(outputs.names):]; len(extra) > 0 {
			fail(extra[0].Location, pgerr.InvalidColumnReference, "for SELECT DISTINCT, ORDER BY expressions must appear in select list")
		}
		for i := range outputs.names {
			requireEquality(outputs.settle(i))
			keys = append(keys, i)
		}
		return keys, order
	}
	for _, node := range n.DistinctClause {
		i := outputs.include(s, node, "DISTINCT ON")
		requireEquality(outputs.exprs[i])
		if !slices.Contains(keys, i) {
			keys = append(keys, i)
		}
		if !slices.ContainsFunc(order, func(k orderKey) bool { return k.output == i }) {
			order = append(order, orderKey{output: i})
		}
	}
	for _, k := range order[len(keys):] {
		if slices.Contains(keys, k.output) {
			fail(outputs.exprs[k.output].Location, pgerr.InvalidColumnReference, "SELECT DISTINCT ON expressions must match initial ORDER BY expressions")
		}
	}
	return keys, order
}

func isDistinctOn(n *pg.SelectStmt) bool {
	return len(n.DistinctClause) > 0 && n.DistinctClause[0].GetNode() != nil
}

func (b *binder) untracedQuery(parent *scope, n *pg.SelectStmt, keepUntyped bool) *query {
	if n.IntoClause != nil {
		fail(n.IntoClause.Rel.Location, pgerr.SyntaxError, "SELECT ... INTO is not allowed here")
	}
	s := &scope{parent: parent}
	b.with(s, n.WithClause)
	switch {
	case n.Larg != nil:
		return b.orderAndLimit(s, n, b.setOperation(s, n))
	case len(n.ValuesLists) > 0:
		return b.orderAndLimit(s, n, b.values(s, n.ValuesLists))
	}
	node := b.from(s, nil, n.FromClause)
	for _, def := range n.WindowClause {
		def := def.GetWindowDef()
		if slices.ContainsFunc(s.windowDefs, func(other *pg.WindowDef) bool { return other.Name == def.Name }) {
			fail(def.Location, pgerr.WindowingError, `window "%s" is already defined`, def.Name)
		}
		s.windowDefs = append(s.windowDefs, def)
	}
	s.enter("SELECT", allowAll)
	outputs := b.outputs(s, n.TargetList)
	node = filtered(node, b.condition(s, n.WhereClause, "WHERE", 0))
	having := b.condition(s, n.HavingClause, "HAVING", allowAggregates)
	order := b.orderBy(s, n, outputs)
	group := b.groupBy(s, n, outputs)
	var distinct []int
	if len(n.DistinctClause) > 0 {
		distinct, order = b.distinctOutputs(s, n, outputs, order)
	}
	for _, def := range s.windowDefs {
		b.frame(s, def, b.windowOf(s, def))
	}
	q := &query{names: outputs.names, unlockable: whyUnlockable(s, n)}
	for i, e := range outputs.exprs {
		if keepUntyped && e.Type == types.Unknown {
			if q.untyped == nil {
				q.untyped = map[int]*plan.Expr{}
			}
			q.untyped[i], outputs.exprs[i] = e, plan.Constant(types.Text, types.Null)
		}
		outputs.settle(i)
	}

	rewrite := func(e *plan.Expr) *plan.Expr { return e }
	if len(n.GroupClause) > 0 || having != nil || len(s.aggregates) > 0 || len(s.groupings) > 0 {
		node, rewrite = group.build(node), group.rewrite
	}
	for i, e := range outputs.exprs {
		outputs.exprs[i] = rewrite(e).WithCollation(e.Collation())
	}
	group.rewriteConstants(outputs)
	for i, call := range s.sets {
		s.sets[i].Expr = call.Expr.MapArgs(rewrite)
	}
	// Rewriting can add columns to the aggregation, so it ends before any node above is examined.
	node = filtered(node, rewrite(having))
	for _, w := range s.windows {
		w.rewrite(rewrite)
	}
	node = expandSets(b.buildWindows(s, node), s.sets)
	b.arrange(s, n, q, node, outputs, order, distinct)
	return q
}

// arrange finishes a query: DISTINCT, ORDER BY, row locks, outputs and LIMIT.
// Outputs that the first three do not need are computed after them, and so
// only for rows that are reached.
func (b *binder) arrange(s *scope, n *pg.SelectStmt, q *query, node plan.Node, outputs *outputList, order []orderKey, distinct []int) {
	cols := make([]plan.Col, len(outputs.exprs))
	p := &projection{b: b, input: node}
	column := func(i int) plan.Col {
		if cols[i] == 0 {
			name := ""
			if i < len(outputs.names) {
				name = outputs.names[i]
			}
			cols[i] = p.add(name, outputs.exprs[i])
		}
		return cols[i]
	}
	var keys []plan.SortKey
	for _, k := range order {
		keys = append(keys, plan.SortKey{Col: column(k.output), Order: k.order})
	}
	unique := &plan.Distinct{Sorted: isDistinctOn(n)}
	for _, i := range distinct {
		unique.Keys = append(unique.Keys, column(i))
	}
	node = p.node()
	if len(n.DistinctClause) > 0 && !unique.Sorted {
		unique.Input, node = node, unique
	}
	if len(keys) > 0 {
		node = &plan.Sort{Input: node, Keys: keys}
	}
	if unique.Sorted {
		unique.Input, node = node, unique
	}
	p = &projection{b: b, input: b.lockRows(s, n, q, node)}
	for i, name := range outputs.names {
		q.cols = append(q.cols, p.addOutput(name, column(i), outputs.exprs[i]))
	}
	q.node = b.limit(s, n, p.node(), keys)
}

// orderAndLimit applies the trailing clauses of VALUES or a set operation.
func (b *binder) orderAndLimit(s *scope, n *pg.SelectStmt, q *query) *query {
	if len(n.SortClause) == 0 && n.LimitCount == nil && n.LimitOffset == nil && len(n.LockingClause) == 0 {
		return q
	}
	s.items = []*item{b.itemOf("", q)}
	outputs := &outputList{b: b, names: q.names, exprs: b.columns.Refs(q.cols)}
	order := b.orderBy(s, n, outputs)
	if extra := outputs.exprs[len(q.names):]; len(extra) > 0 && (n.Larg != nil || len(s.aggregates)+len(s.windows)+len(s.sets) > 0) {
		pgerr.Raise(pgerr.New(pgerr.FeatureNotSupported, "invalid UNION/INTERSECT/EXCEPT ORDER BY clause").
			WithDetail("Only result column names can be used, not expressions or functions.").
			WithHint("Add the expression/function to every SELECT, or move the UNION into a FROM clause.").At(extra[0].Location))
	}
	ordered := &query{names: q.names, unlockable: q.unlockable}
	b.arrange(s, n, ordered, q.node, outputs, order, nil)
	return ordered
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

func (b *binder) values(s *scope, lists []*pg.Node) *query {
	defer s.enter("VALUES", allowSubqueries)()
	node := &plan.Values{Tuples: b.tuples(lists, func(items []*pg.Node) []*plan.Expr { return b.expandedExprs(s, items) })}
	q := &query{node: node}
	column := make([]*plan.Expr, len(lists))
	for i := range node.Tuples[0] {
		for r, tuple := range node.Tuples {
			column[r] = tuple[i]
		}
		info := b.unify("VALUES", column)
		for r, tuple := range node.Tuples {
			tuple[i] = column[r]
		}
		info.Name = numberedName(i)
		q.cols, q.names = append(q.cols, b.addColumn(info)), append(q.names, info.Name)
	}
	node.Cols = q.cols
	return q
}

func (b *binder) tuples(lists []*pg.Node, bindTuple func([]*pg.Node) []*plan.Expr) [][]*plan.Expr {
	tuples := make([][]*plan.Expr, len(lists))
	for r, list := range lists {
		tuples[r] = bindTuple(list.GetList().Items)
		if len(tuples[r]) != len(tuples[0]) {
			fail(-1, pgerr.SyntaxError, "VALUES lists must all be the same length")
		}
	}
	return tuples
}
