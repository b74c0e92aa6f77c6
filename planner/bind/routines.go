package bind

import (
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/parser"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// routineCall binds a call of a stored routine or an extension's function. It returns nil if the call is for a built-in function.
func (b *binder) routineCall(n *pg.FuncCall, args []*plan.Expr, names []string) *plan.Expr {
	written := strings.Join(Strings(n.Funcname), ".")
	isCallStatement := n == b.callStatement
	overloads := b.overloads(n, written)
	if overloads == nil && !isCallStatement {
		return nil
	}
	match, err := b.Catalog.Registry.ResolveAmong(written, overloads, function.Arguments{
		Types: typesOf(args), Names: names, Variadic: n.FuncVariadic,
	})
	switch {
	case err != nil && isCallStatement:
		pgerr.Raise(aboutProcedure(err).At(n.Location))
	case pgerr.Is(err, pgerr.UndefinedFunction) && len(n.Funcname) == 1: // it may yet be a cast, or have a syntax of its own
		return nil
	}
	check(n.Location, err)
	r := b.Catalog.Routine(match.Func.OID)
	if isProcedure := r != nil && r.IsProcedure; isProcedure != isCallStatement {
		pgerr.Raise(errWrongRoutineKind(written, args, isProcedure).At(n.Location))
	}
	if match.Func.Extension != "" {
		return b.extensionCall(n, match, args)
	}
	if r == nil {
		return nil
	}
	b.recordChoice(written, r.OID)
	if isCallStatement {
		b.noteOutputArguments(r, match)
	}
	return b.applyRoutine(r, match, args, n.Location)
}

// overloads returns all that a call's name may stand for, or nil if all are built in.
func (b *binder) overloads(n *pg.FuncCall, written string) (found []function.Overload) {
	schema, name, err := Qualify(b.Catalog, Strings(n.Funcname))
	check(n.Location, err)
	builtinRank := slices.Index(b.Catalog.Searched, catalog.PgCatalog)
	if b.definition != nil {
		builtinRank = 1
		for _, oid := range b.definition.Routines[written] {
			found = append(found, function.Overload{Func: b.funcOf(b.Catalog.Routine(oid))})
		}
	} else {
		check(n.Location, b.Catalog.CheckUsage(schema))
		for _, r := range b.Catalog.Routines(schema, name) {
			found = append(found, function.Overload{Func: b.funcOf(r), Rank: slices.Index(b.Catalog.Searched, r.Parent)})
		}
	}
	found = append(found, b.extensionOverloads(schema, name)...)
	if found == nil {
		b.refuseUnbuilt(schema, name, n.Location)
	}
	if (schema == "" || schema == "pg_catalog") && (found != nil || n == b.callStatement) {
		for _, f := range b.Catalog.Registry.Overloads(name) {
			found = append(found, function.Overload{Func: f, Rank: builtinRank})
		}
	}
	return found
}

func (b *binder) funcOf(r *catalog.Routine) *function.Func {
	return b.cachedFunc(r.OID, func() *function.Func { return b.Catalog.FuncOf(r) })
}

// cachedFunc returns the same function for each call of a routine or an operator, so that equal calls compare as equal.
func (b *binder) cachedFunc(oid catalog.OID, build func() *function.Func) *function.Func {
	if b.routines == nil {
		b.routines = map[catalog.OID]*function.Func{}
	}
	if b.routines[oid] == nil {
		b.routines[oid] = build()
	}
	return b.routines[oid]
}

// aboutProcedure rewords an error of function resolution for CALL.
func aboutProcedure(err error) *pgerr.Error {
	e := pgerr.From(err)
	e.Message = strings.Replace(e.Message, "function", "procedure", 1)
	e.Hint = strings.Replace(e.Hint, "function", "procedure", 1)
	return e
}

func errWrongRoutineKind(name string, args []*plan.Expr, isProcedure bool) *pgerr.Error {
	spelled := make([]string, len(args))
	for i, arg := range args {
		spelled[i] = arg.Type.String()
	}
	call := name + "(" + strings.Join(spelled, ", ") + ")"
	if isProcedure {
		return pgerr.New(pgerr.WrongObjectType, "%s is a procedure", call).WithHint("To call a procedure, use CALL.")
	}
	return pgerr.New(pgerr.WrongObjectType, "%s is not a procedure", call).WithHint("To call a function, use SELECT.")
}

// applyRoutine makes a call that has one argument for each parameter, in their order.
func (b *binder) applyRoutine(r *catalog.Routine, match function.Match, args []*plan.Expr, location int32) *plan.Expr {
	params := r.Arguments()
	positions, declared := match.Params, match.ParamTypes
	for i, p := range params {
		if !slices.Contains(match.Params, i) {
			args = append(args, b.paramDefault(p))
			positions = append(positions, i)
			declared = append(declared, b.Catalog.Type(p.Type))
		}
	}
	instantiate, ok := b.Catalog.Registry.Instantiate(declared, typesOf(args))
	if !ok {
		fail(location, pgerr.DatatypeMismatch, "the polymorphic arguments of %s are not all alike", r.Name)
	}
	actual := func(t *types.Type) *types.Type {
		t, err := instantiate(t)
		check(noLocation, err)
		return t
	}
	ordered := make([]*plan.Expr, len(params))
	last := len(params) - 1
	if match.Repeats {
		ordered[last] = plan.New(plan.Array, actual(b.Catalog.Type(params[last].Type)))
	}
	for i, arg := range args {
		arg = b.coerce(arg, actual(declared[i]))
		if !params[positions[i]].Mode.IsInput() { // CALL has an argument for OUT, and does not compute it
			arg = plan.Constant(arg.Type, types.Null)
		}
		if match.Repeats && positions[i] == last {
			ordered[last].Args = append(ordered[last].Args, arg)
		} else {
			ordered[positions[i]] = arg
		}
	}
	fn := withActualColumns(match.Func, actual)
	e := at(location, plan.NewCall(function.Resolved{Func: fn, Result: actual(fn.Result)}, plan.AsFunction, ordered...))
	b.applyCollation(e)
	if e.Type == types.RecordType {
		e.Fields = fn.Columns
	}
	return e
}

// withActualColumns returns fn, or a copy of it if the types of its columns depend on the call.
func withActualColumns(fn *function.Func, actual func(*types.Type) *types.Type) *function.Func {
	if !slices.ContainsFunc(fn.Columns, func(f types.Field) bool { return function.IsPolymorphic(f.Type) }) {
		return fn
	}
	instance := *fn
	instance.Columns = slices.Clone(fn.Columns)
	for i := range instance.Columns {
		instance.Columns[i].Type = actual(instance.Columns[i].Type)
	}
	return &instance
}

// paramDefault binds the default of a routine's parameter.
func (b *binder) paramDefault(p catalog.Param) *plan.Expr {
	tree, err := p.Default.Expr()
	check(noLocation, err)
	defer b.enterDefinition(p.Default)()
	return b.defaultFor(tree, b.Catalog.Type(p.Type))
}

func (b *binder) defaultFor(node *pg.Node, t *types.Type) *plan.Expr {
	e := b.expr(&scope{clause: clause{name: defaultClause}}, node)
	if function.IsPolymorphic(t) {
		return e
	}
	return b.argumentOf("DEFAULT", e, t)
}

// DefineParamDefault checks the default of a routine's parameter, and returns its stored form.
func DefineParamDefault(ctx Context, node *pg.Node, t *types.Type) (_ *catalog.Source, err error) {
	defer pgerr.Catch(&err)
	b := newRecorder(ctx)
	e := b.defaultFor(node, t)
	if _, fits := b.Catalog.Registry.Instantiate([]*types.Type{t}, []*types.Type{e.Type}); !fits {
		fail(e.Location, pgerr.DatatypeMismatch, "argument of DEFAULT must be type %s, not type %s", t, e.Type)
	}
	b.recording.SQL, err = parser.Deparse(node)
	return b.recording, err
}

// TraceParamDefault binds the default of a routine's parameter, to print it.
func TraceParamDefault(ctx Context, p catalog.Param) (_ *plan.Expr, _ *Trace, err error) {
	defer pgerr.Catch(&err)
	b := newTracer(ctx)
	return b.paramDefault(p), b.trace, nil
}

// callProcedure binds CALL as a query for the one row of the procedure's outputs.
func (b *binder) callProcedure(n *pg.CallStmt) *query {
	b.callStatement = n.Funccall
	e := b.funcCall(&scope{clause: clause{name: "CALL arguments"}}, n.Funccall)
	if e.Type == types.RecordType {
		e = b.spreadRecords(e, nil)
	}
	cols := b.resultColumns(e, "")
	q := &query{node: &plan.ProjectSet{Input: oneRow(), Calls: []plan.SetCall{{Expr: e, Cols: cols}}}, command: "CALL"}
	for i, f := range e.Fields {
		q.cols = append(q.cols, cols[i])
		q.names = append(q.names, f.Name)
	}
	return q
}

// noteOutputArguments records which argument of CALL was written for each of the procedure's outputs.
func (b *binder) noteOutputArguments(r *catalog.Routine, match function.Match) {
	for i, p := range r.Params {
		if p.Mode.IsOutput() {
			b.statement.OutputArguments = append(b.statement.OutputArguments, slices.Index(match.Params, i))
		}
	}
}
