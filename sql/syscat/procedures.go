package syscat

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

const internalLanguage catalog.OID = 12

func registerProcedures(reg registrar) {
	reg.tables(table{
		name: "pg_proc", oid: 1255, keyed: "oid proname", rows: procedureRows,
		columns: `oid:oid proname:name pronamespace:oid proowner:oid=10 prolang:oid=12 procost:float4=1 prorows:float4 provariadic:oid
			prosupport:regproc prokind:char prosecdef:bool proleakproof:bool proisstrict:bool proretset:bool provolatile:char
			proparallel:char=s pronargs:int2 pronargdefaults:int2 prorettype:oid proargtypes:oidvector proallargtypes:_oid
			proargmodes:_char proargnames:_text proargdefaults:pg_node_tree protrftypes:_oid prosrc:text probin:text
			prosqlbody:pg_node_tree proconfig:_text proacl:_aclitem`,
	}, table{
		name: "pg_language", oid: 2612, rows: constantRows(row{"oid": internalLanguage}),
		columns: `oid:oid lanname:name=internal lanowner:oid=10 lanispl:bool lanpltrusted:bool lanplcallfoid:oid laninline:oid
			lanvalidator:oid lanacl:_aclitem`,
	})
	reg.scalar("pg_get_function_result(oid) text", ofFunction(func(_ call, f procedure) (any, error) { return f.result(), nil }))
	reg.scalar("pg_get_function_arguments(oid) text; pg_get_function_identity_arguments(oid) text",
		ofFunction(func(_ call, f procedure) (any, error) { return f.arguments(), nil }))
	reg.scalar("oidvectortypes(oidvector) text", func(c call) (any, error) {
		var names []string
		for _, oid := range c.args[0].Array().Elems {
			name, exists := c.Names().ObjectName(types.Regtype, oidOf(oid))
			names = append(names, choose(exists, name, "???"))
		}
		return strings.Join(names, ", "), nil
	})
	reg.scalar("pg_function_is_visible(oid) bool", ofFunction(func(_ call, f procedure) (any, error) {
		return f.schema == catalog.PgCatalog, nil
	}))
	reg.scalar("pg_get_functiondef(oid) text", ofFunction(func(c call, f procedure) (any, error) {
		if f.kind() == "a" {
			return nil, pgerr.New(pgerr.WrongObjectType, `"%s" is an aggregate function`, f.name)
		}
		return fmt.Sprintf("CREATE OR REPLACE FUNCTION %s(%s)\n RETURNS %s\n LANGUAGE internal\n %s%s\nAS $function$%s$function$\n",
			c.cat.Qualified(f.schema, f.name), f.arguments(), f.result(),
			strings.ToUpper(f.volatility()), choose(f.CalledOnNull, "", " STRICT"), f.name), nil
	}))
}

// procedure is a function as the catalogs show it.
type procedure struct {
	*function.Func
	oid, schema catalog.OID
	name        string
}

func newProcedure(p catalog.Procedure) procedure {
	name, standard := strings.CutPrefix(p.Name, informationSchema+".")
	f := procedure{p.Func, p.OID, choose(standard, catalog.InformationSchema, catalog.PgCatalog), name}
	if f.Func == nil {
		f.Func = &function.Func{Result: types.Void}
	}
	return f
}

func ofFunction(answer func(call, procedure) (any, error)) func(call) (any, error) {
	return func(c call) (any, error) {
		if p := c.cat.Registry.ProcedureByOID(c.oid(0)); p != nil {
			return answer(c, newProcedure(*p))
		}
		return nil, nil
	}
}

// functions yields the functions that a scan wants.
func (s *scan) functions() iter.Seq[procedure] {
	return func(yield func(procedure) bool) {
		registry := s.Catalog.Registry
		var found []catalog.Procedure
		if s.Key == "" {
			found = registry.Procedures()
		} else if s.keyIsName() {
			name := s.Value.Str()
			found = slices.Concat(registry.ProceduresNamed(name), registry.ProceduresNamed(informationSchema+"."+name))
		} else if p := registry.ProcedureByOID(oidOf(s.Value)); p != nil {
			found = append(found, *p)
		}
		for _, p := range found {
			if s.err != nil || !yield(newProcedure(p)) {
				return
			}
		}
	}
}

func (f procedure) kind() string {
	return choose(f.Window, "w", choose(f.NewAggregate != nil, "a", "f"))
}

func (f procedure) volatility() string {
	return [...]string{"immutable", "stable", "volatile"}[f.Volatility]
}

func (f procedure) result() string { return choose(f.Rows != nil, "SETOF ", "") + f.Result.String() }

// parameter is an input or output, with its mode spelled as in proargmodes.
type parameter struct {
	types.Field
	mode string
}

func (f procedure) parameters() []parameter {
	var all []parameter
	for i, t := range f.Args {
		all = append(all, parameter{types.Field{Type: t}, choose(f.Variadic && i == len(f.Args)-1, "v", "i")})
		if f.ArgNames != nil {
			all[i].Name = f.ArgNames[i]
		}
	}
	for _, column := range f.Columns {
		all = append(all, parameter{column, "o"})
	}
	return all
}

func (f procedure) arguments() string {
	var texts []string
	for _, p := range f.parameters() {
		mode := map[string]string{"v": "VARIADIC ", "o": "OUT "}[p.mode]
		name := choose(p.Name != "", types.QuoteIdent(p.Name)+" ", "")
		texts = append(texts, mode+name+p.Type.String())
	}
	return strings.Join(texts, ", ")
}

func procedureRows(s *scan) {
	for f := range s.functions() {
		var oids []catalog.OID
		var names, modes []string
		for _, p := range f.parameters() {
			oids = append(oids, p.Type.OID)
			names = append(names, p.Name)
			modes = append(modes, p.mode)
		}
		r := row{
			"oid": f.oid, "proname": f.name, "pronamespace": f.schema, "prosrc": f.name, "prokind": f.kind(),
			"proisstrict": !f.CalledOnNull,
			"proretset":   f.Rows != nil, "provolatile": f.volatility(), "pronargs": len(f.Args), "pronargdefaults": len(f.Defaults),
			"prorettype": f.Result.OID, "proargtypes": oids[:len(f.Args)],
			"proargnames": when(f.ArgNames != nil || f.Columns != nil, names),
		}
		if f.Variadic || f.Columns != nil {
			r["proallargtypes"] = oids
			r["proargmodes"] = modes
		}
		if f.Variadic {
			r["provariadic"] = oids[len(f.Args)-1]
		}
		s.add(r)
	}
}
