package bind

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/acl"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/parser"
	"github.com/txdb/txdb/sql/pgerr"
)

// The names of two clauses, as they appear in "not allowed in ...".
const (
	fromClause = "FROM clause of their own query level"
	joinClause = "JOIN conditions"
)

// from joins a FROM list to node, which may be nil, and adds its items to s.
func (b *binder) from(s *scope, node plan.Node, list []*pg.Node) plan.Node {
	defer s.enter(fromClause, allowSubqueries)()
	for _, n := range list {
		next, items := b.fromItem(s, n)
		s.items = joinNamespaces(s.items, items)
		if node == nil {
			node = next
		} else {
			node = &plan.Join{Left: node, Right: next}
		}
	}
	if node == nil {
		return oneRow()
	}
	return node
}

// joinNamespaces concatenates two lists of FROM entries, and fails if they share a name.
func joinNamespaces(left, right []*fromItem) []*fromItem {
	if len(left)+len(right) > 2*plan.MaxJoined { // a join is an item too
		pgerr.Raise(plan.TooManyJoins())
	}
	for _, r := range right {
		for _, l := range left {
			// Two tables of one name may both be listed if their schemas differ.
			distinctTables := l.hasOwnName() && r.hasOwnName() && l.relation != r.relation
			if r.name != "" && l.name == r.name && !distinctTables {
				fail(noLocation, pgerr.DuplicateAlias, `table name "%s" specified more than once`, r.name)
			}
		}
	}
	return slices.Concat(left, right)
}

// hasOwnName reports whether the entry is a relation that goes by its own name.
func (it *fromItem) hasOwnName() bool { return it.relation != nil && it.relation.Name == it.name }

// fromItem binds one entry of FROM, while s.items holds what LATERAL may see. A join
// returns the entries of its sides too. The last one returned has the entry's own columns.
func (b *binder) fromItem(s *scope, node *pg.Node) (plan.Node, []*fromItem) {
	b.descend()
	result, items := b.untracedFromItem(s, node)
	b.depth--
	if b.tracing() {
		b.trace.addFromItem(node, result, items[len(items)-1])
	}
	return result, items
}

func (b *binder) untracedFromItem(s *scope, node *pg.Node) (plan.Node, []*fromItem) {
	var result plan.Node
	var it *fromItem
	var alias *pg.Alias
	switch n := node.Node.(type) {
	case *pg.Node_JoinExpr:
		return b.join(s, n.JoinExpr)
	case *pg.Node_RangeVar:
		alias = n.RangeVar.Alias
		if c := s.findCTE(n.RangeVar.Relname); c != nil && n.RangeVar.Schemaname == "" {
			result, it = b.scanCTE(s, c, n.RangeVar.Location)
		} else if r := b.transitionTable(n.RangeVar); r != nil {
			result, it = b.scanTransitionTable(r, n.RangeVar)
		} else {
			result, it = b.scanRelation(b.relation(n.RangeVar), n.RangeVar)
			alias = b.withoutDropped(alias, it.relation)
		}
	case *pg.Node_RangeSubselect:
		if !n.RangeSubselect.Lateral {
			defer s.setVisible(nil)()
		}
		q := b.separateOutputs(b.query(s, n.RangeSubselect.Subquery.GetSelectStmt(), resolveOutputs))
		result = q.node
		it = b.itemOf("", q)
		alias = n.RangeSubselect.Alias
	case *pg.Node_JsonTable:
		alias = n.JsonTable.Alias
		result, it = b.scanJSONTable(s, n.JsonTable)
	case *pg.Node_RangeFunction:
		alias = n.RangeFunction.Alias
		result, it = b.scanFunctions(s, n.RangeFunction)
	default:
		unsupported(noLocation, "%s", parser.FeatureName(node))
	}
	it.rename(alias)
	return result, []*fromItem{it}
}

// itemOf makes a FROM entry of a query's outputs.
func (b *binder) itemOf(name string, q *query) *fromItem {
	it := &fromItem{name: name, scans: q.scans, unlockable: q.unlockable}
	for i, col := range q.cols {
		it.columns = append(it.columns, column{name: q.names[i], col: col})
	}
	return it
}

// separateOutputs gives a column of its own to an output that repeats another,
// since grouping sets may null one and not the other.
func (b *binder) separateOutputs(q *query) *query {
	var copies []plan.Assignment
	for i, col := range q.cols {
		if slices.Contains(q.cols[:i], col) {
			e := b.columns.Ref(col)
			q.cols[i] = b.columnFor(q.names[i], e)
			copies = append(copies, plan.Assignment{Col: q.cols[i], Expr: e})
		}
	}
	q.node = (&projection{input: q.node, compute: copies}).node()
	return q
}

