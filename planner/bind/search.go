package bind

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// searchCycle binds the SEARCH and CYCLE clauses of a recursive query. As in PostgreSQL,
// they become more columns of both its branches: the search order, the cycle mark and the path.
type searchCycle struct {
	b      *binder
	search *pg.CTESearchClause // nil if absent
	cycle  *pg.CTECycleClause  // nil if absent
	names  []string            // of the query's own columns
	// inCycle and noCycle are the two values of the cycle mark.
	inCycle, noCycle *plan.Expr
}

func (b *binder) searchCycleOf(c *cte) *searchCycle {
	t := &searchCycle{b: b, search: c.node.SearchClause, cycle: c.node.CycleClause, names: c.names}
	if t.cycle != nil {
		marks := b.exprs(c.scope, []*pg.Node{t.cycle.CycleMarkValue, t.cycle.CycleMarkDefault})
		b.unify("CYCLE", marks)
		t.inCycle = marks[0]
		t.noCycle = marks[1]
	}
	return t
}

// row gathers the listed columns of a query's row.
func (t *searchCycle) row(clause string, list []*pg.Node, values []*plan.Expr) (names []string, picked []*plan.Expr) {
	for _, name := range Strings(list) {
		i := slices.Index(t.names, name)
		if i < 0 {
			fail(noLocation, pgerr.SyntaxError, `%s column "%s" not in WITH query column list`, clause, name)
		}
		if slices.Contains(names, name) {
			fail(noLocation, pgerr.DuplicateColumn, `%s column "%s" specified more than once`, clause, name)
		}
		names = append(names, name)
		picked = append(picked, values[i])
	}
	return names, picked
}

// extend adds the columns to a branch. previous holds them for the row that it
// came from, and is nil in the branch that starts the recursion.
func (t *searchCycle) extend(q *query, previous []*plan.Expr) {
	b := t.b
	p := projection{b: b, input: q.node}
	values := make([]*plan.Expr, len(q.cols))
	for i := range values {
		values[i] = b.resolveUnknown(b.outputValue(q, i))
	}
	add := func(name string, e *plan.Expr) {
		if previous == nil && slices.Contains(slices.Concat(t.names, q.names[len(t.names):]), name) {
			fail(noLocation, pgerr.SyntaxError, `column name "%s" already used in WITH query column list`, name)
		}
		q.cols = append(slices.Clip(q.cols), p.add(name, e))
		q.names = append(slices.Clip(q.names), name)
	}
	// path appends a row to the array in previous[before].
	path := func(row *plan.Expr, before int) *plan.Expr {
		if previous == nil {
			return plan.New(plan.Array, types.RecordType.Array, row)
		}
		return b.call("array_append", noLocation, previous[before], row)
	}
	switch {
	case t.search == nil:
	case t.search.SearchBreadthFirst:
		depth := plan.Constant(types.Int8, types.NewInt(0))
		if previous != nil {
			depth = b.operator("+", fieldOf(previous[0], 0), integer(1), noLocation)
		}
		names, picked := t.row("search", t.search.SearchColList, values)
		add(t.search.SearchSeqColumn, t.b.rowOf(slices.Insert(names, 0, "*DEPTH*"), slices.Insert(picked, 0, depth)))
	default:
		row := t.b.rowOf(t.row("search", t.search.SearchColList, values))
		add(t.search.SearchSeqColumn, path(row, 0))
	}
	if t.cycle != nil {
		row := t.b.rowOf(t.row("cycle", t.cycle.CycleColList, values))
		mark := t.noCycle
		last := len(previous) - 1
		if previous != nil {
			onPath := b.arrayTest(plan.AnyOf, "=", row, previous[last], noLocation)
			mark = plan.New(plan.Case, mark.Type, onPath, t.inCycle, t.noCycle)
		}
		add(t.cycle.CycleMarkColumn, mark)
		add(t.cycle.CyclePathColumn, path(row, last))
	}
	q.node = p.node()
}

// withoutCycles keeps the rows of the previous round that closed no cycle.
func (t *searchCycle) withoutCycles(scan *plan.WorkScan) plan.Node {
	if t.cycle == nil {
		return scan
	}
	mark := t.b.columns.Ref(scan.Cols[len(scan.Cols)-2]) // the path comes after it
	return filtered(scan, t.b.operator("<>", mark, t.inCycle, noLocation))
}
