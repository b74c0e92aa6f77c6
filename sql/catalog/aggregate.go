package catalog

import (
	"slices"

	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// LanguageInternal is what the catalogs give as the language of an aggregate, and of a function that is compiled in.
const LanguageInternal = "internal"

// Aggregate is what a Routine has in place of a body if it was made by CREATE AGGREGATE.
type Aggregate struct {
	State OID `json:"state"`
	// Initial is the text of the first state. Nil means NULL.
	Initial    *string  `json:"initial,omitempty"`
	Transition *FuncRef `json:"transition"`
	Final      *FuncRef `json:"final,omitempty"`
	// FinalExtra gives Final a NULL for each of the aggregate's arguments, which may settle its polymorphic result.
	FinalExtra bool `json:"final_extra,omitempty"`
	// Combine is kept and shown. A user's aggregate always runs in one place, and so never calls it.
	Combine *FuncRef `json:"combine,omitempty"`
}

func (a *Aggregate) references() []OID {
	if a == nil {
		return nil
	}
	return slices.Concat([]OID{a.State}, a.Transition.references(), a.Final.references(), a.Combine.references())
}

// boundFunc is a function with the site of its calls.
type boundFunc struct {
	*function.Func
	site *function.Call
}

func (f boundFunc) call(args []types.Value) (types.Value, error) {
	if !f.CalledOnNull && slices.ContainsFunc(args, types.Value.IsNull) {
		return types.Null, nil
	}
	return f.Metered(f.site)(f.site, args)
}

// aggregateSite is what the groups of one call share.
type aggregateSite struct {
	transition, final boundFunc
	initial           types.Value
	args              []types.Value
	finalArgs         int
	err               error
}

func (s *Snapshot) newAggregate(r *Routine) func(*function.Call) function.Aggregate {
	return func(c *function.Call) function.Aggregate {
		site, ok := c.Cache.(*aggregateSite)
		if !ok {
			site = &aggregateSite{}
			site.err = site.prepare(s, r, c)
			c.Cache = site
		}
		return &userAggregate{aggregateSite: site, state: site.initial, empty: r.Aggregate.Initial == nil}
	}
}

func (site *aggregateSite) prepare(s *Snapshot, r *Routine, c *function.Call) error {
	caller, err := function.Require[RoutineCaller](c.Env)
	if err != nil {
		return err
	}
	if err := caller.RequireExecute(r); err != nil {
		return err
	}
	var params []*types.Type
	for _, p := range r.Params {
		params = append(params, s.Type(p.Type))
	}
	actual, _ := s.Registry.Instantiate(params, c.ArgTypes)
	state, err := actual(s.Type(r.Aggregate.State))
	if err != nil {
		return err
	}
	bind := func(ref *FuncRef, args []*types.Type) (boundFunc, error) {
		resolved, err := s.Registry.Resolve(s.Referenced(ref).Func, args)
		if f := resolved.Func; err == nil && f.OID == 0 && f.CollationUse() != function.IgnoresCollation && args[0].Collation() != nil {
			err = pgerr.Unsupported("function %s on text in a user's aggregate", f.Name)
		}
		site := &function.Call{Env: c.Env, ArgTypes: resolved.ArgTypes, Result: resolved.Result, Collation: c.Collation}
		return boundFunc{resolved.Func, site}, err
	}
	args := append([]*types.Type{state}, c.ArgTypes...)
	site.transition, err = bind(r.Aggregate.Transition, args)
	if err == nil && r.Aggregate.Initial != nil {
		site.initial, err = state.Parse(c.Env.Style(), *r.Aggregate.Initial)
	}
	if err != nil || r.Aggregate.Final == nil {
		return err
	}
	site.finalArgs = 1
	if r.Aggregate.FinalExtra {
		site.finalArgs = len(args)
	}
	site.final, err = bind(r.Aggregate.Final, args[:site.finalArgs])
	return err
}

// userAggregate is the state of one group.
type userAggregate struct {
	*aggregateSite
	state types.Value
	// empty says that there is no state yet. A strict transition function then takes the first input for it.
	empty bool
}

func (a *userAggregate) Add(inputs []types.Value) (grewBytes int, err error) {
	if a.err != nil {
		return 0, a.err
	}
	strict := !a.transition.CalledOnNull
	if strict && slices.ContainsFunc(inputs, types.Value.IsNull) {
		return 0, nil
	}
	before := a.state.Size()
	a.args = append(a.args[:0], a.state)
	for _, input := range inputs {
		a.args = append(a.args, input.Clone())
	}
	if strict && a.empty {
		a.state = a.args[1]
	} else {
		a.state, err = a.transition.call(a.args)
	}
	a.empty = false
	return a.state.Size() - before, err
}

func (a *userAggregate) Result() (types.Value, error) {
	if a.err != nil || a.final.Func == nil {
		return a.state, a.err
	}
	args := make([]types.Value, a.finalArgs)
	args[0] = a.state
	return a.final.call(args)
}
