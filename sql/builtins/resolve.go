package builtins

import (
	"encoding/binary"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// Resolved is the overload chosen for a call. The caller casts argument i to
// ArgTypes[i], and must not modify that slice.
type Resolved struct {
	Func     *Func
	ArgTypes []*types.Type
	Result   *types.Type
}

// MaxArgs is the most arguments in a call.
const MaxArgs = 100

// candidate is an overload with one parameter for each argument of a call.
type candidate struct {
	fn     *Func
	params []*types.Type
}

// resolutions memoises successful choices among built-in types. It stops
// growing at maxResolutions, as clients choose the keys.
var (
	resolutions     sync.Map
	resolutionCount atomic.Int64
)

const maxResolutions = 1 << 14

func memoised(name string, args []*types.Type, resolve func() (Resolved, error)) (Resolved, error) {
	key := append(make([]byte, 0, 64), name...)
	for _, t := range args {
		if types.ByOID(t.OID) != t {
			return resolve()
		}
		key = binary.BigEndian.AppendUint32(key, t.OID)
	}
	if r, ok := resolutions.Load(string(key)); ok {
		return r.(Resolved), nil
	}
	r, err := resolve()
	if err == nil && resolutionCount.Add(1) <= maxResolutions {
		resolutions.Store(string(key), r)
	}
	return r, err
}

func (t *table) candidates(name string, nargs int) []candidate {
	var found []candidate
	for _, f := range t.byName[name] {
		if len(f.Args) == nargs {
			found = append(found, candidate{f, f.Args})
		} else if last := len(f.Args) - 1; f.Variadic && nargs > last {
			found = append(found, candidate{f, slices.Concat(f.Args[:last], slices.Repeat(f.Args[last:], nargs-last))})
		}
	}
	return found
}

// ResolveFunc picks the overload of a function for the given argument types.
func ResolveFunc(name string, args []*types.Type) (Resolved, error) {
	if len(args) > MaxArgs {
		return Resolved{}, pgerr.New(pgerr.TooManyArguments, "cannot pass more than %d arguments to a function", MaxArgs)
	}
	return memoised(name+"(", args, func() (Resolved, error) {
		best := choose(functions.candidates(name, len(args)), args)
		if len(best) != 1 {
			return Resolved{}, errNoFunction(name, args, nil, len(best) > 1)
		}
		return best[0].instantiate(args)
	})
}

// ResolveNamed is ResolveFunc for a call that names some arguments. Parameter i
// takes argument order[i], or defaults[i] where that is -1. ArgTypes has one
// entry for each parameter.
func ResolveNamed(name string, args []*types.Type, names []string) (r Resolved, order []int, defaults []types.Value, err error) {
	var found []candidate
	for _, f := range functions.byName[name] {
		if order := f.match(names); order != nil {
			params := make([]*types.Type, len(args))
			for param, arg := range order {
				if arg >= 0 {
					params[arg] = f.Args[param]
				}
			}
			found = append(found, candidate{f, params})
		}
	}
	found = choose(found, args)
	if len(found) != 1 {
		return r, nil, nil, errNoFunction(name, args, names, len(found) > 1)
	}
	f := found[0].fn
	order = f.match(names)
	full := slices.Clone(f.Args)
	for param, arg := range order {
		if arg >= 0 {
			full[param] = args[arg]
		}
	}
	r, err = candidate{f, f.Args}.instantiate(full)
	return r, order, append(make([]value, len(f.Args)-len(f.Defaults)), f.Defaults...), err
}

// match returns the argument for each parameter, or nil if the names do not fit.
func (f *Func) match(names []string) []int {
	order := slices.Repeat([]int{-1}, len(f.Args))
	for arg, name := range names {
		param := arg
		if name != "" {
			param = slices.Index(f.ArgNames, name)
		}
		if param < 0 || param >= len(order) || order[param] >= 0 {
			return nil
		}
		order[param] = arg
	}
	if slices.Contains(order[:len(order)-len(f.Defaults)], -1) {
		return nil
	}
	return order
}

func errNoFunction(name string, args []*types.Type, names []string, ambiguous bool) error {
	if isUnbuilt(name) {
		return pgerr.Unsupported("function %s", name)
	}
	spelled := make([]string, len(args))
	for i, t := range args {
		spelled[i] = t.String()
		if names != nil && names[i] != "" {
			spelled[i] = names[i] + " => " + spelled[i]
		}
	}
	if ambiguous {
		return pgerr.New(pgerr.AmbiguousFunction, "function %s(%s) is not unique", name, strings.Join(spelled, ", ")).
			WithHint("Could not choose a best candidate function. You might need to add explicit type casts.")
	}
	return pgerr.New(pgerr.UndefinedFunction, "function %s(%s) does not exist", name, strings.Join(spelled, ", ")).
		WithHint("No function matches the given name and argument types. You might need to add explicit type casts.")
}

// ResolveOperator picks the overload of an operator. A prefix operator has no left type.
func ResolveOperator(name string, left, right *types.Type) (Resolved, error) {
	args := []*types.Type{left, right}
	if left == nil {
		args = args[1:]
	}
	return memoised(name+" ", args, func() (Resolved, error) {
		found := operators.candidates(name, len(args))
		// An unknown literal is first taken to have the type of the other operand.
		if i := slices.Index(args, types.Unknown); i >= 0 && left != nil {
			if c, ok := exactMatch(found, []*types.Type{args[1-i], args[1-i]}); ok {
				return c.instantiate(args)
			}
		}
		best := choose(found, args)
		if len(best) != 1 {
			return Resolved{}, errNoOperator(name, left, right, len(best) > 1)
		}
		return best[0].instantiate(args)
	})
}

func errNoOperator(name string, left, right *types.Type, ambiguous bool) error {
	spelled := name + " " + right.String()
	hint := "No operator matches the given name and argument type. You might need to add an explicit type cast."
	if left != nil {
		spelled = left.String() + " " + spelled
		hint = "No operator matches the given name and argument types. You might need to add explicit type casts."
	}
	if ambiguous {
		return pgerr.New(pgerr.AmbiguousFunction, "operator is not unique: %s", spelled).
			WithHint("Could not choose a best candidate operator. You might need to add explicit type casts.")
	}
	return pgerr.New(pgerr.UndefinedFunction, "operator does not exist: %s", spelled).WithHint("%s", hint)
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
func choose(found []candidate, args []*types.Type) []candidate {
	if c, ok := exactMatch(found, args); ok {
		return []candidate{c}
	}
	found = slices.DeleteFunc(found, func(c candidate) bool { return !c.accepts(args) })
	found = keepBest(found, args, sameType)
	found = keepBest(found, args, func(param, arg *types.Type) bool {
		return sameType(param, arg) || param.Preferred && param.Category == arg.Category
	})
	if len(found) > 1 && slices.Contains(args, types.Unknown) {
		found = byUnknownCategories(found, args)
	}
	if len(found) > 1 && slices.Contains(args, types.Unknown) {
		found = assumeKnownType(found, args)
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
func assumeKnownType(found []candidate, args []*types.Type) []candidate {
	known := slices.CompactFunc(withoutUnknown(args), sameType)
	if len(known) != 1 {
		return found
	}
	assumed := slices.Repeat(known, len(args))
	if kept := slices.DeleteFunc(slices.Clone(found), func(c candidate) bool { return !c.accepts(assumed) }); len(kept) == 1 {
		return kept
	}
	return found
}

func withoutUnknown(ts []*types.Type) []*types.Type {
	return slices.DeleteFunc(slices.Clone(ts), func(t *types.Type) bool { return t == types.Unknown })
}
