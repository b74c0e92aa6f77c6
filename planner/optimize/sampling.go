package optimize

import (
	"slices"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/eval"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/types"
)

// expectedValue returns, for estimates only, the constant that e will probably be when the
// statement runs, as for now() - interval '1 day'. It returns nil if that is NULL or not known.
func (o *optimizer) expectedValue(e *plan.Expr) *plan.Expr {
	if !isConst(e) && e.Cols().Empty() && isSelfContained(e) {
		before := o.err
		e = o.evaluate(e)
		o.err = before
	}
	if !isConst(e) || e.IsNullConst() {
		return nil
	}
	return e
}

// isSelfContained reports whether the optimizer can compute e, given its columns, and nobody can tell that it did.
func isSelfContained(e *plan.Expr) bool {
	return e.Sessionless() && e.Find(func(e *plan.Expr) bool { return e.Op == plan.Param || e.Op == plan.Let }) == nil
}

// sampledRows is the size from which a table's listed values are tested. That then costs little beside a scan.
const sampledRows = 5000

// sampledOr estimates a condition by sampledFraction if its table is large, or else returns the guess.
func (o *optimizer) sampledOr(e *plan.Expr, guess float64) float64 {
	cols := e.Cols().List()
	if len(cols) != 1 {
		return guess
	}
	column := o.columns.Ref(cols[0])
	s := o.columnStatistics(column)
	if !s.hasValues() || o.rowsOfTable(column) < sampledRows && e.Op != plan.Column || o.hasIndexedOperand(e) {
		return guess
	}
	fraction, tested := o.sampledFraction(e)
	if !tested {
		return guess
	}
	if fraction == 0 { // it is rarer than one of the listed values
		return max(min(guess, s.uncommon()/float64(2*len(s.Histogram)+1)), 1/o.rowsOfTable(column))
	}
	return fraction
}

// hasIndexedOperand reports whether an index will probably serve a condition on one column in less time than sampling it takes.
func (o *optimizer) hasIndexedOperand(e *plan.Expr) bool {
	if e.Op != plan.Call || len(e.Args) != 2 {
		return false
	}
	t := o.columns.Info[e.Cols().List()[0]].Table
	return slices.ContainsFunc(t.Indexed, func(ix *plan.Index) bool {
		if ix.Inverted() {
			return contains(ix.Exprs, e.Args[0]) && !o.isCostlyToGuess(e)
		}
		return e.Comparison() == function.Eq && plan.Equal(ix.Exprs[0], e.Args[0]) || requiredPrefix(e, ix.Exprs[0]) != ""
	})
}

// costlyGuessRows is the size from which fetching most of a table by an index takes a thousand times as long as testing a sample.
const costlyGuessRows = 100_000

// isCostlyToGuess reports whether a condition is to be sampled even though an inverted index serves it.
func (o *optimizer) isCostlyToGuess(e *plan.Expr) bool {
	cols := e.Cols().List()
	if len(cols) != 1 || !isBuiltInOperator(e) {
		return false
	}
	column := o.columns.Ref(cols[0])
	return o.columnStatistics(column).hasValues() && o.rowsOfTable(column) >= costlyGuessRows
}

// sampledFraction tests a condition that reads one column on the values that its statistics list.
func (o *optimizer) sampledFraction(e *plan.Expr) (fraction float64, tested bool) {
	if known, ok := o.sampled[e]; ok {
		return known, true
	}
	cols := e.Cols().List()
	if len(cols) != 1 || e.Volatile() || !isSelfContained(e) && !isBuiltInOperator(e) {
		return 0, false
	}
	s := o.columnStatistics(o.columns.Ref(cols[0]))
	if !s.hasValues() {
		return 0, false
	}
	compiler := eval.Compiler{Env: o.Env, Slots: make([]types.Value, cols[0]+1)}
	test := compiler.Test(e)
	passes := func(v types.Value) bool {
		compiler.Slots[cols[0]] = v
		ok, err := test()
		return ok && err == nil
	}
	fraction = s.fractionWhere(passes)
	if passes(types.Null) {
		fraction += s.NullFraction
	}
	put(&o.sampled, e, fraction)
	return fraction, true
}

// isBuiltInOperator recognizes "column op constant", for an operator that may be an extension's.
func isBuiltInOperator(e *plan.Expr) bool {
	isPlain := func(arg *plan.Expr) bool { return isConst(arg) || arg.Bare().Op == plan.Column }
	return (e.Op == plan.Call || e.Op == plan.AnyOf) && e.Func.OID == 0 && e.Func.Operator == 0 && e.Syntax != plan.AsFunction &&
		e.Type == types.Bool && len(e.Args) == 2 && every(e.Args, isPlain)
}
