package ddl

import (
	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

var castContexts = map[pg.CoercionContext]function.CastContext{
	pg.CoercionContext_COERCION_IMPLICIT:   function.Implicit,
	pg.CoercionContext_COERCION_ASSIGNMENT: function.Assignment,
	pg.CoercionContext_COERCION_EXPLICIT:   function.Explicit,
}

func (d runner) createCast(n *pg.CreateCastStmt) {
	from, to := d.castType(n.Sourcetype, "source"), d.castType(n.Targettype, "target")
	d.requireOwnerOfEither(from, to)
	c := &catalog.Cast{
		Header: catalog.Header{OID: d.newOID(), Parent: d.Catalog().Database, Owner: catalog.Superuser},
		Source: from.OID, Target: to.OID, Context: castContexts[n.Context], InOut: n.Inout,
	}
	switch {
	case n.Func != nil:
		c.Func = d.castFunc(n.Func, from, to)
	case n.Inout:
	case !d.user().Super:
		fail(pgerr.InsufficientPrivilege, "must be superuser to create a cast WITHOUT FUNCTION")
	case from.Base != nil || to.Base != nil || from.Category != types.CategoryString || to.Category != types.CategoryString:
		unsupported("a cast WITHOUT FUNCTION between types other than strings")
	}
	if from.OID == to.OID {
		fail(pgerr.InvalidObjectDefinition, "source data type and target data type are the same")
	}
	if _, declared := d.Catalog().Registry.DeclaredCast(from, to); declared || d.Catalog().Cast(from.OID, to.OID) != nil {
		fail(pgerr.DuplicateObject, "cast from type %s to type %s already exists", from, to)
	}
	d.put(c)
}

func (d runner) castType(name *pg.TypeName, side string) *types.Type {
	t := d.signatureType(name)
	if t.Category == types.CategoryPseudo {
		fail(pgerr.WrongObjectType, "%s data type %s is a pseudo-type", side, t)
	}
	if t.Base != nil {
		d.Notice(pgerr.Warning(pgerr.WrongObjectType, "cast will be ignored because the %s data type is a domain", side))
	}
	return t
}

func (d runner) requireOwnerOfEither(from, to *types.Type) {
	owns := func(t *types.Type) bool {
		object := d.Catalog().TypeObject(t.OID)
		return d.user().Super || object != nil && d.user().Owns(object)
	}
	if !owns(from) && !owns(to) {
		fail(pgerr.InsufficientPrivilege, "must be owner of type %s or type %s", from, to)
	}
}

func (d runner) castFunc(n *pg.ObjectWithArgs, from, to *types.Type) *catalog.FuncRef {
	var args []*types.Type
	for _, arg := range n.Objargs {
		args = append(args, d.signatureType(arg.GetTypeName()))
	}
	if n.ArgsUnspecified {
		args = []*types.Type{from}
	}
	if len(args) > 1 {
		unsupported("a cast function that takes a type modifier")
	}
	f := d.executableFunc(n.Objname, args, !n.ArgsUnspecified)
	switch {
	case f.OID == 0 && f.CollationUse() != function.IgnoresCollation:
		unsupported("a cast by a built-in function that needs a collation")
	case len(args) == 0 || !d.sharesValues(from, f.Args[0]):
		fail(pgerr.InvalidObjectDefinition, "argument of cast function must match or be binary-coercible from source data type")
	case !d.sharesValues(f.Result, to):
		fail(pgerr.InvalidObjectDefinition, "return data type of cast function must match or be binary-coercible to target data type")
	}
	return d.Catalog().RefTo(f)
}

// findCast returns the cast that a statement names, which the user may change, or the error that IF EXISTS may skip.
func (d runner) findCast(node *pg.Node) (_ *catalog.Cast, missing *pgerr.Error) {
	var pair [2]*types.Type
	for i, name := range node.GetList().GetItems() {
		pair[i], missing = d.typeIfExists(name.GetTypeName())
		if missing != nil {
			return nil, missing
		}
	}
	if c := d.Catalog().Cast(pair[0].OID, pair[1].OID); c != nil {
		d.requireOwnerOfEither(pair[0], pair[1])
		return c, nil
	}
	if _, declared := d.Catalog().Registry.DeclaredCast(pair[0], pair[1]); declared {
		unsupported("changing a built-in cast")
	}
	return nil, pgerr.New(pgerr.UndefinedObject, "cast from type %s to type %s does not exist", pair[0], pair[1])
}
