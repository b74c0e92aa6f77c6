package optimize

import (
	"math"
	"slices"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/types"
)

// Costs, in units of one row read by a sequential scan.
const (
	computeCost = 0.1 // of a node's expressions, for one row
	hashCost    = 0.5 // of probing a hash table
	storeCost   = 1.5 // of adding a row to one
	spilledCost = 40  // of probing one that has spilled
	seekCost    = 6   // of finding a key in a small table
	// minScanCost is added to every full scan. So even a small table is read by an
	// index where one applies, which keeps locks and serializable read marks narrow.
	minScanCost = 200
	// disabledCost is added to a method that a setting has turned off.
	disabledCost = 1e10
)

func sortCost(rows float64) float64 { return rows * (1 + math.Log2(rows+1)/8) }

// cachedRows is about how many rows the processor's cache holds.
const cachedRows = 10_000

// fetchCost is the cost of finding one row by its key, in a table of so many.
func fetchCost(tableRows float64) float64 {
	return seekCost * (1 + math.Log2(max(1, tableRows/cachedRows))/3)
}

// rangeCost is the cost of finding the start of a range. In a large table that mostly takes an iterator of the store.
func rangeCost(tableRows float64) float64 { return seekCost + 5*(fetchCost(tableRows)-seekCost) }

// partialCost is the cost of a node's first rows, or of all if rows is zero.
func partialCost(node plan.Node, rows float64) float64 {
	p := node.Props()
	if rows <= 0 || rows >= p.Rows {
		return p.Cost
	}
	return p.Startup + (p.Cost-p.Startup)*rows/p.Rows
}

// blocking notes that a node does all its work before its first row, and returns the node.
func blocking[N plan.Node](n N) N {
	n.Props().Startup = n.Props().Cost
	return n
}

// withEstimates sets a node's estimates, and returns the node.
func withEstimates[N plan.Node](n N, rows, cost float64) N {
	n.Props().Rows = rows
	n.Props().Cost = cost
	return n
}

// withInputEstimates gives a node the estimates of its input, with some more work for each row.
func withInputEstimates[N plan.Node](n N, input plan.Node, costPerRow float64) N {
	p := input.Props()
	n.Props().Startup = p.Startup
	return withEstimates(n, p.Rows, p.Cost+p.Rows*costPerRow)
}

// What is assumed where nothing is known.
const (
	guessedRows       = 1000 // of a table
	guessedSetRows    = 100  // of a set-returning function
	guessedRoundRows  = 10   // of one round of a recursion
	guessedRounds     = 10   // of a recursion
	guessedLoops      = 100  // runs of a correlated subquery
	guessedLimit      = 10   // the value of LIMIT or OFFSET
	guessedDistinct   = 200  // values of an expression
	guessedListLength = 10   // elements of an array

	guessedSelectivity      = 1.0 / 3
	guessedRangeSelectivity = 0.005 // of a range with two ends, and of IS NULL
)

// distinctValues estimates how many different values e takes.
func (o *optimizer) distinctValues(e *plan.Expr) float64 {
	if s := o.columnStatistics(e); s != nil {
		return max(1, s.Distinct)
	}
	if e.Cols().Empty() {
		return 1
	}
	if known := o.distinctIn[e.Bare().Col]; known > 0 && e.Bare().Op == plan.Column {
		return known
	}
	return guessedDistinct
}

// noteCopy records that a column takes the values of e, which a planned node produces. Of several sources, the one with the most counts.
// A node of one row is left out, since its plan may have needed no statistics.
func (o *optimizer) noteCopy(col plan.Col, e *plan.Expr, source plan.Node) {
	if rows := source.Props().Rows; rows > 1 && e.Bare().Op == plan.Column {
		put(&o.distinctIn, col, max(o.distinctIn[col], o.distinctValues(e)))
	}
}

// groups estimates how many groups so many rows form, taking the keys to be independent.
func (o *optimizer) groups(keys []plan.Col, rows float64) float64 {
	groups := 1.0
	for _, key := range keys {
		groups = min(groups*o.distinctValues(o.columns.Ref(key)), max(rows, 1))
	}
	return groups
}

// setRows estimates the rows of one call in FROM or in a select list.
func setRows(e *plan.Expr) float64 {
	if e.Op != plan.Call || e.Func.Rows == nil {
		return 1
	}
	isIntegerSeries := e.Func.Name == "generate_series" && len(e.Args) == 2 && (e.Type == types.Int4 || e.Type == types.Int8)
	if isIntegerSeries && allConst(e.Args) && !slices.ContainsFunc(e.Args, (*plan.Expr).IsNullConst) {
		return float64(e.Args[1].Value.Int()) - float64(e.Args[0].Value.Int()) + 1
	}
	return guessedSetRows
}

// listLength estimates the number of elements of an array. For a constant or an ARRAY[...] it is exact.
func listLength(array *plan.Expr) float64 {
	switch {
	case array.Op == plan.Array:
		return float64(len(array.Args))
	case isConst(array) && !array.IsNullConst():
		return float64(len(array.Value.Array().Elems))
	}
	return guessedListLength
}
