package bind

import (
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

const setOperations = "UNION/INTERSECT/EXCEPT"

// setOperation binds UNION, INTERSECT or EXCEPT.
func (b *binder) setOperation(s *scope, n *pg.SelectStmt) *query {
	name := strings.TrimPrefix(n.Op.String(), "SETOP_")
	for _, side := range []*pg.SelectStmt{n.Larg, n.Rarg} {
		if len(side.LockingClause) > 0 {
			fail(noLocation, pgerr.FeatureNotSupported, "FOR UPDATE is not allowed with %s", setOperations)
		}
	}
	// A recursive reference may be on neither side of INTERSECT ALL and EXCEPT ALL, and not on the right of EXCEPT.
	if n.All && n.Op != pg.SetOperation_SETOP_UNION {
		s.nonMonotonic = name
	}
	left := b.query(s, n.Larg, keepUntyped)
	if n.Op == pg.SetOperation_SETOP_EXCEPT {
		s.nonMonotonic = name
	}
	right := b.query(s, n.Rarg, keepUntyped)
	cols, branches := b.unifyBranches(name, left, right, n.All && n.Op == pg.SetOperation_SETOP_UNION)
	q := &query{cols: cols, names: left.names, unlockable: setOperations}
	if n.Op != pg.SetOperation_SETOP_UNION || !n.All {
		for _, col := range cols {
			b.requireEquality(b.columns.Ref(col))
		}
	}
	switch {
	case n.Op != pg.SetOperation_SETOP_UNION:
		q.node = b.countCopies(n, cols, branches)
	case n.All:
		q.node = &plan.Append{Cols: cols, Branches: branches}
	default:
		q.node = &plan.Distinct{Input: &plan.Append{Cols: cols, Branches: branches}, Keys: cols}
	}
	return q
}

// unifyBranches converts two queries' outputs to their common types, and makes columns of those.
// Only UNION ALL, which compares nothing, takes conflicting collations.
func (b *binder) unifyBranches(construct string, left, right *query, isUnionAll bool) ([]plan.Col, []plan.Branch) {
	if len(left.cols) != len(right.cols) {
		fail(noLocation, pgerr.SyntaxError, "each %s query must have the same number of columns", construct)
	}
	var cols []plan.Col
	branches := make([]plan.Branch, 2)
	sides := []*projection{{b: b, input: left.node}, {b: b, input: right.node}}
	for i, name := range left.names {
		pair := []*plan.Expr{b.outputValue(left, i), b.outputValue(right, i)}
		info := b.unify(construct, pair)
		if !isUnionAll {
			b.checkMismatch(plan.CollationOf(pair...), noLocation)
		}
		info.Name = name
		cols = append(cols, b.addColumn(info))
		for side, p := range sides {
			branches[side].Cols = append(branches[side].Cols, p.add(name, pair[side]))
		}
	}
	for side, p := range sides {
		branches[side].Input = p.node()
	}
	return cols, branches
}

// countCopies builds INTERSECT and EXCEPT: it groups both sides' rows, counts
// each side's copies, and produces the row as often as the counts say.
func (b *binder) countCopies(n *pg.SelectStmt, cols []plan.Col, branches []plan.Branch) plan.Node {
	isLeft := b.columnFor("left", plan.Boolean(true))
	for side, branch := range branches {
		p := projection{b: b, input: branch.Input}
		flag := p.add("left", plan.Boolean(side == 0))
		branches[side] = plan.Branch{Input: p.node(), Cols: append(branch.Cols, flag)}
	}
	group := &plan.Aggregate{Input: &plan.Append{Cols: append(slices.Clip(cols), isLeft), Branches: branches}, Keys: cols}
	var counts []*plan.Expr
	for _, filter := range []*plan.Expr{b.columns.Ref(isLeft), not(b.columns.Ref(isLeft))} {
		call := plan.AggregateCall{Call: b.call("count", noLocation), Filter: filter}
		call.Col = b.columnFor("count", call.Call)
		group.Calls = append(group.Calls, call)
		counts = append(counts, b.columns.Ref(call.Col))
	}
	isExcept := n.Op == pg.SetOperation_SETOP_EXCEPT
	copies := plan.New(plan.Least, types.Int8, counts...)
	switch {
	case isExcept && !n.All:
		inLeft := b.operator(">", counts[0], integer(0), noLocation)
		notInRight := b.operator("=", counts[1], integer(0), noLocation)
		return filtered(group, plan.New(plan.And, types.Bool, inLeft, notInRight))
	case !n.All:
		return filtered(group, b.operator(">", copies, integer(0), noLocation))
	case isExcept:
		copies = b.operator("-", counts[0], counts[1], noLocation)
	}
	series := b.call("generate_series", noLocation, integer(1), copies)
	return &plan.ProjectSet{Input: group, Calls: []plan.SetCall{{Expr: series, Cols: b.resultColumns(series, "copy")}}}
}
