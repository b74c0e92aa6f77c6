package optimize

import (
	"slices"
	"sort"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/types"
)

// Costs, in units of one row read by a sequential scan.
const (
	computeCost = 0.1
	hashCost    = 0.5
	seekCost    = 6
	// minScanCost makes a small table be read by an index where one applies,
	// which keeps locks and serializable read marks narrow.
	minScanCost = 200
	// disabledCost is added to a method that a setting has turned off.
	disabledCost = 1e10
)

// What is assumed where nothing is known.
const (
	guessedRows       = 1000
	guessedSetRows    = 100
	guessedRoundRows  = 10
	guessedRounds     = 10
	guessedLoops      = 100
	guessedLimit      = 10
	guessedDistinct   = 200
	guessedListLength = 10
	guessedFraction   = 1.0 / 3
	guessedRangeShare = 0.005
)

// Statistics describes a table's rows.
type Statistics struct {
	Rows    float64
	Columns []ColumnStatistics // by position; may be short
}

// ColumnStatistics describes one column's values.
type ColumnStatistics struct {
	Distinct     float64
	NullFraction float64
	Sample       []types.Value // sorted, without NULLs
}

func (o *optimizer) tableStatistics(r *catalog.Relation) *Statistics {
	if o.statistics[r] == nil {
		s := &Statistics{Rows: guessedRows}
		if r.Store != 0 {
			s = o.Statistics(r)
		}
		remember(&o.statistics, r, s)
	}
	return o.statistics[r]
}

// columnStatistics returns what is known of e if it is a table's column, or nil.
func (o *optimizer) columnStatistics(e *plan.Expr) *ColumnStatistics {
	e = e.Bare()
	if e.Op != plan.Column {
		return nil
	}
	info := &o.columns.Info[e.Col]
	if info.Table == nil || info.Position < 0 {
		return nil
	}
	if s := o.tableStatistics(info.Table.Relation); info.Position < len(s.Columns) {
		return &s.Columns[info.Position]
	}
	return nil
}

func (o *optimizer) distinctValues(e *plan.Expr) float64 {
	if s := o.columnStatistics(e); s != nil {
		return max(1, s.Distinct)
	}
	if e.Cols().Empty() {
		return 1
	}
	return guessedDistinct
}

func (o *optimizer) groups(keys []plan.Col, rows float64) float64 {
	groups := 1.0
	for _, key := range keys {
		groups = min(groups*o.distinctValues(o.columns.Ref(key)), max(rows, 1))
	}
	return groups
}

// setRows estimates the rows of one call in FROM or in a select list.
func setRows(e *plan.Expr) float64 {
	switch {
	case e.Op != plan.Call || e.Func.Rows == nil:
		return 1
	case e.Func.Name == "generate_series" && len(e.Args) == 2 && (e.Type == types.Int4 || e.Type == types.Int8) &&
		allConst(e.Args) && !slices.ContainsFunc(e.Args, (*plan.Expr).IsNullConst):
		return float64(e.Args[1].Value.Int()) - float64(e.Args[0].Value.Int()) + 1
	}
	return guessedSetRows
}

func listLength(array *plan.Expr) float64 {
	switch {
	case array.Op == plan.Array:
		return float64(len(array.Args))
	case isConst(array) && !array.IsNullConst():
		return float64(len(array.Value.Array().Elems))
	}
	return guessedListLength
}

// selectivity estimates the share of rows that pass all conditions. They are
// taken to be independent, except for the two ends of a range.
func (o *optimizer) selectivity(conditions []*plan.Expr) float64 {
	type end struct {
		key   *plan.Expr
		upper bool
		share float64
	}
	var open []end
	total := 1.0
	for _, e := range conditions {
		share := o.share(e)
		if c := e.Comparison(); c >= function.Lt {
			key, value := e.Args[0], e.Args[1]
			if key.Cols().Empty() {
				key, value, c = value, key, mirrored[c]
			}
			this := end{key, c == function.Lt || c == function.Le, share}
			if i := slices.IndexFunc(open, func(other end) bool { return other.upper != this.upper && plan.Equal(other.key, key) }); i >= 0 {
				both := guessedRangeShare
				if isConst(value) && o.columnStatistics(key) != nil {
					both = max(open[i].share+share-1, 1/o.distinctValues(key)/2)
				}
				share, open = min(1, both/open[i].share), slices.Delete(open, i, i+1)
			} else if len(open) < maxOpenRanges {
				open = append(open, this)
			}
		}
		total *= share
	}
	return total
}

// maxOpenRanges keeps estimating linear in the number of conditions.
const maxOpenRanges = 16

var mirrored = [...]function.Comparison{
	function.Eq: function.Eq, function.Ne: function.Ne,
	function.Lt: function.Gt, function.Le: function.Ge, function.Gt: function.Lt, function.Ge: function.Le,
}

// share estimates the selectivity of one condition, and is never zero.
func (o *optimizer) share(e *plan.Expr) float64 {
	share := guessedFraction
	switch e.Op {
	case plan.And:
		share = o.selectivity(e.Args)
	case plan.Or:
		share = 0
		for _, arg := range e.Args {
			share += (1 - share) * o.share(arg)
		}
	case plan.Not:
		share = 1 - o.share(e.Args[0])
	case plan.IsNull, plan.IsNotNull:
		share = guessedRangeShare
		if o.columnStatistics(e.Args[0]) != nil {
			share = o.columnStatistics(e.Args[0]).NullFraction
		}
		if e.Op == plan.IsNotNull {
			share = 1 - share
		}
	case plan.AnyOf:
		if e.Func.Comparison == function.Eq {
			share = listLength(e.Args[1]) / o.distinctValues(e.Args[0])
		}
	case plan.Call:
		if c := e.Comparison(); c != function.NotComparison && isConst(e.Args[0]) {
			share = o.comparisonShare(e.Args[1], mirrored[c], e.Args[0])
		} else if c != function.NotComparison {
			share = o.comparisonShare(e.Args[0], c, e.Args[1])
		}
	}
	return min(1, max(share, 1e-9))
}

func (o *optimizer) comparisonShare(key *plan.Expr, c function.Comparison, value *plan.Expr) float64 {
	equal, below, present := 1/max(o.distinctValues(key), o.distinctValues(value)), guessedFraction, 1.0
	above := below
	if s := o.columnStatistics(key); s != nil && len(s.Sample) > 0 && isConst(value) && !value.IsNullConst() {
		n := len(s.Sample)
		first := sort.Search(n, func(i int) bool { return key.Type.Compare(s.Sample[i], value.Value) >= 0 })
		past := sort.Search(n, func(i int) bool { return key.Type.Compare(s.Sample[i], value.Value) > 0 })
		// One sampled copy says little, but several mark a common value, and none a rare one.
		if past-first > 2 {
			equal = float64(past-first) / float64(n)
		} else {
			equal = min(equal, 2/float64(n))
		}
		below, above, present = (float64(first)+0.5)/float64(n+1), (float64(n-past)+0.5)/float64(n+1), 1-s.NullFraction
	}
	return present * [...]float64{
		function.Eq: equal, function.Ne: 1 - equal,
		function.Lt: below, function.Le: below + equal, function.Gt: above, function.Ge: above + equal,
	}[c]
}
