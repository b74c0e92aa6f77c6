package bind

import (
	"slices"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// asVector makes an oidvector or an int2vector of ARRAY[...]. No other array can be cast to those.
func asVector(array *plan.Expr, vector *types.Type) *plan.Expr {
	call := plan.New(plan.Call, vector, array)
	call.Syntax = plan.AsExplicitCast
	call.Func = &function.Func{
		Name: vector.Name, Clauses: "ARRAY", Args: []*types.Type{array.Type}, Result: vector,
		Eval: func(_ *function.Call, args []types.Value) (types.Value, error) {
			a := args[0].Array()
			if len(a.Dims) != 1 || slices.ContainsFunc(a.Elems, types.Value.IsNull) {
				return types.Null, pgerr.New(pgerr.DatatypeMismatch, "array is not a valid %s", vector)
			}
			return types.Vector(a.Elems), nil
		},
	}
	return call
}
