package ddl

import (
	"slices"
	"strconv"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/bind"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/indexam"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

var rangeAttributes = []string{"subtype", "subtype_opclass", "collation", "canonical", "subtype_diff", "multirange_type_name"}

func (d runner) createRange(n *pg.CreateRangeStmt) {
	r := &catalog.Range{Header: d.typeHeader(n.TypeName), ArrayOID: d.newOID()}
	given := attributeList{}
	for _, node := range n.Params {
		o := node.GetDefElem()
		if !slices.Contains(rangeAttributes, o.Defname) {
			fail(pgerr.SyntaxError, `type attribute "%s" not recognized`, o.Defname)
		}
		if given[o.Defname] != nil {
			pgerr.Raise(errConflictingOptions().At(o.Location))
		}
		given[o.Defname] = o
	}
	d.setSubtype(r, given)
	if given["canonical"] != nil {
		fail(pgerr.InvalidObjectDefinition, "cannot specify a canonical function without a pre-created shell type")
	}
	if name := given.name("subtype_diff"); name != nil {
		r.Difference = d.subtypeDifference(name.Names, d.Catalog().Type(r.Subtype))
	}
	m := &catalog.Multirange{ArrayOID: d.newOID(), Range: r.OID}
	if name := given.name("multirange_type_name"); name != nil {
		written := d.rangeVar(name.Names)
		if written.Schemaname == "pg_catalog" && d.Catalog().Registry.TypeByName(written.Relname) != nil {
			pgerr.Raise(alreadyExists(catalog.Name{Class: catalog.TypeNames, Name: written.Relname}))
		}
		m.Header = d.typeHeader(name.Names)
	} else {
		m.Header = d.header(r.Parent, multirangeName(r.Name))
	}
	r.Multirange = m.OID
	d.put(r)
	d.put(m)

	bound := catalog.Param{Mode: catalog.In, Type: r.Subtype}
	d.addConstructor(r, &r.Header, "range_constructor", 2, bound, bound)
	d.addConstructor(r, &r.Header, "range_constructor", 3, bound, bound, catalog.Param{Mode: catalog.In, Type: types.Text.OID})
	d.addConstructor(r, &m.Header, "multirange_constructor", 0)
	d.addConstructor(r, &m.Header, "multirange_constructor", 1, catalog.Param{Mode: catalog.In, Type: r.OID})
	d.addConstructor(r, &m.Header, "multirange_constructor", 2, catalog.Param{Mode: catalog.Variadic, Type: r.ArrayOID})
}

func (d runner) setSubtype(r *catalog.Range, given attributeList) {
	if given["subtype"] == nil {
		fail(pgerr.SyntaxError, `type attribute "subtype" is required`)
	}
	subtype, _, err := bind.Type(d.Context(), given.name("subtype"))
	pgerr.Check(err)
	if subtype.Category == types.CategoryPseudo || subtype == types.Unknown {
		fail(pgerr.DatatypeMismatch, "range subtype cannot be %s", subtype)
	}
	requireLasting(subtype)
	d.requireIndexable(subtype)
	r.Subtype = subtype.OID
	if name := given.name("subtype_opclass"); name != nil {
		r.Opclass = d.opclassName(indexam.Btree, name.Names)
		d.requireOpclass(indexam.Btree, r.Opclass, subtype)
	}
	if name := given.name("collation"); name != nil {
		if subtype.Collation() == nil {
			fail(pgerr.WrongObjectType, "range collation specified but subtype does not support collation")
		}
		r.Collation = d.collationRef(subtype, &pg.CollateClause{Collname: name.Names})
	}
}

func (d runner) subtypeDifference(name []*pg.Node, subtype *types.Type) *catalog.FuncRef {
	f := d.executableFunc(name, []*types.Type{subtype, subtype}, true)
	switch {
	case f.Result != types.Float8:
		fail(pgerr.InvalidObjectDefinition, "range subtype diff function %s must return type double precision", f.Name)
	case f.Volatility != function.Immutable:
		fail(pgerr.InvalidObjectDefinition, "range subtype diff function %s must be immutable", f.Name)
	}
	return d.Catalog().RefTo(f)
}

func multirangeName(rangeName string) string {
	const suffix = "_multirange"
	name := strings.Replace(rangeName, "range", "multirange", 1)
	if name == rangeName {
		name = strings.ToValidUTF8(name[:min(len(name), maxNameBytes-len(suffix))], "") + suffix
	}
	return strings.ToValidUTF8(name[:min(len(name), maxNameBytes)], "")
}

// addConstructor adds a function named after a range or its multirange. As in PostgreSQL, both are in the range's schema.
// body and number make the name that pg_proc shows for its code.
func (d runner) addConstructor(r *catalog.Range, of *catalog.Header, body string, number int, params ...catalog.Param) {
	d.put(&catalog.Routine{
		Header: catalog.Header{OID: d.newOID(), Parent: r.Parent, Name: of.Name, Owner: catalog.Superuser},
		Params: params, Result: of.OID, Constructs: true, Language: catalog.LanguageInternal, Body: body + strconv.Itoa(number),
		Strict: len(params) < 2, Volatility: "immutable", Parallel: "safe", Cost: 1,
	})
}

// refuseMultirange refuses a change of owner or privileges that a multirange takes from its range.
func refuseMultirange(object catalog.Object, code pgerr.Code, action string) {
	if _, isMultirange := object.(*catalog.Multirange); isMultirange {
		pgerr.Raise(pgerr.New(code, "cannot %s multirange type %s", action, object.Head().Name).WithHint("Change its range type instead."))
	}
}
