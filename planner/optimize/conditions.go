package optimize

import (
	"slices"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/types"
)

// foldConditions folds a filter, which may be nil, and splits it into the conditions that must all hold.
// A filter that is always true gives none, and one that is never true gives the constant false.
func (o *optimizer) foldConditions(e *plan.Expr) []*plan.Expr {
	if e == nil {
		return nil
	}
	return plan.Conjuncts(simplifyCondition(o.fold(e)))
}

// simplifyCondition simplifies a folded filter, which treats NULL as false.
func simplifyCondition(e *plan.Expr) *plan.Expr {
	if e.IsNullConst() {
		return plan.Boolean(false)
	}
	if e.Op != plan.And && e.Op != plan.Or {
		return e
	}
	e = e.MapArgs(simplifyCondition)
	// Folding has removed every other constant, so any that is here now is false.
	if slices.ContainsFunc(e.Args, isConst) {
		if e.Op == plan.And {
			return plan.Boolean(false)
		}
		e = withArgs(e, slices.DeleteFunc(slices.Clone(e.Args), isConst))
		switch len(e.Args) {
		case 0:
			return plan.Boolean(false)
		case 1:
			return e.Args[0]
		}
	}
	if e.Op == plan.And || e.Volatile() {
		return e
	}
	return factorOr(e)
}

// factorOr turns (a AND b) OR (a AND c) into a AND (b OR c), so that a can serve an index or a join.
func factorOr(e *plan.Expr) *plan.Expr {
	common := plan.Conjuncts(e.Args[0])
	for _, arm := range e.Args[1:] {
		have := plan.Conjuncts(arm)
		common = slices.DeleteFunc(common, func(c *plan.Expr) bool { return !contains(have, c) })
		if len(common) == 0 {
			return e
		}
	}
	var arms []*plan.Expr
	for _, arm := range e.Args {
		rest := slices.DeleteFunc(plan.Conjuncts(arm), func(c *plan.Expr) bool { return contains(common, c) })
		if len(rest) == 0 { // a OR (a AND c) is a
			return plan.Conjunction(common)
		}
		arms = append(arms, plan.Conjunction(rest))
	}
	return plan.Conjunction(append(common, withArgs(e, arms)))
}

// negate pushes NOT into a folded expression as far as it goes.
func negate(e *plan.Expr) *plan.Expr {
	with := func(op plan.Op, f *function.Func) *plan.Expr {
		negated := e.Copy()
		negated.Op = op
		negated.Func = f
		return negated
	}
	var opposite *function.Func
	if e.Func != nil {
		opposite = e.Func.Negator
	}
	switch {
	case e.IsNullConst():
		return e
	case isConst(e):
		return plan.Boolean(!e.Value.Bool())
	case e.Op == plan.Not:
		return e.Args[0]
	case e.Op == plan.And:
		return with(plan.Or, nil).MapArgs(negate)
	case e.Op == plan.Or:
		return with(plan.And, nil).MapArgs(negate)
	// A record with some NULL fields passes neither IS NULL nor IS NOT NULL.
	case e.Op == plan.IsNull && !e.Args[0].Type.IsRow():
		return with(plan.IsNotNull, nil)
	case e.Op == plan.IsNotNull && !e.Args[0].Type.IsRow():
		return with(plan.IsNull, nil)
	case e.Op == plan.Call && opposite != nil:
		return with(plan.Call, opposite)
	}
	return plan.New(plan.Not, types.Bool, e)
}

// rejectsNulls reports whether a condition cannot be true when all of cols are NULL.
func rejectsNulls(e *plan.Expr, cols plan.ColSet) bool {
	rejects := func(arg *plan.Expr) bool { return rejectsNulls(arg, cols) }
	switch e.Op {
	case plan.And:
		return slices.ContainsFunc(e.Args, rejects)
	case plan.Or:
		return every(e.Args, rejects)
	case plan.IsNotNull, plan.IsTrue, plan.IsFalse:
		return becomesNull(e.Args[0], cols)
	case plan.AnyOf:
		return !e.Func.CalledOnNull && becomesNull(e.Args[0], cols)
	}
	return becomesNull(e, cols)
}

// becomesNull reports whether e is certainly NULL when all of cols are.
func becomesNull(e *plan.Expr, cols plan.ColSet) bool {
	if e.Op == plan.Column {
		return cols.Has(e.Col)
	}
	return isStrict(e) && slices.ContainsFunc(e.Args, func(arg *plan.Expr) bool { return becomesNull(arg, cols) })
}

// isStrict reports whether e is NULL whenever one of its arguments is.
func isStrict(e *plan.Expr) bool {
	return e.Op == plan.Call && !e.Func.CalledOnNull || e.Op == plan.Relabel || e.Op == plan.FitTypmod || e.Op == plan.Not
}
