package function

import (
	"slices"

	"github.com/txdb/txdb/sql/types"
)

// Overload is a function that a name may stand for, whether stored or compiled in.
type Overload struct {
	Func *Func
	// Rank is the position of its schema in the search path.
	Rank int
}

// Arguments is the shape of a call.
type Arguments struct {
	Types []*types.Type
	// Names has the name of each argument, which is empty for a positional one.
	Names []string
	// Variadic says that the last argument is written with VARIADIC, and so is an array.
	Variadic bool
}

// Match is how the arguments of a call fit an overload.
type Match struct {
	Overload
	// Params holds the parameter that each argument goes to, and ParamTypes the type that is declared for the argument.
	Params     []int
	ParamTypes []*types.Type
	// Repeats says that the last arguments are the elements of a variadic parameter.
	Repeats bool
}

// ResolveAmong picks the overload for a call. name is for the error if none fits.
func (r *Registry) ResolveAmong(name string, overloads []Overload, args Arguments) (Match, error) {
	var matches []Match
	for _, overload := range overloads {
		if m, ok := overload.match(args); ok {
			matches = append(matches, m)
		}
	}
	var found []candidate
	for _, m := range matches {
		if !slices.ContainsFunc(matches, m.isHiddenBy) {
			found = append(found, candidate{m.Func, m.ParamTypes})
		}
	}
	best := r.choose(slices.Clone(found), args.Types)
	if len(best) != 1 {
		return Match{}, r.errNoFunction(name, args.Types, args.Names, len(best) > 1)
	}
	// Stored functions may differ only in parameters that the call leaves to their defaults.
	isTwin := func(c candidate) bool {
		return c.fn != best[0].fn && c.fn.OID != 0 && slices.EqualFunc(c.params, best[0].params, sameType)
	}
	if slices.ContainsFunc(found, isTwin) {
		return Match{}, r.errNoFunction(name, args.Types, args.Names, true)
	}
	return matches[slices.IndexFunc(matches, func(m Match) bool { return m.Func == best[0].fn })], nil
}

// isHiddenBy reports whether another match takes the same types and comes first:
// by its schema, or because it needs no variadic parameter.
func (m Match) isHiddenBy(other Match) bool {
	if !slices.EqualFunc(m.ParamTypes, other.ParamTypes, sameType) {
		return false
	}
	return other.Rank < m.Rank || other.Rank == m.Rank && m.Repeats && !other.Repeats
}

func (o Overload) match(args Arguments) (m Match, ok bool) {
	f, last := o.Func, len(o.Func.Args)-1
	m = Match{Overload: o, Params: make([]int, len(args.Types))}
	hasNames := slices.ContainsFunc(args.Names, func(name string) bool { return name != "" })
	m.Repeats = f.Variadic && !args.Variadic && !hasNames && len(args.Types) > last
	if m.Repeats {
		for arg := range m.Params {
			m.Params[arg] = min(arg, last)
		}
	} else {
		order := f.matchNames(args.Names)
		if order == nil || f.Variadic && !args.Variadic && order[last] >= 0 {
			return m, false
		}
		for param, arg := range order {
			if arg >= 0 {
				m.Params[arg] = param
			}
		}
	}
	for _, param := range m.Params {
		t := f.Args[param]
		if f.Variadic && param == last && !m.Repeats {
			t = ArrayOf(t)
		}
		m.ParamTypes = append(m.ParamTypes, t)
	}
	return m, true
}

// ArrayOf returns the type of a variadic parameter whose elements have type t.
func ArrayOf(t *types.Type) *types.Type {
	switch {
	case inElementFamily(t):
		return types.AnyArray
	case inCompatibleFamily(t):
		return types.AnyCompatibleArray
	case t.Array == nil:
		return t
	}
	return t.Array
}

// ElementOf is the inverse of ArrayOf. It returns nil if t is no array.
func ElementOf(t *types.Type) *types.Type {
	switch t {
	case types.AnyArray:
		return types.AnyElement
	case types.AnyCompatibleArray:
		return types.AnyCompatible
	}
	return t.Elem
}

// IsPolymorphic reports whether t stands for a type that each call decides.
func IsPolymorphic(t *types.Type) bool { return inElementFamily(t) || inCompatibleFamily(t) }

// Determines reports whether an argument for a parameter of type param decides the polymorphic type t.
func Determines(param, t *types.Type) bool {
	if standsForRanges(t) && !standsForRanges(param) { // several range types may have one subtype
		return false
	}
	return inElementFamily(param) && inElementFamily(t) || inCompatibleFamily(param) && inCompatibleFamily(t)
}

// Instantiate returns the function that replaces each polymorphic type by the one that it has in a call.
// ok is false if the arguments do not fit the parameters.
func (r *Registry) Instantiate(params, args []*types.Type) (actual func(*types.Type) (*types.Type, error), ok bool) {
	b, ok := r.bind(candidate{params: params}, args)
	return b.actual, ok
}
