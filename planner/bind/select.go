package bind

import (
	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/locale"
	"github.com/txdb/txdb/sql/pgerr"
)

// query is a bound query or write.
type query struct {
	node  plan.Node
	cols  []plan.Col
	names []string
	// untyped holds, by position, the outputs that are literals or parameters whose type the
	// query's reader may still choose. Their columns hold only NULL: see binder.outputValue.
	untyped map[int]*plan.Expr
	// explicit holds, by position, the collations that COLLATE gave to outputs. They keep their strength in a set operation.
	explicit map[int]*locale.Collation
	// scans and unlockable are as in fromItem.
	scans      []*plan.Scan
	unlockable string
	command    string // empty for a query
}

// outputValue returns output i of a query, as its reader must use it.
func (b *binder) outputValue(q *query, i int) *plan.Expr {
	if e := q.untyped[i]; e != nil {
		return e
	}
	if c := q.explicit[i]; c != nil {
		return b.columns.Ref(q.cols[i]).WithCollation(c)
	}
	return b.columns.Ref(q.cols[i])
}

// outputTyping says what becomes of a query's outputs that are bare literals or parameters.
type outputTyping bool

const (
	resolveOutputs outputTyping = false // they become text
	keepUntyped    outputTyping = true  // the reader chooses, as INSERT and UNION do
)

// query binds a SELECT, VALUES or set operation. parent is the level around it, or nil.
func (b *binder) query(parent *scope, n *pg.SelectStmt, typing outputTyping) *query {
	b.descend()
	if b.Env != nil {
		check(noLocation, b.Env.Interrupted())
	}
	if n.IntoClause != nil {
		fail(n.IntoClause.Rel.Location, pgerr.SyntaxError, "SELECT ... INTO is not allowed here")
	}
	s := &scope{parent: parent}
	b.with(s, n.WithClause)
	var q *query
	switch {
	case n.Larg != nil:
		q = b.orderAndLimit(s, n, b.setOperation(s, n))
	case len(n.ValuesLists) > 0:
		q = b.orderAndLimit(s, n, b.values(s, n.ValuesLists))
	default:
		q = b.plainSelect(s, n, typing)
	}
	b.depth--
	if b.tracing() && len(q.untyped) == 0 {
		b.trace.Results[n] = typesOf(b.columns.Refs(q.cols))
	}
	return q
}

// plainSelect first binds all clauses, in PostgreSQL's order so that the same error is reported. Only then are all calls
// known, and it stacks up the nodes: FROM, WHERE, grouping, HAVING, windows, set-returning calls, and those of finishQuery.
func (b *binder) plainSelect(s *scope, n *pg.SelectStmt, typing outputTyping) *query {
	node := b.from(s, nil, n.FromClause)
	s.declareWindows(n.WindowClause)
	s.enter("SELECT", allowAll)
	outputs := b.outputs(s, n.TargetList)
	node = filtered(node, b.condition(s, n.WhereClause, "WHERE", allowNone))
	having := b.condition(s, n.HavingClause, "HAVING", allowAggregates)
	order := b.orderBy(s, n, outputs)
	group := b.groupBy(s, n, outputs)
	var distinct []int
	if len(n.DistinctClause) > 0 {
		distinct, order = b.distinctOutputs(s, n, outputs, order)
	}
	for _, def := range s.windowDefs { // check them even if no call uses them
		b.frame(s, def, b.windowOf(s, def))
	}
	q := &query{names: outputs.names, unlockable: whyUnlockable(s, n)}
	q.untyped = outputs.resolveTypes(typing)

	if len(n.GroupClause) > 0 || having != nil || len(s.aggregates) > 0 || len(s.groupings) > 0 {
		node = group.apply(node, outputs, having)
	}
	node = b.buildWindows(s, node)
	node = runSetCalls(node, s.sets)
	b.finishQuery(s, n, q, node, outputs, order, distinct)
	return q
}

// finishQuery adds to node, in this order: DISTINCT, ORDER BY, row locks, the outputs and LIMIT. It stores the result
// in q. Outputs that the first two do not need are computed after locking, and so only for rows that are reached.
func (b *binder) finishQuery(s *scope, n *pg.SelectStmt, q *query, node plan.Node, outputs *outputList, order []orderKey, distinct []int) {
	cols := make([]plan.Col, len(outputs.exprs))
	p := &projection{b: b, input: node}
	// column has the current projection compute output i, unless that has been done.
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
		unique.Input = node
		node = unique
	}
	if len(keys) > 0 {
		node = &plan.Sort{Input: node, Keys: keys}
	}
	if unique.Sorted { // DISTINCT ON keeps the first row in the order
		unique.Input = node
		node = unique
	}
	p = &projection{b: b, input: b.lockRows(s, n, q, node)}
	for i, name := range outputs.names {
		q.cols = append(q.cols, p.addOutput(name, column(i), outputs.exprs[i]))
		if c := outputs.exprs[i].Collation(); c.IsExplicit() {
			if q.explicit == nil {
				q.explicit = map[int]*locale.Collation{}
			}
			q.explicit[i] = c
		}
	}
	q.node = b.limit(s, n, p.node(), keys)
}

// orderAndLimit applies the trailing clauses of VALUES or a set operation.
func (b *binder) orderAndLimit(s *scope, n *pg.SelectStmt, q *query) *query {
	if len(n.SortClause) == 0 && n.LimitCount == nil && n.LimitOffset == nil && len(n.LockingClause) == 0 {
		return q
	}
	s.items = []*fromItem{b.itemOf("", q)}
	outputs := &outputList{b: b, names: q.names, exprs: b.columns.Refs(q.cols)}
	order := b.orderBy(s, n, outputs)
	hasSpecialCalls := len(s.aggregates)+len(s.windows)+len(s.sets) > 0
	if extra := outputs.exprs[len(q.names):]; len(extra) > 0 && (n.Larg != nil || hasSpecialCalls) {
		pgerr.Raise(pgerr.New(pgerr.FeatureNotSupported, "invalid UNION/INTERSECT/EXCEPT ORDER BY clause").
			WithDetail("Only result column names can be used, not expressions or functions.").
			WithHint("Add the expression/function to every SELECT, or move the UNION into a FROM clause.").At(extra[0].Location))
	}
	ordered := &query{names: q.names, unlockable: q.unlockable}
	b.finishQuery(s, n, ordered, q.node, outputs, order, nil)
	return ordered
}

// values binds VALUES as a query. Each column gets the common type of its values.
func (b *binder) values(s *scope, lists []*pg.Node) *query {
	defer s.enter("VALUES", allowSubqueries)()
	node := &plan.Values{Tuples: tuples(s, lists, b.expandedExprs)}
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
		q.cols = append(q.cols, b.addColumn(info))
		q.names = append(q.names, info.Name)
	}
	node.Cols = q.cols
	return q
}

// tuples binds the rows of VALUES, each with bindRow.
func tuples(s *scope, lists []*pg.Node, bindRow func(*scope, []*pg.Node) []*plan.Expr) [][]*plan.Expr {
	rows := make([][]*plan.Expr, len(lists))
	for r, list := range lists {
		rows[r] = bindRow(s, list.GetList().Items)
		if len(rows[r]) != len(rows[0]) {
			fail(noLocation, pgerr.SyntaxError, "VALUES lists must all be the same length")
		}
	}
	return rows
}
