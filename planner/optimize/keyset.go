package optimize

import (
	"cmp"
	"slices"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/types"
)

// narrowRange follows matchIndex. It bounds the key after the equalities by the conditions that compare
// several keys in order, as in pagination by keys, or else by IS NOT NULL.
func (o *optimizer) narrowRange(s *plan.Scan, filters []*plan.Expr, own plan.ColSet) {
	r, next := &s.Range, len(s.Range.Equal)
	if next == len(s.Index.Keys) {
		return
	}
	m := keysetMatcher{o: o, ix: s.Index, own: own}
	for _, e := range filters {
		if e.Op != plan.Or && e.Op != plan.Case {
			continue
		}
		if bound := m.match(e, next); bound.values != nil {
			bound.apply(r)
		}
	}
	key := o.fold(s.Index.Exprs[next])
	if r.Low.Value != nil || r.High.Value != nil || key.Type.IsRow() || isNeverNull(key, s.Table) {
		return
	}
	if i := slices.IndexFunc(filters, func(e *plan.Expr) bool { return e.Op == plan.IsNotNull && isKeyOperand(e.Args[0], key) }); i >= 0 {
		r.NotNull = true
		r.Served = append(r.Served, filters[i])
	}
}

// keysetBound says that some consecutive keys of an index are, as a row, at least or at most values.
type keysetBound struct {
	values []*plan.Expr
	upper  bool
	// first is the inequality on the first key that it comes from.
	first *plan.Expr
}

// apply narrows a range by the bound, unless the range has another on that side.
func (b keysetBound) apply(r *plan.Range) {
	end := &r.Low
	if b.upper {
		end = &r.High
	}
	switch {
	case end.Value == nil && b.first.Func.Negator != nil:
		*end = plan.Bound{Value: b.values[0], Inclusive: true, Then: b.values[1:]}
		// "a > x" gives the bound "x <= a". That stands for the range in estimates and in EXPLAIN.
		implied := withArgs(b.first.Copy(), []*plan.Expr{b.first.Args[1], b.first.Args[0]})
		implied.Func = b.first.Func.Negator
		r.Served = append(r.Served, implied)
	case end.Inclusive && plan.Equal(end.Value, b.values[0]):
		end.Then = b.values[1:]
	}
}

// keysetMatcher finds keysetBounds in conditions.
type keysetMatcher struct {
	o   *optimizer
	ix  *plan.Index
	own plan.ColSet
}

// compared is comparedWith for the index's key i.
func (m keysetMatcher) compared(e *plan.Expr, i int) (function.Comparison, *plan.Expr) {
	if !suitsCollator(e, m.ix.Collators[i]) {
		return function.NotComparison, nil
	}
	return comparedWith(e, m.o.fold(m.ix.Exprs[i]), m.own)
}

// match reads a condition as "a > x OR a = x AND rest", where a is the index's key i.
// The binder writes a comparison of rows as "CASE WHEN a = x THEN rest ELSE a > x END".
func (m keysetMatcher) match(e *plan.Expr, i int) keysetBound {
	var arms []*plan.Expr
	switch {
	case e.Op == plan.Or:
		arms = e.Args
	case e.Op == plan.Case && len(e.Args) == 3:
		arms = []*plan.Expr{e.Args[2], plan.New(plan.And, types.Bool, e.Args[0], e.Args[1])}
	}
	beyond, tied := partition(arms, func(arm *plan.Expr) bool {
		op, _ := m.compared(arm, i)
		return op == function.Lt || op == function.Gt
	})
	if len(beyond) != 1 {
		return keysetBound{}
	}
	op, value := m.compared(beyond[0], i)
	var rests []*plan.Expr
	for _, arm := range tied {
		ties, rest := partition(plan.Conjuncts(arm), func(c *plan.Expr) bool {
			op, other := m.compared(c, i)
			return op == function.Eq && plan.Equal(other, value)
		})
		if len(ties) == 0 {
			return keysetBound{}
		}
		rests = append(rests, cmp.Or(plan.Conjunction(rest), plan.Boolean(true)))
	}
	bound := keysetBound{values: []*plan.Expr{value}, upper: isUpperBound(op), first: beyond[0]}
	if i+1 < len(m.ix.Keys) && m.ix.Keys[i+1].Desc == m.ix.Keys[i].Desc {
		bound.values = append(bound.values, m.tieBreak(rests, i+1, bound.upper)...)
	}
	return bound
}

// tieBreak returns the values by which the OR of some conditions bounds the keys from i on, if it does so on the given side.
func (m keysetMatcher) tieBreak(arms []*plan.Expr, i int, upper bool) []*plan.Expr {
	e := plan.New(plan.Or, types.Bool, arms...)
	if len(arms) == 1 {
		e = arms[0]
	}
	if op, value := m.compared(e, i); isInequality(op) && isUpperBound(op) == upper {
		return []*plan.Expr{value}
	}
	if bound := m.match(e, i); bound.upper == upper {
		return bound.values
	}
	return nil
}
