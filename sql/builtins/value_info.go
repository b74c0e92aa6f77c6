package builtins

import (
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/types"
)

func registerValueInfo(r *function.Registry) {
	r.Scalar("pg_column_size(any) int4 stable", with1(columnSize))
	r.Declare("pg_typeof(any) regtype stable nullable", function.Func{KeepsUnknown: true, Eval: typeOf})
	r.Scalar("num_nulls(any...) int4 nullable", numNulls)
	r.Scalar("num_nonnulls(any...) int4 nullable", numNonNulls)
}

func columnSize(c *function.Call, v value) (int64, error) {
	if size := c.ArgTypes[0].Len; size > 0 {
		return int64(size), nil
	}
	return int64(len(types.AppendValue(nil, v))), nil
}

func typeOf(c *function.Call, _ []value) (value, error) {
	return types.NewInt(int64(c.ArgTypes[0].OID)), nil
}

func numNulls(_ *function.Call, args []value) (value, error) {
	return types.NewInt(countNulls(args)), nil
}

func countNulls(values []value) (n int64) {
	for _, v := range values {
		if v.IsNull() {
			n++
		}
	}
	return n
}

func numNonNulls(_ *function.Call, args []value) (value, error) {
	return types.NewInt(int64(len(args)) - countNulls(args)), nil
}
