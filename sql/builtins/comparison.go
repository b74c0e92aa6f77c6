package builtins

import (
	"bytes"
	"cmp"
	"fmt"

	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

func registerComparisons(r *function.Registry) {
	declareComparisons(r, compareInts, "int2", "int4", "int8")
	declareComparisons(r, compareByType, "float4", "float8")
	declareComparisons(r, compareByType, "text", "name")
	declareComparisons(r, compareRecords, "record")
	for _, op := range []function.Comparison{function.Eq, function.Ne} {
		r.Scalar("*"+op.Operator()+"(record, record) bool", compareImages(op))
	}
	for _, name := range []string{"bool", "char", "oid", "xid8", "pg_lsn", "date", "time", "timetz", "timestamp", "timestamptz"} {
		declareComparisons(r, compareInts, name)
	}
	for _, name := range []string{"numeric", "bpchar", "bytea", "interval", "uuid", "tid", "jsonb", "anyarray", "anyenum"} {
		declareComparisons(r, compareByType, name)
	}

	// These types have equality but no order.
	for _, op := range []function.Comparison{function.Eq, function.Ne} {
		r.Declare(each(op.Operator()+"($, $) bool", "xid", "aclitem"), function.Func{Comparison: op, Eval: compareByType(op)})
	}
	for op := function.Eq; op <= function.Ge; op++ {
		body := function.Func{Comparison: op, Eval: compareByType(op)}
		if op >= function.Lt { // no index serves these, as stored keys are in the order of the elements alone
			body = function.Func{Eval: pure2(func(a, b value) bool { return op.Holds(vectorOrder(a, b)) })}
		}
		r.Declare(op.Operator()+"(oidvector, oidvector) bool", body)
	}
	r.Scalar("btoidvectorcmp(oidvector, oidvector) int4", pure2(func(a, b value) int64 { return int64(vectorOrder(a, b)) }))
	r.Scalar("=(xid, int4) bool", pure2(func(a, b int64) bool { return uint32(a) == uint32(b) }))
	r.Scalar("<>(xid, int4) bool", pure2(func(a, b int64) bool { return uint32(a) != uint32(b) }))

	// The operators of text_pattern_ops, such as ~<~.
	for op := function.Lt; op <= function.Ge; op++ {
		r.Scalar(each("~"+op.Operator()+"~($, $) bool", "text", "bpchar"), compareByType(op))
	}

	// The functions behind the operators, such as int4eq.
	named := []string{"bool", "int2", "int4", "int8", "float4", "float8", "name"}
	r.Scalar(each("$eq($, $) bool equates", named...)+"; texteq(text, text) bool equates", compareByType(function.Eq))
	r.Scalar(each("$ne($, $) bool equates", named...)+"; textne(text, text) bool equates", compareByType(function.Ne))
	r.Scalar(each("$lt($, $) bool orders", named...)+"; text_lt(text, text) bool orders", compareByType(function.Lt))
	r.Scalar(each("$le($, $) bool orders", named...)+"; text_le(text, text) bool orders", compareByType(function.Le))
	r.Scalar(each("$gt($, $) bool orders", named...)+"; text_gt(text, text) bool orders", compareByType(function.Gt))
	r.Scalar(each("$ge($, $) bool orders", named...)+"; text_ge(text, text) bool orders", compareByType(function.Ge))
}

// declareComparisons declares the six comparison operators between every two of the types. The types must share one
// key encoding, since an index on one may be searched with a value of another.
func declareComparisons(r *function.Registry, eval func(function.Comparison) evalFunc, typeNames ...string) {
	for op := function.Eq; op <= function.Ge; op++ {
		for _, left := range typeNames {
			signature := fmt.Sprintf("%s(%s, $) bool", op.Operator(), left)
			r.Declare(each(signature, typeNames...), function.Func{Comparison: op, Eval: eval(op)})
		}
	}
}

// compareInts is a faster compareByType for the types that are held as integers.
func compareInts(op function.Comparison) evalFunc {
	less := types.NewBool(op.Holds(-1))
	equal := types.NewBool(op.Holds(0))
	greater := types.NewBool(op.Holds(1))
	return func(_ *function.Call, args []value) (value, error) {
		switch a, b := args[0].Int(), args[1].Int(); {
		case a < b:
			return less, nil
		case a > b:
			return greater, nil
		}
		return equal, nil
	}
}

func compareByType(op function.Comparison) evalFunc {
	return func(c *function.Call, args []value) (value, error) {
		return types.NewBool(op.Holds(c.ArgTypes[0].Compare(args[0], args[1]))), nil
	}
}

// vectorOrder puts a shorter oidvector first, whatever its elements are.
func vectorOrder(a, b value) int {
	return cmp.Or(cmp.Compare(len(a.Array().Elems), len(b.Array().Elems)), types.OIDVector.Compare(a, b))
}

func compareRecords(op function.Comparison) evalFunc {
	return compareFields(op, func(a, b *types.Record, i int) (int, error) {
		t := a.Fields[i].Type
		if !t.Ordered() {
			return 0, op.ErrUndefinedFor(t)
		}
		t = t.Collated(cmp.Or(a.Fields[i].Collator, b.Fields[i].Collator))
		return t.CompareNullsLast(a.Values[i], b.Values[i]), nil
	})
}

// compareImages tests whether two records are stored alike, which 1.0 and 1.00 are not.
func compareImages(op function.Comparison) evalFunc {
	return compareFields(op, func(a, b *types.Record, i int) (int, error) {
		t := a.Fields[i].Type
		return bytes.Compare(t.AppendColumn(nil, a.Values[i]), t.AppendColumn(nil, b.Values[i])), nil
	})
}

// compareFields compares two records field by field. Fields of different types are an error only if the comparison reaches them,
// as in PostgreSQL.
func compareFields(op function.Comparison, compare func(a, b *types.Record, field int) (int, error)) evalFunc {
	return func(_ *function.Call, args []value) (value, error) {
		a, b := args[0].Record(), args[1].Record()
		for i := range min(len(a.Values), len(b.Values)) {
			t, other := a.Fields[i].Type, b.Fields[i].Type
			if !sameType(t, other) {
				return null, pgerr.New(pgerr.DatatypeMismatch, "cannot compare dissimilar column types %s and %s at record column %d",
					t, other, i+1)
			}
			order, err := compare(a, b, i)
			if err != nil {
				return null, err
			}
			if order != 0 {
				return types.NewBool(op.Holds(order)), nil
			}
		}
		if len(a.Values) != len(b.Values) {
			return null, pgerr.New(pgerr.DatatypeMismatch, "cannot compare record types with different numbers of columns")
		}
		return types.NewBool(op.Holds(0)), nil
	}
}

func sameType(a, b *types.Type) bool { return a.OID == b.OID }
