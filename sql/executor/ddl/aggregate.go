package ddl

import (
	"cmp"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/bind"
	"github.com/txdb/txdb/sql/acl"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// attributeList holds the items of a list such as that of CREATE AGGREGATE, by name.
type attributeList map[string]*pg.DefElem

// readAttributes warns of any that is not among known, as PostgreSQL does, and refuses those that txdb lacks.
func (d runner) readAttributes(noun string, nodes []*pg.Node, known, lacking string) attributeList {
	found := attributeList{}
	for _, node := range nodes {
		o := node.GetDefElem()
		switch {
		case slices.Contains(strings.Fields(lacking), o.Defname):
			unsupported("the %s attribute %s", noun, strings.ToUpper(o.Defname))
		case !slices.Contains(strings.Fields(known), o.Defname):
			d.Notice(pgerr.Warning(pgerr.SyntaxError, `%s attribute "%s" not recognized`, noun, o.Defname))
		}
		found[strings.TrimSuffix(o.Defname, "1")] = o // SFUNC1 and its like are old spellings
	}
	return found
}

// name returns an attribute's value as a type's or a function's name, or nil if it is absent.
func (a attributeList) name(attribute string) *pg.TypeName {
	o := a[attribute]
	switch {
	case o == nil:
		return nil
	case o.Arg.GetTypeName() != nil:
		return o.Arg.GetTypeName()
	case o.Arg.GetString_() == nil:
		fail(pgerr.SyntaxError, "argument of %s must be a name", attribute)
	}
	return &pg.TypeName{Names: []*pg.Node{o.Arg}, Location: -1}
}

func (d runner) createAggregate(n *pg.DefineStmt) {
	given := d.readAttributes("aggregate", n.Definition,
		"basetype sfunc sfunc1 stype stype1 initcond initcond1 finalfunc finalfunc_extra finalfunc_modify combinefunc sspace parallel",
		"msfunc minvfunc mstype msspace mfinalfunc mfinalfunc_extra mfinalfunc_modify minitcond "+
			"sortop serialfunc deserialfunc hypothetical")
	name := d.rangeVar(n.Defnames)
	r := &catalog.Routine{
		Header: d.header(d.creationSchema(name, false).OID, name.Relname), Language: catalog.LanguageInternal, Body: "aggregate_dummy",
		Volatility: "immutable", Parallel: "unsafe", Cost: 1, Aggregate: &catalog.Aggregate{},
	}
	for _, required := range []string{"stype", "sfunc"} {
		if given[required] == nil {
			invalidRoutine("aggregate %s must be specified", required)
		}
	}
	d.setAggregateParams(r, n, given)
	if o := given["parallel"]; o != nil {
		d.setRoutineOption(r, o)
	}
	if o := given["initcond"]; o != nil {
		r.Aggregate.Initial = new(optionText(o))
	}
	if o := given["finalfunc_extra"]; o != nil {
		r.Aggregate.FinalExtra = pgerr.Must(types.Bool.Parse(types.DefaultStyle(), optionText(o))).Bool()
	}
	d.setAggregateFuncs(r, given)
	d.putRoutine(r, n.Replace)
}

func (d runner) setAggregateParams(r *catalog.Routine, n *pg.DefineStmt, given attributeList) {
	base := given.name("basetype")
	switch {
	case n.Oldstyle && base == nil:
		invalidRoutine("aggregate input type must be specified")
	case n.Oldstyle && strings.EqualFold(strings.Join(bind.Strings(base.Names), "."), "any"):
	case n.Oldstyle:
		r.Params = []catalog.Param{{Mode: catalog.In, Type: d.signatureType(base).OID}}
	case base != nil:
		invalidRoutine("basetype is redundant with aggregate input type specification")
	case n.Args[1].GetInteger().GetIval() >= 0:
		unsupported("an ordered-set aggregate")
	default:
		d.setParams(r, n.Args[0].GetList().GetItems())
	}
}

// standIns replaces the polymorphic types of an aggregate while its functions are chosen. Each family gets a type like no other.
var standIns = func() map[*types.Type]*types.Type {
	element, compatible := types.NewEnum(1, 2, "anyelement", nil), types.NewEnum(3, 4, "anycompatible", nil)
	rangesOf := func(subtype *types.Type, oid catalog.OID) *types.RangeFamily {
		single := types.TypeID{OID: oid, ArrayOID: oid + 1, Name: "anyrange"}
		return types.NewRangeFamily(single, types.TypeID{OID: oid + 2, ArrayOID: oid + 3, Name: "anymultirange"}, subtype, nil)
	}
	ranges, compatibleRanges := rangesOf(element, 5), rangesOf(compatible, 9)
	return map[*types.Type]*types.Type{
		types.AnyRange: ranges.Range, types.AnyMultirange: ranges.Multirange,
		types.AnyCompatibleRange: compatibleRanges.Range, types.AnyCompatibleMultirange: compatibleRanges.Multirange,
		types.AnyElement: element, types.AnyNonArray: element, types.AnyEnum: element, types.AnyArray: element.Array,
		types.AnyCompatible: compatible, types.AnyCompatibleNonArray: compatible, types.AnyCompatibleArray: compatible.Array,
	}
}()

func standIn(t *types.Type) *types.Type { return cmp.Or(standIns[t], t) }

// setAggregateFuncs chooses the functions, and from them the result's type.
func (d runner) setAggregateFuncs(r *catalog.Routine, given attributeList) {
	a, cat := r.Aggregate, d.Catalog()
	state := d.signatureType(given.name("stype"))
	a.State = state.OID
	args := []*types.Type{standIn(state)}
	determined := !function.IsPolymorphic(state)
	for _, p := range r.Params {
		args = append(args, standIn(cat.Type(p.Type)))
		determined = determined || function.Determines(cat.Type(p.Type), state)
	}
	switch {
	case !determined:
		invalidRoutine("cannot determine transition data type")
	case state.Category == types.CategoryPseudo && !function.IsPolymorphic(state):
		invalidRoutine("aggregate transition data type cannot be %s", state)
	case a.Initial != nil && !function.IsPolymorphic(state):
		pgerr.Must(state.Parse(d.Context().Env.Style(), *a.Initial))
	}
	transition := d.aggregateFunc(given.name("sfunc"), args)
	if transition.Result.OID != args[0].OID {
		fail(pgerr.DatatypeMismatch, "return type of transition function %s is not %s", transition.Func.Name, state)
	}
	if !transition.Func.CalledOnNull && a.Initial == nil && (len(args) == 1 || !d.sharesValues(args[1], args[0])) {
		invalidRoutine("must not omit initial value when transition function is strict and " +
			"transition type is not compatible with input type")
	}
	a.Transition = cat.RefTo(transition.Func)
	r.Result = state.OID
	if name := given.name("combinefunc"); name != nil {
		a.Combine = cat.RefTo(d.aggregateFunc(name, []*types.Type{args[0], args[0]}).Func)
	}
	if given["finalfunc"] == nil {
		return
	}
	if !a.FinalExtra {
		args = args[:1]
	}
	final := d.aggregateFunc(given.name("finalfunc"), args)
	a.Final = cat.RefTo(final.Func)
	r.Result = final.Result.OID
	for _, polymorphic := range []*types.Type{types.AnyElement, types.AnyArray, types.AnyCompatible, types.AnyCompatibleArray} {
		if final.Result == standIns[polymorphic] {
			r.Result = polymorphic.OID
		}
	}
}

// aggregateFunc finds a function that takes values of the given types as they are.
func (d runner) aggregateFunc(name *pg.TypeName, args []*types.Type) function.Resolved {
	f := d.executableFunc(name.Names, args, false)
	resolved := pgerr.Must(d.Catalog().Registry.Resolve(f, args))
	for i, t := range resolved.ArgTypes {
		if !d.sharesValues(args[i], t) {
			fail(pgerr.DatatypeMismatch, "function %s requires run-time type coercion", f.Name)
		}
	}
	return resolved
}

// executableFunc is bind.FindFunc for a function that the user must be allowed to call.
func (d runner) executableFunc(name []*pg.Node, args []*types.Type, exact bool) *function.Func {
	f := pgerr.Must(bind.FindFunc(d.Context(), name, args, exact))
	if f.OID != 0 {
		d.require(acl.Execute, f.OID)
	}
	return f
}

// sharesValues reports whether a value of one type can pass for one of another, with no conversion.
func (d runner) sharesValues(from, to *types.Type) bool {
	fn, ok := d.Catalog().Registry.FindCast(from, to, function.Implicit)
	return ok && fn == nil
}
