package ddl

import (
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/bind"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/parser"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

func isRoutineKind(kind pg.ObjectType) bool {
	return kind == pg.ObjectType_OBJECT_FUNCTION || kind == pg.ObjectType_OBJECT_PROCEDURE || kind == pg.ObjectType_OBJECT_ROUTINE ||
		kind == pg.ObjectType_OBJECT_AGGREGATE
}

func refuseAggregate(r *catalog.Routine) {
	if r.Aggregate != nil {
		fail(pgerr.WrongObjectType, `"%s" is an aggregate function`, r.Name)
	}
}

// isOfKind reports whether a statement about FUNCTION, PROCEDURE, AGGREGATE or ROUTINE applies to r.
func isOfKind(r *catalog.Routine, kind pg.ObjectType) bool {
	if kind == pg.ObjectType_OBJECT_AGGREGATE {
		return r.Aggregate != nil
	}
	return kind == pg.ObjectType_OBJECT_ROUTINE || r.IsProcedure == (kind == pg.ObjectType_OBJECT_PROCEDURE)
}

// findRoutine returns the routine that a statement names, or the error that IF EXISTS may skip.
func (d runner) findRoutine(kind pg.ObjectType, n *pg.ObjectWithArgs) (_ *catalog.Routine, missing *pgerr.Error) {
	name, cat := d.rangeVar(n.Objname), d.Catalog()
	if name.Schemaname != "" && cat.FindSchema(name.Schemaname) == 0 {
		return nil, catalog.UndefinedSchema(name.Schemaname)
	}
	pgerr.Check(cat.CheckUsage(name.Schemaname))
	noun := "function"
	if kind != pg.ObjectType_OBJECT_ROUTINE {
		noun = strings.ToLower(parser.ObjectKind(kind))
	}
	written := strings.Join(bind.Strings(n.Objname), ".")
	found := cat.Routines(name.Schemaname, name.Relname)
	if n.ArgsUnspecified {
		if len(found) == 0 {
			d.refuseBuiltin(name, func(*function.Func) bool { return true })
		}
		return onlyRoutine(found, kind, noun, written)
	}
	var inputs []catalog.OID
	var spelled []string
	for _, arg := range n.Objargs {
		t, missing := d.typeIfExists(arg.GetTypeName())
		if missing != nil {
			return nil, missing
		}
		inputs = append(inputs, t.OID)
		spelled = append(spelled, t.String())
	}
	written += "(" + strings.Join(spelled, ", ") + ")"
	// A procedure may also be named by all its parameters, if none has its mode written.
	hasModes := slices.ContainsFunc(n.Objfuncargs, func(arg *pg.Node) bool {
		return arg.GetFunctionParameter().Mode != pg.FunctionParameterMode_FUNC_PARAM_DEFAULT
	})
	found = slices.DeleteFunc(found, func(r *catalog.Routine) bool {
		return !slices.Equal(catalog.TypesOf(r.Inputs()), inputs) && (hasModes || !slices.Equal(catalog.TypesOf(r.Arguments()), inputs))
	})
	if len(found) > 1 && found[0].Parent == found[1].Parent {
		fail(pgerr.AmbiguousFunction, `%s name "%s" is not unique`, noun, name.Relname)
	}
	if len(found) == 0 {
		d.refuseBuiltin(name, func(f *function.Func) bool {
			return slices.EqualFunc(f.Args, inputs, func(t *types.Type, oid catalog.OID) bool { return t.OID == oid })
		})
		return nil, pgerr.New(pgerr.UndefinedFunction, "%s %s does not exist", noun, written)
	}
	if !isOfKind(found[0], kind) {
		fail(pgerr.WrongObjectType, "%s is not %s", written, withArticle(noun))
	}
	return found[0], nil
}

// onlyRoutine picks the routine for a name that was written without arguments.
func onlyRoutine(found []*catalog.Routine, kind pg.ObjectType, noun, written string) (*catalog.Routine, *pgerr.Error) {
	found = slices.DeleteFunc(found, func(r *catalog.Routine) bool { return !isOfKind(r, kind) })
	if len(found) == 0 {
		return nil, pgerr.New(pgerr.UndefinedFunction, `could not find a %s named "%s"`, noun, written)
	}
	for _, other := range found[1:] {
		if !slices.Equal(catalog.TypesOf(other.Inputs()), catalog.TypesOf(found[0].Inputs())) {
			pgerr.Raise(pgerr.New(pgerr.AmbiguousFunction, `%s name "%s" is not unique`, noun, written).
				WithHint("Specify the argument list to select the %s unambiguously.", noun))
		}
	}
	return found[0], nil
}

// refuseBuiltin fails if a name stands for a built-in function that matches.
func (d runner) refuseBuiltin(name *pg.RangeVar, matches func(*function.Func) bool) {
	inCatalog := name.Schemaname == "" || name.Schemaname == "pg_catalog"
	if inCatalog && slices.ContainsFunc(d.Catalog().Registry.Overloads(name.Relname), matches) {
		unsupported("changing a built-in function")
	}
	for _, e := range d.Catalog().ExtensionsIn(name.Schemaname) {
		if slices.ContainsFunc(d.Catalog().Members(e).Overloads(name.Relname), matches) {
			unsupported("changing a function of extension %s", e.Name)
		}
	}
}
