package ddl

import (
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/bind"
	"github.com/txdb/txdb/sql/acl"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/parser"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/txn"
)

// createExtension takes every extension as trusted: whoever may create in the database may install it.
func (d runner) createExtension(n *pg.CreateExtensionStmt) {
	cat := d.Catalog()
	name := catalog.Name{Parent: cat.Database, Class: catalog.ExtensionNames, Name: n.Extname}
	if cat.Extension(n.Extname) != nil {
		d.raiseOrSkip(n.IfNotExists, alreadyExists(name))
		return
	}
	options := extensionOptions(n.Options)
	members := d.availableExtension(n.Extname)
	if version, given := options["new_version"]; given && version != members.Version {
		pgerr.Raise(pgerr.New(pgerr.InvalidParameterValue, `extension "%s" has no installation script nor update path for version "%s"`,
			n.Extname, version).WithHint("The only version is %s.", members.Version))
	}
	if !cat.User.May(acl.Create, cat.Object(cat.Database)) {
		pgerr.Raise(pgerr.New(pgerr.InsufficientPrivilege, `permission denied to create extension "%s"`, n.Extname).
			WithHint("Must have CREATE privilege on current database to create this extension."))
	}
	e := &catalog.Extension{
		Header: catalog.Header{OID: d.newOID(), Parent: cat.Database, Name: n.Extname, Owner: d.user().OID, Comment: members.Comment},
		Schema: d.extensionSchema(options["schema"]), Version: members.Version,
	}
	d.put(e)
	for _, call := range members.Views {
		d.createMemberView(e, call)
	}
}

// createMemberView makes a view of one of an extension's functions, which every role may read.
func (d runner) createMemberView(e *catalog.Extension, call string) {
	name, _, _ := strings.Cut(call, "(")
	schema := d.viewSchema(e)
	tree := pgerr.Must(parser.Parse("SELECT * FROM " + types.QuoteIdent(schema.Name) + "." + call))[0].Stmt
	source, query, err := bind.DefineView(d.Context(), tree)
	pgerr.Check(err)
	view := d.newRelation(&pg.RangeVar{Schemaname: schema.Name, Relname: name}, catalog.KindView, false, false)
	view.Query = source
	view.Columns = resultColumns(query, nil, "")
	view.Extension = e.OID
	view.ACL = acl.Initial(view.Owner, acl.OnTable, acl.Select)
	d.put(view)
}

// viewSchema returns the schema of an extension that has views.
func (d runner) viewSchema(e *catalog.Extension) *catalog.Schema {
	schema := d.Catalog().Schema(e.Schema)
	if schema.Parent == 0 {
		unsupported("extension %s in schema %s", e.Name, schema.Name)
	}
	return schema
}

// extensionOptions reads SCHEMA, VERSION and CASCADE. The last changes nothing, as no extension requires another.
func extensionOptions(nodes []*pg.Node) map[string]string {
	options := map[string]string{}
	for _, node := range nodes {
		o := node.GetDefElem()
		if _, repeated := options[o.Defname]; repeated {
			pgerr.Raise(pgerr.New(pgerr.SyntaxError, "conflicting or redundant options").At(o.Location))
		}
		options[o.Defname] = optionText(o)
	}
	return options
}

func (d runner) availableExtension(name string) *function.Extension {
	registry := d.Catalog().Registry
	if e := registry.Extension(name); e != nil {
		return e
	}
	names := []string{catalog.PLpgSQL.Name}
	for _, e := range registry.Extensions() {
		names = append(names, e.Name)
	}
	slices.Sort(names)
	pgerr.Raise(pgerr.New(pgerr.FeatureNotSupported, `extension "%s" is not available`, name).
		WithHint("The extensions are %s.", strings.Join(names, ", ")))
	return nil
}

// extensionSchema returns the named schema, or else the first of the search path.
func (d runner) extensionSchema(name string) catalog.OID {
	cat := d.Catalog()
	var schema *catalog.Schema
	switch {
	case name != "":
		schema = d.schema(name)
	case len(cat.Named) == 0:
		fail(pgerr.InvalidSchemaName, "no schema has been selected to create in")
	default:
		schema = cat.Schema(cat.Named[0])
	}
	if schema.Temporary {
		unsupported("an extension in a temporary schema")
	}
	return schema.OID
}

