package bind

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/builtins"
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
	case e.Op != plan.Call:
		return e
	case e.Func.Window:
		fail(n.Location, pgerr.WrongObjectType, "window function %s requires an OVER clause", e.Func.Name)
	}
	notAggregate := func(specified bool, what string) {
		if specified {
			fail(n.Location, pgerr.WrongObjectType, "%s specified, but %s is not an aggregate function", what, e.Func.Name)
		}
	}
	notAggregate(n.AggStar, e.Func.Name+"(*)")
	notAggregate(n.AggDistinct, "DISTINCT")
	notAggregate(n.AggWithinGroup, "WITHIN GROUP")
	notAggregate(len(n.AggOrder) > 0, "ORDER BY")
	notAggregate(n.AggFilter != nil, "FILTER")
	if e.Func.Rows != nil {
		return b.setCall(s, e).WithCollation(e.Collation())
	}
	return e
}

// untracedCall binds a call's arguments and chooses its function.
func (b *binder) untracedCall(s *scope, n *pg.FuncCall) *plan.Expr {
	name := b.builtinName(n.Funcname, n.Location)
	if len(n.Args) > maxArguments {
		fail(n.Location, pgerr.TooManyArguments, "cannot pass more than %d arguments to a function", maxArguments)
	}
	args, names := make([]*plan.Expr, len(n.Args)), make([]string, len(n.Args))
	for i, node := range n.Args {
		if named := node.GetNamedArgExpr(); named != nil {
			node, names[i] = named.Arg, named.Name
		}
		args[i] = b.expr(s, node)
	}
	if slices.ContainsFunc(names, func(name string) bool { return name != "" }) {
		return b.namedCall(name, args, names, n.Location)
	}
	// pgJDBC marks the result of {? = call f(?)} by a parameter of type void.
	args = slices.DeleteFunc(args, func(e *plan.Expr) bool {
		return e.Op == plan.Param && e.Type == types.Void && !n.FuncVariadic && !n.AggWithinGroup
	})
	if e := b.recordFromJSON(name, args, b.defined[n], n.Location); e != nil {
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
		// The name may be that of a field, or of a type to cast to.
		if field := b.fieldOrCall(args[0], name); field != nil {
			return field
		}
		if t := b.findType("", name); t != nil {
			if cast := b.tryCoerce(args[0], t, function.Explicit); cast != nil {
				return cast
			}
		}
	}
	check(n.Location, err)
	return b.apply(resolved, plan.AsFunction, args, n.Location)
}

// variadicCall binds a call whose last argument is an array of the repeated ones.
func (b *binder) variadicCall(name string, args []*plan.Expr, location int32) *plan.Expr {
	last := len(args) - 1
	array, argTypes := args[last], typesOf(args)
	if array.Type != types.Unknown {
		argTypes[last] = array.Type.Elem
		if !isArray(array.Type) {
			fail(array.Location, pgerr.DatatypeMismatch, "VARIADIC argument must be an array")
		}
	}
	resolved, err := b.Catalog.Registry.ResolveFunc(name, argTypes)
	check(location, err)
	if !resolved.Func.Variadic || resolved.Func.Eval == nil {
		fail(location, pgerr.UndefinedFunction, "function %s does not take a VARIADIC argument", name)
	} else if array.Type == types.Unknown && resolved.Func.Args[len(resolved.Func.Args)-1] == types.Any {
		fail(array.Location, pgerr.DatatypeMismatch, "VARIADIC argument must be an array")
	}
	resolved.Func, resolved.ArgTypes = function.OverArray(resolved.Func), append(slices.Clone(resolved.ArgTypes[:last]), arrayOf(location, resolved.ArgTypes[last]))
	return b.apply(resolved, plan.AsFunction, args, location)
}

// hypothetical binds rank(...) WITHIN GROUP and its relatives. It returns nil for other functions.
func (b *binder) hypothetical(name string, n *pg.FuncCall, args []*plan.Expr) *plan.Expr {
	var orders []types.KeyOrder
	for _, by := range n.AggOrder {
		orders = append(orders, b.sortOrder(by.GetSortBy()))
	}
	fn := builtins.Hypothetical(name, orders)
	if fn == nil || len(n.Args) != len(orders) {
		return nil
	}
	for i := range orders {
		pair := []*plan.Expr{args[len(orders)+i], args[i]}
		b.unify("WITHIN GROUP", pair)
		args[len(orders)+i], args[i] = pair[0], pair[1]
	}
	return b.applyExactly(fn, args, n.Location)
}

