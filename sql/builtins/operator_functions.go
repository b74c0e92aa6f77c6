package builtins

import (
	"slices"
	"strings"

	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/types"
)

// registerOperatorFunctions adds the functions behind operators and aggregates, which CREATE AGGREGATE and CREATE OPERATOR name.
func registerOperatorFunctions(r *function.Registry) {
	numbers := []string{"int2", "int4", "int8", "float4", "float8"}
	for symbol, suffixes := range map[string][2]string{"+": {"pl", "add"}, "-": {"mi", "sub"}, "*": {"mul", "mul"}, "/": {"div", "div"}} {
		for _, name := range []string{"float4", "float8"} { // the integers' come with their operators
			nameOperator(r, name+suffixes[0], symbol, name, name)
		}
		nameOperator(r, "numeric_"+suffixes[1], symbol, "numeric", "numeric")
	}
	nameOperator(r, "interval_pl", "+", "interval", "interval")
	nameOperator(r, "byteacat", "||", "bytea", "bytea")
	for _, name := range []string{"int2", "int4", "int8"} {
		nameOperator(r, name+"and", "&", name, name)
		nameOperator(r, name+"or", "|", name, name)
	}
	for suffix, sign := range map[string]int{"larger": 1, "smaller": -1} {
		pick := func(c *function.Call, args []value) (value, error) {
			if c.ArgTypes[0].Compare(args[0], args[1])*sign > 0 {
				return args[0], nil
			}
			return args[1], nil
		}
		r.Scalar(each("$"+suffix+"($, $) $", numbers...), pick)
		r.Scalar(each("$_"+suffix+"($, $) $", strings.Fields("numeric date time timestamp timestamptz interval")...), pick)
		r.Scalar("array_"+suffix+"(anyarray, anyarray) anyarray orders", pick)
	}
	r.Scalar("booland_statefunc(bool, bool) bool", pure2(func(a, b bool) bool { return a && b }))
	r.Scalar("boolor_statefunc(bool, bool) bool", pure2(func(a, b bool) bool { return a || b }))
}

// nameOperator adds a function that computes what an operator does.
func nameOperator(r *function.Registry, name, symbol, left, right string) {
	args := []*types.Type{r.MustType(left), r.MustType(right)}
	operators := r.OperatorsNamed(symbol)
	named := *operators[slices.IndexFunc(operators, func(f *function.Func) bool { return slices.Equal(f.Args, args) })]
	named.Name = name
	r.AddFunction(&named)
}
