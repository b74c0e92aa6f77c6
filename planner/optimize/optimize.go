// Package optimize chooses how to run a bound statement: it folds constants,
// pushes conditions down, drops unused columns, and picks indexes and a join
// order by cost. It does no I/O; statistics come through Options.
//
// One recursive function does it all. It is given a node and a request, which
// says what conditions to apply and what columns and order are wanted, and
// returns a new node. A column that the node does not produce is simply a
// parameter, so a join condition pushed into a scan becomes an index lookup.
package optimize

import (
	"fmt"
	"slices"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/function"
)

// Options is what a plan depends on besides the statement.
type Options struct {
	Env function.Env
	// Registry resolves the operators of conditions that planning adds.
	Registry *function.Registry
	// Statistics is not called for a table that is reached by a unique key.
	Statistics func(*catalog.Relation) *Statistics
	// Unreadable lists the indexes that the statement's snapshot cannot use.
	Unreadable                             []catalog.OID
	IndexScan, SeqScan, HashJoin, NestLoop bool
}

type optimizer struct {
	Options
	columns    *plan.Columns
	statistics map[*catalog.Relation]*Statistics
	subqueries map[*plan.Subquery]*plan.Subquery
	ctes       map[*plan.CTE]*plan.CTE
	// markers lists the markers of outer joins that must be computed.
	markers    plan.ColSet
	inFallback bool
	// loops estimates how often the node in hand runs with different outer values.
	loops float64
	// err is the first error in folding a constant.
	err error
}

// request is what a node's parent wants of it.
type request struct {
	// filters that are not tentative have no guard but each other and the node's own conditions.
	filters []*plan.Expr
	needed  plan.ColSet
	// order is worth having, but is not promised: see provides.
	order []plan.SortKey
	// rows estimates how many rows will be read, or is zero for all.
	rows float64
	// bound holds the count and offset past which no row is read.
	bound []*plan.Expr
}

// Statement returns the statement with its plan chosen.
func Statement(options Options, bound *plan.Statement) (*plan.Statement, error) {
	o := &optimizer{Options: options, columns: bound.Columns, markers: bound.Markers, loops: 1}
	s := *bound
	s.Root, s.Writes = o.optimize(bound.Root, request{needed: plan.SetOf(bound.Output...)}), nil
	for _, write := range bound.Writes {
		s.Writes = append(s.Writes, o.cte(write))
	}
	return &s, o.err
}

func (o *optimizer) optimize(node plan.Node, r request) plan.Node {
	switch n := node.(type) {
	case *plan.Filter:
		return o.joinGraph(n, r)
	case *plan.Join:
		if n.Kind != plan.FullJoin {
			return o.joinGraph(n, r)
		}
		return o.above(r, func(r request) plan.Node { return o.fullJoin(n, r) })
	case *plan.Scan:
		return o.scan(n, r)
	case *plan.Project:
		return o.project(o.postponeIntoArms(n), r)
	case *plan.ProjectSet:
		// An empty set removes its row, and so is a guard.
		kept, pushed := splitFilters(r.filters, plan.Output(n).Minus(plan.Output(n.Input)))
		return o.guarded(r, kept, pushed, func(r request) plan.Node { return o.projectSet(n, r) })
	case *plan.Sort:
		return o.sort(n, r)
	case *plan.Distinct:
		return o.split(r, plan.Output(n).Minus(plan.SetOf(n.Keys...)), func(r request) plan.Node { return o.distinct(n, r) })
	case *plan.Limit:
		return o.above(r, func(r request) plan.Node { return o.limit(n, r) })
	case *plan.Aggregate:
		if len(n.Keys) == 0 || n.Sets != nil {
			return o.above(r, func(r request) plan.Node { return o.aggregate(n, r) })
		}
		return o.split(r, plan.Output(n).Minus(plan.SetOf(n.Keys...)), func(r request) plan.Node { return o.aggregate(n, r) })
	case *plan.Window:
		return o.split(r, plan.Output(n).Minus(plan.SetOf(n.Partition...)), func(r request) plan.Node { return o.window(n, r) })
	case *plan.Append:
		return o.append(n, r)
	case *plan.CTEScan:
		if n.CTE.Inlined() {
			return o.project(o.inline(n), r)
		}
		cte := o.cte(n.CTE)
		return o.filter(estimated(&plan.CTEScan{CTE: cte, Cols: n.Cols}, cte.Input.Props().Rows, cte.Input.Props().Rows), r.filters)
	case *plan.Recursion:
		return o.filter(o.recursion(n), r.filters)
	case *plan.WorkScan:
		return o.filter(estimated(&plan.WorkScan{Round: n.Round, Cols: n.Cols}, guessedRoundRows, guessedRoundRows), r.filters)
	case *plan.Feed:
		return o.filter(estimated(&plan.Feed{Cols: n.Cols}, guessedRows, guessedRows), r.filters)
	case *plan.Values:
		return o.filter(o.values(n), r.filters)
	case *plan.LockRows:
		return o.lockRows(n, r)
	case *plan.Modify:
		return o.above(r, func(r request) plan.Node { return o.modify(n, r) })
	}
	panic(fmt.Sprintf("cannot optimize %T", node))
}

func estimated[N plan.Node](n N, rows, cost float64) N {
	n.Props().Rows, n.Props().Cost = rows, cost
	return n
}

