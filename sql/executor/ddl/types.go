package ddl

import (
	"cmp"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/bind"
	"github.com/txdb/txdb/sql/acl"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// typeHeader starts the descriptor of a new type.
func (d runner) typeHeader(parts []*pg.Node) catalog.Header {
	name := d.rangeVar(parts)
	return d.header(d.creationSchema(name, false).OID, name.Relname)
}

// requireTypeNameFree refuses a type and a relation of one name in one schema, as the relation's row type has it too.
func (d runner) requireTypeNameFree(name catalog.Name) {
	cat := d.Catalog()
	asType := catalog.Name{Parent: name.Parent, Class: catalog.TypeNames, Name: name.Name}
	asRelation := catalog.Name{Parent: name.Parent, Class: catalog.RelationNames, Name: name.Name}
	if name == asRelation && cat.Find(asType) != 0 || name == asType && cat.Relation(cat.Find(asRelation)) != nil {
		pgerr.Raise(alreadyExists(asType))
	}
}

// typeNameOf returns the name of a type, which the grammar gives in two forms.
func typeNameOf(node *pg.Node) *pg.TypeName {
	if name := node.GetTypeName(); name != nil {
		return name
	}
	return &pg.TypeName{Names: node.GetList().GetItems(), Location: -1}
}

// typeIfExists resolves a type's name, or returns the error that IF EXISTS may skip.
func (d runner) typeIfExists(name *pg.TypeName) (_ *types.Type, missing *pgerr.Error) {
	declared, err := bind.DeclaredType(d.Context(), name)
	if pgerr.Is(err, pgerr.UndefinedObject) || pgerr.Is(err, pgerr.InvalidSchemaName) {
		return nil, pgerr.From(err)
	}
	pgerr.Check(err)
	return declared.Type, nil
}

// findType returns the descriptor of the type that a statement about a TYPE or a DOMAIN names.
func (d runner) findType(kind pg.ObjectType, node *pg.Node) (_ catalog.Object, missing *pgerr.Error) {
	t, missing := d.typeIfExists(typeNameOf(node))
	if missing != nil {
		return nil, missing
	}
	object := d.Catalog().TypeObject(t.OID)
	switch {
	case kind == pg.ObjectType_OBJECT_DOMAIN && t.Base == nil:
		fail(pgerr.WrongObjectType, `"%s" is not a domain`, t)
	case t.Extension != "":
		fail(pgerr.DependentObjectsStillExist, "cannot change type %s because extension %s requires it", t, t.Extension)
	case object == nil || t.OID < catalog.FirstUserOID:
		fail(pgerr.DependentObjectsStillExist, "cannot change type %s because it is required by the database system", t)
	case object.Head().OID != t.OID:
		pgerr.Raise(pgerr.New(pgerr.DependentObjectsStillExist, "cannot change type %s because %s requires it",
			t, d.describe(part{owner: object.Head().OID})))
	}
	return object, nil
}

// lookUpType is findType for a statement that changes the type, which must exist.
func (d runner) lookUpType(kind pg.ObjectType, node *pg.Node) catalog.Object {
	object, missing := d.findType(kind, node)
	if missing != nil {
		pgerr.Raise(missing)
	}
	if !catalog.IsType(object) {
		pgerr.Raise(pgerr.New(pgerr.WrongObjectType, "%s is a table's row type", object.Head().Name).WithHint("Use ALTER TABLE instead."))
	}
	return object
}

// requireTypeUsage checks the privilege on an object that a definition has come to depend on, if that is a type.
func (d runner) requireTypeUsage(oid catalog.OID) {
	if object := d.Catalog().TypeObject(oid); catalog.IsType(object) {
		d.require(acl.Usage, cmp.Or(catalog.PartOf(object), object.Head().OID))
	}
}

// requireLasting refuses to store values of a system relation's row type, whose OID and columns may differ in the next release.
func requireLasting(t *types.Type) {
	if t.Elem != nil {
		t = t.Elem
	}
	if t.IsComposite() && t.OID < catalog.FirstUserOID {
		unsupported("storing the row type of system relation %s", t)
	}
}