// findExtension returns the extension that a statement names, or the error that IF EXISTS may skip.
func (d runner) findExtension(name string) (_ *catalog.Extension, missing *pgerr.Error) {
	e := d.Catalog().Extension(name)
	if e == nil {
		return nil, pgerr.New(pgerr.UndefinedObject, `extension "%s" does not exist`, name)
	}
	d.requireOwner(e)
	return e, nil
}

func (d runner) ownedExtension(name string) *catalog.Extension {
	e, missing := d.findExtension(name)
	if missing != nil {
		pgerr.Raise(missing)
	}
	return e
}

// storedExtension returns e, unless it is the one that every database has.
func storedExtension(e *catalog.Extension) *catalog.Extension {
	if e == catalog.PLpgSQL {
		unsupported("changing or dropping extension %s", e.Name)
	}
	return e
}

func (d runner) updateExtension(n *pg.AlterExtensionStmt) {
	e := d.ownedExtension(n.Extname)
	if version, given := extensionOptions(n.Options)["new_version"]; given && version != e.Version {
		fail(pgerr.InvalidParameterValue, `extension "%s" has no update path from version "%s" to version "%s"`, e.Name, e.Version, version)
	}
	d.notice(pgerr.SuccessfulCompletion, `version "%s" of extension "%s" is already installed`, e.Version, e.Name)
}

func (d runner) moveExtension(name, schema string) {
	e := d.copyOf(storedExtension(d.ownedExtension(name)).OID).(*catalog.Extension)
	e.Schema = d.extensionSchema(schema)
	d.requireCreate(e.Schema)
	d.put(e)
	for object := range d.Catalog().Dependents(e.OID) {
		if oid := object.Head().OID; catalog.PartOf(object) == e.OID {
			d.lock(oid, txn.AccessExclusive)
			view := d.edit(oid)
			view.Parent = d.viewSchema(e).OID
			d.put(view)
		}
	}
}

func (d runner) commentOnExtension(name, comment string) {
	// Older dumps give plpgsql the comment that it has.
	if e := d.ownedExtension(name); e.Comment != comment {
		changed := d.copyOf(storedExtension(e).OID)
		changed.Head().Comment = comment
		d.put(changed)
	}
}

// describedBy returns the OID of the descriptor that stands for something referenced: for a type of an extension, the extension's.
func (d runner) describedBy(referenced catalog.OID) catalog.OID {
	t := d.Catalog().Registry.TypeByOID(referenced)
	if t == nil || t.Extension == "" {
		return referenced
	}
	e := d.Catalog().Extension(t.Extension)
	if e == nil {
		fail(pgerr.UndefinedObject, `type "%s" does not exist`, t)
	}
	return e.OID
}

// requireNoMemberClash refuses an object if it would share a name with a member of an extension, or is an extension whose member would.
func (d runner) requireNoMemberClash(object catalog.Object) {
	cat := d.Catalog()
	if e, ok := object.(*catalog.Extension); ok {
		for _, name := range cat.MemberNames(e) {
			table := catalog.Name{Parent: name.Parent, Class: catalog.RelationNames, Name: name.Name}
			if cat.Find(name) != 0 || name.Class == catalog.TypeNames && cat.Relation(cat.Find(table)) != nil {
				pgerr.Raise(alreadyExists(name))
			}
		}
		return
	}
	head := object.Head()
	for _, e := range cat.Extensions {
		if e.Schema != head.Parent {
			continue
		}
		names := catalog.Names(object)
		if _, isRelation := object.(*catalog.Relation); isRelation {
			names[catalog.Name{Parent: head.Parent, Class: catalog.TypeNames, Name: head.Name}] = head.OID
		}
		for _, name := range cat.MemberNames(e) {
			if names[name] != 0 {
				pgerr.Raise(alreadyExists(name))
			}
		}
	}
}
