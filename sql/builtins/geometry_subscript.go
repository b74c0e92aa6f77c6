package builtins

import (
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// A point, a line, a box and an lseg can be subscripted from zero. Its binary form is that of its elements, one after the other.

func registerShapeSubscripts(r *function.Registry) {
	for t, elem := range map[*types.Type]*types.Type{
		types.Point: types.Float8, types.Line: types.Float8, types.Box: types.Point, types.Lseg: types.Point,
	} {
		fetch := &function.Func{Name: function.FetchSubscript, Args: []*types.Type{t, types.Int4}, Result: elem, Eval: fetchFromShape}
		r.AddSubscripts(fetch, assignInShape)
	}
}

// elementBytes returns where an element lies in a shape, if the shape has it.
func elementBytes(shape value, elem *types.Type, index int64) (start, end int64, ok bool) {
	start = index * int64(elem.Len)
	end = start + int64(elem.Len)
	return start, end, index >= 0 && end <= int64(len(shape.Str()))
}

func fetchFromShape(c *function.Call, args []value) (value, error) {
	start, end, ok := elementBytes(args[0], c.Result, args[1].Int())
	if !ok {
		return null, nil
	}
	return c.Result.ParseBinary(nil, []byte(args[0].Str()[start:end]))
}

// assignInShape changes nothing if the shape or the element is NULL, as in PostgreSQL.
func assignInShape(c *function.Call, args []value) (value, error) {
	shape, index, elem := args[0], args[1], args[2]
	if index.IsNull() {
		return null, pgerr.New(pgerr.NullValueNotAllowed, "array subscript in assignment must not be null")
	}
	if shape.IsNull() || elem.IsNull() {
		return shape, nil
	}
	t := c.ArgTypes[2]
	start, end, ok := elementBytes(shape, t, index.Int())
	if !ok {
		return null, pgerr.New(pgerr.ArraySubscriptError, "array subscript out of range")
	}
	return types.NewString(shape.Str()[:start] + string(t.AppendBinary(nil, nil, elem)) + shape.Str()[end:]), nil
}
