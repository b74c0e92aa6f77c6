package function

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

// resolutionCache keeps successful choices among registered types. It stops
// growing at maxResolutions, as clients choose the keys.
type resolutionCache struct {
	choices sync.Map // name and argument OIDs → Resolved
	count   atomic.Int64
}

const maxResolutions = 1 << 14

func (r *Registry) cached(name string, args []*types.Type, resolve func() (Resolved, error)) (Resolved, error) {
	key := append(make([]byte, 0, 64), name...)
	for _, t := range args {
		if r.TypeByOID(t.OID) != t {
			return resolve()
		}
		key = binary.BigEndian.AppendUint32(key, t.OID)
	}
	if resolved, ok := r.resolutions.choices.Load(string(key)); ok {
		return resolved.(Resolved), nil
	}
	resolved, err := resolve()
	if err != nil {
		return resolved, err
	}
	if count := r.resolutions.count.Add(1); count <= maxResolutions {
		r.resolutions.choices.Store(string(key), resolved)
	}
	return resolved, nil
}

// positionalCandidates returns the overloads that can take a number of arguments.
func positionalCandidates(overloads []*Func, argCount int) []candidate {
	var found []candidate
	for _, f := range overloads {
		last := len(f.Args) - 1
		if len(f.Args) == argCount {
			found = append(found, candidate{f, f.Args})
		} else if f.Variadic && argCount > last {
			found = append(found, candidate{f, slices.Concat(f.Args[:last], slices.Repeat(f.Args[last:], argCount-last))})
		}
	}
	return found
}

// ResolveFunc picks the overload of a function for the given argument types.
func (r *Registry) ResolveFunc(name string, args []*types.Type) (Resolved, error) {
	if len(args) > MaxArgs {
		return Resolved{}, pgerr.New(pgerr.TooManyArguments, "cannot pass more than %d arguments to a function", MaxArgs)
	}
	return r.cached(name+"(", args, func() (Resolved, error) {
		best := r.choose(positionalCandidates(r.Overloads(name), len(args)), args)
		if len(best) != 1 {
			return Resolved{}, r.errNoFunction(name, args, nil, len(best) > 1)
		}
		return r.instantiate(best[0], args)
	})
}

// NamedCall is the overload chosen for a call that names some arguments. ArgTypes has one entry for each parameter.
type NamedCall struct {
	Resolved
	// Parameter i takes argument Order[i], or Defaults[i] where that is -1.
	Order    []int
	Defaults []types.Value
}

// ResolveNamed is ResolveFunc for a call that names some arguments. The name of a positional one is empty.
func (r *Registry) ResolveNamed(name string, args []*types.Type, names []string) (NamedCall, error) {
	var found []candidate
	for _, f := range r.Overloads(name) {
		order := f.matchNames(names)
		if order == nil {
			continue
		}
		params := make([]*types.Type, len(args))
		for param, arg := range order {
			if arg >= 0 {
				params[arg] = f.Args[param]
			}
		}
		found = append(found, candidate{f, params})
	}
	found = r.choose(found, args)
	if len(found) != 1 {
		return NamedCall{}, r.errNoFunction(name, args, names, len(found) > 1)
	}
	f := found[0].fn
	order := f.matchNames(names)
	inOrder := slices.Clone(f.Args)
	for param, arg := range order {
		if arg >= 0 {
			inOrder[param] = args[arg]
		}
	}
	resolved, err := r.instantiate(candidate{f, f.Args}, inOrder)
	defaults := append(make([]types.Value, len(f.Args)-len(f.Defaults)), f.Defaults...)
	return NamedCall{resolved, order, defaults}, err
}

// matchNames returns the argument for each parameter, or nil if the names do not fit.
func (f *Func) matchNames(names []string) []int {
	order := slices.Repeat([]int{-1}, len(f.Args)) // not nil, even if empty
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

func (r *Registry) errNoFunction(name string, args []*types.Type, names []string, ambiguous bool) error {
	if r.lacks(name) {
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
func (r *Registry) ResolveOperator(name string, left, right *types.Type) (Resolved, error) {
	return r.cached(name+" ", operands(left, right), func() (Resolved, error) {
		return r.ResolveOperatorAmong(name, r.OperatorsNamed(name), left, right)
	})
}

func operands(left, right *types.Type) []*types.Type {
	if left == nil {
		return []*types.Type{right}
	}
	return []*types.Type{left, right}
}

// ResolveOperatorAmong is ResolveOperator for given overloads. name is for the error if none fits.
func (r *Registry) ResolveOperatorAmong(name string, overloads []*Func, left, right *types.Type) (Resolved, error) {
	args := operands(left, right)
	found := positionalCandidates(overloads, len(args))
	// An unknown literal is first taken to have the type of the other operand.
	if i := slices.Index(args, types.Unknown); i >= 0 && left != nil {
		for _, other := range []*types.Type{args[1-i], args[1-i].Underlying()} {
			if c, ok := exactMatch(found, []*types.Type{other, other}); ok {
				return r.instantiate(c, args)
			}
		}
	}
	best := r.choose(found, args)
	if len(best) != 1 {
		return Resolved{}, errNoOperator(name, left, right, len(best) > 1)
	}
	return r.instantiate(best[0], args)
}

// Resolve returns the types of a call of f, with one argument for each of its parameters.
func (r *Registry) Resolve(f *Func, args []*types.Type) (Resolved, error) {
	return r.instantiate(candidate{f, f.Args}, args)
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
