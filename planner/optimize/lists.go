package optimize

import (
	"slices"

	"github.com/txdb/txdb/planner/plan"
)

// partition splits a list into the elements that match and the rest, keeping their order.
func partition[T any](all []T, match func(T) bool) (matching, rest []T) {
	for _, x := range all {
		if match(x) {
			matching = append(matching, x)
		} else {
			rest = append(rest, x)
		}
	}
	return matching, rest
}

// every reports whether all elements match.
func every[T any](list []T, match func(T) bool) bool {
	return !slices.ContainsFunc(list, func(x T) bool { return !match(x) })
}

// put stores a value in a map that is made on first use. Most statements need none of the optimizer's maps.
func put[K comparable, V any](m *map[K]V, key K, value V) {
	if *m == nil {
		*m = map[K]V{}
	}
	(*m)[key] = value
}

// contains reports whether a list has an expression equal to e.
func contains(list []*plan.Expr, e *plan.Expr) bool {
	return slices.ContainsFunc(list, func(other *plan.Expr) bool { return plan.Equal(other, e) })
}

func containsAll(have, wanted []*plan.Expr) bool {
	return every(wanted, func(e *plan.Expr) bool { return contains(have, e) })
}
