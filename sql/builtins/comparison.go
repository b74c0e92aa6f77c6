package builtins

import (
	"fmt"

	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

var comparisonNames = [...]string{Eq: "=", Ne: "<>", Lt: "<", Le: "<=", Gt: ">", Ge: ">="}

// Holds reports whether the comparison is true of operands whose Compare gave order.
func (c Comparison) Holds(order int) bool {
	switch c {
	case Eq:
		return order == 0
	case Ne:
		return order != 0
	case Lt:
		return order < 0
	case Le:
		return order <= 0
	case Gt:
		return order > 0
	}
	return order >= 0
}

// defComparisons declares the six operators between every two of the types,
// which must share one key form.
func defComparisons(eval func(Comparison) evalFunc, typeNames ...string) {
	for op := Eq; op <= Ge; op++ {
		for _, left := range typeNames {
			signature := fmt.Sprintf("%s(%s, $) bool", comparisonNames[op], left)
			declare(each(signature, typeNames...), Func{Comparison: op, Eval: eval(op)})
		}
	}
}

func compareByType(op Comparison) evalFunc {
	return func(c *Call, args []value) (value, error) {
		return types.NewBool(op.Holds(c.ArgTypes[0].Compare(args[0], args[1]))), nil
	}
}

func compareInts(op Comparison) evalFunc {
	less, equal, greater := types.NewBool(op.Holds(-1)), types.NewBool(op.Holds(0)), types.NewBool(op.Holds(1))
	return func(_ *Call, args []value) (value, error) {
		if a, b := args[0].Int(), args[1].Int(); a < b {
			return less, nil
		} else if a > b {
			return greater, nil
		}
		return equal, nil
	}
}

// compareRecords refuses unlike fields, but only on reaching them.
func compareRecords(op Comparison) evalFunc {
	return func(_ *Call, args []value) (value, error) {
		a, b := args[0].Record(), args[1].Record()
		for i := range min(len(a.Values), len(b.Values)) {
			t, other := a.Fields[i].Type, b.Fields[i].Type
			if !sameType(t, other) {
				return null, pgerr.New(pgerr.DatatypeMismatch, "cannot compare dissimilar column types %s and %s at record column %d", t, other, i+1)
			}
			if !t.Ordered() {
				return null, errNotComparable(t, op)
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

func init() {
	defComparisons(compareInts, "int2", "int4", "int8")
	defComparisons(compareByType, "float4", "float8")
	defComparisons(compareByType, "text", "name")
	defComparisons(compareRecords, "record")
	for _, name := range []string{"bool", "char", "oid", "xid8", "date", "time", "timetz", "timestamp", "timestamptz"} {
		defComparisons(compareInts, name)
	}
	for _, name := range []string{"numeric", "bpchar", "bytea", "interval", "uuid", "jsonb", "oidvector", "anyarray", "anyenum"} {
		defComparisons(compareByType, name)
	}
	for _, op := range []Comparison{Eq, Ne} {
		declare(each(comparisonNames[op]+"($, $) bool", "xid", "aclitem"), Func{Comparison: op, Eval: compareByType(op)})
		def(comparisonNames[op]+"(xid, int4) bool", pure2(func(a, b int64) bool { return (uint32(a) == uint32(b)) == (op == Eq) }))
	}
	for op := Lt; op <= Ge; op++ {
		def(each("~"+comparisonNames[op]+"~($, $) bool", "text", "bpchar"), compareByType(op))
	}
	for op, suffix := range map[Comparison]string{Eq: "eq", Ne: "ne", Lt: "lt", Le: "le", Gt: "gt", Ge: "ge"} {
		def(each("$"+suffix+"($, $) bool", "bool", "int2", "int4", "int8", "float4", "float8", "name"), compareByType(op))
	}
	def("texteq(text, text) bool", compareByType(Eq))
	def("textne(text, text) bool", compareByType(Ne))
}
