package bind

import (
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// extensionsFor returns the extensions in which a function's or an operator's name is looked up.
func (b *binder) extensionsFor(schema, name string) (found []*catalog.Extension) {
	if b.definition == nil {
		return b.Catalog.ExtensionsIn(schema)
	}
	for _, e := range b.Catalog.Extensions {
		if slices.Contains(b.definition.Extensions[schema+"."+name], e.OID) {
			found = append(found, e)
		}
	}
	return found
}

// rankOf returns the position of an extension's schema in the search path. What a stored definition chose comes first.
func (b *binder) rankOf(e *catalog.Extension) int {
	if b.definition != nil {
		return 0
	}
	return slices.Index(b.Catalog.Searched, e.Schema)
}

// extensionOverloads returns the functions of extensions that a name may stand for.
func (b *binder) extensionOverloads(schema, name string) (found []function.Overload) {
	for _, e := range b.extensionsFor(schema, name) {
		for _, f := range b.Catalog.Members(e).Overloads(name) {
			found = append(found, function.Overload{Func: f, Rank: b.rankOf(e)})
		}
	}
	return found
}

// refuseUnbuilt fails if a name stands for a function that an extension has only in PostgreSQL.
func (b *binder) refuseUnbuilt(schema, name string, location int32) {
	for _, e := range b.extensionsFor(schema, name) {
		if slices.Contains(b.Catalog.Members(e).Unbuilt, name) {
			unsupported(location, "function %s of extension %s", name, e.Name)
		}
	}
}

// recordMember records that the definition being created, if any, took a name for the function or operator f.
func (b *binder) recordMember(schema, name string, f *function.Func) {
	if f.Extension == "" || !b.isRecording() {
		return
	}
	key := schema + "." + name
	oid := b.Catalog.Extension(f.Extension).OID
	if !slices.Contains(b.recording.Extensions[key], oid) {
		b.recording.Extensions[key] = append(b.recording.Extensions[key], oid)
	}
	b.recordUse(catalog.Use{OID: oid})
}

// extensionCall binds a call that has been matched to a function of an extension. Those have no defaults and are not variadic.
func (b *binder) extensionCall(n *pg.FuncCall, match function.Match, args []*plan.Expr) *plan.Expr {
	schema, name, _ := Qualify(b.Catalog, Strings(n.Funcname))
	b.recordMember(schema, name, match.Func)
	ordered := make([]*plan.Expr, len(args))
	for i, arg := range args {
		ordered[match.Params[i]] = arg
	}
	resolved, err := b.Catalog.Registry.Resolve(match.Func, typesOf(ordered))
	check(n.Location, err)
	for i, arg := range ordered {
		if resolved.ArgTypes[i] == types.RecordType && arg.Type.IsRow() { // only its type tells the fields of a NULL
			resolved.ArgTypes = slices.Clone(resolved.ArgTypes)
			resolved.ArgTypes[i] = arg.Type
		}
	}
	return b.apply(resolved, plan.AsFunction, ordered, n.Location)
}

// castToExtension binds a call such as public.citext(x) as a cast. So it does hstore('a=>b'), although functions have that name.
// It returns nil for any other call.
func (b *binder) castToExtension(n *pg.FuncCall, args []*plan.Expr) *plan.Expr {
	if len(b.Catalog.Extensions) == 0 || len(args) != 1 {
		return nil
	}
	schema, name, _ := Qualify(b.Catalog, Strings(n.Funcname))
	for _, e := range b.Catalog.Extensions {
		members := b.Catalog.Members(e)
		t := members.TypeByName(name)
		isCast := args[0].Type == types.Unknown || schema != "" && members.Overloads(name) == nil
		if t != nil && isCast && b.findType(schema, name) == t {
			return b.tryCoerce(args[0], t, function.Explicit)
		}
	}
	return nil
}

// operatorName returns an operator's symbol, after its schema and a dot if it is qualified.
func (b *binder) operatorName(nodes []*pg.Node, location int32) string {
	schema, name, err := Qualify(b.Catalog, Strings(nodes))
	check(location, err)
	if schema == "" {
		return name
	}
	if b.definition == nil && b.Catalog.FindSchema(schema) == 0 {
		pgerr.Raise(catalog.UndefinedSchema(schema).At(location))
	}
	return schema + "." + name
}

// splitOperator takes the result of operatorName apart.
func splitOperator(name string) (schema, symbol string) {
	dot := strings.LastIndexByte(name, '.')
	return name[:max(dot, 0)], name[dot+1:]
}

// resolveOperator picks among the operators that a result of operatorName may stand for. left is nil for a prefix operator.
func (b *binder) resolveOperator(name string, left, right *types.Type, location int32) function.Resolved {
	schema, symbol := splitOperator(name)
	if b.definition == nil {
		check(location, b.Catalog.CheckUsage(schema))
	}
	found := b.userOperators(name)
	for _, e := range b.extensionsFor(schema, symbol) {
		found = append(found, b.Catalog.Members(e).OperatorsNamed(symbol)...)
	}
	registry := b.Catalog.Registry
	if schema == "" || schema == "pg_catalog" {
		if found == nil {
			resolved, err := registry.ResolveOperator(symbol, left, right)
			check(location, err)
			return resolved
		}
		found = append(found, registry.OperatorsNamed(symbol)...)
	}
	resolved, err := registry.ResolveOperatorAmong(name, withoutHidden(found), left, right)
	check(location, err)
	b.recordMember(schema, symbol, resolved.Func)
	b.recordChoice(name, resolved.Func.Operator)
	return resolved
}

// onlySubscript binds the subscript of a type that takes one, by its Subscripts.
func (b *binder) onlySubscript(s *scope, of *function.Subscripts, steps []*pg.Node) *plan.Expr {
	t, wanted := of.Fetch.Args[0], of.Fetch.Args[1]
	if len(steps) > 1 || steps[0].GetAIndices().IsSlice {
		fail(noLocation, pgerr.FeatureNotSupported, "%s allows only one subscript", t)
	}
	e := b.expr(s, steps[0].GetAIndices().Uidx)
	converted := b.tryCoerce(e, wanted, function.Assignment)
	if converted == nil {
		fail(e.Location, pgerr.DatatypeMismatch, "%s subscript must have type %s", t, wanted)
	}
	return converted
}
