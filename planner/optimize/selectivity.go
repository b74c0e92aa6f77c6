package optimize

import (
	"slices"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/types"
)

// rangeEnd is an inequality on key, for which selectivity has not yet seen the other end.
type rangeEnd struct {
	key, value  *plan.Expr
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
			end := rangeEnd{key: key, value: value, upper: isUpperBound(op), selectivity: selectivity}
			i := slices.IndexFunc(open, func(other rangeEnd) bool { return other.upper != end.upper && plan.Equal(other.key, key) })
			if i >= 0 {
				// The total already includes the other end.
				selectivity = min(1, o.rangeSelectivity(open[i], end)/open[i].selectivity)
				open = slices.Delete(open, i, i+1)
			} else if len(open) < maxOpenRanges {
				open = append(open, end)
			}
		}
		total *= selectivity
	}
	return total
}

// rangeSelectivity estimates two ends together.
func (o *optimizer) rangeSelectivity(first, second rangeEnd) float64 {
	s := o.columnStatistics(second.key)
	if !s.hasValues() || o.expectedValue(first.value) == nil || o.expectedValue(second.value) == nil {
		return guessedRangeSelectivity
	}
	// The rows that one end rejects are not those that the other does. At least half of an uncommon value's rows are assumed.
	least := max(minSelectivity, s.uncommon()/o.distinctValues(second.key)/2)
	return max(first.selectivity+second.selectivity-(1-s.NullFraction), least)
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
			selectivity = o.listSelectivity(e.Args[0], e.Args[1])
		}
	case plan.Column, plan.IsTrue, plan.IsFalse, plan.IsDistinct, plan.AllOf:
		selectivity = o.sampledOr(e, selectivity)
	case plan.Call:
		switch op := e.Comparison(); {
		case op == function.NotComparison:
			selectivity = o.sampledOr(e, selectivity)
		case e.Args[0].Cols().Empty():
			selectivity = o.comparisonSelectivity(e, e.Args[1], commuted[op], e.Args[0])
		default:
			selectivity = o.comparisonSelectivity(e, e.Args[0], op, e.Args[1])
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

// listSelectivity estimates "key = ANY (array)".
func (o *optimizer) listSelectivity(key, array *plan.Expr) (selectivity float64) {
	s := o.columnStatistics(key)
	if !s.hasValues() || len(s.Common) == 0 || !isConst(array) || array.IsNullConst() || listLength(array) > maxListProved {
		return listLength(array) / o.distinctValues(key)
	}
	for _, v := range array.Value.Array().Elems {
		if !v.IsNull() {
			selectivity += s.equalFraction(key.Type, v, o.rowsOfTable(key))
		}
	}
	return selectivity
}

// rowsOfTable returns the size of the table that a column with statistics belongs to.
func (o *optimizer) rowsOfTable(column *plan.Expr) float64 {
	return o.tableStatistics(o.columns.Info[column.Bare().Col].Table.Relation).Rows
}

// comparisonSelectivity estimates a condition e that reads "key op value".
func (o *optimizer) comparisonSelectivity(e, key *plan.Expr, op function.Comparison, value *plan.Expr) float64 {
	equal := 1 / max(o.distinctValues(key), o.distinctValues(value))
	below, above, notNull := guessedSelectivity, guessedSelectivity, 1.0
	s := o.columnStatistics(key)
	var expected *plan.Expr
	if s.hasValues() {
		expected = o.expectedValue(value)
	}
	if expected != nil {
		v, rows := expected.Value, o.rowsOfTable(key)
		notNull = 1 - s.NullFraction
		equal = s.equalFraction(key.Type, v, rows)
		if t := key.Type.Collated(e.Collator()); e.Collator() != nil {
			below = s.fractionWhere(func(listed types.Value) bool { return t.Compare(listed, v) < 0 })
		} else {
			below = s.belowFraction(key.Type, v)
		}
		// Values may have come since, beyond either end.
		least := max(0.5/max(1, rows), unseenFraction)
		above = max(least, notNull-below-equal)
		below = max(least, below)
	}
	selectivity := [...]float64{
		function.Eq: equal, function.Ne: notNull - equal,
		function.Lt: below, function.Le: below + equal,
		function.Gt: above, function.Ge: above + equal,
	}[op]
	if s == nil {
		return o.sampledOr(e, selectivity)
	}
	return selectivity
}

// unseenFraction is the least that is assumed to lie beyond a value.
const unseenFraction = 1e-5
