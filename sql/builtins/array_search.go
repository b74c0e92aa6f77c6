package builtins

import (
	"slices"

	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

func registerArraySearch(r *function.Registry) {
	r.Scalar("@>(anyarray, anyarray) bool equates", with2(arrayContains))
	r.Scalar("<@(anyarray, anyarray) bool equates", commuted(with2(arrayContains)))
	r.Scalar("&&(anyarray, anyarray) bool equates", with2(arraysOverlap))
	r.Scalar("array_position(anycompatiblearray, anycompatible) int4 nullable equates", arraySearch(arrayPosition))
	r.Scalar("array_position(anycompatiblearray, anycompatible, int4) int4 nullable equates", arraySearch(arrayPosition))
	r.Scalar("array_positions(anycompatiblearray, anycompatible) int4[] nullable equates", arraySearch(arrayPositions))
	r.Scalar("array_remove(anycompatiblearray, anycompatible) anycompatiblearray nullable equates", arraySearch(arrayRemove))
	r.Scalar("array_replace(anycompatiblearray, anycompatible, anycompatible) anycompatiblearray nullable equates",
		arraySearch(arrayReplace))
}

// arrayContains reports whether every element of b is in a.
func arrayContains(c *function.Call, a, b *types.Array) (bool, error) {
	t := c.ArgTypes[0].Elem
	if !t.Ordered() {
		return false, function.Eq.ErrUndefinedFor(t)
	}
	sorted := slices.SortedFunc(slices.Values(a.Elems), t.CompareNullsLast)
	return !slices.ContainsFunc(b.Elems, func(v value) bool { return !isAmongSorted(t, sorted, v) }), nil
}

// isAmongSorted reports whether v equals one of the sorted values. NULL equals nothing.
func isAmongSorted(t *types.Type, sorted []value, v value) bool {
	_, found := slices.BinarySearchFunc(sorted, v, t.CompareNullsLast)
	return found && !v.IsNull()
}

// arraysOverlap reports whether any element of b is in a.
func arraysOverlap(c *function.Call, a, b *types.Array) (bool, error) {
	t := c.ArgTypes[0].Elem
	if !t.Ordered() {
		return false, function.Eq.ErrUndefinedFor(t)
	}
	sorted := slices.SortedFunc(slices.Values(a.Elems), t.CompareNullsLast)
	return slices.ContainsFunc(b.Elems, func(v value) bool { return isAmongSorted(t, sorted, v) }), nil
}

// arraySearch adapts a function that looks for args[1] in the array args[0]. It checks the arguments, and gives f a
// test for the wanted element under which NULL equals NULL.
func arraySearch(f func(a *types.Array, args []value, equal func(value) bool) value) evalFunc {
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

func arrayPosition(a *types.Array, args []value, equal func(value) bool) value {
	var skipped int64
	if len(args) > 2 {
		skipped = min(max(args[2].Int()-int64(lowerBound(a)), 0), int64(len(a.Elems)))
	}
	if i := slices.IndexFunc(a.Elems[skipped:], equal); i >= 0 {
		return types.NewInt(skipped + int64(i) + int64(lowerBound(a)))
	}
	return null
}

func arrayPositions(a *types.Array, _ []value, equal func(value) bool) value {
	var found []value
	for i, v := range a.Elems {
		if equal(v) {
			found = append(found, types.NewInt(int64(i)+int64(lowerBound(a))))
		}
	}
	return types.ArrayOf(found)
}

func arrayRemove(a *types.Array, _ []value, equal func(value) bool) value {
	kept := slices.DeleteFunc(slices.Clone(a.Elems), equal)
	return types.Shaped(kept, types.Dim{Len: int32(len(kept)), Lower: lowerBound(a)})
}

func arrayReplace(a *types.Array, args []value, equal func(value) bool) value {
	elems := slices.Clone(a.Elems)
	for i, v := range elems {
		if equal(v) {
			elems[i] = args[2]
		}
	}
	return types.Shaped(elems, a.Dims...)
}
