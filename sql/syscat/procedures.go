package syscat

import (
	"iter"
	"slices"
	"strings"

	"github.com/txdb/txdb/planner/deparse"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/types"
)

// languages gives each its OID. pg_dump takes those below catalog.FirstUserOID as built in.
var languages = map[string]catalog.OID{catalog.LanguageInternal: 12, catalog.LanguageSQL: 14, catalog.LanguagePLpgSQL: 13001}

func registerProcedures(reg registrar) {
	reg.tables(table{
		name: "pg_proc", oid: pgProc, keyed: "oid proname", rows: procedureRows,
		columns: `oid:oid proname:name pronamespace:oid proowner:oid prolang:oid procost:float4 prorows:float4 provariadic:oid
			prosupport:regproc prokind:char prosecdef:bool proleakproof:bool proisstrict:bool proretset:bool provolatile:char
			proparallel:char pronargs:int2 pronargdefaults:int2 prorettype:oid proargtypes:oidvector proallargtypes:_oid
			proargmodes:_char proargnames:_text proargdefaults:pg_node_tree protrftypes:_oid prosrc:text probin:text
			prosqlbody:pg_node_tree proconfig:_text proacl:_aclitem`,
	}, table{
		name: "pg_language", oid: pgLanguage,
		rows: constantRows(
			row{"oid": languages[catalog.LanguageInternal], "lanname": catalog.LanguageInternal},
			row{"oid": languages[catalog.LanguageSQL], "lanname": catalog.LanguageSQL, "lanpltrusted": true},
			row{"oid": languages[catalog.LanguagePLpgSQL], "lanname": catalog.LanguagePLpgSQL, "lanpltrusted": true, "lanispl": true},
		),
		columns: `oid:oid lanname:name lanowner:oid=10 lanispl:bool lanpltrusted:bool lanplcallfoid:oid laninline:oid
			lanvalidator:oid lanacl:_aclitem`,
	})
	reg.scalar("pg_get_function_result(oid) text", ofFunction(func(c call, f procedure) (any, error) {
		return when(!f.IsProcedure, f.result(c)), nil
	}))
	reg.scalar("pg_get_function_arguments(oid) text", ofFunction(func(c call, f procedure) (any, error) { return f.arguments(c) }))
	reg.scalar("pg_get_function_identity_arguments(oid) text", ofFunction(func(c call, f procedure) (any, error) {
		return f.withoutDefaults().arguments(c)
	}))
	reg.scalar("pg_get_functiondef(oid) text", ofFunction(func(c call, f procedure) (any, error) { return f.definition(c) }))
	reg.scalar("pg_get_function_sqlbody(oid) text", ofFunction(func(c call, f procedure) (any, error) {
		if f.BodyForm == "" {
			return nil, nil
		}
		return deparse.Body(c.Context(), f.Routine)
	}))
	reg.scalar("oidvectortypes(oidvector) text", func(c call) (any, error) {
		var names []string
		for _, oid := range c.args[0].Array().Elems {
			name, exists := c.Names().ObjectName(types.Regtype, oidOf(oid))
			names = append(names, choose(exists, name, "???"))
		}
		return strings.Join(names, ", "), nil
	})
	reg.scalar("pg_function_is_visible(oid) bool", ofFunction(func(c call, f procedure) (any, error) {
		if p := c.cat.Procedure(f.OID); p != nil && p.Extension != "" {
			return len(c.cat.Reachable("", []catalog.Procedure{*p})) > 0, nil
		}
		return f.Parent == catalog.PgCatalog || f.OID >= catalog.FirstUserOID && c.cat.IsVisible(f.Routine), nil
	}))
}

// procedure is a function, stored or built in, as the catalogs show it.
type procedure struct {
	*catalog.Routine
	kind     string // as in prokind
	defaults int
}

func storedProcedure(r *catalog.Routine) procedure {
	f := procedure{Routine: r, kind: choose(r.IsProcedure, "p", choose(r.Aggregate != nil, "a", "f"))}
	for _, p := range r.Params {
		if p.Default != nil {
			f.defaults++
		}
	}
	return f
}