func (b *binder) namedCall(name string, args []*plan.Expr, names []string, location int32) *plan.Expr {
	named, err := b.Catalog.Registry.ResolveNamed(name, typesOf(args), names)
	resolved, order, defaults := named.Resolved, named.Order, named.Defaults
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

func refuseSet(location int32, message string) {
	pgerr.Raise(pgerr.New(pgerr.FeatureNotSupported, "%s", message).
		WithHint("You might be able to move the set-returning function into a LATERAL FROM item.").At(location))
}

// refuseSetsIn returns a function that fails if a set-returning call was bound meanwhile.
func (s *scope) refuseSetsIn(construct string) func() {
	before := len(s.sets)
	return func() {
		if len(s.sets) > before {
			refuseSet(s.sets[before].Expr.Location, "set-returning functions are not allowed in "+construct)
		}
	}
}

// setCall moves a set-returning call out of its expression, into a column.
func (b *binder) setCall(s *scope, e *plan.Expr) *plan.Expr {
	if s.clause.allowed&allowSets == 0 {
		fail(e.Location, pgerr.FeatureNotSupported, "set-returning functions are not allowed in %s", s.clause.name)
	}
	i := slices.IndexFunc(s.sets, func(c plan.SetCall) bool { return plan.Equal(c.Expr, e) })
	if i < 0 {
		i, s.sets = len(s.sets), append(s.sets, plan.SetCall{Expr: e, Cols: b.resultColumns(e, e.Func.Name)})
	}
	cols := s.sets[i].Cols
	for _, col := range cols {
		b.owner[col] = s
	}
	if len(cols) == 1 && (e.Type != types.RecordType || len(e.Func.Columns) == 0) {
		return at(e.Location, b.columns.Ref(cols[0]))
	}
	names := make([]string, len(cols))
	for i, col := range cols {
		names[i] = b.columns.Info[col].Name
	}
	return rowOf(names, b.columns.Refs(cols))
}

// resultColumns makes the columns that a function's rows go to.
func (b *binder) resultColumns(e *plan.Expr, name string) []plan.Col {
	if e.Op != plan.Call || len(e.Func.Columns) == 0 {
		return []plan.Col{b.columnFor(name, e)}
	}
	cols := make([]plan.Col, len(e.Func.Columns))
	for i, f := range e.Func.Columns {
		if f.Type == types.AnyElement {
			f.Type, f.Collation = e.Args[0].Type.Elem, e.Args[0].Collation().Implicit()
		}
		cols[i] = b.addColumn(plan.ColInfo{Name: f.Name, Type: f.Type, Typmod: f.Modifier(), Collation: f.Collation})
	}
	return cols
}

// expandSets runs set-returning calls over node, those in the arguments of others first.
func expandSets(node plan.Node, calls []plan.SetCall) plan.Node {
	for len(calls) > 0 {
		var pending plan.ColSet
		for _, call := range calls {
			pending = pending.With(call.Cols...)
		}
		var ready, later []plan.SetCall
		for _, call := range calls {
			if call.Expr.Cols().Overlaps(pending) {
				later = append(later, call)
			} else {
				ready = append(ready, call)
			}
		}
		node, calls = &plan.ProjectSet{Input: node, Calls: ready}, later
	}
	return node
}

// sortOrder reads the direction of an ORDER BY item.
func (b *binder) sortOrder(by *pg.SortBy) types.KeyOrder {
	desc := by.SortbyDir == pg.SortByDir_SORTBY_DESC
	if by.SortbyDir == pg.SortByDir_SORTBY_USING {
		name := b.builtinName(by.UseOp, by.Location)
		if name != "<" && name != ">" {
			fail(by.Location, pgerr.WrongObjectType, "operator %s is not a valid ordering operator", name)
		}
		desc = name == ">"
	}
	return KeyOrder(desc, by.SortbyNulls)
}

// KeyOrder places NULL as asked or else as the largest value.
func KeyOrder(desc bool, nulls pg.SortByNulls) types.KeyOrder {
	first := nulls == pg.SortByNulls_SORTBY_NULLS_FIRST || desc && nulls != pg.SortByNulls_SORTBY_NULLS_LAST
	return types.KeyOrder{Desc: desc, NullsFirst: first}
}