// rename applies an alias, which may be nil, with its column names.
func (it *fromItem) rename(alias *pg.Alias) {
	if alias == nil {
		return
	}
	it.name = alias.Aliasname
	if len(alias.Colnames) > len(it.columns) {
		fail(noLocation, pgerr.InvalidColumnReference,
			`table "%s" has %d columns available but %d columns specified`, it.name, len(it.columns), len(alias.Colnames))
	}
	for i, name := range Strings(alias.Colnames) {
		it.columns[i].name = name
	}
}

// withoutDropped leaves out the aliases of columns that were dropped after a view was defined.
func (b *binder) withoutDropped(alias *pg.Alias, r *catalog.Relation) *pg.Alias {
	if b.definition == nil || len(alias.GetColnames()) == 0 {
		return alias
	}
	live := &pg.Alias{Aliasname: alias.Aliasname}
	rest := alias.Colnames
	for i, name := range b.columnNames(r) {
		if name != "" && len(rest) > 0 {
			if !r.Columns[i].Dropped {
				live.Colnames = append(live.Colnames, rest[0])
			}
			rest = rest[1:]
		}
	}
	return live
}

func aliasOf(n *pg.RangeVar) string {
	if n.Alias != nil {
		return n.Alias.Aliasname
	}
	return n.Relname
}

// scanRelation binds a table or a view in FROM.
func (b *binder) scanRelation(r *catalog.Relation, n *pg.RangeVar) (plan.Node, *fromItem) {
	b.lock(r, accessShare)
	b.needAt(access{r, b.currentRole()}, acl.Select, catalog.AnyColumn)
	b.requirePopulated(r)
	if r.Kind == catalog.KindView && r.Query != nil && r.InsteadOf()&b.writeEvent == 0 {
		return b.expandView(r, n.Relname)
	}
	isTarget := b.substitute != nil || b.writeEvent != 0
	scan := &plan.Scan{Table: b.substitute}
	b.substitute = nil
	b.writeEvent = 0
	if scan.Table == nil {
		scan.Table = b.indexedTable(r, aliasOf(n))
	}
	b.scanAsNamed(scan.Table, n)
	b.recordRoute(scan.Table)
	it := b.tableItem(scan.Table, n.Relname)
	if r.InsteadOf() != 0 {
		b.updatable.table = scan.Table
		b.updatable.viewRows = b.viewRows(scan.Table)
		return b.updatable.viewRows, it
	}
	it.scans = []*plan.Scan{scan}
	return b.visibleRows(scan, isTarget), it
}

// expandView binds a view's query in place of the view.
func (b *binder) expandView(r *catalog.Relation, name string) (plan.Node, *fromItem) {
	if slices.ContainsFunc(b.views, func(view access) bool { return view.relation.OID == r.OID }) {
		fail(noLocation, pgerr.InvalidObjectDefinition, `infinite recursion detected in rules for relation "%s"`, r.Name)
	}
	tree, err := r.Query.Statement()
	check(noLocation, err)
	firstColumn := len(b.columns.Info)
	b.views = append(b.views, access{r, b.currentRole()})
	restore := b.enterDefinition(r.Query)
	typing := resolveOutputs
	if r.System != nil {
		typing = keepUntyped
	}
	q := b.query(nil, tree.GetSelectStmt(), typing)
	restore()
	b.views = b.views[:len(b.views)-1]
	if r.System != nil { // a system view's columns are declared, not inferred
		p := projection{b: b, input: q.node}
		for i, c := range r.Columns {
			declared := b.cast(b.outputValue(q, i), b.Catalog.Type(c.Type), -1, noLocation)
			q.cols[i] = p.add(c.Name, declared)
		}
		q.node = p.node()
	}
	q = b.separateOutputs(q)
	if r.Has(catalog.SecurityBarrier) {
		q.node = b.behindBarrier(q, firstColumn)
	}
	if v := b.updatable; v != nil {
		v.viewsAt[q.node] = append(v.viewsAt[q.node], r)
		if v.outputs[r] == nil { // a subquery in a condition may read the view again
			v.outputs[r] = slices.Clone(q.cols)
		}
	}
	it := &fromItem{name: name, relation: r, scans: q.scans, unlockable: q.unlockable, rowType: b.Catalog.RowType(r)}
	for i := range r.Columns {
		it.rowColumns = append(it.rowColumns, column{col: q.cols[i], use: catalog.Use{OID: r.OID, Attnum: i + 1}})
	}
	for i, name := range b.columnNames(r) {
		it.columns = append(it.columns, column{name, q.cols[i], it.rowColumns[i].use})
	}
	return q.node, it
}