func builtinProcedure(cat *catalog.Path, p catalog.Procedure) procedure {
	name, standard := strings.CutPrefix(p.Name, informationSchema+".")
	f := p.Func
	if f == nil {
		f = &function.Func{Result: types.Void}
	}
	r := &catalog.Routine{
		Header: catalog.Header{
			OID: p.OID, Parent: choose(standard, catalog.InformationSchema, cat.SchemaOf(p.Extension)), Name: name,
			Owner: catalog.Superuser,
		},
		Result: f.Result.OID, ReturnsSet: f.Rows != nil, Language: catalog.LanguageInternal, Body: name, Strict: !f.CalledOnNull,
		Volatility: [...]string{"immutable", "stable", "volatile"}[f.Volatility], Parallel: "safe", Cost: 1,
	}
	for i, t := range f.Args {
		mode := choose(f.Variadic && i == len(f.Args)-1, catalog.Variadic, catalog.In)
		r.Params = append(r.Params, catalog.Param{Mode: mode, Type: t.OID})
		if f.ArgNames != nil {
			r.Params[i].Name = f.ArgNames[i]
		}
	}
	for _, column := range f.Columns {
		r.Params = append(r.Params, catalog.Param{Name: column.Name, Mode: catalog.Out, Type: column.Type.OID})
	}
	return procedure{r, choose(f.Window, "w", choose(f.NewAggregate != nil, "a", "f")), len(f.Defaults)}
}

// procedureWith returns the function that has an OID in the current database.
func procedureWith(cat *catalog.Path, oid catalog.OID) (_ procedure, found bool) {
	if p := cat.Procedure(oid); p != nil {
		return builtinProcedure(cat, *p), true
	}
	if r, ok := objectWith(cat, oid).(*catalog.Routine); ok {
		return storedProcedure(r), true
	}
	return procedure{}, false
}

func ofFunction(answer func(call, procedure) (any, error)) func(call) (any, error) {
	return func(c call) (any, error) {
		if f, found := procedureWith(c.cat, c.oid(0)); found {
			return answer(c, f)
		}
		return nil, nil
	}
}

// functions yields the functions that a scan wants.
func (s *scan) functions() iter.Seq[procedure] {
	return func(yield func(procedure) bool) {
		if s.Key != "" && !s.keyIsName() {
			if f, found := procedureWith(s.Catalog, oidOf(s.Value)); found {
				yield(f)
			}
			return
		}
		builtin, stored := s.candidateFunctions()
		for _, p := range s.Catalog.Installed(builtin) {
			if s.err != nil || !yield(builtinProcedure(s.Catalog, p)) {
				return
			}
		}
		for _, r := range stored {
			if s.err != nil || !yield(storedProcedure(r)) {
				return
			}
		}
	}
}

// candidateFunctions returns those with the name that is the scan's key, or all if it has none.
func (s *scan) candidateFunctions() (builtin []catalog.Procedure, stored []*catalog.Routine) {
	registry := s.Catalog.Registry
	if s.Key == "" {
		return registry.Procedures(), slices.Collect(objectsOf[*catalog.Routine](s, catalog.RoutineNames))
	}
	name := s.Value.Str()
	for _, schema := range s.Catalog.Schemas() {
		stored = append(stored, s.Catalog.RoutinesIn(schema.OID, name)...)
	}
	return slices.Concat(registry.ProceduresNamed(name), registry.ProceduresNamed(informationSchema+"."+name)), stored
}

func procedureRows(s *scan) {
	for f := range s.functions() {
		inputs := catalog.TypesOf(f.Inputs())
		r := row{
			"oid": f.OID, "proname": f.Name, "pronamespace": f.Parent, "proowner": f.Owner, "prolang": languages[f.Language],
			"prosrc": f.Body, "prokind": f.kind, "procost": types.NewFloat(f.Cost), "prorows": types.NewFloat(f.Rows),
			"prosecdef": f.SecurityDefiner, "proleakproof": f.Leakproof, "proisstrict": f.Strict, "proretset": f.ReturnsSet,
			"provolatile": f.Volatility, "proparallel": f.Parallel, "pronargs": len(inputs), "pronargdefaults": f.defaults,
			"prosqlbody": when(f.BodyForm != "", nodeTree(bodyTree, f.OID, 0)), "prorettype": f.Result, "proargtypes": inputs,
			"proconfig": when(len(f.Settings) > 0, f.Settings), "proacl": aclItems(s.Catalog, f.ACL),
		}
		var names, modes []string
		for _, p := range f.Params {
			names = append(names, p.Name)
			modes = append(modes, string(p.Mode))
			if p.Mode == catalog.Variadic {
				r["provariadic"] = f.variadicElement(s.Catalog.Type(p.Type)).OID
			}
		}
		if strings.Join(names, "") != "" {
			r["proargnames"] = names
		}
		if slices.ContainsFunc(f.Params, func(p catalog.Param) bool { return p.Mode != catalog.In }) {
			r["proallargtypes"] = catalog.TypesOf(f.Params)
			r["proargmodes"] = modes
		}
		s.add(r)
	}
}

// variadicElement returns the type of each repeated argument. A built-in function declares that, and a stored one its array.
func (f procedure) variadicElement(declared *types.Type) *types.Type {
	if f.OID < catalog.FirstUserOID {
		return declared
	}
	return function.ElementOf(declared)
}
