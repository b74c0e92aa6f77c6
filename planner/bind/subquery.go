package bind

import (
	"slices"
	"strconv"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/parser"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

func (b *binder) subquery(s *scope, n *pg.SubLink) *query {
	if !s.allows(allowSubqueries) {
		fail(n.Location, pgerr.FeatureNotSupported, "cannot use subquery in %s", strings.TrimSuffix(s.clause.name, "s"))
	}
	return b.query(s, n.Subselect.GetSelectStmt(), resolveOutputs)
}

func withSubquery(op plan.Op, t *types.Type, node plan.Node, cols []plan.Col, location int32) *plan.Expr {
	e := at(location, plan.New(op, t))
	e.Sub = &plan.Subquery{Plan: node, Cols: cols}
	return e
}

// subLink binds an expression with a subquery: EXISTS, IN, ANY, ALL, ARRAY or a scalar subquery.
func (b *binder) subLink(s *scope, n *pg.SubLink) *plan.Expr {
	q := b.subquery(s, n)
	e := b.subLinkOver(s, n, q)
	// The expression that holds the subquery may be under a Not, or be the body of a Let.
	made := e
	for made.Sub == nil {
		made = made.Args[len(made.Args)-1]
	}
	made.Sub.Origin = subqueryOrigin{s, n}
	return e
}

// subqueryOrigin is the plan.Origin of a subquery, by which GROUP BY and ORDER BY can match it with an output.
type subqueryOrigin struct {
	level *scope
	link  *pg.SubLink
}

func (o subqueryOrigin) Same(origin plan.Origin) bool {
	other := origin.(subqueryOrigin)
	tree := func(link *pg.SubLink) *pg.Node { return &pg.Node{Node: &pg.Node_SubLink{SubLink: link}} }
	return o.level == other.level && parser.SameTree(tree(o.link), tree(other.link))
}

func (b *binder) subLinkOver(s *scope, n *pg.SubLink, q *query) *plan.Expr {
	switch n.SubLinkType {
	case pg.SubLinkType_EXISTS_SUBLINK:
		return withSubquery(plan.Exists, types.Bool, q.node, nil, n.Location)
	case pg.SubLinkType_ANY_SUBLINK, pg.SubLinkType_ALL_SUBLINK:
		return b.quantified(s, n, q)
	}
	if len(q.cols) != 1 {
		fail(n.Location, pgerr.SyntaxError, "subquery must return only one column")
	}
	info := b.columns.Info[q.cols[0]]
	if n.SubLinkType == pg.SubLinkType_ARRAY_SUBLINK {
		t := info.Type
		if !t.IsTrueArray() {
			t = arrayOf(n.Location, t)
		}
		array := withSubquery(plan.ArrayOf, t, q.node, q.cols, n.Location)
		array.Fields = info.Fields
		array.Collated = info.Collation
		return array
	}
	e := withSubquery(plan.Scalar, info.Type, q.node, q.cols, n.Location)
	e.Typmod = info.Typmod
	e.Fields = info.Fields
	e.Collated = info.Collation
	return e
}

// rowSubquery returns a query's only row as a record.
func (b *binder) rowSubquery(q *query, location int32) *plan.Expr {
	names := make([]string, len(q.cols))
	for i := range names {
		names[i] = "f" + strconv.Itoa(i+1)
	}
	row := b.rowOf(names, b.columns.Refs(q.cols))
	p := projection{b: b, input: q.node}
	col := p.add("row", row)
	e := withSubquery(plan.Scalar, row.Type, p.node(), []plan.Col{col}, location)
	e.Fields = row.Fields
	return e
}

// checkWidth compares the width of a row with that of the subquery that it is compared with.
func checkWidth(left, columns int, location int32) {
	if columns > left {
		fail(location, pgerr.SyntaxError, "subquery has too many columns")
	}
	if columns < left {
		fail(location, pgerr.SyntaxError, "subquery has too few columns")
	}
}

// compareRowWithQuery binds (a, b) < (SELECT ...).
func (b *binder) compareRowWithQuery(s *scope, name string, row *pg.Node, n *pg.SubLink) *plan.Expr {
	left := b.expandedExprs(s, row.GetRowExpr().Args)
	q := b.subquery(s, n)
	checkWidth(len(left), len(q.cols), n.Location)
	return b.evaluateOnce(b.rowSubquery(q, n.Location), func(record *plan.Expr) *plan.Expr {
		right := make([]*plan.Expr, len(left))
		for i := range right {
			right[i] = fieldOf(record, i)
		}
		return b.compare(name, left, right, n.Location)
	})
}

// quantified binds IN, ANY and ALL. ALL is the negation of ANY with the test negated.
func (b *binder) quantified(s *scope, n *pg.SubLink, q *query) *plan.Expr {
	name := "="
	if len(n.OperName) > 0 {
		name = b.operatorName(n.OperName, n.Location)
	}
	all := n.SubLinkType == pg.SubLinkType_ALL_SUBLINK
	build := func(left ...*plan.Expr) *plan.Expr {
		checkWidth(len(left), len(q.cols), n.Location)
		test := b.compare(name, left, b.columns.Refs(q.cols), n.Location)
		if b.tracing() {
			b.trace.Tests[n] = test
		}
		if test.Type != types.Bool {
			fail(n.Location, pgerr.DatatypeMismatch, "row comparison operator must yield type boolean, not type %s", test.Type)
		}
		mayLackEquality := test.Op == plan.Call && test.Comparison() == function.NotComparison // as point does
		if all && name == "<>" && !mayLackEquality {
			test = b.compare("=", left, b.columns.Refs(q.cols), n.Location)
		} else if all {
			test = not(test)
		}
		e := b.anyRow(q, test, n.Location)
		if all {
			return not(e)
		}
		return e
	}
	if row := n.Testexpr.GetRowExpr(); row != nil {
		return build(b.expandedExprs(s, row.Args)...)
	}
	return b.reuse(b.expr(s, n.Testexpr), func(v *plan.Expr) *plan.Expr { return build(v) })
}

// anyRow makes the expression that is true if test holds for some row of q.
func (b *binder) anyRow(q *query, test *plan.Expr, location int32) *plan.Expr {
	pairs := plan.Conjuncts(test)
	if slices.ContainsFunc(pairs, func(e *plan.Expr) bool { return e.Comparison() != function.Eq }) {
		e := withSubquery(plan.AnyRow, types.Bool, q.node, q.cols, location)
		e.Args = []*plan.Expr{test}
		return e
	}
	// The subquery computes its side of each equality, so that its rows can be hashed.
	p := projection{b: b, input: q.node}
	var cols []plan.Col
	var probes []*plan.Expr
	for i, pair := range pairs {
		cols = append(cols, p.add("", pair.Args[1]))
		probes = append(probes, pair.Args[0])
		pairs[i] = pair.Copy()
		pairs[i].Args = []*plan.Expr{probes[i], b.columns.Ref(cols[i])}
	}
	e := withSubquery(plan.AnyRow, types.Bool, p.node(), cols, location)
	e.Sub.Equalities = pairs
	e.Args = append([]*plan.Expr{plan.Conjunction(pairs)}, probes...)
	return e
}
