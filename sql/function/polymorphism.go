package function

import (
	"slices"

	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// binding holds the actual types behind a call's polymorphic parameters. The arguments of the
// anyelement family must agree exactly, and those of the anycompatible family on a common type.
type binding struct {
	element, array, compatible *types.Type
	// ranges and compatibleRanges are set if an argument of that family is a range or a multirange.
	ranges, compatibleRanges *types.RangeFamily
}

func inElementFamily(t *types.Type) bool {
	return t == types.AnyElement || t == types.AnyArray || t == types.AnyNonArray || t == types.AnyEnum ||
		t == types.AnyRange || t == types.AnyMultirange
}

func inCompatibleFamily(t *types.Type) bool {
	return t == types.AnyCompatible || t == types.AnyCompatibleArray || t == types.AnyCompatibleNonArray ||
		t == types.AnyCompatibleRange || t == types.AnyCompatibleMultirange
}

func standsForRange(t *types.Type) bool { return t == types.AnyRange || t == types.AnyCompatibleRange }

func standsForMultirange(t *types.Type) bool {
	return t == types.AnyMultirange || t == types.AnyCompatibleMultirange
}

func standsForRanges(t *types.Type) bool { return standsForRange(t) || standsForMultirange(t) }

// rangesOf returns where the binding keeps the range type of a polymorphic type's family.
func (b *binding) rangesOf(t *types.Type) **types.RangeFamily {
	if inCompatibleFamily(t) {
		return &b.compatibleRanges
	}
	return &b.ranges
}

// elementFor returns what an argument says of the element type behind a polymorphic parameter, or nil if it does not fit.
func elementFor(param, arg *types.Type) *types.Type {
	switch param {
	case types.AnyArray, types.AnyCompatibleArray:
		return arg.Underlying().Elem
	case types.AnyNonArray, types.AnyCompatibleNonArray:
		if arg.Underlying().Elem != nil {
			return nil
		}
	case types.AnyRange, types.AnyCompatibleRange, types.AnyMultirange, types.AnyCompatibleMultirange:
		arg = arg.Underlying()
		if arg.Family == nil || arg.IsRange() != standsForRange(param) {
			return nil
		}
		return arg.Family.Subtype
	case types.AnyEnum:
		if arg.Category != types.CategoryEnum || arg.Base != nil {
			return nil
		}
	}
	return arg
}

// bind reports whether the arguments fit the parameters.
func (r *Registry) bind(c candidate, args []*types.Type) (b binding, ok bool) {
	var compatibles []*types.Type
	for i, param := range c.params {
		arg := args[i]
		if arg == types.Unknown || param == types.Any {
			continue
		}
		element := elementFor(param, arg)
		if element != nil && standsForRanges(param) {
			known, family := b.rangesOf(param), arg.Underlying().Family
			if *known != nil && !sameType((*known).Range, family.Range) {
				return b, false
			}
			*known = family
		}
		switch {
		case element == nil:
			return b, false
		case inCompatibleFamily(param):
			compatibles = append(compatibles, element)
		case inElementFamily(param):
			if b.element != nil && !sameType(b.element, element) {
				return b, false
			}
			b.element = element
			if param == types.AnyArray {
				b.array = arg.Underlying()
			}
		case !r.castsImplicitly(arg, param):
			return b, false
		}
	}
	if b.element == nil && slices.Contains(c.params, types.AnyEnum) {
		return b, false
	}
	common, clash := r.commonType(compatibles)
	b.compatible = common
	if b.compatibleRanges != nil && !sameType(common, b.compatibleRanges.Subtype) { // a range is never converted
		return b, false
	}
	return b, clash == nil && !slices.ContainsFunc(compatibles, func(t *types.Type) bool { return !r.castsImplicitly(t, common) })
}

func (r *Registry) accepts(c candidate, args []*types.Type) bool {
	_, ok := r.bind(c, args)
	return ok
}

// actual replaces a polymorphic type, and returns any other as it is.
func (b binding) actual(t *types.Type) (*types.Type, error) {
	var element *types.Type
	switch family := *b.rangesOf(t); {
	case standsForRanges(t) && family == nil:
		return nil, pgerr.New(pgerr.DatatypeMismatch, "could not determine polymorphic type %s because input has type unknown", t)
	case standsForRange(t):
		return family.Range, nil
	case standsForMultirange(t):
		return family.Multirange, nil
	case inCompatibleFamily(t):
		element = b.compatible
	case !inElementFamily(t):
		return t, nil
	case b.element == nil:
		return nil, pgerr.New(pgerr.DatatypeMismatch, "could not determine polymorphic type because input has type unknown")
	default:
		element = b.element
	}
	switch {
	case t != types.AnyArray && t != types.AnyCompatibleArray:
		return element, nil
	case t == types.AnyArray && b.array != nil:
		return b.array, nil
	case element.Array == nil:
		return nil, pgerr.New(pgerr.UndefinedObject, "could not find array type for data type %s", element)
	}
	return element.Array, nil
}

// instantiate gives the chosen overload its actual argument and result types.
func (r *Registry) instantiate(c candidate, args []*types.Type) (resolved Resolved, err error) {
	b, _ := r.bind(c, args)
	resolved = Resolved{Func: c.fn, ArgTypes: make([]*types.Type, len(args))}
	for i, param := range c.params {
		if param == types.Any {
			param = args[i]
			if param == types.Unknown && !c.fn.KeepsUnknown {
				param = types.Text
			} else if !c.fn.KeepsUnknown {
				param = param.Underlying()
			}
		}
		resolved.ArgTypes[i], err = b.actual(param)
		if err != nil {
			return resolved, err
		}
	}
	if c.fn.Comparison != NotComparison && !resolved.ArgTypes[0].Ordered() {
		return resolved, c.fn.Comparison.ErrUndefinedFor(resolved.ArgTypes[0].Elem)
	}
	resolved.Result, err = b.actual(c.fn.Result)
	return resolved, err
}

// commonType also returns the first type of another category, if there is one.
func (r *Registry) commonType(ts []*types.Type) (common, clash *types.Type) {
	// A domain is kept only if every value has it.
	if len(ts) > 0 && ts[0].Base != nil && !slices.ContainsFunc(ts, func(t *types.Type) bool { return !sameType(t, ts[0]) }) {
		return ts[0], nil
	}
	for _, t := range ts {
		t = t.Underlying()
		switch {
		case t == types.Unknown:
		case common == nil:
			common = t
		case sameType(t, common):
		case t.Category != common.Category:
			return common, t
		case !common.Preferred && r.castsImplicitly(common, t) && !r.castsImplicitly(t, common):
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
func (r *Registry) CommonType(construct string, ts []*types.Type) (*types.Type, error) {
	common, clash := r.commonType(ts)
	if clash != nil {
		return nil, pgerr.New(pgerr.DatatypeMismatch, "%s types %s and %s cannot be matched", construct, common, clash)
	}
	for _, t := range ts {
		if !r.castsImplicitly(t, common) {
			return nil, pgerr.New(pgerr.CannotCoerce, "%s could not convert type %s to %s", construct, t, common)
		}
	}
	return common, nil
}
