package builtins

import (
	"slices"
	"strings"

	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

func orEmpty(v value) *types.Array {
	if v.IsNull() {
		return &types.Array{}
	}
	return v.Array()
}

func reshaped(elems []value, dims []types.Dim) (value, error) {
	_, err := types.CheckDims(dims)
	return types.Shaped(elems, dims...), err
}

func lowerBound(a *types.Array) int32 {
	if len(a.Dims) == 0 {
		return 1
	}
	return a.Dims[0].Lower
}

func extendArray(array value, front, back []value) (value, error) {
	a := orEmpty(array)
	if len(a.Dims) > 1 {
		return null, pgerr.New(pgerr.DataException, "argument must be empty or one-dimensional array")
	}
	return reshaped(slices.Concat(front, a.Elems, back), []types.Dim{{Len: int32(len(a.Elems) + 1), Lower: lowerBound(a)}})
}

func concatArrays(_ *function.Call, args []value) (value, error) {
	a, b := orEmpty(args[0]), orEmpty(args[1])
	if args[1].IsNull() || len(b.Dims) == 0 && !args[0].IsNull() {
		return args[0], nil
	}
	if len(a.Dims) == 0 {
		return args[1], nil
	}
	dims, other := a.Dims, b.Dims
	if len(other) > len(dims) {
		dims, other = other, dims
	}
	dims = slices.Clone(dims)
	if len(dims) == len(other) {
		dims[0].Len = dims[0].Len + other[0].Len
		other = other[1:]
	} else {
		dims[0].Len++
	}
	if !slices.Equal(dims[1:], other) {
		return null, pgerr.New(pgerr.ArraySubscriptError, "cannot concatenate incompatible arrays")
	}
	return reshaped(slices.Concat(a.Elems, b.Elems), dims)
}

// searching checks that elements have equality, and passes on a test for args[1].
func searching(f func(a *types.Array, args []value, equal func(value) bool) value) evalFunc {
	return func(c *function.Call, args []value) (value, error) {
		t := c.ArgTypes[0].Elem
		switch {
		case args[0].IsNull():
			return null, nil
		case !t.Ordered():
			return null, function.Eq.ErrUndefinedFor(t)
		case c.Result == types.Int4 && len(args[0].Array().Dims) > 1:
			return null, pgerr.New(pgerr.FeatureNotSupported, "searching for elements in multidimensional arrays is not supported")
		case len(args) == 2 && len(args[0].Array().Dims) > 1:
			return null, pgerr.New(pgerr.FeatureNotSupported, "searching or removing elements in multidimensional arrays is not supported")
		case c.Result == types.Int4 && len(args) > 2 && args[2].IsNull():
			return null, pgerr.New(pgerr.NullValueNotAllowed, "initial position must not be null")
		}
		return f(args[0].Array(), args, func(v value) bool { return t.CompareNullsLast(v, args[1]) == 0 }), nil
	}
}

// membership tests whether any, or all, of b's elements are in a.
func membership(all bool) evalFunc {
	return with2(func(c *function.Call, a, b *types.Array) (bool, error) {
		t := c.ArgTypes[0].Elem
		if !t.Ordered() {
			return false, function.Eq.ErrUndefinedFor(t)
		}
		sorted := slices.SortedFunc(slices.Values(a.Elems), t.CompareNullsLast)
		return all != slices.ContainsFunc(b.Elems, func(v value) bool {
			_, found := slices.BinarySearchFunc(sorted, v, t.CompareNullsLast)
			return (found && !v.IsNull()) != all
		}), nil
	})
}

func splitString(_ *function.Call, args []value) (value, error) {
	if args[0].IsNull() {
		return null, nil
	}
	s, separator := args[0].Str(), ""
	if s == "" {
		return types.ArrayOf(nil), nil
	}
	if !args[1].IsNull() {
		separator = args[1].Str()
		if separator == "" {
			separator = "\x00"
		}
	}
	if strings.Count(s, separator) >= types.MaxElems {
		return null, types.ErrArraySize()
	}
	var parts []value
	for part := range strings.SplitSeq(s, separator) {
		parts = append(parts, types.NewString(part))
		if len(args) > 2 && !args[2].IsNull() && args[2].Str() == part {
			parts[len(parts)-1] = null
		}
	}
	return types.ArrayOf(parts), nil
}

// unnesting returns the elements of f's array as rows.
func unnesting(f evalFunc) rowsFunc {
	return func(c *function.Call, args []value, emit emitFunc) error {
		array, err := f(c, args)
		next, elems := emitEach(emit), orEmpty(array).Elems
		for i := 0; err == nil && i < len(elems); i++ {
			err = next(elems[i])
		}
		return err
	}
}

func intSeries(from, to, step int64, emit emitFunc) (err error) {
	if step == 0 {
		return errParameter("step size cannot equal zero")
	}
	next := emitEach(emit)
	for n := from; err == nil && (step > 0 && n <= to || step < 0 && n >= to); n += step {
		err = next(types.NewInt(n))
		if (n+step > n) != (step > 0) {
			break
		}
	}
	return err
}

// series steps with add, upward if the step is above zero.
func series(add evalFunc, zero value) rowsFunc {
	return func(c *function.Call, args []value, emit emitFunc) (err error) {
		v := args[0]
		end := args[1]
		step := types.NewNumeric(number{Small: 1})
		direction := 1
		if len(args) > 2 {
			step = args[2]
			direction = c.ArgTypes[2].Compare(args[2], zero)
		}
		if direction == 0 {
			return errParameter("step size cannot equal zero")
		}
		if c.Result != types.Numeric && step.Interval().Infinite() != 0 {
			return errParameter("step size cannot be infinite")
		}
		if c.Result == types.Numeric && slices.ContainsFunc(args, func(v value) bool { return scaleOf(v.Numeric()).IsNull() }) {
			return errParameter("start, stop and step values cannot be NaN or infinity")
		}
		for err == nil && c.Result.Compare(v, end) != direction {
			err = emit([]value{v})
			if err == nil {
				v, err = add(c, []value{v, step})
			}
		}
		return err
	}
}

func registerArrays(r *function.Registry) {
	const array, elem = "anycompatiblearray", "anycompatible"
	both := func(name, params string) string { return each("$("+params+") "+array+" nullable", name, "||") }
	r.Scalar(both("array_append", array+","+elem), func(_ *function.Call, args []value) (value, error) {
		return extendArray(args[0], nil, args[1:])
	})
	r.Scalar(both("array_prepend", elem+","+array), func(_ *function.Call, args []value) (value, error) {
		return extendArray(args[1], args[:1], nil)
	})
	r.Scalar(both("array_cat", array+","+array), concatArrays)
	r.Scalar("@>(anyarray, anyarray) bool", membership(true))
	r.Scalar("<@(anyarray, anyarray) bool", swapped(membership(true)))
	r.Scalar("&&(anyarray, anyarray) bool", membership(false))
	r.Scalar("cardinality(anyarray) int4", pure1(func(a *types.Array) int64 { return int64(len(a.Elems)) }))
	for name, get := range map[string]func(types.Dim) int64{
		"array_length": func(d types.Dim) int64 { return int64(d.Len) },
		"array_lower":  func(d types.Dim) int64 { return int64(d.Lower) },
		"array_upper":  types.Dim.Upper,
	} {
		r.Scalar(name+"(anyarray, int4) int4", pure2(func(a *types.Array, dim int64) value {
			if dim < 1 || dim > int64(len(a.Dims)) {
				return null
			}
			return types.NewInt(get(a.Dims[dim-1]))
		}))
	}
	r.Scalar("array_ndims(anyarray) int4; array_dims(anyarray) text", with1(func(c *function.Call, a *types.Array) (value, error) {
		if len(a.Dims) == 0 {
			return null, nil
		}
		if c.Result == types.Int4 {
			return types.NewInt(int64(len(a.Dims))), nil
		}
		return types.NewString(string(types.AppendDims(nil, a.Dims))), nil
	}))
	r.Scalar(each("array_position("+array+","+elem+"$) int4 nullable", "", ", int4"), searching(func(a *types.Array, args []value, equal func(value) bool) value {
		var skipped int64
		if len(args) > 2 {
			skipped = min(max(args[2].Int()-int64(lowerBound(a)), 0), int64(len(a.Elems)))
		}
		if i := slices.IndexFunc(a.Elems[skipped:], equal); i >= 0 {
			return types.NewInt(skipped + int64(i) + int64(lowerBound(a)))
		}
		return null
	}))
	r.Scalar("array_positions("+array+","+elem+") int4[] nullable", searching(func(a *types.Array, _ []value, equal func(value) bool) value {
		var found []value
		for i, v := range a.Elems {
			if equal(v) {
				found = append(found, types.NewInt(int64(i)+int64(lowerBound(a))))
			}
		}
		return types.ArrayOf(found)
	}))
	r.Scalar("array_remove("+array+","+elem+") "+array+" nullable", searching(func(a *types.Array, _ []value, equal func(value) bool) value {
		kept := slices.DeleteFunc(slices.Clone(a.Elems), equal)
		return types.Shaped(kept, types.Dim{Len: int32(len(kept)), Lower: lowerBound(a)})
	}))
	r.Scalar("array_replace("+array+","+elem+","+elem+") "+array+" nullable", searching(func(a *types.Array, args []value, equal func(value) bool) value {
		elems := slices.Clone(a.Elems)
		for i, v := range elems {
			if equal(v) {
				elems[i] = args[2]
			}
		}
		return types.Shaped(elems, a.Dims...)
	}))
	r.Scalar("array_to_string(anyarray, text) text stable; array_to_string(anyarray, text, text) text stable nullable",
		func(c *function.Call, args []value) (value, error) {
			if args[0].IsNull() || args[1].IsNull() {
				return null, nil
			}
			nullText := null
			if len(args) > 2 {
				nullText = args[2]
			}
			return joinText(args[0].Array().Elems, args[1].Str(), nullText, func(_ int, v value) string {
				return c.ArgTypes[0].Elem.Text(c.Env.Style(), v)
			})
		})
	r.Scalar(each("string_to_array(text, $) text[] nullable", "text", "text, text"), splitString)
	r.Set(each("string_to_table(text, $) text nullable", "text", "text, text"), unnesting(splitString))
	r.Set("unnest(anyarray) anyelement", unnesting(identity))
	r.Set("generate_subscripts(anyarray, int4) int4; generate_subscripts(anyarray, int4, bool) int4",
		func(_ *function.Call, args []value, emit emitFunc) error {
			dims, i := args[0].Array().Dims, int(args[1].Int())-1
			if i < 0 || i >= len(dims) {
				return nil
			}
			if len(args) > 2 && args[2].Bool() {
				return intSeries(dims[i].Upper(), int64(dims[i].Lower), -1, emit)
			}
			return intSeries(int64(dims[i].Lower), dims[i].Upper(), 1, emit)
		})
	r.Set(each("generate_series($, $) $; generate_series($, $, $) $",
		"int4", "int8"), func(_ *function.Call, args []value, emit emitFunc) error {
		if len(args) > 2 {
			return intSeries(args[0].Int(), args[1].Int(), args[2].Int(), emit)
		}
		return intSeries(args[0].Int(), args[1].Int(), 1, emit)
	})
	r.Set(each("generate_series($, $) $; generate_series($, $, $) $", "numeric"), series(try2(number.Add), types.NewNumeric(number{})))
	r.Set(each("generate_series($, $, interval) $ stable",
		"timestamp", "timestamptz"), series(with2(addInterval), types.NewInterval(interval{})))
}
