package bind

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// trail is the columns that SEARCH and CYCLE add to a recursive query.
type trail struct {
	b      *binder
	search *pg.CTESearchClause
	cycle  *pg.CTECycleClause
	names  []string // of the query's own columns
	// marks holds the cycle mark's value, and then its default.
	marks []*plan.Expr
}

func (b *binder) trailOf(c *cte) *trail {
	t := &trail{b: b, search: c.node.SearchClause, cycle: c.node.CycleClause, names: c.names}
	if t.cycle != nil {
		t.marks = b.exprs(c.scope, []*pg.Node{t.cycle.CycleMarkValue, t.cycle.CycleMarkDefault})
		b.unify("CYCLE", t.marks)
	}
	return t
}

// row gathers the listed columns of a query's row.
func (t *trail) row(clause string, list []*pg.Node, values []*plan.Expr) (names []string, picked []*plan.Expr) {
	for _, name := range Strings(list) {
		i := slices.Index(t.names, name)
		if i < 0 {
			fail(-1, pgerr.SyntaxError, `%s column "%s" not in WITH query column list`, clause, name)
		} else if slices.Contains(names, name) {
			fail(-1, pgerr.DuplicateColumn, `%s column "%s" specified more than once`, clause, name)
		}
		names, picked = append(names, name), append(picked, values[i])
	}
	return names, picked
}

// extend adds the columns to a branch. previous holds them for the row that it
// came from, and is nil in the branch that starts the recursion.
func (t *trail) extend(q *query, previous []*plan.Expr) {
	b, p := t.b, projection{b: t.b, input: q.node}
	values := make([]*plan.Expr, len(q.cols))
	for i := range values {
		values[i] = b.known(b.value(q, i))
	}
	add := func(name string, e *plan.Expr) {
		if previous == nil && slices.Contains(slices.Concat(t.names, q.names[len(t.names):]), name) {
			fail(-1, pgerr.SyntaxError, `column name "%s" already used in WITH query column list`, name)
		}
		q.cols, q.names = append(slices.Clip(q.cols), p.add(name, e)), append(slices.Clip(q.names), name)
	}
	path := func(row *plan.Expr, before int) *plan.Expr {
		if previous == nil {
			return plan.New(plan.Array, types.RecordType.Array, row)
		}
		return b.call("array_append", -1, previous[before], row)
	}
	switch {
	case t.search == nil:
	case t.search.SearchBreadthFirst:
		depth := plan.Constant(types.Int8, types.NewInt(0))
		if previous != nil {
			depth = b.operator("+", fieldOf(previous[0], 0), integer(1), -1)
		}
		names, picked := t.row("search", t.search.SearchColList, values)
		add(t.search.SearchSeqColumn, rowOf(slices.Insert(names, 0, "*DEPTH*"), slices.Insert(picked, 0, depth)))
	default:
		add(t.search.SearchSeqColumn, path(rowOf(t.row("search", t.search.SearchColList, values)), 0))
	}
	if t.cycle != nil {
		row, mark, last := rowOf(t.row("cycle", t.cycle.CycleColList, values)), t.marks[1], len(previous)-1
		if previous != nil {
			mark = plan.New(plan.Case, mark.Type, b.arrayTest(plan.AnyOf, "=", row, previous[last], -1), t.marks[0], mark)
		}
		add(t.cycle.CycleMarkColumn, mark)
		add(t.cycle.CyclePathColumn, path(row, last))
	}
	q.node = p.node()
}

// unfinished keeps the rows of the previous round that closed no cycle.
func (t *trail) unfinished(scan *plan.WorkScan) plan.Node {
	if t.cycle == nil {
		return scan
	}
	return filtered(scan, t.b.operator("<>", t.b.columns.Ref(scan.Cols[len(scan.Cols)-2]), t.marks[0], -1))
}
