package bind

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/acl"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/parser"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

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

func joinNamespaces(left, right []*item) []*item {
	if len(left)+len(right) > 2*plan.MaxJoined { // a join is an item too
		pgerr.Raise(plan.TooManyJoins())
	}
	for _, r := range right {
		for _, l := range left {
			// Two tables of one name may both be listed if their schemas differ.
			distinctTables := l.relation != nil && r.relation != nil && l.relation != r.relation && l.relation.Name == l.name && r.relation.Name == r.name
			if r.name != "" && l.name == r.name && !distinctTables {
				fail(-1, pgerr.DuplicateAlias, `table name "%s" specified more than once`, r.name)
			}
		}
	}
	return slices.Concat(left, right)
}

// seeing makes exactly these items visible, and returns a function that undoes it.
func (s *scope) seeing(items []*item) func() {
	visible, unreachable := s.items, s.unreachable
	s.items, s.unreachable = items, slices.Concat(unreachable, visible)
	return func() { s.items, s.unreachable = visible, unreachable }
}

func (b *binder) untracedFromItem(s *scope, node *pg.Node) (plan.Node, []*item) {
	var result plan.Node
	var it *item
	var alias *pg.Alias
	switch n := node.Node.(type) {
	case *pg.Node_JoinExpr:
		return b.join(s, n.JoinExpr)
	case *pg.Node_RangeVar:
		alias = n.RangeVar.Alias
		if c := s.findCTE(n.RangeVar.Relname); c != nil && n.RangeVar.Schemaname == "" {
			result, it = b.scanCTE(s, c, n.RangeVar.Location)
		} else {
			result, it = b.scanRelation(b.relation(n.RangeVar), n.RangeVar)
			alias = b.withoutDropped(alias, it.relation)
		}
	case *pg.Node_RangeSubselect:
		if !n.RangeSubselect.Lateral {
			defer s.seeing(nil)()
		}
		q := b.separateOutputs(b.query(s, n.RangeSubselect.Subquery.GetSelectStmt(), false))
		result, it, alias = q.node, b.itemOf("", q), n.RangeSubselect.Alias
	case *pg.Node_RangeFunction:
		alias = n.RangeFunction.Alias
		result, it = b.scanFunctions(s, n.RangeFunction)
	default:
		unsupported(-1, "%s", parser.FeatureName(node))
	}
	it.rename(alias)
	return result, []*item{it}
}