// passing gives n the estimates of its input, with some work for each row.
func passing[N plan.Node](n N, input plan.Node, costPerRow float64) N {
	p := input.Props()
	return estimated(n, p.Rows, p.Cost+p.Rows*costPerRow)
}

func (o *optimizer) filter(input plan.Node, filters []*plan.Expr) plan.Node {
	if len(filters) == 0 {
		return input
	}
	n := passing(&plan.Filter{Input: input, Condition: plan.Conjunction(o.finishConditions(filters))}, input, computeCost)
	n.Rows *= o.selectivity(filters)
	return n
}

// withheld applies the given filters on top of what build makes of the rest of the request.
func (o *optimizer) withheld(r request, kept, pushed []*plan.Expr, build func(request) plan.Node) plan.Node {
	if len(kept) > 0 {
		return o.guarded(r, kept, pushed, build)
	}
	r.filters = pushed
	return build(r)
}

// guarded is withheld where the kept filters, or the node itself, may guard the pushed ones.
func (o *optimizer) guarded(r request, kept, pushed []*plan.Expr, build func(request) plan.Node) plan.Node {
	var unverified []*plan.Expr
	r.filters, unverified = tentative(pushed)
	r.needed = r.needed.Union(plan.ColsOf(kept...)).Union(plan.ColsOf(unverified...))
	if len(kept) > 0 {
		r.bound = nil
	}
	return o.verified(o.filter(build(r), kept), unverified)
}

// above keeps all filters above the node.
func (o *optimizer) above(r request, build func(request) plan.Node) plan.Node {
	return o.withheld(r, r.filters, nil, build)
}

// split pushes down the filters that are stable and read none of the blocked columns.
func (o *optimizer) split(r request, blocked plan.ColSet, build func(request) plan.Node) plan.Node {
	kept, pushed := splitFilters(r.filters, blocked)
	return o.withheld(r, kept, pushed, build)
}

func splitFilters(filters []*plan.Expr, blocked plan.ColSet) (kept, pushed []*plan.Expr) {
	return partition(filters, func(e *plan.Expr) bool { return e.Volatile() || e.Cols().Overlaps(blocked) })
}

func partition[T any](all []T, match func(T) bool) (matching, rest []T) {
	for _, x := range all {
		if match(x) {
			matching = append(matching, x)
		} else {
			rest = append(rest, x)
		}
	}
	return matching, rest
}

// finish folds an expression and plans its subqueries.
func (o *optimizer) finish(e *plan.Expr) *plan.Expr {
	if e == nil {
		return nil
	}
	return o.planSubqueries(o.fold(e))
}

func (o *optimizer) finishAll(exprs []*plan.Expr) []*plan.Expr {
	finished := make([]*plan.Expr, len(exprs))
	for i, e := range exprs {
		finished[i] = o.finish(e)
	}
	return finished
}

// finishConditions takes folded conditions, and puts those with subqueries last.
func (o *optimizer) finishConditions(conditions []*plan.Expr) []*plan.Expr {
	costly, cheap := partition(conditions, (*plan.Expr).HasSubquery)
	for _, e := range costly {
		cheap = append(cheap, o.planSubqueries(e))
	}
	return cheap
}

func (o *optimizer) finishAssignments(assignments []plan.Assignment) []plan.Assignment {
	finished := slices.Clone(assignments)
	for i := range finished {
		finished[i].Expr = o.finish(finished[i].Expr)
	}
	return finished
}

func (o *optimizer) planSubqueries(e *plan.Expr) *plan.Expr {
	if e.Op == plan.Const || !e.HasSubquery() {
		return e
	}
	e = e.MapArgs(o.planSubqueries)
	if e.Sub == nil {
		return e
	}
	sub := o.subqueries[e.Sub]
	if sub == nil {
		r, loops := request{needed: plan.SetOf(e.Sub.Cols...)}, 1.0
		if e.Op == plan.Exists {
			r.rows = 1
		}
		if !plan.Free(e.Sub.Plan).Empty() {
			loops = guessedLoops
		}
		sub = &plan.Subquery{Plan: o.repeatedly(loops, e.Sub.Plan, r), Cols: e.Sub.Cols}
		remember(&o.subqueries, e.Sub, sub)
	}
	e = e.Copy()
	e.Sub = sub
	return e
}

// repeatedly optimizes a node that runs about loops times.
func (o *optimizer) repeatedly(loops float64, node plan.Node, r request) plan.Node {
	defer func(previous float64) { o.loops = previous }(o.loops)
	o.loops = loops
	return o.optimize(node, r)
}

func remember[K comparable, V any](m *map[K]V, key K, value V) {
	if *m == nil {
		*m = map[K]V{}
	}
	(*m)[key] = value
}

func (o *optimizer) cte(c *plan.CTE) *plan.CTE {
	if o.ctes[c] == nil {
		planned := *c
		planned.Input = o.repeatedly(1, c.Input, request{needed: plan.SetOf(c.Cols...)})
		remember(&o.ctes, c, &planned)
	}
	return o.ctes[c]
}

// inline returns a WITH query as a subquery of its reader.
func (o *optimizer) inline(n *plan.CTEScan) *plan.Project {
	return &plan.Project{Input: n.CTE.Input, Compute: o.renames(n.Cols, n.CTE.Cols)}
}
