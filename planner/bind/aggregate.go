package bind

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// PostgreSQL's limits on grouping.
const (
	maxGroupingSets = 4096
	maxCubeElements = 12
	maxGroupingArgs = 31
)

// groupingCall is a use of GROUPING().
type groupingCall struct {
	col  plan.Col
	args []*plan.Expr
}

// levelOf returns the query that an aggregate belongs to: the innermost whose columns it reads.
func (b *binder) levelOf(s *scope, cols plan.ColSet) *scope {
	for level := s; level != nil; level = level.parent {
		for col := range cols.All() {
			if b.owner[col] == level {
				return level
			}
		}
	}
	return s
}

// aggregateCall adds the resolved call e to the query level that it belongs to, and returns a reference to its result.
func (b *binder) aggregateCall(s *scope, n *pg.FuncCall, e *plan.Expr) *plan.Expr {
	name := e.Func.Name
	switch {
	case e.Func.OrderedSet && !n.AggWithinGroup:
		fail(n.Location, pgerr.WrongObjectType, "WITHIN GROUP is required for ordered-set aggregate %s", name)
	case !e.Func.OrderedSet && n.AggWithinGroup:
		fail(n.Location, pgerr.WrongObjectType, "%s is not an ordered-set aggregate, so it cannot have WITHIN GROUP", name)
	case len(e.Args) == 0 && !n.AggStar:
		fail(n.Location, pgerr.WrongObjectType, "%s(*) must be used to call a parameterless aggregate function", name)
	}
	call := plan.AggregateCall{Call: e, Distinct: n.AggDistinct, Filter: b.condition(s, n.AggFilter, "FILTER", allowNone)}
	b.aggregateOrder(s, n, &call)
	if n.AggDistinct {
		for _, arg := range e.Args {
			b.requireEquality(arg)
			call.ArgOrders = append(call.ArgOrders, types.KeyOrder{Collator: b.sortCollator(arg)})
		}
	}

	reads := plan.ColsOf(e, call.Filter).Union(plan.ColsOf(call.OrderBy...))
	level := b.levelOf(s, reads)
	if col := level.firstAggregateIn(reads); col != 0 {
		fail(level.locations[col], pgerr.GroupingError, "aggregate function calls cannot be nested")
	}
	if col := s.firstWindowIn(reads); col != 0 {
		fail(s.locations[col], pgerr.GroupingError, "aggregate function calls cannot contain window function calls")
	}
	if !level.allows(allowAggregates) {
		fail(n.Location, pgerr.GroupingError, "aggregate functions are not allowed in %s", level.clause.name)
	}

	for _, other := range level.aggregates {
		if !e.Volatile() && sameAggregate(other, call) {
			return b.resultRef(level, other.Col, n.Location)
		}
	}
	call.Col = b.columnFor(name, e)
	level.aggregates = append(level.aggregates, call)
	return b.resultRef(level, call.Col, n.Location)
}

// aggregateOrder binds an aggregate's ORDER BY or WITHIN GROUP.
func (b *binder) aggregateOrder(s *scope, n *pg.FuncCall, call *plan.AggregateCall) {
	args := call.Call.Args
	for i, by := range n.AggOrder {
		var key *plan.Expr
		if n.AggWithinGroup { // its keys were bound as the last arguments
			key = args[len(n.Args)+i]
		} else {
			key = b.resolveUnknown(b.expr(s, by.GetSortBy().Node))
		}
		requireOrder(key)
		isKey := func(arg *plan.Expr) bool { return plan.Equal(arg.Bare(), key.Bare()) }
		if n.AggDistinct && !slices.ContainsFunc(args, isKey) {
			fail(key.Location, pgerr.InvalidColumnReference,
				"in an aggregate with DISTINCT, ORDER BY expressions must appear in argument list")
		}
		call.OrderBy = append(call.OrderBy, key)
		call.Orders = append(call.Orders, b.sortOrder(by.GetSortBy(), key))
	}
}

func sameAggregate(a, b plan.AggregateCall) bool {
	return plan.Equal(a.Call, b.Call) && a.Distinct == b.Distinct && plan.Equal(a.Filter, b.Filter) &&
		slices.EqualFunc(a.OrderBy, b.OrderBy, plan.Equal) && slices.Equal(a.Orders, b.Orders) && slices.Equal(a.ArgOrders, b.ArgOrders)
}

// resultRef returns a reference to the column that holds the result of an aggregate or a window function.
func (b *binder) resultRef(level *scope, col plan.Col, location int32) *plan.Expr {
	level.setLocation(col, location)
	return b.read(level, column{col: col}, location)
}

// firstAggregateIn returns a column among cols that holds the result of one of this level's aggregates or GROUPING calls, or zero.
func (s *scope) firstAggregateIn(cols plan.ColSet) plan.Col {
	for _, call := range s.aggregates {
		if cols.Has(call.Col) {
			return call.Col
		}
	}
	for _, call := range s.groupings {
		if cols.Has(call.col) {
			return call.col
		}
	}
	return 0
}

// groupingFunc binds GROUPING(...). Its value is computed once the grouping sets are known: see grouping.mask.
func (b *binder) groupingFunc(s *scope, n *pg.GroupingFunc) *plan.Expr {
	if len(n.Args) > maxGroupingArgs {
		fail(n.Location, pgerr.TooManyArguments, "GROUPING must have fewer than 32 arguments")
	}
	args := b.exprs(s, n.Args)
	level := b.levelOf(s, plan.ColsOf(args...))
	if !level.allows(allowAggregates) {
		fail(n.Location, pgerr.GroupingError, "grouping operations are not allowed in %s", level.clause.name)
	}
	i := slices.IndexFunc(level.groupings, func(g groupingCall) bool { return slices.EqualFunc(g.args, args, plan.Equal) })
	if i < 0 {
		col := b.addColumn(plan.ColInfo{Name: "grouping", Type: types.Int4, Typmod: -1})
		i = len(level.groupings)
		level.groupings = append(level.groupings, groupingCall{col, args})
	}
	return b.resultRef(level, level.groupings[i].col, n.Location)
}
