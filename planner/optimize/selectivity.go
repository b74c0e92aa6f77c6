package optimize

import (
	"slices"
	"sort"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/locale"
	"github.com/txdb/txdb/sql/types"
)

// rangeEnd is an inequality on key, for which selectivity has not yet seen the other end.
type rangeEnd struct {
	key         *plan.Expr
	upper       bool
	selectivity float64
}

const (
	// maxOpenRanges bounds the rangeEnds that are remembered, which keeps estimating linear in the number of conditions.
	maxOpenRanges  = 16
	minSelectivity = 1e-9
)

// selectivity estimates the fraction of rows that pass all conditions. They are
// taken to be independent, except for the two ends of a range.
func (o *optimizer) selectivity(conditions []*plan.Expr) float64 {
	var open []rangeEnd
	total := 1.0
	for _, e := range conditions {
		selectivity := o.conditionSelectivity(e)
		if op := e.Comparison(); isInequality(op) {
			key, value := e.Args[0], e.Args[1]
			if key.Cols().Empty() {
				key, value = value, key
				op = commuted[op]
			}
			end := rangeEnd{key: key, upper: isUpperBound(op), selectivity: selectivity}
			i := slices.IndexFunc(open, func(other rangeEnd) bool { return other.upper != end.upper && plan.Equal(other.key, key) })
			if i >= 0 {
				// The total already includes the other end.
				selectivity = min(1, o.rangeSelectivity(open[i], end, value)/open[i].selectivity)
				open = slices.Delete(open, i, i+1)
			} else if len(open) < maxOpenRanges {
				open = append(open, end)
			}
		}
		total *= selectivity
	}
	return total
}

// rangeSelectivity estimates two ends together. value is what the second compares its key with.
func (o *optimizer) rangeSelectivity(first, second rangeEnd, value *plan.Expr) float64 {
	if !isConst(value) || o.columnStatistics(second.key) == nil {
		return guessedRangeSelectivity
	}
	// The rows that one end rejects are not those that the other does. At least half of one value's rows are assumed.
	return max(first.selectivity+second.selectivity-1, 1/o.distinctValues(second.key)/2)
}

// conditionSelectivity estimates the fraction of rows that pass one condition. It is never zero.
func (o *optimizer) conditionSelectivity(e *plan.Expr) float64 {
	selectivity := guessedSelectivity
	switch e.Op {
	case plan.And:
		selectivity = o.selectivity(e.Args)
	case plan.Or:
		selectivity = 0
		for _, arg := range e.Args {
			selectivity += (1 - selectivity) * o.conditionSelectivity(arg)
		}
	case plan.Not:
		selectivity = 1 - o.conditionSelectivity(e.Args[0])
	case plan.IsNull:
		selectivity = o.nullFraction(e.Args[0])
	case plan.IsNotNull:
		selectivity = 1 - o.nullFraction(e.Args[0])
	case plan.AnyOf:
		if e.Func.Comparison == function.Eq {
			selectivity = listLength(e.Args[1]) / o.distinctValues(e.Args[0])
		}
	case plan.Call:
		switch op := e.Comparison(); {
		case op == function.NotComparison:
		case isConst(e.Args[0]):
			selectivity = o.comparisonSelectivity(e.Args[1], commuted[op], e.Args[0], e.Collator())
		default:
			selectivity = o.comparisonSelectivity(e.Args[0], op, e.Args[1], e.Collator())
		}
	}
	return min(1, max(selectivity, minSelectivity))
}

func (o *optimizer) nullFraction(e *plan.Expr) float64 {
	if s := o.columnStatistics(e); s != nil {
		return s.NullFraction
	}
	return guessedRangeSelectivity
}

// comparisonSelectivity estimates "key op value", from the key's sample if the value is a constant.
func (o *optimizer) comparisonSelectivity(key *plan.Expr, op function.Comparison, value *plan.Expr, c *locale.Collator) float64 {
	// equal, below and above are fractions of the rows whose key is not NULL.
	equal := 1 / max(o.distinctValues(key), o.distinctValues(value))
	below, above := guessedSelectivity, guessedSelectivity
	notNull := 1.0
	if s := o.columnStatistics(key); s != nil && len(s.Sample) > 0 && isConst(value) && !value.IsNullConst() {
		n := len(s.Sample)
		first, past := rankInSample(s.Sample, key.Type, value.Value, c)
		// Several copies in the sample mark a common value. Fewer only show that it is not common.
		if copies := past - first; copies > 2 {
			equal = float64(copies) / float64(n)
		} else {
			equal = min(equal, 2/float64(n))
		}
		below = (float64(first) + 0.5) / float64(n+1)
		above = (float64(n-past) + 0.5) / float64(n+1)
		notNull = 1 - s.NullFraction
	}
	return notNull * [...]float64{
		function.Eq: equal, function.Ne: 1 - equal,
		function.Lt: below, function.Le: below + equal,
		function.Gt: above, function.Ge: above + equal,
	}[op]
}

// rankInSample counts the values of a sample that are below v, and those that are not above it.
// A sample's text is in the order of its bytes.
func rankInSample(sample []types.Value, t *types.Type, v types.Value, c *locale.Collator) (below, notAbove int) {
	if c == nil {
		below = sort.Search(len(sample), func(i int) bool { return t.Compare(sample[i], v) >= 0 })
		return below, sort.Search(len(sample), func(i int) bool { return t.Compare(sample[i], v) > 0 })
	}
	t = t.Collated(c)
	for _, sampled := range sample {
		order := t.Compare(sampled, v)
		if order < 0 {
			below++
		}
		if order <= 0 {
			notAbove++
		}
	}
	return below, notAbove
}
