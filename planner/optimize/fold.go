package optimize

import (
	"slices"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/eval"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/types"
)

func isConst(e *plan.Expr) bool { return e.Op == plan.Const }

func allConst(exprs []*plan.Expr) bool {
	return !slices.ContainsFunc(exprs, func(e *plan.Expr) bool { return !isConst(e) })
}

func withArgs(e *plan.Expr, args []*plan.Expr) *plan.Expr {
	if slices.Equal(args, e.Args) {
		return e
	}
	e = e.Copy()
	e.Args = args
	return e
}

// fold computes what does not depend on rows or settings. Like PostgreSQL, it
// leaves alone the arms that a constant rules out, so an error in one is not raised.
func (o *optimizer) fold(e *plan.Expr) *plan.Expr {
	switch e.Op {
	case plan.Const, plan.Param, plan.Column:
		return e
	case plan.And, plan.Or:
		return o.foldLogical(e)
	case plan.Case:
		return o.foldCase(e)
	case plan.Coalesce:
		return o.foldCoalesce(e)
	case plan.Not:
		return negate(o.fold(e.Args[0]))
	case plan.Let:
		value := o.fold(e.Args[0])
		if isConst(value) && !unreplaceable(e.Args[1]).Has(e.Col) {
			return o.fold(e.Args[1].Substitute(map[plan.Col]*plan.Expr{e.Col: value}))
		}
		return withArgs(e, []*plan.Expr{value, o.fold(e.Args[1])})
	}
	e = e.MapArgs(o.fold)
	switch {
	case e.Sub != nil || e.Op == plan.CurrentOf || e.Op == plan.Call && e.Func.Eval == nil:
		return e
	case e.Op == plan.Call && !e.Func.CalledOnNull && slices.ContainsFunc(e.Args, (*plan.Expr).IsNullConst):
		return plan.Constant(e.Type, types.Null)
	case e.Op == plan.NullIf && slices.ContainsFunc(e.Args, (*plan.Expr).IsNullConst):
		return e.Args[0]
	case !allConst(e.Args) || e.Func != nil && e.Func.Volatility != function.Immutable:
		return e
	}
	v, err := (&eval.Compiler{Env: o.Env}).Compile(e)()
	if err != nil {
		if o.err == nil {
			o.err = err
		}
		return e
	}
	folded := plan.Constant(e.Type, v)
	folded.Typmod = e.Typmod
	return folded
}

func (o *optimizer) foldLogical(e *plan.Expr) *plan.Expr {
	decisive := e.Op == plan.Or
	var args []*plan.Expr
	var null *plan.Expr
	for _, arg := range e.Args {
		arg = o.fold(arg)
		switch {
		case arg.Op == e.Op:
			args = append(args, arg.Args...)
		case !isConst(arg):
			args = append(args, arg)
		case arg.Value.IsNull():
			null = arg
		case arg.Value.Bool() == decisive:
			return arg
		}
	}
	if null != nil {
		args = append(args, null)
	}
	switch len(args) {
	case 0:
		return plan.Boolean(!decisive)
	case 1:
		return args[0]
	}
	return withArgs(e, args)
}

func (o *optimizer) foldCase(e *plan.Expr) *plan.Expr {
	var args []*plan.Expr
	otherwise := e.Args[len(e.Args)-1]
	for i := 0; i+1 < len(e.Args); i += 2 {
		condition := o.fold(e.Args[i])
		if !isConst(condition) {
			args = append(args, condition, o.fold(e.Args[i+1]))
		} else if condition.Value.Bool() {
			otherwise = e.Args[i+1]
			break
		}
	}
	if len(args) == 0 {
		return o.fold(otherwise)
	}
	return withArgs(e, append(args, o.fold(otherwise)))
}

func (o *optimizer) foldCoalesce(e *plan.Expr) *plan.Expr {
	var args []*plan.Expr
	for _, arg := range e.Args {
		arg = o.fold(arg)
		if arg.IsNullConst() {
			continue
		}
		args = append(args, arg)
		if isConst(arg) {
			break
		}
	}
	switch len(args) {
	case 0:
		return plan.Constant(e.Type, types.Null)
	case 1:
		return args[0]
	}
	return withArgs(e, args)
}

// negate pushes NOT into a folded expression as far as it goes.
func negate(e *plan.Expr) *plan.Expr {
	with := func(op plan.Op, f *function.Func) *plan.Expr {
		negated := e.Copy()
		negated.Op, negated.Func = op, f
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
	case e.Op == plan.IsNull && e.Args[0].Type != types.RecordType:
		return with(plan.IsNotNull, nil)
	case e.Op == plan.IsNotNull && e.Args[0].Type != types.RecordType:
		return with(plan.IsNull, nil)
	case e.Op == plan.Call && opposite != nil:
		return with(plan.Call, opposite)
	}
	return plan.New(plan.Not, types.Bool, e)
}

// conditions folds a filter and splits it into the conditions that must all hold.
func (o *optimizer) conditions(e *plan.Expr) []*plan.Expr {
	if e == nil {
		return nil
	}
	return plan.Conjuncts(simplifyCondition(o.fold(e)))
}

// simplifyCondition uses the fact that a filter treats NULL as false, and
// takes out of an OR the conditions that all its arms share.
func simplifyCondition(e *plan.Expr) *plan.Expr {
	if e.IsNullConst() {
		return plan.Boolean(false)
	}
	if e.Op != plan.And && e.Op != plan.Or {
		return e
	}
	e = e.MapArgs(simplifyCondition)
	if slices.ContainsFunc(e.Args, isConst) {
		if e.Op == plan.And {
			return plan.Boolean(false)
		}
		e = withArgs(e, slices.DeleteFunc(slices.Clone(e.Args), isConst))
		if len(e.Args) == 0 {
			return plan.Boolean(false)
		} else if len(e.Args) == 1 {
			return e.Args[0]
		}
	}
	if e.Op == plan.And || e.Volatile() {
		return e
	}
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
		if len(rest) == 0 {
			return plan.Conjunction(common)
		}
		arms = append(arms, plan.Conjunction(rest))
	}
	return plan.Conjunction(append(common, withArgs(e, arms)))
}

func contains(list []*plan.Expr, e *plan.Expr) bool {
	return slices.ContainsFunc(list, func(other *plan.Expr) bool { return plan.Equal(other, e) })
}

// rejectsNulls reports whether a condition cannot be true when all of cols are NULL.
func rejectsNulls(e *plan.Expr, cols plan.ColSet) bool {
	rejects := func(arg *plan.Expr) bool { return rejectsNulls(arg, cols) }
	switch e.Op {
	case plan.And:
		return slices.ContainsFunc(e.Args, rejects)
	case plan.Or:
		return !slices.ContainsFunc(e.Args, func(arg *plan.Expr) bool { return !rejects(arg) })
	case plan.IsNotNull, plan.IsTrue, plan.IsFalse:
		return becomesNull(e.Args[0], cols)
	case plan.AnyOf:
		return !e.Func.CalledOnNull && becomesNull(e.Args[0], cols)
	}
	return becomesNull(e, cols)
}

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
