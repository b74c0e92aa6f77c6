package function

import (
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// MakeRange is the constructor of every range type: it takes two bounds, and may take brackets such as "[]".
func MakeRange(c *Call, args []types.Value) (types.Value, error) {
	brackets := "[)"
	if len(args) > 2 {
		if args[2].IsNull() {
			return types.Null, pgerr.New(pgerr.DataException, "range constructor flags argument must not be null")
		}
		brackets = args[2].Str()
	}
	if brackets != "[)" && brackets != "[]" && brackets != "(]" && brackets != "()" {
		return types.Null, pgerr.New(pgerr.SyntaxError, "invalid range bound flags").
			WithHint(`Valid values are "[]", "[)", "(]", and "()".`)
	}
	lower := types.Bound{Value: args[0], Inclusive: brackets[0] == '['}
	upper := types.Bound{Value: args[1], Inclusive: brackets[1] == ']'}
	rs, err := c.Result.Family.Make(lower, upper)
	return types.NewRanges(rs), err
}

// MakeMultirange is the constructor of every multirange type: it takes ranges, or one array of them.
func MakeMultirange(c *Call, args []types.Value) (types.Value, error) {
	if len(args) == 1 && args[0].IsNull() {
		return types.Null, nil
	}
	if len(args) == 1 && c.ArgTypes[0].Elem != nil {
		if len(args[0].Array().Dims) > 1 {
			return types.Null, pgerr.New(pgerr.CardinalityViolation, "multiranges cannot be constructed from multidimensional arrays")
		}
		args = args[0].Array().Elems
	}
	var list []types.Range
	for _, member := range args {
		if member.IsNull() {
			return types.Null, pgerr.New(pgerr.NullValueNotAllowed, "multirange values cannot contain null members")
		}
		list = append(list, member.Ranges().List()...)
	}
	return types.NewRanges(c.Result.Family.Union(list)), nil
}
