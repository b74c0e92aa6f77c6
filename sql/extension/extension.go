// Package extension has the bundles that CREATE EXTENSION installs, one to a file.
//
// A bundle declares its functions, operators and casts as sql/builtins does, on a function.Extension.
// Its functions take no defaults and are not variadic. Its types are defined in sql/types.
package extension

import (
	"strings"

	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/types"
)

// Register adds every extension to a registry that has the built-in functions.
func Register(r *function.Registry) {
	registerBtree(r)
	registerCitext(r)
	registerHstore(r)
	registerLtree(r)
	registerPgTrgm(r)
	registerPgcrypto(r)
	registerUUIDOSSP(r)
	registerUnaccent(r)
}

type value = types.Value

// pure adapts a function that cannot fail and needs nothing of its call.
func pure(f func(args []value) value) function.Eval {
	return func(_ *function.Call, args []value) (value, error) { return f(args), nil }
}

// try adapts a function that needs nothing of its call.
func try(f func(args []value) (value, error)) function.Eval {
	return func(_ *function.Call, args []value) (value, error) { return f(args) }
}

// test adapts a condition that cannot fail.
func test(f func(args []value) bool) function.Eval {
	return pure(func(args []value) value { return types.NewBool(f(args)) })
}

// commuted returns a binary function with its arguments swapped.
func commuted(f function.Eval) function.Eval {
	return func(c *function.Call, args []value) (value, error) { return f(c, []value{args[1], args[0]}) }
}

// declareOperator declares operators and the functions behind them. Spaces separate the names, and rest ends each signature.
func declareOperator(e *function.Extension, names, rest string, eval function.Eval) {
	for name := range strings.FieldsSeq(names) {
		e.Scalar(name+rest, eval)
	}
}

// comparisonNames end the names of the functions behind the comparisons.
var comparisonNames = [...]string{
	function.Eq: "eq", function.Ne: "ne", function.Lt: "lt", function.Le: "le", function.Gt: "gt", function.Ge: "ge",
}

// compare returns the body of a comparison by the order of its arguments' type.
func compare(op function.Comparison) function.Eval {
	return func(c *function.Call, args []value) (value, error) {
		return types.NewBool(op.Holds(c.ArgTypes[0].Compare(args[0], args[1]))), nil
	}
}

func threeWayCompare(c *function.Call, args []value) (value, error) {
	return types.NewInt(int64(c.ArgTypes[0].Compare(args[0], args[1]))), nil
}

// declareComparisons declares a type's operators from = to last, and all the functions behind them, such as ltree_eq and ltree_cmp.
func declareComparisons(e *function.Extension, t *types.Type, last function.Comparison, attributes string) {
	params := "(" + t.Name + ", " + t.Name + ")"
	for op := function.Eq; op <= function.Ge; op++ {
		if op <= last {
			e.Declare(op.Operator()+params+" bool "+attributes, function.Func{Comparison: op, Eval: compare(op)})
		}
		e.Scalar(t.Name+"_"+comparisonNames[op]+params+" bool "+attributes, compare(op))
	}
	e.Scalar(t.Name+"_cmp"+params+" int4 "+attributes, threeWayCompare)
}
