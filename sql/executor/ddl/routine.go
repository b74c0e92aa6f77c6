package ddl

import (
	"slices"
	"strconv"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/bind"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

func invalidRoutine(format string, args ...any) {
	fail(pgerr.InvalidFunctionDefinition, format, args...)
}

func (d runner) createRoutine(n *pg.CreateFunctionStmt) {
	name := d.rangeVar(n.Funcname)
	r := &catalog.Routine{
		Header: d.header(d.creationSchema(name, false).OID, name.Relname), IsProcedure: n.IsProcedure,
		Volatility: "volatile", Parallel: "unsafe", Cost: catalog.DefaultCost,
	}
	d.setParams(r, n.Parameters)
	d.setResult(r, n.ReturnType)
	d.setRoutineOptions(r, n.Options)
	var body *pg.DefElem
	if i := slices.IndexFunc(n.Options, func(o *pg.Node) bool { return o.GetDefElem().Defname == "as" }); i >= 0 {
		body = n.Options[i].GetDefElem()
	}
	switch {
	case n.SqlBody != nil && body != nil:
		invalidRoutine("duplicate function body specified")
	case n.SqlBody != nil:
		d.setParsedBody(r, n.SqlBody)
	case r.Language == "":
		invalidRoutine("no language specified")
	case body == nil:
		invalidRoutine("no function body specified")
	case len(body.Arg.GetList().Items) > 1:
		invalidRoutine(`only one AS item needed for language "%s"`, r.Language)
	}
	checkPseudoTypes(r)
	old := d.putRoutine(r, n.Replace)
	pgerr.Check(d.CheckRoutine(r))
	d.rebuildCallers(old, r)
}

// putRoutine stores a new routine. If replace is set, it takes the place of any with its name and inputs, which it returns.
func (d runner) putRoutine(r *catalog.Routine, replace bool) (old *catalog.Routine) {
	if existing := d.Catalog().Find(r.UniqueName()); existing != 0 && replace {
		d.requireOwner(d.Catalog().Object(existing))
		old = d.lockDescriptor(existing).(*catalog.Routine)
		d.requireOwner(old)
		d.requireReplaceable(old, r)
		r.Header = old.Header
	}
	d.put(r)
	return old
}

func checkPseudoTypes(r *catalog.Routine) {
	for _, t := range []*types.Type{types.Cstring, types.Internal} {
		if r.Result == t.OID || slices.Contains(catalog.TypesOf(r.Params), t.OID) {
			invalidRoutine("a routine cannot take or return type %s", t)
		}
	}
	switch {
	case slices.Contains(catalog.TypesOf(r.Params), types.Trigger.OID):
		fail(pgerr.FeatureNotSupported, "a parameter cannot have type trigger")
	case r.Result != types.Trigger.OID:
	case r.Language == catalog.LanguageSQL:
		invalidRoutine("SQL functions cannot return type trigger")
	case len(r.Params) > 0 || r.ReturnsSet:
		invalidRoutine("trigger functions cannot have declared arguments or return a set")
	}
}

// requireReplaceable refuses a change that would break the definitions which call the routine.
func (d runner) requireReplaceable(old, r *catalog.Routine) {
	refuse := func(format string, args ...any) {
		pgerr.Raise(pgerr.New(pgerr.InvalidFunctionDefinition, format, args...).
			WithHint("Use DROP %s %s first.", strings.ToUpper(old.Noun()), d.Catalog().Signature(old)))
	}
	if old.IsProcedure != r.IsProcedure || (old.Aggregate == nil) != (r.Aggregate == nil) {
		pgerr.Raise(pgerr.New(pgerr.WrongObjectType, "cannot change routine kind").WithDetail(`"%s" is a %s.`, old.Name, old.Noun()))
	}
	sameColumns := slices.EqualFunc(d.Catalog().OutputColumns(old), d.Catalog().OutputColumns(r), func(a, b types.Field) bool {
		return a.Name == b.Name && a.Type.OID == b.Type.OID
	})
	if old.Result != r.Result || old.ReturnsSet != r.ReturnsSet || r.Result == types.RecordType.OID && !sameColumns {
		refuse("cannot change return type of existing function")
	}
	inputs := r.Inputs()
	for i, was := range old.Inputs() {
		switch now := inputs[i]; {
		case was.Name != "" && was.Name != now.Name:
			refuse(`cannot change name of input parameter "%s"`, was.Name)
		case was.Default != nil && now.Default == nil:
			refuse("cannot remove parameter defaults from existing function")
		case was.Mode == catalog.Variadic && now.Mode != catalog.Variadic:
			refuse("cannot change whether a parameter is variadic")
		}
	}
}

var paramModes = map[pg.FunctionParameterMode]catalog.Mode{
	pg.FunctionParameterMode_FUNC_PARAM_DEFAULT:  catalog.In,
	pg.FunctionParameterMode_FUNC_PARAM_IN:       catalog.In,
	pg.FunctionParameterMode_FUNC_PARAM_OUT:      catalog.Out,
	pg.FunctionParameterMode_FUNC_PARAM_INOUT:    catalog.InOut,
	pg.FunctionParameterMode_FUNC_PARAM_VARIADIC: catalog.Variadic,
	pg.FunctionParameterMode_FUNC_PARAM_TABLE:    catalog.TableColumn,
}

func (d runner) setParams(r *catalog.Routine, nodes []*pg.Node) {
	if len(nodes) > maxRoutineParams {
		fail(pgerr.TooManyArguments, "functions cannot have more than %d parameters", maxRoutineParams)
	}
	for _, node := range nodes {
		n := node.GetFunctionParameter()
		if n.ArgType.Setof {
			invalidRoutine("functions cannot accept set arguments")
		}
		t := d.signatureType(n.ArgType)
		p := catalog.Param{Name: n.Name, Mode: paramModes[n.Mode], Type: t.OID}
		if p.Mode == catalog.Variadic && function.ElementOf(t) == nil {
			invalidRoutine("VARIADIC parameter must be an array")
		}
		if n.Defexpr != nil && !p.Mode.IsInput() {
			invalidRoutine("only input parameters can have default values")
		}
		if n.Defexpr != nil {
			p.Default = pgerr.Must(bind.DefineParamDefault(d.Context(), n.Defexpr, t))
		}
		for _, earlier := range r.Params {
			requireCompatibleParams(r, earlier, p)
		}
		r.Params = append(r.Params, p)
	}
	if len(r.Inputs()) > function.MaxArgs {
		fail(pgerr.TooManyArguments, "functions cannot have more than %d arguments", function.MaxArgs)
	}
}

// maxRoutineParams leaves room for as many outputs as a query may have columns.
const maxRoutineParams = function.MaxArgs + 1664

// requireCompatibleParams refuses a parameter that may not follow another.
func requireCompatibleParams(r *catalog.Routine, earlier, p catalog.Param) {
	sameDirection := earlier.Mode.IsInput() && p.Mode.IsInput() || earlier.Mode.IsOutput() && p.Mode.IsOutput()
	switch {
	case p.Name != "" && p.Name == earlier.Name && sameDirection:
		invalidRoutine(`parameter name "%s" used more than once`, p.Name)
	case !r.TakesArgument(p.Mode):
	case earlier.Mode == catalog.Variadic && p.Mode.IsInput():
		invalidRoutine("VARIADIC parameter must be the last input parameter")
	case earlier.Mode == catalog.Variadic:
		invalidRoutine("VARIADIC parameter must be the last parameter")
	case earlier.Default != nil && !p.Mode.IsInput():
		invalidRoutine("procedure OUT parameters cannot appear after one with a default value")
	case earlier.Default != nil && p.Default == nil:
		invalidRoutine("input parameters after one with a default value must also have defaults")
	}
}

// signatureType resolves the type of a parameter or a result. Its modifier is dropped, as in PostgreSQL.
func (d runner) signatureType(n *pg.TypeName) *types.Type {
	t := pgerr.Must(bind.DeclaredType(d.Context(), n)).Type
	if t == types.Any || t == types.Unknown {
		invalidRoutine("stored functions cannot take or return type %s", t)
	}
	if r := d.Catalog().TypeObject(t.OID); r != nil && catalog.HasUnfixedOID(r) {
		unsupported("the row type of system view %s in a signature", t)
	}
	return t
}

// setResult takes the result's type from RETURNS, which may be absent, and from the output parameters.
func (d runner) setResult(r *catalog.Routine, returns *pg.TypeName) {
	outputs := r.Outputs()
	switch {
	case len(outputs) == 1 && !r.IsProcedure:
		r.Result = outputs[0].Type
	case len(outputs) > 0:
		r.Result = types.RecordType.OID
	case r.IsProcedure:
		r.Result = types.Void.OID
	case returns == nil:
		invalidRoutine("function result type must be specified")
	}
	if returns != nil {
		declared := d.signatureType(returns)
		if len(outputs) > 0 && declared.OID != r.Result {
			invalidRoutine("function result type must be %s because of OUT parameters", d.Catalog().Type(r.Result))
		}
		r.Result = declared.OID
		r.ReturnsSet = returns.Setof
	}
	if r.ReturnsSet {
		r.Rows = catalog.DefaultRows
	}
	for _, oid := range append(catalog.TypesOf(outputs), r.Result) {
		t := d.Catalog().Type(oid)
		decides := func(p catalog.Param) bool { return function.Determines(d.Catalog().Type(p.Type), t) }
		if function.IsPolymorphic(t) && !slices.ContainsFunc(r.Inputs(), decides) {
			pgerr.Raise(pgerr.New(pgerr.InvalidFunctionDefinition, "cannot determine result data type").
				WithDetail("A result of type %s requires at least one input of a polymorphic type of its family.", t))
		}
	}
}

// setRoutineOptions applies the options of CREATE or ALTER.
func (d runner) setRoutineOptions(r *catalog.Routine, options []*pg.Node) {
	seen := map[string]bool{}
	for _, node := range options {
		o := node.GetDefElem()
		if seen[o.Defname] && o.Defname != "set" {
			pgerr.Raise(pgerr.New(pgerr.SyntaxError, "conflicting or redundant options").At(o.Location))
		}
		seen[o.Defname] = true
		if r.IsProcedure && !slices.Contains([]string{"as", "language", "security", "set", "transform"}, o.Defname) {
			pgerr.Raise(pgerr.New(pgerr.InvalidFunctionDefinition, "invalid attribute in procedure definition").At(o.Location))
		}
		d.setRoutineOption(r, o)
	}
}

func (d runner) setRoutineOption(r *catalog.Routine, o *pg.DefElem) {
	switch o.Defname {
	case "as":
		r.Body = bind.Strings(o.Arg.GetList().Items)[0]
	case "language":
		r.Language = optionText(o)
		pgerr.Check(checkLanguage(r.Language))
	case "volatility":
		r.Volatility = optionText(o)
	case "strict":
		r.Strict = o.Arg.GetBoolean().Boolval
	case "security":
		r.SecurityDefiner = o.Arg.GetBoolean().Boolval
	case "leakproof":
		r.Leakproof = o.Arg.GetBoolean().Boolval
		if r.Leakproof && !d.user().Super {
			fail(pgerr.InsufficientPrivilege, "only superuser can define a leakproof function")
		}
	case "parallel":
		r.Parallel = optionText(o)
		if !slices.Contains([]string{"safe", "restricted", "unsafe"}, r.Parallel) {
			fail(pgerr.SyntaxError, `parameter "parallel" must be SAFE, RESTRICTED, or UNSAFE`)
		}
	case "cost":
		r.Cost = positiveOption(o)
	case "rows":
		r.Rows = positiveOption(o)
		if !r.ReturnsSet {
			fail(pgerr.InvalidParameterValue, "ROWS is not applicable when function does not return a set")
		}
	case "set":
		r.Settings = d.withSetting(r.Settings, o.Arg.GetVariableSetStmt())
	default:
		unsupported("the function option %s", strings.ToUpper(o.Defname))
	}
}

func positiveOption(o *pg.DefElem) float64 {
	n, err := strconv.ParseFloat(optionText(o), 32)
	if err != nil || n <= 0 {
		fail(pgerr.InvalidParameterValue, "%s must be positive", strings.ToUpper(o.Defname))
	}
	return n
}

// otherLanguages are those that PostgreSQL ships.
var otherLanguages = []string{"c", "internal", "plperl", "plperlu", "plpython3u", "pltcl", "pltclu"}

func checkLanguage(name string) error {
	switch {
	case name == catalog.LanguageSQL || name == catalog.LanguagePLpgSQL:
		return nil
	case slices.Contains(otherLanguages, name):
		return pgerr.Unsupported(`language "%s"`, name)
	}
	return pgerr.New(pgerr.UndefinedObject, `language "%s" does not exist`, name)
}

// BlockBody returns the code of a DO statement.
func BlockBody(n *pg.DoStmt) (_ string, err error) {
	defer pgerr.Catch(&err)
	options := optionsByName(n.Args)
	if options["as"] == nil {
		return "", pgerr.New(pgerr.SyntaxError, "no inline code specified")
	}
	if o := options["language"]; o != nil {
		if optionText(o) == catalog.LanguageSQL {
			return "", pgerr.New(pgerr.FeatureNotSupported, `language "sql" does not support inline code execution`)
		}
		if err := checkLanguage(optionText(o)); err != nil {
			return "", err
		}
	}
	return optionText(options["as"]), nil
}

func (d runner) alterRoutine(n *pg.AlterFunctionStmt) {
	r := d.named(n.Objtype, &pg.Node{Node: &pg.Node_ObjectWithArgs{ObjectWithArgs: n.Func}}).(*catalog.Routine)
	refuseAggregate(r)
	old := d.Catalog().Routine(r.OID)
	d.setRoutineOptions(r, n.Actions)
	d.put(r)
	d.rebuildCallers(old, r)
}
