package builtins

import (
	"slices"

	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// binding is what a call makes of the two families of polymorphic types. The
// anyelement family must agree exactly, and the anycompatible one on a common type.
type binding struct{ element, array, compatible *types.Type }

// bind reports whether the arguments fit the parameters.
func (c candidate) bind(args []*types.Type) (b binding, ok bool) {
	var compatibles []*types.Type
	for i, param := range c.params {
		arg := args[i]
		if arg == types.Unknown || param == types.Any {
			continue
		}
		switch param {
		case types.AnyArray, types.AnyCompatibleArray:
			if param == types.AnyArray {
				b.array = arg
			}
			arg = arg.Elem
			ok = arg != nil
		case types.AnyNonArray, types.AnyCompatibleNonArray:
			ok = arg.Elem == nil
		case types.AnyEnum:
			ok = arg.Category == types.CategoryEnum
		case types.AnyElement, types.AnyCompatible:
			ok = true
		default:
			ok = canCast(arg, param, Implicit)
		}
		switch param {
		case types.AnyArray, types.AnyNonArray, types.AnyEnum, types.AnyElement:
			ok = ok && (b.element == nil || sameType(b.element, arg))
			b.element = arg
		case types.AnyCompatibleArray, types.AnyCompatibleNonArray, types.AnyCompatible:
			compatibles = append(compatibles, arg)
		}
		if !ok {
			return b, false
		}
	}
	if b.element == nil && slices.Contains(c.params, types.AnyEnum) {
		return b, false
	}
	var clash *types.Type
	b.compatible, clash = commonType(compatibles)
	return b, clash == nil && !slices.ContainsFunc(compatibles, func(t *types.Type) bool { return !canCast(t, b.compatible, Implicit) })
}

func (c candidate) accepts(args []*types.Type) bool {
	_, ok := c.bind(args)
	return ok
}

// actual replaces a polymorphic type.
func (b binding) actual(t *types.Type) (*types.Type, error) {
	bound := b.compatible
	switch t {
	case types.AnyArray, types.AnyNonArray, types.AnyEnum, types.AnyElement:
		bound = b.element
		if bound == nil {
			return nil, pgerr.New(pgerr.DatatypeMismatch, "could not determine polymorphic type because input has type unknown")
		}
	case types.AnyCompatibleArray, types.AnyCompatibleNonArray, types.AnyCompatible:
	default:
		return t, nil
	}
	switch {
	case t != types.AnyArray && t != types.AnyCompatibleArray:
		return bound, nil
	case t == types.AnyArray && b.array != nil:
		return b.array, nil
	case bound.Array == nil:
		return nil, pgerr.New(pgerr.UndefinedObject, "could not find array type for data type %s", bound)
	}
	return bound.Array, nil
}

func (c candidate) instantiate(args []*types.Type) (r Resolved, err error) {
	b, _ := c.bind(args)
	r = Resolved{Func: c.fn, ArgTypes: make([]*types.Type, len(args))}
	for i, param := range c.params {
		if param == types.Any {
			// pg_typeof is the one function that can see that a literal has no type yet.
			param = args[i]
			if param == types.Unknown && c.fn.Name != "pg_typeof" {
				param = types.Text
			}
		}
		r.ArgTypes[i], err = b.actual(param)
		if err != nil {
			return r, err
		}
	}
	if c.fn.Comparison != NotComparison && !r.ArgTypes[0].Ordered() {
		return r, errNotComparable(r.ArgTypes[0].Elem, c.fn.Comparison)
	}
	r.Result, err = b.actual(c.fn.Result)
	return r, err
}

func errNotComparable(t *types.Type, comparison Comparison) error {
	if comparison == Eq || comparison == Ne {
		return pgerr.New(pgerr.UndefinedFunction, "could not identify an equality operator for type %s", t)
	}
	return pgerr.New(pgerr.UndefinedFunction, "could not identify a comparison function for type %s", t)
}

// commonType also returns the first type of another category, if there is one.
func commonType(ts []*types.Type) (common, clash *types.Type) {
	for _, t := range ts {
		switch {
		case t == types.Unknown:
		case common == nil:
			common = t
		case sameType(t, common):
		case t.Category != common.Category:
			return common, t
		case !common.Preferred && canCast(common, t, Implicit) && !canCast(t, common, Implicit):
			common = t
		}
	}
	if common == nil {
		return types.Text, nil
	}
	return common, nil
}

// CommonType returns the type that the branches of a construct such as UNION
// or CASE are all cast to.
func CommonType(construct string, ts []*types.Type) (*types.Type, error) {
	common, clash := commonType(ts)
	if clash != nil {
		return nil, pgerr.New(pgerr.DatatypeMismatch, "%s types %s and %s cannot be matched", construct, common, clash)
	}
	for _, t := range ts {
		if !canCast(t, common, Implicit) {
			return nil, pgerr.New(pgerr.CannotCoerce, "%s could not convert type %s to %s", construct, t, common)
		}
	}
	return common, nil
}
