package optimize

import (
	"slices"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/eval"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/types"
)

func isConst(e *plan.Expr) bool { return e.Op == plan.Const }

func allConst(exprs []*plan.Expr) bool { return every(exprs, isConst) }

// withArgs returns e, or a copy of it, with the given arguments.
func withArgs(e *plan.Expr, args []*plan.Expr) *plan.Expr {
	if slices.Equal(args, e.Args) {
		return e
	}
	e = e.Copy()
	e.Args = args
	return e
}

// fold computes the parts of an expression that do not depend on rows or settings. Like PostgreSQL,
// it does not fold the arms that a constant rules out, so an error in one of those is not raised.
func (o *optimizer) fold(e *plan.Expr) *plan.Expr {
	switch e.Op {
	case plan.Const, plan.Column:
		return e
	case plan.Param:
		return o.foldParam(e)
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
		if isConst(value) && !subqueryInputs(e.Args[1]).Has(e.Col) {
			return o.fold(e.Args[1].Substitute(map[plan.Col]*plan.Expr{e.Col: value}))
		}
		return withArgs(e, []*plan.Expr{value, o.fold(e.Args[1])})
	}
	e = e.MapArgs(o.fold)
	switch {
	// Aggregates, window functions and set-returning functions have no Eval.
	case e.Sub != nil || e.Op == plan.CurrentOf || e.Op == plan.Call && e.Func.Eval == nil:
		return e
	case e.Op == plan.Call && !e.Func.CalledOnNull && slices.ContainsFunc(e.Args, (*plan.Expr).IsNullConst):
		return plan.Constant(e.Type, types.Null)
	case e.Op == plan.NullIf && slices.ContainsFunc(e.Args, (*plan.Expr).IsNullConst):
		return e.Args[0]
	case !allConst(e.Args) || e.Func != nil && e.Func.Volatility != function.Immutable:
		return e
	case e.Func != nil && e.Func.OID != 0: // it may run statements, and needs a privilege
		return e
	}
	return o.evaluate(e)
}

// foldParam returns a parameter's value, if the plan is for given values.
func (o *optimizer) foldParam(e *plan.Expr) *plan.Expr {
	if o.Params == nil {
		return e
	}
	value := e.Copy()
	value.Op = plan.Const
	value.Index = 0
	value.Value = o.Params[e.Index]
	return value
}

// evaluate returns the value of an immutable expression as a constant. If that fails, it records the error and returns e.
func (o *optimizer) evaluate(e *plan.Expr) *plan.Expr {
	compiler := eval.Compiler{Env: o.Env}
	v, err := compiler.Compile(e)()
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

// foldLogical folds AND or OR, and flattens nested ones.
func (o *optimizer) foldLogical(e *plan.Expr) *plan.Expr {
	decisive := e.Op == plan.Or // the value of an argument that decides the result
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
