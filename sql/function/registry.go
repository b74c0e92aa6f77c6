package function

import (
	"slices"

	"github.com/txdb/txdb/sql/types"
)

// Registry holds the types, functions, operators and casts that are compiled in.
// One goroutine fills it. After that it must not change, and any goroutine may read it.
// The slices that it returns must not be modified.
type Registry struct {
	types       []*types.Type
	typesByOID  map[uint32]*types.Type
	typesByName map[string]*types.Type

	functions, operators overloadTable
	casts, userCasts     map[castKey]Cast
	bySignature          map[string]*Func
	subscripts           map[*types.Type]*Subscripts

	extensions []*Extension
	// builtin and extension are set in the registry of an Extension.
	builtin   *Registry
	extension string

	resolutions *resolutionCache
}

// overloadTable holds functions or operators.
type overloadTable struct {
	all []*Func
	// byName also has a shorter overload for each way to leave out defaults.
	byName map[string][]*Func
}

// NewRegistry returns an empty registry.
func NewRegistry() *Registry {
	return &Registry{
		typesByOID:  map[uint32]*types.Type{},
		typesByName: map[string]*types.Type{},
		functions:   overloadTable{byName: map[string][]*Func{}},
		operators:   overloadTable{byName: map[string][]*Func{}},
		casts:       map[castKey]Cast{},
		resolutions: &resolutionCache{},
		bySignature: map[string]*Func{},
		subscripts:  map[*types.Type]*Subscripts{},
	}
}

// AddTypes adds types. They must come before the signatures that name them.
func (r *Registry) AddTypes(ts ...*types.Type) {
	for _, t := range ts {
		r.types = append(r.types, t)
		r.typesByOID[t.OID] = t
		r.typesByName[t.Name] = t
	}
}

// Types returns every type.
func (r *Registry) Types() []*types.Type { return r.types }

// TypeByOID returns a type, or nil.
func (r *Registry) TypeByOID(oid uint32) *types.Type { return r.typesByOID[oid] }

// TypeByName returns the type with the given pg_type.typname, or nil.
func (r *Registry) TypeByName(typname string) *types.Type { return r.typesByName[typname] }

// Functions returns every function.
func (r *Registry) Functions() []*Func { return r.functions.all }

// Operators returns every operator.
func (r *Registry) Operators() []*Func { return r.operators.all }

// Overloads returns the functions of one name.
func (r *Registry) Overloads(name string) []*Func { return r.functions.byName[name] }

// OperatorsNamed returns the operators of one name.
func (r *Registry) OperatorsNamed(name string) []*Func { return r.operators.byName[name] }

// AddFunction adds one overload. [Registry.Declare] is usually shorter.
func (r *Registry) AddFunction(f *Func) { r.add(&r.functions, "function", f) }

func (r *Registry) addOperator(f *Func) {
	if f.Comparison != NotComparison {
		for _, other := range r.operators.byName[f.Comparison.negated().Operator()] {
			if other.Comparison != NotComparison && slices.Equal(other.Args, f.Args) {
				f.Negator = other
				other.Negator = f
			}
		}
	}
	r.add(&r.operators, "operator", f)
}

func (r *Registry) add(table *overloadTable, kind string, f *Func) {
	f.Extension = r.extension
	table.all = append(table.all, f)
	overloads := []*Func{f}
	for omitted := 1; omitted <= len(f.Defaults); omitted++ {
		overloads = append(overloads, f.withDefaults(omitted))
	}
	for _, overload := range overloads {
		table.byName[f.Name] = append(table.byName[f.Name], overload)
		r.identify(kind, overload)
		if overload.collationUse == Localizes {
			overload.inUnicode = overload.unicodeVariant()
			r.identify(kind, overload.inUnicode)
		}
	}
}

// withDefaults returns f without its last parameters, which take their defaults.
func (f *Func) withDefaults(omitted int) *Func {
	defaults := f.Defaults[len(f.Defaults)-omitted:]
	short := *f
	short.Args = f.Args[:len(f.Args)-omitted]
	short.ArgNames = nil
	short.Defaults = nil
	if f.Rows != nil {
		short.Rows = func(c *Call, args []types.Value, emit Emit) error {
			return f.Rows(c, slices.Concat(args, defaults), emit)
		}
	} else {
		short.Eval = func(c *Call, args []types.Value) (types.Value, error) {
			return f.Eval(c, slices.Concat(args, defaults))
		}
	}
	return &short
}
