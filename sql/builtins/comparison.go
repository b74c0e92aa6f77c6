package builtins

import (
	"fmt"

	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// addComparisons declares the six operators between every two of the types,
// which must share one key form.
func addComparisons(r *function.Registry, eval func(function.Comparison) evalFunc, typeNames ...string) {
	for op := function.Eq; op <= function.Ge; op++ {
		for _, left := range typeNames {
			signature := fmt.Sprintf("%s(%s, $) bool", op.Operator(), left)
			r.Declare(each(signature, typeNames...), function.Func{Comparison: op, Eval: eval(op)})
		}
	}
}

func compareByType(op function.Comparison) evalFunc {
	return func(c *function.Call, args []value) (value, error) {
		return types.NewBool(op.Holds(c.ArgTypes[0].Compare(args[0], args[1]))), nil
	}
}

func compareInts(op function.Comparison) evalFunc {
	less := types.NewBool(op.Holds(-1))
	equal := types.NewBool(op.Holds(0))
	greater := types.NewBool(op.Holds(1))
	return func(_ *function.Call, args []value) (value, error) {
		if a, b := args[0].Int(), args[1].Int(); a < b {
			return less, nil
		} else if a > b {
			return greater, nil
		}
		return equal, nil
	}
}

// compareRecords refuses unlike fields, but only on reaching them.
func compareRecords(op function.Comparison) evalFunc {
	return func(_ *function.Call, args []value) (value, error) {
		a, b := args[0].Record(), args[1].Record()
		for i := range min(len(a.Values), len(b.Values)) {
			t, other := a.Fields[i].Type, b.Fields[i].Type
			if !sameType(t, other) {
				return null, pgerr.New(pgerr.DatatypeMismatch, "cannot compare dissimilar column types %s and %s at record column %d",
					t, other, i+1)
			}
			if !t.Ordered() {
				return null, op.ErrUndefinedFor(t)
			}
			if order := t.CompareNullsLast(a.Values[i], b.Values[i]); order != 0 {
				return types.NewBool(op.Holds(order)), nil
			}
		}
		if len(a.Values) != len(b.Values) {
			return null, pgerr.New(pgerr.DatatypeMismatch, "cannot compare record types with different numbers of columns")
		}
		return types.NewBool(op.Holds(0)), nil
	}
}

func registerComparisons(r *function.Registry) {
	addComparisons(r, compareInts, "int2", "int4", "int8")
	addComparisons(r, compareByType, "float4", "float8")
	addComparisons(r, compareByType, "text", "name")
	addComparisons(r, compareRecords, "record")
	for _, name := range []string{"bool", "char", "oid", "xid8", "date", "time", "timetz", "timestamp", "timestamptz"} {
		addComparisons(r, compareInts, name)
	}
	for _, name := range []string{"numeric", "bpchar", "bytea", "interval", "uuid", "jsonb", "oidvector", "anyarray", "anyenum"} {
		addComparisons(r, compareByType, name)
	}
	for _, op := range []function.Comparison{function.Eq, function.Ne} {
		r.Declare(each(op.Operator()+"($, $) bool", "xid", "aclitem"), function.Func{Comparison: op, Eval: compareByType(op)})
		r.Scalar(op.Operator()+"(xid, int4) bool", pure2(func(a, b int64) bool { return (uint32(a) == uint32(b)) == (op == function.Eq) }))
	}
	for op := function.Lt; op <= function.Ge; op++ {
		r.Scalar(each("~"+op.Operator()+"~($, $) bool", "text", "bpchar"), compareByType(op))
	}
	for op, suffix := range map[function.Comparison]string{function.Eq: "eq", function.Ne: "ne", function.Lt: "lt", function.Le: "le", function.Gt: "gt", function.Ge: "ge"} {
		r.Scalar(each("$"+suffix+"($, $) bool", "bool", "int2", "int4", "int8", "float4", "float8", "name"), compareByType(op))
	}
	r.Scalar("texteq(text, text) bool", compareByType(function.Eq))
	r.Scalar("textne(text, text) bool", compareByType(function.Ne))
}
