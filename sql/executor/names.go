package executor

import (
	"slices"
	"strings"

	"github.com/txdb/txdb/planner/bind"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/parser"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// names converts between OIDs and names for regclass and its relatives.
type names struct{ *Conn }

// Names returns the connection's resolver of reg* values.
func (c *Conn) Names() types.Names { return names{c} }

func (n names) ObjectName(t *types.Type, oid uint32) (string, bool) {
	cat := n.Catalog()
	switch t {
	case types.Regclass:
		if r := cat.Relation(oid); r != nil {
			return cat.RelationName(r), true
		}
		if r := cat.TableOf(oid); r != nil && r.Index(oid) != nil {
			return cat.Display(catalog.RelationNames, r.Parent, r.Index(oid).Name), true
		}
	case types.Regtype:
		if named := cat.Type(oid); named != nil {
			return cat.RegtypeName(named), true
		}
	case types.Regnamespace:
		if schema := cat.Schema(oid); schema != nil {
			return types.QuoteIdent(schema.Name), true
		}
	case types.Regproc:
		if p := cat.Procedure(oid); p != nil {
			return procedureName(cat, p), true
		}
		if r := cat.Routine(oid); r != nil {
			return routineName(cat, r), true
		}
	case types.Regprocedure:
		if p := cat.Procedure(oid); p != nil {
			return signature(cat, p), true
		}
		if r := cat.Routine(oid); r != nil {
			return cat.Signature(r), true
		}
	case types.Regcollation:
		if c := cat.CollationWithOID(oid); c != nil {
			return cat.CollationName(c), true
		}
	case types.Regconfig, types.Regdictionary:
		if head := cat.SearchObject(searchClass(t), oid); head != nil {
			return cat.Display(searchClass(t), head.Parent, head.Name), true
		}
	case types.Regoper, types.Regoperator:
		if o := cat.Operator(oid); o != nil && t == types.Regoper {
			return o.Name, true
		} else if o != nil {
			return cat.OperatorSignature(o), true
		}
		return operatorName(cat, t, oid)
	case types.Regrole:
		if role := cat.Role(oid); role != nil {
			return types.QuoteIdent(role.Name), true
		}
	}
	return "", false
}

func (n names) ObjectOID(t *types.Type, text string) (uint32, error) {
	if t == types.Regtype {
		named, _, err := n.ParseType(text)
		if err != nil {
			return 0, err
		}
		return named.OID, nil
	}
	if t == types.Regprocedure {
		return n.procedureOID(text)
	}
	if t == types.Regoper || t == types.Regoperator {
		return n.operatorOID(t, text)
	}
	parts, err := bind.SplitName(text)
	if err != nil {
		return 0, err
	}
	cat := n.Catalog()
	schema, name, err := bind.Qualify(cat, parts)
	if err != nil {
		return 0, err
	}
	switch t {
	case types.Regclass:
		if err := cat.CheckUsage(schema); err != nil {
			return 0, err
		}
		return orError(cat.Lookup(catalog.RelationNames, schema, name), catalog.UndefinedRelation(schema, name))
	case types.Regnamespace:
		return orError(cat.FindSchema(strings.Join(parts, ".")), catalog.UndefinedSchema(name))
	case types.Regproc:
		found := overloads(cat, schema, name)
		if len(found) == 0 {
			return 0, pgerr.New(pgerr.UndefinedFunction, `function "%s" does not exist`, text)
		}
		if len(found) > 1 {
			return 0, pgerr.New(pgerr.AmbiguousFunction, `more than one function named "%s"`, text)
		}
		return found[0], nil
	case types.Regcollation:
		c, err := bind.FindCollation(cat, parts)
		if err != nil {
			return 0, err
		}
		return c.OID, nil
	case types.Regconfig, types.Regdictionary:
		return cat.FindSearchObject(searchClass(t), schema, name)
	case types.Regrole:
		if schema != "" {
			return 0, pgerr.New(pgerr.InvalidName, "invalid name syntax")
		}
		return orError(cat.Find(catalog.Name{Class: catalog.RoleNames, Name: name}), catalog.UndefinedRole(name))
	}
	return 0, pgerr.Unsupported("input of type %s by name", t)
}

// overloads returns the OIDs of the functions, built in or stored, that a name may stand for.
func overloads(cat *catalog.Path, schema, name string) (oids []catalog.OID) {
	for _, p := range cat.Reachable(schema, cat.Registry.ProceduresNamed(name)) {
		oids = append(oids, p.OID)
	}
	for _, r := range cat.Routines(schema, name) {
		if schema != "" || cat.IsVisible(r) {
			oids = append(oids, r.OID)
		}
	}
	return oids
}

// routineName returns a name as regproc prints it: qualified unless it alone finds the routine.
func routineName(cat *catalog.Path, r *catalog.Routine) string {
	if slices.Equal(overloads(cat, "", r.Name), []catalog.OID{r.OID}) {
		return types.QuoteIdent(r.Name)
	}
	return cat.Qualified(r.Parent, r.Name)
}

// procedureName is routineName for a compiled-in function.
func procedureName(cat *catalog.Path, p *catalog.Procedure) string {
	found := overloads(cat, "", p.Name)
	if p.Extension == "" && len(found) <= 1 || slices.Equal(found, []catalog.OID{p.OID}) {
		return p.Name
	}
	return cat.Qualified(cat.SchemaOf(p.Extension), p.Name)
}

// searchClass returns the class of names that regconfig or regdictionary has.
func searchClass(t *types.Type) catalog.Class {
	if t == types.Regconfig {
		return catalog.SearchConfigNames
	}
	return catalog.DictionaryNames
}

// orError returns missing in place of a zero OID.
func orError(oid catalog.OID, missing error) (catalog.OID, error) {
	if oid == 0 {
		return 0, missing
	}
	return oid, nil
}

// signature returns a procedure's name and the types of its arguments.
func signature(cat *catalog.Path, p *catalog.Procedure) string {
	if p.Func == nil {
		return procedureName(cat, p) + "()"
	}
	if p.Extension == "" {
		return p.Name + typeList(cat, p.Func.Args)
	}
	return cat.FuncName(p.Func) + typeList(cat, p.Func.Args)
}

// typeList returns the types of some arguments, in parentheses.
func typeList(cat *catalog.Path, args []*types.Type) string {
	spelled := make([]string, len(args))
	for i, t := range args {
		spelled[i] = t.String()
		if t.Extension != "" {
			spelled[i] = cat.TypeName(t, -1)
		}
	}
	return "(" + strings.Join(spelled, ",") + ")"
}

func (n names) procedureOID(text string) (uint32, error) {
	statements, err := parser.Parse("DROP FUNCTION " + text)
	if err != nil || len(statements) != 1 || !strings.HasSuffix(strings.TrimSpace(text), ")") {
		return 0, pgerr.New(pgerr.InvalidTextRepresentation, "expected a function's name and its arguments in parentheses")
	}
	written := statements[0].Stmt.GetDropStmt().Objects[0].GetObjectWithArgs()
	args := make([]*types.Type, len(written.Objargs))
	for i, arg := range written.Objargs {
		args[i], err = n.ResolveType(arg.GetTypeName())
		if err != nil {
			return 0, withoutPosition(err)
		}
	}
	if oid := n.routineOID(bind.Strings(written.Objname), args); oid != 0 {
		return oid, nil
	}
	cat := n.Catalog()
	schema, name, err := bind.Qualify(cat, bind.Strings(written.Objname))
	if err != nil {
		return 0, err
	}
	if schema == "information_schema" { // its functions are registered under their qualified names
		schema, name = "", schema+"."+name
	}
	for _, p := range cat.Reachable(schema, cat.Registry.ProceduresNamed(name)) {
		if p.Func != nil && slices.Equal(p.Func.Args, args) {
			return p.OID, nil
		}
	}
	return 0, pgerr.New(pgerr.UndefinedFunction, `function "%s" does not exist`, text)
}

// routineOID returns the stored routine with a name and input types, or zero.
func (n names) routineOID(parts []string, args []*types.Type) catalog.OID {
	cat := n.Catalog()
	schema, name, err := bind.Qualify(cat, parts)
	if err != nil {
		return 0
	}
	for _, r := range cat.Routines(schema, name) {
		sameInputs := slices.EqualFunc(r.Inputs(), args, func(p catalog.Param, t *types.Type) bool { return p.Type == t.OID })
		if sameInputs && (schema != "" || cat.IsVisible(r)) {
			return r.OID
		}
	}
	return 0
}

// ParseType resolves a type's name given as a string.
func (c *Conn) ParseType(text string) (*types.Type, int32, error) {
	node, err := parser.ParseExpr("NULL::" + text)
	if cast := node.GetTypeCast(); err != nil || !cast.GetArg().GetAConst().GetIsnull() {
		return nil, 0, pgerr.New(pgerr.SyntaxError, `invalid type name "%s"`, text)
	}
	t, typmod, err := bind.Type(c.Context(), node.GetTypeCast().TypeName)
	if err != nil {
		return nil, 0, withoutPosition(err)
	}
	return t, typmod, nil
}