func (b *binder) itemOf(name string, q *query) *item {
	it := &item{name: name, scans: q.scans, unlockable: q.unlockable}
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

func (it *item) rename(alias *pg.Alias) {
	if alias == nil {
		return
	}
	it.name = alias.Aliasname
	if len(alias.Colnames) > len(it.columns) {
		fail(-1, pgerr.InvalidColumnReference, `table "%s" has %d columns available but %d columns specified`, it.name, len(it.columns), len(alias.Colnames))
	}
	for i, name := range Strings(alias.Colnames) {
		it.columns[i].name = name
	}
}

// withoutDropped leaves out the aliases of columns that were dropped after a view was defined.
func (b *binder) withoutDropped(alias *pg.Alias, r *catalog.Relation) *pg.Alias {
	if b.frozen == nil || len(alias.GetColnames()) == 0 {
		return alias
	}
	live, rest := &pg.Alias{Aliasname: alias.Aliasname}, alias.Colnames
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

func (b *binder) scanRelation(r *catalog.Relation, n *pg.RangeVar) (plan.Node, *item) {
	b.lock(r, accessShare)
	b.needAt(step{r, b.acting()}, acl.Select, catalog.AnyColumn)
	if r.Kind == catalog.KindView && r.Query != nil {
		return b.expandView(r, n.Relname)
	}
	scan := &plan.Scan{Table: b.standIn}
	b.standIn = nil
	if scan.Table == nil {
		scan.Table = b.indexedTable(r, aliasOf(n))
	}
	b.recordRoute(scan.Table)
	it := b.tableItem(scan.Table, n.Relname)
	it.scans = []*plan.Scan{scan}
	return scan, it
}

func (b *binder) expandView(r *catalog.Relation, name string) (plan.Node, *item) {
	if slices.ContainsFunc(b.views, func(at step) bool { return at.relation.OID == r.OID }) {
		fail(-1, pgerr.InvalidObjectDefinition, `infinite recursion detected in rules for relation "%s"`, r.Name)
	}
	tree, err := r.Query.Statement()
	check(-1, err)
	b.views = append(b.views, step{r, b.acting()})
	restore := b.freeze(r.Query)
	q := b.query(nil, tree.GetSelectStmt(), r.System != nil)
	restore()
	b.views = b.views[:len(b.views)-1]
	if r.System != nil { // a system view's columns are declared, not inferred
		p := projection{b: b, input: q.node}
		for i, c := range r.Columns {
			q.cols[i] = p.add(c.Name, b.cast(b.value(q, i), b.Catalog.Type(c.Type), -1, -1))
		}
		q.node = p.node()
	}
	q = b.separateOutputs(q)
	if b.viewTops != nil {
		b.viewTops[q.node] = append(b.viewTops[q.node], r)
	}
	it := &item{name: name, relation: r, scans: q.scans, unlockable: q.unlockable}
	for i, name := range b.columnNames(r) {
		it.columns = append(it.columns, column{name, q.cols[i], catalog.Use{OID: r.OID, Attnum: i + 1}})
	}
	return q.node, it
}

// freeze resolves names as a stored definition did, until the returned function is called.
func (b *binder) freeze(source *catalog.Source) func() {
	previous := b.frozen
	b.frozen = source
	return func() { b.frozen = previous }
}

func (b *binder) scanFunctions(s *scope, n *pg.RangeFunction) (plan.Node, *item) {
	defer s.enter("functions in FROM", allowSubqueries)()
	if len(n.Coldeflist) > 0 && (n.Ordinality || len(n.Functions) > 1) {
		fail(-1, pgerr.SyntaxError, "WITH ORDINALITY or several functions cannot be used with one column definition list")
	}
	var calls []*pg.Node
	definitions := map[*pg.Node][]types.Field{}
	for _, entry := range n.Functions {
		pair := entry.GetList().Items
		call, defined := pair[0].GetFuncCall(), b.definedFields(slices.Concat(pair[1].GetList().GetItems(), n.Coldeflist))
		if call == nil || len(call.Args) < 2 || b.builtinName(call.Funcname, call.Location) != "unnest" {
			calls, definitions[pair[0]] = append(calls, pair[0]), defined
			if call != nil {
				b.defined[call] = defined
			}
			continue
		}
		// unnest(a, b) stands for ROWS FROM (unnest(a), unnest(b)).
		if defined != nil {
			fail(call.Location, pgerr.SyntaxError, "UNNEST() with multiple arguments cannot have a column definition list")
		}
		for _, arg := range call.Args {
			calls = append(calls, pg.MakeFuncCallNode(call.Funcname, []*pg.Node{arg}, call.Location))
		}
	}
	node := &plan.ProjectSet{Input: oneRow()}
	it := &item{name: OutputName(calls[0])}
	for _, call := range calls {
		var e *plan.Expr
		if fn := call.GetFuncCall(); fn != nil && fn.Over == nil {
			e = b.resolveCall(s, fn)
		}
		if e == nil || e.Op != plan.Call || e.Func.Rows == nil {
			e = b.known(b.expr(s, call))
		}
		e = b.spreadRecords(e, definitions[call])
		name := OutputName(call)
		if len(calls) == 1 && n.Alias != nil {
			name = n.Alias.Aliasname
		}
		cols := b.resultColumns(e, name)
		node.Calls = append(node.Calls, plan.SetCall{Expr: e, Cols: cols})
		for _, col := range cols {
			it.columns = append(it.columns, column{name: b.columns.Info[col].Name, col: col})
		}
	}
	if n.Ordinality {
		node.Ordinality = b.addColumn(plan.ColInfo{Name: "ordinality", Type: types.Int8, Typmod: -1})
		it.columns = append(it.columns, column{name: "ordinality", col: node.Ordinality})
	}
	it.scalar = len(it.columns) == 1 && node.Calls[0].Expr.Type != types.RecordType
	return node, it
}
