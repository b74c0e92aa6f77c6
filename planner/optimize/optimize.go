package optimize

import (
	"fmt"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/types"
)

// Options is what a plan depends on besides the statement.
type Options struct {
	// Env is what constants are folded in.
	Env function.Env
	// Registry resolves the operators of conditions that planning adds.
	Registry *function.Registry
	// Statistics describes a stored table. It is not called for one that is reached by a unique key.
	Statistics func(*catalog.Relation) *Statistics
	// Unreadable lists the indexes that the statement's snapshot cannot use.
	Unreadable []catalog.OID
	// Params, if set, holds the values of the parameters. The plan then suits no others.
	Params []types.Value
	// HashMemory is the bytes that a hash table may take before it spills.
	HashMemory int64
	Methods
}

// Methods holds the settings enable_indexscan, enable_seqscan and so on.
type Methods struct {
	IndexScan, SeqScan, BitmapScan, HashJoin, MergeJoin, NestLoop, HashAgg, IncrementalSort bool
}

// optimizer holds the state of planning one statement.
type optimizer struct {
	Options
	columns *plan.Columns

	// These are filled on demand with put, so that each table, subquery and WITH query is handled once.
	statistics map[*catalog.Relation]*Statistics
	subqueries map[*plan.Subquery]*plan.Subquery
	ctes       map[*plan.CTE]*plan.CTE

	// markers lists the markers of outer joins that must be computed.
	markers plan.ColSet
	// inFallback is set while the Fallback of a Lookup is planned.
	inFallback bool
	// loops estimates how often the node being planned runs with different outer values.
	loops float64
	// steps counts the calls of optimize.
	steps int
	// distinctIn holds the number of different values in the columns that copy others, once their nodes are planned.
	distinctIn map[plan.Col]float64
	// sampled holds the selectivities that were found by testing a column's known values.
	sampled map[*plan.Expr]float64
	// err is the error to report, such as the first one in folding a constant. Planning goes on after it.
	err error
}

// request is what a node's parent wants of it.
type request struct {
	// filters are folded conditions that the returned node must apply. One that is not
	// tentative has no guard but the other filters and the node's own conditions.
	filters []*plan.Expr
	// needed holds the columns that are read above. It may include some that the node does not produce.
	needed plan.ColSet
	// order is worth having, but the node need not deliver it. The parent checks with sortedKeys.
	order []orderKey
	// rows estimates how many rows will be read, or is zero for all.
	rows float64
	// bound holds the count and the offset of a LIMIT past which no row is read.
	bound []*plan.Expr
}

// Statement returns a copy of the statement with its plan chosen.
func Statement(options Options, bound *plan.Statement) (*plan.Statement, error) {
	o := &optimizer{Options: options, columns: bound.Columns, markers: bound.Markers, loops: 1}
	root := o.optimize(bound.Root, request{needed: plan.SetOf(bound.Output...)})
	var writes []*plan.CTE
	for _, write := range bound.Writes {
		writes = append(writes, o.cte(write))
	}
	s := *bound // only now, since expanding a table to its children adds to the statement
	s.Root = root
	s.Writes = writes
	return &s, o.err
}

// maxSteps ends the trying of alternatives that plan a subquery once more. They multiply with the depth of nesting.
const maxSteps = 2000

// mayReplan reports whether there is still time for such an alternative.
func (o *optimizer) mayReplan() bool { return o.steps < maxSteps }

// optimize returns a plan for a node that meets the request. Each case decides which of the request's filters may move below the node.
func (o *optimizer) optimize(node plan.Node, r request) plan.Node {
	o.steps++
	switch n := node.(type) {
	case *plan.Filter:
		return o.planJoins(n, r)
	case *plan.Join:
		if n.Kind != plan.FullJoin {
			return o.planJoins(n, r)
		}
		return o.withFiltersAbove(r, func(r request) plan.Node { return o.fullJoin(n, r) })
	case *plan.Scan:
		return o.scan(n, r)
	case *plan.Barrier:
		return o.barrier(n, r)
	case *plan.Project:
		return o.project(o.postponeIntoProjection(n), r)
	case *plan.ProjectSet:
		// An empty set removes its row, so the node is a guard of the filters that move below it.
		kept, pushed := splitFilters(r.filters, plan.Output(n).Minus(plan.Output(n.Input)))
		return o.withTentativeFilters(r, kept, pushed, func(r request) plan.Node { return o.projectSet(n, r) })
	case *plan.Sort:
		return o.sort(n, r)
	case *plan.Distinct:
		return o.withKeyFiltersBelow(n, n.Keys, r, func(r request) plan.Node { return o.distinct(n, r) })
	case *plan.Limit:
		return o.withFiltersAbove(r, func(r request) plan.Node { return o.limit(n, r) })
	case *plan.Aggregate:
		build := func(r request) plan.Node { return o.aggregate(n, r) }
		if len(n.Keys) == 0 || n.Sets != nil { // it may produce rows even with no input, and set keys to NULL
			return o.withFiltersAbove(r, build)
		}
		return o.withKeyFiltersBelow(n, n.Keys, r, build)
	case *plan.Window:
		last := o.numberedUpTo(n, r.filters)
		return o.withKeyFiltersBelow(n, n.Partition, r, func(r request) plan.Node { return o.windowUpTo(n, last, r) })
	case *plan.Append:
		return o.append(n, r)
	case *plan.CTEScan:
		return o.cteScan(n, r)
	case *plan.Recursion:
		return o.filter(o.recursion(n), r.filters)
	case *plan.WorkScan:
		scan := &plan.WorkScan{Round: n.Round, Cols: n.Cols}
		return o.filter(withEstimates(scan, guessedRoundRows, guessedRoundRows), r.filters)
	case *plan.Feed:
		return o.filter(withEstimates(&plan.Feed{Cols: n.Cols}, guessedRows, guessedRows), r.filters)
	case *plan.Values:
		return o.filter(o.values(n), r.filters)
	case *plan.LockRows:
		return o.lockRows(n, r)
	case *plan.Modify:
		return o.withFiltersAbove(r, func(r request) plan.Node { return o.modify(n, r) })
	}
	panic(fmt.Sprintf("cannot optimize %T", node))
}

// optimizeFiltered is optimize for filters that were just rewritten. They may have folded to false, or may now suit a join.
func (o *optimizer) optimizeFiltered(node plan.Node, r request) plan.Node {
	if len(r.filters) == 0 {
		return o.optimize(node, r)
	}
	return o.planJoins(node, r)
}

// optimizeRepeated is optimize for a node that runs about loops times.
func (o *optimizer) optimizeRepeated(loops float64, node plan.Node, r request) plan.Node {
	previous := o.loops
	o.loops = loops
	planned := o.optimize(node, r)
	o.loops = previous
	return planned
}
