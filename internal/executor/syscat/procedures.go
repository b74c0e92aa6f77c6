package syscat

import (
	"strings"

	"github.com/txdb/txdb/internal/sql/builtins"
	"github.com/txdb/txdb/internal/sql/catalog"
	"github.com/txdb/txdb/internal/sql/types"
)

func init() {
	register(table{
		name: "pg_proc", oid: 1255, keyed: "oid", rows: procedureRows,
		columns: `oid:oid proname:name pronamespace:oid proowner:oid=10 prolang:oid=12 procost:float4=1 prorows:float4 provariadic:oid
			prosupport:regproc prokind:char prosecdef:bool proleakproof:bool proisstrict:bool proretset:bool provolatile:char
			proparallel:char=s pronargs:int2 pronargdefaults:int2 prorettype:oid proargtypes:oidvector proallargtypes:_oid
			proargmodes:_char proargnames:_text proargdefaults:pg_node_tree protrftypes:_oid prosrc:text probin:text
			prosqlbody:pg_node_tree proconfig:_text proacl:_aclitem`,
	}, table{
		name: "pg_language", oid: 2612, rows: fixed(row{}),
		columns: `oid:oid=12 lanname:name=internal lanowner:oid=10 lanispl:bool lanpltrusted:bool lanplcallfoid:oid laninline:oid
			lanvalidator:oid lanacl:_aclitem`,
	})
	define("pg_get_function_result(oid) text", ofFunction(func(f *builtins.Func) string {
		return choose(f.Rows != nil, "SETOF ", "") + f.Result.String()
	}))
	define("pg_get_function_arguments(oid) text; pg_get_function_identity_arguments(oid) text", ofFunction(func(f *builtins.Func) string {
		params := make([]string, len(f.Args))
		for i, t := range f.Args {
			if params[i] = t.String(); f.ArgNames != nil {
				params[i] = types.QuoteIdent(f.ArgNames[i]) + " " + params[i]
			}
			if f.Variadic && i == len(params)-1 {
				params[i] = "VARIADIC " + params[i]
			}
		}
		return strings.Join(params, ", ")
	}))
}

func ofFunction(print func(*builtins.Func) string) func(call) (any, error) {
	return func(c call) (any, error) {
		if p := catalog.ProcedureByOID(c.oid(0)); p != nil && p.Func != nil {
			return print(p.Func), nil
		}
		return nil, nil
	}
}

func procedureRows(s *scan) {
	if s.Key == "" {
		for _, p := range catalog.Procedures() {
			s.add(procedureRow(p))
		}
	} else if p := catalog.ProcedureByOID(oidOf(s.Value)); p != nil {
		s.add(procedureRow(*p))
	}
}

func procedureRow(p catalog.Procedure) row {
	f := p.Func
	if f == nil {
		f = &builtins.Func{Result: types.Void}
	}
	args := make([]catalog.OID, len(f.Args))
	for i, t := range f.Args {
		args[i] = t.OID
	}
	name, standard := strings.CutPrefix(p.Name, informationSchema+".")
	r := row{
		"oid": p.OID, "proname": name, "pronamespace": choose(standard, catalog.InformationSchema, catalog.PgCatalog), "prosrc": name,
		"prokind": choose(f.Window, "w", choose(f.NewAggregate != nil, "a", "f")), "proisstrict": !f.CalledOnNull, "proretset": f.Rows != nil,
		"provolatile": "isv"[f.Volatility:], "pronargs": len(args), "pronargdefaults": len(f.Defaults), "prorettype": f.Result.OID,
		"proargtypes": args, "proargnames": f.ArgNames,
	}
	if f.Variadic {
		r["provariadic"] = args[len(args)-1]
	}
	return r
}
