package function

import (
	"slices"

	"github.com/txdb/txdb/sql/types"
)

// candidate is an overload with one parameter for each argument of a call.
type candidate struct {
	fn     *Func
	params []*types.Type
}

func sameType(a, b *types.Type) bool { return a.OID == b.OID }

func exactMatch(found []candidate, args []*types.Type) (candidate, bool) {
	for _, c := range found {
		if slices.EqualFunc(c.params, args, sameType) {
			return c, true
		}
	}
	return candidate{}, false
}

// choose narrows the candidates by the steps in the chapter "Type Conversion"
// of PostgreSQL's manual. More than one survivor means that the call is ambiguous.
func (r *Registry) choose(found []candidate, args []*types.Type) []candidate {
	if c, ok := exactMatch(found, args); ok {
		return []candidate{c}
	}
	found = slices.DeleteFunc(found, func(c candidate) bool { return !r.accepts(c, args) })
	args = underlying(args)
	found = keepBest(found, args, sameType)
	found = keepBest(found, args, func(param, arg *types.Type) bool {
		return sameType(param, arg) || param.Preferred && param.Category == arg.Category
	})
	if len(found) > 1 && slices.Contains(args, types.Unknown) {
		found = byUnknownCategories(found, args)
	}
	if len(found) > 1 && slices.Contains(args, types.Unknown) {
		found = r.assumeKnownType(found, args)
	}
	return found
}

// keepBest keeps the candidates with the most good parameters for known arguments.
func keepBest(found []candidate, args []*types.Type, good func(param, arg *types.Type) bool) []candidate {
	var best []candidate
	most := 0
	for _, c := range found {
		score := 0
		for i, arg := range args {
			if arg != types.Unknown && good(c.params[i], arg) {
				score++
			}
		}
		if score > most {
			best, most = nil, score
		}
		if score == most {
			best = append(best, c)
		}
	}
	return best
}

// byUnknownCategories settles each unknown argument on the string category, or
// on the only one on offer, and on its preferred type if that is on offer.
func byUnknownCategories(found []candidate, args []*types.Type) []candidate {
	kept := slices.Clone(found)
	for i, arg := range args {
		if arg != types.Unknown {
			continue
		}
		offered := func(test func(*types.Type) bool) bool {
			return slices.ContainsFunc(found, func(c candidate) bool { return test(c.params[i]) })
		}
		category := found[0].params[i].Category
		if offered(func(t *types.Type) bool { return t.Category == types.CategoryString }) {
			category = types.CategoryString
		} else if offered(func(t *types.Type) bool { return t.Category != category }) {
			return found
		}
		preferred := offered(func(t *types.Type) bool { return t.Category == category && t.Preferred })
		kept = slices.DeleteFunc(kept, func(c candidate) bool {
			return c.params[i].Category != category || preferred && !c.params[i].Preferred
		})
	}
	if len(kept) == 0 {
		return found
	}
	return kept
}

// assumeKnownType gives unknown arguments the one type that all others have.
func (r *Registry) assumeKnownType(found []candidate, args []*types.Type) []candidate {
	known := slices.CompactFunc(withoutUnknown(args), sameType)
	if len(known) != 1 {
		return found
	}
	assumed := slices.Repeat(known, len(args))
	if kept := slices.DeleteFunc(slices.Clone(found), func(c candidate) bool { return !r.accepts(c, assumed) }); len(kept) == 1 {
		return kept
	}
	return found
}

func withoutUnknown(ts []*types.Type) []*types.Type {
	return slices.DeleteFunc(slices.Clone(ts), func(t *types.Type) bool { return t == types.Unknown })
}

// underlying returns the types with each domain replaced by its base type.
func underlying(ts []*types.Type) []*types.Type {
	bases := make([]*types.Type, len(ts))
	for i, t := range ts {
		bases[i] = t.Underlying()
	}
	return bases
}
