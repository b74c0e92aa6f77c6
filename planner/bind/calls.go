package bind

import (
	"cmp"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/builtins"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// maxArguments is PostgreSQL's limit for one call.
const maxArguments = 100

// call applies a function that the binder itself has chosen.
func (b *binder) call(name string, location int32, args ...*plan.Expr) *plan.Expr {
	resolved, err := b.Catalog.Registry.ResolveFunc(name, typesOf(args))
	check(location, err)
	return b.apply(resolved, plan.AsFunction, args, location)
}

// funcCall binds anything that is written as a call: a function, an aggregate, a window function, a cast or a field.
func (b *binder) funcCall(s *scope, n *pg.FuncCall) *plan.Expr {
	setsBefore := len(s.sets)
	e := b.resolveCall(s, n)
	isAggregate := e.Op == plan.Call && e.Func.NewAggregate != nil
	switch {
	case n.Over != nil:
		return b.windowCall(s, n, e).WithCollation(e.Collation())
	case isAggregate:
		if len(s.sets) > setsBefore {
			refuseSet(n.Location, "aggregate function calls cannot contain set-returning function calls")
		}
		return b.aggregateCall(s, n, e).WithCollation(e.Collation())
	case e.Op != plan.Call: // a cast or a field
		return e
	case e.Func.Window:
		fail(n.Location, pgerr.WrongObjectType, "window function %s requires an OVER clause", e.Func.Name)
	}
	name := n.Funcname[len(n.Funcname)-1].GetString_().GetSval()
	notAggregate := func(specified bool, what string) {
		if specified {
			fail(n.Location, pgerr.WrongObjectType, "%s specified, but %s is not an aggregate function", what, name)
		}
	}
	notAggregate(n.AggStar, name+"(*)")
	notAggregate(n.AggDistinct, "DISTINCT")
	notAggregate(n.AggWithinGroup, "WITHIN GROUP")
	notAggregate(len(n.AggOrder) > 0, "ORDER BY")
	notAggregate(n.AggFilter != nil, "FILTER")
	if e.Func.Rows != nil {
		return b.setCall(s, e).WithCollation(e.Collation())
	}
	if e.Func.OID != 0 && e.Syntax == plan.AsFunction {
		return b.inline(e)
	}
	return e
}

func (b *binder) untracedCall(s *scope, n *pg.FuncCall) *plan.Expr {
	if len(n.Args) > maxArguments {
		fail(n.Location, pgerr.TooManyArguments, "cannot pass more than %d arguments to a function", maxArguments)
	}
	args := make([]*plan.Expr, len(n.Args))
	names := make([]string, len(n.Args))
	for i, node := range n.Args {
		if named := node.GetNamedArgExpr(); named != nil {
			node, names[i] = named.Arg, named.Name
		}
		args[i] = b.expr(s, node)
	}
	hasNames := slices.ContainsFunc(names, func(name string) bool { return name != "" })
	if hasNames {
		checkArgumentNames(n.Args, names)
	} else if n != b.callStatement { // pgJDBC marks the result of {? = call f(?)} by a parameter of type void
		args = slices.DeleteFunc(args, func(e *plan.Expr) bool {
			return e.Op == plan.Param && e.Type == types.Void && !n.FuncVariadic && !n.AggWithinGroup
		})
		names = names[:len(args)]
	}
	if e := b.castToExtension(n, args); e != nil {
		return e
	}
	if e := b.multirangeLiteral(n, args); e != nil {
		return e
	}
	if e := b.routineCall(n, args, names); e != nil {
		return e
	}
	name := b.builtinName(n.Funcname, n.Location)
	if hasNames {
		return b.namedCall(name, args, names, n.Location)
	}
	if e := b.recordFromJSON(name, args, b.columnDefs[n], n.Location); e != nil {
		return e
	}
	if n.FuncVariadic {
		return b.variadicCall(name, args, n.Location)
	}
	if n.AggWithinGroup {
		for _, by := range n.AggOrder {
			args = append(args, b.expr(s, by.GetSortBy().Node))
		}
		if e := b.hypothetical(name, n, args); e != nil {
			return e
		}
	}
	if name == "pg_typeof" && len(args) == 1 && args[0].Type == types.Unknown {
		return plan.Constant(types.Regtype, types.NewInt(int64(types.Unknown.OID)))
	}
	resolved, err := b.Catalog.Registry.ResolveFunc(name, typesOf(args))
	if err != nil && len(args) == 1 {
		if e := b.fieldOrCast(args[0], name); e != nil {
			return e
		}
	}
	check(n.Location, err)
	return b.apply(resolved, plan.AsFunction, args, n.Location)
}

func checkArgumentNames(args []*pg.Node, names []string) {
	for i := 1; i < len(names); i++ {
		if names[i] == "" && names[i-1] != "" {
			fail(noLocation, pgerr.SyntaxError, "positional argument cannot follow named argument")
		}
		if names[i] != "" && slices.Contains(names[:i], names[i]) {
			fail(args[i].GetNamedArgExpr().Location, pgerr.SyntaxError, `argument name "%s" used more than once`, names[i])
		}
	}
}

// multirangeLiteral reads int4multirange('{...}') as a cast, although the constructor could take the literal for a range.
// It returns nil for any other call.
func (b *binder) multirangeLiteral(n *pg.FuncCall, args []*plan.Expr) *plan.Expr {
	if len(args) != 1 || args[0].Type != types.Unknown || args[0].Op != plan.Const || n.FuncVariadic {
		return nil
	}
	schema, name, err := Qualify(b.Catalog, Strings(n.Funcname))
	check(n.Location, err)
	oid := b.Catalog.Lookup(catalog.TypeNames, schema, name)
	if b.definition != nil {
		oid = cmp.Or(b.definition.Types[schema+"."+name], oid)
	}
	if t := b.Catalog.Type(oid); t == nil || !t.IsMultirange() {
		return nil
	}
	return b.tryCoerce(args[0], b.findType(schema, name), function.Explicit)
}

// fieldOrCast reads name(arg) as the field arg.name, or as the cast arg::name. It returns nil if it is neither.
func (b *binder) fieldOrCast(arg *plan.Expr, name string) *plan.Expr {
	if field := b.fieldOrCall(arg, name); field != nil {
		return field
	}
	if t := b.findType("", name); t != nil && !t.IsComposite() {
		return b.tryCoerce(arg, t, function.Explicit)
	}
	return nil
}

// variadicCall binds a call whose last argument is an array of the repeated ones.
func (b *binder) variadicCall(name string, args []*plan.Expr, location int32) *plan.Expr {
	last := len(args) - 1
	array := withoutDomain(args[last])
	argTypes := typesOf(args)
	if array.Type != types.Unknown {
		argTypes[last] = array.Type.Elem
		if !isArray(array.Type) {
			fail(array.Location, pgerr.DatatypeMismatch, "VARIADIC argument must be an array")
		}
	}
	resolved, err := b.Catalog.Registry.ResolveFunc(name, argTypes)
	check(location, err)
	if !resolved.Func.Variadic || resolved.Func.Eval == nil && resolved.Func.Rows == nil {
		fail(location, pgerr.UndefinedFunction, "function %s does not take a VARIADIC argument", name)
	}
	if array.Type == types.Unknown && resolved.Func.Args[len(resolved.Func.Args)-1] == types.Any {
		fail(array.Location, pgerr.DatatypeMismatch, "VARIADIC argument must be an array")
	}
	resolved.Func = function.OverArray(resolved.Func)
	resolved.ArgTypes = append(slices.Clone(resolved.ArgTypes[:last]), arrayOf(location, resolved.ArgTypes[last]))
	return b.apply(resolved, plan.AsFunction, args, location)
}

// hypothetical binds rank(...) WITHIN GROUP and its relatives. It returns nil for other functions.
func (b *binder) hypothetical(name string, n *pg.FuncCall, args []*plan.Expr) *plan.Expr {
	orders := make([]types.KeyOrder, len(n.AggOrder)) // the function shares them, and they are filled in below
	fn := builtins.Hypothetical(name, orders)
	if fn == nil || len(n.Args) != len(orders) {
		return nil
	}
	for i := range orders { // each hypothetical value must have the type of its sort key
		pair := []*plan.Expr{args[len(orders)+i], args[i]}
		b.unify("WITHIN GROUP", pair)
		args[i] = pair[1]
		args[len(orders)+i] = pair[0].WithCollation(b.merged(pair...))
		orders[i] = b.sortOrder(n.AggOrder[i].GetSortBy(), args[len(orders)+i])
	}
	return at(n.Location, plan.NewCall(function.Resolved{Func: fn, Result: fn.Result}, plan.AsFunction, args...))
}

// namedCall binds a call with arguments such as days => 1, and fills in the defaults of the others.
func (b *binder) namedCall(name string, args []*plan.Expr, names []string, location int32) *plan.Expr {
	named, err := b.Catalog.Registry.ResolveNamed(name, typesOf(args), names)
	resolved := named.Resolved
	order := named.Order
	defaults := named.Defaults
	check(location, err)
	ordered := make([]*plan.Expr, len(order))
	for i, from := range order {
		if from >= 0 {
			ordered[i] = args[from]
		} else {
			ordered[i] = plan.Constant(resolved.ArgTypes[i], defaults[i])
		}
	}
	return b.apply(resolved, plan.AsFunction, ordered, location)
}

// builtinName drops the pg_catalog that may qualify a function.
func (b *binder) builtinName(nodes []*pg.Node, location int32) string {
	schema, name, err := Qualify(b.Catalog, Strings(nodes))
	check(location, err)
	switch {
	case schema == "" || schema == "pg_catalog":
		return name
	case b.Catalog.FindSchema(schema) == 0:
		fail(location, pgerr.InvalidSchemaName, `schema "%s" does not exist`, schema)
	}
	return schema + "." + name
}

// apply makes a call of a resolved function. It converts args, in place, to the types that the function takes.
func (b *binder) apply(resolved function.Resolved, syntax plan.Syntax, args []*plan.Expr, location int32) *plan.Expr {
	for i, arg := range args {
		args[i] = b.coerce(arg, resolved.ArgTypes[i])
	}
	e := at(location, plan.NewCall(resolved, syntax, args...))
	b.applyCollation(e)
	if !holdsRecords(e.Type) {
		return e
	}
	e.Fields = resolved.Func.Columns
	if e.Fields == nil { // the records are those of an argument
		if i := slices.IndexFunc(args, func(arg *plan.Expr) bool { return arg.RowFields() != nil }); i >= 0 {
			e.Fields = args[i].RowFields()
		}
	}
	return e
}

// applyExactly calls a function that was made for these arguments.
func (b *binder) applyExactly(fn *function.Func, args []*plan.Expr, location int32) *plan.Expr {
	return b.apply(function.Resolved{Func: fn, ArgTypes: typesOf(args), Result: fn.Result}, plan.AsFunction, args, location)
}

// resolveCall binds a call's arguments and chooses its function. It does not yet treat aggregates, window functions or sets specially.
func (b *binder) resolveCall(s *scope, n *pg.FuncCall) *plan.Expr {
	e := b.untracedCall(s, n)
	if b.tracing() {
		b.trace.Calls[n] = e
	}
	return e
}
