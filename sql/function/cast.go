package function

import (
	"slices"
	"strings"

	"github.com/txdb/txdb/sql/types"
)

// CastContext is how plainly a cast was asked for.
type CastContext int

// Each context allows the casts of those before it.
const (
	Implicit CastContext = iota
	Assignment
	Explicit
)

// Cast is a row of pg_cast.
type Cast struct {
	Context CastContext
	Func    *Func // nil if the value stays as it is
	// Clamped, if set, stands in for Func on an operand of a comparison. For a value
	// that is out of range it gives one that is just as far out as to compare rightly.
	Clamped *Func
}

type castKey struct{ from, to uint32 }

// Cast adds a cast from each of some types to each of some others, except where there is one
// already. Spaces separate the names. A nil eval leaves the value as it is.
func (r *Registry) Cast(sources, targets string, context CastContext, volatility Volatility, eval Eval) {
	for source := range strings.FieldsSeq(sources) {
		for target := range strings.FieldsSeq(targets) {
			from, to := r.MustType(source), r.MustType(target)
			if _, declared := r.DeclaredCast(from, to); declared {
				continue
			}
			cast := Cast{Context: context}
			if eval != nil {
				cast.Func = castFunc(from, to, volatility, eval)
				r.identify("cast", cast.Func)
			}
			r.casts[castKey{from.OID, to.OID}] = cast
		}
	}
}

// ClampCast gives a cast that has been added its Clamped function.
func (r *Registry) ClampCast(from, to *types.Type, eval Eval) {
	key := castKey{from.OID, to.OID}
	cast := r.casts[key]
	cast.Clamped = castFunc(from, to, cast.Func.Volatility, eval)
	r.identify("clamped cast", cast.Clamped)
	r.casts[key] = cast
}

func castFunc(from, to *types.Type, volatility Volatility, eval Eval) *Func {
	return &Func{Name: to.Name, Args: []*types.Type{from}, Result: to, Volatility: volatility, Eval: eval, isCast: true}
}

// WithOwnCasts returns a copy of a full registry for SetCast to change.
func (r *Registry) WithOwnCasts() *Registry {
	own := *r
	own.userCasts = map[castKey]Cast{}
	own.resolutions = &resolutionCache{}
	return &own
}

// SetCast adds a user's cast to a registry from WithOwnCasts.
func (r *Registry) SetCast(from, to *types.Type, cast Cast) {
	if cast.Func != nil {
		cast.Func.Name = "user's cast"
		cast.Func.isCast = true
	}
	r.userCasts[castKey{from.OID, to.OID}] = cast
}

// DeclaredCast returns a cast that is compiled in, rather than derived from a general rule.
func (r *Registry) DeclaredCast(from, to *types.Type) (Cast, bool) {
	cast, ok := r.casts[castKey{from.OID, to.OID}]
	return cast, ok
}

// FindCast returns the function that converts between two types, which is nil
// if the value stays as it is. It is strict unless to is a domain.
func (r *Registry) FindCast(from, to *types.Type, context CastContext) (fn *Func, ok bool) {
	if sameType(from, to) {
		return nil, true
	}
	if cast, declared := r.userCasts[castKey{from.OID, to.OID}]; declared {
		return cast.Func, cast.Context <= context
	}
	if cast, declared := r.DeclaredCast(from, to); declared {
		return cast.Func, cast.Context <= context
	}
	switch {
	case from.Base != nil || to.Base != nil:
		return r.domainCast(from, to, context)
	case from.IsRange() && sameType(from.Family.Multirange, to):
		return castFunc(from, to, Immutable, MakeMultirange), context == Explicit
	case from.IsComposite() && to == types.RecordType, to == types.RecordType.Array && from.Elem != nil && from.Elem.IsRow():
		return nil, true
	case from == types.RecordType && to.IsComposite():
		return castFunc(from, to, Stable, r.castFields(context)), true
	case from == types.RecordType.Array && to.Category == types.CategoryArray && context != Explicit:
		return nil, false
	}
	if from.Elem != nil && to.Elem != nil && sameType(to.Elem.Array, to) {
		elem, ok := r.FindCast(from.Elem, to.Elem, context)
		if !ok || elem == nil {
			return nil, ok
		}
		return castFunc(from, to, elem.Volatility, castElements(elem)), true
	}
	toText := to.Category == types.CategoryString && context >= Assignment
	fromText := from.Category == types.CategoryString && context == Explicit
	if from == types.Unknown || toText || fromText {
		return castFunc(from, to, max(outputVolatility(from), textVolatility(to)), CastThroughText), true
	}
	return nil, false
}

func (r *Registry) castsImplicitly(from, to *types.Type) bool {
	_, ok := r.FindCast(from, to, Implicit)
	return ok
}

// textVolatility is Stable for a type whose text depends on settings or the catalog.
func textVolatility(t *types.Type) Volatility {
	switch {
	case t.Elem != nil:
		return textVolatility(t.Elem)
	case t.Base != nil:
		return textVolatility(t.Base)
	case t.Category == types.CategoryDateTime, t.Category == types.CategoryEnum, t == types.Interval, t.IsRow(), t.IsObjectID(),
		t.Family != nil, t == types.Money:
		return Stable
	}
	return Immutable
}

// outputVolatility is textVolatility for printing alone. Reading a time of day may need the clock or the time zone.
func outputVolatility(t *types.Type) Volatility {
	if t == types.Time || t == types.Timetz {
		return Immutable
	}
	return textVolatility(t)
}

// CastThroughText prints its argument, and reads that as the result's type.
func CastThroughText(c *Call, args []types.Value) (types.Value, error) {
	return c.Result.Parse(c.Env.Style(), c.Text(0, args[0]))
}

func castElements(elem *Func) Eval {
	return func(c *Call, args []types.Value) (types.Value, error) {
		inner := &Call{Env: c.Env, ArgTypes: []*types.Type{c.ArgTypes[0].Elem}, Result: c.Result.Elem}
		if slices.ContainsFunc(args[0].Array().Elems, types.Value.IsNull) {
			if err := inner.Result.Check(c.Env.Style(), types.Null); err != nil {
				return types.Null, err
			}
		}
		arg := make([]types.Value, 1)
		return args[0].Array().Map(func(v types.Value) (types.Value, error) {
			arg[0] = v
			return elem.Eval(inner, arg)
		})
	}
}
